//! Keeping a highstate as it runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use saltern_files::{Keeper, Sources};
use saltern_machine::file::Survey;
use saltern_sandbox::SourceKind;
use saltern_states::{Options, Plan};
use saltern_value::{Dict, Value};

use super::baseline::Baseline;
use super::{Watchlist, forget, gate};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// The starts of the keys by which a state may react to a repair.
const REACTIONS: [&str; 5] = ["watch", "listen", "onchanges", "onfail", "prereq"];

/// A highstate that is to be the next baseline.
pub(crate) struct Recording<'a> {
    caller: &'a Caller,
    keeper: &'a Keeper,
    survey: Arc<Survey>,
}

impl<'a> Recording<'a> {
    /// `None` unless this is a real run of the minion's own, the option is set, and no run above it is followed.
    pub(crate) fn begin(caller: &'a Caller, options: &Options) -> Option<Self> {
        let tracking = &caller.job.drift;
        let keeper = tracking.keeper.as_deref()?;
        let is_plan = caller.job.machine.rehearsal().is_some();
        if options.test || options.mock || is_plan || tracking.survey.lock().is_some() {
            return None;
        }
        // A repair would run a module's highstate with all of the minion's authority.
        if !caller.call.grant().is_author() {
            return None;
        }
        keeper.begin();
        let survey = tracking.survey.lock().insert(Arc::default()).clone();
        Some(Self {
            caller,
            keeper,
            survey,
        })
    }

    /// Ends a highstate that has no states.
    pub(crate) fn keep_nothing(self) {
        forget(&self.caller.job.minion.config);
    }

    /// Ends one that has run `plan`, and given these `results`.
    pub(crate) fn keep(self, plan: &Plan, results: &Value) {
        if let Err(error) = self.write(plan, &results.as_dict().cloned().unwrap_or_default()) {
            tracing::error!("{error}. Nothing is watched for drift until the next highstate");
            self.keep_nothing();
        }
    }

    fn write(&self, plan: &Plan, results: &Dict) -> Result<()> {
        let (caller, config) = (self.caller, &self.caller.job.minion.config);
        let (baseline, seen) = (Baseline::of(caller, plan, results), self.survey.take());
        let owners = BTreeSet::from_iter(seen.paths.keys().filter_map(|it| baseline.state(it)));
        let mut watchlist = Watchlist::default();
        watchlist.jid.clone_from(&baseline.jid);
        let are_right = &owners - &(&baseline.failed | &baseline.unreached);
        watchlist.update(caller, &baseline, seen, &are_right);

        for (index, state) in baseline.states.iter().enumerate() {
            let is_reaction = |key: Value| REACTIONS.iter().any(|it| key.to_str().starts_with(it));
            if are_right.contains(&index) || state.keys().any(is_reaction) {
                self.fetch_sources(state);
            }
        }
        let sources = self.keeper.end();
        baseline.write(config, &sources)?;
        watchlist.write(config)?;
        let runs = gate::runs(config);
        let mut names = runs.names().into_iter();
        let tidied = names.try_for_each(|name| runs.file(name).remove().map(drop));
        (tidied.and_then(|()| self.keeper.prune(&sources)))
            .map_err(|error| Error::file("tidy", super::folder(config).path(), error))
    }

    /// Has the keeper take the files that a state names. It may have had no need of them this time.
    fn fetch_sources(&self, state: &Dict) {
        let mut sources = self.caller.sources();
        let saltenv = ["saltenv", "__env__"].map(|key| state.get(key));
        if let Some(Value::Str(saltenv)) = saltenv.into_iter().flatten().next() {
            sources.saltenv = saltenv;
        }
        let given = ["name", "source", "sources"].map(|key| state.get(key));
        for item in given.iter().flatten().flat_map(Value::one_or_many) {
            // An item may be `URL: digest`.
            let url = item.as_dict().and_then(|it| it.keys().next());
            let url = url.unwrap_or(item).to_str();
            if url.starts_with("salt://") && sources.fetch(&url, None).is_err() {
                fetch_folder(&sources, &url);
            }
        }
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        self.keeper.end();
        *self.caller.job.drift.survey.lock() = None;
    }
}

/// What cannot be had is left out, and the state that asks for it later says so.
fn fetch_folder(sources: &Sources<'_>, url: &str) {
    let (folder, query) = url.split_at(url.find("?saltenv=").unwrap_or(url.len()));
    for entry in sources.list(url).unwrap_or_default() {
        if let SourceKind::File(_) = entry.kind {
            let _ = sources.fetch(&format!("{folder}/{}{query}", entry.path), None);
        }
    }
}
