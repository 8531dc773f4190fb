//! The methods of lists, tuples and dicts.

use saltern_value::{Dict, List, Value};

use super::operators::order;
use super::{Args, Methods, ViewKind, as_int, iterate, key, pair, position, reserve, strict};
use crate::error::{Error, Result, bail};

/// What a method that changes its subject returns.
fn done<T>(_: T) -> Result<Value> {
    Ok(Value::None)
}

/// For lists and tuples alike.
pub(super) const SEARCHES: Methods<Value> = Methods(&[
    ("index", |this, args| {
        let [item, start] = args.bind(["value", "start"])?;
        Ok(index_of(&iterate(this)?, item.value()?, start.size_or(0)?)?.into())
    }),
    ("count", |this, args| {
        let wanted = args.one("value")?;
        Ok(iterate(this)?
            .iter()
            .filter(|item| **item == wanted)
            .count()
            .into())
    }),
]);

pub(super) const LIST_METHODS: Methods<List> = Methods(&[
    ("append", |list, args| {
        args.one("object")
            .map(|item| list.push(item))
            .and_then(done)
    }),
    ("extend", |list, args| {
        let items = iterate(&args.one("iterable")?)?;
        reserve(list.len() + items.len(), size_of::<Value>())?;
        list.edit(|list| list.extend(items));
        Ok(Value::None)
    }),
    ("insert", |list, args| {
        let [index, item] = args.bind(["index", "object"])?;
        let (index, item) = (as_int(index.value()?)?, item.value()?.clone());
        list.edit(|list| {
            list.insert(
                position(index, list.len()).unwrap_or(if index < 0 { 0 } else { list.len() }),
                item,
            )
        });
        Ok(Value::None)
    }),
    ("pop", |list, args| {
        let index = args.bind(["index"])?[0].int_or(-1)?;
        let item = list.edit(|list| Some(list.remove(position(index, list.len())?)));
        item.ok_or_else(|| Error::evaluation("pop index out of range"))
    }),
    ("remove", |list, args| {
        let index = index_of(&list.snapshot(), &args.one("value")?, 0)?;
        done(list.edit(|list| (index < list.len()).then(|| list.remove(index))))
    }),
    ("sort", |list, mut args| {
        let reverse = args
            .take_keyword("reverse")
            .is_some_and(|flag| flag.is_true());
        let sorted = sort_by_keys(
            list.iter().map(|item| (item.clone(), item)).collect(),
            reverse,
        )?;
        done(
            args.none(Value::None)
                .map(|_| list.edit(|list| *list = sorted))?,
        )
    }),
    ("reverse", |list, args| {
        args.none(Value::None)
            .inspect(|_| list.edit(|list| list.reverse()))
    }),
    ("clear", |list, args| {
        args.none(Value::None)
            .inspect(|_| drop(list.edit(std::mem::take)))
    }),
    ("copy", |list, args| args.none(list.copy())),
]);

pub(super) const DICT_METHODS: Methods<Dict> = Methods(&[
    ("get", |dict, args| {
        let [name, default] = args.bind(["key", "default"])?;
        Ok(dict
            .get(key(name.value()?)?)
            .unwrap_or_else(|| default.or(Value::None)))
    }),
    ("items", items),
    ("keys", keys),
    ("values", values),
    ("update", |dict, args| update(dict, args).and_then(done)),
    ("pop", |dict, args| {
        let [name, default] = args.bind(["key", "default"])?;
        let name = key(name.value()?)?;
        let value = dict.remove(name).or_else(|| default.value().ok().cloned());
        value.ok_or_else(|| Error::evaluation(format_args!("the dict has no key {name:?}")))
    }),
    ("popitem", |dict, args| {
        args.bind([])?;
        dict.edit(|map| map.pop())
            .ok_or_else(|| Error::evaluation("popitem(): the dict is empty"))
            .and_then(pair)
    }),
    ("setdefault", |dict, args| {
        let [name, default] = args.bind(["key", "default"])?;
        let name = key(name.value()?)?;
        let value = dict.get(name).unwrap_or_else(|| default.or(Value::None));
        dict.insert(name, &value);
        Ok(value)
    }),
    ("fromkeys", |_, args| {
        let [names, value] = args.bind(["iterable", "value"])?;
        let entry = |name: &Value| Ok((key(name)?.clone(), value.or(Value::None)));
        Ok(iterate(names.value()?)?
            .iter()
            .map(entry)
            .collect::<Result<Dict>>()?
            .into())
    }),
    ("clear", |dict, args| {
        args.none(Value::None)
            .inspect(|_| drop(dict.edit(std::mem::take)))
    }),
    ("copy", |dict, args| args.none(dict.copy())),
    // Python 2's, which older formulas use.
    ("iteritems", items),
    ("iterkeys", keys),
    ("itervalues", values),
]);

fn items(dict: &Dict, args: Args) -> Result<Value> {
    args.none(ViewKind::Items.of(super::pairs(dict)?))
}

fn keys(dict: &Dict, args: Args) -> Result<Value> {
    args.none(ViewKind::Keys.of(dict.keys()))
}

fn values(dict: &Dict, args: Args) -> Result<Value> {
    args.none(ViewKind::Values.of(dict.values()))
}

fn index_of(items: &[Value], wanted: &Value, start: usize) -> Result<usize> {
    strict(wanted)?;
    let index = (start..items.len()).find(|&index| items[index] == *wanted);
    index.ok_or_else(|| Error::evaluation("the value is not in the list"))
}

/// `dict.update()`: from a dict or from pairs, then from keywords.
pub(crate) fn update(
    dict: &Dict,
    Args {
        positional,
        keywords,
    }: Args,
) -> Result<()> {
    match Args::of(positional).bind(["other"])?[0].value() {
        Ok(Value::Dict(other)) => dict.update(other),
        Ok(pairs) => {
            for entry in iterate(pairs)? {
                let [name, value] = &iterate(&entry)?[..] else {
                    bail!(
                        "a dict is updated from a dict or from pairs, not from this {}",
                        pairs.type_name()
                    );
                };
                dict.insert(key(name)?, value);
            }
        }
        Err(_) => {}
    }
    dict.update(&keywords.into_iter().collect());
    Ok(())
}

/// Sorts `(key, item)` pairs, stably. It is a merge sort of our own because the standard
/// library's may panic when keys have no total order.
pub(crate) fn sort_by_keys(keyed: Vec<(Value, Value)>, reverse: bool) -> Result<Vec<Value>> {
    fn sort(mut left: Vec<(Value, Value)>, reverse: bool) -> Result<Vec<(Value, Value)>> {
        if left.len() < 2 {
            return Ok(left);
        }
        let mut sorted = Vec::with_capacity(left.len());
        let mut right = sort(left.split_off(left.len() / 2), reverse)?
            .into_iter()
            .peekable();
        for entry in sort(left, reverse)? {
            while let Some(next) = right.peek()
                && order(&next.0, &entry.0)?.is_some_and(|order| {
                    if reverse {
                        order.is_gt()
                    } else {
                        order.is_lt()
                    }
                })
            {
                sorted.extend(right.next());
            }
            sorted.push(entry);
        }
        sorted.extend(right);
        Ok(sorted)
    }
    Ok(sort(keyed, reverse)?
        .into_iter()
        .map(|(_, item)| item)
        .collect())
}
