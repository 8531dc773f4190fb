//! Where a connection leads.

use std::fmt;
use std::net::Ipv6Addr;
use std::path::PathBuf;

const FORMS: &str = "must be tcp://HOST:PORT, tls://HOST:PORT or unix:/PATH";

/// An address as `connect` writes it. Printing it gives the text that grants are matched against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `tcp://HOST:PORT`, or `tls://HOST:PORT`.
    Internet {
        /// A name in lower case, or an IP address without brackets.
        host: String,
        /// The port.
        port: u16,
        /// Whether the host speaks TLS on the module's behalf.
        is_tls: bool,
    },
    /// `unix:/PATH`.
    Unix(PathBuf),
}

impl Address {
    /// Parses `text`. The error completes the sentence "the address ...".
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if let Some(path) = text.strip_prefix("unix:") {
            let is_plain = path.starts_with('/') && !path.split('/').any(|part| part == "..");
            return is_plain.then(|| Self::Unix(path.into())).ok_or(FORMS);
        }
        let (scheme, rest) = text.split_once("://").ok_or(FORMS)?;
        let (host, port) = rest.rsplit_once(':').ok_or(FORMS)?;
        let in_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let host = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(digits) if digits.parse::<Ipv6Addr>().is_ok() => digits,
            None if !host.is_empty() && host.chars().all(in_name) => host,
            _ => return Err(FORMS),
        };
        Ok(Self::Internet {
            host: host.to_ascii_lowercase(),
            port: port.parse().map_err(|_| FORMS)?,
            is_tls: match scheme {
                "tcp" => false,
                "tls" => true,
                _ => return Err(FORMS),
            },
        })
    }

    /// Refuses a pattern that no address could match.
    pub(crate) fn check_pattern(pattern: &str) -> Result<(), &'static str> {
        match pattern {
            "*" => Ok(()),
            _ => Self::parse(&pattern.replace('*', "1")).map(drop),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(out, "unix:{}", path.display()),
            Self::Internet { host, port, is_tls } => {
                let scheme = if *is_tls { "tls" } else { "tcp" };
                match host.contains(':') {
                    true => write!(out, "{scheme}://[{host}]:{port}"),
                    false => write!(out, "{scheme}://{host}:{port}"),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capability::Kind;
    use crate::pattern::Pattern;

    #[test]
    fn a_pattern_covers_its_own_hosts_ports_and_sockets() {
        for (pattern, address, is_covered) in [
            ("tcp://db:5432", "tcp://DB:5432", true),
            ("tcp://DB:5432", "tcp://db:5432", true),
            ("tcp://db:5432", "tcp://db:54321", false),
            ("tcp://db:5432", "tcp://db.evil:5432", false),
            ("tls://db:5432", "tcp://db:5432", false),
            ("tcp://*.lan:*", "tcp://a.lan:1", true),
            ("tcp://*.lan:*", "tcp://a.lan.evil:1", false),
            ("tcp://[::1]:25", "tcp://[::1]:25", true),
            ("unix:/run/*.sock", "unix:/run/a.sock", true),
            ("unix:/run/*.sock", "unix:/run/a/b.sock", false),
            ("unix:/run/**", "unix:/run/a/b.sock", true),
            ("unix:/**", "unix:/run/a", true),
            ("unix:/**", "tcp://db:1", false),
            ("tcp://*:*", "unix:/run/a", false),
            ("*", "unix:/run/a", true),
        ] {
            assert_eq!(Address::check_pattern(pattern), Ok(()), "{pattern}");
            let address = Address::parse(address).unwrap().to_string();
            let found =
                Pattern::new(Kind::Address, pattern).matches(Kind::Address, address.as_bytes());
            assert_eq!(found, is_covered, "{pattern} {address}");
        }
    }

    #[test]
    fn what_could_be_read_in_two_ways_is_no_address() {
        for text in [
            "db:5432",
            "tcp://db",
            "tcp://db:5432/",
            "tcp://db:1@evil:2",
            "tcp://::1:25",
            "udp://db:53",
            "unix:run/a",
            "unix:/run/a/../b",
        ] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }
}
