//! What is at a path.

use std::collections::BTreeMap;

use saltern_sdk::content::Algorithm;
use saltern_sdk::file::{self, Kind, Metadata};
use saltern_sdk::process::Command;
use saltern_sdk::{
    Args, Error, Mode, Needs, Result, ResultExt, Value, bail, function, json, needs, path,
};

use super::names::name_or_number;
use crate::args::absolute;

const STAT: Needs = needs![stat("{path}")];

/// Salt's word for a kind, its letter in `find`, and its bits in a mode.
pub fn describe(kind: Kind) -> (&'static str, char, u32) {
    match kind {
        Kind::File => ("file", 'f', 0o100_000),
        Kind::Directory => ("dir", 'd', 0o040_000),
        Kind::Symlink => ("link", 'l', 0o120_000),
        Kind::Fifo => ("pipe", 'p', 0o010_000),
        Kind::Socket => ("socket", 's', 0o140_000),
        Kind::CharacterDevice => ("char", 'c', 0o020_000),
        Kind::BlockDevice => ("block", 'b', 0o060_000),
    }
}

/// [`file::look`] for a path argument. Nothing is at a relative one.
pub fn look(path: &str, follow: bool) -> Result<Option<Metadata>> {
    absolute(path).map_or(Ok(None), |path| file::look(&path, follow))
}

#[derive(Args)]
struct Place {
    /// The path.
    path: String,
}

impl Place {
    fn is(&self, kind: Kind) -> Result<bool> {
        Ok(look(&self.path, kind != Kind::Symlink)?.is_some_and(|found| found.kind == kind))
    }
}

/// Whether a regular file is at a path, following links.
#[function(needs(STAT))]
fn file_exists(args: Place) -> Result<bool> {
    args.is(Kind::File)
}

/// Whether a folder is at a path, following links.
#[function(needs(STAT))]
fn directory_exists(args: Place) -> Result<bool> {
    args.is(Kind::Directory)
}

#[derive(Args)]
struct Node {
    /// The path.
    name: String,
}

impl Node {
    fn is(self, kind: Kind) -> Result<bool> {
        Place { path: self.name }.is(kind)
    }
}

/// Whether a named pipe is at a path.
#[function(needs(stat("{name}")))]
fn is_fifo(args: Node) -> Result<bool> {
    args.is(Kind::Fifo)
}

/// Whether a character device is at a path.
#[function(needs(stat("{name}")))]
fn is_chrdev(args: Node) -> Result<bool> {
    args.is(Kind::CharacterDevice)
}

/// Whether a block device is at a path.
#[function(needs(stat("{name}")))]
fn is_blkdev(args: Node) -> Result<bool> {
    args.is(Kind::BlockDevice)
}

/// Whether the minion's user may do something to a path.
#[function(needs(probe("test", "[-e|-r|-w|-x]", "{path}")))]
fn access(
    /// The path.
    path: String,
    /// `f` to see it, `r` to read, `w` to write or `x` to run it.
    mode: String,
) -> Result<bool> {
    let option = match mode.as_str() {
        "f" | "0" => "-e",
        "r" | "4" => "-r",
        "w" | "2" => "-w",
        "x" | "1" => "-x",
        _ => bail!("Invalid mode specified. Use f, r, w or x."),
    };
    Ok(Command::new("test")
        .args([option, &absolute(&path)?])
        .output()?
        .success())
}

/// Whether a symbolic link is at a path.
#[function(needs(STAT))]
fn is_link(
    #[arg(flatten)] args: Place,
    /// Makes no difference: what a link leads to is never looked at.
    #[arg(name = "nostat")]
    _nostat: bool,
) -> Result<bool> {
    args.is(Kind::Symlink)
}

/// Whether what is at a path has more than one name.
#[function(needs(STAT))]
fn is_hardlink(args: Place) -> Result<bool> {
    Ok(look(&args.path, false)?.is_some_and(|found| found.links > 1))
}

/// The fields of `lstat`, or an empty map.
#[function(needs(STAT))]
fn lstat(args: Place) -> Result<Value> {
    let fields = |found: Metadata| {
        json!({
            "st_atime": found.accessed, "st_ctime": found.changed, "st_gid": found.gid,
            "st_mode": describe(found.kind).2 | found.mode, "st_mtime": found.modified,
            "st_nlink": found.links, "st_size": found.size, "st_uid": found.uid,
        })
    };
    Ok(file::look(&absolute(&args.path)?, false)?.map_or(json!({}), fields))
}

