//! `library` and `component`: what `saltern library` and `saltern module` do, from a job.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use saltern_library::Library;
use saltern_machine::{Content, file};
use saltern_policy::Capability;
use saltern_sandbox::Checksum;
use saltern_secrets::without_login;
use saltern_value::{Dict, Value, dict};

use super::reply::{is_test, reply};
use super::{Args, Native, native};
use crate::ModuleFile;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::install::{Installable, Installation, Parcel, Store, Unsigned};

#[rustfmt::skip]
pub(super) static LIBRARY: &[Native] = &[
    native("install(name, sources, digest=, allow_unsigned=, saltenv=, test=)",
        "Installs or upgrades a library of Python packages, as the state library.installed does.",
        |caller, args| Task::new(caller, "library.install", args)?.install_library()).needs(&[]),
    native("remove(name, test=)", "Removes an installed library.",
        |caller, args| Task::new(caller, "library.remove", args)?.remove::<Library>()).needs(&[]),
    native("list()", "The installed libraries, each with its digest, its signer and the versions in it.",
        |caller, _| list::<Library>(caller, "library.list")).needs(&[]),
];

#[rustfmt::skip]
pub(super) static COMPONENT: &[Native] = &[
    native("install(name, source, source_hash=, allow_unsigned=, saltenv=, test=)",
        "Installs or upgrades a module, and grants what it asks for, as the state component.installed does.",
        |caller, args| Task::new(caller, "component.install", args)?.install_module()).needs(&[]),
    native("remove(name, test=)", "Removes an installed module, and its grant.",
        |caller, args| Task::new(caller, "component.remove", args)?.remove::<ModuleFile>()).needs(&[]),
    native("list()", "The installed modules, each with its digest, its signer and its version.",
        |caller, _| list::<ModuleFile>(caller, "component.list")).needs(&[]),
];

fn list<T: Installable>(caller: &Caller, function: &str) -> Result<Value> {
    caller.check_operator(function)?;
    let all = Store::<T>::of(&caller.job.minion).list();
    Ok(all.iter().map(|it| Value::from(it.facts())).collect())
}

/// One call that installs or removes something.
struct Task<'a> {
    caller: &'a Caller,
    /// Whoever wrote the job. The sources are theirs, also when a state's module asks.
    author: Caller,
    function: &'static str,
    args: &'a Args,
    name: String,
}

/// Where a wheel, a folder or a component is.
struct Source {
    url: String,
    /// Its SHA-256, in hex.
    hash: Option<String>,
}

impl<'a> Task<'a> {
    fn new(caller: &'a Caller, function: &'static str, args: &'a Args) -> Result<Self> {
        caller.check_operator(function)?;
        Ok(Self {
            caller,
            author: Caller {
                call: caller.call.to_author(),
                saltenv: args.text("saltenv", &caller.saltenv),
                ..caller.clone()
            },
            function,
            args,
            name: args.text("name", "").to_string(),
        })
    }

    fn install_library(&self) -> Result<Value> {
        let store = Store::<Library>::of(&self.caller.job.minion);
        store.check_name(&self.name)?;
        let sources = self.args.items("sources");
        let sources: Vec<_> = sources.iter().map(Source::read).collect::<Result<_>>()?;
        let digest = self.args.get("digest").map(|it| sha256("digest", &it));
        let digest = digest.transpose()?.map(|hex| format!("sha256:{hex}"));
        if let Some((installed, signer)) = store.get(&self.name)
            && digest.as_deref() == Some(installed.digest())
            && (signer.is_some() || matches!(self.unsigned(), Unsigned::Allow))
            && self.caller.job.minion.policy().reserves(&self.name)
            && installed.verify().is_ok()
        {
            return Ok(self.unchanged::<Library>("is installed already"));
        }

        let candidate = self.caller.exempt(|| {
            let mut parcel = store.gather()?;
            (sources.iter()).try_for_each(|source| self.gather(source, &mut parcel))?;
            parcel.finish(&self.name)
        })?;
        let found = candidate.library.digest();
        if let Some(digest) = digest.as_ref().filter(|it| *it != found) {
            return Err(Error::Failed(format!(
                "The sources of library {} have the digest {found}, and not {digest}",
                self.name
            )));
        }
        let mut installation = store.prepare(candidate, self.unsigned())?;
        if installation.newly_shares() {
            installation.warn(format!(
                "The library {} is SHARED: others can import all of it, which then runs with their authority.",
                self.name
            ));
        }
        if digest.is_none() && installation.signer().is_none() {
            let way = "Write it as `- URL: sha256=HASH`, or give the library's digest";
            sources.iter().try_for_each(|it| it.check_pinned(way))?;
        }
        self.install(installation)
    }

