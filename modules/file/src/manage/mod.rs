//! States that say what a file or a folder holds.

mod contents;
pub mod managed;
mod place;
mod template;
