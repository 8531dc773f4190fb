//! A master's file server, through a cache that is checked against the master's digests.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_machine::{Algorithm, Content, Machine};
use saltern_sandbox::{SourceEntry, SourceKind};
use saltern_value::{Value, dict};

use super::{FileServer, Served, cache, stays_inside};
use crate::error::{Error, Result};
use crate::master::Uplink;

/// The mode of a file whose backend tells none.
const USUAL_MODE: u32 = 0o644;

/// The files of a master, as they are during one job.
pub(crate) struct RemoteFiles {
    master: Arc<Uplink>,
    machine: Arc<Machine>,
    cache_dir: PathBuf,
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
    pub(crate) fn new(master: Arc<Uplink>, machine: Arc<Machine>, cache_dir: PathBuf) -> Self {
        Self {
            master,
            machine,
            cache_dir,
            described: Mutex::default(),
        }
    }

    fn describe(&self, saltenv: &str, path: &str) -> Result<Option<Description>> {
        let key = (saltenv.to_owned(), path.to_owned());
        if let Some(known) = self.described.lock().get(&key) {
            return Ok(known.clone());
        }
        let load = dict! { "saltenv" => saltenv, "path" => path };
        let reply = self.master.request("_file_hash_and_stat", load)?;
        let field = |path| reply.traverse(path, ":");
        let description = match field("0:hsum").zip(field("0:hash_type")) {
            Some((digest, name)) => Some(Description {
                algorithm: crate::native::algorithm(&name.to_str())?,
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
        place: &Path,
        wanted: &Description,
    ) -> Result<File> {
        self.clear_the_way(place);
        let mut verified = None;
        cache::store(&self.machine, place, |file| {
            let mut offset = 0;
            loop {
                let load = dict! { "saltenv" => saltenv, "path" => path, "loc" => offset };
                let chunk = self.master.request_map("_serve_file", load)?.get("data");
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
            verified = (file.try_clone().ok()).and_then(|file| if_same(file, place, wanted));
            verified.as_ref().map(drop).ok_or_else(|| {
                self.described
                    .lock()
                    .remove(&(saltenv.to_owned(), path.to_owned()));
                Error::Failed(format!(
                    "salt://{path} does not have the digest that the master gave for it. \
                     It may have changed meanwhile: try again"
                ))
            })
        })?;
        let mut file = verified.expect("a file that was stored was verified");
        file.rewind()
            .map_err(|error| cache::cannot("read", place, error))?;
        Ok(file)
    }

    /// On the master, a file may have become a folder, or a folder a file.
    /// What cannot be removed shows in the error of the write that follows.
    fn clear_the_way(&self, place: &Path) {
        let _ = fs::remove_dir_all(place);
        let folders = place.ancestors().skip(1);
        for folder in folders.take_while(|folder| *folder != self.cache_dir) {
            if folder.is_file() {
                let _ = fs::remove_file(folder);
            }
        }
    }
}

/// The digest is that of the open file, which another job's download cannot replace.
fn if_same(mut file: File, path: &Path, wanted: &Description) -> Option<File> {
    file.rewind().ok()?;
    let content = Content::host_open(file.try_clone().ok()?, path).ok()?;
    let digest = content.hash_for_host(wanted.algorithm).ok()?;
    file.rewind().ok()?;
    (digest == wanted.digest).then_some(file)
}

impl FileServer for RemoteFiles {
    fn environments(&self) -> Vec<String> {
        let options = self.master.options().unwrap_or_else(|error| {
            tracing::error!("{error}");
            Value::None
        });
        let roots = options.get("file_roots").unwrap_or_default();
        let names = roots.as_dict().into_iter().flat_map(|roots| roots.keys());
        let mut names: Vec<_> = names.map(|name| name.to_string()).collect();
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
        let place = cache::path(&self.cache_dir, &["files", saltenv, path])?;
        let cached = File::open(&place).ok();
        let file = match cached.and_then(|file| if_same(file, &place, &wanted)) {
            Some(file) => file,
            None => self.download(saltenv, path, &place, &wanted)?,
        };
        Ok(Some(Served {
            file,
            path: place,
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
        let paths = |command| {
            let listed = self.master.request(command, load())?.items();
            listed.ok_or_else(|| {
                Error::Failed(format!(
                    "The master could not list salt://{folder}. Its log says why"
                ))
            })
        };
        let mut entries = Vec::new();
        let mut add = |path: &Value, kind| {
            entries.extend(within(path).map(|path| SourceEntry { path, kind }))
        };
        for path in paths("_file_list")?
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
        for path in paths("_dir_list")? {
            add(&path, SourceKind::Directory);
        }
        for (path, target) in self.master.request_map("_symlink_list", load())?.iter() {
            add(&path, SourceKind::Symlink(target.to_string()));
        }
        entries.sort_by(|a, b| Path::new(&a.path).cmp(Path::new(&b.path)));
        Ok(entries)
    }
}
