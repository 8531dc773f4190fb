//! The password that `user.present` asks for, and the steps to it.

use saltern_sdk::accounts::{self, Password, PasswordChange};
use saltern_sdk::{Args, Map, Result, Value};

use crate::shadow;

/// What a report shows in place of a hash.
pub const REDACTED: &str = "XXX-REDACTED-XXX";

/// A password, its lock and its aging.
#[derive(Args)]
pub struct Wanted {
    /// The password's hash.
    password: Option<String>,
    /// `password` is the password itself, to be hashed.
    hash_password: bool,
    /// Set the password even if the user has one.
    #[arg(default = true)]
    enforce_password: bool,
    /// Let the user log in without a password.
    empty_password: bool,
    /// Lock or unlock the password.
    password_lock: Option<bool>,
    /// When the password was last changed, in days since 1970.
    date: Option<i64>,
    /// The days that a password must be kept.
    mindays: Option<i64>,
    /// The days that it may be kept.
    maxdays: Option<i64>,
    /// The days before then on which the user is warned.
    warndays: Option<i64>,
    /// The days after then on which it still serves to set a new one.
    inactdays: Option<i64>,
    /// When the account ends, in days since 1970.
    expire: Option<i64>,
}

impl Wanted {
    /// The steps to the wanted password, each named in `summary`. Only root can read the old one,
    /// so it is left alone unless something about it is asked for.
    pub fn plan(&self, user: &str, summary: &mut Map, is_new: bool) -> Result<Vec<PasswordChange>> {
        let days = [
            self.date,
            self.mindays,
            self.maxdays,
            self.warndays,
            self.inactdays,
            self.expire,
        ];
        let password = self
            .password
            .as_ref()
            .filter(|text| !text.is_empty() && !self.empty_password);
        if password.is_none()
            && !self.empty_password
            && self.password_lock.is_none()
            && days == [None; 6]
        {
            return Ok(Vec::new());
        }
        let old = accounts::find_password(user)?;
        let old = old.unwrap_or(Password {
            hash: shadow::default_hash().into(),
            aging: Vec::new(),
        });
        let (mut steps, mut hash) = (Vec::new(), old.hash.clone());
        let mut step = |key: &str, shown: Value, change| {
            summary.insert(key.into(), shown);
            steps.push(change);
        };
        // Red Hat's tools write `!!` where others write `!`.
        let has_none = is_new || matches!(&*old.hash, "!" | "!!");
        if let Some(password) = password.filter(|_| self.enforce_password || has_none) {
            let wanted = if self.hash_password {
                shadow::hash_like(password, &old.hash)?
            } else {
                password.clone()
            };
            let is_locked_copy = self.password_lock.is_some()
                && ["!", "!!"]
                    .iter()
                    .any(|lock| old.hash.strip_prefix(lock) == Some(&wanted));
            if wanted != old.hash && !is_locked_copy {
                hash.clone_from(&wanted);
                step("passwd", REDACTED.into(), PasswordChange::Hash(wanted));
            }
        }
        if self.empty_password && !hash.is_empty() {
            hash.clear();
            step("empty_password", true.into(), PasswordChange::Empty);
        }
        if let Some(lock) = self
            .password_lock
            .filter(|lock| *lock != hash.starts_with('!'))
        {
            step(
                "password_lock",
                lock.into(),
                if lock {
                    PasswordChange::Lock
                } else {
                    PasswordChange::Unlock
                },
            );
        }
        for ((aging, _, key), wanted) in shadow::AGING.into_iter().zip(days) {
            if let Some(wanted) =
                wanted.filter(|days| (is_new && *days != 0) || *days != old.days(aging))
            {
                step(key, wanted.into(), PasswordChange::Aging((aging, wanted)));
            }
        }
        Ok(steps)
    }
}
