//! The file that a state keeps. Salt leaves it to `file.managed`, and reports that as a state of
//! its own; the same report is made here, where the contents can stay on the host.

use saltern_sdk::file::{self, Kind, Metadata, Owner, WriteOptions};
use saltern_sdk::{
    Args, Content, Error, Map, Mode, Needs, Outcome, Result, Status, Value, ValueExt, bail,
    context, json, needs, path,
};

use crate::fields::{self, Encoding};
use crate::material::Material;
use crate::neighbours::Neighbours;
use crate::objects::{Object, Signed};

/// What a state needs for its file.
pub const FILE: Needs = needs!(
    write("{name}"),
    parents("{name}", when = "makedirs"),
    chown("{name}", when = "user"),
    chown("{name}", when = "group")
);

/// The arguments that every state shares with `file.managed`.
#[derive(Args)]
pub struct FileArgs {
    #[arg(flatten)]
    owner: Owner,
    /// The file's mode.
    mode: Option<Mode>,
    /// Make the missing folders above the file.
    makedirs: bool,
    /// The mode of those folders. By default it follows from `mode`.
    dir_mode: Option<Mode>,
    /// `minion` or `True` keeps the old file in the minion's backup folder.
    backup: Value,
    /// Make the file if it is missing.
    #[arg(default = true)]
    create: bool,
    /// Manage the target of a link, instead of replacing the link.
    #[arg(default = true)]
    follow_symlinks: bool,
}

/// New contents for a file.
pub struct Payload {
    pub content: Content,
    pub is_text: bool,
}

impl Payload {
    pub fn text(text: &str) -> Result<Self> {
        Ok(Self {
            content: Content::from_bytes(text.as_bytes())?,
            is_text: true,
        })
    }

    /// The same among its `neighbours`, for which only PEM has room.
    pub fn among(self, neighbours: &Neighbours) -> Result<Self> {
        match self.is_text {
            true => Ok(Self {
                content: neighbours.around(self.content)?,
                ..self
            }),
            false if neighbours.have_keys() => bail!(
                "The file holds a private key too, which only PEM can keep. Give the key a file of its own."
            ),
            false => Ok(self),
        }
    }

    pub fn binary(bytes: &[u8]) -> Result<Self> {
        Ok(Self {
            content: Content::from_bytes(bytes)?,
            is_text: false,
        })
    }
}

/// What a state found wrong with the contents of its file.
#[derive(Default)]
pub struct Findings {
    /// Salt's `changes`. If there are none, the contents are right.
    pub changes: Map,
    /// Whether there is something to recreate, rather than to create.
    pub existed: bool,
}

impl Findings {
    /// How a signed object differs in its digest, and in the `found` encoding of its file.
    pub fn of_signed(
        signed: &Signed,
        digest: &str,
        found: Encoding,
        wanted: Encoding,
    ) -> Result<Self> {
        let mut findings = Self {
            existed: true,
            ..Self::default()
        };
        findings.note_if(
            signed.has_other_digest(fields::digest(digest)?),
            "digest",
            digest,
        );
        findings.note_if(found != wanted, "encoding", wanted.word());
        Ok(findings)
    }

    pub fn note(&mut self, key: &str, value: impl Into<Value>) {
        self.changes.insert(key.into(), value.into());
    }

    pub fn note_if(&mut self, differs: bool, key: &str, value: impl Into<Value>) {
        if differs {
            self.note(key, value);
        }
    }

    pub fn note_some(&mut self, key: &str, difference: Option<Value>) {
        self.changes
            .extend(difference.map(|difference| (key.into(), difference)));
    }

    /// Whether all that differs is among `keys`.
    pub fn only(&self, keys: &[&str]) -> bool {
        self.changes.keys().all(|key| keys.contains(&key.as_str()))
    }
}

/// A state's file, as it is now.
pub struct Destination {
    pub path: String,
    args: FileArgs,
    found: Option<Metadata>,
}

impl Destination {
    pub fn observe(path: String, args: FileArgs) -> Result<Self> {
        if !path.starts_with('/') {
            bail!("Specified file {path} is not an absolute path");
        }
        Ok(Self {
            found: file::stat(&path, args.follow_symlinks)?,
            path,
            args,
        })
    }

