//! Filters that look into values, and Salt's that reshape dicts.

use saltern_value::{Dict, List, Value, dict};

use super::Entries;
use crate::error::{Result, bail};
use crate::eval::Eval;
use crate::python::{self, Args, ViewKind, as_dict, as_str, is_undefined, iterate, truth};

pub(super) const FILTERS: Entries = &[
    ("default", default),
    ("d", default),
    ("attr", |eval, value, args| {
        let name = args.one("name")?;
        let found = eval.own_attribute(python::defined(value)?, as_str(&name)?);
        Ok(found.unwrap_or_else(|| eval.missing(value, name)))
    }),
    ("method_call", |eval, value, mut args| {
        let name = Args::of(args.positional.drain(..args.positional.len().min(1))).one("f_name")?;
        let method = eval.own_attribute(python::defined(value)?, as_str(&name)?);
        method.map_or(Ok(Value::None), |method| eval.call(&method, args))
    }),
    ("traverse", traverse),
    ("to_bool", |_, value, args| {
        args.none(match value {
            Value::Str(text) => matches!(text.to_lowercase().as_str(), "yes" | "1" | "true"),
            Value::List(_) | Value::Dict(_) => value.is_true(),
            _ => value.as_int().is_some_and(|number| number > 0),
        })
    }),
    ("is_list", |_, value, args| {
        args.none(value.as_list().is_some())
    }),
    ("is_iter", |_, value, args| {
        args.none(python::is_iterable(python::strict(value)?) && value.as_str().is_none())
    }),
    ("sequence", |_, value, args| {
        let is_collection = matches!(value, Value::List(_) | Value::Tuple(_) | Value::Dict(_));
        args.none(
            if is_collection || python::view_kind(value) == Some(ViewKind::Set) {
                value.clone()
            } else {
                vec![value].into()
            },
        )
    }),
    ("set_dict_key_value", |eval, value, args| {
        edit_at(eval, value, args, None)
    }),
    ("update_dict_key_value", |eval, value, args| {
        edit_at(eval, value, args, Some(("update", Dict::new().into())))
    }),
    ("append_dict_key_value", |eval, value, args| {
        edit_at(eval, value, args, Some(("append", List::new().into())))
    }),
    ("extend_dict_key_value", |eval, value, args| {
        edit_at(eval, value, args, Some(("extend", List::new().into())))
    }),
    ("compare_dicts", |_, old, args| {
        let new = args.one("new")?;
        let (old, new) = (as_dict(old)?, as_dict(&new)?);
        let change = |key: Value| match (old.get(&key), new.get(&key)) {
            (Some(old), None) => Some((key, dict! { "new" => "", "old" => old })),
            (old, new) => (old != new).then(|| {
                (
                    key,
                    dict! { "old" => old.unwrap_or_else(|| "".into()), "new" => new },
                )
            }),
        };
        Ok(old
            .keys()
            .chain(new.keys())
            .filter_map(change)
            .collect::<Dict>()
            .into())
    }),
    ("compare_lists", |_, old, args| {
        let (old, new) = (iterate(old)?, iterate(&args.one("new")?)?);
        let only = |side: &[Value], other: &[Value]| {
            side.iter()
                .filter(|item| !other.contains(item))
                .collect::<Value>()
        };
        let changes = [("new", only(&new, &old)), ("old", only(&old, &new))];
        Ok(changes
            .into_iter()
            .filter(|(_, items)| items.is_true())
            .collect::<Dict>()
            .into())
    }),
    ("to_entries", |_, value, args| {
        let entry = |(key, value): (Value, Value)| dict! { "key" => key, "value" => value };
        args.none(match value {
            Value::List(list) => (0_usize..)
                .map(Value::from)
                .zip(list.iter())
                .map(entry)
                .collect::<Value>(),
            _ => as_dict(value)?.iter().map(entry).collect(),
        })
    }),
    ("from_entries", |_, entries, args| {
        let dict = Dict::new();
        for entry in iterate(entries)? {
            let entry: Dict = as_dict(&entry)?
                .iter()
                .map(|(name, value)| (name.to_string().to_lowercase(), value))
                .collect();
            if let Some(key) = ["key", "name"]
                .into_iter()
                .find_map(|name| entry.get(name).filter(Value::is_true))
            {
                dict.insert(python::key(&key)?, entry.get("value"));
            }
        }
        args.none(dict)
    }),
    ("json_encode_dict", encoded),
    ("json_decode_dict", encoded),
    ("json_encode_list", encoded),
    ("json_decode_list", encoded),
    ("mysql_to_dict", mysql_to_dict),
];

