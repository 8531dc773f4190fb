//! The `ssh_known_hosts` states.

use saltern_lines::Word;
use saltern_sdk::{Outcome, Result, Value, bail, context, state};

use super::{Known, WRITE, Wanted, describe, file_name, label};
use crate::key::Fingerprints;

/// Keeps a host's keys in a `known_hosts` file. Unless `key` is given, the host is asked for them,
/// except in a dry run.
#[state(
    name = "ssh_known_hosts.present",
    needs(
        WRITE,
        probe("ssh-keyscan", "-T*", "-p{port}", "[-t*]", "--", "{name}")
    )
)]
fn present(
    /// The host, or its names between commas.
    name: Word,
    /// The user whose file it is.
    user: Option<String>,
    #[arg(flatten)] wanted: Wanted,
) -> Result<Outcome> {
    if name.starts_with(['@', '|']) {
        bail!("'{name}' is not the name of a host");
    }
    let mut known = Known::read(user.as_deref(), wanted.config.as_deref())?;
    let config = file_name(user.as_deref(), wanted.config.as_deref());
    let old = known.entries(&label(&name, wanted.port));
    let outcome = if context::is_test() {
        wanted.given(&name)?;
        let names = label(&name, wanted.port);
        let each = Vec::from_iter(names.split(',').map(|name| known.entries(name)));
        let verdicts = each.iter().map(|entries| wanted.is_among(entries));
        match verdicts.collect::<Result<Vec<_>>>()?.contains(&Some(false)) {
            _ if each.iter().any(Vec::is_empty) => {
                Outcome::pending(format!("Key for {name} is set to be added to {config}"))
            }
            true => Outcome::pending(format!("Key for {name} is set to be updated in {config}")),
            false => Outcome::succeeded(format!("Host {name} is already in {config}")),
        }
    } else {
        let new = wanted.apply(&mut known, &name)?;
        let comment = match (new.first(), &wanted.key, &wanted.fingerprint, &wanted.enc) {
            (None, ..) => {
                return Ok(Outcome::succeeded(format!(
                    "{name} already exists in {config}"
                )));
            }
            (_, Some(key), ..) => format!("{name}'s key saved to {config} (key: {key})"),
            (_, _, Some(fingerprint), _) => {
                format!("{name}'s key saved to {config} (fingerprint: {fingerprint})")
            }
            (Some(first), _, _, Some(enc)) => {
                format!("{name}'s {enc} key saved to {config} (key: {})", first.key)
            }
            _ => format!("{name}'s key(s) saved to {config}"),
        };
        Outcome::succeeded(comment)
            .change("old", describe(&old, wanted.fingerprints)?)
            .change("new", describe(&new, wanted.fingerprints)?)
    };
    Ok(outcome)
}

/// Keeps a host out of a `known_hosts` file. A line that serves other hosts too stays for them.
#[state(name = "ssh_known_hosts.absent", needs(WRITE))]
fn absent(
    /// The host, as `[host]:port` if its port is not 22.
    name: Word,
    /// The user whose file it is.
    user: Option<String>,
    /// The file: by default the user's `.ssh/known_hosts`, or without a user `/etc/ssh/ssh_known_hosts`.
    config: Option<String>,
    #[arg(flatten)] fingerprints: Fingerprints,
) -> Result<Outcome> {
    let known = match &user {
        Some(user) if saltern_sdk::file::find_user(user).is_none() => None,
        _ => Some(Known::read(user.as_deref(), config.as_deref())?),
    };
    let Some(known) = known.filter(|known| !known.entries(&name).is_empty()) else {
        return Ok(Outcome::succeeded("Host is already absent"));
    };
    if context::is_test() {
        let config = file_name(user.as_deref(), config.as_deref());
        return Ok(Outcome::pending(format!(
            "Key for {name} is set to be removed from {config}"
        )));
    }
    let old = describe(&known.entries(&name), fingerprints)?;
    Ok(Outcome::succeeded(known.forget(&name)?)
        .change("old", old)
        .change("new", Value::Null))
}
