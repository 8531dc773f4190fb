//! Which connections a module may open, and what it may say on them in the clear.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::path::Path;

use saltern_policy::{Address, Capability, Nature, Request};

use super::{Connection, Options, names, socket};
use crate::file::check_shared;
use crate::file::place::Place;
use crate::rehearsal::offstage;
use crate::{Call, Error, Failure, Result};

/// Connects to `tcp://HOST:PORT`, `tls://HOST:PORT` or `unix:/PATH`. Needs `connect`, or in a dry run `consult`.
///
/// Most clients connect first, and only then say that they want TLS. So a grant of `tls://` opens
/// `tcp://` too, for nothing but a handshake.
pub fn connect(call: &Call, address: &str, options: &Options) -> Result<Connection> {
    let address = parse(address)?;
    let (host, port, wants_tls) = match &address {
        Address::Internet { host, port, is_tls } => (host, *port, *is_tls),
        Address::Unix(path) => {
            let socket = over_unix(call, path, options)?;
            return Connection::new(call, address, socket, None, options);
        }
    };
    let spell = |host: &str, is_tls| internet(host, port, is_tls);
    let is_tls = wants_tls || standing(call, &spell(host, true)) > standing(call, &address);
    let written = |ip: IpAddr| spell(&ip.to_string(), is_tls).to_string();
    let granted = spell(host, is_tls);
    let (socket, server) = over_tcp(call, &granted, (host, port), written, options)?;
    let mut connection = Connection::new(call, granted, socket, Some(server), options)?;
    if wants_tls {
        connection.start_tls(call, options.deadline)?;
    }
    Ok(connection)
}

/// How far the grant goes for `address`: whether it has it, and whether it may use it now.
fn standing(call: &Call, address: &Address) -> (bool, bool) {
    let text = address.to_string();
    let (grant, request) = (call.grant(), request(call, &text));
    let is_granted = grant.check(&request).is_ok();
    let is_held_back = call.is_test()
        && request.capability.nature() != Nature::Look
        && grant.check_dry_run(&request).is_err();
    (is_granted, is_granted && !is_held_back)
}

/// Permits clear bytes on a connection that was `granted`. One to `tls://` needs `tcp://` too, and becomes that.
pub(super) fn permit_clear(call: &Call, granted: &mut Address) -> Result<()> {
    if let Some((host, port)) = only_for_tls(granted) {
        let clear = internet(host, port, false);
        widen(call, &clear)?;
        *granted = clear;
    }
    Ok(())
}

/// Permits asking the server for `name`. One address can serve many, and `tls://` is for one of them.
pub(super) fn permit_name(call: &Call, granted: &Address, name: &str) -> Result<()> {
    let is_same =
        |host: &str| (host.trim_end_matches('.')).eq_ignore_ascii_case(name.trim_end_matches('.'));
    match only_for_tls(granted) {
        Some((host, port)) if !is_same(host) => {
            widen(call, &parse(&internet(name, port, true).to_string())?)
        }
        _ => Ok(()),
    }
}

fn only_for_tls(address: &Address) -> Option<(&str, u16)> {
    match address {
        Address::Internet { host, port, is_tls } if *is_tls => Some((host, *port)),
        _ => None,
    }
}

fn internet(host: &str, port: u16, is_tls: bool) -> Address {
    let host = host.into();
    Address::Internet { host, port, is_tls }
}

fn parse(address: &str) -> Result<Address> {
    let invalid = |problem| Error::failed(format!("The address {address:?} {problem}"));
    Address::parse(address).map_err(invalid)
}

/// Permits and journals that a connection which is open goes on as one to `address`.
fn widen(call: &Call, address: &Address) -> Result<()> {
    let text = address.to_string();
    let request = request(call, &text);
    call.check(&request)?;
    call.reach_out(&request, |_, _| Ok(()))
}

/// Only a manifest can vouch that a connection changes nothing. One that also has `connect` vouches for
/// its dry runs alone.
fn request<'a>(call: &Call, address: &'a str) -> Request<'a> {
    let (grant, consult) = (call.grant(), Request::name(Capability::Consult, address));
    let vouches = !grant.is_author() && grant.check_manifests(&consult).is_ok();
    match vouches && (call.is_test() || !grant.asks_for(Capability::Connect)) {
        true => consult,
        false => Request::name(Capability::Connect, address),
    }
}

fn over_tcp(
    call: &Call,
    address: &Address,
    (host, port): (&str, u16),
    written: impl Fn(IpAddr) -> String,
    options: &Options,
) -> Result<(OwnedFd, SocketAddr)> {
    let text = address.to_string();
    let request = request(call, &text);
    let fail = |error| Error::io("connect to", address, error);
    let unresolved = |error: io::Error| match error.kind() {
        io::ErrorKind::TimedOut => fail(error),
        _ => Error::of_kind(Failure::Unresolved, "connect to", address, error),
    };
    call.check(&request)?;
    call.reach_out(&request, |clearance, effect| {
        let patience = options.patience_to_connect(&call.machine().settings.network);
        let addresses = names::resolve(call, (host, port), patience).map_err(unresolved)?;
        names::check_destinations(call, &request, &addresses, written)?;
        let (socket, reached) = socket::tcp(clearance, &addresses, patience).map_err(fail)?;
        effect.after(format!("connected to {reached}"));
        Ok((socket, reached))
    })
}

/// A socket is known by its real path. The path as it is written stands for that too, as `/var/run` does
/// for `/run`, unless a tenant or a third party could have made a link on the way.
fn over_unix(call: &Call, path: &Path, options: &Options) -> Result<OwnedFd> {
    let text = |path: &Path| Address::Unix(path.into()).to_string();
    let (written, grant) = (text(path), call.grant());
    let place = match Place::find(grant, path, true) {
        Ok(place) => place,
        Err(lost) => {
            let request = request(call, &written);
            call.check(&request)?;
            return Err(lost.into_error(call, &request, path));
        }
    };
    let real = text(&place.path);
    let is_trusted = !place.links.iter().any(|link| grant.is_delegated(link));
    let request = match request(call, &written) {
        request if is_trusted && call.allows(&request) => request,
        _ => request(call, &real),
    };
    call.check(&request)?;
    let mut own = call.machine().protected().roots.iter();
    if own.any(|root| place.path.starts_with(root)) {
        let rule = "it is Saltern's own socket, and whoever speaks there acts for the whole minion";
        call.enforce(Err(grant.deny(
            &request,
            saltern_policy::Reason::Protected,
            rule,
        )))?;
    }
    place.existing("connect to")?;
    check_shared(call, request.capability, &place)?;
    let patience = options.patience_to_connect(&call.machine().settings.network);
    call.reach_out(&request, |clearance, effect| {
        let connect = |place: &Place| {
            socket::unix(clearance, place, patience)
                .map_err(|error| place.error("connect to", error))
        };
        let socket = match call.machine().rehearsal() {
            // A plan has only consulted it. The socket on the stage leads to nobody.
            stage @ Some(_) => offstage(stage, || match Place::find(grant, &place.path, false) {
                Ok(real) if real.path == place.path => connect(&real),
                _ => connect(&Place::nowhere(&place.path)),
            })?,
            None => connect(&place),
        }?;
        effect.after(format!("connected to {}", place.path.display()));
        Ok(socket)
    })
}
