//! HTTP, and connections over TCP, TLS and Unix sockets. `wit/net.wit` has the contract.
//!
//! Both go the same way: check the address as it is written, resolve its name once for the call, judge
//! where that leads, and journal the connection before it is made.

mod client;
mod connection;
mod gate;
mod handshake;
mod http;
mod login;
mod names;
mod proxy;
mod reach;
mod session;
mod socket;
mod stream;
mod tls;

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use client::client_config;
pub use connection::{Connection, poll};
pub(crate) use gate::{Gate, borrow};
pub use handshake::{Checks, Handshake, Version};
pub use http::{HttpRequest, Response, request};
pub(crate) use names::Names;
pub(crate) use reach::{HOSTS, Reach};
pub use session::{Certificate, Session};
pub use stream::connect;
pub use tls::Tls;

/// The minion's own options for the network. No job can change them: a proxy of a template's choice
/// would lead past the policy, and be sent the password.
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// What HTTP goes through.
    pub proxy: Option<Proxy>,
    /// The authorities to trust in place of the system's.
    pub ca_bundle: Option<PathBuf>,
    /// How long making a connection may take.
    pub connect_timeout: Option<Duration>,
    /// How long a request may take, and a connection be silent.
    pub timeout: Option<Duration>,
}

/// An HTTP proxy.
#[derive(Clone)]
pub struct Proxy {
    /// Its name or address.
    pub host: String,
    /// Its port, if not HTTP's.
    pub port: Option<u16>,
    /// A user and a password.
    pub login: Option<(String, String)>,
    /// The hosts that are reached without it.
    pub exceptions: Vec<String>,
}

impl std::fmt::Debug for Proxy {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut shown = out.debug_struct("Proxy");
        shown.field("host", &self.host).finish_non_exhaustive()
    }
}

/// How one call wants a server reached.
#[derive(Clone, Default)]
pub struct Options {
    /// Whom to trust, and who to be.
    pub tls: Tls,
    /// In place of [`Network::timeout`].
    pub timeout: Option<Duration>,
    /// When the call may wait no longer.
    pub deadline: Option<Instant>,
}

impl Options {
    /// How long the next wait may last, where it would `usually` last that long.
    fn patience(&self, usually: Option<Duration>) -> Option<Duration> {
        let left = (self.deadline).map(|end| end.saturating_duration_since(Instant::now()));
        let least = self.timeout.or(usually).into_iter().chain(left).min();
        // To the system, a timeout of zero is none.
        least.map(|time| time.max(Duration::from_millis(1)))
    }

    /// How long making a connection may take.
    fn patience_to_connect(&self, network: &Network) -> Option<Duration> {
        let whole = self.patience(network.timeout);
        whole.into_iter().chain(network.connect_timeout).min()
    }
}

fn silence() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it timed out")
}
