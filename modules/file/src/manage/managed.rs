//! `file.managed`.

use saltern_sdk::file::{self, Kind, Metadata};
use saltern_sdk::sources::{self, Candidate, Signatures, SourceArgs, Template, Variables};
use saltern_sdk::{
    Args, Error, Map, Mode, Needs, Outcome, Result, ResultExt, bail, context, needs, path, state,
};

use super::contents::{self, Contents};
use super::place::{Body, Placement, Writing};
use super::template::Unused;
use crate::args::{FileMode, Owner, Word, absolute};
use crate::entry::marks::{self, Marks};

/// What a state needs to keep the one file `name`.
pub const ONE_FILE: Needs = needs![
    write("{name}"),
    stat("{name|dirname}"),
    parents("{name}", when = "makedirs"),
    chown("{name}", when = "user"),
    chown("{name}", when = "group"),
    chown("{name}", when = "owner"),
    setuid("{name}", when = "mode"),
    option("backup_mode", "obfuscate_templates"),
];

/// What `file.managed` needs.
pub const NEEDS: Needs = needs![
    ONE_FILE,
    sources::NEEDS,
    sources::SIGNATURES,
    contents::NEEDS,
    marks::NEEDS
];

#[derive(Args)]
struct Managed {
    /// The file's path.
    name: String,
    #[arg(flatten)]
    source: SourceArgs,
    /// Keep a download in the minion's cache.
    #[arg(default = true)]
    keep_source: bool,
    #[arg(flatten)]
    contents: Contents,
    #[arg(flatten)]
    owner: Owner,
    /// The file's mode, or `keep` for that of its source.
    mode: Option<FileMode>,
    /// The engine that renders the source or contents, such as `jinja`.
    template: Word,
    #[arg(flatten)]
    _variables: Variables,
    /// Make missing folders above the file.
    makedirs: bool,
    /// Their mode. By default, whoever has any right to the file may enter them.
    dir_mode: Option<Mode>,
    /// Replace the contents of a file that exists. If false, only its mode and owner are kept right.
    #[arg(default = true)]
    replace: bool,
    /// Make the file if it is missing.
    #[arg(default = true)]
    create: bool,
    /// Show a new file's contents as a diff.
    new_file_diff: bool,
    /// If the path is a link, manage its target. If false, the link is replaced.
    #[arg(default = true)]
    follow_symlinks: bool,
    #[arg(flatten)]
    writing: Writing,
    #[arg(flatten)]
    trivial: Trivial,
    #[arg(flatten)]
    signatures: Signatures,
    #[arg(flatten)]
    marks: Marks,
    /// More variables for the template. One that it does not use is named in a warning.
    #[arg(rest)]
    kwargs: Map,
}

/// Changes that are written, but wake no state that watches the file.
#[derive(Args)]
struct Trivial {
    /// Wake no watcher for lines that only moved.
    ignore_ordering: bool,
    /// Nor for white space around lines. Implies `ignore_ordering`.
    ignore_whitespace: bool,
    /// Nor for what follows these marks in a line. Implies `ignore_ordering`.
    ignore_comment_characters: Vec<String>,
}

/// Keeps a file's contents, mode and owner.
#[state(needs(NEEDS))]
fn managed(args: Managed) -> Result<Outcome> {
    let mut unused = Unused::new(&args.kwargs);
    let outcome = args.run(&mut unused);
    unused.report("file.managed", outcome)
}

impl Managed {
    fn run(&self, unused: &mut Unused) -> Result<Outcome> {
        self.marks.check()?;
        let has_contents = self.contents.is_given()?;
        let others = "'contents', 'contents_pillar', or 'contents_grains'";
        if has_contents && self.source.is_given() {
            bail!("'source' cannot be used in combination with {others}");
        }
        if has_contents && self.mode == Some(FileMode::Keep) {
            bail!("Mode preservation cannot be used in combination with {others}");
        }
        let path = absolute(&self.name)?;
        let mut placement = Placement {
            follow: self.follow_symlinks,
            new_file_diff: self.new_file_diff,
            ..Placement::new(&path, file::Attributes::UNCHANGED, &self.writing)
        };
        let found = placement.observe()?;
        let template = self.template.get().map(|_| path.as_str());
        let skipped = if found.is_some() {
            !self.replace
        } else {
            !self.create
        };
        if template.is_some() && (skipped || has_contents) {
            unused.clear();
        }
        let (body, source_mode) = match found {
            None if skipped => {
                return Ok(Outcome::succeeded(format!(
                    "File {path} is not present and is not set for creation"
                )));
            }
            Some(_) if skipped => (Body::Unmanaged, None),
            _ if has_contents => (Body::Inline(self.contents.resolve(template)?), None),
            _ if self.source.is_given() => self
                .fetch(&path, found.as_ref(), unused)
                .context("Unable to manage file")?,
            _ => (Body::Unmanaged, None),
        };

        placement.attributes = self
            .owner
            .with_mode(FileMode::or_kept(self.mode, source_mode));
        placement.parents = self.makedirs.then(|| match self.dir_mode {
            Some(mode) => placement.attributes.with_mode(Some(mode.0)),
            None => placement.attributes.for_parents(),
        });
        if let Body::Inline(new) = &body {
            self.signatures.check(new)?;
        }
        let mut locks = self.marks.locks(&path)?;
        if !locks.is_empty() && placement.is_settled(found.as_ref(), &body)? {
            locks.clear();
        }
        let mut outcome =
            Marks::unlocked(&path, &locks, || placement.converge(found.as_ref(), &body))?;
        if found.is_some() || !context::is_test() {
            let changes = match self.marks.converge(&path) {
                Err(Error::Failed(reason)) => {
                    return Ok(Outcome::failed(reason).with_changes(outcome.changes));
                }
                changes => changes?,
            };
            if !changes.is_empty() && outcome.changes.is_empty() {
                outcome = placement.updated();
            }
            outcome.changes.extend(changes);
        }
        if self.trivial.covers(&outcome.changes) {
            outcome.extra.insert("skip_req".into(), true.into());
        }
        Ok(outcome)
    }

