//! Turning a path into a place: an open folder and a name in it, reached by trusted links only.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use saltern_policy::{Capability, Grant, Links, Reason, Request, Route};

use super::{Kind, Metadata};
use crate::{Call, Content, Error, Result, users};

/// As many links as Linux follows in one path.
pub(crate) const MAX_LINKS: usize = 40;

const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// A resolved path. Whatever is swapped in along it afterwards, acting on it stays in the same folder.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// The path, with no link among its folders.
    pub path: PathBuf,
    /// The absolute path that was asked for.
    pub asked: PathBuf,
    /// What is there.
    pub found: Option<Metadata>,
    /// The links that led there.
    pub links: Vec<PathBuf>,
    folder: Result<Arc<OwnedFd>, Errno>,
}

/// Why a path leads nowhere.
#[derive(Debug)]
pub(crate) enum Lost {
    System(io::Error),
    /// The rule that a link on the way breaks.
    Untrusted(String),
}

impl<E: Into<io::Error>> From<E> for Lost {
    fn from(error: E) -> Self {
        Self::System(error.into())
    }
}

impl Lost {
    /// The error for a `request` whose `path` this is about. A denial is journaled.
    pub fn into_error(self, call: &Call, request: &Request<'_>, path: &Path) -> Error {
        match self {
            Self::System(error) => Error::io("reach", path.display(), error),
            Self::Untrusted(rule) => {
                let denial = call.grant().deny(request, Reason::Link, rule);
                call.refuse(
                    denial.with_remedy("name the link's target instead, or remove the link"),
                )
            }
        }
    }
}

impl Place {
    /// Resolves `path`, and permits `capability` on where it leads.
    pub fn checked(call: &Call, capability: Capability, path: &Path, follow: bool) -> Result<Self> {
        let place = Self::reach(call, capability, path, follow)?;
        call.check(&Request::path(capability, &place.path))?;
        super::survey::note(call, &place, None);
        Ok(place)
    }

    /// Resolves `path`, leaving the check to the caller.
    pub fn reach(call: &Call, capability: Capability, path: &Path, follow: bool) -> Result<Self> {
        let request = Request::path(capability, path);
        let place = Self::find(call.grant(), path, follow).or_else(|lost| {
            // What lies in the way is none of the business of a call that may not go there.
            if matches!(lost, Lost::System(_)) || call.is_hidden(path) {
                call.check(&request)?;
            }
            Err(lost.into_error(call, &request, path))
        })?;
        // Nor is a neighbour's link, or where that leads.
        if let Some(link) = place.links.iter().find(|link| call.is_hidden(link)) {
            call.check(&request)?;
            call.check_bounds(&Request::path(Capability::Stat, link))?;
        }
        Ok(place)
    }

    /// Resolves `path`, with no check. A missing folder on the way is not an error yet.
    pub fn find(grant: &Grant, path: &Path, follow: bool) -> Result<Self, Lost> {
        let asked = absolute(path)?;
        if let Some(place) = Self::without_links(&asked, follow) {
            return Ok(place);
        }
        grant.pin_delegated(&Resolver(grant));
        Self::walk(grant, asked, follow)
    }

    fn walk(grant: &Grant, asked: PathBuf, follow: bool) -> Result<Self, Lost> {
        let root = Arc::new(fs::open("/", HANDLE, Mode::empty())?);
        let found = Metadata::new(&fs::fstat(&root)?);
        let mut walk = Walk {
            grant,
            path: "/".into(),
            opened: vec![Ok((root, found))],
            links: Vec::new(),
        };
        walk.along(&asked, follow)?;
        let above = walk.opened.len().saturating_sub(2);
        let folder = walk.folder(above);
        let found = walk
            .opened
            .pop()
            .and_then(Result::ok)
            .map(|(_, found)| found);
        Ok(Self {
            path: walk.path,
            asked,
            found,
            links: walk.links,
            folder,
        })
    }

    /// The common case, in two system calls. Anything unusual is left to the walk.
    fn without_links(path: &Path, follow: bool) -> Option<Self> {
        if !is_plain(path) {
            return None;
        }
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = fs::openat2(
            CWD,
            path.parent()?,
            flags,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        )
        .ok()?;
        let place = Self::within(Arc::new(folder), path.to_owned(), path.to_owned()).ok()?;
        (!follow || place.kind() != Some(Kind::Symlink)).then_some(place)
    }

