//! Keys on their way into a keychain, and out of it.

use saltern_sdk::process::Output;
use saltern_sdk::{Args, Bytes, Content, Result, Value, function, json};

use crate::keychain::{self, CHANGE, Keychain, PASSPHRASE, READ, UNLOCK};
use crate::keychain::{complaint, report, statuses, unlocked};
use crate::keys::Name;
use crate::listing::Key;
use crate::packets;

const UNABLE: &str = "Unable to import key.";
const KEYSERVER: &str = "keys.openpgp.org";

/// The fingerprint of each key that gpg took, with its flags for what was new. 0 is nothing.
pub fn imported(output: &Output) -> Vec<(String, u32)> {
    let key = |words: Vec<String>| match &words[..] {
        [status, flags, key] if status == "IMPORT_OK" => Some((key.clone(), flags.parse().ok()?)),
        _ => None,
    };
    statuses(output).into_iter().filter_map(key).collect()
}

/// The public keys among `keys` that have one of these names, if there are any.
pub fn select(keychain: &Keychain, keys: &Content, names: &[String]) -> Result<Option<Content>> {
    let mut bytes = keys.to_bytes()?;
    if !packets::is_binary(&bytes) {
        let dearmor = keychain.ask()?.args(["--dearmor", "--"]);
        bytes = dearmor.stdin(bytes).output()?.stdout;
    }
    let mut selected = Vec::new();
    for bytes in packets::public_keys(&bytes).unwrap_or_default() {
        let shown = keychain.show(&Content::from_bytes(&bytes)?)?.pop();
        if shown.is_some_and(|key| names.iter().any(|name| key.is_called(name))) {
            selected.extend(bytes);
        }
    }
    (!selected.is_empty())
        .then(|| Content::from_bytes(&selected))
        .transpose()
}

/// gpg forgets the trust in a key that is new to a keyring, though all of a folder's keyrings share it.
fn keep_trust(keychain: &Keychain, kind: &str) -> Option<String> {
    (keychain.keyring.is_some()).then(|| format!("--{kind}-options=keep-ownertrust"))
}

pub fn import(keychain: &Keychain, keys: &Content) -> Result<Output> {
    keychain
        .change()?
        .args(keep_trust(keychain, "import"))
        .arg("--import")
        .stdin_content(keys)
        .output()
}

pub fn receive(keychain: &Keychain, keyserver: Option<&str>, keys: &[String]) -> Result<Output> {
    let keyserver = format!("--keyserver={}", keyserver.unwrap_or(KEYSERVER));
    keychain
        .change()?
        .args(keep_trust(keychain, "keyserver"))
        .args([&keyserver, "--recv-keys", "--"])
        .args(keys)
        .output()
}

/// Names given as a list, or with commas between them.
fn split(names: &[String]) -> Vec<String> {
    let names = names.iter().flat_map(|names| names.split(','));
    names.map(|name| name.trim().to_owned()).collect()
}

/// Imports keys.
#[function(needs(CHANGE, read("{filename}"), read_key("{filename}")))]
fn import_key(
    /// The keys.
    text: Option<Bytes>,
    /// Or a file of them.
    filename: Option<String>,
    #[arg(flatten)] keychain: Keychain,
    /// Import only the public keys with these IDs or fingerprints.
    #[arg(name = "select")]
    names: Vec<String>,
) -> Result<Value> {
    let mut keys = keychain::input(text, filename.as_deref())?;
    if !names.is_empty() {
        if keychain.show(&keys)?.is_empty() {
            return Ok(json!({"res": false, "message": UNABLE, "fingerprints": []}));
        }
        let Some(selected) = select(&keychain, &keys, &names)? else {
            let message = "After filtering, no keys to import were left.";
            return Ok(json!({"res": true, "message": message, "fingerprints": []}));
        };
        keys = selected;
    }
    let (fingerprints, news): (Vec<_>, Vec<_>) =
        imported(&import(&keychain, &keys)?).into_iter().unzip();
    let message = match news.iter().max() {
        None => UNABLE,
        Some(0) => "Key(s) already exist in keychain.",
        Some(_) => "Successfully imported key(s).",
    };
    Ok(json!({"res": !news.is_empty(), "message": message, "fingerprints": fingerprints}))
}

