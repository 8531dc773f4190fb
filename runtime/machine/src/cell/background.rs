//! The programs that a tenant's jobs have left running. Together they have the tenant's `memory` and
//! `processes` once, however many jobs started them.
//!
//! Their keepers list themselves in a folder, and the one that has its lock watches for all.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process};
use saltern_store::{Folder, OwnFile};
use serde::{Deserialize, Serialize};

use super::census::{self, Census, Member};

const TICK: Duration = Duration::from_millis(500);

/// What a keeper needs to know once its job has gone.
#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    pub tenant: String,
    pub folder: PathBuf,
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

    /// At a limit, ends the program that has the most.
    fn look(&self, census: &mut Census) -> Option<()> {
        let keepers = Vec::from_iter(self.folder.names().iter().map(|it| self.keeper(it)));
        let families = census.below(&keepers);
        let (all, terms) = (families.concat(), &self.terms);
        let (key, measure): (_, fn(&[Member]) -> u64) = if census::tasks(&all) > terms.processes {
            ("processes", census::tasks)
        } else if census::memory(&all, terms.memory) > terms.memory {
            ("memory", |family| census::memory(family, 0))
        } else {
            return None;
        };
        let (keeper, family) = (keepers.iter().zip(&families)).max_by_key(|it| measure(it.1))?;
        kill_process((*keeper)?, Signal::TERM).ok()?;
        let (tenant, program) = (&terms.tenant, &family.first()?.name);
        log(&format!(
            "Ended {program:?}: the background programs of tenant {tenant} reached its {key} limit. \
             To raise that, set tenants.{tenant}.limits.{key} in the policy"
        ))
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

/// There is no job left to tell.
#[expect(unsafe_code, reason = "neither nix nor rustix has syslog")]
fn log(text: &str) -> Option<()> {
    let text = CString::new(text).ok()?;
    // SAFETY: the format takes one string, and both end in NUL.
    unsafe {
        libc::syslog(
            libc::LOG_DAEMON | libc::LOG_WARNING,
            c"%s".as_ptr(),
            text.as_ptr(),
        )
    };
    Some(())
}
