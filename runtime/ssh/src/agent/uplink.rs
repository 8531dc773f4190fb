//! The target's end of the wire. To its job, this is a master.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpid, kill_process};
use saltern_formats::msgpack;
use saltern_minion::{Error, Master, Reply, Secrets};
use saltern_value::{Dict, Value, dict, list};

use crate::wire::{self, Frame, Header, Kind, MARK, Order, VERSION};

/// Who waits for a reply.
enum Waiter {
    Now(mpsc::Sender<Result<Value, Error>>),
    Later(Reply),
}

pub(super) struct Uplink {
    /// `None` once the last frame has gone.
    output: Mutex<Option<File>>,
    /// The other end of standard error.
    log: Mutex<File>,
    /// By the number of its question. `None` once the controller is gone.
    waiters: Mutex<Option<HashMap<u32, Waiter>>>,
    next: AtomicU32,
    is_stopping: AtomicBool,
    master_options: Dict,
    /// The job's.
    pub(super) secrets: Arc<Secrets>,
}

impl Uplink {
    /// Greets the controller, reads its order, and starts the threads that listen and that pass the log on.
    pub(super) fn open() -> io::Result<(Arc<Self>, Order)> {
        let (input, mut output) = take_streams()?;
        let mut input = BufReader::new(input);
        output.write_all(format!("\n{MARK}hello {VERSION}\n").as_bytes())?;
        let order = Order::from_value(&read_frame(&mut input)?.body);
        let order = order.ok_or_else(|| io::Error::other("the controller's order is malformed"))?;

        // With a terminal, a lost connection comes as this signal too. Programs still get the usual action.
        signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::default())?;
        let (log, stderr) = io::pipe()?;
        rustix::io::ioctl_fionbio(&log, true)?;
        rustix::stdio::dup2_stderr(stderr)?;
        let uplink = Arc::new(Self {
            output: Mutex::new(Some(output)),
            log: Mutex::new(OwnedFd::from(log.try_clone()?).into()),
            waiters: Mutex::new(Some(HashMap::new())),
            next: AtomicU32::new(0),
            is_stopping: AtomicBool::new(false),
            master_options: order.master_options.clone(),
            secrets: Secrets::for_job(),
        });
        let (listener, logger, pulse) = (uplink.clone(), uplink.clone(), order.pulse);
        thread::Builder::new().spawn(move || listener.listen(input))?;
        thread::Builder::new().spawn(move || logger.keep_logging(&log, pulse))?;
        Ok((uplink, order))
    }

    /// Sends the rest of the log, and how the job ended. Only the first call does.
    pub(super) fn finish(&self, outcome: Result<(Value, i32), Error>) {
        let done = |outcome| Frame::new(Kind::Done, 0, wire::write_outcome(outcome)).encode();
        let frame = done(outcome).or_else(|why| {
            done(Err(Error::Failed(format!(
                "The value cannot be sent: {why}"
            ))))
        });
        while self.pass_log_on() {}
        if let (Some(mut output), Ok(frame)) = (self.output.lock().take(), frame) {
            // If the controller is gone, the journal is all that is left.
            let _ = output.write_all(&frame);
        }
    }

    /// Asks the controller, and waits for its reply.
    pub(super) fn ask(&self, command: &str, load: &Dict) -> Result<Value, Error> {
        let (sender, receiver) = mpsc::channel();
        self.send_question(command, load, Waiter::Now(sender))?;
        let lost = |_| Error::Failed("The connection to the controller is lost".into());
        receiver.recv().map_err(lost)?
    }

    fn send_question(&self, command: &str, load: &Dict, waiter: Waiter) -> Result<(), Error> {
        let number = self.next.fetch_add(1, Relaxed);
        let frame = Frame::new(Kind::Question, number, list![command, load.clone()]).encode();
        let frame = frame.map_err(|why| Error::Failed(format!("Cannot send {command}: {why}")))?;
        if let Some(waiters) = &mut *self.waiters.lock() {
            waiters.insert(number, waiter);
        }
        self.write(&frame);
        Ok(())
    }

    fn write(&self, frame: &[u8]) {
        let written = self.output.lock().as_mut().map(|it| it.write_all(frame));
        if let Some(Err(_)) = written {
            self.hang_up();
        }
    }

    fn listen(&self, mut input: impl Read) {
        while let Ok(Frame { kind, number, body }) = read_frame(&mut input) {
            if kind == Kind::Stop {
                self.stop();
                continue;
            }
            let waiter = self
                .waiters
                .lock()
                .as_mut()
                .and_then(|all| all.remove(&number));
            match (waiter, kind) {
                (Some(Waiter::Now(sender)), Kind::Reply) => _ = sender.send(Ok(body)),
                (Some(Waiter::Now(sender)), _) => {
                    _ = sender.send(Err(Error::Failed(body.to_string())))
                }
                (Some(Waiter::Later(reply)), Kind::Reply) => reply.send(body),
                _ => {}
            }
        }
        self.hang_up();
    }

    fn hang_up(&self) {
        self.stop();
        self.waiters.lock().take();
    }

    /// A second signal would end the process at once, and one after the last frame would stop nothing.
    fn stop(&self) {
        let is_done = self
            .output
            .try_lock()
            .is_some_and(|output| output.is_none());
        if !is_done && !self.is_stopping.swap(true, Relaxed) {
            let _ = kill_process(getpid(), Signal::TERM);
        }
    }

    /// Sends what is logged. Where nothing is, it sends an empty frame after each `pulse`.
    fn keep_logging(&self, log: &impl AsFd, pulse: Duration) {
        loop {
            let _ = poll(
                &mut [PollFd::new(log, PollFlags::IN)],
                pulse.try_into().ok().as_ref(),
            );
            if !self.pass_log_on() {
                self.send_log(&[]);
            }
        }
    }

    /// Says whether there was any.
    fn pass_log_on(&self) -> bool {
        let (mut log, mut bytes) = (self.log.lock(), [0; 64 << 10]);
        let count = log.read(&mut bytes).unwrap_or_default();
        if count > 0 {
            self.send_log(&bytes[..count]);
        }
        count > 0
    }

    fn send_log(&self, bytes: &[u8]) {
        self.write(&Frame::new(Kind::Log, 0, bytes).encode().unwrap_or_default());
    }
}

