//! The rules that judge what a change leaves behind: the profiles, and the policy's `rules` and `public`.

use std::iter::once;
use std::path::{Path, PathBuf};

use crate::bounds::{Entry, Holder};
use crate::capability::Kind;
use crate::denial::{yaml_list, yaml_scalar};
use crate::paths::bytes;
use crate::pattern::Pattern;
use crate::policy::Rule;
use crate::{Capability, Denial, Grant, Profile, Reason, Request};

const WORLD: u32 = 0o006;
const SETID: u32 = 0o6000;

/// What `profile: strict` leaves readable under `/etc`, because programs need it as any user.
const NEEDED_BY_ALL: &[&str] = &[
    "alternatives/**",
    "bash.bashrc",
    "debian_version",
    "environment",
    "gai.conf",
    "group",
    "host.conf",
    "hostname",
    "hosts",
    "inputrc",
    "issue",
    "issue.net",
    "ld.so.*/**",
    "locale.conf",
    "localtime",
    "machine-id",
    "mailname",
    "mime.types",
    "motd",
    "motd.d/**",
    "networks",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "profile",
    "profile.d/**",
    "protocols",
    "resolv.conf",
    "services",
    "shells",
    "ssh/ssh_config",
    "ssh/ssh_config.d/**",
    "ssh/ssh_known_hosts",
    "ssl/certs/**",
    "ssl/openssl.cnf",
    "timezone",
];

/// Files under `/etc` that hold only names, and without which no user can log in or reach a host. What
/// looks like a secret in one is a name that the pillar has under a misleading key.
const ONLY_NAMES: [&str; 6] = [
    "group",
    "hostname",
    "hosts",
    "nsswitch.conf",
    "passwd",
    "resolv.conf",
];

fn holds_only_names(path: &Path) -> bool {
    (path.strip_prefix("/etc")).is_ok_and(|name| ONLY_NAMES.iter().any(|it| name == Path::new(it)))
}

/// What a file's bytes are, as far as the rules care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Holding {
    /// Public keys or certificates.
    Public,
    /// Nothing that the host knows.
    Other,
    /// One of the job's secrets.
    Secret,
    /// A private key.
    Key,
}

/// Where something would be after a change.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    /// The path with its links resolved.
    pub path: &'a Path,
    /// The path as it was asked for. A rule for it holds wherever it leads.
    pub asked: &'a Path,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// The minion's config and pki folders.
    pub private_dirs: &'a [PathBuf],
}

/// Permission bits that one rule forbids at a [`Site`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ceiling {
    /// The bits that may not be set.
    pub forbidden: u32,
    /// The bits that are cleared when the host must choose a mode that fits.
    pub cleared: u32,
    /// Whether it is one of the policy's `rules`, which no ACL may get around.
    pub bars_acls: bool,
    /// The rule, as a clause.
    pub rule: String,
    /// What it follows from.
    pub source: Source,
}

/// What a [`Ceiling`] follows from, and so what would lift it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// The file holds a private key. `public` lifts it.
    Key,
    /// The file holds a secret. `public` lifts it.
    Secret,
    /// The path is one that a profile keeps from other users. `public` lifts it.
    Path,
    /// A setting, with the order that would lift it.
    Setting(String),
}

impl Ceiling {
    fn new(forbidden: u32, cleared: u32, rule: impl Into<String>, source: Source) -> Self {
        Self {
            forbidden,
            cleared,
            bars_acls: false,
            rule: rule.into(),
            source,
        }
    }

    /// Whether listing the path under `public` would lift it.
    pub fn yields_to_public(&self) -> bool {
        !matches!(self.source, Source::Setting(_))
    }

    /// The narrowest change to the policy that lifts it for `path`, as an order.
    pub fn remedy(&self, path: &Path) -> String {
        match &self.source {
            Source::Setting(order) => order.clone(),
            Source::Key | Source::Secret | Source::Path => format!(
                "add public: {} to the policy",
                yaml_list([&*path.to_string_lossy()])
            ),
        }
    }
}

/// The lines of a policy that make `paths` public.
pub fn public_lines(paths: &[PathBuf]) -> String {
    let item = |path: &PathBuf| format!("  - {}\n", yaml_scalar(&path.to_string_lossy()));
    once("public:\n".to_owned())
        .chain(paths.iter().map(item))
        .collect()
}

impl Site<'_> {
    fn names(&self) -> [&Path; 2] {
        [self.path, self.asked]
    }

    fn is_under(&self, folder: impl AsRef<Path>) -> bool {
        self.names().iter().any(|path| path.starts_with(&folder))
    }
}

impl Grant {
    /// Every rule that limits the mode of what `site` would hold.
    pub fn ceilings(&self, site: &Site<'_>, holding: Holding) -> Vec<Ceiling> {
        let mut all = self.listed_ceilings(site);
        // By its real path alone: a link in a public folder must not open what it leads to.
        if !self.is_public(site.path) {
            all.extend(self.privacy_ceilings(site, holding));
        }
        if let Some(key) = self.strict_by().filter(|_| !site.is_folder) {
            let lift = Source::Setting(format!("set {key}: standard"));
            let rule = "the strict profile refuses setuid and setgid";
            all.push(Ceiling::new(SETID, SETID, rule, lift));
        }
        if self.policy().proxy.is_some() && !site.is_folder {
            let lift = Source::Setting("have the machine's own minion make it".into());
            let rule = "a proxy makes no setuid or setgid file";
            all.push(Ceiling::new(SETID, SETID, rule, lift));
        }
        all
    }

