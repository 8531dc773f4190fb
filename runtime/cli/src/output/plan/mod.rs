//! A plan, gathered from its states' results for review: by file and by kind of change, not by state.

mod text;

use std::collections::BTreeMap;

use saltern_minion::PLAN_KEY;
use saltern_value::{Dict, Value, dict};

use super::highstate::State;

/// That of the JSON.
const FORMAT: i32 = 1;

/// What `state.plan` returned.
pub struct Review {
    results: Value,
    /// In running order.
    states: Vec<State>,
    /// By path.
    files: Vec<File>,
}

/// What all the states together do to one path.
struct File {
    path: String,
    old: Value,
    new: Value,
    /// The position of each state that changes it, and that state's diff.
    edits: Vec<(usize, Option<String>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Add,
    Change,
    Remove,
}

impl Action {
    const ALL: [Self; 3] = [Self::Add, Self::Change, Self::Remove];

    fn verb(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Change => "change",
            Self::Remove => "remove",
        }
    }
}

impl File {
    fn action(&self) -> Action {
        match (self.old.is_none(), self.new.is_none()) {
            (true, _) => Action::Add,
            (_, true) => Action::Remove,
            _ => Action::Change,
        }
    }
}

impl State {
    /// A list of the plan's.
    fn planned(&self, key: &str) -> Vec<Value> {
        let part = self.field(PLAN_KEY).get(key);
        part.map(|it| it.one_or_many()).unwrap_or_default()
    }

    fn is_predicted(&self) -> bool {
        !self.planned("predicted").is_empty()
    }

    fn fails(&self) -> bool {
        self.result == Some(false)
    }

    /// Whether it fails on the planned files, and may not once the states before it have really run.
    fn is_undecided(&self) -> bool {
        !self.planned("may_fail").is_empty()
    }

    /// Whether it changes something that is listed neither as a file nor as an effect.
    fn has_other_changes(&self) -> bool {
        let is_listed = ["files", "effects"]
            .iter()
            .any(|it| !self.planned(it).is_empty());
        self.changed && !is_listed && !self.is_undecided() && !self.fails()
    }
}

impl Review {
    /// `None` if no state ran, as when the tree does not compile.
    pub fn of(results: &Value) -> Option<Self> {
        let mut states: Vec<_> = results.as_dict()?.iter().filter_map(State::read).collect();
        states.sort_by_cached_key(|state| state.field("__run_num__").as_int());
        let mut files = BTreeMap::new();
        for (at, state) in states.iter().enumerate() {
            let entries = state.planned("files");
            // A private file gets no diff but the one that the real run shows.
            let own = (state.field("changes").get("diff")).filter(|_| entries.len() == 1);
            let own = own.filter(|it| it.as_str().is_some_and(|text| text != "New file"));
            for entry in entries {
                let part = |key| entry.get(key).unwrap_or_default();
                let path = part("path").to_string();
                let file = files.entry(path.clone()).or_insert_with(|| File {
                    path,
                    old: part("old"),
                    new: Value::None,
                    edits: Vec::new(),
                });
                file.new = part("new");
                let diff = entry.get("diff").or(own.clone());
                file.edits.push((at, diff.map(|it| it.to_string())));
            }
        }
        let lasts = |file: &File| !(file.old.is_none() && file.new.is_none());
        Some(Self {
            results: results.clone(),
            states,
            files: files.into_values().filter(lasts).collect(),
        })
    }

    /// Whether the real run would change anything, or may.
    pub fn would_change(&self) -> bool {
        !self.files.is_empty() || self.states.iter().any(|it| it.changed || it.is_undecided())
    }

    /// Whether a state only predicts its change, as under `test=True`.
    pub fn has_prediction(&self) -> bool {
        self.states.iter().any(|state| state.result.is_none())
    }

    fn count(&self, action: Action) -> usize {
        self.files.iter().filter(|it| it.action() == action).count()
    }

    fn those(&self, test: fn(&State) -> bool) -> impl Iterator<Item = &State> {
        self.states.iter().filter(move |state| test(state))
    }

    /// Each change that is not to a file, with its state.
    fn effects(&self) -> impl Iterator<Item = (&State, Value)> {
        let states = self.states.iter();
        states.flat_map(|state| (state.planned("effects").into_iter()).map(move |it| (state, it)))
    }

    /// What `saltern plan --out=json` prints.
    pub fn to_value(&self) -> Value {
        let ids = |test| self.those(test).map(|it| &it.id).collect::<Value>();
        let file = |file: &File| {
            let states = || file.edits.iter().map(|(at, _)| &self.states[*at]);
            let diffs = file.edits.iter().filter_map(|(_, diff)| diff.clone());
            dict! {
                "path" => &file.path,
                "action" => file.action().verb(),
                "old" => &file.old,
                "new" => &file.new,
                "diffs" => diffs.collect::<Value>(),
                "states" => states().map(|it| &it.id).collect::<Value>(),
                "predicted" => states().any(State::is_predicted),
            }
        };
        let effect = |(state, effect): (&State, Value)| {
            let effect = effect.into_dict().unwrap_or_default().copy();
            effect.insert("state", &state.id);
            effect
        };
        let counts = Action::ALL.map(|action| (action.verb(), self.count(action)));
        let review = dict! {
            "format" => FORMAT,
            "would_change" => self.would_change(),
            "counts" => Dict::from_iter(counts),
            "files" => self.files.iter().map(file).collect::<Value>(),
            "effects" => self.effects().map(effect).collect::<Value>(),
            "failing" => ids(State::fails),
            "undecided" => ids(State::is_undecided),
            "predicted" => ids(State::is_predicted),
            "states" => &self.results,
        };
        review.into()
    }
}
