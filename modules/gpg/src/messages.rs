//! Signing and encrypting, and their reverses.

use saltern_sdk::process::Command;
use saltern_sdk::{Args, Bytes, Content, Error, Needs, Result, Value, ValueExt};
use saltern_sdk::{choice, function, json, needs};

use crate::keychain::{self, CHANGE, Keychain, PASSPHRASE, READ, UNLOCK};
use crate::keychain::{report, statuses, unlocked};

const CONVERT: Needs = needs![
    CHANGE,
    PASSPHRASE,
    read("{filename}"),
    read_key("{filename}"),
    write("{output}")
];

/// What goes into gpg, and where its result goes.
#[derive(Args)]
struct Message {
    /// The message.
    text: Option<Bytes>,
    /// Or the file that holds it.
    filename: Option<String>,
    /// A file to write the result to.
    output: Option<String>,
}

impl Message {
    /// The result stays on the host, and is saved only if gpg succeeds.
    fn convert(&self, gpg: Command<'_>, use_passphrase: bool, secret: bool) -> Result<Content> {
        let message = keychain::input(self.text.clone(), self.filename.as_deref())?;
        let input = unlocked(keychain::passphrase(use_passphrase)?, Some(&message))?;
        let result = gpg.stdin_content(&input).read_content()?;
        if let Some(path) = &self.output {
            keychain::save(path, &result, secret)?;
        }
        Ok(result)
    }

    /// Salt's report on a conversion. `done` is its word for it.
    fn report(&self, result: Result<Content>, done: &str, bare: bool) -> Result<Value> {
        let (res, comment) = match (result, &self.output) {
            (Err(Error::Failed(_)), _) if bare => return Ok(false.into()),
            (Err(Error::Failed(cause)), _) => (false, cause.into()),
            (Err(error), _) => return Err(error),
            (Ok(_), Some(_)) if bare => (true, "".into()),
            (Ok(_), Some(path)) => (
                true,
                format!("{done} data has been written to {path}").into(),
            ),
            (Ok(result), None) => (true, Bytes(result.to_bytes()?).into_text_or_bytes()),
        };
        Ok(if bare {
            comment
        } else {
            json!({"res": res, "comment": comment})
        })
    }
}

/// A message with a signature in clear text.
#[function(needs(CONVERT))]
fn sign(
    /// Whose keys.
    user: Option<String>,
    /// The key, if not the first.
    keyid: Option<String>,
    #[arg(flatten)] message: Message,
    /// Unlock the key with the pillar's `gpg_passphrase`.
    use_passphrase: bool,
    /// GnuPG's folder, if not the user's own.
    gnupghome: Option<String>,
    /// The only keyring to use.
    keyring: Option<String>,
) -> Result<Value> {
    let gpg = Keychain::new(user, gnupghome, keyring)
        .change()?
        .args(UNLOCK);
    let gpg = gpg.args(keyid.map(|key| format!("--local-user={key}")));
    let signed = message.convert(gpg.arg("--clearsign"), use_passphrase, false)?;
    Ok(Bytes(signed.to_bytes()?).into_text_or_bytes())
}

#[derive(Args)]
struct Encryption {
    /// Whose keys.
    user: Option<String>,
    /// Who can decrypt it, by ID, fingerprint or name.
    recipients: Vec<String>,
    #[arg(flatten)]
    message: Message,
    /// A key to sign it with, or `True` for the first.
    sign: Value,
    /// Unlock that with the pillar's `gpg_passphrase`.
    use_passphrase: bool,
    /// Take the recipients' keys on trust.
    always_trust: bool,
    /// GnuPG's folder, if not the user's own.
    gnupghome: Option<String>,
    /// Give only the result, or `False`.
    bare: bool,
    /// The only keyring to use.
    keyring: Option<String>,
}

/// Encrypts a message, and gives it in its armour as the `comment`.
#[function(needs(CONVERT))]
fn encrypt(args: Encryption) -> Result<Value> {
    let signer = args.sign.is_true().then_some(&args.sign);
    let gpg = Keychain::new(args.user, args.gnupghome, args.keyring)
        .change()?
        .args(UNLOCK)
        .args(
            args.recipients
                .iter()
                .map(|key| format!("--recipient={key}")),
        )
        .args(args.always_trust.then_some("--trust-model=always"))
        .args(
            signer
                .filter(|it| !it.is_boolean())
                .map(|key| format!("--local-user={}", key.to_text())),
        )
        .args(signer.map(|_| "--sign"))
        .args(["--armor", "--encrypt"]);
    let result = args
        .message
        .convert(gpg, signer.is_some() && args.use_passphrase, false);
    args.message.report(result, "Encrypted", args.bare)
}

/// Decrypts a message, and gives it as the `comment`.
#[function(needs(CONVERT))]
fn decrypt(
    /// Whose keys.
    user: Option<String>,
    #[arg(flatten)] message: Message,
    /// Unlock the key with the pillar's `gpg_passphrase`.
    use_passphrase: bool,
    /// GnuPG's folder, if not the user's own.
    gnupghome: Option<String>,
    /// Give only the result, or `False`.
    bare: bool,
    /// The only keyring to use.
    keyring: Option<String>,
) -> Result<Value> {
    let gpg = Keychain::new(user, gnupghome, keyring)
        .change()?
        .args(UNLOCK);
    let result = message.convert(gpg.arg("--decrypt"), use_passphrase, true);
    message.report(result, "Decrypted", bare)
}

