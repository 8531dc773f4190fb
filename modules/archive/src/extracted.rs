//! `archive.extracted`.

use saltern_sdk::file::{self, Owner};
use saltern_sdk::sources::{self, Signatures, SourceArgs};
use saltern_sdk::{
    Args, Outcome, Result, ResultExt, Value, ValueExt, bail, choice, context, path, replace, state,
};

use crate::cache::{Cache, Fetched};
use crate::format::{Archive, Kind};
use crate::layout::{Layout, Limits};
use crate::options::Options;
use crate::record;
use crate::survey::Survey;
use crate::unpack::{Unpacker, pour};

choice! {
    /// A kind of archive.
    pub enum Format { Tar = "tar", Zip = "zip" }
    unsupported "rar"
}

#[derive(Args)]
struct Extracted {
    /// The folder to unpack into.
    name: String,
    #[arg(flatten)]
    source: SourceArgs,
    #[arg(flatten)]
    cache: Cache,
    /// The environment of a `salt://` URL, if not the state's.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    /// The password of a zip archive.
    password: Option<String>,
    /// Names of members. Of `tar`'s options: `--strip-components`, `--transform`, `--exclude`,
    /// `--wildcards`, `--no-same-owner`, `--numeric-owner`, `--touch`, `--skip-old-files` and
    /// `--keep-newer-files`. Of `unzip`'s: `-j`, `-n` and `-x`.
    #[arg(default = "")]
    options: String,
    /// Remove what is of the wrong kind, such as a file where the archive has a folder.
    force: bool,
    /// Unpack on every run.
    overwrite: bool,
    /// Before unpacking, remove the archive's top-level entries from the folder.
    clean: bool,
    /// Before unpacking, remove the whole folder.
    clean_parent: bool,
    #[arg(flatten)]
    owner: Owner,
    /// Do nothing if this path exists.
    if_missing: Option<String>,
    /// How many names `changes` lists, at most. `True` is 100.
    trim_output: Value,
    /// Keep the modes of a zip archive's members.
    #[arg(default = true)]
    extract_perms: bool,
    /// Fail unless all of the archive lies in one folder.
    #[arg(default = true)]
    enforce_toplevel: bool,
    /// The path within `name` that `user` and `group` own, if not all that the archive has.
    enforce_ownership_on: Option<String>,
    /// Has no effect: the format is told by the bytes.
    #[arg(name = "archive_format")]
    _archive_format: Option<Format>,
    /// The most bytes that the archive may expand to. By default the limit `archive_size`, or else 200 times its size and at least 256 MiB.
    max_size: Option<u64>,
    /// The most members that it may have. By default the limit `archive_entries`, or else 200,000.
    max_entries: Option<u64>,
    /// Has no effect: no program lists the archive.
    #[arg(name = "list_options")]
    _list_options: Option<String>,
    /// Has no effect: no program unpacks it.
    #[arg(name = "use_cmd_unzip")]
    _use_cmd_unzip: bool,
    #[arg(flatten)]
    signatures: Signatures,
}

