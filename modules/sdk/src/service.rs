//! Services, under systemd or SysV init.

pub use crate::host::service::{
    Action, Boot, Entry, Manager, Status, control, current_manager, has_process, inspect, list,
    list_running, properties, reload_units,
};
