//! How a worker's one report leaves it, even if its job never returns.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_formats::msgpack;
use saltern_machine::cell::limit_reached;
use saltern_minion::{Secrets, SoFar};
use saltern_value::{Dict, Value};

use crate::answer;
use crate::error::Result;
use crate::options::Options;
use crate::outbox::Outbox;

/// The way back to the daemon, and the results of the job's states so far.
pub(crate) struct Reporter {
    job: Value,
    /// The job's, which its arguments may hold.
    pub(crate) secrets: Arc<Secrets>,
    /// Whoever takes it reports.
    pipe: Mutex<Option<File>>,
    /// Where the report goes if the daemon is gone.
    outbox: Option<Outbox>,
    pub(crate) so_far: SoFar,
}

impl Reporter {
    pub(crate) fn new(job: Value, pipe: File, outbox: Option<Outbox>) -> Self {
        Self {
            job,
            secrets: Secrets::for_job(),
            pipe: Mutex::new(Some(pipe)),
            outbox,
            so_far: SoFar::default(),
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
        let Some(returned) = self.so_far.to_return(self.job.text("jid")) else {
            return limit_reached().map_or(Ok(()), |why| self.answer(&answer::failure(why)));
        };
        let outcome = answer::ended(returned.value, returned.retcode);
        outcome.insert("out", "highstate");
        self.answer(&outcome)
    }

    /// Reports how the job ended.
    pub(crate) fn answer(&self, outcome: &Dict) -> Result<()> {
        let stopped = limit_reached().map(|why| answer::stopped(outcome, why));
        let outcome = stopped.as_ref().unwrap_or(outcome);
        self.send(&answer::masked(&self.job, outcome, &self.secrets))
    }
}
