//! Libraries: Python packages that are installed from wheels and folders, and run in the sandbox.

mod authority;
mod cost;
mod installing;
mod installing_states;
mod isolation;
mod kinds;
mod running;
mod services;
mod wheel;

use libtest_mimic::Trial;

pub use self::wheel::Wheel;
use crate::support::{Minion, Program, Result, run};

/// The tests of this area.
pub fn trials() -> Vec<Trial> {
    let parts = [
        // One part a line.
        running::trials,
        authority::trials,
        installing::trials,
        installing_states::trials,
        kinds::trials,
        services::trials,
        cost::trials,
        isolation::trials,
    ];
    parts.iter().flat_map(|part| part()).collect()
}

/// Installs some wheels as the library `name`.
pub fn install(minion: &Minion, name: &str, wheels: &[Wheel]) -> Result<()> {
    let paths = wheels.iter().map(|wheel| wheel.save(&minion.root()));
    let paths = paths.collect::<Result<Vec<_>>>()?;
    let mut command = minion.bare(Program::Saltern);
    command.args(["library", "install", "--yes", "--allow-unsigned", "-c"]);
    run(command.arg(minion.path("conf")).arg(name).args(paths)).map(drop)
}
