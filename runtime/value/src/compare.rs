//! Equality, order and hashing, as Python has them: `1 == 1.0 == True`, and `1 < 'a'` has no answer.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use crate::{Dict, List, MAX_DEPTH, Value};

impl Value {
    /// Whether Python would take it as a dict's key.
    pub fn is_hashable(&self) -> bool {
        fn hashable(value: &Value, depth: usize) -> bool {
            match value {
                Value::List(_) | Value::Dict(_) => false,
                Value::Tuple(items) => {
                    depth < MAX_DEPTH && items.iter().all(|item| hashable(item, depth + 1))
                }
                _ => true,
            }
        }
        hashable(self, 0)
    }
}

fn equal(left: &Value, right: &Value, depth: usize) -> bool {
    let all_equal = |left: &[Value], right: &[Value]| {
        left.len() == right.len() && left.iter().zip(right).all(|(a, b)| equal(a, b, depth + 1))
    };
    match (left, right) {
        (Value::Str(a), Value::Str(b)) => a == b,
        (Value::None, Value::None) => true,
        (Value::Bytes(a), Value::Bytes(b)) => a == b,
        _ if left.id().is_some() && left.id() == right.id() => true,
        _ if depth > MAX_DEPTH => false,
        (Value::Tuple(a), Value::Tuple(b)) => all_equal(a, b),
        (Value::List(a), Value::List(b)) => all_equal(&a.snapshot(), &b.snapshot()),
        (Value::Dict(a), Value::Dict(b)) => {
            let (a, b) = (a.snapshot(), b.snapshot());
            let in_b = |(key, value)| b.get(key).is_some_and(|v| equal(value, v, depth + 1));
            a.len() == b.len() && a.iter().all(in_b)
        }
        (Value::Object(object), other) | (other, Value::Object(object)) => object
            .as_data()
            .is_some_and(|data| equal(&data, other, depth + 1)),
        _ => order_numbers(left, right) == Some(Ordering::Equal),
    }
}

fn order(left: &Value, right: &Value, depth: usize) -> Option<Ordering> {
    let by_items = |left: &[Value], right: &[Value]| {
        let mut pairs = left.iter().zip(right);
        match pairs.find(|(a, b)| !equal(a, b, depth + 1)) {
            Some((a, b)) => order(a, b, depth + 1),
            None => Some(left.len().cmp(&right.len())),
        }
    };
    match (left, right) {
        _ if depth > MAX_DEPTH => None,
        (Value::Str(a), Value::Str(b)) => Some(a.cmp(b)),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        (Value::Tuple(a), Value::Tuple(b)) => by_items(a, b),
        (Value::List(a), Value::List(b)) => by_items(&a.snapshot(), &b.snapshot()),
        (Value::Object(a), b) => order(&a.as_data()?, b, depth + 1),
        (a, Value::Object(b)) => order(a, &b.as_data()?, depth + 1),
        _ => order_numbers(left, right),
    }
}

fn order_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    match (left.as_int(), right.as_int()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => left.as_float()?.partial_cmp(&right.as_float()?),
    }
}

impl Value {
    /// Python's `<`, `==` or `>`; `None` where Python raises a `TypeError`, and for NaN.
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        order(self, other, 0)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        equal(self, other, 0)
    }
}

/// NaN aside, which as in Python is a key that no lookup finds.
impl Eq for Value {}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        Value::from(self.clone()) == Value::from(other.clone())
    }
}

impl PartialEq for Dict {
    fn eq(&self, other: &Self) -> bool {
        Value::from(self.clone()) == Value::from(other.clone())
    }
}

/// A string hashes as its `str` does, so that one finds the other. Lists and dicts can change,
/// so their contents stay out of it.
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::Str(text) => text.hash(state),
            Value::Bytes(bytes) => bytes.hash(state),
            Value::Tuple(items) if self.is_hashable() => items.hash(state),
            Value::Object(object) => object.as_data().unwrap_or_default().hash(state),
            // Adding zero turns -0.0 into 0.0.
            other => other.as_float().map(|n| (n + 0.0).to_bits()).hash(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{dict, list};

    #[test]
    fn numbers_of_any_kind_are_one_key() {
        let dict = dict! { 1 => "one" };
        assert_eq!(dict.get(&Value::Float(1.0)), Some("one".into()));
        assert_eq!(dict.get(&Value::Bool(true)), Some("one".into()));
        assert_eq!(dict.get("1"), None);
    }

    #[test]
    fn dicts_are_equal_in_any_order() {
        assert_eq!(dict! { "a" => 1, "b" => 2 }, dict! { "b" => 2, "a" => 1 });
        assert_ne!(dict! { "a" => 1 }, dict! { "a" => 2 });
    }

    #[test]
    fn unlike_types_have_no_order() {
        assert_eq!(Value::from(1).compare(&"a".into()), None);
        let (short, long) = (Value::from(list![1]), Value::from(list![1, 0]));
        assert_eq!(short.compare(&long), Some(Ordering::Less));
    }
}
