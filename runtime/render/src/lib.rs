//! Jinja as Salt runs it, and the renderer pipelines that turn a state file into data.
//!
//! A [`Renderer`] lives for a run, and caches what it parses. Each rendering takes a [`Source`]
//! and a [`Context`], through which a template reaches other [`Files`] and the minion's
//! [`Functions`]. Apart from running `gpg` and measuring its memory, the crate does no I/O.
//!
//! Inside, `syntax` parses a template, `eval` walks the tree, `python` gives values the operators
//! and methods that show through Jinja, and `library` holds the filters, tests and globals.

mod decrypt;
mod error;
mod eval;
mod host;
mod library;
mod memory;
mod options;
mod pipeline;
mod python;
mod renderer;
mod snapshot;
mod source;
mod stack;
mod syntax;

pub use error::{Error, ErrorKind, Place};
pub use host::{Context, Files, Functions, HostError, LazyDict, Passed, lazy};
pub use library::network::is_private_address;
pub use memory::held_memory;
pub use options::{Limits, Options};
pub use pipeline::built_in_renderers;
pub use renderer::Renderer;
pub use snapshot::Snapshot;
pub use source::Source;
