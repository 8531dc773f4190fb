//! What a module says of itself: its functions, their parameters and their needs.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::Capability;
use crate::needs::Shape;

/// The version of the manifest format that this host reads.
const FORMAT: u32 = 1;

/// A module's manifest, as `docs/manifest.md` describes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of the format.
    pub format: u32,
    /// The module's name, by which the policy knows it.
    pub name: String,
    /// The module's own version.
    pub version: String,
    /// What the module is for.
    #[serde(default)]
    pub doc: String,
    /// What it offers.
    pub functions: Vec<Function>,
}

/// One execution function, state function or beacon.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Function {
    /// Its full name, such as `file.managed`.
    pub name: String,
    /// Whether it is called, applied or polled.
    pub kind: FunctionKind,
    /// What it does.
    #[serde(default)]
    pub doc: String,
    /// Whether the state reacts to `watch` and `listen`.
    #[serde(default)]
    pub watch: bool,
    /// Whether it has no needs, and any module may call it with no need or entry for that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pure: bool,
    /// Its parameters, in order.
    #[serde(default)]
    pub params: Vec<Param>,
    /// What it asks to be allowed.
    #[serde(default)]
    pub needs: Vec<Need>,
}

/// The kinds of function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FunctionKind {
    /// Called from the command line, a template or another module.
    Execution,
    /// Applied by the state engine.
    State,
    /// Polled by the daemon. It is named `NAME.beacon`.
    Beacon,
}

/// One parameter of a [`Function`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Param {
    /// Its name.
    pub name: String,
    /// Its type, for people to read.
    #[serde(default, rename = "type")]
    pub type_name: String,
    /// What it means.
    #[serde(default)]
    pub doc: String,
    /// Whether the caller must give it.
    #[serde(default)]
    pub required: bool,
    /// What the module takes when the caller gives nothing. Templates bind to it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<serde_json::Value>,
    /// Which arguments it takes.
    #[serde(default)]
    pub kind: ParamKind,
    /// Other names that the caller may use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
}

/// Which arguments a [`Param`] takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ParamKind {
    /// One, by position or by name. After a variadic parameter, by name only.
    #[default]
    Positional,
    /// The remaining positional ones, as a list.
    Variadic,
    /// The remaining named ones, as a map.
    Rest,
}

/// A capability that a [`Function`] asks for, and on what.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "WrittenNeed", into = "WrittenNeed")]
pub struct Need {
    written: WrittenNeed,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenNeed {
    can: Capability,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    on: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    when: Option<String>,
}

impl Need {
    /// The capability.
    pub fn capability(&self) -> Capability {
        self.written.can
    }

    /// The templates of its objects, as written. For a program, they are one argument list.
    pub fn templates(&self) -> &[String] {
        &self.written.on
    }

    /// The argument that must be true for the need to count.
    pub fn when(&self) -> Option<&str> {
        self.written.when.as_deref()
    }
}

impl TryFrom<WrittenNeed> for Need {
    type Error = String;