    /// The contents of the first source that exists, and its mode.
    fn fetch(
        &self,
        path: &str,
        found: Option<&Metadata>,
        unused: &mut Unused,
    ) -> Result<(Body, Option<u32>)> {
        let is_template = self.template.get().is_some();
        let is_file = found.is_some_and(|found| found.kind == Kind::File);
        let (candidate, source) = self.source.first(|candidate: Candidate| {
            // As in Salt, the file server needs no digest, so one list can mix it with downloads.
            let checksum = if candidate.is_salt() && !self.signatures.cover_checksums() {
                None
            } else {
                self.signatures.checksum(candidate, path)?
            };
            if let Some(wanted) = checksum
                .as_ref()
                .filter(|_| is_file && !is_template && candidate.is_remote())
                && file::open(path)?.hash(wanted.algorithm)? == wanted.digest
            {
                return Ok((candidate, None));
            }
            Ok((
                candidate,
                Some(sources::fetch(candidate.url, checksum.as_ref())?),
            ))
        })?;
        let Some(mut source) = source else {
            return Ok((Body::Unmanaged, None));
        };
        if is_template {
            if is_file && is_same_file(candidate, path)? {
                bail!(
                    "Source file cannot be the same as destination. The template {path} is its own destination, and would be lost. Give 'source' a path of its own."
                );
            }
            unused.see(&source.content);
            source.content = sources::render(&Template::Source(candidate.url.into()), path)?;
        }
        self.signatures.check_fetched(candidate, &source.content)?;
        if !self.keep_source && candidate.is_remote() && !context::is_test() {
            sources::evict(candidate.url).optional()?;
        }
        Ok((Body::Fetched(source.content), source.mode))
    }
}

fn is_same_file(source: Candidate, path: &str) -> Result<bool> {
    let local = source.url.strip_prefix("file://").unwrap_or(source.url);
    if !local.starts_with('/') {
        return Ok(false);
    }
    // A call that may fetch a local source need not be allowed to look at it.
    Ok(file::resolve(local).unwrap_or_else(|_| path::normalize(local)) == file::resolve(path)?)
}

impl Trivial {
    /// Whether `changes` is a diff and nothing else, whose two sides have the same meaningful lines.
    fn covers(&self, changes: &Map) -> bool {
        let asked = self.ignore_ordering
            || self.ignore_whitespace
            || !self.ignore_comment_characters.is_empty();
        let diff = changes
            .get("diff")
            .and_then(|diff| diff.as_str())
            .filter(|_| asked && changes.len() == 1);
        diff.is_some_and(|diff| {
            let added = self.side(diff, '+');
            // Two masked lines look alike, whatever they hold.
            let is_masked = added.iter().any(|line| line.contains("<secret>"));
            diff.starts_with("--- ") && !is_masked && self.side(diff, '-') == added
        })
    }

    fn side<'a>(&self, diff: &'a str, sign: char) -> Vec<&'a str> {
        let meaningful = |line: &'a str| {
            let marks = self.ignore_comment_characters.iter();
            let code = &line[..marks
                .filter_map(|mark| line.find(mark))
                .min()
                .unwrap_or(line.len())];
            if self.ignore_whitespace {
                code.trim()
            } else {
                code
            }
        };
        let lines = diff
            .split_inclusive('\n')
            .skip(2)
            .filter_map(|line| line.strip_prefix(sign));
        let mut lines: Vec<_> = lines
            .map(meaningful)
            .filter(|line| !line.is_empty())
            .collect();
        lines.sort_unstable();
        lines
    }
}
