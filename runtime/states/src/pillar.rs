//! Compiling the pillar of a masterless minion.

use rustc_hash::{FxHashMap, FxHashSet};
use saltern_value::merge::{Strategy, merge, update};
use saltern_value::{Dict, Value, dict};

use crate::requisite::first_entry;
use crate::top::{is_targeted, read_tops};
use crate::tree::Catalog;
use crate::{Candidate, Errors, Options, Ordered, Selection, Source, Tree};

/// The pillar that a tree gives to `minion`, with `overrides` merged over it.
///
/// As in Salt, a file that fails leaves the rest in place, and a message under the key `_errors`.
pub fn compile_pillar(
    tree: &dyn Tree,
    minion: &dyn Candidate,
    options: &Options,
    overrides: Option<&Dict>,
) -> Dict {
    let name = &options.pillar_source_merging_strategy;
    let strategy = Strategy::from_name(name).unwrap_or_else(|| {
        tracing::warn!("There is no pillar_source_merging_strategy '{name}', so 'recurse' is used");
        Strategy::Recurse
    });
    let mut compiler = Compiler {
        strategy,
        catalog: Catalog::new(tree),
        options,
        optional: FxHashSet::default(),
        rendered: FxHashMap::default(),
        errors: Errors::default(),
    };
    let mut selection = compiler.select(minion).0;
    let rank = |saltenv: &String| options.env_order.iter().position(|env| env == saltenv);
    selection.sort_by_cached_key(|saltenv, _| rank(saltenv).unwrap_or(usize::MAX));

    let mut pillar = Dict::new();
    for (saltenv, patterns) in &selection {
        if !compiler.catalog.has_environment(saltenv) {
            let message =
                format!("No matching pillar environment for environment '{saltenv}' found");
            compiler.errors.push(message);
            continue;
        }
        compiler.rendered.clear();
        for pattern in patterns {
            for sls in compiler.catalog.expand(saltenv, pattern) {
                if let Some(data) = compiler.file(saltenv, &sls, None, 0) {
                    compiler.merge(&mut pillar, &data);
                }
            }
        }
    }
    if let Some(overrides) = overrides {
        compiler.merge(&mut pillar, overrides);
    }
    if let Err(errors) = compiler.errors.or(()) {
        pillar.insert("_errors", errors);
    }
    pillar
}

struct Compiler<'a> {
    catalog: Catalog<'a>,
    options: &'a Options,
    strategy: Strategy,
    /// The environment and name of each SLS that is listed with `ignore_missing`.
    optional: FxHashSet<(String, String)>,
    /// What each SLS of this environment gave, without its includes.
    rendered: FxHashMap<String, Option<Dict>>,
    errors: Errors,
}

