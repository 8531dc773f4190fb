//! Ending a replacement by its notes, which asks for no grant again: it only completes or reverses what
//! was permitted.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::io::Errno;
use saltern_policy::Capability;

use super::carry::{Warn, carry, copy, discard, locate, spare};
use super::notes::{self, FORMAT, Mark, Note, Notes};
use super::trial::PULSE;
use crate::file::disk::{self, NewFile, Ownership};
use crate::file::notebook::Notebook;
use crate::file::place::Place;
use crate::file::walk::{check_depth, is_mount};
use crate::file::{Kind, Target, path_from_text};
use crate::journal::identity::Identity;
use crate::{Algorithm, Call, Content, Error, Machine, Result};

/// How long a job may have lived past its last pulse.
const GRACE: Duration = PULSE.saturating_mul(10);

/// How far the time of a file may lag behind the clock.
const TICK: Duration = Duration::from_millis(20);

/// Drops what a committed replacement has aside, or takes back the changes of any other.
pub(super) fn settle(machine: &Machine, notes: &mut Notes, warn: Warn) -> Result<()> {
    if matches!(notes.last(), Some(Note::Committed)) {
        let drop = |aside: &PathBuf| discard(&locate(machine, aside)?, 0);
        return asides(notes).iter().try_for_each(drop);
    }
    let made = notes.iter().filter_map(|note| match note {
        Note::Made {
            path,
            mark: Mark::Folder,
        } => Some(path_from_text(path)),
        _ => None,
    });
    let reversal = Reversal {
        machine,
        warn,
        folders: made.collect(),
        last_sign: notes.last_sign,
    };
    let settled = settled_by_hand(machine, notes)?;
    let is_settled = |path: &String| {
        settled
            .iter()
            .any(|it| path_from_text(path).starts_with(it))
    };
    // Each note goes once it is dealt with: a second pass would take the old things for the new.
    while let Some(note) = notes.last() {
        if !note.paths().any(is_settled) {
            reversal.reverse(note)?;
        }
        notes.pop()?;
    }
    Ok(())
}

/// The paths to which someone has moved the old thing back since the job died. What is there now is theirs.
fn settled_by_hand(machine: &Machine, notes: &Notes) -> Result<Vec<PathBuf>> {
    let (mut settled, mut seen) = (Vec::new(), HashSet::new());
    // The last note's change may not have happened, and a move may have taken what is aside along.
    let done = notes
        .iter()
        .rev()
        .skip(1)
        .filter(|_| notes.last_sign.is_some());
    for note in done.take_while(|note| !matches!(note, Note::Moved { .. })) {
        if let Note::Aside { path, aside, .. } = note
            && seen.insert(path)
            && let [path, aside] = [path, aside].map(|it| path_from_text(it))
            && locate(machine, &aside)?.found.is_none()
            && locate(machine, &path)?.found.is_some()
        {
            settled.push(path);
        }
    }
    Ok(settled)
}

/// Where the things that were moved aside are now.
fn asides(notes: &Notes) -> Vec<PathBuf> {
    let mut all: Vec<PathBuf> = Vec::new();
    for note in notes.iter() {
        match note {
            Note::Aside { aside, .. } => all.push(path_from_text(aside)),
            Note::Moved { from, to, .. } => {
                let (from, to) = (path_from_text(from), path_from_text(to));
                let moved = |aside: &PathBuf| Some(to.join(aside.strip_prefix(&from).ok()?));
                let moved: Vec<_> = all.iter().filter_map(moved).collect();
                all.extend(moved);
            }
            _ => {}
        }
    }
    all
}

struct Reversal<'a> {
    machine: &'a Machine,
    warn: Warn<'a>,
    /// The folders that the replacement made.
    folders: HashSet<PathBuf>,
    last_sign: Option<SystemTime>,
}

