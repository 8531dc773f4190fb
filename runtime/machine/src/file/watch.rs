//! Hearing of what other programs do to files, through inotify.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::mem::{MaybeUninit, take};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::fs::OFlags;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use saltern_policy::{Capability, Request};

use super::place::Place;
use super::{Kind, Metadata};
use crate::{Call, Error, Result};

/// The most changes that wait for one path. The kernel's own queue is as long.
const MAX_WAITING: usize = 16_384;

/// The most paths that one [`Watches`] follows.
const MAX_PATHS: usize = 10_000;

/// The events by name. Those from `unmount` on are reported whether or not they were asked for.
const EVENTS: [(&str, ReadFlags); 15] = [
    ("access", ReadFlags::ACCESS),
    ("attrib", ReadFlags::ATTRIB),
    ("close_nowrite", ReadFlags::CLOSE_NOWRITE),
    ("close_write", ReadFlags::CLOSE_WRITE),
    ("create", ReadFlags::CREATE),
    ("delete", ReadFlags::DELETE),
    ("delete_self", ReadFlags::DELETE_SELF),
    ("modify", ReadFlags::MODIFY),
    ("move_self", ReadFlags::MOVE_SELF),
    ("moved_from", ReadFlags::MOVED_FROM),
    ("moved_to", ReadFlags::MOVED_TO),
    ("open", ReadFlags::OPEN),
    ("unmount", ReadFlags::UNMOUNT),
    ("ignored", ReadFlags::IGNORED),
    ("q_overflow", ReadFlags::QUEUE_OVERFLOW),
];

const UNASKED: ReadFlags = ReadFlags::UNMOUNT.union(ReadFlags::IGNORED);
const ARRIVAL: ReadFlags = ReadFlags::CREATE.union(ReadFlags::MOVED_TO);

/// Something that happened to a watched file or folder.
#[derive(Clone, Debug)]
pub struct Change {
    /// The file or folder whose watch saw it.
    pub watched: PathBuf,
    /// What it happened to: that, or a name in it.
    pub path: PathBuf,
    /// inotify's name for it, in lower case and without `IN_`.
    pub event: &'static str,
    /// Whether it happened to a folder.
    pub is_directory: bool,
}

/// What to hear of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interest {
    events: ReadFlags,
    recurse: bool,
    auto_add: bool,
}

impl Interest {
    /// With `recurse` the folders below are watched too, and with `auto_add` those that appear later.
    pub fn new(events: &[String], recurse: bool, auto_add: bool) -> Result<Self> {
        let flag = |name: &String| match EVENTS.iter().find(|(known, _)| known == name) {
            Some((_, flag)) => Ok(*flag),
            None => Err(Error::failed(format!("inotify has no event {name:?}"))),
        };
        let events = events.iter().map(flag).collect::<Result<_>>()?;
        Ok(Self {
            events,
            recurse,
            auto_add,
        })
    }
}

/// The paths that are watched. It holds no descriptor until there is one.
#[derive(Debug, Default)]
pub struct Watches(Mutex<Option<Watching>>);

#[derive(Debug)]
struct Watching {
    inotify: OwnedFd,
    paths: HashMap<PathBuf, Watched>,
}

#[derive(Debug)]
struct Watched {
    interest: Interest,
    /// What was at the path when its watch began.
    root: Option<Metadata>,
    /// By the kernel's number for each watch.
    names: HashMap<i32, PathBuf>,
    waiting: Vec<Change>,
    new_folders: Vec<PathBuf>,
}

impl Watches {
    /// Takes in what has happened since it was last asked, and keeps that for [`changes`] or drops it.
    pub fn catch_up(&self, keep: bool) {
        if let Some(watching) = &mut *self.0.lock() {
            watching.read(keep);
        }
    }
}

/// What has happened at `path` since the last call for it. The first starts to watch, and so does one that
/// finds something else there than the last did. Needs `read`, on each folder that is watched.
pub fn changes(call: &Call, path: &Path, interest: Interest) -> Result<Vec<Change>> {
    let place = Place::checked(call, Capability::Read, path, true)?;
    let mut watching = call.machine().settings().watches.0.lock();
    let watching = match &mut *watching {
        Some(watching) => watching,
        none => none.insert(Watching {
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
                .map_err(|error| place.error("watch", error))?,
            paths: HashMap::new(),
        }),
    };
    watching.read(true);
    let Watching { inotify, paths } = watching;
    if paths.len() >= MAX_PATHS && !paths.contains_key(path) {
        return Err(place.error("watch", io::Error::other("too many paths are watched")));
    }
    let watched = paths.entry(path.into()).or_insert_with(|| Watched {
        interest,
        root: None,
        names: HashMap::new(),
        waiting: Vec::new(),
        new_folders: Vec::new(),
    });
    let is_same = (watched.root.as_ref().zip(place.found.as_ref()))
        .is_some_and(|(old, new)| old.is_same(new) && watched.interest == interest);
    if !is_same {
        (watched.interest, watched.root) = (interest, None);
        watched.names.clear();
        let root = place.found.clone();
        watched.add(call, inotify, place, false)?;
        watched.root = root;
    }
    while let Some(folder) = watched.new_folders.pop() {
        let place = Place::checked(call, Capability::Read, &folder, false)?;
        if place.kind() == Some(Kind::Directory) {
            watched.add(call, inotify, place, true)?;
        }
    }
    let mut changes = take(&mut watched.waiting);
    // The folders below may have been watched under another grant.
    let may_read = |folder: &Path| Place::checked(call, Capability::Read, folder, false).is_ok();
    changes.retain(|change| change.watched == path || may_read(&change.watched));
    Ok(changes)
}

