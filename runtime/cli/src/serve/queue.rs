//! One tenant's jobs, which start in the order in which they came.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::{Mutex, Notify};

#[derive(Default)]
pub struct Queue {
    /// Whoever holds it is next.
    head: Mutex<()>,
    running: AtomicUsize,
    moved: Notify,
}

/// The right to run, until it is dropped.
pub struct Turn(Arc<Queue>);

impl Queue {
    pub fn is_idle(&self) -> bool {
        self.running.load(Relaxed) == 0
    }

    /// Waits until fewer jobs run than `judge` says may. It is asked again each time that this could
    /// start, and the rest of its last answer is given back.
    pub async fn wait<T, E>(
        self: Arc<Self>,
        judge: impl Fn() -> Result<(usize, T), E>,
    ) -> Result<(Turn, T), E> {
        let _head = self.head.lock().await;
        loop {
            let (most, rest) = judge()?;
            if self.running.load(Relaxed) < most {
                self.running.fetch_add(1, Relaxed);
                return Ok((Turn(self.clone()), rest));
            }
            self.moved.notified().await;
        }
    }

    /// Has the next job ask again.
    pub fn stir(&self) {
        self.moved.notify_one();
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, Relaxed);
        self.0.stir();
    }
}
