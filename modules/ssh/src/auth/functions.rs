//! The execution functions for `authorized_keys`.

use saltern_lines::Line;
use saltern_sdk::{Arg, Args, Map, Result, Value, bail, function, json};

use super::{Authorized, Config, Edit, Key, fetch, split_unquoted};
use crate::key::Fingerprints;
use crate::place::{READ, WRITE};

#[derive(Args)]
struct KeyArgs {
    /// The user.
    user: String,
    /// The key, in base64.
    key: Line,
    /// Its type, if the key does not name one.
    #[arg(default = "ssh-rsa")]
    enc: String,
    /// Its comment.
    #[arg(default = "")]
    comment: Line,
    /// sshd's options for it.
    options: Vec<Line>,
    #[arg(flatten)]
    config: Config,
}

impl KeyArgs {
    fn key(&self) -> Result<Key> {
        Key::new(&self.key, &self.enc, &self.comment, &self.options)
    }
}

#[derive(Args)]
struct SourceArgs {
    /// The user.
    user: String,
    /// The file of keys.
    source: String,
    /// The user's file, from the home folder.
    #[arg(default = ".ssh/authorized_keys")]
    config: String,
    /// The file server's environment.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    #[arg(flatten)]
    fingerprints: Fingerprints,
}

impl SourceArgs {
    fn file(&self) -> Result<Authorized> {
        Authorized::read(
            &self.user,
            &Config {
                config: self.config.clone(),
                fingerprints: self.fingerprints,
            },
        )
    }
}

/// A user's authorized keys, each with its type, comment, options and fingerprint.
#[function(needs(READ))]
fn auth_keys(
    /// The user. For a list of users, the keys are given by user.
    user: Value,
    #[arg(flatten)] config: Config,
) -> Result<Map> {
    let keys_of = |user: &str| -> Result<Map> {
        let mut keys = Map::new();
        for Key {
            options,
            enc,
            key,
            comment,
        } in Authorized::read(user, &config)?.keys()
        {
            let options: Vec<_> = split_unquoted(&options, &[','])
                .filter(|it| !it.is_empty())
                .collect();
            if let Some(fingerprint) = config.fingerprints.of(&key)? {
                keys.insert(key, json!({"enc": enc, "comment": comment, "options": options, "fingerprint": fingerprint}));
            }
        }
        Ok(keys)
    };
    match user {
        Value::Null => bail!("Argument 'user' is required: give a name, or a list of names"),
        Value::Array(_) => {
            let mut all = Map::new();
            for user in Vec::<String>::from_value(user)? {
                let keys: Map = keys_of(&user)?;
                all.extend((!keys.is_empty()).then(|| (user, keys.into())));
            }
            Ok(all)
        }
        one => keys_of(&String::from_value(one)?),
    }
}

/// What it would take to authorize a key: `add`, `update` or `exists`.
#[function(needs(READ))]
fn check_key(args: KeyArgs) -> Result<&'static str> {
    Ok(Authorized::read(&args.user, &args.config)?
        .set(&args.key()?)?
        .word())
}

/// As `ssh.check_key`, for each key of a source.
#[function(needs(READ, source("{source}")))]
fn check_key_file(args: SourceArgs) -> Result<Map> {
    let keys = fetch(&args.source, &[])?;
    let edits = args.file()?.set_all(&keys)?;
    let pairs = keys.into_iter().zip(edits);
    Ok(pairs
        .map(|(key, edit)| (key.key, edit.word().into()))
        .collect())
}

fn set_all(mut file: Authorized, keys: &[Key]) -> Result<&'static str> {
    if !file.can_be_saved()? {
        return Ok("fail");
    }
    let most = file
        .set_all(keys)?
        .into_iter()
        .fold(Edit::Exists, Edit::max);
    file.save()?;
    Ok(match most {
        Edit::Exists => "no change",
        Edit::Add => "new",
        Edit::Update => "replace",
    })
}

/// Authorizes a key. Gives `new`, `replace` or `no change`, or `fail` if there is no such user or home.
#[function(needs(WRITE))]
fn set_auth_key(args: KeyArgs) -> Result<&'static str> {
    match args.key()? {
        key if key.is_valid() => set_all(Authorized::read(&args.user, &args.config)?, &[key]),
        key if key.key.contains(char::is_whitespace) => Ok("invalid"),
        _ => Ok("Invalid public key"),
    }
}

/// As `ssh.set_auth_key`, for the keys of a source.
#[function(needs(WRITE, source("{source}")))]
fn set_auth_key_from_file(
    #[arg(flatten)] from: SourceArgs,
    /// sshd's options, added to the keys' own.
    options: Vec<Line>,
) -> Result<&'static str> {
    set_all(from.file()?, &fetch(&from.source, &options)?)
}

fn remove_all(
    mut file: Authorized,
    keys: impl IntoIterator<Item = String>,
) -> Result<&'static str> {
    keys.into_iter()
        .try_for_each(|key| file.remove(&key).map(drop))?;
    file.save()?;
    Ok(if file.changed {
        "Key removed"
    } else {
        "Key not present"
    })
}

/// Removes an authorized key. Gives `Key removed` or `Key not present`.
#[function(needs(WRITE))]
fn rm_auth_key(
    /// The user.
    user: String,
    /// The key, in base64.
    key: String,
    #[arg(flatten)] config: Config,
) -> Result<&'static str> {
    remove_all(Authorized::read(&user, &config)?, [key])
}

/// As `ssh.rm_auth_key`, for the keys of a source.
#[function(needs(WRITE, source("{source}")))]
fn rm_auth_key_from_file(args: SourceArgs) -> Result<&'static str> {
    remove_all(
        args.file()?,
        fetch(&args.source, &[])?.into_iter().map(|key| key.key),
    )
}
