//! Joins the macros' pieces into the manifest's JSON, at compile time.

use crate::dispatch::Entry;

/// Capabilities that several functions share. Made by [`needs!`](crate::needs).
pub type Needs = Piece;

/// Part of a manifest. An item of a JSON list brings its own comma.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Piece {
    Text(&'static str),
    All(&'static [Piece]),
}

#[doc(hidden)]
pub struct Function {
    pub names: &'static [&'static str],
    pub doc: &'static str,
    pub params: Piece,
    pub needs: Piece,
    pub pure: bool,
    pub entry: Entry,
}

#[doc(hidden)]
pub struct Module {
    pub name: &'static str,
    pub version: &'static str,
    pub doc: &'static str,
    pub functions: &'static [Function],
}

impl Module {
    pub const fn manifest_len(&self) -> usize {
        let mut counter = Writer {
            bytes: &mut [],
            len: 0,
            after_comma: false,
        };
        counter.module(self);
        counter.len
    }

    pub const fn manifest<const LEN: usize>(&self) -> [u8; LEN] {
        let mut bytes = [0; LEN];
        Writer {
            bytes: &mut bytes,
            len: 0,
            after_comma: false,
        }
        .module(self);
        bytes
    }
}

/// Whether a function's name has a module in front of it already.
const fn is_qualified(name: &str) -> bool {
    let mut rest = name.as_bytes();
    while let [first, others @ ..] = rest {
        if *first == b'.' {
            return true;
        }
        rest = others;
    }
    false
}

/// Writes what fits in `bytes`, and counts all of it. Constant functions have no iterators.
struct Writer<'a> {
    bytes: &'a mut [u8],
    len: usize,
    after_comma: bool,
}

impl Writer<'_> {
    const fn module(&mut self, module: &Module) {
        self.texts(&[
            r#"{"format":1,"name":""#,
            module.name,
            r#"","version":""#,
            module.version,
        ]);
        self.texts(&[r#"","doc":"#, module.doc, r#","functions":["#]);
        let mut functions = module.functions;
        while let [function, others @ ..] = functions {
            let mut names = function.names;
            while let [name, aliases @ ..] = names {
                self.function(module.name, name, function);
                names = aliases;
            }
            functions = others;
        }
        self.end_list("]}");
    }

    const fn function(&mut self, module: &str, name: &str, function: &Function) {
        self.text(r#"{"name":""#);
        if !is_qualified(name) {
            self.texts(&[module, "."]);
        }
        let kind = match function.entry {
            Entry::Execution(_) if function.pure => r#"","kind":"execution","pure":true"#,
            Entry::Execution(_) => r#"","kind":"execution""#,
            Entry::Beacon(_) => r#"","kind":"beacon""#,
            Entry::State(_, None) => r#"","kind":"state""#,
            Entry::State(_, Some(_)) => r#"","kind":"state","watch":true"#,
        };
        self.texts(&[name, kind, r#","doc":"#, function.doc, r#","params":["#]);
        self.piece(function.params);
        self.end_list(r#"],"needs":["#);
        self.piece(function.needs);
        self.end_list("]},");
    }

    const fn piece(&mut self, piece: Piece) {
        match piece {
            Piece::Text(text) => self.text(text),
            Piece::All(mut pieces) => {
                while let [first, others @ ..] = pieces {
                    self.piece(*first);
                    pieces = others;
                }
            }
        }
    }

    /// Writes `text` over the last item's comma.
    const fn end_list(&mut self, text: &str) {
        self.len -= self.after_comma as usize;
        self.text(text);
    }

    const fn texts(&mut self, mut texts: &[&str]) {
        while let [first, others @ ..] = texts {
            self.text(first);
            texts = others;
        }
    }

    const fn text(&mut self, text: &str) {
        let text = text.as_bytes();
        if self.len + text.len() <= self.bytes.len() {
            let (_, free) = self.bytes.split_at_mut(self.len);
            free.split_at_mut(text.len()).0.copy_from_slice(text);
        }
        self.len += text.len();
        if let [.., last] = text {
            self.after_comma = *last == b',';
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::dispatch::Exports;
    use crate::{Args, Map, Needs, Outcome, Value, function, json, module, needs, state};

    const OWNED: Needs = needs![chown("{name}", when = "user")];

    #[derive(Args)]
    struct Owner {
        /// The "owner".
        #[arg(alias = "owner")]
        user: Option<String>,
    }

    /// Is there.
    #[state(needs(use_key("{name}"), OWNED), watch = present)]
    fn present(name: String, #[arg(flatten)] owner: Owner, #[arg(rest)] rest: Map) -> Outcome {
        Outcome::succeeded(format!("{name} {:?} {rest:?}", owner.user))
    }

    #[function(name = "other.count")]
    fn count(#[arg(default = -1)] from: i64) -> i64 {
        from
    }

    module! {
        /// A sample.
        name = "sample",
        functions = [present, count],
    }

    #[test]
    fn the_manifest_is_derived_from_the_code() {
        const LEN: usize = SalternModule::MODULE.manifest_len();
        let bytes = SalternModule::MODULE.manifest::<LEN>();
        let manifest: Value = serde_json::from_slice(&bytes).unwrap();
        let present = json!({
            "name": "sample.present", "kind": "state", "watch": true, "doc": "Is there.",
            "params": [
                {"name": "name", "doc": "", "required": true, "type": "string"},
                {"name": "user", "doc": "The \"owner\".", "aliases": ["owner"], "type": "string"},
                {"name": "rest", "doc": "", "kind": "rest", "type": "map"},
            ],
            "needs": [
                {"can": "use-key", "on": ["{name}"]},
                {"can": "chown", "on": ["{name}"], "when": "user"},
            ],
        });
        let count = json!({
            "name": "other.count", "kind": "execution", "doc": "", "needs": [],
            "params": [{"name": "from", "doc": "", "default": -1, "type": "integer"}],
        });
        assert_eq!(manifest["doc"], "A sample.");
        assert_eq!(manifest["functions"], json!([present, count]));
    }
}
