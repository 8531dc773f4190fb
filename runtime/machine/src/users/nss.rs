//! Groups of any size. nix gives up at 1 MiB, which a directory's largest groups pass.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use super::Group;

const FIRST_SIZE: usize = 16 << 10;
const LAST_SIZE: usize = 1 << 30;

#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Name(&'a CStr),
    Number(u32),
}

#[expect(unsafe_code, reason = "nix bounds the buffer")]
pub(super) fn group(key: Key<'_>) -> Option<Group> {
    let mut size = FIRST_SIZE;
    loop {
        let mut buffer = Vec::<c_char>::with_capacity(size);
        let (mut entry, mut found) = (MaybeUninit::<libc::group>::uninit(), ptr::null_mut());
        let (into, room) = (entry.as_mut_ptr(), buffer.as_mut_ptr());
        // SAFETY: the name ends with a NUL, and the other pointers are to room of the right sizes.
        let error = unsafe {
            match key {
                Key::Name(name) => {
                    libc::getgrnam_r(name.as_ptr(), into, room, size, &raw mut found)
                }
                Key::Number(gid) => libc::getgrgid_r(gid, into, room, size, &raw mut found),
            }
        };
        if error == libc::ERANGE && size < LAST_SIZE {
            size *= 4;
            continue;
        }
        if error != 0 || found.is_null() {
            return None;
        }
        // SAFETY: the entry was filled in. Its texts end with a NUL and its list with a null pointer,
        // and all lie in `buffer`, which is still there.
        return Some(unsafe {
            let entry = entry.assume_init();
            let text = |text| CStr::from_ptr(text).to_string_lossy().into_owned();
            let (mut members, mut next) = (Vec::new(), entry.gr_mem);
            while !next.is_null() && !next.read_unaligned().is_null() {
                members.push(text(next.read_unaligned()));
                next = next.add(1);
            }
            Group {
                name: text(entry.gr_name),
                gid: entry.gr_gid,
                members,
            }
        });
    }
}
