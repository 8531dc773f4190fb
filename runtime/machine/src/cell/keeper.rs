//! The parent of a tenant's program: a small process of the host's, which the program cannot signal.
//!
//! It is a subreaper, so all that the program starts stays below it, whatever sessions or forks are tried.
//! Its standard input is a socket to the job. When that closes, as it does however the job ends, the keeper
//! ends all that is below it. It exits once nothing is.

use std::ffi::CStr;
use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use nix::sys::signal::{SIGCHLD, SIGTERM, SigSet};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, setpriority_process, wait};

use super::background::{Background, Terms};
use super::census::Census;
use super::{VIGILANT, cgroup, gatepost};
use crate::rehearsal::kill_past_warden;

/// The name of a keeper's process.
pub const KEEPER: &CStr = c"job-keeper";

/// The first argument of a keeper. The program's process ID follows, and its [`Terms`].
pub(super) const ARGUMENT: &CStr = c"--saltern-keeper";

/// The job's orders: to make the program's connections, to ask it to end, and to go on without the job.
pub(super) const GATE: u8 = b'G';
pub(super) const TERMINATE: u8 = b'T';
pub(super) const RELEASE: u8 = b'R';

/// What the keeper sends when the program has ended: its wait status, and whether others remain.
pub(super) type Report = [u8; 5];

static CAN_START_ITSELF: AtomicBool = AtomicBool::new(false);

/// Lets this program be the keeper of tenants' programs. In a keeper's process it never returns.
pub fn serve_as_keeper() {
    let mut arguments = std::env::args_os().skip(1);
    if (arguments.next()).is_none_or(|first| first.as_encoded_bytes() != ARGUMENT.to_bytes()) {
        return CAN_START_ITSELF.store(true, Relaxed);
    }
    let mut next = || arguments.next()?.into_string().ok();
    let mut keeper = Keeper {
        program: next().and_then(|pid| Pid::from_raw(pid.parse().ok()?)),
        terms: next().and_then(|terms| serde_json::from_str(&terms).ok()),
        background: None,
        census: Census::default(),
    };
    let _ = rustix::thread::set_name(KEEPER);
    let _ = setpriority_process(None, VIGILANT);
    let scratch = keeper.terms.as_mut().and_then(|it| it.scratch.take());
    let is_empty = keeper.keep().unwrap_or(false);
    // Those that are about to end must not count against the tenant's others.
    let was_released = keeper.background.take().is_some();
    if !is_empty {
        keeper.end_all();
    }
    if let Some(folder) = scratch {
        let _ = std::fs::remove_dir_all(folder);
    }
    // Otherwise the job is there to do it.
    if was_released || !is_empty {
        cgroup::sweep();
    }
    std::process::exit(0)
}

/// Fails in a program that would not know itself for a keeper.
pub(super) fn check_available() -> io::Result<()> {
    match CAN_START_ITSELF.load(Relaxed) {
        true => Ok(()),
        false => Err(io::Error::other(
            "to run a tenant's programs, call saltern_minion::serve_as_compiler() first in main",
        )),
    }
}

struct Keeper {
    /// Until it is reaped.
    program: Option<Pid>,
    terms: Option<Terms>,
    /// Once it is released.
    background: Option<Background>,
    census: Census,
}

impl Keeper {
    /// Goes on until nothing is left, which gives true, or until what is left must end.
    fn keep(&mut self) -> io::Result<bool> {
        // Every signal has been blocked since before the exec.
        let wanted = SigSet::from_iter([SIGCHLD, SIGTERM]);
        let signals = SignalFd::with_flags(&wanted, SfdFlags::SFD_NONBLOCK)?;
        let line = rustix::stdio::stdin();
        while self.reap() {
            let mut ready =
                [signals.as_fd(), line].map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN));
            let (waited_for, pause) = match &mut self.background {
                Some(background) => (&mut ready[..1], Some(background.watch(&mut self.census))),
                None => (&mut ready[..], None),
            };
            let pause = pause.and_then(|pause| Timespec::try_from(pause).ok());
            match poll(waited_for, pause.as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            while let Some(signal) = signals.read_signal()? {
                if signal.ssi_signo == SIGTERM as u32 {
                    return Ok(false);
                }
            }
            if !ready[1].revents().is_empty() {
                let (order, files) = gatepost::receive(line)?;
                match (order, self.program) {
                    (GATE, _) => gatepost::open(files)?,
                    (TERMINATE, Some(group)) => kill_past_warden(-group.as_raw_pid(), Signal::TERM),
                    (TERMINATE, None) => {}
                    (RELEASE, _) => {
                        let terms = self.terms.take().ok_or(io::ErrorKind::InvalidInput)?;
                        self.background = Some(Background::join(terms, &mut self.census)?);
                    }
                    _ => return Ok(false),
                }
            }
        }
        Ok(true)
    }

    /// Reaps those that have ended, tells the job if the program is among them, and says whether any remain.
    fn reap(&mut self) -> bool {
        let mut ended = None;
        let any_remain = loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if Some(pid) == self.program => ended = Some(status),
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => break true,
                Err(_) => break false,
            }
        };
        if let Some(status) = ended {
            self.program = None;
            let [a, b, c, d] = status.as_raw().to_ne_bytes();
            let report: Report = [a, b, c, d, any_remain.into()];
            // The job may have gone.
            let _ = rustix::io::write(rustix::stdio::stdin(), &report);
        }
        any_remain
    }

    /// The dead are not reaped while new processes turn up. So they go on counting against the limit, and
    /// a program that forks faster than it can be found runs out of room.
    fn end_all(&mut self) {
        let (mut before, mut pause) = (Vec::new(), Duration::from_millis(1));
        loop {
            let mut now = Vec::from_iter(
                self.census
                    .below_self()
                    .iter()
                    .map(|it| it.pid.as_raw_pid()),
            );
            now.iter()
                .for_each(|&pid| kill_past_warden(pid, Signal::KILL));
            now.sort_unstable();
            if now == before {
                if !self.reap() {
                    return;
                }
                // One may be stuck in the kernel.
                pause = (pause * 2).min(Duration::from_millis(200));
            }
            before = now;
            std::thread::sleep(pause);
        }
    }
}
