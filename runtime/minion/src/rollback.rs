//! Undoing a job in a job of its own, and letting the states that had reacted to its files react again.
//!
//! `saltern undo`, an atomic run that fails and the run after a killed one all come this way.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use saltern_formats::wire;
use saltern_machine::journal::{self, Argument, Authority, Killed, Undone, Verdict};
use saltern_machine::process::Reprieve;
use saltern_states::Options;
use saltern_value::{Dict, Value, dict};

use crate::action::owner::Order;
use crate::caller::Caller;
use crate::drift::gate::Pass;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::pillar::Pillar;
use crate::run_lock::RunLock;
use crate::{Minion, Request, Undoing};

/// The version of a recipe, which is `{format, state, pillar, pillarenv, secrets}` in the wire form. A
/// visitor's is `{format, sealed}`, with that inside.
const FORMAT: i128 = 1;

/// The state under whose number an undo puts files back, so that its own undo knows what reacted to them.
const FILES: u64 = 0;

/// How often the rollback of a killed run may be killed in turn before its reactions are left out. One
/// of them may be the cause.
const MAX_ATTEMPTS: u8 = 3;

impl Caller {
    /// What a later job needs to run the reaction `low` as this caller would.
    pub(crate) fn recipe(&self, low: Dict) -> Vec<u8> {
        let low = Value::from(low);
        // That job masks these whatever its pillar has by then, and even if it has none.
        let secrets = self.job.secrets_in(&low);
        let recipe = dict! { "format" => FORMAT, "state" => low, "secrets" => secrets };
        recipe.update(&self.pillar.origin());
        let plain = wire::encode(&recipe.into()).into_bytes();
        let Some(visit) = &self.registry().visit else {
            return plain;
        };
        let sealed = dict! { "format" => FORMAT, "sealed" => visit.seal(&plain).as_deref() };
        wire::encode(&sealed.into()).into_bytes()
    }

    /// Rolls back the atomic runs of its job's owner that were killed, and gives each job's ID with what
    /// came of that. One that cannot be read is logged, and left for the next time.
    pub(crate) fn roll_back_killed(&self) -> Vec<(String, Undoing)> {
        self.roll_back_jobs(journal::killed(&self.job.machine.settings().journal_dir))
    }

    /// The same for some of them.
    pub(crate) fn roll_back_jobs(&self, jids: Vec<String>) -> Vec<(String, Undoing)> {
        let (job, folder) = (&self.job, &self.job.machine.settings().journal_dir);
        let roll_back = |jid: &str| {
            let Some(killed) = Killed::claim(folder, jid)? else {
                return Ok(None);
            };
            let _reprieve = Reprieve::begin();
            let settings = job.machine.settings();
            let order = Order::for_rollback(&job.minion, &killed.job.header).map(Arc::new);
            let request = Request {
                tenant: settings.tenant.clone(),
                requester: settings.requester.clone(),
                master: job.own_master().filter(|_| order.is_none()),
                order,
                ..Request::default()
            };
            let undoer = Undoer::new(&job.minion, request)?;
            let mut undoer = undoer.with_authority(Authority::Recovery)?;
            undoer.caller.job.has_run_lock.store(true, Relaxed);
            job.drift.admit(&undoer.caller.job.drift);
            // What it puts back is no drift, though the killed job may have been forgotten by now.
            let _pass = Pass::take(&undoer.caller).map(Pass::signed);
            let mut changes = undoer.put_back(&killed.job);
            match killed.attempts {
                ..MAX_ATTEMPTS => undoer.react(&killed.job, &mut changes),
                attempts => journal::react(&killed.job, &mut changes, |_| {
                    Err(format!("it was left out: {attempts} rollbacks were killed"))
                }),
            }
            let undoing = undoer.finish(changes);
            killed.settle()?;
            undoing.map(Some)
        };
        let each = |jid: String| match roll_back(&jid) {
            Ok(undoing) => Some((jid, undoing?)),
            Err(error) => {
                tracing::error!("The atomic run of job {jid} is not rolled back: {error}");
                None
            }
        };
        jids.into_iter().filter_map(each).collect()
    }
}

/// The job that undoes another.
pub(crate) struct Undoer {
    caller: Caller,
    authority: Authority,
    /// Those of the run that it rolls back, if that is still at hand.
    options: Option<Options>,
    /// The low data and the result of each reaction so far.
    pub(crate) reacted: Vec<(Dict, Dict)>,
}

impl Undoer {
    /// For a job that has ended. A tenant's is held to the policy even under `enforce: false`, as the
    /// daemons hold it.
    pub(crate) fn new(minion: &Minion, mut request: Request) -> Result<Self> {
        let mut minion = minion.clone();
        if request.tenant.is_some() {
            minion.policy = Arc::new((*minion.policy).clone().enforced());
        }
        request.function = journal::UNDO.to_owned();
        Self::with(&minion, &request)
    }

    /// The same on less than the owner's word. A tenant's own needs room in its journal.
    pub(crate) fn with_authority(self, authority: Authority) -> Result<Self> {
        if authority == Authority::Tenant {
            self.caller.job.machine.check_room()?;
        }
        Ok(Self { authority, ..self })
    }

    /// For the run that `caller` has just made under `options`.
    pub(crate) fn beside(caller: &Caller, options: &Options) -> Result<Self> {
        let (job, settings) = (&caller.job, caller.job.machine.settings());
        let request = Request {
            tenant: settings.tenant.clone(),
            master: job.own_master(),
            requester: settings.requester.clone(),
            secrets: Some(job.machine.shared_secrets()),
            stand_in: settings.stand_in.clone(),
            order: job.order.clone(),
            ..Request::new(journal::UNDO)
        };
        let mut undoer = Self::with(&job.minion, &request)?;
        undoer.caller.job.has_run_lock.store(true, Relaxed);
        undoer.caller.pillar = caller.pillar.clone();
        undoer.options = Some(options.clone());
        Ok(undoer)
    }

