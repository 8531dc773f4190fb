//! A control group for a job's programs, below the one that the host was started in.
//!
//! Each controller is used where it can be had, in its own hierarchy (version 1) or in the unified one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::AtFlags;
use saltern_policy::{Limit, Share};

use super::census::number;
use crate::file::name::random_name;
use crate::mount::{Entry, table};

/// How the name of a job's group begins.
const JOB: &str = "saltern-job-";

/// In the unified hierarchy, a group that gives controllers to others may hold no process. So those of a
/// delegated one move into this.
const HOST: &str = "saltern-host";

const CONTROLLERS: [&str; 2] = ["memory", "pids"];

/// The most that `pids.max` takes.
const MOST_TASKS: u64 = 1 << 22;

/// One job's groups. Dropping it removes those in which no program has stayed.
#[derive(Debug, Default)]
pub(super) struct Cgroup {
    groups: Vec<Group>,
    counters: Vec<Counter>,
}

/// It is reached through descriptors, since a plan's threads see only a read-only copy.
#[derive(Debug)]
struct Group {
    home: File,
    name: String,
    /// Its lock tells [`sweep`] that the job is alive.
    _folder: File,
    /// A process joins by writing `0` to this.
    door: Arc<File>,
}

/// How often the kernel has enforced a limit.
#[derive(Debug)]
struct Counter {
    limit: Limit,
    file: File,
    key: &'static str,
    seen: u64,
}

/// A group below which jobs' groups are made, and the controllers that it has.
struct Home {
    path: PathBuf,
    is_unified: bool,
    controllers: Vec<&'static str>,
}

impl Cgroup {
    /// As much of one as can be had, which may be nothing.
    pub fn new(share: &Share) -> Self {
        let mut cgroup = Self::default();
        for mut home in homes() {
            home.sweep();
            match home.open_up().and_then(|()| cgroup.add(&home, share)) {
                Ok(()) => tracing::debug!("Using a cgroup below {}", home.path.display()),
                Err(error) => tracing::debug!("No cgroup below {}: {error}", home.path.display()),
            }
        }
        cgroup
    }

    /// The files by which a process joins.
    pub fn doors(&self) -> Vec<Arc<File>> {
        self.groups.iter().map(|it| it.door.clone()).collect()
    }

    /// Whether the kernel keeps the programs from forking without end.
    pub fn bounds_processes(&self) -> bool {
        self.counters.iter().any(|it| it.limit == Limit::Processes)
    }

    /// A limit that the kernel has enforced since this was last asked.
    pub fn newly_reached(&mut self) -> Option<Limit> {
        let has_risen = |counter: &mut Counter| {
            let mut bytes = [0; 512];
            let length = counter.file.read_at(&mut bytes, 0).ok()?;
            let count = number(str::from_utf8(&bytes[..length]).ok()?, counter.key)?;
            (count > std::mem::replace(&mut counter.seen, count)).then_some(counter.limit)
        };
        self.counters.iter_mut().filter_map(has_risen).last()
    }

    fn add(&mut self, home: &Home, share: &Share) -> io::Result<()> {
        let group = Group::make(home, &share.tenant)?;
        let path = home.path.join(&group.name);
        let set = |file: &str, value: u64| write(&path.join(file), &value.to_string());
        let mut counters = Vec::new();
        for &controller in &home.controllers {
            // A kernel that does not count swap has no file for it.
            let (limit, events, key) = match controller {
                "pids" => {
                    set("pids.max", share.processes.min(MOST_TASKS))?;
                    (Limit::Processes, "pids.events", "max")
                }
                _ if home.is_unified => {
                    set("memory.max", share.memory)?;
                    let _ = set("memory.swap.max", 0);
                    (Limit::Memory, "memory.events", "oom_kill")
                }
                _ => {
                    set("memory.limit_in_bytes", share.memory)?;
                    let _ = set("memory.memsw.limit_in_bytes", share.memory);
                    (Limit::Memory, "memory.oom_control", "oom_kill")
                }
            };
            counters.push(Counter {
                limit,
                file: File::open(path.join(events))?,
                key,
                seen: 0,
            });
        }
        self.counters.extend(counters);
        self.groups.push(group);
        Ok(())
    }
}

