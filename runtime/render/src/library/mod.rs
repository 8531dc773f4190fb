//! The filters, tests and global functions: Jinja's and Salt's, a file to a subject.

mod data;
mod digests;
mod globals;
mod html;
mod machine;
pub(crate) mod network;
mod numbers;
mod patterns;
mod pprint;
mod predicates;
mod query;
mod random;
mod sequences;
mod serializers;
mod sets;
mod text;

pub(crate) use digests::base64_decode;
pub(crate) use globals::{Cycler, global};

use crate::error::{Error, ErrorKind, Result, suggest};
use crate::python::Builtin;

type Entries = &'static [(&'static str, Builtin)];

/// Filters or tests, by name.
pub(crate) struct Table {
    what: &'static str,
    subjects: &'static [Entries],
}

pub(crate) static FILTERS: Table = Table {
    what: "filter",
    subjects: &[
        serializers::FILTERS,
        text::FILTERS,
        sequences::FILTERS,
        data::FILTERS,
        query::FILTERS,
        patterns::FILTERS,
        numbers::FILTERS,
        sets::FILTERS,
        digests::FILTERS,
        network::FILTERS,
        random::FILTERS,
        html::FILTERS,
        machine::FILTERS,
    ],
};

pub(crate) static TESTS: Table = Table {
    what: "test",
    subjects: &[predicates::TESTS, patterns::TESTS],
};

impl Table {
    fn entries(&self) -> impl Iterator<Item = &(&'static str, Builtin)> {
        self.subjects.iter().copied().flatten()
    }

    pub fn find(&self, name: &str) -> Option<Builtin> {
        self.entries()
            .find(|(known, _)| *known == name)
            .map(|(_, function)| *function)
    }

    pub fn require(&self, name: &str) -> Result<Builtin> {
        self.find(name).ok_or_else(|| {
            let hint = suggest(name, self.entries().map(|(name, _)| name));
            let message = format_args!("Jinja syntax error: no {} named '{name}'{hint}", self.what);
            Error::new(ErrorKind::Unsupported, message)
        })
    }
}
