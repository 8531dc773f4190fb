//! Filters that walk a sequence.

use saltern_value::Value;

use super::Entries;
use crate::error::{Result, bail};
use crate::eval::Eval;
use crate::python::{
    self, Arg, Args, Comparison, Operator, View, ViewKind, as_dict, as_str, is_undefined, iterate,
    pair, sort_by_keys, text, truth,
};

pub(super) const FILTERS: Entries = &[
    ("join", |eval, value, args| {
        let [joint, attribute] = args.bind(["d", "attribute"])?;
        let (joint, items) = (text(&joint.or(""))?, pluck_all(eval, value, &attribute)?);
        let parts = items.iter().map(text).collect::<Result<Vec<_>>>()?;
        python::reserve(1, parts.iter().map(|part| part.len() + joint.len()).sum())?;
        Ok(parts.join(&joint).into())
    }),
    ("length", |_, value, args| args.none(python::length(value)?)),
    ("count", |_, value, args| args.none(python::length(value)?)),
    ("list", |_, value, args| args.none(iterate(value)?)),
    ("first", |eval, value, args| {
        let items = value
            .as_object::<View>()
            .map_or_else(|| iterate(value), |view| Ok(view.take(1)))?;
        args.none(or_no_item(eval, items.first()))
    }),
    ("last", |eval, value, args| {
        args.none(or_no_item(eval, iterate(value)?.last()))
    }),
    ("reverse", |_, value, args| {
        let reversed = || iterate(value).map(|items| items.into_iter().rev());
        args.none(match value {
            Value::Str(text) => text.chars().rev().collect::<String>().into(),
            _ if matches!(
                python::view_kind(value),
                Some(ViewKind::Generator | ViewKind::Set)
            ) =>
            {
                reversed()?.collect()
            }
            _ => ViewKind::Generator.of(reversed()?),
        })
    }),
    ("items", |_, value, args| {
        let entries = if is_undefined(value) {
            None
        } else {
            Some(python::pairs(as_dict(value)?)?)
        };
        args.none(ViewKind::Generator.of(entries.into_iter().flatten()))
    }),
    ("dictsort", |_, value, args| {
        let [case_sensitive, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
        let by_key = match by.str_or("key")? {
            by @ ("key" | "value") => by == "key",
            _ => bail!("dictsort sorts by 'key' or by 'value'"),
        };
        let fold = folder(&case_sensitive)?;
        let keyed = as_dict(value)?
            .iter()
            .map(|entry| Ok((fold(if by_key { &entry.0 } else { &entry.1 }), pair(entry)?)));
        Ok(sort_by_keys(keyed.collect::<Result<_>>()?, reverse.flag()?)?.into())
    }),
    ("sort", sort),
    ("sorted_ignorecase", |_, value, args| {
        let keyed = iterate(value)?
            .into_iter()
            .map(|item| Ok((as_str(&item)?.to_lowercase().into(), item)));
        args.none(sort_by_keys(keyed.collect::<Result<_>>()?, false)?)
    }),
    ("min", |_, value, args| {
        args.none(extreme(value, Comparison::Less)?)
    }),
    ("max", |_, value, args| {
        args.none(extreme(value, Comparison::Greater)?)
    }),
    ("sum", |eval, value, args| {
        let [attribute, start] = args.bind(["attribute", "start"])?;
        let items = pluck_all(eval, value, &attribute)?;
        items.iter().try_fold(start.or(0), |sum, item| {
            eval.built(Operator::Add.apply(&sum, item)?)
        })
    }),
    ("map", map),
    ("select", |eval, value, args| {
        select(eval, value, None, args, true)
    }),
    ("reject", |eval, value, args| {
        select(eval, value, None, args, false)
    }),
    ("selectattr", |eval, value, mut args| {
        select(
            eval,
            value,
            Some(shift(&mut args, "an attribute")?),
            args,
            true,
        )
    }),
    ("rejectattr", |eval, value, mut args| {
        select(
            eval,
            value,
            Some(shift(&mut args, "an attribute")?),
            args,
            false,
        )
    }),
    ("groupby", group_by),
    ("batch", |_, value, args| {
        let [size, fill] = args.bind(["linecount", "fill_with"])?;
        let (mut items, size) = (iterate(value)?, size.size()?.max(1));
        if let Some(fill) = fill.given() {
            python::reserve(size, size_of::<Value>())?;
            items.resize(items.len().next_multiple_of(size), fill.clone());
        }
        Ok(ViewKind::Generator.of(items.chunks(size).map(Value::from_iter)))
    }),
    ("slice", columns),
    ("flatten", |eval, value, args| {
        let [levels, keep_nulls] = args.bind(["levels", "preserve_nulls"])?;
        let mut flat = Vec::new();
        flatten(
            eval,
            value,
            levels.size_or(usize::MAX)?,
            keep_nulls.flag()?,
            &mut Vec::new(),
            &mut flat,
        )?;
        Ok(flat.into())
    }),
    ("exactly_n_true", |_, value, args| {
        Ok((count_true(value)? == args.bind(["amount"])?[0].size_or(1)?).into())
    }),
    ("exactly_one_true", |_, value, args| {
        args.none(count_true(value)? == 1)
    }),
    ("substring_in_list", |_, part, args| {
        let items = iterate(&args.one("list_to_search")?)?;
        Ok(items
            .iter()
            .try_fold(false, |found, item| {
                Ok(found || python::contains(item, part)?)
            })?
            .into())
    }),
];

pub(super) fn or_no_item(eval: &Eval, item: Option<&Value>) -> Value {
    item.cloned()
        .unwrap_or_else(|| eval.undefined(|| "is missing: the sequence is empty".into()))
}

fn shift(args: &mut Args, what: &str) -> Result<Value> {
    if args.positional.is_empty() {
        bail!("this filter needs the name of {what}");
    }
    Ok(args.positional.remove(0))
}

/// Follows an `attribute` argument, such as `owner.groups.0`.
fn pluck(
    eval: &Eval,
    item: &Value,
    path: Option<&Value>,
    default: Option<&Value>,
) -> Result<Value> {
    let step = |step: &str| {
        step.parse::<usize>()
            .map_or_else(|_| step.into(), Value::from)
    };
    let steps: Vec<Value> = match path {
        Some(Value::Str(path)) => path.split('.').map(step).collect(),
        other => other.into_iter().cloned().collect(),
    };
    steps.iter().try_fold(item.clone(), |item, step| {
        let found = eval.item(&item, step)?;
        Ok(default
            .filter(|_| is_undefined(&found))
            .cloned()
            .unwrap_or(found))
    })
}

fn pluck_all(eval: &Eval, items: &Value, attribute: &Arg) -> Result<Vec<Value>> {
    iterate(items)?
        .iter()
        .map(|item| pluck(eval, item, attribute.given(), None))
        .collect()
}

/// What makes a sort key of a value.
fn folder(case_sensitive: &Arg) -> Result<impl Fn(&Value) -> Value + use<>> {
    let keeps_case = case_sensitive.flag()?;
    Ok(move |key: &Value| {
        key.as_str()
            .filter(|_| !keeps_case)
            .map_or_else(|| key.clone(), |key| key.to_lowercase().into())
    })
}

fn sort(eval: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [reverse, case_sensitive, attribute] =
        args.bind(["reverse", "case_sensitive", "attribute"])?;
    let paths: Vec<Option<Value>> = match attribute.given() {
        Some(Value::Str(paths)) => paths.split(',').map(|path| Some(path.into())).collect(),
        other => vec![other.cloned()],
    };
    let fold = folder(&case_sensitive)?;
    let keyed = iterate(value)?.into_iter().map(|item| {
        let key = paths.iter().map(|path| {
            Ok(fold(python::strict(&pluck(
                eval,
                &item,
                path.as_ref(),
                None,
            )?)?))
        });
        Ok((key.collect::<Result<Value>>()?, item))
    });
    Ok(sort_by_keys(keyed.collect::<Result<_>>()?, reverse.flag()?)?.into())
}

/// Salt's `min` and `max` replace Jinja's, and take no arguments.
fn extreme(value: &Value, beats: Comparison) -> Result<Value> {
    let mut items = iterate(value)?.into_iter();
    let Some(first) = items.next() else {
        bail!("an empty sequence has no min or max")
    };
    items.try_fold(first, |best, item| {
        Ok(if beats.apply(&item, &best)? {
            item
        } else {
            best
        })
    })
}

/// Jinja takes anything false for an empty sequence here, `None` included.
fn items_if_any(eval: &mut Eval, value: &Value) -> Result<Vec<Value>> {
    let items = if truth(value)? {
        iterate(value)?
    } else {
        Vec::new()
    };
    eval.work(items.len()).map(|()| items)
}

fn map(eval: &mut Eval, value: &Value, mut args: Args) -> Result<Value> {
    let items = items_if_any(eval, value)?;
    let mapped: Result<Vec<Value>> = if args.positional.is_empty() {
        let [attribute, default] = args.bind(["attribute", "default"])?;
        items
            .iter()
            .map(|item| pluck(eval, item, Some(attribute.value()?), default.given()))
            .collect()
    } else {
        let filter = super::FILTERS.require(as_str(&shift(&mut args, "a filter")?)?)?;
        items
            .iter()
            .map(|item| filter(eval, item, args.clone()).and_then(|item| eval.built(item)))
            .collect()
    };
    Ok(ViewKind::Generator.of(mapped?))
}

fn select(
    eval: &mut Eval,
    value: &Value,
    attribute: Option<Value>,
    mut args: Args,
    wanted: bool,
) -> Result<Value> {
    let name = shift(&mut args, "a test").ok();
    let test = name
        .map(|name| super::TESTS.require(as_str(&name)?))
        .transpose()?;
    let mut selected = Vec::new();
    for item in items_if_any(eval, value)? {
        let subject = pluck(eval, &item, attribute.as_ref(), None)?;
        let verdict = test.map_or(Ok(subject.clone()), |test| {
            test(eval, &subject, args.clone())
        })?;
        if truth(&verdict)? == wanted {
            selected.push(item);
        }
    }
    Ok(ViewKind::Generator.of(selected))
}

fn group_by(eval: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [attribute, default, case_sensitive] =
        args.bind(["attribute", "default", "case_sensitive"])?;
    let fold = folder(&case_sensitive)?;
    let label = |item: &Value| pluck(eval, item, Some(attribute.value()?), default.given());
    let keyed = iterate(value)?
        .into_iter()
        .map(|item| Ok((fold(&label(&item)?), item)));
    let sorted = sort_by_keys(keyed.collect::<Result<_>>()?, false)?;
    let key = |item: &Value| label(item).ok().map(|label| fold(&label));
    let groups = sorted.chunk_by(|a, b| key(a) == key(b));
    groups
        .map(|group| Ok(ViewKind::Group.of([label(&group[0])?, group.iter().collect()])))
        .collect()
}

/// Parts the items among so many lists, the longer ones first.
fn columns(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [count, fill] = args.bind(["slices", "fill_with"])?;
    let (mut items, count) = (iterate(value)?.into_iter(), count.size()?);
    python::reserve(count, 4 * size_of::<Value>())?;
    let Some(size) = items.len().checked_div(count) else {
        bail!("division by zero")
    };
    let longer = items.len() % count;
    Ok(ViewKind::Generator.of((0..count).map(|index| {
        let column = items.by_ref().take(size + usize::from(index < longer));
        column
            .chain(fill.given().filter(|_| index >= longer).cloned())
            .collect()
    })))
}

fn flatten(
    eval: &mut Eval,
    value: &Value,
    levels: usize,
    keep_nulls: bool,
    open: &mut Vec<usize>,
    flat: &mut Vec<Value>,
) -> Result<()> {
    if value.id().is_some_and(|id| open.contains(&id)) {
        bail!("cannot flatten a list that contains itself");
    }
    open.push(value.id().unwrap_or_default());
    for item in iterate(value)? {
        eval.work(1)?;
        if levels > 0 && python::is_iterable(&item) && item.as_str().is_none() {
            flatten(eval, &item, levels - 1, keep_nulls, open, flat)?;
        } else if keep_nulls || !(item.is_none() || item == "None" || item == "null") {
            python::reserve(flat.len(), size_of::<Value>())?;
            flat.push(item);
        }
    }
    open.pop();
    Ok(())
}

fn count_true(value: &Value) -> Result<usize> {
    iterate(value)?
        .iter()
        .map(|item| truth(item).map(usize::from))
        .sum()
}
