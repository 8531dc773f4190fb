//! The state engine: from a tree of SLS files to the results of a run.
//!
//! ```text
//! top file -> Selection -> High -> Plan -> Results
//! ```
//!
//! - [`Selection`] is the SLS names that apply to this minion, from its top files or given by hand.
//! - [`High`] is what those files and their includes declare: Salt's high data.
//! - [`Plan`] is one chunk for each call, with the requisites between them: Salt's low state.
//! - [`Results`] is what came of running it.
//!
//! The crate reads no file and starts no program. It reaches SLS files through a [`Tree`], modules
//! through [`Modules`], and facts about the minion through a [`Candidate`]. [`compile_pillar`] and
//! [`Matcher`] stand on the same traits.

mod errors;
mod high;
mod matching;
mod modules;
mod options;
mod pillar;
mod plan;
mod requisite;
mod run;
mod top;
mod tree;

pub use errors::Errors;
pub use high::High;
pub use matching::{Candidate, Matcher, TargetError};
pub use modules::{
    CallError, Context, FunctionCall, Missing, Modules, Param, ParamKind, Reload, Requisite,
    Returned, Signature, StateCall, Trigger,
};
pub use options::Options;
pub use pillar::compile_pillar;
pub use plan::{Focus, Plan};
pub use requisite::RequisiteKind;
pub use run::{Observer, PLAN, Progress, Rehearsal, Results, react};
pub use top::Selection;
pub use tree::{Source, Tree};

/// A map that keeps the order of insertion, as Python's do.
type Ordered<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
