//! Modes and owners: as a state asks for them, and how a file differs from that.

use super::{Attributes, Kind, Metadata, find_group, find_user};
use crate::{Args, Map, Mode, Result, Value, bail, context};

/// The `user` and `group` arguments of a state.
#[derive(Args, Clone, Debug, Default)]
#[non_exhaustive]
pub struct Owner {
    /// The user that owns it, by name or number.
    pub user: Option<String>,
    /// The group that owns it, by name or number.
    pub group: Option<String>,
}

impl Owner {
    /// This owner with a mode. An empty name counts as none.
    pub fn with_mode(&self, mode: Option<Mode>) -> Attributes {
        let given = |name: &Option<String>| name.clone().filter(|name| !name.is_empty());
        Attributes {
            mode: mode.map(|mode| mode.0),
            user: given(&self.user),
            group: given(&self.group),
        }
    }
}

impl Default for Attributes {
    fn default() -> Self {
        Self::UNCHANGED
    }
}

impl Attributes {
    /// Leaves the mode and owner as they are, or to the host.
    pub const UNCHANGED: Self = Self {
        mode: None,
        user: None,
        group: None,
    };

    /// The mode and owner that something has, to give to something else.
    pub fn of(found: &Metadata) -> Self {
        Self {
            mode: Some(found.mode),
            user: Some(found.uid.to_string()),
            group: Some(found.gid.to_string()),
        }
    }

    /// Whether nothing is asked for.
    pub fn is_empty(&self) -> bool {
        self.mode.is_none() && self.user.is_none() && self.group.is_none()
    }

    /// The same owner with another mode.
    pub fn with_mode(&self, mode: Option<u32>) -> Self {
        Self {
            mode,
            ..self.clone()
        }
    }

    /// What the folders above such a file get: whoever has any right to the file may enter them.
    pub fn for_parents(&self) -> Self {
        let searchable = |mode: u32| {
            [0o700, 0o070, 0o007].map(|class| mode & class).map(|bits| {
                if bits == 0 {
                    0
                } else {
                    bits | (1 << (bits.ilog2() / 3 * 3))
                }
            })
        };
        self.with_mode(self.mode.map(|mode| searchable(mode).iter().sum()))
    }

    /// Salt's `changes` for bringing `found` to these attributes. A link has no mode.
    pub fn changes(&self, found: &Metadata) -> Map {
        let differs = |wanted: &str, name: &Option<String>, id: u32| {
            name.as_deref() != Some(wanted) && wanted.parse() != Ok(id)
        };
        let mut changes = self.owner_changes(
            |user| differs(user, &found.user, found.uid),
            |group| differs(group, &found.group, found.gid),
        );
        if let Some(mode) = self
            .mode
            .filter(|mode| *mode != found.mode && found.kind != Kind::Symlink)
        {
            changes.insert("mode".into(), Mode(mode).to_string().into());
        }
        changes
    }

    /// Salt's `changes` for giving something new to this owner, instead of the minion's user.
    pub fn changes_for_new(&self) -> Map {
        let me = || find_user(&context::current().uid.to_string());
        self.owner_changes(
            |user| find_user(user).map(|user| user.uid) != me().map(|me| me.uid),
            |group| find_group(group).map(|group| group.gid) != me().map(|me| me.gid),
        )
    }

    /// Fails if the user or group does not exist, except in a dry run: an earlier state may add it.
    pub fn check_owner(&self) -> Result<()> {
        let named = |name: &&str| name.parse::<u32>().is_err();
        let user = self
            .user
            .as_deref()
            .filter(named)
            .filter(|user| find_user(user).is_none());
        let group = self
            .group
            .as_deref()
            .filter(named)
            .filter(|group| find_group(group).is_none());
        if user.or(group).is_none() || context::is_test() {
            return Ok(());
        }
        let user = user.map(|user| format!("User {user} is not available "));
        let group = group.map(|group| format!("Group {group} is not available"));
        bail!("{}{}", user.unwrap_or_default(), group.unwrap_or_default())
    }

    fn owner_changes(
        &self,
        user_differs: impl Fn(&str) -> bool,
        group_differs: impl Fn(&str) -> bool,
    ) -> Map {
        let user = self.user.as_deref().filter(|user| user_differs(user));
        let group = self.group.as_deref().filter(|group| group_differs(group));
        let shown = |name: &str| {
            name.parse::<u32>()
                .map_or_else(|_| name.into(), Value::from)
        };
        let entries = [("user", user), ("group", group)].into_iter();
        entries
            .filter_map(|(key, name)| Some((key.to_owned(), shown(name?))))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_are_searchable_and_no_wider() {
        for (file, folder) in [(0o640, 0o750), (0o4604, 0o705), (0o020, 0o030), (0, 0)] {
            assert_eq!(
                Attributes::UNCHANGED
                    .with_mode(Some(file))
                    .for_parents()
                    .mode,
                Some(folder)
            );
        }
    }
}
