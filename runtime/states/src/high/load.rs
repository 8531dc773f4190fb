//! Rendering SLS files and following their includes.

use rustc_hash::FxHashSet;
use saltern_value::{Str, Value, dict};

use super::{Block, High, Origin};
use crate::requisite::first_entry;
use crate::tree::Catalog;
use crate::{Errors, Options, Selection, Source, Tree};

/// The `order` of the first state that has none of its own.
const FIRST_ORDER: i64 = 10_000;

impl High {
    /// Renders the selected files, and those that they include, once each.
    pub fn load(tree: &dyn Tree, selection: &Selection, options: &Options) -> Result<Self, Errors> {
        let mut loader = Loader::new(tree, selection, options);
        for (saltenv, patterns) in &selection.0 {
            if !loader.catalog.has_environment(saltenv) {
                let message =
                    format!("No matching salt environment for environment '{saltenv}' found");
                loader
                    .errors
                    .push_missing(message, saltenv, || tree.environments());
                continue;
            }
            loader.catalog.expect(saltenv, patterns.iter());
            for pattern in patterns {
                for sls in loader.catalog.expand(saltenv, pattern) {
                    loader.file(saltenv, &sls, &[]);
                }
            }
        }
        loader.errors.or(loader.high)
    }

    /// Reads a rendered file that is not part of the tree, though it may include files that are.
    pub fn from_document(
        tree: &dyn Tree,
        name: &str,
        document: &Value,
        options: &Options,
    ) -> Result<Self, Errors> {
        let has = |key: &&str| document.as_dict().is_some_and(|it| it.contains(*key));
        if let Some(key) = ["include", "exclude", "extends"].into_iter().find(has) {
            return Err(format!(
                "The '{key}' declaration found on '{name}' is invalid when rendering single templates"
            )
            .into());
        }
        let saltenv = options.saltenv.as_deref().unwrap_or("base");
        let selection = Selection::new(saltenv, Vec::new());
        let mut loader = Loader::new(tree, &selection, options);
        loader.document(
            &Source {
                saltenv,
                path: name,
                sls: name,
                defaults: None,
            },
            document,
            &[],
        );
        loader.errors.or(loader.high)
    }
}

struct Loader<'a> {
    catalog: Catalog<'a>,
    selection: &'a Selection,
    options: &'a Options,
    /// The environment and name of each SLS that has been met.
    seen: FxHashSet<(String, String)>,
    next_order: i64,
    high: High,
    errors: Errors,
}

impl<'a> Loader<'a> {
    fn new(tree: &'a dyn Tree, selection: &'a Selection, options: &'a Options) -> Self {
        Self {
            catalog: Catalog::new(tree),
            selection,
            options,
            seen: FxHashSet::default(),
            next_order: FIRST_ORDER,
            high: High::default(),
            errors: Errors::default(),
        }
    }

    /// `includers` lead from the file that asks for this one back to a selected file.
    fn file(&mut self, saltenv: &str, sls: &str, includers: &[Str]) {
        if !self.seen.insert((saltenv.to_owned(), sls.to_owned())) {
            return;
        }
        let Some(path) = self.catalog.find(saltenv, sls) else {
            let message = match includers.first() {
                None => format!("No matching sls found for '{sls}' in env '{saltenv}'"),
                Some(includer) => format!(
                    "Specified SLS {sls} in saltenv {saltenv} is not available on the salt master or \
                     through a configured fileserver. It is included by SLS '{includer}'."
                ),
            };
            return self
                .errors
                .push_missing(message, sls, || self.catalog.names(saltenv).to_vec());
        };
        let limit = self.options.include_depth;
        if includers.len() > limit {
            return self.errors.push(format!(
                "Includes are nested deeper than the limit of {limit} (sls_include_depth) at SLS '{saltenv}:{sls}'"
            ));
        }
        let source = Source {
            saltenv,
            path: &path,
            sls,
            defaults: None,
        };
        match self.catalog.tree.render(&source) {
            Ok(document) => self.document(&source, &document, includers),
            Err(error) => self
                .errors
                .push(format!("Rendering SLS '{saltenv}:{sls}' failed: {error}")),
        }
    }

