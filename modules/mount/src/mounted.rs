//! The states `mounted` and `unmounted`.

use saltern_sdk::mount::{Entry as Mount, Spec};
use saltern_sdk::regex::Regex;
use saltern_sdk::{Args, Error, Outcome, Result, ResultExt, Status, bail, context, file, state};

use crate::device::{self, BLKID};
use crate::entries::{EDIT, trimmed};
use crate::fstab::{Edit, Entry, Fstab, MatchOn, unescape};
use crate::functions::{MOUNT, Mounter, UNMOUNT, check_device};
use crate::options::{Hints, Options};
use crate::table;

#[derive(Args)]
struct MountedArgs {
    /// The mount point.
    name: String,
    /// A device, `UUID=` or `LABEL=`, a share, or the folder to bind.
    device: String,
    /// The file system's type.
    fstype: String,
    /// Make the mount point if it is missing.
    mkmnt: bool,
    /// Its options.
    #[arg(default = "defaults")]
    opts: Options,
    /// The fstab's field for `dump`.
    #[arg(default = 0)]
    dump: u32,
    /// Its turn for `fsck`.
    #[arg(default = 0)]
    pass_num: u32,
    /// The fstab.
    #[arg(default = "/etc/fstab")]
    config: String,
    /// Keep it in the fstab.
    #[arg(default = true)]
    persist: bool,
    /// Mount it now.
    #[arg(default = true)]
    mount: bool,
    /// The user who mounts it.
    user: Option<String>,
    /// The fields by which to find its line in the fstab.
    #[arg(default = "auto")]
    match_on: MatchOn,
    /// Patterns for other devices that may stay mounted there.
    device_name_regex: Vec<String>,
    #[arg(flatten)]
    hints: Hints,
    /// When a bind mount is remounted, keep the restrictions that it has from its source.
    #[arg(default = true)]
    bind_mount_copy_active_opts: bool,
}

/// How the mount point differs from what is wanted.
enum Step {
    /// In no way that matters. This is the comment.
    Nothing(String),
    MakePoint,
    Mount,
    /// These options are wrong.
    Remount(Mount, Vec<String>),
    /// Another device is mounted there.
    Replace(Mount),
}

struct Mounting<'a> {
    args: &'a MountedArgs,
    wanted: Entry,
    mounter: Mounter<'a>,
}

impl<'a> Mounting<'a> {
    fn new(args: &'a MountedArgs) -> Result<Self> {
        let numbers = [args.dump, args.pass_num];
        Ok(Self {
            args,
            wanted: Entry::new(
                &args.device,
                trimmed(&args.name),
                &args.fstype,
                &args.opts,
                numbers,
            )?,
            mounter: Mounter::new(&args.user),
        })
    }

    fn spec(&self) -> Spec {
        Spec {
            point: self.wanted.name.clone(),
            source: Some(self.wanted.device.clone()),
            fstype: Some(self.wanted.fstype.clone()),
            options: self.wanted.opts.0.clone(),
        }
    }

    fn remount_spec(&self, mount: &Mount, dropped: &[String]) -> Spec {
        let mut options = self.wanted.opts.clone();
        if options.is_bind() && self.args.bind_mount_copy_active_opts {
            options.keep_restrictions(mount, dropped);
        }
        options.0.push("remount".into());
        Spec {
            options: options.0,
            ..self.spec()
        }
    }

    /// These take new options only when they are mounted.
    fn cannot_remount(&self) -> bool {
        let fstype = &*self.wanted.fstype;
        matches!(fstype, "nfs" | "nfs4" | "cvfs") || fstype.starts_with("fuse")
    }

    /// `old` is its line in the fstab, which tells of the options that are no longer wanted.
    fn observe(&self, old: Option<&Entry>) -> Result<Step> {
        let (args, wanted) = (self.args, &self.wanted);
        let name = &wanted.name;
        let mount = match (table::at(name)?, args.mount) {
            (Some(mount), true) => mount,
            (Some(_), false) => return Ok(Step::Nothing(String::new())),
            (None, true) => return Ok(Step::Mount),
            (None, false) => {
                return Ok(match (file::exists(name)?, context::is_test()) {
                    (false, _) if args.mkmnt => Step::MakePoint,
                    (false, _) => Step::Nothing(format!("{name} not present and not mounted")),
                    (true, true) => Step::Nothing(format!("{name} would not be mounted")),
                    (true, false) => Step::Nothing(format!("{name} not mounted")),
                });
            }
        };
        // systemd mounts it there when it is first used.
        if mount.fstype == "autofs" && wanted.opts.has("x-systemd.automount") {
            return Ok(Step::Nothing("Target was already mounted".into()));
        }
        let mut is_tolerated = false;
        for pattern in &args.device_name_regex {
            is_tolerated |= Regex::new(&format!("^(?:{pattern})"))?.is_match(&mount.source)?;
        }
        let comment = match device::is_mounted(
            &mount,
            &wanted.device,
            &wanted.fstype,
            wanted.opts.is_bind(),
        ) {
            Ok(true) => "Target was already mounted".to_owned(),
            _ if is_tolerated => format!(
                "An umount will not be forced because device matched device_name_regex: {}",
                mount.source
            ),
            // Unmounting the root would make it read-only.
            Ok(false) if mount.point == "/" => bail!(
                "Unable to unmount: / is on {}, and not on {}",
                mount.source,
                args.device
            ),
            other => return other.map(|_| Step::Replace(mount)),
        };
        let mut wrong = args.hints.missing(&wanted.opts, &mount);
        wrong.extend(
            old.into_iter()
                .flat_map(|old| args.hints.dropped(&old.opts, &wanted.opts, &mount)),
        );
        Ok(if wrong.is_empty() {
            Step::Nothing(comment)
        } else {
            Step::Remount(mount, wrong)
        })
    }

