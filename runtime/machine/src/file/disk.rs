//! The system calls behind each change. Each takes a [`Target`], the proof that it may be made.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, Gid, Mode, OFlags, RenameFlags, Timespec, Timestamps, Uid};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::name::temporary_name;
use super::place::Place;
use super::{Kind, Metadata, Target, Xattrs, in_place};
use crate::{Content, Machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ownership {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

impl Ownership {
    pub fn of(found: &Metadata) -> Self {
        Self {
            mode: found.mode,
            uid: found.uid,
            gid: found.gid,
        }
    }
}

/// A file as it is to be.
pub(crate) struct NewFile<'a> {
    pub fill: &'a dyn Fn(&mut File) -> io::Result<()>,
    pub ownership: Ownership,
    /// `None` leaves it what it inherits from its folder.
    pub xattrs: Option<&'a Xattrs>,
    pub modified: Option<i64>,
}

impl NewFile<'_> {
    /// Puts it at `place`, wholly or not at all.
    pub fn install(&self, machine: &Machine, place: Target) -> io::Result<()> {
        match self.replace(machine, place) {
            // A file that is itself a mount cannot be renamed over, and its folder may be read-only.
            Err(error)
                if place.kind() == Some(Kind::File)
                    && matches!(
                        Errno::from_io_error(&error),
                        Some(Errno::BUSY | Errno::ROFS)
                    ) =>
            {
                in_place::write(machine, place, self)
            }
            result => result,
        }
    }

    fn replace(&self, machine: &Machine, place: Target) -> io::Result<()> {
        let folder = place.folder()?;
        if let Ok(file) = self.open_unnamed(place) {
            let file = self.complete(file)?;
            if place.found.is_none() && name_unnamed(&file, place, place.name()).is_ok() {
                return Ok(());
            }
            match swap_in(machine, place, |name| {
                name_unnamed(&file, place, name.as_ref())
            }) {
                // Without /proc, only root can give such a file a name.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => return result,
            }
        }
        swap_in(machine, place, |name| {
            let file = self.open(folder, name, OFlags::CREATE | OFlags::EXCL)?;
            self.complete(file).map(drop)
        })
    }

    /// An empty file in the folder of `place`. It has no name, and so leaves nothing behind if the job is killed.
    pub fn open_unnamed(&self, place: Target) -> io::Result<File> {
        self.open(place.folder()?, ".", OFlags::TMPFILE)
    }

    fn open(&self, folder: BorrowedFd<'_>, name: &str, flags: OFlags) -> io::Result<File> {
        let private = Mode::from_raw_mode(self.ownership.mode & 0o600);
        Ok(fs::openat(
            folder,
            name,
            flags | OFlags::WRONLY | OFlags::CLOEXEC,
            private,
        )?
        .into())
    }

    fn complete(&self, mut file: File) -> io::Result<File> {
        self.prepare(&mut file)?;
        file.sync_all()?;
        Ok(file)
    }

    /// Does all to an empty file but sync it. The owner comes before the mode, because chown clears
    /// setuid, and because the group's bits must never apply to the wrong group.
    pub fn prepare(&self, file: &mut File) -> io::Result<()> {
        (self.fill)(file)?;
        let file = &*file;
        chown(file, self.ownership)?;
        if let Some(xattrs) = self.xattrs {
            xattrs.apply(file, self.ownership.mode)?;
        }
        fs::fchmod(file, Mode::from_raw_mode(self.ownership.mode))?;
        if let Some(modified) = self.modified {
            fs::futimens(file, &timestamps(None, modified))?;
        }
        Ok(())
    }
}

/// Gives a file that has no name one in the folder of `place`, unless that is taken.
pub(super) fn name_unnamed(file: &File, place: Target, name: &OsStr) -> io::Result<()> {
    let folder = place.folder()?;
    let by_path = |_| {
        fs::linkat(
            CWD,
            by_descriptor(file),
            folder,
            name,
            AtFlags::SYMLINK_FOLLOW,
        )
    };
    Ok(fs::linkat(file, "", folder, name, AtFlags::EMPTY_PATH).or_else(by_path)?)
}

pub(crate) fn filling(content: &Content) -> impl Fn(&mut File) -> io::Result<()> {
    |file| content.copy_to(file).and_then(|()| file.flush())
}

/// Has `make` create something under a temporary name, and renames that to `place`.
fn swap_in(
    machine: &Machine,
    place: Target,
    make: impl FnOnce(&str) -> io::Result<()>,
) -> io::Result<()> {
    let (folder, name) = (place.folder()?, temporary_name(&place.path));
    if is_append_only(folder) {
        return Err(Errno::PERM.into());
    }
    machine.leftovers.expect(&place.path.with_file_name(&name));
    let clear = || _ = fs::unlinkat(folder, &name, AtFlags::empty());
    clear();
    let result = make(&name).and_then(|()| Ok(fs::renameat(folder, &name, folder, place.name())?));
    result.inspect_err(|_| clear())
}

