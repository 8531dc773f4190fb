//! From the roster's text to its data. As in Salt it is a template that may import from the file
//! roots, and that has no grains, pillar or functions: those belong to a minion.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use saltern_config::Config;
use saltern_render::{Context, Error, Files, Functions, HostError, Options, Renderer, Source};
use saltern_value::{Dict, Value, dict};

use crate::SettingError;

pub(super) fn entries(config: &Config, file: &Path, bytes: &[u8]) -> Result<Dict, SettingError> {
    if bytes.is_empty() {
        return Ok(Dict::new());
    }
    let name = file.display().to_string();
    let render = || {
        let master = Master(config);
        let mut context = Context::new(&master, &master);
        context.variables = dict! { "opts" => config.opts().copy(), "grains" => Dict::new(), "pillar" => Dict::new() };
        let renderer = Renderer::new(Options::from_opts(config.opts())?);
        renderer.render_data(&Source::new(&*name, bytes), &context)
    };
    let wrong = |cause| SettingError(format!("cannot read the roster {name}: {cause}"));
    match render().map_err(|error| wrong(without_text(&error)))? {
        Value::Dict(entries) => Ok(entries),
        Value::None => Ok(Dict::new()),
        other => Err(wrong(format!(
            "expected lines of `name: host`, not a {}",
            other.type_name()
        ))),
    }
}

/// The message and its places, but not their lines, which may hold a password.
fn without_text(error: &Error) -> String {
    let mut text = error.message().to_owned();
    for place in error.places() {
        let _ = write!(
            text,
            "\n  at {}:{}:{}",
            place.file, place.line, place.column
        );
    }
    text
}

struct Master<'a>(&'a Config);

impl Files for Master<'_> {
    fn load(&self, saltenv: &str, name: &str) -> Result<Option<Vec<u8>>, HostError> {
        let environments = self.0.file_roots().into_iter();
        let roots = environments
            .filter(|(env, _)| env == saltenv)
            .flat_map(|(_, roots)| roots);
        let found = roots
            .map(|root| root.join(name))
            .find(|path| path.is_file());
        Ok(found.map(fs::read).transpose()?)
    }

    fn nacl_key(&self, path: &Path) -> Result<Vec<u8>, HostError> {
        fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()).into())
    }
}

impl Functions for Master<'_> {
    fn exists(&self, _: &str) -> bool {
        false
    }

    fn obstacle(&self, _: &str) -> Option<String> {
        Some("a roster can call no function. For a variable of the environment, use sdb://".into())
    }

    fn call(&self, function: &str, _: Vec<Value>, _: Dict) -> Result<Value, HostError> {
        Err(format!("a roster cannot call {function}").into())
    }

    /// It ends in a [`Password`](crate::Password), and no message quotes a roster's values.
    fn decrypted(&self, _: &[u8]) {}
}
