//! States that say what a file or a folder holds.

mod clean;
mod contents;
pub mod decode;
pub mod directory;
mod filter;
pub mod managed;
mod place;
pub mod recurse;
pub mod serialize;
pub mod steps;
mod template;

pub use place::HIDDEN;
