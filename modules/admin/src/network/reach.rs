//! Whether another machine answers.

use std::net::IpAddr;
use std::time::Duration;

use saltern_sdk::net::{self, Connection, Options};
use saltern_sdk::{Arg, Args, Error, Needs, Result, Value, ValueExt};
use saltern_sdk::{bail, choice, function, json, modules, needs};

use crate::{passes, rows, tool};

pub const RESOLVE: Needs = needs![call("dnsutil.A", "dnsutil.AAAA")];

const TRACEROUTE_TIME: Duration = Duration::from_secs(120);

/// A name or an address, which no program takes for an option.
struct Host(String);

impl Arg for Host {
    const TYPE: &'static str = "string";

    fn from_value(value: Value) -> Result<Self> {
        let host = String::from_value(value)?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_:%".contains(c);
        if host.starts_with('-') || !host.chars().all(is_plain) {
            bail!("expected a host's name or address, not '{host}'");
        }
        Ok(Self(host))
    }
}

/// A name's addresses, IPv4 first. Needs [`RESOLVE`].
pub fn resolve(host: &str) -> Result<Vec<IpAddr>> {
    if host.is_empty() {
        return Ok(Vec::new());
    }
    let mut addresses = Vec::new();
    for function in ["dnsutil.A", "dnsutil.AAAA"] {
        let found = Vec::<String>::from_value(modules::call(function, json!({"host": host}))?)?;
        addresses.extend(found.iter().filter_map(|it| it.parse::<IpAddr>().ok()));
    }
    Ok(addresses)
}

/// A host and a port, as [`dial`] takes them.
pub fn address(host: &str, port: &str) -> String {
    match host.contains(':') && !host.starts_with('[') {
        true => format!("tcp://[{host}]:{port}"),
        false => format!("tcp://{host}:{port}"),
    }
}

/// A connection, unless nothing takes it in time. A denial is an error.
pub fn dial(address: &str, seconds: f64) -> Result<Option<Connection>> {
    let options = Options::new();
    let time = Duration::try_from_secs_f64(seconds);
    options.timeout(time.map_err(|_| "timeout must be a number of seconds")?);
    match net::connect_with(address, &options) {
        Err(Error::Failed(_) | Error::NotFound(_)) => Ok(None),
        connection => connection.map(Some),
    }
}

choice! {
    enum Protocol { Tcp = "tcp" }
    unsupported "udp"
}

choice! {
    enum Family { V4 = "ipv4", V6 = "ipv6" }
}

#[derive(Args)]
struct Server {
    /// Its name or address.
    host: Option<Host>,
    /// Its port.
    port: Option<u16>,
    /// The protocol.
    #[arg(name = "proto")]
    _protocol: Option<Protocol>,
    /// The seconds to wait.
    #[arg(default = 5)]
    timeout: f64,
    /// Use only an address of this family.
    family: Option<Family>,
}

impl Server {
    fn try_it(&self) -> Result<(bool, String)> {
        let missing = |name| Ok((false, format!("Required argument, {name}, is missing.")));
        let Some(Host(host)) = self.host.as_ref().filter(|host| !host.0.is_empty()) else {
            return missing("host");
        };
        let Some(port) = self.port.filter(|&port| port != 0) else {
            return missing("port");
        };
        let fits = |ip: &IpAddr| {
            self.family
                .is_none_or(|it| ip.is_ipv4() == (it == Family::V4))
        };
        let Some(ip) = resolve(host)?.into_iter().find(fits) else {
            return Ok((
                false,
                format!("Unable to resolve host {host} on tcp port {port}"),
            ));
        };
        // A policy is more likely to list the name than its address.
        let target = self.family.map_or_else(|| host.clone(), |_| ip.to_string());
        let answers = dial(&address(&target, &port.to_string()), self.timeout)?.is_some();
        let how = if answers {
            "Successfully connected"
        } else {
            "Unable to connect"
        };
        Ok((
            answers,
            format!("{how} to {host} ({ip}) on tcp port {port}"),
        ))
    }
}

/// Tries to connect to a port, and gives a `result` and a `comment`.
#[function(
    name = "network.connect",
    needs(
        RESOLVE,
        consult("tcp://{host}:{port}", "tcp://[{host}]:{port}"),
        consult("tcp://*:{port}", when = "family")
    )
)]
fn connect(args: Server) -> Result<Value> {
    let (result, comment) = args.try_it()?;
    Ok(json!({"result": result, "comment": comment}))
}

/// What `ping` prints for four packets.
#[function(
    name = "network.ping",
    needs(
        probe("ping", "-c", "4", "{host}"),
        probe("ping", "-W", "{timeout}", "-c", "4", "{host}")
    )
)]
fn ping(
    /// The name or address.
    host: Host,
    /// The seconds to wait for an answer.
    timeout: Value,
    /// Give only whether it answered.
    return_boolean: bool,
) -> Result<Value> {
    let wait = timeout.is_true().then(|| ["-W".into(), timeout.to_text()]);
    let ping = tool("ping").args(wait.into_iter().flatten());
    let output = ping
        .args(["-c", "4", &host.0])
        .merge_stderr(true)
        .output()?;
    let answered = passes(&output);
    Ok(match return_boolean {
        true => answered.into(),
        false => output.stdout_text().into(),
    })
}

/// What `dig` prints for a name.
#[function(name = "network.dig", needs(probe("dig", "{host}")))]
fn dig(
    /// The name.
    host: Host,
) -> Result<String> {
    let dig = tool("dig").arg(host.0).merge_stderr(true);
    Ok(dig.output()?.stdout_text())
}

/// The hops on the way to a host. It needs the program `traceroute`.
#[function(name = "network.traceroute", needs(probe("traceroute", "{host}")))]
fn traceroute(
    /// The name or address.
    host: Host,
) -> Result<Vec<Value>> {
    let text = tool("traceroute")
        .arg(host.0)
        .timeout(TRACEROUTE_TIME)
        .read()?;
    Ok(rows(&text).filter_map(|words| hop(&words)).collect())
}

/// Reads `1  NAME (ADDRESS)  0.1 ms  * 0.3 ms`. Where several routers answer, it names the first.
fn hop(words: &[&str]) -> Option<Value> {
    let mut hop = json!({"count": words[0].parse::<u32>().ok()?, "hostname": "*"});
    if let Some([name, address]) = words.windows(2).find(|pair| pair[1].starts_with('(')) {
        hop["hostname"] = (*name).into();
        hop["ip"] = address.trim_matches(['(', ')']).into();
    }
    let times = words.windows(2).filter(|pair| pair[1] == "ms");
    for (number, time) in (1..).zip(times) {
        hop[format!("ms{number}")] = time[0].parse::<f64>().ok().into();
    }
    Some(hop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hop_may_lose_some_packets_or_all() {
        let text = "traceroute to a (::1), 30 hops max\n 1  * gw (::2)  0.5 ms  1.5 ms\n 2  * * *";
        let expected = json!([
            {"count": 1, "hostname": "gw", "ip": "::2", "ms1": 0.5, "ms2": 1.5},
            {"count": 2, "hostname": "*"},
        ]);
        let hops = Value::from_iter(rows(text).filter_map(|words| hop(&words)));
        assert_eq!(hops, expected);
    }
}
