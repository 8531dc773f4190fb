//! Arithmetic and comparisons.

use std::cmp::Ordering;

use saltern_value::Value;

use super::{
    View, ViewKind, as_float, contains, defined, is_undefined, iterate, percent, reserve, strict,
    view_kind,
};
use crate::error::{Result, bail};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

impl Operator {
    const SYMBOLS: [(Self, &'static str); 7] = [
        (Self::Add, "+"),
        (Self::Subtract, "-"),
        (Self::Multiply, "*"),
        (Self::Divide, "/"),
        (Self::FloorDivide, "//"),
        (Self::Modulo, "%"),
        (Self::Power, "**"),
    ];

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        Self::SYMBOLS
            .iter()
            .find(|(_, known)| *known == symbol)
            .map(|(operator, _)| *operator)
    }

    pub fn apply_unary(self, operand: &Value) -> Result<Value> {
        match (operand.as_int(), as_float(operand)?) {
            (Some(number), _) => self.on_integers(0, number),
            (None, number) => Ok(if self == Self::Subtract {
                -number
            } else {
                number
            }
            .into()),
        }
    }

    pub fn apply(self, left: &Value, right: &Value) -> Result<Value> {
        if let (Some(a), Some(b)) = (left.as_int(), right.as_int()) {
            return self.on_integers(a, b);
        }
        if let (Some(a), Some(b)) = (left.as_float(), right.as_float()) {
            return self.on_floats(a, b);
        }
        let result = match (self, left, right) {
            (Self::Modulo, Value::Str(format), _) => Some(percent(format, right)?.into()),
            (Self::Add, Value::Str(a), Value::Str(b)) => Some([&**a, b].concat().into()),
            (Self::Add, Value::Bytes(a), Value::Bytes(b)) => {
                Some(Value::Bytes([&**a, b].concat().into()))
            }
            (Self::Add, Value::Tuple(a), Value::Tuple(b)) => {
                Some(Value::Tuple([&**a, b].concat().into()))
            }
            (Self::Add, Value::List(a), Value::List(b)) => Some(Value::List(
                [&a.snapshot()[..], &b.snapshot()[..]].concat().into(),
            )),
            (Self::Subtract, ..)
                if matches!(view_kind(left), Some(ViewKind::Set | ViewKind::Keys)) =>
            {
                let unwanted = iterate(right)?;
                Some(View::set(
                    iterate(left)?
                        .into_iter()
                        .filter(|item| !unwanted.contains(item))
                        .collect(),
                )?)
            }
            (Self::Multiply, ..) => repeat(left, right)?.or(repeat(right, left)?),
            _ => None,
        };
        let Some(result) = result else {
            let (left, right) = (defined(left)?.type_name(), defined(right)?.type_name());
            bail!(
                "unsupported operand type(s) for {}: '{left}' and '{right}'",
                Self::SYMBOLS[self as usize].1
            );
        };
        Ok(result)
    }

    fn on_integers(self, a: i128, b: i128) -> Result<Value> {
        // Python rounds a quotient down, where Rust rounds it towards zero.
        let rounds_up = || {
            a.checked_rem(b)
                .is_some_and(|rest| rest != 0 && (rest < 0) != (b < 0))
        };
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::FloorDivide if b != 0 => a
                .checked_div(b)
                .map(|quotient| quotient - i128::from(rounds_up())),
            Self::Modulo if b != 0 => a
                .checked_rem(b)
                .map(|rest| if rounds_up() { rest + b } else { rest }),
            Self::Power if b >= 0 => b.try_into().ok().and_then(|b| a.checked_pow(b)),
            _ => return self.on_floats(a as f64, b as f64),
        };
        result.map(Value::Int).ok_or_else(super::overflow)
    }

    fn on_floats(self, a: f64, b: f64) -> Result<Value> {
        let rest = match a % b {
            0.0 => 0.0_f64.copysign(b),
            rest if (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest,
        };
        Ok(Value::Float(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Power if a == 0.0 && b < 0.0 => bail!("division by zero"),
            Self::Power => a.powf(b),
            _ if b == 0.0 => bail!("division by zero"),
            Self::Divide => a / b,
            Self::FloorDivide => {
                let whole = (a - a % b) / b - f64::from(rest != a % b);
                let is_short = whole - whole.floor() > 0.5;
                (whole.floor() + f64::from(is_short)).copysign(a / b)
            }
            Self::Modulo => rest,
        }))
    }
}

fn repeat(sequence: &Value, times: &Value) -> Result<Option<Value>> {
    let Some(times) = times.as_int() else {
        return Ok(None);
    };
    let times = times.max(0).try_into().unwrap_or(usize::MAX);
    let items = sequence.items().unwrap_or_default();
    reserve(
        times,
        sequence
            .as_bytes()
            .map_or(size_of_val(&*items), <[u8]>::len),
    )?;
    let repeated = items.iter().cycle().take(items.len() * times).cloned();
    Ok(match sequence {
        Value::Str(text) => Some(text.repeat(times).into()),
        Value::Bytes(bytes) => Some(Value::Bytes(bytes.repeat(times).into())),
        Value::Tuple(_) => Some(Value::Tuple(repeated.collect())),
        Value::List(_) => Some(repeated.collect()),
        _ => None,
    })
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

impl Comparison {
    /// The comparison that begins with `word`, which must be one.
    pub fn from_word(word: &str) -> Self {
        match word {
            "==" => Self::Equal,
            "!=" => Self::NotEqual,
            "<" => Self::Less,
            "<=" => Self::LessOrEqual,
            ">" => Self::Greater,
            ">=" => Self::GreaterOrEqual,
            "in" => Self::In,
            _ => Self::NotIn,
        }
    }

    pub fn apply(self, left: &Value, right: &Value) -> Result<bool> {
        let ordered = |test: fn(Ordering) -> bool| Ok(order(left, right)?.is_some_and(test));
        match self {
            Self::Equal => equal(left, right),
            Self::NotEqual => equal(left, right).map(|equal| !equal),
            Self::Less => ordered(Ordering::is_lt),
            Self::LessOrEqual => ordered(Ordering::is_le),
            Self::Greater => ordered(Ordering::is_gt),
            Self::GreaterOrEqual => ordered(Ordering::is_ge),
            Self::In => contains(right, left),
            Self::NotIn => contains(right, left).map(|found| !found),
        }
    }
}

fn equal(left: &Value, right: &Value) -> Result<bool> {
    let is_set = |value| {
        matches!(
            view_kind(value),
            Some(ViewKind::Set | ViewKind::Keys | ViewKind::Items)
        )
    };
    if is_set(left) && is_set(right) {
        let (left, right) = (iterate(left)?, iterate(right)?);
        return Ok(left.len() == right.len() && left.iter().all(|item| right.contains(item)));
    }
    Ok(strict(left)? == strict(right)? || (is_undefined(left) && is_undefined(right)))
}

/// `None` if one is NaN.
pub(super) fn order(left: &Value, right: &Value) -> Result<Option<Ordering>> {
    let order = defined(left)?.compare(defined(right)?);
    if order.is_none() && (left.as_float().is_none() || right.as_float().is_none()) {
        bail!(
            "cannot tell which is less of '{}' and '{}'",
            left.type_name(),
            right.type_name()
        );
    }
    Ok(order)
}
