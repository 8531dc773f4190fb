//! Top files: which SLS files apply to this minion.

use saltern_value::{Dict, MAX_DEPTH, Value};

use crate::requisite::first_entry;
use crate::tree::Catalog;
use crate::{Candidate, Errors, Matcher, Options, Ordered, Tree};

/// For each environment, its targets and the list under each.
pub(crate) type Top = Ordered<String, Ordered<Value, Value>>;

/// SLS names or globs, by environment.
#[derive(Debug, Clone, Default)]
pub struct Selection(pub(crate) Ordered<String, Vec<String>>);

impl Selection {
    /// These names in one environment, as `state.sls` takes them.
    pub fn new(saltenv: &str, names: Vec<String>) -> Self {
        Self(Ordered::from_iter([(saltenv.to_owned(), names)]))
    }

    /// What the top files of a state tree give to `minion`.
    pub fn from_top(
        tree: &dyn Tree,
        minion: &dyn Candidate,
        options: &Options,
    ) -> Result<Self, Errors> {
        let catalog = Catalog::new(tree);
        let mut files = Ordered::default();
        for saltenv in top_environments(&catalog, options) {
            let tops = read_tops(&catalog, &saltenv, options)
                .map_err(|error| format!("Unable to render top file: {error}"))?;
            files.insert(saltenv, tops);
        }
        let mut reader = Reader {
            catalog,
            minion,
            selection: Self::default(),
            errors: Errors::default(),
        };
        for (saltenv, targets) in merge(&files, options)? {
            if options.saltenv.as_ref().is_none_or(|only| *only == saltenv) {
                for (target, items) in targets {
                    reader.select(&saltenv, &target, &items, 0);
                }
            }
        }
        reader.errors.or(reader.selection)
    }

    /// Whether no target matched.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds names to an environment, before or after those that it has. Each stays there once.
    pub fn add(&mut self, saltenv: &str, mut names: Vec<String>, first: bool) {
        let selected = self.names(saltenv);
        if first {
            std::mem::swap(selected, &mut names);
        }
        names.retain(|name| !selected.contains(name));
        selected.extend(names);
    }

    /// Keeps only these names.
    pub fn retain(&mut self, names: &[String]) {
        for selected in self.0.values_mut() {
            selected.retain(|name| names.contains(name));
        }
    }

    /// What `state.show_top` returns.
    pub fn to_value(&self) -> Value {
        self.0.clone().into_iter().collect::<Dict>().into()
    }

    pub(crate) fn names(&mut self, saltenv: &str) -> &mut Vec<String> {
        self.0.entry(saltenv.to_owned()).or_default()
    }
}

fn top_environments(catalog: &Catalog, options: &Options) -> Vec<String> {
    match options
        .saltenv
        .as_ref()
        .or(options.state_top_saltenv.as_ref())
    {
        Some(only) => vec![only.clone()],
        None if options.env_order.is_empty() => catalog.environments().to_vec(),
        None => options.env_order.clone(),
    }
}

/// The top file of an environment, and then those that it includes.
pub(crate) fn read_tops(
    catalog: &Catalog,
    saltenv: &str,
    options: &Options,
) -> Result<Vec<Top>, String> {
    let path = options.top_path();
    if !catalog.tree.exists(saltenv, path) {
        return Ok(Vec::new());
    }
    let main = catalog.render_top(saltenv, path)?;
    let mut paths = vec![path.to_owned()];
    for pattern in main.get("include").iter().flat_map(Value::one_or_many) {
        for sls in catalog.expand(saltenv, &pattern.to_str()) {
            match catalog.find(saltenv, &sls) {
                Some(included) if paths.contains(&included) => {}
                Some(included) => paths.push(included),
                None => tracing::warn!("'{saltenv}:{path}' includes '{sls}', which does not exist"),
            }
        }
    }
    let included = paths[1..]
        .iter()
        .map(|path| parse(&catalog.render_top(saltenv, path)?));
    std::iter::once(parse(&main)).chain(included).collect()
}

fn parse(file: &Dict) -> Result<Top, String> {
    let sections = file.iter().filter(|(saltenv, _)| *saltenv != "include");
    let parsed = sections.map(|(saltenv, targets)| match targets {
        Value::Dict(targets) => Ok((saltenv.to_string(), targets.iter().collect())),
        Value::None => Ok((saltenv.to_string(), Ordered::default())),
        _ => Err(format!(
            "The top file matches for saltenv {saltenv} are not formatted as a dict"
        )),
    });
    parsed.collect()
}

