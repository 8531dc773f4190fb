//! `network`: the machine's addresses, and sums on addresses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use saltern_grains::network::{Address, Interface, interfaces};
use saltern_pattern::{fnmatch, parse_network};
use saltern_render::is_private_address;
use saltern_value::{Dict, Value, dict};

use super::{ALL_GRAINS, Args, Native, native, pure};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[
    pure(
        "calc_net(ip_addr, netmask=)",
        "The network of an address.",
        |_, args| {
            let mask = args
                .get("netmask")
                .map(|mask| format!("/{mask}"))
                .unwrap_or_default();
            Ok(network(&format!("{}{mask}", args.value("ip_addr")))?
                .trunc()
                .to_string()
                .into())
        },
    ),
    pure(
        "convert_cidr(cidr)",
        "A network's address, mask and broadcast address.",
        |_, args| {
            let net = network(&args.text("cidr", ""))?;
            let parts = [
                ("network", net.network()),
                ("netmask", net.netmask()),
                ("broadcast", net.broadcast()),
            ];
            Ok(Dict::from_iter(parts.map(|(name, ip)| (name, ip.to_string()))).into())
        },
    ),
    pure(
        "ip_in_subnet(ip_addr, cidr)",
        "Whether an address, or any of a list, is in a network.",
        |_, args| {
            let ips: Result<Vec<_>> = args.items("ip_addr").iter().map(ip).collect();
            Ok(ips?.into_iter().any(is_in_cidr(args)).into())
        },
    ),
    pure(
        "is_private(ip_addr)",
        "Whether an address is not a public one.",
        |_, args| Ok(is_private_address(ip(&args.value("ip_addr"))?).into()),
    ),
    pure(
        "is_loopback(ip_addr)",
        "Whether an address is a loopback one.",
        |_, args| Ok(ip(&args.value("ip_addr"))?.is_loopback().into()),
    ),
    pure(
        "reverse_ip(ip_addr)",
        "The name of an address's PTR record.",
        reverse_ip,
    ),
    pure(
        "iphexval(ip)",
        "An address in hex, as PXE names its files.",
        |_, args| {
            Ok(match ip(&args.value("ip"))? {
                IpAddr::V4(ip) => hex::encode_upper(ip.octets()).into(),
                IpAddr::V6(ip) => hex::encode_upper(ip.octets()).into(),
            })
        },
    ),
    native(
        "ifacestartswith(cidr)",
        "The interfaces that have an IPv4 address which begins with this text.",
        |_, args| {
            let start = args.text("cidr", "");
            let addresses = interfaces().into_iter().flat_map(|it| it.addresses);
            let found =
                addresses.filter(|it| it.ip.is_ipv4() && it.ip.to_string().starts_with(&*start));
            Ok(found.map(|it| Value::from(&it.label)).collect())
        },
    )
    .needs(ALL_GRAINS),
    native(
        "fqdns()",
        "The names that the resolver has for the machine's addresses.",
        |_, _| Ok(saltern_grains::fqdns().into()),
    )
    .needs(ALL_GRAINS),
    native("get_hostname()", "The machine's own name.", |_, _| {
        Ok(saltern_config::hostname().into())
    })
    .needs(ALL_GRAINS),
    native(
        "get_fqdn()",
        "The resolver's name for the machine.",
        |_, _| Ok(saltern_config::fqdn().into()),
    )
    .needs(ALL_GRAINS),
    native(
        "interfaces()",
        "Each interface, with its addresses.",
        |_, _| {
            Ok(interfaces()
                .iter()
                .map(|it| (&it.name, describe(it)))
                .collect::<Dict>()
                .into())
        },
    )
    .needs(ALL_GRAINS),
    native(
        "interface(iface)",
        "An interface's IPv4 addresses, with their masks.",
        |_, args| field(args, "inet"),
    )
    .needs(ALL_GRAINS),
    native(
        "interface_ip(iface)",
        "An interface's first IPv4 address.",
        |_, args| {
            Ok(field(args, "inet")?
                .traverse("0:address", ":")
                .unwrap_or_else(|| "".into()))
        },
    )
    .needs(ALL_GRAINS),
    native(
        "hw_addr(iface)",
        "An interface's hardware address.",
        |_, args| field(args, "hwaddr"),
    )
    .needs(ALL_GRAINS)
    .alias("hwaddr"),
    native(
        "ip_addrs(interface=, include_loopback=, cidr=, type=)",
        "The IPv4 addresses.",
        |_, args| ip_addrs(IpAddr::is_ipv4, args),
    )
    .needs(ALL_GRAINS)
    .alias("ipaddrs"),
    native(
        "ip_addrs6(interface=, include_loopback=, cidr=)",
        "The IPv6 addresses.",
        |_, args| ip_addrs(IpAddr::is_ipv6, args),
    )
    .needs(ALL_GRAINS)
    .alias("ipaddrs6"),
    native(
        "ip_networks(interface=, include_loopback=, verbose=)",
        "The IPv4 networks.",
        |_, args| networks(IpAddr::is_ipv4, "interface", args),
    )
    .needs(ALL_GRAINS),
    native(
        "ip_networks6(interface=, include_loopback=, verbose=)",
        "The IPv6 networks.",
        |_, args| networks(IpAddr::is_ipv6, "interface", args),
    )
    .needs(ALL_GRAINS),
    native(
        "subnets(interfaces=)",
        "The IPv4 networks, but for loopback.",
        |_, args| networks(IpAddr::is_ipv4, "interfaces", args),
    )
    .needs(ALL_GRAINS),
    native(
        "subnets6()",
        "The IPv6 networks, but for loopback.",
        |_, args| networks(IpAddr::is_ipv6, "interfaces", args),
    )
    .needs(ALL_GRAINS),
    native(
        "in_subnet(cidr)",
        "Whether the machine has an address in a network.",
        |_, args| {
            Ok(own(|_| true, "interface", args)
                .iter()
                .map(IpNet::addr)
                .any(is_in_cidr(args))
                .into())
        },
    )
    .needs(ALL_GRAINS),
];

