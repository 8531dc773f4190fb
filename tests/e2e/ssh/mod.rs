//! `saltern ssh`, against real sshd in throwaway roots.

mod faults;
mod hostile;
mod logins;
pub mod rig;
mod serving;

use libtest_mimic::Trial;

/// All of them.
pub fn trials() -> Vec<Trial> {
    let parts = [
        // One part a line.
        faults::trials(),
        hostile::trials(),
        logins::trials(),
        serving::trials(),
    ];
    parts.into_iter().flatten().collect()
}
