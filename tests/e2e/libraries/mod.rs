//! Libraries: Python packages that are installed from wheels and folders, and run in the sandbox.

mod installing;
mod installing_states;
mod wheel;

use libtest_mimic::Trial;

pub use self::wheel::Wheel;

/// The tests of this area.
pub fn trials() -> Vec<Trial> {
    let parts = [
        // One part a line.
        installing::trials,
        installing_states::trials,
    ];
    parts.iter().flat_map(|part| part()).collect()
}
