//! Bytes that stay on the host, so that a module can compare and copy them without seeing them.

mod builder;
mod diff;
mod findings;
mod inspect;

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustix::fs::OFlags;
use saltern_policy::{Capability, Reason, Request};

pub use self::builder::Builder;
pub use self::inspect::Algorithm;
use crate::{Call, Error, Result};

/// A file up to this size is read when it is opened. Files under `/proc` and `/sys` claim to be.
const SMALL: u64 = 32 << 10;

/// The most that is read of a file that claimed to be small.
const MAX_UNSIZED: u64 = 16 << 20;

/// How much of a large file is in memory at once.
const CHUNK: u64 = 256 << 10;

/// The bytes of a file, a source, a template's output or a module's own making. Cloning is cheap.
#[derive(Clone)]
pub struct Content(Arc<Inner>);

struct Inner {
    data: Data,
    source: Source,
    holds_key: OnceLock<bool>,
    url: OnceLock<String>,
}

enum Data {
    Memory(Vec<u8>),
    File {
        file: File,
        size: u64,
        path: Option<PathBuf>,
    },
}

/// Where the bytes came from, which decides who may see a private key among them.
enum Source {
    /// The module made them, and knows them already.
    Module,
    /// The host fetched or rendered them.
    Host,
    /// The file at this resolved path.
    File(PathBuf),
    /// They are key material, whatever they look like. It came from this file, if from any.
    Key(Option<PathBuf>),
}

impl Content {
    fn new(data: Data, source: Source) -> Self {
        Self(Arc::new(Inner {
            data,
            source,
            holds_key: OnceLock::new(),
            url: OnceLock::new(),
        }))
    }

