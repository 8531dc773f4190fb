//! A folder in a tenant's `write` that does not exist yet.
//!
//! The kernel can only give a program what is there, and the folder above is not the tenant's. So the host
//! makes it, as a `file.directory` would, for a command that names it.

use std::collections::BTreeSet;
use std::path::Path;

use saltern_policy::{Capability, Request};

use crate::file::{self, Attributes};
use crate::process::Program;
use crate::{Call, Result};

/// What parts the paths in a line of the shell, or in an option.
const BETWEEN: &str = "'\"=;:|&<>()`";

/// What the shell would replace.
const EXPANDED: &[char] = &['*', '?', '[', '{', '$', '\\'];

/// Makes those that `program` names, for the tenant's user.
pub(in crate::process) fn make_named_folders(call: &Call, program: &Program) -> Result<()> {
    let Some(user) = call.tenant_user() else {
        return Ok(());
    };
    let text = match program {
        Program::Arguments(words) => words.join(" "),
        Program::Line { text, .. } => text.clone(),
        Program::Script {
            body, arguments, ..
        } => {
            format!(
                "{} {}",
                str::from_utf8(body).unwrap_or_default(),
                arguments.join(" ")
            )
        }
    };
    let attributes = Attributes {
        mode: None,
        user: Some(user.uid.to_string()),
        group: Some(user.gid.to_string()),
    };
    let author = call.to_author();
    let words = text.split(|it: char| it.is_whitespace() || BETWEEN.contains(it));
    let folders = words.flat_map(|word| call.grant().granted_folders(Path::new(word)));
    for folder in BTreeSet::from_iter(folders) {
        if !folder.to_string_lossy().contains(EXPANDED)
            && call.bounds_allow(&Request::path(Capability::Write, folder))
            && file::stat(&author, folder, false)?.is_none()
        {
            file::make_parents(&author, folder, &Attributes::default())?;
            file::make_directory(&author, folder, &attributes)?;
        }
    }
    Ok(())
}