impl Reversal<'_> {
    fn reverse(&self, note: &Note) -> Result<()> {
        let Self { machine, warn, .. } = *self;
        let at = |path: &String| locate(machine, &path_from_text(path));
        match note {
            Note::Begun { .. } | Note::Mounted { .. } | Note::Committed => Ok(()),
            Note::Made { path, mark } => self.unmake(&at(path)?, mark),
            Note::Aside {
                path,
                aside,
                successor,
            } => {
                let (place, aside) = (at(path)?, at(aside)?);
                match successor {
                    Some(mark) if aside.found.is_some() && mark.fits(&place)? => {
                        self.put_over(&aside, &place)
                    }
                    _ => carry(machine, &aside, &place, warn),
                }
            }
            Note::Moved { from, to, inode } => {
                let (from, to) = (at(from)?, at(to)?);
                if from.found.is_none() || Mark::Inode(*inode).fits(&to)? {
                    carry(machine, &to, &from, warn)?;
                }
                Ok(())
            }
            Note::Adjusted {
                path,
                inode,
                ownership,
                size,
                modified,
                privileged,
            } => {
                let place = at(path)?;
                let Some(found) = place.found.as_ref().filter(|it| it.inode == *inode) else {
                    return Ok(());
                };
                let (mut ownership, is_file) = (*ownership, found.kind == Kind::File);
                let fail = |error| place.error("restore", error);
                let was_exposed = (found.uid, found.gid) != (ownership.uid, ownership.gid)
                    || found.mode & 0o022 != 0;
                if let Some((digest, xattrs)) = privileged.as_ref().filter(|_| was_exposed) {
                    // Whoever could write to it meanwhile may still hold it open, so only a copy of the
                    // old bytes gets the privileges back.
                    let bytes = Content::from_bytes(place.content()?.bytes_for_host()?);
                    if bytes.hash_for_host(Algorithm::Sha256)? == *digest {
                        let (fill, xattrs) = (&disk::filling(&bytes), Some(xattrs));
                        let file = NewFile {
                            fill,
                            ownership,
                            xattrs,
                            modified: Some(*modified),
                        };
                        return file.install(machine, Target::noted(&place)).map_err(fail);
                    }
                    let path = place.path.display();
                    warn(&format!(
                        "{path} was changed meanwhile, so it is no longer setuid or setgid, and has no capabilities."
                    ));
                }
                if is_file && (found.uid != ownership.uid || found.mode & 0o022 != 0) {
                    ownership.mode &= !0o6000;
                }
                if is_file && found.size == *size && found.modified != *modified {
                    disk::set_times(Target::noted(&place), None, *modified).map_err(fail)?;
                }
                if Ownership::of(found) != ownership {
                    disk::set_ownership(Target::noted(&place), ownership).map_err(fail)?;
                }
                Ok(())
            }
            Note::HandedOver {
                path,
                keeps_folder,
                time,
                ..
            } => match at(path)? {
                place if *keeps_folder && place.kind() == Some(Kind::Directory) => {
                    (place.children()?.iter()).try_for_each(|child| self.unfill(child, *time))
                }
                place => self.unfill(&place, *time),
            },
        }
    }

    /// Removes what the replacement made. What someone else has added to or changed goes out of the
    /// way with the outermost new folder, so that nothing half made stays in place.
    fn unmake(&self, place: &Place, mark: &Mark) -> Result<()> {
        let Some(kind) = place.kind() else {
            return Ok(());
        };
        if mark.fits(place)? {
            match disk::remove(Target::noted(place), kind) {
                Err(error) if Errno::from_io_error(&error) == Some(Errno::NOTEMPTY) => {}
                removed => return removed.map_err(|error| place.error("remove", error)),
            }
        }
        let is_inner = (place.path.parent()).is_some_and(|above| self.folders.contains(above));
        match mark {
            Mark::Folder if !is_inner => spare(place, self.warn),
            _ => Ok(()),
        }
    }

    /// Puts the old file back in one step.
    fn put_over(&self, aside: &Place, place: &Place) -> Result<()> {
        match disk::rename(Target::noted(aside), Target::noted(place)) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::BUSY) => {
                copy(self.machine, aside, place)?;
            }
            renamed => renamed.map_err(|error| place.error("restore", error))?,
        }
        // Renaming one name of a file to another of its names leaves both.
        discard(&locate(self.machine, &aside.path)?, 0)
    }

    /// Removes what a program made after `start`, unless it has changed since the job died. What is older
    /// was moved there by someone else.
    fn unfill(&self, place: &Place, start: SystemTime) -> Result<()> {
        match self.last_sign {
            Some(_) if Identity::of(place).is_some_and(|it| it.is_older_than(start - TICK)) => {
                Ok(())
            }
            Some(time) if has_changed_since(place, time + GRACE, 0)? => spare(place, self.warn),
            _ => discard(place, 0),
        }
    }
}

