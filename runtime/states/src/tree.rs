//! Where SLS files come from.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use saltern_pattern::{fnmatch, is_glob};
use saltern_value::{Dict, Value};

use crate::high::Origin;

/// A state tree or a pillar tree. It knows the renderers, and what templates may see.
pub trait Tree {
    /// The environments, in the order of the configuration. `__env__` among them stands for any.
    fn environments(&self) -> Vec<String>;

    /// The path of every file in an environment, in any order.
    /// Asked for only to expand a glob or to suggest a name, and once at most.
    fn files(&self, saltenv: &str) -> Vec<String>;

    /// Whether the environment has a file at this relative path.
    fn exists(&self, saltenv: &str, path: &str) -> bool;

    /// Says what is about to be looked for: of each pair of paths, the first that exists.
    fn expect(&self, _saltenv: &str, _paths: &mut dyn Iterator<Item = [String; 2]>) {}

    /// Renders a file that exists. The error is shown to the user as it is.
    fn render(&self, source: &Source<'_>) -> Result<Value, String>;

    /// The line of a file on which an ID is declared, if that can be told. Asked only for errors.
    fn line_of(&self, _saltenv: &str, _path: &str, _id: &str) -> Option<usize> {
        None
    }
}

/// A file to render.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Source<'a> {
    /// Its environment.
    pub saltenv: &'a str,
    /// Its path in the environment, such as `web/init.sls`.
    pub path: &'a str,
    /// Its SLS name, such as `web`; empty for a top file.
    pub sls: &'a str,
    /// More template variables: the `defaults` of a pillar's include.
    pub defaults: Option<&'a Dict>,
}

/// A tree seen by SLS name.
pub(crate) struct Catalog<'a> {
    pub(crate) tree: &'a dyn Tree,
    environments: OnceCell<Vec<String>>,
    names: RefCell<FxHashMap<String, Rc<[String]>>>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(tree: &'a dyn Tree) -> Self {
        Self {
            tree,
            environments: OnceCell::new(),
            names: RefCell::default(),
        }
    }

    /// `base`, which always counts, and then the others.
    pub(crate) fn environments(&self) -> &[String] {
        self.environments.get_or_init(|| {
            let others = self
                .tree
                .environments()
                .into_iter()
                .filter(|env| env != "base");
            std::iter::once("base".to_owned()).chain(others).collect()
        })
    }

    pub(crate) fn has_environment(&self, saltenv: &str) -> bool {
        saltenv == "base"
            || self
                .environments()
                .iter()
                .any(|env| env == saltenv || env == "__env__")
    }

    /// Every SLS name of an environment, sorted.
    pub(crate) fn names(&self, saltenv: &str) -> Rc<[String]> {
        let mut cache = self.names.borrow_mut();
        let names = cache.entry(saltenv.to_owned()).or_insert_with(|| {
            let files = self.tree.files(saltenv);
            let stems = files.iter().filter_map(|path| {
                path.strip_suffix("/init.sls")
                    .or_else(|| path.strip_suffix(".sls"))
            });
            let mut names: Vec<_> = stems.map(|stem| stem.replace('/', ".")).collect();
            names.sort_unstable();
            names.dedup();
            names.into()
        });
        names.clone()
    }

    /// The names that a glob matches, or a plain name if it exists.
    pub(crate) fn matching(&self, saltenv: &str, pattern: &str) -> Vec<String> {
        if !is_glob(pattern) {
            return self
                .find(saltenv, pattern)
                .map(|_| pattern.to_owned())
                .into_iter()
                .collect();
        }
        let names = self.names(saltenv);
        names
            .iter()
            .filter(|name| fnmatch(name, pattern))
            .cloned()
            .collect()
    }

    /// The names that a glob matches. Anything else is left for [`find`](Self::find) to judge.
    pub(crate) fn expand(&self, saltenv: &str, pattern: &str) -> Vec<String> {
        let names = is_glob(pattern).then(|| self.matching(saltenv, pattern));
        self.expect(saltenv, names.iter().flatten());
        names
            .filter(|names| !names.is_empty())
            .unwrap_or_else(|| vec![pattern.to_owned()])
    }

    /// The path of an SLS. It is relative, and has no `..`.
    pub(crate) fn find(&self, saltenv: &str, sls: &str) -> Option<String> {
        let mut paths = paths_of(sls)?.into_iter();
        paths.find(|path| self.tree.exists(saltenv, path))
    }

    /// Tells the tree that these names are about to be looked for.
    pub(crate) fn expect(&self, saltenv: &str, names: impl Iterator<Item = impl AsRef<str>>) {
        let plain = names.filter(|name| !is_glob(name.as_ref()));
        let mut paths = plain.filter_map(|name| paths_of(name.as_ref()));
        self.tree.expect(saltenv, &mut paths);
    }

    /// The file that declares an ID, and the line if the tree knows it.
    pub(crate) fn place(&self, origin: &Origin, id: &str) -> Option<String> {
        let path = self.find(origin.saltenv(), origin.sls.as_ref()?)?;
        Some(match self.tree.line_of(origin.saltenv(), &path, id) {
            Some(line) => format!("{path}:{line}"),
            None => path,
        })
    }

    /// Renders a top file, or a file that one includes.
    pub(crate) fn render_top(&self, saltenv: &str, path: &str) -> Result<Dict, String> {
        match self.tree.render(&Source {
            saltenv,
            path,
            sls: "",
            defaults: None,
        })? {
            Value::Dict(top) => Ok(top),
            empty if !empty.is_true() => Ok(Dict::new()),
            _ => Err(format!(
                "'{saltenv}:{path}' does not render to a dictionary"
            )),
        }
    }
}

/// Where an SLS may be: `a/b.sls` before `a/b/init.sls`.
fn paths_of(sls: &str) -> Option<[String; 2]> {
    let parts: Vec<_> = sls
        .split(['.', '/'])
        .filter(|part| !part.is_empty())
        .collect();
    let stem = Some(parts.join("/")).filter(|stem| !stem.is_empty())?;
    Some([".sls", "/init.sls"].map(|ending| format!("{stem}{ending}")))
}
