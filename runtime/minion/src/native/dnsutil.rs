//! `dnsutil`: addresses from the system's resolver. The filter `dns_check` calls these.

use std::net::{SocketAddr, ToSocketAddrs};

use saltern_value::{Dict, Value};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::Result;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "A(host, nameserver=)",
        "A name's IPv4 addresses. Asking a `nameserver` needs `dig`.",
        |caller, args| addresses("dig.A", SocketAddr::is_ipv4, caller, args),
    )
    .needs(&["call dig.A if nameserver"]),
    native(
        "AAAA(host, nameserver=)",
        "A name's IPv6 addresses. Asking a `nameserver` needs `dig`.",
        |caller, args| addresses("dig.AAAA", SocketAddr::is_ipv6, caller, args),
    )
    .needs(&["call dig.AAAA if nameserver"]),
];

fn addresses(
    dig: &str,
    is_wanted: fn(&SocketAddr) -> bool,
    caller: &Caller,
    args: &Args,
) -> Result<Value> {
    let host = args.text("host", "");
    if let Some(nameserver) = args.get("nameserver") {
        return (caller.aside()).execute(dig, &[host.into(), nameserver], &Dict::new());
    }
    let found = (&*host, 0).to_socket_addrs().into_iter().flatten();
    Ok(found
        .filter(is_wanted)
        .map(|address| address.ip().to_string())
        .collect())
}
