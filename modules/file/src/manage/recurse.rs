//! `file.recurse`.

use std::collections::{BTreeMap, BTreeSet};

use saltern_sdk::file::{self, Batch, Kind};
use saltern_sdk::sources::{self, Template, Variables};
use saltern_sdk::{
    Args, Error, Map, Mode, Outcome, Result, ResultExt, Status, Value, ValueExt, bail, context,
    json, path, replace, state,
};

use super::clean::{self, Keep};
use super::directory::listing;
use super::filter::Patterns;
use super::place::{Body, Placement, Writing};
use super::template::Unused;
use crate::args::{FileMode, Owner, Word, normalized};
use crate::entry::links::Link;

#[derive(Args)]
struct Recurse {
    /// The folder's path.
    name: String,
    /// A `salt://` folder. Of a list, the first that exists is used.
    source: Vec<String>,
    /// Use all of that list. An earlier folder's file wins.
    merge: bool,
    /// Remove what is not in the source, and not put there by a `file` state that this one requires.
    /// If any part fails, the folder then stays as it was.
    clean: bool,
    #[arg(flatten)]
    owner: Owner,
    /// The mode of folders.
    dir_mode: Option<Mode>,
    /// The mode of files, or `keep` for that of each source.
    file_mode: Option<FileMode>,
    /// The engine that renders each file, such as `jinja`.
    template: Word,
    #[arg(flatten)]
    _variables: Variables,
    /// Replace the contents of files that exist.
    #[arg(default = true)]
    replace: bool,
    /// Make the source's empty folders too.
    include_empty: bool,
    /// Copy only what matches, by relative path: globs, or regular expressions after `E@`.
    include_pat: Patterns,
    /// Neither copy nor clean what matches.
    exclude_pat: Patterns,
    /// How many levels of folders to go down.
    maxdepth: Option<usize>,
    /// Copy links as links, instead of what they lead to.
    keep_symlinks: bool,
    /// Replace files that are in the way of those links.
    force_symlinks: bool,
    /// If a file's path is a link, manage its target. If false, the link is replaced.
    #[arg(default = true)]
    follow_symlinks: bool,
    #[arg(flatten)]
    writing: Writing,
    /// More variables for the templates. One that none uses is named in a warning.
    #[arg(rest)]
    kwargs: Map,
}

/// What belongs at a relative path.
enum Item {
    Folder,
    File {
        url: String,
        mode: u32,
    },
    Link {
        target: String,
        /// Whether it leads to a folder in its own source, if it leads anywhere.
        to_folder: Option<bool>,
    },
}

/// Where `relative` leads through the links among `items`, unless that is outside them.
fn resolve(items: &BTreeMap<String, Item>, relative: &str) -> Option<String> {
    const MAX_LINKS: usize = 40;
    let mut path = relative.to_owned();
    for _ in 0..MAX_LINKS {
        let Some(Item::Link { target, .. }) = items.get(&path) else {
            return Some(path);
        };
        if target.starts_with('/') {
            return None;
        }
        let mut parts = Vec::from_iter(path.split('/'));
        parts.pop();
        for part in target.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match part {
                ".." => _ = parts.pop()?,
                name => parts.push(name),
            }
        }
        path = parts.join("/");
    }
    None
}

/// The outcomes of the parts, merged as Salt does.
struct Report {
    outcome: Outcome,
    comments: Vec<String>,
    /// The first denial of a dry run, which goes on to judge the other files.
    denial: Option<Error>,
}

/// What has come of an item so far.
enum Part {
    Done(Outcome),
    /// A new file, which may wait to be written with others.
    New(file::Writing),
}

/// The parts that are not in the report yet. Those with no result wait in the batch.
#[derive(Default)]
struct Backlog {
    parts: Vec<(String, Option<Result<Outcome>>)>,
    batch: Batch,
}

/// Keeps a folder as a copy of one on the file server.
#[state(needs(
    write("{name}/**"),
    parents("{name}"),
    source("{source[]}/**"),
    link("{name}/**", when = "keep_symlinks"),
    chown("{name}/**", when = "user"),
    chown("{name}/**", when = "group"),
    chown("{name}/**", when = "owner"),
    setuid("{name}/**", when = "file_mode"),
    option("backup_mode", "obfuscate_templates"),
))]
fn recurse(args: Recurse) -> Result<Outcome> {
    let mut unused = Unused::new(&args.kwargs);
    let outcome = match args.clean && !context::is_test() {
        true => replace::all_or_nothing_state(|| args.run(&mut unused)),
        false => args.run(&mut unused),
    };
    unused.report("file.recurse", outcome)
}

