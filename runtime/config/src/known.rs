//! The options of Salt's minion.

use std::sync::LazyLock;

use saltern_formats::json;
use saltern_pattern::nearest;
use saltern_value::Value;

/// One row of `options.tsv`.
pub(crate) struct Known {
    pub(crate) name: &'static str,
    honoured: bool,
    /// Python's names, between bars.
    types: Option<&'static str>,
    /// As JSON. An option with none is absent unless it is set.
    default: Option<&'static str>,
}

/// Sorted by name.
pub(crate) static ALL: LazyLock<Vec<Known>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut cells = line
            .split('\t')
            .map(|cell| Some(cell).filter(|cell| *cell != "-"));
        let (name, honoured) = (cells.next()??, cells.next()?? == "yes");
        Some(Known {
            name,
            honoured,
            types: cells.next()?,
            default: cells.next()?,
        })
    };
    include_str!("options.tsv")
        .lines()
        .skip(1)
        .filter_map(row)
        .collect()
});

pub(crate) fn find(name: &str) -> Option<&'static Known> {
    Some(&ALL[ALL.binary_search_by_key(&name, |known| known.name).ok()?])
}

/// Whether Salt's minion has this option.
pub fn is_known(name: &str) -> bool {
    find(name).is_some()
}

/// Whether Saltern itself acts on this option.
pub fn is_honoured(name: &str) -> bool {
    find(name).is_some_and(|known| known.honoured)
}

impl Known {
    pub(crate) fn default(&self) -> Option<Value> {
        json::parse(self.default?).ok()
    }

    fn takes(&self, value: &Value) -> bool {
        let fits =
            |name: &str| name == value.type_name() || (name == "float" && value.as_int().is_some());
        let is_unset = value.is_none() && self.default().is_none_or(|default| !default.is_true());
        is_unset || self.types.is_none_or(|types| types.split('|').any(fits))
    }
}

/// What is wrong with setting `name` to `value`, if anything. The value may be a password, so it
/// is not quoted.
pub fn objection(name: &str, value: &Value) -> Option<String> {
    let Some(known) = find(name) else {
        let names = ALL.iter().map(|known| known.name);
        let meant = nearest(name, names, ..=(name.len() / 5).min(2))?;
        return Some(format!(
            "'{name}' is not an option. Did you mean '{meant}'?"
        ));
    };
    if known.default().as_ref() == Some(value) || value.as_str().is_some_and(crate::sdb::is_uri) {
        None
    } else if !known.honoured {
        Some(format!(
            "Saltern does not support the option '{name}', so it has no effect"
        ))
    } else if !known.takes(value) {
        let types = known.types.unwrap_or_default().replace('|', " or ");
        Some(format!(
            "'{name}' should be of type {types}, not {}",
            value.type_name()
        ))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_whole_and_sorted() {
        assert_eq!(ALL.len(), include_str!("options.tsv").lines().count() - 1);
        assert!(ALL.is_sorted_by(|a, b| a.name < b.name));
        assert!(
            ALL.iter()
                .all(|known| known.default.is_some() == known.default().is_some())
        );
    }

    #[test]
    fn slips_wrong_types_and_unsupported_options_are_named() {
        let about = |name, value: Value| objection(name, &value).unwrap_or_default();
        assert!(about("file_root", 1.into()).contains("Did you mean 'file_roots'"));
        assert!(about("failhard", "yes".into()).contains("type bool, not str"));
        assert!(about("cython_enable", true.into()).contains("does not support"));
        for (name, value) in [
            ("cython_enable", false),
            ("failhard", true),
            ("roles", true),
        ] {
            assert_eq!(about(name, value.into()), "");
        }
    }
}
