//! What a worker logs during an action. It shares standard error with the tenant's log, and is for the
//! daemon's alone.

use std::io::{self, Write};

/// Starts such an entry, which lasts to the end of its line. The log shows this character in no other.
const MARK: char = '\u{1e}';

/// The most bytes of one. A pipe takes that many whole, so nothing can cut its end off from its mark.
const MOST: usize = 4000;

/// A worker's standard error. Each write is an entry.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        if saltern_minion::works_for_owner() {
            let text = String::from_utf8_lossy(entry);
            let line = Vec::from_iter(text.lines().map(str::trim)).join(" ");
            let line = format!("{MARK}{}\n", &line[..line.floor_char_boundary(MOST)]);
            io::stderr().write_all(line.as_bytes())?;
        } else {
            io::stderr().write_all(entry)?;
        }
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Logs the owner's entries among what the worker of `tenant` has `said`, and gives the rest.
pub fn sift(tenant: &str, said: &str) -> String {
    let sift = |line| match str::split_once(line, MARK) {
        Some((rest, entry)) => {
            tracing::warn!("An action of tenant {tenant}: {}", entry.trim_end());
            rest
        }
        None => line,
    };
    said.split_inclusive('\n').map(sift).collect()
}
