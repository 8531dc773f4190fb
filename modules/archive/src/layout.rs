//! Where each member goes, checked before anything is written.

use std::collections::{BTreeMap, BTreeSet};

use saltern_sdk::regex::glob_matches;
use saltern_sdk::{Result, bail, path};

use crate::format::{Kind, Member};
use crate::options::Options;

/// How far an archive may expand.
pub struct Limits {
    /// In bytes.
    pub size: u64,
    /// In members.
    pub entries: u64,
}

/// The members that are unpacked.
#[derive(Default)]
pub struct Layout {
    /// What is at each relative path, with the folders that the archive only implies.
    pub kinds: BTreeMap<String, Kind>,
    /// Their names, as the archive has them.
    pub names: Vec<String>,
    /// The first part of each name, with `/` after a folder's. A leading `.` counts, as in Salt.
    tops: BTreeSet<String>,
    size: u64,
    entries: usize,
}

/// A name in the archive without its first `strip` parts, if any are left.
fn stripped(name: &str, strip: usize) -> Option<&str> {
    name.splitn(strip.saturating_add(1), '/')
        .nth(strip)
        .filter(|rest| !rest.is_empty())
}

/// The relative path of a name in the archive, which is `.` for the folder itself.
pub fn place(name: &str, strip: usize) -> Result<Option<String>> {
    if name.starts_with('/') || name.split('/').any(|part| part == "..") {
        bail!("The archive's entry {name:?} points outside its folder. Nothing was extracted.");
    }
    Ok(stripped(name, strip).map(|rest| path::normalize(rest.trim_start_matches('/'))))
}

/// Where `member` goes, unless the options leave it out.
pub fn destination(member: &Member, options: &Options) -> Result<Option<String>> {
    let name = path::normalize(&member.name);
    let is_selected = options
        .selected
        .iter()
        .any(|wanted| path::below(&name, &path::normalize(wanted)).is_some());
    // As in tar, a glob may match from the start of any part, and takes all below what it matches.
    let is_excluded = |glob: &String| {
        let globs = ["{}", "{}/*", "*/{}", "*/{}/*"]
            .map(|form| form.replace("{}", glob.trim_start_matches("./")));
        globs.iter().any(|glob| glob_matches(glob, &name))
    };
    let is_wanted =
        (is_selected || options.selected.is_empty()) && !options.excluded.iter().any(is_excluded);
    Ok(place(&member.name, options.strip)?.filter(|_| is_wanted))
}

impl Layout {
    /// Counts a member against the limits. Those that are left out count too: they are decompressed.
    pub fn count(&mut self, member: &Member, limits: &Limits) -> Result<()> {
        self.size = self.size.saturating_add(member.size);
        self.entries += 1;
        if self.size > limits.size {
            bail!(
                "The archive expands to more than {} bytes. If that is right, raise the state's max_size, or the limit archive_size.",
                limits.size
            );
        }
        if self.entries.max(self.kinds.len()) as u64 > limits.entries {
            bail!(
                "The archive has more than {} entries. If that is right, raise the state's max_entries, or the limit archive_entries.",
                limits.entries
            );
        }
        Ok(())
    }

    /// Adds a member that goes to `relative`.
    pub fn add(&mut self, member: Member, relative: String, strip: usize) -> Result<()> {
        let Member { name, kind, .. } = member;
        if let Kind::Hardlink(target) = &kind {
            let original = place(target, strip)?.and_then(|target| self.kinds.get(&target));
            if original != Some(&Kind::File) {
                bail!(
                    "The archive's entry {name:?} is a hard link to {target:?}, which is not one of the files before it"
                );
            }
        }
        let rest = stripped(&name, strip).unwrap_or_default();
        let top = rest.split_inclusive('/').next().unwrap_or_default();
        match kind {
            Kind::Folder if !top.ends_with('/') => _ = self.tops.insert(format!("{top}/")),
            Kind::Symlink(_) if !top.ends_with('/') => {}
            _ => _ = self.tops.insert(top.to_owned()),
        }

        let folders = path::ancestors(&relative).map(|folder| (folder.to_owned(), Kind::Folder));
        for (path, kind) in folders.chain([(relative.clone(), kind)]) {
            let known = if path == "." {
                &Kind::Folder
            } else {
                &*self.kinds.entry(path.clone()).or_insert(kind.clone())
            };
            if *known != kind {
                bail!("The archive has {path:?} as two different things. Nothing was extracted.");
            }
        }
        self.names.push(name);
        Ok(())
    }

    /// Fails if a symbolic link leads out of the folder, by itself or through others.
    pub fn check_links(&self) -> Result<()> {
        for (relative, kind) in &self.kinds {
            if let Kind::Symlink(target) = kind
                && !self.stays_inside(path::dirname(relative), target)
            {
                bail!(
                    "The archive's link {relative:?} points outside its folder, to {target:?}. Nothing was extracted."
                );
            }
        }
        Ok(())
    }

    fn stays_inside(&self, folder: &str, target: &str) -> bool {
        let mut at = Vec::from_iter(folder.split_terminator('/'));
        let mut past_link = false;
        for part in target.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if part != ".." {
                at.push(part);
                past_link |= matches!(self.kinds.get(&at.join("/")), Some(Kind::Symlink(_)));
            // Past another link, the text no longer says how deep we are.
            } else if past_link || at.pop().is_none() {
                return false;
            }
        }
        !target.starts_with('/')
    }

    /// Whether all lies in one folder.
    pub fn has_single_top(&self) -> bool {
        self.tops.len() <= 1 && self.tops.iter().all(|top| top.ends_with('/'))
    }

    /// The relative paths that lie directly in the folder.
    pub fn top_level(&self) -> impl Iterator<Item = &str> {
        self.kinds
            .keys()
            .map(String::as_str)
            .filter(|relative| !relative.contains('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lay_out(members: &[(&str, Kind)]) -> Result<Layout> {
        let mut layout = Layout::default();
        for (name, kind) in members {
            let member = Member {
                name: (*name).into(),
                kind: kind.clone(),
                size: 0,
                mode: None,
                owner: None,
                modified: None,
            };
            layout.add(member, place(name, 0)?.unwrap(), 0)?;
        }
        layout.check_links().map(|()| layout)
    }

    fn link(target: &str) -> Kind {
        Kind::Symlink(target.into())
    }

    #[test]
    fn links_within_the_folder_are_kept() {
        let members = [
            ("./a/b/f", Kind::File),
            ("./a/up", link("../a/b")),
            ("./a/h", Kind::Hardlink("./a/b/f".into())),
        ];
        let layout = lay_out(&members).unwrap();
        assert_eq!(
            Vec::from_iter(layout.kinds.keys()),
            ["a", "a/b", "a/b/f", "a/h", "a/up"]
        );
        assert!(layout.has_single_top());
    }

    #[test]
    fn nothing_may_point_outside() {
        let archives: [&[(&str, Kind)]; 7] = [
            &[("a/../../f", Kind::File)],
            &[("/f", Kind::File)],
            &[("a/l", link("../../f"))],
            &[("l", link("/f"))],
            &[("here", link(".")), ("l", link("here/.."))],
            &[("l", link("a")), ("l/f", Kind::File)],
            &[("h", Kind::Hardlink("../f".into()))],
        ];
        for members in archives {
            assert!(lay_out(members).is_err(), "{members:?}");
        }
    }
}
