//! The `environ` module: the variables that the job's programs inherit.

use saltern_sdk::{
    Arg, Args, Map, Needs, Outcome, Result, Value, ValueExt, bail, context, function, log, module,
    needs, process, state,
};

module! {
    /// Reads and sets the variables of the programs that this job starts. They end with the job.
    name = "environ",
    functions = [keep, setenv, setval, get, has_value, item, items],
}

const CLEAR: Needs = needs![environment("*", when = "clear_all")];

#[derive(Args)]
struct Options {
    /// Let `False` unset a variable, instead of emptying it.
    false_unsets: bool,
    /// Treat every variable that is not given as if it were `False`.
    clear_all: bool,
    /// Has no effect but a warning: no job changes the variables of later ones.
    update_minion: bool,
}

impl Options {
    /// Each variable with the text that it should have, or `None` to unset it.
    fn wanted(&self, given: &Map) -> Result<Map> {
        if self.update_minion {
            log::warning("update_minion has no effect: the variables end with this job");
        }
        let others = items()
            .into_iter()
            .filter(|(name, _)| self.clear_all && !given.contains_key(name));
        let all = others
            .map(|(name, _)| (name, false.into()))
            .chain(given.clone());
        let settle = |(name, value): (String, Value)| match value {
            Value::String(_) => Ok((name, value)),
            Value::Bool(false) if self.false_unsets => Ok((name, Value::Null)),
            Value::Bool(false) => Ok((name, "".into())),
            _ => bail!(
                "The value of {name} must be a string or False: put {} in quotes",
                value.repr()
            ),
        };
        all.map(settle).collect()
    }
}

fn set(variables: &Map) -> Result<()> {
    variables
        .iter()
        .try_for_each(|(name, value)| process::set_variable(name, value.as_str()))
}

/// Sets variables for the states that follow.
#[state(name = "setenv", needs(CLEAR, environment("{name}", "{value[]}")))]
fn keep(
    /// The variable, unless `value` is a map.
    name: String,
    /// Its text, `False`, or a map of variables.
    value: Value,
    #[arg(flatten)] options: Options,
) -> Result<Outcome> {
    let wanted = options.wanted(&match value {
        Value::String(_) | Value::Bool(false) => Map::from_iter([(name, value)]),
        Value::Object(_) => Map::from_value(value)?,
        _ => bail!("Environ value must be string, dict or False"),
    })?;
    let current = items();
    let mut changes = wanted.clone();
    changes.retain(|name, value| current.get(name).unwrap_or(&Value::Null) != value);
    // As in Salt, a dry run succeeds although it has changes: the machine would stay as it is.
    Ok(match (context::is_test(), changes.is_empty()) {
        (true, true) => {
            Outcome::succeeded("Environ values are already set with the correct values")
        }
        (true, false) => Outcome::succeeded("Environ values will be changed").with_changes(changes),
        (false, true) => {
            Outcome::succeeded("Environ values were already set with the correct values")
        }
        (false, false) => {
            set(&changes)?;
            Outcome::succeeded("Environ values were set").with_changes(wanted)
        }
    })
}

/// Sets several variables, and gives their new values.
#[function(needs(CLEAR, environment("{environ[]}")))]
fn setenv(
    /// Each variable, with its text or `False`.
    environ: Map,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    let wanted = options.wanted(&environ)?;
    set(&wanted).map(|()| wanted)
}

/// Sets one variable, and gives its new value.
#[function(needs(environment("{key}")))]
fn setval(
    /// The variable.
    key: String,
    /// Its text, or `False`.
    val: Value,
    /// Let `False` unset it, instead of emptying it.
    false_unsets: bool,
) -> Result<Value> {
    let options = Options {
        false_unsets,
        clear_all: false,
        update_minion: false,
    };
    Ok(setenv(Map::from_iter([(key, val)]), options)?
        .into_values()
        .next()
        .unwrap_or_default())
}

/// A variable's value.
#[function(needs(environment("{key}")))]
fn get(
    /// The variable.
    key: String,
    /// What to give if it is not set.
    #[arg(default = "")]
    default: Value,
) -> Value {
    items().swap_remove(&key).unwrap_or(default)
}

/// Whether a variable is set.
#[function(needs(environment("{key}")))]
fn has_value(
    /// The variable.
    key: String,
    /// The text that it must have.
    value: Value,
) -> bool {
    items()
        .get(&key)
        .is_some_and(|found| value.is_null() || *found == value)
}

/// Some variables, with their values.
#[function(needs(environment("{keys[]}")))]
fn item(
    /// A variable, or a list of them.
    keys: Vec<String>,
    /// What to give for one that is not set.
    #[arg(default = "")]
    default: Value,
) -> Map {
    let current = items();
    keys.iter()
        .map(|key| (key.clone(), current.get(key).unwrap_or(&default).clone()))
        .collect()
}

/// Every variable that the policy lets the job see.
#[function(needs(environment("*")))]
fn items() -> Map {
    process::variables()
        .into_iter()
        .map(|(name, value)| (name, value.into()))
        .collect()
}
