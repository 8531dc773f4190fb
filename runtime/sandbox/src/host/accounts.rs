//! `wit/accounts.wit`.

use saltern_machine::accounts::{self, Aging, Options, PasswordChange, Settings};
use saltern_machine::file::path_to_text;
use saltern_machine::users::Group;

use super::{Host, Result, each};
use crate::bindings::wit::accounts as wit;

impl wit::Host for Host {
    fn find_user(&mut self, name: String) -> Result<Option<wit::User>> {
        Ok(
            accounts::find_user(&self.call, &name)?.map(|user| wit::User {
                home: path_to_text(&user.home),
                shell: path_to_text(&user.shell),
                name: user.name,
                uid: user.uid,
                gid: user.gid,
                gecos: user.gecos,
                groups: user.groups,
            }),
        )
    }

    fn list_users(&mut self) -> Result<Vec<String>> {
        Ok(accounts::list_users(&self.call)?)
    }

    fn find_group(&mut self, name: String) -> Result<Option<wit::Group>> {
        Ok(accounts::find_group(&self.call, &name)?.map(Into::into))
    }

    fn list_groups(&mut self) -> Result<Vec<wit::Group>> {
        Ok(each(accounts::list_groups(&self.call)?))
    }

    fn find_password(&mut self, name: String) -> Result<Option<wit::Password>> {
        Ok(
            accounts::find_password(&self.call, &name)?.map(|password| wit::Password {
                aging: password
                    .aging
                    .iter()
                    .map(|(aging, days)| ((*aging).into(), *days))
                    .collect(),
                hash: password.hash,
            }),
        )
    }

    fn add_user(
        &mut self,
        name: String,
        settings: wit::Settings,
        options: wit::Options,
    ) -> Result<()> {
        Ok(accounts::add_user(
            &self.call,
            &name,
            &settings.into(),
            options.into(),
        )?)
    }

    fn change_user(
        &mut self,
        name: String,
        settings: wit::Settings,
        options: wit::Options,
    ) -> Result<()> {
        Ok(accounts::change_user(
            &self.call,
            &name,
            &settings.into(),
            options.into(),
        )?)
    }

    fn rename_user(&mut self, name: String, new_name: String) -> Result<()> {
        Ok(accounts::rename_user(&self.call, &name, &new_name)?)
    }

    fn change_password(&mut self, name: String, change: wit::PasswordChange) -> Result<()> {
        let change = match change {
            wit::PasswordChange::Hash(hash) => PasswordChange::Hash(hash),
            wit::PasswordChange::Empty => PasswordChange::Empty,
            wit::PasswordChange::Lock => PasswordChange::Lock,
            wit::PasswordChange::Unlock => PasswordChange::Unlock,
            wit::PasswordChange::Aging((aging, days)) => PasswordChange::Aging(aging.into(), days),
        };
        Ok(accounts::change_password(&self.call, &name, &change)?)
    }

    fn remove_user(&mut self, name: String, options: wit::Options) -> Result<()> {
        Ok(accounts::remove_user(&self.call, &name, options.into())?)
    }

    fn add_group(&mut self, name: String, gid: Option<u32>, options: wit::Options) -> Result<()> {
        Ok(accounts::add_group(&self.call, &name, gid, options.into())?)
    }

    fn set_gid(&mut self, name: String, gid: u32, options: wit::Options) -> Result<()> {
        Ok(accounts::set_gid(&self.call, &name, gid, options.into())?)
    }

    fn set_members(&mut self, name: String, members: Vec<String>) -> Result<()> {
        Ok(accounts::set_members(&self.call, &name, &members)?)
    }

    fn remove_group(&mut self, name: String) -> Result<()> {
        Ok(accounts::remove_group(&self.call, &name)?)
    }
}

same_variants!(Aging => wit::Aging: Changed, Minimum, Maximum, Warning, Inactive, Expires);
same_variants!(wit::Aging => Aging: Changed, Minimum, Maximum, Warning, Inactive, Expires);
same_fields!(wit::Settings => Settings: uid, group, groups, gecos, home, shell);

impl From<Group> for wit::Group {
    fn from(
        Group {
            name, gid, members, ..
        }: Group,
    ) -> Self {
        Self { name, gid, members }
    }
}

impl From<wit::Options> for Options {
    fn from(options: wit::Options) -> Self {
        let either = options.intersects(wit::Options::OWN_GROUP | wit::Options::NO_OWN_GROUP);
        Self {
            system: options.contains(wit::Options::SYSTEM),
            non_unique: options.contains(wit::Options::NON_UNIQUE),
            home: options.contains(wit::Options::HOME),
            own_group: either.then_some(options.contains(wit::Options::OWN_GROUP)),
            no_log_init: options.contains(wit::Options::NO_LOG_INIT),
            force: options.contains(wit::Options::FORCE),
        }
    }
}