impl Recurse {
    fn run(&self, unused: &mut Unused) -> Result<Outcome> {
        // Salt hands these on to `file.managed`, so they are no variables.
        let is_given = |name: &&str| self.kwargs.get(*name).is_some_and(Value::is_true);
        if let Some(name) = ["attrs", "selinux", "signature", "encoding"]
            .into_iter()
            .find(is_given)
        {
            bail!(
                "The '{name}' argument is not supported here: use file.managed. Nothing was changed."
            );
        }
        if self.kwargs.contains_key("mode") {
            bail!(
                "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'."
            );
        }
        let root = normalized(&self.name)?;
        self.owner.with_mode(None).check_owner()?;
        let items = self.items().context("Recurse failed")?;
        clean::remember(&root, items.keys().map(String::as_str))?;

        let mut report = Report {
            outcome: Outcome::succeeded(""),
            comments: Vec::new(),
            denial: None,
        };
        let existed = match file::kind(&root, true)? {
            Some(Kind::Directory) => true,
            Some(_) => bail!("The path {root} exists and is not a directory"),
            None => false,
        };
        if !existed && !context::is_test() {
            file::make_parents(&root, &self.owner.with_mode(self.dir_mode))?;
        }
        let own = self.folder(&root)?;
        // Salt makes the folder itself without a word, which would hide the only change if it stays empty.
        if existed || context::is_test() || items.is_empty() {
            report.add(&root, Ok(own))?;
        }
        let mut backlog = Backlog::default();
        for (relative, item) in &items {
            let path = path::join(&root, relative);
            let part = match item {
                Item::Folder => self.folder(&path).map(Part::Done),
                Item::File { url, mode } => self.file(&path, url, *mode, unused),
                Item::Link { target, .. } => Link::new(
                    &path,
                    target,
                    self.owner.with_mode(None),
                    self.force_symlinks,
                )
                .converge()
                .map(Part::Done),
            };
            let result = match part {
                Ok(Part::New(file)) => {
                    backlog.batch.push(file);
                    None
                }
                Ok(Part::Done(outcome)) => Some(Ok(outcome)),
                Err(error) => Some(Err(error)),
            };
            backlog.parts.push((path, result));
            // Until something has changed, a denial must be known in time to stop the rest.
            if backlog.batch.is_full() || report.outcome.changes.is_empty() {
                self.catch_up(&mut backlog, &mut report)?;
            }
        }
        self.catch_up(&mut backlog, &mut report)?;
        if let Some(denial) = report.denial {
            return Err(denial);
        }
        // After a failure, what looks stray may be all that still works.
        if self.clean && existed && report.outcome.status != Status::Failed {
            self.clean(&root, &items, &mut report)?;
        }
        Ok(report.finish(&root))
    }

    /// Writes the files that wait, and reports the parts in their order.
    fn catch_up(&self, backlog: &mut Backlog, report: &mut Report) -> Result<()> {
        let mut written = backlog.batch.write()?.into_iter().map(|(file, mode)| {
            let placement = Placement::new(&file.path, file.options.attributes, &self.writing);
            Ok(placement.created(&Body::Fetched(file.content), None, mode?))
        });
        for (path, result) in backlog.parts.drain(..) {
            if let Some(result) = result.or_else(|| written.next()) {
                report.add(&path, result)?;
            }
        }
        Ok(())
    }

    /// What the sources hold, by relative path, so that a folder comes before what is in it.
    fn items(&self) -> Result<BTreeMap<String, Item>> {
        if let Some(url) = self.source.iter().find(|url| !url.starts_with("salt://")) {
            bail!("Invalid source '{url}' (must be a salt:// URI)");
        }
        let (mut items, mut any) = (BTreeMap::new(), false);
        for url in &self.source {
            let Some(entries) = sources::list(url)
                .optional()?
                .filter(|entries| !entries.is_empty())
            else {
                continue;
            };
            self.add_source(url, entries, &mut items)?;
            any = true;
            if !self.merge {
                break;
            }
        }
        if !any {
            bail!("none of the specified sources were found");
        }
        for relative in self.misleading_links(&items) {
            items.remove(&relative);
        }
        Ok(items)
    }

