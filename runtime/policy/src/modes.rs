//! The rules that judge what a change leaves behind: the profiles, and the policy's `rules`.

use std::path::{Path, PathBuf};

use crate::bounds::Holder;
use crate::capability::Kind;
use crate::paths::bytes;
use crate::pattern::Pattern;
use crate::{Capability, Denial, Grant, Profile, Reason, Request};

const WORLD: u32 = 0o006;
const SETID: u32 = 0o6000;

/// What `profile: strict` leaves readable under `/etc`, because programs need it as any user.
const PUBLIC: &[&str] = &[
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
    /// The policy line that lifts it, if there is one.
    lift: Option<String>,
}

impl Grant {
    /// Every rule that limits the mode of what `site` would hold.
    pub fn ceilings(&self, site: &Site<'_>, holding: Holding) -> Vec<Ceiling> {
        let paths = [site.path, site.asked];
        let under = |folder: &Path| paths.iter().any(|path| path.starts_with(folder));
        let ceiling = |forbidden, cleared, rule: &str, lift| Ceiling {
            forbidden,
            cleared,
            bars_acls: false,
            rule: rule.to_owned(),
            lift,
        };
        let mut all = Vec::new();

        for rule in &self.policy().rules {
            let matches = |pattern: &Pattern| {
                paths
                    .iter()
                    .any(|path| pattern.matches(Kind::Path, bytes(path)))
            };
            if let Some(entry) = rule.paths.iter().find(|entry| matches(&entry.pattern)) {
                // Folders may be listed and entered: only who may write to them is limited.
                let forbidden = !rule.max_mode & if site.is_folder { 0o022 } else { 0o7777 };
                let text = format!(
                    "the rule for {} allows at most mode {:04o}",
                    entry.text, rule.max_mode
                );
                let lift = Some("raise max_mode in that entry of rules".to_owned());
                all.push(Ceiling {
                    bars_acls: !site.is_folder,
                    ..ceiling(forbidden, forbidden, &text, lift)
                });
            }
        }
        if under(Path::new("/etc")) {
            all.push(ceiling(
                0o002,
                0o002,
                "nothing under /etc may be world-writable",
                None,
            ));
        }
        if site.is_folder {
            return all;
        }

        match holding {
            Holding::Key => all.push(ceiling(
                WORLD,
                0o177,
                "a private key may not be world-readable",
                None,
            )),
            Holding::Secret => all.push(ceiling(
                WORLD,
                0o027,
                "a file that holds a secret may not be world-readable",
                None,
            )),
            Holding::Public | Holding::Other => {}
        }
        let closed = holding != Holding::Public;
        let mut private = site
            .private_dirs
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new("/etc/salt")]);
        if let Some(folder) = private.find(|folder| closed && under(folder)) {
            let text = format!(
                "Salt's configuration in {} may not be world-readable",
                folder.display()
            );
            all.push(ceiling(WORLD, 0o027, &text, None));
        }
        if let Some(key) = self.strict_by() {
            let lift = || Some(format!("set {key}: standard"));
            all.push(ceiling(
                SETID,
                SETID,
                "the strict profile refuses setuid and setgid",
                lift(),
            ));
            if closed && under(Path::new("/etc")) && !paths.iter().any(|path| is_public(path)) {
                all.push(ceiling(
                    WORLD,
                    0o027,
                    "the strict profile keeps files under /etc from being world-readable",
                    lift(),
                ));
            }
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
        let mut remedy = format!("give it a mode such as '{fitting:04o}'");
        let lift = broken.lift.as_deref();
        remedy += ", or ";
        remedy += lift.unwrap_or("set enforce: false, which lifts every rule");
        let mut denial = self.deny(
            &Request::path(Capability::Write, path),
            Reason::Rule,
            &broken.rule,
        );
        denial.object = format!("{} with mode {mode:04o}", path.display());
        Err(denial.with_remedy(remedy))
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
                Holder::Tenant { name, .. } => {
                    policy.tenant(name).and_then(|tenant| tenant.profile)
                }
                Holder::BuiltIn(name) | Holder::ThirdParty(name) => {
                    policy.modules.get(name).and_then(|entry| entry.profile)
                }
            };
            chosen.map_or(!section.is_open(), |profile| profile == Profile::Strict)
        });
        strict.map(|section| section.path_of("profile"))
    }
}

fn is_public(path: &Path) -> bool {
    PUBLIC.iter().any(|name| {
        Pattern::new(Kind::Path, &format!("/etc/{name}")).matches(Kind::Path, bytes(path))
    })
}
