//! What a replacement has done, on disk before it is done.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::file::disk::Ownership;
use crate::file::notebook::{NOTES, Notebook};
use crate::file::place::Place;
use crate::file::{Kind, path_to_text};
use crate::{Algorithm, Content, Error, Machine, Result};

/// The version of the notes. Those of a later one are left alone.
pub(super) const FORMAT: u32 = 1;

/// One line of the notes. Each change may or may not have happened. Paths are resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Note {
    /// The first line.
    Begun { format: u32, jid: String },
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
            Self::Begun { .. } | Self::Committed => [None, None],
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

/// A stack of notes, kept alike in memory and in a notebook.
#[derive(Debug)]
pub(super) struct Notes {
    pub folder: PathBuf,
    /// Each note, and where its line ends.
    lines: Vec<(Note, u64)>,
    file: File,
    /// When their writer was last known to live, if it is dead.
    pub last_sign: Option<SystemTime>,
}

impl Notes {
    /// The folder of the notebooks.
    pub fn shelf(machine: &Machine) -> PathBuf {
        machine.settings.journal_dir.join("replacing")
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
            file,
        })
    }

    /// Empty notes in a new `notebook`.
    pub fn start(notebook: &Notebook) -> io::Result<Self> {
        Ok(Self {
            folder: notebook.folder.path().to_owned(),
            lines: Vec::new(),
            file: notebook.notes.try_clone()?,
            last_sign: None,
        })
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Note> {
        self.lines.iter().map(|(note, _)| note)
    }

    pub fn last(&self) -> Option<&Note> {
        self.iter().next_back()
    }

    /// Adds a note. One on which the only copy of something depends is synced.
    pub fn push(&mut self, note: Note) -> Result<()> {
        let start = self.end();
        let is_vital = matches!(
            note,
            Note::Aside {
                successor: None,
                ..
            } | Note::Moved { .. }
                | Note::Committed
        );
        let write = || {
            let line = [serde_json::to_vec(&note)?, b"\n".to_vec()].concat();
            self.file.write_all_at(&line, start)?;
            if is_vital {
                self.file.sync_data()?;
            }
            io::Result::Ok(start + line.len() as u64)
        };
        let end = write().inspect_err(|_| _ = self.file.set_len(start));
        let end = end.map_err(|error| failure(&self.folder, error))?;
        self.lines.push((note, end));
        Ok(())
    }

    /// Forgets the last note, whose change is taken back. This needs no room on the disk.
    pub fn pop(&mut self) -> Result<()> {
        self.lines.pop();
        let cut = self.file.set_len(self.end());
        cut.and_then(|()| (self.last_sign).map_or(Ok(()), |time| self.file.set_modified(time)))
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
