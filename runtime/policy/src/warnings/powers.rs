//! Grants that amount to root, or that act on the whole machine.

use std::iter::once;
use std::path::{Path, PathBuf};

use super::Review;
use crate::bounds::{Bounds, Entry, Key};
use crate::capability::Kind;
use crate::paths::bytes;
use crate::pattern::Pattern;
use crate::policy::ModuleEntry;
use crate::{Policy, Surroundings, Tenant, root};

impl Review<'_> {
    pub(super) fn top_level(&mut self) {
        let policy = self.policy;
        self.warn(
            &policy.unenforced,
            "enforce is false, so the lists and rules stop nothing, except under saltern serve",
        );
        let everything = Pattern::new(Kind::Path, "/**");
        let bounds_paths =
            (policy.bounds.list(Key::Write).iter()).all(|it| it.pattern != everything);
        let commands = policy.bounds.lists.get(&Key::Commands);
        if bounds_paths && commands.is_none_or(|all| all.iter().any(|it| it.pattern.is_any())) {
            self.warn(
                &policy.write_line,
                "write does not bound the programs that jobs run as root, and commands allows them all",
            );
        }
    }

    pub(super) fn module(&mut self, name: &str, module: &ModuleEntry) {
        let section = format!("modules.{name}");
        let folders = self.machine.own_folders().iter().map(PathBuf::as_path);
        let folders: Vec<_> = folders.collect();
        self.powers(&section, &module.bounds, None, |_| folders.clone());
        for entry in module.bounds.list(Key::Commands) {
            let is_probe = (module.probes.iter()).any(|probe| probe.entry.text == entry.text);
            let (key, text) = (if is_probe { "probes" } else { "commands" }, &entry.text);
            let why = "a module's programs are not confined";
            let message = format!("{section}.{key}: {text} amounts to root: {why}");
            self.warn(&entry.line, message);
        }
        self.each(&section, &module.bounds, Key::Signals, |entry| {
            (entry.pattern.is_any()).then(|| "lets the module end any process".into())
        });
    }

    pub(super) fn tenant(&mut self, name: &str, tenant: &Tenant) {
        let (section, machine) = (format!("tenants.{name}"), self.machine);
        let account = tenant.user.as_deref().and_then(|user| machine.user(user));
        if let Some(user) = &tenant.user {
            let fault = match account {
                None => Some(format!("there is no user {user}")),
                Some((0, _)) => Some(format!(
                    "{user} amounts to root: the tenant's programs run as that user"
                )),
                Some(_) => None,
            };
            if let Some(fault) = fault {
                self.warn(&tenant.user_line, format!("{section}.user: {fault}"));
            }
        }
        // A wide pattern leaves these out.
        let named = |entry: &Entry| {
            let folders = machine.own_folders().iter().map(PathBuf::as_path);
            folders.filter(|it| entry.pattern.is_within(it)).collect()
        };
        let home = account.as_ref().map(|(_, home)| home.as_path());
        self.powers(&section, &tenant.bounds, home, named);
        self.each(&section, &tenant.bounds, Key::RunAs, |entry| {
            (Some(&entry.text) != tenant.user.as_ref()).then(|| {
                "lets the tenant run programs as someone else, which may amount to root".into()
            })
        });
    }

    /// What is as dangerous in a tenant's hands as in a module's. `reached` gives those of the minion's
    /// folders that an entry is not kept from.
    fn powers<'f>(
        &mut self,
        section: &str,
        bounds: &Bounds,
        home: Option<&Path>,
        reached: impl Fn(&Entry) -> Vec<&'f Path>,
    ) {
        let (policy, machine) = (self.policy, self.machine);
        let places = |Entry { pattern, .. }: &Entry| {
            once(pattern.clone()).chain(through_links(pattern, policy, machine))
        };
        for key in [Key::Write, Key::Mounts] {
            self.each(section, bounds, key, |entry| {
                let mut places = places(entry);
                let what = places.find_map(|it| root::obeyed(&it, &reached(entry), home))?;
                Some(format!("amounts to root: it can change {what}"))
            });
        }
        for key in [Key::Read, Key::ReadKeys, Key::UseKeys] {
            self.each(section, bounds, key, |entry| {
                let place = places(entry).find_map(|it| root::credentials(&it, &reached(entry)))?;
                Some(format!("is read as root, and so shows {place}"))
            });
        }
        let sections = policy.delegated().chain([&policy.bounds]);
        let rules: Vec<_> = sections.flat_map(|it| it.sign.iter().flatten()).collect();
        for key in [Key::Write, Key::ReadKeys, Key::UseKeys] {
            self.each(section, bounds, key, |entry| {
                let mut keys = rules.iter().map(|rule| &rule.ca);
                let ca = keys.find(|ca| entry.pattern.matches(Kind::Path, bytes(ca)))?;
                let ca = ca.display();
                Some(format!(
                    "covers the key of a CA ({ca}), which only sign should give"
                ))
            });
        }
        self.each(section, bounds, Key::Connect, |entry| {
            let socket = root::socket(&entry.text)?;
            Some(format!("amounts to root: it reaches {socket}"))
        });
        self.each(section, bounds, Key::Users, |_| {
            Some("amounts to root: an account can be given root's number or groups".into())
        });
        self.each(section, bounds, Key::Groups, |entry| {
            let group = root::group(&entry.pattern)?;
            Some(format!("amounts to root: it covers the group {group}"))
        });
        for key in [Key::Packages, Key::Services, Key::KernelModules] {
            self.each(section, bounds, key, |entry| {
                let controls_all = entry.pattern.is_any() && !entry.only_asks();
                controls_all.then(|| "amounts to root".into())
            });
        }
    }
}

/// `pattern`, with the links above it resolved, as `/var/run` is. One that its holder could make gives nothing.
fn through_links(
    pattern: &Pattern,
    policy: &Policy,
    machine: &dyn Surroundings,
) -> Option<Pattern> {
    let folder = match pattern.anchor() {
        (anchor, []) => anchor.parent()?,
        (anchor, _) => anchor,
    };
    let rest = pattern.text.strip_prefix(bytes(folder))?;
    let is_delegated = policy.delegated().any(|it| it.covers(Key::Write, folder));
    (folder.has_root() && !is_delegated).then(|| Pattern {
        text: [bytes(&machine.resolve(folder)), rest].concat(),
        ..*pattern
    })
}