    fn document(&mut self, source: &Source, document: &Value, includers: &[Str]) {
        let sls = source.sls;
        let document = match document {
            Value::Dict(document) => document,
            empty if !empty.is_true() => return,
            _ => {
                return self
                    .errors
                    .push(format!("SLS {sls} does not render to a dictionary"));
            }
        };
        let mut origin = Origin {
            sls: Some(sls.into()),
            saltenv: Some(source.saltenv.into()),
            included_from: [].into(),
        };
        if let Some(extensions) = document.get("extend") {
            self.high
                .add_extensions(&extensions, &origin, &mut self.errors);
        }
        let mut list = |key: &str, title: &str| {
            document
                .get(key)
                .map_or(Some(Vec::new()), |value| value.items())
                .unwrap_or_else(|| {
                    self.errors.push(format!(
                        "{title} Declaration in SLS {sls} is not formed as a list"
                    ));
                    Vec::new()
                })
        };
        let includes = list("include", "Include");
        self.high.exclusions.extend(list("exclude", "Exclude"));

        origin.included_from = includers.into();
        let first = self.high.blocks.len();
        for (id, body) in document.iter() {
            if !matches!(id.as_str(), Some("include" | "exclude" | "extend"))
                && let Some((id, block)) = Block::parse(&id, &body, &origin, &mut self.errors)
            {
                self.add(id, block);
            }
        }
        let own = first..self.high.blocks.len();

        let includers = [&[sls.into()], includers].concat();
        let named = includes
            .iter()
            .filter_map(|item| absolute(item.as_str()?, source));
        self.catalog.expect(source.saltenv, named);
        for item in includes {
            if let Err(error) = self.include(source, &item, &includers) {
                self.errors.push(error);
            }
        }
        // A file's states are numbered after those that it includes.
        if self.options.state_auto_order {
            let blocks = self.high.blocks[own.clone()].values_mut();
            for declaration in blocks.flat_map(|block| &mut block.declarations) {
                if !declaration.has_arg("order") {
                    declaration
                        .items
                        .push(dict! { "order" => self.next_order }.into());
                    self.next_order += 1;
                }
            }
        }
        // Only now, since Salt gives each of these a number too.
        for (id, block) in &mut self.high.blocks[own] {
            block.drop_stray_requisites(|| self.catalog.place(&origin, id));
        }
    }

    fn add(&mut self, id: Str, block: Block) {
        let Some(earlier) = self.high.blocks.get(&id) else {
            self.high.blocks.insert(id, block);
            return;
        };
        let origins = [&earlier.origin, &block.origin];
        let [one, other] = origins.map(|origin| format!("{}:{origin}", origin.saltenv()));
        let mut message = format!(
            "Detected conflicting IDs, SLS IDs need to be globally unique.\n    \
             The conflicting ID is '{id}' and is found in SLS '{one}' and SLS '{other}'"
        );
        if let [Some(one), Some(other)] = origins.map(|origin| self.catalog.place(origin, &id)) {
            message += &format!("\n    See {one} and {other}");
        }
        self.errors.push(message);
    }

    /// Follows one item of `include`: a name or glob, perhaps relative, perhaps under an environment.
    fn include(&mut self, from: &Source, item: &Value, includers: &[Str]) -> Result<(), String> {
        let (saltenv, name) = first_entry(item).unwrap_or((from.saltenv.into(), item.clone()));
        let within = format!("within SLS '{}:{}'", from.saltenv, from.sls);
        if name.is_none() {
            return Err(format!("An include {within} has no name"));
        }
        let pattern = absolute(&name.to_str(), from).ok_or_else(|| {
            format!(
                "Attempted relative include of '{name}' {within} goes beyond top level package "
            )
        })?;
        let saltenv = match &*saltenv {
            "_xenv" => self.environment_with(&pattern, from.saltenv)?,
            known if self.catalog.has_environment(known) => known,
            _ => {
                return Err(format!(
                    "Nonexistent saltenv '{saltenv}' found in include of '{name}' {within}"
                ));
            }
        };
        for sls in self.catalog.expand(saltenv, &pattern) {
            self.file(saltenv, &sls, includers);
        }
        Ok(())
    }

    /// For `_xenv`: the selected environment that has the SLS, with the includer's own preferred.
    fn environment_with(&self, pattern: &str, own: &str) -> Result<&'a str, String> {
        let selected: Vec<_> = self.selection.0.keys().map(String::as_str).collect();
        let mut found = selected.clone();
        found.retain(|saltenv| !self.catalog.matching(saltenv, pattern).is_empty());
        match (found.iter().find(|saltenv| **saltenv == own), &found[..]) {
            (Some(saltenv), _) | (None, [saltenv]) => Ok(saltenv),
            (None, []) => Err(format!(
                "Unknown include: Specified SLS _xenv: {pattern} is not available on the salt master \
                 in saltenv(s): {}",
                selected.join(", ")
            )),
            (None, _) => Err(format!(
                "Ambiguous include: Specified SLS _xenv: {pattern} is available on the salt master in \
                 multiple available saltenvs: {}",
                found.join(", ")
            )),
        }
    }
}

/// Resolves leading dots: one is the includer's folder, and each further one the folder above.
fn absolute(name: &str, from: &Source) -> Option<String> {
    let rest = name.trim_start_matches('.');
    let levels = name.len() - rest.len();
    if levels == 0 {
        return Some(name.to_owned());
    }
    let mut parts: Vec<_> = from.sls.split('.').collect();
    if from.path.ends_with("/init.sls") && !from.sls.ends_with(".init") {
        parts.push("init");
    }
    parts.truncate(parts.len().checked_sub(levels)?);
    parts.push(rest);
    Some(parts.join("."))
}
