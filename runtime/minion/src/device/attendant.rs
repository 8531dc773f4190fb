//! What holds the connection to a device, and lets one job after another speak on it.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use saltern_value::{Dict, Value, dict};

use super::contact::{FAREWELL, VERSION, receive, send};
use super::session::{Errand, Session};
use crate::error::{Error, Result};
use crate::{Minion, Request, refresh};

/// A proxy module may run templates and other modules.
const STACK: usize = 16 << 20;

/// Holds a proxy's connection to its device. The calls of several jobs take turns on it.
pub struct Attendant {
    minion: Box<dyn Fn() -> Minion + Send + Sync>,
    line: Mutex<Line>,
    visitors: Mutex<Visitors>,
    has_left: Condvar,
}

#[derive(Default)]
struct Line {
    session: Option<Session>,
    /// The last job's, with which a keepalive connects again.
    pillar: Option<Dict>,
    /// Whether the daemon may lack the device's grains.
    owes_grains: bool,
}

#[derive(Default)]
struct Visitors {
    count: u64,
    present: BTreeSet<u64>,
    /// Whose turn it is.
    speaking: Option<u64>,
}

/// One job, as the attendant sees it.
struct Visitor<'a> {
    number: u64,
    stream: &'a UnixStream,
    /// Whether it has asked something that is not yet answered.
    is_waiting: AtomicBool,
    was_killed: AtomicBool,
}

impl Attendant {
    /// `minion` is asked before each job, and gives a clone of its last answer unless the policy has changed.
    pub fn new(minion: impl Fn() -> Minion + Send + Sync + 'static) -> Self {
        Self {
            minion: Box::new(minion),
            line: Mutex::default(),
            visitors: Mutex::default(),
            has_left: Condvar::new(),
        }
    }

    /// Starts serving the jobs that come to `listener`, and asking after the device once in each `interval`.
    /// `abort` must end the process. Nothing else stops a call that hangs after its job was killed.
    pub fn serve(
        &'static self,
        listener: UnixListener,
        interval: Option<Duration>,
        abort: fn(),
    ) -> io::Result<()> {
        if let Some(interval) = interval {
            worker().spawn(move || {
                loop {
                    thread::sleep(interval);
                    self.keep_alive();
                }
            })?;
        }
        let accept = move || {
            for stream in listener.incoming() {
                let attend =
                    |stream| thread::Builder::new().spawn(move || self.attend(&stream, abort));
                if let Err(error) = stream.and_then(attend) {
                    tracing::error!("A job cannot reach the device: {error}");
                    thread::sleep(Duration::from_secs(1));
                }
            }
        };
        thread::Builder::new().spawn(accept).map(drop)
    }

    /// One that serves the job at the other end of the stream, and then closes the connection.
    pub(super) fn for_one_job(minion: Minion) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        worker().spawn(move || {
            let attendant = Self::new(move || minion.clone());
            attendant.attend(&ours, || ());
            attendant.close("the job has ended");
        })?;
        Ok(theirs)
    }

    /// Returns once no job is using the device.
    pub fn await_quiet(&self) {
        let mut visitors = self.visitors.lock();
        (self.has_left).wait_while(&mut visitors, |it| !it.present.is_empty());
    }

    /// Closes the connection, if there is one.
    pub fn close(&self, reason: &str) {
        self.line.lock().close(reason);
    }

    /// Listens to one job, while another thread answers it. So its end is noticed in the midst of a call.
    fn attend(&self, stream: &UnixStream, abort: fn()) {
        let Ok(greeting) = receive(stream) else {
            return;
        };
        let visitor = &Visitor {
            number: self.visitors.lock().arrive(),
            stream,
            is_waiting: false.into(),
            was_killed: false.into(),
        };
        thread::scope(|scope| {
            let (sender, questions) = mpsc::channel();
            let answer = move || self.answer_all(visitor, &greeting, questions);
            let answering = worker().spawn_scoped(scope, answer);
            let was_killed = answering.is_ok()
                && loop {
                    match receive(stream) {
                        Ok(Value::Dict(question)) => {
                            visitor.is_waiting.store(true, SeqCst);
                            let _ = sender.send(question);
                        }
                        last => break !last.is_ok_and(|word| word == FAREWELL),
                    }
                };
            visitor.was_killed.store(was_killed, SeqCst);
            let is_anothers_turn = self.visitors.lock().leave(visitor.number);
            if was_killed && visitor.is_waiting.load(SeqCst) && !is_anothers_turn {
                tracing::warn!(
                    "The connection to the device is dropped: a job was killed in a call"
                );
                abort();
            }
            self.has_left.notify_all();
        });
    }

    fn answer_all(&self, visitor: &Visitor<'_>, greeting: &Value, questions: Receiver<Dict>) {
        let (errand, mut has_spoken) = (self.errand_for(greeting), false);
        for question in questions {
            let mut line = self.line.lock();
            let Some(present) = self.visitors.lock().take_turn(visitor.number) else {
                break;
            };
            let _ = send(visitor.stream, Value::None);
            // The objects that the module has lent to any other job can go.
            question.update(&dict! { "visitor" => visitor.number, "present" => present });
            let is_first = !std::mem::replace(&mut has_spoken, true);
            let was_closed = line.session.is_none();
            let answer = (errand.as_ref().map_err(Error::clone))
                .and_then(|errand| line.ask(errand, question, is_first));
            visitor.is_waiting.store(false, SeqCst);
            let has_left = !self.visitors.lock().end_turn(visitor.number);
            // The daemon does not wait long for a slow login.
            if let (Ok(errand), Some(_)) = (&errand, &line.session)
                && (was_closed && has_left)
            {
                offer_grains(errand);
            }
            let notes = errand.iter().flat_map(|it| it.caller.call.take_notes());
            let reply = dict! { "notes" => notes.collect::<Value>() };
            reply.update(&match answer {
                Ok(answer) => dict! { "answer" => answer },
                Err(error) => {
                    dict! { "is_denial" => matches!(error, Error::Denied(_)), "error" => error.to_string() }
                }
            });
            drop(line);
            // It may be too long for a message.
            if let Err(error) = send(visitor.stream, reply) {
                let error = format!("The proxy module's answer is lost: {error}");
                let _ = send(visitor.stream, dict! { "error" => error });
            }
        }
        let (Ok(errand), true) = (errand, has_spoken) else {
            return;
        };
        if visitor.was_killed.load(SeqCst) {
            // It may have left the device in the midst of a dialogue.
            (self.line.lock().session.iter_mut()).for_each(Session::break_off);
        } else if !errand.caller.job.flag("proxy_always_alive") {
            let mut line = self.line.lock();
            if self.visitors.lock().present.is_empty() {
                line.close("proxy_always_alive is off");
            }
        }
    }

    fn errand_for(&self, greeting: &Value) -> Result<Errand> {
        let part = |key| greeting.get(key).unwrap_or_default();
        if part("version") != Value::from(VERSION) {
            return Err(Error::failed(
                "The proxy's daemon is of another release. Restart it",
            ));
        }
        let mut request = Request::new(part("function").to_string());
        request.jid = Some(part("jid").to_string());
        request.requester =
            serde_json::from_str(&part("requester").to_str()).map_err(Error::failed)?;
        let pillar = part("pillar").into_dict().unwrap_or_default();
        Errand::new(&(self.minion)(), &pillar, request)
    }

    fn keep_alive(&self) {
        let (minion, mut line) = ((self.minion)(), self.line.lock());
        let Some(pillar) = line.pillar.clone() else {
            return;
        };
        line.close_if(|session| session.fault(&minion.policy, true));
        let request = Request::new("status.proxy_reconnect");
        if line.session.is_none()
            && let Err(error) =
                Errand::new(&minion, &pillar, request).and_then(|it| line.session(&it).map(drop))
        {
            tracing::warn!("{error}");
        }
    }
}

