//! A copy of the machine's tree of mounts, through which nothing can be written to the machine.
//!
//! Each mount is under an overlay whose upper layer is in memory, or else it is read-only. Nothing is on
//! the stage in any other way, so what goes wrong here leaves a mount out, and never leaves it open.
//! A socket or a named pipe under an overlay leads to nobody.
//!
//! The mounts belong to a namespace of their own. So they end with this value and the job's threads, or
//! with the process however that ends.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, ResolveFlags, StatxFlags};
use rustix::process::{Pid, Signal};
use rustix::thread::{LinkNameSpaceType, UnshareFlags};

use super::leash::{self, NAME_SERVICES, SINKS};
use crate::file::Xattrs;
use crate::mount::syscalls::{self, NODEV, NOEXEC, NOSUID, RDONLY};
use crate::mount::{Entry, table};

/// File systems whose files are the kernel's controls. Writing to a copy of one would show nothing.
#[rustfmt::skip]
const KERNELS: &[&str] = &[
    "autofs", "binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devpts", "efivarfs", "fusectl",
    "hugetlbfs", "mqueue", "nfsd", "nsfs", "proc", "pstore", "rpc_pipefs", "securityfs", "selinuxfs", "sysfs",
    "tracefs",
];

/// With these, an overlay moves folders, and keeps hard links and inode numbers, as its lower layer would.
const FAITHFUL: [&str; 4] = ["redirect_dir", "metacopy", "index", "xino"];

/// The largest file that is copied because it is a mount of its own.
const MAX_COPIED: u64 = 16 << 20;

/// As much as a main thread has.
const JOB_STACK: usize = 8 << 20;
pub(crate) const ERRAND_STACK: usize = 512 << 10;

const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

#[derive(Debug)]
pub(super) struct Stage {
    namespace: File,
    root: OwnedFd,
    /// The machine's own root.
    home: OwnedFd,
    /// The tmpfs that takes all that is written.
    scratch: OwnedFd,
    /// Each mount point, outermost first, and whether it is sealed: whether it refuses a change that
    /// the machine would take.
    points: Vec<(PathBuf, bool)>,
}

impl Stage {
    pub fn set(room: Option<u64>) -> io::Result<Self> {
        let home = handle("/")?;
        apart(JOB_STACK, || {
            unshare(UnshareFlags::NEWNS)?;
            syscalls::make_private().map_err(|error| match error.kind() {
                io::ErrorKind::InvalidInput => no_root(),
                _ => error,
            })?;
            let mounts = table::mounts_in("/proc/thread-self/mountinfo");
            let mounts = mounts.map_err(io::Error::other)?;
            let size = room.map_or("25%".into(), |bytes| bytes.to_string());
            let settings = [("size".into(), size), ("mode".into(), "0700".into())];
            let scratch = syscalls::tmpfs(&settings, 0)?;
            // No path leads to what is mounted on the root, so there it hides nothing.
            syscalls::attach(scratch.as_fd(), handle("/")?.as_fd())?;
            rustix::process::fchdir(&scratch)?;
            let (root, points) = Builder::default().build(mounts)?;
            Ok(Self {
                namespace: File::open("/proc/thread-self/ns/mnt")?,
                root,
                home,
                scratch,
                points,
            })
        })
    }

    pub fn perform<T: Send>(&self, job: impl FnOnce() -> T + Send) -> io::Result<T> {
        apart(JOB_STACK, || {
            let folder = std::env::current_dir();
            let kind = Some(LinkNameSpaceType::Mount);
            rustix::thread::move_into_link_name_space(self.namespace.as_fd(), kind)?;
            change_root(self.root.as_fd())?;
            // A job may be started in a folder that has gone.
            let _ = folder.and_then(std::env::set_current_dir);
            let done = job();
            // The threads that the job has started share this one's root, and some end a moment later.
            self.leave()?;
            self.clear();
            Ok(done)
        })
    }

    pub fn offstage<T: Send>(&self, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        apart(ERRAND_STACK, || {
            let folder = std::env::current_dir();
            self.leave()?;
            let _ = folder.and_then(std::env::set_current_dir);
            Ok(work())
        })
    }

    /// Gives a thread that is [`apart`] the machine's own root.
    pub fn leave(&self) -> io::Result<()> {
        change_root(self.home.as_fd())
    }

    /// Whether a change at this resolved path cannot be tried.
    pub fn is_sealed(&self, path: &Path) -> bool {
        let mut points = self.points.iter();
        (points.rfind(|(point, _)| path.starts_with(point))).is_none_or(|(_, sealed)| *sealed)
    }

    pub fn has_room_for(&self, bytes: u64) -> bool {
        /// For the folders above a file, and the notes of a replacement.
        const SPARE: u64 = 1 << 20;
        let free = rustix::fs::fstatvfs(&self.scratch).map_or(0, |it| it.f_bavail * it.f_frsize);
        bytes.saturating_add(SPARE) <= free
    }

