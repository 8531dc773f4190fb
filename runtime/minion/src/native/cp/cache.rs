//! The functions of `cp` that fill the cache.

use saltern_files::Sources;
use saltern_pattern::{Regex, fnmatch};
use saltern_sandbox::{Checksum, SourceEntry, SourceKind};
use saltern_value::{Value, dict};

use super::{or_else, sources, text_of};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::native::Args;

fn cache(sources: &Sources, url: &str, expected: Option<&Checksum>) -> Result<Value> {
    or_else(sources.cache(url, expected).map(|it| text_of(&it)), false)
}

pub(super) fn file(caller: &Caller, args: &Args) -> Result<Value> {
    let (sources, url) = (sources(caller, args), args.text("path", ""));
    let is_download = url.starts_with("http://") || url.starts_with("https://");
    let Some(hash) = args
        .get("source_hash")
        .filter(|it| is_download && it.is_true())
    else {
        return cache(&sources, &url, None);
    };
    let named = dict! { "source" => url.clone(), "source_hash" => hash };
    let in_saltenv = Caller {
        saltenv: sources.saltenv.clone(),
        ..caller.clone()
    };
    let sum = in_saltenv.execute("file.get_source_sum", &[], &named)?;
    let part = |key: &str| sum.get(key).unwrap_or_default().to_str();
    let expected = Checksum {
        algorithm: part("hash_type").parse()?,
        digest: part("hsum").to_string(),
    };
    cache(&sources, &url, Some(&expected))
}

pub(super) fn files(caller: &Caller, args: &Args) -> Result<Value> {
    let listed = |paths: Value| Some(paths.as_str()?.split(',').map(Value::from).collect());
    let urls = args.get("paths").and_then(listed);
    let urls = urls.unwrap_or_else(|| args.items("paths"));
    urls.iter()
        .map(|url| cache(&sources(caller, args), &url.to_str(), None))
        .collect()
}

pub(super) fn folder(caller: &Caller, args: &Args, url: &str) -> Result<Value> {
    let mut sources = sources(caller, args);
    let (folder, saltenv) = url
        .split_once("?saltenv=")
        .unwrap_or((url, &sources.saltenv));
    let folder = format!("{}/", folder.strip_suffix('/').unwrap_or(folder));
    sources.saltenv = saltenv.into();
    let entries = sources.list(url)?;
    let mut copies = Vec::new();
    for entry in entries
        .iter()
        .filter(|it| matches!(it.kind, SourceKind::File(_)))
    {
        let url = format!("{folder}{}", entry.path);
        // As in Salt, the patterns are for the whole path on the file server.
        let path = url.trim_start_matches("salt://");
        if fits(args, "include_pat", path)? != Some(false)
            && fits(args, "exclude_pat", path)? != Some(true)
        {
            copies.push(cache(&sources, &url, None)?);
        }
    }
    let is_empty = |entry: &&SourceEntry| {
        let holds = |other: &SourceEntry| {
            other
                .path
                .strip_prefix(&entry.path)
                .is_some_and(|rest| rest.starts_with('/'))
        };
        matches!(entry.kind, SourceKind::Directory) && !entries.iter().any(holds)
    };
    if args.flag("include_empty", false) {
        for entry in entries.iter().filter(is_empty) {
            copies.push(text_of(
                &sources.cache_folder(&format!("{folder}{}", entry.path))?,
            ));
        }
    }
    Ok(copies.into())
}

/// Whether `path` fits any of an argument's patterns, if it has some.
fn fits(args: &Args, argument: &str, path: &str) -> Result<Option<bool>> {
    let Some(patterns) = args.get(argument).filter(Value::is_true) else {
        return Ok(None);
    };
    for pattern in patterns.one_or_many().iter().map(Value::to_str) {
        let found = match pattern.strip_prefix("E@") {
            Some(regex) => Regex::new(regex).and_then(|regex| Ok(regex.search(path)?.is_some())),
            None => Ok(fnmatch(path, &pattern)),
        };
        if found.map_err(|error| Error::Arguments(format!("Invalid {argument}: {error}")))? {
            return Ok(Some(true));
        }
    }
    Ok(Some(false))
}

pub(super) fn find(caller: &Caller, args: &Args) -> Result<Value> {
    let (sources, url) = (sources(caller, args), args.text("path", ""));
    let copy = match url.starts_with('/') {
        true => sources.cached_local(&url)?,
        false => sources.cached(&url)?,
    };
    Ok(text_of(&copy.unwrap_or_default()))
}