    /// Gives the file of a private key Salt's mode, unless one was asked for. A file that only its
    /// owner can reach keeps its own, so that a later state which sets `0600` is not undone.
    pub fn for_key(mut self) -> Self {
        let private = self
            .file()
            .map(|file| file.mode)
            .filter(|mode| mode & !0o700 == 0);
        self.args.mode.get_or_insert(Mode(private.unwrap_or(0o400)));
        self
    }

    fn file(&self) -> Option<&Metadata> {
        self.found.as_ref().filter(|found| found.kind == Kind::File)
    }

    pub fn exists(&self) -> bool {
        self.file().is_some()
    }

    /// The `T` that the file holds, if any, and its encoding.
    pub fn current<T: Object>(&self) -> Result<Option<(T, Encoding)>> {
        if self.exists() {
            Material::Path(self.path.clone()).find()
        } else {
            Ok(None)
        }
    }

    /// What the file holds besides entries whose labels end in one of the `own` ones.
    pub fn neighbours(&self, own: &[&str]) -> Result<Neighbours> {
        match self.exists() {
            true => Neighbours::of(&self.path, own),
            false => Ok(Neighbours::default()),
        }
    }

    /// Whether the file is missing and is to stay so.
    pub fn is_unwanted(&self) -> bool {
        !self.args.create && !self.exists()
    }

    /// The findings for a file that is missing, or that holds nothing of use.
    pub fn lacking(&self) -> Findings {
        let mut findings = Findings::default();
        findings.note_if(!self.exists(), "created", &*self.path);
        findings.note_if(self.found.is_some(), "replaced", &*self.path);
        findings
    }

    /// Acts on `findings`, and reports them as Salt does for the `noun` that the file holds.
    ///
    /// The policy first judges a write of `sample`, so that nothing is signed for a file that may
    /// not be written, and a dry run meets the same refusal.
    pub fn settle(
        &self,
        noun: &str,
        findings: Findings,
        sample: &Content,
        make: impl FnOnce() -> Result<Payload>,
    ) -> Result<Outcome> {
        let verb = if findings.existed {
            "recreated"
        } else {
            "created"
        };
        let rewrite = !findings.changes.is_empty() && !self.is_unwanted();
        let step = match self.check(rewrite.then_some(sample)) {
            Ok(()) if rewrite && !context::is_test() => self.write(&make()?),
            // A dry run predicts new contents in the state's own result, and not in the file's.
            Ok(()) => self.keep(false),
            Err(error) => Err(error),
        };
        let (mut outcome, step) = match step {
            Err(denial @ Error::Denied(_)) => return Err(denial),
            Err(error) => (
                Outcome::failed(format!(
                    "Could not create file, see file.managed output: {}",
                    error.message()
                )),
                Outcome::failed(error.message()),
            ),
            Ok(step) if !rewrite => (
                Outcome::succeeded(format!("The {noun} is in the correct state")),
                step,
            ),
            Ok(step) => {
                let (status, tense) = if context::is_test() {
                    (Status::Pending, "would have")
                } else {
                    (Status::Succeeded, "has")
                };
                (
                    Outcome::new(status, format!("The {noun} {tense} been {verb}"))
                        .with_changes(findings.changes),
                    step,
                )
            }
        };
        let report = json!([{
            "low": {"state": "file", "fun": "managed", "name": self.path, "__id__": context::current().id},
            "result": (step.status != Status::Pending).then_some(step.status == Status::Succeeded),
            "comment": step.comment,
            "changes": step.changes,
        }]);
        outcome.extra.insert("sub_state_run".into(), report);
        Ok(outcome)
    }

    /// Gives the file these very contents, and reports as `file.managed` does.
    pub fn hold(&self, payload: &Payload) -> Result<Outcome> {
        let rewrite = !(self.is_unwanted()
            || self.exists() && file::open(&self.path)?.equals(&payload.content)?);
        self.check(rewrite.then_some(&payload.content))?;
        if rewrite && !context::is_test() {
            self.write(payload)
        } else {
            self.keep(rewrite)
        }
    }