    /// Asks the policy, and says what [`Self::apply`] would do.
    fn predict(&self, step: &Step) -> Result<Outcome> {
        let name = &self.wanted.name;
        match step {
            Step::Remount(mount, wrong) => self.mounter.plan(&self.remount_spec(mount, wrong))?,
            Step::Mount | Step::Replace(_) => self.mounter.plan(&self.spec())?,
            _ => {}
        }
        Ok(Outcome::pending(match step {
            Step::Nothing(comment) => return Ok(Outcome::succeeded(comment)),
            Step::MakePoint => format!("{name} would be created, but not mounted"),
            Step::Mount if file::exists(name)? => format!("{name} would be mounted"),
            Step::Mount if self.args.mkmnt => format!("{name} would be created and mounted"),
            Step::Mount => format!("{name} does not exist and would not be created"),
            Step::Remount(_, wrong) => format!(
                "Remount would be forced because options ({}) changed",
                wrong.join(",")
            ),
            Step::Replace(_) => format!(
                "An umount would have been forced because devices do not match.  Watched: {}",
                self.args.device
            ),
        }))
    }

    /// Notes each change in `outcome` as it is made.
    fn apply(&self, step: &Step, outcome: &mut Outcome) -> Result<()> {
        let (name, mounter) = (&self.wanted.name, self.mounter);
        let mut note =
            |what: &str, how: saltern_sdk::Value| _ = outcome.changes.insert(what.into(), how);
        outcome.comment = match step {
            Step::Nothing(comment) => comment.clone(),
            Step::MakePoint => mounter
                .make_point(name)
                .map(|()| format!("{name} was created, not mounted"))?,
            Step::Remount(mount, wrong) => {
                let why = format!("because options ({}) changed", wrong.join(","));
                if self.cannot_remount() {
                    let unmounted = mounter
                        .unmount(&mount.point, false)
                        .or_else(|_| mounter.unmount(&mount.point, true));
                    unmounted.context(format_args!("Unable to unmount {name}"))?;
                    note("umount", format!("Forced unmount and mount {why}").into());
                    mounter.mount(&self.spec())?;
                } else {
                    mounter.mount(&self.remount_spec(mount, wrong))?;
                    note("umount", format!("Forced remount {why}").into());
                }
                "Target was already mounted".into()
            }
            Step::Mount | Step::Replace(_) => {
                if let Step::Replace(Mount { point, source, .. }) = step {
                    mounter.unmount(point, false).context("Unable to unmount")?;
                    let device = &self.args.device;
                    note("umount", format!("Forced unmount because devices don't match. Wanted: {device}, current: {source}").into());
                }
                match file::exists(name)? {
                    true => {}
                    false if self.args.mkmnt => mounter.make_point(name)?,
                    false => bail!("Mount directory is not present"),
                }
                mounter.mount(&self.spec())?;
                // With `nofail`, `mount` succeeds although the device is missing.
                if table::at(name)?.is_none() {
                    return Ok(());
                }
                note("mount", true.into());
                "Target was successfully mounted".into()
            }
        };
        Ok(())
    }
}

/// Keeps a file system mounted, and in the fstab. A watch remounts it.
#[state(needs(MOUNT, EDIT, BLKID, read("/sys/**", "/proc/meminfo")), watch = remount)]
fn mounted(args: MountedArgs) -> Result<Outcome> {
    let mounting = Mounting::new(&args)?;
    let (wanted, name) = (&mounting.wanted, &mounting.wanted.name);
    let mut fstab = args
        .persist
        .then(|| Fstab::open(&args.config))
        .transpose()?;
    let found = fstab.as_ref().map(|it| it.find(wanted, &args.match_on));
    let found = found.transpose()?.flatten();
    let step = mounting.observe(found.as_ref().map(|it| &it.1))?;
    let edit = fstab.as_mut().map(|it| it.set(wanted, found.as_ref()));
    let fstab = fstab.filter(|_| edit != Some(Edit::Present));
    fstab.as_ref().map(Fstab::plan).transpose()?;

    let mut outcome = mounting.predict(&step)?;
    if !context::is_test() {
        outcome = Outcome::succeeded(format!("{name} is not mounted, which nofail allows"));
        let done = mounting.apply(&step, &mut outcome);
        if let Err(error) = done.and_then(|()| fstab.as_ref().map_or(Ok(()), Fstab::save)) {
            return failed(error, outcome);
        }
    } else if !matches!(step, Step::Nothing(_) | Step::MakePoint) {
        return Ok(outcome);
    }
    Ok(match edit {
        Some(edit) => persisted(outcome, edit, name, args.mount),
        None => outcome,
    })
}

