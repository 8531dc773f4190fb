//! The log of whom the daemon turns away. Anyone can connect, so no user gets many lines of it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use saltern_minion::Requester;

/// How many of one user's are logged in a [`WHILE`].
const MOST: u32 = 10;
const WHILE: Duration = Duration::from_secs(60);

/// A reason may quote the request.
const MAX_REASON: usize = 300;

/// For each user, when its count began, and that count.
#[derive(Default)]
pub struct Refusals(Mutex<HashMap<Option<u32>, (Instant, u32)>>);

impl Refusals {
    pub fn log(&self, client: &Requester, why: &str) {
        let mut all = self.0.lock();
        all.retain(|_, (since, _)| since.elapsed() < WHILE);
        let (_, count) = all.entry(client.uid).or_insert((Instant::now(), 0));
        *count = count.saturating_add(1);
        let more = match *count {
            ..MOST => "",
            MOST => ". For up to a minute, no more of this user's refusals are logged",
            _ => return,
        };
        let why = why[..why.floor_char_boundary(MAX_REASON)].replace(char::is_control, " ");
        tracing::warn!("Refused {}: {why}{more}", client.clone().looked_up());
    }
}
