//! The minion's log.

pub use crate::host::log::{Level, log};

/// Logs what helps to find a fault.
pub fn debug(message: &str) {
    log(Level::Debug, message);
}

/// Logs what happened.
pub fn info(message: &str) {
    log(Level::Info, message);
}

/// Logs what may be wrong.
pub fn warning(message: &str) {
    log(Level::Warning, message);
}

/// Logs what is wrong.
pub fn error(message: &str) {
    log(Level::Error, message);
}
