//! The WIT's exports: finds a function and converts around it.

use crate::data::from_json;
use crate::host::{log, types};
use crate::manifest::{Module, is_qualified};
use crate::wit::exports::saltern::host::functions::Guest;
use crate::{Error, Map, Outcome, Result};

type Run<T> = fn(&mut Map) -> Result<T>;

/// How to call a function.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Entry {
    Execution(Run<String>),
    /// The state, and its reaction to `watch`.
    State(Run<Outcome>, Option<Run<Outcome>>),
}

/// Implemented by `module!`.
#[doc(hidden)]
pub trait Exports {
    const MODULE: Module;
}

impl<T: Exports> Guest for T {
    fn execute(function: String, arguments: String) -> Result<String> {
        T::MODULE.run(&function, &arguments, |entry| match entry {
            Entry::Execution(run) => Some(run),
            Entry::State(..) => None,
        })
    }

    fn apply(function: String, arguments: String) -> Result<types::Outcome> {
        let outcome = T::MODULE.run(&function, &arguments, |entry| match entry {
            Entry::State(apply, _) => Some(apply),
            Entry::Execution(_) => None,
        });
        outcome?.into_wit()
    }

    fn react(function: String, arguments: String) -> Result<types::Outcome> {
        let outcome = T::MODULE.run(&function, &arguments, |entry| match entry {
            Entry::State(_, react) => react,
            Entry::Execution(_) => None,
        });
        outcome?.into_wit()
    }
}

impl Module {
    fn run<T>(&self, name: &str, arguments: &str, pick: fn(Entry) -> Option<Run<T>>) -> Result<T> {
        std::panic::set_hook(Box::new(|panic| log::report_panic(&panic.to_string())));
        let short = name
            .strip_prefix(self.name)
            .and_then(|rest| rest.strip_prefix('.'));
        let is_it = |own: &&str| {
            if is_qualified(own) {
                *own == name
            } else {
                short == Some(own)
            }
        };
        let run = (self.functions.iter())
            .filter(|function| function.names.iter().any(is_it))
            .find_map(|function| pick(function.entry))
            .ok_or_else(|| Error::NotFound(format!("module {} has no {name}", self.name)))?;
        run(&mut from_json(arguments)?)
    }
}