    fn try_from(written: WrittenNeed) -> Result<Self, String> {
        Ok(Self {
            shape: Shape::parse(written.can, &written.on)?,
            written,
        })
    }
}

impl From<Need> for WrittenNeed {
    fn from(need: Need) -> Self {
        need.written
    }
}

/// Why a manifest was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestError {
    /// It is not JSON of the right shape.
    #[error("the manifest is not valid: {0}")]
    Syntax(#[from] serde_json::Error),
    /// It is written in another version of the format.
    #[error("the manifest has format {0}, and this Saltern reads format {FORMAT}")]
    Format(u32),
    /// It contradicts itself.
    #[error("the manifest is not valid: {place} {problem}")]
    Invalid {
        /// The module or function at fault.
        place: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Manifest {
    /// Reads and validates the JSON of a `saltern:manifest` section.
    pub fn parse(json: &[u8]) -> Result<Self, ManifestError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        match serde_json::from_slice::<Self>(json) {
            Ok(manifest) => manifest.validate().map(|()| manifest),
            // A later format may have keys that this one lacks, and its number explains them better.
            Err(error) => match serde_json::from_slice(json) {
                Ok(Versioned { format }) if format != FORMAT => Err(ManifestError::Format(format)),
                _ => Err(error.into()),
            },
        }
    }

    /// Checks what deserializing alone does not: names are sound and unique, and templates name real
    /// parameters.
    pub fn validate(&self) -> Result<(), ManifestError> {
        let invalid = |place: String, problem: String| ManifestError::Invalid { place, problem };
        if self.format != FORMAT {
            return Err(ManifestError::Format(self.format));
        }
        if !is_name(&self.name) {
            let problem = "must be named with letters, digits, _ and -";
            return Err(invalid(format!("module {:?}", self.name), problem.into()));
        }
        let mut seen = HashSet::new();
        for function in &self.functions {
            // A beacon is reached through the same export as an execution function.
            let unique = seen.insert((function.kind == FunctionKind::State, &function.name));
            let verdict = if unique {
                function.validate()
            } else {
                Err("is listed twice".into())
            };
            verdict.map_err(|problem| invalid(format!("function {:?}", function.name), problem))?;
        }
        Ok(())
    }

    /// The function of this kind and full name.
    pub fn function(&self, kind: FunctionKind, name: &str) -> Option<&Function> {
        self.functions
            .iter()
            .find(|function| function.kind == kind && function.name == name)
    }
}

impl Param {
    /// An optional parameter, of which nothing more is said.
    pub fn new(name: impl Into<String>, kind: ParamKind) -> Self {
        Self {
            name: name.into(),
            type_name: String::new(),
            doc: String::new(),
            required: false,
            default: None,
            kind,
            aliases: Vec::new(),
        }
    }
}

impl Function {
    /// A function with no parameters and no needs, for code that has no manifest.
    pub fn new(name: impl Into<String>, kind: FunctionKind) -> Self {
        Self {
            name: name.into(),
            kind,
            doc: String::new(),
            watch: false,
            pure: false,
            params: Vec::new(),
            needs: Vec::new(),
        }
    }

    pub(crate) fn param_of_kind(&self, kind: ParamKind) -> Option<&Param> {
        self.params.iter().find(|param| param.kind == kind)
    }

    fn validate(&self) -> Result<(), String> {
        if !self
            .name
            .split_once('.')
            .is_some_and(|(module, name)| is_name(module) && is_name(name))
        {
            return Err("must be named as module.function".into());
        }
        if self.kind == FunctionKind::Beacon && !self.name.ends_with(".beacon") {
            return Err("is a beacon, and must be named as NAME.beacon".into());
        }
        if self.watch && self.kind != FunctionKind::State {
            return Err("has watch, which is for states".into());
        }
        if self.pure && (self.kind != FunctionKind::Execution || !self.needs.is_empty()) {
            return Err("is pure, which is for execution functions that need nothing".into());
        }
        let mut names = HashSet::new();
        for name in self
            .params
            .iter()
            .flat_map(|param| param.aliases.iter().chain([&param.name]))
        {
            if !names.insert(name) {
                return Err(format!("has two parameters called {name}"));
            }
        }
        for (kind, word) in [(ParamKind::Variadic, "variadic"), (ParamKind::Rest, "rest")] {
            if self
                .params
                .iter()
                .filter(|param| param.kind == kind)
                .count()
                > 1
            {
                return Err(format!("has more than one {word} parameter"));
            }
        }
        let open = self.param_of_kind(ParamKind::Rest).is_some();
        for name in self.needs.iter().flat_map(|need| {
            need.shape.arguments().chain(
                need.when()
                    .map(|name| name.strip_prefix('!').unwrap_or(name)),
            )
        }) {
            let aliased = self
                .params
                .iter()
                .find(|param| param.aliases.iter().any(|alias| alias == name));
            if let Some(param) = aliased {
                return Err(format!(
                    "has a need that names the alias {name}: use {}",
                    param.name
                ));
            }
            if !open && !self.params.iter().any(|param| param.name == name) {
                return Err(format!(
                    "has a need that names {name}, which is not one of its parameters"
                ));
            }
        }
        Ok(())
    }
}

/// Whether a module, a function or a library may be called this.
pub fn is_name(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}
