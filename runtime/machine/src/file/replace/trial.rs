//! The open replacement of a call, which each change to a file tells what it is about to do.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rustix::fs::{self, AtFlags};
use rustix::io::Errno;

use super::carry::{carry, copy, locate};
use super::notes::{self, FORMAT, Mark, Note, Notes};
use crate::file::disk::{self, Ownership};
use crate::file::name::random_name;
use crate::file::notebook::Notebook;
use crate::file::place::Place;
use crate::file::walk::is_mount;
use crate::file::{Kind, Target, Xattrs, path_from_text, path_to_text};
use crate::journal::Event;
use crate::{Algorithm, Machine, Result, users};

/// How often a job that waits for a program shows that it lives.
pub(super) const PULSE: Duration = Duration::from_millis(100);

/// With no replacement open, each method does nothing. Clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trial(Arc<Mutex<Option<Open>>>);

#[derive(Debug)]
struct Open {
    machine: Arc<Machine>,
    /// What the journal knows it by, once it does.
    number: Option<u64>,
    /// Made for the first change.
    book: Option<(Notes, Option<Notebook>)>,
    /// Whether it goes on when the disk has no room for its notes.
    may_forgo_disk: bool,
    /// The folders that it has made. What it makes in them goes with them.
    folders: HashSet<PathBuf>,
    /// The devices whose mounts are noted.
    devices: HashSet<u64>,
    /// What is aside, which the call does not see.
    hidden: HashSet<PathBuf>,
    /// Dropping it stops the pulse.
    pulse: Option<Sender<()>>,
}

impl Trial {
    pub(super) fn open(&self, machine: Arc<Machine>, may_forgo_disk: bool) {
        *self.0.lock() = Some(Open {
            machine,
            number: None,
            book: None,
            may_forgo_disk,
            folders: HashSet::new(),
            devices: HashSet::new(),
            hidden: HashSet::new(),
            pulse: None,
        });
    }

    pub fn is_open(&self) -> bool {
        self.0.lock().is_some()
    }

