//! The tests that follow `is`.

use std::sync::Arc;

use saltern_value::Value;

use super::Entries;
use crate::error::Result;
use crate::eval::is_callable;
use crate::python::{
    Args, Comparison, Operator, ViewKind, as_str, is_cased_as, is_iterable, is_undefined, length,
    strict, text, view_kind,
};

pub(super) const TESTS: Entries = &[
    ("defined", |_, value, args| args.none(!is_undefined(value))),
    ("undefined", |_, value, args| args.none(is_undefined(value))),
    ("none", |_, value, args| args.none(value.is_none())),
    ("boolean", |_, value, args| {
        args.none(value.as_bool().is_some())
    }),
    ("true", |_, value, args| {
        args.none(value.as_bool() == Some(true))
    }),
    ("false", |_, value, args| {
        args.none(value.as_bool() == Some(false))
    }),
    ("integer", |_, value, args| {
        args.none(matches!(value, Value::Int(_)))
    }),
    ("float", |_, value, args| {
        args.none(matches!(value, Value::Float(_)))
    }),
    ("number", |_, value, args| {
        args.none(value.as_float().is_some())
    }),
    ("string", |_, value, args| {
        args.none(value.as_str().is_some())
    }),
    ("mapping", |_, value, args| {
        args.none(value.as_dict().is_some())
    }),
    ("list", |_, value, args| {
        args.none(value.as_list().is_some())
    }),
    ("iterable", |_, value, args| {
        args.none(is_iterable(strict(value)?))
    }),
    ("sequence", |_, value, args| {
        args.none(
            length(value).is_ok()
                && matches!(
                    view_kind(value),
                    None | Some(ViewKind::Range(_) | ViewKind::Group)
                ),
        )
    }),
    ("callable", |_, value, args| args.none(is_callable(value))),
    ("sameas", |_, value, args| {
        Ok(is_same(value, &args.one("other")?).into())
    }),
    ("escaped", |eval, value, args| {
        args.none(eval.is_markup(value))
    }),
    ("lower", |_, value, args| {
        args.none(is_cased_as(&text(value)?, char::is_lowercase))
    }),
    ("upper", |_, value, args| {
        args.none(is_cased_as(&text(value)?, char::is_uppercase))
    }),
    ("odd", |_, value, args| {
        args.none(Operator::Modulo.apply(value, &2.into())? == Value::Int(1))
    }),
    ("even", |_, value, args| {
        args.none(Operator::Modulo.apply(value, &2.into())? == Value::Int(0))
    }),
    ("divisibleby", |_, value, args| {
        Ok((Operator::Modulo.apply(value, &args.one("num")?)? == Value::Int(0)).into())
    }),
    ("filter", |_, name, args| {
        args.none(super::FILTERS.find(as_str(name)?).is_some())
    }),
    ("test", |_, name, args| {
        args.none(super::TESTS.find(as_str(name)?).is_some())
    }),
    ("in", |_, value, args| compare("in", value, args)),
    ("==", |_, value, args| compare("==", value, args)),
    ("eq", |_, value, args| compare("==", value, args)),
    ("equalto", |_, value, args| compare("==", value, args)),
    ("!=", |_, value, args| compare("!=", value, args)),
    ("ne", |_, value, args| compare("!=", value, args)),
    ("<", |_, value, args| compare("<", value, args)),
    ("lt", |_, value, args| compare("<", value, args)),
    ("lessthan", |_, value, args| compare("<", value, args)),
    ("<=", |_, value, args| compare("<=", value, args)),
    ("le", |_, value, args| compare("<=", value, args)),
    (">", |_, value, args| compare(">", value, args)),
    ("gt", |_, value, args| compare(">", value, args)),
    ("greaterthan", |_, value, args| compare(">", value, args)),
    (">=", |_, value, args| compare(">=", value, args)),
    ("ge", |_, value, args| compare(">=", value, args)),
];

fn compare(word: &str, value: &Value, args: Args) -> Result<Value> {
    Comparison::from_word(word)
        .apply(value, &args.one("other")?)
        .map(Value::from)
}

/// Python's `is`. Equal numbers and strings of one type count as the same object.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Tuple(left), Value::Tuple(right)) => Arc::ptr_eq(left, right),
        _ => left.id() == right.id() && left.type_name() == right.type_name() && left == right,
    }
}
