//! `dnsutil`: addresses from the system's resolver. The filter `dns_check` calls these.

use std::net::{SocketAddr, ToSocketAddrs};

use saltern_value::Value;

use super::{Args, Native, dig, lookup};
use crate::caller::Caller;
use crate::error::Result;

pub(super) static FUNCTIONS: &[Native] = &[
    lookup(
        "A(host, nameserver=)",
        "A name's IPv4 addresses. Asking a `nameserver` needs `dig`.",
        |caller, args| addresses("A", SocketAddr::is_ipv4, caller, args),
    ),
    lookup(
        "AAAA(host, nameserver=)",
        "A name's IPv6 addresses. Asking a `nameserver` needs `dig`.",
        |caller, args| addresses("AAAA", SocketAddr::is_ipv6, caller, args),
    ),
];

fn addresses(
    record: &str,
    is_wanted: fn(&SocketAddr) -> bool,
    caller: &Caller,
    args: &Args,
) -> Result<Value> {
    if args.get("nameserver").is_some() {
        return dig::addresses(record, caller, args);
    }
    let host = args.text("host", "");
    let found = (&*host, 0).to_socket_addrs().into_iter().flatten();
    Ok(found
        .filter(is_wanted)
        .map(|address| address.ip().to_string())
        .collect())
}
