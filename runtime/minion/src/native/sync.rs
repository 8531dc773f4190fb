//! `saltutil.sync_*`: copies of the modules in the file roots. A copy gets no authority by arriving.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use saltern_files::FileName;
use saltern_policy::{Capability, Request};
use saltern_states::{Options, Selection};
use saltern_store::{Folder, OwnFile};
use saltern_value::{Dict, Value};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::python::Kind;
use crate::registry::ModuleFile;
use crate::templates::Templates;

/// The kinds of Salt's that Saltern does not load. They are answered for, so that a script which syncs
/// everything goes on.
#[rustfmt::skip]
const UNLOADED: [&str; 9] = [
    "clouds", "engines", "executors", "log_handlers", "matchers", "output", "resources",
    "serializers", "thorium",
];

/// Those that only a masterless minion has.
const UNLOADED_LOCAL: [&str; 3] = ["pillar", "tops", "wrapper"];

/// The one kind whose folder and whose function are named differently.
const PROXY: (&str, &str) = ("proxy", "proxymodules");

const ENDINGS: [&str; 4] = [".py", ".py.minisig", ".wasm", ".wasm.minisig"];

macro_rules! functions {
    ($($kind:literal)*) => {
        &[
            native(
                "sync_all(saltenv=, refresh=, extmod_whitelist=, extmod_blacklist=, clean_pillar_cache=)",
                "Copies _modules, _states and the other folders of modules from the file roots, and lists what changed.",
                sync_all,
            ).needs(&[]),
            native("list_extmods()", "The modules that have been synced, by kind.", list_extmods),
            $(native(
                concat!("sync_", $kind, "(saltenv=, refresh=, extmod_whitelist=, extmod_blacklist=, clean_pillar_cache=)"),
                concat!("As saltutil.sync_all, for the ", $kind, " alone."),
                |caller, args| sync_one(caller, args, $kind),
            ).needs(&[]),)*
        ]
    };
}

pub(super) const FUNCTIONS: &[Native] = functions! {
    "beacons" "clouds" "engines" "executors" "grains" "log_handlers" "matchers" "modules" "output"
    "outputters" "pillar" "proxymodules" "renderers" "resources" "returners" "sdb" "serializers"
    "states" "thorium" "tops" "utils" "wrapper"
};

/// Syncs before a highstate, from the environments that its top file selects.
pub(super) fn autoload(caller: &Caller, selection: &Selection) -> Result<()> {
    let is_wanted = caller
        .job
        .option("autoload_dynamic_modules")
        .is_some_and(|it| it.is_true());
    if !is_wanted || caller.call.grant().is_confined() {
        return Ok(());
    }
    let syncing = Syncing {
        caller,
        args: &Args(Dict::new()),
        environments: environments(selection),
        is_guess: false,
    };
    let mut is_changed = false;
    for (kind, offered) in syncing.offered(&Kind::LOADED.map(Kind::name))? {
        is_changed |= syncing.kind(kind, &offered)?.is_true();
        // The pillar and the daemon's targeting depend on the grains, and so on what those import.
        if is_changed && kind == "grains" {
            syncing.refresh()?;
        }
    }
    Ok(())
}

fn sync_all(caller: &Caller, args: &Args) -> Result<Value> {
    let syncing = Syncing::asked(caller, args)?;
    let is_local = caller
        .job
        .option("file_client")
        .is_some_and(|it| it == "local");
    let local = UNLOADED_LOCAL.iter().filter(|_| is_local);
    let synced = Dict::new();
    let loaded = Kind::LOADED.map(Kind::name);
    let kinds: Vec<_> = loaded
        .iter()
        .chain(&UNLOADED)
        .chain(local)
        .copied()
        .collect();
    for (kind, offered) in syncing.offered(&kinds)? {
        let key = if kind == PROXY.0 { PROXY.1 } else { kind };
        synced.insert(key, syncing.kind(kind, &offered)?);
    }
    syncing.refresh()?;
    Ok(synced.into())
}

