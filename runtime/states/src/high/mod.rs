//! High data: what SLS files declare.

mod block;
mod extend;
mod load;
mod lookup;
mod reverse;
mod verify;

use rustc_hash::FxHashSet;
use saltern_pattern::fnmatch;
use saltern_value::{Dict, Str, Value, dict};

pub(crate) use self::block::{Block, Declaration, Origin};
use crate::requisite::first_entry;
use crate::{Errors, Modules, Options, Ordered, Plan, Tree};

/// The states that a set of SLS files declare, with their `extend` and `exclude` not yet applied.
#[derive(Debug, Clone, Default)]
pub struct High {
    pub(crate) blocks: Ordered<Str, Block>,
    extensions: Vec<(Str, Block)>,
    exclusions: Vec<Value>,
}

impl High {
    /// Reads data of the shape that [`to_value`](Self::to_value) gives, as `state.high` takes it.
    pub fn from_value(data: &Value) -> Result<Self, Errors> {
        let data = data
            .as_dict()
            .ok_or("High data is not a dictionary and is invalid".to_owned())?;
        let (mut high, mut errors) = (Self::default(), Errors::default());
        let origin = Origin::default();
        for (id, body) in data.iter() {
            match id.as_str() {
                Some("__exclude__") => high.exclusions.extend(body.one_or_many()),
                Some("__extend__") => {
                    for extensions in body.one_or_many() {
                        high.add_extensions(&extensions, &origin, &mut errors);
                    }
                }
                _ => high
                    .blocks
                    .extend(Block::parse(&id, &body, &origin, &mut errors)),
            }
        }
        errors.or(high)
    }

    /// Whether it declares nothing.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.extensions.is_empty()
    }

    /// Leaves out states. An item is a glob of SLS names, `{sls: glob}` or `{id: ID}`.
    pub fn exclude(&mut self, items: impl IntoIterator<Item = Value>) {
        self.exclusions.extend(items);
    }

    /// What `state.show_sls` returns.
    pub fn to_value(&self) -> Value {
        let data: Dict = self
            .blocks
            .iter()
            .map(|(id, block)| (id.clone(), block.to_dict()))
            .collect();
        if !self.extensions.is_empty() {
            let extensions = self.extensions.iter();
            let extensions = extensions.map(|(id, block)| dict! { id.clone() => block.to_dict() });
            data.insert("__extend__", extensions.collect::<Value>());
        }
        if !self.exclusions.is_empty() {
            data.insert("__exclude__", self.exclusions.clone());
        }
        data.into()
    }

    /// Applies `extend`, `use`, the `_in` requisites and `exclude`, and orders the states.
    pub fn compile(
        mut self,
        tree: &dyn Tree,
        modules: &dyn Modules,
        options: &Options,
    ) -> Result<Plan, Errors> {
        let mut errors = Errors::default();
        self.apply_extensions(&mut errors);
        self.check(&mut errors);
        let mut errors = errors.or(Errors::default())?;
        let excluded = self.excluded_ids();
        self.apply_reversed(tree, &excluded, options, &mut errors);
        self.blocks.retain(|id, _| !excluded.contains(id));
        Plan::new(errors.or(self)?, modules, options)
    }

    /// Orders the states as they are written, which is all that `state.show_low_sls` does.
    pub fn compile_as_written(
        self,
        modules: &dyn Modules,
        options: &Options,
    ) -> Result<Plan, Errors> {
        self.verify()?;
        Plan::new(self, modules, options)
    }

    fn add_extensions(&mut self, extensions: &Value, origin: &Origin, errors: &mut Errors) {
        let Some(extensions) = extensions.as_dict() else {
            return errors.push(format!(
                "Extension value in SLS '{origin}' is not a dictionary"
            ));
        };
        for (id, body) in extensions.iter() {
            if body.as_dict().is_none() {
                errors.push(format!(
                    "Extension name '{id}' in SLS '{origin}' is not a dictionary"
                ));
            } else {
                self.extensions
                    .extend(Block::parse(&id, &body, origin, errors));
            }
        }
    }

    /// The exclusions of one kind, `sls` or `id`. A bare one is an SLS.
    fn exclusions(&self, kind: &str) -> Vec<Str> {
        let entries = self.exclusions.iter();
        let entries = entries.map(|item| first_entry(item).unwrap_or(("sls".into(), item.clone())));
        entries
            .filter(|(key, _)| &**key == kind)
            .map(|(_, name)| name.to_str())
            .collect()
    }

    fn excluded_ids(&self) -> FxHashSet<Str> {
        let patterns = self.exclusions("sls");
        let is_excluded = |sls: &Str| patterns.iter().any(|pattern| fnmatch(sls, pattern));
        let blocks = self.blocks.iter();
        let blocks = blocks.filter(|(_, block)| block.origin.sls.as_ref().is_some_and(is_excluded));
        blocks
            .map(|(id, _)| id.clone())
            .chain(self.exclusions("id"))
            .collect()
    }
}
