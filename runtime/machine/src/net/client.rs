//! The one HTTP client. It follows no redirect, and resolves no name that has been judged.

use std::io;
use std::net::SocketAddr;

use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;
use ureq::{Agent, ProxyProtocol};

use super::proxy::Forwarder;
use super::{Network, Options, Proxy};

/// What every HTTP request of Saltern's starts from. Its proxy is the environment's.
pub fn client_config(
    network: &Network,
    options: &Options,
) -> io::Result<ConfigBuilder<AgentScope>> {
    let config = Agent::config_builder()
        .tls_config(options.tls.for_http(network)?)
        .max_redirects(0)
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .user_agent(concat!("Saltern/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(options.patience_to_connect(network))
        .timeout_global(options.patience(network.timeout));
    Ok(config)
}

/// A client that reaches a server at `addresses`. Without those, it goes through `proxy`.
pub(super) fn agent(
    config: ConfigBuilder<AgentScope>,
    proxy: Option<ureq::Proxy>,
    addresses: Vec<SocketAddr>,
) -> Agent {
    let config = config.proxy(proxy).build();
    Agent::with_parts(config, Forwarder::default(), Judged(addresses))
}

impl Proxy {
    /// It, unless `uri` is among its exceptions.
    pub(super) fn serving(&self, uri: &Uri) -> io::Result<Option<ureq::Proxy>> {
        let mut proxy = ureq::Proxy::builder(ProxyProtocol::Http).host(&self.host);
        if let Some(port) = self.port {
            proxy = proxy.port(port);
        }
        if let Some((user, password)) = &self.login {
            proxy = proxy.username(user).password(password);
        }
        let proxy = (self.exceptions.iter()).fold(proxy, |proxy, host| proxy.no_proxy(host));
        let proxy = proxy.build().map_err(|error| {
            io::Error::other(format!(
                "the options proxy_host and proxy_port name no proxy: {error}"
            ))
        })?;
        Ok((!proxy.is_no_proxy(uri)).then_some(proxy))
    }
}

/// Answers with the addresses that were judged. Through a proxy there are none, and the only name that is
/// asked for is the proxy's own.
#[derive(Debug)]
struct Judged(Vec<SocketAddr>);

impl Resolver for Judged {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        /// As many as `ureq` has room for.
        const MOST: usize = 16;
        if config.proxy().is_some() {
            return DefaultResolver::default().resolve(uri, config, timeout);
        }
        let mut found = self.empty();
        self.0.iter().take(MOST).for_each(|it| found.push(*it));
        (!found.is_empty())
            .then_some(found)
            .ok_or(ureq::Error::HostNotFound)
    }
}
