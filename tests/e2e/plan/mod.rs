//! `state.plan` and `saltern plan`.

mod chains;
mod effects;
mod review;
mod tenants;

use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Answer, Minion, Program, Result};

pub fn trials() -> Vec<Trial> {
    let areas = [
        chains::trials(),
        effects::trials(),
        review::trials(),
        tenants::trials(),
    ];
    areas.into_iter().flatten().collect()
}

/// `saltern plan main`.
fn command(minion: &Minion) -> Command {
    let mut command = minion.bare(Program::Saltern);
    command.args(["plan", "main", "-c"]);
    command.arg(minion.path("conf"));
    command
}

/// Writes `main.sls`, and plans it. The value is the review.
fn plan(minion: &Minion, sls: &str) -> Result<Answer> {
    minion.file("main.sls", sls)?;
    Answer::of(command(minion).arg("--out=json"))
}

/// The result of the state with this ID, in a review.
#[track_caller]
fn result<'a>(review: &'a Answer, id: &str) -> &'a Value {
    let mut states = review.value["states"].as_object().into_iter().flatten();
    let found = states.find(|(_, state)| state["__id__"] == id);
    found.unwrap_or_else(|| panic!("no state {id}: {review}")).1
}

/// Checks that the state's result says that it is predicted, for a reason that has `words`.
#[track_caller]
fn assert_predicted(review: &Answer, id: &str, words: &str) {
    let state = result(review, id);
    assert_ne!(state["result"], false, "{state:#}");
    for said in [&state["comment"], &state["__plan__"]["predicted"]] {
        assert!(
            said.to_string().contains(words),
            "no {words:?} in {state:#}"
        );
    }
}

#[track_caller]
fn assert_exact(review: &Answer, id: &str) {
    let state = result(review, id);
    assert_eq!(state["__plan__"]["predicted"], Value::Null, "{state:#}");
}
