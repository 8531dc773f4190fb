//! The functions and states that read and edit the fstab.

use saltern_sdk::mount::{self, Spec};
use saltern_sdk::{Args, Map, Needs, Outcome, Result, bail, context, function, json, needs, state};

use crate::device::{self, BLKID};
use crate::fstab::{Edit, Entry, Fstab, MatchOn, escape, unescape};
use crate::options::Options;

/// Editing the fstab, which looks at what is mounted.
pub const EDIT: Needs = needs![write("{config}"), stat("/**")];

/// The entries of an fstab, by mount point. A point that comes again gets `_` after it.
#[function(needs(read("{config}")))]
fn fstab(
    /// The file.
    #[arg(default = "/etc/fstab")]
    config: String,
) -> Result<Map> {
    let mut all = Map::new();
    for (_, entry) in Fstab::read(&config)?.entries() {
        let mut name = escape(&entry.name);
        while all.contains_key(&name) {
            name.push('_');
        }
        let opts: Vec<_> = entry.opts.0.iter().map(|it| escape(it)).collect();
        let Entry {
            fstype,
            dump,
            pass_num,
            ..
        } = &entry;
        let device = escape(&entry.device);
        all.insert(name, json!({"device": device, "fstype": fstype, "opts": opts, "dump": dump, "pass": pass_num}));
    }
    Ok(all)
}

#[derive(Args)]
struct SetArgs {
    /// The mount point.
    name: String,
    /// The device.
    device: String,
    /// The file system's type.
    fstype: String,
    /// Its options.
    #[arg(default = "defaults")]
    opts: Options,
    /// The field for `dump`.
    #[arg(default = 0)]
    dump: u32,
    /// Its turn for `fsck`.
    #[arg(default = 0)]
    pass_num: u32,
    /// The file.
    #[arg(default = "/etc/fstab")]
    config: String,
    /// Only say what would be done.
    test: bool,
    /// The fields by which to find its line.
    #[arg(default = "auto")]
    match_on: MatchOn,
    /// Leave a line that is there as it is.
    not_change: bool,
}

fn edited(
    config: &str,
    wanted: &Entry,
    match_on: &MatchOn,
    not_change: bool,
) -> Result<(Fstab, Edit)> {
    let mut fstab = Fstab::open(config)?;
    let edit = match fstab.find(wanted, match_on)? {
        Some(_) if not_change => Edit::Present,
        found => fstab.set(wanted, found.as_ref()),
    };
    Ok((fstab, edit))
}

/// Keeps a line in the fstab. Gives `present`, `new` or `change`.
#[function(needs(EDIT))]
fn set_fstab(args: SetArgs) -> Result<&'static str> {
    let wanted = Entry::new(
        &args.device,
        &args.name,
        &args.fstype,
        &args.opts,
        [args.dump, args.pass_num],
    )?;
    let (fstab, edit) = edited(&args.config, &wanted, &args.match_on, args.not_change)?;
    if edit != Edit::Present && !args.test {
        fstab.save()?;
    }
    Ok(match edit {
        Edit::Present => "present",
        Edit::New => "new",
        Edit::Change => "change",
    })
}

/// Removes a mount point's line from the fstab.
#[function(needs(write("{config}")))]
fn rm_fstab(
    /// The mount point.
    name: String,
    /// The device that the line must have.
    device: Option<String>,
    /// The file.
    #[arg(default = "/etc/fstab")]
    config: String,
) -> Result<bool> {
    let (mut fstab, name, device) = (
        Fstab::open(&config)?,
        unescape(&name),
        device.as_deref().map(unescape),
    );
    if fstab.remove(|it| it.is_at(&name) && device.as_ref().is_none_or(|device| it.is_of(device))) {
        fstab.save()?;
    }
    Ok(true)
}

#[derive(Args)]
struct PresentArgs {
    /// The device.
    name: String,
    /// The mount point.
    fs_file: String,
    /// The file system's type.
    fs_vfstype: String,
    /// Its options.
    #[arg(default = "defaults")]
    fs_mntops: Options,
    /// The field for `dump`.
    #[arg(default = 0)]
    fs_freq: u32,
    /// Its turn for `fsck`.
    #[arg(default = 0)]
    fs_passno: u32,
    /// How the line names the device: `device`, `uuid`, `label`, `partuuid` or `partlabel`.
    mount_by: Option<String>,
    /// The file.
    #[arg(default = "/etc/fstab")]
    config: String,
    /// Mount it when its line is added.
    #[arg(default = true)]
    mount: bool,
    /// The fields by which to find its line.
    #[arg(default = "auto")]
    match_on: MatchOn,
    /// Leave a line that is there as it is.
    not_change: bool,
    /// For AIX. It has no effect.
    #[arg(name = "fs_mount")]
    _fs_mount: bool,
}

