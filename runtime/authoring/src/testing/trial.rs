//! Running one case, and judging it. All paths here are in the scratch root.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::{Context, Result, bail, ensure};
use saltern_formats::yaml;
use saltern_minion::{Minion, Request};
use saltern_policy::{Capability, Function, FunctionKind};
use saltern_value::{Dict, Value, dict};

use super::answers::Story;
use super::case::Case;
use super::scratch::{OWN, Snapshot};
use crate::files;

/// The ID of the state under test.
const ID: &str = "case";

pub(super) struct Trial<'a> {
    pub(super) minion: &'a Minion,
    pub(super) function: &'a Function,
    pub(super) case: &'a Case,
    pub(super) uses: Sender<(Capability, String)>,
    pub(super) story: Arc<Story>,
}

/// What a state reported.
struct Outcome {
    result: Option<bool>,
    comment: String,
    changes: Dict,
}

/// The options of the minion that runs the cases.
pub(super) fn options() -> Dict {
    let root = |name: &str| dict! { "base" => vec![format!("{OWN}/{name}")] };
    dict! {
        "id" => "test",
        "file_client" => "local",
        "enable_fqdns_grains" => false,
        "cachedir" => format!("{OWN}/cache"),
        "pillar_roots" => root("pillar"),
    }
}

