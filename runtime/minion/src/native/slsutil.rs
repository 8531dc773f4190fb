//! `slsutil`: tools for templates.

use saltern_render::Source;
use saltern_value::merge::{self, Strategy};
use saltern_value::{Dict, Value};

use super::defaults::mergeable;
use super::{Args, Native, native, pure, serializers};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::templates::Templates;

pub(super) static FUNCTIONS: &[Native] = &[
    pure(
        "update(dest, upd, recursive_update=, merge_lists=)",
        "Merges upd into dest, in place.",
        update,
    ),
    pure(
        "merge(obj_a, obj_b, strategy=, renderer=, merge_lists=)",
        "Merges two maps into a new one.",
        |_, args| {
            merged(
                &mergeable(&args.value("obj_a"))?,
                &args.value("obj_b"),
                args,
            )
            .map(Value::from)
        },
    ),
    pure(
        "merge_all(lst, strategy=, renderer=, merge_lists=)",
        "Merges a list of maps, in order.",
        |_, args| {
            args.items("lst")
                .iter()
                .try_fold(Dict::new(), |all, next| merged(&all, next, args))
                .map(Value::from)
        },
    ),
    pure(
        "serialize(serializer, obj, **options)",
        "Writes data as yaml, json, toml, configparser or msgpack.",
        |_, args| {
            serializers::serialize(
                &args.text("serializer", ""),
                &args.value("obj"),
                args.dict("options")?.unwrap_or_default(),
            )
        },
    ),
    pure(
        "deserialize(serializer, stream_or_string)",
        "Reads what slsutil.serialize writes.",
        |caller, args| {
            serializers::deserialize(
                &args.text("serializer", ""),
                &args.value("stream_or_string"),
                caller.memory_left(),
            )
        },
    ),
    pure(
        "merge_serialized(serializer, stream_or_string, obj, **options)",
        "Merges obj into a document, whose other values keep their meaning. Gives the `old` and the `new` data that differ, and the new `text` if any does.",
        |caller, args| {
            serializers::merge(
                &args.text("serializer", ""),
                &args.value("stream_or_string"),
                &args.value("obj"),
                args.dict("options")?.unwrap_or_default(),
                caller.memory_left(),
            )
        },
    ),
    pure(
        "boolstr(value, true=, false=)",
        "One of two words, by the value's truth.",
        |_, args| {
            let word = if args.flag("value", false) {
                "true"
            } else {
                "false"
            };
            Ok(args.given(word).unwrap_or_else(|| word.into()))
        },
    ),
    pure(
        "banner(width=, commentchar=, borderchar=, blockstart=, blockend=, title=, text=, newline=)",
        "A boxed comment that says that a file is managed.",
        banner,
    ),
    native(
        "renderer(path=, string=, default_renderer=, **variables)",
        "Renders a source or a string, through the renderers that its shebang names.",
        renderer,
    ),
    native(
        "file_exists(path, saltenv=)",
        "Whether the file server has this file.",
        |caller, args| is_file(caller, args, &args.text("path", "")).map(Value::from),
    ),
    native(
        "dir_exists(path, saltenv=)",
        "Whether the file server has something in this folder.",
        |caller, args| is_folder(caller, args, &args.text("path", "")).map(Value::from),
    ),
    native(
        "path_exists(path, saltenv=)",
        "Whether the file server has this file or folder.",
        |caller, args| exists(caller, args, &args.text("path", "")).map(Value::from),
    ),
    native(
        "findup(startpath, filenames, saltenv=)",
        "The nearest of these files on the file server, in a folder or one above it.",
        findup,
    ),
];

fn update(_: &Caller, args: &Args) -> Result<Value> {
    let (dest, source) = (
        mergeable(&args.value("dest"))?,
        mergeable(&args.value("upd"))?,
    );
    if args.flag("recursive_update", true) {
        merge::update(&dest, &source, args.flag("merge_lists", false));
    } else {
        dest.update(&source);
    }
    Ok(dest.into())
}

fn merged(first: &Dict, second: &Value, args: &Args) -> Result<Dict> {
    let name = args.text("strategy", "smart");
    let strategy = Strategy::from_name(&name).unwrap_or_else(|| {
        tracing::warn!("There is no merge strategy '{name}', so recurse is used");
        Strategy::Recurse
    });
    Ok(merge::merge(
        first,
        &mergeable(second)?,
        strategy,
        args.flag("merge_lists", false),
    ))
}

