//! `file_roots` and `pillar_roots`: trees on this machine.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use saltern_machine::{Call, Error, Result};
use saltern_policy::{Capability, Reason, Request};
use saltern_sandbox::{SourceEntry, SourceKind};

use crate::{FileServer, Served, stays_inside};

/// The environment that stands for any other, and the part of a root that is then its name.
const ANY_ENVIRONMENT: &str = "__env__";

/// Folders by environment. Where two have a file of one name, the first wins.
pub struct Roots {
    environments: Vec<(String, Vec<PathBuf>)>,
    /// The tenant's call, if they are a tenant's. Then links must stay within their root.
    tenant: Option<Call>,
}

impl Roots {
    /// The operator's own trees, whose links may lead anywhere.
    pub fn trusted(environments: Vec<(String, Vec<PathBuf>)>) -> Self {
        Self {
            environments,
            tenant: None,
        }
    }

    /// A tenant's trees. The host reads them as root, so no link may lead out of them.
    pub fn confined(roots: Vec<PathBuf>, tenant: Call) -> Self {
        Self {
            environments: vec![("base".into(), roots)],
            tenant: Some(tenant),
        }
    }

    fn roots(&self, saltenv: &str) -> Vec<PathBuf> {
        let named = |name: &str| self.environments.iter().find(|(own, _)| own == name);
        match (named(saltenv), named(ANY_ENVIRONMENT)) {
            (Some((_, roots)), _) => roots.clone(),
            (None, Some((_, roots))) if stays_inside(saltenv) => {
                let fill =
                    |root: &PathBuf| root.to_string_lossy().replace(ANY_ENVIRONMENT, saltenv);
                roots.iter().map(fill).map(PathBuf::from).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Opens `path` with `flags`. `EXDEV` says that a link leads out of a tenant's tree.
    fn open_in(&self, root: &Path, path: &Path, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::CLOEXEC;
        if self.tenant.is_none() {
            return Ok(rustix::fs::open(root.join(path), flags, Mode::empty())?.into());
        }
        // The tenant may own a folder above its root, and put a link to another's tree in its place.
        let handle = OFlags::PATH | OFlags::CLOEXEC;
        let root = rustix::fs::openat2(CWD, root, handle, Mode::empty(), ResolveFlags::NO_SYMLINKS)
            .map_err(|error| {
                if error == Errno::LOOP {
                    Errno::XDEV
                } else {
                    error
                }
            })?;
        let root = Dir::from(root);
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(flags.bits() as i32);
        // The system has no number for cap-std's refusal to leave a folder.
        let file =
            (root.open_with(Path::new(".").join(path), &options)).map_err(|error| {
                match (error.kind(), error.raw_os_error()) {
                    (io::ErrorKind::PermissionDenied, None) => Errno::XDEV.into(),
                    _ => error,
                }
            })?;
        // Where the system lets users link what they cannot read, a hard link leads out as well.
        let found = rustix::fs::fstat(&file)?;
        if FileType::from_raw_mode(found.st_mode).is_file()
            && found.st_nlink > 1
            && found.st_uid != rustix::fs::fstat(&root)?.st_uid
        {
            return Err(Errno::XDEV.into());
        }
        Ok(file.into_std())
    }

    fn unreadable(&self, path: &Path, error: &io::Error) -> Error {
        let (Some(call), io::ErrorKind::CrossesDevices) = (&self.tenant, error.kind()) else {
            return Error::failed(format!("Cannot read {}: {error}", path.display()));
        };
        let rule = "it is reached by a link that may lead out of the tenant's own trees";
        let denial = call
            .grant()
            .deny(&Request::path(Capability::Read, path), Reason::Link, rule);
        call.refuse(
            denial.with_remedy("copy the file into them, and name each tree by its real path"),
        )
    }

    /// Adds what is below `folder` to `found`. `above` holds the folders being walked, so that a
    /// link to one of them is not followed round and round.
    fn walk(
        &self,
        root: &Path,
        folder: &Path,
        above: &mut Vec<(u64, u64)>,
        found: &mut Found,
    ) -> io::Result<()> {
        let directory = self.open_in(root, folder, OFlags::RDONLY | OFlags::DIRECTORY)?;
        let metadata = directory.metadata()?;
        if above.contains(&(metadata.dev(), metadata.ino())) {
            return Ok(());
        }
        above.push((metadata.dev(), metadata.ino()));
        for entry in rustix::fs::Dir::read_from(&directory)? {
            let entry = entry?;
            let name = entry.file_name();
            if name == c"." || name == c".." {
                continue;
            }
            let path = folder.join(OsStr::from_bytes(name.to_bytes()));
            if let Ok(target) = rustix::fs::readlinkat(&directory, name, Vec::new()) {
                let link = SourceKind::Symlink(target.to_string_lossy().into());
                found.entry((path.clone(), true)).or_insert(link);
            }
            let kind = match self
                .open_in(root, &path, OFlags::PATH)
                .and_then(|it| it.metadata())
            {
                Ok(metadata) if metadata.is_dir() => SourceKind::Directory,
                Ok(metadata) if metadata.is_file() => SourceKind::File(permissions(&metadata)),
                _ => continue,
            };
            if matches!(kind, SourceKind::Directory) {
                self.walk(root, &path, above, found)?;
            }
            found.entry((path, false)).or_insert(kind);
        }
        above.pop();
        Ok(())
    }
}

/// By path, and by whether the entry is the link there or what that leads to.
type Found = BTreeMap<(PathBuf, bool), SourceKind>;

impl FileServer for Roots {
    fn environments(&self) -> Vec<String> {
        self.environments
            .iter()
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn relative(&self, saltenv: &str, absolute: &Path) -> Option<String> {
        let mut roots = self.roots(saltenv).into_iter();
        let relative = roots.find_map(|root| absolute.strip_prefix(root).ok())?;
        Some(saltern_machine::file::path_to_text(relative))
    }

    fn open(&self, saltenv: &str, path: &str) -> Result<Option<Served>> {
        if !stays_inside(path) {
            return Ok(None);
        }
        let relative = saltern_machine::file::path_from_text(path);
        for root in self.roots(saltenv) {
            let path = root.join(&relative);
            let opened = self.open_in(
                &root,
                &relative,
                OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY,
            );
            match opened.and_then(|file| Ok((file.metadata()?, file))) {
                Ok((metadata, file)) if metadata.is_file() => {
                    return Ok(Some(Served {
                        file,
                        path,
                        mode: permissions(&metadata),
                    }));
                }
                Err(error) if !is_absent(&error) => return Err(self.unreadable(&path, &error)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn list(&self, saltenv: &str, folder: &str) -> Result<Vec<SourceEntry>> {
        let mut found = Found::new();
        let start = saltern_machine::file::path_from_text(folder);
        for root in self.roots(saltenv).iter().filter(|_| stays_inside(folder)) {
            match self.walk(root, &start, &mut Vec::new(), &mut found) {
                Err(error) if !is_absent(&error) => {
                    return Err(self.unreadable(&root.join(&start), &error));
                }
                _ => {}
            }
        }
        let entry = |((path, _), kind): ((PathBuf, bool), SourceKind)| {
            let path = saltern_machine::file::path_to_text(path.strip_prefix(&start).ok()?);
            Some(SourceEntry { path, kind })
        };
        Ok(found.into_iter().filter_map(entry).collect())
    }
}

fn permissions(metadata: &fs::Metadata) -> u32 {
    metadata.mode() & 0o7777
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "a test sets its scene by path")]
mod tests {
    use std::os::unix::fs::symlink;

    use saltern_machine::{Machine, Settings};

    use super::*;

    #[test]
    fn only_a_trusted_root_follows_a_link_out() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("root");
        fs::create_dir(&root).unwrap();
        fs::write(scratch.path().join("outside"), "").unwrap();
        fs::write(root.join("inside"), "").unwrap();
        for (link, target) in [("out", "../outside"), ("in", "inside"), ("loop", ".")] {
            symlink(target, root.join(link)).unwrap();
        }
        let settings = Settings::new("1", Default::default(), &scratch.path().join("cache"));
        let machine = Machine::new(settings, Default::default()).unwrap();
        let trusted = Roots::trusted(vec![("base".into(), vec![root.clone()])]);
        let confined = Roots::confined(vec![root], machine.author());
        assert!(trusted.open("base", "out").unwrap().is_some());
        assert!(trusted.open("base", "../outside").unwrap().is_none());
        assert!(confined.open("base", "in").unwrap().is_some());
        assert!(matches!(
            confined.open("base", "out"),
            Err(Error::Denied(_))
        ));

        let entries = confined.list("base", "").unwrap();
        let files = entries
            .iter()
            .filter(|entry| matches!(entry.kind, SourceKind::File(_)));
        assert_eq!(
            files.map(|entry| &entry.path).collect::<Vec<_>>(),
            ["in", "inside"]
        );
    }
}
