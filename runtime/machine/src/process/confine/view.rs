//! A root that holds only what a program gets, in a mount namespace of its own.
//!
//! Landlock refuses to open the rest, but a program could still see that it is there, and change the mode
//! of what its user owns. In a view the rest does not exist, and all but the `write` paths is read-only.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode};
use rustix::io::Errno;
use rustix::thread::{LinkNameSpaceType, UnshareFlags};
use saltern_policy::{Capability, Request};

use super::survey::Survey;
use super::{READ, Rights, Rules, SINK, WRITE, is_folder};
use crate::Call;
use crate::mount::syscalls::{self, NODEV, NOEXEC, NOSUID, RDONLY};
use crate::rehearsal::{change_root, handle, open_within, unshare};

/// Where the view is mounted. Landlock also heeds the rules for the folders above that, and there are
/// none for the machine's `/proc` but a plan's, which must apply.
const POINT: &str = "/proc/fs";

/// The folders that programs write to unasked, and what stands in for each in the scratch folder.
const PRIVATE: [(&str, &str); 3] = [
    ("/tmp", ".tmp"),
    ("/var/tmp", ".var-tmp"),
    ("/dev/shm", ".shm"),
];

/// The settings of a program's own `/dev/pts`. All users draw their terminals from one pool.
const TERMINALS: [(&str, &str); 2] = [("ptmxmode", "666"), ("max", "16")];

const OPEN: Mode = Mode::from_raw_mode(0o755);

/// The mounts last as long as this, or a program that has entered it.
pub(super) struct View {
    namespace: File,
    root: OwnedFd,
}

impl View {
    /// It makes system calls only.
    pub fn enter(&self) -> io::Result<()> {
        let kind = Some(LinkNameSpaceType::Mount);
        rustix::thread::move_into_link_name_space(self.namespace.as_fd(), kind)?;
        change_root(self.root.as_fd())
    }
}

/// Takes each path after the folders above it.
pub(super) struct Builder {
    view: View,
    /// The machine's folders that are in the view, and whether each is writable. Nothing is made in those.
    shown: Vec<(PathBuf, bool)>,
    /// A plan's program writes to no device.
    flags_for_writing: u64,
}

impl Builder {
    /// Gives this thread, which must be `apart`, a namespace. `None` where the host may not mount: as a
    /// user, in most containers, and in a chroot.
    pub fn begin(
        call: &Call,
        survey: &Survey,
        scratch: &Path,
        rules: &mut Rules,
    ) -> io::Result<Option<Self>> {
        let rehearsal = call.machine().rehearsal();
        let spare = rehearsal.map(|it| it.spare_root()).transpose()?;
        // As for `ps`. Landlock lets a program trace only what it has started.
        let sees_all = call.bounds_allow(&Request::path(Capability::Read, "/proc".as_ref()));
        let hiding = (!sees_all).then(|| ("hidepid".into(), "ptraceable".into()));
        let mount = || {
            unshare(UnshareFlags::NEWNS)?;
            syscalls::make_follower()?;
            let flags = RDONLY | NOSUID | NODEV | NOEXEC;
            let processes = syscalls::file_system(c"proc", hiding.as_slice(), flags)?;
            let root = spare.map_or_else(|| syscalls::tmpfs(&[], NOSUID | NODEV), Ok)?;
            syscalls::attach(root.as_fd(), handle(POINT)?.as_fd())?;
            io::Result::Ok((root, processes))
        };
        let (root, processes) = match mount() {
            Err(error) if is_refusal(&error) => {
                tracing::debug!("A tenant's program gets no view of its own: {error}");
                return Ok(None);
            }
            mounted => mounted?,
        };
        rustix::process::umask(Mode::empty());
        rustix::fs::chmodat(&root, ".", OPEN, AtFlags::empty())?;
        rules.allow(&root, landlock::AccessFs::ReadDir.into())?;
        rules.allow(&processes, READ)?;
        let namespace = File::open("/proc/thread-self/ns/mnt")?;
        let builder = Self {
            view: View { namespace, root },
            shown: Vec::new(),
            flags_for_writing: rehearsal.map_or(0, |_| NODEV),
        };
        builder.make_folder("/proc".as_ref())?;
        builder.attach(&processes, "/proc".as_ref())?;
        let settings = TERMINALS.map(|(name, value)| (name.into(), value.into()));
        // Few programs need one, and a kernel may have none.
        if let Ok(terminals) = syscalls::file_system(c"devpts", &settings, NOSUID | NOEXEC) {
            rules.allow(&terminals, SINK)?;
            builder.make_folder("/dev/pts".as_ref())?;
            builder.attach(&terminals, "/dev/pts".as_ref())?;
        }
        for (path, name) in PRIVATE.map(|(path, name)| (Path::new(path), name)) {
            if !survey.has_all_of(path) {
                fs::DirBuilder::new()
                    .mode(0o1777)
                    .create(scratch.join(name))?;
                let private = handle(scratch.join(name))?;
                rules.allow(&private, WRITE)?;
                builder.make_folder(path)?;
                builder.attach(&syscalls::bind(private.as_fd(), NOSUID | NODEV)?, path)?;
            }
        }
        Ok(Some(builder))
    }

