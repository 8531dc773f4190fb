//! Handing a result to returners.

use std::sync::Arc;

use saltern_policy::Capability;
use saltern_value::{Dict, Value};

use crate::caller::Caller;
use crate::error::Result;
use crate::job::Job;
use crate::python::Kind;
use crate::{Minion, Request};

/// What follows a job's ID in that of the job which hands its result on.
pub(crate) const JID_ENDING: &str = "_return";

/// The returners that an option or a job names, once each: a list, or a text with commas.
pub fn returner_names(given: impl IntoIterator<Item = Value>) -> Vec<String> {
    let items = given.into_iter().filter(Value::is_true);
    let mut names = Vec::new();
    for item in items.flat_map(|it| it.one_or_many()) {
        for name in item.to_str().split(',').map(str::trim) {
            if !name.is_empty() && !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
    }
    names
}

/// The function of a returner. In `module.run`, Salt wants that in place of its name.
pub(crate) fn function_of(returner: &str) -> String {
    format!("{}.returner", returner.trim_end_matches(".returner"))
}

impl Minion {
    /// Hands a job's `result`, in Salt's form and with its secrets masked, to each of the returners.
    /// One that fails is logged. This is a job of its own, for the tenant and the master of `request`.
    pub fn send_to_returners(&self, names: &[String], result: &Dict, mut request: Request) {
        if names.is_empty() {
            return;
        }
        let jid = result.get("jid").unwrap_or_default();
        (request.function, request.jid) = ("returner".into(), Some(format!("{jid}{JID_ENDING}")));
        let send = || -> Result<()> {
            let caller = Caller::author(Arc::new(Job::new(self, &request)?));
            for name in names {
                if let Err(error) = caller.send_to_returner(name, result) {
                    tracing::error!("The returner {name} failed for job {jid}: {error}");
                }
            }
            for note in caller.call.take_notes() {
                tracing::warn!("{note}");
            }
            Ok(caller.job.machine.finish()?)
        };
        if let Err(error) = send() {
            tracing::error!("The returners failed for job {jid}: {error}");
        }
    }
}

impl Caller {
    /// Hands one returner a `result`, with the minion's `id`.
    pub(crate) fn send_to_returner(&self, name: &str, result: &Dict) -> Result<()> {
        let name = function_of(name);
        let result = result.copy();
        result.insert("id", self.job.minion.config.id());
        let send = || {
            let (function, file) = self.find_plugin(Kind::Returners, &name)?;
            (self.call).check(&saltern_policy::Request::name(Capability::Call, &name))?;
            file.execute(self, function, &[result.into()], &Dict::new())
        };
        self.ended(send()).map(drop)
    }
}
