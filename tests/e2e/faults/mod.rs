//! Crashes, a failing machine and awkward input. `docs/robustness.md` has the promises.

mod injected;
mod limits;
mod machine;
mod saved;
mod text;

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Minion, Program};
pub use machine::with_own_mounts;

pub fn trials() -> Vec<Trial> {
    let areas = [
        injected::trials,
        limits::trials,
        machine::trials,
        saved::trials,
        text::trials,
    ];
    areas.into_iter().flat_map(|area| area()).collect()
}

/// Applies `main.sls` through a program, such as `strace`, that runs the rest of its arguments.
pub fn apply_under(minion: &Minion, program: &str, arguments: &[&str]) -> Command {
    let saltern = minion.command(Program::Saltern);
    let mut command = minion.program(program);
    command
        .args(arguments)
        .arg(saltern.get_program())
        .args(saltern.get_args())
        .args(["--out=json", "--retcode-passthrough", "state.apply", "main"]);
    command
}
