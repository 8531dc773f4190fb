//! Putting back what a job changed, last change first.

mod authority;
mod change;
mod folders;
mod held;
mod links;
mod observe;
mod preview;
mod report;
mod restore;
mod written;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::Path;

use saltern_policy::Capability;

pub use self::authority::Authority;
use self::change::Change;
use self::held::{Held, Unit};
use self::observe::Observed;
use self::preview::Preview;
use self::report::{OTHER_FOLDER, OTHER_FOLDER_ABOVE, Outcome, but_for, refused, unchanged};
pub use self::report::{Undone, Verdict};
use self::restore::Way;
pub use self::written::Written;
use super::identity::Identity;
use super::kept::Unkept;
use super::{Job, Left, Node, Status, Step};
use crate::file::{Kind, Permitted, check_shared, disk, path_from_text, path_to_text};
use crate::{Call, Error, Result};

/// The function that an undo's own job has in the journal.
pub const FUNCTION: &str = "undo";

/// Undoes `job`, and reports on each change. Under `test=True` it only predicts.
///
/// `call` is the author's call of a new job, whose journal records the undoing. No link is followed, and
/// a path that is no longer as the job left it is refused, while the others are still put back.
/// A replacement is undone as a whole, or not at all.
pub fn undo(call: &Call, job: &Job) -> Vec<Undone> {
    undo_with(call, job, Authority::Owner)
}

impl Job {
    /// A row for each [errand](super::Entry::is_errand), of which [`undo`] says nothing.
    pub fn errands(&self) -> impl Iterator<Item = Undone> {
        let entries = self.entries.iter().enumerate().rev();
        (entries.filter(|(_, it)| it.is_errand())).map(|(number, entry)| Undone {
            object: match &entry.outcome.after {
                Some(what) => format!("{} ({what})", entry.action.object),
                None => entry.action.object.clone(),
            },
            state: entry.action.state.clone(),
            verdict: Verdict::Irreversible,
            detail: "undo does not reach Saltern's own files, nor what its daemon holds".to_owned(),
            entry: Some(number),
        })
    }
}

/// [`undo`], as far as `authority` goes.
pub fn undo_with(call: &Call, job: &Job, authority: Authority) -> Vec<Undone> {
    let mut held = Held::new();
    let mut entries = job.entries.iter().enumerate();
    if entries.any(|(index, entry)| Unit::of(index, entry).is_some()) {
        // One that stays may be in the way of an earlier one.
        let rehearsal = call.clone().with_test(true);
        while let more = pass(&rehearsal, job, &held, authority).1
            && !more.is_empty()
        {
            held.extend(more);
        }
    }
    pass(call, job, &held, authority).0
}

/// Undoes all but what is `held`. Also gives the other units that it could not undo as a whole.
fn pass(call: &Call, job: &Job, held: &Held, authority: Authority) -> (Vec<Undone>, Held) {
    let changes = job
        .entries
        .iter()
        .enumerate()
        .filter(|(_, entry)| entry.is_change());
    let mut undo = Undo {
        call,
        job,
        authority,
        data: job.data.open().ok(),
        atomic: job.held.open().ok(),
        first: HashMap::new(),
        lost: HashMap::new(),
        stuck: HashSet::new(),
        preview: Preview::default(),
        folders: Default::default(),
        links: Default::default(),
        report: Vec::new(),
    };
    undo.lost = undo.lost_files(job);
    for step in changes.clone().flat_map(|(_, entry)| &entry.steps).rev() {
        match step {
            Step::Set { path, before, .. } => _ = undo.first.insert(path, before.as_ref()),
            Step::Move { from, to, node } => undo.first.extend([(from, Some(node)), (to, None)]),
        }
    }
    let mut broken = Held::new();
    for (number, entry) in changes.rev() {
        let unit = Unit::of(number, entry);
        let row = |(verdict, detail): Outcome| Undone {
            object: entry.action.object.clone(),
            state: entry.action.state.clone(),
            verdict,
            detail,
            entry: Some(number),
        };
        if entry.steps.is_empty() {
            let capability = entry.action.capability;
            let detail = match entry.called() {
                Some(_) => super::actions::UNREACHED.to_owned(),
                None => format!("undo does not reach what the {capability} capability does"),
            };
            undo.report.push(row((Verdict::Irreversible, detail)));
        }
        for (index, step) in entry.steps.iter().enumerate().rev() {
            let left = entry.left.get(index).copied().unwrap_or_default();
            let (verdict, detail) = match unit.and_then(|unit| held.get(&unit)) {
                Some(why) => {
                    undo.stuck.extend(step.paths());
                    refused(why)
                }
                None => undo.step(step, left, entry.status),
            };
            let row = row((verdict, call.machine().secrets.mask_record(&detail)));
            if let Some(unit) = unit.filter(|unit| !held.contains_key(unit))
                && let Some(why) = held::obstacle(step, &row)
            {
                broken.entry(unit).or_insert(why);
            }
            undo.report.push(row);
        }
    }
    undo.date_folders();
    undo.links.amend(&mut undo.report);
    (undo.report, broken)
}

