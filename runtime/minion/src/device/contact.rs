//! A job's end of its talk with the [`Attendant`].
//!
//! Each message is a frame of [`bus`] with a module's JSON in it, which keeps bytes and text apart.
//! The job greets, and then asks. The attendant answers each question twice:
//! once as it begins on it, and once with the outcome. A job that ends without [`FAREWELL`] was killed.

use std::io::{self, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use saltern_formats::wire;
use saltern_machine::rehearsal::offstage;
use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value, dict};

use super::Attendant;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::{Minion, bus};

/// In the greeting, since the daemon may be older than who asks.
pub(super) const VERSION: i32 = 1;
pub(super) const FAREWELL: &str = "farewell";

/// How often a question is put that no attendant has begun on.
const TRIES: usize = 3;

/// How long a device may keep the daemon from its jobs, all of which wait for the grains.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a job has to do with its device.
pub(crate) struct Contact {
    /// Whether the job is the attendant's own, in which the proxy module runs.
    pub(super) is_attendants: bool,
    wants_new_grains: AtomicBool,
    line: Mutex<Line>,
}

#[derive(Default)]
struct Line {
    stream: Option<UnixStream>,
    /// How many it has had.
    count: usize,
    patience: Option<Duration>,
    has_given_up: bool,
}

impl Contact {
    pub(crate) fn new(request: &crate::Request) -> Self {
        Self {
            is_attendants: request.is_attendants,
            wants_new_grains: false.into(),
            line: Mutex::default(),
        }
    }

    pub(super) fn wants_new_grains(&self) -> bool {
        self.wants_new_grains.load(Relaxed)
    }

    pub(crate) fn expire_grains(&self) {
        self.wants_new_grains.store(true, Relaxed);
    }

    /// Has it fetch the grains for the daemon, and so give up on a device that is busy or silent.
    pub(crate) fn begin_survey(&self) {
        self.expire_grains();
        self.line.lock().patience = Some(PATIENCE);
    }

    /// Returns once the attendant has journaled what it did for this job.
    pub(crate) fn end(&self) {
        if let Some(mut stream) = self.line.lock().leave() {
            let _ = io::copy(&mut stream, &mut io::sink());
        }
    }
}

impl Drop for Contact {
    fn drop(&mut self) {
        self.end();
    }
}

pub(super) fn send(mut stream: &UnixStream, message: impl Into<Value>) -> io::Result<()> {
    stream.write_all(&bus::frame(&wire::encode(&message.into()).into())?)
}

pub(super) fn receive(mut stream: &UnixStream) -> io::Result<Value> {
    wire::decode(&bus::receive(&mut stream)?.to_str()).map_err(io::Error::other)
}

impl Line {
    fn leave(&mut self) -> Option<UnixStream> {
        let stream = self.stream.take();
        stream.filter(|stream| send(stream, FAREWELL).is_ok())
    }

    fn ask(&mut self, job: &Job, question: &Dict) -> Result<Value> {
        let mut tries = 0;
        while !self.has_given_up {
            tries += 1;
            let begun = self.put(job, question);
            let has_begun = begun.is_ok();
            let error = match begun.and_then(receive) {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            self.leave();
            self.has_given_up = error.kind() == ErrorKind::WouldBlock;
            if !self.has_given_up && (has_begun || tries == TRIES) {
                return Err(Error::Failed(match has_begun {
                    true => "The process that holds the connection to the device ended during this call. \
                             The device may have acted on it".into(),
                    false => format!("Cannot reach the process that holds the connection to the device: {error}"),
                }));
            }
        }
        let seconds = PATIENCE.as_secs();
        Err(Error::Failed(format!(
            "The device has not answered in {seconds} s"
        )))
    }

    /// Returns once the attendant has begun on `question`.
    fn put(&mut self, job: &Job, question: &Dict) -> io::Result<&UnixStream> {
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None => self.open(job)?,
        };
        let stream = &*self.stream.insert(stream);
        send(stream, question.clone())?;
        receive(stream).map(|_| stream)
    }

