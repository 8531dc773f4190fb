//! The `highstate` outputter: a block or a line for each state, then a summary.

use saltern_formats::text::lines;
use saltern_value::Value;

use super::layout::{Detail, Layout};
use super::nested;
use super::paint::{Color, Painter};
use super::wrap::wrap;

/// The column at which a block's values start.
const INDENT: usize = 14;

/// The report on what a state function returned on `host`.
pub fn render(host: &str, returned: &Value, layout: &Layout, painter: Painter) -> String {
    let (color, body) = match returned {
        Value::Dict(results) => {
            let states = results.iter().filter_map(State::read);
            let mut states: Vec<_> = states.collect();
            states.sort_by_cached_key(|state| state.field("__run_num__").as_int());
            Report { layout, painter }.run(host, &states)
        }
        Value::List(errors) => {
            let heading = painter.paint(Color::LightRed, "Data failed to compile:");
            let error = |error| painter.paint(Color::LightRed, format!("----------\n    {error}"));
            let mut lines = vec![format!("    {heading}")];
            lines.extend(errors.iter().map(error));
            (Color::LightRed, lines)
        }
        Value::None => (Color::Green, Vec::new()),
        other => {
            let line = |line| painter.paint(Color::Green, format!("    {line}"));
            (
                Color::Cyan,
                lines(&other.to_str(), false).map(line).collect(),
            )
        }
    };
    let heading = painter.paint(color, format!("{host}:"));
    [vec![heading], body].concat().join("\n")
}

/// One state's result.
pub(super) struct State {
    pub function: String,
    pub id: String,
    pub name: String,
    /// `None` is a dry run's prediction of a change.
    pub result: Option<bool>,
    pub changed: bool,
    pub fields: Value,
}

impl State {
    /// The key is `module_|-ID_|-name_|-function`.
    pub fn read((key, fields): (Value, Value)) -> Option<Self> {
        let result = fields.get("result")?;
        let key = key.to_str();
        let (module, rest) = key.split_once("_|-")?;
        let (rest, function) = rest.rsplit_once("_|-")?;
        let (id, name) = rest.split_once("_|-")?;
        Some(Self {
            function: format!("{module}.{function}"),
            id: id.into(),
            name: name.into(),
            result: (!result.is_none()).then(|| result.is_true()),
            changed: fields.get("changes").is_some_and(|c| c.is_true()),
            fields,
        })
    }

    pub fn field(&self, name: &str) -> Value {
        self.fields.get(name).unwrap_or(Value::None)
    }

    fn color(&self) -> Color {
        match self.result {
            Some(false) => Color::Red,
            None => Color::LightYellow,
            Some(true) if self.changed => Color::Cyan,
            Some(true) => Color::Green,
        }
    }

    pub fn warnings(&self) -> Option<String> {
        let warnings = self.fields.get("warnings")?.one_or_many();
        let warnings: Vec<_> = warnings.iter().map(Value::to_str).collect();
        Some(warnings.join("\n"))
    }
}

struct Report<'a> {
    layout: &'a Layout,
    painter: Painter,
}

