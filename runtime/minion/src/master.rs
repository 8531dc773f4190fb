//! A job's master, and what a caller may ask of it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use saltern_files::{Awaited, FileMaster, FileQuestion, Reply};
use saltern_formats::msgpack;
use saltern_machine::Clearance;
use saltern_policy::{Capability, Request};
use saltern_secrets::PrivateKeys;
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::returners::function_of;

/// The master's options that shape a state run, and so replace the minion's.
pub const STATE_OPTIONS: [&str; 12] = [
    "default_top",
    "env_order",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "nodegroups",
    "renderer",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];

/// The longest pause between two looks for the answers of peers.
const POLL: Duration = Duration::from_millis(300);

/// A salt-master that has accepted this minion. `saltern-fleet` has the real one.
pub trait Master: Send + Sync {
    /// Sends one of Salt's commands, such as `_pillar` or `_serve_file`, and gives its verified
    /// result. It adds what identifies the minion to `load`.
    fn request(&self, command: &str, load: &Dict) -> Result<Value>;

    /// Sends a command that changes nothing, and returns at once. Its verified result goes to `reply`.
    ///
    /// A job may have some hundreds of these open, and mostly wants their results in order. One whose
    /// `reply` is dropped, as it is by default, comes again through [`Self::request`] if it is needed.
    /// So an error needs no report.
    fn request_ahead(&self, _command: &str, _load: &Dict, _reply: Reply) {}
}

/// The commands that change nothing, and so need no [`Clearance`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Question {
    Options,
    Tops,
    Pillar,
    File(FileQuestion),
    Mine,
    PeersAnswers,
}

impl Question {
    fn command(self) -> &'static str {
        match self {
            Self::Options => "_master_opts",
            Self::Tops => "_master_tops",
            Self::Pillar => "_pillar",
            Self::File(FileQuestion::Description) => "_file_hash_and_stat",
            Self::File(FileQuestion::Part) => "_serve_file",
            Self::File(FileQuestion::Files) => "_file_list",
            Self::File(FileQuestion::Folders) => "_dir_list",
            Self::File(FileQuestion::Links) => "_symlink_list",
            Self::Mine => "_mine_get",
            Self::PeersAnswers => "pub_ret",
        }
    }
}

/// The master of one job.
pub(crate) struct Uplink {
    pub(crate) master: Arc<dyn Master>,
    options: OnceLock<Result<Value>>,
    /// The questions that were sent before they were asked, each with its load.
    expected: Mutex<Vec<(Question, Dict, Awaited)>>,
    /// The grains with which a plan first asked for its pillar.
    pub(crate) real_grains: OnceLock<Dict>,
}

impl Uplink {
    pub(crate) fn new(master: Arc<dyn Master>) -> Self {
        Self {
            master,
            options: OnceLock::new(),
            expected: Mutex::default(),
            real_grains: OnceLock::new(),
        }
    }

    pub(crate) fn ask(&self, question: Question, load: Dict) -> Result<Value> {
        let sent = (self.expected.lock())
            .extract_if(.., |sent| sent.0 == question)
            .next();
        let early = sent
            .filter(|sent| sent.1 == load)
            .and_then(|sent| sent.2.wait());
        early.map_or_else(|| self.master.request(question.command(), &load), Ok)
    }

    /// Sends a question now. The next [`Self::ask`] of its kind gets the answer, if it has the same load.
    pub(crate) fn expect(&self, question: Question, load: &Dict) {
        let load = load.deep_copy();
        let awaited = self.send_ahead(question, &load);
        self.expected.lock().push((question, load, awaited));
    }

    /// Drops what was expected and never asked.
    pub(crate) fn expect_nothing(&self) {
        self.expected.lock().clear();
    }

    fn send_ahead(&self, question: Question, load: &Dict) -> Awaited {
        Awaited::new(|reply| self.master.request_ahead(question.command(), load, reply))
    }

    /// The same, for an answer that is a map. A master that fails answers with text.
    pub(crate) fn ask_for_map(&self, question: Question, load: Dict) -> Result<Dict> {
        match self.ask(question, load)? {
            Value::Dict(map) => Ok(map),
            _ => Err(Error::Failed(format!(
                "The master could not carry out {}. Its log says why",
                question.command()
            ))),
        }
    }

