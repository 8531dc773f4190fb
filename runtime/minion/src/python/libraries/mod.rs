//! The installed libraries, as a job sees them.
//!
//! Each file that Salt's loader would find in one is a [`PythonFile`] with the library's identity. What is
//! imported runs with the importer's authority, so [`Caller::importable`] decides who sees whose code.

mod code;
mod functions;
mod trial;

use std::sync::Arc;

use saltern_library::{Library, PROXY_GRAINS};
use saltern_policy::{Module, Policy};

pub use self::trial::PluginReport;
use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::job::Job;

/// The one package that every library lets others import. Each extension has a name of its own in it.
const NAMESPACE: &str = "saltext";

/// One library.
pub(crate) struct Installed {
    library: Library,
    identity: Arc<Module>,
    /// Whether the policy names another in its place.
    is_refused: bool,
    /// Whether it is only being tried, before anyone has agreed to it.
    is_on_trial: bool,
    /// One for each of its plug-ins.
    files: Vec<PythonFile>,
}

impl Installed {
    fn new(policy: &Policy, library: Library) -> Self {
        let identity = policy.library(library.name(), library.digest(), library.signing_key());
        let refusal = policy.refusal_of(&identity);
        Self::as_module(library, identity, refusal)
    }

    fn as_module(library: Library, identity: Module, refusal: Option<String>) -> Self {
        let identity = Arc::new(identity);
        let files = library.plugins().iter().filter_map(|plugin| {
            let kind = match &*plugin.kind {
                PROXY_GRAINS => Kind::ProxyGrains,
                folder => Kind::named(folder)?,
            };
            PythonFile::installed(&identity, refusal.clone(), kind, plugin).into()
        });
        Self {
            files: files.collect(),
            is_refused: refusal.is_some(),
            is_on_trial: false,
            library,
            identity,
        }
    }

    fn is_shared(&self) -> bool {
        self.library
            .is_shared(self.identity.origin.is_under_trust())
    }
}

/// As in Salt, an extension's file comes before Salt's own. Then one that is trusted comes first.
fn in_order(mut libraries: Vec<Installed>) -> Vec<Installed> {
    let is_confined = |it: &Installed| it.identity.origin.is_third_party();
    libraries.sort_by_key(|it| (it.is_refused, it.library.has_salt(), is_confined(it)));
    // An upgrade that was interrupted leaves two files of one name.
    let mut names = std::collections::HashSet::new();
    libraries.retain(|it| names.insert(it.identity.name.clone()));
    libraries
}

fn find(job: &Job) -> Vec<Installed> {
    let paths = Library::list(&job.minion.libraries_dir());
    let open = |path| Library::open(path).inspect_err(|error| tracing::error!("{error}"));
    let libraries = paths.iter().filter_map(|path| open(path).ok());
    Vec::from_iter(libraries.map(|it| Installed::new(&job.minion.policy, it)))
}

/// What a file may import of one library.
#[derive(Clone, Copy)]
pub(super) struct Importable<'a> {
    installed: &'a Installed,
    is_whole: bool,
    all: &'a [Installed],
}

impl Importable<'_> {
    pub(super) fn library(&self) -> &Library {
        &self.installed.library
    }

    fn has(&self, path: &str) -> bool {
        let mut parts = path.split('/');
        let is_in_namespace = parts.next() == Some(NAMESPACE);
        self.is_whole || is_in_namespace && parts.next().is_none_or(|name| self.owns(name))
    }

    /// Whether `name` is a package in the namespace that no other library has. Anything else there, such
    /// as an `__init__.py`, would run for those who meant to import another library's code.
    fn owns(&self, name: &str) -> bool {
        let package = format!("{NAMESPACE}/{name}");
        let is_rival = |it: &Installed| {
            let has_module = || it.library.hash(&format!("{package}.py")).is_some();
            it.identity != self.installed.identity
                && (it.library.entries(&package).is_some() || has_module())
        };
        !name.contains('.')
            && self.library().entries(&package).is_some()
            && !self.all.iter().any(is_rival)
    }
}

impl Caller {
    /// The job's libraries. Their folder is not read before a function is missing, or Python runs.
    fn libraries(&self) -> &[Installed] {
        (self.job.python.libraries).current(|| in_order(find(&self.job)))
    }

    /// Whether any gives grains. This opens none.
    pub(super) fn has_library_grains(&self) -> bool {
        let paths = Library::list(&self.job.minion.libraries_dir());
        paths.iter().any(|path| Library::has_grains(path))
    }

    /// Whether a library is installed under this name.
    pub(crate) fn has_library(&self, name: &str) -> bool {
        self.library_named(name).is_some()
    }

    /// That library, as the policy knows it.
    pub(crate) fn library_named(&self, name: &str) -> Option<&Module> {
        let mut all = self.libraries().iter().map(|it| &*it.identity);
        all.find(|library| library.name == name)
    }

    /// Whether any is installed, or is being tried.
    pub(super) fn has_libraries(&self) -> bool {
        !self.libraries().is_empty()
    }

    /// The libraries that `importer` imports from, in order.
    pub(super) fn importable(&self, importer: &Module) -> Vec<Importable<'_>> {
        let all = self.libraries();
        let is_own = |it: &Installed| *it.identity == *importer;
        let admitted = (all.iter()).filter(|it| !it.is_refused && (!it.is_on_trial || is_own(it)));
        let mut found = Vec::from_iter(admitted.map(|installed| Importable {
            installed,
            is_whole: is_own(installed) || installed.is_shared(),
            all,
        }));
        found.sort_by_key(|it| !is_own(it.installed));
        found
    }
}
