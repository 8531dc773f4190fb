//! A job's pillar.

use std::sync::Arc;

use parking_lot::Mutex;
use saltern_states::{Options, compile_pillar};
use saltern_value::{Dict, dict, list};

use crate::caller::Caller;
use crate::error::Result;
use crate::job::Job;
use crate::master::{Question, Uplink};
use crate::templates::Templates;

/// Pillar data, compiled when it is first asked for.
#[derive(Default)]
pub(crate) struct Pillar {
    /// What `pillar=` gave, to be merged over the rest.
    overrides: Option<Dict>,
    /// What `pillarenv=` gave.
    environment: Option<String>,
    /// Whether it is an earlier job's, and is never compiled again.
    is_kept: bool,
    data: Mutex<Option<Dict>>,
    variable: Mutex<Option<Dict>>,
}

impl Pillar {
    pub(crate) fn new(overrides: Option<Dict>, environment: Option<String>) -> Self {
        Self {
            overrides,
            environment,
            ..Self::default()
        }
    }

    /// A pillar that is `data`, with nothing to compile.
    pub(crate) fn fixed(data: Dict) -> Self {
        Self {
            data: Mutex::new(Some(data)),
            ..Self::default()
        }
    }

    /// The same, where no state can have it compiled either.
    pub(crate) fn kept(data: Dict) -> Self {
        Self {
            is_kept: true,
            ..Self::fixed(data)
        }
    }

    /// What it was made from, as a state run's `pillar` and `pillarenv`.
    pub(crate) fn origin(&self) -> Dict {
        dict! { "pillar" => self.overrides.clone(), "pillarenv" => self.environment.clone() }
    }

    pub(crate) fn data(&self, caller: &Caller) -> Dict {
        let compile = || {
            self.compile(caller).unwrap_or_else(|error| {
                tracing::error!("{error}");
                dict! { "_errors" => list![error.to_string()] }
            })
        };
        self.data.lock().get_or_insert_with(compile).clone()
    }

    /// The variable `pillar` of state files. As in Salt it is a copy, which they all share: what they
    /// change there does not show in `pillar.get`, nor the other way round.
    pub(crate) fn variable(&self, caller: &Caller) -> Dict {
        let data = self.data(caller);
        let mut variable = self.variable.lock();
        variable.get_or_insert_with(|| data.deep_copy()).clone()
    }

    /// Has it compiled again on next use.
    pub(crate) fn reload(&self, job: &Job) {
        if self.is_kept {
            return;
        }
        *job.held_pillar.lock() = None;
        *self.data.lock() = None;
        *self.variable.lock() = None;
    }

    /// An error is a master that did not answer. A file that fails is a message under `_errors`.
    pub(crate) fn compile(&self, caller: &Caller) -> Result<Dict> {
        let job = &caller.job;
        let options = self.options(job);
        let data = match job.file_master() {
            Some(master) => caller.exempt(|| self.fetch(caller, master, &options))?,
            None => self.render(caller, &options),
        };
        job.learn_compiled(&data);
        Ok(data)
    }

    /// Asks `master` for it now, if [`Self::data`] is going to.
    pub(crate) fn expect(&self, caller: &Caller, master: &Uplink) {
        let job = &caller.job;
        let is_due = self.data.try_lock().is_some_and(|data| data.is_none());
        if is_due && self.held(job).is_none() {
            let load = caller.exempt(|| self.load(caller, master, &self.options(job)));
            master.expect(Question::Pillar, &load);
        }
    }

    fn options(&self, job: &Job) -> Options {
        let mut options = job.state_options();
        options.pillarenv = self.environment.clone().or(options.pillarenv);
        options
    }

    /// The daemon's, if that is the one that is meant.
    fn held(&self, job: &Job) -> Option<Dict> {
        let is_usual = self.overrides.is_none() && self.environment.is_none();
        job.held_pillar.lock().clone().filter(|_| is_usual)
    }

    fn fetch(&self, caller: &Caller, master: &Uplink, options: &Options) -> Result<Dict> {
        match self.held(&caller.job) {
            Some(held) => Ok(held.deep_copy()),
            None => master.ask_for_map(Question::Pillar, self.load(caller, master, options)),
        }
    }

    fn load(&self, caller: &Caller, master: &Uplink, options: &Options) -> Dict {
        dict! {
            "ver" => "2",
            "grains" => caller.grains_to_tell(master),
            "saltenv" => options.saltenv.clone(),
            "pillarenv" => options.pillarenv.clone(),
            "pillar_override" => self.overrides.clone().unwrap_or_default(),
            "extra_minion_data" => Dict::new(),
        }
    }

    /// Pillar files are the author's, whoever is first to need them. While they render, the pillar
    /// that they see is only the overrides.
    fn render(&self, caller: &Caller, options: &Options) -> Dict {
        let job = &caller.job;
        let so_far = self
            .overrides
            .as_ref()
            .map(Dict::deep_copy)
            .unwrap_or_default();
        let mut author = Caller {
            pillar: Arc::new(Self::fixed(so_far)),
            ..caller.as_author()
        };
        if caller.call.is_condition() {
            author.call = author.call.for_condition();
        }
        let tree = Templates::new(&author, &*job.pillar_files);
        caller.exempt(|| compile_pillar(&tree, &author, options, self.overrides.as_ref()))
    }
}
