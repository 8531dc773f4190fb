//! A case's `parity.yaml`. `docs/contributing.md` describes the keys.

use std::path::Path;

use anyhow::{Context, ensure};
use libyaml_safer::{Document, NodeData, Parser, ScalarStyle};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::{Need, Program, Result, read_optional};

pub const FILE: &str = "parity.yaml";

/// Only what bears on Salt's record is serialized, since that is the cache's key.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub debian: bool,
    pub systemd: bool,
    pub root: bool,
    pub packages: Vec<String>,
    salt3006: bool,
    pub http: bool,
    pub fails_to_compile: bool,
    pub paths: Vec<String>,
    #[serde(skip_serializing)]
    pub python: bool,
    #[serde(skip_serializing)]
    pub also: Vec<Extra>,
    #[serde(skip_serializing)]
    pub ignore: Vec<String>,
    #[serde(skip_serializing)]
    pub ignore_contents: Vec<String>,
    #[serde(skip_serializing)]
    pub differences: Vec<Expected>,
}

/// A part of a state's result that is compared only on request.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Extra {
    Changes,
    Comment,
    Order,
}

/// A difference that is meant, and must occur.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    /// A pattern for the headings of the report.
    pub at: String,
    pub reason: String,
}

impl Settings {
    pub fn read(case: &Path) -> Result<Self> {
        let path = case.join(FILE);
        let text = read_optional(&path)?.unwrap_or_default();
        Self::parse(&text).with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser::new();
        parser.set_input(text.as_bytes());
        let settings = match to_json(&Document::load(&mut parser)?, 1) {
            Value::Null => Self::default(),
            json => serde_json::from_value(json)?,
        };
        ensure!(
            settings.debian
                || !settings.systemd && settings.packages.is_empty() && settings.paths.is_empty(),
            "`systemd`, `packages` and `paths` need `debian: true`"
        );
        ensure!(
            !(settings.systemd && settings.http),
            "under systemd there is no network for `http`"
        );
        Ok(settings)
    }

    pub fn salt(&self) -> Program {
        if self.salt3006 {
            Program::Salt3006
        } else {
            Program::Salt
        }
    }

    pub fn needs(&self) -> Vec<Need> {
        let needs = [
            (!self.salt3006, Need::Salt),
            (self.salt3006, Need::Salt3006),
            (self.python, Need::Python),
            (self.root, Need::Root),
            (self.debian, Need::Debian),
        ];
        let needed = needs.into_iter().filter(|(needed, _)| *needed);
        needed.map(|(_, need)| need).collect()
    }
}

/// Reads YAML without the reader under test. The only scalars are flags and text.
fn to_json(document: &Document, node: i32) -> Value {
    let child = |node| to_json(document, node);
    match document.get_node(node).map(|node| &node.data) {
        Some(NodeData::Scalar { value, style }) => match value.parse() {
            Ok(flag) if *style == ScalarStyle::Plain => Value::Bool(flag),
            _ => value.as_str().into(),
        },
        Some(NodeData::Sequence { items, .. }) => items.iter().copied().map(child).collect(),
        Some(NodeData::Mapping { pairs, .. }) => {
            let key = |node| child(node).as_str().unwrap_or_default().to_owned();
            let entries = pairs.iter().map(|pair| (key(pair.key), child(pair.value)));
            entries.collect()
        }
        _ => Value::Null,
    }
}
