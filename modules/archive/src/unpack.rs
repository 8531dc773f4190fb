//! Writing the members.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use saltern_sdk::content::Builder;
use saltern_sdk::file::{self, Attributes, Batch, WriteOptions, Writing};
use saltern_sdk::replace::{self, Item};
use saltern_sdk::{Content, Error, Mode, Result, bail, path};

use crate::format::{Archive, CHUNK, Kind, Member, damaged};
use crate::layout::Layout;
use crate::options::{Keep, Options};

/// Passes a member's bytes to `sink`, and fails unless they are as many as the archive said.
pub fn pour(
    member: &Member,
    reader: &mut dyn Read,
    mut sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut left = member.size;
    let mut chunk = Vec::with_capacity(left.min(CHUNK as u64) as usize);
    loop {
        chunk.clear();
        let length = (&mut *reader)
            .take(CHUNK as u64)
            .read_to_end(&mut chunk)
            .map_err(damaged)?;
        match left.checked_sub(length as u64) {
            Some(0) if length == 0 => return Ok(()),
            Some(rest) if length > 0 => left = rest,
            _ => bail!(
                "Cannot read the archive: {:?} is not as long as it says",
                member.name
            ),
        }
        sink(&chunk)?;
    }
}

/// A member's bytes, on the host.
fn content_of(member: &Member, reader: &mut dyn Read) -> Result<Content> {
    let builder = Builder::new();
    pour(member, reader, |chunk| builder.write(chunk))?;
    Builder::finish(builder)
}

/// The numbers of the names that an archive has for owners. The system is asked once for each.
#[derive(Default)]
struct Accounts {
    users: BTreeMap<String, Option<u32>>,
    groups: BTreeMap<String, Option<u32>>,
}

impl Accounts {
    fn user(&mut self, name: &str) -> Option<u32> {
        let find = || Some(file::find_user(name)?.uid);
        *self.users.entry(name.into()).or_insert_with(find)
    }

    fn group(&mut self, name: &str) -> Option<u32> {
        let find = || Some(file::find_group(name)?.gid);
        *self.groups.entry(name.into()).or_insert_with(find)
    }
}

/// Where and as whom an archive is unpacked.
pub struct Unpacker<'a> {
    /// The folder.
    pub root: &'a str,
    /// The owner that the state asks for.
    pub owner: &'a Attributes,
    /// Where that owner applies.
    pub owned: &'a str,
    /// Whether the archive's owners apply elsewhere.
    pub same_owner: bool,
    /// Whether the archive's modes apply.
    pub same_mode: bool,
    pub options: &'a Options,
}

