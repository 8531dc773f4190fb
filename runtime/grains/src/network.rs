//! Network interfaces, their addresses, and the default routes.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use nix::ifaddrs::{InterfaceAddress, getifaddrs};
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::SockaddrStorage;
use saltern_value::{Dict, Value, dict};

use crate::probe;

/// A network interface.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Interface {
    /// Its name, such as `eth0`.
    pub name: String,
    /// Whether it is up.
    pub up: bool,
    /// Its hardware address.
    pub hwaddr: Option<String>,
    /// Its addresses, IPv4 first.
    pub addresses: Vec<Address>,
}

/// One address of an [`Interface`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Address {
    /// The address.
    pub ip: IpAddr,
    /// The length of its network's prefix.
    pub prefix: u8,
    /// Its broadcast address.
    pub broadcast: Option<IpAddr>,
    /// The interface's name, or an alias such as `eth0:1`.
    pub label: String,
}

impl Interface {
    /// Its addresses, without their networks.
    pub fn ips(&self) -> impl Iterator<Item = IpAddr> {
        self.addresses.iter().map(|address| address.ip)
    }
}

/// The machine's interfaces as they are now, in the kernel's order.
pub fn interfaces() -> Vec<Interface> {
    let mut found: Vec<Interface> = Vec::new();
    for entry in getifaddrs().into_iter().flatten() {
        let name = entry.interface_name.split(':').next().unwrap_or_default();
        let index = found
            .iter()
            .position(|known| known.name == name)
            .unwrap_or_else(|| {
                let up = entry.flags.contains(InterfaceFlags::IFF_UP);
                found.push(Interface {
                    name: name.into(),
                    up,
                    ..Interface::default()
                });
                found.len() - 1
            });
        if let Some(link) = entry
            .address
            .as_ref()
            .and_then(SockaddrStorage::as_link_addr)
        {
            found[index].hwaddr = Some(link.to_string());
        }
        found[index].addresses.extend(address(entry));
    }
    found
}

fn address(entry: InterfaceAddress) -> Option<Address> {
    let ip = |socket: Option<SockaddrStorage>| match socket?.as_sockaddr_in() {
        Some(v4) => Some(IpAddr::V4(v4.ip())),
        None => Some(IpAddr::V6(socket?.as_sockaddr_in6()?.ip())),
    };
    let prefix = match ip(entry.netmask)? {
        IpAddr::V4(mask) => mask.to_bits().count_ones(),
        IpAddr::V6(mask) => mask.to_bits().count_ones(),
    };
    let own = ip(entry.address)?;
    // With none set, the C library gives the address itself.
    let broadcast =
        ip(entry.broadcast).filter(|broadcast| *broadcast != own && !broadcast.is_unspecified());
    Some(Address {
        ip: own,
        prefix: prefix as u8,
        broadcast,
        label: entry.interface_name,
    })
}

/// The addresses that are `wanted`, as a list of text.
pub(crate) fn texts<'a>(
    ips: impl IntoIterator<Item = &'a IpAddr>,
    wanted: fn(&IpAddr) -> bool,
) -> Value {
    ips.into_iter()
        .filter(|ip| wanted(ip))
        .map(IpAddr::to_string)
        .collect()
}

pub(crate) fn grains() -> Dict {
    let interfaces = interfaces();
    let all: BTreeSet<_> = interfaces.iter().flat_map(Interface::ips).collect();
    let by_interface = |wanted| -> Dict {
        interfaces
            .iter()
            .map(|it| {
                (
                    &it.name,
                    texts(it.addresses.iter().map(|it| &it.ip), wanted),
                )
            })
            .collect()
    };
    let hardware = interfaces
        .iter()
        .filter_map(|it| Some((&it.name, it.hwaddr.as_ref()?)));
    dict! {
        "ipv4" => texts(&all, IpAddr::is_ipv4),
        "ipv6" => texts(&all, IpAddr::is_ipv6),
        "ip_interfaces" => by_interface(|_| true),
        "ip4_interfaces" => by_interface(IpAddr::is_ipv4),
        "ip6_interfaces" => by_interface(IpAddr::is_ipv6),
        "hwaddr_interfaces" => hardware.collect::<Dict>(),
    }
}

pub(crate) fn gateways() -> Dict {
    // The gateway's address, true for a default route without one, and false for no route.
    let gateway = |table, of_row: fn(&[&str]) -> Option<IpAddr>| {
        let table = probe::read(table).unwrap_or_default();
        match table
            .lines()
            .find_map(|row| of_row(&row.split_whitespace().collect::<Vec<_>>()))
        {
            Some(ip) if !ip.is_unspecified() => Value::from(ip.to_string()),
            route => route.is_some().into(),
        }
    };
    let v4 = gateway("/proc/net/route", |row| match row {
        [_, "00000000", via, _, _, _, _, "00000000", ..] => {
            Some(Ipv4Addr::from(u32::from_str_radix(via, 16).ok()?.to_ne_bytes()).into())
        }
        _ => None,
    });
    let v6 = gateway("/proc/net/ipv6_route", |row| match row {
        [_, "00", _, _, via, .., device] if *device != "lo" => {
            Some(Ipv6Addr::from(u128::from_str_radix(via, 16).ok()?).into())
        }
        _ => None,
    });
    dict! { "ip_gw" => v4.is_true() || v6.is_true(), "ip4_gw" => v4, "ip6_gw" => v6 }
}