type Family = fn(&IpAddr) -> bool;

fn ip(value: &Value) -> Result<IpAddr> {
    value
        .to_str()
        .parse()
        .map_err(|_| Error::Arguments(format!("{value:?} is not an IP address")))
}

/// An address, alone or with a prefix or a mask.
fn network(text: &str) -> Result<IpNet> {
    parse_network(text).ok_or_else(|| Error::Arguments(format!("{text:?} is not an IP network")))
}

/// As in Salt, a `cidr` that is not a network is logged, and holds no address.
fn is_in_cidr(args: &Args) -> impl Fn(IpAddr) -> bool {
    let cidr = args.text("cidr", "");
    let net = network(&cidr).ok().filter(|net| net.trunc() == *net);
    if net.is_none() {
        tracing::error!("Invalid CIDR {cidr:?}");
    }
    move |ip| net.is_some_and(|net| net.contains(&ip))
}

fn reverse_ip(_: &Caller, args: &Args) -> Result<Value> {
    let (parts, zone): (Vec<_>, _) = match ip(&args.value("ip_addr"))? {
        IpAddr::V4(ip) => (
            ip.octets().iter().rev().map(u8::to_string).collect(),
            "in-addr",
        ),
        IpAddr::V6(ip) => (
            hex::encode(ip.octets())
                .chars()
                .rev()
                .map(String::from)
                .collect(),
            "ip6",
        ),
    };
    Ok(format!("{}.{zone}.arpa", parts.join(".")).into())
}

fn with_prefix(address: &Address) -> IpNet {
    IpNet::new(address.ip, address.prefix).unwrap_or(address.ip.into())
}