    /// Sends a command that changes something at the master, or beyond it.
    pub(crate) fn tell(&self, _: &Clearance, command: &str, load: Dict) -> Result<Value> {
        self.master.request(command, &load)
    }

    /// The options that the master shares, asked for once.
    pub(crate) fn options(&self) -> Result<Value> {
        let ask = || Ok(self.ask_for_map(Question::Options, Dict::new())?.into());
        self.options.get_or_init(ask).clone()
    }
}

impl FileMaster for Uplink {
    fn answer(&self, question: FileQuestion, load: Dict) -> saltern_machine::Result<Value> {
        let answer = match question {
            FileQuestion::Part | FileQuestion::Links => self
                .ask_for_map(Question::File(question), load)
                .map(Value::from),
            _ => self.ask(Question::File(question), load),
        };
        answer.map_err(|error| saltern_machine::Error::failed(error.to_string()))
    }

    fn ask_ahead(&self, question: FileQuestion, load: Dict) -> Awaited {
        self.send_ahead(Question::File(question), &load)
    }

    fn environments(&self) -> saltern_machine::Result<Vec<String>> {
        let options =
            (self.options()).map_err(|error| saltern_machine::Error::failed(error.to_string()))?;
        let roots = options
            .get("file_roots")
            .and_then(Value::into_dict)
            .unwrap_or_default();
        Ok(roots.keys().map(|name| name.to_string()).collect())
    }
}

impl Caller {
    /// Sends the questions with which a `state.*` function begins, the slowest first. One that both reads
    /// the top file and runs states also syncs modules.
    pub(crate) fn expect_session(&self, reads_top: bool, runs_states: bool) {
        let Some((master, files)) = self.job.file_master().zip(self.job.remote_files.as_ref())
        else {
            return;
        };
        self.pillar.expect(self, master);
        if master.options.get().is_none() {
            master.expect(Question::Options, &Dict::new());
        }
        if reads_top {
            master.expect(Question::Tops, &self.tops_load());
            if runs_states && self.job.flag("autoload_dynamic_modules") {
                files.expect_modules(&self.saltenv);
            }
        }
    }

    /// Lays the master's options for state runs over the job's, if the states are the master's.
    pub(crate) fn adopt_state_options(&self) -> Result<()> {
        let Some(master) = (self.job.file_master()).filter(|_| !self.job.drift.is_check) else {
            return Ok(());
        };
        let options = master.options()?;
        let shared = STATE_OPTIONS
            .iter()
            .filter_map(|key| Some((*key, options.get(key)?)));
        self.job.opts().update(&shared.collect());
        // Salt lets the master switch a minion's failhard off. Either may switch it on.
        if options.get("failhard").is_some_and(|flag| flag.is_true()) {
            self.job.opts().insert("failhard", true);
        }
        Ok(())
    }

    /// The states that the master's `master_tops` add to a highstate, by environment.
    pub(crate) fn master_tops(&self) -> Result<Dict> {
        let Some(master) = self.job.file_master() else {
            return Ok(Dict::new());
        };
        master.ask_for_map(Question::Tops, self.tops_load())
    }

    /// Salt sends all of its options, passwords included.
    fn tops_load(&self) -> Dict {
        let opts = dict! {
            "id" => self.job.minion.config.id(),
            "grains" => self.facts().all(),
            "saltenv" => self.job.option("saltenv"),
            "pillarenv" => self.job.option("pillarenv"),
        };
        dict! { "opts" => opts }
    }

