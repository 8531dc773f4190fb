//! Users and groups.

pub use crate::host::accounts::{
    Aging, Group, Options, Password, PasswordChange, Settings, User, add_group, add_user,
    change_password, change_user, find_group, find_password, find_user, list_groups, list_users,
    remove_group, remove_user, rename_user, set_gid, set_members,
};

impl Settings {
    /// Sets nothing.
    pub const NONE: Self = Self {
        uid: None,
        group: None,
        groups: None,
        gecos: None,
        home: None,
        shell: None,
    };
}

impl Options {
    /// These options, and `more` if `wanted`.
    #[must_use]
    pub fn with(self, more: Self, wanted: bool) -> Self {
        if wanted { self | more } else { self }
    }
}

impl Password {
    /// A date or a period, or -1 if it is not set.
    pub fn days(&self, aging: Aging) -> i64 {
        self.aging
            .iter()
            .find(|(own, _)| *own == aging)
            .map_or(-1, |(_, days)| *days)
    }
}
