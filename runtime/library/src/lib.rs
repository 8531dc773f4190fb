//! Python packages, such as Salt's own and its extensions, stored as one file under one digest.
//!
//! A [`Gathering`] takes in wheels and `site-packages` folders, and writes a [`Library`]. That is cheap to open,
//! and tells which of its files are the [`Plugin`]s that Salt's loader would find. Nothing here runs Python.

mod error;
mod format;
mod gather;
mod index;
mod library;
mod names;
mod plugins;

pub use error::LibraryError;
pub use format::Distribution;
pub use gather::Gathering;
pub use library::Library;
pub use names::declared_names;
pub use plugins::{PROXY_GRAINS, Plugin};
