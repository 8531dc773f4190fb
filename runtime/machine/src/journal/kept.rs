//! The old bytes that undo needs: which are kept, and the job's file of them.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use rustix::fs::OFlags;
use saltern_policy::Retention;
use saltern_store::Folder;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::room::{Disk, is_in_memory};
use super::tally::{self, Totals};
use crate::file::place::Place;
use crate::{Content, Result};

/// The least that a removed file counts for, since each one that is kept costs two syncs.
const LEAST_REMOVED: u64 = 512;

/// Why a file's old bytes are not in the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unkept {
    Key,
    Memory,
    Unreadable,
    Large,
    Share,
    Removed,
    Room,
    Pruned,
}

impl fmt::Display for Unkept {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Key => "it held a private key",
            Self::Memory => "it lay on a tmpfs",
            Self::Unreadable => "the job could not read it",
            Self::Large => "it was over the policy's journal.max_file or journal.max_size",
            Self::Share => "it was over what the tenant's limits.disk leaves for old files",
            Self::Removed => "a copy would have taken the room it freed (see journal.max_removed)",
            Self::Room => "the journal's disk was too full",
            Self::Pruned => "the job's old bytes have been pruned or purged",
        })
    }
}

/// Where some bytes have been put, or why nowhere. What is only held is not kept.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stowed {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unkept: Option<Unkept>,
}

/// The bytes of a file that is about to go, or others that undo needs.
#[derive(Clone, Debug)]
pub(crate) struct Old {
    content: Content,
    disk: Option<Disk>,
}

impl Old {
    /// Those of the regular file at `place`, or why none may be kept.
    pub fn of(place: &Place) -> Result<Result<Self, Unkept>> {
        let fail = |error| place.error("read", error);
        let file = match place.open(OFlags::RDONLY) {
            // A user may remove a file that they may not read.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Ok(Err(Unkept::Unreadable));
            }
            file => file.map_err(fail)?,
        };
        let size = place.existing("read")?.size;
        if size > 0 && is_in_memory(&file).map_err(fail)? {
            return Ok(Err(Unkept::Memory));
        }
        Ok(Ok(Self {
            disk: Some(Disk::of(&file).map_err(fail)?),
            content: Content::opened(file, size, &place.path).map_err(fail)?,
        }))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self {
            content: Content::from_bytes(bytes),
            disk: None,
        }
    }

    pub fn size(&self) -> u64 {
        self.content.size()
    }
}

/// The running job's file of old bytes.
#[derive(Debug)]
pub(super) struct Kept {
    folder: Folder,
    jid: String,
    retention: Retention,
    file: Option<File>,
    length: u64,
    /// How much of that is of files that were removed from the same disk.
    removed: u64,
}

impl Kept {
    pub fn new(folder: Folder, jid: String, retention: Retention) -> Self {
        Self {
            folder,
            jid,
            retention,
            file: None,
            length: 0,
            removed: 0,
        }
    }

    /// Decides on keeping `old` on `disk`: if not, why not. With `frees`, the change is one that makes room.
    pub fn admit(&mut self, old: &Old, frees: bool, disk: Disk) -> Result<Option<Unkept>> {
        let (size, retention) = (old.size(), self.retention);
        let length = self.length.saturating_add(size);
        let removed = match frees && old.disk.is_some_and(|own| disk.shares_room_with(own)) {
            true => size.max(LEAST_REMOVED),
            false => 0,
        };
        let max_removed = retention.max_removed.unwrap_or(disk.usual_removed());
        let reason = if size > retention.max_file || length > retention.max_size {
            Unkept::Large
        } else if length > retention.max_kept {
            Unkept::Share
        } else if length > disk.share(self.length) {
            Unkept::Room
        } else if removed > 0 && self.removed.saturating_add(removed) > max_removed {
            Unkept::Removed
        } else if old.content.holds_key()? {
            Unkept::Key
        } else {
            self.removed += removed;
            return Ok(None);
        };
        Ok(Some(reason))
    }

    /// Saves `old` durably, and returns where it starts and its SHA-256.
    pub fn save(&mut self, old: &Old) -> io::Result<(u64, String)> {
        let more = Totals {
            lines: 0,
            data: old.size(),
        };
        tally::add(
            &self.folder,
            more,
            self.file.is_none().then_some(self.jid.as_str()),
        )?;
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let file = none.insert(super::file(&self.folder, &self.jid, "data").start_log()?);
                // Bytes are of no use in a file, or a folder, that a power cut leaves without a name.
                self.folder.path().ancestors().take(2).for_each(sync_folder);
                file
            }
        };
        let (start, sha256) = append(file, old)?;
        self.length = start + old.size();
        Ok((start, sha256))
    }
}

/// Adds `old` to `file`, durably or not at all, and returns where it starts and its SHA-256.
pub(super) fn append(file: &File, old: &Old) -> io::Result<(u64, String)> {
    let start = file.metadata()?.len();
    // A file that is being written to would give two readings two digests.
    let mut both = Hashing(file, Sha256::new());
    let saved = (old.content.copy_to(&mut both)).and_then(|()| both.0.sync_data());
    saved.inspect_err(|_| _ = both.0.set_len(start))?;
    Ok((start, hex::encode(both.1.finalize())))
}

struct Hashing<'a>(&'a File, Sha256);

impl Write for Hashing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.0.write(bytes)?;
        self.1.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A folder may be gone by now, or lie on a file system that has nothing to sync.
pub(super) fn sync_folder(path: &Path) {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let _ = rustix::fs::open(path, flags, rustix::fs::Mode::empty()).and_then(rustix::fs::fsync);
}
