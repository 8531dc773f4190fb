//! A job's grains, with those that its `_grains` files give.

use std::sync::Arc;

use saltern_grains::Grains;
use saltern_value::{Dict, Value};

use super::module::items;
use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::pillar::Pillar;

impl Caller {
    /// The job's grains. A custom grain may have any name, so all of their files run at the first
    /// need. Those files see only the other grains.
    pub(crate) fn facts(&self) -> Arc<Grains> {
        let job = &self.job;
        if self.loading.has_grains() {
            return Arc::new(Grains::new(&job.config));
        }
        if let Some(grains) = job.grains.lock().clone() {
            return grains;
        }
        let run = |file: &PythonFile| {
            let (grains, failures) = file.grains(self);
            for text in failures {
                tracing::error!("{}", file.note_failure(self, text));
            }
            grains
        };
        let files = self.python_files(Kind::Grains).iter();
        let grains = Grains::with_custom(&job.config, files.filter_map(run).collect());
        job.grains.lock().get_or_insert(grains.into()).clone()
    }
}

impl PythonFile {
    /// Its grains, and a sentence for each failure that cost some. The pillar depends on the grains,
    /// so they get none.
    pub(super) fn grains(&self, asker: &Caller) -> (Option<Value>, Vec<String>) {
        let name = &self.identity.name;
        let run = |author| {
            let pillar = Arc::new(Pillar::fixed(Dict::new()));
            self.operate(&Caller { pillar, ..author }, "grains", Dict::new())
        };
        match self.admit().and_then(|_| self.for_job(asker, run)) {
            Ok(answer) => {
                let failures = items(&answer, "failures");
                let failures = failures.iter().map(|it| format!("{name} {it}"));
                (answer.get("grains"), failures.collect())
            }
            Err(error) => (None, vec![format!("{name} gave no grains: {error}")]),
        }
    }
}
