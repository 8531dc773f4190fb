//! The states.

use saltern_sdk::{
    Arg, Args, Bytes, Content, Error, Map, Outcome, Result, ResultExt, Status, Value,
};
use saltern_sdk::{bail, clock, context, file, json, sources, state};

use crate::keychain::{CHANGE, Keychain, complaint};
use crate::keys::{self, Trust};
use crate::listing::{Key, date};
use crate::transfer;

const DAY: f64 = 86_400.0;

#[derive(Args)]
struct Keys {
    /// A key's ID or fingerprint.
    name: String,
    /// Several, in place of `name`.
    keys: Vec<String>,
    #[arg(flatten)]
    keychain: Keychain,
}

impl Keys {
    fn names(&self) -> &[String] {
        match &self.keys[..] {
            [] => std::slice::from_ref(&self.name),
            keys => keys,
        }
    }
}

#[derive(Args)]
struct Present {
    #[arg(flatten)]
    keys: Keys,
    /// The server to ask. The default is `keys.openpgp.org`.
    keyserver: Option<String>,
    /// How far to trust each key's owner.
    trust: Option<Trust>,
    /// Files to look in, if the server does not have the key. Only the named keys are imported.
    source: Vec<String>,
    /// Ask no server.
    skip_keyserver: bool,
    /// The keys themselves, in place of a server and of `source`.
    text: Option<Bytes>,
    /// Fetch a key again if a subkey has expired within this many days.
    #[arg(default = 100)]
    subkey_maxage: Days,
}

/// A number of days. `False` and `None` are none.
struct Days(f64);

impl Arg for Days {
    const TYPE: &'static str = f64::TYPE;

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Null | Value::Bool(false) => Ok(Self(0.0)),
            number => f64::from_value(number).map(Self),
        }
    }
}

/// What happened to one key.
#[derive(Default)]
struct Report {
    notes: Vec<String>,
    changes: Map,
}

impl Report {
    fn change(&mut self, what: &str, value: impl Into<Value>, note: String) {
        self.changes.insert(what.into(), value.into());
        self.notes.push(note);
    }
}

impl Present {
    fn expired_subkeys<'a>(&self, key: &'a Key) -> Vec<&'a Key> {
        let since = clock::now() - self.subkey_maxage.0 * DAY;
        let is_recent = |it: &&Key| it.is_expired() && it.expires > Some(since);
        key.subkeys.iter().filter(is_recent).collect()
    }

    fn keep(&self, name: &str, report: &mut Report) -> Result<()> {
        let key = match self.keys.keychain.find(false, name)? {
            Some(key) if !key.is_expired() && self.expired_subkeys(&key).is_empty() => {
                report
                    .notes
                    .push(format!("GPG Public Key {name} already in keychain"));
                key
            }
            Some(key) => self.refresh(name, key, report)?,
            None if context::is_test() => {
                report.change(
                    "added",
                    true,
                    format!("Would have added {name} to GPG keychain"),
                );
                Key::default()
            }
            None => {
                let key = self.fetch(name, None)?;
                report.change("added", true, format!("Added {name} to GPG keychain"));
                key
            }
        };
        if key.is_expired() && !context::is_test() {
            bail!("The new key {name} is expired though.");
        }
        let Some(trust) = self.trust else {
            return Ok(());
        };
        let (level, note) = (
            trust.word(),
            format!("trust level for {name} to {}", trust.word()),
        );
        if trust.holds_for(&key) {
            report.notes.push(format!(
                "GPG Public Key {name} already in correct trust state"
            ));
        } else if context::is_test() {
            report.change("trust", level, format!("Would have set {note}"));
        } else {
            trust.give(&self.keys.keychain, &key)?;
            report.change("trust", level, format!("Set {note}"));
        }
        Ok(())
    }

    /// Fetches a key again that has expired, or whose subkeys have.
    fn refresh(&self, name: &str, old: Key, report: &mut Report) -> Result<Key> {
        let expired = self.expired_subkeys(&old);
        if context::is_test() {
            let why = if old.is_expired() {
                "is expired"
            } else {
                "has expired subkeys:"
            };
            let note = format!("Would have attempted to update {name} because it {why}");
            report.change("refresh", true, note);
            for subkey in expired.iter().filter(|_| !old.is_expired()) {
                let day = date(subkey.expires.unwrap_or_default());
                report
                    .notes
                    .push(format!("  - {} (expired on {day})", subkey.id));
            }
            return Ok(old);
        }
        let new = self.fetch(name, Some(&old))?;
        let ids = |is_it: &dyn Fn(&Key) -> bool| {
            Vec::from_iter(
                new.subkeys
                    .iter()
                    .filter(|it| is_it(it))
                    .map(|it| it.id.clone()),
            )
        };
        let added = ids(&|it| old.subkeys.iter().all(|known| known.id != it.id));
        let extended = ids(&|it| !it.is_expired() && expired.iter().any(|was| was.id == it.id));
        let subkeys = [("added", added), ("extended", extended)].into_iter();
        let subkeys = Vec::from_iter(subkeys.filter(|(_, ids)| !ids.is_empty()));
        if new.is_expired() {
            report
                .notes
                .push("Existing key is expired, tried to fetch updated one".into());
            if self.text.is_some() {
                bail!("Passed text contained the key {name}, but it's expired");
            } else if !self.source.is_empty() {
                bail!("{}", no_source_has(name));
            }
        } else if old.is_expired() {
            report.change(
                "refresh",
                true,
                format!("Updated {name} because it was expired"),
            );
        } else if subkeys.is_empty() {
            report.notes.push(format!(
                "Attempted to update {name} because it has expired subkeys, but no new signatures or keys were found"
            ));
        } else {
            let note = format!("Updated {name} because it had expired subkeys.");
            report.change("refresh", true, note);
            report
                .changes
                .insert("subkeys".into(), subkeys.into_iter().collect());
        }
        Ok(new)
    }

    /// Imports a key from the first place that has it, or that has something newer than `old`.
    fn fetch(&self, name: &str, old: Option<&Key>) -> Result<Key> {
        let keychain = &self.keys.keychain;
        if let Some(text) = &self.text {
            let found = self.import(name, &Content::from_bytes(&text.0)?)?;
            return found
                .ok_or(format!("Passed text did not contain the requested key {name}").into());
        }
        let (mut said, mut best) = (String::new(), None);
        let is_fresh =
            |key: &Key| old.is_none() || !key.is_expired() && self.expired_subkeys(key).is_empty();
        if !self.skip_keyserver {
            let output = transfer::receive(keychain, self.keyserver.as_deref(), &[name.into()])?;
            said = format!("GPG reported failure: {}\n", complaint(&output));
            best = keychain
                .find(false, name)?
                .filter(|_| !transfer::imported(&output).is_empty());
        }
        for url in &self.source {
            if !best.as_ref().is_some_and(is_fresh)
                && let Some(source) = sources::fetch(url, None).optional()?
            {
                best = self.import(name, &source.content)?.or(best);
            }
        }
        if !self.source.is_empty() {
            said += &no_source_has(name);
        }
        best.ok_or(said.into())
    }

    /// Imports one key, if it is among `keys`.
    fn import(&self, name: &str, keys: &Content) -> Result<Option<Key>> {
        let keychain = &self.keys.keychain;
        let Some(bytes) = transfer::select(keychain, keys, &[name.into()])? else {
            return Ok(None);
        };
        let output = transfer::import(keychain, &bytes)?;
        match keychain.find(false, name)? {
            None => bail!("Unable to import key. {}", complaint(&output)),
            key => Ok(key),
        }
    }
}

