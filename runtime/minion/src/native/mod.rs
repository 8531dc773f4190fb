//! Functions that the host runs itself: lookups in data that it already holds, and the state
//! engine. Each file is one Salt module, and exports a table of [`Native`]s.

mod action;
mod backups;
mod beacons;
mod config;
mod cp;
mod defaults;
mod dnsutil;
mod event;
mod filter_by;
mod grains;
mod install;
mod jinja;
mod key;
mod listen;
mod log;
mod matching;
mod mine;
mod module;
mod network;
mod pillar;
mod publish;
mod push;
mod reply;
mod runs;
mod saltutil;
mod schedule;
mod sdb;
mod serializers;
mod slsutil;
mod state;
mod status;
mod sync;
mod sys;
mod test;
mod until;
mod upkeep;

use saltern_policy::Function;

pub(crate) use self::cp::settle_template;
use crate::caller::Caller;
use crate::registry::Args;
use crate::registry::native::{ALL_GRAINS, ALL_PILLAR, Native, Tables, describe, native, pure};

pub(crate) static MODULES: Tables = &[
    ("action", action::FUNCTIONS),
    ("beacons", beacons::FUNCTIONS),
    ("component", install::COMPONENT),
    ("config", config::FUNCTIONS),
    ("cp", cp::FUNCTIONS),
    ("defaults", defaults::FUNCTIONS),
    ("dnsutil", dnsutil::FUNCTIONS),
    ("event", event::FUNCTIONS),
    ("file", backups::FUNCTIONS),
    ("grains", grains::FUNCTIONS),
    ("jinja", jinja::FUNCTIONS),
    ("key", key::FUNCTIONS),
    ("library", install::LIBRARY),
    ("log", log::FUNCTIONS),
    ("match", matching::FUNCTIONS),
    ("mine", mine::FUNCTIONS),
    ("network", network::FUNCTIONS),
    ("pillar", pillar::FUNCTIONS),
    ("publish", publish::FUNCTIONS),
    ("saltutil", saltutil::FUNCTIONS),
    ("saltutil", sync::FUNCTIONS),
    ("saltutil", upkeep::FUNCTIONS),
    ("schedule", schedule::FUNCTIONS),
    ("sdb", sdb::FUNCTIONS),
    ("slsutil", slsutil::FUNCTIONS),
    ("state", state::FUNCTIONS),
    ("state", listen::FUNCTIONS),
    ("state", runs::FUNCTIONS),
    ("status", status::FUNCTIONS),
    ("sys", sys::FUNCTIONS),
    ("test", test::FUNCTIONS),
];

impl Caller {
    /// The states that the host or its engine runs itself.
    pub(crate) fn native_states(&self) -> impl Iterator<Item = &'static Function> + use<> {
        [
            self.module_states(),
            self.loop_states(),
            self.action_states(),
        ]
        .into_iter()
        .flatten()
    }

    /// The state of this name, if the host runs it.
    pub(crate) fn native_state(&self, name: &str) -> Option<&'static Function> {
        let states = match name.split_once('.')? {
            ("loop", _) => self.loop_states(),
            ("action", _) => self.action_states(),
            _ => return None,
        };
        states.iter().find(|it| it.name == name)
    }
}
