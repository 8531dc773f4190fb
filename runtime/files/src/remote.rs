//! A master's file server, through a cache that is checked against the master's digests.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_machine::{Algorithm, Content, Error, Machine, Result};
use saltern_sandbox::{SourceEntry, SourceKind};
use saltern_store::{Folder, OwnFile};
use saltern_value::{Dict, Value, dict};

use crate::{FileServer, Served, cache, stays_inside};

/// The mode of a file whose backend tells none.
const USUAL_MODE: u32 = 0o644;

/// A master, as far as its files go. Nothing that is asked of it here changes anything.
pub trait FileMaster: Send + Sync {
    /// Its answer to `question` about what `load` names.
    fn answer(&self, question: FileQuestion, load: Dict) -> Result<Value>;

    /// The names of its environments.
    fn environments(&self) -> Result<Vec<String>>;
}

/// What a [`FileMaster`] can be asked.
#[derive(Clone, Copy, Debug)]
pub enum FileQuestion {
    /// A file's digest, mode and size.
    Description,
    /// Some of a file's bytes, as a map.
    Part,
    /// The paths of the files.
    Files,
    /// The paths of the folders.
    Folders,
    /// The target of each link, as a map.
    Links,
}

/// The files of a master, as they are during one job.
pub struct RemoteFiles {
    master: Arc<dyn FileMaster>,
    machine: Arc<Machine>,
    cache: Folder,
    /// By environment and path. `None` where the master has no such file.
    described: Mutex<HashMap<(String, String), Option<Description>>>,
}

#[derive(Clone)]
struct Description {
    algorithm: Algorithm,
    digest: String,
    mode: u32,
    /// Not every backend tells it.
    size: Option<usize>,
}

impl RemoteFiles {
    /// Those of `master`, whose copies are kept in `cache`.
    pub fn new(master: Arc<dyn FileMaster>, machine: Arc<Machine>, cache: Folder) -> Self {
        Self {
            master,
            machine,
            cache,
            described: Mutex::default(),
        }
    }

    fn describe(&self, saltenv: &str, path: &str) -> Result<Option<Description>> {
        let key = (saltenv.to_owned(), path.to_owned());
        if let Some(known) = self.described.lock().get(&key) {
            return Ok(known.clone());
        }
        let load = dict! { "saltenv" => saltenv, "path" => path };
        let reply = self.master.answer(FileQuestion::Description, load)?;
        let field = |path| reply.traverse(path, ":");
        let description = match field("0:hsum").zip(field("0:hash_type")) {
            Some((digest, name)) => Some(Description {
                algorithm: name.to_str().parse()?,
                digest: digest.to_string(),
                mode: (field("1:0").and_then(|mode| mode.as_int()))
                    .map_or(USUAL_MODE, |mode| mode as u32 & 0o7777),
                size: field("1:6").and_then(|size| size.as_int()?.try_into().ok()),
            }),
            None => None,
        };
        self.described.lock().insert(key, description.clone());
        Ok(description)
    }

    /// Fetches a file into the cache. What does not have the digest is not kept.
    fn download(
        &self,
        saltenv: &str,
        path: &str,
        place: &OwnFile,
        wanted: &Description,
    ) -> Result<File> {
        tracing::debug!("Fetching salt://{path} from the master");
        // On the master, a file may have become a folder, or a folder a file.
        place.clear_the_way();
        let mut file = cache::store(&self.machine, place, |file| {
            let mut offset = 0;
            loop {
                let load = dict! { "saltenv" => saltenv, "path" => path, "loc" => offset };
                let chunk = self.master.answer(FileQuestion::Part, load)?.get("data");
                let Some(bytes) = chunk
                    .as_ref()
                    .and_then(Value::as_bytes)
                    .filter(|it| !it.is_empty())
                else {
                    break;
                };
                file.write_all(bytes)
                    .map_err(|error| cache::cannot("write", place, error))?;
                offset += bytes.len();
                // This spares a far master's minion one round trip in three.
                if wanted.size == Some(offset) {
                    break;
                }
            }
            let verified = (file.try_clone().ok()).and_then(|file| if_same(file, place, wanted));
            verified.ok_or_else(|| {
                self.described
                    .lock()
                    .remove(&(saltenv.to_owned(), path.to_owned()));
                Error::failed(format!(
                    "salt://{path} does not have the digest that the master gave for it. \
                     It may have changed meanwhile: try again"
                ))
            })
        })?;
        file.rewind()
            .map_err(|error| cache::cannot("read", place, error))?;
        Ok(file)
    }
}