fn sync_one(caller: &Caller, args: &Args, kind: &str) -> Result<Value> {
    let syncing = Syncing::asked(caller, args)?;
    let folder = if kind == PROXY.1 { PROXY.0 } else { kind };
    let (_, offered) = syncing.offered(&[folder])?.remove(0);
    let changed = syncing.kind(folder, &offered)?;
    if matches!(kind, "grains" | "pillar") {
        syncing.refresh()?;
    }
    Ok(changed)
}

fn list_extmods(caller: &Caller, _: &Args) -> Result<Value> {
    let found = Dict::new();
    for kind in Kind::LOADED.map(Kind::name) {
        let files = files_in(&caller.registry().synced_dir().part(kind));
        let mut names: Vec<_> = files.iter().filter_map(|file| module_of(file)).collect();
        names.sort();
        names.dedup();
        if !names.is_empty() {
            found.insert(kind, names);
        }
    }
    Ok(found.into())
}

/// The files of a kind, each with its environment and its module's name.
type Offered = BTreeMap<String, (String, String)>;

struct Syncing<'a> {
    caller: &'a Caller,
    args: &'a Args,
    /// A later one's file wins.
    environments: Vec<String>,
    /// Whether the top file may name others too, whose modules must then stay.
    is_guess: bool,
}

impl<'a> Syncing<'a> {
    fn asked(caller: &'a Caller, args: &'a Args) -> Result<Self> {
        let grant = caller.call.grant();
        if grant.is_confined() {
            let rule = "synced modules serve the whole minion, so no tenant or third-party module syncs them";
            let request = Request::name(Capability::Call, "saltutil.sync_*");
            let denial = grant.deny(&request, saltern_policy::Reason::Protected, rule);
            caller.call.enforce(Err(denial))?;
        }
        let mut is_guess = false;
        let environments = match args.get("saltenv") {
            Some(given) => names(&given),
            None => {
                let options = Options::read(|key| caller.job.option(key));
                // The top file is the author's, also when a state's module asks.
                let mut author = caller.clone();
                author.call = caller.call.to_author();
                let tree = Templates::new(&author, &*caller.job.files);
                match caller.exempt(|| Selection::from_top(&tree, &author, &options)) {
                    Ok(selection) => environments(&selection),
                    // The pillar may need the very modules that are to be synced.
                    Err(errors) if caller.pillar().contains("_errors") => {
                        tracing::warn!(
                            "Only {} is synced, since neither the pillar nor the top file compiles yet. {}",
                            caller.saltenv,
                            errors.messages().join("\n")
                        );
                        is_guess = true;
                        vec![caller.saltenv.to_string()]
                    }
                    Err(errors) => return Err(Error::Failed(errors.messages().join("\n"))),
                }
            }
        };
        Ok(Self {
            caller,
            args,
            environments,
            is_guess,
        })
    }

    /// Renews the grains and the pillar, unless told not to.
    fn refresh(&self) -> Result<()> {
        match self.args.flag("refresh", true) {
            true => super::saltutil::reload(self.caller),
            false => Ok(()),
        }
    }

    /// Brings one kind up to date, and names the modules that are new or changed.
    fn kind(&self, kind: &str, offered: &Offered) -> Result<Value> {
        let mut changed: Vec<String> = Vec::new();
        if Kind::named(kind).is_none() {
            if !offered.is_empty() {
                tracing::warn!("_{kind} was not synced: Saltern loads no files of that kind");
            }
            return Ok(changed.into());
        }
        let folder = self.caller.registry().synced_dir().part(kind);
        let name = |(file, (saltenv, _)): (&String, &(String, String))| {
            vec![FileName::new(saltenv, format!("_{kind}/{file}"))]
        };
        self.caller.job.files.expect(&mut offered.iter().map(name));
        for (file, (saltenv, module)) in offered {
            if self.copy(saltenv, &format!("_{kind}/{file}"), &folder.file(file))? {
                changed.push(format!("{kind}.{module}"));
            }
        }
        changed.dedup();

        let cleans = self
            .caller
            .job
            .option("clean_dynamic_modules")
            .is_some_and(|it| it.is_true());
        let mut stale = if cleans && !self.is_guess {
            files_in(&folder)
        } else {
            Vec::new()
        };
        stale.retain(|file| !offered.contains_key(file));
        for file in stale.iter().map(|name| folder.file(name)) {
            file.remove()
                .map_err(|error| Error::file("remove", &file.path(), error))?;
        }
        if !changed.is_empty() || !stale.is_empty() {
            if kind != "grains" {
                self.caller.job.reload_modules();
            }
            if matches!(kind, "grains" | "utils") {
                self.caller.job.reload_grains();
            }
        }
        Ok(changed.into())
    }

