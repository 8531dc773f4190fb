//! Passing a target's log on to the controller's.

use crate::failure::printable;

/// How much one target may log.
const ALLOWANCE: usize = 4 << 20;

/// What an entry counts for beside its text.
const OVERHEAD: usize = 64;

/// The log of the target `id`.
pub(super) struct Log<'a> {
    id: &'a str,
    left: usize,
}

impl<'a> Log<'a> {
    pub(super) fn new(id: &'a str) -> Self {
        Self {
            id,
            left: ALLOWANCE,
        }
    }

    /// Takes some of its standard error, in which an entry begins with its level, and goes on indented.
    pub(super) fn relay(&mut self, bytes: &[u8]) {
        // A line of an entry cannot pass for another's: the controller's log indents it.
        let text = String::from_utf8_lossy(bytes).replace("\n           ", "\r");
        for entry in text.lines().filter(|it| !it.trim().is_empty()) {
            let parts = entry.strip_prefix('[').and_then(|it| it.split_once("] "));
            let (level, message) = parts.unwrap_or(("", entry));
            self.say(level.trim(), &message.replace('\r', "\n"));
        }
    }

    /// Logs a `message` that holds words of the target's.
    pub(super) fn say(&mut self, level: &str, message: &str) {
        let (id, had) = (self.id, self.left);
        self.left = had.saturating_sub(message.len() + OVERHEAD);
        let message = printable(message);
        match level {
            _ if had == 0 => {}
            _ if self.left == 0 => tracing::warn!("{id}: It logs too much. The rest is left out"),
            "ERROR" => tracing::error!("{id}: {message}"),
            "INFO" => tracing::info!("{id}: {message}"),
            "DEBUG" | "TRACE" => tracing::debug!("{id}: {message}"),
            _ => tracing::warn!("{id}: {message}"),
        }
    }
}
