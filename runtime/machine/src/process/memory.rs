//! A bound on the memory of a job that has a process to itself.

use std::io;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The limit before [`limit_memory`], and the bytes that it set.
static LIMITS: OnceLock<(Rlimit, u64)> = OnceLock::new();

/// Bounds the heap of this process, and of each of a tenant's programs that it starts. The host's own
/// programs stay unbounded: a package manager that runs out of memory halfway harms everyone.
pub fn limit_memory(bytes: u64) -> io::Result<()> {
    let before = getrlimit(Resource::Data);
    let bytes = bytes.min(before.maximum.unwrap_or(u64::MAX));
    LIMITS.get_or_init(|| (before, bytes));
    Ok(setrlimit(
        Resource::Data,
        Rlimit {
            current: Some(bytes),
            ..before
        },
    )?)
}

/// The limit that a child must set for itself, if any. A tenant's cannot raise it again.
pub(super) fn for_child(is_tenants: bool) -> Option<Rlimit> {
    let &(before, bytes) = LIMITS.get()?;
    let fixed = Rlimit {
        current: Some(bytes),
        maximum: Some(bytes),
    };
    Some(if is_tenants { fixed } else { before })
}
