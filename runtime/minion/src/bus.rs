//! The local event bus: a Unix socket of the daemon's, in a folder that only its user can enter.
//!
//! A connection carries one [`Ask`] and its reply, or after [`Ask::Listen`] every event. Each message is four
//! bytes of length and then msgpack. An ask has a version, since the daemon may be older than who asks.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_store::Folder;
use saltern_value::{Value, list};

use crate::agenda::Section;
use crate::caller::Caller;
use crate::error::{Error, Result};

const VERSION: i32 = 1;

/// The name of the bus's own socket.
pub const EVENTS: &str = "socket";

/// The name of the socket beside it, at which a proxy's [`Attendant`](crate::Attendant) listens.
pub const DEVICE: &str = "device";

/// The longest message.
const MAX_BYTES: usize = 64 << 20;

/// How long the daemon may take to reply.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a process of the minion asks of the daemon.
#[derive(Clone, Debug, PartialEq)]
pub enum Ask {
    /// Pass an event, a tag and its data, to all who listen. No event makes the daemon do anything.
    Fire(String, Value),
    /// Send `[tag, data]` for each event from now on.
    Listen,
    /// Reply with the entries that are not the pillar's.
    Entries(Section),
    /// Put these entries in place, and remove those that are `None`.
    Set(Section, Value),
    /// Start this scheduled job now.
    Run(String),
    /// Reply with the times of this scheduled job.
    Status(String),
}

impl Ask {
    fn to_value(&self) -> Value {
        Value::from(match self {
            Self::Fire(tag, data) => list![VERSION, "fire", tag, data],
            Self::Listen => list![VERSION, "listen"],
            Self::Entries(section) => list![VERSION, "entries", section.key()],
            Self::Set(section, entries) => list![VERSION, "set", section.key(), entries],
            Self::Run(name) => list![VERSION, "run", name],
            Self::Status(name) => list![VERSION, "status", name],
        })
    }

    /// `None` for what this release does not know.
    pub fn from_value(message: &Value) -> Option<Self> {
        let mut parts = message.items()?.into_iter();
        let mut next = || parts.next().unwrap_or_default();
        let (version, verb, name, data) = (next(), next(), next().to_string(), next());
        let section = Section::ALL
            .into_iter()
            .find(|section| section.key() == name);
        Some(
            match verb.as_str().filter(|_| version == Value::from(VERSION))? {
                "fire" => Self::Fire(name, data),
                "listen" => Self::Listen,
                "entries" => Self::Entries(section?),
                "set" => Self::Set(section?, data),
                "run" => Self::Run(name),
                "status" => Self::Status(name),
                _ => return None,
            },
        )
    }
}

/// A message, with its length in front.
pub fn frame(message: &Value) -> io::Result<Vec<u8>> {
    let bytes = msgpack::encode(message).map_err(io::Error::other)?;
    let header = u32::try_from(bytes.len()).unwrap_or(u32::MAX).to_be_bytes();
    length(header).map(|_| [&header[..], &bytes].concat())
}

/// How many bytes follow the four that a message starts with.
pub fn length(header: [u8; 4]) -> io::Result<usize> {
    let length = Some(u32::from_be_bytes(header) as usize).filter(|length| *length <= MAX_BYTES);
    length.ok_or_else(|| io::Error::other(format!("a message may have {} MiB", MAX_BYTES >> 20)))
}

/// Waits for the next message.
pub fn receive(source: &mut impl Read) -> io::Result<Value> {
    let mut header = [0; 4];
    source.read_exact(&mut header)?;
    let mut bytes = vec![0; length(header)?];
    source.read_exact(&mut bytes)?;
    msgpack::decode(&bytes).map_err(io::Error::other)
}

/// Opens a `socket`. Only the one daemon of a cache may: it takes the place of any older one.
pub fn bind(config: &Config, socket: &str) -> io::Result<UnixListener> {
    let folder = folder(config);
    let open = || {
        let private = folder.pin_private()?;
        let private =
            private.ok_or_else(|| io::Error::other("other users can enter it. Remove it"))?;
        private.file(socket).remove()?;
        UnixListener::bind(address(&private.handle()?, socket))
    };
    open().map_err(|error| io::Error::other(format!("{}: {error}", folder.path().display())))
}

/// `None` if no daemon is running.
pub(crate) fn connect(config: &Config, socket: &str) -> io::Result<Option<UnixStream>> {
    use ErrorKind::{ConnectionRefused, NotFound};
    match (folder(config).handle()).and_then(|it| UnixStream::connect(address(&it, socket))) {
        Err(error) if matches!(error.kind(), NotFound | ConnectionRefused) => Ok(None),
        stream => stream.map(Some),
    }
}

fn folder(config: &Config) -> Folder {
    Folder::ambient(config.cachedir()).part("saltern/bus")
}

/// By way of the descriptor, since a socket's own path may have only 107 bytes.
fn address(folder: &File, socket: &str) -> PathBuf {
    format!("/proc/self/fd/{}/{socket}", folder.as_raw_fd()).into()
}

impl Caller {
    /// The daemon's reply, or `None` if none is running. To a tenant, none is.
    pub(crate) fn ask_daemon(&self, ask: &Ask) -> Result<Option<Value>> {
        Ok(self.reach_daemon(ask)?.map(|(reply, _)| reply))
    }

    /// The same, with the connection.
    pub(crate) fn reach_daemon(&self, ask: &Ask) -> Result<Option<(Value, UnixStream)>> {
        if self.call.grant().tenant().is_some() {
            return Ok(None);
        }
        let folder = folder(&self.job.minion.config);
        let cannot = |error| Error::file("reach the daemon through", folder.path(), error);
        let Some(mut stream) = connect(&self.job.minion.config, EVENTS).map_err(cannot)? else {
            return Ok(None);
        };
        let mut exchange = || {
            stream.set_read_timeout(Some(PATIENCE))?;
            stream.set_write_timeout(Some(PATIENCE))?;
            stream.write_all(&frame(&ask.to_value())?)?;
            receive(&mut stream)
        };
        let reply = exchange().map_err(cannot)?;
        match reply.get("error") {
            Some(error) => Err(Error::failed(error)),
            None => Ok(Some((reply.get("value").unwrap_or_default(), stream))),
        }
    }
}
