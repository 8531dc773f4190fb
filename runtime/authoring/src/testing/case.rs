//! The cases in a project's `tests/*.yaml`. `docs/writing-modules.md` is the contract.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use saltern_formats::{from_value, yaml};
use saltern_policy::{Function, FunctionKind, Manifest};
use saltern_value::{Dict, Value};
use serde::{Deserialize, Deserializer};

use super::answers::Answer;
use crate::files;

/// Files by path. A path that ends in `/` is a folder.
pub(super) type Files = BTreeMap<String, Option<String>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Case {
    call: Option<String>,
    state: Option<String>,
    pub(super) args: Dict,
    pub(super) pillar: Dict,
    pub(super) grains: Dict,
    pub(super) watch: bool,
    pub(super) given: Files,
    pub(super) answers: Vec<Answer>,
    #[serde(deserialize_with = "even_null")]
    pub(super) returns: Option<Value>,
    pub(super) changes: Option<Value>,
    pub(super) fails: Option<String>,
    pub(super) leaves: Files,
}

fn even_null<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

/// Each case with its title and its function, in the order of the files.
pub(super) fn read_all<'a>(
    project: &Path,
    manifest: &'a Manifest,
) -> Result<Vec<(String, &'a Function, Case)>> {
    let folder = project.join("tests");
    let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|it| it == "yaml" || it == "yml")
    });
    paths.sort();

    let mut cases = Vec::new();
    for path in paths {
        let parsed = yaml::parse_with_lines(&files::read_text(&path)?, &Default::default());
        let (document, lines) =
            parsed.with_context(|| format!("cannot read {}", path.display()))?;
        let titled = match document {
            Value::None => continue,
            Value::Dict(titled) => titled,
            _ => bail!("{} must be a map from titles to cases", path.display()),
        };
        for (title, case) in titled.iter() {
            let title = title.to_string();
            let read = || {
                let case: Case = from_value(&case)?;
                anyhow::Ok((case.function(manifest)?, case))
            };
            let place = || {
                format!(
                    "{}:{}: case {title:?}",
                    path.display(),
                    lines.find([&title])
                )
            };
            let (function, case) = read().with_context(place)?;
            cases.push((title, function, case));
        }
    }
    ensure!(
        !cases.is_empty(),
        "there is no case in {}/*.yaml",
        folder.display()
    );
    Ok(cases)
}

impl Case {
    /// The function that it tests, if the case makes sense.
    fn function<'a>(&self, manifest: &'a Manifest) -> Result<&'a Function> {
        let (kind, word, name) = match (&self.call, &self.state) {
            (Some(name), None) => {
                ensure!(
                    self.changes.is_none() && !self.watch,
                    "changes and watch are for a state"
                );
                match manifest.function(FunctionKind::Beacon, name) {
                    Some(_) => (FunctionKind::Beacon, "beacon", name),
                    None => (FunctionKind::Execution, "execution function", name),
                }
            }
            (None, Some(name)) => {
                ensure!(
                    self.returns.is_none(),
                    "returns is for a call: a state has changes"
                );
                ensure!(
                    self.args.contains("name"),
                    "a state needs a name under args"
                );
                (FunctionKind::State, "state", name)
            }
            _ => bail!("it must have either call or state"),
        };
        ensure!(
            self.fails.is_none() || self.returns.is_none() && self.changes.is_none(),
            "a case that fails has neither returns nor changes"
        );
        self.answers.iter().try_for_each(Answer::check)?;
        if let Some(path) = self
            .given
            .keys()
            .chain(self.leaves.keys())
            .find(|it| !it.starts_with('/'))
        {
            bail!("{path:?} is not an absolute path");
        }
        manifest
            .function(kind, name)
            .with_context(|| format!("the module has no {word} {name}"))
    }
}
