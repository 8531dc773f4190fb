//! `file.symlink` and `file.hardlink`.

use saltern_sdk::file::{self, Attributes, Kind, Metadata};
use saltern_sdk::replace::{self, Item};
use saltern_sdk::{Args, Mode, Outcome, Result, ResultExt, bail, context, function, path, state};

use super::{move_aside, with_default_owner};
use crate::args::{Owner, Word, absolute, normalized};

/// A symbolic link that should exist.
pub struct Link<'a> {
    path: &'a str,
    target: &'a str,
    owner: Attributes,
    /// Whether a file in the way, or an earlier backup, is replaced.
    force: bool,
    /// Where something in the way is moved.
    backup: Option<String>,
}

impl<'a> Link<'a> {
    /// A link whose folder exists by the time that it is made.
    pub fn new(path: &'a str, target: &'a str, owner: Attributes, force: bool) -> Self {
        Self {
            path,
            target,
            owner,
            force,
            backup: None,
        }
    }

    /// Makes the link right. A dry run reports the same plan.
    pub fn converge(&self) -> Result<Outcome> {
        let Self { path, target, .. } = *self;
        let found = file::stat(path, false)?;
        let (would, predicted) = match &found {
            None => (
                format!("Symlink {path} to {target} is set for creation"),
                Some("new"),
            ),
            Some(
                found @ Metadata {
                    target: Some(old), ..
                },
            ) if path::normalize(old) == path::normalize(target) => {
                return self.own(found);
            }
            Some(Metadata {
                target: Some(_), ..
            }) => (
                format!("Link {path} target is set to be changed to {target}"),
                Some("change"),
            ),
            Some(found) => {
                self.check_obstacle(found.kind)?;
                (
                    format!(
                        "The file or directory {path} is set for removal to make way for a new symlink targeting {target}"
                    ),
                    None,
                )
            }
        };
        let plan = || replace::plan_new(path, "", &Item::Symlink, &self.owner);
        let is_blocked = predicted.is_none();
        let make = || match context::is_test() {
            true => Ok(()),
            false => file::symlink(path, target, &self.owner),
        };
        match &self.backup {
            Some(backup) if is_blocked => replace::all_or_nothing(|| {
                plan()?;
                move_aside(path, backup)?;
                make()
            })?,
            _ if !context::is_test() => make()?,
            _ if is_blocked => plan().and_then(|()| replace::plan_remove(path))?,
            _ => plan()?,
        }
        if context::is_test() {
            return Ok(predicted
                .into_iter()
                .fold(Outcome::pending(would), |outcome, key| {
                    outcome.change(key, path)
                }));
        }
        Ok(
            Outcome::succeeded(format!("Created new symlink {path} -> {target}"))
                .change("new", path),
        )
    }

    fn check_obstacle(&self, kind: Kind) -> Result<()> {
        let Self { path, target, .. } = *self;
        match (&self.backup, kind) {
            (Some(backup), _) if !self.force && file::kind(backup, false)?.is_some() => {
                bail!(
                    "Symlink & backup dest exists and Force not set. {path} -> {target} - backup: {backup}"
                )
            }
            (Some(_), _) => Ok(()),
            (None, Kind::Directory) => bail!(
                "Directory exists where the symlink {path} should be. Set backupname to move it aside."
            ),
            (None, _) if self.force => Ok(()),
            (None, _) => bail!("File exists where the symlink {path} should be"),
        }
    }

    /// Gives a link that has the right target to the right owner.
    fn own(&self, found: &Metadata) -> Result<Outcome> {
        let path = self.path;
        let name = |name: &Option<String>, id: u32| name.clone().unwrap_or_else(|| id.to_string());
        let (user, group) = (name(&found.user, found.uid), name(&found.group, found.gid));
        let old = format!("{user}:{group}");
        let new = format!(
            "{}:{}",
            self.owner.user.as_ref().unwrap_or(&user),
            self.owner.group.as_ref().unwrap_or(&group)
        );
        let present = format!("The symlink {path} is present");
        Ok(match (self.owner.changes(found).is_empty(), context::is_test()) {
            (true, true) => Outcome::succeeded(present),
            (true, false) => Outcome::succeeded(format!("Symlink {path} is present and owned by {new}")),
            (false, true) => Outcome::pending(format!("{present}, but the ownership of the symlink would be changed from {old} to {new}"))
                .change("ownership", old),
            (false, false) => {
                // Making it again takes no right to write.
                file::symlink(path, self.target, &self.owner)?;
                Outcome::succeeded(format!("Set ownership of symlink {path} to {new}")).change("ownership", new)
            }
        })
    }
}

/// Makes sure of the folder that a link goes in. A dry run takes it to appear in time.
fn prepare_folder(path: &str, what: &str, parents: Option<Attributes>) -> Result<()> {
    let folder = path::dirname(path);
    match parents {
        _ if context::is_test() || file::is_directory(folder)? => Ok(()),
        Some(attributes) => file::make_parents(path, &attributes).map(drop),
        None => bail!("Directory {folder} for {what} is not present"),
    }
}

#[derive(Args)]
struct Symlink {
    /// The link's path.
    name: String,
    /// What it leads to.
    target: String,
    /// Replace a file that is in the way, or an earlier backup.
    force: bool,
    /// Move what is in the way to this path, or to this name in the same folder.
    backupname: Word,
    /// Make missing folders above the link.
    makedirs: bool,
    #[arg(flatten)]
    owner: Owner,
    /// The mode of those folders.
    mode: Option<Mode>,
    /// Replace a file that is in the way. A link always appears in one step.
    atomic: bool,
    /// Let an existing link keep its owner, where none is given.
    inherit_user_and_group: bool,
}

