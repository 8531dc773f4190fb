//! A throwaway root for one case, so that a module's fixed paths such as `/etc/motd.d` are safe to test.
//!
//! It guards against mistakes. It is no jail for a program that the module may run.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{io, ptr, thread};

use anyhow::{Context, Result};
use rustix::thread::UnshareFlags;

/// What is lent from the machine, read-only, so that its programs run.
#[rustfmt::skip]
const LENT: &[&str] = &[
    "/bin", "/lib", "/lib64", "/sbin", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/sbin", "/usr/share",
    "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero", "/etc/alternatives", "/etc/ld.so.cache",
    "/etc/os-release", "/proc",
];

/// Where the minion keeps its own files.
pub(super) const OWN: &str = "/.saltern";

const FILES: &[(&str, &str)] = &[
    (
        "etc/passwd",
        "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    ),
    ("etc/group", "root:x:0:\nnogroup:x:65534:\n"),
];

const FOLDERS: &[&str] = &[
    "opt",
    "root",
    "run",
    "srv",
    "tmp",
    "usr/local/bin",
    "var/lib",
    "var/log",
];

/// As much as a main thread has.
const STACK: usize = 8 << 20;

/// Makes this process root in a user namespace, unless it is root. It must have no other thread yet.
pub(super) fn become_root() -> Result<()> {
    let (uid, gid) = (rustix::process::geteuid(), rustix::process::getegid());
    if uid.is_root() {
        return Ok(());
    }
    let enter = || {
        unshare(UnshareFlags::NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("0 {} 1", uid.as_raw()))?;
        fs::write("/proc/self/gid_map", format!("0 {} 1", gid.as_raw()))
    };
    enter()
        .context("cannot make a user namespace for the scratch root. Allow those, or test as root")
}

/// Runs `work` on a thread whose root is a new folder, and which has no network.
pub(super) fn within<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    let outer = tempfile::Builder::new().prefix("saltern-case-").tempdir()?;
    let root = outer.path().join("root");
    // The mounts are the thread's alone, so removing the folder from here never reaches what was lent.
    thread::scope(|scope| {
        let inside = || enter(&root).map(|()| work());
        let thread = thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, inside)?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
    .context("cannot make a scratch root. In a container, that takes the right to mount")
}

fn enter(root: &Path) -> io::Result<()> {
    use UnshareFlags as Flags;
    unshare(Flags::FS | Flags::NEWNS | Flags::NEWNET | Flags::NEWIPC | Flags::NEWUTS)?;
    mount(Path::new("none"), Path::new("/"), libc::MS_PRIVATE)?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    for folder in FOLDERS.iter().chain(&["dev", "etc"]) {
        fs::create_dir_all(root.join(folder))?;
    }
    fs::set_permissions(root.join("tmp"), Permissions::from_mode(0o1777))?;
    for (path, text) in FILES {
        fs::write(root.join(path), text)?;
    }
    for path in LENT.iter().filter(|path| Path::new(path).exists()) {
        lend(Path::new(path), &root.join(&path[1..]))?;
    }
    rustix::process::chroot(root)?;
    std::env::set_current_dir("/")
}

fn lend(path: &Path, place: &Path) -> io::Result<()> {
    match fs::read_link(path) {
        Ok(target) if path.is_dir() => return symlink(target, place),
        _ if path.is_dir() => fs::create_dir_all(place)?,
        _ => fs::write(place, "")?,
    }
    mount(path, place, libc::MS_BIND)?;
    make_read_only(place)
}

/// What each file in the scratch root is like, closely enough that any write shows.
#[derive(Default, PartialEq)]
pub(super) struct Snapshot(BTreeMap<PathBuf, [i64; 5]>);

impl Snapshot {
    /// Call it [`within`] a scratch root.
    pub(super) fn take() -> io::Result<Self> {
        let mut snapshot = Self::default();
        let mut folders = vec![PathBuf::from("/")];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if LENT
                    .iter()
                    .chain(&[OWN])
                    .any(|other| path == Path::new(other))
                {
                    continue;
                }
                let found = fs::symlink_metadata(&path)?;
                let mut marks = [
                    found.mode().into(),
                    found.uid().into(),
                    found.gid().into(),
                    0,
                    0,
                ];
                if found.is_dir() {
                    folders.push(path.clone());
                } else {
                    marks[3..].copy_from_slice(&[found.ino() as i64, found.mtime_nsec()]);
                }
                snapshot.0.insert(path, marks);
            }
        }
        Ok(snapshot)
    }

    /// A path that is not the same in both.
    pub(super) fn difference<'a>(&'a self, other: &'a Self) -> Option<&'a Path> {
        let mut paths = self.0.keys().chain(other.0.keys());
        paths
            .find(|path| self.0.get(*path) != other.0.get(*path))
            .map(PathBuf::as_path)
    }
}

#[expect(unsafe_code, reason = "unshare has no safe form")]
fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only `FILES` is unsound, and no caller gives that.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Binds, or changes the propagation of, a whole tree.
#[expect(unsafe_code, reason = "a system call")]
fn mount(source: &Path, target: &Path, flags: libc::c_ulong) -> io::Result<()> {
    let (source, target) = (c_path(source)?, c_path(target)?);
    // SAFETY: both strings outlive the call, and these flags take neither a type nor data.
    let status = unsafe {
        libc::mount(
            source.as_ptr(),
            target.as_ptr(),
            ptr::null(),
            flags | libc::MS_REC,
            ptr::null(),
        )
    };
    checked(status.into())
}

#[expect(unsafe_code, reason = "a system call")]
fn make_read_only(tree: &Path) -> io::Result<()> {
    // The kernel's `struct mount_attr`, with MOUNT_ATTR_RDONLY to be set.
    let attributes: [u64; 4] = [1, 0, 0, 0];
    let tree = c_path(tree)?;
    // SAFETY: the string and the array outlive the call, and the size is the array's.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            tree.as_ptr(),
            libc::AT_RECURSIVE,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    })
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn checked(status: libc::c_long) -> io::Result<()> {
    if status < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
