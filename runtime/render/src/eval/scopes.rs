//! Variables. Scopes live in one table, so a macro and the scope that holds it form no cycle.

use saltern_value::{Dict, Str, Value};

#[derive(Clone, Copy)]
pub(super) struct ScopeId(usize);

struct Scope {
    parent: Option<ScopeId>,
    variables: Vec<(Str, Value)>,
}

pub(super) struct Scopes {
    globals: Dict,
    table: Vec<Scope>,
    /// How many scopes a macro may still refer to.
    kept: usize,
}

impl Scopes {
    pub fn new(globals: Dict) -> Self {
        Self {
            globals,
            table: Vec::new(),
            kept: 0,
        }
    }

    pub fn globals(&self) -> &Dict {
        &self.globals
    }

    pub fn open(&mut self, parent: Option<ScopeId>) -> ScopeId {
        self.table.push(Scope {
            parent,
            variables: Vec::new(),
        });
        ScopeId(self.table.len() - 1)
    }

    /// A scope with the variables that `scope` sees now, whatever is assigned later.
    pub fn snapshot(&mut self, scope: ScopeId) -> ScopeId {
        let variables = self.visible(scope).cloned().collect();
        self.table.push(Scope {
            parent: None,
            variables,
        });
        ScopeId(self.table.len() - 1)
    }

    pub fn close(&mut self, scope: ScopeId) {
        self.table.truncate(scope.0.max(self.kept));
    }

    /// Keeps a scope and its parents to the end of the rendering.
    pub fn keep(&mut self, scope: ScopeId) {
        self.kept = self.kept.max(scope.0 + 1);
    }

    pub fn set(&mut self, scope: ScopeId, name: &Str, value: Value) {
        let Some(Scope { variables, .. }) = self.table.get_mut(scope.0) else {
            return;
        };
        match variables.iter_mut().find(|(known, _)| known == name) {
            Some((_, slot)) => *slot = value,
            None => variables.push((name.clone(), value)),
        }
    }

    pub fn get(&self, scope: ScopeId, name: &str) -> Option<Value> {
        let local = self.visible(scope).find(|(known, _)| **known == *name);
        local
            .map(|(_, value)| value.clone())
            .or_else(|| self.globals.get(name))
    }

    /// The variables of `scope` itself.
    pub fn own(&self, scope: ScopeId) -> impl Iterator<Item = &(Str, Value)> {
        self.table
            .get(scope.0)
            .into_iter()
            .flat_map(|scope| &scope.variables)
    }

    /// All but the globals, innermost first.
    pub fn visible(&self, scope: ScopeId) -> impl Iterator<Item = &(Str, Value)> {
        std::iter::successors(self.table.get(scope.0), |scope| {
            self.table.get(scope.parent?.0)
        })
        .flat_map(|scope| &scope.variables)
    }
}
