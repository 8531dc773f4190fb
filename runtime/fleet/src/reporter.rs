//! How a worker's one report leaves it, even if its job never returns.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_formats::msgpack;
use saltern_minion::{Observer, PrivateKeys, Progress, Secrets};
use saltern_value::{Dict, Value, dict};

use crate::answer;
use crate::error::Result;
use crate::outbox::Outbox;

/// Salt's `retcode` for a run in which a state failed.
const STATE_FAILURE: i32 = 2;

/// The way back to the daemon, and the results of the job's states so far.
pub(crate) struct Reporter {
    job: Value,
    /// The job's, which its arguments may hold.
    pub(crate) secrets: Arc<Secrets>,
    /// Whoever takes it reports.
    pipe: Mutex<Option<File>>,
    /// Where the report goes if the daemon is gone.
    outbox: Option<Outbox>,
    results: Dict,
    /// The ID, module and function of each state that has begun and has no result.
    running: Mutex<Vec<[String; 3]>>,
}

impl Reporter {
    pub(crate) fn new(job: Value, pipe: File, outbox: Option<Outbox>) -> Self {
        Self {
            job,
            secrets: Secrets::for_job(),
            pipe: Mutex::new(Some(pipe)),
            outbox,
            results: Dict::new(),
            running: Mutex::default(),
        }
    }

    /// Only the first report is sent. A second waits for it, so that the process ends no sooner.
    pub(crate) fn send(&self, report: &Dict) -> Result<()> {
        let packed = msgpack::encode(&report.clone().into())?;
        let mut pipe = self.pipe.lock();
        match (
            pipe.take().map(|mut it| it.write_all(&packed)),
            &self.outbox,
        ) {
            (Some(Err(_)), Some(outbox)) => outbox.keep(report),
            _ => Ok(()),
        }
    }

    /// Reports a state run that is about to be ended: what it did, and where it was stuck.
    pub(crate) fn send_so_far(&self) -> Result<()> {
        let results = self.results.copy();
        for [id, module, function] in &*self.running.lock() {
            let unfinished = dict! {
                "__id__" => id,
                "__run_num__" => results.len(),
                "name" => id,
                "result" => false,
                "changes" => Dict::new(),
                "comment" => "The job was ended during this state. The journal has its changes.",
            };
            results.insert(format!("{module}_|-{id}_|-{id}_|-{function}"), unfinished);
        }
        if results.is_empty() {
            return Ok(());
        }
        let outcome = answer::ended(results.into(), STATE_FAILURE);
        outcome.insert("out", "highstate");
        self.answer(&outcome)
    }

    /// Reports how the job ended.
    pub(crate) fn answer(&self, outcome: &Dict) -> Result<()> {
        let answer = answer::to(&self.job, outcome);
        let arguments = answer.get("fun_args").unwrap_or_default();
        answer.insert(
            "fun_args",
            self.secrets.mask_value(&arguments, PrivateKeys::Masked),
        );
        self.send(&answer)
    }
}

/// Tells a [`Reporter`] of each state, and leaves it to another observer when to stop.
pub(crate) struct Following(pub Arc<Reporter>, pub Arc<dyn Observer + Send + Sync>);

fn names(state: &Progress<'_>) -> [String; 3] {
    [state.id, state.module, state.function].map(str::to_owned)
}

impl Observer for Following {
    fn started(&self, state: &Progress<'_>) {
        self.0.running.lock().push(names(state));
        self.1.started(state);
    }

    fn finished(&self, state: &Progress<'_>, tag: &str, result: &Dict) {
        let (mut running, names) = (self.0.running.lock(), names(state));
        if let Some(index) = running.iter().position(|it| *it == names) {
            running.remove(index);
        }
        self.0.results.insert(tag, result.clone());
        self.1.finished(state, tag, result);
    }

    fn should_stop(&self) -> bool {
        self.1.should_stop()
    }
}