    fn with(minion: &Minion, request: &Request) -> Result<Self> {
        Ok(Self {
            caller: Caller::author(Arc::new(Job::new(minion, request)?)),
            authority: Authority::Owner,
            options: None,
            reacted: Vec::new(),
        })
    }

    /// Waits for a state run of the same owner to end, and makes this a dry run or tidies up.
    pub(crate) fn take_turn(&mut self, dry_run: bool) -> Result<Option<RunLock>> {
        let turn = RunLock::take(&self.caller, true).map_err(Error::Failed)?;
        self.caller.call = self.caller.call.clone().with_test(dry_run);
        if !dry_run {
            self.caller.job.machine.recover();
        }
        Ok(turn)
    }

    fn for_files(&self) -> saltern_machine::Call {
        self.caller.call.clone().nested_in(FILES)
    }

    /// Puts back the files of `job`, and reports on each change.
    pub(crate) fn put_back(&self, job: &journal::Job) -> Vec<Undone> {
        let machine = &self.caller.job.machine;
        let dry_run = (self.caller.call.is_test()).then(|| Argument::named("dry_run", true));
        let arguments = [Argument::named("jid", &job.header.jid)].into_iter();
        machine.begin(arguments.chain(dry_run).collect());
        machine.know_secrets();
        journal::undo_with(&self.for_files(), job, self.authority)
    }

    /// Takes back the job's actions. Then it repeats the reactions to what `changes` shows to be undone, and
    /// adds them to it, with the job's errands.
    pub(crate) fn react(&mut self, job: &journal::Job, changes: &mut Vec<Undone>) {
        journal::recall(job, changes, |called| self.caller.take_back(called));
        changes.extend(job.errands());
        journal::react(job, changes, |recipe| {
            if self.caller.call.is_test() {
                return Ok("it would react again".to_owned());
            }
            let result = Value::from(self.repeat(recipe).map_err(|it| it.to_string())?);
            // A program's output may hold secrets that this job does not know.
            let mut detail = result.get("comment").unwrap_or_default().to_string();
            self.caller.job.mask(&mut detail);
            match result.get("result").is_some_and(|it| it.is_true()) {
                true => Ok(detail),
                false => Err(match result.traverse("changes:retcode", ":") {
                    Some(code) => format!("{detail}, and ended with exit code {code}"),
                    None => detail,
                }),
            }
        });
    }

    fn open(&self, recipe: &[u8]) -> Result<Value> {
        let decode =
            |bytes: &[u8]| wire::decode(&String::from_utf8_lossy(bytes)).map_err(Error::failed);
        let recipe = decode(recipe)?;
        let Some(sealed) = recipe.get("sealed") else {
            return Ok(recipe);
        };
        let visit = self.caller.registry().visit.as_ref();
        let plain = visit.and_then(|visit| visit.unseal(sealed.as_bytes()?));
        decode(&plain.ok_or_else(|| {
            Error::failed("its arguments are sealed for the `saltern ssh` that ran it")
        })?)
    }

    fn repeat(&mut self, recipe: &[u8]) -> Result<Dict> {
        let recipe = self.open(recipe)?;
        let part = |key| recipe.get(key).unwrap_or_default();
        let (Some(FORMAT), Value::Dict(low)) = (part("format").as_int(), part("state")) else {
            return Err(Error::Failed(format!(
                "it is kept in format {}, and this Saltern reads format {FORMAT}",
                part("format")
            )));
        };
        let job = self.caller.job.clone();
        for secret in part("secrets").one_or_many() {
            let text = secret.to_str();
            (job.machine.secrets()).relearn(secret.as_bytes().unwrap_or(text.as_bytes()));
        }
        if !(self.caller.pillar.origin().iter())
            .all(|(key, it)| recipe.get(&key.to_str()) == Some(it))
        {
            let overrides = part("pillar").into_dict();
            overrides.iter().for_each(|it| job.learn_secrets(it));
            let environment = part("pillarenv").as_str().map(str::to_owned);
            self.caller.pillar = Arc::new(Pillar::new(overrides, environment));
        }
        let options = self.options.get_or_insert_with(|| {
            let mut options = job.state_options();
            let disabled = self.caller.grain("state_runs_disabled", "");
            let disabled = disabled.iter().flat_map(Value::one_or_many);
            options.disabled_functions = disabled.map(|it| it.to_string()).collect();
            options.test = false;
            options
        });
        let result = saltern_states::react(&low, FILES, &self.caller, options)
            .map_err(|errors| Error::Failed(errors.messages().join("\n")))?;
        self.reacted.push((low, result.clone()));
        Ok(result)
    }

    /// Ends the job.
    pub(crate) fn finish(self, changes: Vec<Undone>) -> Result<Undoing> {
        let (job, call) = (&self.caller.job, &self.caller.call);
        job.machine.finish()?;
        let has_acted = |it: &Undone| {
            matches!(
                it.verdict,
                Verdict::Restored | Verdict::Partial | Verdict::Reacted
            )
        };
        let changed = !call.is_test()
            && changes.iter().any(has_acted)
            && journal::read(&job.machine.settings().journal_dir, job.jid()).is_ok();
        Ok(Undoing {
            jid: changed.then(|| job.jid().to_owned()),
            changes,
        })
    }
}
