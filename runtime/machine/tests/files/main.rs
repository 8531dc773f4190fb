//! Files, contents, the journal and undo, on real files in a temporary folder.

mod access;
mod contents;
mod rules;
mod scene;
mod undo;
