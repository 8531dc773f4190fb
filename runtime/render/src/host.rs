//! What a rendering needs from its caller.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use saltern_value::{Dict, Object, Value};

use crate::Source;

/// A failure of the caller's, which comes back as the `source()` of the [`Error`](crate::Error).
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// The tree that templates are imported from.
pub trait Files {
    /// The file at `name`, a relative path without `..`, or `None` if there is none.
    fn load(&self, saltenv: &str, name: &str) -> Result<Option<Vec<u8>>, HostError>;

    /// The key file of the `nacl` renderer. The path comes from the minion's options.
    fn nacl_key(&self, path: &Path) -> Result<Vec<u8>, HostError> {
        Err(format!("{} may not be read here", path.display()).into())
    }
}

/// The execution functions behind `salt[...]`.
///
/// Filters that touch the machine or the network call them too (`which` is `cmd.which`,
/// `http_query` is `http.query`), so one policy binds both.
pub trait Functions {
    /// Whether there is a function such as `pillar.get`.
    fn exists(&self, function: &str) -> bool;

    /// Why a function does not exist, if a module that was meant to have it did not load.
    fn obstacle(&self, _function: &str) -> Option<String> {
        None
    }

    /// Calls a function. Lists and dicts among the arguments are the template's own, so a change
    /// to one shows there. An argument may be an object, such as an undefined name.
    fn call(&self, function: &str, args: Vec<Value>, kwargs: Dict) -> Result<Value, HostError>;

    /// Fails once whoever asked for the rendering has run out of time. A long one asks often.
    fn check_caller(&self) -> Result<(), HostError> {
        Ok(())
    }

    /// Runs a `#!py` file, and gives what its `run()` returns.
    fn run_python(&self, _source: &Source, _variables: &Dict) -> Result<Value, HostError> {
        Err("Python does not run here".into())
    }

    /// Whether there is a renderer of this name beside the built-in ones. The error may say why not.
    fn find_renderer(&self, _name: &str) -> Result<(), Option<String>> {
        Err(None)
    }

    /// Runs such a renderer, given by its name and what follows that in the pipeline.
    fn run_renderer(
        &self,
        _stage: (&str, &str),
        _input: Passed,
        _source: &Source,
        _context: &Context<'_>,
    ) -> Result<Passed, HostError> {
        Err("Python does not run here".into())
    }

    /// Receives each plaintext that `gpg` or `nacl` decrypted, before anything uses it.
    fn decrypted(&self, secret: &[u8]);

    /// Whether a rendered line holds a secret, or a line of one. An error won't quote it then.
    fn is_secret(&self, _line: &str) -> bool {
        false
    }
}

/// What one of the caller's renderers takes, and gives.
pub struct Passed {
    /// Text or data.
    pub value: Value,
    /// Whether Salt would pass this text as an open file.
    pub is_stream: bool,
}

/// Everything about one rendering but its source.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context<'a> {
    /// Where imports come from.
    pub files: &'a dyn Files,
    /// What `salt[...]` calls.
    pub functions: &'a dyn Functions,
    /// The environment of imports, and the variable `saltenv`.
    pub saltenv: &'a str,
    /// The dotted name of the state or pillar file. Empty for a top file or a string.
    pub sls: &'a str,
    /// `grains`, `pillar`, `opts` and any others. They win over the ones that we derive.
    /// A value may be [`lazy`].
    pub variables: Dict,
    /// The pipeline for a source with no shebang, in place of the `renderer` option.
    pub pipeline: Option<&'a str>,
}

impl<'a> Context<'a> {
    /// A context in `base`, with no variables.
    pub fn new(files: &'a dyn Files, functions: &'a dyn Functions) -> Self {
        Self {
            files,
            functions,
            saltenv: "base",
            sls: "",
            variables: Dict::new(),
            pipeline: None,
        }
    }
}

/// A dict whose entries cost something to compute.
pub trait LazyDict: Send + Sync + 'static {
    /// One entry, for `d.key`, `d['key']`, `d.get('key')` and `'key' in d`.
    fn get(&self, key: &str) -> Option<Value>;

    /// Every entry, for any other use.
    fn all(&self) -> Dict;
}

/// Wraps a lazy dict as one of [`Context::variables`]. Templates see an ordinary dict.
pub fn lazy(dict: impl LazyDict) -> Value {
    Value::Object(Arc::new(Lazy {
        source: Box::new(dict),
        whole: OnceLock::new(),
    }))
}

pub(crate) struct Lazy {
    source: Box<dyn LazyDict>,
    whole: OnceLock<Dict>,
}

impl Lazy {
    /// Once a template has had the whole dict it may have changed it, so that one answers.
    pub(crate) fn get(&self, key: &Value) -> Option<Value> {
        match (self.whole.get(), key.as_str()) {
            (None, Some(key)) => self.source.get(key),
            _ => self.whole().get(key),
        }
    }

    pub(crate) fn whole(&self) -> &Dict {
        self.whole.get_or_init(|| self.source.all())
    }
}

impl Object for Lazy {
    fn type_name(&self) -> &'static str {
        "dict"
    }

    fn as_data(&self) -> Option<Value> {
        Some(self.whole().clone().into())
    }
}
