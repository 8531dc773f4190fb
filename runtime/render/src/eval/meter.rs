//! Holds a rendering to its steps, time and memory.
//!
//! Steps stop a loop that never ends, soon and alike on every machine. They leave out what one step
//! copies or searches: a loop that collects items copies all of them at each turn, and is no runaway.
//! The clock bounds that.

use std::sync::Arc;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use super::Eval;
use crate::error::{Error, Result};
use crate::memory;

/// How many bytes are as much work as a step.
pub(super) const STEP_BYTES: usize = 64;

/// How much work passes between two looks at the clock, and at the memory. Most renderings end
/// before the first.
const CLOCK_INTERVAL: u64 = 1 << 10;
const MEMORY_INTERVAL: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Meter {
    steps: u64,
    work: u64,
    /// The thread's processor time at the first look, and what `salt[...]` has used since.
    uncounted: Option<Duration>,
}

impl Meter {
    /// Runs a function that has limits of its own.
    pub(super) fn paused<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let Some(uncounted) = &mut self.uncounted else {
            return call();
        };
        let before = thread_time();
        let result = call();
        *uncounted += thread_time().saturating_sub(before);
        result
    }
}

fn thread_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

impl Eval<'_> {
    /// Counts steps.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.meter.steps = self.meter.steps.saturating_add(steps as u64);
        if self.meter.steps > self.limits.steps {
            return Err(Error::limit(
                "jinja_steps",
                self.limits.steps,
                "look for a loop that never ends",
            ));
        }
        self.work(steps)
    }

    /// Notes as much work as so many steps, within one step.
    pub fn work(&mut self, amount: usize) -> Result<()> {
        let before = self.meter.work;
        let after = before.saturating_add(amount as u64);
        self.meter.work = after;
        if before / CLOCK_INTERVAL != after / CLOCK_INTERVAL {
            self.check_time()?;
        }
        if before / MEMORY_INTERVAL != after / MEMORY_INTERVAL {
            self.markup.retain(|_, text| Arc::strong_count(text) > 1);
            memory::check(self.limits.memory)?;
        }
        self.stack.check()
    }

    fn check_time(&mut self) -> Result<()> {
        let now = thread_time();
        if now.saturating_sub(*self.meter.uncounted.get_or_insert(now)) > self.limits.time {
            return Err(Error::limit(
                "jinja_time",
                format_args!("{} seconds", self.limits.time.as_secs()),
                "look for a loop that never ends",
            ));
        }
        (self.context.functions.check_caller())
            .map_err(|cause| Error::host("The call that renders this template was stopped", cause))
    }
}
