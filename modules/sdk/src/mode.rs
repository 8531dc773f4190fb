//! File modes.

use std::fmt;

use crate::args::expected;
use crate::{Arg, Result, Value, ValueExt};

/// Permission bits. As an argument, `640`, `0640`, `'0640'` and `0o640` are all the same octal
/// mode. It prints with four digits, as in Salt's `changes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Arg for Mode {
    const TYPE: &'static str = "mode";

    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_text();
        let digits = text
            .trim()
            .trim_matches(['"', '\''])
            .trim_start_matches("0o");
        match u32::from_str_radix(digits, 8) {
            Ok(bits @ ..=0o7777) => Ok(Self(bits)),
            _ => Err(expected("an octal mode such as '0640'", &value)),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:04o}", self.0)
    }
}

impl serde::Serialize for Mode {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn every_spelling_is_octal() {
        for spelling in [json!(640), json!("0640"), json!("0o640"), json!("'640'")] {
            assert_eq!(Mode::from_value(spelling).unwrap(), Mode(0o640));
        }
        for wrong in [json!(690), json!("rw"), json!(17777), json!(true)] {
            assert!(Mode::from_value(wrong).is_err());
        }
    }
}
