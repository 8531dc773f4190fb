//! What the daemon does by itself: it keeps the timers and the beacons in step with their entries.

use std::cell::RefCell;
use std::rc::Rc;

use saltern_config::Config;
use saltern_minion::Section;
use saltern_value::{Dict, Value};

use super::beacons::Beacons;
use super::facts::Facts;
use super::timers::Timers;
use super::{Daemon, TICK};

pub(super) struct Agenda {
    /// The entries that are not the pillar's, which functions change over the bus.
    own: [Dict; 2],
    /// As of the last tick.
    facts: RefCell<Rc<Facts>>,
    pub(super) timers: Timers,
    beacons: Beacons,
}

impl Agenda {
    pub(super) fn new(config: &Config) -> Self {
        let own = |section: Section| config.get(section.key()).and_then(Value::into_dict);
        Self {
            own: Section::ALL.map(|section| own(section).unwrap_or_default().copy()),
            facts: RefCell::default(),
            timers: Timers::default(),
            beacons: Beacons::default(),
        }
    }

    /// An alias, so a change to it lasts.
    pub(super) fn own(&self, section: Section) -> &Dict {
        &self.own[section as usize]
    }

    pub(super) fn facts(&self) -> Rc<Facts> {
        self.facts.borrow().clone()
    }

    pub(super) fn entries(&self, section: Section) -> Dict {
        section.merge(
            self.own(section),
            &self.facts().pillar.clone().unwrap_or_default(),
        )
    }
}

/// Starts once a link is up. The pillar may change the entries at any refresh.
pub(super) async fn run(daemon: Rc<Daemon>) {
    loop {
        tokio::time::sleep(TICK).await;
        // Or a policy that is damaged before any job has come would give way to an older one.
        daemon.policy.refresh();
        let Some(link) = daemon.link() else { continue };
        let agenda = &daemon.agenda;
        agenda.facts.replace(link.facts(&daemon).await);
        agenda.timers.tick(&daemon);
        agenda.beacons.update(&daemon);
    }
}
