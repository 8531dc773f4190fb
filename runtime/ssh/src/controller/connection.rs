//! One run of `ssh`: its three pipes, and the limits on how long they are waited for.
//!
//! No call here blocks on the target for more than a tick, and nothing that it sends is kept beyond a bound.

use std::collections::VecDeque;
use std::fs::File;
use std::io::ErrorKind::{Interrupted, WouldBlock};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use saltern_formats::msgpack;
use saltern_value::Value;

use super::{Controller, askpass, login};
use crate::failure::quote;
use crate::wire::{Frame, Header, Kind, MARK};
use crate::{Failure, Host};

/// How often the limits are looked at.
const TICK: Duration = Duration::from_millis(100);

/// Added to the host's timeout, so that `ssh` can give its own reason first.
const LENIENCY: Duration = Duration::from_secs(3);

/// How long a job has to stop, which may take a rollback.
const TIME_TO_STOP: Duration = Duration::from_secs(60);

/// How long `ssh` has to end, once all has been said.
const TIME_TO_END: Duration = Duration::from_secs(2);

/// The most of each stream that is held. It is more than any frame has.
const MOST_HELD: usize = 65 << 20;

/// With more than this waiting to go out, nothing more is done for the target.
const MOST_UNSENT: usize = 1 << 20;

/// The most values in a frame. Each takes 32 bytes or more of memory.
const MOST_VALUES: usize = 2 << 20;

/// How much is kept of the text that is not meant for us, and the longest line.
const TAIL: usize = 16 << 10;

/// What the target has sent.
pub(super) enum Event {
    /// What follows [`MARK`] in a line.
    Said(String),
    Frame(Frame),
    /// `ssh` has ended, with this exit code.
    Ended(Option<i32>),
}

/// What the streams carry.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// A raw command's output, all of which is wanted. It may be silent for any time.
    Raw,
    /// The lines of the target's shell.
    Shell,
    /// Frames too.
    Job,
}

/// One of the two that `ssh` writes to.
struct Stream {
    /// `None` once it has ended.
    pipe: Option<File>,
    bytes: Vec<u8>,
    /// How many of those have been dealt with.
    used: usize,
}

pub(super) struct Connection<'a> {
    controller: &'a Controller,
    host: &'a Host,
    ssh: Child,
    _askpass: File,
    stdin: Option<File>,
    unsent: VecDeque<u8>,
    stdout: Stream,
    stderr: Stream,
    /// The end of the text on standard output that was not meant for us.
    noise: Vec<u8>,
    phase: Phase,
    is_logged_in: bool,
    last_sign_of_life: Instant,
    /// When it is to be cut short, and why.
    deadline: Option<(Instant, Failure)>,
    /// Whether nothing is waited for after that.
    is_final: bool,
    /// Whether the job has been told to stop. The deadline is then the end of the wait for that.
    is_stopping: bool,
}

impl<'a> Connection<'a> {
    /// Starts `ssh`, which is to give `remote` to the login's shell.
    pub(super) fn open(
        controller: &'a Controller,
        host: &'a Host,
        has_tty: bool,
        remote: &str,
    ) -> Result<Self, Failure> {
        let start = || {
            let mut command = login::command(&controller.options, host, has_tty, remote);
            let askpass = askpass::arrange(&mut command, host)?;
            let mut ssh = (command.stdin(Stdio::piped()))
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let now = Instant::now();
            io::Result::Ok(Self {
                controller,
                host,
                _askpass: askpass,
                stdin: ssh.stdin.take().map(unblocked).transpose()?,
                unsent: VecDeque::new(),
                stdout: Stream::new(ssh.stdout.take())?,
                stderr: Stream::new(ssh.stderr.take())?,
                ssh,
                noise: Vec::new(),
                phase: Phase::Shell,
                is_logged_in: false,
                last_sign_of_life: now,
                deadline: (controller.time_limit).map(|it| (now + it, Failure::TimeLimit(it))),
                is_final: false,
                is_stopping: false,
            })
        };
        tracing::debug!("{}: Logging in to {}", host.id, host.host);
        start().map_err(|error| Failure::cannot("run ssh, which OpenSSH's client has", error))
    }

    /// Sends `bytes`, and waits only while much is still unsent. A target that has gone shows in [`Self::next`].
    pub(super) fn send(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        if self.stdin.is_some() {
            self.unsent.extend(bytes);
            self.write();
        }
        while self.unsent.len() > MOST_UNSENT {
            self.pump(TICK)?;
        }
        Ok(())
    }

