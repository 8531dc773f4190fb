//! Whether a package manager is at work.

use std::fs::File;

use nix::fcntl::{FcntlArg, fcntl};

/// The files that each locks while it changes the system. apt holds the first between its runs of dpkg,
/// and dnf works through rpm.
const LOCKS: [(&str, &str); 5] = [
    ("apt or dpkg", "/var/lib/dpkg/lock-frontend"),
    ("dpkg", "/var/lib/dpkg/lock"),
    ("dnf", "/run/dnf/rpmtransaction.lock"),
    ("dnf or rpm", "/var/lib/rpm/.rpm.lock"),
    ("dnf or rpm", "/usr/lib/sysimage/rpm/.rpm.lock"),
];

/// The name of the one that is, if any. Its lock is only asked about, so that it is never turned away.
pub fn manager_at_work() -> Option<&'static str> {
    let is_locked = |file: File| {
        let mut reading = libc::flock {
            l_type: libc::F_RDLCK as _,
            l_whence: libc::SEEK_SET as _,
            l_start: 0,
            l_len: 0,
            l_pid: 0,
        };
        fcntl(&file, FcntlArg::F_OFD_GETLK(&mut reading)).is_ok()
            && libc::c_int::from(reading.l_type) != libc::F_UNLCK
    };
    let held = (LOCKS.iter()).find(|(_, path)| File::open(path).is_ok_and(is_locked));
    held.map(|(name, _)| *name)
}
