//! Measures the process's memory, since no count of what was built tells how much of it is kept.

use crate::error::{Error, Result};

/// Fails if the process holds more than `limit` bytes. Without `/proc`, only the time bounds them.
pub(crate) fn check(limit: usize) -> Result<()> {
    match held_memory() {
        Some(bytes) if bytes > limit => Err(Error::limit(
            "jinja_memory",
            format_args!("{limit} bytes"),
            "look for a list that grows without end",
        )),
        _ => Ok(()),
    }
}

/// The bytes that this process holds, apart from the files that it has mapped.
#[expect(clippy::disallowed_methods, reason = "it is the kernel's file")]
pub fn held_memory() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let (_, rest) = status.split_once("RssAnon:")?;
    let kibibytes: usize = rest.split_whitespace().next()?.parse().ok()?;
    kibibytes.checked_mul(1024)
}
