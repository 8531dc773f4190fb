//! The kernel's modules.

pub use crate::host::kmod::{Installed, Loaded, list_installed, list_loaded, load, unload};
