//! The grains and the pillar that the daemon holds, to match targets with.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use saltern_config::Config;
use saltern_minion::Secrets;
use saltern_states::{Candidate, Matcher};
use saltern_value::{Dict, Value};

use super::link::Link;
use super::{Daemon, jobs};
use crate::error::Error;
use crate::options::Options;
use crate::worker::Order;

/// How long old facts serve after new ones could not be had.
const RETRY: Duration = Duration::from_secs(10);

/// What a worker last reported.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) grains: Dict,
    /// `None` if there has been none yet.
    pub(super) pillar: Option<Dict>,
    /// The pillar's. While they are held, the daemon's own log masks them.
    pub(super) secrets: Arc<Secrets>,
}

/// [`Facts`], and when they go stale.
#[derive(Default)]
pub(super) struct Held {
    facts: Rc<Facts>,
    /// The times of the files whose change asks for new facts.
    stamps: Option<[Option<SystemTime>; 2]>,
    expiry: Option<Instant>,
}

impl Link {
    /// The facts, after fetching new ones if `saltutil.refresh_pillar` or a change of the grains file
    /// has asked for that. So the very next job sees them.
    pub(super) async fn facts(&self, daemon: &Daemon) -> Rc<Facts> {
        let config = &daemon.config;
        let mut held = self.held.lock().await;
        #[expect(clippy::disallowed_methods, reason = "it is the operator's file")]
        let grains = config.grains_file().metadata();
        let grains = grains.and_then(|found| found.modified()).ok();
        let stamps = Some([saltern_minion::last_refresh(config), grains]);
        if held.stamps == stamps && held.expiry.is_none_or(|expiry| Instant::now() < expiry) {
            return held.facts.clone();
        }
        let order = Order {
            master: self.master(),
            pillar: held.facts.pillar.clone().filter(|_| config.is_proxy()),
            ..Order::default()
        };
        let report = jobs::work(daemon, order).await.and_then(|report| {
            let error = report.get("error").map(Error::local);
            error.map_or(Ok(report), Err)
        });
        let lifetime = match report {
            Ok(report) => {
                let part = |key: &str| report.get(key)?.as_dict().cloned();
                let secrets = Secrets::for_job();
                let pillar = part("pillar").unwrap_or_default();
                secrets.learn(&pillar);
                for key in daemon.policy.current().policy().secrets() {
                    secrets.learn_listed(&pillar, &key.pattern);
                }
                held.facts = Rc::new(Facts {
                    secrets,
                    grains: part("grains").unwrap_or_default(),
                    pillar: part("pillar"),
                });
                config.time("grains_refresh_every", 60.0)
            }
            Err(error) => {
                tracing::error!("Cannot refresh the grains and the pillar: {error}");
                Some(RETRY)
            }
        };
        held.stamps = stamps;
        held.expiry = lifetime.map(|lifetime| Instant::now() + lifetime);
        held.facts.clone()
    }
}

impl Facts {
    /// Whether a job's target means this minion.
    pub(super) fn is_target(&self, config: &Config, job: &Value) -> bool {
        let text = |key, usual: &str| job.get(key).map_or(usual.into(), |it| it.to_str());
        let target = Target {
            config,
            facts: self,
            was_asked: Cell::new(false),
        };
        let matches =
            |matcher: Matcher| matcher.matches(&job.value("tgt"), &text("delimiter", ":"), &target);
        let verdict = text("tgt_type", "glob")
            .parse::<Matcher>()
            .and_then(matches);
        // With no facts at all, `not G@role:db` would match a database too.
        if self.pillar.is_none() && target.was_asked.get() {
            let cause = "its target needs the grains or the pillar, which are not known yet";
            tracing::warn!("Job {} is ignored: {cause}", job.text("jid"));
            return false;
        }
        verdict.unwrap_or_else(|error| {
            tracing::warn!("Job {} is ignored: {error}", job.text("jid"));
            false
        })
    }

    /// Whether `minion_blackout`, in the pillar or the grains, forbids a function.
    pub(super) fn blacks_out(&self, function: &Value) -> bool {
        let forbids = |data: &Dict| {
            let data = Value::from(data.clone());
            data.flag("minion_blackout")
                && !data.list("minion_blackout_whitelist").contains(function)
        };
        *function != "saltutil.refresh_pillar"
            && self.pillar.iter().chain([&self.grains]).any(forbids)
    }
}

struct Target<'a> {
    config: &'a Config,
    facts: &'a Facts,
    /// Whether the match has looked at the facts.
    was_asked: Cell<bool>,
}

impl Candidate for Target<'_> {
    fn id(&self) -> &str {
        self.config.id()
    }

    fn grains(&self, _: &str) -> Dict {
        self.was_asked.set(true);
        self.facts.grains.clone()
    }

    fn pillar(&self) -> Dict {
        self.was_asked.set(true);
        self.facts.pillar.clone().unwrap_or_default()
    }

    /// The master has expanded them.
    fn nodegroups(&self) -> Dict {
        Dict::new()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use saltern_value::dict;

    use super::*;

    #[test]
    fn facts_that_are_not_known_match_no_target() {
        let config = Config::from_options(Path::new("/"), &dict! { "id" => "web01" });
        let means = |facts: &Facts, target: &str| {
            let job = dict! { "tgt" => target, "tgt_type" => "compound" };
            facts.is_target(&config, &job.into())
        };
        let known = Facts {
            grains: Dict::new(),
            pillar: Some(Dict::new()),
            ..Facts::default()
        };
        for target in ["not G@role:db", "web* and not I@role:db"] {
            assert!(means(&known, target) && !means(&Facts::default(), target));
        }
        assert!(means(&Facts::default(), "web*"));
    }
}
