//! Making a library of wheels and folders.

mod folder;
mod wheel;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::rc::Rc;

use crate::format::{self, Header};
use crate::index::{self, Index};
use crate::{Distribution, Library, LibraryError, plugins};

/// Bounds on what is unpacked. Salt and all that it needs come to a tenth of the last two.
const FILE_MIB: u64 = 64;
const TOTAL_MIB: u64 = 1024;
const FILES: usize = 100_000;

/// What an installer notes in a `dist-info` folder. It differs between machines, and no import reads it.
const INSTALLERS_NOTES: [&str; 4] = ["INSTALLER", "RECORD", "REQUESTED", "direct_url.json"];

/// The files of a library that is being made. The order in which they are added makes no difference.
pub struct Gathering {
    /// Their bytes, as they came.
    spool: File,
    spooled: u64,
    /// How much was read. A file that comes twice counts twice.
    unpacked: u64,
    files: BTreeMap<String, Spooled>,
    native_files: BTreeSet<String>,
    warnings: Vec<String>,
}

struct Spooled {
    /// The wheel or folder that it came from.
    origin: Rc<Path>,
    hash: String,
    start: u64,
    size: u64,
}

impl Gathering {
    /// Starts one. It keeps what it is given in `spool`, an empty scratch file.
    pub fn new(spool: File) -> Self {
        Self {
            spool,
            spooled: 0,
            unpacked: 0,
            files: BTreeMap::new(),
            native_files: BTreeSet::new(),
            warnings: Vec::new(),
        }
    }

    /// What the operator should know of what was added so far.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Writes the library to `out`, an empty file, and opens it there.
    pub fn finish(
        self,
        name: &str,
        signing_key: Option<&str>,
        out: File,
    ) -> Result<Library, LibraryError> {
        let lines = (self.files.iter()).map(|(path, it)| Index::line(path, &it.hash, it.size));
        let lines: String = lines.collect();
        let index = Index::parse(lines.clone(), 0).expect("paths are sorted, and each is one line");
        let header = Header {
            signing_key: signing_key.map(str::to_owned),
            distributions: self.distributions()?,
            plugins: plugins::find(&index, |path| self.text_of(path))?,
            native_files: self.native_files.iter().cloned().collect(),
        };
        let write = || {
            let mut out = BufWriter::new(&out);
            format::write_front(&mut out, &header, &lines)?;
            for file in self.files.values() {
                out.write_all(&format::read_at(&self.spool, file.start, file.size)?)?;
            }
            out.flush()
        };
        write().map_err(LibraryError::Unwritable)?;
        Library::from_file(name, out)
    }

    /// Takes in a file that would be at `path` in `site-packages`, unless it is of no use in the sandbox.
    fn add(&mut self, origin: &Rc<Path>, path: &str, file: impl Read) -> Result<(), LibraryError> {
        let unfit = |problem: String| LibraryError::unfit(origin, problem);
        check_path(path).map_err(unfit)?;
        if self.files.len() + self.native_files.len() >= FILES {
            return Err(unfit(format!("that makes more than {FILES} files")));
        }
        if is_native(path) {
            self.native_files.insert(path.to_owned());
            return Ok(());
        }
        if is_by_product(path) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        let read = file.take((FILE_MIB << 20) + 1).read_to_end(&mut bytes);
        let size = read.map_err(|error| unfit(format!("cannot read {path}: {error}")))? as u64;
        if size > FILE_MIB << 20 {
            return Err(unfit(format!("{path} is larger than {FILE_MIB} MiB")));
        }
        self.unpacked += size;
        if self.unpacked > TOTAL_MIB << 20 {
            return Err(unfit(format!("that makes more than {TOTAL_MIB} MiB")));
        }
        if path.ends_with(".pth") || path.ends_with(".egg-link") {
            self.note_path_file(origin, path, &String::from_utf8_lossy(&bytes));
        }

        let hash = index::hash(&bytes);
        match self.in_the_way_of(path) {
            None => {}
            Some((same, other)) if same == path && other.hash == hash => return Ok(()),
            Some((same, other)) if same == path && is_litter(path) => {
                // The hash decides, so that the order of the wheels does not.
                let keeps_other = other.hash < hash;
                self.warnings.push(format!(
                    "{} and {} differ in {path}, and only one of the two is kept.",
                    other.origin.display(),
                    origin.display()
                ));
                if keeps_other {
                    return Ok(());
                }
            }
            Some((other_path, other)) => {
                return Err(unfit(format!(
                    "its {path} clashes with {other_path} of {}. Leave one of them out",
                    other.origin.display()
                )));
            }
        }
        let (origin, start) = (origin.clone(), self.spooled);
        (self.spool.write_all_at(&bytes, start)).map_err(LibraryError::Unwritable)?;
        self.spooled += size;
        let spooled = Spooled {
            origin,
            hash,
            start,
            size,
        };
        self.files.insert(path.to_owned(), spooled);
        Ok(())
    }

