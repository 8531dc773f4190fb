//! What the policy gives the minion's jobs, a tenant or a module.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::capability::Kind;
use crate::command::{CommandPattern, Word, is_plain};
use crate::denial::yaml_scalar;
use crate::paths::bytes;
use crate::pattern::{Pattern, wildcards};
use crate::services::{short_name, yaml_item};
use crate::signing::SignRule;
use crate::{Address, Capability, Line, Module, Object, Proxy, Request, Verb};

/// An entry for `packages` that matches none, and still allows listing and refreshing.
pub(crate) const NO_PACKAGE: &str = "(none)";

/// The host's functions that give only the keys that their caller may read.
const LOOKUPS: &[&str] = &[
    "config.dot_vals",
    "config.get",
    "config.merge",
    "config.option",
    "grains.equals",
    "grains.fetch",
    "grains.filter_by",
    "grains.get",
    "grains.has_value",
    "grains.item",
    "pillar.fetch",
    "pillar.filter_by",
    "pillar.get",
    "pillar.item",
    "pillar.keys",
];

/// The host's functions and states for actions.
const ACTIONS: &[&str] = &[
    "action.absent",
    "action.apply",
    "action.list",
    "action.present",
    "action.remove",
];

macro_rules! keys {
    ($($variant:ident $name:literal $kind:ident,)*) => {
        /// A policy key that lists what is allowed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Key { $($variant,)* }

        impl Key {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind,)* }
            }
        }
    };
}

keys! {
    Functions "functions" Name,
    Read "read" Path,
    Write "write" Path,
    ReadKeys "read_keys" Path,
    UseKeys "use_keys" Path,
    Urls "urls" Url,
    Send "send" Url,
    Connect "connect" Address,
    Commands "commands" Command,
    RunAs "run_as" Name,
    Environment "environment" Name,
    Packages "packages" Name,
    Services "services" Name,
    Users "users" Name,
    Groups "groups" Name,
    Mounts "mounts" Path,
    KernelModules "kernel_modules" Name,
    Signals "signals" Name,
    Power "power" Name,
    Mine "mine" Name,
    Publish "publish" Name,
    Events "events" Name,
    Grains "grains" Key,
    Pillar "pillar" Key,
    Options "options" Key,
}

impl Key {
    /// Whether all that it allows acts on the whole machine, so that no tenant can have it.
    pub fn is_machine_wide(self) -> bool {
        matches!(self, Self::KernelModules | Self::Power)
    }

    /// Whether only a module can be bounded by it. A job's templates see all of the job's data.
    pub fn is_for_modules(self) -> bool {
        self.kind() == Kind::Key
    }
}

/// One item of a policy list.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub text: String,
    pub pattern: Pattern,
    /// Where it is written, if it came from a file.
    pub line: Option<Line>,
    /// What it allows on a service. `None` is everything.
    pub verbs: Option<BTreeSet<Verb>>,
    /// Whether it follows from a proxy's settings.
    pub is_for_device: bool,
    command: Option<CommandPattern>,
}

