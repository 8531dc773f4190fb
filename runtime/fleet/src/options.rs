//! The minion options that say which masters to use, and how.

use std::fmt;
use std::time::Duration;

use saltern_config::Config;
use saltern_value::Value;

use crate::crypto::random_fraction;
use crate::error::{Error, Result};

/// The longest wait that an option can ask for, so that no sum of times overflows.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Whether a minion with this configuration talks to a master.
pub fn uses_master(config: &Config) -> bool {
    let is_local = config.text("file_client") == "local" && !config.flag("use_master_when_local");
    !is_local && config.text("master_type") != "disable"
}

/// How long an option lets the master stay silent.
pub(crate) fn timeout(config: &Config, option: &str) -> Duration {
    config.seconds(option).unwrap_or(Duration::from_secs(60))
}

/// Typed reads of options, or of the keys of a map.
pub(crate) trait Options {
    fn value(&self, name: &str) -> Value;

    fn flag(&self, name: &str) -> bool {
        self.value(name).is_true()
    }

    /// Empty if it is not set.
    fn text(&self, name: &str) -> String {
        match self.value(name) {
            Value::None => String::new(),
            value => value.to_string(),
        }
    }

    /// A list, or one value in place of a list.
    fn list(&self, name: &str) -> Vec<Value> {
        let value = self.value(name);
        let alone = || Vec::from_iter(Some(value.clone()).filter(Value::is_true));
        value.items().unwrap_or_else(alone)
    }

    /// A number above zero. Salt's options use 0 and -1 for "off" and "no limit".
    fn number(&self, name: &str) -> Option<f64> {
        let number: f64 = self.text(name).parse().ok()?;
        (number > 0.0).then_some(number)
    }

    fn count(&self, name: &str) -> Option<usize> {
        self.number(name).map(|number| number.ceil() as usize)
    }

    /// A time above zero, given in units of so many seconds.
    fn time(&self, name: &str, unit: f64) -> Option<Duration> {
        let time = Duration::try_from_secs_f64(self.number(name)? * unit);
        Some(time.unwrap_or(LONGEST).min(LONGEST))
    }

    fn seconds(&self, name: &str) -> Option<Duration> {
        self.time(name, 1.0)
    }
}

impl Options for Config {
    fn value(&self, name: &str) -> Value {
        self.get(name).unwrap_or_default()
    }
}

impl Options for Value {
    fn value(&self, name: &str) -> Value {
        self.get(name).unwrap_or_default()
    }
}

/// Where a master listens.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address {
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Address {
    /// `host`, `host:port`, an IPv6 address, or one in brackets with or without a port.
    pub(crate) fn parse(text: &str, usual_port: &str) -> Result<Self> {
        let text = text.trim();
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, port),
            _ => (text, usual_port),
        };
        let host = host.trim_matches(['[', ']']).to_owned();
        match port.parse() {
            Ok(port) if !host.is_empty() && !host.contains('/') => Ok(Self { host, port }),
            _ => Err(Error::Local(format!(
                "The master {text:?} with the port {port:?} is no address. \
                 Set `master` to HOST or HOST:PORT, and `master_port` to a number"
            ))),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(out, "[{}]:{}", self.host, self.port),
            false => write!(out, "{}:{}", self.host, self.port),
        }
    }
}

/// The masters, in the order in which to try them. There is at least one.
pub(crate) fn masters(config: &Config) -> Result<Vec<Address>> {
    let kind = config.text("master_type");
    if !matches!(&*kind, "str" | "failover") {
        return Err(Error::Local(format!(
            "Saltern does not support `master_type: {kind}`. Use str, failover or disable"
        )));
    }
    let port = config.text("master_port");
    let mut masters = Vec::new();
    for entry in config.list("master") {
        let address = Address::parse(&entry.to_str(), &port)?;
        if !masters.contains(&address) {
            masters.push(address);
        }
    }
    if masters.is_empty() {
        return Err(Error::local(
            "The option `master` is empty. Name a master, or set `file_client: local`",
        ));
    }
    if config.flag("random_master") || config.flag("master_shuffle") {
        // The master to fail back to stays first.
        let fixed = usize::from(config.flag("master_failback"));
        masters[fixed..].sort_by_cached_key(|_| random_fraction().to_bits());
    }
    Ok(masters)
}

/// Waits that double up to a limit.
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
    jitter: bool,
}

impl Backoff {
    /// For a master that is away.
    pub(crate) fn reconnecting(config: &Config) -> Self {
        let next = config.time("recon_default", 0.001);
        let next = next.unwrap_or(Duration::from_millis(100));
        Self {
            next,
            longest: next.max(config.time("recon_max", 0.001).unwrap_or_default()),
            jitter: config.flag("recon_randomize"),
        }
    }

    /// For a master that has not accepted the key.
    pub(crate) fn acceptance(config: &Config) -> Self {
        let next = config.seconds("acceptance_wait_time");
        let next = next.unwrap_or(Duration::from_secs(1));
        let longest = config.seconds("acceptance_wait_time_max");
        Self {
            next,
            longest: next.max(longest.unwrap_or_default()),
            jitter: false,
        }
    }

    /// The next wait. Jitter takes up to half of it away, so that a fleet does not come back at once.
    pub(crate) fn step(&mut self) -> Duration {
        let wait = self.next;
        self.next = (wait * 2).min(self.longest);
        match self.jitter {
            true => wait.mul_f64(1.0 - random_fraction() / 2.0),
            false => wait,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use saltern_value::dict;

    use super::*;

    #[test]
    fn an_address_may_carry_its_port() {
        for (text, expected) in [
            ("localhost", "localhost:4506"),
            (" localhost:1 ", "localhost:1"),
            ("::1", "[::1]:4506"),
            ("[::1]", "[::1]:4506"),
            ("[::1]:2", "[::1]:2"),
        ] {
            assert_eq!(Address::parse(text, "4506").unwrap().to_string(), expected);
        }
        for text in ["", "localhost:http", "localhost:65536", "../x"] {
            assert!(Address::parse(text, "4506").is_err(), "{text}");
        }
    }

    #[test]
    fn waits_double_within_their_jitter_and_limit() {
        let options = dict! { "recon_default" => 1000, "recon_max" => 3000 };
        let mut backoff = Backoff::reconnecting(&Config::from_options(Path::new("/"), &options));
        for full in [1000, 2000, 3000, 3000] {
            assert!((full / 2..=full).contains(&backoff.step().as_millis()));
        }
    }
}
