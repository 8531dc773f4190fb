//! A state's `source:`, in each of its forms.

use std::fs;
use std::io::Seek;
use std::path::PathBuf;

use saltern_machine::file::replace;
use saltern_machine::{Call, Content, file};
use saltern_policy::{Capability, Request};
use saltern_sandbox::{Checksum, Source, SourceEntry};
use saltern_value::Str;
use url::Url;

use super::{MAX_TEXT, Served, cache, download};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// Where a source is.
enum Location<'a> {
    Served { saltenv: &'a str, path: &'a str },
    Local(PathBuf),
    Remote(Url),
}

/// Fetches sources with a caller's authority.
pub(crate) struct Sources<'a> {
    caller: &'a Caller,
    /// The authority with which a local file is opened, and a redirect followed.
    pub(crate) local: Call,
    /// The environment of a `salt://` URL that names none.
    pub(crate) saltenv: Str,
    /// Whether a server must have a certificate that the system trusts.
    pub(crate) verify_ssl: bool,
}

impl Caller {
    /// The author may read all of the job's file server; a module, only what it was granted.
    pub(crate) fn check_source(&self, url: &str) -> Result<()> {
        if self.call.grant().module().is_some() || !url.starts_with("salt://") {
            self.call.check(&Request::name(Capability::Source, url))?;
        }
        Ok(())
    }
}

impl<'a> Sources<'a> {
    pub(crate) fn new(caller: &'a Caller) -> Self {
        Self {
            caller,
            local: caller.call.clone(),
            saltenv: caller.saltenv.clone(),
            verify_ssl: true,
        }
    }

    /// A source's contents, if they have the `expected` digest.
    pub(crate) fn fetch(&self, url: &str, expected: Option<&Checksum>) -> Result<Source> {
        let call = &self.local;
        let source = match self.locate(url)? {
            Location::Served { saltenv, path } => {
                let Served { file, path, mode } = self.open(saltenv, path)?;
                Source {
                    content: Content::host_open(file, &path)?,
                    mode: Some(mode),
                }
            }
            Location::Local(path) => {
                let mode = file::stat(call, &path, true)?.map(|found| found.mode);
                Source {
                    content: file::open(call, &path)?,
                    mode,
                }
            }
            Location::Remote(url) => {
                let content = Content::host_file(&self.download(&url, expected)?)?;
                return Ok(Source {
                    content,
                    mode: None,
                });
            }
        };
        self.verify(url, &source.content, expected)?;
        Ok(source)
    }

    /// A source as a template.
    pub(crate) fn text(&self, url: &str) -> Result<saltern_render::Source> {
        if let Location::Served { saltenv, path } = self.locate(url)? {
            return self.open(saltenv, path)?.template(path);
        }
        // A download is rendered as it was fetched and verified just before, not fetched again.
        let content = match (self.locate(url)?, self.cached(url)?) {
            (Location::Remote(_), Some(path)) => Content::host_file(&path)?,
            _ => self.fetch(url, None)?.content,
        };
        content.check_movable(&self.local)?;
        if content.size() > MAX_TEXT {
            return Err(Error::Failed(format!(
                "A file to render may have {} MiB",
                MAX_TEXT >> 20
            )));
        }
        Ok(saltern_render::Source::new(
            cache::shown(url),
            content.bytes(&self.caller.call)?,
        ))
    }

    /// The same, for a caller that has not just fetched it.
    pub(crate) fn latest_text(&self, url: &str) -> Result<saltern_render::Source> {
        if let Location::Remote(url) = self.locate(url)? {
            self.download(&url, None)?;
        }
        self.text(url)
    }

    /// Everything below a `salt://` folder.
    pub(crate) fn list(&self, url: &str) -> Result<Vec<SourceEntry>> {
        match self.locate(url)? {
            Location::Served { saltenv, path } => self.caller.job.files.list(saltenv, path),
            _ => Err(Error::Failed(format!(
                "Cannot list {}: it is not a salt:// URL",
                cache::shown(url)
            ))),
        }
    }

    /// Fetches a source into the cache, and says where it is. A local file is its own copy.
    pub(crate) fn cache(&self, url: &str, expected: Option<&Checksum>) -> Result<PathBuf> {
        let location = self.locate(url)?;
        let path = self.cache_path(&location)?;
        match location {
            Location::Remote(url) => return self.download(&url, expected),
            Location::Local(_) => _ = self.fetch(url, expected)?,
            Location::Served { .. } => {
                let content = self.fetch(url, expected)?.content;
                self.caller.call.charge_disk(&path, content.size())?;
                cache::store(&self.caller.job.machine, &path, |file| {
                    content
                        .copy_to(file)
                        .map_err(|error| cache::cannot("write", &path, error))
                })?;
            }
        }
        Ok(path)
    }

