//! `file.directory`.

use saltern_sdk::file::{self, Attributes, Kind};
use saltern_sdk::replace::{self, Item};
use saltern_sdk::{
    Arg, Args, Map, Mode, Outcome, Result, ResultExt, Value, ValueExt, bail, choice, context, json,
    path, state,
};

use super::clean::{Keep, Strays};
use super::filter::Patterns;
use crate::args::{Owner, Word, absolute, normalized};

choice! {
    /// An item of `recurse`.
    enum Recurse {
        User = "user",
        Group = "group",
        Mode = "mode",
        IgnoreFiles = "ignore_files",
        IgnoreDirs = "ignore_dirs",
        Silent = "silent",
    }
}

#[derive(Args)]
struct Directory {
    /// The folder's path.
    name: String,
    #[arg(flatten)]
    owner: Owner,
    /// What also holds for all below it: any of `user`, `group` and `mode`. `ignore_files` and
    /// `ignore_dirs` leave those out, and `silent` keeps them out of `changes`.
    recurse: Value,
    /// How many levels `recurse` goes down.
    max_depth: Option<usize>,
    /// The mode of folders.
    dir_mode: Option<Mode>,
    /// The same, if `dir_mode` is not given.
    mode: Option<Mode>,
    /// The mode of files, with `recurse`. By default, that of folders.
    file_mode: Option<Mode>,
    /// Make missing folders above it.
    makedirs: bool,
    /// Remove all in it but what the `file` states that this one requires have put there.
    clean: bool,
    /// What `clean` leaves, by relative path: globs, or regular expressions after `E@`.
    exclude_pat: Patterns,
    /// Give the mode and owner to the targets of links.
    follow_symlinks: bool,
    /// Replace a file or link that is in the way.
    force: bool,
    /// Move a file or link that is in the way to this path.
    backupname: Word,
    /// Accept a link to a folder.
    #[arg(default = true)]
    allow_symlink: bool,
    /// Leave the folder's own mode and owner alone.
    children_only: bool,
}

/// What must change.
#[derive(Default)]
struct Plan {
    /// A file or link that is in the way.
    obstacle: Option<Kind>,
    /// Whether something is where that will go.
    replaces_backup: bool,
    create: bool,
    /// Paths with the wrong mode or owner, what they get, and how that differs.
    repairs: Vec<(String, Attributes, Map)>,
    strays: Strays,
}

/// Keeps a folder, with its mode and owner.
#[state(needs(
    write("{name}", "{backupname}/**"),
    link("{backupname}"),
    stat("{name|dirname}"),
    parents("{name}", when = "makedirs"),
    chown("{name}", when = "user"),
    chown("{name}", when = "group"),
    chown("{name}", when = "owner"),
    setuid("{name}"),
    write("{name}/**", when = "clean"),
    write("{name}/**", when = "recurse"),
    chown("{name}/**", when = "recurse"),
    setuid("{name}/**", when = "recurse"),
))]
fn directory(args: Directory) -> Result<Outcome> {
    let path = normalized(&args.name)?;
    if args.max_depth.is_some() && args.clean {
        bail!("Cannot specify both max_depth and clean");
    }
    let attributes = args.owner.with_mode(args.dir_mode.or(args.mode));
    let recurse = args.recurse()?;
    attributes.check_owner()?;

    let plan = args.plan(&path, &attributes, &recurse)?;
    match plan.obstacle {
        Some(_) => replace::plan_new(&path, "", &Item::Directory, &attributes)?,
        None if plan.create => file::plan_attributes(&path, &attributes, false)?,
        None => {}
    }
    // Cleaning alone replaces nothing, and must work on a full disk.
    let replaces =
        plan.obstacle.is_some() || !(plan.strays.0.is_empty() || plan.repairs.is_empty());
    let apply = || args.apply(&path, &attributes, &plan);
    if replaces {
        replace::all_or_nothing(apply)?;
    } else {
        apply()?;
    }
    let outcome = args.report(&path, &plan, recurse.contains(&Recurse::Silent));
    let unset = [
        (Recurse::User, &attributes.user),
        (Recurse::Group, &attributes.group),
    ]
    .into_iter();
    let unset = unset.filter(|(item, name)| recurse.contains(item) && name.is_none());
    Ok(unset.fold(outcome, |outcome, (item, _)| {
        outcome.warn(format!(
            "'recurse' lists {0}, but no {0} is given",
            item.word()
        ))
    }))
}