/// The digest is that of the open file, which another job's download cannot replace.
fn if_same(mut file: File, place: &OwnFile, wanted: &Description) -> Option<File> {
    file.rewind().ok()?;
    let content = Content::host_open(file.try_clone().ok()?, &place.path()).ok()?;
    let digest = content.hash_for_host(wanted.algorithm).ok()?;
    file.rewind().ok()?;
    (digest == wanted.digest).then_some(file)
}

impl FileServer for RemoteFiles {
    fn environments(&self) -> Vec<String> {
        let mut names = self.master.environments().unwrap_or_else(|error| {
            tracing::error!("{error}");
            Vec::new()
        });
        names.sort_by_key(|name| name != "base");
        names
    }

    fn open(&self, saltenv: &str, path: &str) -> Result<Option<Served>> {
        if !stays_inside(path) || !stays_inside(saltenv) {
            return Ok(None);
        }
        let Some(wanted) = self.describe(saltenv, path)? else {
            return Ok(None);
        };
        let place = cache::served(&self.cache, saltenv, path)?;
        let cached = place.open().ok();
        let file = match cached.and_then(|file| if_same(file, &place, &wanted)) {
            Some(file) => file,
            None => self.download(saltenv, path, &place, &wanted)?,
        };
        Ok(Some(Served {
            file,
            path: place.path(),
            mode: wanted.mode,
        }))
    }

    fn list(&self, saltenv: &str, folder: &str) -> Result<Vec<SourceEntry>> {
        let folder = folder.trim_end_matches('/');
        let load = || dict! { "saltenv" => saltenv, "prefix" => folder };
        // To the master a prefix is text, so `web` brings `web2/` along.
        let within = |path: &Value| {
            let rest = Path::new(path.as_str()?)
                .strip_prefix(folder)
                .ok()?
                .to_str()?;
            (!matches!(rest, "" | ".") && stays_inside(rest)).then(|| rest.to_owned())
        };
        let paths = |question| {
            let listed = self.master.answer(question, load())?.items();
            listed.ok_or_else(|| {
                Error::failed(format!(
                    "The master could not list salt://{folder}. Its log says why"
                ))
            })
        };
        let mut entries = Vec::new();
        let mut add = |path: &Value, kind| {
            entries.extend(within(path).map(|path| SourceEntry { path, kind }))
        };
        for path in paths(FileQuestion::Files)?
            .iter()
            .filter(|path| within(path).is_some())
        {
            // Each mode costs a request. A whole tree is listed for its names, and may be huge.
            let description = match folder {
                "" => None,
                _ => self.describe(saltenv, &path.to_str())?,
            };
            add(
                path,
                SourceKind::File(description.map_or(USUAL_MODE, |it| it.mode)),
            );
        }
        for path in paths(FileQuestion::Folders)? {
            add(&path, SourceKind::Directory);
        }
        let links = self.master.answer(FileQuestion::Links, load())?;
        for (path, target) in links.into_dict().unwrap_or_default().iter() {
            add(&path, SourceKind::Symlink(target.to_string()));
        }
        entries.sort_by(|a, b| Path::new(&a.path).cmp(Path::new(&b.path)));
        Ok(entries)
    }
}