impl Group {
    fn make(home: &Home, tenant: &str) -> io::Result<Self> {
        let name = random_name(&format!("{JOB}{tenant}-"))?;
        let path = home.path.join(&name);
        // Moving one thread spares the wait for a lock on all of the machine's, and a new process has one.
        let door = if home.is_unified {
            "cgroup.procs"
        } else {
            "tasks"
        };
        let mut tries = 1..3;
        loop {
            fs::create_dir(&path)?;
            let group = File::open(&path).and_then(|folder| {
                folder.lock()?;
                Ok(Self {
                    home: File::open(&home.path)?,
                    name: name.clone(),
                    _folder: folder,
                    door: Arc::new(File::options().write(true).open(path.join(door))?),
                })
            });
            // Another job may have swept it away before it was locked.
            if group.is_ok() || path.exists() || tries.next().is_none() {
                return group;
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = rustix::fs::unlinkat(self.home.as_fd(), &self.name, AtFlags::REMOVEDIR);
    }
}

impl Home {
    /// Leaves it with the controllers that its children have, and fails if there are none.
    fn open_up(&mut self) -> io::Result<()> {
        if !self.is_unified {
            return Ok(());
        }
        let control = self.path.join("cgroup.subtree_control");
        let given = listed(&control);
        if given != self.controllers && self.is_delegated() {
            let words = self.controllers.iter().map(|name| format!("+{name} "));
            let words = String::from_iter(words);
            // A process may be forked while the others are moved.
            let mut tries = (0..5).map(|_| self.empty().and_then(|()| write(&control, &words)));
            return (tries.find(Result::is_ok)).unwrap_or(Err(io::ErrorKind::ResourceBusy.into()));
        }
        self.controllers = given;
        match self.controllers.is_empty() {
            true => Err(io::Error::other("it is not delegated")),
            false => Ok(()),
        }
    }

    /// systemd's mark for `Delegate=`. Any other group is its owner's to arrange.
    fn is_delegated(&self) -> bool {
        ["trusted.delegate", "user.delegate"].iter().any(|name| {
            let mut value = [0];
            rustix::fs::getxattr(&self.path, *name, &mut value[..]).is_ok() && value == *b"1"
        })
    }

    fn empty(&self) -> io::Result<()> {
        let leaf = self.path.join(HOST);
        fs::create_dir_all(&leaf)?;
        for pid in fs::read_to_string(self.path.join("cgroup.procs"))?.lines() {
            // It may have ended.
            let _ = write(&leaf.join("cgroup.procs"), pid);
        }
        Ok(())
    }

    fn sweep(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(JOB)
                && let Ok(folder) = File::open(entry.path())
                && folder.try_lock().is_ok()
            {
                // The kernel refuses while a process is in it.
                let _ = fs::remove_dir(entry.path());
            }
        }
    }
}

/// Removes the empty groups of jobs that have ended.
pub(super) fn sweep() {
    homes().iter().for_each(Home::sweep);
}

fn homes() -> Vec<Home> {
    let mounts = table::mounts_in("/proc/self/mountinfo").unwrap_or_default();
    let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let homes = own.lines().filter_map(|line| home(line, &mounts));
    homes.filter(|home| !home.controllers.is_empty()).collect()
}

/// From a line such as `4:memory:/system.slice`, or `0::/system.slice` for the unified hierarchy.
fn home(line: &str, mounts: &[Entry]) -> Option<Home> {
    let (names, group) = line.split_once(':')?.1.split_once(':')?;
    let is_unified = names.is_empty();
    let shows = |mount: &&Entry| match mount.fstype.as_str() {
        "cgroup2" => is_unified,
        "cgroup" => (names.split(',')).all(|name| mount.super_options.iter().any(|it| it == name)),
        _ => false,
    };
    // A container's mount may show only a part of the hierarchy.
    let within = |mount: &Entry| {
        let below = Path::new(group).strip_prefix(&mount.root).ok()?;
        (!below.starts_with("..")).then(|| mount.point.join(below))
    };
    let mut path = mounts.iter().rev().filter(shows).find_map(within)?;
    if is_unified && path.ends_with(HOST) {
        path.pop();
    }
    let controllers = match is_unified {
        true => listed(&path.join("cgroup.controllers")),
        false => among(names.split(',')),
    };
    Some(Home {
        path,
        is_unified,
        controllers,
    })
}

/// Those of the [`CONTROLLERS`] that a file lists.
fn listed(file: &Path) -> Vec<&'static str> {
    let text = fs::read_to_string(file).unwrap_or_default();
    among(text.split_whitespace())
}

fn among<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<&'static str> {
    let is_named = |wanted: &&str| names.clone().any(|name| name == *wanted);
    CONTROLLERS.into_iter().filter(is_named).collect()
}

fn write(file: &Path, text: &str) -> io::Result<()> {
    (File::options().write(true).open(file)?).write_all(text.as_bytes())
}
