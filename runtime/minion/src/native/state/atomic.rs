//! `atomic=True`: rolling a run back at its first failure, and saying what came of that.

use saltern_machine::journal::{self, Atomic, Undone, Verdict};
use saltern_machine::process::Reprieve;
use saltern_machine::rehearsal::offstage;
use saltern_value::{Dict, Value, dict};

use super::Answer;
use super::session::{Halt, STATE_FAILURE, Session};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::native::Args;
use crate::rollback::Undoer;
use crate::run_lock::RunLock;
use crate::{Undoing, has_killed_run};

/// The ID and the key of the result that tells of a rollback.
const ID: &str = "rollback";
const TAG: &str = "state_|-rollback_|-rollback_|-atomic";

/// Does a session's `work`, which includes rendering its files, and rolls that back if it is atomic and
/// fails.
pub(super) fn guard(session: &Session, work: impl FnOnce() -> Answer) -> Answer {
    if !(session.asks_atomic && session.options.atomic) {
        return work();
    }
    let run = Atomic::begin(&session.caller.call);
    let mut answer = work();
    let has_failed = |value: &Value| {
        session.caller.retcode.get() != 0 || value.get("result") == Some(false.into())
    };
    if answer.as_ref().is_ok_and(|value| !has_failed(value)) {
        if let Err(error) = run.settle() {
            tracing::error!(
                "The next run will take this one for killed, and roll it back: {error}"
            );
        }
        return answer;
    }
    let report = roll_back(session, run).unwrap_or_else(|error| Report {
        comment: format!("The run stopped, and its rollback went wrong: {error}"),
        is_news: true,
        ..Report::default()
    });
    match &mut answer {
        Ok(Value::Dict(result)) if result.contains("result") => report.amend(result),
        Ok(Value::Dict(results)) => report.add_to(results),
        Err(Halt::Report { messages, .. }) if report.is_news => messages.push(report.to_text()),
        Err(Halt::Error(error)) if report.is_news => {
            *error.message_mut() += &format!("\n{}", report.to_text());
        }
        _ => {}
    }
    answer
}

/// Whether the states that a session has just run are sure not to be rolled back.
pub(super) fn will_stand(session: &Session) -> bool {
    match Atomic::around(&session.caller.call) {
        0 => true,
        1 => session.asks_atomic && session.caller.retcode.get() == 0,
        _ => false,
    }
}

/// Whether what the caller does takes effect. A rollback is a job of its own, and always would.
pub(super) fn is_for_real(caller: &Caller) -> bool {
    !caller.call.is_test() && caller.job.machine.rehearsal().is_none()
}

fn roll_back(session: &Session, run: Atomic) -> Result<Report> {
    // The failure may be an interrupt, which would end each reaction too.
    let _reprieve = Reprieve::begin();
    let record = run.record()?;
    let has_acted = |entry: &journal::Entry| entry.is_change() || entry.is_errand();
    let Some(job) = record.filter(|job| job.entries.iter().any(has_acted)) else {
        run.settle()?;
        return Ok(Report {
            comment: "The run stopped. It had changed nothing.".to_owned(),
            ..Report::default()
        });
    };
    let mut undoer = Undoer::beside(&session.caller, &session.options)?;
    let mut changes = undoer.put_back(&job);
    let is_owed = changes.iter().any(|it| it.verdict == Verdict::Failed);
    undoer.react(&job, &mut changes);
    let reacted = std::mem::take(&mut undoer.reacted);
    let undoing = undoer.finish(changes)?;
    let mut report = Report::new("The run stopped", &undoing);
    match is_owed {
        true => report.comment += " The next run tries again.",
        false => run.settle()?,
    }
    Ok(Report { reacted, ..report })
}

/// Rolls back the killed atomic runs of the caller's owner, and gives a text on each.
pub(super) fn after_killed(caller: &Caller) -> Vec<String> {
    let texts = recovered(caller).map(|(_, report)| report.to_text());
    let mut texts: Vec<_> = texts.collect();
    let (minion, settings) = (&caller.job.minion, caller.job.machine.settings());
    // A tenant's templates and commands never run in root's process, where nothing bounds them.
    if settings.tenant.is_none() {
        let names = minion.policy.tenants().map(|(name, _)| name);
        let owners = names.filter(|name| has_killed_run(&minion.config, Some(name)));
        texts.extend(owners.map(|name| {
            format!(
                "An atomic run of the tenant {name} was killed. Its next run rolls that back, and so \
                 does: saltern call --tenant {name} state.recover"
            )
        }));
    }
    texts
}

/// The same for a dry run or a plan, which see the files as those runs have left them.
pub(super) fn beside_killed(caller: &Caller) -> Vec<String> {
    let machine = &caller.job.machine;
    let killed = || journal::killed(&machine.settings().journal_dir);
    // The lock of a job that is alive does not show on the stage.
    let jids = offstage(machine.rehearsal(), killed).unwrap_or_default();
    if let Some(rehearsal) = machine.rehearsal().filter(|_| !jids.is_empty()) {
        rehearsal.ledger().doubt_all(ID);
    }
    let text = |jid| {
        format!(
            "The atomic run of job {jid} did not end. The real run first rolls it back, which these \
             results leave out. To see what is left to do after that, first run state.recover."
        )
    };
    jids.into_iter().map(text).collect()
}

