//! Private keys as files: PEM, DER and PKCS#12, with or without a passphrase.

use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::{ParsedPkcs12_2, Pkcs12};
use openssl::pkey::{PKey, PKeyRef, Private};
use openssl::stack::Stack;
use openssl::symm::Cipher;
use openssl::x509::X509;

use super::{Invalid, der};

/// How a key file is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyEncoding {
    /// Text.
    Pem,
    /// The bare binary key.
    Der,
    /// A PKCS#12 archive.
    Pkcs12,
}

/// Why a file gave no key or certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// It holds none, in any encoding that we know.
    Unrecognized,
    /// It is encrypted, and no passphrase was given.
    PassphraseMissing,
    /// The passphrase does not decrypt it.
    PassphraseWrong,
    /// A passphrase was given, but it is not encrypted.
    PassphraseUnneeded,
}

/// The certificates of a PKCS#12 archive.
#[derive(Clone, Debug, Default)]
pub struct Archive {
    /// The key's own certificate and then its chain, each as DER.
    pub certificates: Vec<Vec<u8>>,
    /// The name that the first certificate is stored under.
    pub friendly_name: Option<String>,
}

/// How to write a key.
#[derive(Clone, Debug)]
pub enum KeyFormat {
    /// PKCS#8 as PEM, followed by this text.
    Pem(String),
    /// PKCS#8 as DER.
    Der,
    /// A PKCS#12 archive, encrypted with AES.
    Pkcs12(Archive),
    /// A PKCS#12 archive, encrypted with the 3DES that older systems need.
    LegacyPkcs12(Archive),
}

/// What a file holds besides private keys.
#[derive(Clone, Debug)]
pub enum PublicParts {
    /// Its bytes, less any private keys.
    Plain(Vec<u8>),
    /// It is a PKCS#12 archive, with these certificates.
    Pkcs12(Archive),
}

enum Binary {
    Plain,
    Encrypted,
    Archive,
}

/// Tells the binary key formats by their outline, without parsing a key.
fn outline(bytes: &[u8]) -> Option<Binary> {
    // Some systems write an archive with BER's indefinite lengths.
    if bytes.starts_with(&[der::SEQUENCE, 0x80, der::INTEGER, 1, 3]) {
        return Some(Binary::Archive);
    }
    if bytes.first() != Some(&der::SEQUENCE) {
        return None;
    }
    match der::members(bytes)?[..] {
        [version, _, ..] if version.whole == [der::INTEGER, 1, 3] => Some(Binary::Archive),
        [version, _, ..] if matches!(version.whole, [der::INTEGER, 1, 0 | 1]) => {
            Some(Binary::Plain)
        }
        // A PKCS#7 envelope starts with a bare identifier, and a public key ends in a bit string.
        [scheme, data] if (scheme.tag, data.tag) == (der::SEQUENCE, der::OCTET_STRING) => {
            Some(Binary::Encrypted)
        }
        _ => None,
    }
}

/// The lines of a PEM text. One that is part of a private key comes with that key's number, from 0.
fn lines(text: &[u8]) -> impl Iterator<Item = (Option<usize>, &[u8])> {
    let marks = |line: &[u8], word: &[u8]| {
        [word, b"PRIVATE KEY"]
            .iter()
            .all(|part| memchr::memmem::find(line, part).is_some())
    };
    let (mut inside, mut ended) = (false, 0);
    text.split_inclusive(|&byte| byte == b'\n')
        .map(move |line| {
            inside |= marks(line, b"BEGIN");
            let key = inside.then_some(ended);
            // Only a line of its own ends a key: what shares a line with key material goes with it.
            if inside
                && line.trim_ascii().starts_with(b"-----END")
                && !marks(line, b"BEGIN")
                && marks(line, b"END")
            {
                (inside, ended) = (false, ended + 1);
            }
            (key, line)
        })
}

/// Parts PEM text into its first private key, without indentation, and all that is no private key.
fn separate(text: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let (mut first, mut rest) = (Vec::new(), Vec::new());
    for (key, line) in lines(text) {
        match key {
            None => rest.extend(line),
            Some(0) => first.extend([line.trim_ascii(), b"\n"].concat()),
            Some(_) => {}
        }
    }
    (first, rest)
}

/// The lines of all private keys in a PEM text, each with its end.
pub(super) fn private_parts(text: &[u8]) -> Vec<u8> {
    let lines = lines(text).filter_map(|(key, line)| key.and(Some(line)));
    lines
        .flat_map(|line| [line.strip_suffix(b"\n").unwrap_or(line), b"\n"].concat())
        .collect()
}

/// Reads the private key in `bytes`.
pub(super) fn decode(
    bytes: &[u8],
    passphrase: Option<&str>,
) -> Result<(PKey<Private>, KeyEncoding), Unreadable> {
    let unlock = |encrypted: bool, read: &dyn Fn(&[u8]) -> Option<PKey<Private>>| match (
        encrypted, passphrase,
    ) {
        (true, None) => Err(Unreadable::PassphraseMissing),
        (true, Some(passphrase)) => {
            read(usable(passphrase)?.as_bytes()).ok_or(Unreadable::PassphraseWrong)
        }
        (false, None) => read(b"").ok_or(Unreadable::Unrecognized),
        (false, Some(_)) => {
            Err(read(b"").map_or(Unreadable::Unrecognized, |_| Unreadable::PassphraseUnneeded))
        }
    };
    Ok(match outline(bytes) {
        Some(Binary::Archive) => (
            open_archive(bytes, passphrase)?
                .pkey
                .ok_or(Unreadable::Unrecognized)?,
            KeyEncoding::Pkcs12,
        ),
        Some(Binary::Plain) => (
            unlock(false, &|_| PKey::private_key_from_der(bytes).ok())?,
            KeyEncoding::Der,
        ),
        Some(Binary::Encrypted) => (
            unlock(true, &|secret| {
                PKey::private_key_from_pkcs8_passphrase(bytes, secret).ok()
            })?,
            KeyEncoding::Der,
        ),
        None => {
            let (pem, _) = separate(bytes);
            let encrypted = [&b"ENCRYPTED PRIVATE"[..], b"4,ENCRYPTED"]
                .iter()
                .any(|mark| memchr::memmem::find(&pem, mark).is_some());
            // Always pass a passphrase, if an empty one: without, OpenSSL asks for it on the terminal.
            (
                unlock(encrypted, &|secret| {
                    PKey::private_key_from_pem_passphrase(&pem, secret).ok()
                })?,
                KeyEncoding::Pem,
            )
        }
    })
}

