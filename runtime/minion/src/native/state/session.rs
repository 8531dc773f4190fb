//! What every `state.*` function begins with: its settings, its pillar and its turn.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use saltern_machine::Watch;
use saltern_machine::journal::Atomic;
use saltern_render::Source;
use saltern_states::{Errors, High, Observer, Options, Plan, Selection};
use saltern_value::{Dict, Value, dict, list};

use super::masked::Masked;
use crate::caller::Caller;
use crate::drift::gate::Pass;
use crate::error::{Error, Result};
use crate::foresight::Foresight;
use crate::native::Args;
use crate::pause::Pausing;
use crate::pillar::Pillar;
use crate::registry::suggest;
use crate::run_lock::RunLock;
use crate::templates::Templates;

/// Salt's exit codes.
const COMPILER_ERROR: i32 = 1;
pub(super) const STATE_FAILURE: i32 = 2;
const PILLAR_FAILURE: i32 = 5;

/// The named arguments that any of the functions takes. An orchestration always sends its job's id.
const SETTINGS: [&str; 16] = [
    "atomic",
    "concurrent",
    "exclude",
    "failhard",
    "force",
    "mock",
    "orchestration_jid",
    "pillar",
    "pillarenv",
    "queue",
    "saltenv",
    "state_events",
    "sync_mods",
    "terse",
    "test",
    "whitelist",
];

/// Those that `state.single` keeps for itself, if only to refuse them. The rest are its state's.
const SINGLE_SETTINGS: [&str; 8] = [
    "atomic",
    "concurrent",
    "localconfig",
    "mock",
    "pillar",
    "pillar_enc",
    "pillarenv",
    "saltenv",
];

/// Why a function ends without results.
pub(super) enum Halt {
    /// Messages that are returned as its value.
    Report {
        retcode: i32,
        messages: Vec<String>,
    },
    Error(Error),
}

impl From<Errors> for Halt {
    fn from(errors: Errors) -> Self {
        Self::Report {
            retcode: COMPILER_ERROR,
            messages: errors.messages().to_vec(),
        }
    }
}

