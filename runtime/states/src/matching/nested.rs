//! Targets such as `roles:web*`, which name a place in nested data and a pattern for what is there.

use saltern_pattern::fnmatch;
use saltern_value::{Dict, MAX_DEPTH, Value};

use super::{TargetError, invalid, starts_with_regex};

/// How a pattern meets a value. Case never counts.
#[derive(Clone, Copy)]
pub(super) enum Comparison {
    Glob,
    Regex,
    Exact,
}

pub(super) fn matches(
    data: Dict,
    target: &str,
    delimiter: &str,
    comparison: Comparison,
) -> Result<bool, TargetError> {
    if delimiter.is_empty() || !target.contains(delimiter) {
        return Err(invalid(target, format!("write it as key{delimiter}value")));
    }
    Ok(comparison.at_any_split(&data, target, delimiter, 0))
}

impl Comparison {
    /// The pattern may hold the delimiter too, so each place where the path could end is tried.
    fn at_any_split(self, data: &Dict, target: &str, delimiter: &str, depth: usize) -> bool {
        target.rmatch_indices(delimiter).any(|(at, _)| {
            let (path, pattern) = (&target[..at], &target[at + delimiter.len()..]);
            if path == "*" {
                return self.in_dict(data, target, depth);
            }
            match Value::from(data.clone()).traverse(path, delimiter) {
                None => false,
                Some(Value::Dict(dict)) => self.in_dict(&dict, pattern, depth),
                Some(value) => value.one_or_many().iter().any(|item| {
                    let in_dict = |dict| self.in_dict(dict, pattern, depth);
                    item.as_dict().is_some_and(in_dict) || self.is_like(item, pattern)
                }),
            }
        })
    }

    /// A dict matches by a key, by a path below it, or after `*:` by any of its values.
    fn in_dict(self, dict: &Dict, pattern: &str, depth: usize) -> bool {
        if dict.is_empty() || depth > MAX_DEPTH {
            return false;
        }
        let below = pattern.strip_prefix("*:");
        let pattern = below.unwrap_or(pattern);
        let in_value = |value: Value| match &value {
            Value::Dict(dict) => self.in_dict(dict, pattern, depth + 1),
            Value::List(list) => list.iter().any(|item| self.is_like(&item, pattern)),
            _ => self.is_like(&value, pattern),
        };
        pattern == "*"
            || dict.contains(pattern)
            || dict.keys().any(|key| self.is_like(&key, pattern))
            || self.at_any_split(dict, pattern, ":", depth + 1)
            || (below.is_some() && dict.values().any(in_value))
    }

    fn is_like(self, value: &Value, pattern: &str) -> bool {
        let (text, pattern) = (value.to_str().to_lowercase(), pattern.to_lowercase());
        match self {
            Self::Glob => fnmatch(&text, &pattern),
            // A piece of a valid expression, split at a delimiter, need not be one.
            Self::Regex => starts_with_regex(&text, &pattern).unwrap_or(false),
            Self::Exact => text == pattern,
        }
    }
}
