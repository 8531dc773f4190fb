//! A state's `source:`, in each of its forms.

use std::io::Seek;
use std::path::PathBuf;

use saltern_machine::file::replace;
use saltern_machine::{Call, Content, Error, Result, file};
use saltern_policy::{Capability, Request};
use saltern_sandbox::{Checksum, Source, SourceEntry};
use saltern_secrets::without_login;
use saltern_store::{Folder, OwnFile};
use saltern_value::Str;
use url::Url;

use crate::{FileServer, MAX_TEXT, Served, cache, download, split_url};

/// Where a source is.
enum Location<'a> {
    Served { saltenv: &'a str, path: &'a str },
    Local(PathBuf),
    Remote(Url),
}

/// What a job fetches from, and where it keeps the copies.
#[derive(Clone, Copy)]
pub struct Origins<'a> {
    /// What `salt://` names.
    pub server: &'a dyn FileServer,
    /// The job's cache.
    pub cache: &'a Folder,
    /// The most bytes that a download may have.
    pub max_download: u64,
}

/// Fetches sources with a call's authority.
pub struct Sources<'a> {
    origins: Origins<'a>,
    call: &'a Call,
    /// The authority with which a local file is opened, and a redirect followed.
    pub local: Call,
    /// The environment of a `salt://` URL that names none.
    pub saltenv: Str,
    /// Whether a server must have a certificate that the system trusts.
    pub verify_ssl: bool,
}

/// Permits fetching `url`. The author may read all of the job's file server; a module, only what it was granted.
pub fn check_source(call: &Call, url: &str) -> Result<()> {
    if !call.grant().is_author() || !url.starts_with("salt://") {
        call.check(&Request::name(Capability::Source, url))?;
    }
    Ok(())
}

impl<'a> Sources<'a> {
    /// Those that `call` may have.
    pub fn new(origins: Origins<'a>, call: &'a Call, saltenv: Str) -> Self {
        Self {
            origins,
            call,
            local: call.clone(),
            saltenv,
            verify_ssl: true,
        }
    }

