//! One Python file, and the one way to run it.

use std::sync::{Arc, OnceLock};

use saltern_library::{Plugin, declared_names};
use saltern_policy::{Function, FunctionKind, Module, Origin, Policy};
use saltern_value::{Dict, Value, dict};
use sha2::{Digest, Sha256};

use super::Kind;
use super::module::PythonModule;
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::{Error, Result};
use crate::registry::verify;

/// A file as it was found.
pub(super) struct Found<'a> {
    pub(super) kind: Kind,
    pub(super) is_tenants: bool,
    /// What the policy knows it by: its path, after each of its owners, such as a tenant.
    pub(super) name: String,
    pub(super) path: &'a str,
    pub(super) bytes: Result<&'a [u8]>,
}

/// Where a file's code is.
enum Body {
    /// In a tree. Its text is read once, so the digest is that of the code which runs.
    Text(Result<String>),
    /// In a library, which knows the names that it may load under.
    Installed { names: Vec<String> },
}

/// A file of a tree or of a library.
pub(crate) struct PythonFile {
    /// The file as the policy and the journal know it.
    pub(crate) identity: Arc<Module>,
    /// Its name without folder or ending. For a file of a package, that is the package's name.
    pub(crate) stem: String,
    pub(super) kind: Kind,
    /// Its path in its tree, or its library's name and then its path in that.
    pub(super) path: String,
    body: Body,
    /// Why it may not run, if it may not.
    refusal: Option<String>,
    pub(super) loaded: OnceLock<Result<PythonModule>>,
    /// The files of its tree that it may import, as the interpreter takes them.
    pub(super) importable: OnceLock<Value>,
}

impl PythonFile {
    /// `signature` reads the file `PATH.minisig`, if there is one. It is called only if that matters.
    pub(super) fn new(
        policy: &Policy,
        found: Found<'_>,
        signature: impl FnOnce() -> Option<Result<Vec<u8>>>,
    ) -> Self {
        let Found {
            kind,
            is_tenants,
            name,
            path,
            bytes,
        } = found;
        let content = bytes.as_deref().unwrap_or(&[]);
        let mut origin = policy.python_origin(&name, is_tenants);
        let mut refusal = None;
        if let Origin::Python { signer, .. } = &mut origin
            && policy.signers().next().is_some()
            && let Some(signature) = signature()
        {
            match signer_of(policy, path, content, signature) {
                Ok(found) => *signer = found,
                Err(problem) => refusal = Some(problem),
            }
        }
        let identity = Module {
            name,
            digest: format!("sha256:{:x}", Sha256::digest(content)),
            origin,
        };
        let decode = |bytes| match saltern_formats::text::decode(bytes) {
            Ok(text) => Ok(text.into_owned()),
            Err(error) => Err(Error::Failed(format!("Cannot read {path}: {error}"))),
        };
        let name = match kind {
            Kind::Render => path.rsplit('/').next(),
            _ => path.split('/').nth(1),
        };
        let name = name.unwrap_or(path);
        Self {
            refusal: refusal.or_else(|| policy.refusal_of(&identity)),
            identity: Arc::new(identity),
            stem: name.rsplit_once('.').map_or(name, |it| it.0).to_owned(),
            kind,
            path: path.to_owned(),
            body: Body::Text(bytes.and_then(decode)),
            loaded: OnceLock::new(),
            importable: OnceLock::new(),
        }
    }

    /// A plug-in of `library`.
    pub(super) fn installed(
        library: &Arc<Module>,
        refusal: Option<String>,
        kind: Kind,
        plugin: &Plugin,
    ) -> Self {
        Self {
            identity: library.clone(),
            stem: plugin.names.first().cloned().unwrap_or_default(),
            kind,
            path: format!("{}/{}", library.name, plugin.path),
            body: Body::Installed {
                names: plugin.names.clone(),
            },
            refusal,
            loaded: OnceLock::new(),
            importable: OnceLock::new(),
        }
    }

    /// What a sentence calls it.
    pub(crate) fn label(&self) -> String {
        match self.body {
            Body::Text(_) => self.identity.name.clone(),
            Body::Installed { .. } => {
                format!("{} of {}", self.path_in_library(), self.identity.title())
            }
        }
    }

    /// The names that a library's file may load under.
    pub(crate) fn installed_names(&self) -> impl Iterator<Item = &str> {
        match &self.body {
            Body::Text(_) => [].iter(),
            Body::Installed { names } => names.iter(),
        }
        .map(String::as_str)
    }