    /// Fails where the file could not be managed. A dry run trusts earlier states to make folders and owners.
    pub fn check(&self, contents: Option<&Content>) -> Result<()> {
        let Self { path, args, .. } = self;
        match self.found.as_ref().map(|found| found.kind) {
            None | Some(Kind::File | Kind::Symlink) => {}
            Some(Kind::Directory) => bail!("Specified target {path} is a directory"),
            Some(_) => bail!("Specified target {path} is not a regular file"),
        }
        if !context::is_test() && !self.is_unwanted() {
            self.options().attributes.check_owner()?;
            let parent = path::dirname(path);
            if self.found.is_none() && !args.makedirs && !file::exists(parent)? {
                bail!("Parent directory not present: make {parent} first, or pass makedirs: true");
            }
        }
        contents.map_or(Ok(()), |contents| {
            file::plan_write(path, contents, &self.options()).map(drop)
        })
    }

    /// Sets the mode and owner alone. A dry run also comes here for contents that are `stale`.
    fn keep(&self, stale: bool) -> Result<Outcome> {
        let path = &self.path;
        if self.is_unwanted() {
            return Ok(Outcome::succeeded(format!(
                "File {path} is not present and is not set for creation"
            )));
        }
        let pending = Outcome::pending(format!("The file {path} is set to be changed"));
        let changes = self.attribute_changes();
        Ok(match (stale, self.exists()) {
            (_, false) => pending.change("newfile", path),
            (true, _) => pending.change("diff", HIDDEN).with_changes(changes),
            _ if changes.is_empty() => {
                Outcome::succeeded(format!("File {path} is in the correct state"))
                    .protecting(path, self.args.mode.is_some())?
            }
            _ if context::is_test() => {
                file::plan_attributes(path, &self.options().attributes, true)?;
                pending.with_changes(changes)
            }
            _ => {
                file::set_attributes(path, &self.options().attributes, true)?;
                Outcome::succeeded(format!("File {path} updated")).with_changes(changes)
            }
        })
    }

    pub fn write(&self, payload: &Payload) -> Result<Outcome> {
        let Self { path, args, .. } = self;
        let options = self.options();
        if args.makedirs && self.found.is_none() {
            let parents = match args.dir_mode {
                Some(mode) => options.attributes.with_mode(Some(mode.0)),
                // Without the right to write them, a minion that is not root could not fill them.
                None if context::current().uid != 0 => options
                    .attributes
                    .with_mode(args.mode.map(|mode| mode.0 | 0o700))
                    .for_parents(),
                None => options.attributes.for_parents(),
            };
            file::make_parents(path, &parents)?;
        }
        file::write(path, &payload.content, &options)?;
        let outcome = Outcome::succeeded(format!("File {path} updated"));
        let outcome = match (payload.is_text, self.exists()) {
            (true, true) => outcome.change("diff", HIDDEN),
            (true, false) => outcome.change("diff", "New file"),
            (false, true) => outcome,
            (false, false) => outcome.change("new", format!("file {path} created")),
        };
        Ok(outcome.with_changes(self.attribute_changes()))
    }

    /// How the mode and owner differ from those of the file, or of a new file of the minion's.
    fn attribute_changes(&self) -> Map {
        let attributes = self.options().attributes;
        let Some(old) = self.file() else {
            // Salt counts a new file's mode as a change from 0600.
            let mode = self
                .args
                .mode
                .filter(|mode| mode.0 != 0o600)
                .map(|mode| ("mode".into(), mode.to_string().into()));
            return attributes
                .changes_for_new()
                .into_iter()
                .chain(mode)
                .collect();
        };
        attributes.changes(old)
    }

    fn options(&self) -> WriteOptions {
        let FileArgs {
            owner,
            mode,
            backup,
            ..
        } = &self.args;
        WriteOptions {
            attributes: owner.with_mode(*mode),
            follow: self.args.follow_symlinks,
            backup: backup.is_true() && backup != "master",
            ..WriteOptions::default()
        }
    }
}

const HIDDEN: &str = "<show_changes=False>";

/// A sample of contents that hold no secret, for [`Destination::settle`].
pub fn public_sample() -> Result<Content> {
    Content::from_bytes(&[])
}
