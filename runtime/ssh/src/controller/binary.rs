//! The binaries that a controller can send, and what each needs of a target.

#![expect(
    clippy::disallowed_methods,
    reason = "these are the running binary, its libraries, and those that the operator names"
)]

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use object::{Architecture, Object, ObjectSection, ReadCache};
use saltern_config::Config;
use saltern_store::Folder;
use saltern_value::Value;

use super::parcel::Parcel;
use crate::Failure;
use crate::failure::quote;

/// The running binary, even after an upgrade.
const OWN: &str = "/proc/self/exe";

/// The major and minor number of a release of glibc.
type Glibc = (u32, u32);

/// A build of Saltern.
pub(super) struct Binary {
    pub(super) path: PathBuf,
    pub(super) parcel: Parcel,
    is_own: bool,
    store: Folder,
}

/// What a binary runs on.
pub(super) struct Needs {
    /// As `uname -m` names it.
    processor: String,
    glibc: Option<Glibc>,
    /// The path of its dynamic loader.
    pub(super) loader: Option<String>,
}

/// What a target says of itself.
pub(super) struct System {
    kernel: String,
    processor: String,
    glibc: Option<Glibc>,
}

impl Binary {
    /// The master's option that lists binaries for other processors, or an older libc.
    pub(super) const OPTION: &str = "saltern_ssh_binaries";

    /// The running one, and then those that `config` lists.
    pub(super) fn all(config: &Config, store: &Folder) -> Result<Vec<Self>, Failure> {
        let open = |file: &Path, path: PathBuf| {
            Ok(Self {
                parcel: Parcel::open(file, store)?,
                is_own: file == Path::new(OWN),
                path,
                store: store.clone(),
            })
        };
        let own = open(OWN.as_ref(), std::env::current_exe().unwrap_or(OWN.into()));
        let listed = config.get(Self::OPTION).filter(Value::is_true);
        let others = listed.iter().flat_map(Value::one_or_many).map(|path| {
            let path = PathBuf::from(path.to_string());
            open(&path.clone(), path)
        });
        [own].into_iter().chain(others).collect()
    }

    pub(super) fn needs(&self) -> Result<Needs, Failure> {
        let read = || {
            let file = File::open(if self.is_own {
                OWN.as_ref()
            } else {
                &*self.path
            })
            .ok()?;
            let cache = ReadCache::new(file);
            let elf = object::File::parse(&cache).ok()?;
            let strings = |name| {
                let bytes = elf.section_by_name(name).and_then(|it| it.data().ok());
                let all = bytes.unwrap_or_default().split(|&byte| byte == 0);
                all.filter_map(|it| str::from_utf8(it).ok().filter(|it| !it.is_empty()))
            };
            let versions = strings(".dynstr").filter_map(|it| glibc(it.strip_prefix("GLIBC_")?));
            Some(Needs {
                processor: match elf.architecture() {
                    Architecture::X86_64 => "x86_64".into(),
                    // These are `aarch64`, `riscv64` and `s390x`.
                    other => format!("{other:?}").to_lowercase(),
                },
                glibc: versions.max(),
                loader: strings(".interp").next().map(str::to_owned),
            })
        };
        read().ok_or_else(|| {
            Failure::Controller(format!(
                "{} is no program for Linux. {} lists builds of saltern",
                self.path.display(),
                Self::OPTION
            ))
        })
    }

    /// The library `name`, for a target that lacks it: the one that this process has loaded, or for another
    /// binary, the one in `lib/saltern` of its prefix.
    pub(super) fn library(&self, name: &str) -> Result<Parcel, Failure> {
        let beside = self.beside(name);
        let path = match self.is_own {
            true => loaded(name),
            false => Some(beside.clone()).filter(|path| path.is_file()),
        };
        let path = path.ok_or_else(|| {
            let remedy = (!self.is_own).then(|| format!(", or put it at {}", beside.display()));
            let remedy = remedy.unwrap_or_default();
            Failure::Platform(format!("it lacks {name}. Install that there{remedy}"))
        })?;
        Parcel::open(&path, &self.store)
    }

    /// Where the file `name` is if its tarball was unpacked.
    pub(super) fn beside(&self, name: &str) -> PathBuf {
        let prefix = self.path.ancestors().nth(2).unwrap_or(Path::new("/"));
        prefix.join("lib/saltern").join(name)
    }

    pub(super) fn is_own(&self) -> bool {
        self.is_own
    }
}

/// The file of a shared library that this process has loaded. A target can ask for no other.
fn loaded(name: &str) -> Option<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let mut files = (maps.lines()).filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    // The name is mostly that of a link beside the file.
    let is_it =
        |file: &&Path| fs::canonicalize(file.with_file_name(name)).is_ok_and(|it| it == *file);
    files.find(is_it).map(Path::to_owned)
}

fn glibc(text: &str) -> Option<Glibc> {
    let mut numbers = text.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

impl Needs {
    /// What keeps it from running on `system`, as the end of a sentence.
    pub(super) fn obstacle(&self, system: &System) -> Option<String> {
        if system.kernel != "Linux" || system.processor != self.processor {
            return Some(format!("is for Linux on {}", self.processor));
        }
        let ((major, minor), _) = self
            .glibc
            .zip(system.glibc)
            .filter(|(ours, its)| ours > its)?;
        Some(format!("needs glibc {major}.{minor}"))
    }
}

impl System {
    /// Reads the words of `uname -s`, `uname -m`, and `getconf GNU_LIBC_VERSION` if that works.
    pub(super) fn parse(facts: &str) -> Option<Self> {
        let mut words = facts.split_whitespace();
        Some(Self {
            kernel: quote(words.next()?),
            processor: quote(words.next()?),
            glibc: words.nth(1).and_then(glibc),
        })
    }
}

impl fmt::Display for System {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} on {}", self.kernel, self.processor)?;
        (self.glibc).map_or(Ok(()), |(major, minor)| {
            write!(out, " with glibc {major}.{minor}")
        })
    }
}
