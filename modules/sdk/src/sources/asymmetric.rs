//! The signatures and keys of `sig_backend: asymmetric`.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{fetch, redact};
use crate::{Content, Result, ResultExt, x509};

/// Signatures that do not say who made them.
pub(super) struct Bare(Vec<Vec<u8>>);

impl Bare {
    /// Each item is a signature in base64, or says where one is.
    pub(super) fn load(items: &[String]) -> Result<Self> {
        let load = |item: &String| match BASE64_STANDARD.decode(item) {
            // Base64 may start with a slash too.
            Ok(bytes) if !is_place(item) || fetch(item, None).is_err() && bytes.len() >= 64 => {
                Ok(bytes)
            }
            _ => bytes_of(item).context("Cannot read a signature"),
        };
        items.iter().map(load).collect::<Result<_>>().map(Self)
    }

    /// Whether one is by `key`, which is a public key or a certificate, or says where one is.
    pub(super) fn include(&self, key: &str, content: &Content) -> Result<bool> {
        let signer = bytes_of(key)?;
        let shown = if is_place(key) {
            redact(key)
        } else {
            "that was given as text".into()
        };
        for signature in &self.0 {
            if x509::verify_detached(content, signature, &signer)
                .context(format_args!("Cannot use the key {shown}"))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn is_place(text: &str) -> bool {
    !text.contains('\n') && (text.starts_with('/') || text.contains("://"))
}

/// What is at a path or URL, or else the text itself. Either may be in base64.
fn bytes_of(text: &str) -> Result<Vec<u8>> {
    let bytes = match is_place(text) {
        true => fetch(text, None)?.content.to_bytes()?,
        false => text.into(),
    };
    let mut compact = bytes.clone();
    compact.retain(|byte| !byte.is_ascii_whitespace());
    Ok(BASE64_STANDARD.decode(compact).unwrap_or(bytes))
}
