//! A job's grains, with those that its `_grains` files and its libraries give.

use std::sync::{Arc, OnceLock};

use saltern_grains::Grains;
use saltern_value::{Dict, Value};

use super::module::items;
use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::pillar::Pillar;

/// What a job knows of its grains.
pub(crate) struct JobGrains {
    own: Grains,
    /// They only fill in, so their files run only once a grain is missing or all are wanted.
    of_libraries: OnceLock<Dict>,
}

/// The job's grains, for one caller.
pub(crate) struct Facts {
    grains: Arc<JobGrains>,
    asker: Caller,
}

impl Facts {
    /// One top-level grain.
    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        (self.grains.own.get(name)).or_else(|| self.of_libraries().get(name))
    }

    /// Every grain. Each call returns the same dict.
    pub(crate) fn all(&self) -> Dict {
        let all = self.grains.own.all();
        for (name, value) in self.of_libraries().iter() {
            if !all.contains(&name) {
                all.insert(name, value);
            }
        }
        all
    }

    fn of_libraries(&self) -> &Dict {
        if let Some(known) = self.grains.of_libraries.get() {
            return known;
        }
        // A library that asks for a grain gets its own too. A tenant gets none but those of its tree.
        let author = self.asker.as_author();
        let is_minions = author.call.grant().tenant().is_none();
        let files =
            (is_minions && author.has_library_grains()).then(|| author.library_files(Kind::Grains));
        let given = self.asker.grains_of(files.into_iter().flatten());
        let found = given
            .iter()
            .rev()
            .filter_map(Value::as_dict)
            .flat_map(Dict::iter);
        self.grains.of_libraries.get_or_init(|| found.collect())
    }
}

impl Caller {
    /// The job's grains. A custom grain may have any name, and overrides the machine's, so all of the
    /// tree's files run at the first need. Files of grains see only the other grains.
    pub(crate) fn facts(&self) -> Facts {
        let make = || {
            if let Some(given) = &self.job.minion.given_grains {
                return Arc::new(JobGrains {
                    own: Grains::given(&self.job.config, given.clone()),
                    of_libraries: Dict::new().into(),
                });
            }
            let (custom, of_libraries) = match self.job.config.is_proxy() {
                true => (self.device_grains(), Dict::new().into()),
                false => (
                    self.grains_of(self.python_files(Kind::Grains)),
                    OnceLock::new(),
                ),
            };
            Arc::new(JobGrains {
                own: Grains::with_custom(&self.job.config, custom),
                of_libraries,
            })
        };
        let known = self.job.grains.lock().clone();
        let grains = match known {
            // It finds no files then.
            _ if self.loading.has_grains() => make(),
            Some(grains) => grains,
            None => {
                let made = make();
                self.job.grains.lock().get_or_insert(made).clone()
            }
        };
        Facts {
            grains,
            asker: self.clone(),
        }
    }

    pub(crate) fn grains_of<'a>(
        &self,
        files: impl IntoIterator<Item = &'a PythonFile>,
    ) -> Vec<Value> {
        let run = |file: &PythonFile| {
            let (grains, failures) = file.grains(self);
            for text in failures {
                tracing::error!("{}", file.note_failure(self, text));
            }
            grains
        };
        files.into_iter().filter_map(run).collect()
    }
}

impl PythonFile {
    /// Its grains, and a sentence for each failure that cost some. The pillar depends on the grains,
    /// so they get none.
    pub(super) fn grains(&self, asker: &Caller) -> (Option<Value>, Vec<String>) {
        let name = self.label();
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
