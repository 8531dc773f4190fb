//! An open connection. Its socket never blocks: each operation waits in `poll`, for its own time.

use std::fs::File;
use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use openssl::ssl::{self, ErrorCode, SslStream, SslVerifyMode};
use openssl::x509::X509VerifyResult;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{RecvFlags, sockopt};
use saltern_policy::{Address, Capability, Request};

use super::{Handshake, Options, Session, Tls, silence, stream};
use crate::{Call, Error, Failure, Result};

const START_TLS: &str = "start TLS with";

/// OpenSSL's reason when a server hangs up without ending TLS. Before 3.0 it gives none.
const CUT_OFF: &str = "unexpected eof while reading";

/// An open connection. It keeps nothing of the call that opened it, and may outlast that.
pub struct Connection {
    /// How long each operation may wait, in place of [`super::Network::timeout`].
    pub timeout: Option<Duration>,
    /// As it was granted. With `tls://`, no clear byte passes.
    address: Address,
    server: Option<SocketAddr>,
    tls: Tls,
    stream: Stream,
    /// Whether a dry run was allowed to open it.
    is_for_dry_runs: bool,
}

enum Stream {
    Plain(File),
    Tls(Box<SslStream<File>>),
    /// A handshake has failed, so nothing may follow it.
    Broken,
}

/// Why an attempt got nowhere.
enum Setback {
    /// It can be made again once the socket is ready for this.
    Wait(PollFlags),
    System(io::Error),
    Tls(&'static str),
    Untrusted(X509VerifyResult),
}

impl Connection {
    pub(super) fn new(
        call: &Call,
        address: Address,
        socket: OwnedFd,
        server: Option<SocketAddr>,
        options: &Options,
    ) -> Result<Self> {
        rustix::io::ioctl_fionbio(&socket, true)
            .map_err(|error| Error::io("connect to", &address, error))?;
        Ok(Self {
            timeout: options.timeout,
            address,
            server,
            tls: options.tls.clone(),
            stream: Stream::Plain(socket.into()),
            is_for_dry_runs: call.is_test(),
        })
    }

    /// Whether the server has ended it. This sends nothing, and does not wait.
    pub fn is_hung_up(&self) -> bool {
        let events = poll(
            &[(self, PollFlags::RDHUP.bits())],
            Some(Duration::ZERO),
            None,
        );
        events.is_ok_and(|events| events != [0])
    }

    /// Waits for bytes until `deadline` at the latest, and gives at most `most`. None is the end.
    pub fn read(&mut self, call: &Call, most: usize, deadline: Option<Instant>) -> Result<Vec<u8>> {
        self.receive(call, most, RecvFlags::empty(), deadline)
    }

    /// The same, but the next read gives them again.
    pub fn peek(&mut self, call: &Call, most: usize, deadline: Option<Instant>) -> Result<Vec<u8>> {
        self.receive(call, most, RecvFlags::PEEK, deadline)
    }

    fn receive(
        &mut self,
        call: &Call,
        most: usize,
        flags: RecvFlags,
        deadline: Option<Instant>,
    ) -> Result<Vec<u8>> {
        self.check_clear(call)?;
        let mut bytes = vec![0; most];
        let length = self.persist(call, "read from", deadline, |stream| match stream {
            Stream::Tls(stream) => {
                let read = match flags.is_empty() {
                    true => stream.ssl_read(&mut bytes),
                    false => stream.ssl_peek(&mut bytes),
                };
                match read {
                    Err(error) if error.code() == ErrorCode::ZERO_RETURN => Ok(0),
                    read => Ok(read?),
                }
            }
            clear => match rustix::net::recv(clear.socket()?, &mut bytes[..], flags) {
                Ok((length, _)) => Ok(length),
                Err(error) => Err(Setback::of(error.into(), PollFlags::IN)),
            },
        })?;
        bytes.truncate(length);
        Ok(bytes)
    }

    /// How many bytes of TLS have been decrypted and not yet read.
    pub fn pending(&self) -> usize {
        match &self.stream {
            Stream::Tls(stream) => stream.ssl().pending(),
            _ => 0,
        }
    }