fn has_changed_since(place: &Place, time: SystemTime, depth: usize) -> Result<bool> {
    let Some(found) = &place.found else {
        return Ok(false);
    };
    let has_changed =
        UNIX_EPOCH + Duration::from_nanos(found.changed.try_into().unwrap_or(0)) > time;
    if has_changed || found.kind != Kind::Directory {
        return Ok(has_changed);
    }
    check_depth(place, depth)?;
    for child in place.children()? {
        if has_changed_since(&child, time, depth + 1)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Settles the replacements of killed jobs. What fails is logged, and left for the next time.
pub(in crate::file) fn recover(machine: &Machine) {
    let shelf = Notes::shelf(machine);
    let fail = |error| notes::failure(shelf.path(), error);
    let recover = |folder: &Path| {
        let mut notes = Notes::resume(folder).map_err(fail)?;
        let first = notes.iter().flat_map(Note::paths).next().cloned();
        let is_committed = matches!(notes.last(), Some(Note::Committed));
        check_over(machine, &notes, is_committed)?;
        settle(machine, &mut notes, &|text| tracing::warn!("{text}"))?;
        if let Some(path) = first.filter(|_| !is_committed) {
            tracing::warn!("A job ended while it replaced {path}. What was there before is back");
        }
        fs::remove_dir_all(folder).map_err(fail)
    };
    let recovered = Notebook::abandoned(&shelf).map_err(fail).and_then(|all| {
        let each = all.iter().map(|(folder, _lock)| recover(folder));
        each.fold(Ok(()), Result::and)
    });
    if let Err(error) = recovered {
        tracing::warn!("A replacement that an earlier job began is still unfinished: {error}");
    }
}

/// Fails if the notes are a later Saltern's, their disk is not mounted, or a program has outlived the job
/// and is still at work.
fn check_over(machine: &Machine, notes: &Notes, is_committed: bool) -> Result<()> {
    for note in notes.iter() {
        match note {
            Note::Begun { format, .. } if *format != FORMAT => {
                return Err(Error::failed(format!(
                    "its notes in {} have format {format}, and this Saltern reads format {FORMAT}",
                    notes.folder.display()
                )));
            }
            Note::Mounted { path } if !is_mount(&locate(machine, &path_from_text(path))?) => {
                return Err(Error::failed(format!(
                    "nothing is mounted at {path}. If that is for good, remove {}",
                    notes.folder.display()
                )));
            }
            Note::HandedOver { asked, time, .. } if !is_committed => {
                let last = notes.last_sign.unwrap_or(*time);
                let started = *time - GRACE..last + GRACE;
                if let Some(process) = worker(&path_from_text(asked), &started) {
                    return Err(Error::failed(format!(
                        "process {process} is still at work in {asked}"
                    )));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// A process, other than this one and its ancestors, that has `path` as an argument and `started` then.
fn worker(path: &Path, started: &std::ops::Range<SystemTime>) -> Option<u32> {
    let stat = |process: u32, field: usize| -> Option<u64> {
        let text = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        let (_, fields) = text.rsplit_once(") ")?;
        fields.split(' ').nth(field - 3)?.parse().ok()
    };
    let parent = |process: &u32| stat(*process, 4)?.try_into().ok();
    let own: Vec<u32> = std::iter::successors(Some(std::process::id()), parent).collect();
    let uptime = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    let boot = SystemTime::now() - Duration::try_from(uptime).ok()?;
    let tick = Duration::from_secs(1).div_f64(rustix::param::clock_ticks_per_second() as f64);
    let names_it = |process: &u32| {
        let words = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
        let mut words = words.split(|&byte| byte == 0);
        words.any(|word| Path::new(std::ffi::OsStr::from_bytes(word)) == path)
    };
    let began_then = |process: &u32| {
        stat(*process, 22)
            .is_some_and(|ticks| started.contains(&(boot + tick.mul_f64(ticks as f64))))
    };
    let processes = fs::read_dir("/proc").ok()?.flatten();
    processes
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .find(|process| !own.contains(process) && names_it(process) && began_then(process))
}

/// Whether another call's replacement at, above or below `path` is neither committed nor taken back.
/// Needs `stat`.
pub fn is_unfinished(call: &Call, path: &Path) -> Result<bool> {
    let place = Place::checked(call, Capability::Stat, path, true)?;
    let overlaps = |other: &String| {
        let other = path_from_text(other);
        other.starts_with(&place.path) || place.path.starts_with(other)
    };
    let (shelf, own) = (Notes::shelf(call.machine()), call.trial().folder());
    for folder in shelf.names().iter().map(|name| shelf.path().join(name)) {
        let bytes = Notebook::read(&folder).map_err(|error| notes::failure(&folder, error))?;
        let notes = notes::parse(&bytes);
        if Some(&folder) != own.as_ref()
            && !matches!(notes.last(), Some((Note::Committed, _)))
            && (notes.iter().flat_map(|(note, _)| note.paths())).any(overlaps)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
