//! `hashutil` and `random`: digests, HMACs, base64 and random values.

mod random;
mod twister;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::digest::KeyInit;
use hmac::{Hmac, Mac};
use saltern_sdk::content::Algorithm;
use saltern_sdk::{Arg, Args, Bytes, Content, Error, Result, Value, file, function, module};
use subtle::ConstantTimeEq;

module! {
    /// Digests, HMACs, base64 and random values.
    name = "hashutil",
    functions = [
        base64_b64decode,
        base64_b64encode,
        base64_decodefile,
        base64_encodefile,
        base64_encodestring,
        digest,
        digest_file,
        github_signature,
        hmac_compute,
        hmac_signature,
        md5_digest,
        sha256_digest,
        sha512_digest,
        random::get_str, random::hash, random::rand_int, random::sample, random::seed,
        random::shadow_hash, random::shuffle, random::str_encode,
    ],
}

/// The bytes that a line of base64 stands for.
const LINE: usize = 57;

#[derive(Args)]
struct Input {
    /// The text.
    instr: Bytes,
}

#[derive(Args)]
struct Checksum {
    /// The hash function.
    #[arg(default = "md5")]
    checksum: String,
}

#[derive(Args)]
struct Signed {
    /// The text.
    string: Bytes,
    /// The key.
    shared_secret: Bytes,
}

impl Input {
    fn digest(&self, algorithm: Algorithm) -> Result<String> {
        Content::from_bytes(&self.instr.0)?.hash(algorithm)
    }

    fn decode(self) -> Result<Vec<u8>> {
        let mut digits = self.instr.0;
        digits.retain(|byte| !byte.is_ascii_whitespace());
        Ok((BASE64_STANDARD.decode(digits)).map_err(|_| "The text is not base64")?)
    }
}

impl Checksum {
    fn algorithm(&self) -> Result<Algorithm> {
        Algorithm::from_value(self.checksum.as_str().into())
            .map_err(|_| unsupported(&self.checksum))
    }
}

impl Signed {
    fn hmac(&self, hash: &str) -> Result<Vec<u8>> {
        match hash {
            "sha1" => self.hmac_by::<Hmac<sha1::Sha1>>(),
            "sha224" => self.hmac_by::<Hmac<sha2::Sha224>>(),
            "sha256" => self.hmac_by::<Hmac<sha2::Sha256>>(),
            "sha384" => self.hmac_by::<Hmac<sha2::Sha384>>(),
            "sha512" => self.hmac_by::<Hmac<sha2::Sha512>>(),
            "md5" => self.hmac_by::<Hmac<md5::Md5>>(),
            _ => Err(unsupported(hash)),
        }
    }

    fn hmac_by<M: Mac + KeyInit>(&self) -> Result<Vec<u8>> {
        let mac = <M as KeyInit>::new_from_slice(&self.shared_secret.0).map_err(Error::failed)?;
        Ok(mac
            .chain_update(&self.string.0)
            .finalize()
            .into_bytes()
            .to_vec())
    }
}

fn unsupported(hash: &str) -> Error {
    Error::Failed(format!("Hash func '{hash}' is not supported."))
}

fn base64_lines(bytes: &[u8]) -> String {
    let lines = bytes
        .chunks(LINE)
        .map(|line| BASE64_STANDARD.encode(line) + "\n");
    lines.collect()
}

fn is_same(ours: &str, theirs: &str) -> bool {
    ours.as_bytes().ct_eq(theirs.as_bytes()).into()
}

/// A text's digest in hex.
#[function(pure)]
fn digest(#[arg(flatten)] input: Input, #[arg(flatten)] checksum: Checksum) -> Result<String> {
    input.digest(checksum.algorithm()?)
}

/// A text's MD5 in hex.
#[function(pure)]
fn md5_digest(args: Input) -> Result<String> {
    args.digest(Algorithm::Md5)
}

/// A text's SHA-256 in hex.
#[function(pure)]
fn sha256_digest(args: Input) -> Result<String> {
    args.digest(Algorithm::Sha256)
}

/// A text's SHA-512 in hex.
#[function(pure)]
fn sha512_digest(args: Input) -> Result<String> {
    args.digest(Algorithm::Sha512)
}

/// A file's digest in hex.
#[function(needs(read("{infile}"), read_key("{infile}")))]
fn digest_file(
    /// The file.
    infile: String,
    #[arg(flatten)] checksum: Checksum,
) -> Result<String> {
    let algorithm = checksum.algorithm()?;
    file::open(&infile)?.hash(algorithm)
}

/// A text in base64, on one line.
#[function(pure)]
fn base64_b64encode(args: Input) -> String {
    BASE64_STANDARD.encode(args.instr.0)
}

/// A text in base64, in lines of 76 characters.
#[function(pure)]
fn base64_encodestring(args: Input) -> String {
    base64_lines(&args.instr.0)
}

/// A file in base64, in lines of 76 characters.
#[function(needs(read("{fname}"), read_key("{fname}")))]
fn base64_encodefile(
    /// The file.
    fname: String,
) -> Result<String> {
    Ok(base64_lines(&file::open(&fname)?.to_bytes()?))
}

/// What base64 stands for: text if it is UTF-8, or else bytes.
#[function(pure, alias = "base64_decodestring")]
fn base64_b64decode(args: Input) -> Result<Value> {
    Ok(Bytes(args.decode()?).into_text_or_bytes())
}

/// Writes what base64 stands for to a file.
#[function(needs(write("{outfile}")))]
fn base64_decodefile(
    #[arg(flatten)] input: Input,
    /// The file.
    outfile: String,
) -> Result<bool> {
    file::write_bytes(&outfile, input.decode()?).map(|()| true)
}

/// A text's HMAC-SHA256 in hex.
#[function(pure)]
fn hmac_compute(args: Signed) -> Result<String> {
    args.hmac("sha256").map(hex::encode)
}

/// Whether a challenge is a text's HMAC-SHA256 in base64.
#[function(pure)]
fn hmac_signature(
    #[arg(flatten)] signed: Signed,
    /// The challenge.
    challenge_hmac: Option<String>,
) -> Result<bool> {
    Ok(is_same(
        &BASE64_STANDARD.encode(signed.hmac("sha256")?),
        &challenge_hmac.unwrap_or_default(),
    ))
}

/// Whether a challenge such as `sha256=HEX` is a text's HMAC.
#[function(pure)]
fn github_signature(
    #[arg(flatten)] signed: Signed,
    /// The challenge.
    challenge_hmac: String,
) -> Result<bool> {
    let (hash, expected) = (challenge_hmac.split_once('=')).unwrap_or((&challenge_hmac, ""));
    Ok(is_same(&hex::encode(signed.hmac(hash)?), expected))
}