/// The addresses of the interfaces that the argument `selector` names, by globs.
fn own(family: Family, selector: &str, args: &Args) -> Vec<IpNet> {
    let globs = args.items(selector);
    let is_selected = |it: &Interface| {
        globs.is_empty()
            || globs.iter().any(|globs| {
                globs
                    .to_str()
                    .split(',')
                    .any(|glob| fnmatch(&it.name, glob.trim()))
            })
    };
    let addresses = interfaces()
        .into_iter()
        .filter(is_selected)
        .flat_map(|it| it.addresses);
    let is_wanted = |it: &Address| {
        family(&it.ip) && (!it.ip.is_loopback() || args.flag("include_loopback", false))
    };
    addresses
        .filter(is_wanted)
        .map(|it| with_prefix(&it))
        .collect()
}

fn ip_addrs(family: Family, args: &Args) -> Result<Value> {
    let mut ips: BTreeSet<_> = own(family, "interface", args)
        .iter()
        .map(IpNet::addr)
        .collect();
    if args.flag("cidr", false) {
        let is_in = is_in_cidr(args);
        ips.retain(|ip| is_in(*ip));
    } else if let kind @ ("private" | "public") = &*args.text("type", "") {
        ips.retain(|ip| is_private_address(*ip) == (kind == "private"));
    }
    Ok(ips.iter().map(IpAddr::to_string).collect())
}

fn networks(family: Family, selector: &str, args: &Args) -> Result<Value> {
    let networks: BTreeSet<_> = own(family, selector, args)
        .iter()
        .map(IpNet::trunc)
        .collect();
    if !args.flag("verbose", false) {
        return Ok(networks.iter().map(IpNet::to_string).collect());
    }
    let describe = |net: &IpNet| {
        let bits = net.max_prefix_len() - net.prefix_len();
        let description = dict! {
            "address" => net.network().to_string(),
            "netmask" => net.netmask().to_string(),
            "num_addresses" => Value::Int(2_i128.saturating_pow(bits.into())),
            "prefixlen" => Value::Int(net.prefix_len().into()),
        };
        (net.to_string(), description)
    };
    Ok(networks.iter().map(describe).collect::<Dict>().into())
}

/// One entry of an interface's description, or the empty string.
fn field(args: &Args, name: &str) -> Result<Value> {
    let (all, wanted) = (interfaces(), args.text("iface", ""));
    let Some(interface) = all.iter().find(|it| *it.name == *wanted) else {
        let names: Vec<_> = all.iter().map(|it| format!("{:?}", it.name)).collect();
        return Err(Error::NotFound(format!(
            "Interface {wanted:?} not in available interfaces: {}",
            names.join(", ")
        )));
    };
    Ok(describe(interface).get(name).unwrap_or_else(|| "".into()))
}

fn describe(interface: &Interface) -> Dict {
    let entry = |it: &Address| match it.ip {
        IpAddr::V4(ip) => dict! {
            "address" => ip.to_string(),
            "netmask" => with_prefix(it).netmask().to_string(),
            "broadcast" => it.broadcast.map(|ip| ip.to_string()),
            "label" => &it.label,
        },
        IpAddr::V6(ip) => {
            let scope = if ip.is_loopback() {
                "host"
            } else if ip.is_unicast_link_local() {
                "link"
            } else {
                "global"
            };
            dict! { "address" => ip.to_string(), "prefixlen" => it.prefix.to_string(), "scope" => scope }
        }
    };
    let description = dict! { "up" => interface.up };
    description.update(
        &interface
            .hwaddr
            .iter()
            .map(|address| ("hwaddr", address))
            .collect(),
    );
    for (name, family) in [
        ("inet", IpAddr::is_ipv4 as Family),
        ("inet6", IpAddr::is_ipv6),
    ] {
        let entries: Value = interface
            .addresses
            .iter()
            .filter(|it| family(&it.ip))
            .map(entry)
            .collect();
        if entries.is_true() {
            description.insert(name, entries);
        }
    }
    description
}