fn renderer(caller: &Caller, args: &Args) -> Result<Value> {
    let variables = args.dict("variables")?.unwrap_or_default();
    let saltenv = variables
        .get("saltenv")
        .map_or_else(|| "base".into(), |name| name.to_str());
    let given = |name| {
        args.get(name)
            .filter(Value::is_true)
            .map(|text| text.to_str())
    };
    let source = match (given("path"), given("string")) {
        (None, Some(text)) => Source::new("<string>", &*text),
        (Some(url), None) => {
            let mut sources = caller.sources();
            sources.saltenv = saltenv.clone();
            sources.latest_text(&url)?
        }
        _ => return Err(Error::Arguments("Give either path or string".into())),
    };
    let (templates, pipeline) = (
        Templates::new(caller, &*caller.job.files),
        args.text("default_renderer", "jinja|yaml"),
    );
    let mut context = templates.context(&saltenv, &variables);
    context.pipeline = Some(&pipeline);
    Ok(caller.job.renderer()?.render_data(&source, &context)?)
}

fn is_file(caller: &Caller, args: &Args, path: &str) -> Result<bool> {
    Ok(caller
        .job
        .files
        .open(&args.text("saltenv", "base"), path)?
        .is_some())
}

fn is_folder(caller: &Caller, args: &Args, path: &str) -> Result<bool> {
    Ok(!caller
        .job
        .files
        .list(&args.text("saltenv", "base"), path)?
        .is_empty())
}

fn exists(caller: &Caller, args: &Args, path: &str) -> Result<bool> {
    Ok(is_file(caller, args, path)? || is_folder(caller, args, path)?)
}

fn findup(caller: &Caller, args: &Args) -> Result<Value> {
    let start = args.text("startpath", "");
    let start = std::path::Path::new(start.trim_start_matches("./"));
    if !exists(caller, args, &start.to_string_lossy())? {
        return Err(Error::Arguments(format!(
            "Starting path not found in the state tree: {}",
            start.display()
        )));
    }
    for folder in start.ancestors() {
        for name in args.items("filenames") {
            let path = folder.join(&*name.to_str());
            if exists(caller, args, &path.to_string_lossy())? {
                return Ok((*path.to_string_lossy()).into());
            }
        }
    }
    Err(Error::NotFound(
        "File pattern(s) not found in path ancestry".into(),
    ))
}

fn banner(_: &Caller, args: &Args) -> Result<Value> {
    let width = args
        .get("width")
        .and_then(|width| width.as_int())
        .unwrap_or(72)
        .clamp(0, 10_000) as usize;
    let comment = args.text("commentchar", "#");
    let (left, right) = (comment.trim_end(), comment.trim());
    let inside = width.saturating_sub(left.chars().count() + right.chars().count());
    let room = inside.saturating_sub(2);
    if room == 0 {
        return Err(Error::Arguments(
            "Width is too small to render banner".into(),
        ));
    }
    let fill = String::from_iter(args.text("borderchar", "#").chars().take(1));
    let border = format!("{comment}{}{right}", fill.repeat(inside));
    let spacer = format!(
        "{comment}{}{comment}",
        " ".repeat(width.saturating_sub(comment.chars().count() * 2))
    );
    let title = args.text("title", "THIS FILE IS MANAGED BY SALT - DO NOT EDIT");
    let text = args.text(
        "text",
        "The contents of this file are managed by Salt. Any changes to this file may be \
         overwritten automatically and without warning.",
    );

    let mut lines = Vec::from_iter(args.get("blockstart").map(|line| line.to_string()));
    lines.extend([border.clone(), spacer.clone()]);
    for line in wrap(&title, room) {
        // Python's `center` puts an odd space on the left where the width is odd.
        let spare = room - line.chars().count();
        let line = " ".repeat(spare / 2 + (spare & room & 1)) + &line;
        lines.push(format!("{left} {line:room$} {right}"));
    }
    lines.push(spacer);
    lines.extend(
        wrap(&text, room)
            .iter()
            .map(|line| format!("{left} {line:room$} {right}")),
    );
    lines.push(border);
    lines.extend(args.get("blockend").map(|line| line.to_string()));
    lines.extend(args.flag("newline", false).then(String::new));
    Ok(lines.join("\n").into())
}

/// Fills lines of at most `width` characters, breaking only a word that is longer.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        for piece in Vec::from_iter(word.chars()).chunks(width) {
            match lines
                .last_mut()
                .filter(|line| line.chars().count() + 1 + piece.len() <= width)
            {
                Some(line) => line.extend([' '].iter().chain(piece)),
                None => lines.push(String::from_iter(piece)),
            }
        }
    }
    lines
}
