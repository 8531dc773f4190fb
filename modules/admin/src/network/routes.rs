//! Routes and neighbours.

use std::net::Ipv6Addr;

use saltern_sdk::process::which;
use saltern_sdk::{Args, Map, Needs, Result, Value, bail, choice, function, json, needs};

use super::kernel_address;
use crate::{kernel_table, record, rows, tool};

const ROUTES: Needs = needs![read("/proc/net/route", "/proc/net/ipv6_route")];
const NEIGHBOURS: Needs = needs![probe("ip", "neigh", "show")];

const FIELDS: &str = "addr_family destination gateway netmask flags interface";

const GATEWAY: u32 = 0x2;
const REJECT: u32 = 0x200;
const ANYCAST: u32 = 0x10_0000;

/// The kernel's flags, with the letters that `netstat` has for them.
const LETTERS: &[(u32, char)] = &[
    (0x1, 'U'),
    (REJECT, '!'),
    (GATEWAY, 'G'),
    (0x4, 'H'),
    (0x1_0010, 'D'),
    (0x4_0000, 'A'),
    (0x2_0000, 'a'),
    (0x40_0000, 'e'),
    (0x20, 'M'),
    (0x20_0000, 'n'),
];

choice! {
    enum Family { Inet = "inet", Inet6 = "inet6" }
}

#[derive(Args)]
struct Selection {
    /// Only the routes of this family.
    family: Option<Family>,
}

/// Salt asks `netstat` if it is installed, and otherwise `ip`, whose list is plainer.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Netstat,
    Ip,
}

impl Style {
    /// A route's letters, unless this style leaves it out.
    fn letters(self, hex: &str) -> Option<String> {
        let flags = u32::from_str_radix(hex, 16).ok()?;
        let shown = match self {
            Self::Netstat => flags,
            Self::Ip if flags & (REJECT | ANYCAST) != 0 => return None,
            Self::Ip => flags & GATEWAY | 1,
        };
        let letters = LETTERS.iter().filter(|(flag, _)| shown & flag != 0);
        Some(letters.map(|(_, letter)| letter).collect())
    }

    fn inet(self, words: &[&str]) -> Option<Value> {
        let [interface, destination, gateway, flags, _, _, _, mask, ..] = *words else {
            return None;
        };
        let address = |hex| Some(kernel_address(hex)?.to_string());
        let (destination, gateway, mask) =
            (address(destination)?, address(gateway)?, address(mask)?);
        let letters = self.letters(flags)?;
        Some(record(
            FIELDS,
            ["inet", &destination, &gateway, &mask, &letters, interface],
        ))
    }

    fn inet6(self, words: &[&str]) -> Option<Value> {
        let [
            destination,
            prefix,
            _,
            _,
            gateway,
            _,
            _,
            _,
            flags,
            interface,
        ] = *words
        else {
            return None;
        };
        let address = |hex| u128::from_str_radix(hex, 16).ok().map(Ipv6Addr::from);
        let (network, prefix) = (address(destination)?, u8::from_str_radix(prefix, 16).ok()?);
        if self == Self::Ip && network.is_multicast() {
            return None;
        }
        let (destination, gateway) = (format!("{network}/{prefix}"), address(gateway)?.to_string());
        let letters = self.letters(flags)?;
        Some(record(
            FIELDS,
            ["inet6", &destination, &gateway, "", &letters, interface],
        ))
    }
}

/// The kernel's routes.
#[function(name = "network.routes", needs(ROUTES))]
fn routes(args: Selection) -> Result<Vec<Value>> {
    let style = which("netstat")?.map_or(Style::Ip, |_| Style::Netstat);
    let mut routes = Vec::new();
    if args.family != Some(Family::Inet6) {
        let table = kernel_table("/proc/net/route")?;
        routes.extend(rows(&table).filter_map(|words| style.inet(&words)));
    }
    if args.family != Some(Family::Inet) {
        let table = kernel_table("/proc/net/ipv6_route")?;
        routes.extend(rows(&table).filter_map(|words| style.inet6(&words)));
    }
    Ok(routes)
}

/// The default routes.
#[function(name = "network.default_route", needs(ROUTES))]
fn default_route(args: Selection) -> Result<Vec<Value>> {
    let mut routes = routes(args)?;
    routes.retain(|route| route["destination"] == "0.0.0.0" || route["destination"] == "::/0");
    Ok(routes)
}

/// The `gateway`, `interface` and `source` by which an address is reached.
#[function(
    name = "network.get_route",
    needs(probe("ip", "route", "get", "to", "{ip}"))
)]
fn get_route(
    /// The address.
    ip: String,
) -> Result<Value> {
    let text = tool("ip").args(["route", "get", "to", &ip]).read()?;
    let Some(words) = rows(&text).next() else {
        bail!("There is no route to {ip}");
    };
    let after = |key| {
        let rest = words.iter().skip_while(|word| **word != key).skip(1);
        rest.copied()
            .find(|word| !matches!(*word, "inet" | "inet6"))
    };
    Ok(json!({
        "destination": ip,
        "gateway": after("via"),
        "interface": after("dev"),
        "source": after("src"),
    }))
}

/// The ARP table: each hardware address, with its IPv4 address.
#[function(name = "network.arp", needs(read("/proc/net/arp")))]
fn arp() -> Result<Map> {
    let neighbour = |words: Vec<&str>| match words[..] {
        [ip, _, "0x0", ..] => Some(("<incomplete>".into(), ip.into())),
        [ip, _, _, hardware, ..] => Some((hardware.into(), ip.into())),
        _ => None,
    };
    let table = kernel_table("/proc/net/arp")?;
    Ok(rows(&table).skip(1).filter_map(neighbour).collect())
}

/// The neighbours whose address has this separator.
fn neighbours(separator: char) -> Result<Map> {
    let neighbour = |words: Vec<&str>| match words[..] {
        [ip, _, _, "lladdr", hardware, ..] if ip.contains(separator) => {
            Some((hardware.into(), ip.into()))
        }
        _ => None,
    };
    let text = tool("ip").args(["neigh", "show"]).read()?;
    Ok(rows(&text).filter_map(neighbour).collect())
}

/// Each neighbour's hardware address, with its IPv4 address.
#[function(name = "network.ip_neighs", needs(NEIGHBOURS))]
fn ip_neighs() -> Result<Map> {
    neighbours('.')
}

/// Each neighbour's hardware address, with its IPv6 address.
#[function(name = "network.ip_neighs6", needs(NEIGHBOURS))]
fn ip_neighs6() -> Result<Map> {
    neighbours(':')
}
