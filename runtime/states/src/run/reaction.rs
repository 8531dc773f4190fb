//! A reaction by itself, outside the run that first set it off.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use saltern_value::Dict;

use super::Engine;
use super::call::{Function, Mode, Task};
use crate::plan::Chunk;
use crate::{Errors, Modules, Options};

/// The first of `count` numbers that no other state of this process has. None of them is 0.
pub(super) fn take_numbers(count: usize) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(count as u64, Relaxed)
}

/// Runs what a [`Trigger`](crate::Trigger) gave as its `reaction`, with that state's guards and retries
/// and without its requisites. It counts as set off by `cause`. Gives Salt's result.
pub fn react(
    low: &Dict,
    cause: u64,
    modules: &dyn Modules,
    options: &Options,
) -> Result<Dict, Errors> {
    let chunk = &Chunk::from_low(low)?;
    let task = Task {
        engine: Engine {
            modules,
            options,
            observer: &(),
            rehearsal: None,
        },
        chunk,
        function: Function::find(&chunk.full_function(), modules).into(),
        requisites: Vec::new(),
        number: take_numbers(1),
        causes: vec![cause],
    };
    Ok(task.run(Mode::React).to_dict(chunk, 0, options.utc_offset))
}
