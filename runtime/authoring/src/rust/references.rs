//! Which function or static of a compiled module refers to which.
//!
//! This goes by the relocations that the linker has applied, and not by the code. The compiler makes
//! one function of all that have the same body, as many of `std`'s stubs do, and only a relocation
//! still tells which of them was meant.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use wasmparser::{KnownCustom, Linking, Parser, Payload, RelocationType, SymbolInfo, TypeRef};

use super::symbol::Symbol;

/// What `rustc` needs to leave all of that in its output.
pub(super) const ARGUMENTS: [&str; 2] = ["-Cstrip=none", "-Clink-arg=--emit-relocs"];

/// The symbols of a core module, by their indices. The linker has kept only those that an export
/// can reach.
pub(super) struct References<'a> {
    symbols: BTreeMap<usize, Symbol<'a>>,
    users: HashMap<usize, Vec<usize>>,
    /// The interface of each imported function.
    imports: Vec<&'a str>,
}

impl<'a> References<'a> {
    /// Reads a module that was compiled with [`ARGUMENTS`].
    pub fn of(module: &'a [u8]) -> Result<Self> {
        let layout = Layout::of(module)?;
        ensure!(!layout.symbols.is_empty(), "it has no symbols");
        let mut symbols = BTreeMap::new();
        // By where each starts. Several names can share one body.
        let mut bodies = BTreeMap::<usize, (Range<usize>, Vec<usize>)>::new();
        for (index, symbol) in layout.symbols.iter().enumerate() {
            if let Some((name, place)) = layout.definition(symbol) {
                symbols.insert(index, Symbol::new(name));
                let (whole, names) = bodies.entry(place.start).or_insert((0..0, Vec::new()));
                *whole = place.start..place.end.max(whole.end);
                names.push(index);
            }
        }
        let mut users = HashMap::<_, Vec<_>>::new();
        for &(at, target) in &layout.relocations {
            let before = bodies.range(..=at).next_back().map(|(_, body)| body);
            if let Some((_, names)) = before.filter(|(place, _)| place.contains(&at)) {
                users.entry(target).or_default().extend(names);
            }
        }
        Ok(Self {
            symbols,
            users,
            imports: layout.imports,
        })
    }

    pub fn symbols(&self) -> impl Iterator<Item = (usize, &Symbol<'a>)> {
        self.symbols.iter().map(|(index, it)| (*index, it))
    }

    /// The full name of the imported interface that starts so.
    pub fn import(&self, start: &str) -> Option<&'a str> {
        (self.imports.iter().copied()).find(|name| name.starts_with(start))
    }

    /// The symbols that call this one, or have its address.
    pub fn users(&self, index: usize) -> impl Iterator<Item = (usize, &Symbol<'a>)> {
        let users = self.users.get(&index).into_iter().flatten();
        users.filter_map(|user| Some((*user, self.symbols.get(user)?)))
    }

    /// The wanted symbol from which the fewest steps lead to this one. That may be this one itself.
    pub fn nearest(
        &self,
        index: usize,
        is_wanted: impl Fn(&Symbol) -> bool,
    ) -> Option<&Symbol<'a>> {
        let (mut waiting, mut seen) = (VecDeque::from([index]), HashSet::from([index]));
        while let Some(index) = waiting.pop_front() {
            if let Some(found) = self.symbols.get(&index).filter(|it| is_wanted(it)) {
                return Some(found);
            }
            let users = self.users(index).map(|(user, _)| user);
            waiting.extend(users.filter(|user| seen.insert(*user)));
        }
        None
    }
}

/// The parts of a module, by their places in its file.
#[derive(Default)]
struct Layout<'a> {
    imports: Vec<&'a str>,
    sections: Vec<usize>,
    functions: Vec<Range<usize>>,
    segments: Vec<usize>,
    symbols: Vec<SymbolInfo<'a>>,
    /// Each one's place, and the index of its symbol.
    relocations: Vec<(usize, usize)>,
}

impl<'a> Layout<'a> {
    fn of(module: &'a [u8]) -> Result<Self> {
        let mut layout = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            let payload = payload?;
            (layout.sections).extend(payload.as_section().map(|(_, place)| place.start));
            match payload {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let import = import?;
                        if matches!(import.ty, TypeRef::Func(_)) {
                            layout.imports.push(import.module);
                        }
                    }
                }
                Payload::CodeSectionEntry(body) => layout.functions.push(body.range()),
                Payload::DataSection(section) => {
                    for segment in section {
                        let segment = segment?;
                        layout.segments.push(segment.range.end - segment.data.len());
                    }
                }
                Payload::CustomSection(section) => layout.read_linkers(section.as_known())?,
                _ => {}
            }
        }
        Ok(layout)
    }

    fn read_linkers(&mut self, section: KnownCustom<'a>) -> Result<()> {
        match section {
            KnownCustom::Linking(parts) => {
                for part in parts {
                    if let Linking::SymbolTable(table) = part? {
                        self.symbols = table.into_iter().collect::<Result<_, _>>()?;
                    }
                }
            }
            KnownCustom::Reloc(relocations) => {
                let start = self.sections.get(relocations.section_index() as usize);
                let start = *start.context("its relocations are of no section")?;
                for entry in relocations.entries() {
                    let entry = entry?;
                    if entry.ty != RelocationType::TypeIndexLeb {
                        let at = start + entry.offset as usize;
                        self.relocations.push((at, entry.index as usize));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The name and the place of a function or a static that the module itself has.
    fn definition(&self, symbol: &SymbolInfo<'a>) -> Option<(&'a str, Range<usize>)> {
        match *symbol {
            SymbolInfo::Func { index, name, .. } => {
                let own = (index as usize).checked_sub(self.imports.len())?;
                Some((name?, self.functions.get(own)?.clone()))
            }
            SymbolInfo::Data { name, symbol, .. } => {
                let data = symbol?;
                let start = self.segments.get(data.index as usize)? + data.offset as usize;
                Some((name, start..start + data.size as usize))
            }
            _ => None,
        }
    }
}