struct Undo<'a> {
    call: &'a Call,
    job: &'a Job,
    authority: Authority,
    /// The job's old bytes, unless they have been pruned.
    data: Option<File>,
    /// Those that only its atomic run holds, until that is settled.
    atomic: Option<File>,
    /// What each path was before the job first touched it.
    first: HashMap<&'a String, Option<&'a Node>>,
    /// The files that the job removed, and that are gone for good, by size.
    lost: HashMap<u64, &'a String>,
    /// The paths whose later change could not be undone, so that their earlier ones must stay too.
    stuck: HashSet<&'a String>,
    preview: Preview,
    folders: folders::Folders,
    links: links::Links,
    report: Vec<Undone>,
}

impl<'a> Undo<'a> {
    fn step(&mut self, step: &'a Step, left: Left, status: Status) -> Outcome {
        if step.paths().any(|path| self.stuck.contains(path)) {
            return refused("a later change to it could not be undone");
        }
        let result = self.check_paths(step).and_then(|()| match step {
            Step::Set {
                path,
                before,
                after,
                within,
                ..
            } => {
                let old = before.as_ref().filter(|node| node.kind == Kind::Directory);
                self.unset(&Change {
                    text: path,
                    path: &path_from_text(path),
                    before: before.as_ref().filter(|node| !node.is_interim),
                    after: after.as_ref(),
                    above: Identity::recorded(*within, left.above),
                    own: Identity::recorded(old.and_then(|node| node.inode), left.own),
                    status,
                })
            }
            Step::Move { from, to, node } => self.unmove(from, to, node, left),
        });
        let outcome = result.unwrap_or_else(|error| match error {
            Error::Denied(denial) => (Verdict::Refused, denial.rule),
            error => (Verdict::Failed, error.to_string()),
        });
        if !outcome.0.is_back() {
            self.stuck.extend(step.paths());
        }
        outcome
    }

    fn unset(&mut self, change: &Change) -> Result<Outcome> {
        let Change { path, before, .. } = *change;
        let now = self.observe(path)?;
        let is_other = self.is_other_folder(&now, change.own);
        if change.is_undone(&now)? {
            return Ok(match is_other {
                true => refused(OTHER_FOLDER),
                false => self.unchanged(change, &now),
            });
        }
        if is_other || !change.stands(&now)? {
            // An earlier step has the verdict on what the job first found.
            let first = self.first[change.text];
            let is_later = first.map(std::ptr::from_ref) != before.map(std::ptr::from_ref);
            return Ok(match is_other {
                _ if is_later && now.is(first)? => unchanged(),
                true => refused(OTHER_FOLDER),
                false => refused("it has changed since"),
            });
        }
        if !self.lies_in(path, &now, change.above)? {
            return Ok(refused(OTHER_FOLDER_ABOVE));
        }
        let is_new_file = |after: &&Node| after.tail.is_none() && !change.is_in_place();
        if let Some(why) = self.may_be_only_copy(change.text, change.after.filter(is_new_file)) {
            return Ok((Verdict::Irreversible, why));
        }
        let Some(node) = before else {
            return self.unmake(change, &now);
        };
        match change.after.and_then(|after| after.tail.as_ref()) {
            // In a dry run, a later change may still be on the disk.
            Some(tail) if !self.preview.covers(path) => {
                let ends = tail.ends(&now.place);
                match ends.map_err(|error| now.place.error("restore", error))? {
                    true => self.readjust(change, &now, node, Way::Cut),
                    false => Ok(refused("it has changed since")),
                }
            }
            Some(_) => self.readjust(change, &now, node, Way::Cut),
            None if change.is_in_place() => self.readjust(change, &now, node, Way::InPlace),
            None => self.remake(change, &now, node),
        }
    }

