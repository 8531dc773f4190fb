//! Files, contents, the journal and undo, on real files in a temporary folder.

#![expect(clippy::disallowed_methods, reason = "a test sets its scene by path")]

mod access;
mod contents;
mod rules;
mod scene;
mod temporary;
mod undo;
