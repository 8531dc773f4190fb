//! Runs modules in wasmtime, and adapts the WIT to the machine.
//!
//! A [`Sandbox`] turns a component into a [`Guest`]. Each call of a guest gets a fresh instance,
//! or a [`Resident`] one, with a [`Context`]: its authority, its [`Budget`] of memory and time, and the [`Services`]
//! that only the minion can give. Nothing here decides anything: an adapter under `host` finds a
//! handle, converts types, and makes one call.

mod address_space;
mod bindings;
mod budget;
mod compiler;
mod embedded;
mod error;
mod guest;
mod host;
mod imports;
mod instance;
mod outcome;
mod sandbox;
mod services;
mod spares;

pub use address_space::is_address_space_scarce;
pub use budget::{Allowance, Budget, Exhausted};
pub use compiler::{compile, serve_as_compiler};
pub use error::CallError;
pub use guest::{Context, Guest, Resident};
pub use imports::check_import;
pub use outcome::Outcome;
pub use sandbox::{LoadError, Sandbox};
pub use services::{Checksum, Data, Services, Source, SourceEntry, SourceKind, Target, Template};
pub use services::{Circumstances, Libraries, LibraryEntry, Requisite};
