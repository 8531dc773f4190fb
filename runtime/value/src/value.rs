//! The value type and its accessors.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Dict, List};

/// How deep anything that walks a value goes. Real data stays under twenty.
pub const MAX_DEPTH: usize = 200;

/// An immutable string that is cheap to clone.
pub type Str = Arc<str>;

/// One piece of Salt's data. `Display` is Python's `str()`, `Debug` its `repr()`, and `==` its `==`.
#[derive(Clone, Default)]
pub enum Value {
    /// `None`.
    #[default]
    None,
    /// `True` or `False`.
    Bool(bool),
    /// An integer. Python's are unbounded; ours refuse to overflow.
    Int(i128),
    /// A float.
    Float(f64),
    /// Text.
    Str(Str),
    /// Bytes.
    Bytes(Arc<[u8]>),
    /// A tuple.
    Tuple(Arc<[Value]>),
    /// A list.
    List(List),
    /// A dict.
    Dict(Dict),
    /// Something that is not plain data, such as a template's macro.
    Object(Arc<dyn Object>),
}

/// What a value must know of an [`Value::Object`]. Its maker downcasts for the rest.
pub trait Object: Any + Send + Sync {
    /// The name of its Python type.
    fn type_name(&self) -> &'static str;

    /// Writes `repr()`.
    fn repr(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<{}>", self.type_name())
    }

    /// Writes `str()`.
    fn str(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.repr(out)
    }

    /// `bool()`.
    fn is_true(&self) -> bool {
        true
    }

    /// The plain data that stands for it in comparisons and in serialized output, if any.
    fn as_data(&self) -> Option<Value> {
        None
    }
}

impl Value {
    /// The name of its Python type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::Tuple(_) => "tuple",
            Self::List(_) => "list",
            Self::Dict(_) => "dict",
            Self::Object(object) => object.type_name(),
        }
    }

    /// `bool()`.
    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Tuple(items) => !items.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Dict(dict) => !dict.is_empty(),
            Self::Object(object) => object.is_true(),
        }
    }

    /// Whether it is `None`.
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// The flag, if it is a bool.
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    /// The number, if it is an int, or a bool, which Python counts as one.
    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some(i128::from(*flag)),
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    /// The number, if it is one of any kind.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            _ => self.as_int().map(|number| number as f64),
        }
    }

    /// The text, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The bytes, if it is bytes or a string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => self.as_str().map(str::as_bytes),
        }
    }

    /// The list, if it is one.
    pub fn as_list(&self) -> Option<&List> {
        match self {
            Self::List(list) => Some(list),
            _ => None,
        }
    }

    /// The dict, if it is one.
    pub fn as_dict(&self) -> Option<&Dict> {
        match self {
            Self::Dict(dict) => Some(dict),
            _ => None,
        }
    }

    /// The dict, if it is one, to keep.
    pub fn into_dict(self) -> Option<Dict> {
        match self {
            Self::Dict(dict) => Some(dict),
            _ => None,
        }
    }

    /// The object, if it is a `T`.
    pub fn as_object<T: Object>(&self) -> Option<&T> {
        match self {
            Self::Object(object) => (&**object as &dyn Any).downcast_ref(),
            _ => None,
        }
    }

    /// The items, if it is a list or a tuple.
    pub fn items(&self) -> Option<Vec<Value>> {
        match self {
            Self::List(list) => Some(list.snapshot().to_vec()),
            Self::Tuple(items) => Some(items.to_vec()),
            _ => None,
        }
    }

    /// The items of a list or a tuple, or else the value itself: Salt takes either in most places.
    pub fn one_or_many(&self) -> Vec<Value> {
        self.items().unwrap_or_else(|| vec![self.clone()])
    }

    /// The value under `key`, if this is a dict that has it.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.as_dict()?.get(key)
    }

    /// `str()`, without copying a string.
    pub fn to_str(&self) -> Str {
        match self {
            Self::Str(text) => text.clone(),
            other => other.to_string().into(),
        }
    }

    /// A value that shares no list or dict with this one. As with `copy.deepcopy`, aliases inside
    /// it stay aliases. What lies below [`MAX_DEPTH`] is shared after all.
    pub fn deep_copy(&self) -> Value {
        self.copy_with(&mut FxHashMap::default(), 0)
    }

    fn copy_with(&self, copies: &mut FxHashMap<usize, Value>, depth: usize) -> Value {
        if let Some(copy) = self.id().and_then(|id| copies.get(&id)) {
            return copy.clone();
        }
        match self {
            _ if depth > MAX_DEPTH => self.clone(),
            Self::Tuple(items) => {
                let items = items.iter().map(|item| item.copy_with(copies, depth + 1));
                Self::Tuple(items.collect())
            }
            Self::List(list) => {
                let copy = List::new();
                copies.insert(list.id(), copy.clone().into());
                let items = list.iter().map(|item| item.copy_with(copies, depth + 1));
                let items = items.collect();
                copy.edit(|slot| *slot = items);
                copy.into()
            }
            // Such a copy shares the entries until one side changes them.
            Self::Dict(dict) if !dict.snapshot().values().any(Self::is_container) => {
                let copy = Self::Dict(dict.copy());
                copies.insert(dict.id(), copy.clone());
                copy
            }
            Self::Dict(dict) => {
                let copy = Dict::new().with_ordered(dict.is_ordered());
                copies.insert(dict.id(), copy.clone().into());
                let mut map = (*dict.snapshot()).clone();
                for value in map.values_mut() {
                    *value = value.copy_with(copies, depth + 1);
                }
                copy.edit(|slot| *slot = map);
                copy.into()
            }
            _ => self.clone(),
        }
    }

    fn is_container(&self) -> bool {
        matches!(self, Self::Tuple(_) | Self::List(_) | Self::Dict(_))
    }

    /// The identity of a list, dict or object: the same for all of its aliases.
    pub fn id(&self) -> Option<usize> {
        match self {
            Self::List(list) => Some(list.id()),
            Self::Dict(dict) => Some(dict.id()),
            Self::Object(object) => Some(Arc::as_ptr(object).addr()),
            _ => None,
        }
    }
}
