//! A public key as Salt handles it: as text.

use openssl::hash::hash;

use crate::error::{Error, Result};
use crate::native::message_digest;

/// A public key in PEM form. Its line ends, a byte order mark and blanks around it make no difference.
#[derive(Clone, Debug)]
pub struct PublicPem {
    lines: Vec<String>,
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

    /// Salt's `key.finger`, under the option `hash_type`. Up to Salt 3007, `salt-key` prints the same.
    pub fn fingerprint(&self, hash_type: &str) -> Result<String> {
        let inner = self.lines.get(1..self.lines.len().saturating_sub(1));
        digest(&(inner.unwrap_or_default().join("\n") + "\n"), hash_type)
    }

    /// What the `salt-key` of Salt 3008 prints for a minion's key: it hashes all of the text.
    pub fn whole_fingerprint(&self, hash_type: &str) -> Result<String> {
        digest(&self.text(), hash_type)
    }

    /// Whether any release's `salt-key` prints `wanted` for it. A master's own key has a final newline.
    pub fn has_fingerprint(&self, hash_type: &str, wanted: &str) -> bool {
        let forms = [
            self.fingerprint(hash_type),
            self.whole_fingerprint(hash_type),
            digest(&(self.text() + "\n"), hash_type),
        ];
        forms.iter().flatten().any(|form| form == wanted)
    }
}

fn digest(text: &str, hash_type: &str) -> Result<String> {
    let digest = hash(message_digest(hash_type)?, text.as_bytes()).map_err(Error::failed)?;
    let pairs: Vec<_> = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(pairs.join(":"))
}
