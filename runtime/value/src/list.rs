//! Python's `list`.

use std::sync::Arc;

use crate::Value;
use crate::shared::Shared;

/// A list whose clones are aliases.
#[derive(Clone, Default)]
pub struct List(Shared<Vec<Value>>);

impl List {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.read(Vec::len)
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `index`.
    pub fn get(&self, index: usize) -> Option<Value> {
        self.0.read(|items| items.get(index).cloned())
    }

    /// The items as they are now, in constant time. Later changes don't show in the snapshot.
    pub fn snapshot(&self) -> Arc<Vec<Value>> {
        self.0.snapshot()
    }

    /// Walks a [snapshot](Self::snapshot).
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        let items = self.snapshot();
        (0..items.len()).map(move |index| items[index].clone())
    }

    /// Appends an item.
    pub fn push(&self, item: impl Into<Value>) {
        let item = item.into();
        self.edit(|items| items.push(item));
    }

    /// Changes the items in place. The list is locked meanwhile, so `edit` must not look inside
    /// a value that may contain it: compare or sort on a snapshot first.
    pub fn edit<R>(&self, edit: impl FnOnce(&mut Vec<Value>) -> R) -> R {
        self.0.edit(edit)
    }

    /// A new list of the same items, as `list.copy()`.
    pub fn copy(&self) -> Self {
        Self(Shared::new(self.snapshot()))
    }

    /// The same number for every alias of this list, as `id()`.
    pub fn id(&self) -> usize {
        self.0.id()
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self(Shared::new(items))
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::from(items.into_iter().map(Into::into).collect::<Vec<Value>>())
    }
}

/// Makes a [`List`] of anything that converts to a [`Value`].
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        $crate::List::from(vec![$($crate::Value::from($item)),*])
    };
}
