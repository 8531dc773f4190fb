//! A connection that a module speaks its own protocol over.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Instant;

use openssl::ssl::{HandshakeError, SslStream};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use saltern_policy::{Address, Capability, Request};

use super::{Network, Options, names, silence, socket};
use crate::file::check_shared;
use crate::file::place::Place;
use crate::{Call, Error, Result};

/// An open connection.
pub struct Connection {
    address: Address,
    options: Options,
    network: Network,
    /// `None` once a handshake has failed.
    stream: Option<Stream>,
}

enum Stream {
    Plain(File),
    Tls(Box<SslStream<File>>),
}

/// Connects to `tcp://HOST:PORT`, `tls://HOST:PORT` or `unix:/PATH`. Needs `connect`, or in a dry run `consult`.
pub fn connect(call: &Call, address: &str, options: &Options) -> Result<Connection> {
    let invalid = |problem| Error::failed(format!("The address {address:?} {problem}"));
    let address = Address::parse(address).map_err(invalid)?;
    let socket = match &address {
        Address::Internet { host, port, is_tls } => {
            let written = |ip: IpAddr| {
                let (host, port, is_tls) = (ip.to_string(), *port, *is_tls);
                Address::Internet { host, port, is_tls }.to_string()
            };
            over_tcp(call, &address, (host, *port), written, options)
        }
        Address::Unix(path) => over_unix(call, path, options),
    }?;
    let mut connection = Connection {
        options: options.clone(),
        network: call.machine().settings.network.clone(),
        stream: Some(Stream::Plain(socket.into())),
        address,
    };
    if let Address::Internet { is_tls: true, .. } = connection.address {
        connection.start_tls(options.deadline)?;
    }
    Ok(connection)
}

/// Only a manifest can vouch that a connection changes nothing. One that also has `connect` vouches for
/// its dry runs alone.
fn request<'a>(call: &Call, address: &'a str) -> Request<'a> {
    let (grant, consult) = (call.grant(), Request::name(Capability::Consult, address));
    let vouches = !grant.is_author() && grant.check_manifests(&consult).is_ok();
    match vouches && (call.is_test() || !grant.asks_for(Capability::Connect)) {
        true => consult,
        false => Request::name(Capability::Connect, address),
    }
}

fn over_tcp(
    call: &Call,
    address: &Address,
    (host, port): (&str, u16),
    written: impl Fn(IpAddr) -> String,
    options: &Options,
) -> Result<OwnedFd> {
    let text = address.to_string();
    let request = request(call, &text);
    let fail = |error| Error::io("connect to", address, error);
    call.check(&request)?;
    call.reach_out(&request, |clearance, effect| {
        let patience = options.patience_to_connect(&call.machine().settings.network);
        let addresses = names::resolve(call, (host, port), patience).map_err(fail)?;
        names::check_destinations(call, &request, &addresses, written)?;
        let (socket, reached) = socket::tcp(clearance, &addresses, patience).map_err(fail)?;
        effect.after(format!("connected to {reached}"));
        Ok(socket)
    })
}

/// A socket is known by its real path. The path as it is written stands for that too, as `/var/run` does
/// for `/run`, unless a tenant or a third party could have made a link on the way.
fn over_unix(call: &Call, path: &Path, options: &Options) -> Result<OwnedFd> {
    let text = |path: &Path| Address::Unix(path.into()).to_string();
    let (written, grant) = (text(path), call.grant());
    let place = match Place::find(grant, path, true) {
        Ok(place) => place,
        Err(lost) => {
            let request = request(call, &written);
            call.check(&request)?;
            return Err(lost.into_error(call, &request, path));
        }
    };
    let real = text(&place.path);
    let is_trusted = !place.links.iter().any(|link| grant.is_delegated(link));
    let request = match request(call, &written) {
        request if is_trusted && call.allows(&request) => request,
        _ => request(call, &real),
    };
    call.check(&request)?;
    let mut own = call.machine().protected().roots.iter();
    if own.any(|root| place.path.starts_with(root)) {
        let rule = "it is Saltern's own socket, and whoever speaks there acts for the whole minion";
        call.enforce(Err(grant.deny(
            &request,
            saltern_policy::Reason::Protected,
            rule,
        )))?;
    }
    place.existing("connect to")?;
    check_shared(call, request.capability, &place)?;
    let patience = options.patience_to_connect(&call.machine().settings.network);
    call.reach_out(&request, |clearance, effect| {
        let socket = socket::unix(clearance, &place, patience)
            .map_err(|error| place.error("connect to", error))?;
        effect.after(format!("connected to {}", place.path.display()));
        Ok(socket)
    })
}

