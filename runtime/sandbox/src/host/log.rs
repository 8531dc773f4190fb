//! `wit/log.wit`.

use wasmtime::Result;

use super::Host;
use crate::bindings::wit::log::{self, Level};

/// Longer messages are cut.
const MAX_MESSAGE: usize = 8 << 10;

impl Host {
    /// Masks before it cuts, so that no part of a secret is left at the end.
    fn printable(&self, message: &str) -> String {
        let masked = self.call.machine().secrets().mask(message);
        let mut text = String::new();
        let mut rest = masked.chars();
        for c in rest.by_ref().take(MAX_MESSAGE) {
            if c.is_control() {
                text.extend(c.escape_default());
            } else {
                text.push(c);
            }
        }
        match rest.as_str().len() {
            0 => text,
            more => format!("{text}... and {more} more bytes"),
        }
    }
}

impl log::Host for Host {
    fn log(&mut self, level: Level, message: String) -> Result<()> {
        match level {
            Level::Trace => tracing::trace!("{}", self.printable(&message)),
            Level::Debug => tracing::debug!("{}", self.printable(&message)),
            Level::Info => tracing::info!("{}", self.printable(&message)),
            Level::Warning => tracing::warn!("{}", self.printable(&message)),
            Level::Error => tracing::error!("{}", self.printable(&message)),
        }
        Ok(())
    }

    fn report_panic(&mut self, message: String) -> Result<()> {
        self.panic = Some(self.printable(&message.replace(":\n", ": ")));
        Ok(())
    }
}