    /// A source's contents, if they have the `expected` digest.
    pub fn fetch(&self, url: &str, expected: Option<&Checksum>) -> Result<Source> {
        let call = &self.local;
        tracing::debug!("Fetching {}", call.machine().secrets().mask_record(url));
        let source = match self.locate(url)? {
            Location::Served { saltenv, path } => {
                let Served { file, path, mode } = self.open(saltenv, path)?;
                Source {
                    content: Content::host_open(file, &path)?,
                    mode: Some(mode),
                }
            }
            Location::Local(path) => {
                let found = file::stat(call, &path, true)?;
                let content =
                    file::open(call, &path).map_err(|error| match error.is_not_found() {
                        true => Error::not_found(format!(
                            "Local file source {} does not exist",
                            path.display()
                        )),
                        false => error,
                    })?;
                Source {
                    content,
                    mode: found.map(|found| found.mode),
                }
            }
            Location::Remote(parsed) => {
                let content = cache::open(&self.download(url, &parsed, expected)?)?;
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
    pub fn text(&self, url: &str) -> Result<saltern_render::Source> {
        if let Location::Served { saltenv, path } = self.locate(url)? {
            return self.open(saltenv, path)?.template(path);
        }
        // A download is rendered as it was fetched and verified just before, not fetched again.
        let content = match self.open_cached(url)? {
            Some(content) => content,
            None => self.fetch(url, None)?.content,
        };
        content.check_movable(&self.local)?;
        if content.size() > MAX_TEXT {
            return Err(Error::failed(format!(
                "A file to render may have {} MiB",
                MAX_TEXT >> 20
            )));
        }
        Ok(saltern_render::Source::new(
            without_login(url),
            content.bytes(self.call)?,
        ))
    }

    /// The same, for a caller that has not just fetched it.
    pub fn latest_text(&self, url: &str) -> Result<saltern_render::Source> {
        if let Location::Remote(parsed) = self.locate(url)? {
            self.download(url, &parsed, None)?;
        }
        self.text(url)
    }

    /// Everything below a `salt://` folder.
    pub fn list(&self, url: &str) -> Result<Vec<SourceEntry>> {
        match self.locate(url)? {
            Location::Served { saltenv, path } => self.origins.server.list(saltenv, path),
            _ => Err(Error::failed(format!(
                "Cannot list {}: it is not a salt:// URL",
                without_login(url)
            ))),
        }
    }

    /// Fetches a source into the cache, and says where it is. A local file is its own copy.
    pub fn cache(&self, url: &str, expected: Option<&Checksum>) -> Result<PathBuf> {
        match self.locate(url)? {
            Location::Remote(parsed) => Ok(self.download(url, &parsed, expected)?.path()),
            Location::Local(path) => self.fetch(url, expected).map(|_| path),
            Location::Served { saltenv, path } => {
                let copy = cache::served(self.origins.cache, saltenv, path)?;
                self.keep(&copy, &self.fetch(url, expected)?.content)
            }
        }
    }

    /// Copies a file of this machine into the cache, and says where it is.
    pub fn cache_local(&self, path: &str) -> Result<PathBuf> {
        let content = file::open(&self.local, &file::path_from_text(path))?;
        content.check_visible(&self.local)?;
        self.keep(&cache::local(self.origins.cache, path)?, &content)
    }

    /// Where [`Self::cache_local`] has put a file, if it has.
    pub fn cached_local(&self, path: &str) -> Result<Option<PathBuf>> {
        file::stat(&self.local, &file::path_from_text(path), true)?;
        let copy = cache::local(self.origins.cache, path)?;
        Ok(copy.exists().then(|| copy.path()))
    }

    /// Makes the place of a `salt://` folder in the cache, and says where it is.
    pub fn cache_folder(&self, url: &str) -> Result<PathBuf> {
        let Location::Served { saltenv, path } = self.locate(url)? else {
            return Err(Error::failed("Only a salt:// folder can be cached"));
        };
        let copy = cache::served(self.origins.cache, saltenv, path)?;
        self.call.charge_cache(&copy.path(), 0)?;
        let made = self.origins.cache.part(copy.path()).make();
        made.map_err(|error| cache::cannot("make", &copy, error))?;
        Ok(copy.path())
    }

    /// Where [`Self::cache`] puts a source.
    pub fn destination(&self, url: &str) -> Result<PathBuf> {
        let cache = self.origins.cache;
        Ok(match self.locate(url)? {
            Location::Local(path) => path,
            Location::Served { saltenv, path } => cache::served(cache, saltenv, path)?.path(),
            Location::Remote(url) => cache::download(cache, &self.saltenv, &url)?.path(),
        })
    }

    /// The cache's copies of the environment's files, and of this machine's.
    pub fn copies(&self) -> Result<Vec<PathBuf>> {
        check_source(self.call, "salt://")?;
        cache::list(self.origins.cache, &self.saltenv)
    }

    fn keep(&self, copy: &OwnFile, content: &Content) -> Result<PathBuf> {
        self.call.charge_cache(&copy.path(), content.size())?;
        cache::store(self.call.machine(), copy, |file| {
            (content.copy_to(file)).map_err(|error| cache::cannot("write", copy, error))
        })?;
        Ok(copy.path())
    }

    /// Where a source is in the cache, if it is.
    pub fn cached(&self, url: &str) -> Result<Option<PathBuf>> {
        match self.locate(url)? {
            Location::Local(path) => Ok(file::stat(&self.local, &path, true)?.map(|_| path)),
            _ => Ok(self.copy_of(url)?.map(|copy| copy.path())),
        }
    }

    /// The copy of a source that is in the cache. A local file has none.
    pub fn open_cached(&self, url: &str) -> Result<Option<Content>> {
        self.copy_of(url)?.as_ref().map(cache::open).transpose()
    }

    /// Removes a source's copy from the cache.
    pub fn evict(&self, url: &str) -> Result<()> {
        if let Some(copy) = self.copy_of(url)? {
            copy.remove()
                .map_err(|error| cache::cannot("remove", &copy, error))?;
        }
        Ok(())
    }

    fn locate<'u>(&'u self, url: &'u str) -> Result<Location<'u>> {
        let local = |path: &str| Ok(Location::Local(file::path_from_text(path)));
        match url.split_once("://") {
            _ if url.starts_with('/') => local(url),
            Some(("file", path)) if path.starts_with('/') => local(path),
            Some(("salt", rest)) => {
                check_source(self.call, url)?;
                let (saltenv, path) = split_url(rest, &self.saltenv);
                Ok(Location::Served { saltenv, path })
            }
            Some(("http" | "https", _)) => {
                check_source(self.call, url)?;
                let invalid =
                    |error| Error::failed(format!("{} is not a URL: {error}", without_login(url)));
                Url::parse(url).map(Location::Remote).map_err(invalid)
            }
            Some((scheme @ ("ftp" | "s3" | "swift"), _)) => Err(Error::failed(format!(
                "Cannot fetch {}: {scheme} is not supported. Use a salt, file, http or https URL",
                without_login(url)
            ))),
            _ => Err(Error::failed(format!(
                "Cannot fetch {}: a source is an absolute path, or a salt, file, http or https URL",
                without_login(url)
            ))),
        }
    }

    fn open(&self, saltenv: &str, path: &str) -> Result<Served> {
        let missing = || {
            Error::not_found(format!(
                "Source file salt://{path} not found in saltenv '{saltenv}'"
            ))
        };
        self.origins.server.open(saltenv, path)?.ok_or_else(missing)
    }

    fn copy_of(&self, url: &str) -> Result<Option<OwnFile>> {
        let copy = match self.locate(url)? {
            Location::Local(_) => return Ok(None),
            Location::Served { saltenv, path } => cache::served(self.origins.cache, saltenv, path),
            Location::Remote(url) => cache::download(self.origins.cache, &self.saltenv, &url),
        };
        Ok(Some(copy?).filter(OwnFile::exists))
    }

    fn download(&self, written: &str, url: &Url, expected: Option<&Checksum>) -> Result<OwnFile> {
        let copy = cache::download(self.origins.cache, &self.saltenv, url)?;
        let verify = |content: Content| self.verify(url.as_str(), &content, expected);
        if expected.is_some() && cache::open(&copy).and_then(verify).is_ok() {
            return Ok(copy);
        }
        let (path, limit) = (copy.path(), self.origins.max_download);
        cache::store(self.call.machine(), &copy, |file| {
            download::get(&self.local, written, self.verify_ssl, limit, file)?;
            let written = file.rewind().and_then(|()| file.try_clone());
            let written = written.map_err(|error| cache::cannot("read", &copy, error))?;
            let content = Content::host_open(written, &path)?;
            self.call.charge_cache(&path, content.size())?;
            verify(content.clone())?;
            replace::caching(&self.local, &path, &content)
        })?;
        Ok(copy)
    }

    fn verify(&self, url: &str, content: &Content, expected: Option<&Checksum>) -> Result<()> {
        let Some(Checksum { algorithm, digest }) = expected else {
            return Ok(());
        };
        match content.hash(&self.local, *algorithm)? {
            actual if actual == *digest => Ok(()),
            actual => Err(Error::failed(format!(
                "Specified {algorithm} checksum for {} ({digest}) does not match actual checksum ({actual})",
                without_login(url)
            ))),
        }
    }
}