    fn install_module(&self) -> Result<Value> {
        let source = Source {
            url: self.args.text("source", "").to_string(),
            hash: (self
                .args
                .get("source_hash")
                .map(|it| sha256("source_hash", &it)))
            .transpose()?,
        };
        let (bytes, signature) = self.fetch(&source)?;
        let label = without_login(&source.url);
        let module = ModuleFile::new(&label, bytes, signature).map_err(Error::failed)?;
        if module.name() != self.name {
            let (found, name) = (module.name(), &self.name);
            return Err(Error::Failed(format!(
                "{label} is module {found}, and not {name}"
            )));
        }
        let store = Store::<ModuleFile>::of(&self.caller.job.minion);
        let installation = store.prepare(module, self.unsigned())?;
        if installation.signer().is_none() {
            source.check_pinned("Give its source_hash")?;
        }
        self.install(installation)
    }

    fn install<T: Installable>(&self, mut installation: Installation<'_, T>) -> Result<Value> {
        if self.caller.exempt(|| installation.is_done_already()) {
            return Ok(self.unchanged::<T>("is installed already"));
        }
        let new = Some((installation.item(), installation.signer()));
        let changes = changes(installation.replaced(), new);
        let mut warnings = installation.warnings().to_vec();
        let answer = self.change::<T>("installed", changes, || {
            installation.try_out()?;
            warnings = installation.warnings().to_vec();
            installation.commit().map(drop)
        })?;
        answer.insert("warnings", warnings);
        Ok(answer.into())
    }

    fn remove<T: Installable>(&self) -> Result<Value> {
        let store = Store::<T>::of(&self.caller.job.minion);
        if !store.has(&self.name) {
            return Ok(self.unchanged::<T>("is not installed"));
        }
        let changes = match store.get(&self.name) {
            Some((old, signer)) => changes(Some((&old, signer.as_deref())), None),
            None => dict! { "removed" => true },
        };
        let answer = self.change::<T>("removed", changes, || store.remove(&self.name));
        answer.map(Value::from)
    }

    fn unchanged<T: Installable>(&self, fact: &str) -> Value {
        self.answer::<T>(fact, Dict::new()).into()
    }

    /// Makes a change, so that the rest of the job sees it, or in a test says that it would.
    fn change<T: Installable>(
        &self,
        done: &str,
        changes: Dict,
        make: impl FnOnce() -> Result<()>,
    ) -> Result<Dict> {
        // An operator who limits what jobs write has not left them this way round that.
        if self.author.call.grant().is_bounded(Capability::Write) {
            let folder = Store::<T>::of(&self.caller.job.minion).folder();
            file::check_own_change(&self.author.call, &folder.join(&self.name))?;
        }
        if is_test(self.caller, self.args) {
            return Ok(self.answer::<T>(&format!("would be {done}"), changes));
        }
        // It changes only files, so a plan makes it on its copy, where the later states find it.
        if !self.caller.call.is_rehearsed() {
            let what = format!("{} {} {done}", T::NOUN, self.name);
            self.caller.clear_as_operator(self.function, &what)?;
        }
        self.caller.exempt(make)?;
        self.caller.job.reload_modules();
        self.caller.job.reload_grains();
        Ok(self.answer::<T>(&format!("was {done}"), changes))
    }

    fn answer<T: Installable>(&self, fact: &str, changes: Dict) -> Dict {
        let answer = reply(true, format!("The {} {} {fact}", T::NOUN, self.name));
        answer.insert("changes", changes);
        answer
    }

    fn unsigned(&self) -> Unsigned {
        match self.args.get("allow_unsigned") {
            Some(Value::Bool(true)) => Unsigned::Allow,
            _ => Unsigned::Refuse("allow_unsigned: True"),
        }
    }

    /// Adds a wheel, a local folder, or each wheel below a folder of the file server.
    fn gather(&self, source: &Source, parcel: &mut Parcel<'_>) -> Result<()> {
        let call = &self.author.call;
        let (path, query) = source.split();
        if let Some(folder) = source.local_path()
            && file::stat(call, &folder, true)?.is_some_and(|it| it.kind == file::Kind::Directory)
        {
            source.check_no_hash()?;
            file::list(call, &folder)?;
            let permit = |path: &Path| Ok(file::open(call, path)?.check_movable(call)?);
            return parcel.add_folder(&folder, permit);
        }
        if path.starts_with("salt://") && path.ends_with('/') {
            source.check_no_hash()?;
            let mut wheels = self.author.sources().list(&source.url)?;
            wheels.retain(|it| it.path.ends_with(".whl"));
            if wheels.is_empty() {
                return Err(Error::NotFound(format!(
                    "There is no wheel in {}",
                    source.url
                )));
            }
            return wheels.iter().try_for_each(|wheel| {
                let url = format!("{path}{}{query}", wheel.path);
                self.gather(&Source { url, hash: None }, parcel)
            });
        }
        let (bytes, signature) = self.fetch(source)?;
        let origin = without_login(&source.url);
        parcel.add_wheel(Path::new(&*origin), &bytes, signature.as_deref())
    }