/// Adds to a plan's `results` the rollback that is due, of which [`beside_killed`] gave the `texts`.
pub(super) fn foresee(results: &Dict, texts: &[String]) {
    let own = own_result(
        None,
        dict! { "predicted" => "a rollback" },
        &texts.join("\n"),
    );
    own.insert("__run_num__", results.len());
    results.insert(TAG, own);
}

fn own_result(result: Option<bool>, changes: Dict, comment: &str) -> Dict {
    dict! {
        "name" => ID,
        "changes" => changes,
        "result" => result,
        "comment" => comment,
        "__sls__" => Value::None,
        "__id__" => ID,
    }
}

/// `state.recover`.
pub(super) fn recover(caller: &Caller, _: &Args) -> Result<Value> {
    if !is_for_real(caller) {
        return Err(Error::failed(
            "state.recover cannot be part of a dry run or a plan",
        ));
    }
    let _turn = RunLock::take(caller, true).map_err(Error::Failed)?;
    caller.job.machine.recover();
    caller.recover_actions()?;
    let each = |(jid, report): (String, Report)| {
        let value = dict! { "comment" => report.comment, "changes" => report.changes };
        (jid, value)
    };
    let all: Dict = recovered(caller).map(each).collect();
    if !journal::killed(&caller.job.machine.settings().journal_dir).is_empty() {
        caller.retcode.set(STATE_FAILURE);
    }
    Ok(all.into())
}

fn recovered(caller: &Caller) -> impl Iterator<Item = (String, Report)> {
    caller.roll_back_killed().into_iter().map(|(jid, undoing)| {
        let cause = format!("The atomic run of job {jid} did not end");
        let report = Report::new(&cause, &undoing);
        tracing::warn!("{}", report.to_text());
        (jid, report)
    })
}

/// What came of a rollback.
#[derive(Default)]
struct Report {
    comment: String,
    /// `restored` and `reacted` are lists. `not_undone` has the reason for each object.
    changes: Dict,
    /// The low data and the result of each reaction.
    reacted: Vec<(Dict, Dict)>,
    /// Whether there was anything to roll back.
    is_news: bool,
}

impl Report {
    fn new(cause: &str, undoing: &Undoing) -> Self {
        let [restored, reacted, left] = [(); 3].map(|()| Dict::new());
        for change in &undoing.changes {
            let Undone { object, detail, .. } = change;
            let name = match &change.state {
                Some(state) if change.is_reaction() => format!("{state} ({object})"),
                _ => object.clone(),
            };
            let group = match change.verdict {
                Verdict::Restored | Verdict::Unchanged => &restored,
                Verdict::Reacted => &reacted,
                _ => &left,
            };
            // The last change comes first, and has the reason why the earlier ones stay too.
            if !group.contains(&*name) {
                group.insert(name, detail);
            }
        }
        restored.edit(|all| all.retain(|path, _| !left.contains(path)));
        let by = (undoing.jid.as_ref()).map_or(String::new(), |jid| format!(" by job {jid}"));
        let comment = format!(
            "{cause}, and was rolled back{by}. Restored: {}. Reacted again: {}. Not undone: {}.",
            restored.len(),
            reacted.len(),
            left.len()
        );
        let changes = dict! {
            "restored" => restored.keys().collect::<Value>(),
            "reacted" => reacted.keys().collect::<Value>(),
            "not_undone" => left,
        };
        changes.edit(|all| all.retain(|_, group| group.is_true()));
        Self {
            comment,
            changes,
            reacted: Vec::new(),
            is_news: true,
        }
    }

    /// For where there is no place for a result.
    fn to_text(&self) -> String {
        let left = self.changes.get("not_undone").and_then(Value::into_dict);
        let lines = (left.iter().flat_map(Dict::iter)).map(|(it, why)| format!("\n{it}: {why}"));
        self.comment.clone() + &lines.collect::<String>()
    }

    /// Adds itself to the one result of `state.low` or `state.react`.
    fn amend(self, result: &Dict) {
        let comment = result.get("comment").unwrap_or_default();
        result.insert("comment", format!("{comment}\n{}", self.comment));
        result.insert("rollback", self.changes);
    }

    /// Adds a result for each reaction, named as a listener's is, and then its own.
    fn add_to(self, results: &Dict) {
        let numbers = results
            .values()
            .filter_map(|it| it.get("__run_num__")?.as_int());
        let mut number = numbers.max().map_or(0, |last| last + 1);
        let mut add = |tag: String, result: Dict| {
            result.insert("__run_num__", number);
            results.insert(tag, result);
            number += 1;
        };
        for (low, result) in self.reacted {
            let part = |key| low.get(key).unwrap_or_default();
            let id = format!("rollback_{}", part("__id__"));
            let tag = format!("{}_|-{id}_|-{}_|-mod_watch", part("state"), part("name"));
            result.insert("__id__", id);
            add(tag, result);
        }
        let own = own_result(Some(false), self.changes, &self.comment);
        add(TAG.to_owned(), own);
    }
}
