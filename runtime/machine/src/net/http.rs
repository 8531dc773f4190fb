//! An HTTP request, and the redirects that it leads to.

use std::fmt::Display;
use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};

use saltern_policy::{Capability, Request};
use saltern_secrets::without_login;
use ureq::http::{self, Method, StatusCode, Uri};
use url::{Host, Url};

use super::{Options, client, names};
use crate::{Call, Clearance, Error, Result};

const MAX_REDIRECTS: usize = 10;

/// What to ask of a server.
#[derive(Clone, Copy, Default)]
pub struct HttpRequest<'a> {
    /// In any case. Empty stands for `GET`.
    pub method: &'a str,
    /// As the manifest has it.
    pub url: &'a str,
    /// What to add to the URL's query.
    pub query: &'a [(String, String)],
    /// These go to no other server than the URL's.
    pub headers: &'a [(String, String)],
    /// What to send.
    pub body: Option<&'a [u8]>,
    /// The verb for an error to use, if not "reach".
    pub purpose: Option<&'a str>,
}

/// What a server answered.
pub struct Response {
    /// Such as 404.
    pub status: StatusCode,
    /// Their names are in lower case.
    pub headers: Vec<(String, Vec<u8>)>,
    /// The rest of the answer, which is still to arrive.
    pub body: Box<dyn Read>,
}

/// Makes a request. One that only asks needs `source`, and follows redirects as far as the policy allows.
/// Any other needs `send`.
pub fn request(call: &Call, asked: &HttpRequest<'_>, options: &Options) -> Result<Response> {
    let method = match asked.method {
        "" => Method::GET,
        name => (name.to_uppercase().parse()).map_err(|error| asked.failure(error))?,
    };
    let only_asks =
        [Method::GET, Method::HEAD, Method::OPTIONS].contains(&method) && asked.body.is_none();
    let capability = match only_asks {
        true => Capability::Source,
        false => Capability::Send,
    };
    let mut first = Url::parse(asked.url)
        .map_err(|error| asked.failure(format_args!("it is not a URL: {error}")))?;
    asked.check_scheme(&first)?;
    call.enforce(
        call.grant()
            .check_manifests(&Request::name(capability, asked.url)),
    )?;
    if !asked.query.is_empty() {
        first.query_pairs_mut().extend_pairs(asked.query);
    }
    let mut hop = Hop {
        asked,
        method,
        capability,
        url: first.clone(),
        headers: asked.headers,
    };
    for _ in 0..=MAX_REDIRECTS {
        let response = hop.take(call, options)?;
        let Some(location) = response.redirect().filter(|_| only_asks) else {
            return Ok(response);
        };
        hop.url = (hop.url.join(location)).map_err(|error| asked.failure(error))?;
        // Headers may hold credentials, which another server must not get.
        let is_same_server = hop.url.origin() == first.origin();
        hop.headers = if is_same_server { asked.headers } else { &[] };
    }
    Err(asked.failure("too many redirects"))
}

impl HttpRequest<'_> {
    fn check_scheme(&self, url: &Url) -> Result<()> {
        match url.scheme() {
            "http" | "https" => Ok(()),
            _ => Err(self.failure("it leads to a URL that is not HTTP")),
        }
    }

    /// The error for its `cause`.
    pub fn failure(&self, cause: impl Display) -> Error {
        let (verb, url) = (self.purpose.unwrap_or("reach"), without_login(self.url));
        Error::failed(format!("Cannot {verb} {url}: {cause}"))
    }
}

impl Response {
    /// The usual words for its status.
    pub fn reason(&self) -> &'static str {
        self.status.canonical_reason().unwrap_or("Unknown")
    }

    /// Copies its body to `out`, unless that is longer than `limit`.
    pub fn copy_body(self, out: &mut impl io::Write, limit: u64) -> io::Result<()> {
        match io::copy(&mut self.body.take(limit.saturating_add(1)), out)? > limit {
            true => Err(io::Error::other(format!(
                "the answer is larger than the limit of {limit} bytes"
            ))),
            false => Ok(()),
        }
    }

    fn redirect(&self) -> Option<&str> {
        let (_, location) = self.headers.iter().find(|(name, _)| name == "location")?;
        str::from_utf8(location)
            .ok()
            .filter(|_| self.status.is_redirection())
    }
}