    /// A file's bytes, and the signature beside it.
    fn fetch(&self, source: &Source) -> Result<(Vec<u8>, Option<String>)> {
        let sources = self.author.sources();
        let bytes = |content: Content| {
            if content.size() > ModuleFile::MAX_SIZE {
                let (url, limit) = (without_login(&source.url), ModuleFile::MAX_SIZE >> 20);
                return Err(Error::Failed(format!("{url} has more than {limit} MiB")));
            }
            Ok(content.bytes_for_host()?.into_owned())
        };
        let expected = (source.hash.clone()).map(|digest| Checksum {
            algorithm: saltern_machine::Algorithm::Sha256,
            digest,
        });
        let file = bytes(sources.fetch(&source.url, expected.as_ref())?.content)?;

        // Without signers a signature decides nothing, and is not worth a download.
        let may_be_unsigned = matches!(self.unsigned(), Unsigned::Allow);
        if may_be_unsigned && self.caller.job.minion.policy().signers().next().is_none() {
            return Ok((file, None));
        }
        let (path, query) = source.split();
        let signature = match sources.fetch(&format!("{path}.minisig{query}"), None) {
            Ok(found) => Some(String::from_utf8_lossy(&bytes(found.content)?).into_owned()),
            // Some servers answer 403 for what they lack.
            Err(error) if error.is_not_found() || may_be_unsigned && source.is_download() => None,
            Err(error) => return Err(error.into()),
        };
        Ok((file, signature))
    }
}

impl Source {
    /// Reads `URL` or `{URL: HASH}`.
    fn read(value: &Value) -> Result<Self> {
        let pairs = Vec::from_iter(value.as_dict().into_iter().flat_map(Dict::iter));
        let (url, hash) = match (value, &pairs[..]) {
            (Value::Str(url), _) => (url.to_string(), None),
            (_, [(url, hash)]) => (url.to_string(), Some(sha256("A source's hash", hash)?)),
            _ => {
                return Err(Error::Arguments(format!(
                    "Each of sources is a URL or a path, or `URL: sha256=HASH`, and not {value}"
                )));
            }
        };
        Ok(Self { url, hash })
    }

    /// Its path, and any query, such as `?saltenv=prod`.
    fn split(&self) -> (&str, &str) {
        let start = self.url.find('?').filter(|_| self.local_path().is_none());
        self.url.split_at(start.unwrap_or(self.url.len()))
    }

    fn local_path(&self) -> Option<PathBuf> {
        let path = self.url.strip_prefix("file://").unwrap_or(&self.url);
        path.starts_with('/').then(|| file::path_from_text(path))
    }

    fn is_download(&self) -> bool {
        self.url.starts_with("http")
    }

    /// Refuses a download that could be anything.
    fn check_pinned(&self, way: &str) -> Result<()> {
        match self.is_download() && self.hash.is_none() {
            true => Err(Error::Arguments(format!(
                "{} is a download that nothing vouches for. {way}",
                without_login(&self.url)
            ))),
            false => Ok(()),
        }
    }

    fn check_no_hash(&self) -> Result<()> {
        match self.hash {
            Some(_) => Err(Error::Arguments(format!(
                "{} is a folder, which has no hash. Give the library's digest instead",
                self.url
            ))),
            None => Ok(()),
        }
    }
}

/// The hex digits of `sha256=HASH`, `sha256:HASH` or `HASH`.
fn sha256(what: &str, value: &Value) -> Result<String> {
    let text = value.to_str().to_lowercase();
    let hex = text.strip_prefix("sha256").unwrap_or(&text);
    let hex = hex.trim_start_matches(['=', ':']);
    match hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit()) {
        true => Ok(hex.to_owned()),
        false => Err(Error::Arguments(format!(
            "{what} must be a SHA-256 of 64 hex digits, and not {value}"
        ))),
    }
}

/// The `old` and `new` of the digest, the signer and each version that differs.
fn changes<T: Installable>(
    old: Option<(&T, Option<&str>)>,
    new: Option<(&T, Option<&str>)>,
) -> Dict {
    let note = |changes: &Dict, key: &str, [old, new]: [Option<&str>; 2]| {
        if old != new {
            changes.insert(key, dict! { "old" => old, "new" => new });
        }
    };
    let (changes, versions) = (Dict::new(), Dict::new());
    note(
        &changes,
        "digest",
        [old, new].map(|it| Some(it?.0.digest())),
    );
    note(&changes, "signer", [old, new].map(|it| it?.1));
    let both = [old, new].map(|it| it.map(|(item, _)| item.versions()).unwrap_or_default());
    for project in BTreeSet::from_iter(both.iter().flat_map(|it| it.keys())) {
        note(
            &versions,
            project,
            both.each_ref().map(|it| it.get(project).copied()),
        );
    }
    if !versions.is_empty() {
        changes.insert("versions", versions);
    }
    if changes.is_empty() {
        changes.insert("repaired", true);
    }
    changes
}
