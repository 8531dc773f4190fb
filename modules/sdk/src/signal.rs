//! The machine's processes, and signals to them.

pub use crate::host::signal::{Entry, list_processes, send};