impl Entry {
    /// Parses `text`. The error completes the sentence "the entry ...".
    pub fn parse(kind: Kind, text: &str) -> Result<Self, &'static str> {
        let pattern = Pattern::new(kind, text);
        if text.trim().is_empty() || text.contains('\0') {
            return Err("is empty, or holds a NUL character");
        }
        if kind == Kind::Path {
            if !pattern.text.starts_with(b"/") || text.split('/').any(|part| part == "..") {
                return Err("must be an absolute path without ..");
            }
            if pattern.text.windows(2).any(|pair| pair == [0, 0]) {
                return Err("has ** before its end, where only /** may stand");
            }
        }
        if kind == Kind::Address {
            Address::check_pattern(text)?;
        }
        let mut command = None;
        if kind == Kind::Command {
            let words = shlex::split(text).ok_or("has a quote that is never closed")?;
            let word = |text: &String| {
                Word::special(text).unwrap_or_else(|| Word::One(vec![wildcards(text)]))
            };
            command = Some(CommandPattern(words.iter().map(word).collect()));
        }
        Ok(Self {
            text: text.to_owned(),
            pattern,
            line: None,
            verbs: None,
            is_for_device: false,
            command,
        })
    }

    /// The item of a YAML list that it was read from.
    pub fn yaml(&self) -> String {
        match &self.verbs {
            Some(verbs) => yaml_item(&self.text, verbs),
            None => yaml_scalar(&self.text),
        }
    }

    pub fn allows(&self, request: &Request<'_>) -> bool {
        let runs = |words: &[String]| {
            self.command
                .as_ref()
                .is_some_and(|command| command.matches(words))
        };
        match (
            request.capability,
            request.capability.kind(),
            request.object,
        ) {
            (Capability::Script, ..) => self.pattern.is_any(),
            (Capability::Shell, _, Object::Name(line)) => {
                // Wildcards match only a line in which the shell finds nothing to interpret.
                let simple = line.chars().all(|c| c == ' ' || is_plain(c));
                let words: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
                let assigns = words.first().is_some_and(|word| word.contains('='));
                self.pattern.is_any()
                    || line.trim() == self.text.trim()
                    || simple && !assigns && runs(&words)
            }
            (Capability::Service | Capability::ServiceStatus, _, Object::Name(name)) => {
                self.names_service(name) && self.has_verb_of(request)
            }
            (_, Kind::Command, Object::Command(words)) => self.pattern.is_any() || runs(words),
            (_, Kind::Nothing, _) => true,
            (can, Kind::Path, Object::Path(path)) => covers(&self.pattern, can, path),
            (
                _,
                kind @ (Kind::Name | Kind::Key | Kind::Url | Kind::Address),
                Object::Name(name),
            ) => self.pattern.matches(kind, name.as_bytes()),
            _ => false,
        }
    }
}

/// It prints as a denial shows it: `php-*`, or `nginx (reload)`.
impl std::fmt::Display for Entry {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.text)?;
        let Some(verbs) = &self.verbs else {
            return Ok(());
        };
        let verbs: Vec<_> = verbs.iter().map(|verb| verb.name()).collect();
        write!(out, " ({})", verbs.join(", "))
    }
}

/// Whether a pattern for paths allows `capability` on `path`. The folders on the way may be looked at.
pub(crate) fn covers(pattern: &Pattern, capability: Capability, path: &Path) -> bool {
    pattern.matches(Kind::Path, bytes(path))
        || capability == Capability::Stat && pattern.lies_below(bytes(path))
}

/// The lists of one section of the policy.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bounds {
    pub lists: BTreeMap<Key, Vec<Entry>>,
    pub sign: Option<Vec<SignRule>>,
}

impl Bounds {
    pub fn list(&self, key: Key) -> &[Entry] {
        self.lists.get(&key).map_or(&[], Vec::as_slice)
    }

    /// The entries of all its lists.
    pub fn entries(&self) -> impl Iterator<Item = (Key, &Entry)> {
        (self.lists.iter()).flat_map(|(key, list)| list.iter().map(move |entry| (*key, entry)))
    }

    pub fn covers(&self, key: Key, path: &Path) -> bool {
        self.list(key)
            .iter()
            .any(|entry| entry.pattern.matches(Kind::Path, bytes(path)))
    }
}

