//! Keeping secrets out of comments, where `module.run` and slots put what functions return.

use saltern_states::{Observer, Progress};
use saltern_value::Dict;

use crate::job::Job;

pub(super) fn mask_comment(job: &Job, result: &Dict) {
    if let Some(comment) = result.get("comment") {
        let mut comment = comment.to_string();
        job.mask(&mut comment);
        result.insert("comment", comment);
    }
}

/// An observer may show a result before the run has ended, so each is masked before it sees it.
pub(super) struct Masked<'a> {
    pub job: &'a Job,
    pub observer: &'a dyn Observer,
}

impl Observer for Masked<'_> {
    fn started(&self, progress: &Progress<'_>) {
        self.observer.started(progress);
    }

    fn finished(&self, progress: &Progress<'_>, tag: &str, result: &Dict) {
        mask_comment(self.job, result);
        self.observer.finished(progress, tag, result);
    }

    fn should_stop(&self) -> bool {
        self.observer.should_stop()
    }
}