    /// Bytes that the host fetched or rendered. No module can read them if they hold a private key.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(Data::Memory(bytes.into()), Source::Host)
    }

    /// Bytes that a module made, and so may read back.
    pub fn from_module(bytes: Vec<u8>) -> Self {
        Self::new(Data::Memory(bytes), Source::Module)
    }

    /// A private key that the host made, in any encoding.
    pub fn key(bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(Data::Memory(bytes.into()), Source::Key(None))
    }

    /// The private key from the file at the resolved path `origin`, in another encoding.
    pub fn key_from(bytes: impl Into<Vec<u8>>, origin: PathBuf) -> Self {
        Self::new(Data::Memory(bytes.into()), Source::Key(Some(origin)))
    }

    /// A file that the host opens for itself, with no check, such as a source in its cache.
    pub(crate) fn host_file(path: &Path) -> Result<Self> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = rustix::fs::open(path, flags, rustix::fs::Mode::empty())
            .map_err(|error| Error::io("read", path.display(), error))?;
        Self::host_open(file.into(), path)
    }

    /// A file that the host has opened for itself, at `path`.
    pub fn host_open(file: File, path: &Path) -> Result<Self> {
        let load = || {
            let metadata = file.metadata()?;
            if !metadata.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            Self::load(file, metadata.len(), path, Source::Host)
        };
        load().map_err(|error| Error::io("read", path.display(), error))
    }

    /// The regular file of `size` bytes that was opened at the resolved `path`.
    pub(crate) fn opened(file: File, size: u64, path: &Path) -> io::Result<Self> {
        Self::load(file, size, path, Source::File(path.to_owned()))
    }

    fn load(file: File, size: u64, path: &Path, source: Source) -> io::Result<Self> {
        if size > SMALL {
            let path = Some(path.to_owned());
            return Ok(Self::new(Data::File { file, size, path }, source));
        }
        // Asked for a byte more than it has, an ordinary file shows its end in one read.
        let mut bytes = vec![0; size as usize + 1];
        let length = if size > 0 {
            (&file).read(&mut bytes)?
        } else {
            0
        };
        bytes.truncate(length);
        let is_whole = size > 0 && length as u64 == size;
        if !is_whole && file.take(MAX_UNSIZED + 1).read_to_end(&mut bytes)? as u64 > MAX_UNSIZED {
            return Err(io::Error::other("it has no size, and does not end"));
        }
        Ok(Self::new(Data::Memory(bytes), source))
    }

    /// Notes the source that it was fetched or rendered from.
    #[must_use]
    pub fn with_url(self, url: String) -> Self {
        let _ = self.0.url.set(url);
        self
    }

    /// That source, by which the journal names a script.
    pub fn url(&self) -> Option<&str> {
        self.0.url.get().map(String::as_str)
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        match &self.0.data {
            Data::Memory(bytes) => bytes.len() as u64,
            Data::File { size, .. } => *size,
        }
    }

    /// How many bytes of the host's memory it takes.
    pub fn resident(&self) -> u64 {
        if matches!(self.0.data, Data::Memory(_)) {
            self.size()
        } else {
            0
        }
    }

    /// The resolved path of the file that it came from.
    pub fn origin(&self) -> Option<&Path> {
        match &self.0.source {
            Source::File(path) | Source::Key(Some(path)) => Some(path),
            _ => None,
        }
    }

    /// Up to `length` bytes from `offset`, for the module to see.
    pub fn read(&self, call: &Call, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.check_visible(call)?;
        self.slice(offset, length)
            .map(Cow::into_owned)
            .map_err(|error| self.unreadable(error))
    }

    /// All of it, for the module or a template to see.
    pub fn bytes(&self, call: &Call) -> Result<Vec<u8>> {
        self.read(call, 0, self.size())
    }

    /// All of it, with no check. The caller keeps any private key in it away from the module.
    pub fn bytes_for_host(&self) -> Result<Cow<'_, [u8]>> {
        self.slice(0, self.size())
            .map_err(|error| self.unreadable(error))
    }

    /// Writes all of it to `out`, with no check, a piece at a time.
    pub fn copy_to(&self, out: &mut impl Write) -> io::Result<()> {
        self.chunks(0).try_for_each(|chunk| out.write_all(&chunk?))
    }

    /// As [`Self::equals`], but large files are not read again until one of them changes.
    pub fn is_same(&self, call: &Call, other: &Self) -> Result<bool> {
        let compare = || Ok(self.equals(other)?.to_string());
        Ok(findings::recall(call, "equals", &[self, other], compare)? == "true")
    }

    /// Whether both have the same bytes.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        if self.size() != other.size() {
            return Ok(false);
        }
        for (own, theirs) in self.chunks(0).zip(other.chunks(0)) {
            if own.map_err(|error| self.unreadable(error))?
                != theirs.map_err(|error| other.unreadable(error))?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Permits showing its bytes to the call: a private key needs `read-key` on its file.
    pub fn check_visible(&self, call: &Call) -> Result<()> {
        if matches!(self.0.source, Source::Module) || !self.holds_key()? {
            return Ok(());
        }
        match (self.origin(), call.grant().module()) {
            (Some(path), _) => call.check(&Request::path(Capability::ReadKey, path)),
            (None, None) => Ok(()),
            (None, Some(_)) => {
                let request = Request::name(Capability::ReadKey, "a content that the host holds");
                call.enforce(Err(call.grant().deny(
                    &request,
                    Reason::Manifest,
                    "private keys stay on the host",
                )))
            }
        }
    }

    /// Permits copying or hashing it. No manifest need ask for that, but the policy must give a private
    /// key to whoever could then read the copy.
    pub fn check_movable(&self, call: &Call) -> Result<()> {
        let grant = call.grant();
        match self.origin() {
            Some(path) if grant.is_bounded(Capability::ReadKey) && self.holds_key()? => {
                let own = grant.is_bounded(Capability::Write)
                    && call.bounds_allow(&Request::path(Capability::Write, path));
                if own {
                    Ok(())
                } else {
                    call.check_bounds(&Request::path(Capability::ReadKey, path))
                }
            }
            _ => Ok(()),
        }
    }

    fn slice(&self, offset: u64, length: u64) -> io::Result<Cow<'_, [u8]>> {
        let start = offset.min(self.size());
        let length = length.min(self.size() - start) as usize;
        match &self.0.data {
            Data::Memory(bytes) => Ok(Cow::Borrowed(&bytes[start as usize..][..length])),
            Data::File { file, .. } => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, start)
                    .map_err(|error| match error.kind() {
                        io::ErrorKind::UnexpectedEof => {
                            io::Error::other("the file shrank while it was being read")
                        }
                        _ => error,
                    })?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// Its pieces in order, each running `overlap` bytes into the next.
    fn chunks(&self, overlap: u64) -> impl Iterator<Item = io::Result<Cow<'_, [u8]>>> {
        (0..self.size())
            .step_by(CHUNK as usize)
            .map(move |offset| self.slice(offset, CHUNK + overlap))
    }

    fn unreadable(&self, error: io::Error) -> Error {
        Error::io(
            "read",
            self.origin().unwrap_or(Path::new("a content")).display(),
            error,
        )
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Content({} bytes)", self.size())
    }
}
