//! An object that a function in Python has returned to a template.

use std::fmt;

use saltern_value::{Dict, Object, Value};

/// What an object was like when it was returned. It has no methods, since its interpreter has ended.
pub struct Snapshot {
    /// Its `str()`, which also stands for it in comparisons and as an argument.
    pub text: String,
    /// Its `repr()`.
    pub repr: String,
    /// Its `bool()`.
    pub is_true: bool,
    /// Its public attributes and properties.
    pub attributes: Dict,
}

impl Object for Snapshot {
    fn type_name(&self) -> &'static str {
        "Python"
    }

    fn repr(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.repr)
    }

    fn str(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }

    fn is_true(&self) -> bool {
        self.is_true
    }

    fn as_data(&self) -> Option<Value> {
        Some(self.text.as_str().into())
    }
}