pub fn trimmed(point: &str) -> &str {
    Some(point.trim_end_matches('/'))
        .filter(|it| !it.is_empty())
        .unwrap_or(point)
}

fn converted(name: &str, mount_by: Option<&str>) -> Result<String> {
    let Some(by) = mount_by.filter(|by| !by.is_empty()) else {
        return Ok(name.to_owned());
    };
    match device::convert(name, by)? {
        Some(device) => Ok(device),
        None => bail!("Device {name} cannot be converted to {by}"),
    }
}

/// Keeps a line in the fstab, and mounts what it adds.
#[state(needs(EDIT, BLKID, mount("{fs_file}", "{name}", when = "mount")))]
fn fstab_present(args: PresentArgs) -> Result<Outcome> {
    let PresentArgs { name, config, .. } = &args;
    let (device, point) = (
        converted(name, args.mount_by.as_deref())?,
        trimmed(&args.fs_file),
    );
    let wanted = Entry::new(
        &device,
        point,
        &args.fs_vfstype,
        &args.fs_mntops,
        [args.fs_freq, args.fs_passno],
    )?;
    let (fstab, edit) = edited(config, &wanted, &args.match_on, args.not_change)?;
    if edit != Edit::Present {
        fstab.save()?;
    }
    let said = |what: &str| format!("{point} entry {what} in {config}.");
    let mounts = args.mount && !wanted.is_swap() && crate::table::at(&wanted.name)?.is_none();
    Ok(match (edit, context::is_test()) {
        (Edit::Present, true) => Outcome::succeeded(said("is already")),
        (Edit::Present, false) => Outcome::succeeded(said("was already")),
        (Edit::Change, true) => Outcome::pending(said("will be updated")),
        (Edit::Change, false) => Outcome::succeeded(said("updated")).change("persist", "change"),
        (Edit::New, true) if mounts => Outcome::pending(format!(
            "{}\nWill mount {name} on {point}",
            said("will be written")
        )),
        (Edit::New, true) => Outcome::pending(said("will be written")),
        (Edit::New, false) => {
            let spec = Spec {
                point: wanted.name,
                source: Some(wanted.device),
                fstype: Some(wanted.fstype),
                options: wanted.opts.0,
            };
            let added = said("added");
            let outcome = match mounts.then(|| mount::mount(&spec)) {
                None => Outcome::succeeded(added),
                Some(Ok(())) => Outcome::succeeded(format!("{added}\nMounted {name} on {point}")),
                Some(Err(error)) => {
                    Outcome::failed(format!("{added}\nError while mounting {}", error.message()))
                }
            };
            outcome.change("persist", "new")
        }
    })
}

/// Keeps a device's line for a mount point out of the fstab.
#[state(needs(write("{config}"), BLKID))]
fn fstab_absent(
    /// The device.
    name: String,
    /// The mount point.
    fs_file: String,
    /// How the line names the device.
    mount_by: Option<String>,
    /// The file.
    #[arg(default = "/etc/fstab")]
    config: String,
) -> Result<Outcome> {
    let (mut fstab, point) = (Fstab::read(&config)?, trimmed(&fs_file));
    let is_there = |it: &Entry| it.is_at(&unescape(point));
    // A device that has gone has no UUID to look up.
    let device = match fstab.entries().any(|(_, it)| is_there(&it)) {
        true => unescape(&converted(&name, mount_by.as_deref())?),
        false => name,
    };
    if !fstab.remove(|it| is_there(it) && it.is_of(&device)) {
        return Outcome::succeeded(format!("{point} entry is already missing in {config}.")).into();
    }
    fstab.save()?;
    Ok(match context::is_test() {
        true => Outcome::pending(format!("{point} entry will be removed from {config}.")),
        false => Outcome::succeeded(format!("{point} entry removed from {config}."))
            .change("persist", "removed"),
    })
}
