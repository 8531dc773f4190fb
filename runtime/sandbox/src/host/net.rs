//! `wit/net.wit`.

use std::time::{Duration, Instant};

use saltern_machine::file::path_from_text as path;
use saltern_machine::net::{self, Connection, HttpRequest, Options};
use wasmtime::component::Resource;

use super::{Host, Result};
use crate::bindings::wit::net as wit;

/// The memory that each byte of an answer takes: once on the host, and once in the guest.
const ANSWER_COPIES: u64 = 2;

/// The most that one read gives.
const MAX_READ: u32 = 1 << 20;

/// What the buffers of a connection count as. That also bounds how many descriptors a call holds.
const CONNECTION: u64 = 1 << 20;

impl Host {
    /// Does what may wait for a server, until the call may wait no longer.
    fn waiting<T>(
        &mut self,
        act: impl FnOnce(&mut Self, Option<Instant>) -> Result<T>,
    ) -> Result<T> {
        let deadline = Instant::now().checked_add(self.budget.wait_left()?);
        let result = act(self, deadline);
        self.budget.check_after(deadline)?;
        result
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
    ) -> Result<Resource<Connection>> {
        self.waiting(|host, deadline| {
            let connection =
                net::connect(&host.call, &address, &host.options(&options, deadline)?)?;
            host.reserve(CONNECTION)?;
            Ok(host.table.push(connection)?)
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
        let held = (self.table.get_mut(&options)?.tls).trust(&self.call, &path(&ca_bundle))?;
        Ok(self.reserve(held)?)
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
        let tls = &mut self.table.get_mut(&options)?.tls;
        let held = tls.identify(&self.call, &path(&certificate), &path(&key))?;
        Ok(self.reserve(held)?)
    }

    fn drop(&mut self, options: Resource<Options>) -> wasmtime::Result<()> {
        Ok(self.table.delete(options).map(drop)?)
    }
}

impl wit::HostConnection for Host {
    fn read(&mut self, connection: Resource<Connection>, most: u32) -> Result<Vec<u8>> {
        let most = most.min(MAX_READ) as usize;
        self.waiting(|host, deadline| Ok(host.table.get_mut(&connection)?.read(most, deadline)?))
    }

    fn write(&mut self, connection: Resource<Connection>, bytes: Vec<u8>) -> Result<()> {
        self.waiting(|host, deadline| {
            Ok(host.table.get_mut(&connection)?.write(&bytes, deadline)?)
        })
    }

    fn start_tls(&mut self, connection: Resource<Connection>) -> Result<()> {
        self.waiting(|host, deadline| Ok(host.table.get_mut(&connection)?.start_tls(deadline)?))
    }

    fn drop(&mut self, connection: Resource<Connection>) -> wasmtime::Result<()> {
        self.table.delete(connection)?;
        self.release(CONNECTION);
        Ok(())
    }
}
