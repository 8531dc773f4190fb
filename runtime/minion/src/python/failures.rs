//! Files that did not load, for the errors that follow.
//!
//! A missing function can say why it is missing. A missing grain cannot, and nor can the `None` of
//! `salt.get`, so a template's error lists what has failed in the job so far.

use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::Error;

/// What went wrong with one file.
pub(super) struct Failure {
    pub(super) kind: Kind,
    text: String,
}

impl PythonFile {
    /// Keeps `text` for later errors, and gives it with its secrets masked.
    pub(super) fn note_failure(&self, caller: &Caller, mut text: String) -> String {
        caller.job.mask(&mut text);
        caller.job.python.failures.lock().push(Failure {
            kind: self.kind,
            text: text.clone(),
        });
        text
    }
}

impl Caller {
    /// A template's `error`, followed by the failures that it does not already quote.
    pub(crate) fn with_python_failures(&self, mut error: Error) -> Error {
        // A confined module's own template learns nothing of other files.
        if self.call.grant().serves_third_party() {
            return error;
        }
        let message = error.message_mut();
        for Failure { text, .. } in self.job.python.failures.lock().iter() {
            if !message.contains(text.lines().next().unwrap_or(text)) {
                *message += &format!("\n\nEarlier in this job, {text}");
            }
        }
        error
    }
}
