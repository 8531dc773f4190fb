//! `cp`: reading from the file server, and from other sources.

mod cache;

use std::collections::BTreeSet;
use std::path::Path;

use saltern_files::Sources;
use saltern_policy::{Capability, Request};
use saltern_render::Source;
use saltern_sandbox::{SourceEntry, SourceKind};
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native, push};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::templates::Templates;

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
        "cache_file(path, saltenv=, source_hash=, verify_ssl=, use_etag=)",
        "Fetches a source, and gives the path of its copy. A download must fit its source_hash, \
         and is not repeated if the copy does. use_etag saves no download.",
        cache::file,
    )
    .needs(&["source {path}", "source {source_hash}"]),
    native(
        "cache_files(paths, saltenv=)",
        "The same as cp.cache_file, for each of a list.",
        cache::files,
    )
    .needs(&["source {paths[]|split}"]),
    native(
        "cache_dir(path, saltenv=, include_empty=, include_pat=, exclude_pat=)",
        "The same as cp.cache_file, for each file below a folder. A pattern is a glob, or E@ and a \
         regular expression.",
        |caller, args| cache::folder(caller, args, &args.text("path", "")),
    )
    .needs(&["source {path}/**"]),
    native(
        "cache_master(saltenv=)",
        "The same as cp.cache_file, for each file of an environment.",
        |caller, args| cache::folder(caller, args, "salt://"),
    )
    .needs(&["source salt://**"]),
    native(
        "cache_local_file(path)",
        "Copies a file of this machine into the cache, and gives the path of its copy.",
        |caller, args| {
            let copy = sources(caller, args).cache_local(&args.text("path", ""));
            or_else(copy.map(|path| text_of(&path)), "")
        },
    )
    .needs(&["read {path}"]),
    native(
        "cache_dest(url, saltenv=)",
        "The path that a source's copy would have.",
        |caller, args| {
            Ok(text_of(
                &sources(caller, args).destination(&args.text("url", ""))?,
            ))
        },
    )
    .needs(&["source {url}"]),
    native(
        "list_minion(saltenv=)",
        "The paths of the cached files of an environment, and of this machine.",
        |caller, args| {
            Ok(sources(caller, args)
                .copies()?
                .iter()
                .map(|it| text_of(it))
                .collect())
        },
    )
    .needs(&["source salt://"]),
    native(
        "is_cached(path, saltenv=)",
        "The path of a source's copy, or the empty string.",
        cache::find,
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
    native(
        "push_dir(path, glob=, upload_path=)",
        "The same as cp.push, for each file below a folder whose name fits glob.",
        push::push_dir,
    )
    .needs(&["read {path}/**"]),
];

/// Gives `template` the meaning that it has for a copy, whichever module makes that.
pub(crate) fn settle_template(caller: &Caller, function: &str, values: &Dict) -> Result<()> {
    match function {
        "cp.get_file" | "cp.get_dir" => return render_paths(caller, values),
        // To call it is to ask for a template.
        "cp.get_template" if !values.get("template").is_some_and(|it| it.is_true()) => {
            values.insert("template", "jinja");
        }
        _ => {}
    }
    Ok(())
}

/// Renders the paths of a copy that has `template`, as its caller. This comes before the call, since its
/// grant is bound to the paths.
fn render_paths(caller: &Caller, values: &Dict) -> Result<()> {
    let Some(engine) = values.remove("template").filter(Value::is_true) else {
        return Ok(());
    };
    if engine != "jinja" {
        return Err(Error::Arguments(format!(
            "Attempted to render file paths with unavailable engine {engine}"
        )));
    }
    if !caller.call.grant().is_author() {
        caller.call.check(&Request::bare(Capability::Render))?;
    }
    let args = Args(values.clone());
    let saltenv = args.text("saltenv", &caller.saltenv);
    let templates = Templates::new(caller, &*caller.job.files);
    for key in ["path", "dest"] {
        let text = Source::new(format!("<{key}>"), args.text(key, "").as_bytes());
        let context = templates.context(&saltenv, &Dict::new());
        values.insert(key, caller.job.renderer()?.render_text(&text, &context)?);
    }
    Ok(())
}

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
