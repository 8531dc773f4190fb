//! Trying a job in order to learn what one entry of the policy lacks for it.

use std::sync::Arc;

use saltern_machine::Learning;
use saltern_policy::{Learner, Policy, Use};

use crate::{Error, Minion, Request, Return, Secrets};

impl Minion {
    /// Runs `request`, which should be a plan or a dry run. Gives what the entry of `learner` lacked,
    /// and how the job ended. No other job's policy changes, and this one is lent only what is harmless.
    pub fn learn(
        &self,
        mut request: Request,
        learner: Learner,
    ) -> (Vec<Use>, Result<Return, Error>) {
        let learning = Arc::new(Learning::new(learner, self.own_folders()));
        let secrets = request.secrets.get_or_insert_with(Secrets::for_job).clone();
        request.learning = Some(learning.clone());
        let minion = Self {
            policy: Arc::new(Policy::clone(&self.policy).enforced()),
            ..self.clone()
        };
        let outcome = minion.call(request);
        (learning.wanted(&secrets), outcome)
    }
}
