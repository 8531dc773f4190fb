//! Where a job's Python files are.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use saltern_files::Served;
use saltern_sandbox::SourceKind;

use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::registry::{Scan, listed};

/// A job's modules, states and grains in Python. No folder is read before its kind is needed.
#[derive(Default)]
pub(crate) struct Files([Scan<PythonFile>; 4]);

impl Files {
    pub(crate) fn of(&self, kind: Kind) -> &Scan<PythonFile> {
        &self.0[kind as usize]
    }
}

impl Caller {
    /// The files of a kind. Of two with one name, only the one in the earlier folder counts.
    pub(crate) fn python_files(&self, kind: Kind) -> &[PythonFile] {
        // Grains come before modules, which may depend on them.
        if self.loading.has_grains() {
            return &[];
        }
        self.job.python.of(kind).current(|| {
            let mut files: Vec<PythonFile> = Vec::new();
            for file in search(&self.job, kind) {
                if !files
                    .iter()
                    .any(|it| it.identity.name == file.identity.name)
                {
                    files.push(file);
                }
            }
            files
        })
    }
}

/// A tenant syncs nothing: its files are read from its own tree, for its own jobs. It shares the
/// minion's modules and states, but as with the `grains` file, not its custom grains.
fn search(job: &Job, kind: Kind) -> Vec<PythonFile> {
    let minion = &job.minion;
    let tenant = job.machine.settings().tenant.as_deref();
    let mut files = tenant.map_or_else(Vec::new, |name| in_tree(job, kind, &[name]));
    if tenant.is_some() && kind == Kind::Grains {
        return files;
    }
    let named = |option| {
        let folders = listed(&minion.config, option).into_iter();
        folders.map(|folder| PathBuf::from(&*folder.to_str()))
    };
    let name = kind.name();
    let below = named("module_dirs").flat_map(|it| [it.join(name), it.join(format!("_{name}"))]);
    let own = named(match kind {
        Kind::States => "states_dirs",
        Kind::Grains => "grains_dirs",
        _ => "module_dirs",
    });
    files.extend(below.chain(own).flat_map(|it| in_folder(&it, kind)));
    files.extend(match minion.is_preview && tenant.is_none() {
        true => in_tree(job, kind, &[]),
        false => in_folder(minion.registry.synced_dir().part(name).path(), kind),
    });
    files
}

#[expect(
    clippy::disallowed_methods,
    reason = "an operator may link these files from anywhere"
)]
fn in_folder(folder: &Path, kind: Kind) -> Vec<PythonFile> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| is_module(name) && folder.join(name).is_file())
        .collect();
    names.sort();
    let read = |path: PathBuf| {
        let file = File::open(&path).map_err(|error| Error::file("read", &path, error))?;
        Served {
            file,
            path,
            mode: 0,
        }
        .read()
        .map_err(Error::from)
    };
    let file = |name: &String| module(kind, &[], name, read(folder.join(name)));
    names.iter().map(file).collect()
}

/// As in a sync, a later environment's file wins.
fn in_tree(job: &Job, kind: Kind, owners: &[&str]) -> Vec<PythonFile> {
    let folder = format!("_{}", kind.name());
    let mut files = Vec::new();
    for saltenv in job.files.environments().iter().rev() {
        let entries = job.files.list(saltenv, &folder).unwrap_or_else(|error| {
            tracing::warn!("{error}");
            Vec::new()
        });
        for entry in entries {
            if matches!(entry.kind, SourceKind::File(_))
                && is_module(&entry.path)
                && let Some(served) = (job.files)
                    .open(saltenv, &format!("{folder}/{}", entry.path))
                    .transpose()
            {
                let bytes = served.and_then(|served| served.read()).map_err(Error::from);
                files.push(module(kind, owners, &entry.path, bytes));
            }
        }
    }
    files
}

fn is_module(name: &str) -> bool {
    name.ends_with(".py") && !name.starts_with(['_', '.']) && !name.contains('/')
}

fn module(kind: Kind, owners: &[&str], name: &str, bytes: Result<Vec<u8>>) -> PythonFile {
    let path = format!("_{}/{name}", kind.name());
    PythonFile::new(kind, owners, &path, bytes.as_deref().map_err(Clone::clone))
}
