//! Finding a beacon, a returner, an sdb driver or a renderer. Only the host calls these.

use std::collections::BTreeSet;

use saltern_policy::Function;
use saltern_states::Missing;

use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::registry::listed;

impl Caller {
    /// A function of a file of that kind, by a name such as `redis.returner`.
    pub(crate) fn plugin(&self, kind: Kind, name: &str) -> Option<(&Function, &PythonFile)> {
        let (namespace, short) = name.split_once('.')?;
        if self.is_disabled(kind, namespace) {
            return None;
        }
        (self.python_function(kind, namespace, short, |_| true))
            .or_else(|| self.library_function(kind, name))
    }

    /// The same, or an error that says why there is none.
    pub(crate) fn find_plugin(&self, kind: Kind, name: &str) -> Result<(&Function, &PythonFile)> {
        let unavailable = || Error::Unavailable(self.missing_plugin(kind, name).describe(name));
        self.plugin(kind, name).ok_or_else(unavailable)
    }

    /// Why there is no such function.
    pub(crate) fn missing_plugin(&self, kind: Kind, name: &str) -> Missing {
        let namespace = name.split('.').next().unwrap_or_default();
        let hint = match self.is_disabled(kind, namespace) {
            true => Some("The option disable_returners lists it.".into()),
            false => (self.files_hint(kind, name))
                .or_else(|| self.library_hint(kind, name))
                .or_else(|| self.where_to_get(kind, name)),
        };
        Missing { hint }
    }

    /// Every function of a kind that can be called, in order. This loads every file of the kind.
    pub(crate) fn plugins(&self, kind: Kind) -> impl Iterator<Item = &Function> {
        let files = self
            .python_files(kind)
            .iter()
            .chain(self.library_files(kind));
        let functions = files.flat_map(|file| file.functions(self));
        let names: BTreeSet<&str> = functions.map(|function| &*function.name).collect();
        (names.into_iter()).filter_map(move |name| Some(self.plugin(kind, name)?.0))
    }

    fn is_disabled(&self, kind: Kind, namespace: &str) -> bool {
        kind == Kind::Returners
            && listed(&self.job.minion.config, "disable_returners").contains(&namespace.into())
    }
}
