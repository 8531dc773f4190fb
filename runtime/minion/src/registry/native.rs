//! How a function that the host runs itself is declared and found.

use std::sync::OnceLock;

use saltern_policy::{Function, FunctionKind, Need};
use saltern_value::Value;
use serde_json::json;

use super::Args;
use crate::caller::Caller;
use crate::error::Result;

/// The needs of a function that may read any of the job's data.
pub(crate) const ALL_DATA: &[&str] = &["grain *", "pillar *", "option *"];
pub(crate) const ALL_GRAINS: &[&str] = &["grain *"];
pub(crate) const ALL_PILLAR: &[&str] = &["pillar *"];

/// A function of the host's.
#[derive(Clone, Copy)]
pub(crate) struct Native {
    /// As in Python, without the module or default values: `get(key, default=, *rest, **named)`.
    /// A parameter with `=` may be left out.
    signature: &'static str,
    /// What `sys.doc` shows.
    doc: &'static str,
    /// As in a manifest, each as `CAPABILITY OBJECT [if ARGUMENT]`. A module that calls it must have them
    /// itself. One for all of the data is checked before it starts, and any other as it is used.
    needs: &'static [&'static str],
    is_pure: bool,
    pub(crate) run: Run,
    /// A second name for it in the same module.
    alias: Option<&'static str>,
}

type Run = fn(&Caller, &Args) -> Result<Value>;

/// A row for a function that uses only its arguments, and that any module may call.
pub(crate) const fn pure(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native {
        is_pure: true,
        ..native(signature, doc, run).needs(&[])
    }
}

/// A row for any other. Unless it is given narrower `needs`, it has [`ALL_DATA`].
pub(crate) const fn native(signature: &'static str, doc: &'static str, run: Run) -> Native {
    Native {
        signature,
        doc,
        needs: ALL_DATA,
        is_pure: false,
        run,
        alias: None,
    }
}

impl Native {
    pub(crate) const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    /// The same row, under a second name too.
    pub(crate) const fn alias(self, name: &'static str) -> Self {
        Self {
            alias: Some(name),
            ..self
        }
    }

    fn is_called(&self, name: &str) -> bool {
        self.signature.split('(').next() == Some(name) || self.alias == Some(name)
    }

    /// Its description under each of its names.
    fn descriptions(&self, module: &str) -> Vec<Function> {
        let mut own = describe(module, FunctionKind::Execution, self.signature, self.doc);
        (own.pure, own.needs) = (self.is_pure, self.needs.iter().copied().map(need).collect());
        let alias = self.alias.map(|alias| {
            let mut other = own.clone();
            other.name = format!("{module}.{alias}");
            other.doc = format!("The same as {}.", own.name);
            other
        });
        [own].into_iter().chain(alias).collect()
    }
}

/// A function in a manifest's terms, so that arguments are matched in one way.
pub(crate) fn describe(module: &str, kind: FunctionKind, signature: &str, doc: &str) -> Function {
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

fn need(written: &str) -> Need {
    let (what, when) = written.split_once(" if ").unzip();
    let mut words = what.unwrap_or(written).split(' ');
    let need = json!({"can": words.next(), "on": Vec::from_iter(words), "when": when});
    serde_json::from_value(need).expect("a test reads each of these")
}

/// Tables of functions, each with the name of its Salt module.
pub(crate) type Tables = &'static [(&'static str, &'static [Native])];

/// The native functions of a minion. Each is described when it is first asked for.
pub(super) struct Natives(Vec<Table>);

struct Table {
    module: &'static str,
    natives: &'static [Native],
    described: OnceLock<Box<[OnceLock<Vec<Function>>]>>,
}

impl Table {
    fn describe(&self, index: usize) -> &[Function] {
        let blank = || self.natives.iter().map(|_| OnceLock::new()).collect();
        self.described.get_or_init(blank)[index]
            .get_or_init(|| self.natives[index].descriptions(self.module))
    }
}

impl Natives {
    pub(super) fn new(tables: Tables) -> Self {
        let table = |&(module, natives)| Table {
            module,
            natives,
            described: OnceLock::new(),
        };
        Self(tables.iter().map(table).collect())
    }

    pub(super) fn has_module(&self, name: &str) -> bool {
        self.0.iter().any(|table| table.module == name)
    }

    pub(super) fn find(&self, name: &str) -> Option<(&Function, &'static Native)> {
        let (module, short) = name.split_once('.')?;
        let mut tables = self.0.iter().filter(|table| table.module == module);
        tables.find_map(|table| {
            let index = table.natives.iter().position(|it| it.is_called(short))?;
            let function = table.describe(index).iter().find(|it| it.name == name)?;
            Some((function, &table.natives[index]))
        })
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = &Function> {
        (self.0.iter())
            .flat_map(|table| (0..table.natives.len()).flat_map(|index| table.describe(index)))
    }
}

#[cfg(test)]
mod tests {
    use saltern_policy::Manifest;

    use super::*;

    #[test]
    fn they_make_a_valid_manifest() {
        let natives = Natives::new(crate::native::MODULES);
        let functions = Vec::from_iter(natives.functions());
        let manifest =
            json!({"format": 1, "name": "native", "version": "", "functions": functions});
        Manifest::parse(manifest.to_string().as_bytes()).unwrap();
    }
}
