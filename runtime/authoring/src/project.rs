//! A module's source folder, in any language.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use saltern_minion::ModuleFile;

use crate::{files, kit};

/// What every new project has, besides its language's templates.
const TEMPLATES: &[(&str, &str)] = &[
    ("README.md", include_str!("../templates/README.md")),
    ("tests/cases.yaml", include_str!("../templates/cases.yaml")),
    (".gitignore", include_str!("../templates/gitignore")),
];

/// A language that has an SDK.
#[derive(Debug)]
pub struct Language {
    /// As `--lang` takes it.
    pub(crate) name: &'static str,
    /// The file by which one of its projects is known.
    pub(crate) marker: &'static str,
    /// The parts of the kit that it builds with.
    pub(crate) kit: &'static [&'static str],
    /// The paths and texts of a new project, in both of which `__NAME__` is the module's name.
    /// Their module must pass `templates/cases.yaml`.
    pub(crate) templates: &'static [(&'static str, &'static str)],
    /// Makes the component, given the project's folder and that of its unpacked kit, both absolute.
    pub(crate) build: fn(project: &Path, kit: &Path) -> Result<Vec<u8>>,
}

impl Language {
    /// Every language. The first is the default.
    pub const ALL: &[&Self] = &[&crate::rust::RUST, &crate::python::PYTHON];

    /// Its name, in lower case.
    pub fn name(&self) -> &'static str {
        self.name
    }
}

/// The folder of a module's source.
#[derive(Debug)]
pub struct Project {
    folder: PathBuf,
    language: &'static Language,
}

impl Project {
    /// Makes the folder `name` in `parent`, with a small module and its tests.
    pub fn create(parent: &Path, name: &str, language: &'static Language) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        ensure!(
            name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_plain),
            "{name:?} cannot name a module: use a lower-case letter, then such letters, digits and _"
        );
        let folder = parent.join(name);
        fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        for (path, text) in TEMPLATES.iter().chain(language.templates) {
            let [path, text] = [path, text].map(|it| it.replace("__NAME__", name));
            files::write(&folder.join(path), text)?;
        }
        // An editor needs the SDK before the first build.
        kit::unpack(&folder, language.kit)?;
        Self::open(&folder)
    }

    /// The project in `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = folder
            .canonicalize()
            .with_context(|| format!("cannot open {}", folder.display()))?;
        let mut languages = Language::ALL.iter().copied();
        let Some(language) = languages.find(|it| folder.join(it.marker).is_file()) else {
            let markers: Vec<_> = Language::ALL.iter().map(|it| it.marker).collect();
            bail!(
                "{} has no {}. Go to a module's folder, or make one with `saltern module new NAME`",
                folder.display(),
                markers.join(" or ")
            );
        };
        Ok(Self { folder, language })
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Builds the module, checks it as a minion would, and writes `NAME.wasm`, whose path it gives too.
    pub fn build(&self) -> Result<(ModuleFile, PathBuf)> {
        let kit = kit::unpack(&self.folder, self.language.kit)?;
        let component = (self.language.build)(&self.folder, &kit)?;
        let module = ModuleFile::new("what was built", component, None)?;
        let path = self.folder.join(format!("{}.wasm", module.manifest().name));
        if !fs::read(&path).is_ok_and(|old| old == module.bytes()) {
            // It would make the new component look tampered with.
            files::remove(&ModuleFile::signature_path(&path))?;
            files::write(&path, module.bytes())?;
        }
        Ok((module, path))
    }
}
