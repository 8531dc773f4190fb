//! Making a change, with its record in the journal.

use saltern_policy::{Capability, Request};
use sha2::{Digest, Sha256};

use super::Call;
use crate::file::place::Place;
use crate::journal::{Action, Event, Left, Node, Outcome, Script, Step};
use crate::{Error, Result};

/// The most characters of one text that the journal takes, since the caller may choose it.
const MAX_RECORDED: usize = 4096;

/// A change that is under way, on which to record what it did.
#[derive(Debug, Default)]
pub struct Effect {
    before: Option<String>,
    after: Option<String>,
    written: Option<Written>,
}

/// What came of a program that was expected to change one file.
#[derive(Debug)]
enum Written {
    /// This is there now.
    File(Option<Box<Node>>),
    /// It did something else, or nothing.
    Unknown,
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
    /// The dry run and the journal of [`Call::change`].
    pub(crate) fn file_effect(
        &self,
        request: &Request<'_>,
        steps: Vec<Step>,
        perform: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.grant.is_private_matter(request) {
            return perform();
        }
        self.refuse_in_test(request)?;
        self.pin_links();
        if steps
            .iter()
            .flat_map(Step::paths)
            .any(|path| matches!(path.as_str(), "/etc/passwd" | "/etc/group"))
        {
            self.machine.accounts.forget();
        }
        let described = steps.last().map(Step::describe).unzip();
        self.journaled(std::slice::from_ref(request), steps, |effect| {
            (effect.before, effect.after) = described;
            perform()
        })
    }

    /// Makes a change: checks `request`, refuses it in a dry run, and journals it around `perform`.
    /// Undo lists it as beyond its reach.
    pub fn effect<T>(
        &self,
        request: &Request<'_>,
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        self.effects(std::slice::from_ref(request), perform)
    }

    /// [`Call::effect`] for a program whose only work is to write or remove the file at `place`, which
    /// undo can then put back. If the file stays as it is, the program counts as any other.
    pub(crate) fn effect_on<T>(
        &self,
        request: &Request<'_>,
        place: &Place,
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        self.check(request)?;
        // A plan can try that.
        if !self.is_rehearsed() {
            self.refuse_in_test(request)?;
        }
        let old = place.found.as_ref().map(Node::of);
        let steps = vec![Step::set(place, Node::keeping(self, place)?, old.clone())];
        self.journaled(std::slice::from_ref(request), steps, |effect| {
            let result = perform(effect);
            let stamp = |node: &Option<Node>| node.as_ref().map(|it| (it.inode, it.modified));
            let new = place.sibling(place.name()).ok();
            let new = new.map(|place| place.found.as_ref().map(Node::of));
            let new = new.filter(|new| result.is_ok() && stamp(new) != stamp(&old));
            effect.written =
                Some(new.map_or(Written::Unknown, |new| Written::File(new.map(Box::new))));
            result
        })
    }

