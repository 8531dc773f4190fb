//! `file.serialize`.

use saltern_sdk::file::{self, Text};
use saltern_sdk::{
    Args, Bytes, Content, Entries, Map, Mode, Outcome, Result, Status, Value, ValueExt,
};
use saltern_sdk::{bail, context, json, modules, state};

use super::contents::Encoded;
use super::managed::ONE_FILE;
use super::place::{Body, Placement, Writing};
use crate::args::{Owner, Word, absolute};

#[derive(Args)]
struct Serialize {
    /// The file's path.
    name: String,
    /// The data.
    dataset: Value,
    /// The pillar key that holds the data, instead.
    dataset_pillar: Word,
    #[arg(flatten)]
    owner: Owner,
    /// The file's mode.
    mode: Option<Mode>,
    /// Make missing folders above the file.
    makedirs: bool,
    /// Make the file if it is missing.
    #[arg(default = true)]
    create: bool,
    /// Merge the data into what the file holds. The rest keeps its meaning; only TOML keeps its comments.
    merge_if_exists: bool,
    #[arg(flatten)]
    encoded: Encoded,
    /// The format: `yaml`, `json`, `toml`, `configparser` or `msgpack`.
    #[arg(default = "yaml", alias = "formatter")]
    serializer: String,
    /// Options for the serializer.
    serializer_opts: Entries,
    /// Options for reading the file, with `merge_if_exists`.
    deserializer_opts: Entries,
    #[arg(flatten)]
    writing: Writing,
}

/// Keeps data in a file, in one of Salt's serializers' formats.
#[state(needs(
    ONE_FILE,
    read_key("{name}", when = "merge_if_exists"),
    pillar("{dataset_pillar}"),
    call("slsutil.serialize", "slsutil.merge_serialized"),
))]
fn serialize(args: Serialize) -> Result<Outcome> {
    let path = absolute(&args.name)?;

    let attributes = args.owner.with_mode(args.mode);
    let placement = Placement {
        parents: args.makedirs.then(|| attributes.for_parents()),
        ..Placement::new(&path, attributes, &args.writing)
    };
    if args.merge_if_exists {
        file::take_turn(&path)?;
    }
    let found = placement.observe()?;
    if found.is_none() && !args.create {
        return Ok(Outcome::succeeded(format!(
            "File {path} is not present and is not set for creation"
        )));
    }
    let data = args.data()?;
    let (old, data, stored) = if args.merge_if_exists && found.is_some() {
        let mut merged = args.merge(&path, data)?;
        (
            merged["old"].take(),
            merged["new"].take(),
            merged["text"].take(),
        )
    } else {
        let stored = args.call("slsutil.serialize", std::slice::from_ref(&data))?;
        (Value::Null, data, stored)
    };
    let body = match stored.to_bytes() {
        _ if stored.is_null() => Body::Unmanaged,
        Some(bytes) => Body::Inline(Content::from_bytes(&bytes)?),
        None if args.is_toml() && !old.is_null() => {
            Body::Inline(args.encoded.content(&stored.to_text())?)
        }
        None => Body::Inline(args.encoded.content(&(stored.to_text() + "\n"))?),
    };

    let mut outcome = placement.converge(found.as_ref(), &body)?;
    if outcome.status == Status::Pending {
        outcome.comment = format!("Dataset will be serialized and stored into {path}");
    } else if stored.is_null() && outcome.changes.is_empty() {
        outcome.comment = format!("The file {path} is in the correct state");
    }
    if let Some(diff) =
        differences(&old, &data).filter(|diff| args.writing.show_changes && !diff.is_empty())
    {
        outcome = outcome.change("diff", diff);
    }
    if !args.merge_if_exists && !args.deserializer_opts.0.is_empty() {
        outcome = outcome.warn(
            "The 'deserializer_opts' option is ignored unless merge_if_exists is set to True.",
        );
    }
    Ok(outcome)
}

impl Serialize {
    fn data(&self) -> Result<Value> {
        match self.dataset_pillar.get() {
            Some(_) if self.dataset.is_true() => {
                bail!("Only one of 'dataset' and 'dataset_pillar' is permitted")
            }
            Some(key) => Ok(context::pillar(key)?
                .filter(|data| !data.is_null())
                .ok_or_else(|| format!("Pillar {key} does not exist"))?),
            None if self.dataset.is_null() => {
                bail!("Neither 'dataset' nor 'dataset_pillar' was defined")
            }
            None => Ok(self.dataset.clone()),
        }
    }

    fn is_toml(&self) -> bool {
        self.serializer.eq_ignore_ascii_case("toml")
    }

    /// The `old` and the `new` data that differ, and the new `text` if any does.
    fn merge(&self, path: &str, data: Value) -> Result<Value> {
        if let Some((option, _)) = self.deserializer_opts.0.first() {
            bail!("The deserializer's option '{option}' is not supported. Nothing was changed.");
        }
        let format = self.serializer.to_lowercase();
        let bytes = file::open(path)?.to_bytes()?;
        let stored =
            match Text::decode(&bytes, self.encoded.encoding).filter(|_| format != "msgpack") {
                Some(text) if text.has_stray_bytes() => {
                    bail!("Cannot merge into {path}: it is not UTF-8. Give its encoding.")
                }
                Some(text) => text.as_str().into(),
                None => json!(Bytes(bytes)),
            };
        self.call("slsutil.merge_serialized", &[stored, data])
    }

    /// Calls a function of `slsutil` with the format, `arguments` and the serializer's options.
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value> {
        let format = self.serializer.to_lowercase();
        let unicode = self.encoded.encoding.is_some();
        let mut options = match format.as_str() {
            "yaml" if unicode => json!({"default_flow_style": false, "allow_unicode": true}),
            "yaml" => json!({"default_flow_style": false}),
            "json" => {
                json!({"indent": 2, "separators": [",", ": "], "sort_keys": true, "ensure_ascii": false})
            }
            _ => json!({}),
        };
        for (key, value) in &self.serializer_opts.0 {
            options[key] = value.clone();
        }
        modules::call_with(function, &[&[format.into()], arguments].concat(), options)
    }
}

/// The `old` and `new` values of the keys that a merge has set, if both sides are maps.
fn differences(old: &Value, new: &Value) -> Option<Map> {
    let old: Map = old
        .to_entries()?
        .into_iter()
        .map(|(key, value)| (key.to_text(), value))
        .collect();
    let difference = |(key, new): (Value, Value)| {
        let key = key.to_text();
        let change = match old.get(&key) {
            Some(old) if *old == new => return None,
            Some(old) => {
                differences(old, &new).map_or_else(|| json!({"new": new, "old": old}), Value::from)
            }
            None => json!({"new": new, "old": "<_null_>"}),
        };
        Some((key, change))
    };
    Some(
        new.to_entries()?
            .into_iter()
            .filter_map(difference)
            .collect(),
    )
}
