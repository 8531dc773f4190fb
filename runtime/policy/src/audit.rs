//! Finding the grants that amount to root, or that let one tenant reach another.

use std::path::PathBuf;

use serde::Serialize;

use crate::bounds::{Bounds, Entry, Key};
use crate::capability::Kind;
use crate::manifest::is_name;
use crate::pattern::Pattern;
use crate::root::{ROOTS_OWN, ROOTS_SECRETS, root_socket};
use crate::{Line, Policy, Tenant};

/// Something that a valid policy allows, and that its author may not have meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// Where it is written.
    #[serde(flatten)]
    pub line: Line,
    /// What it allows.
    pub message: String,
}

impl Policy {
    /// Its warnings, in the order of the files. `folders` are the minion's own: its config, keys, cache,
    /// states and pillar. `uid` gives the number of a user who exists.
    pub fn warnings(&self, folders: &[PathBuf], uid: impl Fn(&str) -> Option<u32>) -> Vec<Warning> {
        let mut audit = Audit {
            folders,
            found: Vec::new(),
        };
        audit.warn(
            &self.unenforced,
            "enforce is false, so the lists and rules stop nothing, except under saltern serve"
                .into(),
        );
        for (name, module) in self
            .modules
            .written
            .iter()
            .filter(|(_, module)| module.is_confined())
        {
            let section = format!("modules.{name}");
            audit.amounts_to_root(&section, &module.bounds);
            for entry in module.bounds.list(Key::Commands) {
                let is_probe = module
                    .probes
                    .iter()
                    .any(|probe| probe.entry.text == entry.text);
                let (key, text) = (if is_probe { "probes" } else { "commands" }, &entry.text);
                audit.warn(&entry.line, format!("{section}.{key}: {text} amounts to root: a module's programs are not confined"));
            }
            audit.each(&section, &module.bounds, Key::Signals, |entry| {
                (entry.pattern.is_any()).then(|| "lets the module end any process".into())
            });
        }
        for (name, tenant) in &self.tenants {
            let section = format!("tenants.{name}");
            audit.amounts_to_root(&section, &tenant.bounds);
            match tenant.user.as_deref().map(|user| (user, uid(user))) {
                Some((user, None)) => audit.warn(&tenant.user_line, format!("{section}.user: there is no user {user}")),
                Some((user, Some(0))) => audit.warn(&tenant.user_line, format!("{section}.user: {user} amounts to root: the tenant's programs run as that user")),
                _ => {}
            }
            audit.each(&section, &tenant.bounds, Key::RunAs, |entry| {
                (Some(&entry.text) != tenant.user.as_ref()).then(|| {
                    "lets the tenant run programs as someone else, which may amount to root".into()
                })
            });
            audit.each(&section, &tenant.bounds, Key::Write, |entry| {
                let mut others = self.tenants.iter().filter(|(other, _)| *other != name);
                let (other, _) = others.find(|(_, other)| reaches(&entry.pattern, other))?;
                Some(format!("overlaps the paths of tenant {other}"))
            });
        }
        audit.found.sort();
        audit.found
    }

    /// Warnings of what it says about libraries that are not installed. That is no error, since a
    /// state may be about to install them.
    pub fn missing_libraries(&self, is_installed: impl Fn(&str) -> bool) -> Vec<Warning> {
        let trusted = (self.trusted.iter()).map(|(name, line)| (name, line, "trust".to_owned()));
        let probing = (self.modules.written.iter())
            .filter(|(name, entry)| is_name(name) && !entry.is_pinned())
            .filter_map(|(name, entry)| {
                let line = entry.probes.first()?.entry.line.as_ref()?;
                Some((name, line, format!("modules.{name}.probes")))
            });
        let warning = |(name, line, key): (&String, &Line, String)| Warning {
            line: line.clone(),
            message: format!("{key} does nothing until a library {name} is installed"),
        };
        let all = trusted.chain(probing);
        all.filter(|(name, ..)| !is_installed(name))
            .map(warning)
            .collect()
    }
}

struct Audit<'a> {
    folders: &'a [PathBuf],
    found: Vec<Warning>,
}

impl Audit<'_> {
    fn warn(&mut self, line: &Option<Line>, message: String) {
        self.found
            .extend(line.clone().map(|line| Warning { line, message }));
    }

    /// Warns of each entry under `key` that `judge` has words for.
    fn each(
        &mut self,
        section: &str,
        bounds: &Bounds,
        key: Key,
        judge: impl Fn(&Entry) -> Option<String>,
    ) {
        for entry in bounds.list(key) {
            if let Some(words) = judge(entry) {
                self.warn(
                    &entry.line,
                    format!("{section}.{}: {} {words}", key.name(), entry.text),
                );
            }
        }
    }

    /// What is as dangerous in a tenant's hands as in a module's.
    fn amounts_to_root(&mut self, section: &str, bounds: &Bounds) {
        let folders = self.folders;
        self.each(section, bounds, Key::Write, |entry| {
            let meets = |path: &str| entry.pattern.meets(&Pattern::new(Kind::Path, path));
            let system = ROOTS_OWN.iter().find_map(|(what, paths)| {
                Some(format!(
                    "{what} ({})",
                    paths.split(' ').find(|path| meets(path))?
                ))
            });
            let minion = || {
                let folder = folders
                    .iter()
                    .find(|folder| meets(&folder.to_string_lossy()))?;
                Some(format!("the minion's own files ({})", folder.display()))
            };
            Some(format!(
                "amounts to root: it can change {}",
                system.or_else(minion)?
            ))
        });
        for key in [Key::Read, Key::ReadKeys] {
            self.each(section, bounds, key, |entry| {
                let covers = |path: &&&str| entry.pattern.matches(Kind::Path, path.as_bytes());
                let path = ROOTS_SECRETS.iter().find(covers)?;
                Some(format!("is read as root, and so shows {path}"))
            });
        }
        self.each(section, bounds, Key::Connect, |entry| {
            Some(format!(
                "amounts to root: it reaches {}",
                root_socket(&entry.text)?
            ))
        });
        for key in [
            Key::Packages,
            Key::Services,
            Key::Users,
            Key::Groups,
            Key::KernelModules,
        ] {
            self.each(section, bounds, key, |entry| {
                let is_powerful = |name: &&str| entry.pattern.matches(Kind::Name, name.as_bytes());
                let powerful = match key {
                    Key::Groups => ["root", "sudo", "wheel", "docker", "disk", "shadow"]
                        .iter()
                        .any(is_powerful),
                    // Changing any account includes giving it root's number or groups.
                    Key::Users => true,
                    _ => entry.pattern.is_any(),
                };
                powerful.then(|| "amounts to root".into())
            });
        }
    }
}

/// Whether a `write` pattern meets what `tenant` writes, or its trees.
fn reaches(pattern: &Pattern, tenant: &Tenant) -> bool {
    let is_met = |root: &PathBuf| pattern.meets(&Pattern::new(Kind::Path, &root.to_string_lossy()));
    tenant
        .bounds
        .list(Key::Write)
        .iter()
        .any(|entry| pattern.meets(&entry.pattern))
        || tenant.roots().any(is_met)
}
