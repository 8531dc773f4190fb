//! Putting back what a job changed, last change first.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use saltern_policy::{Capability, Request};
use serde::Serialize;

use super::preview::Preview;
use super::{Entry, Job, Node, Status, Step};
use crate::file::disk::{self, NewFile};
use crate::file::place::{Lost, Place};
use crate::file::{Kind, check_shared, path_from_text, path_to_text};
use crate::{Algorithm, Call, Content, Error, Result};

/// What [`undo`] did about one change, or would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The path, or the package, command or other object.
    pub object: String,
    /// The ID of the state that changed it.
    pub state: Option<String>,
    /// How it went.
    pub verdict: Verdict,
    /// What is there again, or why it is not.
    pub detail: String,
}

/// How undoing one change went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It is as it was before.
    Restored,
    /// It was already as before: the change never happened, or has been undone.
    Unchanged,
    /// It has changed since, and is left alone.
    Refused,
    /// Undo cannot reach it: a command, a package, or a file that was too large to keep.
    Irreversible,
    /// Putting it back went wrong.
    Failed,
}

/// Undoes `job`, and reports on each change. Under `test=True` it only predicts.
///
/// `call` is the author's call of a new job, whose journal records the undoing. No link is followed, and
/// a path that is no longer as the job left it is refused, while the others are still put back.
pub fn undo(call: &Call, job: &Job) -> Vec<Undone> {
    let changes = job.entries.iter().filter(|entry| match entry.status {
        Status::Done | Status::Interrupted => true,
        // A change to a file that fails leaves it as it was. A program that fails may have done anything.
        Status::Failed => entry.steps.is_empty(),
        Status::Denied | Status::Waived => false,
    });
    let mut undo = Undo {
        call,
        job,
        first: HashMap::new(),
        stuck: HashSet::new(),
        preview: Preview::default(),
    };
    for step in changes.clone().flat_map(|entry| &entry.steps).rev() {
        match step {
            Step::Set { path, before, .. } => _ = undo.first.insert(path, before.as_ref()),
            Step::Move { from, to, node } => undo.first.extend([(from, Some(node)), (to, None)]),
        }
    }
    let mut report = Vec::new();
    for entry in changes.rev() {
        let mut add = |object: &str, (verdict, detail): (Verdict, String)| {
            report.push(Undone {
                object: object.to_owned(),
                state: entry.action.state.clone(),
                verdict,
                detail,
            });
        };
        // Signing changes nothing by itself, and the package index is a cache.
        let harmless = matches!(
            entry.action.capability,
            Capability::UseKey | Capability::RefreshPackages
        );
        if entry.steps.is_empty() && !harmless {
            let detail = format!(
                "undo does not reach what the {} capability does",
                entry.action.capability
            );
            add(&entry.action.object, (Verdict::Irreversible, detail));
        }
        for step in entry.steps.iter().rev() {
            add(&entry.action.object, undo.step(entry, step));
        }
    }
    report
}

type Outcome = (Verdict, String);

struct Undo<'a> {
    call: &'a Call,
    job: &'a Job,
    /// What each path was before the job first touched it.
    first: HashMap<&'a String, Option<&'a Node>>,
    /// The paths whose later change could not be undone, so that their earlier ones must stay too.
    stuck: HashSet<&'a String>,
    preview: Preview,
}

impl<'a> Undo<'a> {
    fn step(&mut self, entry: &Entry, step: &'a Step) -> Outcome {
        if step.paths().any(|path| self.stuck.contains(path)) {
            return refused("a later change to it could not be undone");
        }
        let result = match step {
            Step::Set {
                path,
                before,
                after,
            } => self.unset(path, before.as_ref(), after.as_ref(), entry.status),
            Step::Move { from, to, node } => self.unmove(from, to, node),
        };
        let outcome = result.unwrap_or_else(|error| match error {
            Error::Denied(denial) => (Verdict::Refused, denial.rule),
            error => (Verdict::Failed, error.to_string()),
        });
        if !matches!(outcome.0, Verdict::Restored | Verdict::Unchanged) {
            self.stuck.extend(step.paths());
        }
        outcome
    }