impl Watching {
    fn read(&mut self, keep: bool) {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        // A busy folder may never let the queue run dry.
        for _ in 0..MAX_WAITING * 4 {
            let Ok(event) = reader.next() else { break };
            let name = event.file_name().map(|it| OsStr::from_bytes(it.to_bytes()));
            for (root, watched) in &mut self.paths {
                watched.hear(root, event.wd(), event.events(), name, keep);
            }
        }
    }
}

impl Watched {
    fn hear(&mut self, root: &Path, id: i32, flags: ReadFlags, name: Option<&OsStr>, keep: bool) {
        if flags.contains(ReadFlags::QUEUE_OVERFLOW) && keep {
            self.note(root, root.into(), flags);
        }
        let Some(watched) = self.names.get(&id).cloned() else {
            return;
        };
        let path = name.map_or_else(|| watched.clone(), |name| watched.join(name));
        if flags.contains(ReadFlags::IGNORED) {
            self.names.remove(&id);
            // The next file at that path may get the same inode.
            self.root.take_if(|_| watched == root);
        }
        if self.interest.auto_add && flags.contains(ReadFlags::ISDIR) && flags.intersects(ARRIVAL) {
            self.new_folders.push(path.clone());
        }
        if keep && flags.intersects(self.interest.events | UNASKED) {
            self.note(&watched, path, flags);
        }
    }

    fn note(&mut self, watched: &Path, path: PathBuf, flags: ReadFlags) {
        let (path, flags) = match self.waiting.len() {
            MAX_WAITING => (watched.into(), ReadFlags::QUEUE_OVERFLOW),
            waiting if waiting > MAX_WAITING => return,
            _ => (path, flags),
        };
        let event = EVENTS.iter().find(|(_, flag)| flags.contains(*flag));
        self.waiting.extend(event.map(|(event, _)| Change {
            watched: watched.into(),
            path,
            event,
            is_directory: flags.contains(ReadFlags::ISDIR),
        }));
    }

    /// Watches what is at `place`. What a new folder holds by now was made unseen, and is reported as made.
    fn add(&mut self, call: &Call, inotify: &OwnedFd, place: Place, is_new: bool) -> Result<()> {
        let mut events = self.interest.events - UNASKED - ReadFlags::QUEUE_OVERFLOW;
        events |= match self.interest.auto_add {
            true => ARRIVAL,
            // The kernel takes no empty mask.
            false => ReadFlags::DELETE_SELF,
        };
        let flags = WatchFlags::from_bits_retain(events.bits()) | WatchFlags::MASK_ADD;
        let mut places = vec![place];
        while let Some(place) = places.pop() {
            call.check(&Request::path(Capability::Read, &place.path))?;
            // It is not there, or no longer.
            let Ok(opened) = place.open(OFlags::PATH) else {
                continue;
            };
            let by_descriptor = format!("/proc/self/fd/{}", opened.as_raw_fd());
            let id = inotify::add_watch(inotify, by_descriptor, flags).map_err(|error| {
                let hint =
                    "there are too many watches. Raise the sysctl fs.inotify.max_user_watches";
                match error {
                    Errno::NOSPC => place.error("watch", io::Error::other(hint)),
                    other => place.error("watch", other),
                }
            })?;
            self.names.insert(id, place.asked.clone());
            if place.kind() != Some(Kind::Directory) || !(self.interest.recurse || is_new) {
                continue;
            }
            for child in place.children().unwrap_or_default() {
                let is_folder = child.kind() == Some(Kind::Directory);
                if is_new && self.interest.events.contains(ReadFlags::CREATE) {
                    let mut flags = ReadFlags::CREATE;
                    flags.set(ReadFlags::ISDIR, is_folder);
                    self.note(&place.asked, child.asked.clone(), flags);
                }
                places.extend(is_folder.then_some(child));
            }
        }
        Ok(())
    }
}
