//! The policy file that installing writes.

use std::path::{Path, PathBuf};

use saltern_policy::Policy;
use sha2::{Digest, Sha256};

use super::store::Installable;
use crate::error::{Error, Result};

pub(super) fn path<T: Installable>(config_dir: &Path, name: &str) -> PathBuf {
    config_dir.join(format!("policy.d/{}-{name}.yaml", T::NOUN))
}

/// The policy file that names this very module or library, and gives it what it asks for. It is known to parse.
pub fn text<T: Installable>(item: &T, signer: Option<&str>) -> Result<String> {
    let (noun, name, digest) = (T::NOUN, item.name(), item.digest());
    let mut body = format!("modules:\n  '{name}':\n    digest: {digest}\n");
    body.extend(item.asks().iter().map(|line| format!("    {line}\n")));
    // A file that does not parse would stop every job.
    Policy::parse([(Path::new("its grant"), body.as_bytes())]).map_err(|cause| {
        Error::Failed(format!(
            "{noun} {name} asks for something that a policy cannot say: {cause}"
        ))
    })?;
    body.extend(signer.map(|signer| format!("    signer: '{signer}'\n")));
    Ok(format!(
        "# Written by `saltern {noun} install`, which replaces it on an upgrade.\n# {}\n{}{body}",
        T::ADVICE,
        seal(&body)
    ))
}

/// Whether a file is still as [`text`] gave it.
pub(super) fn is_untouched(bytes: &[u8]) -> bool {
    let text = saltern_formats::text::decode(bytes).unwrap_or_default();
    let start = text.find("\nmodules:\n").map_or(0, |at| at + 1);
    let (head, body) = text.split_at(start);
    head.ends_with(&seal(body))
}

fn seal(body: &str) -> String {
    let checksum = format!("{:x}", Sha256::digest(body));
    format!("# Format 1, checksum {checksum:.16}\n")
}