    fn open(&mut self, job: &Job) -> io::Result<UnixStream> {
        let minion = Minion {
            rehearsal: None,
            ..job.minion.clone()
        };
        let connect = || match bus::connect(&minion.config, bus::DEVICE)? {
            Some(stream) => Ok(stream),
            None => Attendant::for_one_job(minion),
        };
        let stream = offstage(job.machine.rehearsal(), connect).map_err(io::Error::other)??;
        stream.set_read_timeout(self.patience)?;
        self.count += 1;
        let jid = match self.count {
            1 => format!("{}_device", job.jid()),
            count => format!("{}_device{count}", job.jid()),
        };
        let settings = job.machine.settings();
        let greeting = dict! {
            "version" => VERSION,
            "jid" => jid,
            "function" => &settings.function,
            "requester" => serde_json::to_string(&settings.requester)?,
            "pillar" => job.device().map_err(io::Error::other)?.pillar.clone(),
        };
        send(&stream, greeting).map(|()| stream)
    }
}

impl Caller {
    /// Answers a module's `__proxy__`. The proxy module runs with its own authority, whoever asks. So what
    /// the policy bounds is the choice of its function.
    pub(crate) fn use_proxy(&self, message: &Dict) -> Result<Value> {
        let text = |key| message.get(key).unwrap_or_default().to_string();
        if text("action") == "list" {
            return Ok(self.as_author().proxy_functions()?.into_iter().collect());
        }
        let function = text("function");
        let name = format!("proxy.{}", function.rsplit('.').next().unwrap_or_default());
        let request = Request::name(Capability::Call, &name);
        match &*text("action") {
            "call" => _ = self.call.clear_question(&request, "on the device")?,
            "use" => self.call.check(&request)?,
            other => return Err(Error::Arguments(format!("__proxy__ cannot {other}"))),
        }
        // Nothing of a device is on a plan's stage, so the state is asked for a prediction instead.
        if self.call.is_rehearsed() && self.call.state().is_some() && !self.call.is_condition() {
            (self.call).refuse_in_test(&Request::name(Capability::Connect, "the device"))?;
        }
        self.ask_attendant(message.copy())
    }

    /// Calls the function `name` of the proxy module, for the host.
    pub(crate) fn call_device(&self, name: &str) -> Result<Value> {
        let function = format!("{}.{name}", self.job.device()?.proxytype());
        self.tell_device(dict! { "action" => "call", "function" => function })
    }

    /// The value of the answer to one of the host's own messages.
    pub(crate) fn tell_device(&self, message: Dict) -> Result<Value> {
        let answer = self.ask_attendant(message)?;
        match answer.get("raised") {
            Some(raised) => Err(Error::failed(raised.get("trace").unwrap_or_default())),
            None => Ok(answer.get("value").unwrap_or_default()),
        }
    }

    fn ask_attendant(&self, message: Dict) -> Result<Value> {
        let job = &self.job;
        job.device()?;
        if job.minion.is_preview {
            return Err(Error::failed("A check does not connect to the device"));
        }
        if job.contact.is_attendants {
            return Err(Error::failed(
                "A function that the proxy module calls cannot call it back, unless both are in one library",
            ));
        }
        message.insert("test", self.call.is_test() || self.call.is_rehearsed());
        let reply = self.exempt(|| job.contact.line.lock().ask(job, &message))?;
        let part = |key| reply.get(key).unwrap_or_default();
        let lists = [
            part("notes"),
            part("answer").get("warnings").unwrap_or_default(),
        ];
        for note in lists.iter().filter_map(Value::items).flatten() {
            self.call.note(&note.to_str());
        }
        match reply.get("error").map(|error| error.to_string()) {
            Some(denial) if part("is_denial").is_true() => Err(Error::Denied(denial)),
            Some(error) => Err(Error::Failed(error)),
            None => Ok(part("answer")),
        }
    }
}
