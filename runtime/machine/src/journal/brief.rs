//! Short lines for a run of removals, so that the record of many small files does not take the room
//! that they freed.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Action, Entry, Event, Node, Outcome, Status, Step};
use crate::file::{Kind, path_from_text, path_to_text};

/// A file was removed as in an earlier change, from the same folder, and its bytes are not kept
/// either. It has an end only if it fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Also {
    pub number: u64,
    /// That change's number.
    pub like: u64,
    pub name: String,
    size: u64,
    modified: i64,
}

/// What the running job has written that way.
#[derive(Debug, Default)]
pub(super) struct Brief {
    /// The last removal that was written in full.
    model: Option<(u64, Action, Node)>,
    /// The short ones that are under way.
    open: HashSet<u64>,
}

/// The change that `event` begins, if it only removes a file that undo cannot bring back.
fn removal(event: &Event) -> Option<(u64, &Action, &Node)> {
    let Event::Begin {
        number,
        action,
        steps,
        ..
    } = event
    else {
        return None;
    };
    match &steps[..] {
        [
            Step::Set {
                path,
                before: Some(node),
                after: None,
                ..
            },
        ] if node.kind == Kind::File
            && node.unkept.is_some()
            && node.held_at.is_none()
            && !node.is_interim
            && node.links == 1 =>
        {
            // They differ where a secret is masked.
            (*path == action.object).then_some((*number, action, node))
        }
        _ => None,
    }
}

impl Brief {
    /// Has `write` put `event` on record, in as few bytes as will do.
    pub fn write<E>(
        &mut self,
        event: &Event,
        write: impl FnOnce(&Event) -> Result<(), E>,
    ) -> Result<(), E> {
        if let Event::End {
            number, outcome, ..
        } = event
            && self.open.remove(number)
            && outcome.error.is_none()
        {
            return Ok(());
        }
        let Some((number, action, node)) = removal(event) else {
            return write(event);
        };
        match self.shorten(number, action, node) {
            Some(also) => write(&Event::Also(also)).map(|()| _ = self.open.insert(number)),
            None => {
                write(event).map(|()| self.model = Some((number, action.clone(), node.clone())))
            }
        }
    }

    fn shorten(&self, number: u64, action: &Action, node: &Node) -> Option<Also> {
        let (model, first, old) = self.model.as_ref()?;
        let path = Path::new(&action.object);
        let like_first = Action {
            time: first.time,
            object: first.object.clone(),
            ..action.clone()
        };
        let is_alike = like_first == *first
            && path.parent() == Path::new(&first.object).parent()
            && (node.ownership, node.unkept) == (old.ownership, old.unkept);
        let name = path.file_name()?.to_str()?.to_owned();
        is_alike.then_some(Also {
            number,
            like: *model,
            name,
            size: node.size?,
            modified: node.modified?,
        })
    }
}

impl Also {
    /// Its entry, given that of the earlier change.
    pub(super) fn entry(&self, model: &Entry) -> Option<Entry> {
        let Self { name, size, .. } = self;
        let mut entry = model.clone();
        let Some(Step::Set {
            path,
            before: Some(node),
            ..
        }) = entry.steps.first_mut()
        else {
            return None;
        };
        *path = path_to_text(&path_from_text(path).with_file_name(path_from_text(name)));
        entry.action.object.clone_from(path);
        *node = Node {
            size: Some(*size),
            modified: Some(self.modified),
            unkept: node.unkept,
            ..Node::new(Kind::File, node.ownership)
        };
        let (before, after) = entry.steps.first()?.describe();
        entry.outcome = Outcome {
            before: Some(before),
            after: Some(after),
            error: None,
        };
        (entry.status, entry.number) = (Status::Done, Some(self.number));
        Some(entry)
    }
}
