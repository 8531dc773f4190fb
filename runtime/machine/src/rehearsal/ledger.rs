//! What each state of a rehearsal did and was refused, and so which results are only predicted.
//!
//! The states of a plan run one at a time, so all that happens belongs to the one that is closed next.

use std::collections::HashSet;

use saltern_policy::{Capability, Nature, Request};
use saltern_value::{Dict, Value, dict};

use super::files::Touched;
use crate::journal::Step;
use crate::{Call, Machine};

/// The most earlier states that a result names, and the most attempts of its programs.
const MAX_NAMED: usize = 3;

/// What stands for an ID where a prediction was made while the states were rendered.
const TEMPLATES: &str = "(templates)";

/// A package's versions, before and after.
pub type Versions = Option<[Option<String>; 2]>;

/// A change that a rehearsal predicts.
#[derive(Debug, PartialEq)]
pub(super) struct Foreseen {
    pub capability: Capability,
    /// A verb.
    pub action: String,
    pub object: String,
    pub versions: Versions,
}

impl Foreseen {
    fn kind(&self) -> &'static str {
        use Capability::*;
        match self.capability {
            Install | Uninstall | Hold => "package",
            Service => "service",
            Change | Shell | Script => "command",
            User => "user",
            Group => "group",
            _ => "other",
        }
    }

    /// Whether it may leave any file otherwise than the stage has it.
    fn is_opaque(&self) -> bool {
        use Capability::*;
        !matches!(
            self.capability,
            Service | User | Group | Hold | Signal | Power | Event | Mine
        )
    }

    fn words(&self) -> String {
        let (action, object) = (&self.action, &self.object);
        match self.kind() {
            _ if object.is_empty() => action.clone(),
            "command" | "other" => format!("{action} {object}"),
            kind => format!("{action} the {kind} {object}"),
        }
    }

    fn to_value(&self) -> Value {
        let entry =
            dict! { "kind" => self.kind(), "action" => &self.action, "object" => &self.object };
        if let Some([old, new]) = self.versions.clone() {
            entry.update(&dict! { "old" => old, "new" => new });
        }
        entry.into()
    }
}

/// A state that has its result.
#[derive(Debug)]
pub struct Played<'a> {
    /// Its ID.
    pub id: &'a str,
    /// The IDs of its requisites.
    pub requisites: &'a [&'a str],
    /// Whether they let it run.
    pub ran: bool,
    /// Whether its author lets diffs be shown.
    pub shows_diffs: bool,
}

/// The account of a rehearsal.
#[derive(Debug, Default)]
pub struct Ledger {
    scene: Scene,
    /// The states that had changes of their own predicted, in order.
    earlier: Vec<Prediction>,
    /// The IDs of those, and of all whose results rest on them.
    uncertain: HashSet<String>,
    refusals: usize,
}

/// What has happened since the last state was closed.
#[derive(Debug, Default)]
struct Scene {
    files: Touched,
    changes: Vec<Foreseen>,
    /// What its programs tried, and were cut off from.
    attempts: Vec<String>,
    /// Whether it asked about more than files.
    has_looked: bool,
    has_missed: bool,
    has_waited: bool,
}

#[derive(Debug)]
struct Prediction {
    id: String,
    is_opaque: bool,
    /// The users and groups that it would change.
    accounts: Vec<String>,
}

impl Ledger {
    /// How many changes and waits have been withheld so far.
    pub fn refusals(&self) -> usize {
        self.refusals
    }

    /// The changes that are predicted of the present state, in words.
    pub fn foreseen(&self) -> Vec<String> {
        self.scene.changes.iter().map(Foreseen::words).collect()
    }

    /// Whether the present state has found a file or a program missing.
    pub fn has_missed(&self) -> bool {
        self.scene.has_missed
    }

    /// Whether the present state, which has these requisites, may fare otherwise in the real run.
    pub fn is_in_doubt(&self, requisites: &[&str]) -> bool {
        let scene = &self.scene;
        !scene.changes.is_empty()
            || !scene.attempts.is_empty()
            || !self.bearing_on(requisites, true, &[]).is_empty()
    }