impl Report<'_> {
    /// The colour of the heading, and the lines below it.
    fn run(&self, host: &str, states: &[State]) -> (Color, Vec<String>) {
        let mut lines = Vec::new();
        let mut warned = 0;
        for state in states {
            match self.layout.detail(
                state.result,
                state.changed || state.fields.get("warnings").is_some(),
            ) {
                Detail::Hidden => {}
                Detail::Line => lines.push(self.line(state)),
                Detail::Block => {
                    lines.extend(self.block(state));
                    warned += usize::from(state.warnings().is_some());
                }
            }
        }
        lines.extend(self.summary(host, states, warned));
        let last_unsettled = states.iter().rfind(|state| state.result != Some(true));
        (last_unsettled.map_or(Color::Green, State::color), lines)
    }

    fn name<'a>(&self, state: &'a State) -> &'a str {
        if self.layout.by_id {
            &state.id
        } else {
            &state.name
        }
    }

    /// When it started and how many milliseconds it took, if that is known and wanted.
    fn times(&self, state: &State) -> Option<(Value, String)> {
        let started = state
            .fields
            .get("start_time")
            .filter(|_| self.layout.profile)?;
        Some((started, state.field("duration").to_string()))
    }

    fn line(&self, state: &State) -> String {
        let outcome = match state.result {
            Some(false) => "Failed",
            None => "Differs",
            Some(true) if state.changed => "Changed",
            Some(true) => "Clean",
        };
        let (name, function, times) = (self.name(state), &state.function, self.times(state));
        let warnings = state.warnings().map(|warnings| {
            self.painter
                .paint(Color::LightRed, format!("Warnings:\n{warnings}"))
        });
        let (before, line) = if self.layout.tabular {
            let times = times.map(|(started, took)| format!("{started} [{took:>7} ms] "));
            let times = times.unwrap_or_default();
            let (module, function) = function.split_once('.').unwrap_or_default();
            let line = format!("{times}{module:>10}.{function:<10} {outcome:7}   Name: {name}");
            (warnings.map(|text| text + "\n").unwrap_or_default(), line)
        } else {
            let times = times.map(|(at, took)| format!(" - Started: {at} - Duration: {took} ms"));
            let times = times.unwrap_or_default();
            let line = format!(" Name: {name} - Function: {function} - Result: {outcome}{times}");
            (warnings.unwrap_or_default() + " ", line)
        };
        before + &self.painter.paint(state.color(), line.replace('\n', "\\n"))
    }

    fn block(&self, state: &State) -> Vec<String> {
        let (painter, color) = (self.painter, state.color());
        let newline = format!("\n{:INDENT$}", "");
        let mut lines = vec![painter.paint(color, "----------")];
        let mut row = |label: &str, value: &str| {
            // Further lines are indented, so that none can pass for a part of the report.
            let value = value.replace('\n', &newline);
            lines.push(format!(
                "    {}",
                painter.paint(color, format!("{label:>8}: {value}"))
            ));
        };
        row("ID", &state.id);
        row("Function", &state.function);
        if self.name(state) != state.id {
            row("Name", &state.name);
        }
        row("Result", &state.field("result").to_str());
        row("Comment", state.field("comment").to_str().trim());
        if let Some((started, took)) = self.times(state) {
            row("Started", &started.to_str());
            row("Duration", &format!("{took} ms"));
        }

        let mut changes = String::new();
        if state.changed {
            let tree = nested::render(&state.field("changes"), INDENT, false, painter);
            changes = format!("\n{}", tree.trim_end());
        }
        let (start, end) = (painter.start(color), painter.end());
        lines.push(format!("{start}     Changes:   {changes}{end}"));

        if let Some(warnings) = state.warnings() {
            let warnings = wrap(&warnings, 80 - INDENT).join(&newline);
            let warnings = painter.paint(Color::LightRed, format!(" Warnings: {warnings}"));
            lines.push(format!("   {warnings}"));
        }
        lines
    }

    fn summary(&self, host: &str, states: &[State], warned: usize) -> Vec<String> {
        let paint = |color, text: String| self.painter.paint(color, text);
        let count = |result| states.iter().filter(|state| state.result == result).count();
        let (passed, failed, predicted) = (count(Some(true)), count(Some(false)), count(None));
        let changed = states.iter().filter(|state| state.changed).count();

        let widest = passed.max(failed).max(predicted).max(warned);
        let width = "Succeeded: ".len() + widest.checked_ilog10().map_or(0, |n| n as usize + 1);
        let rule = "-".repeat(width);
        let row = |color, label: &str, value: &dyn ToString| {
            let room = width - label.len() - 2;
            paint(color, format!("{label}: {:>room$}", value.to_string()))
        };
        let failure = if failed > 0 { Color::Red } else { Color::Cyan };

        let notes = [
            (Color::LightYellow, "unchanged", predicted),
            (Color::Green, "changed", changed),
        ];
        let notes = notes.into_iter().filter(|(.., count)| *count > 0);
        let notes: Vec<_> = notes
            .map(|(color, what, n)| paint(color, format!("{what}={n}")))
            .collect();
        let mut succeeded = row(Color::Green, "Succeeded", &(passed + predicted));
        if !notes.is_empty() {
            succeeded += &format!(" ({})", notes.join(", "));
        }

        let mut lines = vec![
            paint(Color::Cyan, format!("\nSummary for {host}\n{rule}")),
            succeeded,
            row(failure, "Failed", &failed),
        ];
        if self.layout.percentages && !states.is_empty() {
            let percent = |n: usize| {
                let hundredths = (n as f64 / states.len() as f64 * 1e4).round_ties_even();
                Value::Float(hundredths / 100.0)
            };
            lines.push(row(Color::Green, "Success %", &percent(passed + predicted)));
            lines.push(row(failure, "Failure %", &percent(failed)));
        }
        if warned > 0 {
            lines.push(row(Color::LightRed, "Warnings", &warned));
        }
        let (total, room) = (states.len(), width - 7);
        lines.push(paint(
            Color::Cyan,
            format!("{rule}\nTotal states run: {total:>room$}"),
        ));
        if self.layout.profile {
            let (time, unit) = match run_time(states) {
                long if long > 999.0 => (long / 1000.0, "s"),
                short => (short, "ms"),
            };
            let room = width - 5;
            lines.push(paint(
                Color::Cyan,
                format!("Total run time: {time:>room$.3} {unit}"),
            ));
        }
        lines
    }
}

/// In milliseconds. Of the states that ran in parallel, only the longest counts.
fn run_time(states: &[State]) -> f64 {
    let (mut serial, mut parallel) = (0.0, 0.0_f64);
    for state in states {
        let took = state.field("duration").as_float().unwrap_or_default();
        match state.fields.get("__parallel__") {
            Some(_) => parallel = parallel.max(took),
            None => serial += took,
        }
    }
    serial + parallel
}
