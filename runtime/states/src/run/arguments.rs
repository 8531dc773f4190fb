//! Telling a function's arguments from the engine's.

use saltern_value::{Dict, Value};

use crate::plan::Chunk;
use crate::requisite::{is_requisite, reversed};
use crate::{Context, Options, Signature};

/// Salt's engine acts on these, and this one does not.
const UNSUPPORTED: [&str; 3] = ["beacon", "provider", "runas_password"];

fn belongs_to_engine(key: &str) -> bool {
    matches!(
        key,
        "aggregate"
            | "check_cmd"
            | "cmd_opts_exclude"
            | "creates"
            | "failhard"
            | "fire_event"
            | "force_reload_modules"
            | "listen_in"
            | "no_log"
            | "onfail_stop"
            | "onlyif"
            | "order"
            | "parallel"
            | "reload_grains"
            | "reload_modules"
            | "reload_pillar"
            | "retry"
            | "runas"
            | "saltenv"
            | "umask"
            | "unless"
            | "use"
            | "use_in"
    ) || is_requisite(key)
        || reversed(key).is_some()
        || UNSUPPORTED.contains(&key)
}

/// The arguments that the function gets.
pub(super) fn for_function(chunk: &Chunk, signature: &Signature) -> Dict {
    let has_commands = ["onlyif", "unless"]
        .iter()
        .any(|key| chunk.arg(key).is_some());
    let is_rest = signature.params.iter().any(|param| !param.is_single());
    let is_withheld = |key: &str| {
        // The commands of `onlyif` and `unless` use these, so they are no stray arguments.
        let serves_guards =
            has_commands && !is_rest && super::guards::COMMAND_OPTIONS.contains(&key);
        (belongs_to_engine(key) || serves_guards) && !signature.takes(key)
    };
    chunk
        .args
        .iter()
        .filter(|(key, _)| !key.as_str().is_some_and(is_withheld))
        .collect()
}

/// A warning for each argument that nothing will act on.
pub(super) fn unsupported(chunk: &Chunk, signature: &Signature) -> impl Iterator<Item = String> {
    let given = UNSUPPORTED
        .into_iter()
        .chain((&*chunk.module != "pkg").then_some("aggregate"))
        .filter(|key| chunk.flag(key) && !signature.takes(key));
    given.map(|key| format!("The argument '{key}' is not supported, and had no effect"))
}

/// The settings that hold for everything that a state does.
pub(super) fn context<'a>(chunk: &'a Chunk, options: &Options) -> Result<Context<'a>, String> {
    let umask = chunk
        .arg("umask")
        .filter(|umask| !umask.is_none())
        .map(|umask| {
            let mask = u32::from_str_radix(umask.to_str().trim_start_matches("0o"), 8);
            mask.ok()
                .filter(|mask| *mask <= 0o777)
                .ok_or_else(|| format!("Invalid umask: {umask}\n"))
        });
    let runas = chunk
        .arg("runas")
        .filter(|user| !user.is_none())
        .map(|user| {
            user.as_str()
                .ok_or_else(|| format!("Invalid runas: {user} is not the name of a user\n"))
        });
    let own_saltenv = chunk
        .arg("saltenv")
        .and_then(Value::as_str)
        .filter(|_| !options.lock_saltenv);
    Ok(Context {
        id: &chunk.id,
        sls: chunk.origin.sls.as_deref(),
        saltenv: own_saltenv.unwrap_or(chunk.origin.saltenv()),
        runas: runas.transpose()?,
        umask: umask.transpose()?,
    })
}
