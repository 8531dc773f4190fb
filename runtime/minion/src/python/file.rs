//! One Python file, and the one way to run it.

use std::sync::{Arc, OnceLock};

use saltern_policy::{Function, FunctionKind, Module, Origin};
use saltern_value::{Dict, Value, dict};
use sha2::{Digest, Sha256};

use super::module::PythonModule;
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::{Error, Result};

/// What a file is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Modules,
    States,
    Grains,
    Render,
}

impl Kind {
    /// Its name to the interpreter, and that of its folder without the `_`.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Modules => "modules",
            Self::States => "states",
            Self::Grains => "grains",
            Self::Render => "render",
        }
    }
}

impl From<FunctionKind> for Kind {
    fn from(kind: FunctionKind) -> Self {
        match kind {
            FunctionKind::Execution => Self::Modules,
            FunctionKind::State => Self::States,
        }
    }
}

/// A file's source. It is read once, so the digest is that of the code which runs.
pub(crate) struct PythonFile {
    /// The file as the policy and the journal know it.
    pub(crate) identity: Arc<Module>,
    /// Its name without folder or ending.
    pub(crate) stem: String,
    pub(super) kind: Kind,
    /// Its path in its tree.
    pub(super) path: String,
    /// Its text, or why it cannot be read.
    pub(super) text: Result<String>,
    pub(super) loaded: OnceLock<Result<PythonModule>>,
}

impl PythonFile {
    /// The policy knows the file by its `path`, after each of its `owners`, such as a tenant.
    pub(super) fn new(kind: Kind, owners: &[&str], path: &str, bytes: Result<&[u8]>) -> Self {
        let identity = Module {
            name: [owners, &[path]].concat().join(":"),
            digest: format!(
                "sha256:{:x}",
                Sha256::digest(bytes.as_deref().unwrap_or(&[]))
            ),
            origin: Origin::Python,
        };
        let decode = |bytes| match saltern_formats::text::decode(bytes) {
            Ok(text) => Ok(text.into_owned()),
            Err(error) => Err(Error::Failed(format!("Cannot read {path}: {error}"))),
        };
        let name = path.rsplit('/').next().unwrap_or(path);
        Self {
            identity: Arc::new(identity),
            stem: name.rsplit_once('.').map_or(name, |it| it.0).to_owned(),
            kind,
            path: path.to_owned(),
            text: bytes.and_then(decode),
            loaded: OnceLock::new(),
        }
    }

    /// Whether it could load under this name, as far as can be told without running it.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.stem == name || self.text.as_ref().is_ok_and(|text| text.contains(name))
    }

    /// Whether it is meant to load under this name, as far as can be told without running it.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        let declares = |line: &str| {
            line.starts_with("__virtualname__") && line.split(['"', '\'']).any(|it| it == name)
        };
        self.stem == name || (self.text.as_ref()).is_ok_and(|text| text.lines().any(declares))
    }

    /// Has the interpreter do an `operation` that is no call of one function.
    pub(super) fn operate(&self, caller: &Caller, operation: &str, request: Dict) -> Result<Value> {
        let whole = Function::new(&self.identity.name, FunctionKind::Execution);
        self.run(caller, &whole, operation, request, StateRun::default())
    }

    /// Has the interpreter do `operation` for `function`, within `caller`'s grant and the file's.
    pub(super) fn run(
        &self,
        caller: &Caller,
        function: &Function,
        operation: &str,
        request: Dict,
        run: StateRun,
    ) -> Result<Value> {
        let interpreter = caller.registry().interpreter()?;
        request.update(&dict! {
            "path" => format!("salt://{}", self.path),
            "source" => self.text.clone()?,
            "name" => &self.stem,
            "kind" => self.kind.name(),
            "is_private" => self.is_private_to(caller),
            "process" => dict! {
                "folder" => &*std::env::current_dir().unwrap_or_else(|_| "/".into()).to_string_lossy(),
                "pid" => std::process::id(),
                "umask" => saltern_machine::file::umask(&caller.call),
            },
        });
        // The host is told of no arguments, so it lends the file its caller's authority for none.
        let context = caller.enter(&self.identity, function, &Dict::new(), run)?;
        Ok(interpreter.execute_for(&function.name, operation, &request, context)?)
    }

    /// Whether tracebacks must not quote it: a tenant may call the minion's files, but not read them.
    fn is_private_to(&self, caller: &Caller) -> bool {
        let tenant = caller.call.grant().tenant();
        tenant.is_some_and(|(name, _)| !self.identity.name.starts_with(&format!("{name}:")))
    }

    /// Refuses a file that has changed since the policy named it. It would have no authority, yet
    /// its answers would be believed.
    pub(super) fn admit(&self, caller: &Caller) -> Result<()> {
        let (policy, Module { name, digest, .. }) = (&caller.job.minion.policy, &*self.identity);
        self.text.as_ref().map_err(Error::clone)?;
        if policy.reserves(name) && !policy.trusts(&self.identity) {
            return Err(Error::Failed(format!(
                "modules.{name} in the policy names another digest. If this file is right, its digest is {digest}"
            )));
        }
        Ok(())
    }
}
