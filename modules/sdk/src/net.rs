//! HTTP, and connections over TCP, TLS and Unix sockets.
//!
//! ```no_run
//! # use saltern_sdk::{Result, context, function, json, net::Request};
//! /// Tells the team's channel.
//! #[function(needs(send("https://chat.example/hooks/ops"), pillar("chat:token")))]
//! fn announce(text: String) -> Result<()> {
//!     let token = context::pillar("chat:token")?.ok_or("the pillar has no chat:token")?;
//!     let request = Request::new("POST", "https://chat.example/hooks/ops");
//!     request.bearer(&token).json(json!({"text": text}))?.send()?.ok().map(drop)
//! }
//! ```

use std::io;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::net as host;
use crate::{Error, Result, ResultExt, Value, ValueExt};

pub use host::{
    Cause, Certificate, Checks, Connection, Failure, Handshake, Options, Response, Session, Version,
};

/// How much of a refusal's body its error quotes.
const QUOTED: usize = 200;

impl Options {
    /// Gives up on a request after this long, and on a connection after this long a silence.
    pub fn timeout(&self, time: Duration) {
        self.set_timeout(time.as_millis().try_into().unwrap_or(u64::MAX));
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// An HTTP request. One that only asks needs `source` or `send`, and any other needs `send`.
#[must_use]
pub struct Request {
    method: String,
    url: String,
    query: Vec<(String, String)>,
    headers: Vec<(String, String)>,
    body: Option<Vec<u8>>,
}

impl Request {
    /// One with any method.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            url: url.into(),
            query: Vec::new(),
            headers: Vec::new(),
            body: None,
        }
    }

    /// A `GET`.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// Adds to the URL's query, which the host escapes.
    pub fn query(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.query.push((name.into(), value.into()));
        self
    }

    /// Adds a header. No redirect takes it to another server.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Logs in with a token, such as a pillar's value.
    pub fn bearer(self, token: &Value) -> Self {
        self.header(
            "Authorization",
            format!("Bearer {}", token.to_text().trim()),
        )
    }

    /// Logs in with a password.
    pub fn basic(self, user: &str, password: &str) -> Self {
        let login = BASE64_STANDARD.encode(format!("{user}:{password}"));
        self.header("Authorization", format!("Basic {login}"))
    }

    /// Sends these bytes, as `content_type` unless a header has said otherwise.
    pub fn body(mut self, content_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.body = Some(bytes.into());
        match (self.headers.iter()).any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            true => self,
            false => self.header("Content-Type", content_type),
        }
    }

    /// Sends a value as JSON.
    pub fn json(self, value: impl Serialize) -> Result<Self> {
        Ok(self.body("application/json", serde_json::to_vec(&value)?))
    }

    /// Makes the request. A status such as 404 is no error: see [`Response::ok`].
    pub fn send(&self) -> Result<Response> {
        self.send_with(&Options::new())
    }

    /// The same, with a timeout or certificates.
    pub fn send_with(&self, options: &Options) -> Result<Response> {
        let body = self.body.as_deref();
        host::request(
            &self.method,
            &self.url,
            &self.query,
            &self.headers,
            body,
            options,
        )
    }
}

impl Response {
    /// Whether its status is in the 200s.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// It, if it is a success. A 404 is [`Error::NotFound`], which [`ResultExt::optional`] makes `None`.
    pub fn ok(self) -> Result<Self> {
        if self.is_success() {
            return Ok(self);
        }
        let said: String = self.text().trim().chars().take(QUOTED).collect();
        let colon = if said.is_empty() { "" } else { ": " };
        let message = format!(
            "The server answered {} {}{colon}{said}",
            self.status, self.reason
        );
        Err(match self.status {
            404 => Error::NotFound(message),
            _ => Error::Failed(message),
        })
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = (self.headers.iter()).find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        str::from_utf8(value).ok()
    }

    /// Its body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Its body, read as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let read = serde_json::from_slice(&self.body).map_err(Error::from);
        read.context("Cannot read the server's answer")
    }
}

/// Connects to `tcp://HOST:PORT`, `tls://HOST:PORT` or `unix:/PATH`. Needs `connect`, or in a dry run `consult`.
pub fn connect(address: &str) -> Result<Connection> {
    connect_with(address, &Options::new())
}

/// The same, with a timeout or certificates.
pub fn connect_with(address: &str, options: &Options) -> Result<Connection> {
    Ok(host::connect(address, options)?)
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl io::Read for &Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().try_into().unwrap_or(u32::MAX);
        let bytes = Connection::read(self, most).map_err(to_io)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}

impl io::Write for &Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Connection::write(self, bytes).map_err(to_io)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn to_io(failure: Failure) -> io::Error {
    io::Error::other(failure.error.message())
}
