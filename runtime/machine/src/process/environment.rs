//! The variables that a job's programs inherit, and the search of `PATH`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::{Access, access};
use saltern_policy::Module;

/// Where programs are looked for after the job's `PATH`, and the whole `PATH` of a tenant.
pub(super) const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(super) type Variables = BTreeMap<OsString, OsString>;

/// What a job, or a third party in it, has set and unset. The host's own environment never changes.
#[derive(Debug, Default)]
pub(crate) struct Environment {
    changes: BTreeMap<String, Option<String>>,
}

impl Environment {
    pub(super) fn set(&mut self, name: &str, value: Option<&str>) {
        self.changes
            .insert(name.to_owned(), value.map(str::to_owned));
    }

    /// The job's variables. A tenant starts from next to nothing, since the host's may hold secrets.
    pub(super) fn variables(&self, tenant: bool) -> Variables {
        self.over(if tenant { system() } else { inherited() })
    }

    fn over(&self, mut variables: Variables) -> Variables {
        for (name, value) in &self.changes {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(OsStr::new(name)),
            };
        }
        variables
    }
}

/// What each third party in a chain of calls has set, outermost first. It ends with that one's call, or
/// its `PATH` would choose the programs of later states.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scopes(Vec<Arc<Mutex<Environment>>>);

impl Scopes {
    /// Those of a call of `module` from within these.
    pub(crate) fn entering(&self, module: &Module) -> Self {
        let own = module.origin.is_third_party().then(Arc::default);
        Self(self.0.iter().cloned().chain(own).collect())
    }

    /// Those of the first `count` third parties.
    pub(crate) fn outermost(&self, count: usize) -> Self {
        Self(self.0.iter().take(count).cloned().collect())
    }

    pub(super) fn innermost(&self) -> Option<&Mutex<Environment>> {
        self.0.last().map(Arc::as_ref)
    }

    pub(super) fn over(&self, variables: Variables) -> Variables {
        (self.0.iter()).fold(variables, |variables, scope| scope.lock().over(variables))
    }
}

/// The host's own variables, but the one with which a child could speak to systemd in its name, and the
/// path of the libraries that `saltern ssh` has put beside the binary.
pub(super) fn inherited() -> Variables {
    let is_own = |folder: &OsString| {
        std::env::current_exe().is_ok_and(|binary| binary.with_file_name("lib") == *folder)
    };
    std::env::vars_os()
        .filter(|(name, _)| name != "NOTIFY_SOCKET")
        .filter(|(name, value)| !(name == "LD_LIBRARY_PATH" && is_own(value)))
        .collect()
}

fn system() -> Variables {
    [("PATH", SYSTEM_PATH), ("LANG", "C.UTF-8")]
        .into_iter()
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// Whether a variable cannot make a program load or run anything else.
pub(super) fn is_harmless(name: &str) -> bool {
    name.starts_with("LC_")
        || [
            "LANG",
            "LANGUAGE",
            "TZ",
            "NO_COLOR",
            "COLUMNS",
            "DEBIAN_FRONTEND",
        ]
        .contains(&name)
}

/// Whether `name=value` would be read back as it was meant.
pub(super) fn is_well_formed(name: &str, value: &str) -> bool {
    !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0')
}

/// Finds a bare name in the absolute folders of `PATH`, then in the system's.
pub(super) fn search(name: &str, variables: &Variables) -> Option<PathBuf> {
    let path = variables
        .get(OsStr::new("PATH"))
        .cloned()
        .unwrap_or_default();
    (std::env::split_paths(&path).chain(std::env::split_paths(SYSTEM_PATH)))
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|path| is_program(path))
}

pub(super) fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

pub(super) fn is_in_system_path(program: &Path) -> bool {
    std::env::split_paths(SYSTEM_PATH).any(|folder| program.parent() == Some(&folder))
}
