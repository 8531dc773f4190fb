//! The two ways in which messages travel: ZeroMQ, and Salt's own framing over TCP.
//!
//! Neither has any security. What arrives is capped in size and in its number of values.

mod dial;
mod patience;
mod tcp;
mod zmtp;

use std::time::Duration;

use rustix::net::sockopt;
use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_value::Value;
use tokio::net::TcpStream;

pub(crate) use self::patience::Patience;
use crate::error::{Error, Result};
use crate::options::{Address, Options};

/// The largest message, unless `master_message` is set.
const MAX_BYTES: usize = 128 << 20;

/// The most values in a message before it is unsealed. An envelope has about a dozen.
const MAX_VALUES: usize = 1000;

const DIAL_TIME: Duration = Duration::from_secs(10);

/// What a connection is for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Requests,
    Publications,
}

/// A connection to one of a master's two ports. After an error or a cancelled call, drop it.
pub(crate) enum Connection {
    ZeroMq(zmtp::Socket),
    Tcp(tcp::Socket),
}

/// Refuses a transport that is not built, rather than use another in its place.
pub(crate) fn check(config: &Config) -> Result<()> {
    match &*config.text("transport") {
        "tcp" if config.flag("ssl") => Err(Error::local(
            "Saltern does not support the option `ssl`. Remove it here and on the master",
        )),
        "zeromq" | "tcp" => Ok(()),
        other => Err(Error::Local(format!(
            "Saltern does not support `transport: {other}`. Use zeromq or tcp"
        ))),
    }
}

impl Connection {
    pub(crate) async fn open(config: &Config, address: &Address, role: Role) -> Result<Self> {
        let most = config.limits().master_message.unwrap_or(MAX_BYTES);
        let dial = async {
            let addresses = tokio::net::lookup_host((&*address.host, address.port)).await?;
            let stream = dial::first_to_answer(addresses).await?;
            stream.set_nodelay(true)?;
            keep_alive(config, &stream).map_err(std::io::Error::from)?;
            Ok(match &*config.text("transport") {
                "tcp" => Self::Tcp(tcp::Socket::new(stream, most)),
                _ => Self::ZeroMq(zmtp::Socket::greet(stream, role, most).await?),
            })
        };
        Patience::new(DIAL_TIME).bound(dial).await
    }

    /// Sends a request, and waits for its reply. `patience` is told how that goes.
    pub(crate) async fn exchange(&mut self, message: &Value, patience: &Patience) -> Result<Value> {
        self.send(message, patience).await?;
        self.reply(patience).await
    }

    /// The next reply, to whichever request.
    pub(crate) async fn reply(&mut self, patience: &Patience) -> Result<Value> {
        self.receive(|| patience.heard()).await?
    }

    /// Sends a request.
    pub(crate) async fn send(&mut self, message: &Value, patience: &Patience) -> Result<()> {
        let packed = match self {
            Self::ZeroMq(_) => msgpack::encode(message)?,
            Self::Tcp(_) => tcp::frame(message)?,
        };
        patience.sending(packed.len());
        match self {
            Self::ZeroMq(socket) => socket.send(&[b"", &packed]).await,
            Self::Tcp(socket) => socket.send(&packed).await,
        }
    }

    /// Waits until something has begun to arrive. This call alone may be cancelled.
    pub(crate) async fn readable(&mut self) -> Result<()> {
        match self {
            Self::ZeroMq(socket) => socket.readable().await,
            Self::Tcp(socket) => socket.readable().await,
        }
    }

    /// Asks for publications. ZeroMQ goes by topics, and TCP by a sealed `introduction`.
    pub(crate) async fn subscribe(&mut self, config: &Config, introduction: &Value) -> Result<()> {
        let socket = match self {
            Self::Tcp(socket) => return socket.send(&tcp::frame(introduction)?).await,
            Self::ZeroMq(socket) => socket,
        };
        if !config.flag("zmq_filtering") {
            return socket.subscribe("").await;
        }
        let own = hex::encode(openssl::sha::sha1(config.id().as_bytes()));
        socket.subscribe(&own).await?;
        socket.subscribe("broadcast").await
    }

    /// The next message, with a call of `heard` for each piece of it. The outer error ends the
    /// connection; the inner one only that message.
    pub(crate) async fn receive(&mut self, heard: impl Fn()) -> Result<Result<Value>> {
        Ok(match self {
            Self::ZeroMq(socket) => unpack(&socket.receive(heard).await?),
            Self::Tcp(socket) => Ok(socket.receive(heard).await?),
        })
    }
}

/// Unpacks bytes that nothing vouches for yet.
pub(crate) fn unpack(bytes: &[u8]) -> Result<Value> {
    match msgpack::decode_prefix_within(bytes, MAX_VALUES)? {
        Some((value, length)) if length == bytes.len() => Ok(value),
        _ => Err(Error::invalid("it is not one msgpack value")),
    }
}

fn oversized(most: usize) -> Error {
    Error::Invalid(format!(
        "a message has more than {most} bytes. To allow it, raise saltern_limits.master_message"
    ))
}

fn keep_alive(config: &Config, stream: &TcpStream) -> rustix::io::Result<()> {
    sockopt::set_socket_keepalive(stream, config.flag("tcp_keepalive"))?;
    if let Some(time) = config.seconds("tcp_keepalive_idle") {
        sockopt::set_tcp_keepidle(stream, time)?;
    }
    if let Some(time) = config.seconds("tcp_keepalive_intvl") {
        sockopt::set_tcp_keepintvl(stream, time)?;
    }
    if let Some(count) = config.count("tcp_keepalive_cnt") {
        sockopt::set_tcp_keepcnt(stream, count as u32)?;
    }
    Ok(())
}