impl Master for Uplink {
    fn request(&self, command: &str, load: &Dict) -> Result<Value, Error> {
        match command {
            "_master_opts" => Ok(self.master_options.deep_copy().into()),
            "_master_tops" => Ok(dict! {}.into()),
            "_pillar" => {
                let reply = self.ask(command, load)?;
                // Only the controller knows which values were stored encrypted.
                for secret in reply.get("secrets").iter().flat_map(Value::one_or_many) {
                    self.secrets.relearn(secret.as_bytes().unwrap_or_default());
                }
                Ok(reply.get("pillar").unwrap_or_default())
            }
            _ => self.ask(command, load),
        }
    }

    fn request_ahead(&self, command: &str, load: &Dict, reply: Reply) {
        if !matches!(command, "_master_opts" | "_master_tops" | "_pillar") {
            let _ = self.send_question(command, load, Waiter::Later(reply));
        }
    }
}

/// Keeps the wire from the programs that the job starts.
#[expect(clippy::disallowed_methods, reason = "it opens only /dev/null")]
fn take_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stdout(&nothing)?;
    Ok((input.into(), output.into()))
}

fn read_frame(input: &mut impl Read) -> io::Result<Frame> {
    let mut header = Header::default();
    input.read_exact(&mut header)?;
    let kind = Kind::from_byte(header[0]).ok_or(io::ErrorKind::InvalidData)?;
    let (number, length) = Frame::measure(header);
    let mut body = Vec::new();
    input.take(length as u64).read_to_end(&mut body)?;
    let body = msgpack::decode(&body).map_err(io::Error::other)?;
    Ok(Frame { kind, number, body })
}
