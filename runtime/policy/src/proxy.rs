//! The policy of a proxy minion, whose jobs reach its device and leave this machine as it is.

use std::net::Ipv6Addr;

use saltern_value::{Dict, Value};

use crate::bounds::{Bounds, Entry, Key};
use crate::denial::yaml_scalar;
use crate::{Address, Policy, Request};

/// The settings that may name the device, as a URL, as `HOST:PORT` or as a host.
#[rustfmt::skip]
const NAMING: [&str; 13] = [
    "url", "base_url", "api_url", "uri", "endpoint", "host", "hostname", "fqdn", "ip", "ipaddr", "address",
    "server", "vcenter",
];

/// The ports of a host that comes with none: SSH, Telnet, HTTP, HTTPS and NETCONF.
const USUAL_PORTS: [u16; 5] = [22, 23, 80, 443, 830];

const NETWORK: [Key; 3] = [Key::Connect, Key::Send, Key::Urls];

/// The lists that allow a proxy nothing if they are left out.
const MACHINE: [Key; 10] = [
    Key::Write,
    Key::Commands,
    Key::Packages,
    Key::Services,
    Key::Users,
    Key::Groups,
    Key::Mounts,
    Key::KernelModules,
    Key::Signals,
    Key::Power,
];

/// What a confined proxy module needs in order to do anything at all.
const ESSENTIALS: [(Key, &[&str]); 3] = [
    (Key::Functions, &["http.query", "proxy.*"]),
    (Key::Pillar, &["proxy"]),
    (
        Key::Options,
        &[
            "proxy",
            "proxyid",
            "id",
            "cachedir",
            "multiprocessing",
            "proxy_always_alive",
            "proxy_merge_grains_in_module",
        ],
    ),
];

/// What the policy must know of a proxy minion.
#[derive(Clone, Debug, Default)]
pub struct Proxy {
    /// Its id.
    pub id: String,
    /// Where its device is.
    pub device: Vec<Address>,
    /// The name of the Python file, or of the library, that has its proxy module.
    pub driver: Option<String>,
    /// Patterns for the files that are its own.
    pub own_files: Vec<String>,
}