/// A link's text.
#[function(needs(STAT))]
fn readlink(
    #[arg(flatten)] link: Place,
    /// Return where it leads in the end, as an absolute path.
    canonicalize: bool,
) -> Result<String> {
    let path = absolute(&link.path).context("Path to link must be absolute")?;
    match file::stat(&path, false)?.and_then(|found| found.target) {
        None => bail!("A valid link was not specified: {path}"),
        Some(_) if canonicalize => file::resolve(&path),
        Some(target) => Ok(target),
    }
}

/// The names in a folder, after `.` and `..`.
#[function(needs(read("{path}")))]
fn readdir(args: Place) -> Result<Vec<String>> {
    let path = absolute(&args.path)?;
    if !file::is_directory(&path)? {
        bail!("A valid directory was not specified: {path}");
    }
    let names = file::list(&path)?.into_iter().map(|entry| entry.name);
    Ok([".".into(), "..".into()].into_iter().chain(names).collect())
}

/// The bytes in a file, or in all the files below a folder.
#[function(needs(read("{path}/**")))]
fn diskusage(args: Place) -> Result<u64> {
    let path = absolute(&args.path)?;
    let paths = if file::is_directory(&path)? {
        file::walk(&path, None)?
    } else {
        vec![(file::resolve(&path)?, Kind::File)]
    };
    let mut sizes = BTreeMap::new();
    for (path, _) in paths.iter().filter(|(_, kind)| *kind == Kind::File) {
        sizes.extend(
            file::stat(path, false)?.map(|found| ((found.device, found.inode), found.size)),
        );
    }
    Ok(sizes.values().sum())
}

#[derive(Args)]
struct Subject {
    /// The path.
    path: String,
    /// Look at a link's target instead of the link.
    #[arg(default = true)]
    follow_symlinks: bool,
}

impl Subject {
    /// A link that leads nowhere stands for itself.
    fn metadata(&self) -> Result<Metadata> {
        let path = absolute(&self.path)?;
        let found = match file::stat(&path, self.follow_symlinks)? {
            None => file::stat(&path, false)?,
            found => found,
        };
        found.ok_or_else(|| Error::NotFound(format!("Path not found: {path}")))
    }
}

/// The kind, size, mode, owner and times of what is at a path.
#[function(needs(STAT, read("{path}", when = "hash_type")))]
fn stats(
    /// The path.
    path: String,
    /// Add `sum`, the contents' digest by this hash function.
    hash_type: Option<Algorithm>,
    /// Look at a link's target instead of the link.
    #[arg(default = true)]
    follow_symlinks: bool,
) -> Result<Value> {
    let found = Subject {
        path: path.clone(),
        follow_symlinks,
    }
    .metadata()?;
    let path = absolute(&path)?;
    let mut stats = json!({
        "inode": found.inode, "uid": found.uid, "gid": found.gid,
        "group": name_or_number(found.group, found.gid), "user": name_or_number(found.user, found.uid),
        "atime": found.accessed, "mtime": found.modified, "ctime": found.changed,
        "size": found.size, "mode": Mode(found.mode),
    });
    if let Some(algorithm) = hash_type {
        stats["sum"] = file::open(&path)?.hash(algorithm)?.into();
    }
    stats["type"] = describe(found.kind).0.into();
    stats["target"] = if follow_symlinks {
        file::resolve(&path)?
    } else {
        path::normalize(&path)
    }
    .into();
    Ok(stats)
}

/// The name of the owner, or its number if it has none.
#[function(needs(STAT))]
fn get_user(args: Subject) -> Result<Value> {
    args.metadata()
        .map(|found| name_or_number(found.user, found.uid))
}

/// The name of the group, or its number if it has none.
#[function(needs(STAT))]
fn get_group(args: Subject) -> Result<Value> {
    args.metadata()
        .map(|found| name_or_number(found.group, found.gid))
}

/// The number of the owner.
#[function(needs(STAT))]
fn get_uid(args: Subject) -> Result<u32> {
    Ok(args.metadata()?.uid)
}

/// The number of the group.
#[function(needs(STAT))]
fn get_gid(args: Subject) -> Result<u32> {
    Ok(args.metadata()?.gid)
}

/// The mode, such as `'0644'`.
#[function(needs(STAT))]
fn get_mode(args: Subject) -> Result<Mode> {
    Ok(Mode(args.metadata()?.mode))
}

/// The size and use of the file system that holds a path.
#[function(needs(STAT))]
fn statvfs(args: Place) -> Result<Value> {
    let found = file::statvfs(&absolute(&args.path)?)?;
    Ok(json!({
        "f_bavail": found.bavail,
        "f_bfree": found.bfree,
        "f_blocks": found.blocks,
        "f_bsize": found.bsize,
        "f_favail": found.favail,
        "f_ffree": found.ffree,
        "f_files": found.files,
        "f_flag": found.flag,
        "f_frsize": found.frsize,
        "f_namemax": found.namemax,
    }))
}
