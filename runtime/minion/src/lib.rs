//! An embeddable Salt minion whose modules run in a sandbox.
//!
//! A [`Minion`] joins a configuration, a policy and the modules. Each [`Request`] to it is one
//! job, with its own pillar, journal and caches, and gives a [`Return`] or an [`Error`].
//!
//! Inside, a `Caller` is whoever is calling a function at the moment: the job's author, a template
//! or a module. It carries the authority, and every road to a function leads through it.
//! The functions in `native` are built on it, and only `Minion` names them.

mod action;
mod agenda;
mod arguments;
mod beacon;
pub mod bus;
mod caller;
mod data;
mod device;
mod dispatch;
pub mod drift;
mod duties;
mod engine;
mod error;
mod foresight;
mod functions;
mod history;
pub mod install;
mod inventory;
mod invocation;
mod job;
mod job_cache;
mod lacks;
mod learning;
mod limits;
mod lookups;
mod master;
mod memory;
mod mine;
mod minion;
mod native;
mod network;
mod pause;
mod pem;
mod pillar;
mod python;
mod refresh;
mod registry;
mod rehearsal;
mod request;
mod returners;
mod rollback;
mod run_lock;
mod running;
mod sdb;
mod secrecy;
mod settings;
mod so_far;
mod templates;
mod tenant;
mod visit;

pub use action::owner::works_for_owner;
pub use agenda::{Section, change_entries};
pub use arguments::parse_arguments;
pub use beacon::{Beacon, BeaconEntry};
pub use device::Attendant;
pub use duties::{Duty, Invocation, Uses, duties};
pub use error::{Error, StartError};
pub use history::{Undoing, has_killed_run};
pub use inventory::Inventory;
pub use job::new_jid;
pub use job_cache::cache_job;
pub use limits::await_excess_memory;
pub use master::{Master, STATE_OPTIONS};
pub use minion::Minion;
pub use pem::{Fingerprint, PublicPem};
pub use python::{PluginReport, PythonReport, compile_interpreter};
pub use refresh::last_refresh;
pub use registry::{ModuleError, ModuleFile};
pub use rehearsal::PLAN;
pub use request::{Request, Return, outputter};
pub use returners::returner_names;
pub use running::RunningJob;
pub use saltern_config::Config;
pub use saltern_files::Reply;
pub use saltern_grains::is_core_grain;
pub use saltern_machine::journal::{Requester, Via};
pub use saltern_policy::Policy;
pub use saltern_secrets::{PrivateKeys, Secrets, mask_log};
pub use saltern_states::{Missing, Observer, PLAN as PLAN_KEY, Progress};
pub use saltern_value::{Dict, List, Value, dict, list};
pub use so_far::SoFar;
pub use visit::{Stranger, Visit};

/// Lets this program be its own helpers. Call it first in `main`: in a helper's process it never returns.
///
/// Third parties' modules are then compiled in a child process that has limits on its time and memory, and not
/// in this one. And a tenant's programs get their [keepers](saltern_machine::cell), without which they do not start.
pub fn serve_as_compiler() {
    saltern_sandbox::serve_as_compiler();
    saltern_machine::cell::serve_as_keeper();
}
