//! Users.

use std::ffi::CString;
use std::path::{Path, PathBuf};

use nix::unistd;
use saltern_policy::{Capability, Request};

use super::groups::check_joining;
use super::{Options, change, flags, getent, joined, valid_field, valid_name};
use crate::file::place::Place;
use crate::process::Tools;
use crate::{Call, Error, Result, users};

/// An entry of `passwd`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct User {
    /// The login name.
    pub name: String,
    /// Its number.
    pub uid: u32,
    /// The number of its primary group.
    pub gid: u32,
    /// The full name and other notes, between commas.
    pub gecos: String,
    /// Its home folder.
    pub home: PathBuf,
    /// Its shell.
    pub shell: PathBuf,
    /// Its groups, the primary one included, sorted.
    pub groups: Vec<String>,
}

/// What to set of a user.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Its number.
    pub uid: Option<u32>,
    /// Its primary group, by name or number.
    pub group: Option<String>,
    /// All of its further groups.
    pub groups: Option<Vec<String>>,
    /// Its notes.
    pub gecos: Option<String>,
    /// Its home folder.
    pub home: Option<String>,
    /// Its shell.
    pub shell: Option<String>,
}

/// A user, by name. Needs `list-accounts`.
pub fn find_user(call: &Call, name: &str) -> Result<Option<User>> {
    call.check(&Request::bare(Capability::ListAccounts))?;
    Ok(look_up(name))
}

fn look_up(name: &str) -> Option<User> {
    let found = unistd::User::from_name(name).ok()??;
    let gids = unistd::getgrouplist(&CString::new(name).ok()?, found.gid).unwrap_or_default();
    let mut groups = Vec::from_iter(
        gids.iter()
            .filter_map(|gid| Some(users::group_numbered(gid.as_raw())?.name)),
    );
    groups.sort();
    groups.dedup();
    Some(User {
        name: found.name,
        uid: found.uid.as_raw(),
        gid: found.gid.as_raw(),
        gecos: found.gecos.to_string_lossy().into(),
        home: found.dir,
        shell: found.shell,
        groups,
    })
}

/// The name of every user. Needs `list-accounts`.
pub fn list_users(call: &Call) -> Result<Vec<String>> {
    Ok(getent(call, "passwd")?
        .into_iter()
        .filter_map(|fields| fields.into_iter().next())
        .collect())
}

/// Adds a user. Needs `user`.
pub fn add_user(call: &Call, name: &str, settings: &Settings, options: Options) -> Result<()> {
    let tools = Tools::new(call);
    if options.home {
        let home = settings.home.as_ref().map(PathBuf::from);
        check_home(call, &home.map_or_else(|| default_home(name), Ok)?)?;
    }
    let tool = tools
        .tool("useradd")
        .args(settings.arguments(call, None, options)?)
        .args(flags([
            (options.system, "--system"),
            (options.home, "--create-home"),
            (!options.home, "--no-create-home"),
            (options.own_group == Some(true), "--user-group"),
            (options.own_group == Some(false), "--no-user-group"),
            (options.no_log_init, "--no-log-init"),
        ]));
    change(call, Capability::User, name, "add", &tool.args([name]))
}

/// Changes a user. Needs `user`.
pub fn change_user(call: &Call, name: &str, settings: &Settings, options: Options) -> Result<()> {
    let old = existing(name)?;
    let moves = options.home && settings.home.is_some();
    // usermod also hands the files in the home to a new uid or gid.
    if moves || settings.uid.is_some() || settings.group.is_some() {
        check_home(call, &old.home)?;
        settings
            .home
            .iter()
            .try_for_each(|home| check_home(call, Path::new(home)))?;
    }
    let tools = Tools::new(call);
    let tool = tools
        .tool("usermod")
        .args(settings.arguments(call, Some(&old), options)?);
    change(
        call,
        Capability::User,
        name,
        "change",
        &tool.args(flags([(moves, "--move-home")])).args([name]),
    )
}

/// Renames a user. Needs `user` on both names.
pub fn rename_user(call: &Call, name: &str, new_name: &str) -> Result<()> {
    call.check(&Request::name(Capability::User, valid_name(new_name)?))?;
    let tools = Tools::new(call);
    change(
        call,
        Capability::User,
        name,
        "rename",
        &tools.tool("usermod").args(["--login", new_name, name]),
    )
}

/// Removes a user. Needs `user`.
pub fn remove_user(call: &Call, name: &str, options: Options) -> Result<()> {
    if options.home {
        check_home(call, &existing(name)?.home)?;
    }
    let tools = Tools::new(call);
    let tool = tools.tool("userdel").args(flags([
        (options.home, "--remove"),
        (options.force, "--force"),
    ]));
    change(call, Capability::User, name, "remove", &tool.args([name]))
}

fn existing(name: &str) -> Result<User> {
    look_up(name).ok_or_else(|| Error::not_found(format!("User '{name}' does not exist")))
}

/// The tools fill, move and remove a home as root, so it must be where the job may write.
fn check_home(call: &Call, home: &Path) -> Result<()> {
    let real = match call.grant().is_bounded(Capability::Write) {
        true => Place::reach(&call.to_author(), Capability::Write, home, true)?.path,
        // Only `policy learn` cares.
        false => home.to_owned(),
    };
    call.check_bounds(&Request::path(Capability::Write, &real))
}

/// The home that `useradd` chooses.
fn default_home(name: &str) -> Result<PathBuf> {
    const DEFAULTS: &str = "/etc/default/useradd";
    let name = valid_name(name)?;
    let defaults = match std::fs::read(DEFAULTS) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| Error::io("read", DEFAULTS, error))?,
    };
    let defaults = String::from_utf8_lossy(&defaults);
    let mut lines = defaults.lines().rev();
    let base = lines.find_map(|line| line.strip_prefix("HOME="));
    Ok(format!("{}/{name}", base.unwrap_or("/home")).into())
}

impl Settings {
    /// As options of `useradd`, or of `usermod` for the user `old`.
    fn arguments(&self, call: &Call, old: Option<&User>, options: Options) -> Result<Vec<String>> {
        let is_new = |group: &&String| old.is_none_or(|user| !user.groups.contains(group));
        for group in self
            .group
            .iter()
            .chain(self.groups.iter().flatten())
            .filter(is_new)
        {
            check_joining(call, group)?;
        }
        let mut arguments = Vec::new();
        if let Some(uid) = self.uid {
            if let Some(other) =
                users::user(&uid.to_string()).filter(|other| options.non_unique && other.uid == uid)
            {
                call.check_bounds(&Request::name(Capability::User, &other.name))?;
            }
            arguments.push(format!("--uid={uid}"));
            arguments.extend(options.non_unique.then(|| "--non-unique".into()));
        }
        if let Some(group) = &self.group {
            arguments.push(format!("--gid={}", valid_name(group)?));
        }
        if let Some(groups) = &self.groups {
            arguments.extend(["--groups".into(), joined(groups)?]);
        }
        for (flag, what, text) in [
            ("-c", "full name", &self.gecos),
            ("-d", "home", &self.home),
            ("-s", "shell", &self.shell),
        ] {
            if let Some(text) = text {
                arguments.extend([flag, valid_field(what, text)?].map(str::to_owned));
            }
        }
        Ok(arguments)
    }
}
