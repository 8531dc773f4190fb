//! HTTP, with Salt's proxy and time-out options.

use std::io::{self, Write};
use std::time::Duration;

use saltern_machine::Call;
use saltern_policy::{Capability, Request};
use saltern_value::Value;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::{Agent, Proxy, ProxyProtocol};
use url::Url;

use super::cache::shown;
use crate::error::{Error, Result};
use crate::job::Job;

pub(crate) const MAX_REDIRECTS: usize = 10;

/// Writes the body at `url` to `out`. Each address that it leads to must be within the bounds of `call`.
pub(super) fn get(
    job: &Job,
    call: &Call,
    url: &Url,
    verify_ssl: bool,
    out: &mut impl Write,
) -> Result<()> {
    let cannot =
        |cause: &dyn std::fmt::Display| format!("Cannot download {}: {cause}", shown(url.as_str()));
    let failed = |cause: &dyn std::fmt::Display| Error::Failed(cannot(cause));
    let agent = agent(job, verify_ssl)?;
    let mut address = url.clone();
    for _ in 0..=MAX_REDIRECTS {
        call.check_bounds(&Request::name(Capability::Source, address.as_str()))?;
        let mut response = agent
            .get(address.as_str())
            .call()
            .map_err(|error| failed(&error))?;
        let status = response.status();
        let location = response
            .headers()
            .get("location")
            .and_then(|header| header.to_str().ok());
        match location {
            Some(location) if status.is_redirection() => {
                address = address.join(location).map_err(|error| failed(&error))?;
            }
            _ if status.is_success() => {
                let limit = number(job, "http_max_body").map_or(u64::MAX, |bytes| bytes as u64);
                let limit = limit.min(call.grant().limits().disk.unwrap_or(u64::MAX));
                let mut body = response.body_mut().with_config().limit(limit).reader();
                return io::copy(&mut body, out)
                    .map(drop)
                    .map_err(|error| failed(&error));
            }
            _ if status == 404 => {
                return Err(Error::NotFound(cannot(&format_args!("HTTP {status}"))));
            }
            _ => return Err(failed(&format_args!("HTTP {status}"))),
        }
    }
    Err(failed(&"too many redirects"))
}

/// A client that trusts the system's authorities, and follows no redirect by itself.
pub(crate) fn agent(job: &Job, verify_ssl: bool) -> Result<Agent> {
    let seconds = |option| Duration::try_from_secs_f64(number(job, option)?).ok();
    let tls = TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(RootCerts::PlatformVerifier)
        .disable_verification(!verify_ssl);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy(job)?)
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("Saltern/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(seconds("http_connect_timeout"))
        .timeout_global(seconds("http_request_timeout"));
    Ok(super::proxy::agent(config.build()))
}

fn proxy(job: &Job) -> Result<Option<Proxy>> {
    let text = |option| {
        setting(job, option)
            .filter(|it| it.is_true())
            .map(|it| it.to_str())
    };
    let Some(host) = text("proxy_host") else {
        return Ok(None);
    };
    let mut proxy = Proxy::builder(ProxyProtocol::Http).host(&host);
    if let Some(port) = text("proxy_port").and_then(|port| port.parse().ok()) {
        proxy = proxy.port(port);
    }
    if let (Some(user), Some(password)) = (text("proxy_username"), text("proxy_password")) {
        proxy = proxy.username(&user).password(&password);
    }
    for host in setting(job, "no_proxy")
        .and_then(|hosts| hosts.items())
        .unwrap_or_default()
    {
        proxy = proxy.no_proxy(&host.to_str());
    }
    let invalid = |error| {
        Error::Failed(format!(
            "The options proxy_host and proxy_port name no proxy: {error}"
        ))
    };
    proxy.build().map(Some).map_err(invalid)
}

fn number(job: &Job, option: &str) -> Option<f64> {
    setting(job, option)?.as_float()
}

/// One of the minion's own options. Were it taken from `opts`, a template could name a proxy of its
/// own, to pass by the policy's `urls` and be sent the password.
fn setting(job: &Job, option: &str) -> Option<Value> {
    job.minion.config.get(option)
}
