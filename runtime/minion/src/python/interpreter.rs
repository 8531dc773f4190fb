//! Finding the interpreter's native code, which is compiled when its package is built.

#![expect(
    clippy::disallowed_methods,
    reason = "a package, or the operator, says where this file is"
)]
//!
//! Its file is that code, and then, for a process that cannot run it, the component in gzip, the length
//! of that as eight bytes, and [`MARK`].

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzEncoder;
use saltern_config::Config;
use saltern_sandbox::{Guest, Sandbox};
use saltern_store::Folder;

use crate::error::{Error, Result};

/// Where its package puts it, below `/usr` or the prefix of the binary.
const BELOW_PREFIX: &str = "lib/saltern/python.code";

const VERSION: &str = env!("CARGO_PKG_VERSION");

const MARK: [u8; 8] = *b"saltern1";

/// Compiles the Python interpreter's `component` for every processor of this architecture, and
/// writes the native `code` that this version of Saltern loads.
pub fn compile_interpreter(component: &Path, code: &Path) -> Result<()> {
    let bytes = fs::read(component).map_err(|error| Error::file("read", component, error))?;
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let native = saltern_codegen::portable_engine(&target)
        .and_then(|engine| Ok(engine.precompile_component(&bytes)?))
        .map_err(|error| {
            Error::Failed(format!("Cannot compile {}: {error:#}", component.display()))
        })?;
    // A running job may have the old file mapped, so it is replaced and never rewritten.
    let replace = || -> io::Result<()> {
        let code = std::path::absolute(code)?;
        let folder = Folder::ambient(code.parent().unwrap_or(&code)).public();
        let mut draft = folder.file(code.file_name().unwrap_or_default()).draft()?;
        let file = &mut draft.file;
        file.write_all(&native)?;
        let mut packed = GzEncoder::new(&bytes[..], Compression::default());
        let length = io::copy(&mut packed, file)?;
        file.write_all([length.to_le_bytes(), MARK].as_flattened())?;
        file.set_permissions(Permissions::from_mode(0o644))?;
        draft.durable().publish()
    };
    replace().map_err(|error| Error::file("write", code, error))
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

/// Its file, if it is installed where no other user can have tampered with it.
pub(crate) fn find(config: &Config) -> Result<PathBuf> {
    let places = places(config);
    let Some(path) = places.iter().find(|path| path.exists()) else {
        let places: Vec<_> = places.iter().map(|it| it.to_string_lossy()).collect();
        return Err(Error::Failed(format!(
            "Saltern's Python interpreter is not installed: there is no {}. Install the package \
             saltern-python {VERSION}, or unpack its tarball over Saltern's",
            places.join(" or ")
        )));
    };
    saltern_machine::check_guarded_path(path).map_err(|error| {
        Error::Failed(format!(
            "Saltern's Python interpreter is native code, and is not trusted: {error}"
        ))
    })?;
    Ok(path.clone())
}

/// Maps its native code.
pub(crate) fn load(sandbox: &Sandbox, config: &Config) -> Result<Guest> {
    let path = find(config)?;
    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    // SAFETY: only root or this user, who could as well replace the binary, can have put the file there
    // or change it. wasmtime refuses code that another version of it made, or other settings.
    unsafe { sandbox.load_mapped(&path) }.map_err(|error| foreign(&path, &error))
}

/// Its component, in gzip.
pub(crate) fn packed(config: &Config) -> Result<Vec<u8>> {
    let path = find(config)?;
    let read = || -> io::Result<Vec<u8>> {
        let mut file = File::open(&path)?;
        let mut tail = [[0; 8]; 2];
        let end = file.seek(SeekFrom::End(-(size_of_val(&tail) as i64)))?;
        file.read_exact(tail.as_flattened_mut())?;
        let length = u64::from_le_bytes(tail[0]);
        let start = end.checked_sub(length).filter(|_| tail[1] == MARK);
        let start = start.ok_or_else(|| io::Error::other("it holds no component"))?;
        file.seek(SeekFrom::Start(start))?;
        let mut packed = Vec::new();
        file.take(length).read_to_end(&mut packed).map(|_| packed)
    };
    read().map_err(|error| foreign(&path, &error))
}

fn foreign(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::Failed(format!(
        "{} is not the Python interpreter of this Saltern: {cause}. Install the package \
         saltern-python {VERSION}",
        path.display()
    ))
}
