//! The limits on a process that does one job of a tenant's, and nothing else. Its templates run natively,
//! so nothing less than the process can bound them.

use std::fs::File;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, sigaction};
use rustix::process::{
    Resource, Rlimit, Signal, getpid, getppid, getpriority_process, getrlimit, kill_process,
    setpriority_process, setrlimit,
};
use saltern_policy::{Limit, Share};
use saltern_store::OwnFile;

use super::census;
use crate::process::{Reprieve, interrupted};
use crate::turn;

/// What the runtime itself may take, on top of the tenant's `memory`: stacks, code and buffers.
const OVERHEAD: u64 = 64 << 20;

/// How long a job that has reached its time has for the state that it is in.
const GRACE: Duration = Duration::from_secs(2);

/// How long a job that has run out of memory has to say so.
const LAST_WORDS: Duration = Duration::from_secs(4);

const TICK: Duration = Duration::from_millis(50);

/// The limits on data and on core files, before the hold.
static LIMITS: OnceLock<[Rlimit; 2]> = OnceLock::new();
static PRIORITY: AtomicI32 = AtomicI32::new(0);
static HAS_ABORTED: AtomicBool = AtomicBool::new(false);
static REACHED: OnceLock<String> = OnceLock::new();
/// When the clock started, and for which share.
static CLOCK: OnceLock<(Instant, Share)> = OnceLock::new();

/// Binds this process to a tenant's limits, for good.
#[derive(Debug)]
#[must_use = "it holds the job's turn"]
pub struct Hold {
    share: Share,
    turns: OwnFile,
    turn: Option<File>,
}

impl Hold {
    /// Bounds the heap. `turns` is the file whose locks are the minion's turns.
    pub fn begin(share: Share, turns: OwnFile) -> io::Result<Self> {
        let [data, core] = *LIMITS.get_or_init(|| [Resource::Data, Resource::Core].map(getrlimit));
        PRIORITY.store(getpriority_process(None)?, Relaxed);
        let lowered = |limit: Rlimit, to: u64| Rlimit {
            current: Some(to.min(limit.current.unwrap_or(u64::MAX))),
            ..limit
        };
        let heap = share.memory.saturating_add(OVERHEAD);
        setrlimit(Resource::Data, lowered(data, heap))?;
        // A job that runs out of memory aborts, and its core would hold the minion's options.
        setrlimit(Resource::Core, lowered(core, 0))?;
        Ok(Self {
            share,
            turns,
            turn: None,
        })
    }

    /// For a job whose parent lowers its priority: what the job starts for the host gets the parent's.
    pub fn note_parents_priority(&self) -> io::Result<()> {
        PRIORITY.store(getpriority_process(getppid())?, Relaxed);
        Ok(())
    }

    /// Waits until the tenant has fewer than `jobs` running, whoever started them.
    pub fn await_turn(&mut self) -> io::Result<()> {
        let Share { tenant, jobs, .. } = &self.share;
        // A broken cache stops a tenant's changes anyway, and with a better error.
        let Ok(locks) = self.turns.open_in_place() else {
            return Ok(());
        };
        let mut has_said = false;
        while !turn::take_one_of(&locks, tenant, *jobs)? {
            if interrupted() {
                return Err(io::Error::other("The job was ended before its turn came"));
            }
            if !std::mem::replace(&mut has_said, true) {
                tracing::warn!(
                    "Waiting for another job to end: tenants.{tenant}.limits.jobs is {jobs}"
                );
            }
            thread::sleep(TICK);
        }
        self.turn = Some(locks);
        Ok(())
    }

    /// For a job that no daemon times. At its `time`, or when it runs out of memory, [`limit_reached`] is
    /// set and logged, and the process gets `SIGTERM`: once to stop, and then again until it has ended.
    pub fn start_clock(&self) -> io::Result<()> {
        let (_, share) = CLOCK.get_or_init(|| (Instant::now(), self.share.clone()));
        let watch = move || {
            let has_aborted = || HAS_ABORTED.load(Relaxed);
            let why = loop {
                match limit_reached() {
                    Some(why) => break why,
                    None => thread::sleep(TICK),
                }
            };
            tracing::error!("{why}");
            let stopped = Instant::now();
            // A rollback gets as long as the job had.
            let grace = || match Reprieve::is_granted() {
                true => share.time.max(GRACE),
                false => GRACE,
            };
            while kill_process(getpid(), Signal::TERM).is_ok() {
                thread::sleep(TICK);
                while stopped.elapsed() < grace() && !has_aborted() {
                    thread::sleep(TICK);
                }
            }
        };
        thread::Builder::new().spawn(watch)?;
        outlast_abort()
    }
}

/// Which limit has stopped this process's job, in a sentence that names the key to raise.
pub fn limit_reached() -> Option<&'static str> {
    // It reads the clock itself: a module's own time limit may end the job before the watcher wakes.
    let (began, share) = CLOCK.get()?;
    let why = match HAS_ABORTED.load(Relaxed) {
        true => format!(
            "was aborted, most likely at {}",
            share.describe(Limit::Memory)
        ),
        false if began.elapsed() >= share.time => {
            format!("reached {}", share.describe(Limit::Time))
        }
        false => return None,
    };
    Some(REACHED.get_or_init(|| format!("The job {why}")))
}

/// Rust aborts where an allocation fails. This keeps that thread waiting, and frees the others to report.
#[expect(unsafe_code, reason = "a signal handler has no safe interface")]
fn outlast_abort() -> io::Result<()> {
    extern "C" fn wait(_: libc::c_int) {
        if let Some(&[data, _]) = LIMITS.get() {
            let _ = setrlimit(Resource::Data, data);
        }
        HAS_ABORTED.store(true, Relaxed);
        thread::sleep(LAST_WORDS);
    }
    let flags = SaFlags::SA_RESETHAND;
    let action = SigAction::new(SigHandler::Handler(wait), flags, SigSet::empty());
    // SAFETY: the handler makes system calls only. It neither allocates nor locks.
    unsafe { sigaction(nix::sys::signal::SIGABRT, &action) }?;
    Ok(())
}

/// How much of its tenant's `memory` this process has for itself.
pub(super) fn memory_beyond_overhead() -> u64 {
    (LIMITS.get()).map_or(0, |_| census::own_memory().saturating_sub(OVERHEAD))
}

/// What a program would inherit if this process had no [`Hold`].
#[derive(Clone, Copy)]
pub(crate) struct Usual {
    limits: [Rlimit; 2],
    pub(super) priority: i32,
}

impl Usual {
    /// `None` if it has none.
    pub fn get() -> Option<Self> {
        Some(Self {
            limits: *LIMITS.get()?,
            priority: PRIORITY.load(Relaxed),
        })
    }

    /// For a child, between fork and exec. A tenant's program has its cell's bound on memory in place of
    /// the job's, which would count what it merely reserves.
    pub fn restore(self, is_tenants: bool) -> io::Result<()> {
        let [data, core] = self.limits;
        setrlimit(Resource::Data, data)?;
        if !is_tenants {
            setrlimit(Resource::Core, core)?;
            // Only root may raise a priority.
            let _ = setpriority_process(None, self.priority);
        }
        Ok(())
    }
}