    /// The links to an empty folder that is left out, or to what another source has made a
    /// different kind of thing.
    fn misleading_links(&self, items: &BTreeMap<String, Item>) -> Vec<String> {
        let mut links = Vec::new();
        for (relative, item) in items {
            let (
                Item::Link {
                    to_folder: Some(to_folder),
                    ..
                },
                Some(end),
            ) = (item, resolve(items, relative))
            else {
                continue;
            };
            let is_link = |path: &str| matches!(items.get(path), Some(Item::Link { .. }));
            let misleads = match items.get(&end) {
                Some(found) => matches!(found, Item::Folder) != *to_folder,
                None if end.is_empty() || path::ancestors(&end).any(is_link) => false,
                // A folder that a pattern may have emptied is the author's to provide.
                None => {
                    *to_folder
                        && self.include_pat.is_empty()
                        && self.exclude_pat.is_empty()
                        && self.maxdepth.is_none()
                }
            };
            links.extend(misleads.then(|| relative.clone()));
        }
        links
    }

    fn add_source(
        &self,
        url: &str,
        entries: Vec<sources::Entry>,
        items: &mut BTreeMap<String, Item>,
    ) -> Result<()> {
        let is_link = |entry: &&sources::Entry| {
            self.keep_symlinks && matches!(entry.kind, sources::Kind::Symlink(_))
        };
        let links: BTreeSet<String> = entries
            .iter()
            .filter(is_link)
            .map(|entry| entry.path.clone())
            .collect();
        let leads_to = |entry: &sources::Entry| match entry.kind {
            sources::Kind::Symlink(_) => None,
            ref kind => Some((entry.path.clone(), matches!(kind, sources::Kind::Directory))),
        };
        let linked = entries.iter().filter(|entry| links.contains(&entry.path));
        let are_folders: BTreeMap<_, _> = linked.filter_map(leads_to).collect();
        for sources::Entry {
            path: relative,
            kind,
        } in entries
        {
            let item = match kind {
                sources::Kind::Symlink(target) if self.keep_symlinks => Item::Link {
                    target,
                    to_folder: are_folders.get(&relative).copied(),
                },
                _ if links.contains(&relative) => continue,
                sources::Kind::File(mode) => Item::File {
                    url: sources::join(url, &relative),
                    mode,
                },
                sources::Kind::Directory if self.include_empty => Item::Folder,
                sources::Kind::Directory | sources::Kind::Symlink(_) => continue,
            };
            let is_taken = |folder: &str| {
                links.contains(folder) || !matches!(items.get(folder), None | Some(Item::Folder))
            };
            if items.contains_key(&relative)
                || path::ancestors(&relative).any(is_taken)
                || !self.selects(&relative)?
            {
                continue;
            }
            items
                .extend(path::ancestors(&relative).map(|folder| (folder.to_owned(), Item::Folder)));
            items.insert(relative, item);
        }
        Ok(())
    }

    fn selects(&self, relative: &str) -> Result<bool> {
        Ok(self
            .maxdepth
            .is_none_or(|max| relative.matches('/').count() <= max)
            && (self.include_pat.is_empty() || self.include_pat.matches(relative)?)
            && !self.exclude_pat.matches(relative)?)
    }

    fn folder(&self, path: &str) -> Result<Outcome> {
        let attributes = self.owner.with_mode(self.dir_mode);
        let found = file::stat(path, true)?;
        let changes = match &found {
            Some(found) if found.kind == Kind::Directory => attributes.changes(found).into(),
            Some(_) if !self.clean => bail!("Specified location {path} exists and is a file"),
            _ => json!({"directory": "new"}),
        };
        if changes == json!({}) {
            return Ok(Outcome::succeeded(""));
        }
        let by_path = Map::from_iter([(path.to_owned(), changes)]);
        let kind = found.map(|found| found.kind);
        match kind {
            Some(Kind::Directory) => file::plan_attributes(path, &attributes, true)?,
            _ => replace::plan_new(path, "", &replace::Item::Directory, &attributes)?,
        }
        if kind.is_some_and(|kind| kind != Kind::Directory) {
            replace::make_room(path)?;
        }
        let apply = || match kind {
            Some(Kind::Directory) => file::set_attributes(path, &attributes, true),
            _ => file::make_directory(path, &attributes),
        };
        Ok(Outcome::applying(listing(&by_path), "", apply)?.with_changes(by_path))
    }

