//! A master's file server, through a cache that is checked against the master's digests.

mod ahead;
mod description;
mod download;
mod reply;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use saltern_machine::{Error, Machine, Result};
use saltern_sandbox::{SourceEntry, SourceKind};
use saltern_store::{Folder, OwnFile};
use saltern_value::{Dict, Value, dict};

use self::ahead::{Ahead, Settled};
pub use self::description::FileName;
use self::description::{Description, USUAL_MODE};
pub use self::reply::{Awaited, Reply};
use crate::{FileServer, Served, cache, stays_inside};

/// What the names of all the folders of modules start with. One list of files has them all.
pub const MODULES_PREFIX: &str = "_";

/// A master, as far as its files go. Nothing that is asked of it here changes anything.
pub trait FileMaster: Send + Sync {
    /// Its answer to `question` about what `load` names.
    fn answer(&self, question: FileQuestion, load: Dict) -> Result<Value>;

    /// Sends the same without waiting. If no answer comes of it, [`Self::answer`] says why.
    fn ask_ahead(&self, question: FileQuestion, load: Dict) -> Awaited;

    /// The names of its environments.
    fn environments(&self) -> Result<Vec<String>>;
}

/// What a [`FileMaster`] can be asked.
///
/// The three lists take a `prefix`, which is text and need not be a folder. Ask for one at a time: while
/// one of a master's workers renews them, any other that wants them sleeps for a second.
#[derive(Clone, Copy, Debug, PartialEq)]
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
    known: Mutex<Known>,
}

/// What the master has said, or is about to. Its lock is never held while waiting for the master.
struct Known {
    settled: Settled,
    /// The names of those, in the order of their first use.
    used: Vec<FileName>,
    ahead: Ahead,
    /// The list of an environment's modules.
    modules: Option<(String, Awaited)>,
    /// How many of the job's upheavals all that is unused has come after.
    upheavals: u64,
}

impl RemoteFiles {
    /// Those of `master`, whose copies are kept in `cache`.
    pub fn new(master: Arc<dyn FileMaster>, machine: Arc<Machine>, cache: Folder) -> Self {
        let known = Known {
            settled: Settled::new(),
            used: Vec::new(),
            ahead: Ahead::new(master.clone(), machine.clone()),
            modules: None,
            upheavals: machine.footprint().upheavals(),
        };
        Self {
            master,
            machine,
            cache,
            known: known.into(),
        }
    }

    /// Asks for the list that [`FileServer::modules`] will need.
    pub fn expect_modules(&self, saltenv: &str) {
        let list = (self.master).ask_ahead(FileQuestion::Files, listing(saltenv, MODULES_PREFIX));
        self.known().modules = Some((saltenv.into(), list));
    }

    /// The files that have been looked for, in order, whether or not they are there.
    pub fn used(&self) -> Vec<FileName> {
        self.known().used.clone()
    }

