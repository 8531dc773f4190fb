//! Closing a file whose contents are right, but which shows a key or a secret to every user.

use super::protect;
use crate::{Mode, Outcome, Result, Status, context};

impl Outcome {
    /// Ends a state that manages the contents of `path`. If it has changed nothing, the file is
    /// [protected](protect), and a narrowed mode is its change. With `keep_mode`, which is for a
    /// state that gives a mode, the host only warns.
    pub fn protecting(mut self, path: &str, keep_mode: bool) -> Result<Self> {
        if self.status != Status::Succeeded || !self.changes.is_empty() {
            return Ok(self);
        }
        let Some(mode) = protect(path, keep_mode)? else {
            return Ok(self);
        };
        (self.status, self.comment) = match context::is_test() {
            true => (
                Status::Pending,
                format!("The file {path} is set to be changed"),
            ),
            false => (Status::Succeeded, format!("File {path} updated")),
        };
        Ok(self.change("mode", Mode(mode)))
    }
}
