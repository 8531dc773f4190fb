//! Who can own a file, as the system's name service knows them.

mod nss;

use std::collections::HashMap;
use std::ffi::CString;
use std::path::PathBuf;

use nix::unistd::{self, Uid};
use parking_lot::Mutex;

use crate::{Call, Machine};

/// A user.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct User {
    /// The login name.
    pub name: String,
    /// Its number.
    pub uid: u32,
    /// The number of its primary group.
    pub gid: u32,
    /// Its home folder.
    pub home: PathBuf,
}

/// A group.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// Its name.
    pub name: String,
    /// Its number.
    pub gid: u32,
    /// The users who have it as a further group.
    pub members: Vec<String>,
}

/// The user with this number, or else with this name: a directory may have names of digits.
pub fn user(name: &str) -> Option<User> {
    let by_number = |uid| unistd::User::from_uid(Uid::from_raw(uid)).ok()?;
    let found = name.parse().ok().and_then(by_number);
    let found = found.or_else(|| unistd::User::from_name(name).ok()?)?;
    Some(User {
        name: found.name,
        uid: found.uid.as_raw(),
        gid: found.gid.as_raw(),
        home: found.dir,
    })
}

/// The number of [`user`], or else the number itself, which needs no account.
pub fn uid(name: &str) -> Option<u32> {
    user(name)
        .map(|user| user.uid)
        .or_else(|| name.parse().ok())
}

/// The group with this number, or else with this name.
pub fn group(name: &str) -> Option<Group> {
    let found = name.parse().ok().and_then(group_numbered);
    found.or_else(|| group_named(name))
}

pub(crate) fn group_numbered(gid: u32) -> Option<Group> {
    nss::group(nss::Key::Number(gid))
}

pub(crate) fn group_named(name: &str) -> Option<Group> {
    nss::group(nss::Key::Name(&CString::new(name).ok()?))
}

/// The home folder of the user with this name or number, or of the current user.
pub fn home(name: Option<&str>) -> Option<String> {
    let found = user(name.unwrap_or(&current_uid().to_string()))?;
    found.home.into_os_string().into_string().ok()
}

pub(crate) fn current_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// The accounts that a job has found since it last did anything that could change them.
#[derive(Debug, Default)]
pub(crate) struct Known {
    users: Mutex<HashMap<String, User>>,
    groups: Mutex<HashMap<String, Group>>,
}

impl Known {
    pub fn forget(&self) {
        self.users.lock().clear();
        self.groups.lock().clear();
    }
}

impl Machine {
    /// [`user`], remembered for the job.
    pub fn user(&self, name: &str) -> Option<User> {
        remembered(&self.accounts.users, name, user)
    }

    /// [`group`], remembered for the job.
    pub fn group(&self, name: &str) -> Option<Group> {
        remembered(&self.accounts.groups, name, group)
    }
}

impl Call {
    /// The user of the tenant that the call is for, if it has one.
    pub(crate) fn tenant_user(&self) -> Option<User> {
        self.machine()
            .user(self.grant().tenant()?.1.user.as_deref()?)
    }

    /// The user that the job acts as: its tenant's, or else the minion's.
    pub fn uid(&self) -> u32 {
        ids(self.tenant_user()).0
    }
}

/// The numbers of a user and of its group, or else those of this process.
pub(crate) fn ids(user: Option<User>) -> (u32, u32) {
    let own = || (current_uid(), rustix::process::getegid().as_raw());
    user.map_or_else(own, |user| (user.uid, user.gid))
}

fn remembered<T: Clone>(
    known: &Mutex<HashMap<String, T>>,
    name: &str,
    find: fn(&str) -> Option<T>,
) -> Option<T> {
    let mut known = known.lock();
    if !known.contains_key(name) {
        known.insert(name.to_owned(), find(name)?);
    }
    known.get(name).cloned()
}
