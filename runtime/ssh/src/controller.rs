//! One target, from the login to the result.

mod askpass;
mod binary;
mod bootstrap;
mod connection;
mod files;
mod log;
mod login;
mod mine;
mod parcel;
mod pillar;
mod plain;
mod shared;
mod shell;
mod visit;

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use saltern_config::Config;
use saltern_value::{Dict, Value};

pub use self::askpass::serve_as_askpass;
use self::shared::Shared;
use self::visit::Purpose;
use crate::{Failure, Host, Options, Roster};

/// The master's option for how many seconds a job may run on one target.
const TIME_LIMIT: &str = "saltern_ssh_time_limit";
const USUAL_TIME_LIMIT: Duration = Duration::from_secs(3 * 3600);

/// What a target is to do.
#[derive(Clone, Debug)]
pub enum Job {
    /// Call a function. Beside a minion's, there are `journal.list`, `journal.show`, `journal.undo` and
    /// `journal.purge`. If the host has `wipe`, Saltern then removes itself.
    Call {
        /// Such as `state.apply`.
        function: String,
        /// Its positional arguments.
        args: Vec<Value>,
        /// Its named arguments.
        kwargs: Dict,
    },
    /// Give this command to the login's shell. As in salt-ssh, sudo is not used. No binary is sent.
    Raw(String),
    /// Add this line to the `authorized_keys` of the user who logs in. The value says whether it was new.
    DeployKey(String),
}

/// How a job ended. It is all the target's word: a value is bounded in size and depth, but may have any
/// shape, and its texts any character.
#[derive(Clone, Debug)]
pub enum Answer {
    /// The function gave a value. A state run that was stopped gives its results so far, and fails.
    Returned {
        /// With its secrets masked.
        value: Value,
        /// As [`saltern_minion::Return::status`] gives it.
        retcode: i32,
    },
    /// The function gave none. The message is safe to print.
    Error(saltern_minion::Error),
    /// A raw command ended.
    Ran {
        /// Its standard output.
        stdout: String,
        /// Its standard error.
        stderr: String,
        /// Its exit code.
        retcode: i32,
    },
}

/// Runs jobs on the targets of one roster. Threads share it.
///
/// What a target logs goes to this process's log, after its id. The program must call
/// [`serve_as_askpass`] as it starts, and have the command that runs [`Agent`](crate::Agent).
pub struct Controller {
    options: Options,
    /// Every host, and not only the targeted ones: the mine may ask any.
    roster: Vec<Host>,
    /// The grains that only the roster can give.
    labels: BTreeSet<String>,
    time_limit: Option<Duration>,
    is_stopped: AtomicBool,
    /// Made for the first function: a raw command needs none of it.
    shared: OnceLock<Result<Shared, Failure>>,
}

impl Controller {
    /// It reaches no target yet.
    pub fn new(options: Options, roster: &Roster) -> Result<Self, Failure> {
        Ok(Self {
            time_limit: time_limit(&options.config)?,
            options,
            roster: roster.hosts().cloned().collect(),
            labels: roster.labels().clone(),
            is_stopped: AtomicBool::new(false),
            shared: OnceLock::new(),
        })
    }

    /// Logs in to `host`, has it do `job`, and waits for that to end.
    pub fn run(&self, host: &Host, job: &Job) -> Result<Answer, Failure> {
        match job {
            _ if self.is_stopped() => Err(Failure::Stopped),
            Job::Call {
                function,
                args,
                kwargs,
            } => visit::run(self, host, Purpose::Job, (function, args, kwargs)),
            Job::Raw(command) => plain::run_raw(self, host, command),
            Job::DeployKey(line) => plain::deploy_key(self, host, line),
        }
    }

    /// Has each [`Self::run`] stop its job and return, now and from now on. It is for Ctrl-C, which does
    /// not reach `ssh` by itself. If the process just ends, the jobs stop too.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
        // A pillar's template may be waiting for a program.
        saltern_machine::process::interrupt();
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }

    fn shared(&self) -> Result<&Shared, Failure> {
        let shared = self.shared.get_or_init(|| Shared::new(self));
        shared.as_ref().map_err(Clone::clone)
    }
}

fn random<const N: usize>() -> Result<[u8; N], Failure> {
    let mut bytes = [0; N];
    let filled = rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty());
    filled.map_err(|error| Failure::cannot("get random bytes", error))?;
    Ok(bytes)
}

fn time_limit(config: &Config) -> Result<Option<Duration>, Failure> {
    let Some(given) = config.get(TIME_LIMIT).filter(|it| !it.is_none()) else {
        return Ok(Some(USUAL_TIME_LIMIT));
    };
    match given.to_str().parse::<u32>() {
        Ok(0) => Ok(None),
        Ok(seconds) => Ok(Some(Duration::from_secs(seconds.into()))),
        Err(_) => Err(Failure::Controller(format!(
            "{TIME_LIMIT} is `{given}`. Give a number of seconds, or 0 for no limit"
        ))),
    }
}