    fn unset(
        &mut self,
        text: &String,
        before: Option<&Node>,
        after: Option<&Node>,
        status: Status,
    ) -> Result<Outcome> {
        let path = path_from_text(text);
        let now = self.observe(&path)?;
        if now.is(before)? {
            return Ok(unchanged());
        }
        // Making a folder and changing an owner take several system calls, and may have stopped between two.
        let halfway = after
            .zip(now.node.as_ref())
            .filter(|(after, _)| status == Status::Interrupted && after.sha256.is_none());
        let halfway = halfway.map(|(after, now)| Node {
            ownership: now.ownership,
            ..after.clone()
        });
        if !now.is(halfway.as_ref().or(after))? {
            return Ok(if now.is(self.first[text])? {
                unchanged()
            } else {
                refused("it has changed since")
            });
        }
        // A change of mode, owner or time left the same inode in place, and so kept no bytes.
        let in_place = before.zip(after).is_some_and(|(before, after)| {
            (before.kind, &before.target, before.size) == (after.kind, &after.target, after.size)
                && before.kept_at.is_none()
                && after.sha256.is_none()
        });
        if let Some(lost) = before.filter(|node| {
            !in_place
                && node.kept_at.is_none()
                && !matches!(node.kind, Kind::Directory | Kind::Symlink)
        }) {
            return Ok((
                Verdict::Irreversible,
                format!("the old {} was not kept", lost.kind.noun()),
            ));
        }
        if before.is_none()
            && now
                .node
                .as_ref()
                .is_some_and(|node| node.kind == Kind::Directory)
            && !self.is_empty(&path, &now.place)?
        {
            return Ok(refused(
                "the folder holds something that was added or changed since",
            ));
        }
        if in_place {
            // Only its size and time vouch for the bytes, and its present owner can forge both.
            if let Some((before, now)) = before.zip(now.node.as_ref())
                && before.kind == Kind::File
                && before.ownership.mode & 0o6000 != 0
                && (now.ownership.uid != before.ownership.uid || now.ownership.mode & 0o022 != 0)
            {
                return Ok(refused(
                    "it was setuid or setgid, and others could have changed it since",
                ));
            }
            check_shared(self.call, Capability::Write, &now.place)?;
        }

        if self.call.is_test() {
            let hash = now.node.and_then(|now| now.sha256).filter(|_| in_place);
            self.preview.set.insert(
                path,
                before.map(|node| Node {
                    sha256: node.sha256.clone().or(hash),
                    ..node.clone()
                }),
            );
        } else {
            let place = &now.place;
            let old = if in_place {
                now.node.clone()
            } else {
                Node::keeping(self.call, place)?
            };
            let new = before.map(|node| Node {
                kept_at: None,
                ..node.clone()
            });
            self.call.change(
                &Request::path(Capability::Write, &path),
                vec![Step::set(place, old, new)],
                || {
                    self.restore(place, before, in_place)
                        .map_err(|error| place.error("restore", error))
                },
            )?;
        }
        Ok((
            Verdict::Restored,
            before.map_or("absent".to_owned(), Node::to_string),
        ))
    }

    fn restore(&self, place: &Place, node: Option<&Node>, in_place: bool) -> io::Result<()> {
        let Some(node) = node else {
            return place
                .kind()
                .map_or(Ok(()), |kind| disk::remove(place, kind));
        };
        if in_place {
            disk::set_ownership(place, node.ownership)?;
            return node
                .modified
                .map_or(Ok(()), |modified| disk::set_times(place, None, modified));
        }
        let machine = self.call.machine();
        match (&node.target, node.kept_at.zip(node.size)) {
            (Some(target), _) => {
                disk::symlink(machine, place, &path_from_text(target), node.ownership)
            }
            (None, None) => {
                disk::make_directory(machine, place, node.ownership, Some(&node.xattrs))
            }
            (None, Some((start, size))) => {
                let fill = |file: &mut File| self.copy_kept(start, size, node, file);
                let file = NewFile {
                    fill: &fill,
                    ownership: node.ownership,
                    xattrs: Some(&node.xattrs),
                    modified: node.modified,
                };
                file.install(machine, place)
            }
        }
    }

