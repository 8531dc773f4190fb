//! Mounted file systems, and swap.

pub use crate::host::mount::{
    Entry, Spec, Swap, list, list_swaps, mount, plan_mount, swap_off, swap_on, unmount,
};
