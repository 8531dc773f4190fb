//! Functions that the host runs itself: lookups in data that it already holds, and the state
//! engine. Each file is one Salt module, and exports a table of [`Native`]s.

mod args;
mod config;
mod cp;
mod defaults;
mod dig;
mod dnsutil;
mod event;
mod filter_by;
mod grains;
mod hashutil;
mod http;
mod key;
mod log;
mod matching;
pub(crate) mod mine;
mod module;
mod network;
mod pillar;
pub(crate) mod publish;
mod push;
mod salt_cp;
mod saltutil;
mod schedule;
mod sdb;
mod serializers;
mod slsutil;
pub(crate) mod state;
mod status;
mod sync;
mod sys;

use std::sync::OnceLock;

use saltern_policy::{Function, FunctionKind};
use saltern_value::Value;
use serde_json::json;

pub(crate) use self::args::Args;
pub(crate) use self::hashutil::{algorithm, message_digest};
pub use self::saltutil::refresh_stamp;
pub(crate) use self::saltutil::tell_daemon;
pub use self::schedule::schedule;
use crate::caller::Caller;
use crate::error::Result;

pub(crate) use self::config::setting;

static MODULES: &[(&str, &[Native])] = &[
    ("config", config::FUNCTIONS),
    ("cp", cp::FUNCTIONS),
    ("defaults", defaults::FUNCTIONS),
    ("dig", dig::FUNCTIONS),
    ("dnsutil", dnsutil::FUNCTIONS),
    ("event", event::FUNCTIONS),
    ("grains", grains::FUNCTIONS),
    ("hashutil", hashutil::FUNCTIONS),
    ("http", http::FUNCTIONS),
    ("key", key::FUNCTIONS),
    ("log", log::FUNCTIONS),
    ("match", matching::FUNCTIONS),
    ("mine", mine::FUNCTIONS),
    ("network", network::FUNCTIONS),
    ("pillar", pillar::FUNCTIONS),
    ("publish", publish::FUNCTIONS),
    ("saltutil", saltutil::FUNCTIONS),
    ("saltutil", sync::FUNCTIONS),
    ("schedule", schedule::FUNCTIONS),
    ("sdb", sdb::FUNCTIONS),
    ("slsutil", slsutil::FUNCTIONS),
    ("state", state::FUNCTIONS),
    ("status", status::FUNCTIONS),
    ("sys", sys::FUNCTIONS),
];

/// What a module needs to call a native function. The author needs only its entry under `functions`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Nothing: it uses only its arguments.
    Pure,
    /// `call`, and all of the job's data, which it may read.
    Lookup,
    /// Only `call`: it reads none of the job's data, and checks a capability of its own.
    Guarded,
}

/// A function of the host's.
#[derive(Clone, Copy)]
pub(crate) struct Native {
    /// As in Python, without the module or default values: `get(key, default=, *rest, **named)`.
    /// A parameter with `=` may be left out.
    signature: &'static str,
    /// What `sys.doc` shows.
    doc: &'static str,
    pub(crate) access: Access,
    pub(crate) run: Run,
    /// A second name for it in the same module.
    alias: Option<&'static str>,
}

type Run = fn(&Caller, &Args) -> Result<Value>;

/// A row for a function with [`Access::Pure`].
const fn pure(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native::new(Access::Pure, signature, doc, run)
}

/// A row for a function with [`Access::Lookup`].
const fn lookup(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native::new(Access::Lookup, signature, doc, run)
}

/// A row for a function with [`Access::Guarded`].
const fn guarded(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native::new(Access::Guarded, signature, doc, run)
}

impl Native {
    const fn new(access: Access, signature: &'static str, doc: &'static str, run: Run) -> Self {
        Self {
            signature,
            doc,
            access,
            run,
            alias: None,
        }
    }

    /// The same row, under a second name too.
    const fn alias(self, name: &'static str) -> Self {
        Self {
            alias: Some(name),
            ..self
        }
    }

    /// Its description under each of its names.
    fn descriptions(&self, module: &str) -> impl Iterator<Item = Function> + use<> {
        let own = describe(module, FunctionKind::Execution, self.signature, self.doc);
        let alias = self.alias.map(|alias| {
            let mut other = own.clone();
            other.name = format!("{module}.{alias}");
            other.doc = format!("The same as {}.", own.name);
            other
        });
        [own].into_iter().chain(alias)
    }
}

/// A function in a manifest's terms, so that arguments are matched in one way.
fn describe(module: &str, kind: FunctionKind, signature: &str, doc: &str) -> Function {
    let (name, params) = signature.split_once('(').unwrap_or((signature, ""));
    let param = |written: &str| {
        let name = written.trim_matches(['*', '=']);
        match written.as_bytes() {
            [b'*', b'*', ..] => json!({"name": name, "kind": "rest"}),
            [b'*', ..] => json!({"name": name, "kind": "variadic"}),
            _ => json!({"name": name, "required": name == written}),
        }
    };
    let params = params
        .split([',', ' ', ')'])
        .filter(|written| !written.is_empty());
    let params: Vec<_> = params.map(param).collect();
    let name = format!("{module}.{name}");
    let function = json!({"name": name, "kind": kind, "doc": doc, "params": params});
    serde_json::from_value(function).expect("this is the manifest's own format")
}

type Row = (Function, &'static Native);

/// The functions of the table at `index`, described when it is first used.
fn rows(index: usize) -> &'static [Row] {
    static ALL: OnceLock<Vec<OnceLock<Vec<Row>>>> = OnceLock::new();
    let (module, natives) = MODULES[index];
    let slots = ALL.get_or_init(|| MODULES.iter().map(|_| OnceLock::new()).collect());
    let named = |native: &'static Native| native.descriptions(module).map(move |it| (it, native));
    slots[index].get_or_init(|| natives.iter().flat_map(named).collect())
}

pub(crate) fn has_module(name: &str) -> bool {
    MODULES.iter().any(|(own, _)| *own == name)
}

pub(crate) fn find(name: &str) -> Option<(&'static Function, &'static Native)> {
    let (module, _) = name.split_once('.')?;
    let tables = (0..MODULES.len()).filter(|index| MODULES[*index].0 == module);
    let (function, native) = tables
        .flat_map(rows)
        .find(|(function, _)| function.name == name)?;
    Some((function, native))
}

pub(crate) fn functions() -> impl Iterator<Item = &'static Function> {
    (0..MODULES.len())
        .flat_map(rows)
        .map(|(function, _)| function)
}
