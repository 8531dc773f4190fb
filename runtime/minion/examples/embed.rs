//! Applies states with a third party's module, which may write in one folder and nowhere else.
//!
//!     cargo run --example embed MODULE.wasm FOLDER STATES.sls

use std::error::Error;
use std::path::Path;

use saltern_minion::{Config, Minion, ModuleFile, Policy, Request, Return, dict};

/// Runs `states`, the text of an SLS file. The minion keeps its own files in `folder` too.
pub fn apply(module: &Path, folder: &Path, states: &str) -> Result<Return, Box<dyn Error>> {
    let module = ModuleFile::open(module)?;
    let (name, digest) = (&module.manifest().name, module.digest());
    let allowed = folder.join("**");
    let yaml = format!("modules: {{{name}: {{digest: '{digest}', write: [{allowed:?}]}}}}");
    let policy = Policy::parse([(Path::new("embedded"), yaml.as_bytes())])?;

    let root_dir = &*folder.to_string_lossy();
    let options = dict! { "id" => "embedded", "file_client" => "local", "root_dir" => root_dir };
    let minion = Minion::with_policy(Config::from_options(folder, &options), policy);
    minion.add_module(module);
    Ok(minion.call(Request::new("state.template_str").arg(states))?)
}

#[allow(clippy::disallowed_methods, reason = "the user names these files")]
fn main() -> Result<(), Box<dyn Error>> {
    // With this, a module is compiled in a child process that has limits.
    saltern_minion::serve_as_compiler();
    let [_, module, folder, states] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: embed MODULE.wasm FOLDER STATES.sls".into());
    };
    let folder = Path::new(folder).canonicalize()?;
    let states = std::fs::read_to_string(states)?;
    let done = apply(module.as_ref(), &folder, &states)?;
    println!("{}", done.value);
    std::process::exit(done.retcode)
}
