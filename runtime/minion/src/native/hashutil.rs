//! `hashutil`: digests, HMACs and base64.

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use saltern_machine::{Algorithm, Content, file};
use saltern_value::Value;

use super::{Args, Native, lookup, pure};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[
    pure(
        "digest(instr, checksum=)",
        "A text's digest in hex; MD5 by default.",
        |_, args| digest(&args.text("checksum", "md5"), args),
    ),
    pure("md5_digest(instr)", "A text's MD5 in hex.", |_, args| {
        digest("md5", args)
    }),
    pure(
        "sha256_digest(instr)",
        "A text's SHA-256 in hex.",
        |_, args| digest("sha256", args),
    ),
    pure(
        "sha512_digest(instr)",
        "A text's SHA-512 in hex.",
        |_, args| digest("sha512", args),
    ),
    lookup(
        "digest_file(infile, checksum=)",
        "A file's digest in hex; MD5 by default.",
        |caller, args| {
            let algorithm = algorithm(&args.text("checksum", "md5"))?;
            Ok(open(caller, args, "infile")?
                .hash(&caller.call, algorithm)?
                .into())
        },
    ),
    pure(
        "base64_b64encode(instr)",
        "A text in base64, on one line.",
        |_, args| Ok(BASE64_STANDARD.encode(bytes(args, "instr")?).into()),
    ),
    pure(
        "base64_encodestring(instr)",
        "A text in base64, in lines of 76 characters.",
        |_, args| Ok(base64_lines(&bytes(args, "instr")?)),
    ),
    lookup(
        "base64_encodefile(fname)",
        "A file in base64, in lines of 76 characters.",
        |caller, args| {
            Ok(base64_lines(
                &open(caller, args, "fname")?.bytes(&caller.call)?,
            ))
        },
    ),
    pure(
        "base64_b64decode(instr)",
        "What base64 stands for: text if it is UTF-8, or else bytes.",
        decode,
    )
    .alias("base64_decodestring"),
    pure(
        "hmac_compute(string, shared_secret)",
        "A text's HMAC-SHA256 in hex.",
        |_, args| Ok(hex::encode(hmac("sha256", args)?).into()),
    ),
    pure(
        "hmac_signature(string, shared_secret, challenge_hmac)",
        "Whether a challenge is a text's HMAC-SHA256 in base64.",
        |_, args| {
            Ok(is_same(
                &BASE64_STANDARD.encode(hmac("sha256", args)?),
                &args.text("challenge_hmac", ""),
            ))
        },
    ),
    pure(
        "github_signature(string, shared_secret, challenge_hmac)",
        "Whether a challenge such as sha256=<hex> is a text's HMAC.",
        |_, args| {
            let challenge = args.text("challenge_hmac", "");
            let (hash, expected) = challenge.split_once('=').unwrap_or((&challenge, ""));
            Ok(is_same(&hex::encode(hmac(hash, args)?), expected))
        },
    ),
];

/// The hash function that Salt knows by `name`.
pub(crate) fn algorithm(name: &str) -> Result<Algorithm> {
    use Algorithm::{Md5, Sha1, Sha224, Sha256, Sha384, Sha512};
    let known = [Md5, Sha1, Sha224, Sha256, Sha384, Sha512]
        .into_iter()
        .find(|known| known.to_string() == name);
    known.ok_or_else(|| unsupported(name))
}

/// The same hash, as OpenSSL knows it.
pub(crate) fn message_digest(name: &str) -> Result<MessageDigest> {
    MessageDigest::from_name(&algorithm(name)?.to_string()).ok_or_else(|| unsupported(name))
}

fn unsupported(name: &str) -> Error {
    Error::Failed(format!("Hash func '{name}' is not supported."))
}

fn bytes(args: &Args, name: &str) -> Result<Vec<u8>> {
    let value = args.value(name);
    let wrong = || {
        Error::Arguments(format!(
            "Argument '{name}' must be text or bytes, not {}",
            value.type_name()
        ))
    };
    value.as_bytes().map(Vec::from).ok_or_else(wrong)
}

fn open(caller: &Caller, args: &Args, name: &str) -> Result<Content> {
    Ok(file::open(
        &caller.call,
        &file::path_from_text(&args.text(name, "")),
    )?)
}

fn digest(name: &str, args: &Args) -> Result<Value> {
    Ok(Content::from_bytes(bytes(args, "instr")?)
        .hash_for_host(algorithm(name)?)?
        .into())
}

fn base64_lines(bytes: &[u8]) -> Value {
    bytes
        .chunks(57)
        .map(|line| BASE64_STANDARD.encode(line) + "\n")
        .collect::<String>()
        .into()
}

fn decode(_: &Caller, args: &Args) -> Result<Value> {
    let mut digits = bytes(args, "instr")?;
    digits.retain(|byte| !byte.is_ascii_whitespace());
    let decoded = BASE64_STANDARD
        .decode(digits)
        .map_err(|_| Error::failed("The text is not base64"))?;
    Ok(Value::text_or_bytes(&decoded))
}

fn hmac(hash: &str, args: &Args) -> Result<Vec<u8>> {
    let digest = message_digest(hash)?;
    let (mut secret, message) = (bytes(args, "shared_secret")?, bytes(args, "string")?);
    // OpenSSL refuses an empty key. HMAC pads its key with zeros, so this is the same one.
    secret.resize(secret.len().max(1), 0);
    let signed = PKey::hmac(&secret)
        .and_then(|key| Signer::new(digest, &key)?.sign_oneshot_to_vec(&message));
    signed.map_err(Error::failed)
}

/// Compares in constant time.
fn is_same(ours: &str, theirs: &str) -> Value {
    (ours.len() == theirs.len() && openssl::memcmp::eq(ours.as_bytes(), theirs.as_bytes())).into()
}
