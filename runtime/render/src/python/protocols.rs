//! What Python can ask of any value: its truth, length, items and attributes.

use saltern_value::{Dict, MAX_DEPTH, Value};

use super::{Namespace, Undefined, View, ViewKind, containers, strings};
use crate::error::{Error, Result, bail};
use crate::host::Lazy;

/// No one operation builds more bytes than this, whatever the output limit is raised to.
pub(crate) const MAX_SIZE: usize = 128 << 20;

pub(crate) fn too_large(limit: usize) -> Error {
    Error::limit(
        "jinja_output",
        format_args!("{limit} bytes"),
        "look for text or a list that keeps growing",
    )
}

/// Refuses to build `count` things of `size` bytes, before the memory is taken.
pub(crate) fn reserve(count: usize, size: usize) -> Result<()> {
    if count.saturating_mul(size) > MAX_SIZE {
        Err(too_large(MAX_SIZE))
    } else {
        Ok(())
    }
}

pub(crate) fn is_undefined(value: &Value) -> bool {
    value.as_object::<Undefined>().is_some()
}

/// Refuses any undefined value.
pub(crate) fn defined(value: &Value) -> Result<&Value> {
    value
        .as_object::<Undefined>()
        .map_or(Ok(value), |undefined| Err(undefined.error()))
}

/// Refuses an undefined value, unless it is of the kind that counts as empty.
pub(crate) fn strict(value: &Value) -> Result<&Value> {
    match value.as_object::<Undefined>() {
        Some(undefined) if undefined.strict => Err(undefined.error()),
        _ => Ok(value),
    }
}

pub(crate) fn wrong_type(expected: &str, value: &Value) -> Error {
    let message = format_args!("expected {expected}, got {}", value.type_name());
    defined(value)
        .err()
        .unwrap_or_else(|| Error::evaluation(message))
}

pub(crate) fn as_str(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| wrong_type("a string", value))
}

pub(crate) fn as_bytes(value: &Value) -> Result<&[u8]> {
    value
        .as_bytes()
        .ok_or_else(|| wrong_type("a string or bytes", value))
}

pub(crate) fn as_int(value: &Value) -> Result<i128> {
    value
        .as_int()
        .ok_or_else(|| wrong_type("an integer", value))
}

pub(crate) fn as_float(value: &Value) -> Result<f64> {
    value
        .as_float()
        .ok_or_else(|| wrong_type("a number", value))
}

pub(crate) fn as_dict(value: &Value) -> Result<&Dict> {
    value.as_dict().ok_or_else(|| wrong_type("a dict", value))
}

/// A value that is to be a dict's key.
pub(crate) fn key(value: &Value) -> Result<&Value> {
    if !strict(value)?.is_hashable() {
        bail!("unhashable type: '{}'", value.type_name());
    }
    Ok(value)
}

pub(crate) fn truth(value: &Value) -> Result<bool> {
    Ok(strict(value)?.is_true())
}

pub(crate) fn view_kind(value: &Value) -> Option<ViewKind> {
    value.as_object::<View>().map(|view| view.kind)
}

/// A tuple. They cannot nest without end, since dropping one recurses.
pub(crate) fn tuple(items: impl IntoIterator<Item = Value>) -> Result<Value> {
    fn fits(value: &Value, depth: usize, budget: &mut usize) -> bool {
        let Value::Tuple(items) = value else {
            return true;
        };
        *budget = budget.saturating_sub(1);
        depth < MAX_DEPTH && *budget > 0 && items.iter().all(|item| fits(item, depth + 1, budget))
    }
    let tuple = Value::Tuple(items.into_iter().collect());
    if !fits(&tuple, 0, &mut 1_000_000) {
        return Err(Error::limit(
            "tuple depth",
            MAX_DEPTH,
            "look for a loop that wraps a tuple in another",
        ));
    }
    Ok(tuple)
}

