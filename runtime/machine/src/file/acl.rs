//! POSIX ACLs. One sets a mode, and lets in users as a chown would, so it meets the rules for both.

use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{self, OFlags, XattrFlags};
use rustix::io::Errno;
use saltern_policy::{Capability, Ceiling, Holding, Reason, Request, Site};

use super::attributes::changeable;
use super::disk::Ownership;
use super::judge::{Attributes, Proposal, Run, bars_acls, ceilings, is_member};
use super::place::Place;
use super::xattrs::{ACL, DEFAULT_ACL, XATTR_MAX};
use super::{Kind, Metadata, Permitted};
use crate::journal::{Node, Step};
use crate::policy_files::{Change, check_policy};
use crate::{Call, Result};

const VERSION: [u8; 4] = 2_u32.to_le_bytes();

/// Whom an entry is for, in the kernel's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AclSubject {
    /// The file's owner.
    Owner,
    /// The user with this number.
    User(u32),
    /// The file's group.
    OwningGroup,
    /// The group with this number.
    Group(u32),
    /// The most that named users and all groups get.
    Mask,
    /// Everyone else.
    Other,
}

/// Subjects, each with its permissions as one digit of a mode.
pub type AclEntries = Vec<(AclSubject, u8)>;

/// A file's ACLs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acl {
    /// Who may use it.
    pub access: AclEntries,
    /// What a folder's new entries inherit.
    pub default: AclEntries,
}

use AclSubject::{Group, Mask, Other, Owner, OwningGroup, User};

fn decode(bytes: &[u8]) -> AclEntries {
    let entry = |entry: &[u8]| {
        let id = u32::from_le_bytes([entry[4], entry[5], entry[6], entry[7]]);
        let subject = match entry[0] {
            0x01 => Owner,
            0x02 => User(id),
            0x04 => OwningGroup,
            0x08 => Group(id),
            0x10 => Mask,
            _ => Other,
        };
        (subject, entry[2])
    };
    bytes
        .get(4..)
        .unwrap_or_default()
        .chunks_exact(8)
        .map(entry)
        .collect()
}

fn encode(entries: &AclEntries) -> Vec<u8> {
    let mut bytes = VERSION.to_vec();
    for &(subject, permissions) in entries {
        let (tag, id) = match subject {
            Owner => (0x01, u32::MAX),
            User(id) => (0x02, id),
            OwningGroup => (0x04, u32::MAX),
            Group(id) => (0x08, id),
            Mask => (0x10, u32::MAX),
            Other => (0x20, u32::MAX),
        };
        bytes.extend([tag, 0, permissions, 0].into_iter().chain(id.to_le_bytes()));
    }
    bytes
}

fn of(entries: &AclEntries, wanted: AclSubject) -> Option<u32> {
    let found = entries.iter().find(|(subject, _)| *subject == wanted);
    found.map(|&(_, permissions)| permissions.into())
}

/// The permission bits that go with `entries`, if they are a whole ACL.
fn mode_of(entries: &AclEntries) -> Option<u32> {
    let is_sound =
        entries.is_sorted_by(|one, next| one.0 < next.0) && entries.iter().all(|it| it.1 < 8);
    let group = of(entries, OwningGroup).filter(|_| is_sound)?;
    let group = of(entries, Mask).or((entries.len() == 3).then_some(group))?;
    Some(of(entries, Owner)? << 6 | group << 3 | of(entries, Other)?)
}

/// What the mode does not show, and `new` gives beyond `old`: to whom, and all that they then have.
fn gains(old: &AclEntries, new: &AclEntries) -> Vec<(AclSubject, u32)> {
    let has = |entries, subject| of(entries, subject).unwrap_or(0) & of(entries, Mask).unwrap_or(7);
    let named = new
        .iter()
        .map(|it| it.0)
        .filter(|it| matches!(it, User(_) | Group(_)));
    let gaining = named.filter(|&subject| has(new, subject) & !has(old, subject) != 0);
    gaining
        .map(|subject| (subject, has(new, subject)))
        .collect()
}