    /// Those of the policy's `rules`.
    fn listed_ceilings(&self, site: &Site<'_>) -> Vec<Ceiling> {
        let meets =
            |entry: &&Entry| (site.names().iter()).any(|path| self.rule_covers(entry, path));
        let ceiling = |rule: &Rule| {
            let entry = rule.paths.iter().find(meets)?;
            // Folders may be listed and entered: only who may write to them is limited.
            let forbidden = !rule.max_mode & if site.is_folder { 0o022 } else { 0o7777 };
            let text = format!(
                "the rule for {} allows at most mode {:04o}",
                entry.text, rule.max_mode
            );
            let lift = Source::Setting("raise max_mode in that entry of rules".into());
            Some(Ceiling {
                bars_acls: !site.is_folder,
                ..Ceiling::new(forbidden, forbidden, text, lift)
            })
        };
        self.policy().rules.iter().filter_map(ceiling).collect()
    }

    /// What the profiles keep from other users.
    fn privacy_ceilings(&self, site: &Site<'_>, holding: Holding) -> Vec<Ceiling> {
        let mut all = Vec::new();
        if site.is_under("/etc") {
            let rule = "nothing under /etc may be world-writable";
            all.push(Ceiling::new(0o002, 0o002, rule, Source::Path));
        }
        match holding {
            _ if site.is_folder => return all,
            Holding::Public => return all,
            Holding::Key => {
                let rule = "a private key may not be world-readable";
                all.push(Ceiling::new(WORLD, 0o177, rule, Source::Key));
            }
            Holding::Secret if site.names().into_iter().any(holds_only_names) => {}
            Holding::Secret => {
                let rule = "a file that holds a secret may not be world-readable";
                all.push(Ceiling::new(WORLD, 0o027, rule, Source::Secret));
            }
            Holding::Other => {}
        }
        let mut private = (site.private_dirs.iter())
            .map(PathBuf::as_path)
            .chain([Path::new("/etc/salt")]);
        if let Some(folder) = private.find(|folder| site.is_under(folder)) {
            let rule = format!(
                "Salt's configuration in {} may not be world-readable",
                folder.display()
            );
            all.push(Ceiling::new(WORLD, 0o027, rule, Source::Path));
        }
        if site.is_under("/etc")
            && self.strict_by().is_some()
            && !site.names().into_iter().any(is_needed_by_all)
        {
            let rule = "the strict profile keeps files under /etc from being world-readable";
            all.push(Ceiling::new(WORLD, 0o027, rule, Source::Path));
        }
        all
    }

    /// Refuses `mode` at `path` if it breaks one of `ceilings`.
    pub fn check_mode(
        &self,
        path: &Path,
        mode: u32,
        ceilings: &[Ceiling],
    ) -> Result<(), Box<Denial>> {
        let Some(broken) = ceilings
            .iter()
            .find(|ceiling| mode & ceiling.forbidden != 0)
        else {
            return Ok(());
        };
        let fitting = ceilings
            .iter()
            .fold(mode, |mode, ceiling| mode & !ceiling.cleared);
        let mut denial = self.deny(
            &Request::path(Capability::Write, path),
            Reason::Rule,
            &broken.rule,
        );
        denial.object = format!("{} with mode {mode:04o}", path.display());
        Err(denial.with_remedy(format!(
            "give it a mode such as '{fitting:04o}', or {}",
            broken.remedy(path)
        )))
    }

    /// Refuses any change to the device at `path` under the strict profile.
    pub fn check_device(&self, path: &Path) -> Result<(), Box<Denial>> {
        let Some(key) = self.strict_by() else {
            return Ok(());
        };
        let denial = self.deny(
            &Request::path(Capability::Write, path),
            Reason::Rule,
            "the strict profile refuses devices",
        );
        Err(denial.with_remedy(format!("set {key}: standard")))
    }

    /// The `profile` key that makes this call strict, if any does.
    fn strict_by(&self) -> Option<String> {
        let policy = self.policy();
        let strict = self.sections().find(|section| {
            let chosen = match section.holder {
                Holder::Minion => policy.profile,
                Holder::Proxy(_) => None,
                Holder::Tenant { name, .. } => {
                    policy.tenant(name).and_then(|tenant| tenant.profile)
                }
                Holder::BuiltIn(module) | Holder::ThirdParty(module) => policy
                    .modules
                    .get(&module.name)
                    .and_then(|entry| entry.profile),
            };
            chosen.map_or(!section.is_open(), |profile| profile == Profile::Strict)
        });
        strict.map(|section| section.path_of("profile"))
    }
}

fn is_needed_by_all(path: &Path) -> bool {
    NEEDED_BY_ALL.iter().any(|name| {
        Pattern::new(Kind::Path, &format!("/etc/{name}")).matches(Kind::Path, bytes(path))
    })
}
