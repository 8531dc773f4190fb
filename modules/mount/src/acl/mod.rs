//! The `acl` module. Its edits are those of `setfacl`.

pub mod functions;
pub mod states;

use saltern_sdk::file::{self, Acl, AclSubject, Kind};
use saltern_sdk::{Arg, Result, Value, bail, context};

type Entries = Vec<(AclSubject, u8)>;

/// `user`, `group`, `mask` or `other`, which `default:` or `d:` may precede.
pub struct AclType {
    text: String,
    is_default: bool,
    letter: char,
}

impl Arg for AclType {
    const TYPE: &'static str = "string";

    fn from_value(value: Value) -> Result<Self> {
        let text = String::from_value(value)?;
        let rest = ["default:", "d:"]
            .iter()
            .find_map(|it| text.strip_prefix(it));
        let letter = match rest.unwrap_or(&text) {
            "user" | "u" => 'u',
            "group" | "g" => 'g',
            "mask" | "m" => 'm',
            "other" | "o" => 'o',
            _ => bail!(
                "ACL Type does not exist: use user, group, mask or other, with or without 'default:'"
            ),
        };
        Ok(Self {
            is_default: rest.is_some(),
            letter,
            text,
        })
    }
}

impl AclType {
    /// Whom `name` stands for, if there is such a user or group. An empty one is the file's own.
    fn subject(&self, name: &str) -> Option<AclSubject> {
        let number = || name.parse().ok();
        match (self.letter, name) {
            ('m', _) => Some(AclSubject::Mask),
            ('o', _) => Some(AclSubject::Other),
            ('u', "") => Some(AclSubject::Owner),
            ('u', _) => {
                (file::find_user(name).map(|it| it.uid).or_else(number)).map(AclSubject::User)
            }
            (_, "") => Some(AclSubject::OwningGroup),
            _ => (file::find_group(name).map(|it| it.gid).or_else(number)).map(AclSubject::Group),
        }
    }

    fn existing(&self, name: &str) -> Result<AclSubject> {
        let noun = if self.letter == 'u' { "user" } else { "group" };
        self.subject(name)
            .ok_or_else(|| format!("There is no {noun} {name}").into())
    }
}

/// Permissions such as `rw-` or `6`. `X` is `x` for folders, and for files that someone may run.
pub struct Permissions {
    text: String,
    bits: u8,
}

impl Arg for Permissions {
    const TYPE: &'static str = "string";

    fn from_value(value: Value) -> Result<Self> {
        let text = String::from_value(value)?;
        let mut bits = 0;
        for c in text.chars() {
            bits |= match c {
                'r' => 4,
                'w' => 2,
                'x' => 1,
                'X' | '-' => 0,
                '0'..='7' if text.len() == 1 => c as u8 - b'0',
                _ => bail!("expected letters of 'rwxX-' or one digit, not '{text}'"),
            };
        }
        Ok(Self { text, bits })
    }
}

fn is_same(one: AclSubject, other: AclSubject) -> bool {
    use AclSubject::{Group, User};
    match (one, other) {
        (User(one), User(other)) | (Group(one), Group(other)) => one == other,
        _ => std::mem::discriminant(&one) == std::mem::discriminant(&other),
    }
}

fn is_base(subject: AclSubject) -> bool {
    matches!(
        subject,
        AclSubject::Owner | AclSubject::OwningGroup | AclSubject::Other
    )
}

fn is_masked(subject: AclSubject) -> bool {
    matches!(
        subject,
        AclSubject::User(_) | AclSubject::OwningGroup | AclSubject::Group(_)
    )
}

fn listed(entries: &Entries, subject: AclSubject) -> Option<u8> {
    entries
        .iter()
        .find(|it| is_same(it.0, subject))
        .map(|it| it.1)
}

/// What `subject`'s entry gives once the mask is applied.
fn effective(entries: &Entries, subject: AclSubject) -> Option<u8> {
    let mask = listed(entries, AclSubject::Mask).filter(|_| is_masked(subject));
    Some(listed(entries, subject)? & mask.unwrap_or(7))
}

fn put(entries: &mut Entries, subject: AclSubject, bits: u8) {
    entries.retain(|it| !is_same(it.0, subject));
    entries.push((subject, bits));
}

