//! Bringing one file to its contents, mode and owner.

use saltern_sdk::file::{self, Attributes, Kind, Metadata, WriteOptions};
use saltern_sdk::{
    Args, Content, Map, Mode, Outcome, Result, ValueExt, bail, content, context, path,
};

use crate::args::{Check, Word};

/// What Salt shows in place of a diff that is hidden.
pub const HIDDEN: &str = "<show_changes=False>";

/// What a file should hold.
pub enum Body {
    /// What it holds, or nothing if it is new.
    Unmanaged,
    /// Text from the state.
    Inline(Content),
    /// A source, perhaps rendered.
    Fetched(Content),
}

/// The arguments about replacing a file's contents.
#[derive(Args)]
pub struct Writing {
    /// `minion` keeps old contents in the minion's backup folder.
    backup: Word,
    /// Show the diff.
    #[arg(default = true)]
    pub show_changes: bool,
    #[arg(flatten)]
    check: Check,
}

/// Where and how a file is kept.
pub struct Placement<'a> {
    /// The file.
    pub path: &'a str,
    /// Its mode and owner.
    pub attributes: Attributes,
    /// What missing folders above it get, if they may be made.
    pub parents: Option<Attributes>,
    /// Whether a link at the path stands for its target.
    pub follow: bool,
    /// How new contents are judged, kept and shown.
    pub writing: &'a Writing,
    /// Whether a new file's contents are shown as a diff.
    pub new_file_diff: bool,
}

impl<'a> Placement<'a> {
    /// A file with Salt's defaults.
    pub fn new(path: &'a str, attributes: Attributes, writing: &'a Writing) -> Self {
        Self {
            path,
            attributes,
            parents: None,
            follow: true,
            writing,
            new_file_diff: false,
        }
    }

    /// What is at the path now.
    pub fn observe(&self) -> Result<Option<Metadata>> {
        match file::stat(self.path, self.follow)? {
            Some(found) if found.kind == Kind::Directory => {
                bail!("Specified target {} is a directory", self.path)
            }
            found => Ok(found),
        }
    }

    /// Makes the file right, given what [`Self::observe`] found. A dry run reports the same plan.
    pub fn converge(&self, found: Option<&Metadata>, body: &Body) -> Result<Outcome> {
        let Some(found) = found else {
            return self.create(body);
        };
        let mut changes = self.attributes.changes(found);
        let new = match body {
            Body::Unmanaged => return self.set_attributes(changes, body),
            Body::Inline(new) | Body::Fetched(new) => new,
        };
        let diff = match found.kind {
            Kind::Symlink => "Replace symbolic link with regular file".into(),
            _ => match file::open(self.path)? {
                old if old.equals(new)? => return self.set_attributes(changes, body),
                old => self.diff(&old, new)?,
            },
        };
        self.attributes.check_owner()?;
        let options = self.options(true)?;
        let write = if context::is_test() {
            file::plan_write
        } else {
            file::write
        };
        let mode = write(self.path, new, &options)?;
        if mode != found.mode && found.kind != Kind::Symlink {
            changes.insert("mode".into(), Mode(mode).to_string().into());
        }
        Ok(self.updated().change("diff", diff).with_changes(changes))
    }

    /// Whether [`Self::converge`] would leave a file that was `found` as it is.
    pub fn is_settled(&self, found: Option<&Metadata>, body: &Body) -> Result<bool> {
        let has_attributes = found.is_some_and(|found| self.attributes.changes(found).is_empty());
        Ok(has_attributes
            && match body {
                Body::Unmanaged => true,
                Body::Inline(new) | Body::Fetched(new) => file::open(self.path)?.equals(new)?,
            })
    }