pub(crate) fn pair((first, second): (Value, Value)) -> Result<Value> {
    tuple([first, second])
}

/// A dict's `(key, value)` tuples.
pub(crate) fn pairs(dict: &Dict) -> Result<Vec<Value>> {
    dict.iter().map(pair).collect()
}

pub(crate) fn is_iterable(value: &Value) -> bool {
    match value {
        Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => false,
        Value::Object(_) => view_kind(value).is_some() || is_undefined(value),
        _ => true,
    }
}

pub(crate) fn iterate(value: &Value) -> Result<Vec<Value>> {
    reserve(value.as_bytes().map_or(0, <[u8]>::len), size_of::<Value>())?;
    Ok(match strict(value)? {
        Value::Str(text) => text.chars().map(character).collect(),
        Value::Bytes(bytes) => bytes.iter().map(|&byte| Value::Int(byte.into())).collect(),
        Value::Dict(dict) => dict.keys().collect(),
        _ if !is_iterable(value) => bail!("'{}' object is not iterable", value.type_name()),
        _ => value
            .items()
            .or_else(|| Some(value.as_object::<View>()?.take(usize::MAX)))
            .unwrap_or_default(),
    })
}

fn character(c: char) -> Value {
    (&*c.encode_utf8(&mut [0; 4])).into()
}

pub(crate) fn length(value: &Value) -> Result<usize> {
    Ok(match (strict(value)?, value.as_object::<View>()) {
        (Value::Str(text), _) => text.chars().count(),
        (Value::Bytes(bytes), _) => bytes.len(),
        (Value::Tuple(items), _) => items.len(),
        (Value::List(list), _) => list.len(),
        (Value::Dict(dict), _) => dict.len(),
        (_, Some(view)) => view.list().len(),
        _ if is_undefined(value) => 0,
        _ => bail!("object of type '{}' has no len()", value.type_name()),
    })
}

pub(crate) fn contains(container: &Value, needle: &Value) -> Result<bool> {
    Ok(match container {
        Value::Str(text) => text.contains(as_str(needle)?),
        Value::Dict(dict) => dict.contains(key(needle)?),
        Value::Bytes(bytes) if let Value::Bytes(part) = needle => {
            part.is_empty() || bytes.windows(part.len()).any(|window| *window == **part)
        }
        Value::List(list) => !list.is_empty() && list.snapshot().contains(strict(needle)?),
        _ if let Some(lazy) = container.as_object::<Lazy>() => lazy.get(key(needle)?).is_some(),
        _ => iterate(container)?.contains(strict(needle)?),
    })
}

/// A position that may count from the end, if it lies inside.
pub(crate) fn position(index: i128, length: usize) -> Option<usize> {
    let from_start = if index < 0 {
        index + length as i128
    } else {
        index
    };
    from_start
        .try_into()
        .ok()
        .filter(|&position| position < length)
}

pub(crate) fn item(subject: &Value, key: &Value) -> Option<Value> {
    let at = || position(key.as_int()?, length(subject).ok()?);
    match subject {
        Value::Dict(dict) => dict.get(key),
        Value::List(list) => list.get(at()?),
        Value::Tuple(items) => items.get(at()?).cloned(),
        Value::Str(text) => text.chars().nth(at()?).map(character),
        Value::Bytes(bytes) => Some(Value::Int(bytes[at()?].into())),
        _ if let Some(lazy) = subject.as_object::<Lazy>() => lazy.get(key),
        _ => subject.as_object::<View>()?.list().get(at()?),
    }
}

