//! Telling a function's arguments from the engine's.

use saltern_value::{Dict, Value};

use crate::plan::Chunk;
use crate::requisite::{is_requisite, reversed};
use crate::{Context, Options, Signature};

/// Salt's engine acts on these, and this one does not.
const UNSUPPORTED: [&str; 3] = ["beacon", "provider", "runas_password"];

/// The providers that name what runs here anyway: Salt's own modules for the system's tools.
const USUAL_PROVIDERS: [&str; 9] = [
    "apt",
    "aptpkg",
    "groupadd",
    "service",
    "systemd",
    "systemd_service",
    "useradd",
    "yum",
    "yumpkg",
];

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

/// Refuses what the engine cannot do as it is written. Gives a warning for each argument that only chooses
/// how Salt does the same work.
pub(super) fn check(chunk: &Chunk, signature: &Signature) -> Result<Vec<String>, String> {
    let is_given = |key: &&str| chunk.flag(key) && !signature.takes(key);
    let is_harmless = |key: &str| match chunk.arg(key).and_then(Value::as_str) {
        Some(name) if key == "provider" => USUAL_PROVIDERS.contains(&name),
        _ => key == "aggregate",
    };
    let aggregate = (&*chunk.module != "pkg").then_some("aggregate");
    let mut warnings = Vec::new();
    for key in UNSUPPORTED.into_iter().chain(aggregate).filter(is_given) {
        if !is_harmless(key) {
            return Err(format!(
                "The argument '{key}' is not supported. Nothing was changed."
            ));
        }
        warnings.push(format!("The argument '{key}' had no effect"));
    }
    super::guards::check(chunk, signature)?;
    Ok(warnings)
}

/// The settings that hold for everything that a state does.
pub(super) fn context<'a>(chunk: &'a Chunk, options: &'a Options) -> Result<Context<'a>, String> {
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
        name: &chunk.name,
        number: 0,
        sls: chunk.origin.sls.as_deref(),
        saltenv: (own_saltenv.or(chunk.origin.saltenv.as_deref()))
            .or(options.saltenv.as_deref())
            .unwrap_or("base"),
        runas: runas.transpose()?,
        umask: umask.transpose()?,
    })
}
