//! Where a name leads.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use saltern_policy::{Reason, Request};

use crate::{Call, Result};

/// The addresses that names first had in a module's call. So whoever answers for a name cannot send the
/// call's next connection elsewhere. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names(pub(super) Arc<Mutex<HashMap<String, Vec<IpAddr>>>>);

/// The addresses of `host`, which is a name or an address itself.
pub(super) fn resolve(
    call: &Call,
    (host, port): (&str, u16),
    patience: Option<Duration>,
) -> io::Result<Vec<SocketAddr>> {
    let names = call.names().cloned().unwrap_or_default();
    let mut known = names.0.lock();
    let addresses = match known.get(host) {
        Some(addresses) => addresses,
        None => {
            let found = look_up(host, patience)?;
            known.entry(host.to_owned()).or_insert(found)
        }
    };
    Ok(addresses.iter().map(|&ip| (ip, port).into()).collect())
}

/// The system's resolver takes no time limit, so it is waited for from another thread.
pub(super) fn look_up(host: &str, patience: Option<Duration>) -> io::Result<Vec<IpAddr>> {
    let (name, (sender, answer)) = (host.to_owned(), mpsc::channel());
    std::thread::Builder::new().spawn(move || sender.send((name, 0).to_socket_addrs()))?;
    let found = answer
        .recv_timeout(patience.unwrap_or(Duration::MAX))
        .map_err(|_| super::silence())??;
    Ok(found.map(|it| it.ip()).collect())
}

/// Refuses a tenant or a third party a name that leads to a link-local address, where a cloud hands out
/// the machine's credentials, unless the policy has that address too. `written` spells `request` with an
/// address for its name.
pub(super) fn check_destinations(
    call: &Call,
    request: &Request<'_>,
    addresses: &[SocketAddr],
    written: impl Fn(IpAddr) -> String,
) -> Result<()> {
    let ips = addresses.iter().map(|address| address.ip().to_canonical());
    for ip in ips.filter(|ip| is_link_local(*ip) && call.grant().is_confined()) {
        let direct = written(ip);
        if !call.bounds_allow(&Request::name(request.capability, &direct)) {
            let rule = format!("that name leads to {ip}, which only this machine can reach");
            let denial = call.grant().deny(request, Reason::Bounds, rule);
            call.enforce(Err(denial.with_remedy(format!("list {direct} too"))))?;
        }
    }
    Ok(())
}

pub(super) fn is_link_local(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}
