//! Edits of text, as pure functions from the old text to the new.
//!
//! Nothing here calls the host. Where an edit needs a regular expression, the caller passes
//! what it matched, so these modules are tested natively.

pub mod block;
pub mod keyvalue;
pub mod line;
pub mod lines;
pub mod patch;
