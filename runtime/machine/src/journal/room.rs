//! How much of a disk the journal may take.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;

use rustix::fs;

/// The size of a file system and what is left of it, in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Disk {
    size: u64,
    free: u64,
}

impl Disk {
    /// The one that holds `file`.
    pub fn of(file: impl AsFd) -> io::Result<Self> {
        let found = fs::fstatvfs(file)?;
        let bytes = |blocks: u64| match found.f_blocks {
            // It does not count its blocks.
            0 => u64::MAX,
            _ => blocks.saturating_mul(found.f_frsize),
        };
        Ok(Self {
            size: bytes(found.f_blocks),
            free: bytes(found.f_bavail),
        })
    }

    /// Whether both draw on the same room. Overlays, subvolumes and datasets have device numbers of
    /// their own, but report the figures of what lies under them.
    pub fn shares_room_with(self, other: Self) -> bool {
        self.size == other.size || self.free == other.free
    }

    /// The most bytes of one kind to have here, where `held` are here already: a tenth of what would be free.
    pub fn share(self, held: u64) -> u64 {
        self.free.saturating_add(held) / 10
    }

    /// The same, but never less than so few that dropping them would not help a full disk.
    pub fn allowance(self, held: u64) -> u64 {
        self.share(held).max((self.size / 200).min(1 << 20))
    }

    /// How much one job keeps of the files that it removes from here, unless the policy says.
    pub fn usual_removed(self) -> u64 {
        (self.free / 1000).min(1 << 20)
    }
}

/// Whether `file` lies in memory, where its owner has put it to keep it off every disk.
#[allow(
    clippy::unnecessary_cast,
    reason = "the type of this field differs between architectures"
)]
pub(crate) fn is_in_memory(file: impl AsFd) -> io::Result<bool> {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    Ok(matches!(fs::fstatfs(file)?.f_type as u32, TMPFS | RAMFS))
}

/// Whether `error` says that a disk takes no more writes, until an operator does something about it.
pub fn lacks_room(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::ReadOnlyFilesystem
    )
}
