//! Runs targets side by side, batch after batch.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use saltern_ssh::{Failure, Host};

use super::outcome::{Outcome, Reply};

/// As for the main thread: a target's pillar is rendered on its own.
const STACK: usize = 8 << 20;

const TICK: Duration = Duration::from_millis(50);

/// The size of a batch.
#[derive(Clone, Copy)]
pub enum Batch {
    Count(NonZeroUsize),
    Percent(NonZeroUsize),
}

impl FromStr for Batch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let batch = match text.strip_suffix('%') {
            Some(share) => share.parse().map(Self::Percent),
            None => text.parse().map(Self::Count),
        };
        batch.map_err(|_| "expected a number of targets, or a share such as 10%")
    }
}

impl Batch {
    fn of(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count.get(),
            Self::Percent(share) => (total * share.get().min(100)).div_ceil(100),
        }
    }
}

/// When targets start.
pub struct Sweep<'a> {
    pub at_once: NonZeroUsize,
    pub batch: Option<Batch>,
    /// Between batches.
    pub pause: Duration,
    /// Whether none starts after one has failed.
    pub is_failhard: bool,
    pub is_interrupted: &'a dyn Fn() -> bool,
}

/// Is told how a sweep goes, on the thread that started it.
pub trait Audience {
    /// These are now running.
    fn running(&mut self, hosts: &[&Host]);

    /// Takes the reply of a host, and says what it amounts to.
    fn finished(&mut self, host: &Host, reply: Reply) -> Outcome;
}

impl Sweep<'_> {
    /// Runs `work` for each host, each on a thread. It gives the hosts that were never started.
    pub fn run<'h>(
        &self,
        hosts: &'h [Host],
        work: impl Fn(&Host) -> Reply + Sync,
        audience: &mut impl Audience,
    ) -> &'h [Host] {
        let size = self
            .batch
            .map_or(hosts.len(), |batch| batch.of(hosts.len()))
            .max(1);
        let (sender, replies) = mpsc::channel();
        let (mut running, mut started, mut has_failed) = (Vec::new(), 0, false);
        let work = &work;
        thread::scope(|scope| {
            loop {
                while let Some(host) = hosts
                    .get(started)
                    .filter(|_| !(has_failed && self.is_failhard))
                {
                    let opens_batch = started > 0 && started % size == 0;
                    let room = if opens_batch { 1 } else { self.at_once.get() };
                    if running.len() >= room
                        || !self.waits(if opens_batch {
                            self.pause
                        } else {
                            Duration::ZERO
                        })
                    {
                        break;
                    }
                    let own = sender.clone();
                    let visit = move || {
                        let reply = catch_unwind(AssertUnwindSafe(|| work(host)));
                        own.send((host, reply.unwrap_or_else(|_| fault("Its thread crashed"))))
                    };
                    if let Err(error) = thread::Builder::new()
                        .stack_size(STACK)
                        .spawn_scoped(scope, visit)
                    {
                        let _ =
                            sender.send((host, fault(format!("Cannot start a thread: {error}"))));
                    }
                    running.push(host);
                    started += 1;
                }
                if running.is_empty() {
                    return;
                }
                audience.running(&running);
                let (host, reply) = replies.recv().expect("a sender is kept here");
                running.retain(|other| !std::ptr::eq(*other, host));
                has_failed |= audience.finished(host, reply).is_failure();
            }
        });
        &hosts[started..]
    }

    /// Whether `pause` has passed with no interrupt.
    fn waits(&self, pause: Duration) -> bool {
        let start = Instant::now();
        while !(self.is_interrupted)() && start.elapsed() < pause {
            thread::sleep(TICK);
        }
        !(self.is_interrupted)()
    }
}

fn fault(message: impl Into<String>) -> Reply {
    Err(Failure::Controller(message.into()))
}
