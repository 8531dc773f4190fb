//! `dig`: records from DNS, by the program of that name.

mod hosts;

use std::net::IpAddr;

use saltern_sdk::process::Command;
use saltern_sdk::{Args, Needs, Result, Value, function, log, module, needs};

module! {
    /// Records from DNS. It needs the program `dig`.
    name = "dig",
    functions = [ipv4, ipv6, cname, ptr, txt, mx, ns, spf, check_ip, hosts::parse_hosts],
}

/// After `-q` or `-x`, a name cannot pass for an option.
#[rustfmt::skip]
const ASKS: Needs = needs![
    probe("dig", "+short", "-t", "[A|AAAA|CNAME|PTR|TXT]", "[-q|-x]", "{host}"),
    probe("dig", "+short", "-t", "[A|AAAA|CNAME|PTR|TXT]", "[-q|-x]", "{host}", "@{nameserver}"),
];

/// An answer may name another domain to ask about.
#[rustfmt::skip]
const FOLLOWS: Needs = needs![
    probe("dig", "+short", "-t", "[A|MX|NS|SPF|TXT]", "-q", "*"),
    probe("dig", "+short", "-t", "[A|MX|NS|SPF|TXT]", "-q", "*", "@{nameserver}"),
];

/// The domains that one SPF record may lead to, which ends a circle of them.
const MAX_SPF_DOMAINS: usize = 100;

#[derive(Args)]
struct Resolver {
    /// The server to ask, if not the system's.
    nameserver: Option<String>,
}

impl Resolver {
    /// The lines of the answer.
    fn ask(&self, record: &str, name: &str) -> Result<Vec<String>> {
        let how = if record == "PTR" { "-x" } else { "-q" };
        let command = Command::new("dig").args(["+short", "-t", record, how, name]);
        let output = (command.args(self.nameserver.iter().map(|it| format!("@{it}")))).output()?;
        if !output.success() {
            let code = output.code();
            log::warning(&format!(
                "dig failed with exit code {code}, so no record is known"
            ));
            return Ok(Vec::new());
        }
        let answer = output.stdout_text();
        let records = answer.lines().filter(|line| !line.starts_with(';'));
        Ok(records.map(str::to_owned).collect())
    }

    fn addresses(&self, record: &str, name: &str) -> Result<Vec<String>> {
        let mut lines = self.ask(record, name)?;
        lines.retain(|line| line.parse::<IpAddr>().is_ok());
        Ok(lines)
    }

    /// The terms of a domain's SPF record.
    fn spf_terms(&self, record: &str, domain: &str) -> Result<Vec<String>> {
        let mut lines = self.ask(record, domain)?;
        if lines.is_empty() && record == "SPF" {
            lines = self.ask("TXT", domain)?;
        }
        // A long record comes in several pairs of quotes.
        let mut texts = lines
            .iter()
            .map(|it| it.replace("\" \"", "").replace('"', ""));
        let text = texts
            .find(|it| it.starts_with("v=spf1 "))
            .unwrap_or_default();
        Ok(text.split_whitespace().map(str::to_owned).collect())
    }

    fn senders(&self, record: &str, domain: &str, seen: &mut Vec<String>) -> Result<Vec<String>> {
        let mut networks = Vec::new();
        if seen.len() == MAX_SPF_DOMAINS || seen.iter().any(|it| it == domain) {
            return Ok(networks);
        }
        seen.push(domain.to_owned());
        for term in self.spf_terms(record, domain)? {
            match term.trim_start_matches(['+', '~']).split_once([':', '=']) {
                Some(("include" | "redirect", other)) => {
                    networks.extend(self.senders("SPF", other, seen)?);
                }
                Some(("ip4" | "ip6", network)) if check_ip(network.into()) => {
                    networks.push(network.to_owned());
                }
                _ => {}
            }
        }
        Ok(networks)
    }
}

#[derive(Args)]
struct Question {
    /// The name.
    host: String,
    #[arg(flatten)]
    resolver: Resolver,
}

/// A name's IPv4 addresses.
#[function(name = "A", alias = "a", needs(ASKS))]
fn ipv4(args: Question) -> Result<Vec<String>> {
    args.resolver.addresses("A", &args.host)
}

/// A name's IPv6 addresses.
#[function(name = "AAAA", alias = "aaaa", needs(ASKS))]
fn ipv6(args: Question) -> Result<Vec<String>> {
    args.resolver.addresses("AAAA", &args.host)
}

/// The name that an alias stands for.
#[function(name = "CNAME", alias = "cname", needs(ASKS))]
fn cname(args: Question) -> Result<String> {
    Ok(args.resolver.ask("CNAME", &args.host)?.join("\n"))
}

/// An address's names.
#[function(name = "PTR", alias = "ptr", needs(ASKS))]
fn ptr(args: Question) -> Result<Vec<String>> {
    args.resolver.ask("PTR", &args.host)
}

/// A name's texts, in their quotes.
#[function(name = "TXT", needs(ASKS))]
fn txt(args: Question) -> Result<Vec<String>> {
    args.resolver.ask("TXT", &args.host)
}

/// A domain's mail servers, each as its preference and its name.
#[function(name = "MX", alias = "mx", alias = "dnsutil.MX", needs(FOLLOWS))]
fn mx(
    /// The domain.
    domain: String,
    /// Give an address in place of each name.
    resolve: bool,
    #[arg(flatten)] resolver: Resolver,
) -> Result<Vec<[String; 2]>> {
    let mut servers = Vec::new();
    for line in resolver.ask("MX", &domain)? {
        if let Some((preference, name)) = line.split_once(' ') {
            let server = match resolve {
                true => resolver.addresses("A", name)?.into_iter().next(),
                false => Some(name.to_owned()),
            };
            servers.extend(server.map(|server| [preference.to_owned(), server]));
        }
    }
    Ok(servers)
}

/// A domain's name servers.
#[function(name = "NS", alias = "ns", alias = "dnsutil.NS", needs(FOLLOWS))]
fn ns(
    /// The domain.
    domain: String,
    /// Give their addresses in place of their names.
    #[arg(default = true)]
    resolve: bool,
    #[arg(flatten)] resolver: Resolver,
) -> Result<Vec<String>> {
    let names = resolver.ask("NS", &domain)?;
    if !resolve {
        return Ok(names);
    }
    let addresses = names.iter().map(|name| resolver.addresses("A", name));
    Ok(addresses.collect::<Result<Vec<_>>>()?.concat())
}

/// The networks that may send a domain's mail.
#[function(name = "SPF", alias = "spf", alias = "dnsutil.SPF", needs(FOLLOWS))]
fn spf(
    /// The domain.
    domain: String,
    /// `TXT`, or `SPF` to try that type of record first.
    #[arg(default = "SPF")]
    record: String,
    #[arg(flatten)] resolver: Resolver,
) -> Result<Vec<String>> {
    resolver.senders(&record.to_uppercase(), &domain, &mut Vec::new())
}

/// Whether a text is an address, alone or with the length of a prefix.
#[function(alias = "dnsutil.check_ip", pure)]
fn check_ip(
    /// The text.
    #[arg(alias = "ip_addr")]
    addr: Value,
) -> bool {
    let text = addr.as_str().unwrap_or_default();
    let (address, prefix) = text.split_once('/').unwrap_or((text, "32"));
    matches!(
        (address.parse(), prefix.parse::<u8>()),
        (Ok(IpAddr::V4(_)), Ok(1..=32)) | (Ok(IpAddr::V6(_)), Ok(8..=128))
    )
}