/// A failure that keeps the changes that were made before it.
pub fn failed(error: Error, so_far: Outcome) -> Result<Outcome> {
    match so_far.changes.is_empty() {
        true => Err(error),
        false => Ok(Outcome::failed(error.message()).with_changes(so_far.changes)),
    }
}

/// Adds what came of the fstab.
fn persisted(mut outcome: Outcome, edit: Edit, name: &str, is_mounted: bool) -> Outcome {
    const WRITE: &str = "needs to be written to the fstab in order to be made persistent.";
    let (words, change) = match (edit, context::is_test(), is_mounted) {
        (Edit::Present, true, _) => return outcome,
        (Edit::Present, false, _) => ("Entry already exists in the fstab.".into(), None),
        (Edit::New, false, _) => ("Added new entry to the fstab.".into(), Some("new")),
        (Edit::Change, false, _) => ("Updated the entry in the fstab.".into(), Some("update")),
        (Edit::New, true, true) => (format!("{name} is mounted, but {WRITE}"), None),
        (Edit::New, true, false) => (format!("{name} {WRITE}"), None),
        (Edit::Change, true, true) => (
            format!("{name} is mounted, but its fstab entry must be updated."),
            None,
        ),
        (Edit::Change, true, false) => (format!("The {name} fstab entry must be updated."), None),
    };
    if context::is_test() {
        outcome.status = Status::Pending;
    }
    outcome.comment += &format!(". {words}");
    outcome
        .changes
        .extend(change.map(|it| ("persist".to_owned(), it.into())));
    outcome
}

fn remount(args: MountedArgs) -> Result<Outcome> {
    let mounting = Mounting::new(&args)?;
    let name = &mounting.wanted.name;
    let spec = match table::at(name)? {
        Some(mount) => mounting.remount_spec(&mount, &[]),
        None if args.mount => mounting.spec(),
        None => return Outcome::succeeded(format!("{name} not mounted")).into(),
    };
    let apply =
        || (mounting.mounter.mount(&spec)).context(format_args!("{name} failed to remount"));
    Outcome::applying(
        format!("{name} would be remounted"),
        format!("{name} remounted"),
        apply,
    )
}

/// Keeps a mount point free.
#[state(needs(
    UNMOUNT,
    BLKID,
    stat("/**"),
    read("/sys/**"),
    write("{config}", when = "persist")
))]
fn unmounted(
    /// The mount point.
    name: String,
    /// The device that must be the one there.
    device: Option<String>,
    /// The fstab.
    #[arg(default = "/etc/fstab")]
    config: String,
    /// Remove its line from the fstab.
    persist: bool,
    /// The user who unmounts it.
    user: Option<String>,
) -> Result<Outcome> {
    let mount = table::at(&name)?;
    let device = device.filter(|it| !it.is_empty()).as_deref().map(unescape);
    let mut fstab = persist.then(|| Fstab::read(&config)).transpose()?;
    let is_listed = fstab
        .iter()
        .flat_map(Fstab::entries)
        .any(|(_, it)| it.is_at(&name));
    let is_it =
        |it: &Entry| it.is_at(&name) && device.as_ref().is_none_or(|device| it.is_of(device));
    let is_purged = fstab.as_mut().is_some_and(|it| it.remove(is_it));
    let fstab = fstab.filter(|_| is_purged);
    fstab.as_ref().map(Fstab::plan).transpose()?;

    let mut outcome = Outcome::succeeded("Target was already unmounted");
    if let Some(mount) = mount {
        check_device(&mount, device.as_deref())?;
        if context::is_test() {
            return Outcome::pending(format!("Mount point {name} is mounted but should not be"))
                .into();
        }
        Mounter::new(&user).unmount(&mount.point, false)?;
        outcome = Outcome::succeeded("Target was successfully unmounted").change("umount", true);
    }
    match (fstab, device) {
        (Some(_), _) if context::is_test() => {
            outcome = Outcome::pending(format!(
                "Mount point {name} is unmounted but needs to be purged from {config} to be made persistent"
            ));
        }
        (Some(fstab), _) => {
            if let Err(error) = fstab.save() {
                return failed(error, outcome);
            }
            outcome.comment += ". Removed target from fstab";
            outcome = outcome.change("persist", "purged");
        }
        (None, Some(device)) if is_listed => {
            outcome.comment += &format!(". fstab entry for device {device} not found")
        }
        (None, _) if persist => outcome.comment += ". fstab entry not found",
        (None, _) => {}
    }
    Ok(outcome)
}
