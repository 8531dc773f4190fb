//! `disk`: room on file systems, and the devices under them.

pub mod devices;
pub mod space;
pub mod state;
