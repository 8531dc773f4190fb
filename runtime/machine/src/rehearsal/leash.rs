//! Starting a program in a rehearsal.
//!
//! Linux keeps roots, capabilities, Landlock domains and seccomp filters by thread, and a child inherits
//! them. So a thread takes them on, starts the child, and ends.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::thread;

use landlock::{
    AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};
use rustix::io::Errno;
use rustix::thread::{CapabilitySet, UnshareFlags};

use super::Rehearsal;
use super::stage::{ERRAND_STACK, apart, unshare};
use super::warden::{self, Warden};
use crate::Call;
use crate::net::Reach;

/// The devices that any program may write to.
pub(super) const SINKS: &[&str] = &[
    "/dev/full",
    "/dev/null",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
];

/// The sockets at which the C library asks about users and hosts. nscd's is left out: it would answer
/// from the machine's `/etc/passwd`, and not from the planned one.
pub(crate) const NAME_SERVICES: &[&str] = &[
    "/run/nslcd/socket",
    "/run/samba/winbindd/pipe",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/run/systemd/userdb",
    "/var/lib/sss/pipes/nss",
];

/// What root needs to work on files and to become another user. The warden judges each signal.
const KEPT: CapabilitySet = (CapabilitySet::CHOWN.union(CapabilitySet::DAC_OVERRIDE))
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::SETFCAP)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// How far a program may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Leash {
    /// It runs on the machine itself: the host's question whether a service is running.
    Offstage,
    /// It is on the stage, and has the network: one of the host's tools.
    Long,
    /// The same, and the sockets that it misses are noted: a probe, for which a manifest vouches.
    Watched,
    /// It can change the stage, and nothing else.
    Short,
}

/// Starts one call's programs.
#[derive(Clone)]
pub(crate) struct Escort {
    pub(super) rehearsal: Arc<Rehearsal>,
    pub(super) leash: Leash,
    /// Whether the call is for a state, and not for the rendering of them all.
    pub(super) is_for_state: bool,
}

impl Escort {
    /// `None` unless the job is a rehearsal.
    pub fn of(call: &Call, leash: Leash) -> Option<Self> {
        Some(Self {
            rehearsal: call.machine().rehearsal()?.clone(),
            leash,
            is_for_state: call.state().is_some(),
        })
    }

    /// Whether a warden listens for the program's calls.
    pub fn has_warden(&self) -> bool {
        matches!(self.leash, Leash::Watched | Leash::Short)
    }

    /// A tenant's program has a `reach`.
    pub fn spawn(&self, command: &mut Command, reach: Option<&Reach>) -> io::Result<Child> {
        let (sender, receiver) = mpsc::channel();
        if self.has_warden() {
            // It must not be started by the thread that it watches, whose filter it would inherit.
            let warden = Warden(self.clone());
            // On a short leash, no connection is made for it.
            let reach = reach.filter(|_| self.leash != Leash::Short).cloned();
            let watch = move || {
                receiver
                    .recv()
                    .map(|listener| warden.serve(listener, reach))
            };
            (thread::Builder::new().stack_size(ERRAND_STACK)).spawn(watch)?;
        }
        let stage = &self.rehearsal.stage;
        apart(ERRAND_STACK, move || {
            let prepare = || {
                match self.leash {
                    Leash::Offstage => return stage.leave(),
                    Leash::Long => return Ok(()),
                    Leash::Watched => {}
                    Leash::Short => shorten()?,
                }
                (sender.send(warden::filter_this_thread()?)).map_err(io::Error::other)
            };
            let cannot = |error| io::Error::other(format!("a plan cannot confine it: {error}"));
            prepare().map_err(cannot)?;
            command.spawn()
        })
    }
}

/// Takes from this thread's children all that reaches past files, but for what the warden judges.
fn shorten() -> io::Result<()> {
    unshare(UnshareFlags::NEWIPC)?;
    if let Ok(ruleset) = ruleset() {
        close_devices(ruleset).map_err(io::Error::other)?;
    }
    let all = (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
    for capability in all.filter(|it| !KEPT.contains(*it)) {
        match rustix::thread::remove_capability_from_bounding_set(capability) {
            // The kernel has no more.
            Err(Errno::INVAL) => break,
            removed => removed?,
        }
    }
    let mut sets = rustix::thread::capabilities(None)?;
    sets.inheritable = CapabilitySet::empty();
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

/// Without it, the stage has no devices but the [`SINKS`].
pub(super) fn has_landlock() -> bool {
    ruleset().is_ok()
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    // Unless a ruleset speaks of moves between folders, it forbids them all.
    (Ruleset::default().set_compatibility(CompatLevel::HardRequirement))
        .handle_access(AccessFs::WriteFile | AccessFs::Refer)?
        .create()
}

fn close_devices(ruleset: RulesetCreated) -> Result<(), RulesetError> {
    let top = std::fs::read_dir("/").into_iter().flatten().flatten();
    let others = top.map(|entry| entry.path()).filter(|path| path != "/dev");
    let harmless = SINKS.iter().chain(&["/dev/shm"]).map(PathBuf::from);
    ruleset
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .add_rules(path_beneath_rules(
            others.chain(harmless),
            AccessFs::WriteFile,
        ))?
        // `sudo` is common in conditions.
        .no_new_privs(false)
        .restrict_self()
        .map(drop)
}
