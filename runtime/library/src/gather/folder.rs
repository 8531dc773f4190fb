//! Reading a `site-packages` folder.

#![expect(clippy::disallowed_methods, reason = "the operator names the folder")]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Gathering;
use crate::LibraryError;

/// The folder that is being read.
struct Top {
    /// As it was named.
    origin: Rc<Path>,
    /// With its links resolved.
    real: PathBuf,
}

impl Gathering {
    /// Adds a `site-packages` folder, or that of a virtual environment or of Salt's own prefix.
    ///
    /// `permit` is asked before each file is read.
    pub fn add_folder<E: From<LibraryError>>(
        &mut self,
        folder: &Path,
        permit: impl Fn(&Path) -> Result<(), E>,
    ) -> Result<(), E> {
        let site = site_packages(folder)?;
        let top = Top {
            real: site
                .canonicalize()
                .map_err(LibraryError::unreadable(&site))?,
            origin: site.into(),
        };
        self.walk(&top, &mut vec![top.real.clone()], "", &permit)
    }

    /// Adds the last of `trail`, the real folders on the way to `prefix`.
    fn walk<E: From<LibraryError>>(
        &mut self,
        top: &Top,
        trail: &mut Vec<PathBuf>,
        prefix: &str,
        permit: &impl Fn(&Path) -> Result<(), E>,
    ) -> Result<(), E> {
        let folder = trail.last().expect("a trail starts at the top").clone();
        for found in children(&folder)? {
            let name = found.file_name().unwrap_or_default();
            let path = format!("{prefix}{}", name.display());
            if name == "__pycache__" {
                continue;
            }
            let real = match resolve(top, trail, &found) {
                Ok(real) => real,
                Err(_) if super::is_native(&path) => {
                    self.native_files.insert(path);
                    continue;
                }
                Err(reason) => {
                    let origin = top.origin.display();
                    (self.warnings).push(format!("{path} in {origin} is left out: {reason}."));
                    continue;
                }
            };
            if real.is_dir() {
                // This also bounds the depth.
                super::check_path(&path).map_err(|it| LibraryError::unfit(&top.origin, it))?;
                trail.push(real);
                self.walk(top, trail, &format!("{path}/"), permit)?;
                trail.pop();
            } else {
                permit(&real)?;
                let file = File::open(&real).map_err(LibraryError::unreadable(&real))?;
                self.add(&top.origin, &path, file)?;
            }
        }
        Ok(())
    }
}

/// The file or folder behind a name, or why it is left out.
///
/// A library is public, and its code reads all of it. So no link may bring in a file from elsewhere.
fn resolve(top: &Top, trail: &[PathBuf], found: &Path) -> Result<PathBuf, &'static str> {
    let real = match found.is_symlink() {
        true => found.canonicalize().or(Err("it is a broken link"))?,
        false => found.to_owned(),
    };
    if found.file_name().is_some_and(|it| it.to_str().is_none()) {
        Err("its name is not UTF-8")
    } else if !real.starts_with(&top.real) {
        Err("it is a link that leads out of the folder")
    } else if trail.contains(&real) {
        Err("it is a link to a folder above it")
    } else if !real.is_dir() && !real.is_file() {
        Err("it is neither a file nor a folder")
    } else {
        Ok(real)
    }
}

/// The folder of packages that is meant by `folder`.
fn site_packages(folder: &Path) -> Result<PathBuf, LibraryError> {
    let unfit = |problem: &str| Err(LibraryError::unfit(folder, problem));
    let inside = children(folder)?;
    let has = |ending: &str| (inside.iter()).any(|it| it.to_string_lossy().ends_with(ending));
    if has("/__init__.py") {
        return unfit("it is one package. Name the site-packages folder that holds it");
    }
    if has("/pyproject.toml") || has("/setup.py") {
        return unfit("it is a project's source. `pip wheel` makes a wheel of that");
    }
    if has(".dist-info") || has(".egg-info") {
        return Ok(folder.to_owned());
    }
    let pythons = children(&folder.join("lib")).unwrap_or_default();
    let mut sites = Vec::from_iter(pythons.iter().map(|it| it.join("site-packages")));
    sites.push(folder.join("site-packages"));
    sites.retain(|it| it.is_dir());
    match &sites[..] {
        [site] => Ok(site.clone()),
        [one, other, ..] => unfit(&format!(
            "it holds both {} and {}. Name one of them",
            one.display(),
            other.display()
        )),
        [] if has(".whl") => unfit("it is a folder of wheels. Name each of those"),
        [] if has(".py") || inside.iter().any(|it| it.join("__init__.py").is_file()) => {
            Ok(folder.to_owned())
        }
        [] => unfit("it holds no Python package. Name a site-packages folder, or a wheel"),
    }
}

fn children(folder: &Path) -> Result<Vec<PathBuf>, LibraryError> {
    let list = || fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect();
    let listed: std::io::Result<Vec<PathBuf>> = list();
    let mut paths = listed.map_err(LibraryError::unreadable(folder))?;
    paths.sort();
    Ok(paths)
}