impl Directory {
    fn recurse(&self) -> Result<Vec<Recurse>> {
        let items: Vec<Recurse> = match &self.recurse {
            list @ Value::Array(_) => {
                Arg::from_value(list.clone()).context("Argument 'recurse'")?
            }
            other if other.is_true() => bail!("\"recurse\" must be formed as a list of strings"),
            _ => Vec::new(),
        };
        if items.contains(&Recurse::IgnoreFiles) && items.contains(&Recurse::IgnoreDirs) {
            bail!(
                "Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same time."
            );
        }
        Ok(items)
    }

    fn plan(&self, path: &str, attributes: &Attributes, recurse: &[Recurse]) -> Result<Plan> {
        let Some(mut found) = file::stat(path, false)? else {
            return Ok(Plan {
                create: true,
                ..Plan::default()
            });
        };
        let is_link = found.kind == Kind::Symlink;
        let target = if is_link {
            file::stat(path, true)?
        } else {
            Some(found.clone())
        };
        let is_folder = target
            .as_ref()
            .is_some_and(|target| target.kind == Kind::Directory);
        if !is_folder || (is_link && (self.force || !self.allow_symlink)) {
            let obstacle = if is_folder || target.is_none() {
                Kind::Symlink
            } else {
                Kind::File
            };
            return Ok(Plan {
                replaces_backup: self.check_obstacle(path, obstacle)?,
                obstacle: Some(obstacle),
                create: true,
                ..Plan::default()
            });
        }
        if let Some(target) = target.filter(|_| self.follow_symlinks) {
            found = target;
        }

        let mut plan = Plan::default();
        if !self.children_only {
            plan.compare(path, attributes, &found);
        }
        let inherited = |mode: Option<u32>| Attributes {
            mode: mode.filter(|_| recurse.contains(&Recurse::Mode)),
            user: attributes
                .user
                .clone()
                .filter(|_| recurse.contains(&Recurse::User)),
            group: attributes
                .group
                .clone()
                .filter(|_| recurse.contains(&Recurse::Group)),
        };
        let for_folders = inherited(attributes.mode);
        let for_files = inherited(self.file_mode.map(|mode| mode.0).or(attributes.mode));
        if !self.clean && for_files.is_empty() {
            return Ok(plan);
        }
        let below = file::walk(path, self.max_depth)?;
        if self.clean {
            plan.strays = Keep::required(path)?.strays(path, &below, &self.exclude_pat)?;
        }
        for (path, _) in below.iter().filter(|_| !for_files.is_empty()) {
            let Some(found) = file::stat(path, self.follow_symlinks)? else {
                continue;
            };
            let (wanted, ignored) = match found.kind {
                Kind::Directory => (&for_folders, Recurse::IgnoreDirs),
                _ => (&for_files, Recurse::IgnoreFiles),
            };
            if !recurse.contains(&ignored) && !plan.strays.0.contains(path) {
                plan.compare(path, wanted, &found);
            }
        }
        Ok(plan)
    }

    /// Fails unless the obstacle may go. Returns whether it takes the place of an earlier backup.
    fn check_obstacle(&self, path: &str, obstacle: Kind) -> Result<bool> {
        match self.backupname.get() {
            Some(backup) if file::kind(&absolute(backup)?, false)?.is_none() => Ok(false),
            backup if self.force => Ok(backup.is_some()),
            Some(backup) => bail!("File exists where the backup target {backup} should go"),
            None if obstacle == Kind::Symlink => {
                bail!("Specified location {path} exists and is a symlink")
            }
            None => bail!("Specified location {path} exists and is a file"),
        }
    }

