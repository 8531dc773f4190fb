//! The `ssh_auth` states.

use std::collections::HashSet;

use saltern_lines::Line;
use saltern_sdk::{Args, Needs, Outcome, Result, Status, bail, context, needs, state};

use super::{Authorized, Config, Edit, INVALID, Key, combine, fetch};
use crate::key;
use crate::place::WRITE;

const NEEDS: Needs = needs![WRITE, source("{source}")];

#[derive(Args)]
struct Common {
    /// The user who may log in with it.
    user: String,
    /// The key's type, if the key does not name one.
    #[arg(default = "ssh-rsa")]
    enc: String,
    /// The key's comment, unless its line has one.
    #[arg(default = "")]
    comment: Line,
    /// A file of keys, to use in place of the name.
    #[arg(default = "")]
    source: String,
    /// sshd's options for the key, such as `no-pty`. They are added to those on its line.
    options: Vec<Line>,
    #[arg(flatten)]
    config: Config,
    /// The file server's environment.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
}

impl Common {
    /// The key that a whole line, or a bare key and its comment, stands for.
    fn key(&self, line: &str) -> Result<Key> {
        let (key, comment) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        let Some(parsed) = Key::parse(line) else {
            let comment = if comment.is_empty() {
                &*self.comment
            } else {
                comment
            };
            return Key::new(key, &self.enc, comment, &self.options);
        };
        let given = Key::new(&parsed.key, &parsed.enc, &self.comment, &self.options)?;
        Ok(Key {
            options: combine(&given.options, &parsed.options),
            comment: Some(parsed.comment)
                .filter(|own| !own.is_empty())
                .unwrap_or(given.comment),
            ..given
        })
    }

    fn report(&self, name: &str, edit: Edit) -> Outcome {
        let user = &self.user;
        let (verb, change) = match edit {
            Edit::Exists => {
                return Outcome::succeeded(format!(
                    "The authorized host key {name} is already present for user {user}"
                ));
            }
            Edit::Add => ("added", "New"),
            Edit::Update => ("updated", "Updated"),
        };
        if context::is_test() {
            return Outcome::pending(format!("Key {name} for user {user} is set to be {verb}"));
        }
        Outcome::succeeded(format!(
            "The authorized host key {name} for user {user} was {verb}"
        ))
        .change(name, change)
    }

    /// A dry run's report on the keys of the source.
    fn predict(&self, changes: String, already: &str) -> Outcome {
        if changes.is_empty() {
            return Outcome::succeeded(format!(
                "All host keys in file {} are already {already}",
                self.source
            ));
        }
        Outcome::pending(changes)
    }
}

fn finish(file: &Authorized, outcome: Outcome) -> Result<Outcome> {
    if !context::is_test() {
        file.save()?;
    }
    Ok(outcome)
}

#[derive(Args)]
struct KeyArgs {
    /// The key in base64, or its whole line.
    name: Line,
    #[arg(flatten)]
    common: Common,
}

/// Keeps a key in a user's `authorized_keys`.
#[state(name = "ssh_auth.present", needs(NEEDS))]
fn present(args: KeyArgs) -> Result<Outcome> {
    let KeyArgs { name, common } = args;
    let mut file = Authorized::read(&common.user, &common.config)?;
    if common.source.is_empty() {
        let key = common.key(&name)?;
        let outcome = common.report(&key.key, file.set(&key)?);
        return finish(&file, outcome);
    }
    let (mut most, mut changes) = (Edit::Exists, String::new());
    let keys = fetch(&common.source, &common.options)?;
    for (key, edit) in keys.iter().zip(file.set_all(&keys)?) {
        if edit != Edit::Exists {
            changes += &format!("Set to {}: {}\n", edit.word(), key.key);
        }
        most = most.max(edit);
    }
    if context::is_test() {
        return Ok(common.predict(changes, "present"));
    }
    finish(&file, common.report(&name, most))
}

/// Keeps a key out of a user's `authorized_keys`, whatever its options and comment.
#[state(name = "ssh_auth.absent", needs(NEEDS))]
fn absent(args: KeyArgs) -> Result<Outcome> {
    let KeyArgs { name, common } = args;
    let mut file = Authorized::read(&common.user, &common.config)?;
    let (name, listed) = match common.source.as_str() {
        "" => match common.key(&name)? {
            key if key.is_folded() => bail!("{INVALID}"),
            key => (key.key.clone(), vec![key]),
        },
        source => (name.to_string(), fetch(source, &[])?),
    };
    let mut keys = Vec::new();
    for key in listed {
        keys.extend(file.remove(&key.key)?.then_some(key));
    }
    let outcome = match (context::is_test(), keys.is_empty()) {
        (true, _) if !common.source.is_empty() => {
            let changes = keys
                .iter()
                .flat_map(|key| ["Set to remove: ", &key.key, "\n"]);
            common.predict(changes.collect(), "absent")
        }
        (true, true) => Outcome::succeeded("Key is already absent"),
        (true, false) => Outcome::pending(format!(
            "Key {name} for user {} is set for removal",
            common.user
        )),
        (false, true) => Outcome::succeeded("Key not present"),
        (false, false) => Outcome::succeeded("Key removed").change(name, "Removed"),
    };
    finish(&file, outcome)
}

/// Keeps exactly these keys in a user's `authorized_keys`. If one of them is wrong, nothing changes.
#[state(name = "ssh_auth.manage", needs(NEEDS))]
fn manage(
    /// Any name.
    #[arg(name = "name")]
    _name: String,
    /// The keys, each in base64 or as its whole line. Those of `source` are kept too.
    ssh_keys: Option<Vec<Line>>,
    #[arg(flatten)] common: Common,
) -> Result<Outcome> {
    let lines = ssh_keys.ok_or("Argument 'ssh_keys' is required: to remove every key, give []")?;
    let mut wanted = lines
        .iter()
        .map(|line| common.key(line))
        .collect::<Result<Vec<_>>>()?;
    if !common.source.is_empty() {
        wanted.extend(fetch(&common.source, &common.options)?);
    }
    let mut file = Authorized::read(&common.user, &common.config)?;
    file.check_lines(|_| true)?;
    for damaged in wanted.iter().filter(|it| key::own_type(&it.key).is_none()) {
        let is_whole =
            |found: Key| found.key.starts_with(&damaged.key) && key::own_type(&found.key).is_some();
        if file.keys().any(is_whole) {
            bail!("The key {} is cut short. No key was removed.", damaged.key);
        }
    }
    let kept: HashSet<_> = wanted.iter().map(|key| &key.key).collect();
    let mut steps = Vec::new();
    for Key { key, .. } in Vec::from_iter(file.keys().filter(|key| !kept.contains(&key.key))) {
        file.remove(&key)?;
        steps.push(match context::is_test() {
            true => Outcome::pending(format!("{key} Key set for removal")),
            false => Outcome::succeeded("").change(key, "Key removed"),
        });
    }
    for (key, edit) in wanted.iter().zip(file.set_all(&wanted)?) {
        steps.push(common.report(&key.key, edit));
    }
    let comments = steps
        .iter()
        .filter(|step| step.changes.is_empty())
        .map(|step| step.comment.as_str());
    let status = if file.changed && context::is_test() {
        Status::Pending
    } else {
        Status::Succeeded
    };
    let outcome = Outcome::new(status, Vec::from_iter(comments).join("\n"));
    finish(
        &file,
        outcome.with_changes(steps.into_iter().flat_map(|step| step.changes).collect()),
    )
}