    pub(super) fn path_in_library(&self) -> &str {
        self.path.split_once('/').map_or(&self.path, |it| it.1)
    }

    pub(crate) fn is_tenants(&self) -> bool {
        matches!(self.identity.origin, Origin::Python { is_tenants, .. } if is_tenants)
    }

    pub(super) fn is_package(&self) -> bool {
        self.kind != Kind::Render && self.path.ends_with("/__init__.py")
    }

    /// What imports it from beside it, such as `shop.cart`.
    pub(super) fn import_name(&self) -> String {
        let (_, path) = self.path.split_once('/').unwrap_or_default();
        let path = path.strip_suffix(".py").unwrap_or(path);
        (path.strip_suffix("/__init__").unwrap_or(path)).replace('/', ".")
    }

    /// Whether Salt's loader would load it. The others in its folder can only be imported.
    pub(super) fn is_module(&self) -> bool {
        self.kind != Kind::Utils && !self.stem.starts_with('_') && self.import_name() == self.stem
    }

    /// Whether it could load under this name, as far as can be told without running it.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.stem == name || matches!(&self.body, Body::Text(Ok(text)) if text.contains(name))
    }

    /// Whether it is meant to load under this name, as far as can be told without running it.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        match &self.body {
            _ if self.stem == name => true,
            Body::Text(text) => (text.as_ref()).is_ok_and(|it| declared_names(it).contains(&name)),
            Body::Installed { names } => names.iter().any(|it| it == name),
        }
    }

    /// Has the interpreter do an `operation` that is no call of one function.
    pub(super) fn operate(&self, caller: &Caller, operation: &str, request: Dict) -> Result<Value> {
        let whole = Function::new(self.label(), FunctionKind::Execution);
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
        request.update(&self.introduction(caller)?);
        caller.interpret(&self.identity, function, operation, &request, run)
    }

    /// What the interpreter must be told of it for any operation.
    pub(super) fn introduction(&self, caller: &Caller) -> Result<Dict> {
        let request = match &self.body {
            Body::Text(text) => dict! {
                "path" => format!("salt://{}", self.path),
                "source" => text.clone()?,
                "name" => &self.stem,
                "is_package" => self.is_package(),
                "importable" => self.importable(caller),
            },
            Body::Installed { .. } => dict! { "path" => &self.path },
        };
        request.update(&dict! {
            "kind" => self.kind.name(),
            "is_private" => self.is_private_to(caller),
            "process" => dict! {
                "folder" => &*std::env::current_dir().unwrap_or_else(|_| "/".into()).to_string_lossy(),
                "pid" => std::process::id(),
                "umask" => saltern_machine::file::umask(&caller.call),
            },
        });
        Ok(request)
    }

    /// Whether tracebacks must not quote it: a tenant may call the minion's files, but not read them.
    fn is_private_to(&self, caller: &Caller) -> bool {
        caller.call.grant().tenant().is_some() && !self.is_tenants()
    }

    /// Refuses a file that cannot be read, or is not the one that the policy or its signer meant.
    /// It gives the text of a tree's file.
    pub(super) fn admit(&self) -> Result<&str> {
        let text = match &self.body {
            Body::Text(text) => text.as_deref().map_err(Error::clone)?,
            Body::Installed { .. } => "",
        };
        (self.refusal.as_ref()).map_or(Ok(text), |refusal| Err(Error::failed(refusal)))
    }
}

/// A signature names its file, as `minisign` has it do, so that it serves for no other entry.
fn signer_of(
    policy: &Policy,
    path: &str,
    bytes: &[u8],
    signature: Result<Vec<u8>>,
) -> Result<Option<String>, String> {
    let refused = |problem| format!("{path} is refused: {problem}");
    let signature = signature.map_err(|error| refused(error.to_string()))?;
    let signed = verify(bytes, &String::from_utf8_lossy(&signature), policy).map_err(refused)?;
    let Some(signed) = signed else {
        return Ok(None);
    };
    match signed
        .comment
        .split('\t')
        .find_map(|it| it.strip_prefix("file:"))
    {
        Some(other) if path.rsplit('/').next() != Some(other) => Err(refused(format!(
            "{} signed it as {other}. Sign it again under this name",
            signed.signer
        ))),
        _ => Ok(Some(signed.signer)),
    }
}