    /// What there is to sync of each of `kinds`.
    fn offered<'k>(&self, kinds: &[&'k str]) -> Result<Vec<(&'k str, Offered)>> {
        let folders: Vec<_> = kinds.iter().map(|kind| format!("_{kind}")).collect();
        let mut all: Vec<_> = kinds.iter().map(|kind| (*kind, Offered::new())).collect();
        for saltenv in &self.environments {
            let listed = self.caller.job.files.modules(saltenv, &folders)?;
            for ((kind, offered), files) in all.iter_mut().zip(listed) {
                let allowed = self.filter("extmod_whitelist", kind);
                let refused = self.filter("extmod_blacklist", kind).unwrap_or_default();
                for file in files {
                    if let Some(module) = module_of(&file)
                        && allowed.as_ref().is_none_or(|names| names.contains(&module))
                        && !refused.contains(&module)
                    {
                        offered.insert(file, (saltenv.clone(), module));
                    }
                }
            }
        }
        Ok(all)
    }

    /// The names that an argument, or else the option of that name, gives for a kind.
    fn filter(&self, name: &str, kind: &str) -> Option<Vec<String>> {
        match self
            .args
            .get(name)
            .or_else(|| self.caller.job.option(name))?
        {
            Value::Dict(kinds) => kinds.get(kind).as_ref().map(names),
            other => Some(names(&other)),
        }
    }

    /// Says whether the copy had to change.
    fn copy(&self, saltenv: &str, source: &str, copy: &OwnFile) -> Result<bool> {
        let Some(served) = self.caller.job.files.open(saltenv, source)? else {
            return Ok(false);
        };
        // One byte too many is enough for the module to be refused, with the reason, when it is called.
        let mut bytes = Vec::new();
        let read = (&served.file)
            .take(ModuleFile::MAX_SIZE + 1)
            .read_to_end(&mut bytes);
        read.map_err(|error| Error::file("read", &served.path, error))?;
        if copy.read().is_ok_and(|old| old.as_ref() == Some(&bytes)) {
            return Ok(false);
        }
        let write = || {
            let mut draft = copy.draft()?;
            draft.file.write_all(&bytes)?;
            self.caller.job.machine.publish(draft)
        };
        write().map_err(|error| Error::file("write", &copy.path(), error))?;
        Ok(true)
    }
}

fn environments(selection: &Selection) -> Vec<String> {
    match selection.to_value() {
        Value::Dict(top) if !top.is_empty() => top.keys().map(|name| name.to_string()).collect(),
        _ => vec!["base".into()],
    }
}

/// A list, or a text with commas. Here Salt trims no blanks.
fn names(value: &Value) -> Vec<String> {
    match value.items() {
        Some(items) => items.iter().map(Value::to_string).collect(),
        None => value.to_str().split(',').map(str::to_owned).collect(),
    }
}

/// The dotted name of the module that a file belongs to, if it is one that is synced.
fn module_of(file: &str) -> Option<String> {
    let stem = ENDINGS
        .iter()
        .find_map(|ending| file.strip_suffix(ending))?;
    Some(stem.replace('/', "."))
}

/// The files below a folder, by their paths from there, without those that are still being written.
fn files_in(folder: &Folder) -> Vec<String> {
    let mut files = Vec::new();
    for name in folder.names() {
        if folder
            .open()
            .and_then(|dir| dir.symlink_metadata(&name))
            .is_ok_and(|it| it.is_dir())
        {
            let below = files_in(&folder.part(&name));
            files.extend(below.iter().map(|below| format!("{name}/{below}")));
        } else if module_of(&name).is_some() {
            files.push(name);
        }
    }
    files
}
