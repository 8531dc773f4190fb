//! Telling systemd how the daemon is, for `Type=notify` and `WatchdogSec=`.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;
use std::{env, io};

/// Only the daemon speaks for the service, so its workers do not inherit these.
pub(super) const VARIABLES: [&str; 3] = ["NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"];

/// Sends one assignment, if systemd is listening.
pub(super) fn notify(state: &str) {
    let Some(place) = env::var_os("NOTIFY_SOCKET") else {
        return;
    };
    let send = || -> io::Result<usize> {
        let address = match place.as_bytes().strip_prefix(b"@") {
            Some(name) => SocketAddr::from_abstract_name(name)?,
            None => SocketAddr::from_pathname(&place)?,
        };
        let socket = UnixDatagram::unbound()?;
        socket.set_nonblocking(true)?;
        socket.send_to_addr(state.replace('\n', " ").as_bytes(), &address)
    };
    if let Err(error) = send() {
        tracing::warn!("Cannot notify systemd: {error}");
    }
}

pub(super) async fn feed_watchdog() {
    let time = env::var("WATCHDOG_USEC").ok();
    let Some(time) = time.and_then(|time| time.parse().ok()) else {
        return;
    };
    loop {
        notify("WATCHDOG=1");
        tokio::time::sleep(Duration::from_micros(time) / 2).await;
    }
}
