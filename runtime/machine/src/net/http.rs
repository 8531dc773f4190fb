//! An HTTP request, and the redirects that it leads to.

use std::fmt::Display;
use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};

use percent_encoding::{CONTROLS, percent_encode};
use saltern_policy::{Capability, Request};
use saltern_secrets::without_login;
use ureq::http::{self, Method, StatusCode, Uri};
use url::{Host, Url};

use super::login::Login;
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

/// Makes a request. One that only asks needs `source`, and any other `send`. Redirects are followed as far
/// as the policy allows.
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
        headers: asked.headers.to_vec(),
        body: asked.body,
        login: None,
    };
    let mut login = Login::of(asked.url);
    for _ in 0..=MAX_REDIRECTS {
        // Headers may hold credentials too, which another server must not get.
        let is_first_server = is_same_server(&first, &hop.url);
        let fits = |(name, _): &&(String, String)| {
            let is_of_body = name.to_lowercase().starts_with("content-");
            let has_lost_body = asked.body.is_some() && hop.body.is_none();
            (is_first_server || name.eq_ignore_ascii_case("content-type"))
                && !(is_of_body && has_lost_body)
        };
        hop.headers = asked.headers.iter().filter(fits).cloned().collect();
        let given = login.clone().filter(|_| is_first_server);
        hop.login = given.or_else(|| Some(Login::of(hop.url.as_str())?.decoded()));
        let mut response = hop.take(call, options)?;
        // Salt sends `%40` in a password as it stands, and curl sends `@`. A URL may be written for either.
        let decoded = login.as_ref().map(Login::decoded);
        if response.status == StatusCode::UNAUTHORIZED && is_first_server && decoded != login {
            (hop.login, login) = (decoded.clone(), decoded);
            response = hop.take(call, options)?;
        }
        match response.redirect() {
            Some(location) => hop.follow(response.status, &location)?,
            None => return Ok(response),
        }
    }
    Err(asked.failure("too many redirects"))
}

/// Whether `next` is at the server of `first`, which may have moved the client on to HTTPS.
fn is_same_server(first: &Url, next: &Url) -> bool {
    let is_upgrade = next.scheme() == "https" && first.port().or(next.port()).is_none();
    first.origin() == next.origin() || (is_upgrade && first.host() == next.host())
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

    fn redirect(&self) -> Option<String> {
        let (_, location) = self.headers.iter().find(|(name, _)| name == "location")?;
        matches!(self.status.as_u16(), 301..=303 | 307 | 308)
            .then(|| percent_encode(location, CONTROLS).to_string())
    }
}

/// One exchange with one server.
struct Hop<'a> {
    asked: &'a HttpRequest<'a>,
    method: Method,
    capability: Capability,
    url: Url,
    headers: Vec<(String, String)>,
    body: Option<&'a [u8]>,
    login: Option<Login>,
}

impl Hop<'_> {
    /// Becomes the request that a redirect asks for.
    fn follow(&mut self, status: StatusCode, location: &str) -> Result<()> {
        let next = (self.url.join(location)).map_err(|error| self.asked.failure(error))?;
        let only_fetches = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if only_fetches {
            (self.method, self.capability, self.body) = (Method::GET, Capability::Source, None);
        }
        if self.body.is_some() && (self.url.scheme(), next.scheme()) == ("https", "http") {
            return Err((self.asked).failure("it redirects to HTTP, which would expose the data"));
        }
        self.url = next;
        Ok(())
    }

    fn take(&self, call: &Call, options: &Options) -> Result<Response> {
        self.asked.check_scheme(&self.url)?;
        self.check_host_headers(call)?;
        let request = Request::name(self.capability, self.url.as_str());
        call.reach_out(&request, |clearance, effect| {
            let response = match &call.machine().settings.stand_in {
                Some(stand_in) => stand_in.answer(
                    self.method.as_str(),
                    self.url.as_str(),
                    &self.headers,
                    self.body,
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
        let mut bare = self.url.clone();
        // Neither can fail for a URL that has a host.
        let _ = (bare.set_username(""), bare.set_password(None));
        let uri: Uri = (bare.as_str().parse()).map_err(|error| asked.failure(error))?;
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
        let is_login = |(name, _): &(String, _)| name.eq_ignore_ascii_case("authorization");
        let head = match &self.login {
            Some(login) if !self.headers.iter().any(is_login) => {
                head.header("Authorization", login.header())
            }
            _ => head,
        };
        let send = || match self.body {
            Some(body) => agent.run(head.body(body)?),
            None => agent.run(head.body(())?),
        };
        let (head, body) = send()
            .map_err(|error| asked.failure(explained(error)))?
            .into_parts();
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

/// A failure in words, with OpenSSL's refusal of a certificate as Salt and most other programs print it.
fn explained(error: impl Display) -> String {
    let text = error.to_string();
    if !text.contains("certificate verify failed") {
        return text;
    }
    let reason = text
        .rsplit_once('(')
        .map_or(&*text, |(_, it)| it.trim_end_matches(')'));
    format!("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: {reason}")
}