    fn file(&self, path: &str, url: &str, source_mode: u32, unused: &mut Unused) -> Result<Part> {
        let attributes = self
            .owner
            .with_mode(FileMode::or_kept(self.file_mode, Some(source_mode)));
        let placement = Placement {
            follow: self.follow_symlinks,
            ..Placement::new(path, attributes, &self.writing)
        };
        let displaces_folder =
            self.clean && self.replace && file::kind(path, false)? == Some(Kind::Directory);
        let found = if displaces_folder {
            None
        } else {
            placement.observe()?
        };
        let body = match self.template.get() {
            _ if found.is_some() && !self.replace => Body::Unmanaged,
            None => Body::Fetched(sources::fetch(url, None)?.content),
            Some(_) => Body::Fetched(sources::render(&Template::Source(url.into()), path)?),
        };
        if self.template.get().is_some() && unused.any() {
            unused.see(&sources::fetch(url, None)?.content);
        }
        if let (true, Body::Fetched(new)) = (displaces_folder, &body) {
            replace::plan_new(path, "", &replace::Item::File(new), &placement.attributes)?;
            replace::make_room(path)?;
        }
        if displaces_folder && context::is_test() {
            return Ok(Part::Done(
                Outcome::pending(format!("Replacing directory {path} with a file"))
                    .change("newfile", path),
            ));
        }
        // A template or a check may look at the files before its own.
        let options = placement.options(false)?;
        let may_wait = self.template.get().is_none() && !options.check && !context::is_test();
        match body {
            Body::Fetched(content)
                if found.is_none() && may_wait && file::is_directory(path::dirname(path))? =>
            {
                Ok(Part::New(file::Writing {
                    path: path.into(),
                    content,
                    options,
                    modified: None,
                }))
            }
            body => placement.converge(found.as_ref(), &body).map(Part::Done),
        }
    }

    fn clean(&self, root: &str, items: &BTreeMap<String, Item>, report: &mut Report) -> Result<()> {
        let mut keep = Keep::required(root)?;
        items
            .keys()
            .for_each(|relative| keep.add(&path::join(root, relative)));
        let found = file::walk(root, None)?;
        // A file that was written through a link lives at the link's target.
        for (link, _) in found.iter().filter(|(_, kind)| *kind == Kind::Symlink) {
            let item = path::below(link, root).and_then(|relative| items.get(relative));
            if let (Some(Item::File { .. }), Ok(target)) = (item, file::resolve(link)) {
                keep.add(&target);
            }
        }
        let strays = keep.strays(root, &found, &self.exclude_pat)?;
        let removed = strays.outermost();
        if removed.is_empty() {
            return Ok(());
        }
        strays.remove()?;
        let outcome = Outcome::applying(removed.join("\n"), "", || Ok(()))?;
        report.merge("removed", outcome);
        report
            .outcome
            .changes
            .insert("removed".into(), removed.into());
        Ok(())
    }
}

impl Report {
    /// One part's failure does not stop the others. A denial does, while nothing has changed.
    fn add(&mut self, path: &str, outcome: Result<Outcome>) -> Result<()> {
        match outcome {
            Err(denial @ Error::Denied(_)) if context::is_test() => {
                self.denial.get_or_insert(denial);
            }
            Err(denial @ Error::Denied(_)) if self.outcome.changes.is_empty() => {
                return Err(denial);
            }
            outcome => self.merge(
                path,
                outcome.unwrap_or_else(|error| Outcome::failed(error.message())),
            ),
        }
        Ok(())
    }

    fn merge(&mut self, path: &str, part: Outcome) {
        if part.status == Status::Failed || self.outcome.status == Status::Succeeded {
            self.outcome.status = part.status;
        }
        if part.status != Status::Succeeded {
            self.comments
                .push(format!("#### {path} ####\n{}", part.comment));
        }
        if !part.changes.is_empty() {
            self.outcome
                .changes
                .insert(path.to_owned(), part.changes.into());
        }
    }

    fn finish(mut self, root: &str) -> Outcome {
        self.outcome.comment = match (self.comments.is_empty(), self.outcome.changes.is_empty()) {
            (false, _) => self.comments.join("\n\n").trim_end().to_owned(),
            (true, false) => format!("Recursively updated {root}"),
            (true, true) => format!("The directory {root} is in the correct state"),
        };
        self.outcome
    }
}