/// Unpacks a tar or zip archive, unless all of its members are there.
///
/// The whole archive is checked first. An entry that would land outside the folder, a wrong digest or
/// a damaged archive changes nothing. If unpacking fails or is cut off, the folder is put back.
/// A folder that is already there keeps its mode, and its owner unless `user` or `group` is given.
#[state(needs(
    write("{name}/**"),
    parents("{name}/**"),
    link("{name}/**"),
    chown("{name}/**"),
    setuid("{name}/**"),
    stat("{if_missing}"),
    option("saltern_limits"),
    record::NEEDS,
    sources::NEEDS,
    sources::SIGNATURES,
))]
fn extracted(args: Extracted) -> Result<Outcome> {
    let root = path::normalize(&args.name);
    args.check(&root)?;
    if let Some(marker) = &args.if_missing
        && file::exists(marker)?
        && !replace::is_unfinished(marker)?
    {
        return Ok(Outcome::succeeded(format!("Path {marker} exists")));
    }
    args.owner.with_mode(None).check_owner()?;
    let fetch = || {
        (args.source)
            .first(|source| Ok((source, args.cache.fetch(source, &root, &args.signatures)?)))
    };
    // A cached copy that stands for the unpacked archive is replaced together with the files.
    let early = (!args.cache.remembers()).then(fetch).transpose()?;
    let mut used = None;
    let outcome = replace::all_or_nothing(|| {
        let (source, fetched) = early.map_or_else(fetch, Ok)?;
        let (content, updated) = match fetched {
            Fetched::Archive { content, updated } => (content, updated),
            Fetched::Settled(outcome) => return Ok(outcome),
        };
        used = Some(source);
        let archive = Archive::open(&content, args.password.as_deref())?;
        let mark = args.cache.due_mark(source, &root)?;
        if let Some(mark) = mark.as_ref().filter(|_| !context::is_test()) {
            file::remove(mark)?;
        }
        let outcome = args.converge(&root, &source.shown(), &archive, updated || mark.is_some())?;
        let record = args.cache.record(source, &root)?;
        let is_kept = record.map_or(Ok(true), |record| record.keep(&content))?;
        Ok(match is_kept || source.is_salt() || source.is_remote() {
            true => outcome,
            false => outcome.warn("An update of this source will go unnoticed: the policy allows no record of it in the minion's cache"),
        })
    });
    let Some(source) = used else {
        return outcome;
    };
    if !context::is_test() {
        args.cache.update(source, outcome.is_ok())?;
    }
    outcome
}

impl Extracted {
    fn check(&self, root: &str) -> Result<()> {
        if self.clean && self.clean_parent {
            bail!("Only one of 'clean' and 'clean_parent' can be set to True");
        }
        let paths = [
            Some(&self.name),
            self.if_missing.as_ref(),
            self.enforce_ownership_on.as_ref(),
        ];
        if let Some(path) = paths
            .into_iter()
            .flatten()
            .find(|path| !path.starts_with('/'))
        {
            bail!("{path} is not an absolute path");
        }
        if path::below(&self.owned(root), root).is_none() {
            bail!("Value for 'enforce_ownership_on' must be within {root}/");
        }
        if file::kind(root, true)?.is_some_and(|kind| kind != file::Kind::Directory) {
            bail!("{root} exists and is not a directory");
        }
        Ok(())
    }

    fn owned(&self, root: &str) -> String {
        path::normalize(self.enforce_ownership_on.as_deref().unwrap_or(root))
    }

    fn converge(
        &self,
        root: &str,
        shown: &str,
        archive: &Archive,
        updated: bool,
    ) -> Result<Outcome> {
        let options =
            Options::parse(&self.options, archive.is_zip).context("Argument 'options'")?;
        let limits = Limits::of(archive, self.max_size, self.max_entries)?;
        let layout = Layout::of(archive, &options, &limits, |top| {
            Ok(updated || self.overwrite || file::kind(&path::join(root, top), false)?.is_none())
        })?;
        if self.enforce_toplevel && !layout.has_single_top() {
            bail!(
                "Archive does not have a single top-level directory. To allow this archive to be extracted, \
                 set 'enforce_toplevel' to False, and perhaps 'name' to a folder of its own, such as {root}/some_dir."
            );
        }
        let survey = Survey::of(root, &layout)?;
        let may_remove = self.force || self.clean || self.clean_parent;
        if !survey.misfits.is_empty() && !may_remove {
            bail!(
                "The below paths (relative to {root}/) exist, but are the incorrect type (file instead of directory, \
                 symlink instead of file, etc.). To proceed with extraction, set 'force' to True. Note that this will \
                 remove these paths before extracting.\n\n- {}",
                survey.misfits.join("\n- ")
            );
        }
        let reason = match (survey.missing, updated) {
            (true, _) => ", due to absence of one or more files/dirs",
            (false, true) => ", due to source_hash update",
            (false, false) if self.overwrite || !survey.misfits.is_empty() => "",
            (false, false) => {
                return self.own(
                    root,
                    &layout,
                    Outcome::succeeded("All files in archive are already present"),
                );
            }
        };
        if archive.is_zip {
            // Listing a tar archive has read all of it, but listing a zip archive has not.
            archive.visit(&mut |member, reader| {
                if member.kind == Kind::File {
                    pour(&member, reader, |_| Ok(()))
                } else {
                    Ok(())
                }
            })?;
        }
        let unpacker = Unpacker {
            root,
            owner: &self.owner.with_mode(None),
            owned: &self.owned(root),
            same_owner: !options.no_same_owner && context::current().uid == 0,
            same_mode: self.extract_perms || !archive.is_zip,
            options: &options,
        };
        let done = Outcome::succeeded(format!("{shown} extracted to {root}/{reason}"));
        if context::is_test() {
            unpacker.plan(archive, &layout)?;
        }
        let outcome = self.clear(root, &layout, &survey, done)?;
        if context::is_test() {
            let cleaning = if self.clean {
                ", after cleaning destination path(s)"
            } else {
                ""
            };
            return Ok(Outcome::pending(format!(
                "Archive {shown} would be extracted to {root}/{cleaning}{reason}"
            )));
        }
        let outcome = self.unpack(&unpacker, archive, &layout, outcome)?;
        self.own(root, &layout, outcome)
    }

