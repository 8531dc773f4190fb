//! What reading a large file showed, kept until the file changes: its digest, or that it equals another.
//!
//! An entry is one line, `FORMAT STAMPS = ANSWER`, in a file named for the question and the paths.
//! One that is missing, torn or of another format is only a miss.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use nix::sys::statfs::{HUGETLBFS_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC, fstatfs};
use saltern_store::{Folder, OwnFile};
use sha2::{Digest, Sha256};

use super::{Content, Data};
use crate::{Call, Result};

const FORMAT: u32 = 2;

/// A smaller file is read about as quickly as its entry is.
pub(super) const LARGE: u64 = 1 << 20;

/// A file that changed more recently could change again within the same tick of a coarse clock.
const SETTLED: Duration = Duration::from_secs(2);

/// The answer to `question` about `contents`: the one from before, or else what `read` finds.
pub(super) fn recall(
    call: &Call,
    question: &str,
    contents: &[&Content],
    read: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let folder = &call.machine().settings.findings_dir;
    let Some((entry, heading)) = entry(folder, question, contents).zip(heading(contents)) else {
        return read();
    };
    let line = entry
        .open()
        .and_then(std::io::read_to_string)
        .unwrap_or_default();
    if let Some(answer) = (line.strip_prefix(&heading)).and_then(|rest| rest.strip_suffix('\n')) {
        return Ok(answer.to_owned());
    }
    let is_watched = |content: &&Content| match &content.0.data {
        Data::File { file, .. } => shows_each_write(file),
        Data::Memory(_) => false,
    };
    if !contents.iter().all(is_watched) {
        return read();
    }
    // A write during the read gives the file another stamp, which this entry will never match.
    let answer = read()?;

    let keep = || {
        let mut draft = entry.draft()?;
        writeln!(draft.file, "{heading}{answer}")?;
        call.machine().publish(draft)
    };
    if let Err(error) = keep() {
        tracing::debug!("Cannot write {}: {error}", entry.path().display());
    }
    Ok(answer)
}

/// Where the answer is kept, if all of `contents` are large files with names.
fn entry(folder: &Folder, question: &str, contents: &[&Content]) -> Option<OwnFile> {
    let mut name = Sha256::new_with_prefix(question);
    for content in contents {
        let Data::File {
            path: Some(path),
            size: LARGE..,
            ..
        } = &content.0.data
        else {
            return None;
        };
        name.update([0]);
        name.update(path.as_os_str().as_bytes());
    }
    Some(folder.file(hex::encode(name.finalize())))
}

/// How an entry starts that speaks of `contents` as they are now.
fn heading(contents: &[&Content]) -> Option<String> {
    let stamps: Option<Vec<_>> = contents.iter().map(|content| stamp(content)).collect();
    Some(format!("{FORMAT} {} = ", stamps?.join(" ")))
}

/// What any later write to the file would alter. Only the kernel sets a ctime.
fn stamp(content: &Content) -> Option<String> {
    let Data::File { file, size, .. } = &content.0.data else {
        return None;
    };
    let now = file.metadata().ok().filter(|now| now.len() == *size)?;
    let changed = Duration::new(now.ctime().try_into().ok()?, now.ctime_nsec() as u32);
    let age = SystemTime::UNIX_EPOCH
        .elapsed()
        .ok()?
        .checked_sub(changed)?;
    let (device, inode, changed) = (now.dev(), now.ino(), changed.as_nanos());
    let modified = format!("{}.{:09}", now.mtime(), now.mtime_nsec());
    (age >= SETTLED).then(|| format!("{device}:{inode}:{size}:{modified}:{changed}"))
}

/// Whether the next write to `file` will alter its stamp. A store through a mapping does so only if it
/// is the first to a page that was clean, and in memory not even then.
fn shows_each_write(file: &File) -> bool {
    let pages_are_clean = match fstatfs(file).map(|found| found.filesystem_type()) {
        Ok(TMPFS_MAGIC | HUGETLBFS_MAGIC) | Err(_) => false,
        // A mapping there holds the file below, of which a lease knows nothing.
        Ok(OVERLAYFS_SUPER_MAGIC) => file.sync_data().is_ok(),
        Ok(_) => true,
    };
    pages_are_clean && has_no_writer(file)
}

/// The kernel grants a read lease only on a file that nobody has open for writing.
#[expect(unsafe_code, reason = "neither nix nor rustix has leases")]
fn has_no_writer(file: &File) -> bool {
    const F_SETSIG: libc::c_int = 10;
    // SAFETY: the descriptor is open, and each of these commands takes a number.
    let set =
        |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) } == 0;
    // A writer that comes meanwhile sends a signal. The default one would end the job, and this is ignored.
    set(F_SETSIG, libc::SIGURG)
        && set(libc::F_SETLEASE, libc::F_RDLCK)
        && set(libc::F_SETLEASE, libc::F_UNLCK)
}
