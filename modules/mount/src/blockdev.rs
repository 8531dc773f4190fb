//! The `blockdev` states.

use saltern_lines::Word;
use saltern_sdk::file::{self, Kind};
use saltern_sdk::process::{self, Command};
use saltern_sdk::{Args, Map, Outcome, Result, ResultExt, bail, context, state};

#[derive(Args)]
struct FormattedArgs {
    /// The device, or an image.
    name: String,
    /// The file system's type.
    #[arg(default = "ext4")]
    fs_type: Word,
    /// Format it even if it holds something else, which is then lost.
    force: bool,
    /// For `mkfs -i`: bytes for each inode in ext, and an inode's size in XFS.
    inode_size: Option<u32>,
    /// For ext: 1 leaves the inode tables to be filled after mounting.
    lazy_itable_init: Option<u32>,
    /// For FAT: 12, 16 or 32.
    fat: Option<u32>,
}

impl FormattedArgs {
    fn mkfs(&self) -> Command<'static> {
        let (is_ext, is_xfs) = (self.fs_type.starts_with("ext"), &*self.fs_type == "xfs");
        let mut command = Command::new("mkfs").args(["-t", &self.fs_type]);
        let options = [
            (is_ext, "-i", "", self.inode_size),
            (is_xfs, "-i", "size=", self.inode_size),
            (is_ext, "-E", "lazy_itable_init=", self.lazy_itable_init),
            (self.fs_type.ends_with("fat"), "-F", "", self.fat),
        ];
        for (applies, option, prefix, value) in options {
            if let Some(value) = value.filter(|_| applies) {
                command = command.arg(option).arg(format!("{prefix}{value}"));
            }
        }
        let force = match &*self.fs_type {
            _ if is_ext => Some("-F"),
            "xfs" | "btrfs" | "f2fs" => Some("-f"),
            _ => None,
        };
        command.args(force.filter(|_| self.force)).arg(&self.name)
    }
}

/// The type of what a device holds, and that of its partition table. It asks the device, and no cache.
fn contents(device: &str) -> Result<[String; 2]> {
    let output = Command::new("blkid")
        .args(["-p", "-o", "export", device])
        .output()?;
    // With 2 and no complaint, it has found nothing.
    if !output.success() && (output.code() != 2 || !output.stderr.is_empty()) {
        bail!(
            "Cannot tell what {device} holds: blkid exited with {}. {}",
            output.code(),
            output.stderr_text()
        );
    }
    let text = output.stdout_text();
    Ok(["TYPE=", "PTTYPE="].map(|tag| {
        text.lines()
            .find_map(|it| it.strip_prefix(tag))
            .unwrap_or_default()
            .to_owned()
    }))
}

/// Keeps a file system on a device.
#[state(
    name = "blockdev.formatted",
    needs(
        stat("{name}"),
        probe("blkid", "-p", "-o", "export", "{name}"),
        change("mkfs", "-t", "{fs_type}", "**"),
    )
)]
fn formatted(args: FormattedArgs) -> Result<Outcome> {
    let FormattedArgs { name, fs_type, .. } = &args;
    if !name.starts_with('/') || !file::exists(name)? {
        bail!("{name} does not exist");
    }
    let [old, table] = contents(name)?;
    let is_wanted = |found: &str| {
        found == &**fs_type || found == "vfat" && matches!(&**fs_type, "fat" | "msdos")
    };
    if is_wanted(&old) {
        return Outcome::succeeded(format!("{name} already formatted with {fs_type}")).into();
    }
    if fs_type.contains('/') || process::which(&format!("mkfs.{fs_type}"))?.is_none() {
        bail!("Invalid fs_type: {fs_type}");
    }
    if !(args.force || old.is_empty() && table.is_empty()) {
        let held = if old.is_empty() {
            format!("a {table} partition table")
        } else {
            old
        };
        bail!("Failed to format {name}: it holds {held}. To erase that, set force: True");
    }
    if context::is_test() {
        args.mkfs().plan()?;
        return Outcome::pending(format!("Changes to {name} will be applied ")).into();
    }
    args.mkfs()
        .run()
        .context(format_args!("Failed to format {name}"))?;
    if !is_wanted(&contents(name)?[0]) {
        bail!("Failed to format {name}: blkid finds no {fs_type} there afterwards");
    }
    let outcome = Outcome::succeeded(format!("{name} has been formatted with {fs_type}"));
    Ok(outcome.change("new", &**fs_type).change("old", old))
}

/// Keeps a block device's settings.
#[state(
    name = "blockdev.tuned",
    needs(
        stat("{name}"),
        probe("blockdev", "--get*", "{name}"),
        change("blockdev", "--set*", "{name}"),
        change("blockdev", "--set*", "*", "{name}"),
    )
)]
fn tuned(
    /// The device.
    name: String,
    /// How many sectors of 512 bytes to read ahead.
    #[arg(name = "read-ahead")]
    read_ahead: Option<u64>,
    /// The same, for its file system.
    #[arg(name = "filesystem-read-ahead")]
    filesystem_read_ahead: Option<u64>,
    /// Make it read-only.
    #[arg(name = "read-only")]
    read_only: Option<bool>,
    /// Make it writable.
    #[arg(name = "read-write")]
    read_write: Option<bool>,
) -> Result<Outcome> {
    if file::kind(&name, true)? != Some(Kind::BlockDevice) {
        bail!("Changes to {name} cannot be applied. Not a block device.");
    }
    if read_only.is_some() && read_only == read_write {
        bail!("'read-only' and 'read-write' contradict each other");
    }
    let blockdev = |option: String, value: Option<String>| {
        Command::new("blockdev").arg(option).args(value).arg(&name)
    };
    let (mut changes, mut commands) = (Map::new(), Vec::new());
    for (key, switch, wanted) in [
        ("read-ahead", "ra", read_ahead),
        ("filesystem-read-ahead", "fra", filesystem_read_ahead),
    ] {
        let Some(new) = wanted.map(|it| it.to_string()) else {
            continue;
        };
        let old = blockdev(format!("--get{switch}"), None).read()?;
        if old != new {
            changes.insert(key.into(), format!("Changed from {old} to {new}").into());
            commands.push(blockdev(format!("--set{switch}"), Some(new)));
        }
    }
    for (key, wanted) in [("read-only", read_only), ("read-write", read_write)] {
        let Some(new) = wanted else { continue };
        let locks = new == (key == "read-only");
        if (blockdev("--getro".into(), None).read()? == "1") != locks {
            let words = if new {
                "False to True"
            } else {
                "True to False"
            };
            changes.insert(key.into(), format!("Changed from {words}").into());
            commands.push(blockdev(
                if locks { "--setro" } else { "--setrw" }.into(),
                None,
            ));
        }
    }
    if commands.is_empty() {
        return Outcome::succeeded(format!("Block device {name} already in correct state")).into();
    }
    if context::is_test() {
        return Outcome::pending(format!("Changes to {name} will be applied ")).into();
    }
    let done = commands.iter().try_for_each(Command::run);
    done.context(format_args!("Failed to modify block device {name}"))?;
    Ok(
        Outcome::succeeded(format!("Block device {name} successfully modified "))
            .with_changes(changes),
    )
}