/// Runs `act` on a path for the very thing that was found. Opening a device could set it off.
fn through<T>(place: &Place, act: impl FnOnce(&str) -> io::Result<T>) -> io::Result<T> {
    let handle = place.open(OFlags::PATH)?;
    act(&format!("/proc/self/fd/{}", handle.as_raw_fd()))
}

fn read(place: &Place) -> Result<Acl> {
    let action = "read the ACL of";
    let found = place.existing(action)?;
    if found.kind == Kind::Symlink {
        return Err(place.error(action, io::Error::other("it is a link")));
    }
    let mut bytes = vec![0; XATTR_MAX];
    let both = through(place, |path| {
        let mut get = |name| match fs::getxattr(path, name, &mut bytes[..]) {
            Err(Errno::NODATA | Errno::NOTSUP) => Ok(Vec::new()),
            length => length.map(|length| decode(&bytes[..length])),
        };
        Ok((get(ACL)?, get(DEFAULT_ACL)?))
    });
    let (mut access, default) = both.map_err(|error| place.error(action, error))?;
    if access.is_empty() {
        let digit = |(subject, shift): (_, u32)| (subject, (found.mode >> shift & 7) as u8);
        access = [(Owner, 6), (OwningGroup, 3), (Other, 0)].map(digit).into();
    }
    Ok(Acl { access, default })
}

/// A file's ACLs. Needs `stat`.
pub fn get_acl(call: &Call, path: &Path, follow: bool) -> Result<Acl> {
    read(&Place::checked(call, Capability::Stat, path, follow)?)
}

/// Judges a [`set_acl`] without doing it.
pub fn plan_acl(call: &Call, path: &Path, acl: Acl, follow: bool) -> Result<()> {
    plan(call, path, acl, follow).map(drop)
}

/// Replaces a file's ACLs. Needs `write`, and `chown` to give a named user or group more.
pub fn set_acl(call: &Call, path: &Path, acl: Acl, follow: bool) -> Result<()> {
    let Plan {
        place,
        old,
        new,
        ownership,
    } = plan(call, path, acl, follow)?;
    if old == new {
        return call.refuse_in_test(&place.request());
    }
    let action = "set the ACL of";
    let after = Node {
        ownership,
        has_new_acl: true,
        ..Node::of(place.existing(action)?)
    };
    // The journal keeps the attributes of nothing else.
    let steps = match after.kind {
        Kind::File | Kind::Directory => {
            vec![Step::set(&place, Node::in_full(&place)?, Some(after))]
        }
        _ => Vec::new(),
    };
    call.change(&place, steps, |target| {
        call.trial().adjusting(&place)?;
        let write = |path: &str| {
            let set =
                |name, entries| fs::setxattr(path, name, &encode(entries), XattrFlags::empty());
            if old.default != new.default {
                set(DEFAULT_ACL, &new.default)?;
            }
            Ok(set(ACL, &new.access)?)
        };
        through(&target, write).map_err(|error| place.error(action, error))
    })
}

struct Plan {
    place: Permitted,
    old: Acl,
    new: Acl,
    ownership: Ownership,
}

fn plan(call: &Call, path: &Path, mut new: Acl, follow: bool) -> Result<Plan> {
    let place = changeable(call, path, follow)?;
    let old = read(&place)?;
    let found = place.existing("set the ACL of")?;
    new.access.sort();
    new.default.sort();
    let may_inherit = found.kind == Kind::Directory && mode_of(&new.default).is_some();
    let Some(bits) = mode_of(&new.access).filter(|_| new.default.is_empty() || may_inherit) else {
        let cause = "an ACL names the owner, the group and others, nobody twice, and a mask if it \
            names anyone else. Only a folder has a default one";
        return Err(place.error("set the ACL of", io::Error::other(cause)));
    };
    let ownership = Ownership {
        mode: found.mode & !0o777 | bits,
        ..Ownership::of(found)
    };
    let judge = Judge {
        call,
        place: &place,
        found,
    };
    judge.access(&old.access, &new.access, ownership.mode)?;
    if old.default != new.default {
        judge.default(&old.default, &new.default)?;
    }
    check_policy(
        call,
        &[(&place.path, Change::owned(Some(found), ownership))],
    )?;
    Ok(Plan {
        place,
        old,
        new,
        ownership,
    })
}