    /// [`Call::effect`] for one change to several objects, such as a transaction of packages. All are
    /// checked before anything is done.
    pub fn effects<T>(
        &self,
        requests: &[Request<'_>],
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        self.permit_all(requests)?;
        let result = self.journaled(requests, Vec::new(), perform);
        self.machine.accounts.forget();
        result
    }

    /// The checks come first, so that a dry run or a plan tells of a denial among them.
    pub(super) fn permit_all(&self, requests: &[Request<'_>]) -> Result<()> {
        requests.iter().try_for_each(|it| self.check(it))?;
        requests.iter().try_for_each(|it| self.refuse_in_test(it))
    }

    /// Journals something that was allowed by other means and has happened, such as a signature or
    /// the installing of a dependency.
    pub(crate) fn record(
        &self,
        request: &Request<'_>,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Result<()> {
        self.journaled(std::slice::from_ref(request), Vec::new(), |effect| {
            (effect.before, effect.after) = (before.map(str::to_owned), after.map(str::to_owned));
            Ok(())
        })
    }

    /// Journals `what` an event says that the daemon sends for itself.
    pub fn record_event(&self, tag: &str, what: &str) -> Result<()> {
        self.record(&Request::name(Capability::Event, tag), None, Some(what))
    }

    pub(super) fn journaled<T>(
        &self,
        requests: &[Request<'_>],
        mut steps: Vec<Step>,
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        self.check_bar()?;
        // A program or a service may need the labels, or set others.
        if steps.is_empty()
            && requests
                .iter()
                .any(|it| it.capability != Capability::Source)
        {
            self.label_new_files();
        }
        let is_staged = self.stage(requests, &steps)?;
        let journal = &self.machine.journal;
        let begin = |request: &Request<'_>| {
            let mut action = self.action(request.capability, request.object.to_string());
            action.condition = self.is_condition
                && steps.is_empty()
                && matches!(
                    request.capability,
                    Capability::Change | Capability::Shell | Capability::Script
                );
            journal.begin(
                action,
                &self.lineage,
                &mut steps,
                self.may_go_unrecorded(request),
            )
        };
        let recorded = requests.iter().filter(|_| !is_staged);
        let numbers = recorded.map(begin).collect::<Result<Vec<_>>>()?;

        let mut effect = Effect::default();
        let result = perform(&mut effect);
        let is_write = requests.iter().all(|it| it.capability == Capability::Write);
        if !is_write || steps.iter().any(Step::may_change_link) {
            self.grant.links_changed();
            self.machine.policy_guard.links_changed();
        }
        // A change to a file that fails leaves it as it was. A program may have done anything.
        if result.is_ok() || !is_write {
            self.machine.witness.saw(self, requests, &steps);
            if let Some(footprint) = self.machine.footprint.get() {
                footprint.saw(self, requests, &steps);
            }
        }
        if result.is_ok() {
            self.machine.unlabelled.note(&steps);
        }
        let mask = |text: &String| self.for_record(text);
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
        let is_revised = effect.written.is_some();
        match (effect.written, &mut steps[..]) {
            (Some(Written::File(new)), [Step::Set { after, .. }]) => *after = new.map(|new| *new),
            (Some(_), _) => steps.clear(),
            (None, _) => {}
        }
        let left: Vec<_> = steps.iter().map(|it| Left::by(it, &self.grant)).collect();
        for number in numbers {
            // The change has happened, and its beginning is on record: the result must still be reported.
            if let Err(error) = journal.append(&Event::End {
                number,
                outcome: outcome.clone(),
                steps: is_revised.then(|| steps.clone()),
                left: left.clone(),
            }) {
                self.note(&error.to_string());
            }
        }
        result
    }

    /// Whether `request` goes ahead when the journal's disk has no room. An operator's must: it may be
    /// the one that makes room. Nobody else can fill a disk and then act unseen.
    fn may_go_unrecorded(&self, request: &Request<'_>) -> bool {
        self.is_operators() && request.capability != Capability::UseKey
    }

    /// Whether it serves neither a tenant nor a third party.
    pub(crate) fn is_operators(&self) -> bool {
        self.grant.tenant().is_none() && !self.grant.serves_third_party()
    }

    /// `text` as the journal may show it.
    pub(crate) fn for_record(&self, text: &str) -> String {
        crate::journal::cut(self.machine.secrets.mask_record(text), MAX_RECORDED)
    }

    /// The same call, whose entries name the script with this `body`.
    pub(crate) fn for_script(&self, source: Option<&str>, body: &[u8]) -> Self {
        let script = Script {
            source: source.map(|it| self.for_record(it)),
            digest: format!("sha256:{}", hex::encode(Sha256::digest(body))),
        };
        Self {
            script: Some(script.into()),
            ..self.clone()
        }
    }

    pub(super) fn action(&self, capability: Capability, object: String) -> Action {
        let module = self.grant.module();
        let mask = |text: &str| self.for_record(text);
        Action {
            time: crate::journal::now(),
            module: module.map(|module| module.name.clone()),
            digest: module.map(|module| module.digest.clone()),
            library: (self.grant.modules())
                .find(|module| module.origin.is_library())
                .map(|library| library.name.clone()),
            state: self.state().map(mask),
            capability,
            object: mask(&object),
            verb: None,
            condition: false,
            replacement: self.trial().number(),
            script: (self.script.as_deref().cloned()).filter(|_| capability == Capability::Script),
        }
    }
}
