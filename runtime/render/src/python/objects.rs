//! The values that templates have and plain data doesn't.

use std::fmt::{self, Formatter};
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_value::{Dict, List, Object, Value};

use super::key;
use crate::error::{Error, ErrorKind, Result};

/// A missing name, key or attribute. It may be stored, passed on and tested with `is defined`.
pub(crate) struct Undefined {
    /// Any other use is an error. Otherwise it is empty and false, and only lookups and sums fail.
    pub strict: bool,
    /// Most are only ever tested, so the words wait until they are needed.
    reason: Box<dyn Fn() -> String + Send + Sync>,
}

impl Undefined {
    pub fn value(strict: bool, reason: impl Fn() -> String + Send + Sync + 'static) -> Value {
        Value::Object(Arc::new(Self {
            strict,
            reason: Box::new(reason),
        }))
    }

    pub fn error(&self) -> Error {
        Error::new(
            ErrorKind::Undefined,
            format_args!("Jinja variable {}", (self.reason)()),
        )
    }
}

impl Object for Undefined {
    fn type_name(&self) -> &'static str {
        "Undefined"
    }

    fn repr(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str("Undefined")
    }

    fn str(&self, _: &mut Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    fn is_true(&self) -> bool {
        false
    }
}

/// What `namespace()` makes: the one thing whose attributes can be assigned.
pub(crate) struct Namespace(pub Dict);

impl Object for Namespace {
    fn type_name(&self) -> &'static str {
        "Namespace"
    }
}

/// A collection that is not a list.
pub(crate) struct View {
    pub kind: ViewKind,
    items: List,
    /// How many items of a generator have been used.
    used: Mutex<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ViewKind {
    /// What `map` and `select` return: always true, and empty once walked.
    Generator,
    Keys,
    Values,
    Items,
    Set,
    Range([i128; 3]),
    /// A pair from `groupby`, whose halves also have names.
    Group,
}

impl ViewKind {
    pub fn of(self, items: impl IntoIterator<Item = Value>) -> Value {
        Value::Object(Arc::new(View {
            kind: self,
            items: items.into_iter().collect(),
            used: Mutex::new(0),
        }))
    }
}

impl View {
    /// A set. Python's have no fixed order; ours keep that of their items.
    pub fn set(items: Vec<Value>) -> Result<Value> {
        let keys: Result<Dict> = items
            .iter()
            .map(|item| Ok((key(item)?, Value::None)))
            .collect();
        Ok(ViewKind::Set.of(keys?.keys()))
    }

    /// All the items, without using up a generator.
    pub fn list(&self) -> &List {
        &self.items
    }

    /// Up to `count` items.
    pub fn take(&self, count: usize) -> Vec<Value> {
        let mut used = self.used.lock();
        let items: Vec<Value> = self.items.snapshot()[*used..]
            .iter()
            .take(count)
            .cloned()
            .collect();
        if self.kind == ViewKind::Generator {
            *used += items.len();
        }
        items
    }
}

impl Object for View {
    fn type_name(&self) -> &'static str {
        match self.kind {
            ViewKind::Generator => "generator",
            ViewKind::Keys => "dict_keys",
            ViewKind::Values => "dict_values",
            ViewKind::Items => "dict_items",
            ViewKind::Set => "set",
            ViewKind::Range(_) => "range",
            ViewKind::Group => "tuple",
        }
    }

    fn repr(&self, out: &mut Formatter<'_>) -> fmt::Result {
        super::print::write_view(self, out)
    }

    fn is_true(&self) -> bool {
        self.kind == ViewKind::Generator || !self.items.is_empty()
    }

    fn as_data(&self) -> Option<Value> {
        Some(match self.kind {
            ViewKind::Group => Value::Tuple(self.items.iter().collect()),
            _ => self.items.copy().into(),
        })
    }
}
