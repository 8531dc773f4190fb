//! Which hosts a run is aimed at.

use std::collections::BTreeSet;
use std::net::ToSocketAddrs;

use saltern_pattern::{Regex, fnmatch, is_glob, nearest};
use saltern_value::Value;

use super::{Roster, keys};
use crate::{Host, SettingError};

/// The first word of the command, and how it is read.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// A glob of names, `USER@NAME`, or a host that has no entry.
    Glob(&'a str),
    /// A regular expression that matches the start of a name.
    Pcre(&'a str),
    /// Names between commas or spaces.
    List(&'a str),
    /// One of the master's `ssh_list_nodegroups`.
    Nodegroup(&'a str),
}

impl Roster {
    /// The hosts that `target` names, in the roster's order. There is at least one.
    pub fn select(&mut self, target: Target<'_>) -> Result<Vec<Host>, SettingError> {
        let (hosts, text) = match target {
            Target::Glob(glob) => match self.those(|id| Ok(fnmatch(id, glob)))? {
                hosts if hosts.is_empty() => (self.single(glob)?.into_iter().collect(), glob),
                hosts => (hosts, glob),
            },
            Target::Pcre(pattern) => {
                let wrong =
                    |error| SettingError(format!("{pattern} is no regular expression: {error}"));
                let regex = Regex::new(pattern).map_err(wrong)?;
                let matches = |id: &str| Ok(regex.match_start(id).map_err(wrong)?.is_some());
                (self.those(matches)?, pattern)
            }
            Target::List(names) => (self.listed(&names.into())?, names),
            Target::Nodegroup(name) => {
                let names = self.groups.get(name).ok_or_else(|| {
                    SettingError(format!(
                        "the master's ssh_list_nodegroups has no group '{name}'"
                    ))
                })?;
                (self.listed(&names)?, name)
            }
        };
        match hosts.is_empty() {
            true => Err(self.no_match(text)),
            false => Ok(hosts),
        }
    }

    fn ids(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(id, _)| id.as_str())
    }

    fn those(
        &self,
        matches: impl Fn(&str) -> Result<bool, SettingError>,
    ) -> Result<Vec<Host>, SettingError> {
        let mut hosts = Vec::new();
        for (id, host) in &self.entries {
            if matches(id)? {
                hosts.push(host.clone()?);
            }
        }
        Ok(hosts)
    }

    fn listed(&mut self, names: &Value) -> Result<Vec<Host>, SettingError> {
        let lines: Vec<_> = names.one_or_many().iter().map(Value::to_str).collect();
        let words = lines
            .iter()
            .flat_map(|line| line.split([',', ' ', '\t', '\n']));
        let names: BTreeSet<_> = words.filter(|name| !name.is_empty()).collect();
        let hosts = self.those(|id| Ok(names.contains(id)))?;
        let found = hosts.iter().map(|host| host.id.as_str()).collect();
        let missing = names.difference(&found);
        (self.warnings)
            .extend(missing.map(|name| format!("{name} is not in the roster, so it is left out")));
        Ok(hosts)
    }

    /// `USER@NAME` for an entry, or a host that has none. As in Salt, that gets no `roster_defaults`.
    fn single(&self, target: &str) -> Result<Option<Host>, SettingError> {
        let wrong = |cause| SettingError(format!("{target}: {cause}"));
        let (user, name) = match target.rsplit_once('@') {
            Some((user, name)) => (Some(user), name),
            None => (None, target),
        };
        if is_glob(name) {
            return Ok(None);
        }
        let mut host = match self.those(|id| Ok(id == name))?.pop() {
            Some(host) => host,
            None => {
                let host = self.usual.clone().finish(name).map_err(wrong)?;
                // Beside a roster, a bare name that DNS does not know is taken for a slip.
                let is_meant = user.is_some() || self.entries.is_empty();
                if !is_meant && (name, 0).to_socket_addrs().is_err() {
                    return Ok(None);
                }
                host
            }
        };
        if let Some(user) = user.filter(|user| Some(*user) != host.user.as_deref()) {
            host.user =
                keys::user(&user.into()).map_err(|cause| wrong(format!("the user {cause}")))?;
            // The entry's password is another user's.
            host.passwd.clone_from(&self.usual.host.passwd);
        }
        Ok(Some(host))
    }

    fn no_match(&self, target: &str) -> SettingError {
        let advice = match nearest(target, self.ids(), 1..=2) {
            Some(meant) if !is_glob(target) => format!("Did you mean '{meant}'?"),
            _ if self.entries.is_empty() => {
                "It is empty or missing. To do without it, write USER@HOST".into()
            }
            _ => "-H lists its hosts. To reach another, write USER@HOST".into(),
        };
        let file = self.file.display();
        SettingError(format!(
            "No matching targets found in roster {file} for '{target}'. {advice}"
        ))
    }
}
