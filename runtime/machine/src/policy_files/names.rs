//! Which names are the policy's, which are mistakes, and which are neither.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// What lies beside `policy.d` only if someone meant it for the policy.
pub(super) const NEAR_MISSES: [&str; 9] = [
    "policy",
    "policy.yaml",
    "policy.yml",
    "policy.conf",
    "policy.json",
    "policy.sls",
    "policy.d.yaml",
    "policies.d",
    "policies.yaml",
];

const ENDING: &[u8] = b".yaml";

/// How the names begin that Emacs, macOS and Saltern make from a file's own, ending and all.
const TEMPORARY: [&[u8]; 3] = [b".#", b"._", b".saltern-"];

/// What something in `policy.d` is.
pub(super) enum Role {
    Policy,
    /// A backup, a note, or a program's own hidden file.
    Bystander,
    /// It may hold bounds that nothing would read. The text is the fix.
    Misnamed(&'static str),
}

impl Role {
    /// `is_there` says whether the folder has something of another name.
    pub fn of(name: &OsStr, is_folder: bool, is_there: impl Fn(&OsStr) -> bool) -> Self {
        let name = name.as_bytes();
        let is_yaml = name.ends_with(ENDING);
        if name.starts_with(b".") {
            let is_temporary = TEMPORARY.iter().any(|start| name.starts_with(start));
            return match is_yaml && !is_temporary {
                true => Self::Misnamed("give it a name that does not start with a dot"),
                false => Self::Bystander,
            };
        }
        // As `site.yaml~`, `#site.yaml#` and `site.yaml.dpkg-old` are of `site.yaml`.
        let is_backup = || {
            let name = name.strip_prefix(b"#").unwrap_or(name);
            let mut ends = memchr::memmem::find_iter(name, ENDING).map(|at| at + ENDING.len());
            ends.any(|end| is_there(OsStr::from_bytes(&name[..end])))
        };
        if is_folder {
            Self::Misnamed("it is a folder. Move its files up, and remove it")
        } else if is_yaml {
            Self::Policy
        } else if is_backup() || name.starts_with(b"README") {
            Self::Bystander
        } else {
            Self::Misnamed("rename it to end in .yaml, or move it out of the folder")
        }
    }
}
