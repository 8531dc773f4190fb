//! The WIT's exports: finds a function and converts around it.

use serde::Serialize;

use crate::data::{from_json, to_json};
use crate::host::{log, types};
use crate::manifest::Module;
use crate::wit::exports::saltern::host::functions::Guest;
use crate::{Error, Map, Outcome, Result};

type Run<T> = fn(&mut Map) -> Result<T>;

/// How to call a function.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Entry {
    Execution(Run<String>),
    Beacon(Run<String>),
    /// The state, and its reaction to `watch`.
    State(Run<Outcome>, Option<Run<Outcome>>),
}

/// A function's names, and how to call it.
pub type Route = (&'static [&'static str], Entry);

/// Implemented by `module!`.
#[doc(hidden)]
pub trait Exports {
    /// For the manifest. Only constants use it, so its texts take up none of an instance's memory.
    const MODULE: Module;
    const ROUTES: &'static [Route];
}

impl<T: Exports> Guest for T {
    fn execute(function: String, arguments: String) -> Result<String> {
        run::<T, _>(&function, &arguments, |entry| match entry {
            Entry::Execution(run) | Entry::Beacon(run) => Some(run),
            Entry::State(..) => None,
        })
    }

    fn apply(function: String, arguments: String) -> Result<types::Outcome> {
        let outcome = run::<T, _>(&function, &arguments, |entry| match entry {
            Entry::State(apply, _) => Some(apply),
            Entry::Execution(_) | Entry::Beacon(_) => None,
        });
        outcome?.into_wit()
    }

    fn react(function: String, arguments: String) -> Result<types::Outcome> {
        let outcome = run::<T, _>(&function, &arguments, |entry| match entry {
            Entry::State(_, react) => react,
            Entry::Execution(_) | Entry::Beacon(_) => None,
        });
        outcome?.into_wit()
    }
}

/// What a beacon gave, as a list.
#[doc(hidden)]
pub fn to_events(events: impl IntoIterator<Item = impl Serialize>) -> Result<String> {
    to_json(&Vec::from_iter(events))
}

fn run<M: Exports, T>(name: &str, arguments: &str, pick: fn(Entry) -> Option<Run<T>>) -> Result<T> {
    std::panic::set_hook(Box::new(|panic| log::report_panic(&panic.to_string())));
    let module = const { M::MODULE.name };
    let short = (name.strip_prefix(module)).and_then(|rest| rest.strip_prefix('.'));
    // A function's own name is either full, or without the module's.
    let is_it = |own: &&str| *own == name || short == Some(own);
    let run = (M::ROUTES.iter())
        .filter(|(names, _)| names.iter().any(is_it))
        .find_map(|(_, entry)| pick(*entry))
        .ok_or_else(|| Error::NotFound(format!("module {module} has no {name}")))?;
    run(&mut from_json(arguments)?)
}
