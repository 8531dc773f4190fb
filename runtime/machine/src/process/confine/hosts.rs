//! Holding a program to the hosts that its tenant's lists name, by a [`Gate`].

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use landlock::{AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr};
use libc::sock_filter;
use rustix::thread::CapabilitySet;
use saltern_policy::Servers;

use super::view::Builder;
use super::{READ, Rules, open};
use crate::Call;
use crate::cell::{Inmate, gatepost};
use crate::net::{Gate, HOSTS, Reach, borrow};
use crate::process::launch::memory_file;
use crate::rehearsal::{ERRAND_STACK, apart};
use crate::seccomp::{self, ALLOW, ASK, Listener, when};

/// The ends of the paths of the sockets at which the C library would ask about a host, and not in the
/// program's `/etc/hosts`. It does without them.
const RESOLVERS: [&str; 2] = ["run/nscd/socket", "run/systemd/resolve/io.systemd.Resolve"];

pub(super) fn is_resolver(path: &Path) -> bool {
    RESOLVERS.iter().any(|it| path.ends_with(it))
}

/// What a program's gate needs.
pub(in crate::process) struct Hosts {
    pub reach: Reach,
    /// The program's `/etc/hosts`, unless the machine's will do.
    file: Option<File>,
    filter: Vec<sock_filter>,
    /// By these the child sends its listener to the job.
    line: (UnixStream, UnixStream),
}

impl Hosts {
    /// `None` where the kernel, or the host's rights, allow no gate.
    pub(super) fn new(call: &Call, servers: &Servers) -> io::Result<Option<Self>> {
        let Some(mut filter) = seccomp::start() else {
            return Ok(None);
        };
        filter.extend(Gate::CALLS.iter().flat_map(|&call| when(call, &[ASK])));
        filter.push(ALLOW);
        if !is_possible(&filter)? {
            return Ok(None);
        }
        Ok(Some(Self {
            reach: Reach::find(servers.clone(), &call.machine().programs_names),
            file: None,
            filter,
            line: UnixStream::pair()?,
        }))
    }

    /// Puts the names' addresses in the view's `/etc/hosts`.
    pub(super) fn pin(
        &mut self,
        view: &Builder,
        rules: &mut Rules,
        scratch: &Path,
    ) -> io::Result<()> {
        if !self.reach.needs_own_hosts() {
            return Ok(());
        }
        let path = scratch.canonicalize()?.join(".hosts");
        let file = (File::options().write(true).create_new(true).mode(0o644)).open(&path)?;
        self.reach.write_hosts(self.file.insert(file))?;
        let own = open(&path)?;
        rules.allow(&own, READ)?;
        view.cover(&fs::canonicalize(HOSTS).unwrap_or(HOSTS.into()), &own)
    }

    /// The child's step, unless a plan's warden is its gate. It makes system calls only.
    pub fn submit(&self) -> io::Result<()> {
        let listener = Listener::install(&self.filter)?;
        gatepost::send(&self.line.0, 1, &[listener.as_fd()])
    }

    /// The job's step once that child has started.
    pub fn post(&self, inmate: &Inmate) -> io::Result<()> {
        // A child that was killed has sent nothing, and an earlier one may have sent its own and failed to start.
        self.line.1.set_nonblocking(true)?;
        let sent = std::iter::from_fn(|| gatepost::receive(&self.line.1).ok());
        let listener = sent.last().and_then(|(_, mut files)| files.pop());
        let listener = listener.ok_or_else(|| io::Error::other("it has not reached its gate"))?;
        let reach = memory_file(&serde_json::to_vec(&self.reach)?)?;
        let files = [listener.as_fd(), reach.as_fd()]
            .into_iter()
            .chain(self.file.as_ref().map(File::as_fd));
        inmate.post_gate(&Vec::from_iter(files));
        Ok(())
    }
}

/// An error that a tenant could bring about, such as a lack of memory, must not count as a no.
fn is_possible(filter: &[sock_filter]) -> io::Result<bool> {
    let needed = CapabilitySet::SYS_ADMIN | CapabilitySet::SYS_PTRACE;
    let landlock = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    // At that level, Yama lets nobody into another process.
    let is_barred = fs::read("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|it| it == b"3\n");
    if !rustix::thread::capabilities(None)?
        .effective
        .contains(needed)
        || landlock.handle_access(AccessNet::ConnectTcp).is_err()
        || is_barred
    {
        return Ok(false);
    }
    // A container may refuse these calls, or have the one listener that a process can.
    let tried = apart(ERRAND_STACK, || {
        let listener = Listener::install(filter)?;
        borrow(std::process::id(), listener.as_fd().as_raw_fd())
    });
    match tried.as_ref().map_err(io::Error::raw_os_error) {
        Err(Some(libc::EBUSY | libc::EPERM | libc::EACCES | libc::ENOSYS | libc::EINVAL)) => {
            Ok(false)
        }
        _ => tried.map(|_| true),
    }
}
