//! What a tenant's program can reach.
//!
//! | Part | Job |
//! |---|---|
//! | `survey` | Finds the files and folders that the program gets |
//! | `view` | Gives it a root that holds only those, where the host may mount |
//! | This file | Has Landlock hold it to the same files, to the tenant's ports, and to its own processes |
//! | `hosts` | Has its TCP connections made for it, and only to the tenant's hosts |
//! | `sockets` | Refuses the ways to the network that Landlock does not judge |
//! | `folders` | Makes a missing folder of the tenant's, which the program could not |

mod folders;
mod hosts;
mod sockets;
mod survey;
mod view;

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath,
    Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use saltern_policy::Servers;

pub(super) use self::folders::make_named_folders;
use self::hosts::{Hosts, is_resolver};
use self::survey::{Sight, Survey};
use self::view::{Builder, View};
use super::identity::Identity;
use crate::rehearsal::{ERRAND_STACK, apart};
use crate::{Call, seccomp};

/// The first Landlock that controls truncation, without which a write grant means little.
const REQUIRED: ABI = ABI::V3;

type Rights = BitFlags<AccessFs>;

const READ: Rights = make_bitflags!(AccessFs::{Execute | ReadFile | ReadDir});
const SINK: Rights = make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate});
const CONNECT: Rights = make_bitflags!(AccessFs::{ResolveUnix});
const WRITE: Rights = make_bitflags!(AccessFs::{
    Execute | ReadFile | ReadDir | WriteFile | Truncate | ResolveUnix
        | RemoveDir | RemoveFile | Refer | MakeDir | MakeReg | MakeSock | MakeFifo | MakeSym
});

/// A name server's port, and the one that stands for any that the kernel picks.
const DNS: u16 = 53;
const ANY_FREE: u16 = 0;

/// All that a child takes on before it becomes a tenant's program.
pub(super) struct Confinement {
    ruleset: OwnedFd,
    view: Option<View>,
    filter: Option<Vec<libc::sock_filter>>,
    /// Without it, the program is held only to ports.
    pub hosts: Option<Hosts>,
}

impl Confinement {
    /// For a program of the call's tenant that starts in `folder`. Only root may have touched `scratch` yet.
    pub fn new(
        call: &Call,
        identity: Option<&Identity>,
        folder: &Path,
        scratch: &Path,
    ) -> io::Result<Self> {
        let survey = Survey::take(call, identity, folder, scratch)?;
        let servers = call.grant().servers();
        let ports = servers.as_ref().and_then(Servers::ports);
        let has_ports = ports.as_ref().is_none_or(|it| !it.is_empty());
        let mut hosts = match &servers {
            Some(servers) if has_ports => Hosts::new(call, servers)?,
            _ => None,
        };
        let mut rules = Rules::new(servers.as_ref(), hosts.is_some())?;
        // A mount is copied only within its namespace, so each place is opened on the view's own thread.
        let view = apart(ERRAND_STACK, || {
            let mut view = Builder::begin(call, &survey, scratch, &mut rules)?;
            // Without a view it could not be told the names' addresses.
            if view.is_none() && hosts.take().is_some() {
                rules = Rules::new(servers.as_ref(), false)?;
            }
            for (path, sight) in &survey.0 {
                match (sight, &mut view) {
                    _ if hosts.is_some() && is_resolver(path) => {}
                    (Sight::Real(rights), view) => {
                        // It may have gone, or have been swapped for a link.
                        let Ok(real) = open(path) else { continue };
                        rules.allow(&real, *rights)?;
                        view.iter_mut()
                            .try_for_each(|it| it.show(path, &real, *rights))?;
                    }
                    (Sight::Folder, Some(view)) => view.make_folder(path)?,
                    (Sight::Link(target), Some(view)) => view.make_link(path, target)?,
                    (_, None) => {}
                }
            }
            if let Some((hosts, view)) = hosts.as_mut().zip(view.as_ref()) {
                hosts.pin(view, &mut rules, scratch)?;
            }
            if view.is_none() {
                rules.allow(&open("/proc".as_ref())?, READ)?;
            }
            Ok(view.map(Builder::finish))
        })
        .map_err(|error| io::Error::other(format!("Cannot confine the program: {error}")))?;
        let is_bounded = ports.is_some() || hosts.is_some();
        Ok(Self {
            ruleset: rules.finish()?,
            view,
            filter: sockets::filter(has_ports).filter(|_| is_bounded),
            hosts,
        })
    }

