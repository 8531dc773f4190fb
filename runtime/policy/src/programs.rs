//! The paths that a tenant's programs may reach. The kernel holds them to it, and knows only files and
//! whole folders.

use std::path::Path;

use crate::bounds::{Key, Section};
use crate::capability::Kind;
use crate::hidden::Claim;
use crate::paths::bytes;
use crate::pattern::{Pattern, STAR, path_parts};
use crate::{Capability, Grant, Hidden};

/// How much of a file or a folder a [`Scope`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// None of it.
    Nothing,
    /// Some of what lies in the folder. Ask about each thing there.
    Part,
    /// All of it, whatever comes to lie there.
    All,
}

/// One pattern for paths, less what is hidden from it, and within the minion's own bounds.
#[derive(Debug)]
pub struct Scope<'a> {
    pattern: Pattern,
    rivals: Vec<&'a Claim>,
    /// The top level's patterns, if it has any such list.
    outer: Option<Vec<Pattern>>,
}

impl Scope<'_> {
    /// Where it begins: the pattern's part before any wildcard.
    pub fn start(&self) -> &Path {
        let (anchor, _) = self.pattern.anchor();
        if anchor.has_root() {
            anchor
        } else {
            Path::new("/")
        }
    }

    /// What it gives of a real path.
    pub fn extent(&self, path: &Path, is_folder: bool) -> Extent {
        let of = |pattern: &Pattern| {
            let matches = pattern.matches(Kind::Path, bytes(path));
            match is_folder {
                _ if matches && (pattern.subtree || !is_folder) => Extent::All,
                true if pattern.leads_through(bytes(path)) => Extent::Part,
                _ => Extent::Nothing,
            }
        };
        let left = match self.rivals.iter().map(|claim| of(&claim.pattern)).max() {
            Some(Extent::All) => Extent::Nothing,
            Some(Extent::Part) => Extent::Part,
            Some(Extent::Nothing) | None => Extent::All,
        };
        let outer = (self.outer.as_ref()).map_or(Some(Extent::All), |it| it.iter().map(of).max());
        (of(&self.pattern).min(left)).min(outer.unwrap_or(Extent::Nothing))
    }
}

impl Hidden {
    /// The scope of a `pattern` that every program has, such as `/usr/**`.
    pub fn common_scope(&self, pattern: &str) -> Scope<'_> {
        self.scope(Pattern::new(Kind::Path, pattern), false)
    }

    fn scope(&self, pattern: Pattern, is_change: bool) -> Scope<'_> {
        let precision = pattern.precision();
        let is_rival = |it: &&Claim| it.precision > precision && (is_change || !it.is_readable);
        Scope {
            rivals: self.0.iter().filter(is_rival).collect(),
            pattern,
            outer: None,
        }
    }
}

impl Grant {
    /// Where the tenant's programs may `Read`, `Write`, or `Connect` to a socket. Call
    /// [`Self::pin_links`] first.
    pub fn scopes<'a>(&self, capability: Capability, hidden: &'a Hidden) -> Vec<Scope<'a>> {
        let patterns = |section: Section<'_>| section.for_programs(capability);
        let own = self
            .tenants_section()
            .and_then(patterns)
            .unwrap_or_default();
        let outer = self.sections().last().and_then(patterns);
        let scope = |pattern: &Pattern| {
            let mut scope = hidden.scope(pattern.clone(), capability == Capability::Write);
            // A place that it shares makes no hole in the folder around that.
            scope.rivals.retain(|claim| !own.contains(&claim.pattern));
            scope.outer.clone_from(&outer);
            scope
        };
        own.iter().map(scope).collect()
    }

    /// The folders that `write` entries give the tenant as a whole, and that `path` is or lies in. A
    /// name that a wildcard stands for may be meant for a file, unless the path goes on.
    pub fn granted_folders<'a>(&self, path: &'a Path) -> Vec<&'a Path> {
        let folder = |pattern: &Pattern| {
            let beyond = path_parts(bytes(path)).count() - path_parts(&pattern.text).count();
            let is_sure = beyond > 0 || !pattern.text.contains(&STAR);
            path.ancestors().nth(beyond).filter(|_| is_sure)
        };
        let covers = |it: &&Pattern| it.subtree && it.matches(Kind::Path, bytes(path));
        let section = self.tenants_section();
        let written = section.iter().flat_map(|it| it.paths(Key::Write));
        written.filter(covers).filter_map(folder).collect()
    }
}

impl Section<'_> {
    /// Its patterns for that, unless it has no bound.
    fn for_programs(&self, capability: Capability) -> Option<Vec<Pattern>> {
        let socket = |pattern: &Pattern| match pattern.text.strip_prefix(b"unix:") {
            Some(path) => Some(Pattern {
                text: [b"/", path.strip_prefix(b"/").unwrap_or(path)].concat(),
                ..*pattern
            }),
            None => pattern
                .is_any()
                .then(|| Pattern::new(Kind::Path, "/run/**")),
        };
        let key = capability.key().filter(|key| !self.is_unbounded(*key))?;
        Some(match key {
            Key::Connect => self.paths(key).filter_map(socket).collect(),
            Key::Read => (self.paths(key).chain(self.paths(Key::Write)).cloned()).collect(),
            _ => self.paths(key).cloned().collect(),
        })
    }
}