    /// Where a source is in the cache, if it is.
    pub(crate) fn cached(&self, url: &str) -> Result<Option<PathBuf>> {
        let location = self.locate(url)?;
        let path = self.cache_path(&location)?;
        let exists = match location {
            Location::Local(_) => file::stat(&self.local, &path, true)?.is_some(),
            _ => path.is_file(),
        };
        Ok(exists.then_some(path))
    }

    /// The copy of a source that is in the cache. A local file has none.
    pub(crate) fn open_cached(&self, url: &str) -> Result<Option<Content>> {
        match (self.locate(url)?, self.cached(url)?) {
            (Location::Local(_), _) | (_, None) => Ok(None),
            (_, Some(path)) => Ok(Some(Content::host_file(&path)?)),
        }
    }

    /// Removes a source's copy from the cache.
    pub(crate) fn evict(&self, url: &str) -> Result<()> {
        match (self.locate(url)?, self.cached(url)?) {
            (Location::Local(_), _) | (_, None) => Ok(()),
            (_, Some(path)) => {
                fs::remove_file(&path).map_err(|error| cache::cannot("remove", &path, error))
            }
        }
    }

    fn locate<'u>(&'u self, url: &'u str) -> Result<Location<'u>> {
        let local = |path: &str| Ok(Location::Local(file::path_from_text(path)));
        match url.split_once("://") {
            _ if url.starts_with('/') => local(url),
            Some(("file", path)) if path.starts_with('/') => local(path),
            Some(("salt", rest)) => {
                self.caller.check_source(url)?;
                let (path, saltenv) = rest
                    .split_once("?saltenv=")
                    .unwrap_or((rest, &self.saltenv));
                Ok(Location::Served {
                    saltenv,
                    path: path.trim_start_matches(['|', '/']),
                })
            }
            Some(("http" | "https", _)) => {
                self.caller.check_source(url)?;
                let invalid =
                    |error| Error::Failed(format!("{} is not a URL: {error}", cache::shown(url)));
                Url::parse(url).map(Location::Remote).map_err(invalid)
            }
            Some((scheme @ ("ftp" | "s3" | "swift"), _)) => Err(Error::Failed(format!(
                "Cannot fetch {}: {scheme} is not supported. Use a salt, file, http or https URL",
                cache::shown(url)
            ))),
            _ => Err(Error::Failed(format!(
                "Cannot fetch {}: a source is an absolute path, or a salt, file, http or https URL",
                cache::shown(url)
            ))),
        }
    }

    fn open(&self, saltenv: &str, path: &str) -> Result<Served> {
        let missing = || {
            Error::NotFound(format!(
                "Source file salt://{path} not found in saltenv '{saltenv}'"
            ))
        };
        self.caller
            .job
            .files
            .open(saltenv, path)?
            .ok_or_else(missing)
    }

    /// The same places as in Salt's cache.
    fn cache_path(&self, location: &Location<'_>) -> Result<PathBuf> {
        let folder = self.caller.job.cache_dir();
        match location {
            Location::Local(path) => Ok(path.clone()),
            Location::Served { saltenv, path } => cache::path(folder, &["files", saltenv, path]),
            Location::Remote(url) => cache::url_path(folder, &self.saltenv, url),
        }
    }

    fn download(&self, url: &Url, expected: Option<&Checksum>) -> Result<PathBuf> {
        let path = cache::url_path(self.caller.job.cache_dir(), &self.saltenv, url)?;
        let verify = |content: Content| self.verify(url.as_str(), &content, expected);
        let is_cached = || Content::host_file(&path).is_ok_and(|content| verify(content).is_ok());
        if expected.is_none() || !is_cached() {
            cache::store(&self.caller.job.machine, &path, |file| {
                download::get(&self.caller.job, &self.local, url, self.verify_ssl, file)?;
                let written = file.rewind().and_then(|()| file.try_clone());
                let written = written.map_err(|error| cache::cannot("read", &path, error))?;
                let content = Content::host_open(written, &path)?;
                self.caller.call.charge_disk(&path, content.size())?;
                verify(content.clone())?;
                Ok(replace::caching(&self.local, &path, &content)?)
            })?;
        }
        Ok(path)
    }

    fn verify(&self, url: &str, content: &Content, expected: Option<&Checksum>) -> Result<()> {
        let Some(Checksum { algorithm, digest }) = expected else {
            return Ok(());
        };
        match content.hash(&self.local, *algorithm)? {
            actual if actual == *digest => Ok(()),
            actual => Err(Error::Failed(format!(
                "Specified {algorithm} checksum for {} ({digest}) does not match actual checksum ({actual})",
                cache::shown(url)
            ))),
        }
    }
}