/// Everything in `bytes` that is no private key.
pub(super) fn public_parts(
    bytes: &[u8],
    passphrase: Option<&str>,
) -> Result<PublicParts, Unreadable> {
    Ok(match outline(bytes) {
        Some(Binary::Archive) => {
            let parsed = open_archive(bytes, passphrase)?;
            let name = parsed
                .cert
                .as_ref()
                .and_then(|certificate| certificate.alias());
            let friendly_name = name.map(|name| String::from_utf8_lossy(name).into_owned());
            let certificates = parsed
                .cert
                .into_iter()
                .chain(parsed.ca.into_iter().flatten());
            let certificates = certificates
                .map(|certificate| certificate.to_der())
                .collect::<Result<_, _>>();
            PublicParts::Pkcs12(Archive {
                certificates: certificates.map_err(|_| Unreadable::Unrecognized)?,
                friendly_name,
            })
        }
        Some(_) => PublicParts::Plain(Vec::new()),
        None => PublicParts::Plain(separate(bytes).1),
    })
}

fn open_archive(bytes: &[u8], passphrase: Option<&str>) -> Result<ParsedPkcs12_2, Unreadable> {
    let archive = Pkcs12::from_der(bytes).map_err(|_| Unreadable::Unrecognized)?;
    // An archive does not say whether it has a passphrase, only whether this one fits.
    archive
        .parse2(usable(passphrase.unwrap_or_default())?)
        .map_err(|_| Unreadable::PassphraseWrong)
}

/// The `openssl` crate panics on a passphrase that is no C string.
fn usable(passphrase: &str) -> Result<&str, Unreadable> {
    if passphrase.contains('\0') {
        Err(Unreadable::PassphraseWrong)
    } else {
        Ok(passphrase)
    }
}

/// Writes `key` as a file's bytes.
pub(super) fn encode(
    key: &PKeyRef<Private>,
    format: &KeyFormat,
    passphrase: Option<&str>,
) -> Result<Vec<u8>, Invalid> {
    if passphrase.is_some_and(|passphrase| passphrase.is_empty() || usable(passphrase).is_err()) {
        return Err(Invalid(
            "A passphrase cannot be empty, or hold a NUL character.".into(),
        ));
    }
    let cipher = Cipher::aes_256_cbc();
    Ok(match (format, passphrase.map(str::as_bytes)) {
        (KeyFormat::Pem(rest), None) => {
            [&key.private_key_to_pem_pkcs8()?, rest.as_bytes()].concat()
        }
        (KeyFormat::Pem(rest), Some(secret)) => [
            &key.private_key_to_pem_pkcs8_passphrase(cipher, secret)?,
            rest.as_bytes(),
        ]
        .concat(),
        (KeyFormat::Der, None) => key.private_key_to_pkcs8()?,
        (KeyFormat::Der, Some(secret)) => key.private_key_to_pkcs8_passphrase(cipher, secret)?,
        (KeyFormat::Pkcs12(archive), _) => pack(key, archive, passphrase, false)?,
        (KeyFormat::LegacyPkcs12(archive), _) => pack(key, archive, passphrase, true)?,
    })
}

fn pack(
    key: &PKeyRef<Private>,
    archive: &Archive,
    passphrase: Option<&str>,
    legacy: bool,
) -> Result<Vec<u8>, Invalid> {
    let mut builder = Pkcs12::builder();
    builder.pkey(key);
    if let Some(name) = &archive.friendly_name {
        builder.name(
            usable(name)
                .map_err(|_| Invalid("A friendly name cannot hold a NUL character.".into()))?,
        );
    }
    if let [own, chain @ ..] = &archive.certificates[..] {
        let own = X509::from_der(own)?;
        if !own.public_key()?.public_eq(key) {
            return Err(Invalid(
                "The private key does not belong to the certificate.".into(),
            ));
        }
        let mut stack = Stack::new()?;
        for certificate in chain {
            stack.push(X509::from_der(certificate)?)?;
        }
        builder.cert(&own).ca(stack);
    }
    let (algorithm, rounds, mac) = match (passphrase, legacy) {
        // OpenSSL reads -1 as "do not encrypt".
        (None, _) => (Nid::from_raw(-1), 2048, MessageDigest::sha256()),
        (Some(_), false) => (Nid::AES_256_CBC, 20_000, MessageDigest::sha256()),
        (Some(_), true) => (
            Nid::PBE_WITHSHA1AND3_KEY_TRIPLEDES_CBC,
            50_000,
            MessageDigest::sha1(),
        ),
    };
    builder
        .key_algorithm(algorithm)
        .cert_algorithm(algorithm)
        .key_iter(rounds)
        .mac_md(mac);
    Ok(builder.build2(passphrase.unwrap_or_default())?.to_der()?)
}