    fn within(folder: Arc<OwnedFd>, path: PathBuf, asked: PathBuf) -> io::Result<Self> {
        let mut place = Self {
            path,
            asked,
            found: None,
            links: Vec::new(),
            folder: Ok(folder),
        };
        place.found = match fs::statat(place.folder()?, place.name(), AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => Some(described(&stat, place.folder()?, place.name())?),
            Err(Errno::NOENT) => None,
            Err(error) => return Err(error.into()),
        };
        Ok(place)
    }

    /// A place whose folder does not exist.
    pub fn nowhere(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            asked: path.to_owned(),
            found: None,
            links: Vec::new(),
            folder: Err(Errno::NOENT),
        }
    }

    /// Another name in the same folder.
    pub fn sibling(&self, name: impl AsRef<OsStr>) -> io::Result<Self> {
        Self::within(
            self.folder.clone()?,
            self.path.with_file_name(&name),
            self.asked.with_file_name(&name),
        )
    }

    /// The folder that holds it, if that exists.
    pub fn folder(&self) -> io::Result<BorrowedFd<'_>> {
        self.folder
            .as_ref()
            .map(AsFd::as_fd)
            .map_err(|&error| error.into())
    }

    pub fn folder_metadata(&self) -> Option<Metadata> {
        Some(Metadata::new(&fs::fstat(self.folder().ok()?).ok()?))
    }

    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or(OsStr::new("."))
    }

    pub fn kind(&self) -> Option<Kind> {
        self.found.as_ref().map(|found| found.kind)
    }

    /// What is there, or the error for trying to `action` nothing.
    pub fn existing(&self, action: &str) -> Result<&Metadata> {
        self.found
            .as_ref()
            .ok_or_else(|| self.error(action, Errno::NOENT))
    }

    pub fn error(&self, action: &str, cause: impl Into<io::Error>) -> Error {
        Error::io(action, self.asked.display(), cause)
    }

    /// Opens the very thing that was found, and never waits on a pipe that has taken its place.
    pub fn open(&self, access: OFlags) -> io::Result<File> {
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = fs::openat(self.folder()?, self.name(), flags, Mode::empty())?;
        let opened = Metadata::new(&fs::fstat(&file)?);
        if !self
            .found
            .as_ref()
            .is_some_and(|found| found.is_same(&opened))
        {
            return Err(io::Error::other("something else took its place meanwhile"));
        }
        Ok(file.into())
    }

    /// The bytes of the regular file that is there.
    pub fn content(&self) -> Result<Content> {
        let found = self.existing("read")?;
        if found.kind != Kind::File {
            return Err(self.error(
                "read",
                io::Error::other(format!("it is a {}", found.kind.noun())),
            ));
        }
        let open = || Content::opened(self.open(OFlags::RDONLY)?, found.size, &self.path);
        open().map_err(|error| self.error("read", error))
    }

    /// What the folder that is there holds, by name.
    pub fn children(&self) -> Result<Vec<Self>> {
        let list = || {
            let folder = Arc::new(OwnedFd::from(
                self.open(OFlags::RDONLY | OFlags::DIRECTORY)?,
            ));
            let mut children = Vec::new();
            for entry in fs::Dir::read_from(&folder)? {
                let entry = entry?;
                let name = OsStr::from_bytes(entry.file_name().to_bytes());
                if name != "." && name != ".." {
                    children.push(Self::within(
                        folder.clone(),
                        self.path.join(name),
                        self.asked.join(name),
                    )?);
                }
            }
            children.retain(|child| child.found.is_some());
            children.sort_by(|one, other| one.name().cmp(other.name()));
            io::Result::Ok(children)
        };
        list().map_err(|error| self.error("list", error))
    }
}

fn described(stat: &fs::Stat, folder: BorrowedFd<'_>, name: &OsStr) -> io::Result<Metadata> {
    let mut found = Metadata::new(stat);
    if found.kind == Kind::Symlink {
        found.target =
            Some(OsString::from_vec(fs::readlinkat(folder, name, Vec::new())?.into_bytes()).into());
    }
    Ok(found)
}

/// Whether `path` is nothing but names, each after one slash.
fn is_plain(path: &Path) -> bool {
    let names = path.as_os_str().as_bytes().strip_prefix(b"/");
    names.is_some_and(|names| {
        let mut names = names.split(|&byte| byte == b'/');
        names.all(|name| !matches!(name, b"" | b"." | b".."))
    })
}

