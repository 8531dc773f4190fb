//! A public key as Salt handles it: as text.

use openssl::hash::{MessageDigest, hash};
use saltern_machine::Algorithm;

use crate::error::{Error, Result};

/// A public key in PEM form. Its line ends, a byte order mark and blanks around it make no difference.
#[derive(Clone, Debug)]
pub struct PublicPem {
    lines: Vec<String>,
}

/// What a fingerprint is the digest of. Releases of `salt-key` differ.
#[derive(Clone, Copy, Debug)]
pub enum Fingerprint {
    /// The lines between the first and the last: `salt-key` before 3008, and Salt's own `key.finger`.
    Inner,
    /// All of the text: `salt-key -f` of 3008, for a minion's key.
    OfMinion,
    /// All of it, and a final newline: `salt-key -F` of 3008, for the master's own key.
    OfMaster,
}

impl PublicPem {
    /// From the bytes of a file or a message. It does not check that they are a key.
    pub fn new(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']);
        let lines = lines.map(str::trim).filter(|line| !line.is_empty());
        Self {
            lines: lines.map(Into::into).collect(),
        }
    }

    /// The text as a master compares it, with no final newline.
    pub fn text(&self) -> String {
        self.lines.join("\n")
    }

    /// Its fingerprint, under the option `hash_type`.
    pub fn fingerprint(&self, form: Fingerprint, hash_type: &str) -> Result<String> {
        let inner = self.lines.get(1..self.lines.len().saturating_sub(1));
        let text = match form {
            Fingerprint::Inner => inner.unwrap_or_default().join("\n") + "\n",
            Fingerprint::OfMinion => self.text(),
            Fingerprint::OfMaster => self.text() + "\n",
        };
        digest(&text, hash_type)
    }

    /// For a message: its fingerprint in `form`, and the one that an older `salt-key` prints.
    pub fn fingerprints(&self, form: Fingerprint, hash_type: &str) -> Result<String> {
        let new = self.fingerprint(form, hash_type)?;
        let old = self.fingerprint(Fingerprint::Inner, hash_type)?;
        Ok(format!("{new} (before Salt 3008, {old})"))
    }

    /// Whether any release's `salt-key` prints `wanted` for it.
    pub fn has_fingerprint(&self, hash_type: &str, wanted: &str) -> bool {
        use Fingerprint::{Inner, OfMaster, OfMinion};
        let forms = [Inner, OfMinion, OfMaster].map(|form| self.fingerprint(form, hash_type));
        forms.iter().flatten().any(|form| form == wanted)
    }
}

fn digest(text: &str, hash_type: &str) -> Result<String> {
    let digest = hash(message_digest(hash_type)?, text.as_bytes()).map_err(Error::failed)?;
    let pairs: Vec<_> = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(pairs.join(":"))
}

/// The hash that Salt knows by `name`.
fn message_digest(name: &str) -> Result<MessageDigest> {
    let known = MessageDigest::from_name(&name.parse::<Algorithm>()?.to_string());
    known.ok_or_else(|| Error::Failed(format!("This machine's OpenSSL has no hash {name}")))
}
