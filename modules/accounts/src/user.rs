//! The execution functions of `user`, and `user.absent`.

use saltern_sdk::accounts::{self, Options, Settings, User};
use saltern_sdk::{Args, Error, Map, Outcome, Result, Value, context, function, json, state};

use crate::gecos::{self, Gecos};
use crate::system::{LOCAL, USERS};
use crate::{CHANGES_USER, READS, group, split_names};

pub fn describe(user: &User) -> Map {
    let entry = [
        ("gid", json!(user.gid)),
        ("groups", json!(user.groups)),
        ("home", json!(user.home)),
        ("name", json!(user.name)),
        ("passwd", json!("x")),
        ("shell", json!(user.shell)),
        ("uid", json!(user.uid)),
    ];
    let notes = gecos::FIELDS
        .into_iter()
        .zip(gecos::split(&user.gecos).map(Value::from));
    entry
        .into_iter()
        .chain(notes)
        .map(|(key, value)| (key.into(), value))
        .collect()
}

pub fn existing(name: &str) -> Result<User> {
    accounts::find_user(name)?
        .ok_or_else(|| Error::NotFound(format!("User '{name}' does not exist")))
}

/// The name of a group that is given by name or number, or what was given if there is none.
pub fn group_name(group: &str) -> Result<String> {
    Ok(accounts::find_group(group)?.map_or_else(|| group.into(), |found| found.name))
}

#[derive(Args)]
struct Named {
    /// The user.
    name: String,
}

/// A user's entry, or an empty map.
#[function(name = "user.info", needs(READS))]
fn info(args: Named) -> Result<Map> {
    Ok(accounts::find_user(&args.name)?
        .as_ref()
        .map(describe)
        .unwrap_or_default())
}

/// The entry of every user.
#[function(name = "user.getent", needs(READS))]
fn getent(
    /// Nothing is cached, so this changes nothing.
    #[arg(name = "refresh")]
    _refresh: bool,
) -> Result<Vec<Map>> {
    accounts::list_users()?
        .into_iter()
        .map(|name| info(Named { name }))
        .collect()
}

/// Every user's name, sorted.
#[function(name = "user.list_users", needs(READS))]
pub fn list_users() -> Result<Vec<String>> {
    let mut names = accounts::list_users()?;
    names.sort();
    Ok(names)
}

/// A user's groups, the primary one included.
#[function(name = "user.list_groups", needs(READS))]
fn list_groups(args: Named) -> Result<Vec<String>> {
    Ok(accounts::find_user(&args.name)?
        .map(|user| user.groups)
        .unwrap_or_default())
}

/// The name of a user's primary group.
#[function(name = "user.primary_group", needs(READS))]
fn primary_group(args: Named) -> Result<String> {
    group_name(&existing(&args.name)?.gid.to_string())
}

/// A user's entry, and how to make it.
#[derive(Args)]
pub struct Account {
    /// The user.
    pub name: String,
    /// Its number.
    pub uid: Option<u32>,
    /// Its primary group, by name or number.
    pub gid: Option<String>,
    /// Its further groups.
    pub groups: Option<Vec<String>>,
    /// Its home folder.
    pub home: Option<String>,
    /// Its shell.
    pub shell: Option<String>,
    /// Refuse a number that another user has.
    #[arg(default = true)]
    pub unique: bool,
    /// For a new user, take a number from the system's range.
    pub system: bool,
    #[arg(flatten)]
    pub gecos: Gecos,
    /// Make the home folder.
    #[arg(default = true)]
    pub createhome: bool,
    /// Leave a new user out of `lastlog` and `faillog`.
    pub nologinit: bool,
    /// Whether its primary group is one of its own name. By default `login.defs` decides.
    pub usergroup: Option<bool>,
    /// The user must be one of `/etc/passwd`, and no directory's.
    pub local: bool,
}

impl Account {
    /// Adds the user, as a member of `groups`.
    pub fn create(&self, groups: Vec<String>) -> Result<()> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        // useradd refuses to make a group that exists.
        let wants_own = self.usergroup == Some(true) || groups.contains(&self.name);
        let own = if wants_own {
            group::named(&self.name)?
        } else {
            None
        };
        let group = given(&self.gid).or(own.map(|group| group.name));
        let options = Options::empty()
            .with(Options::SYSTEM, self.system)
            .with(Options::NON_UNIQUE, !self.unique)
            .with(Options::HOME, self.createhome)
            .with(
                Options::OWN_GROUP,
                self.usergroup == Some(true) && group.is_none(),
            )
            .with(Options::NO_OWN_GROUP, self.usergroup == Some(false))
            .with(Options::NO_LOG_INIT, self.nologinit);
        let is_only_own = groups.iter().all(|name| Some(name) == group.as_ref());
        let settings = Settings {
            uid: self.uid,
            groups: (!is_only_own).then_some(groups),
            group,
            gecos: given(&Some(self.gecos.over("")?)),
            home: given(&self.home),
            shell: given(&self.shell),
        };
        accounts::add_user(&self.name, &settings, options)
    }
}

/// Adds a user.
#[function(name = "user.add", needs(CHANGES_USER))]
fn add(args: Account) -> Result<bool> {
    args.create(split_names(args.groups.as_deref().unwrap_or_default()))
        .map(|()| true)
}

fn change(name: &str, settings: Settings) -> Result<bool> {
    accounts::change_user(name, &settings, Options::empty()).map(|()| true)
}