    /// Waits for what the target sends next.
    pub(super) fn next(&mut self) -> Result<Event, Failure> {
        // A target may have sent hours of questions already.
        self.check_time()?;
        loop {
            if let Some(event) = self.take_event()? {
                self.is_logged_in = true;
                return Ok(event);
            }
            if self.stdout.pipe.is_none() {
                self.noise.extend(self.stdout.rest());
                return Ok(Event::Ended(self.close()));
            }
            self.pump(TICK)?;
        }
    }

    /// Waits for a raw command, and gives its exit code, its output and its errors.
    pub(super) fn collect(mut self) -> Result<(Option<i32>, String, String), Failure> {
        (self.phase, self.stdin) = (Phase::Raw, None);
        while self.stdout.pipe.is_some() || !self.has_ended() && self.stderr.pipe.is_some() {
            self.pump(TICK)?;
            if self.stdout.bytes.len().max(self.stderr.bytes.len()) >= MOST_HELD {
                let most = MOST_HELD >> 20;
                return Err(Failure::Protocol(format!("it printed {most} MiB")));
            }
        }
        let text = |stream: &Stream| String::from_utf8_lossy(&stream.bytes).into_owned();
        Ok((self.close(), text(&self.stdout), text(&self.stderr)))
    }

    /// Says that Saltern runs on the target, and speaks in frames.
    pub(super) fn begin_job(&mut self) {
        self.phase = Phase::Job;
    }

    /// Allows it no more than `time` from now.
    pub(super) fn hurry(&mut self, time: Duration, failure: Failure) {
        self.deadline = Some((Instant::now() + time, failure));
        self.is_final = true;
    }

    /// Why the job has been told to stop, if it has.
    pub(super) fn reason_to_stop(&self) -> Option<Failure> {
        let (_, reason) = self.deadline.as_ref().filter(|_| self.is_stopping)?;
        Some(reason.clone())
    }

