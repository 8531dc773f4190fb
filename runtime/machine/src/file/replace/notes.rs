//! What a replacement has done, on disk before it is done.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use saltern_store::Folder;
use serde::{Deserialize, Serialize};

use crate::file::disk::Ownership;
use crate::file::notebook::{NOTES, Notebook};
use crate::file::place::Place;
use crate::file::{Kind, Xattrs, path_to_text};
use crate::journal::lacks_room;
use crate::{Algorithm, Content, Error, Machine, Result};

/// The version of the notes. Those of a later one are left alone.
pub(super) const FORMAT: u32 = 1;

/// One line of the notes. Each change may or may not have happened. Paths are resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Note {
    /// The first line.
    Begun { format: u32, jid: String },
    /// Some of the changes lie in the mount at `path`.
    Mounted { path: String },
    /// Something is made where there was nothing.
    Made { path: String, mark: Mark },
    /// What is at `path`, or in it, goes to `aside`. If it has a `successor`, it stays until that comes.
    Aside {
        path: String,
        aside: String,
        successor: Option<Mark>,
    },
    /// Something is renamed.
    Moved {
        from: String,
        to: String,
        inode: u64,
    },
    /// Something gets another mode, owner or time than these.
    Adjusted {
        path: String,
        inode: u64,
        ownership: Ownership,
        size: u64,
        modified: i64,
        /// The SHA-256 and the attributes of a program that a new owner would cost its privileges.
        privileged: Option<(String, Xattrs)>,
    },
    /// A program, which knows the path as `asked`, may fill it.
    HandedOver {
        path: String,
        asked: String,
        keeps_folder: bool,
        time: SystemTime,
    },
    /// The last line, if the changes stand.
    Committed,
}

impl Note {
    /// The paths that it changes.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        match self {
            Self::Begun { .. } | Self::Mounted { .. } | Self::Committed => [None, None],
            Self::Moved { from, to, .. } => [Some(from), Some(to)],
            Self::Made { path, .. }
            | Self::Aside { path, .. }
            | Self::Adjusted { path, .. }
            | Self::HandedOver { path, .. } => [Some(path), None],
        }
        .into_iter()
        .flatten()
    }
}

/// How to tell what a replacement made from what someone else has put in its place.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::file) enum Mark {
    Folder,
    /// A folder on the way to something, which others may come to share.
    Parent,
    /// A symbolic link with this text.
    Link(String),
    /// A file with this SHA-256.
    Bytes(String),
    /// Another name for this inode.
    Inode(u64),
}

impl Mark {
    pub fn link(target: &Path) -> Self {
        Self::Link(path_to_text(target))
    }

    pub fn bytes(content: &Content) -> Result<Self> {
        content.hash_for_host(Algorithm::Sha256).map(Self::Bytes)
    }

    /// Whether it describes what is at `place`.
    pub(super) fn fits(&self, place: &Place) -> Result<bool> {
        let Some(found) = &place.found else {
            return Ok(false);
        };
        Ok(match self {
            Self::Folder | Self::Parent => found.kind == Kind::Directory,
            Self::Link(text) => found.target.as_deref().map(path_to_text).as_ref() == Some(text),
            Self::Bytes(digest) => {
                found.kind == Kind::File
                    && place.content()?.hash_for_host(Algorithm::Sha256)? == *digest
            }
            Self::Inode(inode) => found.inode == *inode,
        })
    }
}

/// A stack of notes, kept alike in memory and, while its disk has room, in a notebook.
#[derive(Debug)]
pub(super) struct Notes {
    pub folder: PathBuf,
    /// Each note, and where its line ends.
    lines: Vec<(Note, u64)>,
    file: Option<File>,
    /// Whether they go on in memory alone when there is no room.
    may_forgo_disk: bool,
    /// When their writer was last known to live, if it is dead.
    pub last_sign: Option<SystemTime>,
}

impl Notes {
    /// The folder of the notebooks.
    pub fn shelf(machine: &Machine) -> Folder {
        machine.settings.journal_dir.part("replacing")
    }

