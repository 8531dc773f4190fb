//! From a tenant's patterns to the files and folders that are there now.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::process::{Gid, Uid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};
use saltern_policy::{Capability, Extent, Request, Scope};

use super::{CONNECT, READ, Rights, SINK, WRITE, is_folder, open};
use crate::Call;
use crate::file::trace;
use crate::process::identity::Identity;
use crate::rehearsal::{ERRAND_STACK, NAME_SERVICES, apart};

/// What any program may need to read, each with all that is in it. The rest of `/etc` holds other
/// people's configuration.
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/bin", "/lib", "/lib32", "/lib64", "/sbin", "/usr", "/dev/random", "/dev/urandom",
    "/etc/alternatives", "/etc/bash.bashrc", "/etc/ca-certificates", "/etc/crypto-policies", "/etc/debian_version",
    "/etc/fonts", "/etc/gai.conf", "/etc/gemrc", "/etc/gitattributes", "/etc/gitconfig", "/etc/group", "/etc/host.conf",
    "/etc/hostname", "/etc/hosts", "/etc/java*", "/etc/ld.so.cache", "/etc/locale.alias", "/etc/localtime",
    "/etc/mime.types", "/etc/nsswitch.conf", "/etc/os-release", "/etc/passwd", "/etc/perl", "/etc/php/*/cli",
    "/etc/php/*/mods-available", "/etc/pip.conf", "/etc/pki/ca-trust", "/etc/pki/tls/cert.pem", "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf", "/etc/profile", "/etc/profile.d", "/etc/protocols", "/etc/python3*", "/etc/resolv.conf",
    "/etc/services", "/etc/shells", "/etc/ssh/ssh_config", "/etc/ssh/ssh_config.d", "/etc/ssh/ssh_known_hosts",
    "/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/terminfo", "/etc/timezone",
    "/etc/bashrc", "/etc/default/locale", "/etc/gnutls", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/locale.conf",
    "/etc/lsb-release", "/etc/mtab", "/etc/redhat-release", "/etc/ssl/cert.pem", "/etc/system-release", "/etc/wgetrc",
    "/sys/devices/system/cpu",
];

/// The same in its user's home, where there is no key among them.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    ".bash_profile", ".bashrc", ".config/git", ".config/pip", ".gemrc", ".gitconfig", ".pip", ".profile",
    ".ssh/config", ".ssh/known_hosts",
];

/// `/dev/tty` can only be a terminal that the program has made itself.
const SINKS: &[&str] = &["/dev/full", "/dev/null", "/dev/tty", "/dev/zero"];

/// Besides the [`NAME_SERVICES`].
const SOCKETS: &[&str] = &["/dev/log", "/var/run/nscd/socket"];