    /// The number by which the journal tells its changes.
    pub fn number(&self) -> Option<u64> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let next = || NEXT.fetch_add(1, Ordering::Relaxed);
        Some(*self.0.lock().as_mut()?.number.get_or_insert_with(next))
    }

    /// What the folder at `place` holds, less what is aside there.
    pub fn children(&self, place: &Place) -> Result<Vec<Place>> {
        let mut children = place.children()?;
        self.with(|open| {
            children.retain(|child| !open.hidden.contains(&child.path));
            Ok(())
        })?;
        Ok(children)
    }

    /// Something that will fit `mark` is about to take `place`, in one step.
    pub(in crate::file) fn making(
        &self,
        place: &Place,
        mark: impl FnOnce() -> Result<Mark>,
    ) -> Result<()> {
        self.with(|open| {
            let (path, mark) = (path_to_text(&place.path), mark()?);
            if place.found.is_none() {
                if matches!(mark, Mark::Folder) {
                    open.folders.insert(place.path.clone());
                }
                return open.note(place, Note::Made { path, mark });
            }
            let aside = open.note_aside(place, &place.path, Some(mark))?;
            let link = || {
                let folder = place.folder()?;
                fs::linkat(folder, place.name(), folder, aside.name(), AtFlags::empty())?;
                io::Result::Ok(())
            };
            // A mount has no second name, and some file systems allow none.
            link().or_else(|_| copy(&open.machine, place, &aside))
        })
    }

    /// The same where there is nothing, for a change that waits for [`Self::sync`].
    pub(in crate::file) fn making_soon(&self, place: &Place, mark: Mark) -> Result<()> {
        self.with(|open| {
            open.note_mount(place)?;
            let path = path_to_text(&place.path);
            open.book()?.0.push(Note::Made { path, mark }, false)
        })
    }

    /// Has its notes so far outlast a power cut.
    pub(in crate::file) fn sync(&self) -> Result<()> {
        self.with(|open| open.book()?.0.sync())
    }

    /// The mode, owner or time of what is at `place` is about to change.
    pub fn adjusting(&self, place: &Place) -> Result<()> {
        self.with(|open| {
            let found = place.existing("change")?;
            open.note(
                place,
                Note::Adjusted {
                    path: path_to_text(&place.path),
                    inode: found.inode,
                    ownership: Ownership::of(found),
                    size: found.size,
                    modified: found.modified,
                    privileged: privileges(place)?,
                },
            )
        })
    }

    /// What is at `from` is about to be renamed to `to`.
    pub fn moving(&self, from: &Place, to: &Place) -> Result<()> {
        let found = from.existing("move")?;
        match (found.kind, to.kind()) {
            _ if !self.is_open() => return Ok(()),
            (Kind::Directory, Some(Kind::Directory)) if self.children(to)?.is_empty() => {
                self.set_aside(to)?;
            }
            // Where there is something, the rename will fail.
            (_, None | Some(Kind::Directory)) | (Kind::Directory, _) => {}
            _ => self.making(to, || Ok(Mark::Inode(found.inode)))?,
        }
        self.with(|open| {
            let moved = |aside: &PathBuf| Some(to.path.join(aside.strip_prefix(&from.path).ok()?));
            let moved: Vec<_> = open.hidden.iter().filter_map(moved).collect();
            open.hidden.extend(moved);
            open.note(
                to,
                Note::Moved {
                    from: path_to_text(&from.path),
                    to: path_to_text(&to.path),
                    inode: found.inode,
                },
            )
        })
    }

    /// Takes what is at `place` out of the way.
    pub fn set_aside(&self, place: &Place) -> Result<()> {
        self.with(|open| {
            let aside = open.note_aside(place, &place.path, None)?;
            carry(&open.machine, place, &aside, &|_| {})
        })
    }

    /// Takes all out of the folder at `place`, if there is one, and lets a program fill it.
    pub(super) fn hand_over(&self, place: &Place) -> Result<()> {
        self.with(|open| {
            let keeps_folder = place.kind() == Some(Kind::Directory);
            if keeps_folder {
                open.empty(place)?;
            }
            open.note(
                place,
                Note::HandedOver {
                    path: path_to_text(&place.path),
                    asked: path_to_text(&place.asked),
                    keeps_folder,
                    time: SystemTime::now(),
                },
            )?;
            if let (notes, Some(notebook)) = open.book()? {
                let pulse = notebook.notes.try_clone().and_then(pulse);
                open.pulse = Some(pulse.map_err(|error| notes::failure(&notes.folder, error))?);
            }
            Ok(())
        })
    }

    /// The paths that programs have been given, and whether the folder at each was there before.
    pub(super) fn handed_over(&self) -> Result<Vec<(PathBuf, bool)>> {
        let mut all = Vec::new();
        self.with(|open| {
            for note in open.book.iter().flat_map(|(notes, _)| notes.iter()) {
                if let Note::HandedOver {
                    path, keeps_folder, ..
                } = note
                {
                    all.push((path_from_text(path), *keeps_folder));
                }
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// The folder of its notes, once it has any.
    pub(super) fn folder(&self) -> Option<PathBuf> {
        let slot = self.0.lock();
        Some(slot.as_ref()?.book.as_ref()?.0.folder.clone())
    }

    pub(super) fn commit(&self) -> Result<()> {
        self.with(|open| {
            if let Some((notes, _)) = &mut open.book {
                notes.push(Note::Committed, true)?;
            }
            let Some(replacement) = open.number else {
                return Ok(());
            };
            // In this order, the journal never offers to undo what is taken back.
            let recorded = (open.machine.journal).append(&Event::Committed { replacement });
            if let (Err(_), Some((notes, _))) = (&recorded, &mut open.book) {
                notes.pop()?;
            }
            recorded
        })
    }

    /// Ends it. If `settle` fails, the notes stay for the next run.
    pub(super) fn close(&self, settle: impl FnOnce(&mut Notes) -> Result<()>) -> Result<()> {
        let open = self.0.lock().take();
        let Some((mut notes, mut notebook)) = open.and_then(|open| open.book) else {
            return Ok(());
        };
        let keep = |notebook: &mut Notebook| notebook.folder.disable_cleanup(true);
        settle(&mut notes).inspect_err(|_| notebook.iter_mut().for_each(keep))
    }

    fn with(&self, act: impl FnOnce(&mut Open) -> Result<()>) -> Result<()> {
        self.0.lock().as_mut().map_or(Ok(()), act)
    }
}

impl Open {
    fn book(&mut self) -> Result<&mut (Notes, Option<Notebook>)> {
        match &mut self.book {
            Some(book) => Ok(book),
            none => {
                let shelf = Notes::shelf(&self.machine);
                let (mut notes, notebook) = Notes::start(&shelf, self.may_forgo_disk)?;
                let (format, jid) = (FORMAT, self.machine.settings.jid.clone());
                notes.push(Note::Begun { format, jid }, false)?;
                Ok(none.insert((notes, notebook)))
            }
        }
    }

    /// Notes the mount that `place` lies in, the first time that it is met.
    fn note_mount(&mut self, place: &Place) -> Result<()> {
        if (place.folder_metadata()).is_some_and(|folder| self.devices.insert(folder.device)) {
            let mut above = place.path.ancestors().skip(1);
            let is_root = |path: &&Path| locate(&self.machine, path).is_ok_and(|it| is_mount(&it));
            if let Some(path) = above.find(is_root).filter(|path| path.parent().is_some()) {
                let path = path_to_text(path);
                self.book()?.0.push(Note::Mounted { path }, false)?;
            }
        }
        Ok(())
    }

    /// Notes a change at `place`.
    fn note(&mut self, place: &Place, note: Note) -> Result<()> {
        self.note_mount(place)?;
        let is_inner = (place.path.parent()).is_some_and(|above| self.folders.contains(above));
        let is_vital = !is_inner || matches!(note, Note::Moved { .. });
        self.book()?.0.push(note, is_vital)
    }

    /// Chooses and notes where what is at `place` goes: a new name in the folder of `beside`.
    fn note_aside(
        &mut self,
        place: &Place,
        beside: &Path,
        successor: Option<Mark>,
    ) -> Result<Place> {
        let fail = |error: io::Error| place.error("replace", error);
        let name = random_name(".saltern-old-").map_err(fail)?;
        let aside = locate(&self.machine, &beside.with_file_name(name))?;
        if disk::is_append_only(aside.folder().map_err(fail)?) {
            return Err(fail(Errno::PERM.into()));
        }
        self.note(
            place,
            Note::Aside {
                path: path_to_text(&place.path),
                aside: path_to_text(&aside.path),
                successor,
            },
        )?;
        self.hidden.insert(aside.path.clone());
        Ok(aside)
    }

    /// Moves what a folder holds to a private one beside it, or else beside the notes.
    fn empty(&mut self, place: &Place) -> Result<()> {
        let children = place.children()?;
        if children.is_empty() {
            return Ok(());
        }
        let own = self
            .book()?
            .1
            .as_ref()
            .and_then(|it| it.folder.path().canonicalize().ok());
        let (uid, gid) = users::ids(None);
        let private = Ownership {
            mode: 0o700,
            uid,
            gid,
        };
        let mut make = |beside: &Path| {
            let aside = self.note_aside(place, beside, None)?;
            disk::make_directory(&self.machine, Target::noted(&aside), private, None)
                .map_err(|error| place.error("empty", error))
                .map(|()| aside.path)
        };
        let aside = make(&place.path).or_else(|error| make(&own.ok_or(error)?.join("any")))?;
        children.iter().try_for_each(|child| {
            let to = locate(&self.machine, &aside.join(child.name()))?;
            carry(&self.machine, child, &to, &|_| {})
        })
    }
}

/// The digest and the attributes of the file at `place`, if it is setuid or setgid, or has capabilities.
fn privileges(place: &Place) -> Result<Option<(String, Xattrs)>> {
    let Some(found) = place
        .found
        .as_ref()
        .filter(|it| it.kind == Kind::File && it.mode & 0o111 != 0)
    else {
        return Ok(None);
    };
    let xattrs = Xattrs::of(place).map_err(|error| place.error("change", error))?;
    if found.mode & 0o6000 == 0 && !xattrs.has_capabilities() {
        return Ok(None);
    }
    Ok(Some((
        place.content()?.hash_for_host(Algorithm::Sha256)?,
        xattrs,
    )))
}

/// Keeps the time of `notes` at the present. The host cannot tell a program's files from others', but
/// those that are newer than the job's death are not the job's.
fn pulse(notes: File) -> io::Result<Sender<()>> {
    let (stop, stopped) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        while stopped.recv_timeout(PULSE) == Err(RecvTimeoutError::Timeout) {
            let _ = notes.set_modified(SystemTime::now());
        }
    })?;
    Ok(stop)
}
