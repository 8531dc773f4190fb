//! Private keys.

use saltern_sdk::x509::{self, Archive, KeyEncoding, KeyFormat, KeyKind, PrivateKey, Unreadable};
use saltern_sdk::{Args, Content, Map, Outcome, Result, Value, bail, choice, function, state};

use crate::destination::{Destination, FILE, FileArgs, Findings, Payload};
use crate::fields;
use crate::material::{Key, Material};
use crate::output::{self, Output};

choice! {
    enum Algo { Rsa = "rsa", Ec = "ec", Ed25519 = "ed25519", Ed448 = "ed448" }
}

choice! {
    pub enum Encoding { Pem = "pem", Der = "der", Pkcs12 = "pkcs12" }
}

/// What kind of key to make.
#[derive(Args)]
pub struct Shape {
    /// The signature scheme.
    #[arg(default = "rsa")]
    algo: Algo,
    /// For `rsa` 2048 (the default), 3072 or 4096; for `ec` 256 (the default), 384 or 521.
    #[arg(alias = "bits")]
    keysize: Option<u32>,
}

impl Shape {
    fn kind(&self) -> Result<KeyKind> {
        Ok(match (self.algo, self.keysize.filter(|&bits| bits > 0)) {
            (Algo::Rsa, bits) => KeyKind::Rsa(bits.unwrap_or(2048)),
            (Algo::Ec, bits) => KeyKind::Ec(bits.unwrap_or(256)),
            (Algo::Ed25519, None) => KeyKind::Ed25519,
            (Algo::Ed448, None) => KeyKind::Ed448,
            (algo, Some(_)) => bail!("keysize is an invalid parameter for {}", algo.word()),
        })
    }
}

/// How to store a key.
struct Storage<'a> {
    encoding: Encoding,
    passphrase: Option<&'a str>,
    legacy: bool,
}

impl Storage<'_> {
    /// The key as a file. In PEM, `trailer` follows it.
    fn store(&self, key: &PrivateKey, trailer: &str) -> Result<Payload> {
        let format = match self.encoding {
            Encoding::Pem => KeyFormat::Pem(trailer.into()),
            Encoding::Der => KeyFormat::Der,
            Encoding::Pkcs12 => pkcs12(
                Archive {
                    certificates: Vec::new(),
                    friendly_name: None,
                },
                self.legacy,
            ),
        };
        Ok(Payload {
            content: key.save(&format, self.passphrase)?,
            is_text: self.encoding == Encoding::Pem,
        })
    }
}

pub fn pkcs12(archive: Archive, legacy: bool) -> KeyFormat {
    if legacy {
        KeyFormat::LegacyPkcs12(archive)
    } else {
        KeyFormat::Pkcs12(archive)
    }
}

/// A sample of contents that hold a key, for [`Destination::settle`].
pub fn secret_sample() -> Result<Content> {
    PrivateKey::generate(KeyKind::Ed25519)?.save(&KeyFormat::Pem(String::new()), None)
}

/// The key that a file should hold.
#[derive(Args)]
pub struct Wanted {
    #[arg(flatten)]
    shape: Shape,
    /// Encrypt the key with this.
    pub passphrase: Option<String>,
    /// How the file is encoded.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// Make a new key on every run. With `prereq` on a certificate, that is on every renewal.
    pub new: bool,
    /// Replace a file that holds no key, or one that `passphrase` does not decrypt.
    pub overwrite: bool,
    /// Encrypt PKCS#12 with the 3DES that older systems need.
    pkcs12_encryption_compat: bool,
}

impl Wanted {
    /// How the file differs, and its key if that can stay.
    pub fn examine(&self, file: &Destination) -> Result<(Findings, Option<Key>)> {
        let kind = self.shape.kind()?;
        let mut findings = Findings {
            existed: file.exists(),
            ..Findings::default()
        };
        let Some((key, encoding)) = self.open(file, &mut findings)? else {
            findings.note("created", &*file.path);
            return Ok((findings, None));
        };
        let (key, algo) = (Key::new(key)?, self.shape.algo.word());
        match kind {
            _ if key.public.algo != Some(algo) => findings.note("algo", algo),
            KeyKind::Rsa(bits) | KeyKind::Ec(bits) => {
                findings.note_if(key.public.bits != Some(bits), "keysize", bits)
            }
            KeyKind::Ed25519 | KeyKind::Ed448 => {}
        }
        let encoding = match encoding {
            KeyEncoding::Pem => Encoding::Pem,
            KeyEncoding::Der => Encoding::Der,
            KeyEncoding::Pkcs12 => Encoding::Pkcs12,
        };
        findings.note_if(encoding != self.encoding, "encoding", self.encoding.word());
        let stays = findings.only(&["encoding", "passphrase"]);
        Ok((findings, stays.then_some(key)))
    }

