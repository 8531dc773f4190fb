//! Salt's forms for what a transaction did.

use saltern_sdk::pkg::{Change, Report};
use saltern_sdk::{Error, Map, Outcome, Result, Value, json};

/// One package's entry in `changes`.
pub fn transition(old: &str, new: &str) -> Value {
    json!({ "old": old, "new": new })
}

pub fn changes(changes: &[Change]) -> Map {
    let entry = |Change { name, old, new }: &Change| {
        (
            name.clone(),
            transition(
                old.as_deref().unwrap_or_default(),
                new.as_deref().unwrap_or_default(),
            ),
        )
    };
    changes.iter().map(entry).collect()
}

/// The changes of one or more transactions, and the manager's reason if one failed.
#[derive(Default)]
pub struct Done {
    pub changes: Map,
    pub problem: Option<String>,
}

impl Done {
    /// Adds a transaction that was `doing` something, such as "installing".
    pub fn add(&mut self, report: Report, doing: &str) {
        self.changes.extend(changes(&report.changes));
        if let Some(reason) = report.failure {
            let reason = reason.replace('\n', "\n      ");
            self.problem = Some(format!(
                "Problem encountered {doing} package(s). Additional info follows:\n\nerrors:\n    - {reason}"
            ));
        }
    }

    pub fn of(report: Report, doing: &str) -> Self {
        let mut done = Self::default();
        done.add(report, doing);
        done
    }

    /// A state's outcome, if it failed.
    pub fn failure(&self) -> Option<Outcome> {
        self.problem
            .as_ref()
            .map(|problem| Outcome::failed(problem).with_changes(self.changes.clone()))
    }

    /// An execution function's return.
    pub fn into_result(self) -> Result<Map> {
        match self.problem {
            Some(problem) if self.changes.is_empty() => Err(Error::Failed(problem)),
            Some(problem) => Err(Error::Failed(format!(
                "{problem}\nchanges: {}",
                Value::from(self.changes)
            ))),
            None => Ok(self.changes),
        }
    }
}

/// `a, b, c`.
pub fn join(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items
        .into_iter()
        .map(|item| item.as_ref().to_owned())
        .collect::<Vec<_>>()
        .join(", ")
}

/// As [`join`], in alphabetical order.
pub fn join_sorted(items: impl IntoIterator<Item = impl AsRef<str> + Ord>) -> String {
    join(items.into_iter().collect::<std::collections::BTreeSet<_>>())
}

/// The one value of a query for one name, and otherwise the map.
pub fn one_or_all(map: Map) -> Value {
    if map.len() > 1 {
        map.into()
    } else {
        map.into_values().next().unwrap_or_else(|| "".into())
    }
}
