//! A running child: feeding it, collecting its output, and ending it.

use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::command::{Bounds, HEAD, Status};

/// How long a wait goes without looking for an interruption.
const TICK: Duration = Duration::from_millis(100);
/// How long an interrupted child has to end by itself.
const GRACE: Duration = Duration::from_secs(2);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static REPRIEVES: AtomicUsize = AtomicUsize::new(0);

/// Ends the programs that this process waits for, now and from now on. A package manager is left to
/// finish. A signal handler may call this.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

/// Whether [`interrupt`] was called, and there is no [`Reprieve`].
pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed) && !Reprieve::is_granted()
}

/// While there is one, an interrupt ends no program. It is for a rollback, which an interrupt asks for.
#[derive(Debug)]
#[must_use]
pub struct Reprieve(());

impl Reprieve {
    /// It lasts until it is dropped.
    pub fn begin() -> Self {
        REPRIEVES.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    /// Whether this process has one.
    pub fn is_granted() -> bool {
        REPRIEVES.load(Ordering::Relaxed) > 0
    }
}

impl Drop for Reprieve {
    fn drop(&mut self) {
        REPRIEVES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Keeps an output, or only its start if it grows too long. So a talkative child is neither blocked
/// nor fatal.
pub(super) struct Capture {
    pub bytes: Vec<u8>,
    pub truncated: bool,
    /// About its size once it is escaped as JSON.
    weight: usize,
    most: usize,
}

impl Capture {
    pub fn new(bounds: Bounds) -> Self {
        Self {
            bytes: Vec::new(),
            truncated: false,
            weight: 0,
            most: bounds.output,
        }
    }
}

impl Write for Capture {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        if !self.truncated {
            let is_escaped = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
            self.weight += chunk.len() + 5 * chunk.iter().filter(is_escaped).count();
            self.bytes.extend_from_slice(chunk);
        }
        if self.bytes.len() > HEAD && self.weight > self.most {
            self.truncated = true;
            self.bytes.truncate(HEAD);
            self.bytes.shrink_to_fit();
        }
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A program that has been started.
pub(crate) trait Handle {
    /// Its process ID.
    fn id(&self) -> u32;
    /// How it ended, if it has. It is not asked again after that.
    fn try_wait(&mut self) -> io::Result<Option<ExitStatus>>;
    /// Whether the host has decided to end it.
    fn is_cut_short(&self) -> bool {
        false
    }
    /// Asks it to end.
    fn terminate(&mut self);
    /// Ends it, and waits for that.
    fn kill(&mut self);
}

/// A program that is the host's own child.
pub(super) struct Direct {
    pub child: Child,
    pub leads_group: bool,
}

impl Direct {
    fn signal(&self, signal: Signal) {
        let pid = Pid::from_child(&self.child);
        // The child is not reaped, so the ID is still its own. A failure means that it has ended.
        let _ = if self.leads_group {
            kill_process_group(pid, signal)
        } else {
            kill_process(pid, signal)
        };
    }
}

impl Handle for Direct {
    fn id(&self) -> u32 {
        self.child.id()
    }

    fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }

    fn terminate(&mut self) {
        self.signal(Signal::TERM);
    }

    fn kill(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.child.wait();
    }
}

/// A child that is killed and reaped if this is dropped before it ends.
pub(super) struct Running<'a> {
    child: &'a mut dyn Handle,
    deadline: Option<Instant>,
    reaped: bool,
}

impl<'a> Running<'a> {
    pub fn new(child: &'a mut dyn Handle, deadline: Option<Instant>) -> Self {
        Self {
            child,
            deadline,
            reaped: false,
        }
    }

    /// Drains each pipe into its sink until all are closed, then waits for the child.
    pub fn finish(mut self, mut streams: Vec<(PipeReader, &mut dyn Write)>) -> io::Result<Status> {
        let mut buffer = vec![0; 1 << 16];
        let mut pause = Duration::from_micros(20);
        loop {
            if streams.is_empty()
                && let Some(status) = self.child.try_wait()?
            {
                self.reaped = true;
                return Ok(status.into());
            }
            if self.child.is_cut_short() {
                return Ok(Status::Signalled(Signal::KILL.as_raw() as u8));
            }
            if interrupted() {
                self.terminate();
                return Err(io::Error::new(
                    io::ErrorKind::Interrupted,
                    "the job was interrupted",
                ));
            }
            let left = self
                .deadline
                .map_or(TICK, |end| end.saturating_duration_since(Instant::now()));
            if left.is_zero() {
                return Ok(Status::TimedOut);
            }
            if streams.is_empty() {
                // A child closes its pipes an instant before it can be reaped, or else long before.
                std::thread::sleep(pause.min(left));
                pause = (pause * 2).min(TICK);
                continue;
            }
            for index in readable(&streams, left.min(TICK))?.into_iter().rev() {
                let (pipe, sink) = &mut streams[index];
                match pipe.read(&mut buffer)? {
                    0 => drop(streams.remove(index)),
                    length => sink.write_all(&buffer[..length])?,
                }
            }
        }
    }

    /// Asks the child to end, and gives it a moment.
    fn terminate(&mut self) {
        self.child.terminate();
        let end = Instant::now() + GRACE;
        while !self.reaped && Instant::now() < end {
            std::thread::sleep(Duration::from_millis(10));
            self.reaped = !matches!(self.child.try_wait(), Ok(None));
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if !self.reaped {
            self.child.kill();
        }
    }
}

/// The indexes, ascending, of the pipes that a read would not block on.
fn readable(streams: &[(PipeReader, &mut dyn Write)], wait: Duration) -> io::Result<Vec<usize>> {
    let mut fds: Vec<_> = streams
        .iter()
        .map(|(pipe, _)| PollFd::new(pipe, PollFlags::IN))
        .collect();
    let wait = Timespec::try_from(wait).map_err(io::Error::other)?;
    match poll(&mut fds, Some(&wait)) {
        Ok(_) | Err(Errno::INTR) => Ok((0..fds.len())
            .filter(|&i| !fds[i].revents().is_empty())
            .collect()),
        Err(error) => Err(error.into()),
    }
}

impl From<ExitStatus> for Status {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Exited(code as u8),
            None => Self::Signalled(status.signal().unwrap_or_default() as u8),
        }
    }
}