/// Whose bounds they are, which decides what a missing key means.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Holder<'a> {
    Minion,
    /// The jobs of a proxy minion.
    Proxy(&'a Proxy),
    /// A built-in module, or a Python file or a library under `trust`.
    BuiltIn(&'a Module),
    Tenant {
        name: &'a str,
        user: Option<&'a str>,
    },
    ThirdParty(&'a Module),
}

/// A holder and its bounds.
#[derive(Clone, Copy)]
pub(crate) struct Section<'a> {
    pub holder: Holder<'a>,
    pub bounds: &'a Bounds,
    /// Where the paths in `bounds` lead.
    pub rerouted: &'a [(Key, Pattern)],
}

impl Section<'_> {
    /// Whether a key that is left out allows everything, rather than nothing.
    pub fn is_open(&self) -> bool {
        matches!(
            self.holder,
            Holder::Minion | Holder::Proxy(_) | Holder::BuiltIn(_)
        )
    }

    pub fn allows(&self, request: &Request<'_>) -> bool {
        let Some(key) = request.capability.key() else {
            return true;
        };
        if self.is_unbounded(key) || self.needs_no_entry(request) {
            return true;
        }
        let tenant = matches!(self.holder, Holder::Tenant { .. });
        let wider: &[Key] = match key {
            Key::Read | Key::UseKeys => &[Key::Write, Key::ReadKeys],
            Key::ReadKeys if tenant || self.is_open() => &[Key::Write],
            Key::Urls if request.is_web_fetch() => &[Key::Send],
            Key::Send if self.is_open() && !self.bounds.lists.contains_key(&key) => &[Key::Urls],
            _ => &[],
        };
        wider
            .iter()
            .chain([&key])
            .any(|&key| self.lists(key, request))
            || self.signs_with(request)
            || request.capability == Capability::Stat
                && (self.lists(Key::UseKeys, request) || self.lists(Key::Mounts, request))
    }

    /// Whether `key` has an entry for the request.
    pub fn lists(&self, key: Key, request: &Request<'_>) -> bool {
        let rerouted = |path| {
            self.rerouted
                .iter()
                .any(|(own, pattern)| *own == key && covers(pattern, request.capability, path))
        };
        self.bounds
            .list(key)
            .iter()
            .any(|entry| entry.allows(request))
            || matches!(request.object, Object::Path(path) if rerouted(path))
    }

    /// Whether the request is to use or look at a key that `sign` names.
    pub fn signs_with(&self, request: &Request<'_>) -> bool {
        matches!(request.capability, Capability::UseKey | Capability::Stat)
            && matches!(request.object, Object::Path(path) if self.sign_rules(path).next().is_some())
    }

    pub fn sign_rules(&self, key: &Path) -> impl Iterator<Item = &SignRule> {
        self.bounds
            .sign
            .iter()
            .flatten()
            .filter(move |rule| rule.ca == key)
    }

    pub fn is_unbounded(&self, key: Key) -> bool {
        if self.bounds.lists.contains_key(&key) {
            return false;
        }
        match key {
            // A variable such as LD_PRELOAD turns any one command into all of them.
            Key::Environment => self.runs_anything(),
            // Whoever has bounded the programs does not mean jobs to do the work of `mount` or `kill`.
            Key::Mounts | Key::KernelModules | Key::Signals | Key::Power => {
                self.is_open() && self.runs_anything()
            }
            // Whoever has bounded where jobs fetch from does not mean them to send anywhere.
            Key::Send => self.is_unbounded(Key::Urls),
            _ if key.is_for_modules() => !matches!(self.holder, Holder::ThirdParty(_)),
            _ => self.is_open(),
        }
    }

    fn runs_anything(&self) -> bool {
        let mut listed = self.bounds.list(Key::Commands).iter();
        self.is_unbounded(Key::Commands) || listed.any(|entry| entry.pattern.is_any())
    }

    pub fn needs_no_entry(&self, request: &Request<'_>) -> bool {
        let Object::Name(name) = request.object else {
            return false;
        };
        match (request.capability, self.holder) {
            // A local source is a read, and is checked as one when it is opened.
            (Capability::Source, _) if name.starts_with('/') || name.starts_with("file://") => true,
            (Capability::Source, Holder::Minion | Holder::Proxy(_) | Holder::Tenant { .. }) => {
                name.starts_with("salt://")
            }
            // Without an answer, `salt` stops waiting for a long job.
            (Capability::Call, Holder::Minion | Holder::Proxy(_) | Holder::Tenant { .. })
                if name == "saltutil.find_job" =>
            {
                true
            }
            // A tenant's `actions` bound these.
            (Capability::Call | Capability::State, Holder::Tenant { .. })
                if ACTIONS.contains(&name) =>
            {
                true
            }
            // These do nothing but call functions, each of which needs its own entry.
            (Capability::State, Holder::Minion | Holder::Proxy(_) | Holder::Tenant { .. }) => {
                matches!(name, "module.run" | "module.wait" | "module.watch")
            }
            (Capability::Call, Holder::Tenant { .. }) => name.starts_with("state."),
            // It has those keys in `__pillar__`, `__grains__` and `__opts__` as well.
            (Capability::Call, Holder::ThirdParty(module)) => {
                module.origin.is_python() && LOOKUPS.contains(&name)
            }
            (Capability::RunAs, Holder::Tenant { user, .. }) => user == Some(name),
            _ => false,
        }
    }

    /// The holder, as the subject of a sentence.
    pub fn subject(&self) -> String {
        match self.holder {
            Holder::Minion => "this minion".to_owned(),
            Holder::Proxy(proxy) => format!("proxy {}", proxy.id),
            Holder::Tenant { name, .. } => format!("tenant {name}"),
            Holder::BuiltIn(module) | Holder::ThirdParty(module) => module.title(),
        }
    }

    /// The full name of one of its keys.
    pub fn path_of(&self, key: &str) -> String {
        match self.holder {
            Holder::Minion => key.to_owned(),
            Holder::Proxy(proxy) => format!("proxies.{}.{key}", proxy.id),
            Holder::Tenant { name, .. } => format!("tenants.{name}.{key}"),
            Holder::BuiltIn(module) | Holder::ThirdParty(module) => {
                format!("modules.{}.{key}", module.name)
            }
        }
    }

    /// The rule that refuses `request`, and the line that would allow it.
    pub fn explain(&self, request: &Request<'_>) -> (String, String) {
        let key = request.capability.key().unwrap_or(Key::Functions);
        if key.is_machine_wide() && matches!(self.holder, Holder::Tenant { .. }) {
            let rule = "that acts on the whole machine, so no tenant does it";
            return (
                rule.into(),
                "offer the tenant an action that does it".into(),
            );
        }
        if let Holder::Proxy(proxy) = self.holder
            && let Some(explanation) = proxy.explain(key, request)
        {
            return explanation;
        }
        let (devices, entries): (Vec<_>, Vec<_>) =
            (self.bounds.list(key).iter().cloned()).partition(|entry| entry.is_for_device);
        let device = devices.first().map(|_| "its device".to_owned());
        let listed = Vec::from_iter(
            device
                .into_iter()
                .chain(entries.iter().map(Entry::to_string)),
        );
        let rule = match listed.as_slice() {
            [] => format!("{} has nothing under {}", self.subject(), key.name()),
            _ => format!("{} is limited to {}", self.subject(), listed.join(", ")),
        };
        let wanted = match request.object.to_string() {
            object if object.is_empty() => "*".to_owned(),
            object => object,
        };
        let verb = match request.capability {
            Capability::ServiceStatus => Some(Verb::Status),
            _ => request.verb,
        };
        let mut items: Vec<_> = entries.iter().map(Entry::yaml).collect();
        let is_same = |entry: &Entry| short_name(&entry.text) == short_name(&wanted);
        match (verb, entries.iter().position(is_same)) {
            (Some(verb), Some(at)) => {
                let verbs = entries[at].verbs.iter().flatten().copied();
                items[at] = yaml_item(&entries[at].text, &verbs.chain([verb]).collect());
            }
            (Some(verb), None) => items.push(yaml_item(&wanted, &[verb].into())),
            (None, _) => items.push(yaml_scalar(&wanted)),
        }
        let (key, items) = (self.path_of(key.name()), items.join(", "));
        (rule, format!("set {key}: [{items}]"))
    }
}
