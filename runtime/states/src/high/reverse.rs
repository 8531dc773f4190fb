//! `use` and the `_in` requisites, which put arguments on other states or take them from there.

use rustc_hash::FxHashSet;
use saltern_pattern::is_glob;
use saltern_value::{Str, Value, dict, list};

use super::High;
use super::extend::Additions;
use super::lookup::{Lookup, Place};
use crate::requisite::{Reference, first_entry, reversed};
use crate::tree::Catalog;
use crate::{Errors, Options, Tree};

/// Salt gives each target of an `_in` list the requisite once more for every item after it, and the
/// low state shows that. The repeats change nothing in a run, so long lists are spared most of them.
const MAX_REPEATED_TARGETS: usize = 16;

impl High {
    pub(super) fn apply_reversed(
        &mut self,
        tree: &dyn Tree,
        excluded: &FxHashSet<Str>,
        options: &Options,
        errors: &mut Errors,
    ) {
        let mut pass = Pass {
            high: self,
            lookup: Lookup::new(self),
            additions: Additions::default(),
            warnings: Vec::new(),
            reached: FxHashSet::default(),
            unfound: Vec::new(),
            errors,
        };
        for place in self.places() {
            for (key, value) in self
                .at(place)
                .args()
                .filter(|(key, _)| !options.disables(key))
            {
                match (&*key, reversed(&key)) {
                    ("use" | "use_in", _) => pass.share(place, &key, &value),
                    (_, Some(plain)) if !excluded.contains(self.id(place)) => {
                        pass.reverse(place, &key, plain, &value);
                    }
                    _ => {}
                }
            }
        }
        pass.judge_unfound(&Catalog::new(tree));
        let Pass {
            additions,
            warnings,
            ..
        } = pass;
        additions.apply(self);
        for (place, warning) in warnings {
            self.at_mut(place).warnings.push(warning);
        }
    }
}

struct Pass<'a> {
    high: &'a High,
    lookup: Lookup<'a>,
    additions: Additions,
    warnings: Vec<(Place, String)>,
    /// The blocks that some `_in` requisite names.
    reached: FxHashSet<usize>,
    /// The `_in` requisites that name nothing, each with its state and its key.
    unfound: Vec<(Place, String, Reference)>,
    errors: &'a mut Errors,
}

impl Pass<'_> {
    fn reverse(&mut self, place: Place, key: &str, plain: &str, references: &Value) {
        let back = dict! { self.high.at(place).module.clone() => self.high.id(place).clone() };
        let item = Value::from(dict! { plain => list![back] });
        let mut targets = Vec::new();
        for reference in Reference::list(references) {
            // Salt lets these name nothing.
            let is_lenient = [Reference::ANY, "sls"].contains(&&*reference.scope);
            let found = self.find(place, key, &reference, is_lenient);
            self.reached.extend(found.iter().map(|(block, _)| block));
            let repeats = references.as_dict().is_none() && &*reference.scope != "sls";
            let kept = if repeats { MAX_REPEATED_TARGETS } else { 0 };
            targets.drain(..targets.len().saturating_sub(kept));
            targets.extend(found);
            for target in &targets {
                // A glob may well match the state that it is written in.
                if *target != place || !is_glob(&reference.name) {
                    self.additions.add(*target, [item.clone()]);
                }
            }
        }
    }

    /// Copies the arguments that the receiver lacks, but no name and no requisite of the plain kinds.
    fn share(&mut self, place: Place, key: &str, references: &Value) {
        for reference in Reference::list(references) {
            for other in self.find(place, key, &reference, true) {
                let (from, to) = if key == "use" {
                    (other, place)
                } else {
                    (place, other)
                };
                let is_shared = |key: &str| {
                    !matches!(key, "name" | "names" | "use" | "use_in" | "onfail_stop")
                        && reversed(key).is_none()
                        && reversed(&format!("{key}_in")).is_none()
                        && !self.high.at(to).has_arg(key)
                };
                let items = self.high.at(from).items.iter();
                let items =
                    items.filter(|item| first_entry(item).is_some_and(|(key, _)| is_shared(&key)));
                self.additions.add(to, items.cloned());
            }
        }
    }

    fn find(
        &mut self,
        place: Place,
        key: &str,
        reference: &Reference,
        is_lenient: bool,
    ) -> Vec<Place> {
        let origin = &self.high.blocks[place.0].origin;
        if let Some((module, _)) = reference.scope.split_once('.') {
            self.errors.push(format!(
                "Invalid requisite in {}: {} for {}, in SLS '{origin}'. \
                 Requisites must not contain dots, did you mean '{module}'?",
                key.trim_end_matches("_in"),
                reference.scope,
                reference.name
            ));
            return Vec::new();
        }
        let found = self.lookup.find(reference);
        if found.is_empty() && is_lenient {
            self.warnings
                .push((place, format!("'{key}' names no state with '{reference}'")));
        } else if found.is_empty() {
            self.unfound
                .push((place, key.to_owned(), reference.clone()));
        }
        found
    }

    /// Salt looks at only one module for each ID. So a misspelt one passes if another names the ID rightly.
    fn judge_unfound(&mut self, catalog: &Catalog) {
        for (place, key, reference) in std::mem::take(&mut self.unfound) {
            let origin = &self.high.blocks[place.0].origin;
            let target = self.high.blocks.get_full(&reference.name);
            let Some((.., target)) = target.filter(|(block, ..)| self.reached.contains(block))
            else {
                self.lookup.report(&reference, origin, self.errors);
                continue;
            };
            let warning = format!(
                "{}: '{key}' names no state with '{reference}', and has no effect. Did you mean '{}: {}'?",
                catalog
                    .place(origin, self.high.id(place))
                    .unwrap_or_else(|| origin.to_string()),
                target.declarations[0].module,
                reference.name
            );
            self.warnings.push((place, warning));
        }
    }
}
