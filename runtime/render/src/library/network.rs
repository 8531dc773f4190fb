//! Salt's filters on addresses.

use std::net::IpAddr;

use ipnet::IpNet;
use saltern_pattern::parse_network;
use saltern_value::{Dict, Value};

use super::Entries;
use crate::error::{Error, Result, bail};
use crate::eval::Eval;
use crate::python::{self, Arg, Args, as_str, iterate};

pub(super) const FILTERS: Entries = &[
    ("is_ip", |_, value, args| is_address(value, args, None)),
    ("is_ipv4", |_, value, args| is_address(value, args, Some(4))),
    ("is_ipv6", |_, value, args| is_address(value, args, Some(6))),
    ("ipaddr", |_, value, args| addresses(value, args, None)),
    ("ipv4", |_, value, args| addresses(value, args, Some(4))),
    ("ipv6", |_, value, args| addresses(value, args, Some(6))),
    ("ip_host", |_, value, args| {
        describe(value, args, |net| Ok(net.to_string().into()))
    }),
    ("network_size", |_, value, args| {
        describe(value, args, |net| size(net).map(Value::Int))
    }),
    ("network_hosts", |_, value, args| {
        describe(value, args, |net| {
            python::reserve(
                size(net)?.try_into().unwrap_or(usize::MAX),
                2 * size_of::<Value>(),
            )?;
            // The first address of an IPv6 network is its router's.
            let skipped = usize::from(net.addr().is_ipv6() && net.prefix_len() < 127);
            Ok(net
                .hosts()
                .skip(skipped)
                .map(|host| host.to_string())
                .collect())
        })
    }),
    ("ipwrap", |_, value, args| {
        args.none(value.items().map_or_else(
            || bracketed(value),
            |items| items.iter().map(bracketed).collect(),
        ))
    }),
    ("filter_by_networks", filter_by_networks),
    ("mac_str_to_bytes", |_, value, args| {
        let bytes = hex::decode(as_str(value)?.replace(|c: char| !c.is_alphanumeric(), ""))
            .ok()
            .filter(|bytes| bytes.len() == 6);
        args.none(&bytes.ok_or_else(|| Error::evaluation("Invalid MAC address"))?[..])
    }),
];

/// Whether an address is not a public one, as Python's `ipaddress` and Salt's filters have it.
pub fn is_private_address(ip: IpAddr) -> bool {
    let address = Address {
        net: ip.into(),
        has_prefix: false,
    };
    address.is("private").unwrap_or_default()
}

/// An address, with or without a prefix length or a netmask.
#[derive(Clone, Copy)]
struct Address {
    net: IpNet,
    has_prefix: bool,
}

impl Address {
    fn parse(value: &Value) -> Option<Self> {
        if let Some(number) = value.as_int() {
            let address = u32::try_from(number)
                .map(|v4| IpAddr::V4(v4.into()))
                .or(u128::try_from(number).map(|v6| IpAddr::V6(v6.into())));
            return Some(Self {
                net: address.ok()?.into(),
                has_prefix: false,
            });
        }
        let text = value.as_str()?;
        Some(Self {
            net: parse_network(text)?,
            has_prefix: text.contains('/'),
        })
    }

    fn version(self) -> i128 {
        if self.net.addr().is_ipv4() { 4 } else { 6 }
    }

    fn text(self) -> Value {
        if self.has_prefix {
            self.net.to_string()
        } else {
            self.net.addr().to_string()
        }
        .into()
    }

    fn is_in(self, networks: &str) -> bool {
        networks.split_whitespace().any(|net| {
            net.parse::<IpNet>()
                .is_ok_and(|net| net.contains(&self.net.addr()))
        })
    }