/// Keeps a symbolic link.
#[state(
    name = "symlink",
    needs(
        link("{name}"),
        chown("{name}"),
        stat("{name}", "{name|dirname}"),
        parents("{name}", when = "makedirs"),
        write("{name}", when = "force"),
        write("{name}", when = "atomic"),
        write(
            "{name}/**",
            "{backupname}/**",
            "{name|dirname}/{backupname}/**",
            when = "backupname"
        ),
    )
)]
fn symlinked(args: Symlink) -> Result<Outcome> {
    let path = normalized(&args.name)?;
    let mut owner = args.owner.with_mode(None);
    if args.inherit_user_and_group
        && let Some(old) = file::stat(&path, false)?.filter(|found| found.kind == Kind::Symlink)
    {
        owner.user = owner.user.or(old.user).or(Some(old.uid.to_string()));
        owner.group = owner.group.or(old.group).or(Some(old.gid.to_string()));
    }
    owner.check_owner()?;
    let owner = with_default_owner(owner);
    let backup = match args.backupname.get() {
        Some(name) if name.contains('/') && !name.starts_with('/') => {
            bail!("Backupname must be an absolute path or a file name: {name}")
        }
        name => name.map(|name| path::join(path::dirname(&path), name)),
    };
    prepare_folder(
        &path,
        "symlink",
        args.makedirs
            .then(|| owner.with_mode(args.mode.map(|mode| mode.0))),
    )?;
    let force = args.force || args.atomic && backup.is_none();
    Link {
        backup,
        ..Link::new(&path, &args.target, owner, force)
    }
    .converge()
}

/// Makes a symbolic link.
#[function(needs(
    link("{path}"),
    stat("{path}"),
    write("{path}", when = "force"),
    write("{path}", when = "atomic")
))]
fn symlink(
    /// What it leads to.
    src: String,
    /// The link's path.
    path: String,
    /// Replace a link or file that is in the way.
    force: bool,
    /// The same: a link always appears in one step.
    atomic: bool,
) -> Result<bool> {
    let path = absolute(&path).context("Link path must be absolute")?;
    match file::stat(&path, false)?.map(|found| found.target) {
        Some(Some(old)) if path::normalize(&old) == path::normalize(&src) => {}
        Some(Some(_)) if !force && !atomic => bail!("Found existing symlink: {path}"),
        Some(None) if !force && !atomic => bail!("Existing path is not a symlink: {path}"),
        _ => file::symlink(&path, &src, &Attributes::UNCHANGED)?,
    }
    Ok(true)
}

/// Keeps a hard link.
#[state(needs(
    link("{name}"),
    write("{name}", "{target}"),
    stat("{name|dirname}"),
    parents("{name}", when = "makedirs"),
    chown("{name}", when = "makedirs"),
))]
fn hardlink(
    /// The link's path.
    name: String,
    /// The file that it is another name for.
    target: String,
    /// Replace a file that is in the way and has no other name.
    force: bool,
    /// Make missing folders above the link.
    makedirs: bool,
    #[arg(flatten)] owner: Owner,
    /// The mode of those folders, which `user` and `group` own.
    dir_mode: Option<Mode>,
) -> Result<Outcome> {
    let (path, target) = (absolute(&name)?, absolute(&target)?);
    let parents = owner.with_mode(dir_mode);
    parents.check_owner()?;
    let wanted = match file::stat(&target, false)? {
        None => bail!("Target {target} for hard link does not exist"),
        Some(found) if found.kind == Kind::Directory => {
            bail!("Unable to hard link from directory {target}")
        }
        Some(found) => (found.device, found.inode),
    };
    let created = format!("Created new hard link {path} -> {target}");
    let (would, done, forced) = match file::stat(&path, false)? {
        None => (
            Outcome::pending(format!("Hard link {path} to {target} is set for creation"))
                .change("new", &path),
            created,
            false,
        ),
        Some(found) if found.kind == Kind::Directory => {
            bail!("Unable to hard link to directory {path}")
        }
        Some(found) if (found.device, found.inode) == wanted => {
            return Ok(Outcome::succeeded(match context::is_test() {
                true => format!("The hard link {path} is presently targetting {target}"),
                false => format!("Target of hard link {path} is already pointing to {target}"),
            }));
        }
        Some(found) if found.links > 1 => {
            let would = Outcome::pending(format!(
                "Link {path} target is set to be changed to {target}"
            ));
            (
                would.change("change", &path),
                format!("Set target of hard link {path} -> {target}"),
                false,
            )
        }
        Some(_) if force => {
            let would = format!(
                "The file or directory {path} is set for removal to make way for a new hard link targeting {target}"
            );
            (Outcome::pending(would), created, true)
        }
        Some(_) => bail!("File exists where the hard link {path} should be"),
    };
    if context::is_test() {
        return Ok(would);
    }
    prepare_folder(
        &path,
        "hard link",
        makedirs.then(|| with_default_owner(parents)),
    )?;
    file::hardlink(&path, &target)?;
    let outcome = Outcome::succeeded(done).change("new", &path);
    Ok(if forced {
        outcome.change("forced", "File for hard link was forcibly replaced")
    } else {
        outcome
    })
}

/// Makes a hard link.
#[function(needs(link("{path}"), write("{src}", "{path}")))]
fn link(
    /// The file that it is another name for.
    src: String,
    /// The link's path.
    path: String,
) -> Result<bool> {
    let path = absolute(&path)?;
    if file::kind(&path, false)?.is_some() {
        bail!("Could not create '{path}': it exists");
    }
    file::hardlink(&path, &absolute(&src)?).map(|()| true)
}
