//! `extend`: changing a state that is declared elsewhere.

use saltern_value::{Str, Value, dict};

use super::lookup::{Lookup, Place};
use super::{Declaration, High};
use crate::requisite::{Reference, first_entry, is_requisite};
use crate::{Errors, Ordered};

impl High {
    pub(super) fn apply_extensions(&mut self, errors: &mut Errors) {
        let extensions = std::mem::take(&mut self.extensions);
        let excluded = self.exclusions("sls");
        let lookup = Lookup::new(self);
        let mut resolved = Vec::new();
        for (id, extension) in extensions {
            let Some(first) = extension.declarations.first() else {
                continue;
            };
            if extension
                .origin
                .sls
                .as_ref()
                .is_some_and(|sls| excluded.contains(sls))
            {
                continue;
            }
            let reference = Reference {
                scope: first.module.clone(),
                name: id,
            };
            let by_name = || match lookup.find(&reference)[..] {
                [(block, _)] => Some(block),
                _ => None,
            };
            match self.blocks.get_index_of(&reference.name).or_else(by_name) {
                Some(block) => resolved.push((block, extension.declarations)),
                None => lookup.report(&reference, &extension.origin, errors),
            }
        }
        let mut additions = Additions::default();
        for (block, declarations) in resolved {
            for declaration in declarations {
                match self.blocks[block].position(&declaration.module) {
                    Some(at) => additions.add((block, at), declaration.items),
                    None => self.blocks[block].declarations.push(declaration),
                }
            }
        }
        additions.apply(self);
    }
}

/// Items to merge into declarations. They are gathered first, so that a requisite that thousands of
/// states add to is copied once.
#[derive(Default)]
pub(super) struct Additions(Ordered<Place, Vec<Value>>);

impl Additions {
    pub(super) fn add(&mut self, place: Place, items: impl IntoIterator<Item = Value>) {
        self.0.entry(place).or_default().extend(items);
    }

    pub(super) fn apply(self, high: &mut High) {
        for (place, items) in self.0 {
            high.at_mut(place).merge(items);
        }
    }
}

impl Declaration {
    /// A function replaces the function, a requisite adds to its like, and any other argument
    /// replaces its like.
    fn merge(&mut self, items: Vec<Value>) {
        let key_of = |item: &Value| first_entry(item).map(|(key, _)| key);
        let mut requisites = Ordered::<Str, Vec<Value>>::default();
        for item in items {
            let key = key_of(&item);
            if let Some((key, value)) = first_entry(&item).filter(|(key, _)| is_requisite(key))
                && let Some(references) = value.items()
                && self.has_arg(&key)
            {
                requisites.entry(key).or_default().extend(references);
                continue;
            }
            let is_replaced = |old: &&mut Value| match (key_of(old).as_deref(), key.as_deref()) {
                (Some("names"), Some("name")) => true,
                (None, None) => old.as_str().is_some() && item.as_str().is_some(),
                (old, new) => old == new,
            };
            let mut replaced = self.items.iter_mut().filter(is_replaced).peekable();
            if replaced.peek().is_some() {
                replaced.for_each(|old| *old = item.clone());
            } else {
                self.items.push(item);
            }
        }
        for item in &mut self.items {
            if let Some((key, old)) = first_entry(item)
                && let (Some(old), Some(new)) = (old.items(), requisites.get(&key))
            {
                *item = dict! { key => [&old[..], new].concat() }.into();
            }
        }
    }
}
