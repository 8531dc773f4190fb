//! The summary of a plan, for people.

use std::fmt::Display;

use saltern_value::Value;

use super::{Action, File, Review, State};
use crate::output::paint::{Color, Painter};

/// Each heading, the kinds of effect under it, and what one is called in the last line.
const SECTIONS: [(&str, &[&str], &str); 5] = [
    ("Packages", &["package"], "package"),
    ("Accounts", &["user", "group"], "account change"),
    ("Services", &["service"], "service action"),
    ("Commands", &["command"], "command"),
    ("Other effects", &["other"], "other effect"),
];

/// The most lines that are shown of a new file.
const MAX_NEW_LINES: usize = 40;

impl Review {
    /// The summary.
    pub fn render(&self, painter: Painter) -> String {
        let mut page = Page {
            painter,
            lines: Vec::new(),
        };
        page.section("Files", &self.files, |page, file| page.file(self, file));
        let mut totals = Vec::new();
        for (heading, kinds, noun) in SECTIONS {
            let is_here = |effect: &Value| kinds.contains(&&*text(effect, "kind"));
            let effects: Vec<_> = self.effects().filter(|(_, it)| is_here(it)).collect();
            totals.extend(counted(effects.len(), noun));
            page.section(format!("{heading} (predicted)"), effects, Page::effect);
        }
        let others = || self.those(State::has_other_changes);
        page.section("Other changes", others(), |page, state| {
            page.state(Color::LightYellow, '~', state, &own_comment(state));
        });
        let undecided = || self.those(State::is_undecided);
        let heading = "Undecided until the states before them have run";
        page.section(heading, undecided(), |page, state| {
            let failure = text(&state.field(super::PLAN_KEY), "may_fail");
            let detail = format!("As things stand: {failure}");
            page.state(Color::LightYellow, '?', state, &detail);
        });
        page.section("Failures", self.those(State::fails), |page, state| {
            page.state(Color::Red, '!', state, &own_comment(state));
        });
        let warned = self.those(|state| state.warnings().is_some());
        page.section("Warnings", warned, |page, state| {
            page.state(
                Color::LightRed,
                '!',
                state,
                &state.warnings().unwrap_or_default(),
            );
        });
        let blind = self.those(|state| !state.changed && !state.planned("cut_off").is_empty());
        page.section(
            "Unchanged, unless a program was misled",
            blind,
            |page, state| {
                page.state(Color::LightYellow, '?', state, "");
            },
        );

        totals.extend(counted(others().count(), "other change"));
        totals.extend(counted(undecided().count(), "undecided state"));
        totals.extend(counted(self.those(State::fails).count(), "failure"));
        page.lines.push(self.last_line(&totals));
        let quiet = self.those(|it| it.is_predicted() && !it.changed && !it.fails());
        if let Some(states) = counted(quiet.count(), "state") {
            page.lines.push(format!(
                "That nothing changes in {states} rests on a prediction. --out=highstate says which."
            ));
        }
        page.lines.join("\n")
    }

    fn last_line(&self, totals: &[String]) -> String {
        if self.files.is_empty() && totals.is_empty() {
            let states = counted(self.states.len(), "state").unwrap_or("no states".into());
            return format!("No changes, in {states}.");
        }
        let files = Action::ALL.map(|it| format!("{} to {}", self.count(it), it.verb()));
        let rest = (!totals.is_empty()).then(|| totals.join(", "));
        let parts: Vec<_> = [files.join(", ")].into_iter().chain(rest).collect();
        format!("Plan: {}.", parts.join("; "))
    }
}

struct Page {
    painter: Painter,
    lines: Vec<String>,
}

