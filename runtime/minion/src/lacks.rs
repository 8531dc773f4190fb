//! Telling a state that failed for want of something in Saltern from one that would fail in Salt too.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use crate::caller::Caller;

/// The IDs of a job's states that asked for what there is not. A call outside any state has the empty one.
#[derive(Default)]
pub(crate) struct Lacks(Mutex<BTreeSet<String>>);

impl Lacks {
    pub(crate) fn take(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.0.lock())
    }
}

impl Caller {
    /// Notes that it asked for a function, a filter, a beacon or a form of time that there is not.
    pub(crate) fn note_lack(&self) {
        let state = self.call.state().unwrap_or_default();
        self.job.lacks.0.lock().insert(state.to_owned());
    }
}