    /// The notes in a dead job's `folder`.
    pub fn resume(folder: &Path) -> io::Result<Self> {
        let lines = parse(&Notebook::read(folder)?);
        let mut options = File::options();
        options.write(true).create(true).truncate(false);
        let file = options.open(folder.join(NOTES))?;
        Ok(Self {
            folder: folder.to_owned(),
            lines,
            last_sign: Some(file.metadata()?.modified()?),
            file: Some(file),
            may_forgo_disk: false,
        })
    }

    /// Empty notes in a new notebook on the `shelf`. With `may_forgo_disk`, there may be none.
    pub fn start(shelf: &Folder, may_forgo_disk: bool) -> Result<(Self, Option<Notebook>)> {
        let mut notes = Self {
            folder: shelf.path().to_owned(),
            lines: Vec::new(),
            file: None,
            may_forgo_disk,
            last_sign: None,
        };
        let opened = Notebook::open(shelf).and_then(|notebook| {
            notebook.sync_name()?;
            Ok((notebook.notes.try_clone()?, notebook))
        });
        let (file, notebook) = match opened {
            Ok(opened) => opened,
            Err(error) => return notes.forgo_disk(error).map(|()| (notes, None)),
        };
        (notes.folder, notes.file) = (notebook.folder.path().to_owned(), Some(file));
        Ok((notes, Some(notebook)))
    }

    /// Goes on in memory alone, if the `cause` and the job allow that. This job may be the one that makes room.
    fn forgo_disk(&mut self, cause: io::Error) -> Result<()> {
        if !(self.may_forgo_disk && lacks_room(&cause)) {
            return Err(failure(&self.folder, cause));
        }
        // The next run would take a part of the notes for all of them.
        let emptied = self.file.take().map_or(Ok(()), |file| file.set_len(0));
        emptied.map_err(|error| failure(&self.folder, error))?;
        let cause = failure(&self.folder, cause);
        tracing::warn!(
            "{cause}. If this job is killed, what it has replaced stays in .saltern-old-*"
        );
        Ok(())
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Note> {
        self.lines.iter().map(|(note, _)| note)
    }

    pub fn last(&self) -> Option<&Note> {
        self.iter().next_back()
    }

    /// Adds a note, and has it outlast a power cut if it `is_vital`.
    pub fn push(&mut self, note: Note, is_vital: bool) -> Result<()> {
        let start = self.end();
        let line =
            serde_json::to_vec(&note).map_err(|error| failure(&self.folder, error.into()))?;
        let line = [line, b"\n".to_vec()].concat();
        if let Some(file) = &self.file {
            let written = file.write_all_at(&line, start);
            if let Err(error) =
                written.and_then(|()| is_vital.then(|| file.sync_data()).transpose())
            {
                let _ = file.set_len(start);
                self.forgo_disk(error)?;
            }
        }
        self.lines.push((note, start + line.len() as u64));
        Ok(())
    }

    /// Has all of them outlast a power cut.
    pub fn sync(&mut self) -> Result<()> {
        let synced = self.file.as_ref().map_or(Ok(()), File::sync_data);
        synced.or_else(|error| self.forgo_disk(error))
    }

    /// Forgets the last note, whose change is taken back. This needs no room on the disk.
    pub fn pop(&mut self) -> Result<()> {
        self.lines.pop();
        let Some(file) = &self.file else {
            return Ok(());
        };
        let cut = file.set_len(self.end());
        cut.and_then(|()| (self.last_sign).map_or(Ok(()), |time| file.set_modified(time)))
            .map_err(|error| failure(&self.folder, error))
    }

    fn end(&self) -> u64 {
        self.lines.last().map_or(0, |(_, end)| *end)
    }
}

/// The notes in `bytes`, and where each ends. A line that a crash cut short was never acted on.
pub(super) fn parse(bytes: &[u8]) -> Vec<(Note, u64)> {
    let mut end = 0;
    let read = |line: &[u8]| {
        end += line.len() as u64;
        Some((serde_json::from_slice(line.strip_suffix(b"\n")?).ok()?, end))
    };
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    lines.map_while(read).collect()
}

pub(super) fn failure(folder: &Path, cause: io::Error) -> Error {
    Error::io(
        "keep the notes of a replacement in",
        folder.display(),
        cause,
    )
}
