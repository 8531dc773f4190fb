//! Where each member goes, checked before anything is written.
//!
//! Nothing is written through a link, so a link may lead anywhere. A member below a link that stays
//! within the archive gets the path that the link leads to.

use std::collections::{BTreeMap, BTreeSet};

use saltern_sdk::{Result, bail, context, path};

use crate::format::{Archive, Kind, Member};
use crate::options::Options;
use crate::transform::Transform;

/// Unless the state or `saltern_limits` says otherwise, an archive may expand this many times, or to [`LEAST_MAX_SIZE`].
const MAX_RATIO: u64 = 200;
const LEAST_MAX_SIZE: u64 = 256 << 20;
const MAX_ENTRIES: u64 = 200_000;

/// How many links a path may lead through, as in Linux.
const MAX_LINKS: usize = 40;

/// How far an archive may expand.
pub struct Limits {
    /// In bytes.
    size: u64,
    /// In members.
    entries: u64,
}

impl Limits {
    /// A call's own, or else the minion's, or else the usual ones. Needs `option("saltern_limits")`.
    pub fn of(archive: &Archive, size: Option<u64>, entries: Option<u64>) -> Result<Self> {
        let usual_size = archive.size().saturating_mul(MAX_RATIO).max(LEAST_MAX_SIZE);
        let set = context::option("saltern_limits")?.unwrap_or_default();
        Ok(Self {
            size: size.or(set["archive_size"].as_u64()).unwrap_or(usual_size),
            entries: entries
                .or(set["archive_entries"].as_u64())
                .unwrap_or(MAX_ENTRIES),
        })
    }
}

/// The members that are unpacked.
#[derive(Default)]
pub struct Layout {
    /// What is at each relative path in the end, with the folders that the archive only implies.
    pub kinds: BTreeMap<String, Kind>,
    /// For each member in turn that is not left out: its relative path, which is `.` for the folder
    /// itself, and its kind. A hard link's target is a relative path too.
    pub places: Vec<Option<(String, Kind)>>,
    /// Their names, as the archive has them.
    pub names: Vec<String>,
    /// The first part of each name, with `/` after a folder's. A leading `.` counts, as in Salt.
    tops: BTreeSet<String>,
    size: u64,
}

/// What the options make of a name in the archive, if they leave anything of it.
fn renamed(name: &str, options: &Options) -> Result<Option<String>> {
    // Some services start a zip archive with its root.
    if name == "/" {
        return Ok(None);
    }
    let new = transformed(name, options.transforms.iter())?;
    if new.starts_with('/') || new.split('/').any(|part| part == "..") {
        bail!("The archive's entry {name:?} points outside its folder. Nothing was extracted.");
    }
    let rest = match options.flatten {
        true => Some(path::basename(&new)),
        false => (0..options.strip).try_fold(&*new, |rest, _| {
            Some(rest.split_once('/')?.1.trim_start_matches('/'))
        }),
    };
    Ok(rest.filter(|rest| !rest.is_empty()).map(str::to_owned))
}

/// tar transforms a folder's name without its last `/`.
fn transformed<'a>(
    name: &str,
    mut transforms: impl Iterator<Item = &'a Transform>,
) -> Result<String> {
    let bare = name.trim_end_matches('/');
    let new = transforms.try_fold(bare.to_owned(), |name, transform| transform.apply(&name))?;
    Ok(if new.is_empty() {
        new
    } else {
        new + &name[bare.len()..]
    })
}

impl Layout {
    /// Reads all of an archive's headers. `is_due` guesses by the first top-level entry whether it will be
    /// unpacked, so that what is decompressed now is worth keeping.
    pub fn of(
        archive: &Archive,
        options: &Options,
        limits: &Limits,
        is_due: impl FnOnce(&str) -> Result<bool>,
    ) -> Result<Self> {
        let (mut layout, mut is_due) = (Self::default(), Some(is_due));
        archive.is_revisited.set(true);
        let mut unmatched = Vec::from_iter(&options.selected);
        archive.visit(&mut |member, _| {
            layout.count(&member, limits)?;
            let name = path::normalize(&member.name);
            unmatched.retain(|wanted| !options.selects(wanted, &name));
            let place = match options.takes(&name) {
                true => layout.add(member.name, member.kind, options)?,
                false => None,
            };
            layout.places.push(place);
            if let Some(is_due) = is_due.take_if(|_| !layout.kinds.is_empty()) {
                let top = layout.top_level().next().unwrap_or_default();
                archive.is_revisited.set(is_due(top)?);
            }
            Ok(())
        })?;
        if let Some(wanted) = unmatched.first() {
            bail!("{wanted}: Not found in archive. Nothing was extracted.");
        }
        if layout.kinds.is_empty() {
            bail!("The archive has nothing to extract");
        }
        Ok(layout)
    }

