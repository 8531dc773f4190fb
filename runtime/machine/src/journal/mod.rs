//! The record of what each job changed, and of what it was denied.
//!
//! A job's journal is `JID.jsonl`, a line of JSON for each event, and `JID.data`, the old contents that
//! undo needs. Both are private and only ever appended to, and neither exists until there is something
//! to record. A change's line is written before the change, so a job that is killed can still be undone.

mod format;
mod writer;

pub use format::{Action, Header, Outcome, Use};
pub(crate) use format::{Event, now};
pub(crate) use writer::Journal;
