//! `wit/net.wit`, but for its connections.

use std::time::{Duration, Instant};

use saltern_machine::Call;
use saltern_machine::file::path_from_text as path;
use saltern_machine::net::{self, Connection, HttpRequest, Options, Tls};
use wasmtime::component::Resource;

use super::connection::Answer;
use super::{Host, Result};
use crate::bindings::wit::net as wit;
use crate::budget::Exhausted;

/// The memory that each byte of an answer takes: once on the host, and once in the guest.
const ANSWER_COPIES: u64 = 2;

impl Host {
    /// Does what may wait for a server, until the call may wait no longer.
    pub(super) fn waiting<T, E: From<Exhausted>>(
        &mut self,
        act: impl FnOnce(&mut Self, Option<Instant>) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let deadline = Instant::now().checked_add(self.budget.wait_left()?);
        let result = act(self, deadline);
        self.budget.check_after(deadline)?;
        result
    }

    /// Gives certificates to `options`, and charges the call for them.
    fn load(
        &mut self,
        options: &Resource<Options>,
        act: impl FnOnce(&mut Tls, &Call) -> saltern_machine::Result<()>,
    ) -> Result<()> {
        let tls = &mut self.table.get_mut(options)?.tls;
        let before = tls.size();
        act(tls, &self.call)?;
        let added = tls.size() - before;
        Ok(self.reserve(added)?)
    }

    fn options(&self, handle: &Resource<Options>, deadline: Option<Instant>) -> Result<Options> {
        let options = self.table.get(handle)?.clone();
        Ok(Options {
            deadline,
            ..options
        })
    }
}

impl wit::Host for Host {
    fn request(
        &mut self,
        method: String,
        url: String,
        query: Vec<(String, String)>,
        headers: Vec<(String, String)>,
        body: Option<Vec<u8>>,
        options: Resource<Options>,
    ) -> Result<wit::Response> {
        let request = HttpRequest {
            method: &method,
            url: &url,
            query: &query,
            headers: &headers,
            body: body.as_deref(),
            purpose: None,
        };
        self.waiting(|host, deadline| {
            let mut response =
                net::request(&host.call, &request, &host.options(&options, deadline)?)?;
            let mut answer = wit::Response {
                status: response.status.as_u16(),
                reason: response.reason().into(),
                headers: std::mem::take(&mut response.headers),
                body: Vec::new(),
            };
            let copied =
                response.copy_body(&mut answer.body, host.budget.memory_left() / ANSWER_COPIES);
            copied.map_err(|error| request.failure(error))?;
            Ok(answer)
        })
    }

    fn connect(
        &mut self,
        address: String,
        options: Resource<Options>,
    ) -> Answer<Resource<Connection>> {
        let options = self.table.get(&options)?.clone();
        let opened = self.answering(|host, deadline| {
            Ok(net::connect(
                &host.call,
                &address,
                &Options {
                    deadline,
                    ..options
                },
            ))
        })?;
        match opened {
            Ok(connection) => Ok(Ok(self.keep(connection)?)),
            Err(failure) => Ok(Err(failure)),
        }
    }

    fn poll(
        &mut self,
        connections: Vec<(Resource<Connection>, u16)>,
        milliseconds: Option<u64>,
    ) -> Answer<Vec<u16>> {
        self.answering(|host, deadline| {
            let watched =
                (connections.iter()).map(|(it, events)| Ok((host.table.get(it)?, *events)));
            let watched = watched.collect::<wasmtime::Result<Vec<_>>>()?;
            Ok(net::poll(
                &watched,
                milliseconds.map(Duration::from_millis),
                deadline,
            ))
        })
    }
}

impl wit::HostOptions for Host {
    fn new(&mut self) -> wasmtime::Result<Resource<Options>> {
        Ok(self.table.push(Options::default())?)
    }

    fn set_timeout(
        &mut self,
        options: Resource<Options>,
        milliseconds: u64,
    ) -> wasmtime::Result<()> {
        self.table.get_mut(&options)?.timeout = Some(Duration::from_millis(milliseconds));
        Ok(())
    }

    fn trust(&mut self, options: Resource<Options>, ca_bundle: String) -> Result<()> {
        self.load(&options, |tls, call| tls.trust(call, &path(&ca_bundle)))
    }

    fn trust_folder(&mut self, options: Resource<Options>, folder: String) -> Result<()> {
        self.load(&options, |tls, call| tls.trust_folder(call, &path(&folder)))
    }

    fn trust_bytes(&mut self, options: Resource<Options>, certificates: Vec<u8>) -> Result<()> {
        self.load(&options, |tls, _| tls.trust_bytes(&certificates))
    }

    fn trust_anyone(&mut self, options: Resource<Options>) -> wasmtime::Result<()> {
        self.table.get_mut(&options)?.tls.trusts_anyone = true;
        Ok(())
    }

    fn identify(
        &mut self,
        options: Resource<Options>,
        certificate: String,
        key: String,
    ) -> Result<()> {
        self.identify_with(options, certificate, key, Vec::new())
    }

    fn identify_with(
        &mut self,
        options: Resource<Options>,
        certificate: String,
        key: String,
        passphrase: Vec<u8>,
    ) -> Result<()> {
        self.load(&options, |tls, call| {
            tls.identify(call, &path(&certificate), &path(&key), &passphrase)
        })
    }

    fn drop(&mut self, options: Resource<Options>) -> wasmtime::Result<()> {
        let options = self.table.delete(options)?;
        self.release(options.tls.size());
        Ok(())
    }
}
