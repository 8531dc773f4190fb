//! What a run left on disk.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::record::Facts;
use crate::support::{Debian, Result, digest};

/// Longer text is compared by its digest.
const LONGEST_TEXT: usize = 256 * 1024;

/// What running apt, Python or anything else leaves in a root. `paths` can ask for it after all.
const NOISE: &[&str] = &[
    "/etc/ld.so.cache",
    "/root/.cache",
    "/run",
    "/tmp",
    "/var/cache",
    "/var/lib/apt/lists",
    "/var/lib/dpkg/info",
    "/var/lib/dpkg/status-old",
    "/var/log",
];

/// The facts of everything below `folder`. `name` is given each relative path, and says what to
/// call it, or to leave it and all below it out.
pub fn snapshot(
    folder: &Path,
    name: &dyn Fn(&Path) -> Option<PathBuf>,
) -> Result<BTreeMap<String, Facts>> {
    let mut files = BTreeMap::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(parent) = pending.pop() {
        for entry in fs::read_dir(parent)? {
            let entry = entry?;
            let path = entry.path();
            if let Some(name) = name(path.strip_prefix(folder)?) {
                files.insert(name.display().to_string(), facts(&path)?);
                pending.extend(entry.file_type()?.is_dir().then_some(path));
            }
        }
    }
    Ok(files)
}

/// What differs in `root` from when it started: below `paths`, or without any, everywhere.
pub fn changed(root: &Debian, paths: &[String]) -> Result<BTreeMap<String, Facts>> {
    let wanted = |path: &Path| paths.iter().any(|wanted| path.starts_with(wanted));
    let files = snapshot(&root.changes(), &|path| {
        let path = Path::new("/").join(path);
        let noise = NOISE.iter().any(|noise| path == **noise) || path.ends_with("__pycache__");
        let on_the_way = paths.iter().any(|to| Path::new(to).starts_with(&path));
        (on_the_way || wanted(&path) || paths.is_empty() && !noise).then_some(path)
    })?;
    let mut changed = BTreeMap::new();
    for (name, now) in files {
        let path = Path::new(&name);
        let before = root.original(path).map(|path| facts(&path)).transpose()?;
        if (paths.is_empty() || wanted(path)) && before.as_ref() != Some(&now) {
            changed.insert(name, now);
        }
    }
    Ok(changed)
}

fn facts(path: &Path) -> Result<Facts> {
    let metadata = path.symlink_metadata()?;
    let kind = metadata.file_type();
    let mut facts = Facts::new();
    let mut note = |aspect: &str, value: String| facts.insert(aspect.into(), value);
    if kind.is_char_device() && metadata.rdev() == 0 {
        note("kind", "removed".into());
        return Ok(facts);
    }
    note("owner", format!("{}:{}", metadata.uid(), metadata.gid()));
    note("mode", format!("{:04o}", metadata.mode() & 0o7777));
    if kind.is_symlink() {
        note("kind", format!("link to {}", path.read_link()?.display()));
    } else if kind.is_file() {
        note("kind", "file".into());
        note("links", metadata.nlink().to_string());
        let contents = match String::from_utf8(fs::read(path)?) {
            Ok(text) if text.len() <= LONGEST_TEXT => text,
            Ok(text) => format!("sha256:{}", digest(text)),
            Err(binary) => format!("sha256:{}", digest(binary.as_bytes())),
        };
        note("contents", contents);
    } else if kind.is_dir() {
        note("kind", "folder".into());
    } else {
        note("kind", format!("type {:o}", metadata.mode() >> 12));
    }
    Ok(facts)
}
