//! Functions that the host runs itself: lookups in data that it already holds, and the state
//! engine. Each file is one Salt module, and exports a table of [`Native`]s.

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
mod network;
mod pillar;
pub(crate) mod publish;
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

use saltern_policy::Function;
use saltern_value::{Dict, Str, Value};
use serde_json::json;

pub(crate) use self::hashutil::{algorithm, message_digest};
pub use self::saltutil::refresh_stamp;
pub use self::schedule::schedule;
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(crate) use config::setting;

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

/// What it takes to call a native function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// It uses only its arguments, so anyone may.
    Pure,
    /// It reads the job's own data. The author may; a module needs `call`, and all of that data.
    Lookup,
    /// It reaches further, so the policy's `functions` must allow it as well.
    Listed,
    /// Listed too, but it reads none of the job's data, and checks a capability of its own.
    Guarded,
}

/// A function of the host's.
#[derive(Clone, Copy)]
pub(crate) struct Native {
    /// As in Python, without the module or default values: `get(key, default=, *rest, **named)`.
    /// A parameter with `=` may be left out.
    pub(crate) signature: &'static str,
    /// What `sys.doc` shows.
    pub(crate) doc: &'static str,
    pub(crate) access: Access,
    pub(crate) run: Run,
}

type Run = fn(&Caller, &Args) -> Result<Value>;

/// A row for a function with [`Access::Pure`].
const fn pure(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native {
        signature,
        doc,
        access: Access::Pure,
        run,
    }
}

/// A row for a function with [`Access::Lookup`].
const fn lookup(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native {
        signature,
        doc,
        access: Access::Lookup,
        run,
    }
}

/// A row for a function with [`Access::Listed`].
const fn listed(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native {
        signature,
        doc,
        access: Access::Listed,
        run,
    }
}

/// A row for a function with [`Access::Guarded`].
const fn guarded(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native {
        access: Access::Guarded,
        ..listed(signature, doc, run)
    }
}

/// A native function's arguments, by parameter. Lists and dicts are the caller's own.
pub(crate) struct Args(pub(crate) Dict);

impl Args {
    /// An argument, if it was given, even as `None`.
    pub(crate) fn given(&self, name: &str) -> Option<Value> {
        self.0.get(name)
    }

    /// An argument, if it was given and is not `None`.
    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        self.given(name).filter(|value| !value.is_none())
    }

    /// An argument, or `None`.
    pub(crate) fn value(&self, name: &str) -> Value {
        self.given(name).unwrap_or_default()
    }

    /// The argument `default`, or Salt's usual one: the empty string.
    pub(crate) fn default(&self) -> Value {
        self.given("default").unwrap_or_else(|| "".into())
    }

    /// An argument as `str()` prints it, or `default`.
    pub(crate) fn text(&self, name: &str, default: &str) -> Str {
        self.get(name)
            .map_or_else(|| default.into(), |value| value.to_str())
    }

    /// An argument's truth, or `default`.
    pub(crate) fn flag(&self, name: &str, default: bool) -> bool {
        self.given(name).map_or(default, |value| value.is_true())
    }

    /// The items of a variadic or list argument, or the argument itself.
    pub(crate) fn items(&self, name: &str) -> Vec<Value> {
        let value = self.get(name);
        value.map_or_else(Vec::new, |value| {
            value.items().unwrap_or_else(|| vec![value])
        })
    }

    /// An argument that must be a dict if it is given.
    pub(crate) fn dict(&self, name: &str) -> Result<Option<Dict>> {
        match self.get(name) {
            None => Ok(None),
            Some(Value::Dict(dict)) => Ok(Some(dict)),
            Some(other) => Err(Error::Arguments(format!(
                "Argument '{name}' must be a dictionary, not a {}",
                other.type_name()
            ))),
        }
    }
}

impl Native {
    /// Its description in a manifest's terms, so that arguments are matched in one way.
    fn describe(&self, module: &str) -> Function {
        let (name, params) = self
            .signature
            .split_once('(')
            .unwrap_or((self.signature, ""));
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
        let function =
            json!({"name": name, "kind": "execution", "doc": self.doc, "params": params});
        serde_json::from_value(function).expect("this is the manifest's own format")
    }
}

/// The descriptions of the module at `index`, made when it is first used.
fn described(index: usize) -> &'static [Function] {
    static ALL: OnceLock<Vec<OnceLock<Vec<Function>>>> = OnceLock::new();
    let (module, natives) = MODULES[index];
    let slots = ALL.get_or_init(|| MODULES.iter().map(|_| OnceLock::new()).collect());
    slots[index].get_or_init(|| {
        natives
            .iter()
            .map(|native| native.describe(module))
            .collect()
    })
}

pub(crate) fn has_module(name: &str) -> bool {
    MODULES.iter().any(|(own, _)| *own == name)
}

pub(crate) fn find(name: &str) -> Option<(&'static Function, &'static Native)> {
    let (module, _) = name.split_once('.')?;
    let tables = (0..MODULES.len()).filter(|index| MODULES[*index].0 == module);
    let mut rows = tables.flat_map(|index| described(index).iter().zip(MODULES[index].1));
    rows.find(|(function, _)| function.name == name)
}

pub(crate) fn functions() -> impl Iterator<Item = &'static Function> {
    (0..MODULES.len()).flat_map(described)
}
