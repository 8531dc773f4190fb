//! The machine's names, and its resolver. All but the last may wait for DNS.

use std::collections::BTreeSet;
use std::net::IpAddr;

use dns_lookup::{AddrInfo, AddrInfoHints};
use saltern_config::{Config, hostname};
use saltern_value::{Dict, Value, dict};

use crate::{network, probe};

fn lookup(name: &str, flags: i32) -> impl Iterator<Item = AddrInfo> + use<> {
    let hints = AddrInfoHints {
        flags,
        socktype: libc::SOCK_STREAM,
        ..AddrInfoHints::default()
    };
    dns_lookup::getaddrinfo(Some(name), None, Some(hints))
        .into_iter()
        .flatten()
        .flatten()
}

fn fqdn() -> String {
    let own = hostname();
    lookup(&own, libc::AI_CANONNAME)
        .find_map(|info| info.canonname)
        .unwrap_or(own)
}

pub(crate) fn own() -> Dict {
    let fqdn = fqdn();
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    dict! { "fqdn" => &fqdn, "host" => host, "domain" => domain }
}

pub(crate) fn own_addresses() -> Dict {
    let addresses: BTreeSet<_> = lookup(&fqdn(), 0).map(|info| info.sockaddr.ip()).collect();
    dict! {
        "fqdn_ip4" => network::texts(&addresses, IpAddr::is_ipv4),
        "fqdn_ip6" => network::texts(&addresses, IpAddr::is_ipv6),
    }
}

pub(crate) fn of_addresses(config: &Config) -> Dict {
    let is_enabled = config
        .get("enable_fqdns_grains")
        .is_some_and(|flag| flag.is_true());
    match is_enabled {
        true => fqdns(),
        false => dict! { "fqdns" => Vec::<Value>::new() },
    }
}

/// The grain `fqdns`, whatever the options say.
pub fn fqdns() -> Dict {
    let interfaces = network::interfaces();
    let addresses = interfaces
        .iter()
        .flat_map(network::Interface::ips)
        .filter(|ip| !ip.is_loopback());
    let names: BTreeSet<_> = addresses
        .filter_map(|ip| dns_lookup::lookup_addr(&ip).ok())
        .collect();
    dict! { "fqdns" => Value::from_iter(names) }
}

pub(crate) fn resolver() -> Dict {
    let text =
        probe::read("/run/systemd/resolve/resolv.conf").or_else(|| probe::read("/etc/resolv.conf"));
    text.map(|text| ("dns", read_resolv_conf(&text)))
        .into_iter()
        .collect()
}

fn read_resolv_conf(text: &str) -> Dict {
    let (mut servers, mut options, mut search, mut sortlist) = (vec![], vec![], vec![], vec![]);
    let mut domain = "";
    for line in text.lines() {
        let words: Vec<_> = line
            .split_whitespace()
            .take_while(|word| !word.starts_with(['#', ';']))
            .collect();
        match words[..] {
            ["nameserver", server, ..] => servers.extend(
                server
                    .parse()
                    .ok()
                    .filter(|ip: &IpAddr| !servers.contains(ip)),
            ),
            ["domain", name, ..] => domain = name,
            ["search", ..] => search = words[1..].to_vec(),
            ["sortlist", ..] => sortlist.extend_from_slice(&words[1..]),
            // Salt keeps only the first of a line.
            ["options", option, ..] if !options.contains(&option) => options.push(option),
            _ => {}
        }
    }
    dict! {
        "nameservers" => network::texts(&servers, |_| true),
        "ip4_nameservers" => network::texts(&servers, IpAddr::is_ipv4),
        "ip6_nameservers" => network::texts(&servers, IpAddr::is_ipv6),
        "sortlist" => sortlist,
        "domain" => domain,
        "search" => search,
        "options" => options,
    }
}