    /// Sends all of `bytes`.
    pub fn write(
        &mut self,
        call: &Call,
        mut bytes: &[u8],
        deadline: Option<Instant>,
    ) -> Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.write_some(call, bytes, deadline)?..];
        }
        Ok(())
    }

    /// Waits for room, sends as many as fit, and says how many.
    pub fn write_some(
        &mut self,
        call: &Call,
        bytes: &[u8],
        deadline: Option<Instant>,
    ) -> Result<usize> {
        self.check_clear(call)?;
        self.check_dry_run(call)?;
        self.persist(call, "write to", deadline, |stream| match stream {
            Stream::Tls(stream) => Ok(stream.ssl_write(bytes)?),
            clear => {
                (clear.socket()?.write(bytes)).map_err(|error| Setback::of(error, PollFlags::OUT))
            }
        })
    }

    /// Refuses one that was kept from a real run to a dry run that could not have opened it.
    pub fn check_dry_run(&self, call: &Call) -> Result<()> {
        if !call.is_test() || self.is_for_dry_runs {
            return Ok(());
        }
        call.refuse_in_test(&Request::name(
            Capability::Connect,
            &self.address.to_string(),
        ))
    }

    fn check_clear(&mut self, call: &Call) -> Result<()> {
        match self.stream {
            Stream::Plain(_) => stream::permit_clear(call, &mut self.address),
            _ => Ok(()),
        }
    }

    /// Goes on in TLS. The server must have a certificate for the name that it was reached by.
    pub fn start_tls(&mut self, call: &Call, deadline: Option<Instant>) -> Result<()> {
        let Address::Internet { host, .. } = &self.address else {
            return Err(self.error(START_TLS, io::Error::other("it is a Unix socket")));
        };
        let handshake = Handshake::usual(host, &self.tls);
        self.start_tls_with(call, self.tls.clone(), &handshake, deadline)
    }

    /// The same on other terms. If it fails, the connection is of no more use.
    pub fn start_tls_with(
        &mut self,
        call: &Call,
        tls: Tls,
        handshake: &Handshake,
        deadline: Option<Instant>,
    ) -> Result<()> {
        let socket = match std::mem::replace(&mut self.stream, Stream::Broken) {
            Stream::Plain(socket) => socket,
            Stream::Tls(_) => {
                return Err(self.error(START_TLS, io::Error::other("it is in TLS already")));
            }
            Stream::Broken => return Err(self.error(START_TLS, Errno::NOTCONN)),
        };
        let stream = (handshake.prepare(&tls, &call.machine().settings.network))
            .and_then(|ssl| Ok(SslStream::new(ssl, socket)?))
            .map_err(|error| self.error(START_TLS, error))?;
        if let Some(name) = &handshake.server_name {
            stream::permit_name(call, &self.address, name)?;
        }
        (self.tls, self.stream) = (tls, Stream::Tls(Box::new(stream)));
        let shaken = self.persist(call, START_TLS, deadline, |stream| {
            let Stream::Tls(stream) = stream else {
                return Err(Setback::System(Errno::NOTCONN.into()));
            };
            stream.connect().map_err(|error| {
                let (mode, verdict) = (stream.ssl().verify_mode(), stream.ssl().verify_result());
                match mode != SslVerifyMode::NONE && verdict != X509VerifyResult::OK {
                    true => Setback::Untrusted(verdict),
                    false => error.into(),
                }
            })
        });
        shaken.inspect_err(|_| self.stream = Stream::Broken)
    }

    /// Its TLS, once that has begun.
    pub fn session(&self) -> Result<Option<Session>> {
        let Stream::Tls(stream) = &self.stream else {
            return Ok(None);
        };
        (Session::of(stream.ssl()).map(Some))
            .map_err(|error| self.error("read the certificate of", error))
    }

    /// Ends one direction, or both.
    pub fn shut_down(&self, how: Shutdown) -> Result<()> {
        let how = match how {
            Shutdown::Read => rustix::net::Shutdown::Read,
            Shutdown::Write => rustix::net::Shutdown::Write,
            Shutdown::Both => rustix::net::Shutdown::Both,
        };
        let done = (self.stream.socket()).and_then(|socket| rustix::net::shutdown(socket, how));
        done.map_err(|error| self.error("shut down the connection to", error))
    }

    /// Sets an option of the socket, by its name in C.
    pub fn set_option(&self, name: &str, value: u32) -> Result<()> {
        let seconds = Duration::from_secs(value.into());
        let done = self.stream.socket().and_then(|socket| match name {
            "SO_KEEPALIVE" => sockopt::set_socket_keepalive(socket, value != 0),
            "TCP_KEEPIDLE" => sockopt::set_tcp_keepidle(socket, seconds),
            "TCP_KEEPINTVL" => sockopt::set_tcp_keepintvl(socket, seconds),
            "TCP_KEEPCNT" => sockopt::set_tcp_keepcnt(socket, value),
            "TCP_USER_TIMEOUT" => sockopt::set_tcp_user_timeout(socket, value),
            "TCP_NODELAY" => sockopt::set_tcp_nodelay(socket, value != 0),
            _ => Err(Errno::NOPROTOOPT),
        });
        done.map_err(|error| self.error(&format!("set {name} for"), error))
    }

    /// The address of this end, and of the server's. A Unix socket has none.
    pub fn ends(&self) -> Option<(SocketAddr, SocketAddr)> {
        let own = self
            .stream
            .socket()
            .and_then(rustix::net::getsockname)
            .ok()?;
        Some((own.try_into().ok()?, self.server?))
    }

    /// The bytes of the certificates that it holds.
    pub fn size(&self) -> u64 {
        self.tls.size()
    }

    /// Makes `attempt` until it succeeds or fails, or the time is up.
    fn persist<T>(
        &mut self,
        call: &Call,
        action: &str,
        deadline: Option<Instant>,
        mut attempt: impl FnMut(&mut Stream) -> Result<T, Setback>,
    ) -> Result<T> {
        let end = earliest(
            self.timeout.or(call.machine().settings.network.timeout),
            deadline,
        );
        loop {
            let events = match attempt(&mut self.stream) {
                Ok(value) => return Ok(value),
                Err(Setback::Wait(events)) => events,
                Err(Setback::System(error)) => return Err(self.error(action, error)),
                Err(Setback::Tls(reason)) => {
                    return Err(Error::of_kind(
                        Failure::Tls(reason),
                        action,
                        &self.address,
                        reason,
                    ));
                }
                Err(Setback::Untrusted(why)) => {
                    return Err(Error::of_kind(
                        Failure::Untrusted(why),
                        action,
                        &self.address,
                        why,
                    ));
                }
            };
            if end.is_some_and(|end| end <= Instant::now()) {
                return Err(self.error(action, silence()));
            }
            (self.stream.socket())
                .and_then(|socket| wait(&mut [PollFd::new(socket, events)], end))
                .map_err(|error| self.error(action, error))?;
        }
    }

    fn error(&self, action: &str, cause: impl Into<io::Error>) -> Error {
        Error::io(action, &self.address, cause)
    }
}