choice! {
    enum TrustModel {
        Pgp = "pgp", Classic = "classic", Tofu = "tofu", TofuPgp = "tofu+pgp", Direct = "direct",
        Always = "always", Auto = "auto",
    }
}

#[derive(Args)]
struct Verification {
    /// The signed message.
    text: Option<Bytes>,
    /// Whose keys.
    user: Option<String>,
    /// Or the file that holds it.
    filename: Option<String>,
    /// GnuPG's folder, if not the user's own.
    gnupghome: Option<String>,
    /// A file with a detached signature.
    signature: Option<String>,
    /// How `gpg` works out whom to trust.
    trustmodel: Option<TrustModel>,
    /// Fingerprints of keys, of which one must have signed.
    signed_by_any: Vec<String>,
    /// Fingerprints of keys, all of which must have signed.
    signed_by_all: Vec<String>,
    /// The only keyring to use.
    keyring: Option<String>,
}

/// What gpg says of one signature.
#[derive(Default)]
struct Signature {
    /// Its first word, such as `GOODSIG`. An expired or revoked key's signature is not good.
    verdict: String,
    key_id: String,
    username: Option<String>,
    fingerprint: Option<String>,
    trust: Option<&'static str>,
}

impl Signature {
    fn all(statuses: Vec<Vec<String>>) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for words in statuses {
            let words = Vec::from_iter(words.iter().map(String::as_str));
            match (&words[..], all.last_mut()) {
                (
                    [
                        verdict @ ("GOODSIG" | "BADSIG" | "EXPSIG" | "EXPKEYSIG" | "REVKEYSIG"
                        | "ERRSIG"),
                        key_id,
                        name @ ..,
                    ],
                    _,
                ) => all.push(Self {
                    verdict: (*verdict).into(),
                    key_id: (*key_id).into(),
                    username: (*verdict != "ERRSIG").then(|| name.join(" ")),
                    fingerprint: None,
                    trust: (*verdict == "GOODSIG").then_some("Undefined"),
                }),
                (["VALIDSIG", .., primary], Some(last)) => {
                    last.fingerprint = Some((*primary).into())
                }
                (
                    [status, ..],
                    Some(Self {
                        trust: Some(trust), ..
                    }),
                ) => {
                    *trust = match *status {
                        "TRUST_NEVER" => "Never",
                        "TRUST_MARGINAL" => "Marginal",
                        "TRUST_FULLY" => "Fully",
                        "TRUST_ULTIMATE" => "Ultimate",
                        _ => trust,
                    };
                }
                _ => {}
            }
        }
        all
    }

    fn is_good(&self) -> bool {
        self.verdict == "GOODSIG" && self.fingerprint.is_some()
    }

    fn to_value(&self) -> Value {
        let status = match &*self.verdict {
            "GOODSIG" => "signature valid",
            "BADSIG" => "signature bad",
            "EXPSIG" => "signature expired",
            "EXPKEYSIG" => "signing key has expired",
            "REVKEYSIG" => "signing key was revoked",
            _ => "no public key",
        };
        json!({
            "username": self.username, "key_id": self.key_id, "fingerprint": self.fingerprint,
            "trust_level": self.trust, "status": status,
        })
    }
}

/// Checks the signatures on a message.
#[function(needs(READ, read("{filename}")))]
fn verify(args: Verification) -> Result<Value> {
    let message = keychain::input(args.text, args.filename.as_deref())?;
    // In batch mode, gpg stops at a bad signature, though the named keys' may follow it.
    let names_signers = !args.signed_by_any.is_empty() || !args.signed_by_all.is_empty();
    let output = Keychain::new(args.user, args.gnupghome, args.keyring)
        .ask()?
        .args(
            args.trustmodel
                .map(|it| format!("--trust-model={}", it.word())),
        )
        .args(
            names_signers
                .then_some(["--no-batch", "--no-tty"])
                .into_iter()
                .flatten(),
        )
        .args(["--verify", "--"])
        .args(args.signature)
        .arg("-")
        .stdin_content(&message)
        .output()?;
    let signatures = Signature::all(statuses(&output));
    let good = || signatures.iter().filter(|it| it.is_good());
    if !names_signers {
        return Ok(match good().next() {
            Some(Signature {
                username,
                key_id,
                trust,
                ..
            }) => json!({
                "res": true, "username": username, "key_id": key_id, "trust_level": trust,
                "message": "The signature is verified.",
            }),
            None => report(false, "The signature could not be verified."),
        });
    }
    let has_signed =
        |key: &String| good().any(|it| it.fingerprint == Some(key.replace(' ', "").to_uppercase()));
    let has_one = args.signed_by_any.is_empty() || args.signed_by_any.iter().any(has_signed);
    let mut result = match args.signed_by_all.iter().find(|key| !has_signed(key)) {
        _ if !has_one => report(
            false,
            "None of the public keys listed in signed_by_any provided a valid signature",
        ),
        Some(key) => report(
            false,
            format!(
                "Public key {key} has not provided a valid signature, but was listed in signed_by_all"
            ),
        ),
        None => report(true, "All required keys have provided a signature"),
    };
    result["signatures"] = signatures.iter().map(Signature::to_value).collect();
    Ok(result)
}