pub(crate) fn attribute(subject: &Value, name: &str) -> Option<Value> {
    match (subject, name) {
        (Value::Str(_), _) => strings::METHODS.bind(subject, name, Value::as_str),
        (Value::Bytes(_), _) => strings::BYTES_METHODS.bind(subject, name, Value::as_bytes),
        (Value::Dict(_), _) => containers::DICT_METHODS.bind(subject, name, Value::as_dict),
        (_, "index" | "count") if subject.items().is_some() => {
            containers::SEARCHES.bind(&subject.items()?.into(), name, |this| Some(this))
        }
        (Value::List(_), _) => containers::LIST_METHODS.bind(subject, name, Value::as_list),
        (_, "grouper" | "list") if view_kind(subject) == Some(ViewKind::Group) => {
            item(subject, &(name == "list").into())
        }
        _ if let Some(object) = subject.as_object::<crate::Snapshot>() => {
            object.attributes.get(name)
        }
        _ => subject.as_object::<Namespace>()?.0.get(name),
    }
}

/// The positions that `[start:stop:step]` picks.
fn slice_positions(
    length: usize,
    [start, stop, step]: [Option<i128>; 3],
) -> Result<impl Iterator<Item = usize>> {
    let (length, step) = (length as i128, step.unwrap_or(1));
    if step == 0 {
        bail!("slice step cannot be zero");
    }
    let (low, high) = if step > 0 {
        (0, length)
    } else {
        (-1, length - 1)
    };
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let clamp = |bound: i128| if bound < 0 { bound + length } else { bound }.clamp(low, high);
    let stop = stop.map_or(last, clamp);
    Ok(
        std::iter::successors(Some(start.map_or(first, clamp)), move |at| {
            at.checked_add(step)
        })
        .take_while(move |&at| if step > 0 { at < stop } else { at > stop })
        .map(|at| at as usize),
    )
}

pub(crate) fn slice(subject: &Value, bounds: [Option<i128>; 3]) -> Result<Value> {
    fn pick<T: Clone, C: FromIterator<T>>(items: &[T], bounds: [Option<i128>; 3]) -> Result<C> {
        Ok(slice_positions(items.len(), bounds)?
            .map(|at| items[at].clone())
            .collect())
    }
    Ok(match subject {
        Value::Str(text) => pick::<_, String>(&Vec::from_iter(text.chars()), bounds)?.into(),
        Value::Bytes(bytes) => Value::Bytes(pick(bytes, bounds)?),
        Value::Tuple(items) => Value::Tuple(pick(items, bounds)?),
        Value::List(list) => pick(&list.snapshot(), bounds)?,
        _ if let Some(view) = subject.as_object::<View>() => pick(&view.list().snapshot(), bounds)?,
        _ => return Err(wrong_type("a string or a list to slice", subject)),
    })
}

pub(crate) fn overflow() -> Error {
    Error::evaluation("the result does not fit in an integer of 128 bits")
}

/// `int(number)`
pub(crate) fn truncate(number: f64) -> Result<i128> {
    let fits = number.abs() < i128::MAX as f64;
    fits.then_some(number as i128).ok_or_else(overflow)
}

/// `int(text, base)`: nothing if it is no integer, and an error if it is too large a one.
pub(crate) fn parse_int(text: &str, base: u32) -> Option<Result<i128>> {
    let text = text.trim_matches(super::is_space).to_lowercase();
    let digits = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| {
            let digits = digits
                .strip_prefix(prefix)
                .filter(|_| base == radix || base == 0)?;
            Some((digits.strip_prefix('_').unwrap_or(digits), radix))
        });
    let (digits, radix) = prefixed.unwrap_or((digits, if base == 0 { 10 } else { base }));
    if !(2..=36).contains(&radix)
        || !digits.chars().all(|c| c == '_' || c.is_digit(radix))
        || digits.split('_').any(str::is_empty)
    {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let number = i128::from_str_radix(&digits.replace('_', ""), radix);
    Some(number.map(|number| sign * number).map_err(|_| overflow()))
}

/// `float(value)`
pub(crate) fn parse_float(value: &Value) -> Option<f64> {
    value.as_float().or_else(|| {
        let text = value.as_str()?.trim_matches(super::is_space);
        text.replace('_', "")
            .parse()
            .ok()
            .filter(|_| !text.split('_').any(str::is_empty))
    })
}
