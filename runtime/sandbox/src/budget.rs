//! The memory and time of a call.
//!
//! A call's time is what its threads compute, in the guest or in the host, and what it chooses to
//! sleep. Its wait for the disk, a program or a server has a far longer limit of its own.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// What one call may use.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// Bytes of memory.
    pub memory: u64,
    /// The setting that would raise `memory`.
    pub memory_setting: &'static str,
    /// Bytes that it may pass to the host at once, its return value included.
    pub transfer: usize,
    /// How long it may compute and sleep.
    pub time: Option<Duration>,
    /// How long it may wait besides.
    pub wait: Option<Duration>,
}

/// What a call may still use. A call pays for the calls that it makes, too.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    allowed: Allowance,
    started: Instant,
    bytes_used: AtomicU64,
    nanos_used: AtomicU64,
    caller: Option<Budget>,
}

/// A limit that was reached.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Exhausted {
    /// [`Allowance::memory`].
    #[error("it reached its memory limit of {} MiB. To raise that, set {setting}", bytes >> 20)]
    Memory {
        /// The limit.
        bytes: u64,
        /// What would raise it.
        setting: &'static str,
    },
    /// [`Allowance::time`].
    #[error("it reached its time limit of {0:?}. To raise that, set limits.time in the policy")]
    Time(Duration),
    /// [`Allowance::wait`].
    #[error("it has waited for {0:?}. To allow more, set limits.wait in the policy")]
    Wait(Duration),
}

/// The processor time that this thread has used since it last asked.
fn lap() -> Duration {
    thread_local!(static LAST: Cell<Duration> = const { Cell::new(Duration::ZERO) });
    let now = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    now.saturating_sub(LAST.replace(now))
}

impl Budget {
    /// Starts the clock for a call, which `caller` makes if it is a nested one.
    pub fn new(allowed: Allowance, caller: Option<&Budget>) -> Self {
        let budget = Self(Arc::new(Account {
            allowed,
            started: Instant::now(),
            bytes_used: AtomicU64::new(0),
            nanos_used: AtomicU64::new(0),
            caller: caller.cloned(),
        }));
        if budget.is_timed() {
            let so_far = lap();
            caller.inspect(|caller| caller.charge(so_far));
        }
        budget
    }

    pub(crate) fn transfer(&self) -> usize {
        self.0.allowed.transfer
    }

    /// Does work for the whole job, which the call that is first to need it does not pay for.
    pub fn exempt<T>(&self, work: impl FnOnce() -> T) -> T {
        self.settle();
        let result = work();
        lap();
        result
    }

    /// Whether the call may go on.
    pub fn check(&self) -> Result<(), Exhausted> {
        self.time_left().and(self.wait_left()).map(drop)
    }

    /// Counts a wait that the call asked for as its own time.
    pub(crate) fn sleeping<T>(&self, sleep: impl FnOnce() -> T) -> Result<T, Exhausted> {
        let started = Instant::now();
        let result = self.exempt(sleep);
        self.charge(started.elapsed());
        self.check().map(|()| result)
    }

    /// [`Duration::MAX`] if there is no limit.
    pub(crate) fn time_left(&self) -> Result<Duration, Exhausted> {
        self.settle();
        self.least_left(Exhausted::Time, |it| Some((it.allowed.time?, it.time())))
    }

    /// The same, of its waiting.
    pub(crate) fn wait_left(&self) -> Result<Duration, Exhausted> {
        self.least_left(Exhausted::Wait, |it| Some((it.allowed.wait?, it.waited())))
    }

    /// Checks the call after a wait that was to be cut off at `deadline`.
    pub(crate) fn check_after(&self, deadline: Option<Instant>) -> Result<(), Exhausted> {
        let waits = (self.accounts()).filter_map(|it| Some((it.allowed.wait?, it.waited())));
        match waits.min_by_key(|(limit, used)| limit.saturating_sub(*used)) {
            Some((limit, _)) if deadline.is_some_and(|end| end <= Instant::now()) => {
                Err(Exhausted::Wait(limit))
            }
            _ => self.check(),
        }
    }

    fn least_left(
        &self,
        exhausted: fn(Duration) -> Exhausted,
        limit_and_use: impl Fn(&Account) -> Option<(Duration, Duration)>,
    ) -> Result<Duration, Exhausted> {
        let mut limits = self.accounts().filter_map(limit_and_use);
        limits.try_fold(Duration::MAX, |least, (limit, used)| match used < limit {
            true => Ok(least.min(limit - used)),
            false => Err(exhausted(limit)),
        })
    }

    /// Charges what this thread has computed since it was last charged.
    pub(crate) fn settle(&self) {
        if self.is_timed() {
            self.charge(lap());
        }
    }

    fn charge(&self, time: Duration) {
        for account in self.accounts() {
            (account.nanos_used).fetch_add(time.as_nanos() as u64, Relaxed);
        }
    }

    /// Most calls have no limit, and are spared reading the clock.
    fn is_timed(&self) -> bool {
        (self.accounts()).any(|it| it.allowed.time.or(it.allowed.wait).is_some())
    }

    /// The bytes that it may still take.
    pub fn memory_left(&self) -> u64 {
        let left = |it: &Account| {
            it.allowed
                .memory
                .saturating_sub(it.bytes_used.load(Relaxed))
        };
        self.accounts().map(left).min().unwrap_or_default()
    }

    /// Checks that there is room for what the host holds only until it answers the guest.
    pub(crate) fn afford(&self, bytes: u64) -> Result<(), Exhausted> {
        self.reserve(bytes).map(|()| self.release(bytes))
    }

    pub(crate) fn reserve(&self, bytes: u64) -> Result<(), Exhausted> {
        let is_short =
            |it: &&Account| it.bytes_used.load(Relaxed).saturating_add(bytes) > it.allowed.memory;
        if let Some(account) = self.accounts().find(is_short) {
            return Err(Exhausted::Memory {
                bytes: account.allowed.memory,
                setting: account.allowed.memory_setting,
            });
        }
        for account in self.accounts() {
            account.bytes_used.fetch_add(bytes, Relaxed);
        }
        Ok(())
    }

    pub(crate) fn release(&self, bytes: u64) {
        for account in self.accounts() {
            account.bytes_used.fetch_sub(bytes, Relaxed);
        }
    }

    fn accounts(&self) -> impl Iterator<Item = &Account> {
        std::iter::successors(Some(&*self.0), |account| Some(&*account.caller.as_ref()?.0))
    }
}

impl Account {
    fn time(&self) -> Duration {
        Duration::from_nanos(self.nanos_used.load(Relaxed))
    }

    fn waited(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.time())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(memory: u64) -> Allowance {
        Allowance {
            memory,
            memory_setting: "",
            transfer: 0,
            time: None,
            wait: None,
        }
    }

    #[test]
    fn a_nested_call_spends_its_callers_memory() {
        let outer = Budget::new(limits(100), None);
        let inner = Budget::new(limits(1000), Some(&outer));
        outer.reserve(60).unwrap();
        let refused = inner.reserve(41);
        assert!(matches!(refused, Err(Exhausted::Memory { bytes: 100, .. })));
        inner.reserve(40).unwrap();
        assert!(outer.reserve(1).is_err());
        inner.release(40);
        outer.reserve(40).unwrap();
    }
}
