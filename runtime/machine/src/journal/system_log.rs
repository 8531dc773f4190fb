//! Entries for journald or syslog, of which no value can begin another entry or another field.

use std::fmt::Write;
use std::io;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::time::Duration;

const IDENTIFIER: &str = "saltern";

/// `authpriv`, which a system keeps from its ordinary users.
const FACILITY: u8 = 10;

/// How long a job waits for a log that has fallen behind.
const PATIENCE: Duration = Duration::from_secs(1);

/// The most bytes of one value, so that an entry fits a datagram and a syslog daemon's line.
const MAX_VALUE: usize = 2000;

/// Syslog's numbers.
#[derive(Clone, Copy)]
pub(crate) enum Severity {
    Warning = 4,
    Info = 6,
}

/// A field's name, in small letters, and its value if it has one.
pub(crate) type Field = (&'static str, Option<String>);

#[derive(Debug)]
pub(crate) struct SystemLog {
    socket: UnixDatagram,
    is_journald: bool,
}

impl SystemLog {
    /// That of the system at `root`, if one listens.
    pub fn open(root: &Path) -> Option<Self> {
        let socket = UnixDatagram::unbound().ok()?;
        let reaches = |path| socket.connect(root.join(path)).is_ok();
        let is_journald = reaches("run/systemd/journal/socket");
        (is_journald || reaches("dev/log")).then_some(())?;
        socket.set_write_timeout(Some(PATIENCE)).ok()?;
        Some(Self {
            socket,
            is_journald,
        })
    }

    /// The message is the fields, each as `name=value`. Journald also gets each as `SALTERN_NAME`.
    pub fn send(&self, severity: Severity, fields: &[Field]) -> io::Result<()> {
        let (mut message, mut apart) = (String::new(), String::new());
        for (name, value) in fields {
            let Some(value) = value else { continue };
            let is_bare = |c: char| c.is_ascii_alphanumeric() || "._-:/".contains(c);
            let quote = if value.chars().all(is_bare) { "" } else { "\"" };
            let value = escaped(value);
            let _ = write!(message, " {name}={quote}{value}{quote}");
            let _ = writeln!(apart, "SALTERN_{}={value}", name.to_ascii_uppercase());
        }
        let (message, severity) = (message.trim_start(), severity as u8);
        let entry = match self.is_journald {
            true => format!(
                "MESSAGE={message}\nPRIORITY={severity}\nSYSLOG_FACILITY={FACILITY}\n\
                 SYSLOG_IDENTIFIER={IDENTIFIER}\n{apart}"
            ),
            false => {
                let (priority, pid) = (FACILITY * 8 + severity, std::process::id());
                format!("<{priority}>{IDENTIFIER}[{pid}]: {message}")
            }
        };
        self.socket.send(entry.as_bytes()).map(drop)
    }
}

/// `text` with a backslash for each double quote, backslash and character that does not print.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if escaped.len() >= MAX_VALUE {
            return escaped + "...";
        }
        match character {
            '\'' => escaped.push(character),
            _ => escaped.extend(character.escape_debug()),
        }
    }
    escaped
}
