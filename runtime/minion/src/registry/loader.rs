//! Turns a module's code into a guest, starting each sandbox when it is first needed.

use std::sync::OnceLock;

use saltern_builtins::Builtin;
use saltern_config::Config;
use saltern_sandbox::{Guest, LoadError, Sandbox, is_address_space_scarce};
use saltern_store::Folder;
use saltern_value::dict;

use super::ModuleFile;
use super::code_cache::CodeCache;
use crate::Visit;
use crate::error::{Error, Result};
use crate::python::interpreter;

pub(super) struct Loader {
    embedded: OnceLock<Result<Sandbox>>,
    general: OnceLock<Result<Sandbox>>,
    pub(super) cache: CodeCache,
    interpreter: OnceLock<Guest>,
}

impl Loader {
    pub(super) fn new(cache_folder: Folder) -> Self {
        Self {
            embedded: OnceLock::new(),
            general: OnceLock::new(),
            cache: CodeCache::new(cache_folder),
            interpreter: OnceLock::new(),
        }
    }

    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    pub(super) fn builtin(&self, builtin: &'static Builtin) -> Result<Guest> {
        if is_address_space_scarce() {
            let general = started(&self.general, Sandbox::new)?;
            let name = builtin.namespaces.join(", ");
            return self.cache.load_own(general, &name, builtin.packed);
        }
        let embedded = started(&self.embedded, Sandbox::for_embedded)?;
        // SAFETY: the build made this code with the sandbox's settings, and it is part of the binary.
        unsafe { embedded.load_embedded(builtin.code) }.or_else(|error| {
            // A kernel may refuse to run pages that were mapped as data.
            tracing::debug!("Copying the code of {}: {error}", builtin.digest);
            let general = started(&self.general, Sandbox::new)?;
            // SAFETY: as above.
            unsafe { general.load_precompiled(builtin.code) }
                .map_err(|error| Error::Failed(format!("Cannot load a built-in module: {error}")))
        })
    }

    /// A failure is not kept: a state may install the interpreter for those after it.
    pub(super) fn interpreter(&self, config: &Config, visit: Option<&Visit>) -> Result<&Guest> {
        if let Some(guest) = self.interpreter.get() {
            return Ok(guest);
        }
        let config = &match visit.filter(|_| !config.is_set("python_interpreter")) {
            Some(visit) => {
                let file = (visit.interpreter)()?;
                config.with(&dict! { "python_interpreter" => &*file.to_string_lossy() })
            }
            None => config.clone(),
        };
        let general = started(&self.general, Sandbox::new)?;
        let guest = match is_address_space_scarce() {
            true => (self.cache).load_own(general, "python", &interpreter::packed(config)?)?,
            false => interpreter::load(general, config)?,
        };
        Ok(self.interpreter.get_or_init(|| guest))
    }

    pub(super) fn third_party(&self, module: &ModuleFile) -> Result<Guest> {
        self.cache
            .load(started(&self.general, Sandbox::new)?, module)
    }
}

fn started(
    sandbox: &OnceLock<Result<Sandbox>>,
    start: fn() -> Result<Sandbox, LoadError>,
) -> Result<&Sandbox> {
    let start =
        || start().map_err(|error| Error::Failed(format!("Cannot start the sandbox: {error}")));
    sandbox.get_or_init(start).as_ref().map_err(Error::clone)
}
