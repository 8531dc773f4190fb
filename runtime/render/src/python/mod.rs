//! The Python that shows through Jinja: its protocols, operators, methods and formatting.

mod args;
mod containers;
mod format;
mod objects;
mod operators;
mod print;
mod protocols;
mod strings;

pub(crate) use args::{Arg, Args, Builtin, Function, Methods};
pub(crate) use containers::{sort_by_keys, update};
pub(crate) use format::percent;
pub(crate) use objects::{Namespace, Undefined, View, ViewKind};
pub(crate) use operators::{Comparison, Operator};
pub(crate) use print::{double_quoted, escape_html, printed, text};
pub(crate) use protocols::*;
pub(crate) use strings::{Align, capitalize, is_cased_as, is_space, normalize_path, pad, replace};
