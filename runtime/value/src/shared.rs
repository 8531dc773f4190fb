//! The storage behind lists and dicts.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use parking_lot::Mutex;

/// A container with an identity, which all of its clones share.
///
/// Readers take a snapshot and hold no lock, so a container may be changed while it is being
/// walked, or may contain itself. A write copies the contents only while a snapshot is alive.
#[derive(Default)]
pub(crate) struct Shared<T: Default + 'static>(Arc<Mutex<Arc<T>>>);

impl<T: Clone + Default> Shared<T> {
    pub(crate) fn new(contents: impl Into<Arc<T>>) -> Self {
        Self(Arc::new(Mutex::new(contents.into())))
    }

    pub(crate) fn snapshot(&self) -> Arc<T> {
        self.0.lock().clone()
    }

    pub(crate) fn read<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        read(&self.0.lock())
    }

    pub(crate) fn edit<R>(&self, edit: impl FnOnce(&mut T) -> R) -> R {
        edit(Arc::make_mut(&mut self.0.lock()))
    }

    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl<T: Default> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// How many containers are dropped one inside another before the rest wait their turn.
const MAX_DROP_DEPTH: usize = 8;

thread_local! {
    static DROP_DEPTH: Cell<usize> = const { Cell::new(0) };
    static WAITING: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// A template can nest lists a million deep, which plain recursion could not drop.
impl<T: Default> Drop for Shared<T> {
    fn drop(&mut self) {
        let last = Arc::get_mut(&mut self.0).and_then(|lock| Arc::get_mut(lock.get_mut()));
        let Some(contents) = last.map(std::mem::take) else {
            return;
        };
        let depth = DROP_DEPTH.get();
        if depth >= MAX_DROP_DEPTH {
            // While the thread ends there may be no queue, and the contents drop here.
            _ = WAITING.try_with(|waiting| waiting.borrow_mut().push(Box::new(contents)));
            return;
        }
        DROP_DEPTH.set(depth + 1);
        drop(contents);
        while depth == 0
            && let Ok(Some(next)) = WAITING.try_with(|waiting| waiting.borrow_mut().pop())
        {
            drop(next);
        }
        DROP_DEPTH.set(depth);
    }
}
