//! A highstate, with all that is needed to run its states again as they ran then.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use saltern_config::Config;
use saltern_files::Kept;
use saltern_formats::wire;
use saltern_states::Plan;
use saltern_store::OwnFile;
use saltern_value::{Dict, Value, dict};

use super::{FORMAT, Tracking, archive, folder, known};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::pillar::Pillar;

/// A state is known by its place in `states`.
pub(crate) struct Baseline {
    pub(crate) jid: String,
    /// What [`Plan::states`] gave.
    pub(crate) states: Vec<Dict>,
    /// What [`Plan::order`] gave.
    pub(crate) order: Value,
    pub(crate) failed: BTreeSet<usize>,
    /// Those that got no turn, because the run was stopped.
    pub(crate) unreached: BTreeSet<usize>,
    /// The `pillar`, `options`, `secrets` and modules' `memory` of the run, and the index of its `sources`.
    surroundings: Dict,
    /// Each state, by the key of its result.
    by_tag: HashMap<String, usize>,
}

impl Baseline {
    /// That of a run of `plan`, which has just ended with these `results`. None may be left out.
    pub(super) fn of(caller: &Caller, plan: &Plan, results: &Dict) -> Self {
        let (job, states) = (&caller.job, plan.states());
        let indexed = states.iter().zip(0..);
        let unreached = indexed.filter(|(state, _)| !results.contains(&*tag(state)));
        let unreached = unreached.map(|(_, index)| index).collect();
        let mut baseline = Self {
            jid: job.jid().into(),
            by_tag: by_tag(&states),
            states,
            order: plan.order(),
            failed: BTreeSet::new(),
            unreached,
            surroundings: dict! {
                "pillar" => caller.pillar(),
                "options" => job.opts().clone(),
                "secrets" => job.machine.secrets().hand_over(),
                "memory" => job.memory.hand_over(),
            },
        };
        let failures = results.iter().filter(|(_, result)| has_failed(result));
        baseline.failed = (failures.filter_map(|(tag, _)| baseline.state(&tag.to_str()))).collect();
        baseline
    }

    /// The state whose result has this key.
    pub(crate) fn state(&self, tag: &str) -> Option<usize> {
        self.by_tag.get(tag).copied()
    }

    /// `sources` is the index of the files that the run was served.
    pub(super) fn write(&self, config: &Config, sources: &Dict) -> Result<()> {
        let stored = dict! {
            "format" => FORMAT,
            "jid" => &self.jid,
            "states" => self.states.clone(),
            "order" => &self.order,
            "failed" => Value::from_iter(self.failed.iter().copied()),
            "unreached" => Value::from_iter(self.unreached.iter().copied()),
            "sources" => sources.clone(),
        };
        stored.update(&self.surroundings);
        let file = file(config);
        let written = file.write(wire::encode(&stored.into()).as_bytes(), 0o600);
        written.map_err(|error| Error::file("write", &file.path(), error))
    }

    /// That of the highstate `jid`.
    pub(crate) fn read(config: &Config, jid: &str) -> Result<Self> {
        let file = file(config);
        let bytes = (file.read()).map_err(|error| Error::file("read", &file.path(), error))?;
        let stored = bytes.and_then(|it| wire::decode(str::from_utf8(&it).ok()?).ok());
        let stored = known(stored.filter(|it| it.get("jid") == Some(jid.into())), &file)?;
        let items = |key| {
            stored
                .get(key)
                .and_then(|it| it.items())
                .unwrap_or_default()
        };
        let states = Vec::from_iter(items("states").into_iter().filter_map(Value::into_dict));
        Ok(Self {
            jid: jid.into(),
            by_tag: by_tag(&states),
            states,
            order: stored.get("order").unwrap_or_default(),
            failed: items("failed").iter().filter_map(number).collect(),
            unreached: items("unreached").iter().filter_map(number).collect(),
            surroundings: stored.into_dict().unwrap_or_default(),
        })
    }

    /// The author of a new `job`, to whom all is as it was for the highstate.
    pub(crate) fn resume(&self, mut job: Job) -> Caller {
        let part = |key| self.surroundings.get(key).unwrap_or_default();
        let map = |key| part(key).into_dict().unwrap_or_default();
        job.files = Arc::new(Kept {
            archive: archive(&job.config, job.files.clone(), job.machine.author()),
            index: map("sources"),
        });
        job.drift = Tracking {
            is_past_gate: AtomicBool::new(true),
            is_check: true,
            ..Tracking::default()
        };
        job.opts().update(&map("options"));
        // A check needs every result.
        job.opts().remove("state_data");
        job.memory.take_over(&map("memory"));
        job.machine.secrets().take_over(&part("secrets"));
        job.learn_secrets(&map("pillar"));
        Caller {
            pillar: Arc::new(Pillar::kept(map("pillar"))),
            ..Caller::author(Arc::new(job))
        }
    }
}

/// Whether a state's result is a failure.
pub(crate) fn has_failed(result: &Value) -> bool {
    result.get("result") == Some(false.into())
}

pub(super) fn number(value: &Value) -> Option<usize> {
    value.as_int()?.try_into().ok()
}

/// The key of a state's result.
fn tag(state: &Dict) -> String {
    let part = |key| state.get(key).unwrap_or_default().to_str();
    ["state", "__id__", "name", "fun"].map(part).join("_|-")
}

fn by_tag(states: &[Dict]) -> HashMap<String, usize> {
    states.iter().map(tag).zip(0..).collect()
}

fn file(config: &Config) -> OwnFile {
    folder(config).file("baseline")
}