    /// A file that has this path, or lies below it, or has the path of a folder above it.
    fn in_the_way_of(&self, path: &str) -> Option<(&String, &Spooled)> {
        let folder = format!("{path}/");
        let below = self.files.range(folder.clone()..).next();
        (folder.match_indices('/'))
            .find_map(|(end, _)| self.files.get_key_value(&folder[..end]))
            .or(below.filter(|(other, _)| other.starts_with(&folder)))
    }

    /// Warns of a file that has Python look in other folders, as an editable install does.
    fn note_path_file(&mut self, origin: &Path, path: &str, text: &str) {
        let names_folder =
            |line: &str| !(line.is_empty() || line.starts_with('#') || line.starts_with("import"));
        let leads_elsewhere = path.starts_with("__editable__") || text.lines().any(names_folder);
        if leads_elsewhere && !path.contains('/') {
            self.warnings.push(format!(
                "{path} in {} points to code elsewhere, which is left out. Add that as a wheel.",
                origin.display()
            ));
        }
    }

    fn text_of(&self, path: &str) -> Result<String, LibraryError> {
        let file = &self.files[path];
        let bytes = format::read_at(&self.spool, file.start, file.size);
        Ok(String::from_utf8_lossy(&bytes.map_err(LibraryError::Unwritable)?).into_owned())
    }

    fn distributions(&self) -> Result<Vec<Distribution>, LibraryError> {
        let mut found = Vec::new();
        for path in self.files.keys().filter(|path| is_metadata(path)) {
            let text = self.text_of(path)?;
            let field = |key| {
                let mut fields = text.lines().take_while(|line| !line.is_empty());
                Some(
                    fields
                        .find_map(|it| it.strip_prefix(key))?
                        .trim()
                        .to_owned(),
                )
            };
            if let (Some(name), Some(version)) = (field("Name:"), field("Version:")) {
                found.push(Distribution { name, version });
            }
        }
        found.sort_by_key(|it| it.name.to_lowercase());
        Ok(found)
    }
}

fn check_path(path: &str) -> Result<(), String> {
    let is_odd = |part: &str| {
        matches!(part, "" | "." | "..") || part.contains(|c: char| c.is_control() || c == '\\')
    };
    if path.len() > 1024 {
        Err(format!("the name {path:.60}... is too long"))
    } else if path.split('/').any(is_odd) {
        Err(format!("{path:?} is not a plain path below its top"))
    } else {
        Ok(())
    }
}

fn is_native(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    [".so", ".pyd", ".dll", ".dylib", ".exe"]
        .iter()
        .any(|ending| unversioned.ends_with(ending))
}

/// Whether installing or running a package made it.
fn is_by_product(path: &str) -> bool {
    let is_note = |(folder, file): (&str, &str)| {
        folder.ends_with(".dist-info") && INSTALLERS_NOTES.contains(&file)
    };
    path.ends_with(".pyc")
        || path.split('/').any(|part| part == "__pycache__")
        || path.split_once('/').is_some_and(is_note)
}

/// Whether it is one of the files that many wheels leave outside their packages, by mistake.
fn is_litter(path: &str) -> bool {
    match path.split_once('/') {
        Some((top, _)) => matches!(top, "doc" | "docs" | "examples" | "test" | "tests"),
        None => !path.ends_with(".py"),
    }
}

fn is_metadata(path: &str) -> bool {
    match path.split_once('/') {
        Some((folder, "METADATA")) => folder.ends_with(".dist-info"),
        Some((folder, "PKG-INFO")) => folder.ends_with(".egg-info"),
        Some(_) => false,
        None => path.ends_with(".egg-info"),
    }
}