/// `path` from the root, with a leading `~` or `~user` expanded and no `.` parts.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    if is_plain(path) {
        return Ok(path.to_owned());
    }
    let mut parts = path.components();
    let user = parts
        .next()
        .and_then(|first| first.as_os_str().to_str()?.strip_prefix('~'));
    let path = match user.and_then(|user| users::home(Some(user).filter(|user| !user.is_empty()))) {
        Some(home) => Path::new(&home).join(parts),
        None if path.is_absolute() => return Ok(path.components().collect()),
        None => path.to_owned(),
    };
    Ok(std::path::absolute(path)?.components().collect())
}

/// A resolution in progress: a path, and a descriptor for the root and for each part that exists.
struct Walk<'a> {
    grant: &'a Grant,
    path: PathBuf,
    opened: Vec<Result<(Arc<OwnedFd>, Metadata), Errno>>,
    links: Vec<PathBuf>,
}

impl Walk<'_> {
    fn folder(&self, index: usize) -> Result<Arc<OwnedFd>, Errno> {
        match &self.opened[index] {
            Ok((folder, found)) if found.kind == Kind::Directory => Ok(folder.clone()),
            Ok(_) => Err(Errno::NOTDIR),
            Err(error) => Err(*error),
        }
    }

    fn along(&mut self, path: &Path, follow: bool) -> Result<(), Lost> {
        let mut parts = path.components().peekable();
        while let Some(part) = parts.next() {
            match part {
                Component::RootDir => {
                    self.opened.truncate(1);
                    self.path = "/".into();
                }
                Component::ParentDir if self.path.pop() => _ = self.opened.pop(),
                Component::Normal(name) => self.enter(name, follow || parts.peek().is_some())?,
                _ => {}
            }
        }
        Ok(())
    }

    fn enter(&mut self, name: &OsStr, follow: bool) -> Result<(), Lost> {
        let folder = self.folder(self.opened.len() - 1);
        let next = match folder.and_then(|folder| fs::openat(folder, name, HANDLE, Mode::empty())) {
            // The owner and the text come from one descriptor, so they belong to the same link.
            Ok(handle) => Ok((
                described(&fs::fstat(&handle)?, handle.as_fd(), OsStr::new(""))?,
                handle,
            )),
            Err(error @ (Errno::NOENT | Errno::NOTDIR)) => Err(error),
            Err(error) => return Err(error.into()),
        };
        match next {
            Ok((
                Metadata {
                    target: Some(target),
                    uid,
                    ..
                },
                _,
            )) if follow => self.follow(name, &target, uid),
            next => {
                self.path.push(name);
                self.opened
                    .push(next.map(|(found, handle)| (Arc::new(handle), found)));
                Ok(())
            }
        }
    }

    fn follow(&mut self, name: &OsStr, target: &Path, owner: u32) -> Result<(), Lost> {
        if self.links.len() == MAX_LINKS {
            return Err(Errno::LOOP.into());
        }
        let link = self.path.join(name);
        self.links.push(link.clone());
        self.along(target, true)?;

        // A target that does not exist yet counts as belonging to whoever owns the folder above it.
        let target_owner = self
            .opened
            .iter()
            .rev()
            .flatten()
            .next()
            .map(|(_, found)| found.uid);
        let shown = link.display();
        if owner != 0 && Some(owner) != target_owner && owner != users::current_uid() {
            let owner = users::user(&owner.to_string()).map_or(owner.to_string(), |user| user.name);
            return Err(Lost::Untrusted(format!(
                "the link {shown} belongs to {owner}, who does not own what it leads to"
            )));
        }
        if self.grant.may_be_planted(&link, &self.path) {
            return Err(Lost::Untrusted(format!(
                "the link {shown} leads out of a place where a tenant or module may write"
            )));
        }
        Ok(())
    }
}

/// Resolves a grant's own paths.
pub(crate) struct Resolver<'a>(pub &'a Grant);

impl Links for Resolver<'_> {
    fn names(&self, folder: &Path) -> Vec<OsString> {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        // A plain file leads nowhere.
        let leads_on = entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_file()));
        leads_on.map(|entry| entry.file_name()).collect()
    }

    fn route(&self, path: &Path) -> Option<Route> {
        // Not `Place::find`, which would ask for the pinning that this is a part of.
        let asked = absolute(path).ok()?;
        let walk = |follow| Place::walk(self.0, asked.clone(), follow).ok();
        let entry = Place::without_links(&asked, false).or_else(|| walk(false))?;
        let target = (entry.kind() == Some(Kind::Symlink))
            .then(|| walk(true))
            .flatten();
        Some(match target {
            Some(target) => Route {
                entry: entry.path,
                target: Some(target.path),
                links: target.links,
            },
            None => Route {
                entry: entry.path,
                target: None,
                links: entry.links,
            },
        })
    }
}
