//! Reading a native function's arguments.

use saltern_value::{Dict, Str, Value};

use crate::error::{Error, Result};

/// A native function's arguments, by parameter. Lists and dicts are the caller's own.
pub(crate) struct Args(pub(crate) Dict);

impl Args {
    /// An argument, if it was given, even as `None`.
    pub(crate) fn given(&self, name: &str) -> Option<Value> {
        self.0.get(name)
    }

    /// An argument, if it was given and is not `None`.
    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        self.given(name).filter(|value| !value.is_none())
    }

    /// An argument, or `None`.
    pub(crate) fn value(&self, name: &str) -> Value {
        self.given(name).unwrap_or_default()
    }

    /// The argument `default`, or Salt's usual one: the empty string.
    pub(crate) fn default(&self) -> Value {
        self.given("default").unwrap_or_else(|| "".into())
    }

    /// An argument as `str()` prints it, or `default`.
    pub(crate) fn text(&self, name: &str, default: &str) -> Str {
        self.get(name)
            .map_or_else(|| default.into(), |value| value.to_str())
    }

    /// An argument's truth, or `default`.
    pub(crate) fn flag(&self, name: &str, default: bool) -> bool {
        self.given(name).map_or(default, |value| value.is_true())
    }

    /// The argument `verify_ssl`. As in Salt, `None` leaves the check on.
    pub(crate) fn verify_ssl(&self) -> bool {
        self.get("verify_ssl").is_none_or(|flag| flag.is_true())
    }

    /// The items of a variadic or list argument, or the argument itself.
    pub(crate) fn items(&self, name: &str) -> Vec<Value> {
        self.get(name)
            .map_or_else(Vec::new, |value| value.one_or_many())
    }

    /// An argument that must be a dict if it is given.
    pub(crate) fn dict(&self, name: &str) -> Result<Option<Dict>> {
        match self.get(name) {
            None => Ok(None),
            Some(Value::Dict(dict)) => Ok(Some(dict)),
            Some(other) => Err(Error::Arguments(format!(
                "Argument '{name}' must be a dictionary, not a {}",
                other.type_name()
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use saltern_value::dict;

    use super::*;

    #[test]
    fn none_does_not_switch_off_the_check_of_a_certificate() {
        let verifies = |flag: Value| Args(dict! { "verify_ssl" => flag }).verify_ssl();
        assert!(verifies(Value::None));
        assert!(!verifies(false.into()));
    }
}
