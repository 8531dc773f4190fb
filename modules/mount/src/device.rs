//! The names that one device goes by.

use saltern_sdk::mount::Entry;
use saltern_sdk::process::Command;
use saltern_sdk::{Needs, Result, bail, file, needs, path};

/// Looking devices up.
pub const BLKID: Needs = needs![
    probe("blkid", "-o", "device", "-t", "*"),
    probe("blkid", "-o", "value", "-s", "*", "*"),
];

pub fn is_tag(device: &str) -> bool {
    let tag = device
        .split_once('=')
        .map(|(tag, _)| tag.to_ascii_uppercase());
    tag.is_some_and(|tag| matches!(&*tag, "UUID" | "LABEL" | "PARTUUID" | "PARTLABEL"))
}

fn blkid<const N: usize>(arguments: [&str; N]) -> Result<Vec<String>> {
    let text = Command::new("blkid")
        .args(arguments)
        .output()?
        .stdout_text();
    Ok(text.lines().map(str::to_owned).collect())
}

/// A device's `UUID`, `LABEL` or the like.
pub fn tag(device: &str, tag: &str) -> Result<Option<String>> {
    Ok(blkid(["-o", "value", "-s", tag, device])?.pop())
}

/// The real paths of what a tag or a path names. A file system may span several devices.
pub fn paths(device: &str) -> Result<Vec<String>> {
    let found = match device.split_once('=').filter(|_| is_tag(device)) {
        Some((tag, value)) => blkid([
            "-o",
            "device",
            "-t",
            &format!("{}={value}", tag.to_ascii_uppercase()),
        ])?,
        None => vec![device.to_owned()],
    };
    found.iter().map(|it| file::resolve(it)).collect()
}

/// `device` as a path, or by the tag `by`, if it names just one.
pub fn convert(device: &str, by: &str) -> Result<Option<String>> {
    let by = by.to_ascii_uppercase();
    let path = match device {
        _ if device.starts_with(&format!("{by}=")) => return Ok(Some(device.to_owned())),
        _ if device.starts_with('/') => device.to_owned(),
        _ => match <[String; 1]>::try_from(blkid(["-o", "device", "-t", device])?) {
            Ok([path]) => path,
            Err(_) => return Ok(None),
        },
    };
    match &*by {
        "DEVICE" => Ok(Some(path)),
        _ => Ok(tag(&path, &by)?.map(|value| format!("{by}={value}"))),
    }
}

/// The file behind a loop device.
pub fn backing_file(entry: &Entry) -> Option<String> {
    let name = entry
        .source
        .strip_prefix("/dev/")
        .filter(|it| it.starts_with("loop"))?;
    let text = file::read_text(&format!("/sys/block/{name}/loop/backing_file"));
    Some(text.ok()??.trim_end().to_owned())
}

/// Whether `entry` shows `device`. One that does not exist is an error, so that nothing is unmounted for it.
pub fn is_mounted(entry: &Entry, device: &str, fstype: &str, is_bind: bool) -> Result<bool> {
    let identity =
        |path: &str| Result::<_>::Ok(file::stat(path, true)?.map(|it| (it.device, it.inode)));
    if is_bind {
        let Some(source) = identity(device)? else {
            bail!("{device} does not exist");
        };
        return Ok(identity(&entry.point)? == Some(source));
    }
    // FUSE takes `sshfs#host:/path`, and a tmpfs any name.
    let mut spellings = [Some(device), device.split_once('#').map(|it| it.1)]
        .into_iter()
        .flatten();
    if spellings.any(|it| it.trim_end_matches('/') == entry.source.trim_end_matches('/'))
        || matches!(fstype, "tmpfs" | "ramfs") && entry.fstype == fstype
    {
        return Ok(true);
    }
    if !is_tag(device) && (!device.starts_with('/') || device.starts_with("//")) {
        return Ok(false);
    }
    let wanted = paths(device)?;
    if !wanted.iter().any(|it| file::exists(it).unwrap_or(true)) {
        bail!("Unable to find the device {device}");
    }
    let mut current: Vec<_> = backing_file(entry).into_iter().collect();
    if entry.source.starts_with('/') {
        current.push(file::resolve(&entry.source)?);
    }
    // The root's source may be `/dev/root`, which is no file.
    let numbered = file::resolve(&format!("/sys/dev/block/{}:{}", entry.major, entry.minor))?;
    current.push(format!("/dev/{}", path::basename(&numbered)));
    Ok(wanted.iter().any(|it| current.contains(it)))
}
