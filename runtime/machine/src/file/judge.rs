//! Choosing and judging the mode and owner that a change leaves. A dry run and a real one both ask here.

use std::path::Path;
use std::sync::OnceLock;

use rustix::fs::Mode;
use saltern_policy::{Capability, Ceiling, Holding, Reason, Request, Site, Source};

use super::disk::Ownership;
use super::place::{Place, Resolver};
use super::xattrs::Xattrs;
use super::{Kind, Metadata};
use crate::{Call, Content, Error, Result, users};

/// A mode and an owner. What is left out stays as it is, or for something new is the host's choice.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    /// Permission bits.
    pub mode: Option<u32>,
    /// A name, or a number as text.
    pub user: Option<String>,
    /// Likewise.
    pub group: Option<String>,
}

/// Whether a change will be made, or only judged.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Run {
    Real,
    /// Missing folders and owners are taken to appear in time.
    Plan,
}

/// Something that a change would leave at a place.
pub(super) struct Proposal<'a> {
    pub place: &'a Place,
    pub kind: Kind,
    /// What it takes its mode and owner from, where `attributes` are silent.
    pub old: Option<&'a Metadata>,
    pub attributes: &'a Attributes,
    /// Its bytes, opened only if the rules need them.
    pub content: &'a dyn Fn() -> Result<Option<Content>>,
    /// The path on which `chown` is needed.
    pub granted: &'a Path,
    pub run: Run,
}

/// What the rules allow a [`Proposal`] to be.
pub(super) struct Verdict {
    pub ownership: Ownership,
    /// Whether a rule keeps others from reading it, so that it must not inherit its folder's ACL.
    pub is_closed: bool,
    /// Whether a rule forbids it any ACL.
    pub bars_acls: bool,
}

impl Proposal<'_> {
    pub fn judge(&self, call: &Call) -> Result<Verdict> {
        let folder = self.place.folder_metadata();
        let inherited = folder.as_ref().filter(|folder| folder.mode & 0o2000 != 0);
        let start = match self.old {
            Some(old) => Ownership::of(old),
            None => {
                let tenant = call.tenant_user().filter(|user| {
                    folder.as_ref().is_some_and(|folder| folder.uid == user.uid)
                        || self.is_tenants_top(call)
                });
                let (uid, gid) = users::ids(tenant);
                let umask = umask(call);
                let mode = match self.kind {
                    Kind::Directory => 0o777 & !umask | inherited.map_or(0, |_| 0o2000),
                    Kind::Symlink => 0o777,
                    _ => 0o666 & !umask,
                };
                Ownership {
                    mode,
                    uid,
                    gid: inherited.map_or(gid, |folder| folder.gid),
                }
            }
        };
        let mut ownership = self.owner(call, start, folder.as_ref())?;
        if self.kind == Kind::Symlink {
            return Ok(Verdict {
                ownership,
                is_closed: false,
                bars_acls: false,
            });
        }

        let path = &self.place.path;
        if let Some(mode) = self.attributes.mode.filter(|&mode| mode > 0o7777) {
            return Err(Error::failed(format!(
                "Cannot give {} the mode {mode:o}: a mode is at most 7777",
                path.display()
            )));
        }
        ownership.mode = self.attributes.mode.unwrap_or(ownership.mode);
        let ceilings = ceilings(call, self.place, self.kind, ownership.mode, self.content)?;
        let chosen = ownership.mode;
        let is_open_choice = self.attributes.mode.is_none();
        match is_open_choice
            .then(|| narrowed(call, path, ownership.mode, &ceilings))
            .flatten()
        {
            Some(narrow) => {
                ownership.mode = narrow;
                if self.old.is_none() && self.attributes.group.is_none() && ownership.uid == 0 {
                    // Whoever shares the folder can then still read it, as a master that is not root must.
                    let salt = path
                        .starts_with("/etc/salt")
                        .then(|| call.machine().group("salt"))
                        .flatten();
                    ownership.gid = salt
                        .map(|group| group.gid)
                        .or(folder.map(|folder| folder.gid))
                        .unwrap_or(ownership.gid);
                }
            }
            None => call.enforce(call.grant().check_mode(path, ownership.mode, &ceilings))?,
        }
        if self.old.is_none() || ownership.mode != chosen {
            ownership.gid = self.readers(call, ownership).unwrap_or(ownership.gid);
        }
        if self.kind != Kind::Directory && ownership.mode & 0o6000 != 0 {
            check_setid(call, path, ownership)?;
        }
        let is_closed = ceilings
            .iter()
            .any(|ceiling| ceiling.forbidden & 0o004 != 0);
        Ok(Verdict {
            ownership,
            is_closed,
            bars_acls: bars_acls(call, &ceilings),
        })
    }

    /// Whether it is a folder that the tenant may write as a whole, and so one that its programs must be
    /// able to fill. What is under `/etc` is for root's daemons to read.
    fn is_tenants_top(&self, call: &Call) -> bool {
        let path = &*self.place.path;
        self.kind == Kind::Directory
            && !path.starts_with("/etc")
            && (call.grant().granted_folders(&path.join("within"))).contains(&path)
            && call.bounds_allow(&Request::path(Capability::Write, path))
    }

    /// The group of a tenant's user, for what only root's group could read although nobody chose that.
    /// The tenant's application then reads its own config.
    fn readers(&self, call: &Call, ownership: Ownership) -> Option<u32> {
        let Ownership { mode, uid, gid } = ownership;
        let is_chosen = self.attributes.user.is_some() || self.attributes.group.is_some();
        if is_chosen || (uid, gid, mode & 0o044) != (0, 0, 0o040) {
            return None;
        }
        let user = call.tenant_user()?;
        // A group such as `users` may have the neighbours in it.
        let group = call.machine().group(&user.gid.to_string());
        let own = group.filter(|group| group.name == user.name);
        if own.is_none() {
            call.note(&format!(
                "The user {0} cannot read {1}, and has no group of its own to give it. Set user: {0}, or a group.",
                user.name,
                self.place.path.display()
            ));
        }
        own.map(|group| group.gid)
    }

    fn owner(&self, call: &Call, start: Ownership, folder: Option<&Metadata>) -> Result<Ownership> {
        let machine = call.machine();
        let number =
            |name: &Option<String>, noun: &str, find: &dyn Fn(&str) -> Option<u32>, kept: u32| {
                let Some(name) = name else {
                    return Ok(kept);
                };
                // The system takes the largest number to mean "no change".
                match find(name).or_else(|| name.parse().ok().filter(|&id| id != u32::MAX)) {
                    Some(id) => Ok(id),
                    None if self.run == Run::Plan => Ok(kept),
                    None => Err(Error::failed(format!(
                        "Cannot set the owner of {}: there is no {noun} {name}",
                        self.place.asked.display()
                    ))),
                }
            };
        let uid = number(
            &self.attributes.user,
            "user",
            &|name| Some(machine.user(name)?.uid),
            start.uid,
        )?;
        let gid = number(
            &self.attributes.group,
            "group",
            &|name| Some(machine.group(name)?.gid),
            start.gid,
        )?;
        if (uid, gid) == (start.uid, start.gid) {
            return Ok(start);
        }
        let request = Request::path(Capability::Chown, self.granted);
        call.check(&request)?;
        if let Some((name, _)) = call.grant().tenant() {
            let user = call.tenant_user();
            let own_user = uid == start.uid || user.as_ref().is_some_and(|user| user.uid == uid);
            let own_group = gid == start.gid
                || folder.is_some_and(|folder| folder.gid == gid)
                || user.as_ref().is_some_and(|user| is_member(call, user, gid));
            if !(own_user && own_group) {
                let denial = call.grant().deny(
                    &request,
                    Reason::Bounds,
                    format!("tenant {name} cannot give files away"),
                );
                call.enforce(Err(denial.with_remedy(
                    "name the tenant's own user, and one of that user's groups",
                )))?;
            }
        }
        // As with chown, a program does not stay setuid under a new owner unless that is asked for.
        let mode = if self.kind == Kind::Directory {
            start.mode
        } else {
            start.mode & !0o6000
        };
        Ok(Ownership { mode, uid, gid })
    }
}

