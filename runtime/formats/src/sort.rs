//! Key order for the writers.

use std::cmp::Ordering;

use saltern_value::Value;

/// Sorts entries as Python's `sorted` would. Returns false, and leaves them as they are, unless the
/// keys are all text, all bytes or all numbers.
pub(crate) fn sort_by_key(entries: &mut [(Value, Value)]) -> bool {
    let comparable = |(key, _): &(Value, Value)| {
        !matches!(key, Value::Tuple(_)) && key.compare(&entries[0].0).is_some()
    };
    let sortable = entries.len() < 2 || entries.iter().all(comparable);
    if sortable {
        entries.sort_by(|(a, _), (b, _)| a.compare(b).unwrap_or(Ordering::Equal));
    }
    sortable
}
