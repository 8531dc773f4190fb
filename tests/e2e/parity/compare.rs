//! The differences between two records, and the report on those that were not expected.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::ensure;
use similar::TextDiff;

use super::record::{Facts, Record};
use super::settings::{Extra, Settings};
use crate::support::Result;

struct Difference {
    /// The stage: `dry`, `first`, `second` or `calls`.
    stage: String,
    /// The subject and the aspect, such as `file etc/motd: mode`.
    what: String,
    details: String,
}

/// Fails, with the report, unless the records differ exactly where the settings say.
pub fn report(salt: &Record, saltern: &Record, settings: &Settings) -> Result<()> {
    let mut unused: BTreeSet<_> = (0..settings.differences.len()).collect();
    let mut seen = BTreeSet::new();
    let mut report = String::new();
    for Difference {
        stage,
        what,
        details,
    } in differences(salt, saltern, settings)
    {
        let heading = format!("{stage}: {what}");
        let mut expected = false;
        for (index, difference) in settings.differences.iter().enumerate() {
            if matches(&difference.at, &heading) {
                unused.remove(&index);
                expected = true;
            }
        }
        if expected {
            continue;
        }
        if seen.insert((what, details.clone())) {
            write!(report, "\n{heading}\n{details}")?;
        } else {
            writeln!(report, "\n{heading} (as above)")?;
        }
    }
    for difference in unused.into_iter().map(|index| &settings.differences[index]) {
        let (at, reason) = (&difference.at, &difference.reason);
        writeln!(report, "\nexpected, but not found: {at}\n    {reason}")?;
    }
    ensure!(report.is_empty(), "Salt and Saltern differ:\n{report}");
    Ok(())
}

fn differences(salt: &Record, saltern: &Record, settings: &Settings) -> Vec<Difference> {
    let any = |patterns: &[String], path: &str| patterns.iter().any(|glob| matches(glob, path));
    let result_counts = |_: &str, aspect: &str| match aspect {
        "note" => false,
        "changes" => settings.also.contains(&Extra::Changes),
        "comment" => settings.also.contains(&Extra::Comment),
        "order" => settings.also.contains(&Extra::Order),
        _ => true,
    };
    let file_counts = |path: &str, aspect: &str| {
        !(any(&settings.ignore, path)
            || aspect == "contents" && any(&settings.ignore_contents, path))
    };
    let mut differences = Vec::new();
    for (salt, saltern) in salt.0.iter().zip(&saltern.0) {
        let mut found = subjects(&salt.results, &saltern.results, result_counts);
        // If a tree did not compile on one side, that is all there is to say.
        let ran = |results: &BTreeMap<String, Facts>| results.len() > 1;
        let broken = salt.name != "calls" && ran(&salt.results) && !ran(&saltern.results);
        if broken {
            let output = indent(&saltern.results["run"]["note"]);
            found = vec![("run: no state ran".into(), output)];
        } else {
            let files = subjects(&salt.files, &saltern.files, file_counts).into_iter();
            found.extend(files.map(|(what, details)| (format!("file {what}"), details)));
        }
        differences.extend(found.into_iter().map(|(what, details)| Difference {
            stage: salt.name.clone(),
            what,
            details,
        }));
    }
    differences
}

/// `SUBJECT: ASPECT` and the details, for each aspect that differs and `counts`.
fn subjects(
    salt: &BTreeMap<String, Facts>,
    saltern: &BTreeMap<String, Facts>,
    counts: impl Fn(&str, &str) -> bool,
) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for subject in salt.keys().chain(saltern.keys()).collect::<BTreeSet<_>>() {
        let (Some(theirs), Some(ours)) = (salt.get(subject), saltern.get(subject)) else {
            let has = |side: &BTreeMap<String, Facts>| match side.get(subject) {
                Some(facts) => facts.get("kind").map_or("present", String::as_str).into(),
                None => String::from("absent, or untouched"),
            };
            if counts(subject, "exists") {
                let details = contrast(&has(salt), &has(saltern));
                found.push((format!("{subject}: exists"), details));
            }
            continue;
        };
        for (aspect, their_value) in theirs {
            // An aspect that one side lacks comes with a difference in `kind`.
            let Some(our_value) = ours.get(aspect) else {
                continue;
            };
            if our_value != their_value && counts(subject, aspect) {
                let mut details = contrast(their_value, our_value);
                for (name, facts) in [("Salt", theirs), ("Saltern", ours)] {
                    let said = facts.get("comment").or(facts.get("note"));
                    if let Some(said) = said.filter(|said| !said.is_empty() && aspect != "comment")
                    {
                        details += &indent(&format!("({name} said: {})", said.trim_end()));
                    }
                }
                found.push((format!("{subject}: {aspect}"), details));
            }
        }
    }
    found
}

fn contrast(salt: &str, saltern: &str) -> String {
    let text = if salt.contains('\n') || saltern.contains('\n') {
        let diff = TextDiff::from_lines(salt, saltern);
        diff.unified_diff().header("Salt", "Saltern").to_string()
    } else {
        format!("Salt:    {salt}\nSaltern: {saltern}")
    };
    indent(&text.replace('\r', "\\r"))
}

fn indent(text: &str) -> String {
    let lines = text.lines().take(60);
    lines.flat_map(|line| ["    ", line, "\n"]).collect()
}

/// Whether `text` matches `pattern`, in which `*` stands for anything.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    text.strip_prefix(start).is_some_and(|text| {
        let mut tails = (0..=text.len()).filter_map(|at| text.get(at..));
        tails.any(|tail| matches(rest, tail))
    })
}