/// Makes the mask let through all that the entries give.
fn fit_mask(entries: &mut Entries) {
    if entries.iter().any(|it| !is_base(it.0)) {
        let masked = entries.iter().filter(|it| is_masked(it.0));
        let mask = masked.fold(0, |all, it| all | it.1);
        put(entries, AclSubject::Mask, mask);
    }
}

/// A file or folder, and its ACLs as they are to be.
struct Item {
    path: String,
    is_folder: bool,
    /// Only a link that was named is followed.
    follow: bool,
    acl: Acl,
}

impl Item {
    /// Calls `visit` with `path`, and with `recurse` for all below it but links.
    fn each(path: &str, recurse: bool, mut visit: impl FnMut(Self) -> Result<()>) -> Result<()> {
        let Some(kind) = file::kind(path, true)? else {
            bail!("{path} does not exist");
        };
        let mut all = vec![(path.to_owned(), kind)];
        if recurse && kind == Kind::Directory {
            all.extend(
                file::walk(path, None)?
                    .into_iter()
                    .filter(|it| it.1 != Kind::Symlink),
            );
        }
        for (at, (path, kind)) in all.into_iter().enumerate() {
            let (follow, is_folder) = (at == 0, kind == Kind::Directory);
            match file::get_acl(&path, follow) {
                // Another program may remove a file meanwhile.
                Err(saltern_sdk::Error::NotFound(_)) if !follow => {}
                acl => visit(Self {
                    acl: acl?,
                    path,
                    is_folder,
                    follow,
                })?,
            }
        }
        Ok(())
    }

    fn entries(&self, kind: &AclType) -> &Entries {
        if kind.is_default {
            &self.acl.default
        } else {
            &self.acl.access
        }
    }

    fn entries_mut(&mut self, kind: &AclType) -> &mut Entries {
        if kind.is_default {
            &mut self.acl.default
        } else {
            &mut self.acl.access
        }
    }

    /// Whether it can have an entry of `kind`. It is an error if it cannot, and was named alone.
    fn takes(&self, kind: &AclType) -> Result<bool> {
        if kind.is_default && !self.is_folder && self.follow {
            bail!(
                "{} is no folder, and so cannot have a default ACL",
                self.path
            );
        }
        Ok(self.is_folder || !kind.is_default)
    }

    fn bits(&self, permissions: &Permissions) -> u8 {
        let is_runnable = self.is_folder || self.acl.access.iter().any(|it| it.1 & 1 != 0);
        permissions.bits | u8::from(is_runnable && permissions.text.contains('X'))
    }

    fn set(&mut self, kind: &AclType, subject: AclSubject, permissions: &Permissions) {
        if kind.is_default && self.acl.default.is_empty() {
            self.acl.default = self
                .acl
                .access
                .iter()
                .copied()
                .filter(|it| is_base(it.0))
                .collect();
        }
        let bits = self.bits(permissions);
        let entries = self.entries_mut(kind);
        put(entries, subject, bits);
        if !matches!(subject, AclSubject::Mask) {
            fit_mask(entries);
        }
    }

    /// Removes an entry, and says whether it was there. Nobody else gains by that.
    fn remove(&mut self, kind: &AclType, subject: AclSubject) -> Result<bool> {
        if is_base(subject) {
            bail!("Every ACL has that entry: name a user or a group to remove");
        }
        let entries = self.entries_mut(kind);
        let (before, mask) = (entries.len(), listed(entries, AclSubject::Mask));
        entries.retain(|it| !is_same(it.0, subject));
        let was_there = entries.len() < before;
        fit_mask(entries);
        if let Some((old, new)) = mask.zip(listed(entries, AclSubject::Mask)) {
            put(entries, AclSubject::Mask, old & new);
        }
        Ok(was_there)
    }

    /// Leaves only the mode.
    fn wipe(&mut self) {
        let access = &self.acl.access;
        let base = access.iter().filter(|it| is_base(it.0));
        self.acl.access = base
            .map(|it| (it.0, effective(access, it.0).unwrap_or(0)))
            .collect();
        self.acl.default.clear();
    }
}

/// Gives each item its ACLs, once the policy is known to allow all of that. A dry run stops there.
fn save(items: &[Item]) -> Result<()> {
    items
        .iter()
        .try_for_each(|it| file::plan_acl(&it.path, &it.acl, it.follow))?;
    if context::is_test() {
        return Ok(());
    }
    items
        .iter()
        .try_for_each(|it| file::set_acl(&it.path, &it.acl, it.follow))
}