/// Joins the top files of all environments.
fn merge(files: &Ordered<String, Vec<Top>>, options: &Options) -> Result<Top, String> {
    let mut merged = Top::default();
    match options.top_file_merging_strategy.as_str() {
        // The base environment speaks for all. Another speaks for itself, if base is silent on it.
        "merge" => {
            for (saltenv, targets) in files.get("base").into_iter().flatten().flatten() {
                if !targets.is_empty() {
                    merged
                        .entry(saltenv.clone())
                        .or_default()
                        .extend(targets.clone());
                }
            }
            for (saltenv, tops) in files {
                if let Some(targets) = tops.iter().find_map(|top| top.get(saltenv)) {
                    merged
                        .entry(saltenv.clone())
                        .or_insert_with(|| targets.clone());
                }
            }
        }
        "same" => {
            for (saltenv, tops) in files {
                let is_empty = tops.iter().all(Top::is_empty);
                let tops = if is_empty {
                    files.get(&options.default_top)
                } else {
                    Some(tops)
                };
                for targets in tops
                    .into_iter()
                    .flatten()
                    .filter_map(|top| top.get(saltenv))
                {
                    merged
                        .entry(saltenv.clone())
                        .or_default()
                        .extend(targets.clone());
                }
            }
        }
        "merge_all" => {
            for (saltenv, targets) in files.values().flatten().flatten() {
                let section = merged.entry(saltenv.clone()).or_default();
                for (target, items) in targets {
                    let entry = section.entry(target.clone());
                    entry
                        .and_modify(|old| *old = join(old, items))
                        .or_insert(items.clone());
                }
            }
        }
        other => {
            return Err(format!(
                "There is no top_file_merging_strategy '{other}'. Use merge, merge_all or same."
            ));
        }
    }
    Ok(merged)
}

/// The items of both lists, once each. The later `match` comes last, and so wins.
fn join(old: &Value, new: &Value) -> Value {
    let mut items = old.one_or_many();
    for item in new.one_or_many() {
        if item.as_dict().is_some() || !items.contains(&item) {
            items.push(item);
        }
    }
    items.into()
}

/// Whether a top file's target means `minion`, by the last `match` among its items.
pub(crate) fn is_targeted(
    target: &Value,
    items: &[Value],
    minion: &dyn Candidate,
) -> Result<bool, String> {
    let matcher = match items.iter().rev().find_map(|item| item.get("match")) {
        Some(name) => name
            .to_str()
            .parse()
            .map_err(|error| format!("Target '{target}': {error}"))?,
        None => Matcher::Compound,
    };
    Ok(matcher
        .matches(target, ":", minion)
        .unwrap_or_else(|error| {
            tracing::warn!("{error}");
            false
        }))
}

struct Reader<'a> {
    catalog: Catalog<'a>,
    minion: &'a dyn Candidate,
    selection: Selection,
    errors: Errors,
}

impl Reader<'_> {
    fn select(&mut self, saltenv: &str, target: &Value, items: &Value, depth: usize) {
        // Only a subfilter may have a bare name.
        let items = match items.items() {
            Some(items) => items,
            None if depth > 0 && items.as_str().is_some() => vec![items.clone()],
            None => {
                return self.errors.push(format!(
                    "Malformed topfile: state declarations for matcher {target:?} in saltenv \
                     '{saltenv}' are not formed as a list (got {})",
                    items.type_name()
                ));
            }
        };
        match is_targeted(target, &items, self.minion) {
            Ok(true) => self.selection.names(saltenv),
            Ok(false) => return,
            Err(error) => return self.errors.push(error),
        };
        for item in items {
            if let Some(Value::Dict(targets)) = item.get("subfilter").filter(|_| depth < MAX_DEPTH)
            {
                for (target, items) in targets.iter() {
                    self.select(saltenv, &target, &items, depth + 1);
                }
                continue;
            }
            match first_entry(&item) {
                None if item == "" || item.is_none() => {
                    self.errors
                        .push(format!("Environment {saltenv} contains an empty sls index"));
                }
                None => self.selection.names(saltenv).push(item.to_string()),
                Some((key, _)) if &*key == "match" => {}
                Some((other, sls)) if self.catalog.has_environment(&other) => {
                    self.selection.names(&other).push(sls.to_string());
                }
                Some((other, _)) => {
                    tracing::warn!(
                        "The top file's target '{target}' names '{other}', which is no environment"
                    );
                }
            }
        }
    }
}
