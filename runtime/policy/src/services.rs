//! What may be done to a service, and the names that mean the same one.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::bounds::{Entry, Key};
use crate::capability::Kind;
use crate::denial::{yaml_list, yaml_scalar};
use crate::{Capability, Denial, Grant, Policy, Reason, Request, Tenant};

const UNIT_TYPES: [&str; 11] = [
    "automount",
    "device",
    "mount",
    "path",
    "scope",
    "service",
    "slice",
    "socket",
    "swap",
    "target",
    "timer",
];

/// Something that an entry of `services` may allow. None implies another, but all imply `status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is systemctl's command of that name")]
pub enum Verb {
    Status,
    Reload,
    Start,
    Restart,
    Stop,
    Enable,
    Disable,
    Mask,
    Unmask,
}

impl Verb {
    /// Every verb.
    pub const ALL: [Self; 9] = [
        Self::Status,
        Self::Reload,
        Self::Start,
        Self::Restart,
        Self::Stop,
        Self::Enable,
        Self::Disable,
        Self::Mask,
        Self::Unmask,
    ];

    /// Its name in the policy.
    pub fn name(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::Reload => "reload",
            Self::Start => "start",
            Self::Restart => "restart",
            Self::Stop => "stop",
            Self::Enable => "enable",
            Self::Disable => "disable",
            Self::Mask => "mask",
            Self::Unmask => "unmask",
        }
    }

    /// The verb with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|verb| verb.name() == name)
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

fn has_unit_type(name: &str) -> bool {
    (name.rsplit_once('.')).is_some_and(|(_, ending)| UNIT_TYPES.contains(&ending))
}

/// The unit that systemd means by `name`: `nginx.service` for `nginx`.
pub fn unit_name(name: &str) -> String {
    match has_unit_type(name) {
        true => name.to_owned(),
        false => format!("{name}.service"),
    }
}

/// The shortest name for the same unit.
pub(crate) fn short_name(name: &str) -> &str {
    let stem = name.strip_suffix(".service");
    stem.filter(|stem| !has_unit_type(stem)).unwrap_or(name)
}

/// An item of `services` with `verbs`, as YAML.
pub(crate) fn yaml_item(name: &str, verbs: &BTreeSet<Verb>) -> String {
    let verbs = yaml_list(verbs.iter().map(|verb| verb.name()));
    format!("{{{}: {verbs}}}", yaml_scalar(name))
}

impl Entry {
    /// Whether it is for the service `name`, with `.service` or without.
    pub fn names_service(&self, name: &str) -> bool {
        let matches = |name: &str| self.pattern.matches(Kind::Name, name.as_bytes());
        matches(short_name(name)) || matches(&unit_name(name))
    }

    /// Whether it allows `verb` on the services that it names.
    pub fn has_verb(&self, verb: Verb) -> bool {
        verb == Verb::Status || (self.verbs.as_ref()).is_none_or(|verbs| verbs.contains(&verb))
    }

    /// Whether it allows nothing but `status`.
    pub(crate) fn only_asks(&self) -> bool {
        (self.verbs.as_ref()).is_some_and(|verbs| verbs.iter().all(|verb| *verb == Verb::Status))
    }

    /// A request to control a service that names no verb is for all of them.
    pub(crate) fn has_verb_of(&self, request: &Request<'_>) -> bool {
        match (request.capability, request.verb) {
            (Capability::Service, Some(verb)) => self.has_verb(verb),
            (Capability::Service, None) => Verb::ALL.into_iter().all(|verb| self.has_verb(verb)),
            _ => true,
        }
    }
}

impl Grant {
    /// Decides `request`, whose object is the real name of a service that was asked for as `alias`. A part
    /// of the policy that has entries for the real name is held to their verbs, whatever it allows for the alias.
    pub fn check_alias(&self, alias: &str, request: &Request<'_>) -> Result<(), Box<Denial>> {
        let asking = Request {
            capability: Capability::ServiceStatus,
            ..*request
        };
        let mut sections = self.sections();
        let Some(section) = sections.find(|it| it.allows(&asking) && !it.allows(request)) else {
            return Ok(());
        };
        let (rule, remedy) = section.explain(request);
        let rule = format!("{alias} is another name for it, and {rule}");
        Err(self.deny(request, Reason::Bounds, rule).with_remedy(remedy))
    }
}

impl Policy {
    /// Whether any entry of `services` names verbs.
    pub fn limits_verbs(&self) -> bool {
        let modules = self.modules.written.values().map(|module| &module.bounds);
        let all = modules.chain(self.delegated()).chain([&self.bounds]);
        (all.flat_map(|bounds| bounds.list(Key::Services))).any(|entry| entry.verbs.is_some())
    }

    /// The tenants whose `write` covers `path`.
    pub fn writers_of<'a>(&'a self, path: &Path) -> impl Iterator<Item = (&'a str, &'a Tenant)> {
        (self.tenants()).filter(move |(_, tenant)| tenant.bounds.covers(Key::Write, path))
    }
}
