//! The daemon's end of the local event bus. `saltern_minion::bus` has the messages.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use saltern_formats::msgpack;
use saltern_minion::bus::{self, Ask};
use saltern_minion::change_entries;
use saltern_value::{Value, dict, list};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::task::spawn_local;

use super::{Daemon, TICK};

/// How many events wait for one who listens. Any more are not passed to that one.
const BACKLOG: usize = 20_000;

/// Those who listen.
#[derive(Default)]
pub(super) struct Bus(RefCell<Vec<mpsc::Sender<Value>>>);

impl Bus {
    pub(super) fn fire(&self, tag: &str, data: &Value) {
        let is_open = |listener: &mpsc::Sender<Value>| {
            !matches!(
                listener.try_send(list![tag, data].into()),
                Err(TrySendError::Closed(_))
            )
        };
        self.0.borrow_mut().retain(is_open);
    }
}

/// A daemon without its bus still takes jobs: one of them may clear the full disk that is the cause.
pub(super) async fn serve(daemon: Rc<Daemon>) {
    let open = || {
        let listener = bus::bind(&daemon.config, bus::EVENTS)?;
        listener.set_nonblocking(true)?;
        UnixListener::from_std(listener)
    };
    let mut listener =
        open().inspect_err(|error| tracing::error!("Cannot open the event bus: {error}"));
    loop {
        let accepted = match &listener {
            Ok(listener) => listener.accept().await.ok(),
            Err(_) => None,
        };
        match accepted {
            Some((stream, _)) => drop(spawn_local(attend(daemon.clone(), stream))),
            None => {
                tokio::time::sleep(TICK).await;
                listener = listener.or_else(|_| open());
            }
        }
    }
}

async fn attend(daemon: Rc<Daemon>, mut stream: UnixStream) -> io::Result<()> {
    let user = stream.peer_cred()?.uid();
    if user != 0 && user != rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    let (agenda, mut events) = (&daemon.agenda, None);
    let reply = match Ask::from_value(&receive(&mut stream).await?) {
        None => Err("The daemon is of another release. Restart it".into()),
        Some(Ask::Entries(section)) => Ok(agenda.own(section).clone().into()),
        Some(Ask::Status(name)) => Ok(agenda.timers.status(&daemon, &name).into()),
        Some(Ask::Run(name)) => agenda.timers.run(&daemon, &name).map(|()| Value::None),
        Some(Ask::Set(section, changes)) => {
            change_entries(
                agenda.own(section),
                &changes.into_dict().unwrap_or_default(),
            );
            Ok(Value::None)
        }
        Some(Ask::Fire(tag, data)) => {
            daemon.bus.fire(&tag, &data);
            Ok(Value::None)
        }
        Some(Ask::Listen) => {
            let (sender, receiver) = mpsc::channel(BACKLOG);
            let mut listeners = daemon.bus.0.borrow_mut();
            listeners.retain(|other| !other.is_closed());
            listeners.push(sender);
            events = Some(receiver);
            Ok(Value::None)
        }
    };
    let reply = reply.map_or_else(
        |error| dict! { "error" => error },
        |value| dict! { "value" => value },
    );
    send(&mut stream, &reply.into()).await?;
    let Some(mut events) = events else {
        return Ok(());
    };
    loop {
        let event = tokio::select! {
            Some(event) = events.recv() => event,
            // It has gone.
            _ = stream.read_u8() => return Ok(()),
        };
        send(&mut stream, &event).await?;
    }
}

pub(super) async fn send(sink: &mut (impl AsyncWrite + Unpin), message: &Value) -> io::Result<()> {
    sink.write_all(&bus::frame(message)?).await
}

pub(super) async fn receive(source: &mut (impl AsyncRead + Unpin)) -> io::Result<Value> {
    let mut header = [0; 4];
    source.read_exact(&mut header).await?;
    let mut bytes = vec![0; bus::length(header)?];
    source.read_exact(&mut bytes).await?;
    msgpack::decode(&bytes).map_err(io::Error::other)
}
