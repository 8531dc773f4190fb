//! A master for code that blocks: a job.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use saltern_config::Config;
use saltern_machine::process::interrupted;
use saltern_minion::{Master, Reply, Request, Return};
use saltern_value::{Dict, Value, dict};
use tokio::runtime::Runtime;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::options::{self, Address, Backoff, Options};
use crate::pipeline::Line;
use crate::sign_in::Session;
use crate::{answer, transport};

/// A salt-master, for [`Request::master`]. Its methods block, so keep them off tokio's threads.
pub struct Remote {
    config: Arc<Config>,
    address: Address,
    /// The daemon's, if it has one to lend.
    session: Option<Value>,
    /// Most jobs ask the master nothing, and never read a key.
    line: OnceLock<Result<Arc<Line>>>,
    /// Whether a request waits for a master that is away, or only counts its tries.
    waits: bool,
    /// After a request has failed, the next have one try each, until the master answers again.
    is_away: AtomicBool,
}

impl Remote {
    /// Signs in with the first of the configured masters that answers. Makes a key if there is none.
    pub fn connect(config: &Config) -> Result<Self> {
        transport::check(config)?;
        let config = Arc::new(config.clone());
        let masters = options::masters(&config)?;
        let tries = config.count("auth_tries").unwrap_or(1);
        patiently(
            &config,
            |failed| failed < tries,
            || {
                let mut errors = Vec::new();
                for address in &masters {
                    let remote = Self::new(config.clone(), address.clone(), None);
                    let Line {
                        runtime, client, ..
                    } = &**remote.line()?;
                    match runtime.block_on(client.sign_in()) {
                        Ok(_) => return Ok(remote),
                        Err(error) => errors.push(client.explain(error)),
                    }
                }
                let last = errors.pop().expect("there is at least one master");
                errors.iter().for_each(|error| tracing::warn!("{error}"));
                Err(last)
            },
        )
    }

    /// The first of the configured masters, for a job that may well not need one. It signs in when it is
    /// first asked something, and does not wait for a master that is away.
    pub fn on_demand(config: &Config) -> Result<Self> {
        transport::check(config)?;
        let first = options::masters(config)?.into_iter().next();
        let address = first.expect("there is at least one master");
        Ok(Self::new(Arc::new(config.clone()), address, None).impatient())
    }

    pub(crate) fn new(config: Arc<Config>, address: Address, session: Option<Value>) -> Self {
        Self {
            config,
            address,
            session,
            line: OnceLock::new(),
            waits: true,
            is_away: AtomicBool::new(false),
        }
    }

    /// For one who does better with an error now than with an answer later.
    pub(crate) fn impatient(self) -> Self {
        Self {
            waits: false,
            ..self
        }
    }

    /// Puts the outcome of a job that the master did not ask for into its job cache.
    pub fn report(
        &self,
        request: &Request,
        outcome: &Result<Return, saltern_minion::Error>,
        metadata: Option<&Value>,
    ) -> Result<()> {
        if !self.config.flag("pub_ret") || self.config.flag("no_return_event") {
            return Ok(());
        }
        let arguments = request.masked(&request.wire_arguments());
        let job =
            dict! { "jid" => answer::UNASKED, "fun" => &request.function, "arg" => arguments };
        if let Some(metadata) = metadata {
            job.insert("metadata", request.masked(metadata));
        }
        let answer = answer::to(&job.into(), &answer::outcome(request, outcome));
        self.send("_return", &answer).map(drop)
    }

    fn send(&self, command: &str, load: &Dict) -> Result<Value> {
        let Line {
            runtime, client, ..
        } = &**self.line()?;
        let explain = |error| client.explain(error);
        let send = || (runtime.block_on(client.request(command, load))).map_err(explain);
        // Without an answer, there is no telling whether the master has started these.
        match command {
            "minion_pub" | "minion_runner" => self
                .outlast(|| runtime.block_on(client.probe()).map_err(explain))
                .and_then(|()| send()),
            _ => self.outlast(send),
        }
    }

    /// Tries for as long as Salt would, whose every try takes the whole timeout even if nothing listens.
    fn outlast<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let tries = self.config.count("request_channel_tries").unwrap_or(1);
        let each = options::timeout(&self.config, "request_channel_timeout");
        let (started, longest) = (Instant::now(), each.saturating_mul(tries as u32));
        let goes_on = |failed| {
            let has_time = self.waits && started.elapsed() < longest;
            (failed < tries || has_time) && !self.is_away.load(Relaxed)
        };
        let result = patiently(&self.config, goes_on, attempt);
        let is_away = matches!(result, Err(Error::Unreachable(_)));
        self.is_away.store(is_away, Relaxed);
        result
    }

    fn line(&self) -> Result<&Arc<Line>> {
        let open = || {
            let keys = Arc::new(Keys::load(&self.config)?);
            let session = self.session.as_ref().map(Session::from_value).transpose()?;
            let client = Client::new(self.config.clone(), keys, self.address.clone(), session);
            Ok(Arc::new(Line::new(runtime()?, client)))
        };
        self.line.get_or_init(open).as_ref().map_err(Error::clone)
    }
}

impl Master for Remote {
    fn request(&self, command: &str, load: &Dict) -> Result<Value, saltern_minion::Error> {
        self.send(command, load)
            .map_err(|error| saltern_minion::Error::Failed(error.to_string()))
    }

    fn request_ahead(&self, command: &str, load: &Dict, reply: Reply) {
        if let Ok(line) = self.line()
            && !self.is_away.load(Relaxed)
        {
            line.enqueue(command, load.deep_copy(), reply);
        }
    }
}

/// A runtime with no threads of its own.
pub(crate) fn runtime() -> Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime.map_err(Error::local)
}

/// Tries while the master is away, and `goes_on` says so, given how many tries have failed.
fn patiently<T>(
    config: &Config,
    goes_on: impl Fn(usize) -> bool,
    attempt: impl Fn() -> Result<T>,
) -> Result<T> {
    let (mut backoff, mut failed) = (Backoff::reconnecting(config), 0);
    loop {
        match attempt() {
            Err(error @ Error::Unreachable(_)) if goes_on(failed + 1) && !interrupted() => {
                tracing::warn!("{error}. Trying again");
            }
            other => return other,
        }
        failed += 1;
        std::thread::sleep(backoff.step());
    }
}
