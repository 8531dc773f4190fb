//! Arguments, in the loose spellings that YAML and the command line give them.

use serde::de::DeserializeOwned;

use crate::data::from_json;
use crate::manifest::Piece;
use crate::{Bytes, Error, Map, Result, ResultExt, Value, ValueExt};

/// A function's parameters. Derive it: see [`macro@crate::Args`].
pub trait Args: Sized {
    #[doc(hidden)]
    const PARAMS: Piece;

    /// Takes its fields out of a map of arguments.
    fn take(arguments: &mut Map) -> Result<Self>;
}

/// The type of one parameter.
pub trait Arg: Sized {
    /// What the reference calls it.
    const TYPE: &'static str;

    /// Whether it must be given. If not, [`Self::from_value`] gets `None` in its place.
    const REQUIRED: bool = true;

    /// Reads it. The parameter's name is put in front of an error.
    fn from_value(value: Value) -> Result<Self>;
}

/// Declares an enum that is an [`Arg`], with the word for each variant. A pattern after `unsupported`
/// gives the words, in lower case, that Salt knows and the module does not: their error says so.
///
/// ```
/// saltern_sdk::choice! {
///     /// Where a line goes.
///     pub enum Location { Start = "start", End = "end" | "bottom" }
///     unsupported "middle"
/// }
/// assert_eq!(Location::End.word(), "end");
///
/// let error = <Location as saltern_sdk::Arg>::from_value("middle".into()).unwrap_err();
/// assert_eq!(error.message(), "'middle' is not supported: use one of start, end");
/// ```
#[macro_export]
macro_rules! choice {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal $(| $alias:literal)*),+ $(,)?
    } $(unsupported $unsupported:pat)?) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $name {
            /// Its word.
            #[allow(dead_code)]
            $vis fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl $crate::Arg for $name {
            const TYPE: &'static str = concat!("one of", $(" ", $word),+);

            fn from_value(value: $crate::Value) -> $crate::Result<Self> {
                let text = $crate::ValueExt::to_text(&value);
                $(if [$word $(, $alias)*].iter().any(|word| word.eq_ignore_ascii_case(&text)) {
                    return Ok(Self::$variant);
                })+
                let words = [$($word),+].join(", ");
                match text.to_ascii_lowercase().as_str() {
                    $($unsupported => $crate::bail!("'{text}' is not supported: use one of {words}"),)?
                    #[allow(unreachable_patterns)]
                    _ => $crate::bail!("expected one of {words}, not '{text}'"),
                }
            }
        }
    };
}

#[doc(hidden)]
pub fn take<T: Arg>(arguments: &mut Map, name: &str) -> Result<T> {
    let value = find(arguments, name)
        .map(drop)
        .and_then(|()| arguments.swap_remove(name));
    match value.unwrap_or_default() {
        Value::Null if T::REQUIRED => Err(Error::Failed(format!("Argument '{name}' is required"))),
        value => T::from_value(value).context(format_args!("Argument '{name}'")),
    }
}

/// As in Python, an explicit `None` overrides the default, where the type has a meaning for it.
#[doc(hidden)]
pub fn take_or<T: Arg>(arguments: &mut Map, name: &str, default: &str) -> Result<T> {
    match find(arguments, name) {
        Some(value) if !(value.is_null() && T::REQUIRED) => take(arguments, name),
        _ => T::from_value(match default {
            "true" => Value::Bool(true),
            json => from_json(json)?,
        }),
    }
}

/// A call gives few of a function's parameters, so a walk costs less than hashing each one's name.
fn find<'a>(arguments: &'a Map, name: &str) -> Option<&'a Value> {
    let mut given = arguments.iter();
    given.find_map(|(key, value)| (key == name).then_some(value))
}

pub(crate) fn expected(what: &str, found: &Value) -> Error {
    let found = match found {
        Value::Array(_) | Value::Object(_) => format!("a {}", found.type_name()),
        scalar => scalar.repr(),
    };
    Error::Failed(format!("expected {what}, not {found}"))
}

