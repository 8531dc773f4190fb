//! What the system's own files say of accounts.

use saltern_sdk::{Error, Needs, Result, bail, file, needs};

const LOGIN_DEFS: &str = "/etc/login.defs";

/// What [`home_mode`] needs.
pub const HOME_MODE: Needs = needs![read("/etc/login.defs")];
/// What [`Table::has`] needs.
pub const LOCAL: Needs = needs![read("/etc/passwd", "/etc/group", when = "local")];

fn read(path: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&file::read(path)?.unwrap_or_default()).into())
}

/// The mode that `useradd` gives a home folder.
pub fn home_mode() -> Result<u32> {
    let text = match read(LOGIN_DEFS) {
        // The policy hides the system's choice, which may be the narrowest.
        Err(Error::Denied(_)) => return Ok(0o700),
        text => text?,
    };
    let setting = |key: &str| {
        text.lines().rev().find_map(|line| {
            let mut words = line.split_whitespace();
            words.next().filter(|own| *own == key)?;
            let value = words.next()?.trim_matches('"');
            let radix = if value.starts_with('0') { 8 } else { 10 };
            u32::from_str_radix(value, radix).ok()
        })
    };
    Ok(setting("HOME_MODE").unwrap_or_else(|| 0o777 & !setting("UMASK").unwrap_or(0o022)))
}

/// A file of the accounts that are the machine's own, and no directory's.
#[derive(Clone, Copy)]
pub struct Table(&'static str);

pub const USERS: Table = Table("/etc/passwd");
pub const GROUPS: Table = Table("/etc/group");

impl Table {
    pub fn has(self, name: &str) -> Result<bool> {
        Ok(read(self.0)?
            .lines()
            .any(|line| line.split(':').next() == Some(name)))
    }

    /// For `local`, of an account that exists. shadow's tools add none beside a directory's.
    pub fn require(self, name: &str) -> Result<()> {
        if !self.has(name)? {
            bail!(
                "{name} comes from a directory service, and adding it to {} too is not supported. Nothing was changed.",
                self.0
            );
        }
        Ok(())
    }
}