    /// Removes what `clean`, `clean_parent` and `force` ask to. A dry run only judges.
    fn clear(
        &self,
        root: &str,
        layout: &Layout,
        survey: &Survey,
        outcome: Outcome,
    ) -> Result<Outcome> {
        if self.clean_parent && replace::make_room(root)? {
            return Ok(outcome.change(
                "removed",
                format!("Directory {root}/ was removed prior to the extraction"),
            ));
        }
        let doomed: Vec<&str> = if self.clean {
            layout.top_level().collect()
        } else {
            survey.misfits.iter().map(String::as_str).collect()
        };
        let mut removed = Vec::new();
        for path in doomed
            .into_iter()
            .map(|relative| path::join(root, relative))
        {
            removed.extend(replace::make_room(&path)?.then_some(path));
        }
        Ok(if removed.is_empty() {
            outcome
        } else {
            outcome.change("removed", removed)
        })
    }

    fn unpack(
        &self,
        unpacker: &Unpacker,
        archive: &Archive,
        layout: &Layout,
        mut outcome: Outcome,
    ) -> Result<Outcome> {
        if !file::is_directory(unpacker.root)? {
            outcome = outcome.change("directories_created", [format!("{}/", unpacker.root)]);
        }
        outcome.warnings = unpacker.unpack(archive, layout)?;

        let most = self.trim_output.as_u64().unwrap_or(100) as usize;
        let listed = if self.trim_output.is_true() {
            &layout.names[..most.min(layout.names.len())]
        } else {
            &layout.names
        };
        if self.trim_output.is_true() {
            outcome.comment += &format!(". Output was trimmed to {most} number of lines");
        }
        outcome = outcome.change("extracted_files", listed);
        Ok(if unpacker.owner.changes_for_new().is_empty() {
            outcome
        } else {
            outcome.change("updated ownership", true)
        })
    }

    /// Gives the archive's top-level entries, and all that is now below them, to the state's owner.
    fn own(&self, root: &str, layout: &Layout, outcome: Outcome) -> Result<Outcome> {
        let owner = self.owner.with_mode(None);
        let tops = match &self.enforce_ownership_on {
            _ if owner.is_empty() => return Ok(outcome),
            Some(_) => vec![self.owned(root)],
            None => layout
                .top_level()
                .map(|relative| path::join(root, relative))
                .collect(),
        };
        let mut wrong = Vec::new();
        for top in tops {
            let below = if file::kind(&top, false)? == Some(file::Kind::Directory) {
                file::walk(&top, None)?
            } else {
                Vec::new()
            };
            for path in below.into_iter().map(|(path, _)| path).chain([top]) {
                let is_wrong = file::stat(&path, false)?
                    .is_some_and(|found| !owner.changes(&found).is_empty());
                wrong.extend(is_wrong.then_some(path));
            }
        }
        if wrong.is_empty() {
            return Ok(outcome);
        }
        if context::is_test() {
            let comment =
                outcome.comment + ". Ownership would be updated on one or more files/directories.";
            return Ok(Outcome::pending(comment).change("updated ownership", true));
        }
        wrong
            .iter()
            .try_for_each(|path| file::set_attributes(path, &owner, false))?;
        Ok(outcome.change("updated ownership", true))
    }
}