    /// The verdict on what looks as it did before `change`.
    fn unchanged(&self, change: &Change, now: &Observed) -> Outcome {
        let Some((node, found)) = change.before.zip(now.place.found.as_ref()) else {
            return unchanged();
        };
        if self.preview.set.contains_key(change.path) {
            return unchanged();
        }
        let mut missed = self.shortfall(&now.place, node, change.is_in_place());
        if node.kind == Kind::File && !change.is_in_place() && found.links < node.links {
            missed.push("its hard links".into());
        }
        but_for(unchanged(), &missed)
    }

    /// Removes what the job made.
    fn unmake(&mut self, change: &Change, now: &Observed) -> Result<Outcome> {
        // The new file is better than none.
        if let Some(why) = self.first[change.text].and_then(|first| self.why_lost(first)) {
            let detail = format!("it stays, since the file before it was not kept: {why}");
            return Ok((Verdict::Irreversible, detail));
        }
        if now.is_folder() && !self.is_empty(change.path, &now.place)? {
            return Ok(refused(
                "the folder holds something that was added or changed since",
            ));
        }
        self.put_back(change.path, now, None, Way::Anew)
    }

    /// Takes back a change that left the same inode in place.
    fn readjust(
        &mut self,
        change: &Change,
        now: &Observed,
        node: &Node,
        way: Way,
    ) -> Result<Outcome> {
        // Only its size and time vouch for the bytes, and its present owner can forge both.
        if let Some(found) = &now.node
            && node.kind == Kind::File
            && (node.ownership.mode & 0o6000 != 0 || node.xattrs.has_capabilities())
            && (found.ownership.uid != node.ownership.uid || found.ownership.mode & 0o022 != 0)
        {
            return Ok(refused(
                "it was setuid or setgid, or had capabilities, and others could have changed it since",
            ));
        }
        check_shared(self.call, Capability::Write, &now.place)?;
        // A folder's time is put back only if the job set it.
        let is_retimed = change.after.is_some_and(|it| it.modified != node.modified);
        let node = &Node {
            modified: (node.modified).filter(|_| node.kind == Kind::File || is_retimed),
            ..node.clone()
        };
        let outcome = self.put_back(change.path, now, Some(node), way)?;
        let owner = |node: &Node| (node.ownership.uid, node.ownership.gid);
        let is_program = node.kind == Kind::File && node.ownership.mode & 0o111 != 0;
        if !self.knows_attributes(true)
            && is_program
            && change.after.map(owner) != Some(owner(node))
        {
            let missed =
                "any capabilities that it had, which this journal's format does not record";
            return Ok(but_for(outcome, &[missed.into()]));
        }
        Ok(outcome)
    }

    /// Brings back what the job replaced or removed.
    fn remake(&mut self, change: &Change, now: &Observed, node: &Node) -> Result<Outcome> {
        if node.kind == Kind::Directory {
            let outcome = self.put_back(change.path, now, Some(node), Way::Anew)?;
            if !self.call.is_test() {
                self.folders.add(&now.place, node);
            }
            return Ok(outcome);
        }
        // A file that is a mount was written through its inode, and has all its names still.
        let has_its_names = node.links > 1 && now.inode() == node.inode;
        let twin = match has_its_names {
            true => None,
            false => self.twin(change.path, node)?,
        };
        let why = self.why_lost(node);
        let is_kept =
            node.kind == Kind::Symlink || node.kept_at.or(node.held_at).is_some() && why.is_none();
        if twin.is_none() && !is_kept {
            let why = why.map(|why| format!(": {why}")).unwrap_or_default();
            let detail = format!("the old {} was not kept{why}", node.kind.noun());
            return Ok((Verdict::Irreversible, detail));
        }
        let way = (twin.as_ref()).map_or(Way::Anew, |twin| Way::Link(&twin.found.place));
        let outcome = self.put_back(change.path, now, Some(node), way)?;
        if !has_its_names {
            (self.links).add(change.path, node, twin.as_ref(), self.report.len());
        }
        Ok(outcome)
    }

