//! What a look at some folders found, until it is time to look again.

use std::sync::OnceLock;

/// Calls under way borrow from a scan, so a later one is chained on instead of replacing it.
pub(crate) struct Scan<T> {
    found: OnceLock<Vec<T>>,
    next: OnceLock<Box<Self>>,
}

impl<T> Default for Scan<T> {
    fn default() -> Self {
        Self {
            found: OnceLock::new(),
            next: OnceLock::new(),
        }
    }
}

impl<T> Scan<T> {
    /// What the latest look found. It is taken now if there is none.
    pub(crate) fn current(&self, look: impl FnOnce() -> Vec<T>) -> &[T] {
        self.latest().found.get_or_init(look)
    }

    /// Has [`Self::current`] look again.
    pub(crate) fn expire(&self) {
        let latest = self.latest();
        if latest.found.get().is_some() {
            latest.next.get_or_init(Box::default);
        }
    }

    fn latest(&self) -> &Self {
        let scans = std::iter::successors(Some(self), |scan| scan.next.get().map(|next| &**next));
        scans.last().unwrap_or(self)
    }
}
