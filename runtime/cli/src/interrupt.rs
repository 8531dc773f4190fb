//! What cuts a job short: Ctrl-C, `SIGTERM` and its limits. What was done is still reported.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{io, thread};

use saltern_config::Config;
use saltern_machine::cell::{Hold, limit_reached};
use saltern_machine::process::Reprieve;
use saltern_minion::{Minion, Observer, await_excess_memory};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// How long the running state has to end by itself.
const GRACE: Duration = Duration::from_secs(5);

/// How long the last words may take: whoever reads them may have stopped reading.
const LAST_WORDS: Duration = Duration::from_secs(2);

const TICK: Duration = Duration::from_millis(20);

/// The signal that asked this process to stop, once there is one.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicI32>);

impl Interrupt {
    /// Starts listening. A second signal, the end of the grace, or too much memory ends the process,
    /// after a call of `last_words`. The grace lasts for as long as a rollback does.
    pub fn with_last_words(
        config: &Config,
        last_words: impl FnOnce() + Clone + Send + 'static,
    ) -> io::Result<Self> {
        let (limits, on_excess) = (*config.limits(), last_words.clone());
        thread::Builder::new().spawn(move || {
            let reason = await_excess_memory(limits);
            tracing::error!("{reason}");
            let_speak(on_excess);
            std::process::exit(1)
        })?;

        let interrupt = Self::default();
        let received = interrupt.0.clone();
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        thread::Builder::new().spawn(move || {
            let signal = signals.forever().next()?;
            received.store(signal, Relaxed);
            saltern_machine::process::interrupt();
            let mut deadline = Instant::now() + GRACE;
            while signals.pending().next().is_none() && Instant::now() < deadline {
                thread::sleep(TICK);
                if Reprieve::is_granted() {
                    deadline = Instant::now() + GRACE;
                }
            }
            let_speak(last_words);
            if limit_reached().is_some() {
                std::process::exit(1);
            }
            emulate_default_handler(signal).ok()
        })?;
        Ok(interrupt)
    }

    /// The signal, if one came.
    pub fn signal(&self) -> Option<i32> {
        Some(self.0.load(Relaxed)).filter(|&signal| signal != 0)
    }
}

impl Observer for Interrupt {
    fn should_stop(&self) -> bool {
        self.signal().is_some()
    }
}

/// Holds this process to all the limits of `tenant`, for a job that no daemon has started.
pub fn hold(minion: &Minion, tenant: &str) -> anyhow::Result<Hold> {
    let mut hold = minion.hold(tenant)?;
    hold.await_turn()?;
    hold.start_clock()?;
    Ok(hold)
}

fn let_speak(last_words: impl FnOnce() + Send + 'static) {
    if let Ok(speaker) = thread::Builder::new().spawn(last_words) {
        wait(LAST_WORDS, || speaker.is_finished());
    }
}

fn wait(at_most: Duration, mut is_over: impl FnMut() -> bool) {
    for _ in (0..at_most.as_millis() / TICK.as_millis()).take_while(|_| !is_over()) {
        thread::sleep(TICK);
    }
}
