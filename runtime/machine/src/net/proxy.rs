//! Plain HTTP through a proxy.
//!
//! `ureq` asks a proxy for a tunnel whatever the scheme, and proxies commonly refuse tunnels to any
//! port but 443. They expect an `http://` request itself, with the whole URL as its target.

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, TcpConnector, Transport,
};

/// Hands `http://` requests to the proxy of the client's config, and tunnels the others.
#[derive(Debug, Default)]
pub(super) struct Forwarder {
    otherwise: DefaultConnector,
}

impl Connector for Forwarder {
    type Out = Box<dyn Transport>;

    fn connect(&self, to: &ConnectionDetails, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        let proxy = to.config.proxy();
        let Some(proxy) = proxy.filter(|proxy| !to.needs_tls() && !proxy.is_no_proxy(to.uri))
        else {
            return self.otherwise.connect(to, None);
        };
        let to_proxy = ConnectionDetails {
            uri: proxy.uri(),
            addrs: to.resolver.resolve(proxy.uri(), to.config, to.timeout)?,
            current_time: to.current_time.clone(),
            run_connector: to.run_connector.clone(),
            register_shutdown: to.register_shutdown.clone(),
            ..*to
        };
        let connection = TcpConnector::default().connect(&to_proxy, None::<()>)?;

        let host = to.uri.host().unwrap_or_default();
        let port = to.uri.port_u16().map(|port| format!(":{port}"));
        let header = proxy.username().map(|user| {
            let password = proxy.password().unwrap_or_default();
            let credentials = BASE64_STANDARD.encode(format!("{user}:{password}"));
            format!("Proxy-Authorization: Basic {credentials}\r\n")
        });
        Ok(Some(Box::new(Forwarded {
            connection: Box::new(connection.ok_or(Error::ConnectionFailed)?),
            origin: Some(format!("http://{host}{}", port.unwrap_or_default())),
            header: header.unwrap_or_default(),
        })))
    }
}

/// A connection to a proxy, which rewrites the start of the request that is sent on it.
struct Forwarded {
    connection: Box<dyn Transport>,
    /// What goes before the path, until it is sent.
    origin: Option<String>,
    /// The line with the proxy's credentials, if it has any.
    header: String,
}

impl std::fmt::Debug for Forwarded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Forwarded").finish_non_exhaustive()
    }
}

impl Transport for Forwarded {
    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some(origin) = self.origin.take() else {
            return self.connection.transmit_output(amount, timeout);
        };
        // The first output holds at least the whole request line.
        let output = self.buffers().output();
        let (capacity, request) = (output.len(), &output[..amount]);
        let after = |mark: u8| {
            let at = request.iter().position(|byte| *byte == mark);
            at.map(|at| at + 1).ok_or(Error::ConnectionFailed)
        };
        let (path, headers) = (after(b' ')?, after(b'\n')?);
        let mut rewritten = request.to_vec();
        rewritten.splice(headers..headers, self.header.bytes());
        rewritten.splice(path..path, origin.bytes());
        for part in rewritten.chunks(capacity) {
            self.buffers().output()[..part.len()].copy_from_slice(part);
            self.connection.transmit_output(part.len(), timeout)?;
        }
        Ok(())
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.connection.buffers()
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.connection.await_input(timeout)
    }

    /// Never fit to be used again, since only the first request is rewritten.
    fn is_open(&mut self) -> bool {
        false
    }
}
