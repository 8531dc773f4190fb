//! What a tenant's program can reach.
//!
//! | Part | Job |
//! |---|---|
//! | `survey` | Finds the files and folders that the program gets |
//! | `view` | Gives it a root that holds only those, where the host may mount |
//! | This file | Has Landlock hold it to the same files, to the tenant's ports, and to its own processes |
//! | `sockets` | Refuses the ways to the network that Landlock does not judge |
//! | `folders` | Makes a missing folder of the tenant's, which the program could not |

mod folders;
mod sockets;
mod survey;
mod view;

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath,
    Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};

pub(super) use self::folders::make_named_folders;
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
        let ports = call.grant().ports();
        let mut rules = Rules::new(ports.as_ref())?;
        // A mount is copied only within its namespace, so each place is opened on the view's own thread.
        let view = apart(ERRAND_STACK, || {
            let mut view = Builder::begin(call, &survey, scratch, &mut rules)?;
            for (path, sight) in &survey.0 {
                match (sight, &mut view) {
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
            if view.is_none() {
                rules.allow(&open("/proc".as_ref())?, READ)?;
            }
            Ok(view.map(Builder::finish))
        })
        .map_err(|error| io::Error::other(format!("Cannot confine the program: {error}")))?;
        Ok(Self {
            ruleset: rules.finish()?,
            view,
            filter: ports.and_then(|ports| sockets::filter(!ports.is_empty())),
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
    /// With no `ports`, it leaves the network alone.
    fn new(ports: Option<&BTreeSet<u16>>) -> io::Result<Self> {
        let create = || -> Result<_, RulesetError> {
            let ruleset = Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(AccessFs::from_all(REQUIRED))?
                .set_compatibility(CompatLevel::BestEffort)
                .handle_access(CONNECT)?
                .scope(Scope::Signal | Scope::AbstractUnixSocket)?;
            let Some(ports) = ports else {
                return ruleset.create();
            };
            let listed =
                (ports.iter()).map(|&port| (port, AccessNet::ConnectTcp | AccessNet::BindTcp));
            let usual = [
                (DNS, AccessNet::ConnectTcp | AccessNet::ConnectSendUdp),
                (
                    ANY_FREE,
                    AccessNet::BindTcp | AccessNet::BindUdp | AccessNet::ConnectSendUdp,
                ),
            ];
            let rules = (listed.chain(usual)).map(|(port, access)| Ok(NetPort::new(port, access)));
            (ruleset
                .handle_access(AccessNet::from_all(ABI::V10))?
                .create()?)
            .add_rules(rules)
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
