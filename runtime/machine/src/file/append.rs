//! Adding to the end of a file in place, beside whoever else writes to it.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use saltern_policy::Capability;

use super::disk::Ownership;
use super::guard::{Reach, check_shared, shared_rule};
use super::judge::{Attributes, Proposal, Run, Verdict};
use super::place::Place;
use super::xattrs::remove_acl;
use super::{Kind, Permitted, Target, WriteOptions, Xattrs, open, take_turn, write};
use crate::journal::Step;
use crate::policy_files::{Change, check_policy, is_linked_with_policy, is_policy_file};
use crate::{Builder, Call, Content, Result};

const ACTION: &str = "append to";

/// How much of a file's end is judged with the new bytes. A key or a secret may span both, and a key
/// in DER shows only when it is whole.
const OVERLAP: u64 = 1 << 20;

/// How long a file's end must stay ours before a failed append is cut off it.
const QUIET: Duration = Duration::from_millis(100);

/// Judges an [`append`] without doing it, and returns the mode that the file would have.
pub fn plan_append(call: &Call, path: &Path, bytes: &[u8]) -> Result<u32> {
    Ok(plan(call, path, bytes, Run::Plan)?.1.ownership.mode)
}

/// Adds to the file at `path`, following links, and returns its mode. Needs `write`.
///
/// The file stays the same one, so a program that has it open goes on writing to it. A mode that is
/// too wide for the result is narrowed before the bytes arrive. Only a file whose other hard links the
/// call must not reach, or that is part of a replacement, is replaced by a longer copy.
pub fn append(call: &Call, path: &Path, bytes: &[u8]) -> Result<u32> {
    let _turn = take_turn(call, path, true)?;
    let (place, verdict, tail) = plan(call, path, bytes, Run::Real)?;
    let is_shared = shared_rule(call, Capability::Write, &place).is_some()
        || (place.found.as_ref()).is_some_and(|found| is_linked_with_policy(call, found));
    if call.trial().is_open() || is_shared {
        let whole = whole(call, &place, bytes)?;
        return write(call, &place.path, &whole, &WriteOptions::default());
    }
    let fail = |error| place.error(ACTION, error);
    call.refuse_in_test(&place.request())?;
    call.charge_disk(&place.path, bytes.len() as u64)?;

    let found = place.existing(ACTION)?;
    let (was, ownership) = (Ownership::of(found), verdict.ownership);
    let xattrs = Xattrs::of(&place).map_err(fail)?;
    let loses_acl = verdict.bars_acls && xattrs.has_acl();
    if loses_acl {
        call.note(&format!(
            "{} loses its ACL, which lets in more than the rule for that path allows.",
            place.path.display()
        ));
    }
    let step = Step::append(&place, (found, &xattrs), ownership, &tail, bytes.len());
    let perform = |place: Target| {
        let file = place.open(OFlags::WRONLY | OFlags::APPEND)?;
        let set_mode = |mode| io::Result::Ok(fs::fchmod(&file, Mode::from_raw_mode(mode))?);
        if ownership != was {
            set_mode(ownership.mode)?;
        }
        if loses_acl {
            remove_acl(&file)?;
        }
        let Err(Failed { cause, is_clean }) = grow(place, &file, bytes) else {
            return Ok(());
        };
        if is_clean && loses_acl {
            let _ = xattrs.apply(&file, was.mode);
        }
        if is_clean && ownership != was {
            let _ = set_mode(was.mode);
        }
        Err(cause)
    };
    call.change(&place, vec![step], |target| perform(target).map_err(fail))?;
    Ok(ownership.mode)
}

/// Also returns how the file would end.
fn plan(call: &Call, path: &Path, bytes: &[u8], run: Run) -> Result<(Permitted, Verdict, Vec<u8>)> {
    let place = Permitted::at(call, Capability::Write, path, true, Reach::Itself)?;
    check_shared(call, Capability::Read, &place)?;
    let found = place.existing(ACTION)?;
    if found.kind != Kind::File {
        let what = format!("it is a {}", found.kind.noun());
        return Err(place.error(ACTION, io::Error::other(what)));
    }
    let mut tail = vec![0; found.size.min(OVERLAP) as usize];
    let start = found.size - tail.len() as u64;
    let length = (place.open(OFlags::RDONLY)).and_then(|file| file.read_at(&mut tail, start));
    // The file may have been emptied since, as a log is when it is rotated.
    tail.truncate(length.map_err(|error| place.error("read", error))?);
    tail.extend(bytes);
    let proposal = Proposal {
        place: &place,
        kind: Kind::File,
        old: Some(found),
        attributes: &Attributes::default(),
        content: &|| Ok(Some(Content::from_bytes(tail.clone()))),
        granted: &place.path,
        run,
    };
    let verdict = proposal.judge(call)?;
    if is_policy_file(call, &place.path, verdict.ownership) {
        let change = Change::File(whole(call, &place, bytes)?, verdict.ownership);
        check_policy(call, &[(&place.path, change)])?;
    }
    Ok((place, verdict, tail))
}

/// All that the file would hold.
fn whole(call: &Call, place: &Place, bytes: &[u8]) -> Result<Content> {
    let mut whole = Builder::default();
    whole.append(call, &open(call, &place.path)?)?;
    whole.write(call, bytes)?;
    whole.finish()
}

/// An append that failed.
struct Failed {
    cause: io::Error,
    /// Whether none of its bytes are left in the file.
    is_clean: bool,
}

/// Adds `bytes` in one write, which no other writer's can split.
fn grow(place: Target, mut file: &File, bytes: &[u8]) -> Result<(), Failed> {
    let length = file.write(bytes).map_err(|cause| Failed {
        cause,
        is_clean: true,
    })?;
    let cause = if length < bytes.len() {
        io::Error::other("No space left on device, or the file is at its size limit")
    } else {
        match fs::fdatasync(file) {
            // Files under `/proc` and `/sys` have nothing to sync.
            Ok(()) | Err(Errno::INVAL) => return Ok(()),
            Err(error) => error.into(),
        }
    };
    let is_clean = take_back(place, file, length).is_ok();
    Err(Failed { cause, is_clean })
}

/// Removes the `length` bytes that were just written. If others have written after them, they become
/// a blank line instead: only a file's end can be cut off.
fn take_back(place: Target, mut file: &File, length: usize) -> io::Result<()> {
    let end = file.stream_position()?;
    let start = end.saturating_sub(length as u64);
    // No call checks a file's size and cuts it at once, so a busy writer gets the time to show itself.
    std::thread::sleep(QUIET);
    match file.metadata()?.len() {
        size if size < end || length == 0 => Ok(()),
        size if size == end => file.set_len(start),
        _ => {
            let mut blank = vec![b' '; length];
            blank[length - 1] = b'\n';
            place.open(OFlags::WRONLY)?.write_all_at(&blank, start)
        }
    }
}