/// Permits a setuid or setgid file. A tenant's may give only what the tenant's user has already.
pub(super) fn check_setid(call: &Call, path: &Path, ownership: Ownership) -> Result<()> {
    let request = Request::path(Capability::Setuid, path);
    call.check(&request)?;
    let Some((name, _)) = call.grant().tenant() else {
        return Ok(());
    };
    let Ownership { mode, uid, gid } = ownership;
    let is_own = |user: users::User| {
        (mode & 0o4000 == 0 || uid == user.uid)
            && (mode & 0o2000 == 0 || is_member(call, &user, gid))
    };
    if call.tenant_user().is_some_and(is_own) {
        return Ok(());
    }
    let rule = format!("tenant {name} cannot make a program run as another user or group");
    let denial = call.grant().deny(&request, Reason::Bounds, rule);
    call.enforce(Err(denial.with_remedy(
        "name the tenant's own user, and one of that user's groups",
    )))
}

pub(super) fn is_member(call: &Call, user: &users::User, gid: u32) -> bool {
    let group = || call.machine().group(&gid.to_string());
    user.gid == gid
        || group().is_some_and(|group| group.gid == gid && group.members.contains(&user.name))
}

/// The rules for something of `kind` at `place`. Its bytes matter only if `mode` is open to others.
pub(super) fn ceilings(
    call: &Call,
    place: &Place,
    kind: Kind,
    mode: u32,
    content: &dyn Fn() -> Result<Option<Content>>,
) -> Result<Vec<Ceiling>> {
    let machine = call.machine();
    let content = if kind == Kind::File && mode & 0o006 != 0 {
        content()?
    } else {
        None
    };
    let holding = content.map_or(Ok(Holding::Other), |content| {
        content.holding(machine.secrets())
    })?;
    let site = Site {
        path: &place.path,
        asked: &place.asked,
        is_folder: kind == Kind::Directory,
        private_dirs: &machine.protected().private_dirs,
    };
    machine.author.trace_rules(&Resolver(&machine.author));
    let ceilings = call.grant().ceilings(&site, holding);
    if (ceilings.iter()).any(|it| it.yields_to_public() && mode & it.forbidden != 0) {
        machine.closed.lock().insert(place.path.clone());
    }
    Ok(ceilings)
}