impl Proxy {
    /// The addresses that the `proxy` settings name.
    pub fn addresses_in(settings: &Dict) -> Vec<Address> {
        let napalms = settings.get("optional_args").and_then(|it| it.get("port"));
        let port = (settings.get("port").or(napalms)).filter(Value::is_true);
        let ports = port.map_or(USUAL_PORTS.map(Value::from).to_vec(), |port| vec![port]);
        let named = NAMING.iter().filter_map(|name| settings.get(*name));
        let spelt = named.flat_map(|it| spellings(it.as_str().unwrap_or_default().trim(), &ports));
        let mut addresses = Vec::new();
        for address in spelt.filter_map(|text| Address::parse(&text).ok()) {
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        addresses
    }

    /// The items that give `key` the device.
    fn items(&self, key: Key) -> Vec<String> {
        match key {
            Key::Connect => Vec::from_iter(self.device.iter().map(Address::to_string)),
            _ => Vec::from_iter(self.device.iter().flat_map(urls)),
        }
    }

    /// The rule that refuses `request`, which `key` bounds, and the line that would allow it. There is
    /// none where only the operator's own list stands in the way.
    pub(crate) fn explain(&self, key: Key, request: &Request<'_>) -> Option<(String, String)> {
        let rule = match (NETWORK.contains(&key), &*self.items(Key::Connect)) {
            (true, []) => "a proxy reaches only its device, and its settings name none".into(),
            (true, device) => format!("a proxy reaches only its device, {}", device.join(", ")),
            _ if MACHINE.contains(&key) => {
                "a proxy stands for its device, and not for the machine that it runs on".into()
            }
            _ => return None,
        };
        let object = Some(request.object.to_string()).filter(|it| !it.is_empty());
        let item = yaml_scalar(object.as_deref().unwrap_or("*"));
        let remedy = format!("add {item} to proxies.{}.{}", self.id, key.name());
        Some((rule, remedy))
    }
}

/// What one setting may stand for. [`Address::parse`] throws out what is no address.
fn spellings(text: &str, ports: &[Value]) -> Vec<String> {
    let Some((scheme, rest)) = text.split_once("://") else {
        let host = match text.parse::<Ipv6Addr>() {
            Ok(_) => format!("[{text}]"),
            Err(_) => text.to_owned(),
        };
        let with_ports = ports.iter().map(|port| format!("tcp://{host}:{port}"));
        return Vec::from_iter(with_ports.chain([format!("tcp://{host}")]));
    };
    let (scheme, usual_port) = match &*scheme.to_lowercase() {
        "http" => ("tcp", 80),
        "https" => ("tls", 443),
        "ssh" => ("tcp", 22),
        "tcp" | "tls" => return vec![text.to_owned()],
        _ => return Vec::new(),
    };
    let server = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let server = server.rsplit('@').next().unwrap_or_default();
    let port = match ports {
        [given] => given.clone(),
        _ => usual_port.into(),
    };
    let bare = format!("{scheme}://{server}");
    vec![format!("{bare}:{port}"), bare]
}

/// Patterns for every URL at `address`, with or without a login.
fn urls(address: &Address) -> Vec<String> {
    let Address::Internet { port, is_tls, .. } = address else {
        return Vec::new();
    };
    let text = address.to_string();
    let (_, server) = text.split_once("://").unwrap_or_default();
    let (host, _) = server.rsplit_once(':').unwrap_or_default();
    let schemes = [("https", 443), ("http", 80)].into_iter();
    let schemes = schemes.take(if *is_tls { 1 } else { 2 });
    let patterns = schemes.flat_map(|(scheme, usual_port)| {
        let server = if *port == usual_port { host } else { server };
        ["", "*@"].map(|login| format!("{scheme}://{login}{server}/**"))
    });
    patterns.collect()
}

impl Bounds {
    /// Adds items that nobody has written. One that is no valid item allows nothing.
    fn give(&mut self, key: Key, items: &[impl AsRef<str>]) {
        let parsed = (items.iter()).filter_map(|item| Entry::parse(key.kind(), item.as_ref()).ok());
        let list = self.lists.entry(key).or_default();
        list.extend(parsed.map(|mut entry| {
            entry.is_for_device = NETWORK.contains(&key);
            entry
        }));
    }
}

impl Policy {
    /// The policy as it holds for the jobs of `proxy`.
    #[must_use]
    pub fn for_proxy(&self, proxy: Proxy) -> Self {
        let mut policy = self.clone();
        let mut own = Bounds::default();
        let sections = self.proxies.iter();
        for (_, section) in sections.filter(|(ids, _)| saltern_pattern::fnmatch(&proxy.id, ids)) {
            for (key, list) in &section.lists {
                own.lists.entry(*key).or_default().extend(list.clone());
            }
            if let Some(rules) = &section.sign {
                own.sign.get_or_insert_default().extend(rules.clone());
            }
        }
        for key in MACHINE {
            own.lists.entry(key).or_default();
        }
        // With no program to run, a variable can do no harm.
        if own.list(Key::Commands).is_empty() && !own.lists.contains_key(&Key::Environment) {
            own.give(Key::Environment, &["*"]);
        }
        own.give(Key::Write, &proxy.own_files);
        let entries = &mut policy.modules.written;
        let mut driver = proxy.driver.as_ref().and_then(|it| entries.get_mut(it));
        for key in NETWORK {
            own.give(key, &proxy.items(key));
            if let Some(entry) = &mut driver {
                let named = entry.bounds.list(key).to_vec();
                own.lists.entry(key).or_default().extend(named);
                // Where all is allowed, a list would bar the rest.
                if entry.is_confined() || entry.bounds.lists.contains_key(&key) {
                    entry.bounds.give(key, &proxy.items(key));
                }
            }
        }
        if let Some(entry) = driver.filter(|entry| entry.is_confined()) {
            for (key, items) in ESSENTIALS {
                entry.bounds.give(key, items);
            }
        }
        policy.proxy = Some((proxy, own));
        policy
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;

    use saltern_formats::yaml;

    use super::*;
    use crate::{Access, Capability, Grant};

    fn addresses(settings: &str) -> Vec<Address> {
        Proxy::addresses_in(yaml::parse(settings).unwrap().as_dict().unwrap())
    }

    #[test]
    fn the_settings_name_the_device() {
        for (settings, expected) in [
            ("url: http://Sw1:8000/api", "tcp://sw1:8000"),
            ("base_url: https://me:pw@sw1/", "tls://sw1:443"),
            ("{host: sw1, port: '2222'}", "tcp://sw1:2222"),
            ("{ip: '::1', optional_args: {port: 1}}", "tcp://[::1]:1"),
            ("{hostname: 'sw1:9', port: 1}", "tcp://sw1:9"),
            ("{host: '*', url: 'http://*.lan/'}", ""),
            ("{host: sw1, port: '*'}", ""),
            ("{host: 'unix:/run/a', webhook: 'http://other/'}", ""),
        ] {
            let found = Vec::from_iter(addresses(settings).iter().map(Address::to_string));
            assert_eq!(found.join(" "), expected, "{settings}");
        }
        assert_eq!(addresses("host: sw1").len(), USUAL_PORTS.len());
    }

    #[test]
    fn a_proxy_has_its_device_and_what_its_own_section_adds() {
        use Capability::*;
        let text = "{write: [/**], connect: ['tls://*:443'], proxies: {'sw*': {write: [/srv/sw/**]}, db: {commands: ['*']}}}";
        let policy = Policy::parse([(Path::new("a.yaml"), text.as_bytes())]).unwrap();
        let proxy = Proxy {
            id: "sw1".into(),
            device: addresses("{url: 'https://sw1/', host: 'sw1:22'}"),
            ..Proxy::default()
        };
        let grant = Grant::author(Arc::new(policy.for_proxy(proxy)), None).unwrap();
        for (capability, object, is_allowed) in [
            (Connect, "tls://sw1:443", true),
            (Connect, "tls://sw2:443", false),
            (Connect, "tcp://sw1:22", false),
            (Send, "https://me:pw@sw1/a?b", true),
            (Send, "https://sw1@sw2/a", false),
            (Source, "https://sw1/", true),
            (Source, "http://sw1/", false),
            (Source, "salt://a", true),
            (Write, "/srv/sw/a", true),
            (Write, "/etc/motd", false),
            (Read, "/etc/motd", true),
            (Shell, "true", false),
            (Power, "reboot", false),
        ] {
            let access = Access::new(capability, object);
            let verdict = grant.check(&access.request());
            assert_eq!(verdict.is_ok(), is_allowed, "{object}: {verdict:?}");
        }
    }
}
