//! The record of what each job changed, and of what it was denied. `docs/journal.md` has the contract.
//!
//! A job's journal is `JID.jsonl`, a line of JSON for each event, and `JID.data`, the old contents that
//! undo needs. Both are private and only ever appended to, and neither exists until there is something
//! to record. A change's line is written before the change, so a job that is killed can still be undone.

mod actions;
mod appended;
mod arguments;
mod atomic;
mod audit;
mod brief;
mod format;
pub(crate) mod identity;
mod kept;
mod lines;
mod order;
mod reactions;
mod reader;
mod requester;
mod retention;
mod room;
mod search;
mod step;
mod stored;
pub(crate) mod system_log;
mod tally;
mod undo;
mod writer;

use saltern_store::{Folder, OwnFile};

pub use actions::{Called, Commission, killed_actions, recall};
pub use arguments::Argument;
pub use atomic::{Atomic, Killed, killed};
pub use format::{Action, Header, Outcome, Script};
pub(crate) use format::{Event, now};
pub(crate) use identity::Left;
pub use reactions::{Reaction, react};
pub use reader::{Entry, Job, Status, jobs, read};
pub use requester::{Login, Requester, Via};
pub use retention::{Purged, prune_tenants, purge};
pub(crate) use room::is_in_memory;
pub use room::lacks_room;
pub(crate) use step::{Node, Step};
pub use undo::{Authority, FUNCTION as UNDO, Undone, Verdict, Written, undo, undo_with};
pub(crate) use writer::Journal;

/// One of a job's two files.
fn file(folder: &Folder, jid: &str, extension: &str) -> OwnFile {
    folder.file(format!("{jid}.{extension}"))
}

/// `text`, of at most `length` characters and a mark that there were more.
pub(crate) fn cut(text: String, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// Whether `text`, which may come from the network or the command line, can be a job's ID.
pub fn is_jid(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    !text.is_empty() && text.chars().all(is_allowed)
}