    /// Whether this process was started on the stage. `None` if it has ended.
    pub fn holds(&self, pid: u32) -> Option<bool> {
        let theirs = rustix::fs::stat(format!("/proc/{pid}/root")).ok()?;
        let is_theirs = |root| rustix::fs::fstat(root).is_ok_and(|own| own.st_dev == theirs.st_dev);
        Some([&self.root, &self.scratch].into_iter().any(is_theirs))
    }

    /// An empty mount. A program that has it for a root is still known to be on the stage.
    pub fn spare_root(&self) -> io::Result<OwnedFd> {
        let name = crate::file::name::random_name("root-")?;
        rustix::fs::mkdirat(&self.scratch, &name, Mode::RWXU)?;
        syscalls::bind(open_within(self.scratch.as_fd(), name.as_ref())?.as_fd(), 0)
    }

    /// Ends what the job's programs have left running.
    fn clear(&self) {
        let names = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = names.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        for pid in pids.filter(|pid| self.holds(*pid) == Some(true)) {
            Pid::from_raw(pid as _).map(|pid| rustix::process::kill_process(pid, Signal::KILL));
        }
    }
}

/// Works in the top of the scratch tmpfs.
#[derive(Default)]
struct Builder {
    /// The overlays so far, each with the mount that it covers.
    overlays: Vec<(Entry, PathBuf)>,
}

impl Builder {
    fn build(mut self, mut mounts: Vec<Entry>) -> io::Result<(OwnedFd, Vec<(PathBuf, bool)>)> {
        // A mount of a whole file system comes before those of its parts, which share its overlay.
        mounts.sort_by_key(|it| (it.root.iter().count(), it.point.iter().count()));
        let has_landlock = leash::has_landlock();
        let mut doubles = Vec::new();
        for mount in mounts {
            let real = match open_visible(&mount) {
                Ok(Some(real)) => real,
                Ok(None) => continue,
                Err(_) => {
                    doubles.push((mount.point, None, true));
                    continue;
                }
            };
            // Only Landlock can let a program read a disk, and keep it from writing there.
            let has_devices = has_landlock && mount.point.starts_with("/dev");
            let flags = flags(&mount) | if has_devices { 0 } else { NODEV };
            let double = self.cover(&mount, &real);
            let (double, is_sealed) = match double.and_then(|it| syscalls::bind(it.as_fd(), flags))
            {
                Ok(double) => (Some(double), false),
                Err(error) if mount.point.parent().is_none() => {
                    return Err(io::Error::other(format!("/ takes no overlay: {error}")));
                }
                Err(error) => {
                    tracing::debug!("{} is not overlaid: {error}", mount.point.display());
                    let double = syscalls::bind(real.as_fd(), flags | RDONLY).ok();
                    (double, flags & RDONLY == 0)
                }
            };
            doubles.push((mount.point, double, is_sealed));
        }
        for path in SINKS.iter().chain(NAME_SERVICES) {
            let lent = handle(path).and_then(|real| syscalls::bind(real.as_fd(), RDONLY));
            doubles.extend(lent.map(|lent| (path.into(), Some(lent), true)));
        }
        doubles.sort_by_key(|(point, ..)| point.iter().count());
        assemble(doubles)
    }

    /// What shows the same as `real`, and takes changes in its place.
    fn cover(&mut self, mount: &Entry, real: &OwnedFd) -> io::Result<OwnedFd> {
        if KERNELS.contains(&&*mount.fstype) {
            return Err(io::Error::other("its files are the kernel's"));
        }
        let found = rustix::fs::fstat(real)?;
        let kind = FileType::from_raw_mode(found.st_mode);
        if let Some(shared) = self.share(mount, kind) {
            return Ok(shared);
        }
        let folder = PathBuf::from(mount.id.to_string());
        let [upper, work, top] = ["upper", "work", "top"].map(|name| folder.join(name));
        fs::create_dir(&folder)?;
        match kind {
            FileType::Directory => {
                [&upper, &work, &top]
                    .into_iter()
                    .try_for_each(fs::create_dir)?;
                // The top folder of an overlay is its upper layer's.
                liken(&File::open(&upper)?, &File::open(path_of(real))?)?;
                let layers = [
                    ("lowerdir", path_of(real)),
                    ("upperdir", upper),
                    ("workdir", work),
                ];
                let layers = layers.map(|(name, path)| (name.into(), path.display().to_string()));
                let features = FAITHFUL.map(|name| (name.into(), "on".into()));
                let settings = [&layers[..], &features].concat();
                let overlay = syscalls::file_system(c"overlay", &settings, 0)?;
                syscalls::attach(overlay.as_fd(), handle(&top)?.as_fd())?;
                self.overlays.push((mount.clone(), top));
                Ok(overlay)
            }
            FileType::RegularFile if found.st_size as u64 <= MAX_COPIED => {
                let (mut original, mut copy) = (File::open(path_of(real))?, File::create(&top)?);
                io::copy(&mut original, &mut copy)?;
                liken(&copy, &original)?;
                handle(&top)
            }
            _ => Err(io::Error::other("it is neither a folder nor a small file")),
        }
    }