    /// A dry run only judges.
    fn apply(&self, path: &str, attributes: &Attributes, plan: &Plan) -> Result<()> {
        let creates = plan.create && !context::is_test();
        match (plan.obstacle, self.backupname.get()) {
            (Some(_), Some(backup)) => crate::entry::move_aside(path, &absolute(backup)?)?,
            (Some(_), None) => _ = replace::make_room(path)?,
            (None, _) if creates && !file::is_directory(path::dirname(path))? => {
                if !self.makedirs {
                    bail!("No directory to create {path} in");
                }
                file::make_parents(path, attributes)?;
            }
            (None, _) => {}
        }
        if creates {
            file::make_directory(path, attributes)?;
        }
        plan.strays.remove()?;
        let set = if context::is_test() {
            file::plan_attributes
        } else {
            file::set_attributes
        };
        // Innermost first: a folder's new mode may shut us out of it.
        let mut repairs = plan.repairs.iter().rev();
        repairs.try_for_each(|(path, attributes, _)| set(path, attributes, self.follow_symlinks))
    }

    fn report(&self, path: &str, plan: &Plan, silent: bool) -> Outcome {
        let test = context::is_test();
        let mut by_path: Map = plan
            .repairs
            .iter()
            .map(|(path, _, changes)| (path.clone(), changes.clone().into()))
            .collect();
        by_path.extend(
            plan.strays
                .0
                .iter()
                .map(|path| (path.clone(), json!({"removed": "Removed due to clean"}))),
        );
        by_path.extend(
            plan.create
                .then(|| (path.to_owned(), json!({"directory": "new"}))),
        );
        if by_path.is_empty() {
            return Outcome::succeeded(format!("The directory {path} is in the correct state"));
        }

        let mut outcome = match (test, plan.create) {
            (true, _) => Outcome::pending(listing(&by_path)),
            (false, true) => Outcome::succeeded(""),
            (false, _) if !plan.strays.0.is_empty() => {
                Outcome::succeeded(format!("Files cleaned from directory {path}"))
            }
            (false, _) => Outcome::succeeded(format!(
                "Directory {path}{} updated",
                if self.children_only { "/*" } else { "" }
            )),
        };
        outcome = match (plan.obstacle, self.backupname.get()) {
            (Some(_), Some(backup)) if test => {
                outcome.comment =
                    format!("{path} would be backed up and replaced with a new directory");
                if plan.replaces_backup {
                    let removal = format!("Existing file at backup path {backup} would be removed");
                    outcome = outcome.change("forced", removal);
                }
                outcome.change("backup", format!("{path} would be renamed to {backup}"))
            }
            (Some(kind), None) => {
                let what = if kind == Kind::Symlink {
                    "Symlink"
                } else {
                    "File"
                };
                outcome.change(
                    "forced",
                    format!(
                        "{what} {} forcibly replaced",
                        if test { "would be" } else { "was" }
                    ),
                )
            }
            _ => outcome,
        };
        if test || plan.create {
            return outcome.with_changes(by_path);
        }
        outcome = if silent {
            outcome.change("recursion", "Changes silenced")
        } else {
            outcome.with_changes(by_path)
        };
        // Salt repeats at the top level what it changed anywhere.
        for (_, _, changes) in plan
            .repairs
            .iter()
            .filter(|(repaired, ..)| !silent || repaired != path)
        {
            outcome = outcome.with_changes(changes.clone());
        }
        if plan.strays.0.is_empty() {
            outcome
        } else {
            outcome.change("removed", plan.strays.outermost())
        }
    }
}

impl Plan {
    fn compare(&mut self, path: &str, wanted: &Attributes, found: &file::Metadata) {
        let changes = wanted.changes(found);
        if !changes.is_empty() {
            let mode = wanted.mode.filter(|_| found.kind != Kind::Symlink);
            self.repairs
                .push((path.to_owned(), wanted.with_mode(mode), changes));
        }
    }
}

/// Salt's comment for a dry run.
pub fn listing(by_path: &Map) -> String {
    let mut comment = String::from("The following files will be changed:\n");
    for (path, changes) in by_path {
        for (key, value) in changes.as_object().into_iter().flatten() {
            comment += &format!("{path}: {key} - {}\n", value.to_text());
        }
    }
    comment
}