impl Arg for Value {
    const TYPE: &'static str = "any";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

/// Takes a number or a bool too, which is what YAML makes of `1000` or `yes`.
impl Arg for String {
    const TYPE: &'static str = "string";

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::String(text) => Ok(text),
            Value::Bool(_) | Value::Number(_) => Ok(value.to_text()),
            other => Err(expected("text", &other)),
        }
    }
}

/// Goes by Python's truth, as Salt does.
impl Arg for bool {
    const TYPE: &'static str = "bool";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        Ok(value.is_true())
    }
}

macro_rules! numbers {
    ($name:literal, $what:literal: $($number:ty),+) => {$(
        /// Takes a quoted number too.
        impl Arg for $number {
            const TYPE: &'static str = $name;

            fn from_value(value: Value) -> Result<Self> {
                value.to_text().trim().parse().map_err(|_| expected($what, &value))
            }
        }
    )+};
}

numbers!("integer", "a whole number": i32, i64);
numbers!("integer", "a whole number that is not negative": u16, u32, u64, usize);
numbers!("number", "a number": f64);

impl Arg for Bytes {
    const TYPE: &'static str = "bytes";

    fn from_value(value: Value) -> Result<Self> {
        match value.to_bytes() {
            Some(bytes) => Ok(Self(bytes)),
            None => String::from_value(value).map(|text| Self(text.into())),
        }
    }
}

impl<T: Arg> Arg for Option<T> {
    const TYPE: &'static str = T::TYPE;
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        (!value.is_null()).then(|| T::from_value(value)).transpose()
    }
}

/// Takes a single item too.
impl<T: Arg> Arg for Vec<T> {
    const TYPE: &'static str = "list";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items.into_iter().map(T::from_value).collect(),
            item => Ok(vec![T::from_value(item)?]),
        }
    }
}

/// Keys become text.
impl Arg for Map {
    const TYPE: &'static str = "map";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        match value.to_entries() {
            Some(entries) => Ok(entries.into_iter().map(|(k, v)| (k.to_text(), v)).collect()),
            None if value.is_null() => Ok(Map::new()),
            None => Err(expected("a map", &value)),
        }
    }
}

/// Names with values, given as a map, or as Salt's list of names and single-key maps:
/// `[vim, {nginx: '1.22'}]`. A bare name has the value `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entries(pub Vec<(String, Value)>);

impl Arg for Entries {
    const TYPE: &'static str = "list or map";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        let mut entries = Vec::new();
        for item in Vec::<Value>::from_value(value)? {
            match item {
                Value::Object(_) => entries.extend(Map::from_value(item)?),
                name => entries.push((String::from_value(name)?, Value::Null)),
            }
        }
        Ok(Self(entries))
    }
}

/// An argument that Salt acts on, and the function cannot. Giving it fails the call before anything
/// changes, where an argument that no parameter takes would only bring a state a warning.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Unsupported;

impl Arg for Unsupported {
    const TYPE: &'static str = "unsupported";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        match value.is_true() {
            true => Err("it is not supported. Nothing was changed.".into()),
            false => Ok(Self),
        }
    }
}

/// Any type that serde can deserialize, as an argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Serde<T>(pub T);

impl<T: DeserializeOwned> Arg for Serde<T> {
    const TYPE: &'static str = "any";

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(serde_json::from_value(value)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[derive(crate::Args, Debug, PartialEq)]
    struct Sample {
        name: String,
        #[arg(default = true)]
        replace: bool,
        #[arg(default = 3)]
        tries: u32,
        hosts: Vec<String>,
    }

    fn sample(arguments: Value) -> Result<Sample, String> {
        Sample::take(&mut Map::from_value(arguments).unwrap()).map_err(|e| e.message().to_owned())
    }

    #[test]
    fn loose_spellings_and_defaults_are_read() {
        let expected = Sample {
            name: "80".into(),
            replace: false,
            tries: 3,
            hosts: vec!["a".into()],
        };
        let given = json!({"name": 80, "replace": null, "tries": null, "hosts": "a"});
        assert_eq!(sample(given), Ok(expected));
    }

    #[test]
    fn an_error_names_the_argument() {
        assert_eq!(
            sample(json!({})).unwrap_err(),
            "Argument 'name' is required"
        );
        let error = sample(json!({"name": []})).unwrap_err();
        assert_eq!(error, "Argument 'name': expected text, not a list");
    }
}
