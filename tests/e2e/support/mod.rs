//! What the tests share: trials that declare their needs, a scratch [`Minion`], a throwaway
//! [`Debian`] root and a loopback [`HttpServer`].

mod debian;
mod guests;
mod http;
mod interpreter;
mod minion;
mod needs;
mod snapshot;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

pub use crate::trials;
pub use anyhow::Result;
pub use debian::{Debian, Init};
pub use http::HttpServer;
pub use interpreter::interpreter;
pub use minion::{Answer, Minion, Program};
pub use needs::{Need, trial};
pub use snapshot::{Snapshot, is_temporary, snapshot};

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    let crate_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let top = crate_folder.ancestors().nth(2);
    top.expect("the crate is in runtime/").join(path)
}

/// The folder that `tools/ensure-test-tools` fills.
pub fn tools() -> PathBuf {
    let path = |name| std::env::var_os(name).map(PathBuf::from);
    path("SALTERN_TEST_TOOLS").unwrap_or_else(|| {
        let cache = path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
        cache.unwrap_or_default().join("saltern-test-tools")
    })
}

/// The name and path of each folder in the checkout's `parent`, in name order.
pub fn folders(parent: &str) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(checkout(parent)).expect("the checkout has this folder");
    let mut folders: Vec<_> = entries
        .map(|entry| entry.expect("the checkout is readable"))
        .map(|entry| (entry.file_name().display().to_string(), entry.path()))
        .filter(|(_, path)| path.is_dir())
        .collect();
    folders.sort();
    folders
}

/// Runs a command that must succeed, and returns its output.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    ensure!(
        output.status.success(),
        "{command:?} failed ({})\n{stdout}{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(stdout.into_owned())
}

/// Writes a file, and makes its parents.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().context("a file has a parent")?)?;
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// The text of a file that may be missing.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    let text = path.exists().then(|| fs::read_to_string(path)).transpose();
    text.with_context(|| format!("cannot read {}", path.display()))
}

/// Waits until no other thread or test run holds `path`.lock, and holds it until dropped.
pub fn lock(path: &Path) -> Result<File> {
    fs::create_dir_all(path.parent().context("a lock has a parent")?)?;
    let file = File::create(path.with_added_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

/// The SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(openssl::sha::sha256(bytes.as_ref()))
}

/// Panics if a built module names one of these folders of the machine that built it.
#[track_caller]
pub fn assert_holds_no_path(component: &[u8], folders: impl IntoIterator<Item = PathBuf>) {
    let text = String::from_utf8_lossy(component);
    for folder in folders {
        let folder = folder.to_string_lossy();
        let mut found = text.split(&*folder).skip(1);
        let rest = found
            .next()
            .map(|rest| String::from_iter(rest.chars().take(80)));
        assert_eq!(rest, None, "the module names {folder}");
    }
}