    /// Ends the present state, and gives what `docs/plan.md` lists under `__plan__`. `author` is the job's.
    pub fn close(&mut self, author: &Call, state: &Played<'_>) -> Dict {
        let files = std::mem::take(&mut self.scene.files).report(author, state.shows_diffs);
        let owners = files.iter().filter_map(|file| file.get("new"));
        let owners = owners.flat_map(|new| [new.get("user"), new.get("group")]);
        let owners: Vec<_> = owners.flatten().collect();
        let after = self.bearing_on(state.requisites, state.ran, &owners);
        let foreseen = self.foreseen();
        let scene = std::mem::take(&mut self.scene);

        let mut reasons = Vec::new();
        match &foreseen[..] {
            [] => {}
            [one] => reasons.push(format!("A plan does not {one}")),
            [first, rest @ ..] => reasons.push(format!(
                "A plan does not {first}, nor make {} more such changes",
                rest.len()
            )),
        }
        reasons.extend(scene.has_waited.then(|| "A plan does not wait".to_owned()));
        let cut_off =
            |attempt| format!("A program tried to {attempt}, which a plan does not allow");
        reasons.extend(scene.attempts.iter().map(cut_off));
        if !after.is_empty() {
            let after = after.join(", ");
            reasons.push(format!("It may depend on what was predicted for {after}"));
        }

        if !reasons.is_empty() {
            self.uncertain.insert(state.id.to_owned());
        }
        if !scene.changes.is_empty() {
            let is_account = |it: &&Foreseen| matches!(it.kind(), "user" | "group");
            let accounts = scene.changes.iter().filter(is_account);
            self.earlier.push(Prediction {
                id: state.id.to_owned(),
                is_opaque: scene.changes.iter().any(Foreseen::is_opaque),
                accounts: accounts.map(|it| it.object.clone()).collect(),
            });
        }
        let parts: [(_, Value); 5] = [
            ("files", files.into()),
            (
                "effects",
                scene.changes.iter().map(Foreseen::to_value).collect(),
            ),
            ("predicted", reasons.into()),
            ("after", after.into()),
            ("cut_off", scene.attempts.into()),
        ];
        parts.into_iter().filter(|(_, it)| it.is_true()).collect()
    }

    /// The IDs of the latest states whose predictions may bear on the present one.
    fn bearing_on(&self, requisites: &[&str], ran: bool, owners: &[Value]) -> Vec<String> {
        let bears = |earlier: &&Prediction| {
            let owns = |name: &String| owners.iter().any(|owner| *owner == name.as_str());
            ran && (earlier.is_opaque || self.scene.has_looked || earlier.accounts.iter().any(owns))
        };
        let required = (requisites.iter().copied()).filter(|id| self.uncertain.contains(*id));
        let others = self.earlier.iter().rev().filter(bears).map(|it| &*it.id);
        let mut seen = HashSet::new();
        let distinct = required.chain(others).filter(|id| seen.insert(*id));
        distinct.take(MAX_NAMED).map(str::to_owned).collect()
    }

    /// Notes a request, which tells what the present state may depend on.
    pub(crate) fn saw(&mut self, request: &Request<'_>) {
        use Capability::*;
        self.scene.has_looked |= match request.capability {
            Source => request.object.to_string().starts_with("http"),
            ServiceStatus | ListAccounts | ListPackages | Consult | Mine => true,
            capability => capability.nature() == Nature::Unconfined,
        };
    }

    pub(super) fn refuse(&mut self) {
        self.refusals += 1;
    }

    pub(super) fn waited(&mut self) {
        self.refuse();
        self.scene.has_waited = true;
    }

    pub(super) fn missed(&mut self) {
        self.scene.has_missed = true;
    }

    pub(super) fn touch(&mut self, machine: &Machine, steps: &[Step]) {
        steps
            .iter()
            .for_each(|it| self.scene.files.add(machine, it));
    }

    pub(super) fn foresee(&mut self, change: Foreseen, is_for_state: bool) {
        if !is_for_state && change.is_opaque() {
            self.doubt_all(TEMPLATES);
        }
        if self.scene.changes.last() != Some(&change) {
            self.scene.changes.push(change);
        }
    }

    pub(super) fn cut_off(&mut self, attempt: String, is_for_state: bool) {
        if !is_for_state {
            self.doubt_all(TEMPLATES);
        }
        let attempts = &mut self.scene.attempts;
        if attempts.len() < MAX_NAMED && !attempts.contains(&attempt) {
            attempts.push(attempt);
        }
    }

    /// Notes that any state may fare otherwise, because of what `id` stands for.
    pub fn doubt_all(&mut self, id: &str) {
        if self.uncertain.insert(id.to_owned()) {
            self.earlier.push(Prediction {
                id: id.to_owned(),
                is_opaque: true,
                accounts: Vec::new(),
            });
        }
    }
}
