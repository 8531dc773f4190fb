//! Where a job's Python files are.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;
use saltern_files::{FileServer, Served};
use saltern_sandbox::SourceKind;

use super::failures::Failure;
use super::file::Found;
use super::libraries::Installed;
use super::residents::Residents;
use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::registry::{Scan, listed};

/// How deep packages may lie in one another. It ends a loop of links.
const MAX_DEPTH: usize = 8;

/// A job's Python files. No folder is read before its kind is needed.
#[derive(Default)]
pub(crate) struct Files {
    scans: [Scan<PythonFile>; Kind::LOADED.len()],
    pub(super) libraries: Scan<Installed>,
    pub(super) residents: Residents,
    /// How often files have expired.
    generation: AtomicU32,
    pub(super) failures: Mutex<Vec<Failure>>,
}

impl Files {
    /// Has the files of a kind found and loaded anew.
    pub(crate) fn expire(&self, kind: Kind) {
        self.scans[kind as usize].expire();
        self.libraries.expire();
        self.generation.fetch_add(1, Relaxed);
        self.failures.lock().retain(|failure| failure.kind != kind);
    }

    /// A number that changes whenever an interpreter is to forget the files that it has loaded.
    pub(super) fn generation(&self) -> u32 {
        self.generation.load(Relaxed)
    }

    /// The modules of a kind, and then the files that can only be imported. Of two with one name,
    /// only the one in the earlier folder counts.
    pub(super) fn all(&self, job: &Job, kind: Kind) -> &[PythonFile] {
        self.scans[kind as usize].current(|| {
            let (mut files, mut seen) = (search(job, kind), HashSet::new());
            files.retain(|file| seen.insert(file.identity.name.clone()));
            files.sort_by_cached_key(|file| !file.is_module());
            files
        })
    }
}

impl Caller {
    /// The modules of a kind.
    pub(crate) fn python_files(&self, kind: Kind) -> &[PythonFile] {
        // Grains come before modules, which may depend on them.
        if self.loading.has_grains() {
            return &[];
        }
        let files = self.job.python.all(&self.job, kind);
        &files[..files.partition_point(PythonFile::is_module)]
    }
}

/// A tenant syncs nothing: its files are read from its own tree, for its own jobs. It shares the
/// minion's modules and states, but as with the `grains` file, not its custom grains.
fn search(job: &Job, kind: Kind) -> Vec<PythonFile> {
    let minion = &job.minion;
    let tenant = job.machine.settings().tenant.as_deref();
    let mut files = tenant.map_or_else(Vec::new, |name| in_tree(job, kind, Some(name)));
    if tenant.is_some() && kind == Kind::Grains {
        return files;
    }
    let named = |option| {
        let folders = listed(&minion.config, option).into_iter();
        folders.map(|folder| PathBuf::from(&*folder.to_str()))
    };
    let name = kind.name();
    let below = named("module_dirs").flat_map(|it| [it.join(name), it.join(format!("_{name}"))]);
    let own = named(kind.folders_option());
    files.extend(below.chain(own).flat_map(|it| in_folder(job, &it, kind)));
    files.extend(match minion.is_preview && tenant.is_none() {
        true => in_tree(job, kind, None),
        false => in_folder(job, minion.registry.synced_dir().part(name).path(), kind),
    });
    files
}

#[expect(
    clippy::disallowed_methods,
    reason = "an operator may link these files from anywhere"
)]
fn in_folder(job: &Job, folder: &Path, kind: Kind) -> Vec<PythonFile> {
    let (mut names, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(below) = folders.pop() {
        let entries = fs::read_dir(folder.join(&below))
            .into_iter()
            .flatten()
            .flatten();
        for name in entries.filter_map(|entry| entry.file_name().into_string().ok()) {
            let name = format!("{below}{name}");
            let is_package = || folder.join(&name).join("__init__.py").is_file();
            if is_source(&name) && folder.join(&name).is_file() {
                names.push(name);
            } else if !name.contains('.')
                && below.matches('/').count() < MAX_DEPTH
                && (kind == Kind::Utils || !below.is_empty() || is_package())
            {
                folders.push(name + "/");
            }
        }
    }
    names.sort();
    let read = |name: &str| {
        let path = folder.join(name);
        let opened = path.exists().then(|| File::open(&path))?;
        let file = opened.map_err(|error| Error::file("read", &path, error));
        Some(file.and_then(|file| {
            Ok(Served {
                file,
                path,
                mode: 0,
            }
            .read()?)
        }))
    };
    let file = |name: &String| open(job, kind, None, name, read);
    names.iter().filter_map(file).collect()
}

/// As in a sync, a later environment's file wins.
fn in_tree(job: &Job, kind: Kind, tenant: Option<&str>) -> Vec<PythonFile> {
    let folder = format!("_{}", kind.name());
    let mut files = Vec::new();
    for saltenv in job.files.environments().iter().rev() {
        let entries = job.files.list(saltenv, &folder).unwrap_or_else(|error| {
            tracing::warn!("{error}");
            Vec::new()
        });
        let names: Vec<_> = (entries.iter())
            .filter(|entry| matches!(entry.kind, SourceKind::File(_)) && is_source(&entry.path))
            .map(|entry| &*entry.path)
            .collect();
        let counts = |name: &&&str| {
            let is_package = |top| names.contains(&&*format!("{top}/__init__.py"));
            kind == Kind::Utils || name.split_once('/').is_none_or(|(top, _)| is_package(top))
        };
        let read = |name: &str| read(&*job.files, saltenv, &format!("{folder}/{name}"));
        let file = |name: &&str| open(job, kind, tenant, name, read);
        files.extend(names.iter().filter(counts).filter_map(file));
    }
    files
}

/// A file of a tree, if it exists.
pub(super) fn read(files: &dyn FileServer, saltenv: &str, path: &str) -> Option<Result<Vec<u8>>> {
    let served = files.open(saltenv, path).transpose()?;
    Some(served.and_then(|served| served.read()).map_err(Error::from))
}

/// The folder of a kind is no package, so an `__init__.py` directly in it means nothing.
fn is_source(name: &str) -> bool {
    name.ends_with(".py") && name != "__init__.py" && !name.split('/').any(|it| it.starts_with('.'))
}

/// The file `name` in the folder of its kind, from which `read` reads.
fn open(
    job: &Job,
    kind: Kind,
    tenant: Option<&str>,
    name: &str,
    read: impl Fn(&str) -> Option<Result<Vec<u8>>>,
) -> Option<PythonFile> {
    let (path, bytes) = (format!("_{}/{name}", kind.name()), read(name)?);
    let found = Found {
        kind,
        is_tenants: tenant.is_some(),
        name: tenant.map_or_else(|| path.clone(), |tenant| format!("{tenant}:{path}")),
        path: &path,
        bytes: bytes.as_deref().map_err(Clone::clone),
    };
    let signature = || read(&format!("{name}.minisig"));
    Some(PythonFile::new(&job.minion.policy, found, signature))
}