    fn set_attributes(&self, changes: Map, body: &Body) -> Result<Outcome> {
        let path = self.path;
        if changes.is_empty() {
            if let Some(mode) = file::protect(path, self.attributes.mode.is_some())? {
                return Ok(self.updated().change("mode", Mode(mode)));
            }
            return Ok(Outcome::succeeded(match (body, context::is_test()) {
                (Body::Unmanaged, true) => format!("File {path} not updated"),
                (Body::Unmanaged, false) => {
                    format!("File {path} exists with proper permissions. No changes made.")
                }
                (_, true) => format!("The file {path} is in the correct state"),
                (_, false) => format!("File {path} is in the correct state"),
            }));
        }
        self.attributes.check_owner()?;
        let set = if context::is_test() {
            file::plan_attributes
        } else {
            file::set_attributes
        };
        set(path, &self.attributes, self.follow)?;
        Ok(self.updated().with_changes(changes))
    }

    fn create(&self, body: &Body) -> Result<Outcome> {
        let path = self.path;
        self.attributes.check_owner()?;
        let empty = || Content::from_bytes(&[]);
        let new = match body {
            Body::Unmanaged => &empty()?,
            Body::Inline(new) | Body::Fetched(new) => new,
        };
        let diff = (self.new_file_diff && new.size() > 0)
            .then(|| self.diff(&empty()?, new))
            .transpose()?;
        let options = self.options(false)?;
        if context::is_test() {
            file::plan_write(path, new, &options)?;
            return Ok(match diff {
                Some(diff) => self.updated().change("diff", diff),
                None => self.updated().change("newfile", path),
            });
        }
        if !file::is_directory(path::dirname(path))? {
            let Some(parents) = &self.parents else {
                bail!("Parent directory not present")
            };
            // A file that the rules refuse must leave no folders behind.
            file::plan_write(path, new, &options)?;
            file::make_parents(path, parents)?;
        }
        let mode = file::write(path, new, &options)?;
        Ok(self.created(body, diff.as_deref(), mode))
    }

    /// The report of a new file that has got `body` and `mode`.
    pub fn created(&self, body: &Body, diff: Option<&str>, mode: u32) -> Outcome {
        let path = self.path;
        let outcome = match body {
            Body::Unmanaged => {
                Outcome::succeeded("Empty file").change("new", format!("file {path} created"))
            }
            _ => self.updated().change("diff", diff.unwrap_or("New file")),
        };
        let outcome = outcome.with_changes(self.attributes.changes_for_new());
        // Salt lists the mode where it differs from the one that Salt's own first step gives a file.
        let first_mode = if self.attributes.mode.is_some() || matches!(body, Body::Fetched(_)) {
            0o600
        } else {
            0o644
        };
        if mode == first_mode {
            outcome
        } else {
            outcome.change("mode", Mode(mode))
        }
    }

    /// The report of a change, made or predicted, without its `changes`.
    pub fn updated(&self) -> Outcome {
        let path = self.path;
        if context::is_test() {
            let note =
                "Note: No changes made, actual changes may\nbe different due to other states.";
            return Outcome::pending(format!("The file {path} is set to be changed\n{note}"));
        }
        Outcome::succeeded(format!("File {path} updated"))
    }

    /// How the host is to write the file.
    pub fn options(&self, replacing: bool) -> Result<WriteOptions> {
        let configured = || {
            Ok::<_, saltern_sdk::Error>(context::option("backup_mode")?.map(|mode| mode.to_text()))
        };
        let backup = match self.writing.backup.get() {
            _ if !replacing => None,
            None => configured()?,
            Some(mode) => Some(mode.to_owned()),
        };
        Ok(WriteOptions {
            attributes: self.attributes.clone(),
            follow: self.follow,
            backup: matches!(backup.as_deref(), Some("minion" | "both")),
            check: self.writing.check.is_given() && !context::is_test(),
        })
    }

    fn diff(&self, old: &Content, new: &Content) -> Result<String> {
        if context::option("obfuscate_templates")?.is_some_and(|flag| flag.is_true()) {
            return Ok("<Obfuscated Template>".into());
        }
        if self.writing.show_changes {
            content::diff(old, new, "", "")
        } else {
            Ok(HIDDEN.into())
        }
    }
}