impl Compiler<'_> {
    fn select(&mut self, minion: &dyn Candidate) -> Selection {
        let mut selection = Selection::default();
        for (saltenv, targets) in self.merged_top() {
            if self
                .options
                .pillarenv
                .as_ref()
                .is_some_and(|only| *only != saltenv)
            {
                continue;
            }
            let mut targets: Vec<_> = targets.into_iter().collect();
            targets.sort_by_cached_key(|(_, items)| {
                let order = items.iter().rev().find_map(|item| item.get("order"));
                order
                    .and_then(|order| order.to_str().parse().ok())
                    .unwrap_or(0_i64)
            });
            let mut seen = FxHashSet::default();
            for (target, items) in &targets {
                let names = items.iter().filter_map(Value::as_str).map(str::to_owned);
                if items
                    .iter()
                    .any(|item| item.get("ignore_missing").is_some_and(|v| v.is_true()))
                {
                    self.optional
                        .extend(names.clone().map(|name| (saltenv.clone(), name)));
                }
                match is_targeted(target, items, minion) {
                    Ok(true) => {
                        selection
                            .names(&saltenv)
                            .extend(names.filter(|name| seen.insert(name.clone())));
                    }
                    Ok(false) => {}
                    Err(error) => self.errors.push(error),
                }
            }
        }
        selection
    }

    /// Every top file speaks for every environment, and the last word on a target wins.
    fn merged_top(&mut self) -> Ordered<String, Ordered<Value, Vec<Value>>> {
        let options = self.options;
        let environments = match &options.pillarenv {
            Some(only) => vec![only.clone()],
            None if options.pillar_source_merging_strategy == "none" => {
                vec![options.saltenv.clone().unwrap_or_else(|| "base".to_owned())]
            }
            None => self.catalog.environments().to_vec(),
        };
        let mut merged = Ordered::<_, Ordered<_, _>>::default();
        for saltenv in environments {
            // A dynamic environment is read under the name that was asked for.
            let asked = options.saltenv.as_deref().unwrap_or("base");
            let saltenv = if saltenv == "__env__" {
                asked
            } else {
                &saltenv
            };
            let tops = read_tops(&self.catalog, saltenv, options).unwrap_or_else(|error| {
                self.errors.push(format!(
                    "Rendering Primary Top file failed, render error:\n{error}"
                ));
                Vec::new()
            });
            for (saltenv, targets) in tops.into_iter().flatten() {
                let lists = targets
                    .into_iter()
                    .map(|(target, items)| (target, items.one_or_many()));
                merged.entry(saltenv).or_default().extend(lists);
            }
        }
        merged
    }

    /// The data of one SLS and its includes, if there is any.
    fn file(
        &mut self,
        saltenv: &str,
        sls: &str,
        defaults: Option<&Dict>,
        depth: usize,
    ) -> Option<Dict> {
        let Some(path) = self.catalog.find(saltenv, sls) else {
            if !self
                .optional
                .contains(&(saltenv.to_owned(), sls.to_owned()))
            {
                let message = format!(
                    "Specified SLS '{sls}' in environment '{saltenv}' is not available on the salt master"
                );
                self.errors
                    .push_missing(message, sls, || self.catalog.names(saltenv).to_vec());
            }
            return None;
        };
        let data = self.render(&Source {
            saltenv,
            path: &path,
            sls,
            defaults,
        });
        let includes = data.as_ref().and_then(|data| data.remove("include"));
        self.rendered.insert(sls.to_owned(), data.clone());
        let (data, Some(includes)) = (data?, includes) else {
            return self.rendered[sls].clone();
        };
        let Some(includes) = includes.items() else {
            self.errors.push(format!(
                "Include Declaration in SLS '{sls}' is not formed as a list"
            ));
            return Some(data);
        };
        let limit = self.options.include_depth;
        if depth > limit {
            self.errors
                .push(format!("Includes are nested deeper than the limit of {limit} (sls_include_depth) at SLS '{sls}'"));
            return None;
        }
        let package = match path.ends_with("/init.sls") {
            true => sls,
            false => sls.rsplit_once('.').map_or("", |(package, _)| package),
        };
        let mut layers = self.includes(saltenv, package, &includes, depth);
        layers.insert(
            if self.options.pillar_includes_override_sls {
                0
            } else {
                layers.len()
            },
            data,
        );
        let mut merged = Dict::new();
        layers
            .iter()
            .for_each(|layer| self.merge(&mut merged, layer));
        Some(merged)
    }

    fn includes(
        &mut self,
        saltenv: &str,
        package: &str,
        items: &[Value],
        depth: usize,
    ) -> Vec<Dict> {
        let mut layers = Vec::new();
        // Salt keeps an include's defaults for the bare names after it.
        let mut defaults = None;
        for item in items {
            let (name, key) = match first_entry(item) {
                Some((name, settings)) => {
                    defaults = settings.get("defaults").and_then(Value::into_dict);
                    (name, settings.get("key").filter(Value::is_true))
                }
                None => (item.to_str(), None),
            };
            for sls in self.included_names(saltenv, package, &name) {
                let data = match self.rendered.get(&sls) {
                    Some(data) => data.clone(),
                    None => self.file(saltenv, &sls, defaults.as_ref(), depth + 1),
                };
                let data = data.filter(|data| !data.is_empty());
                layers.extend(data.map(|data| {
                    match &key {
                        Some(key) => key
                            .to_str()
                            .rsplit(':')
                            .fold(data, |data, key| dict! { key => data }),
                        None => data,
                    }
                }));
            }
        }
        layers
    }

    /// Salt looks for a name from the root, and again as it is meant. So a relative name may bring
    /// two files, and a plain one is merged twice, the second time without its own includes.
    fn included_names(&self, saltenv: &str, package: &str, name: &str) -> Vec<String> {
        let from_root = name.trim_start_matches('.').replace('/', ".");
        let meant = match name.starts_with('.') && !package.is_empty() {
            true => format!("{package}.{from_root}"),
            false => from_root.clone(),
        };
        let names = [&from_root, &meant]
            .map(|name| self.catalog.matching(saltenv, name))
            .concat();
        if names.is_empty() { vec![meant] } else { names }
    }

    fn render(&mut self, source: &Source) -> Option<Dict> {
        let sls = source.sls;
        let message = match self.catalog.tree.render(source) {
            Ok(Value::Dict(data)) => return Some(data.copy()),
            Ok(empty) if !empty.is_true() => return None,
            Ok(_) => format!("SLS '{sls}' does not render to a dictionary"),
            Err(error) if self.options.pillar_safe_render_error => {
                tracing::error!("Rendering SLS '{sls}' failed, render error:\n{error}");
                format!("Rendering SLS '{sls}' failed. Please see master log for details.")
            }
            Err(error) => format!("Rendering SLS '{sls}' failed, render error:\n{error}"),
        };
        self.errors.push(message);
        None
    }

    fn merge(&self, base: &mut Dict, layer: &Dict) {
        // A file's data may be included again, so no part of it goes into the pillar itself.
        let (layer, lists) = (layer.deep_copy(), self.options.pillar_merge_lists);
        match self.strategy {
            Strategy::Recurse => update(base, &layer, lists),
            strategy => *base = merge(base, &layer, strategy, lists),
        }
    }
}