struct Judge<'a> {
    call: &'a Call,
    place: &'a Place,
    found: &'a Metadata,
}

impl Judge<'_> {
    fn access(&self, old: &AclEntries, new: &AclEntries, mode: u32) -> Result<()> {
        let Self { call, place, found } = *self;
        let content = || place.content().map(Some);
        if call.grant().is_confined() {
            let proposal = Proposal {
                place,
                kind: found.kind,
                old: Some(found),
                attributes: &Attributes {
                    mode: Some(mode),
                    ..Attributes::default()
                },
                content: &content,
                granted: &place.path,
                run: Run::Real,
            };
            proposal.judge(call)?;
        }
        let gains = gains(old, new);
        // What was open before is none of this change's doing.
        let opened = mode & !found.mode | self.to_strangers(&gains);
        self.check(
            &gains,
            mode,
            opened,
            ceilings(call, place, found.kind, opened, &content)?,
        )
    }

    /// A default ACL takes the place of the umask, for whatever a program makes in the folder.
    fn default(&self, old: &AclEntries, new: &AclEntries) -> Result<()> {
        let path = self.place.path.join("*");
        let site = Site {
            path: &path,
            asked: &self.place.asked.join("*"),
            is_folder: false,
            private_dirs: &self.call.machine().protected().private_dirs,
        };
        let (gains, mode) = (gains(old, new), mode_of(new).unwrap_or(0) & 0o666);
        let judged = if self.call.grant().is_confined() {
            0o066
        } else {
            0o022
        };
        let opened =
            mode & judged & !mode_of(old).unwrap_or(0) | self.to_strangers(&gains) & judged;
        self.check(
            &gains,
            mode,
            opened,
            self.call.grant().ceilings(&site, Holding::Other),
        )
    }

    /// A tenant cannot give a file away, so it may let in a stranger only as far as it may let in everyone.
    fn to_strangers(&self, gains: &[(AclSubject, u32)]) -> u32 {
        if self.call.grant().tenant().is_none() {
            return 0;
        }
        let user = self.call.tenant_user();
        let is_own = |subject| match (subject, &user) {
            (User(uid), Some(user)) => uid == user.uid,
            (Group(gid), Some(user)) => is_member(self.call, user, gid),
            _ => false,
        };
        let strangers = gains.iter().filter(|it| !is_own(it.0));
        strangers.fold(0, |all, it| all | it.1)
    }

    fn check(
        &self,
        gains: &[(AclSubject, u32)],
        mode: u32,
        opened: u32,
        mut ceilings: Vec<Ceiling>,
    ) -> Result<()> {
        let (call, path) = (self.call, &self.place.path);
        if !gains.is_empty() {
            let request = Request::path(Capability::Chown, path);
            call.check(&request)?;
            if bars_acls(call, &ceilings) {
                let rule = "an ACL would let in more than the rule for that path allows";
                let denial =
                    call.grant()
                        .deny(&Request::path(Capability::Write, path), Reason::Rule, rule);
                call.enforce(Err(denial.with_remedy(
                    "use the file's group, or raise max_mode in that entry of rules",
                )))?;
            }
        }
        ceilings.retain(|ceiling| ceiling.forbidden & opened != 0);
        call.enforce(call.grant().check_mode(path, mode | opened, &ceilings))
    }
}