impl Connection {
    /// Waits for bytes until `deadline` at the latest, and gives at most `most`. None is the end.
    pub fn read(&mut self, most: usize, deadline: Option<Instant>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; most];
        let length = self.wait_for("read from", deadline, |stream| match stream {
            Stream::Plain(socket) => socket.read(&mut bytes),
            Stream::Tls(stream) => stream.read(&mut bytes),
        })?;
        bytes.truncate(length);
        Ok(bytes)
    }

    /// Sends all of `bytes`.
    pub fn write(&mut self, mut bytes: &[u8], deadline: Option<Instant>) -> Result<()> {
        while !bytes.is_empty() {
            let length = self.wait_for("write to", deadline, |stream| match stream {
                Stream::Plain(socket) => socket.write(bytes),
                Stream::Tls(stream) => stream.write(bytes),
            })?;
            if length == 0 {
                return Err(Error::io(
                    "write to",
                    &self.address,
                    io::ErrorKind::BrokenPipe,
                ));
            }
            bytes = &bytes[length..];
        }
        Ok(())
    }

    /// Goes on in TLS. The server must have a certificate for the name that it was reached by.
    pub fn start_tls(&mut self, deadline: Option<Instant>) -> Result<()> {
        const ACTION: &str = "start TLS with";
        self.wait_for(ACTION, deadline, |_| Ok(()))?;
        let fail = |error| Error::io(ACTION, &self.address, error);
        let is_plain = |stream: &mut Stream| matches!(stream, Stream::Plain(_));
        let Address::Internet { host, .. } = &self.address else {
            return Err(fail(io::Error::other("it is a Unix socket")));
        };
        let Some(Stream::Plain(socket)) = self.stream.take_if(is_plain) else {
            return Err(fail(io::Error::other("it is in TLS already")));
        };
        let connector = self.options.tls.for_stream(&self.network).map_err(fail)?;
        let stream = connector
            .connect(host, socket)
            .map_err(|error| match error {
                HandshakeError::WouldBlock(_) => fail(silence()),
                HandshakeError::Failure(stream) if stream.ssl().verify_result().as_raw() != 0 => {
                    fail(io::Error::other(stream.ssl().verify_result()))
                }
                error => fail(io::Error::other(error.to_string())),
            })?;
        self.stream = Some(Stream::Tls(Box::new(stream)));
        Ok(())
    }

    fn wait_for<T>(
        &mut self,
        action: &str,
        deadline: Option<Instant>,
        mut act: impl FnMut(&mut Stream) -> io::Result<T>,
    ) -> Result<T> {
        self.options.deadline = deadline;
        let mut attempt = || {
            let stream = self.stream.as_mut().ok_or(io::ErrorKind::NotConnected)?;
            let socket = match &*stream {
                Stream::Plain(socket) => socket,
                Stream::Tls(stream) => stream.get_ref(),
            };
            let patience = self.options.patience(self.network.timeout);
            set_socket_timeout(socket, Timeout::Recv, patience)?;
            set_socket_timeout(socket, Timeout::Send, patience)?;
            act(stream)
        };
        let result = loop {
            match attempt() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break Err(silence()),
                result => break result,
            }
        };
        result.map_err(|error| Error::io(action, &self.address, error))
    }
}
