//! Telling of what a dry run's templates, slots and conditions have changed, and of killed atomic runs.

use saltern_machine::{SideEffect, Watch};
use saltern_value::{Dict, Value, dict};

use super::Answer;
use super::session::{Halt, Session};

/// Adds each change to the warnings of its state, or else of the first. Where a function's value has no
/// place for them, they are logged.
pub(super) fn tell(session: &Session, mut answer: Answer) -> Answer {
    let effects = session.watch.iter().flat_map(Watch::take);
    let effects = effects.map(|SideEffect { state, text, .. }| (state, text));
    let mut killed = &session.killed_runs[..];
    // A plan counts their rollback among its changes.
    if let (Ok(Value::Dict(results)), Some(_), [_, ..]) =
        (&answer, session.caller.director(), killed)
    {
        super::atomic::foresee(results, std::mem::take(&mut killed));
    }
    let killed = killed.iter().map(|text| (None, text.clone()));
    for (state, text) in killed.chain(effects) {
        match &mut answer {
            Ok(Value::Dict(value)) if session.runs_states => warn(&result_of(value, state), text),
            Err(Halt::Report { messages, .. }) => messages.push(text),
            _ => session.caller.call.note(&text),
        }
    }
    answer
}

/// `value` is the results by tag, or one bare result.
fn result_of(value: &Dict, id: Option<String>) -> Dict {
    if value.contains("result") {
        return value.clone();
    }
    let results = || value.values().filter_map(Value::into_dict);
    let id = id.map(Value::from);
    let own = results().find(|result| id.is_some() && result.get("__id__") == id);
    own.or_else(|| results().next()).unwrap_or_else(|| {
        let result = dict! {
            "result" => true,
            "comment" => "No state has a result to show",
            "name" => "No States",
            "changes" => Dict::new(),
            "__run_num__" => 0,
        };
        value.insert("no_|-states_|-states_|-None", result.clone());
        result
    })
}

fn warn(result: &Dict, text: String) {
    let mut warnings = (result.get("warnings").map(|it| it.one_or_many())).unwrap_or_default();
    warnings.push(text.into());
    result.insert("warnings", warnings);
}