impl Unpacker<'_> {
    /// Judges the path, mode and owner of each member that `layout` lists.
    pub fn plan(&self, archive: &Archive, layout: &Layout) -> Result<()> {
        let (empty, root) = (Content::from_bytes(&[])?, file::resolve(self.root)?);
        let (mut places, mut accounts) = (layout.places.iter(), Accounts::default());
        archive.visit(&mut |member, _| {
            let Some((relative, kind)) = places
                .next()
                .and_then(Option::as_ref)
                .filter(|(it, _)| it != ".")
            else {
                return Ok(());
            };
            let mut attributes =
                self.attributes(&member, &path::join(self.root, relative), &mut accounts);
            let item = match kind {
                Kind::Folder => Item::Directory,
                Kind::Symlink(_) | Kind::Hardlink(_) => Item::Symlink,
                Kind::File | Kind::Special => {
                    // A mode that is refused is narrowed.
                    attributes.mode = attributes.mode.map(|mode| mode & 0o700);
                    Item::File(&empty)
                }
            };
            let (top, rest) = relative.split_once('/').unwrap_or((relative, ""));
            replace::plan_new(&path::join(&root, top), rest, &item, &attributes)
        })
    }

    /// Unpacks what `layout` lists, and returns warnings.
    pub fn unpack(&self, archive: &Archive, layout: &Layout) -> Result<Vec<String>> {
        let user = Attributes {
            group: None,
            ..self.owner.clone()
        };
        // As a parent, the folder stays after a failure if another state has put something in it.
        let mut made =
            BTreeSet::from_iter(file::make_parents(&path::join(self.root, "any"), &user)?);
        let (mut folders, mut warnings) = (BTreeMap::new(), Vec::new());
        let (root, mut places) = (file::resolve(self.root)?, layout.places.iter());
        let (mut batch, mut accounts) = (Batch::default(), Accounts::default());
        archive.visit(&mut |member, reader| {
            let Some((relative, kind)) = places.next().and_then(Option::as_ref) else {
                return Ok(());
            };
            let [path, resolved] =
                [self.root, &root].map(|root| path::normalize(&path::join(root, relative)));
            let attributes = self.attributes(&member, &path, &mut accounts);
            if batch.is_full() || batch.has(&path) || matches!(kind, Kind::Hardlink(_)) {
                warnings.extend(write(&mut batch)?);
            }
            let modified = member.modified.filter(|_| !self.options.touch);
            if relative != "." && !folders.contains_key(path::dirname(&path)) {
                made.extend(file::make_parents(
                    &path,
                    &self.owner_at(path::dirname(&path)),
                )?);
            }
            match kind {
                Kind::Folder => {
                    let is_missing = !file::is_directory(&path)?;
                    if is_missing {
                        // Its own mode may shut us out, so it gets that last.
                        file::make_directory(
                            &path,
                            &attributes.with_mode(attributes.mode.map(|_| 0o700)),
                        )?;
                        made.insert(resolved.clone());
                    }
                    // One that was there, such as `/tmp` or `/usr`, is not the archive's to change.
                    let is_new = made.contains(&resolved) || made.contains(&path);
                    folders.insert(path, is_new.then_some((attributes, modified)));
                }
                _ if self.keeps(&path, &member)? => {}
                Kind::Special => {}
                Kind::Symlink(target) => file::symlink(&path, target, &attributes.with_mode(None))?,
                Kind::Hardlink(target) => file::hardlink(&path, &path::join(self.root, target))?,
                Kind::File => batch.push(Writing {
                    path,
                    content: content_of(&member, reader)?,
                    options: WriteOptions {
                        attributes,
                        follow: false,
                        ..WriteOptions::default()
                    },
                    modified,
                }),
            }
            Ok(())
        })?;
        warnings.extend(write(&mut batch)?);
        for (path, new) in folders.iter().rev() {
            if let Some((attributes, modified)) = new {
                set_time(path, *modified)?;
                file::set_attributes(path, attributes, true)?;
            }
        }
        Ok(warnings)
    }

    /// Whether what is at `path` stays in the place of `member`.
    fn keeps(&self, path: &str, member: &Member) -> Result<bool> {
        Ok(match self.options.keep {
            Keep::None => false,
            Keep::Newer => file::stat(path, false)?
                .is_some_and(|found| Some(found.modified) >= member.modified),
            Keep::All => file::kind(path, false)?.is_some(),
        })
    }

    fn owner_at(&self, path: &str) -> Attributes {
        path::below(path, self.owned).map_or(Attributes::UNCHANGED, |_| self.owner.clone())
    }

    fn attributes(&self, member: &Member, path: &str, accounts: &mut Accounts) -> Attributes {
        let Attributes {
            mut user,
            mut group,
            ..
        } = self.owner_at(path);
        if let Some([(user_name, uid), (group_name, gid)]) =
            member.owner.as_ref().filter(|_| self.same_owner)
        {
            let number = |known: Option<u32>, stored: u64| {
                let known = known.filter(|_| !self.options.numeric_owner);
                Some(known.map_or(stored, u64::from).to_string())
            };
            user = user.or_else(|| number(accounts.user(user_name), *uid));
            group = group.or_else(|| number(accounts.group(group_name), *gid));
        }
        Attributes {
            mode: member.mode.filter(|_| self.same_mode),
            user,
            group,
        }
    }
}

fn set_time(path: &str, modified: Option<f64>) -> Result<()> {
    modified.map_or(Ok(()), |time| file::set_times(path, Some(time), Some(time)))
}

/// Writes the files that wait, and returns warnings.
fn write(batch: &mut Batch) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for (file, written) in batch.write()? {
        match (written, file.options.attributes.mode) {
            (Err(Error::Denied(_)), Some(mode)) if mode & !0o700 != 0 => {
                warnings.push(write_narrowed(file, mode)?);
            }
            (written, _) => _ = written?,
        }
    }
    Ok(warnings)
}

/// The state's author did not choose a member's `mode`, so one that a rule refuses is narrowed, with a warning.
fn write_narrowed(mut file: Writing, mode: u32) -> Result<String> {
    file.options.attributes.mode = Some(mode & 0o700);
    let narrowed = file::write(&file.path, &file.content, &file.options)?;
    set_time(&file.path, file.modified)?;
    Ok(format!(
        "{} got mode {} instead of the archive's {}: the policy does not allow that one.",
        file.path,
        Mode(narrowed),
        Mode(mode)
    ))
}