fn default(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [default, if_false] = args.bind(["default_value", "boolean"])?;
    Ok(
        if is_undefined(value) || (if_false.flag()? && !truth(value)?) {
            default.or("")
        } else {
            value.clone()
        },
    )
}

fn traverse(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [path, default, delimiter] = args.bind(["key", "default", "delimiter"])?;
    let found = match (python::defined(value)?, path.value()?) {
        (_, Value::Str(path)) => value.traverse(path, delimiter.str_or(":")?),
        (_, steps) => {
            let steps = if steps.as_int().is_some() {
                vec![steps.clone()]
            } else {
                iterate(steps)?
            };
            let follow = |value: Value, step: &Value| {
                value
                    .as_dict()
                    .and_then(|dict| dict.get(step))
                    .or_else(|| value.traverse(&step.to_str(), ""))
            };
            steps.iter().try_fold(value.clone(), follow)
        }
    };
    Ok(found.unwrap_or_else(|| default.or(Value::None)))
}

/// Sets the value at a path, or with a `method` and an empty container to start from, changes it.
fn edit_at(
    eval: &mut Eval,
    root: &Value,
    args: Args,
    method: Option<(&str, Value)>,
) -> Result<Value> {
    let [path, value, delimiter, _always_ordered] =
        args.bind(["keys", "value", "delimiter", "ordered_dict"])?;
    let mut steps: Vec<&str> = path.str()?.split(delimiter.str_or(":")?).collect();
    let last = steps.pop().unwrap_or_default();
    let holder = steps
        .into_iter()
        .fold(as_dict(root)?.clone(), |dict, step| {
            let inner = dict
                .get(step)
                .and_then(Value::into_dict)
                .unwrap_or_default();
            dict.insert(step, inner.clone());
            inner
        });
    let mut value = value.value()?.clone();
    if let Some((method, empty)) = method {
        let container = holder
            .get(last)
            .filter(|old| !old.is_none())
            .unwrap_or(empty);
        let Some(edit) = python::attribute(&container, method) else {
            bail!(
                "The last key contains a {}, which cannot {method}.",
                container.type_name()
            );
        };
        eval.call(&edit, Args::of([value]))?;
        value = container;
    }
    holder.insert(last, value);
    Ok(root.clone())
}

/// The same data, with bytes for strings.
fn encoded(eval: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    eval.spend(1)?;
    let mut encode = |value: &Value| encoded(eval, value, Args::default());
    args.none(match value {
        Value::Str(text) => Value::from(text.as_bytes()),
        Value::Dict(dict) => dict
            .iter()
            .map(|(key, item)| Ok((encode(&key)?, encode(&item)?)))
            .collect::<Result<Dict>>()?
            .into(),
        Value::List(_) | Value::Tuple(_) => {
            iterate(value)?.iter().map(encode).collect::<Result<_>>()?
        }
        _ => value.clone(),
    })
}

/// Reads the lines of a table that the `mysql` client printed, into rows by one column's value.
fn mysql_to_dict(_: &mut Eval, lines: &Value, args: Args) -> Result<Value> {
    let (column, lines) = (args.one("key")?, iterate(lines)?);
    let lines = lines.iter().map(as_str).collect::<Result<Vec<_>>>()?;
    let mut rows = lines
        .iter()
        .filter(|line| line.starts_with('|'))
        .map(|line| line.split_terminator('|').skip(1).map(str::trim));
    let headers: Vec<&str> = rows.next().into_iter().flatten().collect();
    let table = Dict::new();
    for cells in rows {
        let cells = cells.map(super::numbers::number_or_text);
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let row: Dict = headers.iter().copied().zip(cells).collect();
        let Some(key) = row.get(&column) else {
            bail!("the table has no column {column:?}")
        };
        table.insert(key, row);
    }
    Ok(table.into())
}
