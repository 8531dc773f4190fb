//! Verifying a minisign signature with the policy's `signers`.

use std::io::Cursor;

use minisign::{PublicKey, SignatureBox};
use saltern_policy::Policy;

/// A good signature.
pub(crate) struct Signed {
    /// The key's name in the policy.
    pub(crate) signer: String,
    /// The trusted comment, which is signed too.
    pub(crate) comment: String,
}

/// Who signed `bytes`, if one of the policy's keys made `signature`. It is an error if that key
/// signed other bytes.
pub(crate) fn verify(
    bytes: &[u8],
    signature: &str,
    policy: &Policy,
) -> Result<Option<Signed>, String> {
    let damaged = |error| format!("its signature is damaged: {error}");
    let signature = SignatureBox::from_string(signature).map_err(damaged)?;
    for (name, key) in policy.signers() {
        let key = PublicKey::from_base64(key).map_err(|error| {
            format!("signers.{name} in the policy is not a minisign key: {error}")
        })?;
        if key.keynum() == signature.keynum() {
            minisign::verify(&key, &signature, Cursor::new(bytes), true, false, false)
                .map_err(|_| format!("it has changed since {name} signed it. Get a fresh copy"))?;
            return Ok(Some(Signed {
                signer: name.to_owned(),
                comment: signature.trusted_comment().map_err(damaged)?,
            }));
        }
    }
    Ok(None)
}
