//! The transactions of a rehearsal. The manager only simulates them, and the job takes them as done.

use saltern_policy::{Capability, Request};

use super::backend::Staged;
use super::database::Database;
use super::{Change, Packages, Report};

impl Packages<'_> {
    /// What the transaction would do. `None` if that shows in no version, as a reinstallation does not.
    pub(super) fn assume(&self, transaction: &Staged, before: &Database) -> Option<Report> {
        let mut changes = match self.backend.simulate(&self.tools, before, transaction) {
            Ok(changes) => changes,
            Err(reason) => {
                return Some(Report {
                    changes: Vec::new(),
                    failure: Some(reason.to_string()),
                });
            }
        };
        // The manager knows nothing of the transactions before this one.
        changes.retain(|change| change.old != change.new);
        changes.sort_by(|one, other| one.name.cmp(&other.name));
        for Change { name, old, new } in &changes {
            let (capability, action) = match (old, new) {
                (_, None) => (Capability::Uninstall, "remove"),
                (None, _) => (Capability::Install, "install"),
                _ => (Capability::Install, "change"),
            };
            let request = Request::name(capability, name);
            (self.call).assume(&request, action, Some([old.clone(), new.clone()]));
        }
        self.changing(|| self.cache.assumed.lock().extend_from_slice(&changes));
        let failure = None;
        (!changes.is_empty()).then_some(Report { changes, failure })
    }
}
