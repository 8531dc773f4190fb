//! Keeps up the worker that holds a proxy's connection to its device.

use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use saltern_minion::bus;
use tokio::time::{Instant, sleep_until};

use super::bus::send;
use super::{Daemon, TICK, jobs};

/// The socket is the daemon's, so that a job waits there while one worker gives way to the next.
pub(super) async fn keep(daemon: Rc<Daemon>) {
    let socket = match bus::bind(&daemon.config, bus::DEVICE) {
        Ok(listener) => OwnedFd::from(listener),
        Err(error) => {
            return tracing::error!("Each job will connect to the device by itself: {error}");
        }
    };
    loop {
        let started = Instant::now();
        if let Err(error) = run(&daemon, &socket).await {
            tracing::error!("The worker that holds the device is started again: {error}");
        }
        sleep_until(started + TICK).await;
    }
}

async fn run(daemon: &Daemon, socket: &OwnedFd) -> io::Result<()> {
    let mut command = jobs::worker_command(daemon);
    let mut child = command
        .arg("--device")
        .stdout(socket.try_clone()?)
        .spawn()?;
    jobs::settle_in(&child);
    let mut input = child.stdin.take().expect("it is a pipe");
    send(&mut input, &daemon.config.settled().into()).await?;
    match child.wait().await? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(status.to_string())),
    }
}
