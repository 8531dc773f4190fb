//! Scripts from the file server.

use saltern_sdk::process::{self, Command};
use saltern_sdk::sources::{self, Template};
use saltern_sdk::{Arg, Content, Result, ResultExt, Value};

use crate::options::{Options, Ran};

/// Fetches `source`, and runs it with `arguments`: a list, or one text of words.
pub fn run(source: &str, arguments: &Value, options: &Options) -> Result<Ran> {
    let arguments = match arguments {
        Value::String(line) => process::split(line)?,
        list => Vec::from_value(list.clone()).context("Argument 'args'")?,
    };
    let body = match options.template {
        Some(_) => sources::render(&Template::Source(source.to_owned()), "/"),
        None => sources::fetch(source, None).map(|fetched| fetched.content),
    };
    let Some(body) = body.optional()? else {
        return Ok(Ran {
            retcode: Some(1),
            cache_error: true,
            ..Ran::default()
        });
    };
    let file_name = source
        .split('?')
        .next()
        .and_then(|path| path.rsplit('/').next())
        .unwrap_or_default();
    let suffix = file_name.rfind('.').map_or("", |dot| &file_name[dot..]);
    options.run(
        command(&body, suffix, None, options).args(arguments),
        source,
        false,
    )
}

pub fn command<'a>(
    body: &'a Content,
    suffix: &str,
    interpreter: Option<&str>,
    options: &Options,
) -> Command<'a> {
    Command::script(body, suffix, interpreter).base_environment(options.base_environment())
}
