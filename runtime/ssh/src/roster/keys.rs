//! The keys of a roster's entry. Each value is checked here, so that none can pass for an option of
//! `ssh` or for a shell's syntax. No message quotes a value, which may be a password.

use std::time::Duration;

use saltern_pattern::nearest;
use saltern_value::{Dict, Value};

use crate::master::expand;
use crate::{Foreign, Host, Keepalive, Password};

/// What a value must be, as the end of a sentence that starts with its key.
type Checked<T> = Result<T, &'static str>;

type Setter = fn(&mut Draft, &Value) -> Checked<()>;

/// Fills a field of the draft with what a function makes of the value.
macro_rules! set {
    ($($field:ident).+, $read:expr) => {
        |draft, value| $read(value).map(|it| draft.$($field).+ = it)
    };
}

const KEYS: &[(&str, Setter)] = &[
    ("host", set!(address, text)),
    ("user", set!(host.user, user)),
    ("port", set!(host.port, port)),
    ("passwd", set!(host.passwd, password)),
    ("priv", set!(host.private_key, private_key)),
    ("priv_passwd", set!(host.priv_passwd, password)),
    ("identities_only", set!(host.identities_only, flag)),
    ("timeout", set!(host.timeout, seconds)),
    ("keepalive", set!(keeps_alive, flag)),
    ("keepalive_interval", set!(keepalive.interval, count)),
    ("keepalive_count_max", set!(keepalive.count_max, count)),
    (
        "remote_port_forwards",
        set!(host.remote_port_forwards, forwards),
    ),
    // `ssh` takes the first value that it is given for an option.
    ("ssh_options", |draft, value| {
        draft.host.ssh_options.splice(..0, ssh_options(value)?);
        Ok(())
    }),
    ("sudo", set!(host.sudo, flag)),
    ("sudo_user", set!(host.sudo_user, user)),
    ("tty", set!(host.tty, flag)),
    ("thin_dir", set!(host.thin_dir, folder)),
    ("wipe", set!(host.wipe, flag)),
    ("disable_wipe", set!(is_never_wiped, flag)),
    ("set_path", set!(host.set_path, text)),
    ("cmd_umask", set!(host.cmd_umask, umask)),
    ("ssh_pre_hook", set!(host.pre_hook, script)),
    ("minion_opts", |draft, value| {
        over(&mut draft.host.minion_opts, value)
    }),
    ("grains", |draft, value| over(&mut draft.host.grains, value)),
    ("mine_functions", set!(host.mine_functions, map)),
];

/// What other tools call a key.
const MISTAKEN: [(&str, &str); 4] = [
    ("hostname", "host"),
    ("username", "user"),
    ("password", "passwd"),
    ("private_key", "priv"),
];

/// A host whose keys are still being set, layer over layer.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) host: Host,
    /// `HOST` or `USER@HOST`.
    address: Option<String>,
    keeps_alive: bool,
    keepalive: Keepalive,
    is_never_wiped: bool,
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            host: Host {
                timeout: Duration::from_secs(60),
                ..Host::new("", "")
            },
            address: None,
            keeps_alive: true,
            keepalive: Keepalive::default(),
            is_never_wiped: false,
        }
    }
}

impl Draft {
    /// Sets a key that the operator wrote. It gives a warning if that has no effect.
    pub(super) fn set(&mut self, key: &str, value: &Value) -> Result<Option<String>, String> {
        let names = || KEYS.iter().map(|(name, _)| *name);
        if names().any(|name| name == key) {
            let set = self.set_option(key, value);
            return set.map(|()| None).map_err(|cause| format!("{key} {cause}"));
        }
        let what = format!("the roster's key {key}");
        let mistaken = MISTAKEN.iter().find(|(name, _)| *name == key);
        let meant = (mistaken.map(|(_, meant)| *meant))
            .or_else(|| nearest(key, names(), ..=(key.len() / 4).min(2)));
        match (Foreign::find(key), meant) {
            (Some(_), _) if !value.is_true() => Ok(None),
            (Some(verdict @ Foreign::Needless(_)), _) => Ok(Some(verdict.about(&what))),
            (Some(verdict), _) => Err(verdict.about(&what)),
            (None, Some(meant)) => Err(format!("'{key}' is not a key. Did you mean '{meant}'?")),
            (None, None) => Ok(Some(format!(
                "{what} has no effect: salt-ssh has no such key"
            ))),
        }
    }

    /// Sets one of [`KEYS`].
    pub(super) fn set_option(&mut self, key: &str, value: &Value) -> Checked<()> {
        let (_, setter) = KEYS
            .iter()
            .find(|(name, _)| *name == key)
            .ok_or("is not a key")?;
        setter(self, value)
    }

    /// The host called `id`, which is its address too unless it has another.
    pub(super) fn finish(self, id: &str) -> Result<Host, String> {
        if matches!(id, "" | "." | "..") || id.contains(|c: char| c == '/' || c.is_control()) {
            return Err(
                "a name must have no slash or control character, and more than dots".into(),
            );
        }
        let mut host = self.host;
        let mut address = self.address.as_deref().unwrap_or(id);
        if let Some((login, rest)) = address.rsplit_once('@') {
            host.user = user(&login.into()).map_err(|cause| format!("the user {cause}"))?;
            address = rest;
        }
        let address = address.trim_start_matches('[').trim_end_matches(']');
        if !is_word(address, ".-_:%") {
            return Err("host must be a name or an address".into());
        }
        if address.matches(':').count() == 1 {
            return Err("host must have no port in it: use the key `port`".into());
        }
        Ok(Host {
            id: id.into(),
            host: address.into(),
            keepalive: self.keeps_alive.then_some(self.keepalive),
            wipe: host.wipe && !self.is_never_wiped,
            ..host
        })
    }
}

