//! The mine. A host's `mine_functions` run when another first asks, and the results last for this command.
//!
//! A target chooses only whose results it reads. What runs is the choice of the roster, the pillar and the
//! master's config.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::thread;

use parking_lot::Mutex;
use saltern_states::{Candidate, Matcher};
use saltern_value::{Dict, Value, dict};

use super::visit::{self, Purpose};
use super::{Answer, Controller};
use crate::Host;

/// How many hosts are asked at once.
const AT_ONCE: usize = 25;

/// The longest target, and the longest list of functions, as text.
const LONGEST: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Mine(Mutex<HashMap<String, Arc<Share>>>);

/// What one host has in the mine.
pub(super) struct Share {
    gathered: Once,
    /// By function.
    pub(super) results: Dict,
    /// As its pillar was rendered with them.
    pub(super) grains: Dict,
}

/// A host, for a matcher. It shows no pillar, which others could otherwise guess at.
struct Member<'a> {
    id: &'a str,
    grains: &'a Dict,
    controller: &'a Controller,
}

impl Mine {
    pub(super) fn share(&self, host: &Host) -> Arc<Share> {
        let new = || Share {
            gathered: Once::new(),
            results: Dict::new(),
            grains: Dict::new(),
        };
        let mut shares = self.0.lock();
        shares
            .entry(host.id.clone())
            .or_insert_with(|| new().into())
            .clone()
    }

    /// Answers `asker`'s `_mine_get`. It also gives the functions that no matching host has.
    pub(super) fn get(
        &self,
        controller: &Controller,
        asker: &Host,
        load: &Value,
    ) -> Result<(Dict, Vec<String>), String> {
        let [target, kind, functions] =
            ["tgt", "tgt_type", "fun"].map(|it| load.get(it).unwrap_or_default());
        if target.to_str().len().max(functions.to_str().len()) > LONGEST {
            return Err("The question to the mine is too long".into());
        }
        let matcher = matcher(&kind)?;
        let matches = |host: &Host, grains: &Dict| {
            let member = Member {
                id: &host.id,
                grains,
                controller,
            };
            matcher.matches(&target, ":", &member).unwrap_or(false)
        };
        let mut hosts = Vec::from_iter(&controller.roster);
        if matches!(matcher, Matcher::Glob | Matcher::Pcre | Matcher::List) {
            hosts.retain(|host| matches(host, &host.grains));
        }
        self.gather(controller, &hosts);
        hosts.retain(|host| matches(host, &self.share(host).grains));

        let asker = Member {
            id: &asker.id,
            grains: &asker.grains,
            controller,
        };
        let by_host = |name: &str| -> Dict {
            let result = |host: &Host| readable(self.share(host).results.get(name)?, &asker);
            hosts
                .iter()
                .filter_map(|host| Some((&host.id, result(host)?)))
                .collect()
        };
        let names = Vec::from_iter(
            functions
                .one_or_many()
                .iter()
                .flat_map(|names| Vec::from_iter(names.to_str().split(',').map(str::to_owned))),
        );
        let found = Vec::from_iter(names.iter().map(|name| (name, by_host(name))));
        let is_had = |name: &&String| {
            hosts
                .iter()
                .any(|it| self.share(it).results.contains(&***name))
        };
        let lacking = names
            .iter()
            .filter(|name| !hosts.is_empty() && !is_had(name))
            .cloned()
            .collect();
        let answer = match (&functions, &found[..]) {
            (Value::Str(_), [(_, only)]) => only.clone(),
            _ => found.into_iter().filter(|(_, it)| !it.is_empty()).collect(),
        };
        Ok((answer, lacking))
    }

    /// Has each of `hosts` fill its share, unless it has.
    fn gather(&self, controller: &Controller, hosts: &[&Host]) {
        let update = |host: &Host| {
            let problem = match visit::run(
                controller,
                host,
                Purpose::Mine,
                ("mine.update", &[], &dict! {}),
            ) {
                Ok(Answer::Error(error)) => error.to_string(),
                Ok(_) => return,
                Err(failure) => failure.to_string(),
            };
            tracing::error!("{} is left out of the mine: {problem}", host.id);
        };
        let is_due = |host: &&&Host| !self.share(host).gathered.is_completed();
        let (due, next) = (
            Vec::from_iter(hosts.iter().filter(is_due)),
            AtomicUsize::new(0),
        );
        let work = || {
            while let Some(host) = due.get(next.fetch_add(1, Relaxed)) {
                self.share(host).gathered.call_once(|| update(host));
            }
        };
        thread::scope(|scope| {
            for _ in 1..due.len().min(AT_ONCE) {
                // With fewer threads it only takes longer.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
    }
}

fn matcher(kind: &Value) -> Result<Matcher, String> {
    let name = kind.as_str().unwrap_or("glob").trim_end_matches('_');
    name.parse()
        .map_err(|error: saltern_states::TargetError| error.to_string())
}

/// A `result` without its wrapping, unless that has an `allow_tgt` which leaves `asker` out.
fn readable(result: Value, asker: &Member<'_>) -> Option<Value> {
    if result.get("__saltmine_acl__").is_none() {
        return Some(result);
    }
    let matcher = matcher(&result.get("allow_tgt_type").unwrap_or_default()).ok()?;
    let allowed = result
        .get("allow_tgt")
        .filter(|it| it.to_str().len() <= LONGEST)?;
    let is_allowed = matcher.matches(&allowed, ":", asker).ok()?;
    result.get("__data__").filter(|_| is_allowed)
}

impl Candidate for Member<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grains(&self, _: &str) -> Dict {
        self.grains.clone()
    }

    fn pillar(&self) -> Dict {
        Dict::new()
    }

    fn nodegroups(&self) -> Dict {
        let groups = self.controller.options.config.get("nodegroups");
        groups.and_then(Value::into_dict).unwrap_or_default()
    }
}
