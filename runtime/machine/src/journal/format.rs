//! The lines of a journal file.

use std::time::{SystemTime, UNIX_EPOCH};

use saltern_policy::{Capability, Use};
use serde::{Deserialize, Serialize};

use super::atomic::Span;
use super::brief::Also;
use super::reactions::Trigger;
use super::{Left, Requester, Step};

/// The version of the format that is written. Each earlier one is read as this one with fields left out.
pub(super) const FORMAT: u32 = 2;

/// The first line: which job this is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Header {
    /// The version of the format.
    pub format: u32,
    /// The job's ID.
    pub jid: String,
    /// The function that it ran.
    pub function: String,
    /// The tenant that it acted as.
    pub tenant: Option<String>,
    /// The action that it applied for a tenant, with the minion's own authority.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<super::Commission>,
    /// When it began, in Unix milliseconds.
    pub started: u64,
    /// A number above that of each earlier job in the same journal, whatever the clock did.
    #[serde(default)]
    pub order: u64,
    /// Who asked for it. Format 1 does not tell.
    #[serde(default)]
    pub by: Option<Requester>,
    /// The digest of the policy that it ran under, if that came from files.
    #[serde(default)]
    pub policy: Option<String>,
}

/// Who did what, or asked to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Action {
    /// When, in Unix milliseconds.
    pub time: u64,
    /// The module, or `None` for the job's own templates and conditions.
    pub module: Option<String>,
    /// The digest of the module's component.
    pub digest: Option<String>,
    /// The library that is that module, or else the nearest among its callers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// The ID of the state.
    pub state: Option<String>,
    /// The kind of access.
    pub capability: Capability,
    /// What it acted on, with secrets masked.
    pub object: String,
    /// What a service was denied. What was done to one is the outcome's `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verb: Option<saltern_policy::Verb>,
    /// Whether it is a program that only ran as a condition, such as an `unless`, and so is no change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub condition: bool,
    /// The job's replacement that it is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement: Option<u64>,
    /// The script that it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<Script>,
}

impl Action {
    /// Its object, or the script that stands for one.
    pub fn subject(&self) -> String {
        match &self.script {
            Some(Script {
                source: Some(source),
                digest,
            }) => format!("{source} {digest}"),
            Some(script) => script.digest.clone(),
            None => self.object.clone(),
        }
    }
}

/// Which script it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Script {
    /// Where it was fetched from, unless it was an argument or a module made it.
    pub source: Option<String>,
    /// `sha256:` and the digest of the bytes that ran, after any template.
    pub digest: String,
}

/// How a change ended. Secrets are masked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// What was there before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// What was there afterwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Every line after the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Event {
    /// The job's arguments, which wait until the secrets among them are known.
    Arguments(Vec<String>),
    /// A change is about to be made.
    Begin {
        number: u64,
        action: Action,
        /// The numbers of the state that makes it and of those that it is nested in, outermost first.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        lineage: Vec<u64>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        steps: Vec<Step>,
    },
    /// One more file is about to be removed.
    Also(Also),
    /// The change with this number is over.
    End {
        number: u64,
        outcome: Outcome,
        /// What the steps turned out to be, where a program made the change.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        steps: Option<Vec<Step>>,
        /// One for each step.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        left: Vec<Left>,
    },
    /// The changes of this replacement stand. Those of any other are taken back.
    Committed { replacement: u64 },
    /// The changes of some states are about to set another off.
    Trigger(Trigger),
    /// An atomic run is about to change its first file.
    Atomic(Span),
    /// The changes of this atomic run stand, or have been rolled back.
    Settled { atomic: u64 },
    /// A request was refused, or would have been.
    Denied {
        action: Action,
        rule: String,
        waived: bool,
    },
    /// For this reason, the job's tenant or its third parties get nothing more.
    Barred(String),
    /// The job ran to its end.
    Finished { time: u64, used: Vec<Use> },
}

/// The time in Unix milliseconds.
pub(crate) fn now() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as u64)
}
