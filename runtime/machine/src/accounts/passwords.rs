//! `/etc/shadow`.

use saltern_policy::{Capability, Request};

use super::{change, valid_field};
use crate::process::Tools;
use crate::{Call, Error, Result};

const SHADOW: &str = "/etc/shadow";

/// One of a password's dates, in days since 1970, or periods, in days.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aging {
    /// When it was last changed.
    Changed,
    /// How long it must be kept.
    Minimum,
    /// How long it may be kept.
    Maximum,
    /// How long before then the user is warned.
    Warning,
    /// How long after then it still serves to set a new one.
    Inactive,
    /// When the account ends.
    Expires,
}

/// In the order of the file's fields, with the option of `chage` for each.
const AGING: [(Aging, &str); 6] = [
    (Aging::Changed, "--lastday"),
    (Aging::Minimum, "--mindays"),
    (Aging::Maximum, "--maxdays"),
    (Aging::Warning, "--warndays"),
    (Aging::Inactive, "--inactive"),
    (Aging::Expires, "--expiredate"),
];

/// A user's entry.
#[non_exhaustive]
pub struct Password {
    /// The hash.
    pub hash: String,
    /// The dates and periods that are set.
    pub aging: Vec<(Aging, i64)>,
}

/// A change to a password.
pub enum PasswordChange {
    /// Set this hash.
    Hash(String),
    /// Allow a login without one.
    Empty,
    /// Lock it.
    Lock,
    /// Unlock it.
    Unlock,
    /// Set a date or a period; -1 unsets it.
    Aging(Aging, i64),
}

/// A user's password, if it has an entry. Needs `user`.
pub fn find_password(call: &Call, name: &str) -> Result<Option<Password>> {
    call.check(&Request::name(Capability::User, name))?;
    let bytes = std::fs::read(SHADOW).map_err(|error| Error::io("read", SHADOW, error))?;
    let entry = |line: &str| {
        let mut fields = line.split(':');
        fields.next().filter(|own| *own == name)?;
        let hash = fields.next()?.to_owned();
        let aging = AGING
            .iter()
            .zip(fields)
            .filter_map(|((aging, _), days)| Some((*aging, days.parse().ok()?)));
        Some(Password {
            hash,
            aging: aging.collect(),
        })
    };
    Ok(String::from_utf8_lossy(&bytes).lines().find_map(entry))
}

/// Whether `hash` is one of the marks that stand for no password, and so is no secret.
fn is_mark(hash: &str) -> bool {
    ["", "x", "NP", "LK", "LOCKED", "locked"].contains(&hash.trim_matches(['!', '*']))
}

/// Changes a user's password. Needs `user`.
pub fn change_password(call: &Call, name: &str, how: &PasswordChange) -> Result<()> {
    let tools = Tools::new(call);
    let passwd = |flag| tools.tool("passwd").args([flag, name]);
    let (what, tool) = match how {
        // A recent chpasswd takes only hashes.
        PasswordChange::Hash(mark) if is_mark(mark) => (
            "set the password of",
            tools.tool("usermod").args(["--password", mark, name]),
        ),
        // On standard input, where no other user can see it.
        PasswordChange::Hash(hash) => {
            let line = format!("{name}:{}\n", valid_field("password's hash", hash)?);
            (
                "set the password of",
                tools.tool("chpasswd").args(["--encrypted"]).stdin(line),
            )
        }
        PasswordChange::Empty => ("empty the password of", passwd("-d")),
        PasswordChange::Lock => ("lock", passwd("-l")),
        PasswordChange::Unlock => ("unlock", passwd("-u")),
        PasswordChange::Aging(aging, days) => {
            let options = AGING
                .iter()
                .filter(|(own, _)| own == aging)
                .map(|(_, option)| format!("{option}={days}"));
            (
                "set the aging of",
                tools.tool("chage").args(options).args([name]),
            )
        }
    };
    change(call, Capability::User, name, what, &tool)
}
