//! The kinds of requisite, and how a state names another.

use std::fmt;

use saltern_value::{Str, Value};

/// A way in which one state waits for another.
///
/// They are listed by rising weight. A state moves ahead to meet those that wait for it, and
/// follows the weightier ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum RequisiteKind {
    /// Run if any failed.
    Onfail,
    /// The same as `onfail`.
    OnfailAny,
    /// Run if all failed.
    OnfailAll,
    /// Run if none failed.
    Require,
    /// Run if any succeeded.
    RequireAny,
    /// Run if any made changes.
    Onchanges,
    /// The same as `onchanges`.
    OnchangesAny,
    /// As `require`, and react if any made changes.
    Watch,
    /// As `require_any`, and react if any made changes.
    WatchAny,
    /// Run first, if any is going to make changes.
    Prereq,
}

impl RequisiteKind {
    /// Every kind, in the order in which a state's requisites are resolved.
    pub(crate) const ALL: [Self; 10] = [
        Self::Require,
        Self::RequireAny,
        Self::Watch,
        Self::WatchAny,
        Self::Prereq,
        Self::Onfail,
        Self::OnfailAny,
        Self::OnfailAll,
        Self::Onchanges,
        Self::OnchangesAny,
    ];

    /// Its key in a state.
    pub fn name(self) -> &'static str {
        match self {
            Self::Onfail => "onfail",
            Self::OnfailAny => "onfail_any",
            Self::OnfailAll => "onfail_all",
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Onchanges => "onchanges",
            Self::OnchangesAny => "onchanges_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::Prereq => "prereq",
        }
    }
}

/// Whether an argument is a list of other states, which `extend` adds to instead of replacing.
pub(crate) fn is_requisite(key: &str) -> bool {
    key == "listen" || RequisiteKind::ALL.iter().any(|kind| kind.name() == key)
}

/// The requisite that a key such as `watch_in` gives to the states that it names.
pub(crate) fn reversed(key: &str) -> Option<&str> {
    let plain = key.strip_suffix("_in")?;
    matches!(
        plain,
        "require" | "watch" | "onfail" | "onchanges" | "prereq"
    )
    .then_some(plain)
}

/// The key and value of a dict's first entry: Salt's lists of arguments are made of those.
pub(crate) fn first_entry(item: &Value) -> Option<(Str, Value)> {
    let (key, value) = item.as_dict()?.iter().next()?;
    Some((key.to_str(), value))
}

/// One item of a requisite: `file: /etc/motd`, `sls: web`, or a bare ID or name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Reference {
    /// A module, `sls`, or [`Reference::ANY`].
    pub(crate) scope: Str,
    pub(crate) name: Str,
}

impl Reference {
    /// The scope that takes in every module.
    pub(crate) const ANY: &str = "id";

    /// The scope and the name of an item, whatever type the name has.
    pub(crate) fn split(item: &Value) -> (Str, Value) {
        first_entry(item).unwrap_or_else(|| (Self::ANY.into(), item.clone()))
    }

    /// The items of an `_in` requisite or a `use`, which may also be written as one dict.
    pub(crate) fn list(items: &Value) -> Vec<Self> {
        let entries = match items {
            Value::Dict(dict) => dict
                .iter()
                .map(|(scope, name)| (scope.to_str(), name))
                .collect(),
            Value::None => Vec::new(),
            _ => items.one_or_many().iter().map(Self::split).collect(),
        };
        let entries = entries.into_iter();
        entries
            .map(|(scope, name)| Self {
                scope,
                name: name.to_str(),
            })
            .collect()
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.scope, self.name)
    }
}
