//! Hearing of changes to paths, through inotify.
//!
//! A file has a watch of its own. So a write through another name is heard, and one to a neighbour is not.
//! That watch ends with its first event, so a file that is written all day costs nothing until it is watched
//! again. Each folder above has one too, which tells when a name in it comes or goes.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Bound;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

const NAMES: WatchFlags = (WatchFlags::CREATE.union(WatchFlags::DELETE)).union(WatchFlags::MOVE);
const ITSELF: WatchFlags = WatchFlags::ATTRIB.union(WatchFlags::DONT_FOLLOW);
const FOLDER: WatchFlags = (NAMES.union(ITSELF)).union(WatchFlags::ONLYDIR);

/// A write through a mapping shows only as the file is closed.
const FILE: WatchFlags = (WatchFlags::MODIFY.union(WatchFlags::CLOSE_WRITE))
    .union(ITSELF)
    .union(WatchFlags::ONESHOT);

/// The most events that are read before the daemon's other work has its turn.
const BATCH: usize = 1024;

/// What the kernel has told of.
pub(super) enum Heard {
    /// What is at this path has changed.
    At(PathBuf),
    /// A name in this folder has come or gone.
    Names(PathBuf),
    /// Anything at or below this path may have changed, and none of it is watched any more.
    Below(PathBuf),
    /// It has dropped events, and nothing is watched any more.
    Overflow,
}

/// Watches resolved paths, which need not exist.
#[derive(Default)]
pub(super) struct Watcher {
    inotify: Option<AsyncFd<OwnedFd>>,
    /// The kernel's number for each path's watch, and whether that is a folder's.
    watches: BTreeMap<PathBuf, (i32, bool)>,
    /// Several paths may lead to one file.
    paths: HashMap<i32, Vec<PathBuf>>,
}

impl Watcher {
    /// Watches `path`, or for it to appear. The error says what to do about it.
    pub(super) fn add(&mut self, path: &Path) -> Result<(), String> {
        let mut way: Vec<_> = path.ancestors().collect();
        while let Some(step) = way.pop() {
            let is_folder = match self.watches.get(step) {
                Some(&(_, is_folder)) => is_folder,
                None => self.start(step).map_err(|error| explain(step, &error))?,
            };
            if !is_folder {
                break;
            }
        }
        Ok(())
    }

    /// Gives whether a folder is there.
    fn start(&mut self, path: &Path) -> io::Result<bool> {
        let inotify = match &mut self.inotify {
            Some(inotify) => inotify,
            none => none.insert(open()?),
        };
        let add = |flags| inotify::add_watch(inotify.get_ref(), path, flags);
        let added = match add(FOLDER) {
            Err(Errno::NOTDIR) => add(FILE).map(|number| (number, false)),
            added => added.map(|number| (number, true)),
        };
        let (number, is_folder) = match added {
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(false),
            added => added?,
        };
        self.watches.insert(path.into(), (number, is_folder));
        self.paths.entry(number).or_default().push(path.into());
        Ok(is_folder)
    }

    /// Ends the watches of the paths that are not `needed`.
    pub(super) fn retain(&mut self, needed: impl Fn(&Path) -> bool) {
        let spare = self.watches.keys().filter(|path| !needed(path));
        for path in Vec::from_iter(spare.cloned()) {
            self.end(&path);
        }
    }

    fn end(&mut self, path: &Path) {
        let Some((number, _)) = self.watches.remove(path) else {
            return;
        };
        let names = self.paths.entry(number).or_default();
        names.retain(|other| other != path);
        if names.is_empty() {
            self.paths.remove(&number);
            if let Some(inotify) = &self.inotify {
                // It may have ended by itself.
                let _ = inotify::remove_watch(inotify.get_ref(), number);
            }
        }
    }

    fn end_below(&mut self, top: PathBuf) -> Heard {
        let from = (Bound::Included(&*top), Bound::Unbounded);
        let paths = self.watches.range::<Path, _>(from).map(|(path, _)| path);
        for path in Vec::from_iter(paths.take_while(|it| it.starts_with(&top)).cloned()) {
            self.end(&path);
        }
        Heard::Below(top)
    }

    /// Waits for the kernel. If it is cancelled, nothing is lost.
    pub(super) async fn hear(&mut self) -> Vec<Heard> {
        let mut heard = Vec::new();
        for (number, flags, name) in self.read().await {
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                *self = Self::default();
                return vec![Heard::Overflow];
            }
            for path in self.paths.get(&number).cloned().unwrap_or_default() {
                match &name {
                    // What is in a folder has its own watch for that.
                    Some(_) if flags.contains(ReadFlags::ATTRIB) => {}
                    Some(name) => {
                        heard.extend([self.end_below(path.join(name)), Heard::Names(path)])
                    }
                    None if flags.contains(ReadFlags::IGNORED) => heard.push(self.end_below(path)),
                    None => heard.push(Heard::At(path)),
                }
            }
        }
        heard
    }

    async fn read(&self) -> Vec<(i32, ReadFlags, Option<PathBuf>)> {
        let Some(inotify) = &self.inotify else {
            return std::future::pending().await;
        };
        tokio::task::yield_now().await;
        // It fails only as the daemon stops.
        let Ok(mut ready) = inotify.readable().await else {
            return std::future::pending().await;
        };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(inotify.get_ref(), &mut buffer);
        let mut events = Vec::new();
        while events.len() < BATCH || !reader.is_buffer_empty() {
            let Ok(event) = reader.next() else {
                ready.clear_ready();
                break;
            };
            let name = event.file_name().map(|it| OsStr::from_bytes(it.to_bytes()));
            events.push((event.wd(), event.events(), name.map(PathBuf::from)));
        }
        events
    }
}

#[expect(unsafe_code, reason = "tokio has no safe way to wait for a descriptor")]
fn open() -> io::Result<AsyncFd<OwnedFd>> {
    let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    // SAFETY: an `OwnedFd` stays open until it is dropped, and nothing here puts another in its place.
    Ok(unsafe { AsyncFd::register_with_interest(inotify, Interest::READABLE) }?)
}

fn explain(path: &Path, error: &io::Error) -> String {
    let raise = |what, sysctl| format!("The kernel has no {what} left. Raise fs.inotify.{sysctl}");
    match Errno::from_io_error(error) {
        Some(Errno::NOSPC) => raise("watches", "max_user_watches"),
        Some(Errno::MFILE) => raise("inotify instances", "max_user_instances"),
        _ => format!("Cannot watch {}: {error}", path.display()),
    }
}
