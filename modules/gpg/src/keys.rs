//! The keys that a keychain has.

use saltern_lines::Line;
use saltern_sdk::{Args, Result, Value, bail, choice, function, json};

use crate::keychain::{self, CHANGE, Keychain, PASSPHRASE, READ, complaint, report, statuses};
use crate::listing::Key;

#[derive(Args)]
pub struct Name {
    /// The key's ID.
    pub keyid: Option<String>,
    /// Or its fingerprint.
    pub fingerprint: Option<String>,
}

impl Name {
    pub fn get(&self) -> Option<&str> {
        self.fingerprint.as_deref().or(self.keyid.as_deref())
    }

    fn only_one(&self) -> Option<&str> {
        self.keyid.as_deref().xor(self.fingerprint.as_deref())
    }

    fn describe(&self, keychain: &Keychain, secret: bool) -> Result<Value> {
        let key = keychain.find(secret, self.get().unwrap_or("none"))?;
        Ok(key.map_or(false.into(), |key| key.to_value()))
    }
}

/// The public keys.
#[function(needs(READ))]
fn list_keys(args: Keychain) -> Result<Value> {
    Ok(args.list(false)?.iter().map(Key::to_value).collect())
}

/// The secret keys.
#[function(needs(READ))]
fn list_secret_keys(args: Keychain) -> Result<Value> {
    Ok(args.list(true)?.iter().map(Key::to_value).collect())
}

/// A public key, or `False`.
#[function(needs(READ))]
fn get_key(#[arg(flatten)] name: Name, #[arg(flatten)] keychain: Keychain) -> Result<Value> {
    name.describe(&keychain, false)
}

/// A secret key, or `False`.
#[function(needs(READ))]
fn get_secret_key(#[arg(flatten)] name: Name, #[arg(flatten)] keychain: Keychain) -> Result<Value> {
    name.describe(&keychain, true)
}

#[derive(Args)]
struct Deletion {
    #[arg(flatten)]
    name: Name,
    /// Delete its secret key too.
    delete_secret: bool,
    /// Whose keys.
    user: Option<String>,
    /// GnuPG's folder, if not the user's own.
    gnupghome: Option<String>,
    /// `gpg` needs no passphrase for this.
    #[arg(name = "use_passphrase")]
    _use_passphrase: bool,
    /// The only keyring to use.
    keyring: Option<String>,
}

/// Deletes a key. The inner error is why it is still there.
pub fn delete(keychain: &Keychain, key: &Key, secret_too: bool) -> Result<Result<String, String>> {
    let Key { fingerprint, .. } = key;
    let has_secret = keychain.find(true, fingerprint)?.is_some();
    if has_secret && !secret_too {
        return Ok(Err(
            "Secret key exists, delete first or pass delete_secret=True.".into(),
        ));
    }
    let what = if has_secret {
        "--delete-secret-and-public-key"
    } else {
        "--delete-keys"
    };
    let output = keychain
        .change()?
        .args(["--yes", what, "--", fingerprint])
        .output()?;
    let secret = has_secret.then(|| format!("Secret key for {fingerprint} deleted\n"));
    Ok(match output.success() {
        true => Ok(format!(
            "{}Public key for {fingerprint} deleted",
            secret.unwrap_or_default()
        )),
        false => Err(format!(
            "Failed to delete public key for {fingerprint}: {}",
            complaint(&output)
        )),
    })
}

/// Deletes a key.
#[function(needs(CHANGE))]
fn delete_key(args: Deletion) -> Result<Value> {
    let keychain = Keychain::new(args.user, args.gnupghome, args.keyring);
    let result = match (args.name.only_one(), args.name.get()) {
        (None, None) => Err("Required argument, fingerprint or keyid".into()),
        (None, Some(_)) => Err("Only specify one argument, fingerprint or keyid".into()),
        (Some(name), _) => match keychain.find(false, name)? {
            Some(key) => delete(&keychain, &key, args.delete_secret)?,
            None => Err("Key not available in keychain.".into()),
        },
    };
    Ok(report(result.is_ok(), result.unwrap_or_else(|why| why)))
}

choice! {
    /// How far a key's owner is trusted to vouch for other keys.
    pub enum Trust {
        Expired = "expired", Unknown = "unknown", Never = "not_trusted",
        Marginal = "marginally", Full = "fully", Ultimate = "ultimately",
    }
}