/// One exchange with one server.
struct Hop<'a> {
    asked: &'a HttpRequest<'a>,
    method: Method,
    capability: Capability,
    url: Url,
    headers: &'a [(String, String)],
}

impl Hop<'_> {
    fn take(&self, call: &Call, options: &Options) -> Result<Response> {
        self.asked.check_scheme(&self.url)?;
        self.check_host_headers(call)?;
        let request = Request::name(self.capability, self.url.as_str());
        call.reach_out(&request, |clearance, effect| {
            let response = match &call.machine().settings.stand_in {
                Some(stand_in) => stand_in.answer(
                    self.method.as_str(),
                    self.url.as_str(),
                    self.headers,
                    self.asked.body,
                ),
                None => self.exchange(call, clearance, &request, options),
            }?;
            effect.after(format!("{}: {}", self.method, response.status));
            Ok(response)
        })
    }

    /// One address may serve many sites, which this header chooses among.
    fn check_host_headers(&self, call: &Call) -> Result<()> {
        let named = (self.headers.iter()).filter(|(name, _)| name.eq_ignore_ascii_case("host"));
        for (_, host) in named.filter(|_| call.grant().is_confined()) {
            let site = format!(
                "{}://{host}{}",
                self.url.scheme(),
                &self.url[url::Position::BeforePath..]
            );
            call.check_bounds(&Request::name(self.capability, &site))?;
        }
        Ok(())
    }

    fn exchange(
        &self,
        call: &Call,
        _: &Clearance,
        request: &Request<'_>,
        options: &Options,
    ) -> Result<Response> {
        let (network, asked) = (&call.machine().settings.network, self.asked);
        let fail = |error: io::Error| asked.failure(error);
        let uri: Uri = (self.url.as_str().parse()).map_err(|error| asked.failure(error))?;
        let proxy = network.proxy.as_ref().map(|proxy| proxy.serving(&uri));
        let proxy = proxy.transpose().map_err(fail)?.flatten();
        let addresses = match proxy {
            Some(_) => Vec::new(),
            None => self.resolve(call, options).map_err(fail)?,
        };
        names::check_destinations(call, request, &addresses, |ip| self.url_at(ip))?;

        let config = client::client_config(network, options).map_err(fail)?;
        let agent = client::agent(config, proxy, addresses);
        let head = http::Request::builder().method(&self.method).uri(uri);
        let head = (self.headers.iter()).fold(head, |head, (name, value)| head.header(name, value));
        let send = || match asked.body {
            Some(body) => agent.run(head.body(body)?),
            None => agent.run(head.body(())?),
        };
        let (head, body) = send().map_err(|error| asked.failure(error))?.into_parts();
        let headers = head.headers.iter();
        Ok(Response {
            status: head.status,
            headers: headers
                .map(|(name, value)| (name.to_string(), value.as_bytes().to_vec()))
                .collect(),
            body: Box::new(body.into_reader()),
        })
    }

    fn resolve(&self, call: &Call, options: &Options) -> io::Result<Vec<SocketAddr>> {
        let port = self.url.port_or_known_default().unwrap_or_default();
        match self.url.host() {
            Some(Host::Domain(name)) => names::resolve(
                call,
                (name, port),
                options.patience_to_connect(&call.machine().settings.network),
            ),
            Some(Host::Ipv4(ip)) => Ok(vec![(ip, port).into()]),
            Some(Host::Ipv6(ip)) => Ok(vec![(ip, port).into()]),
            None => Ok(Vec::new()),
        }
    }

    fn url_at(&self, ip: IpAddr) -> String {
        let mut url = self.url.clone();
        // It cannot fail for a URL that has a host.
        let _ = url.set_ip_host(ip);
        url.into()
    }
}
