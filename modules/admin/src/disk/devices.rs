//! Block devices, through util-linux's programs.

use saltern_sdk::process::which;
use saltern_sdk::{Arg, Args, Map, Needs, Result, Value, ValueExt, bail, function, log, needs};

use crate::{passes, record, tool};

/// What `disk.dump` asks `blockdev`.
const FACTS: &str = "getro getsz getss getpbsz getiomin getioopt getalignoff getmaxsect getsize getsize64 getra getfra";

#[rustfmt::skip]
const DUMP: Needs = needs![probe(
    "blockdev", "--getro", "--getsz", "--getss", "--getpbsz", "--getiomin", "--getioopt",
    "--getalignoff", "--getmaxsect", "--getsize", "--getsize64", "--getra", "--getfra", "{device}"
)];

/// A device's path, which no program takes for an option.
struct Device(String);

impl Arg for Device {
    const TYPE: &'static str = "string";

    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)? {
            path if path.starts_with('-') => bail!("expected a device, not '{path}'"),
            path => Ok(Self(path)),
        }
    }
}

/// Whether a program succeeded. Its complaint goes to the log.
fn succeeds(words: &[&str]) -> Result<bool> {
    let output = tool(words[0]).args(words[1..].iter().copied()).output()?;
    if !output.success() {
        log::error(&format!("{} failed: {}", words[0], output.stderr_text()));
    }
    Ok(passes(&output))
}

/// The `UUID`, `TYPE` and other tags of each device.
#[function(
    name = "disk.blkid",
    needs(
        probe("blkid"),
        probe("blkid", "{device}"),
        probe("blkid", "-t", "{token}")
    )
)]
fn blkid(
    /// Only this device.
    device: Option<Device>,
    /// Only those with this tag, such as `TYPE=ext4`.
    token: Option<String>,
) -> Result<Map> {
    let selection = match (device, token) {
        (Some(device), _) => vec![device.0],
        (None, Some(token)) => vec!["-t".into(), token],
        (None, None) => Vec::new(),
    };
    let text = tool("blkid").args(selection).output()?.stdout_text();
    let devices = text.lines().filter_map(|line| line.split_once(": "));
    Ok(devices
        .map(|(device, rest)| (device.to_owned(), tags(rest).into()))
        .collect())
}

/// Reads `NAME="value" ...`, in which a backslash keeps the next character.
fn tags(mut rest: &str) -> Map {
    let mut tags = Map::new();
    while let Some((name, quoted)) = rest.split_once("=\"") {
        let (mut value, mut characters) = (String::new(), quoted.chars());
        while let Some(next) = characters.next().filter(|&it| it != '"') {
            value.extend(if next == '\\' {
                characters.next()
            } else {
                Some(next)
            });
        }
        tags.insert(name.trim().to_owned(), value.into());
        rest = characters.as_str();
    }
    tags
}

fn mounted_type(path: &str) -> Result<String> {
    let output = tool("df").args(["--output=fstype", "--", path]).output()?;
    let text = output.stdout_text();
    Ok(text.lines().nth(1).unwrap_or_default().trim().to_owned())
}

/// The type of the file system on a device. It is empty if there is none.
#[function(
    name = "disk.fstype",
    needs(
        probe("lsblk", "-dno", "fstype", "{device}"),
        probe("blkid", "-p", "-o", "value", "-s", "TYPE", "{device}"),
        probe("df", "--output=fstype", "--", "{device}")
    )
)]
fn fstype(
    /// The device.
    device: Device,
) -> Result<String> {
    // lsblk knows only what udev has seen.
    for question in ["lsblk -dno fstype", "blkid -p -o value -s TYPE"] {
        let words = Vec::from_iter(question.split(' '));
        if which(words[0])?.is_some() {
            let command = tool(words[0]).args(words[1..].iter().copied());
            let answer = command.arg(&device.0).output()?.stdout_text();
            if !answer.is_empty() {
                return Ok(answer);
            }
        }
    }
    // For a device that is not mounted, df would describe /dev.
    match device.0.starts_with("/dev/") {
        true => Ok(String::new()),
        false => mounted_type(&device.0),
    }
}

/// The type of the file system that holds a path.
#[function(
    name = "disk.get_fstype_from_path",
    needs(probe("df", "--output=fstype", "--", "{path}"))
)]
fn get_fstype_from_path(
    /// The path.
    path: String,
) -> Result<String> {
    mounted_type(&path)
}

/// What `blockdev` says of a device, or `False`.
#[function(name = "disk.dump", needs(DUMP))]
fn dump(
    /// The device.
    device: Device,
    /// Only these facts, such as `getra`.
    #[arg(name = "args")]
    wanted: Vec<String>,
) -> Result<Value> {
    let options = FACTS.split(' ').map(|fact| format!("--{fact}"));
    let output = tool("blockdev").args(options).arg(device.0).output()?;
    if !passes(&output) {
        return Ok(false.into());
    }
    let all = record(FACTS, output.stdout_text().lines());
    if wanted.is_empty() {
        return Ok(all);
    }
    let pick = |fact: &String| match all.get(fact) {
        Some(value) => Ok((fact.clone(), value.clone())),
        None => bail!("'{fact}' is not one of {FACTS}"),
    };
    wanted.iter().map(pick).collect()
}

