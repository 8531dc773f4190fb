//! `sdb://profile/key`: a value that is kept outside the configuration.

use std::fmt;
use std::path::Path;

use saltern_value::{Dict, Value, merge};

use crate::files::read_map;
use crate::{Config, known};

/// A URI, in its parts.
#[derive(Clone, Copy, Debug)]
pub struct Uri<'a> {
    /// The option that has the driver's name and settings.
    pub profile: &'a str,
    /// What the driver is asked for.
    pub key: &'a str,
}

impl<'a> Uri<'a> {
    /// As in Salt, a text that lacks a part is none.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (profile, key) = text.strip_prefix("sdb://")?.split_once('/')?;
        (!key.is_empty()).then_some(Self { profile, key })
    }
}

impl fmt::Display for Uri<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "sdb://{}/{}", self.profile, self.key)
    }
}

/// Whether `text` names a value instead of being one.
pub fn is_uri(text: &str) -> bool {
    text.starts_with("sdb://")
}

/// The name of a profile's driver.
pub fn driver(profile: &Value) -> Option<String> {
    Some(profile.get("driver")?.to_string())
}

/// Whether [`get`] has this driver. Any other is written in Python, and runs only within a job.
pub fn is_built_in(driver: &str) -> bool {
    matches!(driver, "env" | "yaml")
}

/// The value at `uri`, whose `profile` has a built-in driver. A missing key is `None`.
pub fn get(uri: Uri<'_>, profile: &Value) -> Result<Value, String> {
    if driver(profile).is_some_and(|driver| driver == "env") {
        return Ok(std::env::var(uri.key).ok().into());
    }
    let merged = Dict::new();
    let merge_lists = profile
        .traverse("merge:merge_list", ":")
        .is_some_and(|it| it.is_true());
    for file in profile
        .get("files")
        .and_then(|files| files.items())
        .unwrap_or_default()
    {
        let (data, _) = read_map(Path::new(&*file.to_str())).map_err(|error| error.to_string())?;
        merge::update(&merged, &data, merge_lists);
    }
    Ok(Value::from(merged)
        .traverse(uri.key, ":")
        .unwrap_or_default())
}

/// `value` with each URI in it replaced by what `get` gives for it.
pub fn replace<E>(value: &Value, get: &impl Fn(&str) -> Result<Value, E>) -> Result<Value, E> {
    Ok(match value {
        Value::Str(text) if is_uri(text) => get(text)?,
        Value::List(items) => items
            .iter()
            .map(|item| replace(&item, get))
            .collect::<Result<_, _>>()?,
        Value::Dict(map) => {
            let entries = map
                .iter()
                .map(|(key, item)| Ok((key, replace(&item, get)?)));
            entries.collect::<Result<Dict, E>>()?.into()
        }
        other => other.clone(),
    })
}

/// The options that still hold a URI, for a job to resolve.
pub fn waiting(config: &Config) -> Vec<Value> {
    let has_uri = |value: &Value| replace(value, &|_| Err(())).is_err();
    let options = config.set.iter().filter(|(_, value)| has_uri(value));
    options.map(|(name, _)| name).collect()
}

/// `options` with the values of the built-in drivers. As in Salt, a URI with no profile stands for itself.
pub(crate) fn resolve(options: &Dict) -> Result<Dict, String> {
    let resolve = |name: &Value, text: &str| {
        let Some(uri) = Uri::parse(text) else {
            return Ok(text.into());
        };
        let profile = options.get(uri.profile).unwrap_or_default();
        match driver(&profile) {
            Some(driver) if is_built_in(&driver) => get(uri, &profile),
            Some(driver) if known::is_honoured(&name.to_str()) => Err(format!(
                "{uri}: Saltern reads {name} before any Python runs, so it needs the sdb driver env \
                 or yaml, not {driver}"
            )),
            _ => Ok(text.into()),
        }
    };
    let option = |(name, value): (Value, Value)| {
        let value = replace(&value, &|text| resolve(&name, text))?;
        Ok((name, value))
    };
    options.iter().map(option).collect()
}
