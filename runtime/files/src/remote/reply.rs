//! The two ends of a question whose answer nobody waits for yet.

use std::sync::{Arc, Weak};

use parking_lot::{Condvar, Mutex};
use saltern_value::Value;

#[derive(Default)]
struct Slot {
    /// Filled once: with the answer, or with `None` if none will come.
    answer: Mutex<Option<Option<Value>>>,
    filled: Condvar,
}

/// Where the answer to a question goes, from any thread. Dropping it says that none will come.
pub struct Reply(Weak<Slot>);

/// An answer that may be on its way. Dropping it says that it is no longer wanted.
pub struct Awaited(Arc<Slot>);

impl Reply {
    /// Whether the question is still worth sending.
    pub fn is_wanted(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// Hands the answer over.
    pub fn send(self, answer: Value) {
        self.fill(Some(answer));
    }

    fn fill(&self, answer: Option<Value>) {
        if let Some(slot) = self.0.upgrade() {
            slot.answer.lock().get_or_insert(answer);
            slot.filled.notify_all();
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.fill(None);
    }
}

impl Awaited {
    /// The answer to the question that `ask` sends.
    pub fn new(ask: impl FnOnce(Reply)) -> Self {
        let slot = Arc::default();
        ask(Reply(Arc::downgrade(&slot)));
        Self(slot)
    }

    /// The answer, if it has come.
    pub fn peek(&self) -> Option<Value> {
        self.0.answer.lock().clone().flatten()
    }

    /// The answer, once it comes. `None` if it never will.
    pub fn wait(self) -> Option<Value> {
        let mut answer = self.0.answer.lock();
        self.0.filled.wait_while(&mut answer, |it| it.is_none());
        answer.clone().flatten()
    }
}