    /// Runs a function on the minions of a target. Gives `{minion: {ret: value}}` for those that
    /// answer within `timeout`; nothing, if the master's `peer` setting forbids it.
    pub(crate) fn publish(
        &self,
        (target, target_type): (&Value, &str),
        function: &str,
        arguments: Vec<Value>,
        returners: &[String],
        timeout: Duration,
    ) -> Result<Dict> {
        // The other minions run those too.
        for name in returners {
            (self.call).check(&Request::name(Capability::Publish, &function_of(name)))?;
        }
        // A dry run must see a CA's policy to predict its certificate.
        let only_asks = function == "x509.sign_remote_certificate"
            && returners.is_empty()
            && arguments.len() == 3
            && arguments[2].as_bool() == Some(true);
        let master = self.uplink(&Request::name(Capability::Publish, function), only_asks)?;
        let Some((master, clearance)) = master.filter(|_| !function.starts_with("publish.")) else {
            return Ok(Dict::new());
        };
        let load = peer_load(function, arguments, timeout);
        load.update(
            &dict! { "tgt" => target, "tgt_type" => target_type, "ret" => returners.join(",") },
        );
        let job = master.tell(&clearance, "minion_pub", load)?;
        let expected = job.get("minions").and_then(|it| it.items());
        let Some((jid, expected)) = job.get("jid").zip(expected) else {
            tracing::warn!("The master did not publish {function}. Check its `peer` setting");
            return Ok(Dict::new());
        };
        let (start, mut pause) = (Instant::now(), POLL / 8);
        loop {
            self.check_budget().map_err(Error::failed)?;
            std::thread::sleep(pause);
            pause = POLL.min(pause * 2);
            let answers = master.ask_for_map(Question::PeersAnswers, dict! { "jid" => &jid })?;
            if expected.iter().all(|id| answers.contains(id)) || start.elapsed() > timeout {
                return Ok(answers);
            }
        }
    }

    /// Runs a runner on the master, if its `peer_run` setting allows that.
    pub(crate) fn run_on_master(
        &self,
        function: &str,
        arguments: Vec<Value>,
        timeout: Duration,
    ) -> Result<Value> {
        let (master, clearance) = self
            .uplink(&Request::name(Capability::Publish, function), false)?
            .ok_or_else(|| {
                Error::Failed(format!("Cannot run {function}: this job has no master"))
            })?;
        master.tell(
            &clearance,
            "minion_runner",
            peer_load(function, arguments, timeout),
        )
    }

    /// Puts an event on the master's bus. False if there is no master.
    pub(crate) fn send_event(&self, tag: &str, data: Value) -> Result<bool> {
        let Some((master, clearance)) =
            self.uplink(&Request::name(Capability::Event, tag), false)?
        else {
            return Ok(false);
        };
        let data = self.event_data(data)?;
        let load = dict! { "tag" => tag, "data" => data, "pretag" => Value::None };
        master.tell(&clearance, "_minion_event", load)?;
        Ok(true)
    }

    /// What an event may carry, on any bus. Only the operator's `show_secrets` leaves secrets in it.
    pub(crate) fn event_data(&self, data: Value) -> Result<Value> {
        match self.job.shows_secrets.load(Relaxed) && !self.call.grant().serves_third_party() {
            true => Ok(data),
            false => self.without_secrets(&data),
        }
    }

    /// A copy of `data` that may leave the job: its secrets and private keys are masked.
    pub(crate) fn without_secrets(&self, data: &Value) -> Result<Value> {
        // Going through msgpack leaves plain data, of a bounded depth.
        let plain = msgpack::encode(data).and_then(|bytes| msgpack::decode(&bytes));
        let secrets = self.job.machine.secrets();
        Ok(secrets.mask_value(&plain.map_err(Error::failed)?, PrivateKeys::Masked))
    }

    /// The master, if there is one, and the clearance to send it what the `request` is for.
    fn uplink(
        &self,
        request: &Request<'_>,
        only_asks: bool,
    ) -> Result<Option<(&Uplink, Clearance)>> {
        let master = self.job.master.as_deref();
        let what = master.map_or("not sent: there is no master", |_| "sent to the master");
        let clearance = match only_asks {
            true => self.call.clear_question(request, what),
            false => self.call.clear(std::slice::from_ref(request), what),
        }?;
        Ok(master.map(|master| (master, clearance)))
    }
}

/// Each minion's value, from its whole answer.
pub(crate) fn values(answers: &Dict) -> Dict {
    answers
        .iter()
        .map(|(id, answer)| (id, answer.get("ret")))
        .collect()
}

fn peer_load(function: &str, arguments: Vec<Value>, timeout: Duration) -> Dict {
    dict! {
        "fun" => function,
        "arg" => arguments,
        "tmo" => timeout.as_secs().max(1),
        "no_parse" => Vec::<Value>::new(),
    }
}