const LINKS: [(&str, &str); 5] = [
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

/// Each place takes a rule and a mount.
const MAX_PLACES: usize = 20_000;

/// What a program finds at a path.
pub(super) enum Sight {
    /// The file, or the folder with all that is in it.
    Real(Rights),
    /// A folder that holds only what else the program gets.
    Folder,
    Link(PathBuf),
}

/// All that a program gets, by its real path. A folder comes before what is in it.
pub(super) struct Survey(pub BTreeMap<PathBuf, Sight>);

impl Survey {
    pub fn take(
        call: &Call,
        identity: Option<&Identity>,
        folder: &Path,
        scratch: &Path,
    ) -> io::Result<Self> {
        let mut survey = Self(BTreeMap::new());
        call.pin_links();
        survey.add_common(call, identity)?;
        let hidden = call.machine().hidden();
        let granted = [
            (Capability::Read, READ),
            (Capability::Connect, CONNECT),
            (Capability::Write, WRITE),
        ];
        for (capability, rights) in granted {
            for scope in call.grant().scopes(capability, hidden) {
                survey.add_granted(call, &scope, rights)?;
            }
        }
        let folder = survey.follow(call, folder).0;
        survey.add(folder, Sight::Folder);
        survey.keep_reachable(identity)?;
        for own in call.temporary_folders().chain([scratch]) {
            let own = survey.follow(call, &std::path::absolute(own)?).0;
            survey.add(own, Sight::Real(WRITE));
        }
        for (link, target) in LINKS {
            survey.add(link.into(), Sight::Link(target.into()));
        }
        Ok(survey)
    }

    /// Whether the program gets the machine's own `folder`.
    pub fn has_all_of(&self, folder: &Path) -> bool {
        (folder.ancestors()).any(|it| matches!(self.0.get(it), Some(Sight::Real(_))))
    }

    fn add_common(&mut self, call: &Call, identity: Option<&Identity>) -> io::Result<()> {
        let lists = [
            (SYSTEM, READ),
            (SINKS, SINK),
            (NAME_SERVICES, CONNECT),
            (SOCKETS, CONNECT),
        ];
        let mut all = Vec::new();
        for (paths, rights) in lists {
            let real = paths
                .iter()
                .filter_map(|path| self.follow_trusted(call, path.as_ref()));
            all.extend(real.map(|path| (path, rights)));
        }
        let home = identity.and_then(|it| self.follow_trusted(call, &it.user.dir));
        if let Some(home) = home.filter(|it| it.has_root()) {
            all.extend(SETTINGS.iter().map(|name| (home.join(name), READ)));
        }
        all.into_iter().try_for_each(|(path, rights)| {
            let pattern = format!("{}/**", path.display());
            let scope = call.machine().hidden().common_scope(&pattern);
            self.explore(&scope, scope.start(), rights)
        })
    }

    /// The folders on the way to what is granted are there, even where that is not.
    fn add_granted(&mut self, call: &Call, scope: &Scope<'_>, rights: Rights) -> io::Result<()> {
        let start = scope.start();
        let is_there = |path: &&Path| open(path).and_then(|it| is_folder(&it)).unwrap_or(false);
        if let Some(folder) = start.ancestors().skip(1).find(is_there) {
            self.add(folder.to_owned(), Sight::Folder);
        }
        // Where the links of a `read` or a `write` lead is a scope of its own.
        if let Some(real) = self.follow_trusted(call, start)
            && rights == CONNECT
            && real != start
            && scope.extent(start, false) == Extent::All
        {
            self.add(real, Sight::Real(CONNECT));
        }
        self.explore(scope, start, rights)
    }

    /// Adds what `scope` gives at and below `path`.
    fn explore(&mut self, scope: &Scope<'_>, path: &Path, rights: Rights) -> io::Result<()> {
        let is_real = path.parent().is_none_or(|folder| open(folder).is_ok());
        let Some(found) = fs::symlink_metadata(path).ok().filter(|_| is_real) else {
            return Ok(());
        };
        match scope.extent(path, found.is_dir()) {
            Extent::Nothing => {}
            Extent::All if found.is_symlink() => self.add_link(path),
            Extent::All if path.parent().is_some() => {
                self.add(path.to_owned(), Sight::Real(rights))
            }
            _ if path.starts_with("/proc") => {}
            Extent::All | Extent::Part => {
                self.add(path.to_owned(), Sight::Folder);
                for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                    let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                    if scope.extent(&entry.path(), is_folder) != Extent::Nothing {
                        self.explore(scope, &entry.path(), rights)?;
                    }
                }
            }
        }
        if self.0.len() > MAX_PLACES {
            return Err(io::Error::other(format!(
                "Cannot confine the program: the tenant's patterns stand for more than {MAX_PLACES} separate paths, \
                 the last in {}. Give it whole folders, with /**",
                scope.start().display()
            )));
        }
        Ok(())
    }

    /// Adds the links on the way to `path`, and gives where it leads and those links.
    fn follow(&mut self, call: &Call, path: &Path) -> (PathBuf, Vec<PathBuf>) {
        let mut links = Vec::new();
        let real = trace(path, &mut links);
        // The system's own are needed even where a neighbour's wide pattern covers them.
        let is_shown = |link: &&PathBuf| path.starts_with(link) || !call.is_hidden(link);
        links
            .iter()
            .take_while(is_shown)
            .for_each(|link| self.add_link(link));
        (real, links)
    }

    /// The same, unless the tenant could have made one of the links.
    fn follow_trusted(&mut self, call: &Call, path: &Path) -> Option<PathBuf> {
        let (real, links) = self.follow(call, path);
        let is_own = |link: &PathBuf| call.bounds_allow(&Request::path(Capability::Link, link));
        (!links.iter().any(is_own)).then_some(real)
    }

    fn add_link(&mut self, path: &Path) {
        if let Ok(target) = fs::read_link(path) {
            self.add(path.to_owned(), Sight::Link(target));
        }
    }

    fn add(&mut self, path: PathBuf, sight: Sight) {
        // A program has a `/proc` of its own.
        if path.starts_with("/proc") {
            return;
        }
        match (self.0.entry(path).or_insert(Sight::Folder), sight) {
            (Sight::Real(known), Sight::Real(more)) => *known |= more,
            (known @ Sight::Folder, sight) => *known = sight,
            _ => {}
        }
    }

    /// Leaves out what lies behind a folder that the user cannot enter, since a view's own folders are open.
    fn keep_reachable(&mut self, identity: Option<&Identity>) -> io::Result<()> {
        let Some(Identity { user, gid, groups }) = identity.filter(|it| it.is_a_change()) else {
            return Ok(());
        };
        apart(ERRAND_STACK, || {
            // Only the effective IDs, so that the user can neither signal nor trace this thread.
            set_thread_groups(&Vec::from_iter(
                groups.iter().map(|it| Gid::from_raw(it.as_raw())),
            ))?;
            set_thread_res_gid(None, Gid::from_raw(gid.as_raw()), None)?;
            set_thread_res_uid(None, Uid::from_raw(user.uid.as_raw()), None)?;
            self.0.retain(|path, _| fs::symlink_metadata(path).is_ok());
            Ok(())
        })
    }
}
