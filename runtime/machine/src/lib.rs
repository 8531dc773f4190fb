//! The only code that changes the machine, and its journal.
//!
//! A job has one [`Machine`], and each module call has a [`Call`] that holds its grant. Every
//! capability is a module of functions that take a `Call`, and all of them go by one road:
//! [`Call::check`] before a read or a probe, and [`Call::effect`] around a change. A change to a file
//! needs the proofs in `file::permit`, and whatever leaves the machine needs a [`Clearance`].

#![expect(
    clippy::disallowed_methods,
    reason = "it asks the system about paths, packages and processes"
)]

pub mod accounts;
mod call;
pub mod cell;
#[warn(clippy::disallowed_methods, reason = "the findings are Saltern's own")]
mod content;
mod error;
mod explain;
pub mod file;
mod footprint;
mod guarded;
#[warn(clippy::disallowed_methods, reason = "the journal is Saltern's own")]
pub mod journal;
pub mod kmod;
mod learning;
mod machine;
pub mod mount;
pub mod net;
pub mod pkg;
mod policy_files;
pub mod power;
pub mod process;
pub mod rehearsal;
mod seccomp;
pub mod service;
pub mod signal;
mod stand_in;
mod turn;
pub mod users;
mod witness;
pub mod x509;

pub use call::{Call, Clearance, Effect};
pub use content::{Algorithm, Builder, Content};
pub use error::{Error, Failure, Result};
pub use file::temporary::TemporaryFolder;
pub use footprint::Footprint;
pub use guarded::check_guarded_path;
pub use learning::Learning;
pub use machine::{Machine, Settings};
pub use policy_files::{LastGoodPolicy, PolicyFiles, load_policy};
pub use saltern_secrets::Secrets;
pub use stand_in::StandIn;
pub use turn::Turn;
pub use witness::{SideEffect, Watch};
