//! Several requests in flight on one connection.
//!
//! A master answers in any order, and over ZeroMQ it echoes nothing of a request's frame. So a reply is
//! tied to its request by the nonce inside its seal. A refusal has none, and could be to any of them.
//! After that, or any other trouble, the connection and all that is open are dropped: whoever needs an
//! answer asks again through [`Client::request`], which knows how to sign in and to wait.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use saltern_minion::Reply;
use saltern_value::Dict;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::sign_in::Session;
use crate::transport::{Connection, Patience};

/// How many requests are in flight at first, and at most.
const FIRST_WINDOW: usize = 32;
const WIDEST_WINDOW: usize = 64;

/// A reply that takes longer shows that the master, or the link, has a queue.
const SLOW: Duration = Duration::from_secs(1);

/// A client, and the runtime that its connection belongs to.
pub(crate) struct Line {
    pub runtime: Runtime,
    pub client: Client,
    queue: Mutex<Queue>,
    has_grown: Notify,
}

#[derive(Default)]
struct Queue {
    unsent: VecDeque<(String, Dict, Reply)>,
    window: Window,
    /// Whether a thread is at work on it. There is none while there is nothing to do.
    is_served: bool,
}

/// How many requests may be in flight. A fleet that keeps its master busy is soon down to one each.
struct Window {
    size: usize,
    narrowed: Option<Instant>,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            size: FIRST_WINDOW,
            narrowed: None,
        }
    }
}

impl Window {
    /// Takes in that a request which was `sent` then has been answered `now`.
    fn adjust(&mut self, sent: Instant, now: Instant) {
        // It has met the queue that the window was narrowed for.
        if self.narrowed.is_some_and(|narrowed| sent < narrowed) {
            return;
        }
        if now - sent < SLOW {
            self.size = WIDEST_WINDOW.min(self.size + 1);
        } else {
            (self.size, self.narrowed) = (self.size.div_ceil(2), Some(now));
        }
    }
}

impl Line {
    pub fn new(runtime: Runtime, client: Client) -> Self {
        Self {
            runtime,
            client,
            queue: Mutex::default(),
            has_grown: Notify::new(),
        }
    }

    /// Has a request sent when its turn comes.
    pub fn enqueue(self: &Arc<Self>, command: &str, load: Dict, reply: Reply) {
        let mut queue = self.queue.lock();
        if !queue.is_served {
            let line = self.clone();
            if thread::Builder::new().spawn(move || line.serve()).is_err() {
                return;
            }
            queue.is_served = true;
        }
        queue.unsent.push_back((command.into(), load, reply));
        self.has_grown.notify_one();
    }

    fn serve(&self) {
        loop {
            let drained = self.runtime.block_on(self.drain());
            let mut queue = self.queue.lock();
            if let Err(error) = drained {
                tracing::debug!("{}", self.client.explain(error));
                queue.unsent.clear();
            }
            if queue.unsent.is_empty() {
                queue.is_served = false;
                return;
            }
        }
    }

    /// Borrows the client's connection until nothing is unsent or in flight.
    async fn drain(&self) -> Result<()> {
        let mut idle = self.client.idle().await;
        let session = (self.client.session()).ok_or_else(|| Error::invalid("not signed in"))?;
        let patience = self.client.patience();
        let work = async {
            let mut connection = match idle.take() {
                Some(kept) => kept,
                None => self.client.connect_for_requests().await?,
            };
            self.exchange(&mut connection, &session, &patience).await?;
            Ok(connection)
        };
        let connection = patience.bound(work).await?;
        idle.keep(connection);
        Ok(())
    }

    async fn exchange(
        &self,
        connection: &mut Connection,
        session: &Session,
        patience: &Patience,
    ) -> Result<()> {
        let mut open = HashMap::new();
        loop {
            while let Some((command, load, reply)) = self.next(open.len()) {
                let (nonce, message) = self.client.seal(session, &command, &load)?;
                connection.send(&message, patience).await?;
                open.insert(nonce, (reply, Instant::now()));
            }
            if open.is_empty() {
                return Ok(());
            }
            tokio::select! {
                biased;
                () = self.has_grown.notified() => continue,
                readable = connection.readable() => readable?,
            }
            let message = connection.reply(patience).await?;
            let opened = self.client.unseal(session, &message)?;
            let (nonce, result) = opened.ok_or_else(|| Error::invalid("it refused a request"))?;
            let (reply, sent) = open.remove(&nonce).ok_or_else(Error::misdirected)?;
            self.queue.lock().window.adjust(sent, Instant::now());
            reply.send(result);
        }
    }

    /// The next request that is still wanted, if there is room for it beside those `in_flight`.
    fn next(&self, in_flight: usize) -> Option<(String, Dict, Reply)> {
        let mut queue = self.queue.lock();
        let has_room = in_flight < queue.window.size;
        let mut unsent = std::iter::from_fn(|| queue.unsent.pop_front_if(|_| has_room));
        unsent.find(|(.., reply)| reply.is_wanted())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_halves_once_for_each_slow_round_and_grows_back() {
        let (mut window, mut now) = (Window::default(), Instant::now());
        let mut round = |takes: Duration| {
            let sent = now;
            now += takes;
            (0..window.size).for_each(|_| window.adjust(sent, now));
            window.size
        };
        assert_eq!([SLOW; 7].map(&mut round), [16, 8, 4, 2, 1, 1, 1]);
        assert_eq!([SLOW / 2; 7].map(&mut round), [2, 4, 8, 16, 32, 64, 64]);
    }
}
