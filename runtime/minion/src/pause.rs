//! Holding a state run before one of its states, or ending it there.
//!
//! A job's pauses are a file of msgpack, as Salt's are: `{ID or __all__: {duration, kill}}`.

use std::time::{Duration, Instant};

use saltern_formats::msgpack;
use saltern_states::{Observer, Progress};
use saltern_store::{Folder, OwnFile};
use saltern_value::{Dict, Value};

use crate::job::Job;

/// What stands for every state in place of an ID.
pub(crate) const ALL: &str = "__all__";

const POLL: Duration = Duration::from_millis(100);

/// A file for each job that has pauses, named by its id.
pub(crate) fn folder(job: &Job) -> Folder {
    job.cache.part("state_pause")
}

pub(crate) fn read(file: &OwnFile) -> Option<Dict> {
    msgpack::decode(&file.read().ok()??).ok()?.into_dict()
}

/// An observer that keeps to the job's pauses too.
pub(crate) struct Pausing<'a> {
    file: OwnFile,
    observer: &'a dyn Observer,
}

impl<'a> Pausing<'a> {
    pub(crate) fn new(job: &Job, observer: &'a dyn Observer) -> Self {
        let file = folder(job).file(job.jid());
        Self { file, observer }
    }
}

impl Observer for Pausing<'_> {
    fn may_start(&self, id: &str) -> bool {
        let start = Instant::now();
        while let Some(pause) =
            read(&self.file).and_then(|all| all.get(id).or_else(|| all.get(ALL)))
        {
            if pause.get("kill").is_some() || self.should_stop() {
                return false;
            }
            let seconds = pause.get("duration").as_ref().and_then(Value::as_float);
            if seconds.is_some_and(|seconds| start.elapsed().as_secs_f64() >= seconds) {
                break;
            }
            std::thread::sleep(POLL);
        }
        true
    }

    fn started(&self, progress: &Progress<'_>) {
        self.observer.started(progress);
    }

    fn finished(&self, progress: &Progress<'_>, tag: &str, result: &Dict) {
        self.observer.finished(progress, tag, result);
    }

    fn should_stop(&self) -> bool {
        self.observer.should_stop()
    }
}
