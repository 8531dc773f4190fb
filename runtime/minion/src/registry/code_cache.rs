//! Native code and Python's bytecode that were compiled on this machine, kept between jobs.
//!
//! That code is trusted as the binary is, so it comes only from this machine's compiler, out of a
//! folder that only its user can enter. A file is the code and then its SHA-256. Its name has the
//! component's digest and the compiler's settings, so an upgrade leaves old files unread.

use std::io::{Read, Write};

use flate2::read::GzDecoder;
use saltern_sandbox::{Guest, Sandbox};
use saltern_store::{Folder, OwnFile};
use sha2::{Digest, Sha256};

use super::ModuleFile;
use crate::error::{Error, Result};

pub(crate) struct CodeCache {
    folder: Folder,
}

impl CodeCache {
    pub(super) fn new(folder: Folder) -> Self {
        Self { folder }
    }

    /// The module's code, compiled now if the cache has no sound copy.
    pub(super) fn load(&self, sandbox: &Sandbox, module: &ModuleFile) -> Result<Guest> {
        let name = &module.manifest().name;
        let load = || {
            let kept = self.place(sandbox, module.digest())?;
            load_through(Some(&kept), sandbox, name, || Ok(module.bytes()))
        };
        load().map_err(|cause| Error::Failed(format!("Cannot load module {name}: {cause}")))
    }

    /// The same, for a component of Saltern's own, in gzip. It runs even where there can be no cache.
    pub(super) fn load_own(&self, sandbox: &Sandbox, name: &str, packed: &[u8]) -> Result<Guest> {
        let kept = self.place(sandbox, &format!("sha256:{:x}", Sha256::digest(packed)));
        let kept = kept.inspect_err(|error| not_kept(name, error)).ok();
        let unpack = || {
            let mut component = Vec::new();
            let read = GzDecoder::new(packed).read_to_end(&mut component);
            read.map(|_| component).map_err(Error::failed)
        };
        load_through(kept.as_ref(), sandbox, name, unpack).map_err(|cause| {
            Error::Failed(format!(
                "Cannot load module {name} within ulimit -v: {cause}"
            ))
        })
    }

    /// The bytecode of the file whose hash is `source`, in the library whose digest is `library`.
    pub(crate) fn bytecode(
        &self,
        library: &str,
        source: &str,
        compile: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        // The interpreter is always of Saltern's own version.
        let kept = self.file(library, &format!("{source}-{}", env!("CARGO_PKG_VERSION")));
        let kept = kept.inspect_err(|error| not_kept(library, error)).ok();
        kept_or_compiled(kept.as_ref(), library, compile)
    }

    fn place(&self, sandbox: &Sandbox, digest: &str) -> Result<OwnFile> {
        self.file(digest, &format!("{:016x}", sandbox.compatibility()))
    }

    fn file(&self, digest: &str, variant: &str) -> Result<OwnFile> {
        let fail = |cause: &dyn std::fmt::Display| {
            Error::Failed(format!("{}: {cause}", self.folder.path().display()))
        };
        let folder = self.folder.pin_private().map_err(|error| fail(&error))?;
        let folder = folder.ok_or_else(|| {
            fail(&"the code cache must be a folder of this user's, with mode 0700. Remove it")
        })?;
        Ok(folder.file(format!("{}-{variant}", digest.replace(':', "-"))))
    }

    /// Removes the code of a module or a library, for every compiler. What stays behind only takes room.
    pub(crate) fn evict(&self, digest: &str) {
        let prefix = digest.replace(':', "-");
        for name in self
            .folder
            .names()
            .iter()
            .filter(|it| it.starts_with(&prefix))
        {
            let _ = self.folder.file(name).remove();
        }
    }
}

/// Loads the code that is `kept` in the cache, or else compiles `component` and keeps that there.
fn load_through<B: AsRef<[u8]>>(
    kept: Option<&OwnFile>,
    sandbox: &Sandbox,
    name: &str,
    component: impl FnOnce() -> Result<B>,
) -> Result<Guest> {
    let compile = || saltern_sandbox::compile(component()?.as_ref()).map_err(Error::failed);
    let code = kept_or_compiled(kept, name, compile)?;
    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    // SAFETY: this machine's wasmtime made the code with the same settings, no other user can have
    // replaced it, and its checksum shows that it is whole.
    unsafe { sandbox.load_precompiled(&code) }.map_err(Error::failed)
}

fn kept_or_compiled(
    kept: Option<&OwnFile>,
    name: &str,
    compile: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    if let Some(code) = kept.and_then(|kept| verified(kept.read().ok()??)) {
        return Ok(code);
    }
    let code = compile()?;
    // With a full disk, the module still runs.
    if let Some(Err(error)) = kept.map(|kept| keep(kept, &code)) {
        not_kept(name, &error);
    }
    Ok(code)
}

fn keep(kept: &OwnFile, code: &[u8]) -> Result<()> {
    let write = || {
        // With the damaged copy gone, the new one needs no temporary name, which a kill could leave behind.
        kept.remove()?;
        let mut draft = kept.draft()?;
        draft.file.write_all(code)?;
        draft.file.write_all(&Sha256::digest(code))?;
        draft.publish()
    };
    write().map_err(|error| Error::file("write", &kept.path(), error))
}

fn not_kept(name: &str, error: &Error) {
    tracing::warn!("The code of module {name} was not kept: {error}");
}

fn verified(mut stored: Vec<u8>) -> Option<Vec<u8>> {
    let checksum = stored.split_off(stored.len().checked_sub(Sha256::output_size())?);
    (Sha256::digest(&stored)[..] == checksum).then_some(stored)
}