    fn is(self, option: &str) -> Result<bool> {
        const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
            192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 \
            ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
        const RESERVED: &str =
            "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9";
        let address = self.net.addr();
        Ok(match option {
            "private" => self.is_in(PRIVATE),
            "public" | "global" => !self.is_in(PRIVATE),
            "link-local" | "link_local" | "linklocal" | "ll" => {
                self.is_in("169.254.0.0/16 fe80::/10")
            }
            "site-local" | "site_local" | "sl" => self.is_in("fec0::/10"),
            "reserved" => self.is_in(RESERVED),
            "loopback" | "lo" => address.is_loopback(),
            "multicast" => address.is_multicast(),
            "unspecified" => address.is_unspecified(),
            "" => true,
            _ => bail!("no kind of address is called '{option}'"),
        })
    }
}

/// Those of one value or a list that are addresses as asked, IPv4 first.
fn select(value: &Value, options: &Arg, version: Option<i128>) -> Result<Vec<Address>> {
    let mut selected = Vec::new();
    for address in python::strict(value)?
        .one_or_many()
        .iter()
        .filter_map(Address::parse)
    {
        let verdicts = options
            .str_or("")?
            .split(',')
            .map(|option| address.is(option.trim()))
            .collect::<Result<Vec<_>>>()?;
        if !verdicts.contains(&false) && version.is_none_or(|version| version == address.version())
        {
            selected.push(address);
        }
    }
    selected.sort_by_key(|address| address.version());
    Ok(selected)
}

/// A list for a list, and else the one result or `None`.
fn shaped_like(input: &Value, results: Vec<Value>) -> Value {
    if input.items().is_some() {
        results.into()
    } else {
        results.into_iter().next().into()
    }
}

fn is_address(value: &Value, args: Args, version: Option<i128>) -> Result<Value> {
    Ok((value.items().is_none()
        && !select(value, &args.bind(["options"])?[0], version)?.is_empty())
    .into())
}

fn addresses(value: &Value, args: Args, version: Option<i128>) -> Result<Value> {
    Ok(shaped_like(
        value,
        select(value, &args.bind(["options"])?[0], version)?
            .into_iter()
            .map(Address::text)
            .collect(),
    ))
}

fn describe(value: &Value, args: Args, describe: fn(IpNet) -> Result<Value>) -> Result<Value> {
    let [options, version] = args.bind(["options", "version"])?;
    let selected = select(value, &options, version.given().and_then(Value::as_int))?;
    let results: Vec<Value> = selected
        .iter()
        .map(|address| describe(address.net))
        .collect::<Result<_>>()?;
    Ok(if results.is_empty() {
        Value::None
    } else {
        shaped_like(value, results)
    })
}

fn size(net: IpNet) -> Result<i128> {
    let size = 2_i128.checked_pow((net.max_prefix_len() - net.prefix_len()).into());
    size.ok_or_else(|| Error::evaluation(format_args!("{net} is too large to count")))
}

/// An IPv6 address in brackets, and anything else as it is.
pub(super) fn bracketed(value: &Value) -> Value {
    let is_v6 = Address::parse(value).is_some_and(|address| address.version() == 6);
    if is_v6 {
        format!("[{value}]").into()
    } else {
        value.clone()
    }
}

fn filter_by_networks(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [networks] = args.bind(["networks"])?;
    let Some(networks) = networks.given() else {
        return Ok(value.clone());
    };
    let parse = |value: &Value| {
        Address::parse(value)
            .map(|address| address.net)
            .ok_or_else(|| {
                Error::evaluation(format_args!("{value:?} is not an IP address or network"))
            })
    };
    let networks = iterate(networks)?
        .iter()
        .map(parse)
        .collect::<Result<Vec<_>>>()?;
    let filter = |addresses: &Value| {
        let mut kept = Vec::new();
        for address in iterate(addresses)? {
            let parsed = parse(&address)?;
            kept.extend(
                networks
                    .iter()
                    .filter(|net| net.contains(&parsed))
                    .map(|_| address.clone()),
            );
        }
        Ok(Value::from(kept))
    };
    match value {
        Value::Dict(dict) => Ok(dict
            .iter()
            .map(|(name, addresses)| Ok((name, filter(&addresses)?)))
            .collect::<Result<Dict>>()?
            .into()),
        _ => filter(value),
    }
}
