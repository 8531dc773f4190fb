//! The kernel's calls that mount by descriptor. The last of them came with Linux 5.12.

#![expect(
    unsafe_code,
    reason = "rustix lacks mount_setattr, and libc wraps none of these"
)]

use std::ffi::{CStr, CString, c_char, c_long, c_uint, c_ulong};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;

use libc::syscall;

use crate::file::place::Place;

pub(crate) const RDONLY: u64 = 0x01;
pub(crate) const NOSUID: u64 = 0x02;
pub(crate) const NODEV: u64 = 0x04;
pub(crate) const NOEXEC: u64 = 0x08;
pub(super) const NOATIME: u64 = 0x10;

const EMPTY: *const c_char = c"".as_ptr();
const CLOEXEC: c_uint = 1;
const SET_STRING: c_uint = 1;
const CREATE: c_uint = 6;
const CLONE_TREE: c_uint = 1 | libc::O_CLOEXEC as c_uint | libc::AT_EMPTY_PATH as c_uint;
const BOTH_BY_DESCRIPTOR: c_uint = 0x04 | 0x40;

fn checked(result: c_long) -> io::Result<c_long> {
    match result {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(result),
    }
}

/// # Safety
/// `result` must come from a call that gives a new descriptor.
unsafe fn owned(result: c_long) -> io::Result<OwnedFd> {
    // SAFETY: nothing else owns a new descriptor.
    checked(result).map(|number| unsafe { OwnedFd::from_raw_fd(number as _) })
}

/// A new tmpfs that is mounted nowhere yet.
pub(crate) fn tmpfs(settings: &[(String, String)], flags: u64) -> io::Result<OwnedFd> {
    file_system(c"tmpfs", settings, flags)
}

/// The same, of any `kind`.
pub(crate) fn file_system(
    kind: &CStr,
    settings: &[(String, String)],
    flags: u64,
) -> io::Result<OwnedFd> {
    // SAFETY: the name ends with a NUL, and the call gives a descriptor.
    let context = unsafe { owned(syscall(libc::SYS_fsopen, kind.as_ptr(), CLOEXEC)) }?;
    let configure = |command: c_uint, setting: [Option<&CStr>; 2]| {
        let [name, value] = setting.map(|text| text.map_or(null(), CStr::as_ptr));
        // SAFETY: each text is null, or ends with a NUL and outlives the call.
        checked(unsafe {
            syscall(
                libc::SYS_fsconfig,
                context.as_raw_fd(),
                command,
                name,
                value,
                0,
            )
        })
    };
    for (name, value) in settings {
        let texts = [CString::new(name.as_str())?, CString::new(value.as_str())?];
        configure(SET_STRING, [Some(&texts[0]), Some(&texts[1])]).map_err(|_| {
            io::Error::other(format!(
                "a {} takes no {name}={value}",
                kind.to_string_lossy()
            ))
        })?;
    }
    configure(CREATE, [None, None])?;
    // SAFETY: the call takes no pointer, and gives a descriptor.
    unsafe {
        owned(syscall(
            libc::SYS_fsmount,
            context.as_raw_fd(),
            CLOEXEC,
            flags as c_uint,
        ))
    }
}

/// A bind mount of `folder` that is mounted nowhere yet. It keeps the folder's flags, and gains `flags`.
pub(crate) fn bind(folder: BorrowedFd<'_>, flags: u64) -> io::Result<OwnedFd> {
    clone_tree(folder, flags, 0)
}

/// The same, with the mounts that lie in it.
pub(crate) fn bind_all(folder: BorrowedFd<'_>, flags: u64) -> io::Result<OwnedFd> {
    clone_tree(folder, flags, libc::AT_RECURSIVE as c_uint)
}

fn clone_tree(folder: BorrowedFd<'_>, flags: u64, depth: c_uint) -> io::Result<OwnedFd> {
    // SAFETY: the path ends with a NUL, and the call gives a descriptor.
    let mount = unsafe {
        owned(syscall(
            libc::SYS_open_tree,
            folder.as_raw_fd(),
            EMPTY,
            CLONE_TREE | depth,
        ))
    }?;
    // What to set, what to clear, the propagation, and a user namespace.
    let change: [u64; 4] = [flags, 0, libc::MS_PRIVATE as _, 0];
    let (number, size) = (mount.as_raw_fd(), size_of_val(&change));
    // SAFETY: `change` has the layout of the kernel's `mount_attr`, and outlives the call.
    checked(unsafe {
        syscall(
            libc::SYS_mount_setattr,
            number,
            EMPTY,
            libc::AT_EMPTY_PATH as c_uint | depth,
            change.as_ptr(),
            size,
        )
    })?;
    Ok(mount)
}

pub(crate) fn attach(mount: BorrowedFd<'_>, point: BorrowedFd<'_>) -> io::Result<()> {
    let (from, to) = (mount.as_raw_fd(), point.as_raw_fd());
    // SAFETY: both paths end with a NUL.
    checked(unsafe {
        syscall(
            libc::SYS_move_mount,
            from,
            EMPTY,
            to,
            EMPTY,
            BOTH_BY_DESCRIPTOR,
        )
    })
    .map(drop)
}

/// Keeps all that this thread mounts from now on within its own namespace.
pub(crate) fn make_private() -> io::Result<()> {
    set_propagation(libc::MS_PRIVATE)
}

/// The same, but what the machine unmounts goes here too, and so is not kept busy.
pub(crate) fn make_follower() -> io::Result<()> {
    set_propagation(libc::MS_SLAVE)
}

fn set_propagation(kind: c_ulong) -> io::Result<()> {
    let flags = libc::MS_REC | kind;
    // SAFETY: the path ends with a NUL, and these flags take no other argument.
    checked(unsafe { libc::mount(null(), c"/".as_ptr(), null(), flags, null()) }.into()).map(drop)
}

/// Goes through the folder above, since a descriptor for the mount itself would keep it busy.
pub(super) fn detach(point: &Place, lazy: bool) -> io::Result<()> {
    let folder = format!("/proc/self/fd/{}", point.folder()?.as_raw_fd());
    let path = CString::new(Path::new(&folder).join(point.name()).as_os_str().as_bytes())?;
    let flags = libc::UMOUNT_NOFOLLOW | if lazy { libc::MNT_DETACH } else { 0 };
    // SAFETY: the path ends with a NUL, and outlives the call.
    checked(unsafe { libc::umount2(path.as_ptr(), flags) }.into()).map(drop)
}
