//! Finding the declarations that `extend`, `use` and the `_in` requisites name.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use saltern_pattern::{fnmatch, is_glob};
use saltern_value::{Str, Value};

use super::{Declaration, High, Origin};
use crate::Errors;
use crate::requisite::Reference;

/// The position of a block in the high data, and of a declaration in the block.
pub(super) type Place = (usize, usize);

/// Indexes of the high data, each built when it is first needed.
pub(super) struct Lookup<'a> {
    high: &'a High,
    by_sls: OnceCell<FxHashMap<Str, Vec<Place>>>,
    by_argument: OnceCell<FxHashMap<Str, Vec<Place>>>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(high: &'a High) -> Self {
        Self {
            high,
            by_sls: OnceCell::new(),
            by_argument: OnceCell::new(),
        }
    }

    /// By ID, or else by name, or else by the value of any argument, or else as a glob.
    pub(super) fn find(&self, Reference { scope, name }: &Reference) -> Vec<Place> {
        if &**scope == "sls" {
            let by_sls = self.by_sls.get_or_init(|| {
                self.index(|(block, _)| {
                    self.high.blocks[block].origin.sls.iter().cloned().collect()
                })
            });
            return by_sls.get(name).cloned().unwrap_or_default();
        }
        let is_bare = &**scope == Reference::ANY;
        let in_scope = |place: &Place| is_bare || self.high.at(*place).module == *scope;
        if let Some((block, _, body)) = self.high.blocks.get_full(name)
            && let Some(place) = (0..body.declarations.len())
                .map(|at| (block, at))
                .find(in_scope)
        {
            return vec![place];
        }
        let by_argument = self.by_argument.get_or_init(|| {
            self.index(|place| {
                let values = self.high.at(place).args().map(|(_, value)| value);
                values
                    .filter_map(|value| value.as_str().is_some().then(|| value.to_str()))
                    .collect()
            })
        });
        let mut found: Vec<_> = by_argument
            .get(name)
            .into_iter()
            .flatten()
            .copied()
            .filter(in_scope)
            .collect();
        found.dedup();
        let is_named = |place: &Place| self.name(*place) == *name;
        if is_bare || found.iter().any(is_named) {
            found.retain(is_named);
        }
        if found.is_empty() && is_glob(name) {
            let is_like = |place: &Place| {
                fnmatch(self.high.id(*place), name) || fnmatch(&self.name(*place), name)
            };
            found.extend(self.high.places().filter(in_scope).filter(is_like));
        }
        found
    }

    /// Says that `reference`, written in `origin`, names no single state.
    pub(super) fn report(&self, reference: &Reference, origin: &Origin, errors: &mut Errors) {
        let (id, saltenv) = (&reference.name, origin.saltenv());
        let message = format!(
            "Cannot extend ID '{id}' in '{saltenv}:{origin}'. It is not part of the high state.\n\
             This is likely due to a missing include statement or an incorrectly typed ID.\n\
             Ensure that a state with an ID of '{id}' is available\n\
             in environment '{saltenv}' and to SLS '{origin}'"
        );
        errors.push_missing(message, &reference.to_string(), || {
            let spell = |place| {
                let names = [self.high.id(place).clone(), self.name(place)];
                names.map(|name| format!("{}: {name}", self.high.at(place).module))
            };
            self.high.places().flat_map(spell).collect()
        });
    }

    fn name(&self, place: Place) -> Str {
        match self.high.at(place).args().find(|(key, _)| &**key == "name") {
            Some((_, Value::Str(name))) => name,
            _ => self.high.id(place).clone(),
        }
    }

    fn index(&self, keys: impl Fn(Place) -> Vec<Str>) -> FxHashMap<Str, Vec<Place>> {
        let mut index = FxHashMap::<_, Vec<_>>::default();
        for place in self.high.places() {
            for key in keys(place) {
                index.entry(key).or_default().push(place);
            }
        }
        index
    }
}

impl High {
    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        let blocks = self.blocks.values().enumerate();
        blocks.flat_map(|(block, body)| (0..body.declarations.len()).map(move |at| (block, at)))
    }

    pub(super) fn id(&self, (block, _): Place) -> &Str {
        self.blocks
            .get_index(block)
            .expect("a place is within the high data")
            .0
    }

    pub(super) fn at(&self, (block, at): Place) -> &Declaration {
        &self.blocks[block].declarations[at]
    }

    pub(super) fn at_mut(&mut self, (block, at): Place) -> &mut Declaration {
        &mut self.blocks[block].declarations[at]
    }
}
