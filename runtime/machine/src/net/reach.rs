//! The addresses that a tenant's program may connect to.
//!
//! A program names only an address. So the host resolves the granted names, and gives the program an
//! `/etc/hosts` with the answers. Then the two agree, and the program needs no name server.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::Duration;

use saltern_policy::Servers;
use serde::{Deserialize, Serialize};

use super::names::{Names, is_link_local, look_up};

pub(crate) const HOSTS: &str = "/etc/hosts";

/// Enough for the resolver to try a second name server.
const PATIENCE: Duration = Duration::from_secs(8);

/// How many of a name's addresses stay allowed, since a program may remember an old one.
const REMEMBERED: usize = 64;

type Addresses = BTreeMap<String, Vec<IpAddr>>;

/// A tenant's servers, and where their names lead.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reach {
    servers: Servers,
    /// What the machine's own `/etc/hosts` says.
    listed: Addresses,
    /// The other names, with the newest address first.
    resolved: Addresses,
    /// The program's `/etc/hosts`.
    #[serde(skip)]
    hosts: String,
}

impl Reach {
    /// Resolves the names side by side, but for those that are `known`. One that has no address leads nowhere.
    pub fn find(servers: Servers, known: &Names) -> Self {
        let mut hosts = String::from_utf8_lossy(&fs::read(HOSTS).unwrap_or_default()).into_owned();
        let listed = parse(&hosts);
        let resolve = |name: &str| {
            if let Some(addresses) = known.0.lock().get(name) {
                return addresses.clone();
            }
            let addresses = match look_up(name, Some(PATIENCE)) {
                Ok(addresses) => addresses,
                // The job's next program should not wait as well.
                Err(error) if error.kind() == io::ErrorKind::TimedOut => Vec::new(),
                Err(_) => return Vec::new(),
            };
            known.0.lock().insert(name.to_owned(), addresses.clone());
            addresses
        };
        let mut names = servers.names();
        names.retain(|name| !listed.contains_key(*name) && !name.ends_with(".invalid"));
        let resolved: Addresses = thread::scope(|scope| {
            let ask = |name| thread::Builder::new().spawn_scoped(scope, move || resolve(name));
            let asked = Vec::from_iter(names.iter().map(|&name| (name, ask(name))));
            let answers = asked.into_iter().map(|(name, asked)| {
                let answer = asked.ok().and_then(|it| it.join().ok());
                (name.to_owned(), answer.unwrap_or_default())
            });
            answers.collect()
        });
        for (name, addresses) in &resolved {
            hosts.extend(addresses.iter().map(|ip| format!("\n{ip} {name}")));
        }
        hosts.push('\n');
        Self {
            servers,
            listed,
            resolved,
            hosts,
        }
    }

    /// Whether the machine's own `/etc/hosts` lacks any of the names.
    pub fn needs_own_hosts(&self) -> bool {
        !self.resolved.is_empty()
    }

    /// Writes in place, since the file is mounted.
    pub fn write_hosts(&self, file: &File) -> io::Result<()> {
        file.write_all_at(self.hosts.as_bytes(), 0)?;
        file.set_len(self.hosts.len() as u64)
    }

    /// The same with today's addresses. A name that has none just now keeps its last.
    pub fn renewed(&self) -> Self {
        let mut new = Self::find(self.servers.clone(), &Names::default());
        for (name, addresses) in &mut new.resolved {
            let mut old = self.resolved.get(name).cloned().unwrap_or_default();
            if addresses.is_empty() {
                (new.hosts).extend(old.iter().map(|ip| format!("{ip} {name}\n")));
            }
            old.retain(|ip| !addresses.contains(ip));
            old.truncate(REMEMBERED.saturating_sub(addresses.len()));
            addresses.extend(old);
        }
        new
    }

    /// As for the host's own connections, no name leads to a link-local address. Where a wildcard's names
    /// lead is not known, so they stand for any other but loopback.
    pub fn allows(&self, to: SocketAddr) -> bool {
        let (ip, port) = (to.ip().to_canonical(), to.port());
        let leads_there = |(name, addresses): (&String, &Vec<IpAddr>)| {
            addresses.iter().any(|it| it.to_canonical() == ip) && self.servers.include(name, port)
        };
        let is_named = self.listed.iter().chain(&self.resolved).any(leads_there)
            || !ip.is_loopback() && self.servers.have_any_name(Some(port));
        self.servers.include(&ip.to_string(), port) || is_named && !is_link_local(ip)
    }
}

fn parse(hosts: &str) -> Addresses {
    let mut all = Addresses::new();
    for line in hosts.lines() {
        let mut words = line.split('#').next().unwrap_or(line).split_whitespace();
        if let Some(ip) = words.next().and_then(|it| it.parse().ok()) {
            words.for_each(|name| all.entry(name.to_ascii_lowercase()).or_default().push(ip));
        }
    }
    all
}
