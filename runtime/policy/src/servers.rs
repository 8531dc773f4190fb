//! The hosts and ports that a tenant's programs may connect to.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use crate::Grant;
use crate::bounds::{Key, Section};
use crate::pattern::{glob, wildcards};

/// The port of a URL that gives none.
const USUAL_PORTS: [(&str, u16); 4] = [("git", 9418), ("http", 80), ("https", 443), ("ssh", 22)];

/// What the `urls`, `send` and `connect` of a tenant and of the top level name. Each level that has a
/// bound must allow a connection.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Servers(Vec<Vec<Server>>);

impl Grant {
    /// Where the tenant's programs may connect. `None` stands for anywhere.
    pub fn servers(&self) -> Option<Servers> {
        let levels = (self.tenants_section().into_iter()).chain(self.sections().last());
        let levels = Vec::from_iter(levels.filter_map(|section| section.servers()));
        (!levels.is_empty()).then_some(Servers(levels))
    }
}

impl Servers {
    /// Their ports. `None` stands for all.
    pub fn ports(&self) -> Option<BTreeSet<u16>> {
        let of_level = |level: &Vec<Server>| {
            let lists: Option<Vec<_>> = level.iter().map(|it| it.ports.clone()).collect();
            Some(BTreeSet::from_iter(lists?.concat()))
        };
        (self.0.iter().filter_map(of_level)).reduce(|one, other| &one & &other)
    }

    /// The names that are written out in full.
    pub fn names(&self) -> BTreeSet<&str> {
        let is_name = |host: &&str| !host.contains('*') && host.parse::<IpAddr>().is_err();
        let hosts = self.0.iter().flatten().map(|it| it.host.as_str());
        (hosts.filter(is_name))
            .filter(|name| self.all_have(|it| matches(&it.host, name)))
            .collect()
    }

    /// Whether they include `host`, a name in lower case or an address, at `port`.
    pub fn include(&self, host: &str, port: u16) -> bool {
        self.all_have(|it| it.has_port(port) && matches(&it.host, host))
    }

    /// Whether a wildcard stands for more names than can be listed: at `port`, or else at any.
    pub fn have_any_name(&self, port: Option<u16>) -> bool {
        self.all_have(|it| it.is_any_name() && port.is_none_or(|port| it.has_port(port)))
    }

    fn all_have(&self, is_wanted: impl Fn(&Server) -> bool) -> bool {
        self.0.iter().all(|level| level.iter().any(&is_wanted))
    }
}

impl Section<'_> {
    /// `None` if it has no bound.
    fn servers(&self) -> Option<Vec<Server>> {
        let keys = [Key::Urls, Key::Send, Key::Connect];
        let entries = keys.iter().flat_map(|key| self.bounds.list(*key));
        let all = Vec::from_iter(entries.filter_map(|entry| Server::of(&entry.text)));
        let is_open = keys.iter().any(|key| self.is_unbounded(*key))
            || all.iter().any(|it| is_any(&it.host) && it.ports.is_none());
        (!is_open).then_some(all)
    }
}

/// What one entry names.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Server {
    /// A pattern in lower case, without brackets.
    host: String,
    /// `None` stands for all.
    ports: Option<Vec<u16>>,
}

impl Server {
    /// Reads a pattern for URLs or addresses. `None` if it names no TCP port.
    fn of(pattern: &str) -> Option<Self> {
        let whole = (pattern.split_once("://")).or(is_any(pattern).then_some(("*", "*:*")));
        let (scheme, rest) = whole?;
        let server = rest.split('/').next()?.rsplit('@').next()?;
        let (host, port) = match server.rsplit_once(':') {
            Some((host, port)) if !port.contains(']') => (host, Some(port)),
            _ => (server, None),
        };
        let ports = match port {
            Some(port) if is_any(port) => None,
            Some(port) if port.contains('*') => Some(Vec::from_iter(
                (1..=u16::MAX).filter(|it| matches(port, &it.to_string())),
            )),
            Some(port) => Some(Vec::from_iter(port.parse())),
            None => {
                let usual = USUAL_PORTS.iter().filter(|(name, _)| matches(scheme, name));
                Some(usual.map(|(_, port)| *port).collect())
            }
        };
        let host = host.trim_matches(['[', ']']);
        let host = (host.parse::<Ipv6Addr>()).map_or_else(
            |_| host.to_ascii_lowercase(),
            |ip| ip.to_canonical().to_string(),
        );
        (ports.as_ref().is_none_or(|it| !it.is_empty())).then_some(Self { host, ports })
    }

    fn has_port(&self, port: u16) -> bool {
        self.ports.as_ref().is_none_or(|it| it.contains(&port))
    }

    /// `*.example` is, and `10.0.0.*` is not.
    fn is_any_name(&self) -> bool {
        let host = &self.host;
        let has_letters = host.contains(char::is_alphabetic) && !host.contains(':');
        host.contains('*') && (has_letters || is_any(host))
    }
}

fn is_any(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte == b'*')
}

fn matches(pattern: &str, text: &str) -> bool {
    glob(&wildcards(pattern), text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_names_its_host_and_ports() {
        let many = [6553, 65530, 65531, 65532, 65533, 65534, 65535];
        for (pattern, host, ports) in [
            ("https://*.example/**", "*.example", Some(&[443][..])),
            ("http*://A.example/x:1", "a.example", Some(&[80, 443])),
            ("https://me:secret@a.example", "a.example", Some(&[443])),
            ("http://[::1]/**", "::1", Some(&[80])),
            ("tls://[0::1]:8200", "::1", Some(&[8200])),
            ("tcp://db:6553*", "db", Some(&many)),
            ("tcp://db:*", "db", None),
            ("*", "*", None),
        ] {
            let server = Server::of(pattern).unwrap();
            assert_eq!((&*server.host, server.ports.as_deref()), (host, ports));
        }
        assert!(
            Server::of("salt://**")
                .or(Server::of("unix:/run/*"))
                .is_none()
        );
    }
}