fn no_source_has(name: &str) -> String {
    format!("none of the specified sources were found or contained the (unexpired) key {name}.")
}

/// A status for work that was done, or in a dry run only found.
fn status(has_failed: bool, has_changes: bool) -> Status {
    match has_failed {
        true => Status::Failed,
        false if has_changes && context::is_test() => Status::Pending,
        false => Status::Succeeded,
    }
}

/// Keeps public keys in a keychain, and fetches those again that have expired.
#[state(needs(CHANGE, source("{source[]}")))]
fn present(args: Present) -> Result<Outcome> {
    if args.skip_keyserver && args.text.is_none() && args.source.is_empty() {
        bail!("When skipping keyservers, you must provide at least one source");
    }
    let (mut comments, mut changes, mut has_failed) = (Vec::new(), Map::new(), false);
    for name in args.keys.names() {
        let mut report = Report::default();
        if let Err(error) = args.keep(name, &mut report) {
            if matches!(error, Error::Denied(_)) && changes.is_empty() && report.changes.is_empty()
            {
                return Err(error);
            }
            has_failed = true;
            report
                .notes
                .extend(error.message().lines().map(str::to_owned));
        }
        comments.push(format!("Key {name}:\n  * {}", report.notes.join("\n  * ")));
        if !report.changes.is_empty() {
            changes.insert(name.clone(), report.changes.into());
        }
    }
    let status = status(has_failed, !changes.is_empty());
    Ok(Outcome::new(status, comments.join("\n")).with_changes(changes))
}

/// Keeps public keys out of a keychain. It fails at one that has a secret key.
#[state(needs(CHANGE, write("{keyring}", when = "keyring_absent_if_empty")))]
fn absent(
    #[arg(flatten)] wanted: Keys,
    /// Remove the `keyring` if no key is left in it.
    keyring_absent_if_empty: bool,
) -> Result<Outcome> {
    let (keychain, is_test) = (&wanted.keychain, context::is_test());
    let (mut comments, mut deleted, mut has_failed) = (Vec::new(), Vec::new(), false);
    let mut left = keychain.list(false)?;
    for name in wanted.names() {
        let Some(at) = left.iter().position(|key| key.is_called(name)) else {
            comments.push(format!("{name} not found in GPG keychain"));
            continue;
        };
        if !is_test && let Err(why) = keys::delete(keychain, &left[at], false)? {
            has_failed = true;
            comments.push(why);
            continue;
        }
        let did = if is_test {
            "Would have deleted"
        } else {
            "Deleted"
        };
        comments.push(format!("{did} {name} from GPG keychain"));
        deleted.push(name);
        left.remove(at);
    }
    let mut changes = Map::new();
    if !deleted.is_empty() {
        changes.insert("deleted".into(), json!(deleted));
    }
    if let Some(keyring) = keychain
        .keyring
        .as_ref()
        .filter(|_| keyring_absent_if_empty)
        && left.is_empty()
        && file::exists(keyring)?
    {
        if !is_test {
            file::remove(keyring)?;
        }
        let did = if is_test {
            "Would have removed"
        } else {
            "Removed"
        };
        comments.push(format!("{did} empty keyring file {keyring}"));
        changes.insert("removed".into(), json!(keyring));
    }
    let status = status(has_failed, !changes.is_empty());
    Ok(Outcome::new(status, comments.join("\n")).with_changes(changes))
}
