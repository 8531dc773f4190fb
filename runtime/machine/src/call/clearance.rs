//! What leaves the machine: a connection, or a message to the master or to another job.

use saltern_policy::{Nature, Request};

use super::{Call, Effect};
use crate::Result;

/// The proof that something may leave the machine now: the policy allows it, it is no change in a dry
/// run, and the journal has it. Only this file can make one, and whatever connects or sends takes one.
#[derive(Debug)]
pub struct Clearance(());

impl Call {
    /// Clears a message, and journals it as `what`. It may be the call for help, so it goes even if the
    /// journal has no room.
    pub fn clear(&self, requests: &[Request<'_>], what: &str) -> Result<Clearance> {
        self.permit_all(requests)?;
        Ok(self.cleared(requests, what))
    }

    /// The same for a message that only asks, and so goes in a dry run too.
    pub fn clear_question(&self, request: &Request<'_>, what: &str) -> Result<Clearance> {
        self.check(request)?;
        Ok(self.cleared(std::slice::from_ref(request), what))
    }

    fn cleared(&self, requests: &[Request<'_>], what: &str) -> Clearance {
        for request in requests {
            if let Err(error) = self.record(request, None, Some(what)) {
                self.note(&error.to_string());
            }
        }
        Clearance(())
    }

    /// Journals a connection around `perform`. The policy alone decides, since a redirect may have led
    /// there: the manifests are asked about the address that the module gave.
    pub(crate) fn reach_out<T>(
        &self,
        request: &Request<'_>,
        perform: impl FnOnce(&Clearance, &mut Effect) -> Result<T>,
    ) -> Result<T> {
        self.check_bounds(request)?;
        let only_asks = request.capability.nature() == Nature::Look;
        if !only_asks {
            self.refuse_in_test(request)?;
        }
        let mut pending = Some(perform);
        let result = self.journaled(std::slice::from_ref(request), Vec::new(), |effect| {
            pending.take().expect("a change is made once")(&Clearance(()), effect)
        });
        match (result, pending) {
            // A broken journal does not keep the operator from fetching, which changes nothing.
            (Err(error), Some(perform)) if only_asks && self.is_operators() => {
                self.note(&error.to_string());
                perform(&Clearance(()), &mut Effect::default())
            }
            (result, _) => result,
        }
    }
}
