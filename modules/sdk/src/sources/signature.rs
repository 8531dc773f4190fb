//! Signatures on a source, and on its file of checksums.

use super::asymmetric::Bare;
use super::{Candidate, Checksum, cache, evict};
use crate::process::Command;
use crate::{
    Arg, Args, Content, Error, Needs, Result, ResultExt, Value, ValueExt, bail, choice, context,
    needs,
};

/// What [`Signatures`] needs.
pub const SIGNATURES: Needs = needs![
    source("{signature[]}", when = "signature"),
    source("{source_hash_sig[]}", when = "source_hash_sig"),
    source(
        "{signed_by_any[]}",
        "{signed_by_all[]}",
        when = "sig_backend"
    ),
    probe(
        "gpg",
        "--batch",
        "--no-auto-key-retrieve",
        "[--homedir=*]",
        "[--no-default-keyring]",
        "[--keyring=*]",
        "[--status-fd=1]",
        "[--verify|--decrypt]",
        "--",
        "**",
        when = "signature"
    ),
    probe(
        "gpg",
        "--batch",
        "--no-auto-key-retrieve",
        "[--homedir=*]",
        "[--no-default-keyring]",
        "[--keyring=*]",
        "[--status-fd=1]",
        "[--verify|--decrypt]",
        "--",
        "**",
        when = "source_hash_sig"
    ),
];

const FAILURE: &str = "The file's signature could not be verified";

choice! {
    /// What judges a signature.
    enum Backend { Gpg = "gpg", Asymmetric = "asymmetric" }
    unsupported _
}

/// Where something's signature is.
#[derive(Debug)]
enum Signature {
    Unwanted,
    Inline,
    Detached(Vec<String>),
}

impl Arg for Signature {
    const TYPE: &'static str = "bool or URL";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(true) => Ok(Self::Inline),
            urls if urls.is_true() => Vec::from_value(urls).map(Self::Detached),
            _ => Ok(Self::Unwanted),
        }
    }
}

/// Salt's arguments that ask for signatures.
#[derive(Args, Debug)]
pub struct Signatures {
    /// Demand a valid signature on the contents: `True` for one within them, or the URL of a detached one.
    signature: Signature,
    /// Likewise, on the file of checksums that `source_hash` names.
    source_hash_sig: Signature,
    /// Keys, of which one must have signed: fingerprints, or for `asymmetric` public keys or their URLs.
    signed_by_any: Vec<String>,
    /// Keys, all of which must have signed.
    signed_by_all: Vec<String>,
    /// The only keyring to use.
    keyring: Option<String>,
    /// GnuPG's folder, if not the user's own.
    gnupghome: Option<String>,
    /// The kind of signature: OpenPGP's by default, or a bare one by an RSA, EC or Edwards key.
    sig_backend: Option<Backend>,
}

impl Signatures {
    /// Whether the file of checksums must be signed.
    pub fn cover_checksums(&self) -> bool {
        !matches!(self.source_hash_sig, Signature::Unwanted)
    }

    /// Fails unless `content` has the signatures that `signature` asks for.
    pub fn check(&self, content: &Content) -> Result<()> {
        let names_signers = !self.signed_by_any.is_empty() || !self.signed_by_all.is_empty();
        match &self.signature {
            Signature::Unwanted if names_signers && !self.cover_checksums() => bail!(
                "'signed_by_any' and 'signed_by_all' need 'signature' or 'source_hash_sig', to say what is signed"
            ),
            Signature::Unwanted => Ok(()),
            signature => self.verify(signature, content),
        }
    }

    /// The same for what came from `source`, which then does not stay in the cache either.
    pub fn check_fetched(&self, source: Candidate, content: &Content) -> Result<()> {
        self.check(content).inspect_err(|_| discard(source.url))
    }

    /// As [`Candidate::checksum`], from a file with the signatures that `source_hash_sig` asks for.
    pub fn checksum(&self, source: Candidate, destination: &str) -> Result<Option<Checksum>> {
        if self.cover_checksums() && !source.hash.is_some_and(super::is_listing) {
            bail!(
                "'source_hash_sig' needs a 'source_hash' that is the URL of a file of checksums, and no 'skip_verify'"
            );
        }
        let trusted = |listing: Content| match &self.source_hash_sig {
            Signature::Unwanted => Ok(listing),
            // Anyone can add lines around those that are signed.
            Signature::Inline => self
                .verify(&Signature::Inline, &listing)
                .and_then(|()| {
                    self.gpg()
                        .args(["--decrypt", "--", "-"])
                        .stdin_content(&listing)
                        .output()
                })
                .and_then(|signed| Content::from_bytes(&signed.stdout)),
            detached => self.verify(detached, &listing).map(|()| listing),
        };
        source.checksum_from(destination, |listing| {
            trusted(listing).inspect_err(|_| source.hash.into_iter().for_each(discard))
        })
    }

