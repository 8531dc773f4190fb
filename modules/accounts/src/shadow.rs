//! The execution functions of `shadow`, and hashing a password.

use saltern_sdk::accounts::{self, Aging, Password, PasswordChange};
use saltern_sdk::{Args, Error, Map, Result, Value, choice, function, random};
use sha_crypt::{Sha256Params, Sha512Params, sha256_crypt_b64, sha512_crypt_b64};

use crate::{CHANGES_USER, READS};

/// Each date and period, with its key in `shadow.info` and its parameter in `user.present`.
pub const AGING: [(Aging, &str, &str); 6] = [
    (Aging::Changed, "lstchg", "date"),
    (Aging::Minimum, "min", "mindays"),
    (Aging::Maximum, "max", "maxdays"),
    (Aging::Warning, "warn", "warndays"),
    (Aging::Inactive, "inact", "inactdays"),
    (Aging::Expires, "expire", "expire"),
];

choice! {
    pub enum Algorithm { Sha512 = "sha512", Sha256 = "sha256" }
    unsupported "md5" | "blowfish" | "crypt"
}

/// The hash of `password`, with the algorithm and salt of `like` where that is a hash that we can
/// make. An unchanged password then has an unchanged hash.
pub fn hash_like(password: &str, like: &str) -> Result<String> {
    match Vec::from_iter(like.trim_start_matches('!').split('$'))[..] {
        ["", "5", salt, _] => gen_password(password.into(), Some(salt.into()), Algorithm::Sha256),
        ["", "6", salt, _] => gen_password(password.into(), Some(salt.into()), Algorithm::Sha512),
        _ => gen_password(password.into(), None, Algorithm::Sha512),
    }
}

/// A password's hash, for `/etc/shadow`.
#[function(name = "shadow.gen_password")]
fn gen_password(
    /// The password.
    password: String,
    /// The salt, of which 16 characters count. By default it is random.
    crypt_salt: Option<String>,
    /// The hash function.
    #[arg(default = "sha512")]
    algorithm: Algorithm,
) -> Result<String> {
    const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let fresh = || {
        random::bytes(16)
            .iter()
            .map(|byte| char::from(ALPHABET[usize::from(byte % 64)]))
            .collect()
    };
    let salt = crypt_salt.map_or_else(fresh, |salt| salt.chars().take(16).collect::<String>());
    let (password, bytes) = (password.as_bytes(), salt.as_bytes());
    let (id, hash) = match algorithm {
        Algorithm::Sha256 => (
            5,
            sha256_crypt_b64(password, bytes, &Sha256Params::default()),
        ),
        Algorithm::Sha512 => (
            6,
            sha512_crypt_b64(password, bytes, &Sha512Params::default()),
        ),
    };
    let hash =
        hash.map_err(|error| Error::Failed(format!("Cannot hash the password: {error:?}")))?;
    Ok(format!("${id}${salt}${hash}"))
}

/// What stands for no password.
#[function(name = "shadow.default_hash")]
pub fn default_hash() -> &'static str {
    "!"
}

/// Every user's name, sorted.
#[function(name = "shadow.list_users", needs(READS))]
fn list_users() -> Result<Vec<String>> {
    crate::user::list_users()
}

#[derive(Args)]
struct Named {
    /// The user.
    name: String,
}

/// A user's hash and aging. For an unknown user, every value is empty.
#[function(name = "shadow.info", needs(CHANGES_USER))]
fn info(args: Named) -> Result<Map> {
    Ok(describe(
        &args.name,
        accounts::find_password(&args.name)?.as_ref(),
    ))
}

pub fn describe(name: &str, password: Option<&Password>) -> Map {
    let field = |value: &dyn Fn(&Password) -> Value| password.map_or("".into(), value);
    let texts = [
        ("name", field(&|_| name.into())),
        ("passwd", field(&|it| it.hash.as_str().into())),
    ];
    let days = AGING.map(|(aging, key, _)| (key, field(&|it| it.days(aging).into())));
    texts
        .into_iter()
        .chain(days)
        .map(|(key, value)| (key.into(), value))
        .collect()
}

fn change(name: &str, how: PasswordChange) -> Result<bool> {
    accounts::change_password(name, &how).map(|()| true)
}

/// Sets a user's password.
#[function(name = "shadow.set_password", needs(CHANGES_USER))]
fn set_password(
    /// The user.
    name: String,
    /// The password's hash.
    password: String,
) -> Result<bool> {
    change(&name, PasswordChange::Hash(password))
}

/// Lets a user log in without a password.
#[function(name = "shadow.del_password", needs(CHANGES_USER))]
fn del_password(args: Named) -> Result<bool> {
    change(&args.name, PasswordChange::Empty)
}

/// Locks a user's password.
#[function(name = "shadow.lock_password", needs(CHANGES_USER))]
fn lock_password(args: Named) -> Result<bool> {
    change(&args.name, PasswordChange::Lock)
}

/// Unlocks a user's password.
#[function(name = "shadow.unlock_password", needs(CHANGES_USER))]
fn unlock_password(args: Named) -> Result<bool> {
    change(&args.name, PasswordChange::Unlock)
}

macro_rules! setters {
    ($($(#[doc = $doc:literal])+ $salt:literal $function:ident($days:ident) $aging:ident;)+) => {$(
        $(#[doc = $doc])+
        #[function(name = $salt, needs(CHANGES_USER))]
        fn $function(
            /// The user.
            name: String,
            /// In days; -1 unsets it.
            $days: i64,
        ) -> Result<bool> {
            change(&name, PasswordChange::Aging((Aging::$aging, $days)))
        }
    )+};
}

setters! {
    /// Sets when a password was last changed, counted from 1970.
    "shadow.set_date" set_date(date) Changed;
    /// Sets when an account ends, counted from 1970.
    "shadow.set_expire" set_expire(expire) Expires;
    /// Sets how long an expired password still serves to set a new one.
    "shadow.set_inactdays" set_inactdays(inactdays) Inactive;
    /// Sets how long a password may be kept.
    "shadow.set_maxdays" set_maxdays(maxdays) Maximum;
    /// Sets how long a password must be kept.
    "shadow.set_mindays" set_mindays(mindays) Minimum;
    /// Sets how long before a password expires the user is warned.
    "shadow.set_warndays" set_warndays(warndays) Warning;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected value is from `openssl passwd -5 -salt pepper secret`.
    #[test]
    fn a_hash_keeps_the_salt_and_algorithm_of_the_old_one() {
        assert_eq!(
            hash_like("secret", "!$5$pepper$old").unwrap(),
            "$5$pepper$2pAgbGpQiykh.M/nsGW0.I7Vms31DG4rMmvJxdszg10"
        );
    }
}
