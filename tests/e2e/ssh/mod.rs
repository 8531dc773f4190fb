//! `saltern ssh`, against real sshd in throwaway roots.

mod cost;
mod faults;
mod hostile;
mod logins;
mod operator;
pub mod rig;
mod salt;
mod serving;

use libtest_mimic::Trial;

/// All of them.
pub fn trials() -> Vec<Trial> {
    let parts = [
        // One part a line.
        cost::trials(),
        faults::trials(),
        hostile::trials(),
        logins::trials(),
        operator::trials(),
        salt::trials(),
        serving::trials(),
    ];
    parts.into_iter().flatten().collect()
}
