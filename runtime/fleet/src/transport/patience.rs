//! Telling a slow link from a dead one.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::error::{Error, Result};

/// The bytes a second that a link is given time to carry. Buffers on the way hide how far a request
/// has got.
const SLOWEST: u64 = 4 << 10;

/// How long a master may stay silent. A reply that keeps coming may take any time.
pub(crate) struct Patience {
    silence: Duration,
    until: Cell<Instant>,
}

impl Patience {
    pub(crate) fn new(silence: Duration) -> Self {
        Self {
            silence,
            until: Cell::new(Instant::now() + silence),
        }
    }

    /// A request of so many bytes is about to leave.
    pub(super) fn sending(&self, bytes: usize) {
        let on_its_way = Duration::from_secs(bytes as u64 / SLOWEST);
        self.until.set(Instant::now() + on_its_way + self.silence);
    }

    /// Some of the reply has come.
    pub(super) fn heard(&self) {
        self.until.set(Instant::now() + self.silence);
    }

    /// Gives up on `work` once the master has been silent for too long.
    pub(crate) async fn bound<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = pin!(work);
        while Instant::now() < self.until.get() {
            let look_again = self.until.get().min(Instant::now() + self.silence);
            if let Ok(result) = timeout_at(look_again, &mut work).await {
                return result;
            }
        }
        let silence = self.silence;
        Err(Error::Unreachable(format!("no answer within {silence:?}")))
    }
}