    fn open(
        &self,
        file: &Destination,
        findings: &mut Findings,
    ) -> Result<Option<(PrivateKey, KeyEncoding)>> {
        if !file.exists() {
            return Ok(None);
        }
        let reason = match PrivateKey::open(&file.path, self.passphrase.as_deref())? {
            Ok(found) => return Ok(Some(found)),
            Err(reason) => reason,
        };
        findings.note_if(reason != Unreadable::Unrecognized, "passphrase", true);
        let problem = match reason {
            Unreadable::PassphraseUnneeded => return Ok(PrivateKey::open(&file.path, None)?.ok()),
            _ if self.overwrite => return Ok(None),
            Unreadable::PassphraseWrong => "The provided passphrase cannot decrypt the private key",
            Unreadable::PassphraseMissing => "The existing file is encrypted",
            Unreadable::Unrecognized => {
                "The existing file does not seem to be a private key formatted as DER, PEM or embedded in PKCS12"
            }
        };
        bail!("{problem}. Pass overwrite: true to force regeneration")
    }

    pub fn generate(&self) -> Result<Key> {
        Key::new(PrivateKey::generate(self.shape.kind()?)?)
    }

    /// The key as a file. In PEM, `trailer` follows it.
    pub fn store(&self, key: &Key, trailer: &str) -> Result<Payload> {
        let storage = Storage {
            encoding: self.encoding,
            passphrase: self.passphrase.as_deref(),
            legacy: self.pkcs12_encryption_compat,
        };
        storage.store(&key.handle, trailer)
    }
}

/// Keeps a private key in a file, by default with mode 0400. The host makes the key, and the
/// module never sees it. A change of `encoding`, or a first `passphrase`, keeps the key.
#[state(needs(FILE, use_key("{name}")))]
pub fn private_key_managed(
    /// The key's file.
    name: String,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] file: FileArgs,
) -> Result<Outcome> {
    let file = Destination::observe(name, file)?.for_key();
    let (findings, kept) = if wanted.new && file.exists() {
        (
            Findings {
                existed: true,
                ..file.lacking()
            },
            None,
        )
    } else {
        wanted.examine(&file)?
    };
    let sample = if findings.changes.is_empty() {
        crate::destination::public_sample()
    } else {
        secret_sample()
    }?;
    file.settle("private key", findings, &sample, || {
        let key = wanted.store(&kept.map_or_else(|| wanted.generate(), Ok)?, "")?;
        key.among(&file.neighbours(&[crate::pem::PRIVATE_KEY])?)
    })
}

/// Makes a private key, and returns it or writes it to `path`.
#[function(needs(write("{path}")))]
pub fn create_private_key(
    #[arg(flatten)] shape: Shape,
    /// Encrypt the key with this.
    passphrase: Option<String>,
    /// How to encode it.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// Encrypt PKCS#12 with the 3DES that older systems need.
    pkcs12_encryption_compat: bool,
    #[arg(flatten)] output: Output,
    /// `cipher`, `text` and `verbose`, which no longer have an effect.
    #[arg(rest)]
    obsolete: Map,
) -> Result<Value> {
    fields::obsolete(&obsolete, &["cipher", "text", "verbose"])?;
    let storage = Storage {
        encoding,
        passphrase: passphrase.as_deref(),
        legacy: pkcs12_encryption_compat,
    };
    let payload = match output.path {
        Some(_) => storage.store(&PrivateKey::generate(shape.kind()?)?, "")?,
        None => storage.store(
            &Material::Bytes(x509::generate_unguarded(shape.kind()?)?)
                .key(None)?
                .handle,
            "",
        )?,
    };
    output.deliver("Private key", &payload)
}

/// Returns a private key in another encoding, or under another passphrase.
#[function(needs(read("{private_key}"), read_key("{private_key}")))]
pub fn encode_private_key(
    /// The key.
    private_key: Material,
    /// How to encode it.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// Encrypt the result with this.
    passphrase: Option<String>,
    /// What decrypts `private_key`.
    private_key_passphrase: Option<String>,
    /// Encrypt PKCS#12 with the 3DES that older systems need.
    pkcs12_encryption_compat: bool,
    /// Return bytes, instead of text or base64.
    raw: bool,
) -> Result<Value> {
    let key = private_key.revealed_key(private_key_passphrase.as_deref())?;
    let storage = Storage {
        encoding,
        passphrase: passphrase.as_deref(),
        legacy: pkcs12_encryption_compat,
    };
    output::returned(&storage.store(&key.handle, "")?, raw)
}
