//! `file.decode`.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use saltern_sdk::content::Algorithm;
use saltern_sdk::file::{self, WriteOptions};
use saltern_sdk::{Arg, Bytes, Content, Outcome, Result, ResultExt, bail, choice, context, state};

use crate::args::{Word, absolute};

choice! {
    /// How the data is encoded.
    enum Kind { Base64 = "base64" }
}

/// Keeps a file whose contents are given in base64.
#[state(needs(write("{name}"), pillar("{contents_pillar}")))]
fn decode(
    /// The file's path.
    name: String,
    /// The contents, encoded.
    encoded_data: Word,
    /// The pillar key that holds them, instead.
    contents_pillar: Word,
    /// The encoding.
    #[arg(name = "encoding_type", default = "base64")]
    _kind: Kind,
    /// The hash function for the digests in `changes`.
    #[arg(default = "md5")]
    checksum: Algorithm,
) -> Result<Outcome> {
    let path = absolute(&name)?;
    let mut encoded = match (encoded_data.0, contents_pillar.get()) {
        (None, None) => bail!("Specify either the 'encoded_data' or 'contents_pillar' argument."),
        (Some(_), Some(_)) => {
            bail!("Specify only one 'encoded_data' or 'contents_pillar' argument.")
        }
        (Some(data), None) => data.into_bytes(),
        (None, Some(key)) => {
            Bytes::from_value(context::pillar(key)?.ok_or("Pillar data not found.")?)?.0
        }
    };
    encoded.retain(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
    let bytes = BASE64_STANDARD_NO_PAD
        .decode(encoded)
        .map_err(|cause| format!("The data is not base64: {cause}"))?;
    let new = Content::from_bytes(&bytes)?;
    let old = file::open(&path).optional()?;
    if old.as_ref().map(|old| old.equals(&new)).transpose()? == Some(true) {
        return Outcome::succeeded("File is in the correct state.").protecting(&path, false);
    }

    let old_digest = old.map(|old| old.hash(checksum)).transpose()?;
    let outcome = if context::is_test() {
        file::plan_write(&path, &new, &WriteOptions::default())?;
        Outcome::pending("File is set to be updated.")
    } else {
        file::write(&path, &new, &WriteOptions::default())?;
        Outcome::succeeded("File was updated.")
    };
    // Salt predicts no digests for a new file.
    if old_digest.is_none() && context::is_test() {
        return Ok(outcome);
    }
    Ok(outcome
        .change("old", old_digest)
        .change("new", new.hash(checksum)?))
}
