//! Making a change, with its record in the journal.

use saltern_policy::{Capability, Request};

use super::Call;
use crate::journal::{Action, Event, Outcome, Step};
use crate::{Error, Result};

/// The most characters of an object or a state's ID that the journal takes, since the caller chooses both.
const MAX_RECORDED: usize = 4096;

/// A change that is under way, on which to record what it did.
#[derive(Debug, Default)]
pub struct Effect {
    before: Option<String>,
    after: Option<String>,
}

impl Effect {
    /// Records in a few words what was there before, such as a package's version.
    pub fn before(&mut self, text: impl Into<String>) {
        self.before = Some(text.into());
    }

    /// Records in a few words what is there now, or how a program ended.
    pub fn after(&mut self, text: impl Into<String>) {
        self.after = Some(text.into());
    }
}

impl Call {
    /// Makes a change to files that has been checked and judged, with the `steps` that undo it.
    pub(crate) fn change(
        &self,
        request: &Request<'_>,
        steps: Vec<Step>,
        perform: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.refuse_in_test(request)?;
        self.pin_links();
        if steps
            .iter()
            .flat_map(Step::paths)
            .any(|path| matches!(path.as_str(), "/etc/passwd" | "/etc/group"))
        {
            self.machine.accounts.forget();
        }
        self.journaled(std::slice::from_ref(request), &steps, |effect| {
            (effect.before, effect.after) = steps.last().map(Step::describe).unzip();
            perform()
        })
    }

    /// Makes a change: checks `request`, refuses it in a dry run, and journals it around `perform`.
    /// If the journal cannot be written, nothing is changed. Undo lists it as beyond its reach.
    pub fn effect<T>(
        &self,
        request: &Request<'_>,
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        self.effects(std::slice::from_ref(request), perform)
    }

    /// [`Call::effect`] for one change to several objects, such as a transaction of packages. All are
    /// checked before anything is done.
    pub fn effects<T>(
        &self,
        requests: &[Request<'_>],
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        for request in requests {
            self.check(request)?;
            self.refuse_in_test(request)?;
        }
        let result = self.journaled(requests, &[], perform);
        self.machine.accounts.forget();
        result
    }

    /// Journals something that was allowed by other means and has happened, such as a signature or
    /// the installing of a dependency.
    pub fn record(
        &self,
        request: &Request<'_>,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Result<()> {
        self.journaled(std::slice::from_ref(request), &[], |effect| {
            (effect.before, effect.after) = (before.map(str::to_owned), after.map(str::to_owned));
            Ok(())
        })
    }

    fn journaled<T>(
        &self,
        requests: &[Request<'_>],
        steps: &[Step],
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        let journal = &self.machine.journal;
        let begin = |request: &Request<'_>| {
            journal.begin(
                self.action(request.capability, request.object.to_string()),
                steps,
            )
        };
        let numbers = requests.iter().map(begin).collect::<Result<Vec<_>>>()?;

        let mut effect = Effect::default();
        let result = perform(&mut effect);
        let mask = |text: &String| self.machine.secrets.mask_record(text);
        let outcome = Outcome {
            before: effect.before.as_ref().map(mask),
            after: effect.after.as_ref().map(mask),
            error: result
                .as_ref()
                .err()
                .map(Error::to_string)
                .as_ref()
                .map(mask),
        };
        for number in numbers {
            // The change has happened, and its beginning is on record: the result must still be reported.
            if let Err(error) = journal.append(&Event::End {
                number,
                outcome: outcome.clone(),
            }) {
                self.note(&error.to_string());
            }
        }
        result
    }

    pub(super) fn action(&self, capability: Capability, object: String) -> Action {
        let module = self.grant.module();
        let mask = |text: &str| {
            let text = self.machine.secrets.mask_record(text);
            match text.char_indices().nth(MAX_RECORDED) {
                Some((end, _)) => format!("{}...", &text[..end]),
                None => text,
            }
        };
        Action {
            time: crate::journal::now(),
            module: module.map(|module| module.name.clone()),
            digest: module.map(|module| module.digest.clone()),
            state: self.state().map(mask),
            capability,
            object: mask(&object),
        }
    }
}