    /// Without the unused answers that the job's own changes may have made untrue.
    fn known(&self) -> MutexGuard<'_, Known> {
        let (mut known, now) = (self.known.lock(), self.machine.footprint().upheavals());
        if std::mem::replace(&mut known.upheavals, now) != now {
            known.ahead.doubt();
            known.modules = None;
        }
        known
    }

    /// The description of `name`, which holds for the rest of the job. `meanwhile` is called once a
    /// question that nobody foresaw is on its way.
    fn describe(&self, name: &FileName, meanwhile: impl FnOnce()) -> Result<Option<Description>> {
        let (asked, is_foreseen) = {
            let Known { settled, ahead, .. } = &mut *self.known();
            if let Some(settled) = settled.get(name) {
                return Ok(settled.clone());
            }
            (ahead.take_description(name, settled), ahead.expects(name))
        };
        if !is_foreseen {
            meanwhile();
        }
        let early = asked
            .answer
            .wait()
            .map(|it| Description::read(&it))
            .transpose()?;
        let is_touched = |early: &Option<Description>| {
            let inode = early.as_ref().and_then(|it| it.inode);
            let file = Path::new(&name.path).file_name().unwrap_or_default();
            (self.machine.footprint()).has_touched(asked.moment, file, inode)
        };
        if early.is_none() {
            // The others are likely to be lost too.
            self.known().ahead.doubt();
        }
        let description = match early.filter(|early| !is_touched(early)) {
            Some(early) => early,
            None => {
                Description::read(&self.master.answer(FileQuestion::Description, name.load())?)?
            }
        };
        let mut known = self.known();
        known.settled.insert(name.clone(), description.clone());
        known.used.push(name.clone());
        Ok(description)
    }

    /// The cache's copy of `name`, if it is as described.
    fn copy_of(&self, name: &FileName, wanted: &Description) -> Option<File> {
        let place = cache::served(&self.cache, &name.saltenv, &name.path).ok()?;
        wanted.admit(place.open().ok()?, &place)
    }

    /// Fetches a file into the cache. What does not have the digest is not kept.
    fn download(
        &self,
        (name, wanted): (&FileName, &Description),
        first: Option<Awaited>,
        place: &OwnFile,
    ) -> Result<File> {
        let path = &name.path;
        tracing::debug!("Fetching salt://{path} from the master");
        let early = first.or_else(|| self.known().ahead.take_bytes(name));
        let is_early = early.is_some();
        let first =
            early.unwrap_or_else(|| self.master.ask_ahead(FileQuestion::Part, name.part(0)));
        {
            let Known { settled, ahead, .. } = &mut *self.known();
            ahead.fetch_after(name, settled, |name, it| self.copy_of(name, it).is_none());
        }
        // On the master, a file may have become a folder, or a folder a file.
        place.clear_the_way();
        let mut differs = false;
        let stored = cache::store(&self.machine, place, |file| {
            download::fill(&*self.master, (name, wanted), first, (file, place))?;
            let verified = (file.try_clone().ok()).and_then(|file| wanted.admit(file, place));
            differs = verified.is_none();
            verified.ok_or_else(|| {
                Error::failed(format!(
                    "salt://{path} does not have the digest that the master gave for it. \
                     It may have changed meanwhile: try again"
                ))
            })
        });
        match (differs, is_early) {
            (false, _) => stored,
            // Those bytes may be older than the digest.
            (true, true) => self.download((name, wanted), None, place),
            (true, false) => {
                self.known().settled.remove(name);
                stored
            }
        }
    }

    /// The paths in a list of files or folders. It is asked for now, unless an `early` answer is one.
    fn paths(
        &self,
        question: FileQuestion,
        (saltenv, folder): (&str, &str),
        early: Option<Value>,
    ) -> Result<Vec<Value>> {
        let listed = match early.and_then(|early| early.items()) {
            Some(listed) => Some(listed),
            None => (self.master.answer(question, listing(saltenv, folder))?).items(),
        };
        listed.ok_or_else(|| {
            Error::failed(format!(
                "The master could not list salt://{folder}. Its log says why"
            ))
        })
    }
}

fn listing(saltenv: &str, prefix: &str) -> Dict {
    dict! { "saltenv" => saltenv, "prefix" => prefix }
}