    /// Copies old bytes out of the job's data file, unless a power cut has damaged them.
    fn copy_kept(&self, start: u64, size: u64, node: &Node, file: &mut File) -> io::Result<()> {
        use sha2::{Digest, Sha256};
        let mut data = File::open(&self.job.data)?;
        let mut copy = |out: &mut dyn io::Write| {
            data.seek(SeekFrom::Start(start))?;
            io::copy(&mut (&data).take(size), out)
        };
        let mut hasher = Sha256::new();
        copy(&mut hasher)?;
        if node.sha256 != Some(hex::encode(hasher.finalize())) {
            return Err(io::Error::other("the journal's copy of it is damaged"));
        }
        copy(file).map(drop)
    }

    fn unmove(&mut self, from_text: &String, to_text: &String, node: &Node) -> Result<Outcome> {
        let (from, to) = (path_from_text(from_text), path_from_text(to_text));
        let (source, target) = (self.observe(&from)?, self.observe(&to)?);
        if !(source.node.is_none() && target.is(Some(node))?) {
            let back = source.is(Some(node))?
                || source.is(self.first[from_text])? && target.is(self.first[to_text])?;
            return Ok(if back {
                unchanged()
            } else {
                refused("it has changed since, or its old path is taken")
            });
        }
        if self.call.is_test() {
            self.preview.rename(&to, &from);
        } else {
            let step = Step::Move {
                from: path_to_text(&to),
                to: path_to_text(&from),
                node: node.clone(),
            };
            self.call
                .change(&Request::path(Capability::Write, &from), vec![step], || {
                    disk::rename(&target.place, &source.place)
                        .map_err(|error| source.place.error("restore", error))
                })?;
        }
        Ok((Verdict::Restored, format!("at {}", from.display())))
    }

    /// What is at `path` now, or would be by this point of a dry run.
    fn observe(&self, path: &Path) -> Result<Observed> {
        let found = match self.preview.on_disk(path) {
            Some(on_disk) => Place::find(self.call.grant(), &on_disk, false),
            None => Ok(Place::nowhere(path)),
        };
        let swapped = || {
            let request = Request::path(Capability::Write, path);
            Error::from(self.call.grant().deny(
                &request,
                saltern_policy::Reason::Link,
                "a folder above it has been replaced by a link",
            ))
        };
        let place = match found {
            Ok(place) if place.links.is_empty() => place,
            // The link may be one that this dry run has already taken away.
            _ if self.preview.covers(path) => Place::nowhere(path),
            Err(Lost::System(error)) => return Err(Error::io("reach", path.display(), error)),
            _ => return Err(swapped()),
        };
        let node = match self.preview.set.get(path) {
            Some(node) => node.clone(),
            None if self.preview.is_gone(path) => None,
            None => place.found.as_ref().map(Node::of),
        };
        Ok(Observed { place, node })
    }

    fn is_empty(&self, path: &Path, place: &Place) -> Result<bool> {
        let gone = |child: &Place| {
            self.observe(&path.join(child.name()))
                .is_ok_and(|child| child.node.is_none())
        };
        // In a dry run, the folder may be one that is only pretended.
        Ok(place.kind() != Some(Kind::Directory) || place.children()?.iter().all(gone))
    }
}

fn refused(why: &str) -> Outcome {
    (Verdict::Refused, why.to_owned())
}

fn unchanged() -> Outcome {
    (Verdict::Unchanged, "it is as it was before".to_owned())
}

struct Observed {
    place: Place,
    node: Option<Node>,
}

impl Observed {
    /// Whether it agrees with all that was recorded of `expected`.
    fn is(&self, expected: Option<&Node>) -> Result<bool> {
        let (Some(now), Some(expected)) = (&self.node, expected) else {
            return Ok(self.node.is_none() && expected.is_none());
        };
        let same = (now.kind, now.ownership, now.size, &now.target)
            == (
                expected.kind,
                expected.ownership,
                expected.size,
                &expected.target,
            );
        if !same
            || expected
                .modified
                .is_some_and(|modified| now.modified != Some(modified))
        {
            return Ok(false);
        }
        let hash = |content: Content| content.hash_for_host(Algorithm::Sha256);
        Ok(match (&expected.sha256, &now.sha256) {
            (None, _) => true,
            (Some(expected), Some(now)) => expected == now,
            (Some(expected), None) => *expected == hash(self.place.content()?)?,
        })
    }
}
