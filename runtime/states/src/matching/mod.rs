//! Whether a target such as `G@os:Debian and web*` means this minion.

mod compound;
mod nested;

use std::net::IpAddr;
use std::str::FromStr;

use saltern_pattern::{Regex, fnmatch, parse_network};
use saltern_value::{Dict, Value};

use self::nested::Comparison;

/// The minion that a target is tried on. Nothing is asked for until a target needs it.
pub trait Candidate {
    /// Its ID.
    fn id(&self) -> &str;

    /// A dict with at least the grain `name`, if it has that; with every grain, for `*`.
    fn grains(&self, name: &str) -> Dict;

    /// Its pillar.
    fn pillar(&self) -> Dict;

    /// The `nodegroups` option.
    fn nodegroups(&self) -> Dict;
}

/// A way to read a target. It parses from Salt's names: `glob`, `grain_pcre` and so on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Matcher {
    /// A glob on the ID.
    Glob,
    /// A regular expression on the ID.
    Pcre,
    /// A list of IDs, or IDs between commas.
    List,
    /// `key:glob` on the grains.
    Grain,
    /// `key:regex` on the grains.
    GrainPcre,
    /// `key:glob` on the pillar.
    Pillar,
    /// `key:regex` on the pillar.
    PillarPcre,
    /// `key:text` on the pillar.
    PillarExact,
    /// An address or a network.
    Ipcidr,
    /// Other targets, joined by `and`, `or` and `not`.
    Compound,
    /// The name of a node group.
    Nodegroup,
    /// `key:glob` on the store of Salt's `data` module. There is none, so it matches nothing.
    Data,
}

const NAMES: [(&str, Matcher); 12] = [
    ("glob", Matcher::Glob),
    ("pcre", Matcher::Pcre),
    ("list", Matcher::List),
    ("grain", Matcher::Grain),
    ("grain_pcre", Matcher::GrainPcre),
    ("pillar", Matcher::Pillar),
    ("pillar_pcre", Matcher::PillarPcre),
    ("pillar_exact", Matcher::PillarExact),
    ("ipcidr", Matcher::Ipcidr),
    ("compound", Matcher::Compound),
    ("nodegroup", Matcher::Nodegroup),
    ("data", Matcher::Data),
];

/// A target that means nothing. Salt logs these, and matches no minion.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// No matcher has this name.
    #[error("There is no matcher '{0}'. Use one of: {names}", names = NAMES.map(|(name, _)| name).join(", "))]
    UnknownMatcher(String),
    /// The target is not written as its matcher needs.
    #[error("The target '{target}' is not valid: {reason}")]
    Invalid {
        /// The target, or the word of it that is wrong.
        target: String,
        /// What is wrong.
        reason: String,
    },
}

fn invalid(target: &str, reason: impl ToString) -> TargetError {
    TargetError::Invalid {
        target: target.to_owned(),
        reason: reason.to_string(),
    }
}

impl FromStr for Matcher {
    type Err = TargetError;

    fn from_str(name: &str) -> Result<Self, TargetError> {
        let known = NAMES.iter().find(|(known, _)| *known == name);
        known
            .map(|(_, matcher)| *matcher)
            .ok_or_else(|| TargetError::UnknownMatcher(name.into()))
    }
}

impl Matcher {
    /// Whether `target` means `minion`. `delimiter` parts the keys of a grain or pillar; Salt's
    /// default is `:`. Only `list` and `compound` take a list as their target.
    pub fn matches(
        self,
        target: &Value,
        delimiter: &str,
        minion: &dyn Candidate,
    ) -> Result<bool, TargetError> {
        let text = &*target.to_str();
        let grains = || minion.grains(text.split(delimiter).next().unwrap_or(text));
        let within = |data, comparison| nested::matches(data, text, delimiter, comparison);
        match self {
            Self::Glob => Ok(fnmatch(minion.id(), text)),
            Self::Pcre => starts_with_regex(minion.id(), text),
            Self::List => Ok(match target.items() {
                Some(ids) => ids.iter().any(|id| &*id.to_str() == minion.id()),
                None => text.split(',').any(|id| id == minion.id()),
            }),
            Self::Grain => within(grains(), Comparison::Glob),
            Self::GrainPcre => within(grains(), Comparison::Regex),
            Self::Pillar => within(minion.pillar(), Comparison::Glob),
            Self::PillarPcre => within(minion.pillar(), Comparison::Regex),
            Self::PillarExact => within(minion.pillar(), Comparison::Exact),
            Self::Ipcidr => has_address_in(minion, text),
            Self::Compound => compound::matches(target, minion),
            Self::Nodegroup => compound::matches(&vec![format!("N@{text}")].into(), minion),
            Self::Data if text.contains(':') => Ok(false),
            Self::Data => Err(invalid(text, "write it as key:value")),
        }
    }
}

fn starts_with_regex(text: &str, pattern: &str) -> Result<bool, TargetError> {
    let found = Regex::new(pattern).and_then(|regex| regex.match_start(text));
    Ok(found.map_err(|error| invalid(pattern, error))?.is_some())
}

fn has_address_in(minion: &dyn Candidate, target: &str) -> Result<bool, TargetError> {
    let network =
        parse_network(target).ok_or_else(|| invalid(target, "it is no address or network"))?;
    if network != network.trunc() {
        return Err(invalid(
            target,
            format!("it has host bits set; the network is {}", network.trunc()),
        ));
    }
    let grain = if network.addr().is_ipv4() {
        "ipv4"
    } else {
        "ipv6"
    };
    let addresses = minion
        .grains(grain)
        .get(grain)
        .unwrap_or_default()
        .one_or_many();
    let mut addresses = addresses
        .iter()
        .filter_map(|item| item.as_str()?.parse::<IpAddr>().ok());
    Ok(addresses.any(|address| network.contains(&address)))
}
