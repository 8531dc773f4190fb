//! HTTP to one repository of a registry: the scheme, logging in, and redirects.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use saltern_machine::net::{Network, Options, client_config};
use serde_json::Value;
use ureq::http::{Method, Request, Response, StatusCode};
use ureq::{Agent, Body};
use url::{Url, form_urlencoded};

use super::credentials::{self, Credentials};
use super::reference::{Reference, is_loopback};
use super::{MANIFEST, MAX_DOCUMENT, Transport};

const MAX_REDIRECTS: usize = 10;

/// A media type, and the bytes.
pub(super) type Payload<'a> = Option<(&'a str, &'a [u8])>;

pub(super) struct Client {
    agent: Agent,
    registry: String,
    /// `/v2/REPOSITORY/`.
    base: Url,
    transport: Transport,
    /// What a token is asked for.
    scope: String,
    authorization: Option<String>,
}

impl Client {
    /// `actions` is `pull`, or `pull,push`.
    pub(super) fn new(reference: &Reference, transport: Transport, actions: &str) -> Result<Self> {
        let Reference {
            registry,
            repository,
            ..
        } = reference;
        let host = if registry == "docker.io" {
            "registry-1.docker.io"
        } else {
            registry
        };
        let base = |scheme: &str| Url::parse(&format!("{scheme}://{host}/v2/{repository}/"));
        let secure = base("https")?;
        let network = Network {
            connect_timeout: Some(Duration::from_secs(30)),
            timeout: Some(Duration::from_secs(900)),
            ..Network::default()
        };
        let mut config = client_config(&network, &Options::default())?;
        if is_loopback(&secure) {
            config = config.proxy(None);
        }
        let agent: Agent = config.build().into();
        let is_plain = transport == Transport::PlainHttp
            || is_loopback(&secure) && agent.get(secure.join("/v2/")?.as_str()).call().is_err();
        Ok(Self {
            agent,
            registry: registry.clone(),
            base: if is_plain { base("http")? } else { secure },
            transport,
            scope: format!("repository:{repository}:{actions}"),
            authorization: None,
        })
    }

    /// An address in the repository, or the one that a `Location` gives.
    pub(super) fn url(&self, path: &str) -> Result<Url> {
        Ok(self.base.join(path)?)
    }

    /// Makes a request that must succeed, logging in if the registry asks for that.
    pub(super) fn send(
        &mut self,
        method: Method,
        mut url: Url,
        payload: Payload<'_>,
    ) -> Result<Response<Body>> {
        let mut has_logged_in = false;
        for _ in 0..=MAX_REDIRECTS {
            // Blobs often lie with a third party, which is not to see the credentials.
            let is_registry = url.origin() == self.base.origin();
            let authorization = self.authorization.as_deref().filter(|_| is_registry);
            let response = self.exchange(&method, &url, authorization, payload)?;
            let status = response.status();
            match (
                header(&response, "location"),
                header(&response, "www-authenticate"),
            ) {
                _ if status.is_success() => return Ok(response),
                (Some(location), _) if status.is_redirection() => url = url.join(location)?,
                (_, Some(challenge))
                    if status == StatusCode::UNAUTHORIZED && is_registry && !has_logged_in =>
                {
                    self.authorization = self.log_in(challenge)?;
                    has_logged_in = true;
                }
                _ => return Err(self.refusal(response)),
            }
        }
        bail!("too many redirects")
    }

    fn exchange(
        &self,
        method: &Method,
        url: &Url,
        authorization: Option<&str>,
        payload: Payload<'_>,
    ) -> Result<Response<Body>> {
        ensure!(
            is_private(url, &self.base, self.transport),
            "the registry points to {}, which is not HTTPS. To allow that, add --plain-http",
            url.origin().ascii_serialization()
        );
        let mut request = Request::builder()
            .method(method.clone())
            .uri(url.as_str())
            .header("accept", format!("{MANIFEST}, */*"));
        if let Some(authorization) = authorization {
            request = request.header("authorization", authorization);
        }
        Ok(match payload {
            Some((kind, bytes)) => self
                .agent
                .run(request.header("content-type", kind).body(bytes)?)?,
            None => self.agent.run(request.body(())?)?,
        })
    }

    /// The `Authorization` that answers a challenge, if one can be had.
    fn log_in(&self, challenge: &str) -> Result<Option<String>> {
        let credentials = credentials::find(&self.registry)?;
        let basic = match &credentials {
            Some(Credentials::Basic(encoded)) => Some(format!("Basic {encoded}")),
            _ => None,
        };
        if !challenge.to_ascii_lowercase().starts_with("bearer") {
            return Ok(basic);
        }
        let realm = parameter(challenge, "realm")
            .context("the registry does not say where its tokens come from")?;
        let mut realm = Url::parse(realm)?;
        let service = parameter(challenge, "service").map(|service| ("service", service));
        let wanted = service.into_iter().chain([("scope", self.scope.as_str())]);
        let mut response = if let Some(Credentials::Identity(token)) = &credentials {
            let proof = [
                ("grant_type", "refresh_token"),
                ("client_id", "saltern"),
                ("refresh_token", token.as_str()),
            ];
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(wanted.chain(proof))
                .finish();
            let payload = Some(("application/x-www-form-urlencoded", form.as_bytes()));
            self.exchange(&Method::POST, &realm, None, payload)?
        } else {
            realm.query_pairs_mut().extend_pairs(wanted);
            self.exchange(&Method::GET, &realm, basic.as_deref(), None)?
        };
        if !response.status().is_success() {
            return Err(self.refusal(response));
        }
        let answer: Value =
            serde_json::from_slice(&read(&mut response, MAX_DOCUMENT)?).unwrap_or_default();
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(Some(format!(
            "Bearer {}",
            token.context("the registry's token service gave no token")?
        )))
    }

    fn refusal(&self, mut response: Response<Body>) -> anyhow::Error {
        let status = response.status();
        let body = read(&mut response, MAX_DOCUMENT).unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = body["errors"][0]["message"].as_str();
        let message = message
            .map(|text| format!(" ({})", text.escape_debug()))
            .unwrap_or_default();
        let advice = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                format!(". Run `docker login {}`", self.registry)
            }
            _ => String::new(),
        };
        anyhow!("the registry answered {status}{message}{advice}")
    }
}

/// A body of at most `limit` bytes.
pub(super) fn read(response: &mut Response<Body>, limit: u64) -> Result<Vec<u8>> {
    // The client takes a body that just reaches its limit for a longer one.
    Ok(response
        .body_mut()
        .with_config()
        .limit(limit + 1)
        .read_to_vec()?)
}

pub(super) fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Whether a request to `url`, on behalf of `registry`, is safe from the network or excused.
fn is_private(url: &Url, registry: &Url, transport: Transport) -> bool {
    url.scheme() == "https"
        || transport == Transport::PlainHttp
        || is_loopback(url) && is_loopback(registry)
}

/// One `name="value"` of a challenge.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = challenge.split_once(&format!("{name}="))?;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split(',').next(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_or_by_request() {
        let [remote, plain, local] = [
            "https://r.example",
            "http://r.example",
            "http://127.0.0.1:5000",
        ]
        .map(|it| Url::parse(it).unwrap());
        assert!(is_private(&remote, &local, Transport::Secure));
        assert!(is_private(&local, &local, Transport::Secure));
        assert!(is_private(&plain, &remote, Transport::PlainHttp));
        assert!(!is_private(&plain, &local, Transport::Secure));
        assert!(!is_private(&local, &remote, Transport::Secure));
    }
}
