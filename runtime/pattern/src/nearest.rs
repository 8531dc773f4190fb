//! What a misspelt name was meant to be.

use std::ops::RangeBounds;

/// The first of the `names` that are fewest slips from `wanted`, among those whose number of slips is
/// `tolerated`. A slip is a letter that is added, dropped, changed, or swapped with the next.
pub fn nearest<Name: AsRef<str>>(
    wanted: &str,
    names: impl IntoIterator<Item = Name>,
    tolerated: impl RangeBounds<usize>,
) -> Option<Name> {
    let scored = names
        .into_iter()
        .map(|name| (strsim::osa_distance(wanted, name.as_ref()), name));
    let (_, name) = scored
        .filter(|(slips, _)| tolerated.contains(slips))
        .min_by_key(|(slips, _)| *slips)?;
    Some(name)
}