    /// The part of an earlier overlay that `mount` is a bind mount of, so that a change shows in both.
    fn share(&self, mount: &Entry, kind: FileType) -> Option<OwnedFd> {
        self.overlays.iter().find_map(|(other, top)| {
            let is_same_disk = (other.major, other.minor) == (mount.major, mount.minor);
            let part = mount.root.strip_prefix(&other.root).ok();
            let part = Path::new(".").join(part.filter(|_| is_same_disk)?);
            let shared = open_within(handle(top).ok()?.as_fd(), &part).ok()?;
            let found = FileType::from_raw_mode(rustix::fs::fstat(&shared).ok()?.st_mode);
            (found == kind).then_some(shared)
        })
    }
}

/// A mount point, what is to be mounted there, and whether that is sealed.
type Double = (PathBuf, Option<OwnedFd>, bool);

/// Mounts each on the ones before it. The first is the root.
fn assemble(doubles: Vec<Double>) -> io::Result<(OwnedFd, Vec<(PathBuf, bool)>)> {
    let mut doubles = doubles.into_iter();
    let Some((top, Some(root), _)) = doubles.next().filter(|it| it.0.parent().is_none()) else {
        return Err(no_root());
    };
    fs::create_dir("root")?;
    syscalls::attach(root.as_fd(), handle("root")?.as_fd())?;
    let mut points = vec![(top, false)];
    for (point, double, is_sealed) in doubles {
        let attach = |double: OwnedFd| {
            syscalls::attach(double.as_fd(), open_within(root.as_fd(), &point)?.as_fd())
        };
        let is_there = double.is_some_and(|double| attach(double).is_ok());
        points.push((point, is_sealed || !is_there));
    }
    Ok((root, points))
}

fn no_root() -> io::Error {
    io::Error::other("/ is not a mount point, as in a chroot")
}

/// `None` if another mount hides it. This neither wakes an automount nor waits for a server.
fn open_visible(mount: &Entry) -> io::Result<Option<OwnedFd>> {
    let real = match handle(&mount.point) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        real => real?,
    };
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
    let found = rustix::fs::statx(&real, "", flags, StatxFlags::MNT_ID)?;
    Ok((found.stx_mnt_id == mount.id).then_some(real))
}

/// What the real mount forbids.
fn flags(mount: &Entry) -> u64 {
    let options = mount.options.iter().chain(mount.super_options.first());
    let flag = |option: &String| match option.as_str() {
        "ro" => RDONLY,
        "nosuid" => NOSUID,
        "nodev" => NODEV,
        "noexec" => NOEXEC,
        _ => 0,
    };
    options.fold(0, |flags, option| flags | flag(option))
}

/// Gives `copy` the owner, attributes, mode and time of `original`.
fn liken(copy: &File, original: &File) -> io::Result<()> {
    let found = original.metadata()?;
    std::os::unix::fs::fchown(copy, Some(found.uid()), Some(found.gid()))?;
    // Those of a folder that was once a layer itself would mislead the overlay.
    let xattrs = Xattrs::of_file(original)?.without("trusted.overlay.");
    xattrs.apply(copy, found.mode())?;
    copy.set_permissions(fs::Permissions::from_mode(found.mode()))?;
    copy.set_modified(found.modified()?)
}

pub(crate) fn handle(path: impl AsRef<Path>) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path.as_ref(), HANDLE, Mode::empty())?)
}

pub(crate) fn open_within(root: BorrowedFd<'_>, path: &Path) -> io::Result<OwnedFd> {
    let how = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
    Ok(rustix::fs::openat2(root, path, HANDLE, Mode::empty(), how)?)
}

/// A name with no comma or colon, which an overlay would read as its own.
fn path_of(handle: &OwnedFd) -> PathBuf {
    format!("/proc/thread-self/fd/{}", handle.as_raw_fd()).into()
}

pub(crate) fn change_root(root: BorrowedFd<'_>) -> io::Result<()> {
    rustix::process::fchdir(root)?;
    Ok(rustix::process::chroot(".")?)
}

/// Does `work` on a thread whose root and working folder are its own to change.
pub(crate) fn apart<T: Send>(
    stack: usize,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    thread::scope(|scope| {
        let work = || unshare(UnshareFlags::FS).and_then(|()| work());
        let thread = thread::Builder::new().stack_size(stack);
        (thread.spawn_scoped(scope, work)?.join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[expect(unsafe_code, reason = "unshare has no safe form")]
pub(crate) fn unshare(flags: UnshareFlags) -> io::Result<()> {
    debug_assert!(!flags.contains(UnshareFlags::FILES));
    // SAFETY: only `FILES` is unsound, and no caller gives that.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}
