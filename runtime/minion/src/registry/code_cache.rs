//! Native code of third-party modules, kept between jobs.
//!
//! That code is trusted as the binary is, so it comes only from this machine's compiler, out of a
//! folder that only its user can enter. A file is the code and then its SHA-256. Its name has the
//! component's digest and the compiler's settings, so an upgrade leaves old files unread.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::Duration;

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
        let cannot = |cause: &dyn std::fmt::Display| {
            Error::Failed(format!(
                "Cannot load module {}: {cause}",
                module.manifest().name
            ))
        };
        self.ensure_private()
            .map_err(|error| cannot(&format_args!("{}: {error}", self.folder.display())))?;
        let name = format!(
            "{}-{:016x}",
            module.digest().replace(':', "-"),
            sandbox.compatibility()
        );
        let path = self.folder.join(name);
        let code = match fs::read(&path).ok().and_then(verified) {
            Some(code) => code,
            None => {
                let code = saltern_sandbox::compile_apart(module.bytes(), TIME, MEMORY)
                    .map_err(|error| cannot(&error))?;
                let write = |file: &mut dyn Write| {
                    file.write_all(&code)
                        .and_then(|()| file.write_all(&Sha256::digest(&code)))
                };
                // With a full disk, the module still runs.
                if let Err(error) = cache::store(&path, |file| write(file).map_err(Error::failed)) {
                    tracing::warn!(
                        "The code of module {} was not kept: {error}",
                        module.manifest().name
                    );
                }
                code
            }
        };
        #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
        // SAFETY: this machine's wasmtime made the code with the same settings, no other user can have
        // replaced it, and its checksum shows that it is whole.
        unsafe { sandbox.load_precompiled(&code) }.map_err(|error| cannot(&error))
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

fn verified(mut stored: Vec<u8>) -> Option<Vec<u8>> {
    let checksum = stored.split_off(stored.len().checked_sub(Sha256::output_size())?);
    (Sha256::digest(&stored)[..] == checksum).then_some(stored)
}
