//! The policy that binds the next job, and what follows from it for the daemon.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_config::Config;
use saltern_formats::wire;
use saltern_machine::{LastGoodPolicy, users};
use saltern_policy::Share;

use super::protocol::{self, Ending, FORMAT, Reply};
use super::queue::Queue;
use super::worker::Host;
use crate::terminal;

/// The policy as it was at one moment.
pub struct Rules {
    pub config: Config,
    /// A worker's first line.
    pub host: Vec<u8>,
    pub tenants: HashMap<String, Seat>,
    /// The tenants' users that had no account.
    awaited: Vec<String>,
}

/// What the daemon needs to know of a tenant.
pub struct Seat {
    uid: Option<u32>,
    pub share: Share,
    pub jobs: usize,
    pub queue: Arc<Queue>,
}

impl Rules {
    /// A tenant that is in `old` keeps its queue.
    fn new(config: &Config, last_good: &LastGoodPolicy, old: Option<&Self>) -> Self {
        let policy = last_good.policy();
        if !policy.enforces() {
            tracing::warn!(
                "The policy has `enforce: false`. The jobs of this daemon are enforced all the same."
            );
        }
        let mut awaited = Vec::new();
        let seats = policy.tenants().filter_map(|(name, tenant)| {
            let share = policy.share(name)?;
            let kept = old.and_then(|old| old.tenants.get(name));
            let seat = Seat {
                uid: tenant.user.as_deref().and_then(users::uid),
                jobs: usize::try_from(share.jobs).unwrap_or(usize::MAX),
                share,
                queue: kept.map(|seat| seat.queue.clone()).unwrap_or_default(),
            };
            awaited.extend(tenant.user.clone().filter(|_| seat.uid.is_none()));
            Some((name.to_owned(), seat))
        });
        let host = Host {
            options: wire::encode(&config.settled().into()),
            policy: last_good.files().clone(),
        };
        Self {
            config: config.clone(),
            host: protocol::line(&host),
            tenants: seats.collect(),
            awaited,
        }
    }

    /// The tenants that a user may act as. Root may act as any.
    pub fn seats(&self, uid: u32) -> impl Iterator<Item = (&String, &Seat)> {
        self.tenants
            .iter()
            .filter(move |(_, seat)| uid == 0 || seat.uid == Some(uid))
    }

    /// The refusal does not tell whether the tenant exists.
    pub fn seat(&self, uid: u32, tenant: &str) -> Result<&Seat, String> {
        let found = self.seats(uid).find(|(name, _)| *name == tenant);
        found.map(|(_, seat)| seat).ok_or_else(|| {
            format!("the policy has no tenant {tenant:?} that user {uid} may act as")
        })
    }

    pub fn reply(&self, ending: Ending) -> Vec<u8> {
        protocol::line(&Reply {
            format: FORMAT,
            id: self.config.id().to_owned(),
            log: ending.log,
            outcome: ending.outcome,
            so_far: ending.so_far,
        })
    }
}

/// The rules, which follow the policy's files.
pub struct Followed(Mutex<State>);

struct State {
    last_good: LastGoodPolicy,
    rules: Arc<Rules>,
}

impl Followed {
    pub fn new(config: &Config, last_good: LastGoodPolicy) -> Self {
        let rules = Arc::new(Rules::new(config, &last_good, None));
        Self(Mutex::new(State { last_good, rules }))
    }

    /// Those for a job that starts now.
    pub fn current(&self) -> Arc<Rules> {
        let mut state = self.0.lock();
        let has_account = |user: &String| users::uid(user).is_some();
        if state.last_good.refresh() || state.rules.awaited.iter().any(has_account) {
            state.renew();
        }
        state.rules.clone()
    }

    /// Those that were last given.
    pub fn latest(&self) -> Arc<Rules> {
        self.0.lock().rules.clone()
    }

    /// Reads the files and looks the users up, whether or not anything seems to have changed.
    pub fn reload(&self) {
        let mut state = self.0.lock();
        match state.last_good.reload() {
            Ok(_) => state.renew(),
            Err(error) => tracing::error!("Keeping the last good policy. {error}"),
        }
    }
}

impl State {
    fn renew(&mut self) {
        let old = self.rules.clone();
        self.rules = Arc::new(Rules::new(&old.config, &self.last_good, Some(&old)));
        old.tenants.values().for_each(|seat| seat.queue.stir());
        let digest = self.last_good.policy().digest().unwrap_or_default();
        terminal::complain(&format!("Reloaded the policy: {digest}"));
    }
}
