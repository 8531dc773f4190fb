//! `saltern bridge`: the far end of `saltext-saltern`, which runs in a Python minion.
//!
//! It reads one request from standard input, where no other user can see its arguments or pillar,
//! and writes one reply. Both are maps in msgpack, which every Salt minion has.
//!
//! A request has `format` and `options`, which are laid over the config. With no `function` it asks
//! for the manifests of the installed modules; otherwise it has `args`, `kwargs` and `pillar` too.
//! A reply has `value` and `retcode`, or `error` and `message`.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use saltern_config::Config;
use saltern_formats::{msgpack, wire};
use saltern_minion::{Error, Minion, ModuleFile, Request};
use saltern_value::{Dict, Value, dict};

use crate::common::Common;
use crate::logging::{Level, Log};

/// The version of requests and replies.
const FORMAT: i64 = 1;

/// Runs the command.
pub fn run(common: &Common) -> Result<ExitCode> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let asked = msgpack::decode(&bytes).context("the request is malformed")?;
    ensure!(
        asked.get("format") == Some(FORMAT.into()),
        "the request is not in format {FORMAT}. Install the saltext-saltern that goes with this Saltern"
    );
    let map = |key: &str| match asked.get(key) {
        Some(Value::Dict(map)) => Ok(map),
        _ => Err(anyhow::anyhow!("the request has no map `{key}`")),
    };
    Log::start(Level::default());
    // The config's warnings are left out: Salt honours the options that we don't.
    let minion = Minion::new(Config::load(common.config_dir(), &map("options")?)?)?;
    let reply = match asked.get("function") {
        None => dict! { "value" => manifests(&minion)?, "retcode" => 0 },
        Some(function) => {
            let mut request = Request::new(function.to_string());
            let args = asked.get("args").and_then(|args| args.items());
            request.args = args.context("the request has no list `args`")?;
            request.kwargs = map("kwargs")?;
            request.pillar_overrides = Some(map("pillar")?);
            // A function's value goes to the Python that called it, and a state's result to the user.
            request.show_secrets = !request.function.starts_with("state.");
            call(&minion, request)
        }
    };
    io::stdout().write_all(&msgpack::encode(&reply.into())?)?;
    io::stdout().flush()?;
    Ok(ExitCode::SUCCESS)
}

/// One module that is unfit does not hide the others.
fn manifests(minion: &Minion) -> Result<Value> {
    let mut found = Vec::new();
    for path in ModuleFile::list(&minion.modules_dir()) {
        match ModuleFile::open(&path) {
            Ok(module) => found.push(wire::decode(&serde_json::to_string(&**module.manifest())?)?),
            Err(error) => tracing::warn!("{error}"),
        }
    }
    Ok(found.into_iter().collect())
}

fn call(minion: &Minion, request: Request) -> Dict {
    match minion.call(request) {
        Ok(returned) => dict! { "value" => returned.value, "retcode" => returned.retcode },
        Err(error) => {
            let kind = match error {
                Error::Arguments(_) => "arguments",
                _ => "failed",
            };
            dict! { "error" => kind, "message" => error.to_string() }
        }
    }
}
