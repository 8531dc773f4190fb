//! A repository's settings, and a user's.

use std::collections::BTreeMap;

use saltern_sdk::process::Command;
use saltern_sdk::{
    Args, Needs, Outcome, Result, ResultExt, Value, ValueExt, bail, context, function, json, needs,
    state,
};

use crate::repository::{finish, git};

const GET: Needs = needs![
    probe(
        "git",
        "-C",
        "{repo}",
        "config",
        "--local",
        "--null",
        "--get-all",
        "--",
        "**"
    ),
    probe(
        "git",
        "-C",
        "{repo}",
        "config",
        "--local",
        "--null",
        "--get-regexp",
        "--",
        "**"
    ),
    probe(
        "git",
        "config",
        "--global",
        "--null",
        "--get-all",
        "--",
        "**"
    ),
    probe(
        "git",
        "config",
        "--global",
        "--null",
        "--get-regexp",
        "--",
        "**"
    ),
    run_as("{user}"),
];
const SET: Needs = needs![
    change(
        "git",
        "-C",
        "{repo}",
        "config",
        "--local",
        "[--replace-all|--add]",
        "--",
        "{name}",
        "**"
    ),
    change(
        "git",
        "config",
        "--global",
        "[--replace-all|--add]",
        "--",
        "{name}",
        "**",
        when = "global"
    ),
];
const UNSET: Needs = needs![
    change(
        "git",
        "-C",
        "{repo}",
        "config",
        "--local",
        "--unset-all",
        "--",
        "**"
    ),
    change(
        "git",
        "config",
        "--global",
        "--unset-all",
        "--",
        "**",
        when = "global"
    ),
];

/// Each key's values.
type Settings = BTreeMap<String, Vec<String>>;

/// Whose settings.
#[derive(Args)]
pub struct Scope {
    /// The repository's folder.
    #[arg(alias = "cwd")]
    repo: Option<String>,
    /// The user to run git as.
    user: Option<String>,
    /// Use that user's own settings, not a repository's.
    global: bool,
}

impl Scope {
    fn command(&self, words: &[&str]) -> Result<Command<'static>> {
        let git = git(self.user.as_deref());
        let command = match &self.repo {
            _ if self.global => git.args(["config", "--global"]),
            Some(folder) => git.args(["-C", folder, "config", "--local"]),
            None => bail!("Non-global config options require the 'repo' argument to be set"),
        };
        Ok(command.args(words.iter().copied()))
    }

    fn query(&self, action: &str, key: &str, values: Option<&str>) -> Result<Vec<String>> {
        let output = self
            .command(&["--null", action, "--", key])?
            .args(values)
            .output()?;
        // 1 is for a key that is not set.
        if !matches!(output.code(), 0 | 1) {
            bail!("{}", output.stderr_text());
        }
        Ok(String::from_utf8_lossy(&output.stdout)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }

    fn get(&self, key: &str) -> Result<Vec<String>> {
        self.query("--get-all", key, None)
    }

    fn matching(&self, keys: &str, values: Option<&str>) -> Result<Settings> {
        let mut settings = Settings::new();
        for entry in self.query("--get-regexp", keys, values)? {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
            settings.entry(key.into()).or_default().push(value.into());
        }
        Ok(settings)
    }

    fn unset(&self, key: &str, values: Option<&str>) -> Result<()> {
        finish(&self.command(&["--unset-all", "--", key])?.args(values)).map(drop)
    }
}

/// A key and what it should hold.
#[derive(Args)]
pub struct Setting {
    /// The key, such as `user.email`.
    #[arg(alias = "key")]
    name: String,
    /// Its one value.
    value: Option<String>,
    /// Its several values, as a list or between commas.
    multivar: Value,
    #[arg(flatten)]
    scope: Scope,
}

impl Setting {
    fn values(&self) -> Result<Vec<String>> {
        Ok(match (&self.value, &self.multivar) {
            (Some(value), Value::Null) => vec![value.clone()],
            (Some(_), _) => bail!("Only one of 'value' and 'multivar' is permitted"),
            (None, Value::Array(items)) if !items.is_empty() => {
                items.iter().map(Value::to_text).collect()
            }
            (None, Value::Null | Value::Array(_)) => {
                bail!("One of 'value' and 'multivar' is required")
            }
            (None, text) => text.to_text().split(',').map(str::to_owned).collect(),
        })
    }

    fn write(&self) -> Result<()> {
        for (index, value) in self.values()?.iter().enumerate() {
            let action = if index == 0 { "--replace-all" } else { "--add" };
            finish(&self.scope.command(&[action, "--", &self.name, value])?)?;
        }
        Ok(())
    }
}