/// Has the daemon fetch the grains again.
fn offer_grains(errand: &Errand) {
    if let Err(error) = refresh::tell_daemon(&errand.caller) {
        tracing::warn!("{error}");
    }
}

fn worker() -> thread::Builder {
    thread::Builder::new().stack_size(STACK)
}

impl Visitors {
    fn arrive(&mut self) -> u64 {
        self.count += 1;
        self.present.insert(self.count);
        self.count
    }

    /// Gives those who are present, unless `number` has left meanwhile.
    fn take_turn(&mut self, number: u64) -> Option<Value> {
        self.speaking = Some(*self.present.get(&number)?);
        Some(self.present.iter().copied().collect())
    }

    /// Says whether `number` is still there.
    fn end_turn(&mut self, number: u64) -> bool {
        self.speaking = None;
        self.present.contains(&number)
    }

    /// Says whether it is the turn of one who is still there.
    fn leave(&mut self, number: u64) -> bool {
        self.present.remove(&number);
        self.speaking.is_some_and(|it| self.present.contains(&it))
    }
}

impl Line {
    fn ask(&mut self, errand: &Errand, question: Dict, is_first: bool) -> Result<Value> {
        self.pillar = Some(errand.caller.job.device()?.pillar.clone());
        let action = question.get("action").unwrap_or_default();
        self.close_if(|session| match is_first {
            true => session.objection(errand),
            false => session.is_broken().then_some("it has failed"),
        });
        if action == "revive" {
            self.close_if(|session| session.fault(&errand.policy, true));
        }
        self.owes_grains &= action != "grains";
        self.session(errand)?.ask(errand, question)
    }

    /// Connects, if there is no connection.
    fn session(&mut self, errand: &Errand) -> Result<&mut Session> {
        if let Some(session) = self.session.take() {
            return Ok(self.session.insert(session));
        }
        let opened = Session::open(errand);
        let is_up = opened.as_ref().is_ok_and(Session::is_ready);
        if std::mem::replace(&mut self.owes_grains, !is_up) && is_up {
            offer_grains(errand);
        }
        Ok(self.session.insert(opened.map_err(|mut error| {
            error
                .message_mut()
                .insert_str(0, "Cannot connect to the device: ");
            error
        })?))
    }

    fn close_if(&mut self, objection: impl FnOnce(&mut Session) -> Option<&'static str>) {
        if let Some(reason) = self.session.as_mut().and_then(objection)
            && let Some(session) = self.session.take()
        {
            session.close(reason);
        }
    }

    /// Closes it for good: only a job connects again.
    fn close(&mut self, reason: &str) {
        self.pillar = None;
        if let Some(session) = self.session.take() {
            session.close(reason);
        }
    }
}
