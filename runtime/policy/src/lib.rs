//! Manifests, rules and grants: pure decisions, no I/O.
//!
//! A [`Manifest`] says what each function of a module needs, and the operator's [`Policy`] says what
//! the minion's jobs, each tenant and each module may have. A [`Grant`] is where the two meet for one
//! call. [`Grant::check`] answers a [`Request`], and a refusal is a [`Denial`].

mod actions;
mod address;
mod arguments;
mod ask;
mod bounds;
mod capability;
mod command;
mod cron;
mod denial;
mod entries;
mod explain;
mod grant;
mod hidden;
mod host_arguments;
mod learn;
mod lookups;
mod manifest;
mod modes;
mod module;
mod mounts;
mod needs;
mod parse;
mod paths;
mod pattern;
mod policy;
mod probes;
mod programs;
mod proxy;
mod request;
mod root;
mod servers;
mod services;
mod share;
mod signing;
mod surroundings;
mod template;
mod warnings;

pub use actions::{Action, Offer, Parameter, Type};
pub use address::Address;
pub use arguments::{ArgumentError, Arguments};
pub use ask::Ask;
pub use capability::{Capability, Nature};
pub use denial::{Denial, Reason};
pub use explain::Permit;
pub use grant::{Grant, PRIVATE_PREFIX, UnknownTenant};
pub use hidden::Hidden;
pub use host_arguments::HostArgument;
pub use learn::{Lack, Learner, Lesson, Signed, Use};
pub use lookups::{Lookups, NoLookups};
pub use manifest::{
    Function, FunctionKind, Manifest, ManifestError, Need, Param, ParamKind, is_name,
};
pub use modes::{Ceiling, Holding, Site, Source, public_lines};
pub use module::{Module, Origin};
pub use parse::PolicyError;
pub use paths::{Links, Route};
pub use policy::{Limits, Line, Policy, Profile, Retention, SecretKey, Tenant};
pub use programs::{Extent, Scope};
pub use proxy::Proxy;
pub use request::{Access, Object, Request};
pub use root::is_obeyed_by_root;
pub use servers::Servers;
pub use services::{Verb, unit_name};
pub use share::{Limit, Share};
pub use signing::{Extra, Signing};
pub use surroundings::Surroundings;
pub use warnings::Warning;
