//! The room that a job's programs have taken, found by looking at their files.
//!
//! The kernel's count of what a process writes leaves out a tmpfs and `fallocate`. Walking a tenant's
//! folders is slow, so that is done only once their file system has lost as much as the job may still take.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::call::BLOCK;
use crate::journal::is_in_memory;

/// How far the times of files lag behind the clock.
const LAG: Duration = Duration::from_millis(20);

#[derive(Debug, Default)]
pub(super) struct Growth {
    /// When the first program started.
    since: Option<SystemTime>,
    /// Whom the programs run as.
    users: Vec<u32>,
    disks: Vec<Disk>,
}

/// A file system that the programs may write to.
#[derive(Debug)]
struct Disk {
    device: u64,
    is_in_memory: bool,
    /// Folders and files, none of them within another.
    places: Vec<PathBuf>,
    /// Its free bytes at the start, and at the last walk.
    free: u64,
    free_at_walk: u64,
    taken: u64,
}

impl Growth {
    /// Counts what `user` writes in `places` from now on.
    pub fn follow<'a>(&mut self, user: u32, places: impl Iterator<Item = &'a Path>) {
        self.since.get_or_insert_with(|| SystemTime::now() - LAG);
        if !self.users.contains(&user) {
            self.users.push(user);
        }
        for place in places {
            self.add(place);
        }
    }

    fn add(&mut self, place: &Path) -> Option<()> {
        let found = fs::symlink_metadata(place).ok();
        let device = found.filter(|it| it.is_dir() || it.is_file())?.dev();
        if !self.disks.iter().any(|disk| disk.device == device) {
            let free = free_bytes(place)?;
            self.disks.push(Disk {
                device,
                is_in_memory: handle(place).is_some_and(|it| is_in_memory(it).unwrap_or(false)),
                places: Vec::new(),
                free,
                free_at_walk: free,
                taken: 0,
            });
        }
        let places = &mut self.disks.iter_mut().find(|it| it.device == device)?.places;
        if !places.iter().any(|known| place.starts_with(known)) {
            places.retain(|known| known.exists() && !known.starts_with(place));
            places.push(place.to_owned());
        }
        Some(())
    }

    /// Brings the count up to date, where that could show `limit` to be reached, or `free_memory` used up.
    pub fn look(&mut self, limit: Option<u64>, free_memory: u64) {
        let (total, in_memory) = (self.total(), self.in_memory());
        let is_recent = |time: std::io::Result<SystemTime>| time.ok() >= self.since;
        // No program can add to an old file that is over the limit, so another has changed that.
        let is_theirs = |file: &Metadata| {
            self.users.contains(&file.uid())
                && (is_recent(file.created())
                    || is_recent(file.modified()) && limit.is_none_or(|most| file.len() <= most))
        };
        for disk in &mut self.disks {
            let on_disk = limit.map(|most| most.saturating_sub(total));
            let memory = (disk.is_in_memory).then(|| free_memory.saturating_sub(in_memory));
            let Some(room) = on_disk.into_iter().chain(memory).min() else {
                continue;
            };
            let Some(free) = disk.places.iter().find_map(|it| free_bytes(it)) else {
                disk.taken = 0;
                continue;
            };
            if disk.free_at_walk.saturating_sub(free) >= room.max(1) {
                let files = disk.places.iter().flat_map(|place| walk(place));
                let theirs = files.filter(|(_, file)| is_theirs(file));
                disk.taken = theirs.map(|(_, it)| (it.blocks() * 512).max(BLOCK)).sum();
                disk.free_at_walk = free;
            }
            disk.free_at_walk = disk.free_at_walk.max(free);
            disk.taken = disk.taken.min(disk.free.saturating_sub(free));
        }
    }

    /// The bytes that are taken.
    pub fn total(&self) -> u64 {
        self.disks.iter().map(|disk| disk.taken).sum()
    }

    /// Those of them that lie on a tmpfs.
    pub fn in_memory(&self) -> u64 {
        let disks = self.disks.iter().filter(|disk| disk.is_in_memory);
        disks.map(|disk| disk.taken).sum()
    }
}

/// `top`, and all that is in it on the same file system. It follows no link.
pub(crate) fn walk(top: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    let found = fs::symlink_metadata(top).ok();
    let device = found.as_ref().map(Metadata::dev);
    let mut waiting = Vec::from_iter(found.map(|found| (top.to_owned(), found)));
    std::iter::from_fn(move || {
        let (path, found) = waiting.pop()?;
        if found.is_dir() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let entries = entries.filter_map(|it| Some((it.path(), it.metadata().ok()?)));
            waiting.extend(entries.filter(|(_, it)| !it.is_dir() || Some(it.dev()) == device));
        }
        Some((path, found))
    })
}

fn free_bytes(place: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(place).ok()?;
    Some(disk.f_bfree.saturating_mul(disk.f_frsize))
}

fn handle(place: &Path) -> Option<File> {
    let flags = rustix::fs::OFlags::PATH | rustix::fs::OFlags::CLOEXEC;
    let handle = rustix::fs::open(place, flags, rustix::fs::Mode::empty());
    handle.ok().map(File::from)
}