#[derive(Args)]
struct Tuning {
    /// The device.
    device: Device,
    /// The sectors to read ahead.
    #[arg(name = "read-ahead")]
    read_ahead: Option<u64>,
    /// Likewise, for its file system.
    #[arg(name = "filesystem-read-ahead")]
    filesystem_read_ahead: Option<u64>,
    /// Make it read-only.
    #[arg(name = "read-only")]
    read_only: Option<Value>,
    /// Make it writable.
    #[arg(name = "read-write")]
    read_write: Option<Value>,
}

/// Changes a device's settings, and gives what they then are.
#[function(
    name = "disk.tune",
    needs(
        DUMP,
        change(
            "blockdev",
            "[--setra]",
            "[*]",
            "[--setfra]",
            "[*]",
            "[--setro]",
            "[--setrw]",
            "{device}"
        )
    )
)]
fn tune(args: Tuning) -> Result<Value> {
    let (mut options, mut facts) = (Vec::new(), Vec::new());
    for (fact, sectors) in [("ra", args.read_ahead), ("fra", args.filesystem_read_ahead)] {
        if let Some(sectors) = sectors {
            options.extend([format!("--set{fact}"), sectors.to_string()]);
            facts.push(format!("get{fact}"));
        }
    }
    for (option, flag) in [("--setro", args.read_only), ("--setrw", args.read_write)] {
        match flag.map(|flag| flag.to_text()).as_deref() {
            Some("True") => options.push(option.into()),
            Some(other) => bail!("read-only and read-write take only True, not {other}"),
            None => continue,
        }
        facts.push("getro".into());
    }
    if !options.is_empty() {
        tool("blockdev").args(options).arg(&args.device.0).run()?;
    }
    dump(args.device, facts)
}

/// Erases the signatures of the file systems on a device.
#[function(name = "disk.wipe", needs(change("wipefs", "-a", "{device}")))]
fn wipe(
    /// The device.
    device: Device,
) -> Result<bool> {
    succeeds(&["wipefs", "-a", &device.0])
}

/// Grows an ext file system to the size of its device.
#[function(name = "disk.resize2fs", needs(change("resize2fs", "{device}")))]
fn resize2fs(
    /// The device.
    device: Device,
) -> Result<Option<bool>> {
    Ok(succeeds(&["resize2fs", &device.0])?.then_some(true))
}

#[derive(Args)]
struct Format {
    /// The device.
    device: Device,
    /// The type of file system.
    #[arg(default = "ext4")]
    fs_type: String,
    /// For ext, the bytes per inode; for xfs, the size of one.
    inode_size: Option<u64>,
    /// For ext, 1 to fill the table of inodes after mounting, or 0 to do it now.
    lazy_itable_init: Option<String>,
    /// For FAT: 12, 16 or 32.
    fat: Option<u32>,
    /// For ext and xfs, overwrite a file system that is there.
    force: bool,
}

/// Makes a file system on a device.
#[function(
    name = "disk.format",
    needs(
        change(
            "mkfs",
            "-t",
            "{fs_type}",
            "[-i]",
            "[*]",
            "[-E]",
            "[lazy_itable_init=*]",
            "[-F|-f]",
            "[12|16|32]",
            "{device}"
        ),
        change("sync")
    )
)]
fn format(args: Format) -> Result<bool> {
    let fs_type = args.fs_type;
    let (is_ext, is_xfs) = (fs_type.starts_with("ext"), fs_type == "xfs");
    let mut words = vec!["mkfs".to_owned(), "-t".into(), fs_type.clone()];
    if let Some(size) = args.inode_size.filter(|_| is_ext || is_xfs) {
        let key = if is_xfs { "size=" } else { "" };
        words.extend(["-i".into(), format!("{key}{size}")]);
    }
    if let Some(lazy) = args.lazy_itable_init.filter(|_| is_ext) {
        words.extend(["-E".into(), format!("lazy_itable_init={lazy}")]);
    }
    match args.fat.filter(|_| fs_type.ends_with("fat")) {
        Some(bits @ (12 | 16 | 32)) => words.extend(["-F".into(), bits.to_string()]),
        Some(other) => bail!("fat must be 12, 16 or 32, not {other}"),
        None => {}
    }
    if args.force && (is_ext || is_xfs) {
        words.push(if is_ext { "-F" } else { "-f" }.into());
    }
    words.push(args.device.0);
    Ok(succeeds(&Vec::from_iter(words.iter().map(String::as_str)))? && succeeds(&["sync"])?)
}

#[cfg(test)]
mod tests {
    use saltern_sdk::json;

    use super::*;

    #[test]
    fn a_tag_may_be_empty_or_hold_quotes() {
        let found = tags(r#"LABEL="my \"x=\"y" UUID="" TYPE="ext4""#);
        let expected = json!({"LABEL": "my \"x=\"y", "UUID": "", "TYPE": "ext4"});
        assert_eq!(Value::from(found), expected);
    }
}