    /// What else the target has printed since this was last called.
    pub(super) fn take_noise(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.noise)).into_owned()
    }

    /// Why `ssh` has ended with `code`. If it has not failed itself, `blame` gets the target's last words.
    pub(super) fn explain(&mut self, code: Option<i32>, blame: fn(String) -> Failure) -> Failure {
        let stderr = String::from_utf8_lossy(&self.stderr.bytes).into_owned();
        let or_else = |said: String, usual: &str| match said.is_empty() {
            true => usual.to_owned(),
            false => said,
        };
        match (code, login::diagnose(&stderr)) {
            (Some(..=254), _) => {
                let said = or_else(quote(&self.take_noise()), &quote(&stderr));
                blame(or_else(said, "it ended without a word"))
            }
            (_, Some(failure)) if !self.is_logged_in => failure,
            (_, None) if !self.is_logged_in => {
                Failure::Unreachable(or_else(quote(&stderr), "ssh gave no reason"))
            }
            (_, Some(lost @ Failure::Lost(_))) => lost,
            _ => Failure::Lost("ssh has ended".into()),
        }
    }

    /// Ends the target's input, and gives `ssh` a moment to end.
    pub(super) fn close(&mut self) -> Option<i32> {
        self.stdin = None;
        let start = Instant::now();
        while !self.has_ended() && start.elapsed() < TIME_TO_END {
            self.exchange(Duration::from_millis(2));
        }
        self.exchange(Duration::ZERO);
        self.ssh.try_wait().ok()??.code()
    }

    fn has_ended(&mut self) -> bool {
        !matches!(self.ssh.try_wait(), Ok(None))
    }

    /// Takes the next event from what has come, if all of it is there.
    fn take_event(&mut self) -> Result<Option<Event>, Failure> {
        let has_frames = self.phase == Phase::Job;
        let kind = |byte| Kind::from_byte(byte).filter(|_| has_frames);
        let (mut used, mut event) = (0, None);
        while let (None, rest @ [first, ..]) = (&event, &self.stdout.rest()[used..]) {
            if let Some(kind) = kind(*first) {
                if let Some((frame, length)) = read_frame(kind, rest)? {
                    (used, event) = (used + length, Some(Event::Frame(frame)));
                }
                break;
            }
            let ends_text = |&byte: &u8| byte == b'\n' || kind(byte).is_some();
            let length = match rest.iter().position(ends_text) {
                Some(end) => end + usize::from(rest[end] == b'\n'),
                None if rest.len() > TAIL => rest.len(),
                None => break,
            };
            match String::from_utf8_lossy(&rest[..length]).split_once(MARK) {
                Some((_, said)) => event = Some(Event::Said(said.trim().to_owned())),
                None => self.noise.extend(&rest[..length]),
            }
            used += length;
        }
        self.stdout.used += used;
        keep_tail(&mut self.noise);
        Ok(event)
    }

    /// Moves what can be moved, and holds the target to its limits.
    fn pump(&mut self, at_most: Duration) -> Result<(), Failure> {
        self.exchange(at_most);
        let patience = self.host.timeout + LENIENCY;
        if self.phase != Phase::Raw && self.last_sign_of_life.elapsed() > patience {
            return Err(Failure::Silent(patience));
        }
        self.check_time()
    }

    /// At the deadline or an interrupt, a job is told to stop, and anything else fails.
    fn check_time(&mut self) -> Result<(), Failure> {
        let reason = match &self.deadline {
            Some((time, reason)) if *time < Instant::now() => reason.clone(),
            _ if self.controller.is_stopped() && !self.is_stopping => Failure::Stopped,
            _ => return Ok(()),
        };
        if self.is_final || self.phase != Phase::Job {
            return Err(reason);
        }
        let stop = Frame::new(Kind::Stop, 0, Value::None).encode();
        self.unsent.extend(stop.unwrap_or_default());
        self.is_stopping = true;
        self.hurry(TIME_TO_STOP, reason);
        Ok(())
    }

    fn exchange(&mut self, at_most: Duration) {
        let writable = self.stdin.as_ref().filter(|_| !self.unsent.is_empty());
        let readable = [&self.stdout, &self.stderr].map(Stream::readable);
        let mut pipes = Vec::from_iter(
            (writable
                .map(|pipe| PollFd::new(pipe, PollFlags::OUT))
                .into_iter())
            .chain(
                readable
                    .iter()
                    .flatten()
                    .map(|pipe| PollFd::new(pipe, PollFlags::IN)),
            ),
        );
        // A signal only makes the wait shorter.
        let _ = poll(&mut pipes, at_most.try_into().ok().as_ref());
        self.write();
        if self.stdout.read() {
            self.last_sign_of_life = Instant::now();
        }
        if self.stderr.read() && self.phase != Phase::Raw {
            keep_tail(&mut self.stderr.bytes);
        }
    }

    fn write(&mut self) {
        let (Some(pipe), false) = (&mut self.stdin, self.unsent.is_empty()) else {
            return;
        };
        match pipe.write(self.unsent.as_slices().0) {
            Ok(count) => {
                self.unsent.drain(..count);
                // The pipe takes a little whether or not the target is there.
                if self.unsent.len() > MOST_UNSENT / 2 {
                    self.last_sign_of_life = Instant::now();
                }
            }
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => {}
            Err(_) => (self.stdin, self.unsent) = (None, VecDeque::new()),
        }
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        // Its group has a jump host's ssh too. Until it is waited for, the number is no other's.
        if !self.has_ended() {
            let _ = kill_process_group(Pid::from_child(&self.ssh), Signal::KILL);
            let _ = self.ssh.wait();
        }
    }
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Self> {
        Ok(Self {
            pipe: pipe.map(unblocked).transpose()?,
            bytes: Vec::new(),
            used: 0,
        })
    }

    fn rest(&self) -> &[u8] {
        &self.bytes[self.used..]
    }

    fn readable(&self) -> Option<&File> {
        self.pipe.as_ref().filter(|_| self.rest().len() < MOST_HELD)
    }

    /// Reads what is there, and says whether there was any.
    fn read(&mut self) -> bool {
        let mut buffer = [0; 64 << 10];
        match self.readable().map(|mut pipe| pipe.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => {
                if self.used > self.rest().len() {
                    self.bytes.drain(..std::mem::take(&mut self.used));
                }
                self.bytes.extend(&buffer[..count]);
                return true;
            }
            Some(Err(error)) if matches!(error.kind(), WouldBlock | Interrupted) => {}
            Some(_) => self.pipe = None,
            None => {}
        }
        false
    }
}

fn unblocked(pipe: impl Into<OwnedFd>) -> io::Result<File> {
    let pipe = pipe.into();
    rustix::io::ioctl_fionbio(&pipe, true)?;
    Ok(pipe.into())
}

fn keep_tail(bytes: &mut Vec<u8>) {
    bytes.drain(..bytes.len().saturating_sub(TAIL));
}

/// The frame that `bytes` begin with and its length, if all of it is there.
fn read_frame(kind: Kind, bytes: &[u8]) -> Result<Option<(Frame, usize)>, Failure> {
    let Some((header, rest)) = bytes.split_first_chunk() else {
        return Ok(None);
    };
    let (number, length) = Frame::measure(*header);
    if kind.limit().is_none_or(|limit| length > limit) {
        let fault = format!("it may not send a frame {kind:?} of {length} bytes");
        return Err(Failure::Protocol(fault));
    }
    let Some(body) = rest.get(..length) else {
        return Ok(None);
    };
    let body = msgpack::decode_within(body, MOST_VALUES)
        .map_err(|error| Failure::Protocol(error.to_string()))?;
    let frame = Frame { kind, number, body };
    Ok(Some((frame, size_of::<Header>() + length)))
}
