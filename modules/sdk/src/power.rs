//! Rebooting and stopping the machine.

pub use crate::host::power::request;
