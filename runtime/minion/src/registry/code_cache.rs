//! Native code that was compiled on this machine, kept between jobs.
//!
//! That code is trusted as the binary is, so it comes only from this machine's compiler, out of a
//! folder that only its user can enter. A file is the code and then its SHA-256. Its name has the
//! component's digest and the compiler's settings, so an upgrade leaves old files unread.

use std::fs::{self, DirBuilder};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::read::GzDecoder;
use saltern_sandbox::{Guest, Sandbox};
use sha2::{Digest, Sha256};

use super::ModuleFile;
use crate::error::{Error, Result};
use crate::files::cache;

/// What a compilation may take. A component that holds a Python interpreter needs about 20 s of one core.
const TIME: Duration = Duration::from_secs(300);
const MEMORY: u64 = 4 << 30;

pub(super) struct CodeCache {
    folder: PathBuf,
}

impl CodeCache {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The module's code, compiled now if the cache has no sound copy.
    pub(super) fn load(&self, sandbox: &Sandbox, module: &ModuleFile) -> Result<Guest> {
        let name = &module.manifest().name;
        let load = || {
            let path = self.place(sandbox, module.digest())?;
            load_through(Some(&path), sandbox, name, || Ok(module.bytes()))
        };
        load().map_err(|cause| Error::Failed(format!("Cannot load module {name}: {cause}")))
    }

    /// The same, for a component of Saltern's own, in gzip. It runs even where there can be no cache.
    pub(super) fn load_own(&self, sandbox: &Sandbox, name: &str, packed: &[u8]) -> Result<Guest> {
        let path = self.place(sandbox, &format!("sha256:{:x}", Sha256::digest(packed)));
        let path = path.inspect_err(|error| not_kept(name, error)).ok();
        let unpack = || {
            let mut component = Vec::new();
            let read = GzDecoder::new(packed).read_to_end(&mut component);
            read.map(|_| component).map_err(Error::failed)
        };
        load_through(path.as_deref(), sandbox, name, unpack).map_err(|cause| {
            Error::Failed(format!(
                "Cannot load module {name} within ulimit -v: {cause}"
            ))
        })
    }

    fn place(&self, sandbox: &Sandbox, digest: &str) -> Result<PathBuf> {
        self.ensure_private()
            .map_err(|error| Error::Failed(format!("{}: {error}", self.folder.display())))?;
        let (digest, settings) = (digest.replace(':', "-"), sandbox.compatibility());
        Ok(self.folder.join(format!("{digest}-{settings:016x}")))
    }

    /// Removes the module's code, for every compiler. What stays behind only takes room.
    pub(super) fn evict(&self, module: &ModuleFile) {
        let prefix = module.digest().replace(':', "-");
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn ensure_private(&self) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        let found = fs::symlink_metadata(&self.folder)?;
        if !found.is_dir()
            || found.uid() != rustix::process::geteuid().as_raw()
            || found.mode() & 0o077 != 0
        {
            return Err(io::Error::other(
                "the code cache must be a folder of this user's, with mode 0700. Remove it",
            ));
        }
        Ok(())
    }
}

/// Loads the code at `path`, a place in the cache, or else compiles `component` and keeps that there.
fn load_through<B: AsRef<[u8]>>(
    path: Option<&Path>,
    sandbox: &Sandbox,
    name: &str,
    component: impl FnOnce() -> Result<B>,
) -> Result<Guest> {
    let code = match path.and_then(|path| verified(fs::read(path).ok()?)) {
        Some(code) => code,
        None => {
            let code = saltern_sandbox::compile_apart(component()?.as_ref(), TIME, MEMORY)
                .map_err(Error::failed)?;
            let write = |file: &mut dyn Write| {
                file.write_all(&code)
                    .and_then(|()| file.write_all(&Sha256::digest(&code)))
                    .map_err(Error::failed)
            };
            // With a full disk, the module still runs.
            if let Some(Err(error)) =
                path.map(|path| cache::store_derived(path, |file| write(file)))
            {
                not_kept(name, &error);
            }
            code
        }
    };
    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    // SAFETY: this machine's wasmtime made the code with the same settings, no other user can have
    // replaced it, and its checksum shows that it is whole.
    unsafe { sandbox.load_precompiled(&code) }.map_err(Error::failed)
}

fn not_kept(name: &str, error: &Error) {
    tracing::warn!("The code of module {name} was not kept: {error}");
}

fn verified(mut stored: Vec<u8>) -> Option<Vec<u8>> {
    let checksum = stored.split_off(stored.len().checked_sub(Sha256::output_size())?);
    (Sha256::digest(&stored)[..] == checksum).then_some(stored)
}
