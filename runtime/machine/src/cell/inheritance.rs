//! What a tenant's program must not inherit from whoever started the job, such as root in a shell.
//!
//! Each step is for a child between fork and exec, and makes system calls only.

#![expect(unsafe_code, reason = "neither nix nor rustix has these calls")]

use std::io;

use rustix::process::{self, Resource, getrlimit};

/// The first descriptor that is no standard stream.
const FIRST: libc::c_int = 3;

/// Has the exec close all descriptors but the standard streams. No confinement judges one that is open.
pub(super) fn drop_descriptors() {
    let (last, flags) = (libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC);
    // SAFETY: it takes only numbers, and closes nothing yet.
    if unsafe { libc::syscall(libc::SYS_close_range, FIRST, last, flags) } != 0 {
        // Linux before 5.11, or a container's filter.
        let end = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        for number in FIRST..end.min(1 << 20) as libc::c_int {
            // SAFETY: likewise.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

/// Takes an empty session keyring. Whoever has one may read the keys in it, such as Kerberos tickets.
pub(super) fn drop_keys() -> io::Result<()> {
    let (join, nameless) = (libc::KEYCTL_JOIN_SESSION_KEYRING, std::ptr::null::<u8>());
    // SAFETY: the name may be null.
    if unsafe { libc::syscall(libc::SYS_keyctl, join, nameless) } >= 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    match error.raw_os_error() {
        // The program cannot make that call either.
        Some(libc::ENOSYS | libc::EPERM) => Ok(()),
        _ => Err(error),
    }
}

/// Leads a session, and so has no terminal on which to read or type in another's name.
pub(super) fn drop_terminal() -> io::Result<()> {
    if process::getsid(None)? != process::getpid() {
        process::setsid()?;
    }
    Ok(())
}
