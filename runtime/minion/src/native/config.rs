//! `config`: a setting, from the options, the grains or the pillar.

use saltern_config::sdb;
use saltern_pattern::fnmatch;
use saltern_value::merge::{self, Strategy};
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, lookup, pure};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[
    lookup(
        "get(key, default=, delimiter=, merge=, omit_opts=, omit_pillar=, omit_master=, omit_grains=)",
        "A setting by its path: the first in the options, grains and pillar, or with merge, all of them.",
        get,
    ),
    lookup(
        "option(value, default=, omit_opts=, omit_grains=, omit_pillar=, omit_master=, omit_all=, wildcard=)",
        "A setting by its name, or with wildcard, all that a glob matches.",
        option,
    ),
    lookup(
        "merge(value, default=, omit_opts=, omit_master=, omit_pillar=)",
        "A setting whose lists or maps in the options and the pillar are joined.",
        joined,
    ),
    lookup(
        "dot_vals(value)",
        "The options whose names begin with this and a dot.",
        |caller, args| {
            let prefix = format!("{}.", args.value("value"));
            let entries = [Layer::Master, Layer::Options]
                .into_iter()
                .flat_map(|layer| layer.all(caller).iter());
            Ok(entries
                .filter(|(name, _)| name.to_str().starts_with(&prefix))
                .collect::<Dict>()
                .into())
        },
    ),
    lookup("items()", "Every option.", |caller, _| {
        Ok(caller.job.opts().clone().into())
    }),
    lookup(
        "backup_mode(backup=)",
        "The given backup mode, or else the option.",
        |caller, args| {
            Ok(args
                .get("backup")
                .filter(Value::is_true)
                .or_else(|| caller.job.option("backup_mode"))
                .into())
        },
    ),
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

/// A place where a setting may be.
#[derive(Clone, Copy, PartialEq)]
enum Layer {
    Options,
    Grains,
    Pillar,
    /// The master's options, where it sends them in the pillar.
    Master,
    BuiltIn,
}

impl Layer {
    /// Those that the arguments don't omit, the strongest first.
    fn wanted(args: &Args) -> impl DoubleEndedIterator<Item = Self> {
        let omitted = [
            (Self::Options, "omit_opts"),
            (Self::Grains, "omit_grains"),
            (Self::Pillar, "omit_pillar"),
            (Self::Master, "omit_master"),
        ];
        let kept = omitted
            .into_iter()
            .filter(|(_, flag)| !args.flag(flag, false) && !args.flag("omit_all", false));
        kept.map(|(layer, _)| layer).chain([Self::BuiltIn])
    }

    fn all(self, caller: &Caller) -> Dict {
        match self {
            Self::Options => caller.job.opts().clone(),
            Self::Grains => caller.facts().all(),
            Self::Pillar => caller.pillar(),
            Self::Master => caller
                .pillar()
                .get("master")
                .and_then(Value::into_dict)
                .unwrap_or_default(),
            Self::BuiltIn => dict! {
                "aliases.file" => "/etc/aliases",
                "ca.cert_base_path" => "/etc/pki",
                "hosts.file" => "/etc/hosts",
                "test.foo" => "unconfigured",
            },
        }
    }

    /// With an empty delimiter, `path` is one name.
    fn get(self, caller: &Caller, path: &str, delimiter: &str) -> Option<Value> {
        match self {
            Self::Grains => caller.grain(path, delimiter),
            _ => Value::from(self.all(caller)).traverse(path, delimiter),
        }
    }
}

/// A setting by its whole name, for the templates of a manifest.
pub(crate) fn setting(caller: &Caller, name: &str) -> Option<Value> {
    let layers = [Layer::Options, Layer::Grains, Layer::Pillar, Layer::BuiltIn];
    layers
        .into_iter()
        .find_map(|layer| layer.get(caller, name, ""))
}

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let (key, delimiter) = (args.text("key", ""), args.text("delimiter", ":"));
    let found = match args.get("merge") {
        None => Layer::wanted(args).find_map(|layer| layer.get(caller, &key, &delimiter)),
        Some(name) => {
            let strategy = if name == "overwrite" {
                Strategy::Overwrite
            } else {
                Strategy::Recurse
            };
            // Only the first step of the path is merged, which leaves the other grains uncomputed.
            let top = key.split(&*delimiter).next().unwrap_or_default();
            let parts = Layer::wanted(args)
                .rev()
                .filter_map(|layer| layer.get(caller, top, ""));
            let merged = parts.fold(Dict::new(), |merged, part| {
                merge::merge(&merged, &dict! { top => part }, strategy, false)
            });
            Value::from(merged).traverse(&key, &delimiter)
        }
    };
    match found {
        Some(Value::Str(uri)) if sdb::is_uri(&uri) => {
            // Not `opts`, in which a template could define a profile of its own.
            sdb::get(&uri, |name| caller.job.config.get(name)).map_err(Error::Failed)
        }
        found => Ok(found.unwrap_or_else(|| args.default())),
    }
}

fn option(caller: &Caller, args: &Args) -> Result<Value> {
    let name = args.text("value", "");
    if !args.flag("wildcard", false) {
        let found = Layer::wanted(args).find_map(|layer| layer.get(caller, &name, ""));
        return Ok(found
            .or_else(|| args.get("default"))
            .unwrap_or_else(|| "".into()));
    }
    let entries = Layer::wanted(args)
        .rev()
        .flat_map(|layer| layer.all(caller).iter());
    let found: Dict = entries
        .filter(|(key, _)| fnmatch(&key.to_str(), &name))
        .collect();
    Ok(args
        .get("default")
        .filter(|_| found.is_empty())
        .unwrap_or(found.into()))
}

pub(super) fn joined(caller: &Caller, args: &Args) -> Result<Value> {
    let name = args.text("value", "");
    let layers = [Layer::Options, Layer::Master, Layer::Pillar].into_iter();
    let layers = layers.filter(|layer| Layer::wanted(args).any(|wanted| wanted == *layer));
    let parts = layers
        .filter_map(|layer| layer.get(caller, &name, ""))
        .filter(|part| !part.is_none());
    let joined = parts.reduce(|first, next| match (&first, &next) {
        (Value::Dict(first), Value::Dict(next)) => {
            next.iter().chain(first.iter()).collect::<Dict>().into()
        }
        (Value::List(first), Value::List(next)) => first.iter().chain(next.iter()).collect(),
        _ => first,
    });
    Ok(joined
        .or_else(|| Layer::BuiltIn.get(caller, &name, ""))
        .unwrap_or_else(|| args.default()))
}
