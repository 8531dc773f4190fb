//! The storage behind lists and dicts.

use std::sync::Arc;

use parking_lot::Mutex;

/// A container with an identity, which all of its clones share.
///
/// Readers take a snapshot and hold no lock, so a container may be changed while it is being
/// walked, or may contain itself. A write copies the contents only while a snapshot is alive.
#[derive(Default)]
pub(crate) struct Shared<T>(Arc<Mutex<Arc<T>>>);

impl<T: Clone> Shared<T> {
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

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
