//! The connections of `wit/net.wit`.

use std::net::{Shutdown, SocketAddr};
use std::time::{Duration, Instant};

use saltern_machine::net::{Certificate, Checks, Connection, Handshake, Options, Session, Version};
use saltern_machine::{Call, Error, Failure};
use wasmtime::component::Resource;

use super::{Host, each};
use crate::bindings::wit::{net as wit, types};

/// The most that one read gives.
const MAX_READ: u32 = 1 << 20;

/// What the buffers of a connection count as. That also bounds how many descriptors a call holds.
const CONNECTION: u64 = 1 << 20;

/// The result of a WIT function that can return a `failure`.
pub(super) type Answer<T> = wasmtime::Result<Result<T, wit::Failure>>;

type Handle = Resource<Connection>;

impl Host {
    /// [`Host::waiting`] for a guest that is told the cause of a failure.
    pub(super) fn answering<T>(
        &mut self,
        act: impl FnOnce(&mut Self, Option<Instant>) -> wasmtime::Result<Result<T, Error>>,
    ) -> Answer<T> {
        match self.waiting(act)? {
            Ok(value) => Ok(Ok(value)),
            Err(error) => Ok(Err(wit::Failure {
                cause: cause(&error),
                error: types::Host::convert_error(self, error.into())?,
            })),
        }
    }

    /// Gives the guest a connection, and charges the call for it.
    pub(super) fn keep(&mut self, connection: Connection) -> wasmtime::Result<Handle> {
        self.reserve(CONNECTION + connection.size())?;
        Ok(self.table.push(connection)?)
    }

    fn on<T>(
        &mut self,
        connection: &Handle,
        act: impl FnOnce(&mut Connection, &Call, Option<Instant>) -> Result<T, Error>,
    ) -> Answer<T> {
        self.answering(|host, deadline| {
            Ok(act(host.table.get_mut(connection)?, &host.call, deadline))
        })
    }
}

fn cause(error: &Error) -> Option<wit::Cause> {
    let Error::Failed { kind, .. } = error else {
        return None;
    };
    Some(match *kind {
        Failure::System(number) => wit::Cause::System(number),
        Failure::Silence => wit::Cause::Silence,
        Failure::Unresolved => wit::Cause::Name,
        Failure::Tls(reason) => wit::Cause::Tls(reason.into()),
        Failure::Untrusted(why) => wit::Cause::Certificate((why.as_raw(), why.to_string())),
        _ => return None,
    })
}

impl wit::HostConnection for Host {
    fn read(&mut self, connection: Handle, most: u32) -> Answer<Vec<u8>> {
        let most = most.min(MAX_READ) as usize;
        self.on(&connection, |it, call, deadline| {
            it.read(call, most, deadline)
        })
    }

    fn peek(&mut self, connection: Handle, most: u32) -> Answer<Vec<u8>> {
        let most = most.min(MAX_READ) as usize;
        self.on(&connection, |it, call, deadline| {
            it.peek(call, most, deadline)
        })
    }

    fn pending(&mut self, connection: Handle) -> wasmtime::Result<u32> {
        Ok(self.table.get(&connection)?.pending().try_into()?)
    }

    fn write(&mut self, connection: Handle, bytes: Vec<u8>) -> Answer<()> {
        self.on(&connection, |it, call, deadline| {
            it.write(call, &bytes, deadline)
        })
    }

    fn write_some(&mut self, connection: Handle, bytes: Vec<u8>) -> Answer<u32> {
        let sent = self.on(&connection, |it, call, deadline| {
            it.write_some(call, &bytes, deadline)
        })?;
        Ok(sent.map(|length| length as u32))
    }

    fn set_timeout(
        &mut self,
        connection: Handle,
        milliseconds: Option<u64>,
    ) -> wasmtime::Result<()> {
        self.table.get_mut(&connection)?.timeout = milliseconds.map(Duration::from_millis);
        Ok(())
    }

    fn set_option(&mut self, connection: Handle, name: String, value: u32) -> Answer<()> {
        self.on(&connection, |it, _, _| it.set_option(&name, value))
    }

    fn shut_down(&mut self, connection: Handle, reading: bool, writing: bool) -> Answer<()> {
        let how = match (reading, writing) {
            (true, true) => Shutdown::Both,
            (true, false) => Shutdown::Read,
            (false, true) => Shutdown::Write,
            (false, false) => return Ok(Ok(())),
        };
        self.on(&connection, |it, _, _| it.shut_down(how))
    }

    fn ends(
        &mut self,
        connection: Handle,
    ) -> wasmtime::Result<Option<((String, u16), (String, u16))>> {
        let spell = |end: SocketAddr| (end.ip().to_string(), end.port());
        let ends = self.table.get(&connection)?.ends();
        Ok(ends.map(|(own, server)| (spell(own), spell(server))))
    }

    fn start_tls(&mut self, connection: Handle) -> Answer<()> {
        self.on(&connection, Connection::start_tls)
    }

    fn start_tls_with(
        &mut self,
        connection: Handle,
        options: Resource<Options>,
        handshake: wit::Handshake,
    ) -> Answer<()> {
        let tls = self.table.get(&options)?.tls.clone();
        let before = self.table.get(&connection)?.size();
        let started = self.on(&connection, |it, call, deadline| {
            it.start_tls_with(call, tls, &handshake.into(), deadline)
        })?;
        self.release(before);
        self.reserve(self.table.get(&connection)?.size())?;
        Ok(started)
    }

    fn session(&mut self, connection: Handle) -> Answer<Option<wit::Session>> {
        self.on(&connection, |it, _, _| Ok(it.session()?.map(Into::into)))
    }

    fn drop(&mut self, connection: Handle) -> wasmtime::Result<()> {
        let connection = self.table.delete(connection)?;
        self.release(CONNECTION + connection.size());
        Ok(())
    }
}

same_variants!(wit::Version => Version: Tls10, Tls11, Tls12, Tls13);
same_fields!(wit::Checks => Checks: name, alternative_name, root, strict);
same_fields!(Certificate => wit::Certificate:
    der, version, serial, subject, issuer, not_before, not_after, alternative_names);

impl From<wit::Handshake> for Handshake {
    fn from(handshake: wit::Handshake) -> Self {
        Self {
            checks: handshake.checks.map(Into::into),
            server_name: handshake.server_name,
            trusts_minions: handshake.trusts_minions,
            oldest: handshake.oldest.into(),
            newest: handshake.newest.into(),
            ciphers: handshake.ciphers,
            protocols: handshake.protocols,
        }
    }
}

impl From<Session> for wit::Session {
    fn from(session: Session) -> Self {
        Self {
            version: session.version,
            cipher: session.cipher,
            protocol: session.protocol,
            certificates: each(session.certificates),
        }
    }
}