    fn gpg<'a>(&self) -> Command<'a> {
        let only = |keyring| {
            [
                "--no-default-keyring".into(),
                format!("--keyring={keyring}"),
            ]
        };
        Command::new("gpg")
            .args(["--batch", "--no-auto-key-retrieve"])
            .args(
                self.gnupghome
                    .iter()
                    .map(|home| format!("--homedir={home}")),
            )
            .args(self.keyring.iter().flat_map(only))
    }

    fn verify(&self, signature: &Signature, content: &Content) -> Result<()> {
        let verdict = match (self.sig_backend, signature) {
            (Some(Backend::Asymmetric), Signature::Detached(urls)) => {
                self.verify_bare(urls, content)
            }
            (Some(Backend::Asymmetric), _) => {
                bail!("An asymmetric signature is not within its file: give its URL, not True")
            }
            _ => self.verify_openpgp(signature, content),
        };
        if let (Err(_), Signature::Detached(urls)) = (&verdict, signature) {
            urls.iter().for_each(|url| discard(url));
        }
        verdict
    }

    fn verify_bare(&self, urls: &[String], content: &Content) -> Result<()> {
        if self.signed_by_any.is_empty() && self.signed_by_all.is_empty() {
            bail!("{FAILURE}: Give the signers' public keys as 'signed_by_any' or 'signed_by_all'");
        }
        let signatures = Bare::load(urls)?;
        for (index, key) in self.signed_by_all.iter().enumerate() {
            if !signatures.include(key, content).context(FAILURE)? {
                bail!(
                    "{FAILURE}: Key {} of signed_by_all provided no valid signature",
                    index + 1
                );
            }
        }
        let mut faults = String::new();
        for key in &self.signed_by_any {
            match signatures.include(key, content) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(denial @ Error::Denied(_)) => return Err(denial),
                // Another of them may still have signed.
                Err(fault) => faults.extend(["\n", fault.message()]),
            }
        }
        if !self.signed_by_any.is_empty() {
            bail!(
                "{FAILURE}: None of the public keys listed in signed_by_any provided a valid signature{faults}"
            );
        }
        Ok(())
    }

    fn verify_openpgp(&self, signature: &Signature, content: &Content) -> Result<()> {
        let mut files = vec![None];
        if let Signature::Detached(urls) = signature {
            let cached = |url: &String| {
                let missing =
                    || format!("Detached signature file {} not found", super::redact(url));
                Ok(Some(cache(url, None).optional()?.ok_or_else(missing)?))
            };
            files = urls.iter().map(cached).collect::<Result<_>>()?;
        }
        let (mut signers, mut said) = (Vec::new(), String::new());
        for file in files {
            let verify = self.gpg().args(["--status-fd=1", "--verify", "--"]);
            let output = verify.args(file).arg("-").stdin_content(content).output()?;
            signers.extend(good_signers(&output.stdout_text()));
            said.extend(["\n", &output.stderr_text()]);
        }
        let has_signed = |key: &String| signers.contains(&key.replace(' ', "").to_uppercase());
        if signers.is_empty() {
            bail!("{FAILURE}: The signature could not be verified.{said}");
        }
        let has_one = self.signed_by_any.is_empty() || self.signed_by_any.iter().any(has_signed);
        if !has_one || !self.signed_by_all.iter().all(has_signed) {
            bail!(
                "{FAILURE}: Not all requirements for signed_by_any and signed_by_all were fulfilled.{said}"
            );
        }
        Ok(())
    }
}

/// Takes a download that is not to be trusted out of the cache, where other states would find it.
fn discard(url: &str) {
    if Candidate::new(url, None).is_remote() && !context::is_test() {
        // The refusal matters more than a failure to tidy up after it.
        _ = evict(url);
    }
}

/// The fingerprints of the keys, and of their primary keys, whose signatures gpg's status lines call
/// good. An expired or revoked key's is valid, but not good.
fn good_signers(status: &str) -> Vec<String> {
    let (mut signers, mut is_good) = (Vec::new(), false);
    for line in status
        .lines()
        .filter_map(|line| line.strip_prefix("[GNUPG:] "))
    {
        match Vec::from_iter(line.split(' '))[..] {
            ["NEWSIG", ..] => is_good = false,
            ["GOODSIG", ..] => is_good = true,
            ["VALIDSIG", key, .., primary] if is_good => {
                signers.extend([key.into(), primary.into()])
            }
            _ => {}
        }
    }
    signers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expired_key_has_not_signed() {
        let status = [
            "NEWSIG",
            "GOODSIG 1 a",
            "VALIDSIG A 0 B",
            "NEWSIG",
            "EXPKEYSIG 2 b",
            "VALIDSIG C 0 D",
        ];
        let status = status.map(|line| format!("[GNUPG:] {line}\n")).concat();
        assert_eq!(good_signers(&status), ["A", "B"]);
    }
}
