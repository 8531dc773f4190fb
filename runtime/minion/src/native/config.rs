//! `config`: a setting, from the options, the grains or the pillar.

use saltern_config::sdb;
use saltern_pattern::fnmatch;
use saltern_sandbox::Data;
use saltern_value::merge::{self, Strategy};
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native, pure};
use crate::caller::Caller;
use crate::error::Result;
use crate::settings::Layer;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "get(key, default=, delimiter=, merge=, omit_opts=, omit_pillar=, omit_master=, omit_grains=)",
        "A setting by its path: the first in the options, grains and pillar, or with merge, all of them.",
        get,
    ).needs(&["option {key}", "grain {key}", "pillar {key}"]),
    native(
        "option(value, default=, omit_opts=, omit_grains=, omit_pillar=, omit_master=, omit_all=, wildcard=)",
        "A setting by its name, or with wildcard, all that a glob matches.",
        option,
    ).needs(&["option {value}", "grain {value}", "pillar {value}"]),
    native(
        "merge(value, default=, omit_opts=, omit_master=, omit_pillar=)",
        "A setting whose lists or maps in the options and the pillar are joined.",
        merged,
    ).needs(&["option {value}", "pillar {value}"]),
    native(
        "dot_vals(value)",
        "The options whose names begin with this and a dot.",
        dot_vals,
    ).needs(&["option {value}.*", "pillar {value}.*"]),
    native("items()", "Every option.", |caller, _| {
        Ok(caller.opts().clone().into())
    }).needs(&["option *"]),
    native(
        "backup_mode(backup=)",
        "The given backup mode, or else the option.",
        |caller, args| {
            match args.get("backup").filter(Value::is_true) {
                Some(given) => Ok(given),
                None => Ok(caller.look_up(Data::Options, "backup_mode", "")?.into()),
            }
        },
    ).needs(&["option backup_mode"]),
    pure(
        "manage_mode(mode)",
        "A file mode with four digits.",
        |_, args| {
            let digits = |mode: Value| {
                format!(
                    "{:0>4}",
                    mode.to_str()
                        .trim_matches(['"', '\''])
                        .trim_start_matches(['0', 'o'])
                )
            };
            Ok(args.get("mode").map(digits).into())
        },
    ),
    pure(
        "valid_fileproto(uri)",
        "Whether a source can have this URL's scheme.",
        |_, args| {
            let uri = args.text("uri", "");
            Ok(matches!(
                uri.split_once(':'),
                Some(("salt" | "file" | "http" | "https", _))
            )
            .into())
        },
    ),
];

/// The layers that the arguments don't omit, the strongest first.
fn wanted(args: &Args) -> impl DoubleEndedIterator<Item = Layer> {
    let omitted = [
        (Layer::Options, "omit_opts"),
        (Layer::Grains, "omit_grains"),
        (Layer::Pillar, "omit_pillar"),
        (Layer::Master, "omit_master"),
    ];
    let kept = omitted
        .into_iter()
        .filter(|(_, flag)| !args.flag(flag, false) && !args.flag("omit_all", false));
    kept.map(|(layer, _)| layer).chain([Layer::BuiltIn])
}

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let (key, delimiter) = (args.text("key", ""), args.text("delimiter", ":"));
    let mut layers = caller
        .layers_for(wanted(args), &key, &delimiter)?
        .into_iter();
    let found = match args.get("merge") {
        None => layers.find_map(|layer| layer.get(caller, &key, &delimiter)),
        Some(name) => {
            let strategy = if name == "overwrite" {
                Strategy::Overwrite
            } else {
                Strategy::Recurse
            };
            // Only the first step of the path is merged, which leaves the other grains uncomputed.
            let top = key.split(&*delimiter).next().unwrap_or_default();
            let parts = layers.rev().filter_map(|layer| layer.get(caller, top, ""));
            let merged = parts.fold(Dict::new(), |merged, part| {
                merge::merge(&merged, &dict! { top => part }, strategy, false)
            });
            Value::from(merged).traverse(&key, &delimiter)
        }
    };
    match found {
        Some(Value::Str(uri)) if sdb::is_uri(&uri) => caller.sdb_get(&uri),
        found => Ok(found.unwrap_or_else(|| args.default())),
    }
}

fn option(caller: &Caller, args: &Args) -> Result<Value> {
    let name = args.text("value", "");
    if !args.flag("wildcard", false) {
        let layers = caller.layers_for(wanted(args), &name, "")?;
        let found = layers
            .into_iter()
            .find_map(|layer| layer.get(caller, &name, ""));
        return Ok(found
            .or_else(|| args.get("default"))
            .unwrap_or_else(|| "".into()));
    }
    let found = caller.settings_like(wanted(args).rev(), &name, |key| fnmatch(key, &name))?;
    Ok(args
        .get("default")
        .filter(|_| found.is_empty())
        .unwrap_or(found.into()))
}

fn dot_vals(caller: &Caller, args: &Args) -> Result<Value> {
    let prefix = format!("{}.", args.value("value"));
    let (layers, glob) = ([Layer::Master, Layer::Options], format!("{prefix}*"));
    Ok((caller.settings_like(layers, &glob, |key| key.starts_with(&prefix))?).into())
}

/// The layers whose lists and maps are joined, the strongest first.
pub(super) const JOINED: [Layer; 3] = [Layer::Options, Layer::Master, Layer::Pillar];

fn merged(caller: &Caller, args: &Args) -> Result<Value> {
    let name = args.text("value", "");
    let layers = (JOINED.into_iter()).filter(|layer| wanted(args).any(|wanted| wanted == *layer));
    let layers = caller.layers_for(layers, &name, "")?;
    Ok(joined(caller, &layers, &name).unwrap_or_else(|| args.default()))
}

pub(super) fn joined(caller: &Caller, layers: &[Layer], name: &str) -> Option<Value> {
    let parts = (layers.iter())
        .filter_map(|layer| layer.get(caller, name, ""))
        .filter(|part| !part.is_none());
    let joined = parts.reduce(|first, next| match (&first, &next) {
        (Value::Dict(first), Value::Dict(next)) => {
            next.iter().chain(first.iter()).collect::<Dict>().into()
        }
        (Value::List(first), Value::List(next)) => first.iter().chain(next.iter()).collect(),
        _ => first,
    });
    joined.or_else(|| Layer::BuiltIn.get(caller, name, ""))
}
