//! The choice that `grains.filter_by` and `pillar.filter_by` share.

use saltern_pattern::fnmatch;
use saltern_value::{Value, merge};

use super::Args;
use crate::error::{Error, Result};

/// The entry of `lookup_dict` whose key is a glob that matches `fact`, or one of its items.
///
/// Without `base`, the result is an alias of that entry, and `merge` changes it there too.
/// Formulas depend on that.
pub(super) fn filter_by(fact: Option<Value>, args: &Args) -> Result<Value> {
    let table = args.dict("lookup_dict")?.unwrap_or_default();
    let facts = fact.map_or_else(Vec::new, |fact| fact.one_or_many());
    let entry_for = |fact: &Value| {
        let (_, entry) = table
            .iter()
            .find(|(key, _)| fnmatch(&fact.to_str(), &key.to_str()))?;
        Some(entry).filter(|entry| !entry.is_none())
    };
    let default = args.given("default").unwrap_or_else(|| "default".into());
    let chosen = facts
        .iter()
        .find_map(entry_for)
        .or_else(|| table.get(&default));
    let mut chosen = chosen.unwrap_or_default();

    let base = args
        .get("base")
        .filter(Value::is_true)
        .and_then(|name| table.get(&name));
    match (base, &chosen) {
        (Some(base), Value::None) => chosen = base,
        (Some(Value::Dict(base)), Value::Dict(own)) => {
            let merged = base.deep_copy();
            merge::update(&merged, own, false);
            chosen = merged.into();
        }
        (Some(Value::Dict(_)), _) => {
            return Err(Error::failed(
                "filter_by default and look-up values must both be dictionaries.",
            ));
        }
        _ => {}
    }

    match (args.get("merge").filter(Value::is_true), &chosen) {
        (None, _) => {}
        (Some(extra @ Value::Dict(_)), Value::None) => chosen = extra,
        (Some(Value::Dict(extra)), Value::Dict(own)) => {
            merge::update(own, &extra.deep_copy(), false)
        }
        _ => {
            return Err(Error::failed(
                "filter_by merge argument must be a dictionary.",
            ));
        }
    }
    Ok(chosen)
}
