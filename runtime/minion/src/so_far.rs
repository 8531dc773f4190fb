//! The results of a state run that may never return.

use std::sync::Arc;

use parking_lot::Mutex;
use saltern_states::{Observer, Progress};
use saltern_value::{Dict, dict};

use crate::Return;

/// Salt's `retcode` for a run in which a state failed.
const STATE_FAILURE: i32 = 2;

/// What a job's states have done, for another thread to report before it ends the process.
#[derive(Clone, Default)]
pub struct SoFar {
    results: Dict,
    /// The ID, module and function of each state that has begun and has no result.
    running: Arc<Mutex<Vec<[String; 3]>>>,
}

impl SoFar {
    /// An observer that keeps this up to date, and leaves the rest to `observer`.
    pub fn follow(
        &self,
        observer: Arc<dyn Observer + Send + Sync>,
    ) -> Arc<dyn Observer + Send + Sync> {
        Arc::new(Following(self.clone(), observer))
    }

    /// The results, with a failure for each state that is under way. `None` if no state has begun.
    pub fn to_return(&self, jid: String) -> Option<Return> {
        let running = self.running.lock();
        let results = self.results.copy();
        for [id, module, function] in &*running {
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
        (!results.is_empty()).then(|| Return::new(results.into(), STATE_FAILURE, jid))
    }
}

struct Following(SoFar, Arc<dyn Observer + Send + Sync>);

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