impl From<String> for Halt {
    fn from(message: String) -> Self {
        Errors::from(message).into()
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// One call of a `state.*` function.
pub(super) struct Session {
    /// Has the session's pillar and environment.
    pub(super) caller: Caller,
    pub(super) options: Options,
    /// What `state.single` was given for its state.
    pub(super) state_arguments: Dict,
    settings: Args,
    /// The job's options as they were before the session changed them.
    replaced_opts: Dict,
    /// If the files are a master's, and no other run is around it.
    foresight: Option<Foresight>,
    lock: Option<RunLock>,
    /// That of a concurrent run. Any other's is part of its lock.
    pass: Option<Pass>,
    /// Collects what a dry run changes all the same.
    pub(super) watch: Option<Watch>,
    /// Whether its value is the results of states.
    pub(super) runs_states: bool,
    /// Whether it was given `atomic=True`.
    pub(super) asks_atomic: bool,
    /// What there is to say of earlier atomic runs that were killed.
    pub(super) killed_runs: Vec<String>,
}

impl Session {
    /// For a function that runs no state.
    pub(super) fn show(caller: &Caller, args: &Args) -> Result<Self, Halt> {
        Self::new(caller, args)?
            .with_master(caller.call.state().is_some())?
            .with_pillar()
    }

    /// For a function that runs states. The pillar is read after the wait for its turn.
    pub(super) fn run(caller: &Caller, args: &Args) -> Result<Self, Halt> {
        let mut session = Self::new(caller, args)?;
        session.runs_states = true;
        let is_nested = caller.job.has_run_lock.load(Relaxed);
        if !session.settings.flag("concurrent", false) {
            let queue = session
                .settings
                .get("queue")
                .or_else(|| caller.job.option("state_queue"));
            session.lock = RunLock::take(caller, queue.is_some_and(|queue| queue.is_true()))?;
        } else {
            session.pass = Pass::take(caller).map(Pass::signed);
        }
        // Before any template looks at what a killed job has left half made.
        if !session.options.test {
            caller.job.machine.recover();
        }
        let mut session = session.with_master(is_nested)?.with_pillar()?;
        if !session.options.test && !session.options.mock && super::atomic::is_for_real(caller) {
            session.options.atomic = session.asks_atomic || Atomic::around(&caller.call) > 0;
            if !is_nested {
                session.killed_runs = super::atomic::after_killed(caller);
            }
        } else if !is_nested {
            session.killed_runs = super::atomic::beside_killed(caller);
        }
        Ok(session)
    }

    /// The same, with `test=True`.
    pub(super) fn dry_run(caller: &Caller, args: &Args) -> Result<Self, Halt> {
        Self::with_test(caller, args, |_| true.into())
    }

    /// The same, on a stage. It plans the real run, even of a minion whose runs are dry by default.
    pub(super) fn plan(caller: &Caller, args: &Args) -> Result<Self, Halt> {
        caller.check_planning()?;
        Self::with_test(caller, args, |given| given.unwrap_or(false.into()))
    }

    fn with_test(
        caller: &Caller,
        args: &Args,
        test: fn(Option<Value>) -> Value,
    ) -> Result<Self, Halt> {
        let named = args.dict("kwargs")?.unwrap_or_default().copy();
        named.insert("test", test(named.get("test").filter(|it| !it.is_none())));
        let args = Args(args.0.copy());
        args.0.insert("kwargs", named);
        Self::run(caller, &args)
    }

    fn new(caller: &Caller, args: &Args) -> Result<Self> {
        let job = &caller.job;
        let state_arguments = args.dict("arguments")?.unwrap_or_default().copy();
        let settings = read_settings(args, &state_arguments)?;
        // Without a master, Salt sends no events either.
        if settings.flag("state_events", false) && job.master.is_some() {
            return Err(Error::Arguments(
                "'state_events' is not supported. Give fire_event to the states that matter."
                    .into(),
            ));
        }
        let saltenv = settings
            .get("saltenv")
            .map(|name| Value::from(name.to_str()));
        let is_locked = job.flag("lock_saltenv");
        if is_locked && saltenv.is_some() && saltenv != job.option("saltenv") {
            return Err(Error::failed(
                "lock_saltenv is enabled, saltenv cannot be changed",
            ));
        }
        let asks_atomic = match settings.get("atomic") {
            None => false,
            Some(Value::Bool(flag)) => flag,
            Some(_) => return Err(Error::Arguments("atomic must be True or False".into())),
        };
        let overrides = settings.dict("pillar")?;
        let mut session = Self {
            caller: caller.clone(),
            options: Options::default(),
            state_arguments,
            settings,
            replaced_opts: Dict::new(),
            foresight: None,
            lock: None,
            pass: None,
            watch: None,
            runs_states: false,
            asks_atomic,
            killed_runs: Vec::new(),
        };
        let own_pillarenv = Options::read(|key| job.option(key)).pillarenv;
        for key in ["saltenv", "pillarenv", "failhard"] {
            if let Some(value) = session.settings.get(key) {
                session.set_option(key, value);
            }
        }
        let options = session.read_options();
        if overrides.is_some() || options.pillarenv != own_pillarenv {
            session.caller.pillar = Arc::new(Pillar::new(overrides, options.pillarenv.clone()));
        }
        session.caller.saltenv = options.saltenv.as_deref().unwrap_or("base").into();
        session.options = options;
        Ok(session)
    }

    fn read_options(&self) -> Options {
        let mut options = self.caller.job.state_options();
        options.mock = self.settings.flag("mock", false);
        options.utc_offset = utc_offset();
        options.disabled_functions = (self.caller)
            .grain("state_runs_disabled", "")
            .map(|it| names(&it))
            .unwrap_or_default();
        if let Some(path) = self.settings.get("topfn") {
            options.state_top = path.to_string();
        }
        options
    }

    /// If the states are a master's, asks it at once for all that can be foreseen, and adopts its options.
    fn with_master(mut self, is_nested: bool) -> Result<Self> {
        let job = self.caller.job.clone();
        if job.file_master().is_none() || job.drift.is_check {
            return Ok(self);
        }
        let has = |key: &str| self.settings.get(key).is_some_and(|it| it.is_true());
        let reads_tree = !["fun", "data", "tem"].into_iter().any(has);
        if !is_nested {
            self.caller
                .expect_session(reads_tree && !has("mods"), self.runs_states);
        }
        if !is_nested && reads_tree {
            let given = ["mods", "id_", "topfn", "saltenv"].map(|key| self.settings.get(key));
            let subject = list![self.runs_states, Value::from_iter(given)];
            self.foresight = Foresight::begin(&self.caller, &subject.into());
        }
        self.caller.adopt_state_options()?;
        // The argument has the last word.
        if let Some(failhard) = self.settings.get("failhard") {
            job.opts().insert("failhard", failhard);
        }
        self.options = self.read_options();
        Ok(self)
    }

    /// Checks the pillar, and settles `test`, which a grain or the pillar can ask for too.
    fn with_pillar(mut self) -> Result<Self, Halt> {
        // The pillar's templates run before it is known whether this is a dry run.
        let watch = self.caller.job.machine.watch();
        let pillar = self.caller.pillar();
        if let Some(errors) = pillar
            .get("_errors")
            .filter(|_| !self.settings.flag("force", false))
        {
            let mut messages =
                vec!["Pillar failed to render with the following messages:".to_owned()];
            messages.extend(
                errors
                    .items()
                    .unwrap_or_default()
                    .iter()
                    .map(Value::to_string),
            );
            return Err(Halt::Report {
                retcode: PILLAR_FAILURE,
                messages,
            });
        }
        let in_data = || self.caller.grain("test", "").or_else(|| pillar.get("test"));
        let test = match self.settings.get("test") {
            Some(asked) => asked.as_bool() != Some(false),
            None => self.options.test || in_data().and_then(|flag| flag.as_bool()) == Some(true),
        };
        self.options.test = test || self.caller.call.is_test();
        self.watch = watch.filter(|_| self.options.test);
        self.set_option("test", self.options.test.into());
        Ok(self)
    }

    /// Sets what templates see in `opts`, until the session ends.
    fn set_option(&self, key: &str, value: Value) {
        self.replaced_opts
            .insert(key, self.caller.job.opts().insert(key, value));
    }

    /// Refuses SLS names, or `highstate`, that are in the grain `state_runs_disabled`.
    pub(super) fn check_enabled(&self, names: &[String]) -> Result<(), Halt> {
        let disables = |entry: &str, name: &str| match entry
            .strip_suffix('*')
            .filter(|it| it.ends_with('.'))
        {
            Some(package) => name.starts_with(package),
            None => name == entry,
        };
        for name in names {
            if let Some(entry) = self
                .options
                .disabled_functions
                .iter()
                .find(|entry| disables(entry, name))
            {
                return Err(format!(
                    "The state file \"{name}\" is currently disabled by \"{entry}\", to re-enable, run state.enable {entry}."
                )
                .into());
            }
        }
        Ok(())
    }

    fn tree(&self) -> Templates<'_> {
        Templates::new(&self.caller, &*self.caller.job.files)
    }

    pub(super) fn top(&self) -> Result<Selection, Errors> {
        let mut selection = Selection::from_top(&self.tree(), &self.caller, &self.options)?;
        let tops = self
            .caller
            .master_tops()
            .map_err(|error| error.to_string())?;
        let go_first = self.caller.job.flag("master_tops_first");
        for (saltenv, added) in tops.iter() {
            selection.add(&saltenv.to_str(), names(&added), go_first);
        }
        if let Some(whitelist) = self.settings.get("whitelist").filter(Value::is_true) {
            selection.retain(&names(&whitelist));
        }
        Ok(selection)
    }

    pub(super) fn load(&self, selection: &Selection) -> Result<High, Errors> {
        High::load(&self.tree(), selection, &self.options)
    }

    /// The SLS files of the argument `mods`.
    pub(super) fn load_named(&self, args: &Args) -> Result<High, Errors> {
        self.load(&Selection::new(
            &self.caller.saltenv,
            names(&args.value("mods")),
        ))
    }

    /// A file from outside the tree.
    pub(super) fn load_source(&self, name: &str, source: &Source) -> Result<High, Halt> {
        let (tree, saltenv) = (self.tree(), &self.caller.saltenv);
        let document = self
            .caller
            .job
            .renderer()?
            .render_data(source, &tree.context(saltenv, &Dict::new()));
        let document = document
            .map_err(|error| format!("Rendering SLS '{saltenv}:{name}' failed: {error}"))?;
        Ok(High::from_document(&tree, name, &document, &self.options)?)
    }

    pub(super) fn compile(&self, mut high: High) -> Result<Plan, Errors> {
        match self.settings.get("exclude") {
            Some(text @ Value::Str(_)) => high.exclude(names(&text).into_iter().map(Value::from)),
            _ => high.exclude(self.settings.items("exclude")),
        }
        high.compile(&self.tree(), &self.caller, &self.options)
    }

    pub(super) fn apply(&self, high: High) -> Result<Value, Halt> {
        Ok(self.execute(&self.compile(high)?))
    }

    /// Runs a plan, and sets the exit code.
    pub(super) fn execute(&self, plan: &Plan) -> Value {
        self.abridge(self.execute_in_full(plan))
    }

    /// The same, with the result of each state that got a turn.
    pub(super) fn execute_in_full(&self, plan: &Plan) -> Value {
        let job = &self.caller.job;
        if let Some(foresight) = self.foresight.as_ref().filter(|_| !self.options.mock) {
            foresight.expect_sources(plan);
        }
        let masked = (job.observer.as_deref()).map(|it| Masked::new(job.machine.secrets(), it));
        let observer: &dyn Observer = masked.as_ref().map_or(&(), |observer| observer);
        let director = self.caller.director();
        let rehearsal = director.as_ref().map(|it| it as _);
        let results = plan.run_in(
            rehearsal,
            &self.caller,
            &self.options,
            &Pausing::new(job, observer),
        );
        if results.stopped() {
            tracing::error!("The run was interrupted. The states that are not listed did not run.");
        }
        self.caller.retcode.set(if results.succeeded() {
            0
        } else {
            STATE_FAILURE
        });
        results.to_value()
    }

    /// Leaves out the `results` that a terse run does not show.
    pub(super) fn abridge(&self, results: Value) -> Value {
        let job = &self.caller.job;
        let is_terse = self.settings.flag("terse", false)
            || job.option("state_data").is_some_and(|it| it == "terse");
        if let Some(results) = results.as_dict().filter(|_| is_terse) {
            let is_true =
                |result: &Value, key| result.get(key).is_some_and(|value| value.is_true());
            results.edit(|all| {
                all.retain(|_, result| !is_true(result, "result") || is_true(result, "changes"))
            });
        }
        results
    }

    /// The one failed result of a highstate that has no states.
    pub(super) fn nothing_to_run(&self, comment: &str) -> Value {
        self.caller.retcode.set(STATE_FAILURE);
        let result = dict! {
            "result" => false,
            "comment" => comment,
            "name" => "No States",
            "changes" => Dict::new(),
            "__run_num__" => 0,
        };
        dict! { "no_|-states_|-states_|-None" => result }.into()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.caller.job.opts().update(&self.replaced_opts);
        if let Some(master) = self.caller.job.file_master() {
            master.expect_nothing();
        }
    }
}

/// The function's arguments, with the named ones among them. Those of `state.single` are taken out
/// of its state's. A misspelt `test=True` must not lead to a real run, so an unknown one is refused.
fn read_settings(args: &Args, state_arguments: &Dict) -> Result<Args> {
    let settings = args.0.copy();
    let named = args.dict("kwargs")?.unwrap_or_default().copy();
    for key in SINGLE_SETTINGS {
        if let Some(value) = state_arguments.remove(key) {
            named.insert(key, value);
        }
    }
    for (key, value) in named.iter() {
        let key = key.to_str();
        if !SETTINGS.contains(&&*key) && !key.starts_with("__pub_") {
            let hint = suggest(&key.to_lowercase(), SETTINGS.into_iter());
            let hint = hint.map(|hint| format!(" {hint}")).unwrap_or_default();
            return Err(Error::Arguments(format!(
                "'{key}' is not a supported argument of a state run.{hint}"
            )));
        }
        settings.insert(key, value);
    }
    Ok(Args(settings))
}

/// The items of a list, or what stands between the commas of a text.
pub(super) fn names(value: &Value) -> Vec<String> {
    match value.items() {
        Some(items) => items.iter().map(Value::to_string).collect(),
        None => value
            .to_str()
            .split(',')
            .map(|name| name.trim().to_owned())
            .collect(),
    }
}

/// Reads the one file if it can: asking for the system's zone lists the whole database first.
#[expect(clippy::disallowed_methods, reason = "it is the system's file")]
fn utc_offset() -> i32 {
    let file = std::env::var_os("TZ")
        .is_none()
        .then(|| std::fs::read("/etc/localtime"));
    let zone = match file {
        Some(bytes) => bytes
            .ok()
            .and_then(|bytes| TimeZone::tzif("local", &bytes).ok()),
        None => TimeZone::try_system().ok(),
    };
    zone.map_or(0, |zone| zone.to_offset(Timestamp::now()).seconds())
}