/// In such a folder, a temporary name could be neither renamed nor removed.
pub(super) fn is_append_only(folder: BorrowedFd<'_>) -> bool {
    fs::statx(folder, "", AtFlags::EMPTY_PATH, fs::StatxFlags::empty())
        .is_ok_and(|found| found.stx_attributes.contains(fs::StatxAttributes::APPEND))
}

/// A folder gets its name last: no later state corrects the mode and owner of a parent that exists.
/// Where it must be named first, it is noted for the next run to finish.
pub(crate) fn make_directory(
    machine: &Machine,
    place: Target,
    ownership: Ownership,
    xattrs: Option<&Xattrs>,
) -> io::Result<()> {
    /// Parallel states that need the same parent would share its temporary name.
    static TURN: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let make = |name: &OsStr| make_directory_as(place, name, ownership, xattrs);
    let make_in_place = || {
        let _begun = machine.leftovers.expect_folder(&place.path, ownership);
        make(place.name())
    };
    // SELinux labels a folder, such as `.ssh`, by the name that it is made with.
    if super::labels::is_on() || is_append_only(place.folder()?) {
        return make_in_place();
    }
    let _turn = TURN.lock();
    let (folder, name) = (place.folder()?, temporary_name(&place.path) + "-folder");
    machine.leftovers.expect(&place.path.with_file_name(&name));
    let clear = || _ = fs::unlinkat(folder, &name, AtFlags::REMOVEDIR);
    clear();
    make(name.as_ref())?;
    // Not every file system can rename without replacing.
    fs::renameat_with(folder, &name, folder, place.name(), RenameFlags::NOREPLACE).or_else(|_| {
        clear();
        make_in_place()
    })
}

fn make_directory_as(
    place: Target,
    name: &OsStr,
    ownership: Ownership,
    xattrs: Option<&Xattrs>,
) -> io::Result<()> {
    let folder = place.folder()?;
    fs::mkdirat(folder, name, Mode::from_raw_mode(ownership.mode & 0o700))?;
    let finish = || {
        let made = just_made(&place, name, Kind::Directory)?;
        if let Some(xattrs) = xattrs {
            xattrs.restore(&made.open(OFlags::RDONLY)?, ownership.mode)?;
        }
        set_ownership(place.beside(&made), ownership)
    };
    finish().inspect_err(|_| _ = fs::unlinkat(folder, name, AtFlags::REMOVEDIR))
}

pub(crate) fn symlink(
    machine: &Machine,
    place: Target,
    target: &Path,
    ownership: Ownership,
) -> io::Result<()> {
    swap_in(machine, place, |name| {
        fs::symlinkat(target, place.folder()?, name)?;
        own_link(
            &just_made(&place, name.as_ref(), Kind::Symlink)?,
            target,
            ownership,
        )
    })
}

/// A link is trusted for its owner, so one that the folder's owner has swapped in must not get ours.
fn own_link(made: &Place, target: &Path, ownership: Ownership) -> io::Result<()> {
    let link = made.open(OFlags::PATH)?;
    if fs::readlinkat(&link, "", Vec::new())?.as_bytes() != target.as_os_str().as_bytes() {
        return Err(swapped());
    }
    chown(&link, ownership)
}

pub(crate) fn hardlink(machine: &Machine, place: Target, target: &Place) -> io::Result<()> {
    swap_in(machine, place, |name| {
        fs::linkat(
            target.folder()?,
            target.name(),
            place.folder()?,
            name,
            AtFlags::empty(),
        )?;
        let same = place
            .sibling(name)?
            .found
            .zip(target.found.as_ref())
            .is_some_and(|(made, found)| made.is_same(found));
        if same {
            Ok(())
        } else {
            Err(io::Error::other(
                "something else took the target's place meanwhile",
            ))
        }
    })
}

/// What was just created under `name`, unless the folder's owner has swapped it for something else.
fn just_made(place: &Place, name: &OsStr, kind: Kind) -> io::Result<Place> {
    let made = place.sibling(name)?;
    if made.kind() == Some(kind) {
        Ok(made)
    } else {
        Err(swapped())
    }
}

pub(super) fn swapped() -> io::Error {
    io::Error::other("something else took its place meanwhile")
}

pub(crate) fn remove(place: Target, kind: Kind) -> io::Result<()> {
    let flags = if kind == Kind::Directory {
        AtFlags::REMOVEDIR
    } else {
        AtFlags::empty()
    };
    Ok(fs::unlinkat(place.folder()?, place.name(), flags)?)
}

