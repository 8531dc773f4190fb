//! Salt's set operations, and the filters that it takes from `itertools`.

use saltern_value::{Dict, Value};

use super::Entries;
use crate::error::Result;
use crate::eval::Eval;
use crate::python::{self, Args, View, ViewKind, iterate, tuple};

pub(super) const FILTERS: Entries = &[
    ("unique", |_, value, args| {
        args.none(distinct(iterate(value)?, is_hashable(value))?)
    }),
    ("union", |_, value, args| combine(value, args, |_, _| true)),
    ("intersect", |_, value, args| {
        combine(value, args, |in_left, in_right| in_left && in_right)
    }),
    ("difference", |_, value, args| {
        combine(value, args, |_, in_right| !in_right)
    }),
    ("symmetric_difference", |_, value, args| {
        combine(value, args, |in_left, in_right| in_left != in_right)
    }),
    ("zip", |_, value, args| {
        let columns = operands(value, args)?;
        rows(&columns, columns.iter().map(Vec::len).min(), &Value::None)
    }),
    ("zip_longest", |_, value, mut args| {
        let fill = args.take_keyword("fillvalue").unwrap_or_default();
        let columns = operands(value, args)?;
        rows(&columns, columns.iter().map(Vec::len).max(), &fill)
    }),
    ("compress", |_, value, args| {
        let pairs = iterate(value)?
            .into_iter()
            .zip(iterate(&args.one("selectors")?)?);
        Ok(ViewKind::Generator
            .of(pairs.filter_map(|(item, selector)| selector.is_true().then_some(item))))
    }),
    ("product", |eval, value, mut args| {
        let repeat = Args::of(args.take_keyword("repeat")).bind(["repeat"])?[0].size_or(1)?;
        let pools = operands(value, args)?;
        picks(eval, &pools, pools.len().saturating_mul(repeat), |_, _| {
            true
        })
    }),
    ("permutations", |eval, value, args| {
        arrangements(eval, value, args, |taken, next| !taken.contains(&next))
    }),
    ("combinations", |eval, value, args| {
        arrangements(eval, value, args, |taken, next| taken.last() < Some(&next))
    }),
    ("combinations_with_replacement", |eval, value, args| {
        arrangements(eval, value, args, |taken, next| taken.last() <= Some(&next))
    }),
];

/// Salt makes a set of what Python can hash, such as a tuple or a generator, and a list of the rest.
fn is_hashable(value: &Value) -> bool {
    !matches!(value, Value::List(_) | Value::Dict(_))
        && !matches!(
            python::view_kind(value),
            Some(ViewKind::Set | ViewKind::Keys | ViewKind::Items)
        )
}

/// A dict serves as a set of any values: the lists and dicts among them merely hash alike.
fn members(items: &[Value]) -> Dict {
    items.iter().map(|item| (item, Value::None)).collect()
}

fn distinct(items: Vec<Value>, as_set: bool) -> Result<Value> {
    if as_set {
        View::set(items)
    } else {
        Ok(members(&items).keys().collect())
    }
}

fn combine(left: &Value, args: Args, keep: fn(bool, bool) -> bool) -> Result<Value> {
    let right = args.one("lst2")?;
    let sides = [iterate(left)?, iterate(&right)?];
    let (in_left, in_right) = (members(&sides[0]), members(&sides[1]));
    let kept = sides
        .into_iter()
        .flatten()
        .filter(|item| keep(in_left.contains(item), in_right.contains(item)));
    distinct(kept.collect(), is_hashable(left) && is_hashable(&right))
}

fn operands(first: &Value, args: Args) -> Result<Vec<Vec<Value>>> {
    [first]
        .into_iter()
        .chain(&args.rest()?)
        .map(iterate)
        .collect()
}

fn rows(columns: &[Vec<Value>], count: Option<usize>, fill: &Value) -> Result<Value> {
    python::reserve(count.unwrap_or(0), columns.len() * size_of::<Value>())?;
    let row = |index| {
        tuple(
            columns
                .iter()
                .map(|column| column.get(index).unwrap_or(fill))
                .map(Value::clone),
        )
    };
    Ok(ViewKind::Generator.of((0..count.unwrap_or(0))
        .map(row)
        .collect::<Result<Vec<_>>>()?))
}

/// Whether an index may follow those already taken.
type Rule = fn(&[usize], usize) -> bool;

fn arrangements(eval: &mut Eval, value: &Value, args: Args, allows: Rule) -> Result<Value> {
    let pool = iterate(value)?;
    let length = args.bind(["r"])?[0].size_or(pool.len())?;
    picks(eval, &[pool], length, allows)
}

/// Every way to pick `length` items, each from the next of the pools in turn, in index order.
fn picks(eval: &mut Eval, pools: &[Vec<Value>], length: usize, allows: Rule) -> Result<Value> {
    let pool = |place: usize| &pools[place % pools.len()];
    let (mut found, mut taken, mut next) = (Vec::new(), Vec::new(), 0);
    loop {
        eval.spend(1)?;
        if taken.len() == length {
            python::reserve(found.len(), (length + 1) * size_of::<Value>())?;
            found.push(tuple(
                taken
                    .iter()
                    .enumerate()
                    .map(|(place, &index)| Value::clone(&pool(place)[index])),
            )?);
        } else if let Some(index) =
            (next..pool(taken.len()).len()).find(|&index| allows(&taken, index))
        {
            taken.push(index);
            next = 0;
            continue;
        }
        let Some(last) = taken.pop() else {
            return Ok(ViewKind::Generator.of(found));
        };
        next = last + 1;
    }
}
