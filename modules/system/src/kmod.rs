//! The `kmod` module. As for the kernel, `-` and `_` in a name are the same.

use std::collections::BTreeSet;

use saltern_lines::{Line, Lines};
use saltern_sdk::file::{self, Attributes};
use saltern_sdk::{
    Error, Map, Needs, Outcome, Result, ResultExt, Status, Value, context, function, json, kmod,
    needs, state,
};

const LOOK: Needs = needs![
    grain("systemd"),
    read("/etc/modules", "/etc/modules-load.d/salt_managed.conf")
];
const PERSIST: Needs = needs![
    LOOK,
    write(
        "/etc/modules",
        "/etc/modules-load.d/salt_managed.conf",
        when = "persist"
    ),
    parents(
        "/etc/modules",
        "/etc/modules-load.d/salt_managed.conf",
        when = "persist"
    ),
];
const ONE: Needs = needs![PERSIST, kernel_module("{mod|split}")];
const MANY: Needs = needs![
    PERSIST,
    kernel_module("{name|split}", when = "!mods"),
    kernel_module("{mods[]|split}")
];

/// The name in a line, which parameters may follow.
fn name_in(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

fn canonical(line: &str) -> String {
    name_in(line).replace('-', "_")
}

fn loaded() -> Result<BTreeSet<String>> {
    Ok(kmod::list_loaded()?.into_iter().map(|it| it.name).collect())
}

/// Whether the module is part of the kernel, if the kernel has it at all.
fn is_built_in(module: &str) -> Option<bool> {
    let name = canonical(module);
    kmod::list_installed()
        .into_iter()
        .find(|it| it.name == name)
        .map(|it| it.built_in)
}

/// The file that lists the modules to load at boot.
struct BootList {
    path: &'static str,
    file: Lines,
}

impl BootList {
    fn read() -> Result<Self> {
        let path = match context::grain("systemd")? {
            Some(_) => "/etc/modules-load.d/salt_managed.conf",
            None => "/etc/modules",
        };
        Ok(Self {
            path,
            file: Lines::read(path)?,
        })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.file.lines.iter().map(|line| name_in(line));
        names.filter(|name| !name.is_empty() && !name.starts_with(['#', ';']))
    }

    fn has(&self, module: &str) -> bool {
        self.names()
            .any(|name| canonical(name) == canonical(module))
    }

    fn add(&mut self, module: &str) {
        // systemd would take parameters for a part of the name.
        let line = if self.path == "/etc/modules" {
            module
        } else {
            name_in(module)
        };
        let is_it = |it: &&mut String| it.strip_prefix('#').is_some_and(|it| it.trim() == line);
        match self.file.lines.iter_mut().find(is_it) {
            Some(commented) => *commented = line.to_owned(),
            None => self.file.lines.push(line.to_owned()),
        }
    }

    fn remove(&mut self, module: &str, comment: bool) {
        self.file.lines.retain_mut(|line| {
            let is_it = canonical(line) == canonical(module);
            if is_it {
                line.insert(0, '#');
            }
            comment || !is_it
        });
    }
}

/// Runs `change`, and then saves `list`, if the policy allows both. Gives the modules that came or went.
fn changing(
    module: &str,
    list: Option<BootList>,
    change: impl FnOnce(&BTreeSet<String>) -> Result<()>,
) -> Result<BTreeSet<String>> {
    list.as_ref().map(|it| it.file.plan(it.path)).transpose()?;
    let before = loaded()?;
    change(&before)?;
    let mut changed = &before ^ &loaded()?;
    if let Some(BootList { path, file }) = list {
        file::make_parents(path, &Attributes::UNCHANGED)?;
        file.write(path)?;
        changed.insert(canonical(module));
    }
    Ok(changed)
}

/// Loads a module, and gives those that this has loaded or listed for the next boot.
#[function(name = "kmod.load", needs(ONE))]
fn load(
    /// The module, which parameters may follow.
    #[arg(name = "mod")]
    module: Line,
    /// Load it at each boot too.
    persist: bool,
) -> Result<BTreeSet<String>> {
    let mut list = persist
        .then(BootList::read)
        .transpose()?
        .filter(|it| !it.has(&module));
    list.iter_mut().for_each(|it| it.add(&module));
    let parameters: Vec<_> = module
        .split_whitespace()
        .skip(1)
        .map(str::to_owned)
        .collect();
    let load = |_: &_| kmod::load(name_in(&module), &parameters);
    changing(&module, list, load).context(format_args!("Error loading module {module}"))
}

/// Unloads a module, and gives those that this has unloaded or taken off the list for the next boot.
#[function(name = "kmod.remove", needs(ONE))]
fn remove(
    /// The module.
    #[arg(name = "mod")]
    module: Line,
    /// Keep it from being loaded at boot too.
    persist: bool,
    /// Leave its line there as a comment.
    #[arg(default = true)]
    comment: bool,
) -> Result<BTreeSet<String>> {
    let mut list = persist
        .then(BootList::read)
        .transpose()?
        .filter(|it| it.has(&module));
    list.iter_mut().for_each(|it| it.remove(&module, comment));
    let is_listed = list.is_some();
    let unload =
        |loaded: &BTreeSet<String>| match is_listed && !loaded.contains(&canonical(&module)) {
            true => Ok(()),
            false => kmod::unload(name_in(&module)),
        };
    changing(&module, list, unload).context(format_args!("Error removing module {module}"))
}

/// The modules that the running kernel has.
#[function(name = "kmod.available")]
fn available() -> Vec<String> {
    kmod::list_installed()
        .into_iter()
        .map(|it| it.name)
        .collect()
}

/// Whether the running kernel has a module.
#[function(name = "kmod.check_available")]
fn check_available(
    /// The module.
    #[arg(name = "mod")]
    module: Line,
) -> bool {
    is_built_in(&module).is_some()
}

/// The loaded modules, with their sizes and users.
#[function(name = "kmod.lsmod")]
fn lsmod() -> Result<Vec<Value>> {
    let describe = |it: kmod::Loaded| json!({"size": it.size.to_string(), "module": it.name, "depcount": it.uses.to_string(), "deps": it.users});
    Ok(kmod::list_loaded()?.into_iter().map(describe).collect())
}

/// The names of the loaded modules.
#[function(name = "kmod.mod_list", needs(LOOK))]
fn mod_list(
    /// Give those that are listed for the next boot instead.
    only_persist: bool,
) -> Result<BTreeSet<String>> {
    match only_persist {
        true => Ok(BootList::read()?.names().map(str::to_owned).collect()),
        false => loaded(),
    }
}

/// Whether a module is loaded.
#[function(name = "kmod.is_loaded")]
fn is_loaded(
    /// The module.
    #[arg(name = "mod")]
    module: Line,
) -> Result<bool> {
    Ok(loaded()?.contains(&canonical(&module)))
}

/// A state's comment, changes and result, as they come about.
#[derive(Default)]
struct Report {
    lines: Vec<String>,
    changes: Map,
    has_failed: bool,
}

impl Report {
    /// Adds a line such as `Kernel modules a, b are already present`, if there are any modules.
    fn say(&mut self, start: &str, modules: &[&Line], state: &str) {
        let names = Vec::from_iter(modules.iter().map(|it| &***it)).join(", ");
        let (plural, verb) = if modules.len() == 1 {
            ("", "is")
        } else {
            ("s", "are")
        };
        let end = if state.is_empty() {
            String::new()
        } else {
            format!(" {verb} {state}")
        };
        self.lines
            .extend((!modules.is_empty()).then(|| format!("{start} module{plural} {names}{end}")));
    }

    /// Notes what came of a change to `module`, and says whether it was made.
    fn note(
        &mut self,
        module: &Line,
        result: Result<BTreeSet<String>>,
        verb: &str,
        done: &str,
    ) -> bool {
        match result {
            Ok(changed) => {
                self.changes
                    .extend(changed.into_iter().map(|name| (name, done.into())));
                return true;
            }
            Err(Error::Failed(_)) if verb == "load" && is_built_in(module).is_none() => {
                self.say("Kernel", &[module], "unavailable");
            }
            Err(error) => self.lines.push(format!(
                "Failed to {verb} kernel module {module}: {}",
                error.message()
            )),
        }
        self.has_failed = true;
        false
    }

    fn finish(self, status: Status) -> Result<Outcome> {
        let status = if self.has_failed {
            Status::Failed
        } else {
            status
        };
        Ok(Outcome::new(status, self.lines.join("\n")).with_changes(self.changes))
    }
}

/// Keeps kernel modules loaded.
#[state(name = "kmod.present", needs(MANY))]
fn present(
    /// The module.
    name: Line,
    /// Load it at each boot too.
    persist: bool,
    /// Several modules, in place of `name`.
    mods: Option<Vec<Line>>,
) -> Result<Outcome> {
    let mods = mods.unwrap_or_else(|| vec![name]);
    let (loaded, list) = (loaded()?, persist.then(BootList::read).transpose()?);
    let is_there = |it: &&Line| {
        (loaded.contains(&canonical(it)) || is_built_in(it) == Some(true))
            && list.as_ref().is_none_or(|list| list.has(it))
    };
    let (there, mut missing): (Vec<_>, Vec<_>) = mods.iter().partition(is_there);
    let mut report = Report::default();
    report.say("Kernel", &there, "already present");
    if context::is_test() && !missing.is_empty() {
        report.say("Kernel", &missing, "set to be loaded");
        return report.finish(Status::Pending);
    }
    missing.retain(|&module| report.note(module, load(module.clone(), persist), "load", "loaded"));
    report.say("Loaded kernel", &missing, "");
    report.finish(Status::Succeeded)
}

/// Keeps kernel modules unloaded.
#[state(name = "kmod.absent", needs(MANY))]
fn absent(
    /// The module.
    name: Line,
    /// Keep it from being loaded at boot too.
    persist: bool,
    /// Leave its line there as a comment.
    #[arg(default = true)]
    comment: bool,
    /// Several modules, in place of `name`.
    mods: Option<Vec<Line>>,
) -> Result<Outcome> {
    let mods = mods.unwrap_or_else(|| vec![name]);
    let (loaded, list) = (loaded()?, persist.then(BootList::read).transpose()?);
    let is_there = |it: &&Line| {
        loaded.contains(&canonical(it)) || list.as_ref().is_some_and(|list| list.has(it))
    };
    let (mut there, gone): (Vec<_>, Vec<_>) = mods.iter().partition(is_there);
    let mut report = Report::default();
    if there.is_empty() {
        report.say("Kernel", &gone, "already removed");
    } else if context::is_test() {
        report.say("Kernel", &there, "set to be removed");
        return report.finish(Status::Pending);
    }
    there.retain(|&module| {
        report.note(
            module,
            remove(module.clone(), persist, comment),
            "remove",
            "removed",
        )
    });
    report.say("Removed kernel", &there, "");
    report.finish(Status::Succeeded)
}
