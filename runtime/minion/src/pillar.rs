//! A job's pillar.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use saltern_states::compile_pillar;
use saltern_value::{Dict, Value};

use crate::caller::Caller;
use crate::templates::Templates;

/// Pillar data, compiled when it is first asked for.
#[derive(Default)]
pub(crate) struct Pillar {
    /// What `pillar=` gave, to be merged over the rest.
    overrides: Option<Dict>,
    /// What `pillarenv=` gave.
    environment: Option<String>,
    data: Mutex<Option<Dict>>,
    variable: OnceLock<Dict>,
}

impl Pillar {
    pub(crate) fn new(overrides: Option<Dict>, environment: Option<String>) -> Self {
        Self {
            overrides,
            environment,
            ..Self::default()
        }
    }

    pub(crate) fn data(&self, caller: &Caller) -> Dict {
        self.data
            .lock()
            .get_or_insert_with(|| self.compile(caller))
            .clone()
    }

    /// The variable `pillar` of state files. As in Salt it is a copy, which they all share: what they
    /// change there does not show in `pillar.get`, nor the other way round.
    pub(crate) fn variable(&self, caller: &Caller) -> Dict {
        self.variable
            .get_or_init(|| self.data(caller).deep_copy())
            .clone()
    }

    /// Has it compiled again on next use.
    pub(crate) fn reload(&self) {
        *self.data.lock() = None;
    }

    /// Pillar files are the author's, whoever is first to need them. While they render, the pillar
    /// that they see is only the overrides.
    fn compile(&self, caller: &Caller) -> Dict {
        let job = &caller.job;
        let so_far = self
            .overrides
            .as_ref()
            .map(Dict::deep_copy)
            .unwrap_or_default();
        let pillar = Arc::new(Self {
            data: Mutex::new(Some(so_far)),
            ..Self::default()
        });
        let author = Caller {
            pillar,
            depth: caller.depth,
            ..Caller::author(job.clone())
        };
        let mut options = job.state_options();
        options.pillarenv = self.environment.clone().or(options.pillarenv);

        let tree = Templates::new(&author, &*job.pillar_files);
        let data =
            caller.waiting(|| compile_pillar(&tree, &author, &options, self.overrides.as_ref()));
        for key in job.minion.policy.secrets() {
            if let Some(secret) = Value::from(data.clone()).traverse(key, ":") {
                job.machine.secrets().add_value(&secret);
            }
        }
        data
    }
}
