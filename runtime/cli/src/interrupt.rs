//! Ctrl-C and `SIGTERM`: stop between states, so that what was done is still reported.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Duration;
use std::{io, thread};

use saltern_minion::Observer;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// How long the running state has to end by itself.
const GRACE: Duration = Duration::from_secs(5);

/// The signal that asked this process to stop, once there is one.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicI32>);

impl Interrupt {
    /// Starts listening. A second signal, or the end of the grace, ends the process at once.
    pub fn listen() -> io::Result<Self> {
        let interrupt = Self::default();
        let received = interrupt.0.clone();
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        thread::Builder::new().spawn(move || {
            let signal = signals.forever().next()?;
            received.store(signal, Relaxed);
            saltern_machine::process::interrupt();
            let steps = 100;
            for _ in (0..steps).take_while(|_| signals.pending().next().is_none()) {
                thread::sleep(GRACE / steps);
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
