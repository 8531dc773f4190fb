//! Salt's data, with Python's semantics.
//!
//! A [`Value`] is what pillar, grains, templates and states are made of. Cloning one is cheap, and
//! means what assignment means in Python: the clone of a [`List`] or [`Dict`] is an alias, and a
//! change shows through both. [`Value::deep_copy`] makes an independent one.
//!
//! ```
//! use saltern_value::{dict, list};
//!
//! let ports = list![80];
//! let site = dict! { "ports" => ports.clone(), "tls" => true };
//! ports.push(443);
//! assert_eq!(site.to_string(), "{'ports': [80, 443], 'tls': True}");
//! ```

mod compare;
mod convert;
mod dict;
mod list;
pub mod merge;
mod repr;
mod serialize;
mod shared;
mod traverse;
mod value;

pub use dict::{Dict, Map};
pub use list::List;
pub use repr::{Repr, float_repr};
pub use value::{MAX_DEPTH, Object, Str, Value};
