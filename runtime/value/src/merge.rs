//! Salt's ways of merging one dict into another.
//!
//! As in Salt, what is taken from the second dict is not copied: the result holds aliases of it.

use rustc_hash::FxHashSet;

use crate::{Dict, List, MAX_DEPTH, Value};

/// A merge strategy, as `pillar_source_merging_strategy` and `slsutil.merge` name them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Dicts merge at every level. Also called `smart`.
    #[default]
    Recurse,
    /// A top-level key of the second replaces that of the first, in the first dict too.
    Overwrite,
    /// Top-level keys merge. Below them, only the keys of the second remain.
    Aggregate,
    /// A key of both becomes a list of both values. Keys of the second alone are left out.
    List,
    /// As [`Recurse`](Self::Recurse), but lists never merge.
    None,
}

impl Strategy {
    /// The strategy that Salt knows by `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "smart" | "recurse" => Self::Recurse,
            "overwrite" => Self::Overwrite,
            "aggregate" => Self::Aggregate,
            "list" => Self::List,
            "none" => Self::None,
            _ => return None,
        })
    }
}

/// Merges `source` into `dest` in place, at every level. With `merge_lists`, a list gains the items
/// that it lacks instead of being replaced.
pub fn update(dest: &Dict, source: &Dict, merge_lists: bool) {
    update_within(dest, source, merge_lists, &mut Vec::new());
}

/// `open` holds the pairs being merged, so that dicts that contain themselves come to an end.
fn update_within(dest: &Dict, source: &Dict, merge_lists: bool, open: &mut Vec<(usize, usize)>) {
    let pair = (dest.id(), source.id());
    if open.contains(&pair) {
        return;
    }
    open.push(pair);
    for (key, new) in source.iter() {
        match (dest.get(&key), &new) {
            (Some(Value::Dict(old)), Value::Dict(new)) if open.len() < MAX_DEPTH => {
                update_within(&old, new, merge_lists, open);
            }
            (Some(Value::List(old)), Value::List(new)) if merge_lists => {
                dest.insert(key, union(&old, new));
            }
            _ => {
                dest.insert(key, new);
            }
        }
    }
    open.pop();
}

/// A copy of `old`, then the items of `new` that are not in `old`.
fn union(old: &List, new: &List) -> List {
    #[expect(
        clippy::mutable_key_type,
        reason = "a hash never covers what can change"
    )]
    let present: FxHashSet<Value> = old.iter().collect();
    let added = new.iter().filter(|item| !present.contains(item));
    old.iter()
        .map(|item| item.deep_copy())
        .chain(added)
        .collect()
}

/// A new dict of `first` and then `second`.
pub fn merge(first: &Dict, second: &Dict, strategy: Strategy, merge_lists: bool) -> Dict {
    let recurse = |merge_lists| {
        let merged = first.deep_copy();
        update(&merged, second, merge_lists);
        merged
    };
    match strategy {
        Strategy::Recurse => recurse(merge_lists),
        Strategy::None => recurse(false),
        Strategy::Overwrite => {
            for (key, value) in second.iter().filter(|(key, _)| first.contains(key)) {
                first.insert(key, value);
            }
            recurse(merge_lists)
        }
        Strategy::Aggregate => {
            let merged = first.copy().with_ordered(true);
            merged.update(second);
            merged
        }
        Strategy::List => first
            .iter()
            .map(|(key, old)| match second.get(&key) {
                Some(new) => (key, vec![old, new].into()),
                None => (key, old),
            })
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{dict, list};

    #[test]
    fn each_strategy_gives_salts_result() {
        for (name, merge_lists, expected) in [
            (
                "smart",
                false,
                "{'a': {'x': [2, 3], 'y': 1}, 'b': 1, 'c': 2}",
            ),
            (
                "recurse",
                true,
                "{'a': {'x': [1, 2, 3], 'y': 1}, 'b': 1, 'c': 2}",
            ),
            ("none", true, "{'a': {'x': [2, 3], 'y': 1}, 'b': 1, 'c': 2}"),
            ("overwrite", false, "{'a': {'x': [2, 3]}, 'b': 1, 'c': 2}"),
            ("aggregate", false, "{'a': {'x': [2, 3]}, 'b': 1, 'c': 2}"),
            (
                "list",
                false,
                "{'a': [{'x': [1, 2], 'y': 1}, {'x': [2, 3]}], 'b': 1}",
            ),
        ] {
            let first = dict! { "a" => dict! { "x" => list![1, 2], "y" => 1 }, "b" => 1 };
            let second = dict! { "a" => dict! { "x" => list![2, 3] }, "c" => 2 };
            let strategy = Strategy::from_name(name).unwrap();
            assert_eq!(
                merge(&first, &second, strategy, merge_lists).to_string(),
                expected
            );
        }
    }

    #[test]
    fn an_update_shows_through_aliases_and_ends_on_cycles() {
        let inner = dict! { "x" => 1 };
        let (dest, source) = (
            dict! { "a" => inner.clone() },
            dict! { "a" => dict! { "y" => 2 } },
        );
        for dict in [&dest, &source] {
            dict.insert("left", dict.clone());
            dict.insert("right", dict.clone());
        }
        update(&dest, &source, false);
        assert_eq!(inner, dict! { "x" => 1, "y" => 2 });
    }
}
