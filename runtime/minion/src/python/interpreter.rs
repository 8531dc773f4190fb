//! Finding the interpreter's native code, which is compiled when its package is built.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use saltern_config::Config;
use saltern_sandbox::{Guest, Sandbox};

use crate::error::{Error, Result};
use crate::files::cache::cannot;

/// Where its package puts it, below `/usr` or the prefix of the binary.
const BELOW_PREFIX: &str = "lib/saltern/python.code";

/// Compiles the Python interpreter's `component` for every processor of this architecture, and
/// writes the native `code` that this version of Saltern loads.
pub fn compile_interpreter(component: &Path, code: &Path) -> Result<()> {
    let bytes = fs::read(component).map_err(|error| cannot("read", component, error))?;
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let native = saltern_codegen::portable_engine(&target)
        .and_then(|engine| Ok(engine.precompile_component(&bytes)?))
        .map_err(|error| {
            Error::Failed(format!("Cannot compile {}: {error:#}", component.display()))
        })?;
    // A running job may have the old file mapped, so it is replaced and never rewritten.
    let replace = || -> io::Result<()> {
        let code = std::path::absolute(code)?;
        let mut file = tempfile::NamedTempFile::new_in(code.parent().unwrap_or(&code))?;
        file.write_all(&native)?;
        (file.as_file()).set_permissions(Permissions::from_mode(0o644))?;
        file.persist(&code).map(drop).map_err(|failed| failed.error)
    };
    replace().map_err(|error| cannot("write", code, error))
}

/// Where it is looked for, in order.
pub(crate) fn places(config: &Config) -> Vec<PathBuf> {
    if let Some(path) = config.get("python_interpreter").filter(|it| it.is_true()) {
        return vec![PathBuf::from(&*path.to_str())];
    }
    let binary = std::env::current_exe().ok();
    let prefix = binary.as_deref().and_then(|path| path.parent()?.parent());
    let prefixes = prefix.into_iter().chain([Path::new("/usr")]);
    let mut places: Vec<_> = prefixes.map(|it| it.join(BELOW_PREFIX)).collect();
    places.dedup();
    places
}

/// Maps the interpreter, if it is installed where no other user can have tampered with it.
pub(crate) fn load(sandbox: &Sandbox, config: &Config) -> Result<Guest> {
    let version = env!("CARGO_PKG_VERSION");
    let places = places(config);
    let Some(path) = places.iter().find(|path| path.exists()) else {
        let places: Vec<_> = places.iter().map(|it| it.to_string_lossy()).collect();
        return Err(Error::Failed(format!(
            "Saltern's Python interpreter is not installed: there is no {}. Install the package \
             saltern-python {version}, or unpack its tarball over Saltern's",
            places.join(" or ")
        )));
    };
    saltern_machine::check_guarded_path(path).map_err(|error| {
        Error::Failed(format!(
            "Saltern's Python interpreter is native code, and is not trusted: {error}"
        ))
    })?;
    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    // SAFETY: only root or this user, who could as well replace the binary, can have put the file there
    // or change it. wasmtime refuses code that another version of it made, or other settings.
    unsafe { sandbox.load_mapped(path) }.map_err(|error| {
        Error::Failed(format!(
            "{} is not the Python interpreter of this Saltern: {error}. Install the package \
             saltern-python {version}",
            path.display()
        ))
    })
}
