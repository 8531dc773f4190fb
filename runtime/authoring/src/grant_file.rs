//! The policy file that installing a module writes.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use saltern_minion::ModuleFile;
use saltern_policy::Policy;
use sha2::{Digest, Sha256};

const NOTICE: &str = "\
# Written by `saltern module install`, which replaces it on an upgrade.
# To keep a grant of your own, give this file another name before you edit it.
";

pub(crate) fn path(config_dir: &Path, name: &str) -> PathBuf {
    config_dir.join(format!("policy.d/module-{name}.yaml"))
}

/// The text that gives this very module what it asks for. It is known to parse.
pub(crate) fn text(module: &ModuleFile, signer: Option<&str>) -> Result<String> {
    let name = &module.manifest().name;
    let mut body = format!("modules:\n  '{name}':\n    digest: {}\n", module.digest());
    for (key, list) in module.manifest().grant() {
        writeln!(body, "    {key}: {list}")?;
    }
    // A file that does not parse would stop every job.
    Policy::parse([(Path::new("its grant"), body.as_bytes())])
        .with_context(|| format!("module {name} asks for something that a policy cannot say"))?;
    if let Some(signer) = signer {
        writeln!(body, "    signer: '{signer}'")?;
    }
    Ok(format!("{NOTICE}{}{body}", seal(&body)))
}

/// Whether `text` is still as [`text`] gave it.
pub(crate) fn is_untouched(text: &str) -> bool {
    let start = text.find("\nmodules:\n").map_or(0, |at| at + 1);
    let (head, body) = text.split_at(start);
    head.ends_with(&seal(body))
}

fn seal(body: &str) -> String {
    let checksum = format!("{:x}", Sha256::digest(body));
    format!("# Format 1, checksum {checksum:.16}\n")
}
