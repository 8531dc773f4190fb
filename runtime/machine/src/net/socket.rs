//! Opening a socket that has been allowed.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use rustix::fs::OFlags;
use rustix::io::Errno;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::silence;
use crate::Clearance;
use crate::file::place::Place;

/// Connects to the first of `addresses` that answers within `patience`, and says which that was.
pub(super) fn tcp(
    _: &Clearance,
    addresses: &[SocketAddr],
    patience: Option<Duration>,
) -> io::Result<(OwnedFd, SocketAddr)> {
    let mut failure = io::Error::other("the name has no address");
    for &address in addresses {
        let connected = match patience {
            Some(time) => TcpStream::connect_timeout(&address, time),
            None => TcpStream::connect(address),
        };
        match connected.and_then(|stream| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => return Ok((stream.into(), address)),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// Connects to the very socket that was found at `place`, whatever has been swapped in along its path.
pub(super) fn unix(
    _: &Clearance,
    place: &Place,
    patience: Option<Duration>,
) -> io::Result<OwnedFd> {
    let handle = place.open(OFlags::PATH)?;
    let address = SocketAddrUnix::new(format!("/proc/self/fd/{}", handle.as_raw_fd()))?;
    let socket = rustix::net::socket_with(
        AddressFamily::UNIX,
        SocketType::STREAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    // Connecting waits for as long as the server's queue is full.
    set_socket_timeout(&socket, Timeout::Send, patience)?;
    match rustix::net::connect(&socket, &address) {
        Err(Errno::AGAIN) => Err(silence()),
        connected => Ok(connected.map(|()| socket)?),
    }
}