/// A listed `path` from `folder` on, if it lies there. To the master a prefix is text, so `web` brings
/// `web2/` along.
fn within(folder: &str, path: &Value) -> Option<String> {
    let rest = Path::new(path.as_str()?)
        .strip_prefix(folder)
        .ok()?
        .to_str()?;
    (!matches!(rest, "" | ".") && stays_inside(rest)).then(|| rest.to_owned())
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
        let (name, place) = (
            FileName::new(saltenv, path),
            cache::served(&self.cache, saltenv, path)?,
        );
        let mut first = None;
        let ask_for_bytes = || {
            let ask = || self.master.ask_ahead(FileQuestion::Part, name.part(0));
            first = (!place.exists()).then(ask);
        };
        let is_settled = || self.known().settled.contains_key(&name);
        let serve = |wanted: Option<Description>, first| {
            let Some(wanted) = wanted else {
                return Ok(None);
            };
            let file = match self.copy_of(&name, &wanted) {
                Some(file) => file,
                None => self.download((&name, &wanted), first, &place)?,
            };
            Ok(Some(Served {
                file,
                path: place.path(),
                mode: wanted.mode,
            }))
        };
        let is_new = !is_settled();
        let wanted = self.describe(&name, ask_for_bytes)?;
        match serve(wanted, first) {
            // It has changed on the master since it was described, which may have been long before its turn.
            Err(_) if is_new && !is_settled() => {
                self.known().ahead.doubt();
                serve(self.describe(&name, || {})?, None)
            }
            served => served,
        }
    }

    fn list(&self, saltenv: &str, folder: &str) -> Result<Vec<SourceEntry>> {
        let folder = folder.trim_end_matches('/');
        let ask = |question| self.master.ask_ahead(question, listing(saltenv, folder));
        let listed = ask(FileQuestion::Files).wait();
        let listed = self.paths(FileQuestion::Files, (saltenv, folder), listed)?;
        let named = |path: &Value| {
            Some((
                within(folder, path)?,
                FileName::new(saltenv, path.as_str()?),
            ))
        };
        let mut files: Vec<_> = listed.iter().filter_map(named).collect();
        files.sort_by(|one, other| one.0.cmp(&other.0));

        let folders = ask(FileQuestion::Folders);
        // Each mode costs a request. A whole tree is listed for its names, and may be huge.
        let has_modes = !folder.is_empty();
        if has_modes {
            let Known { settled, ahead, .. } = &mut *self.known();
            ahead.expect(files.iter().map(|(_, name)| name.clone()), settled);
        }
        let folders = self.paths(FileQuestion::Folders, (saltenv, folder), folders.wait())?;
        let links = ask(FileQuestion::Links);

        let mut entries = Vec::new();
        for (path, name) in files {
            let description = has_modes.then(|| self.describe(&name, || {})).transpose()?;
            let kind = SourceKind::File(description.flatten().map_or(USUAL_MODE, |it| it.mode));
            entries.push(SourceEntry { path, kind });
        }
        let mut add = |path: &Value, kind| {
            entries.extend(within(folder, path).map(|path| SourceEntry { path, kind }));
        };
        for path in &folders {
            add(path, SourceKind::Directory);
        }
        let links = match links.wait() {
            Some(links @ Value::Dict(_)) => links,
            _ => (self.master).answer(FileQuestion::Links, listing(saltenv, folder))?,
        };
        for (path, target) in links.into_dict().unwrap_or_default().iter() {
            add(&path, SourceKind::Symlink(target.to_string()));
        }
        entries.sort_by(|a, b| Path::new(&a.path).cmp(Path::new(&b.path)));
        Ok(entries)
    }

    fn modules(&self, saltenv: &str, folders: &[String]) -> Result<Vec<Vec<String>>> {
        let early = self
            .known()
            .modules
            .take()
            .filter(|(other, _)| other == saltenv);
        let early = early.and_then(|(_, list)| list.wait());
        let listed = self.paths(FileQuestion::Files, (saltenv, MODULES_PREFIX), early)?;
        let files_in = |folder: &String| {
            listed
                .iter()
                .filter_map(|path| within(folder, path))
                .collect()
        };
        Ok(folders.iter().map(files_in).collect())
    }

    fn expect(&self, candidates: &mut dyn Iterator<Item = Vec<FileName>>) {
        let Known { settled, ahead, .. } = &mut *self.known();
        let is_known = |name: &FileName| ahead.expects(name) || settled.contains_key(name);
        // Where the first is known, so are those of the others that it takes.
        let new = candidates.filter(|names| !names.first().is_some_and(is_known));
        let is_plain = |name: &FileName| stays_inside(&name.path) && stays_inside(&name.saltenv);
        let new: Vec<_> = new.flatten().filter(is_plain).collect();
        ahead.expect(new, settled);
    }
}