impl Trial<'_> {
    /// The error says how the module fell short.
    pub(super) fn run(&self) -> Result<()> {
        self.set_up()?;
        let outcome = match self.function.kind {
            FunctionKind::Execution | FunctionKind::Beacon => self.call(),
            FunctionKind::State => self.apply(),
        };
        self.story.check_asked().and(outcome)?;
        self.story.check_finished()?;
        for (path, wanted) in &self.case.leaves {
            match wanted {
                _ if path.ends_with('/') => {
                    ensure!(Path::new(path).is_dir(), "{path} is not a folder")
                }
                None => ensure!(
                    fs::symlink_metadata(path).is_err(),
                    "{path} should not exist"
                ),
                Some(wanted) => {
                    let found = fs::read(path).with_context(|| format!("cannot read {path}"))?;
                    let shown = String::from_utf8_lossy(&found);
                    ensure!(
                        found == wanted.as_bytes(),
                        "{path} holds {shown:?}, and not {wanted:?}"
                    );
                }
            }
        }
        Ok(())
    }

    fn set_up(&self) -> Result<()> {
        let own = Path::new(OWN);
        let dump = |data: &Dict| yaml::dump(&data.clone().into(), &Default::default());
        files::write(&own.join("grains"), dump(&self.case.grains)?)?;
        files::write(&own.join("pillar/top.sls"), "base: {'*': [case]}")?;
        files::write(
            &own.join("pillar/case.sls"),
            format!("#!yaml\n{}", dump(&self.case.pillar)?),
        )?;
        for (path, text) in &self.case.given {
            if path.ends_with('/') {
                fs::create_dir_all(path).with_context(|| format!("cannot make {path}"))?;
            } else {
                files::write(Path::new(path), text.as_deref().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn call(&self) -> Result<()> {
        let name = &self.function.name;
        let mut request = match (self.function.kind, name.strip_suffix(".beacon")) {
            (FunctionKind::Beacon, Some(beacon)) => Request::new("beacons.poll").arg(beacon),
            _ => Request::new(name),
        };
        request.kwargs = self.case.args.deep_copy();
        match self.send(request) {
            Err(error) => self.check_failure(&error.to_string()),
            Ok(value) => {
                ensure!(
                    self.case.fails.is_none(),
                    "it should have failed, and returned {}",
                    shown(&value)
                );
                self.case
                    .returns
                    .as_ref()
                    .map_or(Ok(()), |wanted| same("it returned", &value, wanted))
            }
        }
    }

    fn apply(&self) -> Result<()> {
        let before = Snapshot::take()?;
        let dry = self.state(true, self.case.watch)?;
        if let Some(path) = before.difference(&Snapshot::take()?) {
            bail!("test=True changed {}", path.display());
        }

        let first = self.state(false, self.case.watch)?;
        if first.result != Some(true) {
            return self.check_failure(&first.comment);
        }
        ensure!(
            self.case.fails.is_none(),
            "it should have failed, and said: {}",
            first.comment
        );
        let changes = Value::from(first.changes.clone());
        if let Some(wanted) = &self.case.changes {
            same("its changes are", &changes, wanted)?;
        }
        let after = Snapshot::take()?;
        if let Some(path) = before
            .difference(&after)
            .filter(|_| first.changes.is_empty())
        {
            bail!("it changed {}, and reported no changes", path.display());
        }

        ensure!(
            dry.result != Some(false),
            "test=True failed, though the real run did not: {}",
            dry.comment
        );
        let has_same_keys = dry.changes.len() == first.changes.len()
            && dry.changes.keys().all(|key| first.changes.contains(&key));
        ensure!(
            has_same_keys && dry.result.is_some() == first.changes.is_empty(),
            "test=True did not predict the run: it gave the result {} and the changes {}, and then the changes were {}",
            dry.result.map_or("None", |_| "True"),
            shown(&dry.changes.into()),
            shown(&changes)
        );

        let second = self.state(false, false)?;
        ensure!(
            second.result == Some(true),
            "a second run failed: {}",
            second.comment
        );
        ensure!(
            second.changes.is_empty(),
            "a second run reported changes: {}",
            shown(&second.changes.into())
        );
        match after.difference(&Snapshot::take()?) {
            Some(path) => bail!("a second run changed {}", path.display()),
            None => Ok(()),
        }
    }

    /// Applies the state through the engine, after a change that it watches if `watch`.
    fn state(&self, test: bool, watch: bool) -> Result<Outcome> {
        let mut items: Vec<Value> = self
            .case
            .args
            .deep_copy()
            .iter()
            .map(|pair| Dict::from_iter([pair]).into())
            .collect();
        let high = Dict::new();
        if watch {
            high.insert("watched", dict! { "test" => vec!["succeed_with_changes"] });
            items.push(dict! { "watch" => vec![dict! { "test" => "watched" }] }.into());
        }
        let (module, function) = self.function.name.split_once('.').unwrap_or_default();
        items.push(function.into());
        high.insert(ID, dict! { module => items });

        let results = self.send(Request::new("state.high").arg(high).kwarg("test", test))?;
        let mut all = results.as_dict().into_iter().flat_map(Dict::values);
        let own = all.find(|state| state.get("__id__").is_some_and(|id| id == ID));
        let own = own.with_context(|| format!("the state did not run: {results}"))?;
        let field = |name| own.get(name).unwrap_or_default();
        // Among the warnings is an argument that the state does not have.
        let warnings = field("warnings").items().unwrap_or_default();
        if let Some(stray) = warnings
            .iter()
            .find(|it| it.to_str().contains("invalid keyword argument"))
        {
            bail!("{stray}");
        }
        Ok(Outcome {
            result: field("result").as_bool(),
            comment: field("comment").to_string(),
            changes: field("changes").as_dict().cloned().unwrap_or_default(),
        })
    }

    fn send(&self, mut request: Request) -> Result<Value> {
        request.uses = Some(self.uses.clone());
        request.stand_in = Some(self.story.clone());
        // A test's pillar is its own, and it compares values.
        request.show_secrets = true;
        Ok(self.minion.call(request)?.value)
    }

    fn check_failure(&self, message: &str) -> Result<()> {
        match &self.case.fails {
            Some(wanted) if message.contains(wanted.as_str()) => Ok(()),
            Some(wanted) => bail!("it failed without saying {wanted:?}: {message}"),
            None => bail!("{message}"),
        }
    }
}

fn same(what: &str, found: &Value, wanted: &Value) -> Result<()> {
    ensure!(
        found == wanted,
        "{what} {}, and not {}",
        shown(found),
        shown(wanted)
    );
    Ok(())
}

fn shown(value: &Value) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| value.to_string())
}