/// Whether it has only letters, digits and these marks, and is no flag.
fn is_word(text: &str, marks: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || marks.contains(c);
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_allowed)
}

/// Text of any number of lines. An empty one is none.
fn script(value: &Value) -> Checked<Option<String>> {
    match value {
        Value::None => Ok(None),
        Value::Bool(_) => Err("must be text: put it in quotes"),
        _ if value.as_str().is_none() && value.as_int().is_none() => {
            Err("must be text: put it in quotes")
        }
        _ => Ok(Some(value.to_string()).filter(|text| !text.is_empty())),
    }
}

/// One line. What gpg decrypts often has a line's end after it.
fn text(value: &Value) -> Checked<Option<String>> {
    let text = script(value)?;
    match text
        .as_deref()
        .map(|text| text.trim_end_matches(['\r', '\n']))
    {
        Some(line) if line.contains(|c: char| c.is_control() && c != '\t') => {
            Err("must be one line")
        }
        line => Ok(line.map(str::to_owned)),
    }
}

pub(super) fn user(value: &Value) -> Checked<Option<String>> {
    match text(value)? {
        Some(name) if !is_word(&name, ".-_@+\\") => Err("must be a user's name"),
        name => Ok(name),
    }
}

fn password(value: &Value) -> Checked<Option<Password>> {
    Ok(text(value)?.map(Password::new))
}

fn private_key(value: &Value) -> Checked<Option<std::path::PathBuf>> {
    let path = text(value)?.filter(|path| path != "agent-forwarding");
    Ok(path.map(|path| expand(&path)))
}

fn folder(value: &Value) -> Checked<Option<String>> {
    match text(value)? {
        Some(path) if !path.starts_with('/') => Err("must be an absolute path"),
        path => Ok(path),
    }
}

fn flag(value: &Value) -> Checked<bool> {
    match value {
        Value::None => Ok(false),
        _ if value.as_int().is_some() || value.as_bool().is_some() => Ok(value.is_true()),
        _ => Err("must be True or False, without quotes"),
    }
}

fn count(value: &Value) -> Checked<u32> {
    value.to_str().parse().map_err(|_| "must be a whole number")
}

fn port(value: &Value) -> Checked<Option<u16>> {
    let parse = |text: String| text.parse().ok().filter(|port| *port != 0);
    let port = text(value).map(|text| text.map(parse));
    match port {
        Ok(None) => Ok(None),
        Ok(Some(Some(port))) => Ok(Some(port)),
        _ => Err("must be a number from 1 to 65535"),
    }
}

fn seconds(value: &Value) -> Checked<Duration> {
    let seconds = value.to_str().parse().ok().filter(|seconds| *seconds > 0.0);
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("must be a number of seconds")
}

fn umask(value: &Value) -> Checked<Option<u32>> {
    let read = |digits: String| {
        u32::from_str_radix(&digits, 8)
            .ok()
            .filter(|mask| *mask <= 0o777)
    };
    let mask = text(value)?.map(|digits| read(digits).ok_or("must be octal, such as '027'"));
    mask.transpose()
}

fn lines(value: &Value) -> Checked<Vec<String>> {
    let lines = value.one_or_many().into_iter().map(|line| text(&line));
    lines.filter_map(Result::transpose).collect()
}

fn forwards(value: &Value) -> Checked<Vec<String>> {
    let lines = lines(value)?;
    let forwards = lines.iter().flat_map(|line| line.split(',')).map(str::trim);
    let check = |it: &str| is_word(it, ".-_:[]/*").then(|| it.to_owned());
    let forwards: Option<_> = forwards.map(check).collect();
    forwards.ok_or("must be as for ssh's -R, such as 8080:localhost:80, with commas between")
}

/// salt-ssh splits each as a shell would, so one with spaces in it has quotes.
fn ssh_options(value: &Value) -> Checked<Vec<String>> {
    let read = |line: String| {
        let option = match shlex::split(&line).as_deref() {
            Some([unquoted]) => unquoted.clone(),
            _ => line,
        };
        let (name, _) = option.split_once(['=', ' '])?;
        is_word(name, "").then_some(option)
    };
    let options: Option<_> = lines(value)?.into_iter().map(read).collect();
    options.ok_or("must be a list of NAME=VALUE, as for ssh's -o")
}

fn map(value: &Value) -> Checked<Option<Dict>> {
    match value {
        Value::None => Ok(None),
        Value::Dict(map) => Ok(Some(map.clone())),
        _ => Err("must be a map"),
    }
}

/// The layers below share `below`, so it is copied.
fn over(below: &mut Dict, value: &Value) -> Checked<()> {
    *below = below.copy();
    below.update(&map(value)?.unwrap_or_default());
    Ok(())
}
