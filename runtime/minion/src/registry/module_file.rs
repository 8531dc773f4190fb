//! A third party's component, checked without running it.

#![expect(
    clippy::disallowed_methods,
    reason = "an operator names these files, and may link them from anywhere"
)]

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use saltern_policy::{Manifest, Module, Origin, Policy};
use sha2::{Digest, Sha256};

/// A module's component, with its manifest and any signature. Cloning is cheap.
#[derive(Clone)]
pub struct ModuleFile {
    /// Where it came from, for errors.
    label: Arc<str>,
    bytes: Arc<Vec<u8>>,
    digest: String,
    manifest: Arc<Manifest>,
    signature: Option<String>,
}

/// Why a file cannot be used as a module.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{label} cannot be used as a module: {cause}")]
pub struct ModuleError {
    label: String,
    cause: String,
}

impl ModuleError {
    fn new(label: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self {
            label: label.to_string(),
            cause: format!("{cause:#}"),
        }
    }
}

impl ModuleFile {
    /// The most bytes that a component may have. One that holds a Python interpreter has 20 MB.
    pub const MAX_SIZE: u64 = 256 << 20;

    /// Reads a component, and the signature in `PATH.minisig` if there is one.
    pub fn open(path: &Path) -> Result<Self, ModuleError> {
        let unreadable = |error: io::Error| ModuleError::new(path.display(), error);
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(Self::MAX_SIZE + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        let signature = match fs::read_to_string(Self::signature_path(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other.map_err(unreadable)?),
        };
        Self::new(&path.to_string_lossy(), bytes, signature)
    }

    /// Takes a component's bytes, and a minisign signature of them. Errors call it `label`.
    pub fn new(
        label: &str,
        bytes: Vec<u8>,
        signature: Option<String>,
    ) -> Result<Self, ModuleError> {
        let unfit = |cause: &dyn fmt::Display| ModuleError::new(label, cause);
        if bytes.len() as u64 > Self::MAX_SIZE {
            return Err(unfit(&format_args!(
                "it has more than {} MiB",
                Self::MAX_SIZE >> 20
            )));
        }
        let json = saltern_codegen::manifest(&bytes).map_err(|error| unfit(&error))?;
        let manifest = Manifest::parse(json).map_err(|error| unfit(&error))?;
        manifest.validate().map_err(|error| unfit(&error))?;
        for import in saltern_codegen::imports(&bytes).map_err(|error| unfit(&error))? {
            saltern_sandbox::check_import(import, &manifest).map_err(|error| unfit(&error))?;
        }
        let digest = format!("sha256:{:x}", Sha256::digest(&bytes));
        Ok(Self {
            label: label.into(),
            bytes: Arc::new(bytes),
            digest,
            manifest: Arc::new(manifest),
            signature,
        })
    }

    /// Where the signature of the component at `path` is kept.
    pub fn signature_path(path: &Path) -> PathBuf {
        path.with_added_extension("minisig")
    }

    /// The `*.wasm` files in a folder, sorted. A folder that cannot be read has none.
    pub fn list(folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut paths = Vec::from_iter(
            paths.filter(|path| path.extension() == Some("wasm".as_ref()) && path.is_file()),
        );
        paths.sort();
        paths
    }

    /// The module's name that a file is kept under: `NAME.wasm`, or `NAME@ANYTHING.wasm`.
    pub fn name_in(path: &Path) -> &str {
        let stem = path.file_stem().and_then(|stem| stem.to_str());
        stem.and_then(|stem| stem.split('@').next())
            .unwrap_or_default()
    }

    /// Its own name, and the first part of each function's.
    pub fn names(&self) -> BTreeSet<&str> {
        let functions = self.manifest.functions.iter();
        let namespaces = functions.filter_map(|function| function.name.split('.').next());
        namespaces.chain([&*self.manifest.name]).collect()
    }

    /// The component.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// `sha256:` and the hash of the component, as the policy names it.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// What it says of itself.
    pub fn manifest(&self) -> &Arc<Manifest> {
        &self.manifest
    }

    /// Its signature's text, whether or not that is good.
    pub fn signature(&self) -> Option<&str> {
        self.signature.as_deref()
    }

    /// The module as `policy` knows it. It has a signer only if one of the policy's keys made its
    /// signature; if that key signed other bytes, it is refused.
    pub fn identify(&self, policy: &Policy) -> Result<Module, ModuleError> {
        let signer = self
            .signature
            .as_deref()
            .map(|text| super::verify(&self.bytes, text, policy))
            .transpose()
            .map_err(|cause| ModuleError::new(&self.label, cause))?
            .flatten()
            .map(|signed| signed.signer);
        Ok(Module {
            name: self.manifest.name.clone(),
            digest: self.digest.clone(),
            origin: Origin::ThirdParty { signer },
        })
    }

    /// As [`Self::identify`], but refuses a stranger under a name that the policy keeps for another
    /// module. It would have no authority, yet its answers would be believed.
    pub fn admit(&self, policy: &Policy) -> Result<Module, ModuleError> {
        let module = self.identify(policy)?;
        let mut names = self.names();
        names.insert(Self::name_in(Path::new(&*self.label)));
        match names.into_iter().find(|name| policy.reserves(name)) {
            Some(name) if !policy.trusts(&module) => Err(ModuleError::new(
                &self.label,
                format_args!(
                    "modules.{name} in the policy names another digest or signer. \
                     If this one is right, its digest is {}",
                    self.digest
                ),
            )),
            _ => Ok(module),
        }
    }
}

impl fmt::Debug for ModuleFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({})", self.label, self.digest)
    }
}
