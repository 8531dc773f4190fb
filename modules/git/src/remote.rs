//! Reaching another repository: its URL, the keys for it, and its refs.

use std::collections::BTreeMap;

use saltern_sdk::process::Command;
use saltern_sdk::{Args, Needs, Result, bail, needs, path};

use crate::repository::read;

/// What [`Keys`] needs.
pub const KEYS: Needs = needs![environment("GIT_SSH_COMMAND", when = "identity")];

/// Object IDs, by the full names of their refs.
pub type Refs = BTreeMap<String, String>;

/// The keys for an SSH remote.
#[derive(Args)]
pub struct Keys {
    /// The paths of private keys without a passphrase, which the user can read.
    identity: Vec<String>,
}

impl Keys {
    /// Has a command offer them.
    pub fn offer(&self, command: Command<'static>) -> Result<Command<'static>> {
        if self.identity.is_empty() {
            return Ok(command);
        }
        let mut ssh = "ssh -o IdentitiesOnly=yes -o BatchMode=yes".to_owned();
        for key in self.identity.iter().map(|key| path::expand_user(key)) {
            if key.starts_with("salt://") {
                bail!(
                    "identity '{key}' is not supported: put the key in place with file.managed, and give its path"
                );
            }
            if !key.starts_with('/') {
                bail!("identity '{key}' is not an absolute path");
            }
            // git reads this variable as a shell would.
            ssh += &format!(" -i '{}'", key.replace('\'', r"'\''"));
        }
        Ok(command.env("GIT_SSH_COMMAND", ssh))
    }
}

/// Runs a `git ls-remote`.
pub fn list(command: &Command) -> Result<Refs> {
    let listing = read(command)?;
    let pairs = listing.lines().filter_map(|line| line.split_once('\t'));
    Ok(pairs
        .map(|(id, name)| (name.to_owned(), id.to_owned()))
        .collect())
}
