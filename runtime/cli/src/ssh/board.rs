//! What the operator sees of a run: the progress bar, each result, and the summary.

use std::collections::BTreeMap;

use saltern_ssh::Host;

use super::outcome::{self, Outcome, Reply};
use super::sweep::Audience;
use crate::output::{Format, Output, Shown};
use crate::progress::Progress;
use crate::terminal;

/// `EX_AGGREGATE`, with which salt-ssh says that a target failed.
const ONE_FAILED: u8 = 20;

pub struct Board {
    output: Output,
    /// The format of the function's value.
    usual: Format,
    total: usize,
    progress: Option<Progress>,
    /// The results, where they are shown together at the end.
    held: Option<Vec<Shown>>,
    outcomes: BTreeMap<Outcome, Vec<String>>,
    has_lost_output: bool,
}

impl Board {
    pub fn new(output: Output, usual: Format, total: usize, is_static: bool) -> Self {
        Self {
            output,
            usual,
            total,
            progress: Progress::on_terminal(),
            held: is_static.then(Vec::new),
            outcomes: BTreeMap::new(),
            has_lost_output: false,
        }
    }

    /// Shows what is left to show, and gives the exit code.
    pub fn finish(mut self, not_run: &[Host]) -> u8 {
        self.progress = None;
        if let Some(mut results) = self.held.take() {
            results.sort_by(|a, b| a.host.cmp(&b.host));
            self.show(&results);
        }
        for host in not_run {
            self.note(host, Outcome::NotRun);
        }
        if self.total > 1 {
            terminal::complain(&self.summary());
        }
        let is_plan = self.usual == Format::Plan;
        match self.outcomes.keys().next_back() {
            Some(worst) if worst.is_failure() => ONE_FAILED,
            _ if self.has_lost_output => 1,
            Some(Outcome::WouldChange) if is_plan => crate::plan::WOULD_CHANGE,
            _ => 0,
        }
    }

    fn note(&mut self, host: &Host, outcome: Outcome) {
        self.outcomes
            .entry(outcome)
            .or_default()
            .push(host.id.clone());
    }

    /// A result that cannot be shown stops no other target.
    fn show(&mut self, results: &[Shown]) {
        let show = || self.output.show_all(results);
        if let Err(error) = self
            .progress
            .as_ref()
            .map_or_else(show, |bar| bar.suspend(show))
        {
            tracing::error!("{error:#}");
            self.has_lost_output = true;
        }
    }

    /// The counts, and the names of the targets that need a look.
    fn summary(&mut self) -> String {
        let (mut counts, mut lines) = (Vec::new(), String::new());
        for (outcome, ids) in &mut self.outcomes {
            counts.push(format!("{} {}", ids.len(), outcome.words()));
            if *outcome > Outcome::Unchanged {
                ids.sort();
                lines += &format!(
                    "\n  {:14}{}",
                    format!("{}:", outcome.words()),
                    ids.join(",")
                );
            }
        }
        format!("\n{} targets: {}{lines}", self.total, counts.join(", "))
    }
}

impl Audience for Board {
    fn running(&mut self, hosts: &[&Host]) {
        if let Some(progress) = &self.progress {
            let ids: Vec<_> = hosts.iter().map(|host| host.id.as_str()).collect();
            let done = self.outcomes.values().map(Vec::len).sum();
            progress.show(done, self.total, &ids.join(" "));
        }
    }

    fn finished(&mut self, host: &Host, reply: Reply) -> Outcome {
        let (outcome, shown) = outcome::judge(&host.id, reply, self.usual, self.output.is_data());
        match &mut self.held {
            Some(results) => results.push(shown),
            None => self.show(&[shown]),
        }
        self.note(host, outcome);
        outcome
    }
}
