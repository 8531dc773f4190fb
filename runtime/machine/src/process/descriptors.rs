//! Room for a daemon's descriptors, of which each running job takes several.

use std::sync::OnceLock;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};

/// The limit before [`raise_descriptor_limit`].
static ORIGINAL: OnceLock<Rlimit> = OnceLock::new();

/// Lets this process open as many descriptors as its hard limit allows.
pub fn raise_descriptor_limit() {
    let original = *ORIGINAL.get_or_init(|| getrlimit(Resource::Nofile));
    let raised = Rlimit {
        current: original.maximum,
        ..original
    };
    if let Err(error) = setrlimit(Resource::Nofile, raised) {
        tracing::warn!("Cannot raise the limit on open files: {error}");
    }
}

/// Gives a child the limit that this process started with, before the child starts any program:
/// those that use `select` fail above 1,024.
pub fn restore_descriptor_limit(child: u32) {
    if let Some((child, original)) = Pid::from_raw(child as i32).zip(ORIGINAL.get())
        && let Err(error) = prlimit(Some(child), Resource::Nofile, *original)
    {
        tracing::warn!("Cannot restore a worker's limit on open files: {error}");
    }
}
