//! `sdb://profile/key`: a value that is kept outside the configuration.

use std::path::Path;

use saltern_value::{Dict, Value, merge};

use crate::files::read_map;

/// Whether `text` names a value instead of being one.
pub fn is_uri(text: &str) -> bool {
    text.starts_with("sdb://")
}

/// The value that `uri` names, where `profile` gives the settings of a profile by its name.
/// As in Salt, a URI with no such profile stands for itself, and a missing key is `None`.
pub fn get(uri: &str, profile: impl Fn(&str) -> Option<Value>) -> Result<Value, String> {
    let parts = uri
        .strip_prefix("sdb://")
        .and_then(|rest| rest.split_once('/'));
    let Some((key, profile)) = parts.and_then(|(name, key)| Some((key, profile(name)?))) else {
        return Ok(uri.into());
    };
    match profile
        .get("driver")
        .map(|driver| driver.to_str())
        .as_deref()
    {
        None => Ok(uri.into()),
        Some("env") => Ok(std::env::var(key).ok().into()),
        Some("yaml") => {
            let merged = Dict::new();
            let merge_lists = profile
                .traverse("merge:merge_list", ":")
                .is_some_and(|it| it.is_true());
            for file in profile
                .get("files")
                .and_then(|files| files.items())
                .unwrap_or_default()
            {
                let (data, _) =
                    read_map(Path::new(&*file.to_str())).map_err(|error| error.to_string())?;
                merge::update(&merged, &data, merge_lists);
            }
            Ok(Value::from(merged).traverse(key, ":").unwrap_or_default())
        }
        Some(other) => Err(format!(
            "{uri}: Saltern has the sdb drivers env and yaml, not {other}"
        )),
    }
}

/// `value` with each URI in it replaced.
pub(crate) fn resolve(value: &Value, options: &Dict) -> Result<Value, String> {
    Ok(match value {
        Value::Str(text) if is_uri(text) => get(text, |name| options.get(name))?,
        Value::List(items) => items
            .iter()
            .map(|item| resolve(&item, options))
            .collect::<Result<_, _>>()?,
        Value::Dict(map) => {
            let entries = map
                .iter()
                .map(|(key, item)| Ok((key, resolve(&item, options)?)));
            entries.collect::<Result<Dict, String>>()?.into()
        }
        other => other.clone(),
    })
}