/// Keys, and some of their values.
#[derive(Args)]
pub struct Selection {
    /// The key. For `git.config_get_regexp` and the state, a regular expression.
    #[arg(alias = "key")]
    name: String,
    /// A regular expression that the values match.
    value_regex: Option<String>,
    #[arg(flatten)]
    scope: Scope,
}

/// Keeps a key at a value, or at several.
#[state(name = "config_set", needs(GET, SET))]
pub fn set_state(args: Setting) -> Result<Outcome> {
    let (name, new) = (&args.name, args.values()?);
    let old = args.scope.get(name)?;
    let key = format!(
        "{}'{name}'",
        if args.scope.global { "Global key " } else { "" }
    );
    let shown = args
        .value
        .as_ref()
        .map_or_else(|| json!(new).repr(), |value| format!("'{value}'"));
    if old == new {
        return Ok(Outcome::succeeded(format!(
            "{key} is already set to {shown}"
        )));
    }
    let (verb, old) = if old.is_empty() {
        ("added as", None)
    } else {
        ("set to", Some(old))
    };
    if context::is_test() {
        return Ok(Outcome::pending(format!("{key} would be {verb} {shown}"))
            .change("old", old)
            .change("new", new));
    }
    args.write().context(format_args!(
        "Failed to set {} to {shown}",
        key.replacen("Global", "global", 1)
    ))?;
    Ok(Outcome::succeeded(format!("{key} was {verb} {shown}"))
        .change(name, json!({"old": old, "new": new})))
}

/// Keeps the keys that match a regular expression unset.
#[state(name = "config_unset", needs(GET, UNSET))]
pub fn unset_state(
    #[arg(flatten)] selection: Selection,
    /// Allow it to remove more than one value of a key.
    all: bool,
) -> Result<Outcome> {
    let Selection {
        name,
        value_regex,
        scope,
    } = &selection;
    let keys = format!("^{}$", name.trim_start_matches('^').trim_end_matches('$'));
    let found = scope.matching(&keys, value_regex.as_deref())?;
    if found.is_empty() {
        return Ok(Outcome::succeeded("No matching keys are set"));
    }
    let several = found.iter().filter(|(_, values)| values.len() > 1);
    let several =
        Vec::from_iter(several.map(|(key, values)| format!("{key} ({})", values.join(", "))));
    if !all && !several.is_empty() {
        let what = match value_regex {
            Some(_) => "Multiple values are matched by value_regex for the following keys",
            None => "Multivar(s) matched by the key expression",
        };
        bail!(
            "{what} (set 'all' to True to force removal): {}",
            several.join("; ")
        );
    }
    let would = format!("{} key(s) would have value(s) unset", found.len());
    let outcome = Outcome::applying(would, "Value(s) successfully unset", || {
        found
            .keys()
            .try_for_each(|key| scope.unset(key, value_regex.as_deref()))
    })?;
    Ok(found.into_iter().fold(outcome, |outcome, (key, values)| {
        outcome.change(key, values)
    }))
}

/// A key's last value, or `None`.
#[function(needs(GET))]
pub fn config_get(
    /// The key.
    key: String,
    #[arg(flatten)] scope: Scope,
    /// Give a list of all its values.
    all: bool,
) -> Result<Value> {
    let values = scope.get(&key)?;
    Ok(if all && !values.is_empty() {
        json!(values)
    } else {
        json!(values.last())
    })
}

/// The keys that match a regular expression, each with its values.
#[function(alias = "config_get_regex", needs(GET))]
pub fn config_get_regexp(args: Selection) -> Result<Settings> {
    args.scope.matching(&args.name, args.value_regex.as_deref())
}

/// Sets a key, and gives its values.
#[function(needs(GET, SET))]
pub fn config_set(args: Setting) -> Result<Vec<String>> {
    args.write()?;
    args.scope.get(&args.name)
}

/// Unsets a key.
#[function(needs(GET, UNSET))]
pub fn config_unset(
    #[arg(flatten)] selection: Selection,
    /// Allow it to remove more than one value.
    all: bool,
) -> Result<bool> {
    let Selection {
        name,
        value_regex,
        scope,
    } = &selection;
    match scope
        .query("--get-all", name, value_regex.as_deref())?
        .len()
    {
        0 => bail!("Key '{name}' does not exist"),
        2.. if !all => {
            bail!("Multiple values exist for key '{name}': set 'all' to True to remove them")
        }
        _ => scope.unset(name, value_regex.as_deref()).map(|()| true),
    }
}
