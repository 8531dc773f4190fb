//! Whom a program runs as.

use std::ffi::CString;
use std::io;

use nix::unistd::{Gid, Uid, User, getgrouplist};

/// A user, with the groups to take on.
#[derive(Clone)]
pub(super) struct Identity {
    pub user: User,
    pub gid: Gid,
    pub groups: Vec<Gid>,
}

impl Identity {
    /// Looks up `user` and `group`. With neither, the program stays who the host is.
    pub fn find(user: Option<&str>, group: Option<&str>) -> io::Result<Option<Self>> {
        let missing =
            |kind, name: &str| io::Error::other(format!("{kind} '{name}' is not available"));
        let user = match (user, group) {
            (None, None) => return Ok(None),
            (Some(name), _) => User::from_name(name)?.ok_or_else(|| missing("User", name))?,
            (None, _) => User::from_uid(Uid::effective())?
                .ok_or_else(|| missing("User", &Uid::effective().to_string()))?,
        };
        let gid = match group {
            Some(name) => {
                let group = crate::users::group_named(name);
                Gid::from_raw(group.ok_or_else(|| missing("Group", name))?.gid)
            }
            None => user.gid,
        };
        let groups = getgrouplist(&CString::new(user.name.as_str())?, user.gid)?;
        Ok(Some(Self { user, gid, groups }))
    }

    /// Whether the host has to, and may try to, change its IDs. A normal user who names themself
    /// could not even set their own groups.
    pub fn is_a_change(&self) -> bool {
        Uid::effective().is_root()
            || self.user.uid != Uid::effective()
            || self.gid != Gid::effective()
    }
}
