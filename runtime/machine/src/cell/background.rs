//! The programs that a tenant's jobs have left running. Together they have the tenant's `memory` and
//! `processes` once, however many jobs started them.
//!
//! Their keepers list themselves in a folder, and the one that has its lock watches for all.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process};
use saltern_store::{Folder, OwnFile};
use serde::{Deserialize, Serialize};

use super::census::{self, Census, Member};
use crate::journal::system_log::{Severity, SystemLog};

const TICK: Duration = Duration::from_millis(500);

/// What a keeper needs to know once its job has gone.
#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    pub tenant: String,
    pub folder: PathBuf,
    /// Where to look for the system's log, since no job is left to tell.
    pub system_root: Option<PathBuf>,
    /// The program's `TMPDIR`, which must last as long as all that it has started.
    pub scratch: Option<PathBuf>,
    pub memory: u64,
    pub processes: u64,
    /// That of a program which is no job's, where the job's may differ.
    pub priority: Option<i32>,
}

/// A keeper's place in the list.
pub(super) struct Background {
    terms: Terms,
    folder: Folder,
    lock: File,
    entry: OwnFile,
    looked: Instant,
}

impl Background {
    /// Lists this keeper.
    pub fn join(terms: Terms, census: &mut Census) -> io::Result<Self> {
        if let Some(priority) = terms.priority {
            // One may fork meanwhile.
            for _ in 0..2 {
                (census.below_self().iter()).for_each(|member| member.set_priority(priority));
            }
        }
        let folder = Folder::ambient(&terms.folder);
        let own = Member::read(getpid()).ok_or(io::ErrorKind::NotFound)?;
        let entry = folder.file(name(&own));
        entry.open_in_place()?;
        Ok(Self {
            lock: folder.handle()?,
            terms,
            folder,
            entry,
            looked: Instant::now(),
        })
    }

    /// Has a look if one is due, and gives the time until the next.
    pub fn watch(&mut self, census: &mut Census) -> Duration {
        if self.looked.elapsed() >= TICK {
            if self.lock.try_lock().is_ok() {
                self.look(census);
            }
            self.looked = Instant::now();
        }
        TICK.saturating_sub(self.looked.elapsed())
    }

    /// Ends the programs that have the most, until the rest are within the limits.
    fn look(&self, census: &mut Census) {
        let keepers = Vec::from_iter(self.folder.names().iter().map(|it| self.keeper(it)));
        let families = census.below(&keepers);
        let Terms {
            memory, processes, ..
        } = &self.terms;
        let all = families.concat();
        let (key, most, measure): (_, _, fn(&[Member]) -> u64) = match census::tasks(&all) {
            tasks if tasks > *processes => ("processes", *processes, census::tasks),
            _ if census::memory(&all, *memory) > *memory => {
                ("memory", *memory, |family| census::memory(family, 0))
            }
            _ => return,
        };
        let sized = |(keeper, family): (Option<Pid>, Vec<Member>)| {
            Some((measure(&family), keeper?, family.into_iter().next()?))
        };
        let mut programs = Vec::from_iter(keepers.into_iter().zip(families).filter_map(sized));
        programs.sort_by_key(|(size, _, first)| (*size, first.born));
        let mut total = 0;
        for (size, keeper, Member { name, .. }) in programs {
            total += size;
            if total > most && kill_process(keeper, Signal::TERM).is_ok() {
                self.log(name, key);
            }
        }
    }

    fn log(&self, program: String, key: &str) -> Option<()> {
        let tenant = &self.terms.tenant;
        let fields = [
            ("event", "ended".to_owned()),
            ("tenant", tenant.clone()),
            ("object", program),
            (
                "rule",
                format!("its background programs passed tenants.{tenant}.limits.{key}"),
            ),
        ];
        let log = SystemLog::open(self.terms.system_root.as_ref()?)?;
        log.send(
            Severity::Warning,
            &fields.map(|(name, value)| (name, Some(value))),
        )
        .ok()
    }

    /// The keeper that an entry names. That of one which was killed is removed.
    fn keeper(&self, entry: &str) -> Option<Pid> {
        let pid = Pid::from_raw(entry.split_once('-')?.0.parse().ok()?)?;
        if Member::read(pid).is_some_and(|keeper| name(&keeper) == entry) {
            return Some(pid);
        }
        let _ = self.folder.file(entry).remove();
        None
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.entry.remove();
    }
}

fn name(keeper: &Member) -> String {
    format!("{}-{}", keeper.pid.as_raw_pid(), keeper.born)
}
