//! Regular expressions.

use saltern_pattern::{Flags, Match, Regex, fnmatch};
use saltern_value::Value;

use super::Entries;
use crate::error::{Error, Result};
use crate::python::{self, Arg, Args, as_str};

pub(super) const FILTERS: Entries = &[
    ("regex_replace", |_, value, args| {
        let [pattern, replacement, ignore_case, multiline] =
            args.bind(["rgx", "val", "ignorecase", "multiline"])?;
        let replaced =
            compile([pattern, ignore_case, multiline])?.sub(replacement.str()?, as_str(value)?, 0);
        replaced.map(Value::from).map_err(Error::evaluation)
    }),
    ("regex_search", |_, value, args| {
        regex(args)?
            .search(as_str(value)?)
            .map(groups)
            .map_err(Error::evaluation)
    }),
    ("regex_match", |_, value, args| match_start(value, args)),
    ("regex_escape", |_, value, args| {
        args.none(saltern_pattern::escape(as_str(value)?))
    }),
    ("check_whitelist_blacklist", |_, value, args| {
        let [allowed, denied] = args.bind(["whitelist", "blacklist"])?;
        let text = as_str(value)?;
        Ok(
            (is_listed(text, &denied)? != Some(true) && is_listed(text, &allowed)? != Some(false))
                .into(),
        )
    }),
];

pub(super) const TESTS: Entries = &[("match", |_, value, args| {
    Ok(match_start(value, args)?.is_true().into())
})];

fn compile([pattern, ignore_case, multiline]: [Arg; 3]) -> Result<Regex> {
    let flags = Flags {
        ignore_case: ignore_case.flag()?,
        multiline: multiline.flag()?,
        ..Flags::default()
    };
    Regex::with_flags(pattern.str()?, flags).map_err(Error::evaluation)
}

fn regex(args: Args) -> Result<Regex> {
    compile(args.bind(["rgx", "ignorecase", "multiline"])?)
}

fn match_start(value: &Value, args: Args) -> Result<Value> {
    regex(args)?
        .match_start(as_str(value)?)
        .map(groups)
        .map_err(Error::evaluation)
}

/// The groups of a match, or the whole of it if there are none.
fn groups(found: Option<Match>) -> Value {
    match found {
        None => Value::None,
        Some(found) if found.groups().len() == 0 => Value::Tuple([found.as_str().into()].into()),
        Some(found) => Value::Tuple(found.groups().map(Value::from).collect()),
    }
}

/// Whether any entry matches as text, a glob or a regular expression. `None` if there are none.
fn is_listed(text: &str, list: &Arg) -> Result<Option<bool>> {
    let Some(list) = list.given().filter(|list| list.is_true()) else {
        return Ok(None);
    };
    let entries = if list.as_str().is_some() {
        vec![list.clone()]
    } else {
        python::iterate(list)?
    };
    let matches = |pattern: &str| {
        text == pattern
            || fnmatch(text, pattern)
            || Regex::new(pattern)
                .and_then(|regex| regex.fullmatch(text))
                .is_ok_and(|found| found.is_some())
    };
    entries
        .iter()
        .try_fold(false, |found, entry| Ok(found || matches(as_str(entry)?)))
        .map(Some)
}