/// Describes keys without importing them.
#[function(needs(READ, read("{path}"), read_key("{path}")))]
fn read_key(
    /// A file of keys.
    path: Option<String>,
    /// Or the keys themselves.
    text: Option<Bytes>,
    /// Only the key with this fingerprint.
    fingerprint: Option<String>,
    /// Only the key with this ID.
    keyid: Option<String>,
    #[arg(flatten)] keychain: Keychain,
) -> Result<Value> {
    let name = Name { keyid, fingerprint };
    let mut keys = keychain.show(&keychain::input(text, path.as_deref())?)?;
    keys.retain(|key| name.get().is_none_or(|name| key.is_called(name)));
    Ok(keys.iter().map(Key::to_value).collect())
}

/// Imports keys from a key server.
#[function(needs(CHANGE))]
fn receive_keys(
    /// The server. The default is `keys.openpgp.org`.
    keyserver: Option<String>,
    /// Their IDs or fingerprints.
    keys: Vec<String>,
    #[arg(flatten)] keychain: Keychain,
) -> Result<Value> {
    let output = receive(&keychain, keyserver.as_deref(), &split(&keys))?;
    let describe = |(key, flags)| match flags {
        0 => format!("Key {key} already exists in keychain"),
        1 => format!("Key {key} added to keychain"),
        4 => format!("Key {key} updated: new signatures"),
        8 => format!("Key {key} updated: new subkeys"),
        _ => format!("Key {key} updated"),
    };
    let mut messages = Vec::from_iter(imported(&output).into_iter().map(describe));
    let succeeded = output.success() && !messages.is_empty();
    if !succeeded {
        messages.push(format!("GPG reported failure: {}", complaint(&output)));
    }
    Ok(report(succeeded, messages))
}

#[derive(Args)]
struct Export {
    /// The keys, by ID, fingerprint or name.
    keyids: Vec<String>,
    /// Export their secret halves.
    secret: bool,
    /// Whose keys.
    user: Option<String>,
    /// GnuPG's folder, if not the user's own.
    gnupghome: Option<String>,
    /// Unlock them with the pillar's `gpg_passphrase`.
    use_passphrase: bool,
    /// A file to write them to.
    output: Option<String>,
    /// Give only the keys, or `False`.
    bare: bool,
    /// The only keyring to use.
    keyring: Option<String>,
}

/// Keys in their armour, as the `comment`.
#[function(needs(
    READ,
    PASSPHRASE,
    change(
        "gpg",
        "--batch",
        "--status-fd=2",
        "--homedir=*",
        "**",
        when = "secret"
    ),
    write("{output}"),
))]
fn export_key(args: Export) -> Result<Value> {
    let keychain = Keychain::new(args.user, args.gnupghome, args.keyring);
    let input = unlocked(
        keychain::passphrase(args.secret && args.use_passphrase)?,
        None,
    )?;
    let command = match args.secret {
        true => keychain
            .ask()?
            .args(UNLOCK)
            .args(["--armor", "--export-secret-keys"]),
        false => keychain.ask()?.args(["--armor", "--export"]),
    };
    let command = command.arg("--").args(split(&args.keyids));
    let keys = command.stdin_content(&input).output()?.stdout;
    if keys.is_empty() {
        return Ok(if args.bare {
            false.into()
        } else {
            json!({"res": false})
        });
    }
    if let Some(path) = &args.output {
        keychain::save(path, &Content::from_bytes(&keys)?, args.secret)?;
    }
    let keys = String::from_utf8_lossy(&keys);
    Ok(match &args.output {
        _ if args.bare => keys.into(),
        Some(path) => {
            json!({"res": true, "comment": format!("Exported key data has been written to {path}")})
        }
        None => json!({"res": true, "comment": keys}),
    })
}