pub(crate) fn rename(from: Target, to: Target) -> io::Result<()> {
    Ok(fs::renameat(
        from.folder()?,
        from.name(),
        to.folder()?,
        to.name(),
    )?)
}

pub(crate) fn set_ownership(place: Target, wanted: Ownership) -> io::Result<()> {
    let handle = Handle::open(&place)?;
    let now = Ownership::of(&Metadata::new(&fs::fstat(&handle.file)?));
    // A new file may get the number of one that was just removed, but its maker can't choose its owner.
    if place.found.as_ref().map(|found| found.uid) != Some(now.uid) {
        return Err(swapped());
    }
    if place.kind() == Some(Kind::Symlink) {
        return chown(&handle.file, wanted);
    }
    if (now.uid, now.gid) != (wanted.uid, wanted.gid) {
        // The new owner never has the old, wider mode, nor the old owner the new one.
        handle.chmod(now.mode & wanted.mode)?;
        chown(&handle.file, wanted).inspect_err(|_| _ = handle.chmod(now.mode))?;
    }
    handle.chmod(wanted.mode)
}

/// Sets the times, in Unix nanoseconds. Without `accessed`, that one stays.
pub(crate) fn set_times(place: Target, accessed: Option<i64>, modified: i64) -> io::Result<()> {
    let (handle, times) = (Handle::open(&place)?, timestamps(accessed, modified));
    if handle.is_open {
        Ok(fs::futimens(&handle.file, &times)?)
    } else {
        Ok(fs::utimensat(
            CWD,
            by_descriptor(&handle.file),
            &times,
            AtFlags::empty(),
        )?)
    }
}

fn timestamps(accessed: Option<i64>, modified: i64) -> Timestamps {
    let time = |nanos: i64| Timespec {
        tv_sec: nanos.div_euclid(1_000_000_000),
        tv_nsec: nanos.rem_euclid(1_000_000_000) as _,
    };
    let omit = Timespec {
        tv_sec: 0,
        tv_nsec: fs::UTIME_OMIT,
    };
    Timestamps {
        last_access: accessed.map_or(omit, time),
        last_modification: time(modified),
    }
}

fn chown(file: &File, wanted: Ownership) -> io::Result<()> {
    let now = fs::fstat(file)?;
    let uid = (now.st_uid != wanted.uid).then(|| Uid::from_raw(wanted.uid));
    let gid = (now.st_gid != wanted.gid).then(|| Gid::from_raw(wanted.gid));
    if uid.is_some() || gid.is_some() {
        fs::chownat(file, "", uid, gid, AtFlags::EMPTY_PATH)?;
    }
    Ok(())
}

/// A descriptor for changing an inode. What cannot or should not be opened is only pointed at.
struct Handle {
    file: File,
    is_open: bool,
}

impl Handle {
    fn open(place: &Place) -> io::Result<Self> {
        let plain = matches!(place.kind(), Some(Kind::File | Kind::Directory));
        match plain.then(|| place.open(OFlags::RDONLY)) {
            Some(Ok(file)) => Ok(Self {
                file,
                is_open: true,
            }),
            _ => Ok(Self {
                file: place.open(OFlags::PATH)?,
                is_open: false,
            }),
        }
    }

    fn chmod(&self, mode: u32) -> io::Result<()> {
        let mode = Mode::from_raw_mode(mode);
        Ok(if self.is_open {
            fs::fchmod(&self.file, mode)
        } else {
            fs::chmod(by_descriptor(&self.file), mode)
        }?)
    }
}

fn by_descriptor(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

#[cfg(test)]
mod tests {
    use saltern_policy::Grant;

    use super::*;

    fn find(path: &Path) -> (Place, Ownership) {
        let grant = Grant::author(Default::default(), None).unwrap();
        let place = Place::find(&grant, path, false).unwrap();
        let ownership = Ownership::of(place.found.as_ref().unwrap());
        (place, ownership)
    }

    #[test]
    fn only_the_link_that_was_made_gets_its_owner() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("link");
        std::os::unix::fs::symlink("planted", &path).unwrap();
        let (link, ownership) = find(&path);
        own_link(&link, "planted".as_ref(), ownership).unwrap();
        own_link(&link, "wanted".as_ref(), ownership).unwrap_err();
    }

    #[test]
    fn a_file_of_the_same_number_and_another_owner_keeps_its_mode() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (mut place, before) = find(file.path());
        place.found.as_mut().unwrap().uid += 1;
        set_ownership(
            Target::hosts_own(&place),
            Ownership {
                mode: 0o4755,
                ..before
            },
        )
        .unwrap_err();
        assert_eq!(find(file.path()).1, before);
    }
}