/// Tells the user that `path` gets the mode `narrow`, and how to have it `wide`.
pub(super) fn note_narrowed(call: &Call, path: &Path, wide: u32, narrow: u32, broken: &Ceiling) {
    call.note(&format!(
        "{} gets mode {narrow:04o} instead of {wide:04o}: {}. To leave it open, {}.",
        path.display(),
        broken.rule,
        broken.remedy(path)
    ));
}

/// The widest mode within `mode` that the rules allow for `content` at `path`. It is for a mode that
/// nobody chose, such as that of a file which is copied. A call that may not write there is told nothing.
pub fn fit_mode(call: &Call, path: &Path, content: &Content, mode: u32) -> Result<u32> {
    let place = Place::find(call.grant(), path, false).ok();
    let may_write = |place: &Place| call.allows(&Request::path(Capability::Write, &place.path));
    let Some(place) = place.filter(may_write) else {
        return Ok(mode);
    };
    let ceilings = ceilings(call, &place, Kind::File, mode, &|| {
        Ok(Some(content.clone()))
    })?;
    Ok(narrowed(call, &place.path, mode, &ceilings).unwrap_or(mode))
}

/// The mode that the file at `from` must get to be moved to `to`, if it shows a secret to every user.
pub(super) fn narrowed_for_secret(call: &Call, from: &Place, to: &Place) -> Result<Option<u32>> {
    let Some(found) = from.found.as_ref().filter(|it| it.kind == Kind::File) else {
        return Ok(None);
    };
    let mut ceilings = ceilings(call, to, Kind::File, found.mode, &|| {
        from.content().map(Some)
    })?;
    ceilings.retain(|ceiling| ceiling.source == Source::Secret);
    Ok(narrowed(call, &to.path, found.mode, &ceilings))
}

/// What `mode` becomes under `ceilings`, if it breaks one. The user is told.
fn narrowed(call: &Call, path: &Path, mode: u32, ceilings: &[Ceiling]) -> Option<u32> {
    let mut broken = ceilings
        .iter()
        .filter(|it| mode & it.forbidden != 0)
        .peekable();
    let first = *broken.peek().filter(|_| call.grant().policy().enforces())?;
    let narrow = broken.fold(mode, |mode, ceiling| mode & !ceiling.cleared);
    note_narrowed(call, path, mode, narrow, first);
    Some(narrow)
}

/// Judges what is at `from` as it would be at `to`, with its own mode unless it is to get a `narrow` one.
pub(super) fn judge_moved(
    call: &Call,
    from: &Place,
    to: &Place,
    narrow: Option<u32>,
) -> Result<()> {
    let found = from.existing("move")?;
    let mode = narrow.unwrap_or(found.mode);
    if found.kind == Kind::Symlink {
        return call.check(&Request::path(Capability::Link, &to.path));
    }
    let ceilings = ceilings(call, to, found.kind, mode, &|| from.content().map(Some))?;
    call.enforce(call.grant().check_mode(&to.path, mode, &ceilings))?;
    if bars_acls(call, &ceilings) {
        check_no_acl(call, from, &to.path, mode)?;
    }
    Ok(())
}

/// Refuses to leave the ACL of `place` in effect at `path`, where a rule bars it.
pub(super) fn check_no_acl(call: &Call, place: &Place, path: &Path, mode: u32) -> Result<()> {
    // With an ACL, the group's bits are the most that any named user or group gets.
    if mode & 0o070 == 0
        || !Xattrs::of(place)
            .map_err(|error| place.error("read the ACL of", error))?
            .has_acl()
    {
        return Ok(());
    }
    let denial = call.grant().deny(
        &Request::path(Capability::Write, path),
        Reason::Rule,
        "its ACL would let in more than the rule for that path allows",
    );
    call.enforce(Err(denial.with_remedy(format!(
        "remove the ACL: setfacl -b {}",
        place.path.display()
    ))))
}

pub(super) fn bars_acls(call: &Call, ceilings: &[Ceiling]) -> bool {
    call.grant().policy().enforces()
        && ceilings
            .iter()
            .any(|ceiling| ceiling.bars_acls && ceiling.forbidden & 0o004 != 0)
}

/// The mask for the modes of what a call creates: its state's, or else the process's.
pub fn umask(call: &Call) -> u32 {
    call.umask().unwrap_or_else(process_umask)
}

fn process_umask() -> u32 {
    static UMASK: OnceLock<u32> = OnceLock::new();
    *UMASK.get_or_init(|| {
        // It can only be read by setting it. A file that another thread makes meanwhile errs on the private side.
        let umask = rustix::process::umask(Mode::from_raw_mode(0o077));
        rustix::process::umask(umask);
        umask.bits()
    })
}
