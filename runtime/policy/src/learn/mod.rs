//! The policy under which a job would run, from what it asked for.

mod folders;
mod learner;
mod lists;
mod used;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use self::folders::Folders;
pub use self::learner::{Lack, Learner};
use self::lists::Lists;
pub use self::used::{Signed, Use};
use crate::bounds::Holder;
use crate::denial::{one_line, yaml_list, yaml_scalar};
use crate::manifest::is_name;
use crate::{Module, Origin, Policy, Surroundings};

/// What to learn from.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    /// What the job asked for.
    pub used: &'a [Use],
    /// The tenant that it ran as.
    pub tenant: Option<&'a str>,
    /// The one module whose entry is wanted, if not all that the job needs.
    pub module: Option<&'a str>,
    /// Whether `used` is only what the policy lacks, so that the result is to be added to it.
    pub is_addition: bool,
    /// Whether each path is to stand by name, and none for its folder.
    pub is_exact: bool,
}

impl Policy {
    /// The YAML that allows what the `lesson` used, and nothing if that is nothing. A line that
    /// [`Self::warnings`] would warn of ends in a comment that says why.
    pub fn learn(&self, lesson: &Lesson<'_>, machine: &dyn Surroundings) -> String {
        let folders = |tenant| (!lesson.is_exact).then(|| Folders::new(self, machine, tenant));
        let mut yaml = String::new();
        if lesson.module.is_none() {
            yaml += &self.learned_job(lesson, folders(lesson.tenant));
        }
        let entry = |(module, requests): (Module, Vec<&Use>)| {
            // A module that works for a tenant works in that tenant's folders.
            self.learned_entry(&module, &requests, lesson, folders(lesson.tenant))
        };
        let entries: String = self.modules_in(lesson).into_iter().map(entry).collect();
        if !entries.is_empty() {
            let _ = write!(yaml, "modules:\n{entries}");
        }
        self.with_warnings(&yaml, machine)
    }

    /// The lists of the tenant or the minion. Unless they are an addition, they come with the settings
    /// that the job needs too.
    fn learned_job(&self, lesson: &Lesson<'_>, folders: Option<Folders<'_>>) -> String {
        let mut yaml = String::new();
        let tree = self.trusts_tree.then_some("tree").into_iter();
        let trusted = Vec::from_iter(tree.chain(self.trusted.keys().map(String::as_str)));
        if !lesson.is_addition && !trusted.is_empty() {
            let _ = writeln!(yaml, "trust: {}", yaml_list(trusted));
        }
        let requests = Vec::from_iter(lesson.used);
        let Some(name) = lesson.tenant else {
            return yaml + &Lists::of(Holder::Minion, &requests, folders).yaml("");
        };
        let known = self.tenant(name).cloned().unwrap_or_default();
        let user = known.user.as_deref();
        let mut keys = String::new();
        if !lesson.is_addition {
            if let Some(user) = user {
                let _ = writeln!(keys, "    user: {}", yaml_scalar(user));
            }
            let trees = [
                ("file_roots", &known.file_roots),
                ("pillar_roots", &known.pillar_roots),
            ];
            for (key, roots) in trees {
                let roots = yaml_list(roots.iter().filter_map(|root| root.to_str()));
                let _ = writeln!(keys, "    {key}: {roots}");
            }
        }
        keys += &Lists::of(Holder::Tenant { name, user }, &requests, folders).yaml("    ");
        if !keys.is_empty() {
            let _ = write!(yaml, "tenants:\n  {}:\n{keys}", yaml_scalar(name));
        }
        yaml
    }

    /// The modules whose entries are wanted, each with its requests.
    fn modules_in<'a>(&self, lesson: &Lesson<'a>) -> Vec<(Module, Vec<&'a Use>)> {
        let mut modules = BTreeMap::<_, Vec<&Use>>::new();
        for item in lesson.used {
            if let Some((name, digest)) = &item.module
                && lesson.module.is_none_or(|wanted| wanted == name)
            {
                let requests = modules.entry((name, digest, item.is_library)).or_default();
                requests.push(item);
            }
        }
        let module = |name: &str, digest: &str, is_library| match is_library {
            true => self.library(name, digest, None),
            false => Module {
                name: name.to_owned(),
                digest: digest.to_owned(),
                origin: match is_name(name) {
                    true => Origin::ThirdParty { signer: None },
                    false => Origin::Python {
                        signer: None,
                        is_tenants: self.is_tenants_file(name),
                    },
                },
            },
        };
        (modules.into_iter())
            .map(|((name, digest, is_library), requests)| {
                (module(name, digest, is_library), requests)
            })
            .collect()
    }

    /// A library's digest is in the file that its installer wrote. No job can tell what changes nothing,
    /// so `probes` stay as they are.
    fn learned_entry(
        &self,
        module: &Module,
        requests: &[&Use],
        lesson: &Lesson<'_>,
        folders: Option<Folders<'_>>,
    ) -> String {
        let known = self.modules.get(&module.name);
        // A digest would add nothing to a signer, and would turn a built-in module's entry into another's.
        let is_named =
            known.is_some_and(|it| it.digest.as_ref().is_none_or(|own| *own == module.digest));
        let mut keys = String::new();
        if !(module.origin.is_library() || lesson.is_addition && is_named) {
            let _ = writeln!(keys, "    digest: {}", module.digest);
        }
        keys += &Lists::of(Holder::ThirdParty(module), requests, folders).yaml("    ");
        if let Some(entry) = known.filter(|entry| !lesson.is_addition && !entry.probes.is_empty()) {
            let probes = entry.probes.iter().map(|it| it.entry.text.as_str());
            let _ = writeln!(keys, "    probes: {}", yaml_list(probes));
        }
        match keys.is_empty() {
            true => keys,
            false => format!("  {}:\n{keys}", yaml_scalar(&module.name)),
        }
    }

    fn with_warnings(&self, yaml: &str, machine: &dyn Surroundings) -> String {
        // No file of the policy has this name.
        let file = Path::new("");
        let merged = self.clone().merged([(file, yaml.as_bytes())]);
        let warnings = merged.map(|it| it.warnings(machine)).unwrap_or_default();
        let annotated = |(index, text): (usize, &str)| {
            let mut lines = warnings.iter().filter(|it| it.line.file == file);
            match lines.find(|it| it.line.number == index + 1) {
                Some(warning) => format!("{text}  # warning: {}\n", one_line(&warning.message)),
                None => format!("{text}\n"),
            }
        };
        yaml.lines().enumerate().map(annotated).collect()
    }
}
