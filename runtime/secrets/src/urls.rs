//! The credentials that a URL carries: before its host, or in its query.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::Span;
use crate::mask::replaced;
use crate::names::{self, Name};
use crate::shapes::{is_random, is_telling};

/// The credentials of one URL.
pub(crate) struct Credentials {
    /// All that stands before the `@`, if that may be secret.
    pub(crate) login: Option<Span>,
    /// The password, or a token in place of the user.
    pub(crate) password: Option<Span>,
    /// The values of parameters such as `token`.
    pub(crate) parameters: Vec<Span>,
}

/// The credentials of each URL in `bytes`.
pub(crate) fn credentials(bytes: &[u8]) -> impl Iterator<Item = Credentials> {
    static SEPARATOR: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"://"));
    SEPARATOR.find_iter(bytes).map(|at| {
        let start = at + b"://".len();
        let rest = &bytes[start..bytes.len().min(start + 4096)];
        // In a state's key, `_|-` follows the name.
        let url = until(rest, |byte| {
            byte.is_ascii_whitespace() || b"\"'|".contains(&byte)
        });
        let url = match rest[url.len()..].starts_with(b"|-") {
            true => url.strip_suffix(b"_").unwrap_or(url),
            false => url,
        };
        let server = until(url, |byte| byte == b'/');
        let login = memchr::memrchr(b'@', server).map(|end| &server[..end]);
        let password = login.and_then(|login| match memchr::memchr(b':', login) {
            Some(colon) if is_token(&login[..colon]) => Some(start..start + login.len()),
            Some(colon) => Some(start + colon + 1..start + login.len()),
            None => is_token(login).then(|| start..start + login.len()),
        });
        // On the web, a user's name alone is often a token.
        let is_web = bytes[..at].ends_with(b"http") || bytes[..at].ends_with(b"https");
        Credentials {
            login: (login.filter(|_| is_web || password.is_some()))
                .map(|it| start..start + it.len()),
            password: password.filter(|span| !span.is_empty()),
            parameters: parameters(url, start),
        }
    })
}

/// A URL for a message, with `<redacted>` for its user and password.
pub fn without_login(url: &str) -> Cow<'_, str> {
    let logins = credentials(url.as_bytes()).filter_map(|url| url.login);
    replaced(url, logins.collect(), "<redacted>")
}

/// Where the passwords and tokens of the URLs in `bytes` are.
pub(crate) fn secrets(bytes: &[u8]) -> impl Iterator<Item = Span> {
    credentials(bytes).flat_map(|url| url.password.into_iter().chain(url.parameters))
}

fn parameters(url: &[u8], offset: usize) -> Vec<Span> {
    let parameter = |sign: usize| {
        let pair = until(&url[sign + 1..], |byte| b"&#".contains(&byte));
        let (name, value) = str::from_utf8(pair).ok()?.split_once('=')?;
        let is_signature = name == "sig" || name.to_lowercase().ends_with("signature");
        let is_secret = match names::judge(name) {
            Name::Credential => !value.is_empty(),
            Name::Doubtful => is_token(value.as_bytes()),
            _ => is_signature && is_token(value.as_bytes()),
        };
        let end = offset + sign + 1 + pair.len();
        is_secret.then(|| end - value.len()..end)
    };
    memchr::memchr2_iter(b'?', b'&', url)
        .filter_map(parameter)
        .collect()
}

fn is_token(bytes: &[u8]) -> bool {
    str::from_utf8(bytes)
        .is_ok_and(|text| is_random(text) || (text.len() >= 16 && is_telling(text)))
}

fn until(bytes: &[u8], ends: impl Fn(u8) -> bool) -> &[u8] {
    bytes.split(|&byte| ends(byte)).next().unwrap_or_default()
}