/// Waits until one of `watched` is ready for its events, for `timeout` and until `deadline` at most.
/// Gives each one's events, in the bits of `poll(2)`.
pub fn poll(
    watched: &[(&Connection, u16)],
    timeout: Option<Duration>,
    deadline: Option<Instant>,
) -> Result<Vec<u16>> {
    let (mut sockets, mut known) = (Vec::new(), Vec::new());
    for &(connection, events) in watched {
        let events = PollFlags::from_bits_truncate(events);
        sockets.extend(connection.stream.socket().map(|it| PollFd::new(it, events)));
        known.push(match connection.stream {
            Stream::Broken => PollFlags::HUP,
            _ if connection.pending() > 0 => events & PollFlags::IN,
            _ => PollFlags::empty(),
        });
    }
    let must_wait = known.iter().all(PollFlags::is_empty);
    let timeout = if must_wait {
        timeout
    } else {
        Some(Duration::ZERO)
    };
    wait(&mut sockets, earliest(timeout, deadline))
        .map_err(|error| Error::io("wait for", "a connection", error))?;
    let open = (known.iter_mut()).filter(|events| **events != PollFlags::HUP);
    (open.zip(&sockets)).for_each(|(events, socket)| *events |= socket.revents());
    Ok(known.iter().map(PollFlags::bits).collect())
}

fn earliest(timeout: Option<Duration>, deadline: Option<Instant>) -> Option<Instant> {
    let own = timeout.and_then(|time| Instant::now().checked_add(time));
    own.into_iter().chain(deadline).min()
}

fn wait(sockets: &mut [PollFd<'_>], end: Option<Instant>) -> Result<(), Errno> {
    rustix::io::retry_on_intr(|| {
        let left = end.map(|end| end.saturating_duration_since(Instant::now()));
        let left = left.and_then(|time| Timespec::try_from(time).ok());
        rustix::event::poll(sockets, left.as_ref()).map(drop)
    })
}

impl Stream {
    fn socket(&self) -> Result<&File, Errno> {
        match self {
            Self::Plain(socket) => Ok(socket),
            Self::Tls(stream) => Ok(stream.get_ref()),
            Self::Broken => Err(Errno::NOTCONN),
        }
    }
}

impl Setback {
    /// `awaited` is what the operation lacked, if it would have blocked.
    fn of(error: io::Error, awaited: PollFlags) -> Self {
        match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted => Self::Wait(awaited),
            _ => Self::System(error),
        }
    }
}

impl From<Errno> for Setback {
    fn from(error: Errno) -> Self {
        Self::System(error.into())
    }
}

impl From<ssl::Error> for Setback {
    fn from(error: ssl::Error) -> Self {
        let last = error.ssl_error().and_then(|stack| stack.errors().last());
        let reason = last.map_or(Some(CUT_OFF), |it| it.reason());
        match error.code() {
            ErrorCode::WANT_READ => Self::Wait(PollFlags::IN),
            ErrorCode::WANT_WRITE => Self::Wait(PollFlags::OUT),
            _ => (error.into_io_error())
                .map_or(Self::Tls(reason.unwrap_or("unknown error")), Self::System),
        }
    }
}