    /// Puts the machine's file or folder `real` at `path`.
    pub fn show(&mut self, path: &Path, real: &OwnedFd, rights: Rights) -> io::Result<()> {
        let is_writable = rights.contains(WRITE);
        match self.around(path) {
            Some(is_open) if is_open || !is_writable => return Ok(()),
            Some(_) => {}
            None if is_folder(real)? => self.make_folder(path)?,
            None => self.make_file(path)?,
        }
        let flags = if is_writable {
            self.flags_for_writing
        } else {
            RDONLY
        };
        let mount = syscalls::bind_all(real.as_fd(), NOSUID | flags);
        match mount.and_then(|mount| self.attach(&mount, path)) {
            // It has been removed since it was opened.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(io::Error::other(format!("{}: {error}", path.display()))),
            Ok(()) => {}
        }
        self.shown.retain(|(folder, _)| path.starts_with(folder));
        self.shown.push((path.to_owned(), is_writable));
        Ok(())
    }

    /// Puts the file `own` at `path`, read-only, over whatever is there.
    pub fn cover(&self, path: &Path, own: &OwnedFd) -> io::Result<()> {
        self.make_file(path)?;
        self.attach(&syscalls::bind(own.as_fd(), RDONLY | NOSUID)?, path)
    }

    fn make_file(&self, path: &Path) -> io::Result<()> {
        self.make(path, |folder, name| {
            rustix::fs::mknodat(folder, name, FileType::RegularFile, OPEN, 0)
        })
    }

    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        self.make(path, |folder, name| rustix::fs::mkdirat(folder, name, OPEN))
    }

    pub fn make_link(&self, path: &Path, target: &Path) -> io::Result<()> {
        self.make(path, |folder, name| {
            rustix::fs::symlinkat(target, folder, name)
        })
    }

    pub fn finish(self) -> View {
        self.view
    }

    /// Whether the machine's folder around `path` is writable, if one is in the view.
    fn around(&self, path: &Path) -> Option<bool> {
        let found = self
            .shown
            .iter()
            .rfind(|(folder, _)| path.starts_with(folder));
        found.map(|(_, is_writable)| *is_writable)
    }

    /// Makes something in the view's own folders, and those above it, unless it is there.
    fn make(
        &self,
        path: &Path,
        make: impl FnOnce(&OwnedFd, &std::ffi::OsStr) -> rustix::io::Result<()>,
    ) -> io::Result<()> {
        let (Some(above), Some(name), None) = (path.parent(), path.file_name(), self.around(path))
        else {
            return Ok(());
        };
        let open = || open_within(self.view.root.as_fd(), above);
        let folder = open().or_else(|_| self.make_folder(above).and_then(|()| open()))?;
        match make(&folder, name) {
            Ok(()) | Err(Errno::EXIST) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn attach(&self, mount: &OwnedFd, path: &Path) -> io::Result<()> {
        syscalls::attach(
            mount.as_fd(),
            open_within(self.view.root.as_fd(), path)?.as_fd(),
        )
    }
}

/// A lack of memory, which a tenant could bring about, is none.
fn is_refusal(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported)
}
