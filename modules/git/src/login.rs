//! The login for an HTTP remote, which git gets for one command and never saves.

use saltern_sdk::process::Command;
use saltern_sdk::{Args, Error, Needs, Result, bail, needs};

/// What [`Login`] needs.
pub const LOGIN: Needs = needs![environment("GIT_CONFIG_PARAMETERS")];

/// Answers git from the settings in its environment, so that the password is no program's argument.
const HELPER: &str = "!f() { git config --get-all saltern.login; }; f";

/// The login for an HTTPS remote.
#[derive(Args)]
pub struct Login {
    /// A user or a token. As a login in the URL, it is not saved in the clone.
    https_user: Option<String>,
    /// That user's password.
    https_pass: Option<String>,
}

/// An HTTP URL, taken apart.
struct Parts<'a> {
    scheme: &'a str,
    login: Option<&'a str>,
    server: &'a str,
    path: &'a str,
}

impl<'a> Parts<'a> {
    fn of(url: &'a str) -> Option<Self> {
        let (scheme @ ("http" | "https"), rest) = url.split_once("://")? else {
            return None;
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let split = authority.rsplit_once('@');
        Some(Self {
            scheme,
            login: split.map(|(login, _)| login),
            server: split.map_or(authority, |(_, server)| server),
            path,
        })
    }
}

/// `url` without a login, as the filter `nologin` gives it.
pub fn without_login(url: &str) -> String {
    Parts::of(url).map_or_else(
        || url.to_owned(),
        |it| format!("{}://{}{}", it.scheme, it.server, it.path),
    )
}

impl Login {
    /// Whether the arguments give one.
    pub fn is_given(&self) -> bool {
        self.https_user.is_some() || self.https_pass.is_some()
    }

    /// Whether there is one for `url`, in the arguments or in the URL itself.
    pub fn exists_for(&self, url: &str) -> Result<bool> {
        Ok(self.settings(url)?.is_some())
    }

    /// Has a command offer it to the server of `url`, and to no other.
    pub fn offer(&self, url: &str, command: Command<'static>) -> Result<Command<'static>> {
        let Some(settings) = self.settings(url)? else {
            return Ok(command);
        };
        let quote = |setting: &String| format!("'{}'", setting.replace('\'', r"'\''"));
        let quoted: Vec<_> = settings.iter().map(quote).collect();
        Ok(command.env("GIT_CONFIG_PARAMETERS", quoted.join(" ")))
    }

    fn settings(&self, url: &str) -> Result<Option<Vec<String>>> {
        let parts = Parts::of(url);
        let (user, password) = match (&self.https_user, &self.https_pass) {
            (None, Some(_)) => bail!("https_pass needs https_user"),
            (Some(_), _) if !url.starts_with("https://") => {
                bail!("Basic Auth only supported for HTTPS")
            }
            (Some(user), password) => (user.as_str(), password.as_deref()),
            (None, None) => match parts.as_ref().and_then(|parts| parts.login) {
                Some(login) => (login.split_once(':'))
                    .map_or((login, None), |(user, password)| (user, Some(password))),
                None => return Ok(None),
            },
        };
        let Some(Parts { scheme, server, .. }) = parts else {
            return Ok(None);
        };
        let Some(password) = password else {
            // The user's own helpers may know the password, or the server may want none.
            let user = escape(user);
            let rewrite = format!("url.{scheme}://{user}@{server}/.insteadOf={scheme}://{server}/");
            return Ok(Some(vec![rewrite]));
        };
        let key = format!("credential.{scheme}://{server}.helper");
        Ok(Some(vec![
            // This drops the user's own helpers, which would store the password.
            format!("{key}="),
            format!("{key}={HELPER}"),
            format!("saltern.login=username={}", unescape(user)?),
            format!("saltern.login=password={}", unescape(password)?),
        ]))
    }
}

/// Escapes what would end a URL's login, or a setting's name, early.
fn escape(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '\0'..=' ' | '/' | '@' | '?' | '#' | '=' => format!("%{:02X}", u32::from(c)),
        _ => c.to_string(),
    });
    escaped.collect()
}

/// Reads `%40` as git does in a URL, since Salt has people escape by hand. Any other `%` stays.
fn unescape(text: &str) -> Result<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = (piece.get(..2)).filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    let text = String::from_utf8(bytes).ok();
    text.filter(|text| !text.contains(['\n', '\r', '\0'])).ok_or_else(|| {
        Error::failed(
            "The login has a line break, or a % that escapes no text. Write a % of its own as %25",
        )
    })
}