impl Trust {
    /// Its number in `--import-ownertrust`, its letters in a listing, and Salt's words.
    fn spellings(self) -> (u8, &'static str, &'static str) {
        match self {
            Self::Expired => (1, "e", "Expired"),
            Self::Unknown => (2, "q-", "Unknown"),
            Self::Never => (3, "n", "Not Trusted"),
            Self::Marginal => (4, "m", "Marginally"),
            Self::Full => (5, "f", "Fully Trusted"),
            Self::Ultimate => (6, "u", "Ultimately Trusted"),
        }
    }

    pub fn holds_for(self, key: &Key) -> bool {
        self.spellings()
            .1
            .contains(key.owner_trust.chars().next().unwrap_or('-'))
    }

    pub fn give(self, keychain: &Keychain, key: &Key) -> Result<()> {
        let line = format!("{}:{}:\n", key.fingerprint, self.spellings().0);
        keychain
            .change()?
            .arg("--import-ownertrust")
            .stdin(line)
            .run()
    }
}

/// Sets how far a key's owner is trusted.
#[function(needs(CHANGE))]
fn trust_key(
    #[arg(flatten)] name: Name,
    /// How far.
    trust_level: Trust,
    #[arg(flatten)] keychain: Keychain,
) -> Result<Value> {
    let Some(name) = name.only_one() else {
        bail!("Exactly one of keyid or fingerprint is required");
    };
    let Some(key) = keychain.find(false, name)? else {
        return Ok(report(false, format!("Key {name} not in GPG keychain")));
    };
    trust_level.give(&keychain, &key)?;
    let message = format!("Setting ownership trust to {}.", trust_level.spellings().2);
    Ok(json!({"res": true, "message": message, "fingerprint": key.fingerprint}))
}

#[derive(Args)]
struct NewKey {
    /// The algorithm.
    #[arg(default = "RSA")]
    key_type: Line,
    /// The bits.
    #[arg(default = 3072)]
    key_length: Line,
    /// Its owner's name.
    #[arg(default = "Autogenerated Key")]
    name_real: Line,
    /// A comment on that.
    #[arg(default = "Generated by SaltStack")]
    name_comment: Option<Line>,
    /// Its owner's address.
    name_email: Option<Line>,
    /// The algorithm of a subkey.
    subkey_type: Option<Line>,
    /// Its bits.
    subkey_length: Option<Line>,
    /// When it ends: a date, or a span such as `2y`.
    expire_date: Option<Line>,
    /// Protect it with the pillar's `gpg_passphrase`.
    use_passphrase: bool,
    #[arg(flatten)]
    keychain: Keychain,
}

/// Makes a pair of keys.
#[function(needs(CHANGE, PASSPHRASE))]
fn create_key(args: NewKey) -> Result<Value> {
    let parameters = [
        ("Key-Type", Some(args.key_type)),
        ("Key-Length", Some(args.key_length)),
        ("Subkey-Type", args.subkey_type),
        ("Subkey-Length", args.subkey_length),
        ("Name-Real", Some(args.name_real)),
        ("Name-Comment", args.name_comment),
        ("Name-Email", args.name_email),
        ("Expire-Date", args.expire_date),
    ];
    let line = |(name, value): (_, Option<Line>)| {
        Some(format!("{name}: {}\n", value.filter(|it| !it.is_empty())?))
    };
    let mut script: String = parameters.into_iter().filter_map(line).collect();
    script += &match keychain::passphrase(args.use_passphrase)? {
        Some(passphrase) => format!("Passphrase: {passphrase}\n%commit\n"),
        None => "%no-protection\n%commit\n".into(),
    };
    let output = args
        .keychain
        .change()?
        .arg("--gen-key")
        .stdin(script)
        .output()?;
    let created = statuses(&output)
        .into_iter()
        .find(|words| words[0] == "KEY_CREATED");
    let fingerprint = created.and_then(|words| words.get(2).cloned());
    let message = match fingerprint {
        Some(_) => "GPG key pair successfully generated.".into(),
        None => format!("Unable to generate GPG key pair. {}", complaint(&output)),
    };
    let (res, fingerprint) = (fingerprint.is_some(), fingerprint.unwrap_or_default());
    Ok(json!({"res": res, "fingerprint": fingerprint, "message": message}))
}
