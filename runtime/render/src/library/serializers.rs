//! Filters that write and read YAML, JSON and Python's notation.

use saltern_formats::{json, yaml};
use saltern_value::{Dict, Value};

use super::{Entries, pprint};
use crate::error::{Error, Result, bail};
use crate::eval::{Eval, Module};
use crate::python::{self, Arg, Args, double_quoted, text};
use crate::syntax::ast::Format;

pub(super) const FILTERS: Entries = &[
    ("yaml", |eval, value, args| to_yaml(eval, value, args, true)),
    ("dict_to_sls_yaml_params", |eval, value, args| {
        let params = python::as_dict(value)?
            .iter()
            .map(|entry| Dict::from_iter([entry]));
        to_yaml(eval, &params.collect(), args, false)
    }),
    ("json", |eval, value, args| {
        let [sort_keys, indent] = args.bind(["sort_keys", "indent"])?;
        let options = json_options(&indent)?
            .sort_keys(sort_keys.flag_or(true)?)
            .ensure_ascii(false);
        serialize(eval, value, |eval| {
            Ok(eval.markup(&json::dump(value, &options).map_err(Error::evaluation)?))
        })
    }),
    ("tojson", to_json),
    ("python", |eval, value, args| {
        serialize(eval, value, |eval| {
            args.none(eval.markup(&pprint::format(value)?))
        })
    }),
    ("pprint", |eval, value, args| {
        serialize(eval, value, |_| args.none(pprint::format(value)?))
    }),
    ("load_yaml", |eval, value, args| {
        load(eval, value, args, Format::Yaml)
    }),
    ("load_json", |eval, value, args| {
        load(eval, value, args, Format::Json)
    }),
    ("load_text", |eval, value, args| {
        load(eval, value, args, Format::Text)
    }),
    ("yaml_dquote", |_, value, args| {
        args.none(double_quoted(&text(value)?, false))
    }),
    ("yaml_squote", |_, value, args| {
        args.none(single_quoted(&text(value)?))
    }),
    ("yaml_encode", |_, value, args| {
        args.none(match python::defined(value)? {
            Value::Str(text) => double_quoted(text, false),
            Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                yaml::dump_trimmed(value, &yaml::DumpOptions::default())
                    .map_err(Error::evaluation)?
            }
            _ => bail!(
                "yaml_encode() only works with YAML scalar data; failed for {}",
                value.type_name()
            ),
        })
    }),
];

/// Writes a value, unless it holds something undefined: that is then the result, as in Salt.
fn serialize(
    eval: &mut Eval,
    value: &Value,
    write: impl FnOnce(&mut Eval) -> Result<Value>,
) -> Result<Value> {
    fn find_undefined(eval: &mut Eval, value: &Value, depth: usize) -> Result<Option<Value>> {
        // Counting here bounds what a list of aliases to aliases can make the writer do.
        eval.spend(1 + value.as_bytes().map_or(0, |bytes| bytes.len() / 16))?;
        let items = match value {
            _ if python::strict(value).is_err() => return Ok(Some(value.clone())),
            _ if depth > saltern_value::MAX_DEPTH => {
                bail!("the data is nested too deeply, or contains itself")
            }
            Value::Dict(dict) => dict.values().collect(),
            _ => value.items().unwrap_or_default(),
        };
        items
            .iter()
            .find_map(|item| find_undefined(eval, item, depth + 1).transpose())
            .transpose()
    }
    find_undefined(eval, value, 0)?.map_or_else(|| write(eval), Ok)
}

fn to_yaml(eval: &mut Eval, value: &Value, args: Args, flow_by_default: bool) -> Result<Value> {
    let style = args.bind(["flow_style"])?[0].or(flow_by_default);
    let options =
        yaml::DumpOptions::default().flow_style((!style.is_none()).then(|| style.is_true()));
    serialize(eval, value, |eval| {
        Ok(eval.markup(&yaml::dump_trimmed(value, &options).map_err(Error::evaluation)?))
    })
}

fn json_options(indent: &Arg) -> Result<json::DumpOptions> {
    let mut options = json::DumpOptions::default();
    options.indent = match indent.given() {
        None => None,
        Some(Value::Str(indent)) => Some(indent.to_string()),
        Some(_) => Some(python::pad("", indent.size()?, ' ', python::Align::Left)?),
    };
    Ok(options)
}

fn to_json(eval: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [indent, sort_keys, ascii, separators] =
        args.bind(["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let mut options = json_options(&indent)?
        .sort_keys(sort_keys.flag()?)
        .ensure_ascii(ascii.flag_or(true)?);
    if let Some(separators) = separators.given() {
        let [item, key] = &python::iterate(separators)?[..] else {
            bail!("separators must be a pair of strings")
        };
        options = options.separators(python::as_str(item)?, python::as_str(key)?);
    }
    serialize(eval, value, |_| {
        let json = json::dump(value, &options).map_err(Error::evaluation)?;
        Ok("<>&'"
            .chars()
            .fold(json, |json, c| {
                json.replace(c, &format!("\\u{:04x}", u32::from(c)))
            })
            .into())
    })
}

fn load(eval: &mut Eval, value: &Value, args: Args, format: Format) -> Result<Value> {
    args.none(match value.as_object::<Module>() {
        Some(module) => eval.load_data(format, &module.name, &module.output)?,
        None if format == Format::Text || python::strict(value).is_err() => value.clone(),
        None => eval.load_data(
            format,
            "the string",
            &String::from_utf8_lossy(python::as_bytes(value)?)
                .into_owned()
                .into(),
        )?,
    })
}

/// In single quotes a line break is folded away, so each run of them gets one more.
fn single_quoted(text: &str) -> String {
    let letters = Vec::from_iter(text.replace('\'', "''").chars());
    let runs = letters.chunk_by(|a, b| (*a == '\n') == (*b == '\n'));
    format!(
        "'{}'",
        String::from_iter(
            runs.flat_map(|run| run.iter().chain(run.first().filter(|&&c| c == '\n')))
        )
    )
}
