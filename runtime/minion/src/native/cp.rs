//! `cp`: reading from the file server, and from other sources.

use std::collections::BTreeSet;
use std::path::Path;

use saltern_files::Sources;
use saltern_sandbox::{SourceEntry, SourceKind};
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native, push};
use crate::caller::Caller;
use crate::error::Result;

pub(super) static FUNCTIONS: &[Native] = &[
    native("envs()", "The file server's environments.", |caller, _| {
        Ok(caller.job.files.environments().into())
    })
    .needs(&[]),
    native(
        "list_master(saltenv=, prefix=)",
        "The files of an environment.",
        |caller, args| Ok(files(caller, args)?.collect()),
    )
    .needs(&["source salt://"]),
    native(
        "list_master_dirs(saltenv=, prefix=)",
        "The folders of an environment.",
        list_master_dirs,
    )
    .needs(&["source salt://"]),
    native(
        "list_master_symlinks(saltenv=, prefix=)",
        "The links of an environment, and their targets.",
        list_master_symlinks,
    )
    .needs(&["source salt://"]),
    native(
        "list_states(saltenv=)",
        "The names of an environment's state files.",
        list_states,
    )
    .needs(&["source salt://"]),
    native(
        "get_file_str(path, saltenv=)",
        "A source's text, or False if there is none.",
        |caller, args| {
            let text = sources(caller, args).fetch(&args.text("path", ""), None);
            or_else(
                text.and_then(|source| {
                    Ok(Value::text_or_bytes(&source.content.bytes(&caller.call)?))
                }),
                false,
            )
        },
    )
    .needs(&["source {path}"]),
    native(
        "cache_file(path, saltenv=, verify_ssl=)",
        "Fetches a source, and gives the path of its copy.",
        |caller, args| cache(&sources(caller, args), &args.text("path", "")),
    )
    .needs(&["source {path}"]),
    native(
        "cache_files(paths, saltenv=)",
        "The same as cp.cache_file, for each of a list.",
        |caller, args| {
            let urls = args
                .get("paths")
                .and_then(|paths| Some(paths.as_str()?.split(',').map(Value::from).collect()));
            let urls = urls.unwrap_or_else(|| args.items("paths"));
            urls.iter()
                .map(|url| cache(&sources(caller, args), &url.to_str()))
                .collect()
        },
    )
    .needs(&["source {paths[]|split}"]),
    native(
        "cache_dir(path, saltenv=)",
        "The same as cp.cache_file, for each file below a folder.",
        cache_dir,
    )
    .needs(&["source {path}/**"]),
    native(
        "is_cached(path, saltenv=)",
        "The path of a source's copy, or the empty string.",
        |caller, args| {
            Ok(text_of(
                &sources(caller, args)
                    .cached(&args.text("path", ""))?
                    .unwrap_or_default(),
            ))
        },
    )
    .needs(&["source {path}"]),
    native(
        "hash_file(path, saltenv=)",
        "A source's digest, by the option hash_type.",
        hash_file,
    )
    .needs(&["source {path}"]),
    native(
        "stat_file(path, saltenv=, octal=)",
        "A source's mode.",
        stat_file,
    )
    .needs(&["source {path}"]),
    native(
        "push(path, keep_symlinks=, upload_path=, remove_source=)",
        "Sends a file to the master's cache, if the master has file_recv.",
        push::push,
    )
    .needs(&["read {path}", "write {path} if remove_source"]),
];

fn sources<'a>(caller: &'a Caller, args: &Args) -> Sources<'a> {
    let mut sources = caller.sources();
    sources.saltenv = args.text("saltenv", &caller.saltenv);
    sources.verify_ssl = args.verify_ssl();
    sources
}

/// Salt answers with a value, not an error, where a source is missing.
fn or_else(result: saltern_machine::Result<Value>, missing: impl Into<Value>) -> Result<Value> {
    match result {
        Err(error) if error.is_not_found() => Ok(missing.into()),
        other => Ok(other?),
    }
}

fn text_of(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}

fn entries(caller: &Caller, args: &Args) -> Result<impl Iterator<Item = SourceEntry> + use<>> {
    let prefix = args.text("prefix", "");
    let all = sources(caller, args).list("salt://")?;
    Ok(all
        .into_iter()
        .filter(move |entry| entry.path.starts_with(prefix.trim_matches('/'))))
}

fn files(caller: &Caller, args: &Args) -> Result<impl Iterator<Item = String>> {
    let files = entries(caller, args)?.filter(|entry| matches!(entry.kind, SourceKind::File(_)));
    Ok(BTreeSet::from_iter(files.map(|entry| entry.path)).into_iter())
}

fn list_master_dirs(caller: &Caller, args: &Args) -> Result<Value> {
    let folders =
        entries(caller, args)?.filter(|entry| matches!(entry.kind, SourceKind::Directory));
    Ok(BTreeSet::from_iter(folders.map(|entry| entry.path))
        .into_iter()
        .collect())
}

fn list_master_symlinks(caller: &Caller, args: &Args) -> Result<Value> {
    let link = |entry: SourceEntry| match entry.kind {
        SourceKind::Symlink(target) => Some((entry.path, target)),
        _ => None,
    };
    Ok(entries(caller, args)?
        .filter_map(link)
        .collect::<Dict>()
        .into())
}

fn list_states(caller: &Caller, args: &Args) -> Result<Value> {
    let name = |path: String| {
        Some(
            path.strip_suffix("/init.sls")
                .or(path.strip_suffix(".sls"))?
                .replace('/', "."),
        )
    };
    Ok(BTreeSet::from_iter(files(caller, args)?.filter_map(name))
        .into_iter()
        .collect())
}

fn cache(sources: &Sources, url: &str) -> Result<Value> {
    or_else(sources.cache(url, None).map(|path| text_of(&path)), false)
}

fn cache_dir(caller: &Caller, args: &Args) -> Result<Value> {
    let (mut sources, url) = (sources(caller, args), args.text("path", ""));
    let (folder, saltenv) = url
        .split_once("?saltenv=")
        .unwrap_or((&url, &sources.saltenv));
    let folder = folder.strip_suffix('/').unwrap_or(folder).to_owned();
    sources.saltenv = saltenv.into();
    let files = sources
        .list(&url)?
        .into_iter()
        .filter(|entry| matches!(entry.kind, SourceKind::File(_)));
    files
        .map(|file| cache(&sources, &format!("{folder}/{}", file.path)))
        .collect()
}

fn hash_file(caller: &Caller, args: &Args) -> Result<Value> {
    let name = caller.job.option("hash_type").unwrap_or_default();
    let algorithm = name.to_str().parse()?;
    let digest = sources(caller, args).fetch(&args.text("path", ""), None).and_then(|source| {
        Ok(dict! { "hash_type" => name, "hsum" => source.content.hash(&caller.call, algorithm)? }.into())
    });
    or_else(digest, "")
}

fn stat_file(caller: &Caller, args: &Args) -> Result<Value> {
    let shown = |mode: u32| match args.flag("octal", true) {
        true => Value::from(format!("{:04o}", mode & 0o7777)),
        false => (mode | rustix::fs::FileType::RegularFile.as_raw_mode()).into(),
    };
    let source = sources(caller, args).fetch(&args.text("path", ""), None);
    or_else(
        source.map(|source| source.mode.map(shown).into()),
        Value::None,
    )
}
