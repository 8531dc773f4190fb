//! What a killed job would leave behind, noted beforehand so that the next run can deal with it.
//!
//! A job keeps its notes in a [`Notebook`] beside the journal. Acting on a dead job's only completes what
//! that job was permitted and had journalled, and asks for no grant again.

use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use memchr::memmem;
use parking_lot::Mutex;
use saltern_store::{Draft, Folder};
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use super::disk::Ownership;
use super::in_place::Overwrite;
use super::name::random_name;
use super::notebook::Notebook;
use super::place::Place;
use super::{Kind, Metadata, Target, disk, path_from_text, path_to_text, replace};
use crate::{Error, Machine};

/// One line of a job's notes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Leftover {
    /// A temporary file, link or empty folder.
    Name(String),
    /// A temporary folder, with all that it holds.
    Tree(String),
    /// A file that may be half written.
    Overwrite(Overwrite),
    /// A new folder that has its name, and may lack its mode and owner for as long as `token` exists.
    Folder {
        path: String,
        ownership: Ownership,
        token: String,
    },
}

/// The notes of the running job. Nothing is on disk until there is one.
#[derive(Debug)]
pub(crate) struct Leftovers {
    all_jobs: Folder,
    own: Mutex<Option<Notebook>>,
}

impl Leftovers {
    pub fn new(journal_dir: &Folder) -> Self {
        Self {
            all_jobs: journal_dir.part("unfinished"),
            own: Mutex::default(),
        }
    }

    /// Notes a temporary name that is about to be made. A cache that cannot take the note stops nothing:
    /// the command that needs the name may be the one that clears the disk.
    pub fn expect(&self, path: &Path) {
        let _ = self.note(&Leftover::Name(path_to_text(path)));
    }

    /// Notes a folder that is about to be made under its own name, until the result is dropped.
    pub fn expect_folder(&self, path: &Path, ownership: Ownership) -> Option<NamedTempFile> {
        let token = self.spare_file().ok()?;
        let folder = Leftover::Folder {
            path: path_to_text(path),
            ownership,
            token: path_to_text(token.path()),
        };
        self.note(&folder).ok().map(|()| token)
    }

    /// A new private folder in `parent`, which must be sticky, as `/tmp` is.
    pub fn scratch_folder(&self, parent: &Path) -> io::Result<TempDir> {
        self.named_folder(parent, "saltern-")
    }

    /// The same, with a name that begins with `prefix`.
    pub fn named_folder(&self, parent: &Path, prefix: &str) -> io::Result<TempDir> {
        let name = random_name(prefix)?;
        let _ = self.note(&Leftover::Tree(path_to_text(&parent.join(&name))));
        tempfile::Builder::new()
            .prefix(&name)
            .rand_bytes(0)
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent)
    }

    /// A file beside the notes, which outlasts its value only if the job is killed.
    pub fn spare_file(&self) -> io::Result<NamedTempFile> {
        self.with_notebook(|notebook| NamedTempFile::with_prefix_in("copy-", &notebook.folder))
    }

    pub(super) fn note(&self, leftover: &Leftover) -> io::Result<()> {
        // The newline comes first, to end a line that a full disk has cut short.
        let line = [b"\n".to_vec(), serde_json::to_vec(leftover)?].concat();
        self.with_notebook(|notebook| notebook.notes.write_all(&line))
    }

    /// Drops the notes of a job that has ended in good order.
    pub fn close(&self) {
        *self.own.lock() = None;
    }

    fn with_notebook<T>(&self, act: impl FnOnce(&mut Notebook) -> io::Result<T>) -> io::Result<T> {
        match &mut *self.own.lock() {
            Some(notebook) => act(notebook),
            none => act(none.insert(Notebook::open(&self.all_jobs)?)),
        }
    }
}

impl Machine {
    /// Publishes one of Saltern's own files. If the job is killed meanwhile, [`Self::recover`] tidies up.
    pub fn publish(&self, draft: Draft) -> io::Result<()> {
        draft.publish_noting(|staged| self.leftovers.expect(staged))
    }

    /// Removes the temporary files of killed jobs, completes the folders and writes in place that they
    /// had begun, and settles their replacements. What fails is logged, and left for the next time.
    pub fn recover(&self) {
        let recovered = Notebook::abandoned(&self.leftovers.all_jobs).and_then(|jobs| {
            let each = jobs.iter().map(|(folder, _lock)| self.recover_job(folder));
            each.fold(Ok(()), io::Result::and)
        });
        if let Err(error) = recovered {
            let folder = self.leftovers.all_jobs.path().display();
            let error = Error::io("tidy up after the killed jobs in", folder, error);
            tracing::warn!("{error}");
        }
        replace::recover(self);
    }

    fn recover_job(&self, folder: &Path) -> io::Result<()> {
        let notes = Notebook::read(folder)?;
        let lines = notes.split(|&byte| byte == b'\n');
        let mut is_done = true;
        for leftover in lines.flat_map(serde_json::from_slice::<Leftover>) {
            let (Leftover::Name(path)
            | Leftover::Tree(path)
            | Leftover::Folder { path, .. }
            | Leftover::Overwrite(Overwrite { path, .. })) = &leftover;
            let path = path_from_text(path);
            let place = Place::find(&self.author, &path, false);
            let Some((kind, place)) = place.ok().and_then(|it| Some((it.kind()?, it))) else {
                continue;
            };
            let dealt_with = match &leftover {
                Leftover::Overwrite(overwrite) => overwrite.resume(Target::noted(&place)),
                Leftover::Folder {
                    ownership, token, ..
                } => finish_folder(&place, *ownership, &path_from_text(token)),
                _ if is_in_use(&path) => {
                    is_done = false;
                    Ok(())
                }
                Leftover::Tree(_) if kind == Kind::Directory => fs::remove_dir_all(&place.path),
                _ => disk::remove(Target::noted(&place), kind),
            };
            if let Err(error) = dealt_with {
                tracing::warn!("{}", place.error("tidy up, after a killed job,", error));
                is_done = false;
            }
        }
        if is_done {
            fs::remove_dir_all(folder)?;
        }
        Ok(())
    }
}

/// Gives a folder its mode and owner, unless it got them, or is no longer as it was made.
fn finish_folder(place: &Place, ownership: Ownership, token: &Path) -> io::Result<()> {
    let is_private = |found: &Metadata| found.kind == Kind::Directory && found.mode & 0o077 == 0;
    if token.try_exists()?
        && place.links.is_empty()
        && place.found.as_ref().is_some_and(is_private)
        && fs::read_dir(&place.path)?.next().is_none()
    {
        disk::set_ownership(Target::noted(place), ownership)?;
    }
    Ok(())
}

/// Whether a program that has outlived its job, as dpkg does, was given `path`.
fn is_in_use(path: &Path) -> bool {
    let path = path.as_os_str().as_bytes();
    let mentions = |bytes: Vec<u8>| memmem::find(&bytes, path).is_some();
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes
        .flat_map(|process| ["cmdline", "environ"].map(|name| process.path().join(name)))
        .any(|file| fs::read(file).is_ok_and(mentions))
}
