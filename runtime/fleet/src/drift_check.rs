//! A check for drift, as it passes between the daemon and its worker.

use std::path::PathBuf;

use saltern_config::Drift;
use saltern_machine::file::{path_from_text, path_to_text};
use saltern_minion::drift::Checked;
use saltern_minion::{Minion, Request};
use saltern_value::{Dict, Value, dict};

use crate::error::{Error, Result};
use crate::options::Options;

/// What the job is called, in the journal and among those that are running.
pub(crate) fn function(mode: Drift) -> &'static str {
    match mode {
        Drift::Report => "drift.report",
        Drift::Repair => "drift.repair",
    }
}

/// Does the worker's part, and gives its report.
pub(crate) fn work(
    minion: &Minion,
    mut request: Request,
    job: &Value,
    paths: &Value,
) -> Result<Dict> {
    (request.function, request.jid) = (job.text("fun"), Some(job.text("jid")));
    let mode = match request.function == function(Drift::Repair) {
        true => Drift::Repair,
        false => Drift::Report,
    };
    let checked = minion.check_drift(&request, mode, &read_paths(paths));
    let checked =
        checked.map_err(|error| Error::local(request.masked(&error.to_string().into())))?;
    Ok(match checked {
        Some(checked) => dict! {
            "events" => Value::from_iter(checked.events.into_iter().map(|event| Dict::from_iter([event]))),
            "repaired" => write_paths(&checked.repaired),
            "wrong" => write_paths(&checked.wrong),
        },
        None => dict! { "busy" => true },
    })
}

/// What [`Minion::check_drift`] gave in the worker.
pub(crate) fn read_report(report: &Value) -> Result<Option<Checked>> {
    if report.flag("busy") {
        return Ok(None);
    }
    let events = report
        .get("events")
        .ok_or_else(|| match report.get("error") {
            Some(error) => Error::local(error),
            None => Error::local("It was ended halfway"),
        })?;
    let event = |event: Value| {
        let (tag, data) = event.as_dict()?.iter().next()?;
        Some((tag.to_string(), data.into_dict()?))
    };
    Ok(Some(Checked {
        events: events.one_or_many().into_iter().filter_map(event).collect(),
        repaired: read_paths(&report.value("repaired")),
        wrong: read_paths(&report.value("wrong")),
    }))
}

pub(crate) fn write_paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Value {
    paths.into_iter().map(|path| path_to_text(path)).collect()
}

fn read_paths(texts: &Value) -> Vec<PathBuf> {
    let texts = texts.items().unwrap_or_default();
    texts
        .iter()
        .map(|it| path_from_text(&it.to_str()))
        .collect()
}
