//! What is mounted.

use saltern_sdk::mount::{self, Entry};
use saltern_sdk::{Error, Map, Result, Value, file, function, json, path};

use crate::device::{self, BLKID};
use crate::fstab::escape;

/// The topmost mount at `point`.
pub fn at(point: &str) -> Result<Option<Entry>> {
    let all = mount::list()?;
    let find = |point: &str| all.iter().rfind(|entry| entry.point == point).cloned();
    // Asking about a mount whose server is gone would hang.
    match find(&path::normalize(point)) {
        None if point.starts_with('/') => match file::resolve(point) {
            Err(Error::Failed(_) | Error::NotFound(_)) => Ok(None),
            real => Ok(find(&real?)),
        },
        found => Ok(found),
    }
}

/// The options in the order of `/proc/mounts`.
fn joined_options(entry: &Entry) -> Vec<&str> {
    let [own, shared] =
        [&entry.options, &entry.super_options].map(|it| it.iter().map(String::as_str));
    let is_read_only = own.clone().chain(shared.clone()).any(|it| it == "ro");
    let (flags, rest): (Vec<_>, Vec<_>) = shared
        .skip(1)
        .partition(|it| matches!(*it, "sync" | "dirsync" | "mand" | "lazytime"));
    let access = if is_read_only { "ro" } else { "rw" };
    [access]
        .into_iter()
        .chain(flags)
        .chain(own.skip(1))
        .chain(rest)
        .collect()
}

fn describe(entry: &Entry, extended: bool) -> Result<Value> {
    let alt_device = device::backing_file(entry).unwrap_or_else(|| entry.source.clone());
    if !extended {
        let (device, opts) = (escape(&entry.source), joined_options(entry));
        return Ok(
            json!({"device": device, "alt_device": alt_device, "fstype": entry.fstype, "opts": opts}),
        );
    }
    let tag = |tag| match entry.source.starts_with("/dev/") {
        true => device::tag(&entry.source, tag),
        false => Ok(None),
    };
    Ok(json!({
        "mountid": entry.id.to_string(),
        "parentid": entry.parent.to_string(),
        "major": entry.major.to_string(),
        "minor": entry.minor.to_string(),
        "root": escape(&entry.root),
        "opts": entry.options,
        "fstype": entry.fstype,
        "device": entry.source.replace(' ', "\\ "),
        "alt_device": alt_device,
        "superopts": entry.super_options,
        "device_uuid": tag("UUID")?.map(|it| it.to_lowercase()),
        "device_label": tag("LABEL")?,
    }))
}

/// What is mounted, by mount point.
#[function(needs(stat("/**"), read("/sys/**"), BLKID))]
fn active(
    /// Add each mount's numbers, UUID and label.
    extended: bool,
) -> Result<Map> {
    let described = |entry: &Entry| Ok((escape(&entry.point), describe(entry, extended)?));
    mount::list()?.iter().map(described).collect()
}

/// Whether something is mounted at a path.
#[function(needs(stat("{name}")))]
fn is_mounted(
    /// The path.
    name: String,
) -> Result<bool> {
    Ok(at(&name)?.is_some())
}

fn holding(path: &str) -> Result<Option<Entry>> {
    let (real, all) = (file::resolve(path)?, mount::list()?);
    let above = all
        .into_iter()
        .filter(|it| it.point == real || path::below(&real, &it.point).is_some());
    Ok(above.max_by_key(|entry| entry.point.len()))
}

/// The mount point of the file system that holds a path.
#[function(needs(stat("{path}")))]
fn get_mount_from_path(
    /// The path.
    path: String,
) -> Result<String> {
    Ok(holding(&path)?.map_or("/".to_owned(), |entry| entry.point))
}

/// The device of the file system that holds a path.
#[function(needs(stat("{path}")))]
fn get_device_from_path(
    /// The path.
    path: String,
) -> Result<Option<String>> {
    Ok(holding(&path)?.map(|entry| escape(&entry.source)))
}