    /// Why the journal has no bytes for a file that was replaced or removed.
    fn why_lost(&self, node: &Node) -> Option<Unkept> {
        let is_pruned = node.kept_at.is_some() && node.size != Some(0) && self.data.is_none();
        let is_held = node.held_at.is_some() && self.atomic.is_some();
        let unkept = node.unkept.filter(|_| !is_held);
        unkept.or(is_pruned.then_some(Unkept::Pruned))
    }

    /// Makes `node` of what is at `path` `now`, or pretends to.
    fn put_back(
        &mut self,
        path: &Path,
        now: &Observed,
        node: Option<&Node>,
        way: Way,
    ) -> Result<Outcome> {
        let place = &now.place;
        self.check_result(place, node, way)?;
        let same = now.node.as_ref().filter(|_| way.keeps_inode());
        let new = node.map(|node| Node {
            inode: same.map_or(node.inode, |same| same.inode),
            modified: node.modified.or(same.and_then(|same| same.modified)),
            kept_at: None,
            held_at: None,
            unkept: None,
            ..node.clone()
        });
        let restored = (
            Verdict::Restored,
            node.map_or("absent".to_owned(), Node::to_string),
        );
        if self.call.is_test() {
            let hash = same.filter(|_| matches!(way, Way::InPlace));
            let pretended = new.map(|new| Node {
                inode: same.and(new.inode),
                sha256: (new.sha256.clone()).or(hash.and_then(|same| same.sha256.clone())),
                ..new
            });
            self.preview.set.insert(path.to_owned(), pretended);
            return Ok(restored);
        }
        let old = match way {
            Way::InPlace => Node::in_full(place)?,
            _ => Node::keeping(self.call, place)?,
        };
        let steps = vec![Step::set(place, old, new)];
        (self.call).change(&Permitted::to_undo(place.clone()), steps, |target| {
            (self.restore(target, node, way)).map_err(|error| place.error("restore", error))
        })?;
        let missed = node.map(|node| self.shortfall(place, node, way.keeps_inode()));
        Ok(but_for(restored, &missed.unwrap_or_default()))
    }

    fn unmove(
        &mut self,
        from_text: &String,
        to_text: &String,
        node: &Node,
        left: Left,
    ) -> Result<Outcome> {
        let (from, to) = (path_from_text(from_text), path_from_text(to_text));
        let (source, target) = (self.observe(&from)?, self.observe(&to)?);
        let own = Identity::recorded(node.inode, left.own);
        if !(source.node.is_none() && target.is(Some(node))?) {
            let back = source.is(Some(node))? && !self.is_other_folder(&source, own)
                || self.first[from_text].is_none_or(|first| !std::ptr::eq(first, node))
                    && source.is(self.first[from_text])?
                    && target.is(self.first[to_text])?;
            return Ok(if back {
                unchanged()
            } else {
                refused("it has changed since, or its old path is taken")
            });
        }
        if self.is_other_folder(&target, own) {
            return Ok(refused(OTHER_FOLDER));
        }
        if !self.lies_in(&from, &source, left.above)? {
            return Ok(refused(OTHER_FOLDER_ABOVE));
        }
        self.check_move(&target.place, &from)?;
        if self.call.is_test() {
            self.preview.rename(&to, &from);
        } else {
            let step = Step::Move {
                from: path_to_text(&to),
                to: path_to_text(&from),
                node: Node {
                    inode: target.inode(),
                    ..node.clone()
                },
            };
            let places = [&target, &source].map(|it| Permitted::to_undo(it.place.clone()));
            self.call
                .change_both(places.each_ref(), vec![step], |here, back| {
                    disk::rename(here, back).map_err(|error| source.place.error("restore", error))
                })?;
            self.folders.rename(&to, &from);
        }
        Ok((Verdict::Restored, format!("at {}", from.display())))
    }
}