    /// The child's step while it is still root. It makes system calls only.
    pub fn enter(&self) -> io::Result<()> {
        self.view.iter().try_for_each(View::enter)
    }

    /// Its step once it is the tenant's user. Likewise.
    #[expect(unsafe_code, reason = "the landlock crate would allocate")]
    pub fn restrict(&self) -> io::Result<()> {
        rustix::thread::set_no_new_privs(true)?;
        let ruleset = self.ruleset.as_raw_fd();
        // SAFETY: the call takes a descriptor, which is open, and no pointer.
        if unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) } != 0 {
            return Err(io::Error::last_os_error());
        }
        (self.filter.iter()).try_for_each(|steps| seccomp::install(steps, 0).map(drop))
    }
}

/// A Landlock ruleset in the making. What came after [`REQUIRED`] holds where the kernel has it.
struct Rules(RulesetCreated);

impl Rules {
    /// With no `servers`, it leaves the network alone. A program that `has_gate` makes no connection to them itself.
    fn new(servers: Option<&Servers>, has_gate: bool) -> io::Result<Self> {
        let ports = servers.and_then(Servers::ports);
        let create = || -> Result<_, RulesetError> {
            let ruleset = Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(AccessFs::from_all(REQUIRED))?
                .set_compatibility(CompatLevel::BestEffort)
                .handle_access(CONNECT)?
                .scope(Scope::Signal | Scope::AbstractUnixSocket)?;
            let mut handled = AccessNet::from_all(ABI::V10);
            match (&ports, has_gate) {
                (None, false) => return ruleset.create(),
                (None, true) => handled.remove(AccessNet::BindTcp),
                (Some(_), _) => {}
            }
            let at_listed = match has_gate {
                true => AccessNet::BindTcp.into(),
                false => AccessNet::ConnectTcp | AccessNet::BindTcp,
            };
            let listed = ports.iter().flatten().map(|&port| (port, at_listed));
            let asks_names = !has_gate || servers.is_some_and(|it| it.have_any_name(None));
            let names =
                asks_names.then(|| (DNS, AccessNet::ConnectTcp | AccessNet::ConnectSendUdp));
            let free = AccessNet::BindTcp | AccessNet::BindUdp | AccessNet::ConnectSendUdp;
            let rules = (listed.chain(names).chain([(ANY_FREE, free)]))
                .map(|(port, access)| Ok(NetPort::new(port, access & handled)));
            ruleset.handle_access(handled)?.create()?.add_rules(rules)
        };
        create().map(Self).map_err(unavailable)
    }

    fn allow(&mut self, place: &OwnedFd, mut rights: Rights) -> io::Result<()> {
        if !is_folder(place)? {
            rights &= AccessFs::from_file(ABI::V10);
        }
        let rule = PathBeneath::new(place.as_fd(), rights);
        (&mut self.0)
            .add_rule(rule)
            .map(drop)
            .map_err(io::Error::other)
    }

    fn finish(self) -> io::Result<OwnedFd> {
        Option::from(self.0).ok_or_else(|| unavailable("it is not enabled"))
    }
}

fn unavailable(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!(
        "a tenant's programs need Landlock, of Linux 6.2 or later: {cause}"
    ))
}

/// Opens a real path. Any link on the way may be the tenant's.
fn open(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    Ok(openat2(
        CWD,
        path,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )?)
}

fn is_folder(place: &OwnedFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(fstat(place)?.st_mode).is_dir())
}
