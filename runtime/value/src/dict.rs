//! Python's `dict`.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::{Equivalent, IndexMap};
use rustc_hash::FxBuildHasher;

use crate::Value;
use crate::shared::Shared;

/// The entries of a [`Dict`], in insertion order. A `&str` finds a string key.
pub type Map = IndexMap<Value, Value, FxBuildHasher>;

/// An ordered map whose clones are aliases.
#[derive(Clone, Default)]
pub struct Dict {
    entries: Shared<Map>,
    ordered: bool,
}

impl Dict {
    /// An empty dict.
    pub fn new() -> Self {
        Self::default()
    }

    /// Marks it as an `OrderedDict`, or not. Every dict keeps its order, but Salt's YAML writer
    /// sorts the keys of those that are not so marked. State and pillar files load as marked.
    pub fn with_ordered(self, ordered: bool) -> Self {
        Self { ordered, ..self }
    }

    /// Whether it is [marked](Self::with_ordered) as an `OrderedDict`. Copies keep the mark.
    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries.read(Map::len)
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value under `key`, which is a `str` or a [`Value`].
    pub fn get<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<Value> {
        self.entries.read(|map| map.get(key).cloned())
    }

    /// Whether `key` has an entry.
    pub fn contains<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> bool {
        self.entries.read(|map| map.contains_key(key))
    }

    /// Sets `key`, which keeps its place if it has one, and returns the old value.
    pub fn insert(&self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        let (key, value) = (key.into(), value.into());
        self.edit(|map| map.insert(key, value))
    }

    /// Removes `key`, keeping the order of the rest.
    pub fn remove<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<Value> {
        self.edit(|map| map.shift_remove(key))
    }

    /// Sets every entry of `other`, as `dict.update()`.
    pub fn update(&self, other: &Dict) {
        let entries = other.iter();
        self.edit(|map| map.extend(entries));
    }

    /// The entries as they are now, in constant time. Later changes don't show in the snapshot.
    pub fn snapshot(&self) -> Arc<Map> {
        self.entries.snapshot()
    }

    /// Walks a [snapshot](Self::snapshot).
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = (Value, Value)> + ExactSizeIterator + use<> {
        let map = self.snapshot();
        (0..map.len()).map(move |index| {
            let (key, value) = map.get_index(index).expect("a snapshot keeps its length");
            (key.clone(), value.clone())
        })
    }

    /// The keys, in order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        self.iter().map(|(_, value)| value)
    }

    /// Changes the entries in place. The dict is locked meanwhile, so `edit` must not look inside
    /// a value that may contain it.
    pub fn edit<R>(&self, edit: impl FnOnce(&mut Map) -> R) -> R {
        self.entries.edit(edit)
    }

    /// A new dict of the same entries, as `dict.copy()`.
    pub fn copy(&self) -> Self {
        Self {
            entries: Shared::new(self.snapshot()),
            ordered: self.ordered,
        }
    }

    /// A dict that shares no list or dict with this one.
    pub fn deep_copy(&self) -> Self {
        let copy = self.iter().map(|(key, value)| (key, value.deep_copy()));
        copy.collect::<Self>().with_ordered(self.ordered)
    }

    /// The same number for every alias of this dict, as `id()`.
    pub fn id(&self) -> usize {
        self.entries.id()
    }
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl From<Map> for Dict {
    fn from(map: Map) -> Self {
        Self {
            entries: Shared::new(map),
            ordered: false,
        }
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(k, v)| (k.into(), v.into()));
        Self::from(entries.collect::<Map>())
    }
}

/// Makes a [`Dict`] from `key => value` pairs of anything that converts to a [`Value`].
#[macro_export]
macro_rules! dict {
    () => { $crate::Dict::new() };
    ($($key:expr => $value:expr),+ $(,)?) => {
        <$crate::Dict as ::core::iter::FromIterator<_>>::from_iter([
            $(($crate::Value::from($key), $crate::Value::from($value))),+
        ])
    };
}
