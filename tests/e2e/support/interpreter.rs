//! The Python interpreter's native code, which all tests share.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{Minion, Program, Result, checkout, digest, lock, read_optional, run, write};

/// Building and compiling it take a minute, so the result is kept until its inputs change. Saltern
/// trusts no folder that another user owns, which a checkout may be.
pub fn interpreter() -> Result<PathBuf> {
    static FOUND: std::sync::Mutex<Option<PathBuf>> = std::sync::Mutex::new(None);
    let mut found = FOUND.lock().unwrap_or_else(|poison| poison.into_inner());
    let code = found.take().map_or_else(make, Ok)?;
    Ok(found.insert(code).clone())
}

fn make() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/saltern-python-{user}"));
    let [component, code, stamp] =
        ["wasm", "code", "compiled"].map(|ending| folder.join(format!("python.{ending}")));
    let _lock = lock(&code)?;
    run(Command::new(checkout("python/interpreter/build")).arg(&component))?;
    let inputs = [
        component.clone(),
        checkout("Cargo.lock"),
        checkout("runtime/codegen/src/lib.rs"),
        checkout("runtime/minion/src/python/interpreter.rs"),
    ];
    let inputs = inputs.iter().map(|path| Ok(digest(fs::read(path)?)));
    let inputs: String = inputs.collect::<Result<_>>()?;
    if !code.exists() || read_optional(&stamp)?.as_ref() != Some(&inputs) {
        let mut compile = Command::new(Program::Saltern.path());
        run(compile
            .args(["module", "compile-python"])
            .args([&component, &code]))?;
        write(&stamp, inputs)?;
    }
    Ok(code)
}

impl Minion {
    /// Gives it the Python interpreter.
    pub fn with_python(self) -> Result<Self> {
        let mut code = interpreter()?;
        if self.debian().is_some() {
            // Its root sees only the minion's own folder.
            let copy = self.path("python.code");
            fs::copy(code, &copy)?;
            code = copy;
        }
        let option = format!("python_interpreter: {}", code.display());
        write(&self.path("conf/minion.d/python.conf"), option)?;
        Ok(self)
    }
}
