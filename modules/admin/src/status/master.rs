//! Whether a master is there.

use saltern_sdk::{Error, Result, ValueExt, context, function};

use crate::network::reach::{self, RESOLVE};
use crate::network::sockets::{self, TCP};

/// The byte with which a ZeroMQ socket begins its greeting.
const ZEROMQ_SIGNATURE: u8 = 0xFF;

fn setting(name: &str) -> Result<String> {
    Ok(context::option(name)?.unwrap_or_default().to_text())
}

/// Whether this machine is connected to a master's publisher. It is `None` for an unknown name.
#[function(name = "status.master", needs(RESOLVE, TCP, option("publish_port")))]
fn master(
    /// The master's name or address.
    master: Option<String>,
    /// Whether it was thought to be. The daemon watches its connection itself.
    #[arg(name = "connected")]
    _connected: bool,
) -> Result<Option<bool>> {
    let addresses = reach::resolve(&master.unwrap_or_default())?;
    if addresses.is_empty() {
        return Ok(None);
    }
    let port = setting("publish_port")?;
    let mut peers = sockets::established()?.into_iter().map(|(_, peer)| peer);
    Ok(Some(peers.any(|peer| {
        peer.port().to_string() == port && addresses.contains(&peer.ip())
    })))
}

/// Whether a master answers on its port for requests. It does not sign in.
#[function(
    name = "status.ping_master",
    needs(
        option("master_port", "auth_timeout", "transport"),
        consult("tcp://{master}", "tcp://{master}:{$master_port}"),
        consult("tcp://[{master}]:{$master_port}"),
    )
)]
fn ping_master(
    /// The master's name or address, with a port if that is not `master_port`.
    master: Option<String>,
) -> Result<bool> {
    let Some(master) = master.filter(|name| !name.is_empty()) else {
        return Ok(false);
    };
    let address = match master.rsplit_once(':') {
        Some((host, _)) if host.ends_with(']') || !host.contains(':') => format!("tcp://{master}"),
        _ => reach::address(&master, &setting("master_port")?),
    };
    let Some(connection) = reach::dial(&address, setting("auth_timeout")?.parse().unwrap_or(60.0))?
    else {
        return Ok(false);
    };
    if setting("transport")? != "zeromq" {
        return Ok(true);
    }
    match connection.read(1).map_err(Error::from) {
        Err(Error::Failed(_)) => Ok(false),
        greeting => Ok(greeting? == [ZEROMQ_SIGNATURE]),
    }
}
