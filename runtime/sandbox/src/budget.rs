//! The memory and time of a call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use saltern_policy::Limits;

const MIB: u64 = 1 << 20;
const DEFAULT_MEMORY: u64 = 256 * MIB;
const DEFAULT_TIME: Duration = Duration::from_secs(60);
const DEFAULT_TRANSFER: usize = 64 << 20;

/// What a call may still use. A call pays for the calls that it makes, too.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    memory: u64,
    time: Duration,
    transfer: usize,
    started: Instant,
    bytes_used: AtomicU64,
    micros_waited: AtomicU64,
    caller: Option<Budget>,
}

/// A limit that was reached.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Exhausted {
    #[error("it reached its memory limit of {} MiB. To raise that, set limits.memory in the policy", .0 / MIB)]
    Memory(u64),
    #[error("it reached its time limit of {0:?}. To raise that, set limits.time in the policy")]
    Time(Duration),
}

impl Budget {
    /// Starts the clock for a call, which `caller` makes if it is a nested one.
    pub fn new(limits: Limits, caller: Option<&Budget>) -> Self {
        Self(Arc::new(Account {
            memory: limits.memory.unwrap_or(DEFAULT_MEMORY),
            time: limits.time.unwrap_or(DEFAULT_TIME),
            transfer: limits.transfer.unwrap_or(DEFAULT_TRANSFER),
            started: Instant::now(),
            bytes_used: AtomicU64::new(0),
            micros_waited: AtomicU64::new(0),
            caller: caller.cloned(),
        }))
    }

    /// The most that the guest may pass to the host at once, its return value included.
    pub(crate) fn transfer(&self) -> usize {
        self.0.transfer
    }

    /// How many calls are open, this one included.
    pub fn depth(&self) -> usize {
        self.accounts().count()
    }

    /// Stops the clock while the host waits for a program or a server that the call was granted.
    pub fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = wait();
        for account in self.accounts() {
            account
                .micros_waited
                .fetch_add(started.elapsed().as_micros() as u64, Relaxed);
        }
        result
    }

    pub(crate) fn time_left(&self) -> Result<Duration, Exhausted> {
        self.accounts().try_fold(Duration::MAX, |least, account| {
            let waited = Duration::from_micros(account.micros_waited.load(Relaxed));
            let spent = account.started.elapsed().saturating_sub(waited);
            let left = account
                .time
                .checked_sub(spent)
                .ok_or(Exhausted::Time(account.time))?;
            Ok(least.min(left))
        })
    }

    pub(crate) fn memory_left(&self) -> u64 {
        let left = |it: &Account| it.memory.saturating_sub(it.bytes_used.load(Relaxed));
        self.accounts().map(left).min().unwrap_or_default()
    }

    /// Checks that there is room for what the host holds only until it answers the guest.
    pub(crate) fn afford(&self, bytes: u64) -> Result<(), Exhausted> {
        self.reserve(bytes).map(|()| self.release(bytes))
    }

    pub(crate) fn reserve(&self, bytes: u64) -> Result<(), Exhausted> {
        let is_short =
            |it: &&Account| it.bytes_used.load(Relaxed).saturating_add(bytes) > it.memory;
        if let Some(account) = self.accounts().find(is_short) {
            return Err(Exhausted::Memory(account.memory));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(memory: u64) -> Limits {
        let mut limits = Limits::default();
        limits.memory = Some(memory);
        limits
    }

    #[test]
    fn a_nested_call_spends_its_callers_memory() {
        let outer = Budget::new(limits(100), None);
        let inner = Budget::new(limits(1000), Some(&outer));
        outer.reserve(60).unwrap();
        assert!(matches!(inner.reserve(41), Err(Exhausted::Memory(100))));
        inner.reserve(40).unwrap();
        assert!(outer.reserve(1).is_err());
        inner.release(40);
        outer.reserve(40).unwrap();
    }
}
