//! Holding a tenant's job to its [`Share`] of the machine.
//!
//! | Part | Holds |
//! |---|---|
//! | [`Hold`] | The job's own process: its heap, its time, and its turn among the tenant's jobs |
//! | `keeper` | One program and all that it starts, so that none gets away. `inmate` is the job's end of it |
//! | `Cell` | A job's programs together. It counts what they use, and ends them all at a limit |
//! | `cgroup` | The same programs, by the kernel and so at once, where there is a cgroup to be had |
//! | `background` | The programs that a tenant's jobs have left running |
//!
//! The host's own programs, such as a package manager, are never in a cell.

mod background;
mod census;
mod cgroup;
pub(crate) mod gatepost;
mod growth;
mod hold;
mod inheritance;
mod inmate;
mod keeper;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{getpid, getpriority_process, setpriority_process};
use saltern_policy::{Limit, Share};
use saltern_store::Folder;

use self::census::Census;
use self::cgroup::Cgroup;
use self::growth::Growth;
pub(crate) use self::growth::walk;
pub(crate) use self::hold::Usual;
pub use self::hold::{Hold, limit_reached};
use self::inmate::Line;
pub(crate) use self::inmate::{Admission, Inmate};
pub use self::keeper::{KEEPER, serve_as_keeper};
use crate::Settings;

/// The shortest pause between two looks at a job's programs, and the longest.
const TICK: Duration = Duration::from_millis(25);
const SLOW_TICK: Duration = Duration::from_millis(250);

/// The priority of whoever watches programs, which must not wait behind a crowd of them.
const VIGILANT: i32 = -10;

/// The programs of one job of a tenant's. Making one touches nothing.
#[derive(Debug)]
pub(crate) struct Cell {
    share: Share,
    began: Instant,
    /// Where they may write.
    places: Vec<PathBuf>,
    /// Where the keepers of the tenant's background programs are listed.
    background: Folder,
    system_root: Option<PathBuf>,
    /// The bytes that count against `disk`.
    pub written_by_host: AtomicU64,
    pub written_by_programs: AtomicU64,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// One for each program that is running.
    lines: Vec<Arc<Line>>,
    /// It is made for the first program.
    cgroup: Option<Cgroup>,
    census: Census,
    growth: Growth,
    /// What the programs that have ended wrote.
    written: i64,
    /// Once `disk` is used up, no program starts.
    is_full: bool,
    is_watched: bool,
}

impl Cell {
    /// `None` unless the job is a tenant's.
    pub fn new(settings: &Settings) -> Option<Arc<Self>> {
        let (policy, name) = (&settings.policy, settings.tenant.as_deref()?);
        let mut share = policy.share(name)?;
        // As for what the host writes.
        share.disk = share.disk.filter(|_| policy.enforces());
        let fixed_part = |pattern: &str| -> PathBuf {
            let parts = Path::new(pattern).iter();
            (parts.take_while(|part| !part.to_string_lossy().contains('*'))).collect()
        };
        Some(Arc::new(Self {
            share,
            began: Instant::now(),
            places: policy.tenant(name)?.writes().map(fixed_part).collect(),
            background: settings.cache_dir.part("background"),
            system_root: settings.system_root.clone(),
            written_by_host: AtomicU64::new(0),
            written_by_programs: AtomicU64::new(0),
            state: Mutex::default(),
        }))
    }

    /// Gives up the cgroup, at the end of the job.
    pub fn close(&self) {
        self.state.lock().cgroup = None;
    }

    fn error(&self, limit: Limit) -> io::Error {
        let limit = self.share.describe(limit);
        io::Error::other(format!("The job's programs were ended: it reached {limit}"))
    }

    /// Watches one more program.
    fn add(self: &Arc<Self>, line: Arc<Line>) -> io::Result<()> {
        let mut state = self.state.lock();
        state.lines.push(line);
        if !state.is_watched {
            let cell = self.clone();
            thread::Builder::new().spawn(move || cell.watch())?;
            state.is_watched = true;
        }
        Ok(())
    }

    /// Watches it no longer. What it has written stays counted.
    fn remove(&self, line: &Arc<Line>) {
        let mut state = self.state.lock();
        state.lines.retain(|other| !Arc::ptr_eq(other, line));
        state.written += line.written.load(Relaxed);
    }

    /// Looks at the programs until none is left.
    fn watch(&self) {
        let mut pause = TICK;
        loop {
            // `saltern serve` lowers the priority of all of a job's threads at once.
            let _ = setpriority_process(None, VIGILANT);
            thread::sleep(pause);
            let (started, mut state) = (Instant::now(), self.state.lock());
            if state.lines.is_empty() {
                state.is_watched = false;
                return;
            }
            self.enforce(&mut state);
            pause = (started.elapsed() * 4).clamp(TICK, SLOW_TICK);
        }
    }

    /// Ends all programs if they have reached a limit.
    fn enforce(&self, state: &mut State) {
        if let Some(limit) = self.look(state) {
            state.is_full |= limit == Limit::Disk;
            state.lines.iter().for_each(|line| line.cut(limit));
        }
    }

    fn look(&self, state: &mut State) -> Option<Limit> {
        let share = &self.share;
        let refused = state.cgroup.as_mut().and_then(Cgroup::newly_reached);
        let keepers = Vec::from_iter(state.lines.iter().map(|line| line.occupied_keeper()));
        let families = state.census.below(&keepers);
        if share.disk.is_some() {
            for (line, family) in state.lines.iter().zip(&families) {
                line.count_writes(family);
            }
        }
        let members = families.concat();
        // A program that was started in the job's first moments gives way when the job does.
        if let Ok(priority) = getpriority_process(Some(getpid())) {
            let ahead = members.iter().filter(|it| it.priority < priority);
            ahead.for_each(|member| member.set_priority(priority));
        }

        let room = (share.memory).saturating_sub(hold::memory_beyond_overhead());
        let memory = census::memory(&members, room.saturating_sub(state.growth.in_memory()));
        let written = self.count_writes(state, room.saturating_sub(memory));
        let is_over = |memory| memory + state.growth.in_memory() > room;
        if refused.is_some() {
            refused
        } else if census::tasks(&members) > share.processes {
            Some(Limit::Processes)
        } else if is_over(memory) && is_over(census::memory(&members, 0)) {
            Some(Limit::Memory)
        } else if share.disk.is_some_and(|most| written >= most) {
            Some(Limit::Disk)
        } else {
            (self.began.elapsed() >= share.time).then_some(Limit::Time)
        }
    }

    /// All that the job has written: by the kernel's count, or by what its files take if that is more.
    fn count_writes(&self, state: &mut State, free_memory: u64) -> u64 {
        state.growth.look(self.share.disk, free_memory);
        let running = state.lines.iter().map(|line| line.written.load(Relaxed));
        let counted = u64::try_from(state.written + running.sum::<i64>()).unwrap_or(0);
        let by_host = self.written_by_host.load(Relaxed);
        let by_programs = counted.max(state.growth.total().saturating_sub(by_host));
        self.written_by_programs.store(by_programs, Relaxed);
        by_host + by_programs
    }
}
