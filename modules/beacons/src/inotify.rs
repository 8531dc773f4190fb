//! Changes to files.

use saltern_sdk::regex::{Regex, glob_matches};
use saltern_sdk::{Arg, Args, Map, Result, ResultExt, Value, ValueExt};
use saltern_sdk::{bail, beacon, file, json, run};

/// How one path is watched.
#[derive(Args)]
struct Watch {
    mask: Option<Vec<String>>,
    recurse: bool,
    auto_add: bool,
    exclude: Vec<Value>,
}

/// Reports each change to the files and folders, under the tag of the one that saw it.
#[beacon(needs(read("{files[]}/**")))]
pub fn inotify(
    /// By path: `mask`, a list of inotify's events, by default create, delete and modify; `recurse`;
    /// `auto_add`, for folders that appear later; and `exclude`, a list of prefixes, globs and
    /// `{PATTERN: {regex: true}}`.
    files: Option<Map>,
    /// Report equal changes of one poll once.
    coalesce: bool,
) -> Result<Vec<Value>> {
    let Some(files) = files else {
        bail!("Configuration for inotify beacon must include files.");
    };
    let mut watches = Vec::new();
    for (path, options) in files {
        let watch = Map::from_value(options).and_then(|mut options| Watch::take(&mut options));
        watches.push((watch.context(&path)?, path));
    }
    let (mut events, mut errors) = (Vec::new(), Vec::new());
    for (watch, path) in &watches {
        match watch.events(path) {
            Ok(found) => events.extend(found),
            Err(error) => errors.push(error),
        }
    }
    // The changes have been taken, and a path that cannot be watched will fail the next poll too.
    if let Some(error) = errors.pop().filter(|_| events.is_empty()) {
        return Err(error);
    }
    if coalesce {
        let mut seen = std::collections::HashSet::new();
        events.retain(|event| seen.insert(event.to_string()));
    }
    Ok(events)
}

impl Watch {
    fn events(&self, path: &str) -> Result<Vec<Value>> {
        let usual = || ["create", "delete", "modify"].map(String::from).into();
        let mut mask = self.mask.clone().unwrap_or_else(usual);
        let has = |flag: &str| mask.iter().any(|name| name == flag);
        let is_oneshot = has("oneshot");
        if has("onlydir") && !file::is_directory(path)?
            || is_oneshot && run::get(path)? == Some(true)
        {
            return Ok(Vec::new());
        }
        mask.retain(|name| !matches!(&**name, "excl_unlink" | "oneshot" | "onlydir"));
        let mut events = Vec::new();
        for change in file::changes(path, &mask, self.recurse, self.auto_add)? {
            if self.excludes(&change.path)? {
                continue;
            }
            let folder = if change.is_directory { "|IN_ISDIR" } else { "" };
            events.push(json!({
                "tag": saltern_sdk::path::normalize(&change.watched),
                "path": saltern_sdk::path::normalize(&change.path),
                "change": format!("IN_{}{folder}", change.event.to_uppercase()),
            }));
            if is_oneshot {
                run::set(path, true)?;
                break;
            }
        }
        Ok(events)
    }

    fn excludes(&self, path: &str) -> Result<bool> {
        for rule in &self.exclude {
            let entry = rule.as_object().and_then(|map| map.iter().next());
            let pattern = entry.map_or_else(|| rule.to_text(), |(pattern, _)| pattern.clone());
            let matches = match entry {
                Some((_, options)) if options["regex"].is_true() => {
                    Regex::new(&pattern)?.is_match(path)?
                }
                _ if pattern.contains('*') => glob_matches(&pattern, path),
                _ => path.starts_with(&pattern),
            };
            if matches {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
