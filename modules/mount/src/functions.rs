//! Mounting and unmounting.

use saltern_sdk::file::{self, Attributes};
use saltern_sdk::mount::{self as host, Spec};
use saltern_sdk::process::Command;
use saltern_sdk::{Args, Needs, Result, Value, bail, function, needs};

use crate::fstab::unescape;
use crate::options::Options;
use crate::table;

/// Another user's `mount` has only that user's rights, and is a program like any other.
pub const UNMOUNT: Needs = needs![
    mount("{name}"),
    run_as("{user}"),
    change("umount", "**", when = "user"),
];

pub const MOUNT: Needs = needs![
    UNMOUNT,
    mount("{device}"),
    change("mount", "**", when = "user"),
    write("{name}", when = "mkmnt"),
    parents("{name}", when = "mkmnt"),
    chown("{name}", when = "mkmnt"),
];

saltern_sdk::choice! {
    /// What does the mounting.
    enum Util { Mount = "mount" }
    unsupported "guestfs" | "qemu_nbd"
}

/// Who mounts: root, or a user whom the fstab or FUSE allows to.
#[derive(Clone, Copy)]
pub struct Mounter<'a>(Option<&'a str>);

impl<'a> Mounter<'a> {
    pub fn new(user: &'a Option<String>) -> Self {
        Self(user.as_deref().filter(|user| *user != "root"))
    }

    pub fn make_point(self, point: &str) -> Result<()> {
        let user = self.0.map(str::to_owned);
        let attributes = Attributes {
            user,
            ..Attributes::UNCHANGED
        };
        file::make_parents(point, &attributes)?;
        file::make_directory(point, &attributes)
    }

    /// Fails if the policy would refuse [`Self::mount`].
    pub fn plan(self, spec: &Spec) -> Result<()> {
        self.command(spec)
            .map_or_else(|| host::plan_mount(spec), |it| it.plan())
    }

    pub fn mount(self, spec: &Spec) -> Result<()> {
        self.command(spec)
            .map_or_else(|| host::mount(spec), |it| it.run())
    }

    pub fn unmount(self, point: &str, lazy: bool) -> Result<()> {
        match self.0 {
            Some(user) => Command::new("umount")
                .args(lazy.then_some("-l"))
                .arg(point)
                .user(user)
                .run(),
            None => host::unmount(point, lazy),
        }
    }

    fn command(self, spec: &Spec) -> Option<Command<'static>> {
        let options = (!spec.options.is_empty()).then(|| ["-o".to_owned(), spec.options.join(",")]);
        let command = Command::new("mount")
            .user(self.0?)
            .args(options.into_iter().flatten());
        let command = command.args(spec.fstype.iter().flat_map(|it| ["-t", it]));
        Some(command.arg("--").args(&spec.source).arg(&spec.point))
    }
}

#[derive(Args)]
struct MountArgs {
    /// The mount point.
    name: String,
    /// The device. Without one, `/etc/fstab` says what to mount, and how.
    device: Value,
    /// Make the mount point if it is missing.
    mkmnt: bool,
    /// The file system's type.
    fstype: Option<String>,
    /// Its options.
    #[arg(default = "defaults")]
    opts: Options,
    /// The user who mounts it.
    user: Option<String>,
    /// Only `mount`.
    #[arg(name = "util")]
    _util: Option<Util>,
}

impl MountArgs {
    fn mount(self, is_again: bool) -> Result<bool> {
        let source = self
            .device
            .as_str()
            .filter(|it| !it.is_empty())
            .map(unescape);
        let mut options = if source.is_some() {
            self.opts.0
        } else {
            Vec::new()
        };
        options.extend(is_again.then(|| "remount".to_owned()));
        let fstype = self.fstype.filter(|it| !it.is_empty() && source.is_some());
        let spec = Spec {
            point: self.name,
            source,
            fstype,
            options,
        };
        let mounter = Mounter::new(&self.user);
        if self.mkmnt && !is_again && !file::exists(&spec.point)? {
            mounter.plan(&spec)?;
            mounter.make_point(&spec.point)?;
        }
        mounter.mount(&spec).map(|()| true)
    }
}

/// Mounts a file system.
#[function(needs(MOUNT))]
fn mount(args: MountArgs) -> Result<bool> {
    args.mount(false)
}

/// Gives a mount other options, or mounts it if it is not mounted.
#[function(needs(MOUNT))]
fn remount(args: MountArgs) -> Result<bool> {
    let is_mounted = table::at(&args.name)?.is_some();
    args.mount(is_mounted)
}

/// Unmounts a file system. Gives `True`, or says that nothing is mounted there.
#[function(needs(UNMOUNT, stat("/**"), read("/sys/**"), crate::device::BLKID))]
fn umount(
    /// The mount point.
    name: String,
    /// The device that must be mounted there.
    device: Option<String>,
    /// The user who unmounts it.
    user: Option<String>,
    /// Only `mount`.
    #[arg(name = "util")]
    _util: Option<Util>,
    /// Detach it even if it is in use.
    lazy: bool,
) -> Result<Value> {
    let Some(entry) = table::at(&name)? else {
        return Ok(format!("{name} does not have anything mounted").into());
    };
    check_device(&entry, device.as_deref())?;
    Mounter::new(&user)
        .unmount(&entry.point, lazy)
        .map(|()| true.into())
}

/// Fails unless `entry` shows `device`, if one is named.
pub fn check_device(entry: &host::Entry, device: Option<&str>) -> Result<()> {
    let Some(device) = device.filter(|it| !it.is_empty()).map(unescape) else {
        return Ok(());
    };
    let is_bind = device.starts_with('/') && file::is_directory(&device)?;
    if !crate::device::is_mounted(entry, &device, "", is_bind)? {
        bail!(
            "{} is mounted from {}, and not from {device}",
            entry.point,
            entry.source
        );
    }
    Ok(())
}
