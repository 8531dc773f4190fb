//! Libraries and modules that are installed on the minion.

use saltern_sdk::{Map, Outcome, Result, Status, Value, ValueExt, context, json, modules, state};

/// Keeps a library of Python packages installed, such as a Salt extension. Later states can use it.
#[state(name = "library.installed", needs(call("library.install")))]
pub fn library_installed(
    /// What the policy calls the library.
    name: String,
    /// Wheels, `salt://` folders of wheels with a `/` at their end, and local `site-packages` folders.
    /// A download is written `URL: sha256=HASH`, unless it is signed or `digest` is given.
    sources: Value,
    /// The digest that the library must have. While the installed one has it, no source is fetched.
    digest: Option<String>,
    /// Accept a library that none of the policy's signers has signed.
    allow_unsigned: bool,
) -> Result<Outcome> {
    let args = json!({"name": name, "sources": sources, "digest": digest, "allow_unsigned": allow_unsigned});
    have("library.install", args)
}

/// Keeps a library from being installed.
#[state(name = "library.removed", needs(call("library.remove")))]
pub fn library_removed(
    /// The library's name.
    name: String,
) -> Result<Outcome> {
    have("library.remove", json!({"name": name}))
}

/// Keeps a module installed, with a grant of what it asks for. Later states can use it.
#[state(name = "component.installed", needs(call("component.install")))]
pub fn component_installed(
    /// The module's name, as its manifest has it.
    name: String,
    /// Its `.wasm` file. A signature is looked for beside that.
    source: String,
    /// The file's SHA-256. A download needs it, unless it is signed.
    source_hash: Option<String>,
    /// Accept a module that none of the policy's signers has signed.
    allow_unsigned: bool,
) -> Result<Outcome> {
    let args = json!({"name": name, "source": source, "source_hash": source_hash, "allow_unsigned": allow_unsigned});
    have("component.install", args)
}

/// Keeps a module from being installed.
#[state(name = "component.removed", needs(call("component.remove")))]
pub fn component_removed(
    /// The module's name.
    name: String,
) -> Result<Outcome> {
    have("component.remove", json!({"name": name}))
}

/// Has one of the host's functions make or predict the change.
fn have(function: &str, args: Value) -> Result<Outcome> {
    let answer = modules::call(function, args)?;
    let changes: Map = answer["changes"].as_object().cloned().unwrap_or_default();
    let status = match context::is_test() && !changes.is_empty() {
        true => Status::Pending,
        false => Status::Succeeded,
    };
    let outcome = Outcome::new(status, answer["comment"].to_text()).with_changes(changes);
    let warnings = answer["warnings"].as_array().into_iter().flatten();
    Ok(warnings.fold(outcome, |outcome, it| outcome.warn(it.to_text())))
}