impl Page {
    /// Leaves out one that has no items.
    fn section<T>(
        &mut self,
        heading: impl Display,
        items: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Self, T),
    ) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.lines.push(format!("{heading}:"));
            items.for_each(|item| add(self, item));
            self.lines.push(String::new());
        }
    }

    /// No name can forge a line.
    fn item(&mut self, color: Color, sign: char, name: &str) {
        let line = format!("  {sign} {}", name.replace('\n', "\\n"));
        self.lines.push(self.painter.paint(color, line));
    }

    fn detail(&mut self, color: Option<Color>, text: &str) {
        let painter = Painter {
            color: self.painter.color && color.is_some(),
            ..self.painter
        };
        let color = color.unwrap_or(Color::Cyan);
        let paint = |line| painter.paint(color, format!("      {line}"));
        self.lines.extend(text.lines().map(paint));
    }

    fn file(&mut self, review: &Review, file: &File) {
        let (old, new, action) = (&file.old, &file.new, file.action());
        let (color, sign, details) = match action {
            Action::Add => (Color::Green, '+', attributes(new).join(" ")),
            Action::Remove => (Color::Red, '-', attributes(old).join(" ")),
            Action::Change => {
                let pairs = attributes(old).into_iter().zip(attributes(new));
                let changed = pairs.filter(|(old, new)| old != new);
                let changed: Vec<_> = changed
                    .map(|(old, new)| format!("{old} -> {new}"))
                    .collect();
                (Color::LightYellow, '~', changed.join(", "))
            }
        };
        let states: Vec<_> = file
            .edits
            .iter()
            .map(|(at, _)| &review.states[*at])
            .collect();
        let ids: Vec<_> = states.iter().map(|state| &*state.id).collect();
        let by = (ids != [&file.path]).then(|| format!("[{}]", ids.join(", ")));
        let parts = [file.path.clone(), details, by.unwrap_or_default()];
        let parts: Vec<_> = parts.into_iter().filter(|it| !it.is_empty()).collect();
        self.item(color, sign, &parts.join("  "));
        if let Some(state) = states.iter().rfind(|state| state.is_predicted()) {
            self.doubts(state);
        }
        let diffs = file.edits.iter().filter_map(|(_, diff)| diff.as_deref());
        diffs
            .filter(|_| action != Action::Remove)
            .for_each(|diff| self.diff(diff));
    }

    fn diff(&mut self, diff: &str) {
        // The labels name no file, and a new file has one hunk.
        let hunks = &diff[diff.find("@@").unwrap_or(0)..];
        let is_new = hunks.starts_with("@@ -0,0 ");
        let lines: Vec<_> = hunks.lines().skip(is_new.into()).collect();
        let shown = if is_new { MAX_NEW_LINES } else { usize::MAX };
        for line in lines.iter().take(shown) {
            let color = match line.chars().next() {
                Some('+') => Some(Color::Green),
                Some('-') => Some(Color::Red),
                Some('@') => Some(Color::Cyan),
                _ => None,
            };
            self.detail(color, line);
        }
        if let Some(more) = counted(lines.len().saturating_sub(shown), "more line") {
            self.detail(None, &format!("... and {more}"));
        }
    }

    fn effect(&mut self, (state, effect): (&State, Value)) {
        let [kind, action, object] = ["kind", "action", "object"].map(|key| text(&effect, key));
        let versions = ["old", "new"].map(|key| text(&effect, key));
        let versions: Vec<_> = versions.into_iter().filter(|it| !it.is_empty()).collect();
        let (color, sign) = match &*action {
            "install" | "add" => (Color::Green, '+'),
            "remove" => (Color::Red, '-'),
            _ if kind == "command" => (Color::LightYellow, '>'),
            _ => (Color::LightYellow, '~'),
        };
        let what = match &*kind {
            _ if object.is_empty() => format!("{action}: {}", state.name),
            "package" if !versions.is_empty() => format!("{object} {}", versions.join(" -> ")),
            "command" if action == "run" => object.clone(),
            "user" | "group" => format!("{action} {kind} {object}"),
            _ => format!("{action} {object}"),
        };
        match state.id == object {
            true => self.item(color, sign, &what),
            false => self.item(color, sign, &format!("{what}  [{}]", state.id)),
        }
        self.cut_offs(state);
    }

    fn state(&mut self, color: Color, sign: char, state: &State, detail: &str) {
        let name = (state.name != state.id).then(|| format!(" {}", state.name));
        let (function, name, id) = (&state.function, name.unwrap_or_default(), &state.id);
        self.item(color, sign, &format!("{function}{name}  [{id}]"));
        self.doubts(state);
        self.detail(None, detail);
    }

    /// Says what a state's result rests on, besides its own effects.
    fn doubts(&mut self, state: &State) {
        let after: Vec<_> = state
            .planned("after")
            .iter()
            .map(Value::to_string)
            .collect();
        if !after.is_empty() {
            let line = format!("? predicted: it may depend on {}", after.join(", "));
            self.detail(Some(Color::Magenta), &line);
        }
        self.cut_offs(state);
    }

    fn cut_offs(&mut self, state: &State) {
        for attempt in state.planned("cut_off") {
            let line = format!("? predicted: a program was not allowed to {attempt}");
            self.detail(Some(Color::Magenta), &line);
        }
    }
}

/// What it is, its mode and its owner.
fn attributes(entry: &Value) -> [String; 3] {
    let kind = match entry.get("target") {
        Some(target) => format!("link to {target}"),
        None => text(entry, "kind"),
    };
    let owner = format!("{}:{}", text(entry, "user"), text(entry, "group"));
    [kind, text(entry, "mode"), owner]
}

/// Without the lines that the plan has added.
fn own_comment(state: &State) -> String {
    let comment = text(&state.fields, "comment");
    let lines = comment
        .lines()
        .take_while(|it| !it.starts_with("Predicted: "));
    lines.collect::<Vec<_>>().join("\n")
}

fn text(entry: &Value, key: &str) -> String {
    let value = entry.get(key).filter(|it| !it.is_none());
    value.map(|it| it.to_string()).unwrap_or_default()
}

fn counted(count: usize, noun: &str) -> Option<String> {
    match count {
        0 => None,
        1 => Some(format!("1 {noun}")),
        _ => Some(format!("{count} {noun}s")),
    }
}
