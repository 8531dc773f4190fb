//! Finding the chunks that a requisite names.

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashMap;
use saltern_pattern::{fnmatch, is_glob};
use saltern_value::Str;

use super::Chunk;
use super::trigrams::Trigrams;
use crate::Ordered;
use crate::requisite::Reference;

/// The chunks that each name stands for.
struct Table {
    chunks: Ordered<Str, Vec<usize>>,
    trigrams: OnceCell<Trigrams>,
}

impl Table {
    fn matching<'a>(&'a self, glob: &'a str) -> impl Iterator<Item = &'a usize> {
        let trigrams =
            (self.trigrams).get_or_init(|| Trigrams::of(self.chunks.keys().map(|it| &**it)));
        let numbers = match trigrams.candidates(glob) {
            Some(numbers) => numbers.to_vec(),
            None => (0..self.chunks.len()).collect(),
        };
        (numbers
            .into_iter()
            .filter_map(|number| self.chunks.get_index(number)))
        .filter(move |(name, _)| fnmatch(name, glob))
        .flat_map(|(_, chunks)| chunks)
    }
}

/// Indexes of the chunks, each built when it is first needed.
pub(crate) struct Index<'a> {
    chunks: &'a [Chunk],
    /// By ID and by name.
    by_name: OnceCell<Table>,
    /// By the SLS that declares it, and by each that includes that one.
    by_sls: OnceCell<Table>,
    /// What each glob matched. A loop in a template may write the same one thousands of times.
    globs: RefCell<FxHashMap<Reference, Vec<usize>>>,
}

impl<'a> Index<'a> {
    pub(crate) fn new(chunks: &'a [Chunk]) -> Self {
        Self {
            chunks,
            by_name: OnceCell::new(),
            by_sls: OnceCell::new(),
            globs: RefCell::default(),
        }
    }

    /// The chunks that a reference names. The text is tried as it stands before it is tried as a glob.
    pub(crate) fn find(&self, reference: &Reference) -> Vec<usize> {
        if !is_glob(&reference.name) {
            return self.search(reference);
        }
        let mut globs = self.globs.borrow_mut();
        globs
            .entry(reference.clone())
            .or_insert_with(|| self.search(reference))
            .clone()
    }

    fn search(&self, Reference { scope, name }: &Reference) -> Vec<usize> {
        let table = match &**scope {
            "sls" => self.by_sls.get_or_init(|| {
                self.table(|chunk| chunk.origin.sls.iter().chain(&*chunk.origin.included_from))
            }),
            _ => self
                .by_name
                .get_or_init(|| self.table(|chunk| [&chunk.id, &chunk.name].into_iter())),
        };
        let is_open = ["sls", Reference::ANY].contains(&&**scope);
        let in_scope = |&&at: &&usize| is_open || self.chunks[at].module == *scope;
        let mut found: Vec<_> = (table.chunks)
            .get(name)
            .into_iter()
            .flatten()
            .filter(in_scope)
            .copied()
            .collect();
        if found.is_empty() && is_glob(name) {
            found.extend(table.matching(name).filter(in_scope));
            found.sort_unstable();
        }
        found.dedup();
        found
    }

    /// Every reference that would have found something, written in the manner of `like`.
    pub(crate) fn spellings(&self, like: &Reference) -> Vec<String> {
        let spell = |chunk: &'a Chunk| -> Vec<String> {
            let (scope, names) = match &*like.scope {
                "sls" => (
                    "sls",
                    chunk
                        .origin
                        .sls
                        .iter()
                        .chain(&*chunk.origin.included_from)
                        .collect(),
                ),
                Reference::ANY => (Reference::ANY, vec![&chunk.id, &chunk.name]),
                _ => (&*chunk.module, vec![&chunk.id, &chunk.name]),
            };
            names
                .into_iter()
                .map(|name: &Str| format!("{scope}: {name}"))
                .collect()
        };
        self.chunks.iter().flat_map(spell).collect()
    }

    fn table<Keys: Iterator<Item = &'a Str>>(&self, keys: impl Fn(&'a Chunk) -> Keys) -> Table {
        let mut table = Ordered::<Str, Vec<usize>>::default();
        for (at, chunk) in self.chunks.iter().enumerate() {
            keys(chunk).for_each(|key| table.entry(key.clone()).or_default().push(at));
        }
        Table {
            chunks: table,
            trigrams: OnceCell::new(),
        }
    }
}