/// Changes a user's number.
#[function(name = "user.chuid", needs(CHANGES_USER))]
fn chuid(
    /// The user.
    name: String,
    /// The number.
    uid: u32,
) -> Result<bool> {
    change(
        &name,
        Settings {
            uid: Some(uid),
            ..Settings::NONE
        },
    )
}

/// Changes a user's primary group.
#[function(name = "user.chgid", needs(CHANGES_USER))]
fn chgid(
    /// The user.
    name: String,
    /// The group, by name or number.
    gid: String,
) -> Result<bool> {
    change(
        &name,
        Settings {
            group: Some(gid),
            ..Settings::NONE
        },
    )
}

/// Changes a user's shell.
#[function(name = "user.chshell", needs(CHANGES_USER))]
fn chshell(
    /// The user.
    name: String,
    /// The shell.
    shell: String,
) -> Result<bool> {
    change(
        &name,
        Settings {
            shell: Some(shell),
            ..Settings::NONE
        },
    )
}

/// Changes a user's home folder.
#[function(name = "user.chhome", needs(CHANGES_USER))]
fn chhome(
    /// The user.
    name: String,
    /// The folder.
    home: String,
    /// Move the old one there.
    persist: bool,
) -> Result<bool> {
    let settings = Settings {
        home: Some(home),
        ..Settings::NONE
    };
    accounts::change_user(
        &name,
        &settings,
        Options::empty().with(Options::HOME, persist),
    )
    .map(|()| true)
}

/// Sets a user's further groups.
#[function(name = "user.chgroups", needs(CHANGES_USER))]
fn chgroups(
    /// The user.
    name: String,
    /// The groups, as a list or between commas.
    groups: Vec<String>,
    /// Keep those that it has.
    append: bool,
) -> Result<bool> {
    crate::take_turn()?;
    let mut groups = split_names(&groups);
    if append {
        groups.extend(listed_in(&existing(&name)?)?);
    }
    change(
        &name,
        Settings {
            groups: Some(groups),
            ..Settings::NONE
        },
    )
}

/// The groups that list the user as a member, which its primary one need not.
pub fn listed_in(user: &User) -> Result<Vec<String>> {
    let groups = user
        .groups
        .iter()
        .filter_map(|name| accounts::find_group(name).transpose());
    let groups = groups.collect::<Result<Vec<_>>>()?.into_iter();
    Ok(groups
        .filter(|group| group.members.contains(&user.name))
        .map(|group| group.name)
        .collect())
}

macro_rules! setters {
    ($($(#[doc = $doc:literal])+ $salt:literal $function:ident($field:ident);)+) => {$(
        $(#[doc = $doc])+
        #[function(name = $salt, needs(CHANGES_USER))]
        fn $function(
            /// The user.
            name: String,
            /// The new text.
            $field: String,
        ) -> Result<bool> {
            crate::take_turn()?;
            let gecos = Gecos { $field: Some($field), ..Gecos::default() }.over(&existing(&name)?.gecos)?;
            change(&name, Settings { gecos: Some(gecos), ..Settings::NONE })
        }
    )+};
}

setters! {
    /// Changes a user's full name.
    "user.chfullname" chfullname(fullname);
    /// Changes a user's room.
    "user.chroomnumber" chroomnumber(roomnumber);
    /// Changes a user's telephone at work.
    "user.chworkphone" chworkphone(workphone);
    /// Changes a user's telephone at home.
    "user.chhomephone" chhomephone(homephone);
    /// Changes the rest of a user's notes.
    "user.chother" chother(other);
}

/// Renames a user.
#[function(name = "user.rename", needs(CHANGES_USER, user("{new_name}")))]
fn rename(
    /// The user.
    name: String,
    /// Its new name.
    new_name: String,
) -> Result<bool> {
    accounts::rename_user(&name, &new_name).map(|()| true)
}

/// Removes a user.
#[function(name = "user.delete", needs(CHANGES_USER))]
fn delete(
    /// The user.
    name: String,
    /// Remove its home folder and mail too.
    remove: bool,
    /// Even if it is logged in.
    force: bool,
    /// Always so: only a user of `/etc/passwd` is removed.
    #[arg(name = "local")]
    _local: bool,
) -> Result<bool> {
    let options = Options::empty()
        .with(Options::HOME, remove)
        .with(Options::FORCE, force);
    accounts::remove_user(&name, options).map(|()| true)
}

/// Keeps a user away.
#[state(name = "user.absent", needs(CHANGES_USER, LOCAL))]
fn absent(
    /// The user.
    name: String,
    /// Remove its home folder and mail too.
    purge: bool,
    /// Even if it is logged in.
    force: bool,
    /// Count only the users of `/etc/passwd`, and no directory's.
    local: bool,
) -> Result<Outcome> {
    let counts = !local || USERS.has(&name)?;
    let Some(user) = accounts::find_user(&name)?.filter(|_| counts) else {
        return Ok(Outcome::succeeded(format!("User {name} is not present")));
    };
    if context::is_test() {
        return Ok(Outcome::pending(format!("User {name} set for removal")));
    }
    delete(name.clone(), purge, force, local)?;
    let mut outcome = Outcome::succeeded(format!("Removed user {name}"));
    for group in user.groups {
        if group::named(&group)?.is_none() {
            outcome = outcome.change(format!("{group} group"), "removed");
        }
    }
    Ok(outcome.change(name, "removed"))
}