    /// Counts a member against the limits. Those that are left out count too: they are decompressed.
    fn count(&mut self, member: &Member, limits: &Limits) -> Result<()> {
        self.size = self.size.saturating_add(member.size);
        if self.size > limits.size {
            bail!(
                "The archive expands to more than {} bytes. If that is right, raise the state's max_size, or the limit archive_size.",
                limits.size
            );
        }
        if (self.places.len() + 1).max(self.kinds.len()) as u64 > limits.entries {
            bail!(
                "The archive has more than {} entries. If that is right, raise the state's max_entries, or the limit archive_entries.",
                limits.entries
            );
        }
        Ok(())
    }

    /// Adds a member, which replaces an earlier one of its name. Gives its place, unless it needs none.
    fn add(
        &mut self,
        name: String,
        kind: Kind,
        options: &Options,
    ) -> Result<Option<(String, Kind)>> {
        let Some(rest) = renamed(&name, options)? else {
            return Ok(None);
        };
        let relative = self.past_links(&rest)?;
        let kind = match kind {
            Kind::Hardlink(target) => {
                let original = renamed(&target, options)?
                    .map(|it| self.past_links(&it))
                    .transpose()?;
                match original.and_then(|original| self.kinds.get_key_value(&original)) {
                    // That is how tar stores a file which it is given twice.
                    Some((original, _)) if *original == relative => return Ok(None),
                    Some((original, Kind::File | Kind::Hardlink(_))) => {
                        Kind::Hardlink(original.clone())
                    }
                    Some((_, link @ Kind::Symlink(_))) => link.clone(),
                    _ => bail!(
                        "The archive's entry {name:?} is a hard link to {target:?}, which is not one of the files before it"
                    ),
                }
            }
            Kind::Symlink(target) if !options.transforms.is_empty() => {
                let transforms = options.transforms.iter().filter(|it| it.is_for_links());
                Kind::Symlink(transformed(&target, transforms)?)
            }
            Kind::Special => bail!(
                "The archive's entry {name:?} is not supported: it is not a file, a folder or a link. Leave it out with --exclude in 'options'."
            ),
            other => other,
        };
        let top = rest.split_inclusive('/').next().unwrap_or_default();
        match kind {
            Kind::Folder if !top.ends_with('/') => _ = self.tops.insert(format!("{top}/")),
            Kind::Symlink(_) if !top.ends_with('/') => {}
            _ => _ = self.tops.insert(top.to_owned()),
        }

        let folders = path::ancestors(&relative).map(|folder| (folder, &Kind::Folder));
        for (path, kind) in folders.chain([(&*relative, &kind)]) {
            let known = match path {
                "." => Some(Kind::Folder),
                _ => self.kinds.insert(path.to_owned(), kind.clone()),
            };
            if known.is_some_and(|known| (known == Kind::Folder) != (*kind == Kind::Folder)) {
                bail!("The archive has {path:?} as two different things. Nothing was extracted.");
            }
        }
        self.names.push(name);
        Ok(Some((relative, kind)))
    }

    /// The relative path of `name`, whose folders may be links of the archive's that lead further down.
    fn past_links(&self, name: &str) -> Result<String> {
        let mut relative = path::normalize(name);
        for _ in 0..MAX_LINKS {
            let link =
                path::ancestors(&relative).find_map(|folder| match self.kinds.get(folder)? {
                    Kind::Symlink(target) => Some((folder, target)),
                    _ => None,
                });
            relative = match link {
                None => return Ok(relative),
                Some((_, target))
                    if target.starts_with('/') || target.split('/').any(|part| part == "..") =>
                {
                    break;
                }
                Some((link, target)) => path::normalize(
                    &(path::join(path::dirname(link), target) + &relative[link.len()..]),
                ),
            };
        }
        bail!(
            "The archive's entry {name:?} points outside its folder, through a link. Nothing was extracted."
        )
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
            layout.add((*name).into(), kind.clone(), &Options::default())?;
        }
        Ok(layout)
    }

    fn link(target: &str) -> Kind {
        Kind::Symlink(target.into())
    }

    #[test]
    fn a_link_may_lead_anywhere_and_is_never_written_through() {
        let members = [
            ("./a/b/f", Kind::File),
            ("./a/out", link("/etc")),
            ("./a/in", link("b")),
            ("./a/in/h", Kind::Hardlink("./a/b/f".into())),
        ];
        let layout = lay_out(&members).unwrap();
        assert_eq!(
            Vec::from_iter(layout.kinds.keys()),
            ["a", "a/b", "a/b/f", "a/b/h", "a/in", "a/out"]
        );
        assert!(layout.has_single_top());
    }

    #[test]
    fn nothing_may_land_outside() {
        let archives: [&[(&str, Kind)]; 8] = [
            &[("a/../../f", Kind::File)],
            &[("/f", Kind::File)],
            &[("l", link("..")), ("l/f", Kind::File)],
            &[("l", link("/etc")), ("l/f", Kind::File)],
            &[("l", link("/etc")), ("l", Kind::Folder)],
            &[("l", link("l")), ("l/f", Kind::File)],
            &[
                ("l", link("/etc")),
                ("h", Kind::Hardlink("l/passwd".into())),
            ],
            &[("h", Kind::Hardlink("../f".into()))],
        ];
        for members in archives {
            assert!(lay_out(members).is_err(), "{members:?}");
        }
    }
}
