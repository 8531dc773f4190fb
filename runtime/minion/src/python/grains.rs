//! A job's grains, with those that its `_grains` files give.

use std::sync::Arc;

use saltern_grains::Grains;
use saltern_value::{Dict, Value};

use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::Result;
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
            let failed = |error| {
                let mut text = format!("{} gave no grains: {error}", file.identity.name);
                job.mask(&mut text);
                tracing::error!("{text}");
            };
            file.grains(self).map_err(failed).ok()
        };
        let files = self.python_files(Kind::Grains).iter();
        let grains = Grains::with_custom(&job.config, files.filter_map(run).collect());
        job.grains.lock().get_or_insert(grains.into()).clone()
    }
}

impl PythonFile {
    /// The pillar depends on the grains, so they get none.
    pub(super) fn grains(&self, asker: &Caller) -> Result<Value> {
        self.admit(asker)?;
        self.for_job(asker, |author| {
            let pillar = Arc::new(Pillar::fixed(Dict::new()));
            self.operate(&Caller { pillar, ..author }, "grains", Dict::new())
        })
    }
}
