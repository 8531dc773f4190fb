//! Writing many files for the price of one sync.
//!
//! A new file is filled while it has no name, and is named only once it is durable. That holds for a
//! group as for one file: all are filled, all are synced, and then each is named.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::fs;

use super::disk::{self, NewFile, Ownership};
use super::judge::Run;
use super::replace::Mark;
use super::write::plan;
use super::{Permitted, Target, WriteOptions, Xattrs, set_times, write};
use crate::journal::{Node, Step};
use crate::policy_files::{Change, check_policy};
use crate::{Algorithm, Call, Content, Error, Result, Turn};

/// The most files in a group. Each holds descriptors until it has its name.
const MOST: usize = 64;

/// Fewer files than this are synced one by one.
const FEWEST: usize = 8;

/// The numbers of ext4, XFS and Btrfs, whose `syncfs` makes every file as durable as `fsync` does.
const SYNCED_WHOLE: [u32; 3] = [0xef53, 0x5846_5342, 0x9123_683e];

/// A `syncfs` also writes what other programs have pending. Once one has taken this long, none follows.
const TOO_LONG: Duration = Duration::from_secs(2);

static IS_DISK_BUSY: AtomicBool = AtomicBool::new(false);

/// One of the files of [`write_all`].
#[derive(Debug)]
pub struct Writing {
    /// Where it goes.
    pub path: PathBuf,
    /// Its bytes.
    pub content: Content,
    /// How it is written.
    pub options: WriteOptions,
    /// Its time of modification in Unix nanoseconds, if not the present.
    pub modified: Option<i64>,
}

/// Does a [`write`] for each file in turn, and gives each one's result.
pub fn write_all(call: &Call, files: &[Writing]) -> Result<Vec<Result<u32>>> {
    if files.len() > MOST {
        return Err(Error::failed(format!(
            "Cannot write {} files at once: the most is {MOST}",
            files.len()
        )));
    }
    let (mut results, mut group) = (Vec::new(), Vec::new());
    for file in files {
        match Unnamed::fill(call, file) {
            Ok(Some(unnamed)) => group.push(unnamed),
            other => {
                results.extend(commit(call, std::mem::take(&mut group)));
                results.push(match other {
                    Err(denial @ Error::Denied(_)) => Err(denial),
                    // The group's descriptors may be what it lacked.
                    _ => file.write_alone(call),
                });
            }
        }
    }
    results.extend(commit(call, group));
    Ok(results)
}

impl Writing {
    fn write_alone(&self, call: &Call) -> Result<u32> {
        let mode = write(call, &self.path, &self.content, &self.options)?;
        if self.modified.is_some() {
            set_times(call, &self.path, None, self.modified)?;
        }
        Ok(mode)
    }
}

/// A new file that is permitted and complete, but neither durable nor named.
struct Unnamed<'a> {
    wanted: &'a Writing,
    place: Permitted,
    file: File,
    ownership: Ownership,
    digest: String,
}

impl<'a> Unnamed<'a> {
    /// `None` if there is more to do than to make a file: something to keep for undo, or a check to run.
    fn fill(call: &Call, wanted: &'a Writing) -> Result<Option<Self>> {
        let Writing {
            content, options, ..
        } = wanted;
        if options.check || call.is_test() {
            return Ok(None);
        }
        let (place, verdict) = plan(call, &wanted.path, content, options, Run::Real)?;
        if place.found.is_some() {
            return Ok(None);
        }
        let (ownership, xattrs) = (verdict.ownership, verdict.is_closed.then(Xattrs::default));
        let new = NewFile {
            fill: &disk::filling(content),
            ownership,
            xattrs: xattrs.as_ref(),
            modified: wanted.modified,
        };
        let Ok(mut file) = new.open_unnamed(Target::unnamed_beside(&place)) else {
            return Ok(None);
        };
        call.charge_disk(&place.path, content.size())?;
        new.prepare(&mut file)
            .map_err(|error| place.error("write", error))?;
        let digest = content.hash_for_host(Algorithm::Sha256)?;
        (call.trial()).making_soon(&place, Mark::Bytes(digest.clone()))?;
        Ok(Some(Self {
            wanted,
            place,
            file,
            ownership,
            digest,
        }))
    }

    /// Journals it and names it. `false` if its name is taken by now, or the system refuses.
    fn name(&self, call: &Call) -> Result<bool> {
        let (place, ownership, content) = (&self.place, self.ownership, &self.wanted.content);
        let _turn = Turn::at(call, &place.path)?;
        if !place.afresh().is_ok_and(|now| now.found.is_none()) {
            return Ok(false);
        }
        // It was judged without the files before it in its group.
        let change = Change::File(content.clone(), ownership);
        check_policy(call, &[(&place.path, change)])?;
        let node = Node::hashed(ownership, content.size(), self.digest.clone());
        let mut is_refused = false;
        let named = call.change(place, vec![Step::set(place, None, Some(node))], |target| {
            let named = disk::name_unnamed(&self.file, target, target.name());
            is_refused = named.is_err();
            named.map_err(|error| place.error("write", error))
        });
        if is_refused {
            return Ok(false);
        }
        named.map(|()| true)
    }
}

/// Makes a group durable, and then names its files. One for which either fails starts again by itself.
fn commit(call: &Call, group: Vec<Unnamed<'_>>) -> Vec<Result<u32>> {
    let is_durable = group.is_empty() || sync(&group).is_ok() && call.trial().sync().is_ok();
    let finish = |unnamed: Unnamed<'_>| {
        if is_durable && unnamed.name(call)? {
            return Ok(unnamed.ownership.mode);
        }
        let wanted = unnamed.wanted;
        drop(unnamed);
        wanted.write_alone(call)
    };
    group.into_iter().map(finish).collect()
}

fn sync(group: &[Unnamed<'_>]) -> io::Result<()> {
    let files = || group.iter().map(|unnamed| &unnamed.file);
    let device = |file: &File| fs::fstat(file).map(|found| found.st_dev);
    let first = &group[0].file;
    let (kind, disk) = (fs::fstatfs(first)?.f_type as u32, Ok(device(first)?));
    if group.len() < FEWEST
        || IS_DISK_BUSY.load(Relaxed)
        || !SYNCED_WHOLE.contains(&kind)
        || !reports_errors()
        || files().any(|file| device(file) != disk)
    {
        return files().try_for_each(File::sync_all);
    }
    let started = Instant::now();
    // It tells of the errors since its descriptor was opened, and the first is the oldest.
    fs::syncfs(first)?;
    IS_DISK_BUSY.fetch_or(started.elapsed() > TOO_LONG, Relaxed);
    // This flushes the disk's own cache in any case, and fails if the file system's journal has.
    first.sync_all()
}

/// Before Linux 5.8, `syncfs` may succeed though a write has failed.
fn reports_errors() -> bool {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let numbers = release.split(|it: char| !it.is_ascii_digit());
    let version = numbers.take(2).map(|it| it.parse().unwrap_or(0u32));
    version.ge([5, 8])
}
