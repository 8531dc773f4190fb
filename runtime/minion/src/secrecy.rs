//! How a job learns its secrets, and the one place where its result is masked.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use saltern_policy::SecretKey;
use saltern_secrets::{PrivateKeys, Secrets};
use saltern_value::{Dict, MAX_DEPTH, Value};

use crate::Request;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;

/// The argument with which a job asks for its value unmasked. Any function takes it.
pub(crate) const SHOW_SECRETS: &str = "show_secrets";

/// These give data for programs, such as `state.low`, to which a mask would be a wrong value. With no
/// master it goes only to the caller, who can read the pillar's files.
const LOW_STATE: [&str; 2] = ["state.show_lowstate", "state.show_low_sls"];

/// What has come of the policy's `secrets` in one job.
#[derive(Default)]
pub(crate) struct Listed(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// The positions of the items that have protected a value.
    useful: HashSet<usize>,
    /// Whether a pillar has compiled. In one that has not, any key may be missing.
    has_pillar: bool,
}

impl Job {
    /// Adds the secrets of a pillar, or of what is laid over one.
    pub(crate) fn learn_secrets(&self, pillar: &Dict) {
        let secrets = self.machine.secrets();
        secrets.learn(pillar);
        for (index, key) in self.minion.policy.secrets().iter().enumerate() {
            if secrets.learn_listed(pillar, &key.pattern) {
                self.listed.0.lock().useful.insert(index);
            }
        }
    }

    /// The same, for a pillar that has just been compiled.
    pub(crate) fn learn_compiled(&self, pillar: &Dict) {
        self.learn_secrets(pillar);
        self.machine.know_secrets();
        self.listed.0.lock().has_pillar |= !pillar.contains("_errors");
    }

    /// Whether it has learnt a secret that the daemon's pillar, `held`, lacks. Later jobs would not mask that.
    pub(crate) fn knows_more_than(&self, held: &Dict) -> bool {
        let known = Secrets::default();
        known.learn(held);
        known.learn(&saltern_value::dict! { "proxy" => self.config.get("proxy") });
        for key in self.minion.policy.secrets() {
            known.learn_listed(held, &key.pattern);
        }
        !known.includes(self.machine.secrets())
    }

    /// Those of its secrets that `value` holds, for another job to [relearn](Secrets::relearn).
    pub(crate) fn secrets_in(&self, value: &Value) -> Vec<Value> {
        let mut secrets = Vec::new();
        each_text(value, 0, &mut |text: &[u8]| {
            let spans = self.machine.secrets().spans(text);
            secrets.extend(spans.into_iter().map(|it| Value::text_or_bytes(&text[it])));
        });
        secrets
    }

    /// Hides the job's secrets in a text that a module or the user will see.
    pub(crate) fn mask(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.machine.secrets().mask(text) {
            *text = masked;
        }
    }
}

fn each_text(value: &Value, depth: usize, visit: &mut impl FnMut(&[u8])) {
    let inner: Vec<Value> = match value {
        _ if depth > MAX_DEPTH => return,
        Value::Dict(dict) => dict.iter().flat_map(|(key, it)| [key, it]).collect(),
        other => match (other.items(), other.as_bytes()) {
            (Some(items), _) => items,
            (_, Some(bytes)) => return visit(bytes),
            _ => return visit(other.to_str().as_bytes()),
        },
    };
    inner.iter().for_each(|it| each_text(it, depth + 1, visit));
}

/// The way out of a job.
pub(crate) struct Outlet<'a> {
    caller: &'a Caller,
    /// The part of the function's name before the dot.
    family: &'a str,
    shows_secrets: bool,
}

impl<'a> Outlet<'a> {
    /// Takes `show_secrets` out of `kwargs`, and learns what could be in the other arguments: they reach
    /// files and the journal before there is a result.
    pub(crate) fn open(caller: &'a Caller, request: &'a Request, kwargs: &Dict) -> Result<Self> {
        let is_asked = match kwargs.remove(SHOW_SECRETS) {
            None => None,
            Some(Value::Bool(is_asked)) => Some(is_asked),
            Some(_) => {
                return Err(Error::Arguments(format!(
                    "{SHOW_SECRETS} must be True or False"
                )));
            }
        };
        let is_own_low_state = LOW_STATE.contains(&&*request.function)
            && request.master.is_none()
            && request.tenant.is_none();
        let outlet = Self {
            caller,
            family: request.function.split('.').next().unwrap_or_default(),
            shows_secrets: is_asked.unwrap_or(is_own_low_state) || request.show_secrets,
        };
        let may_share = is_asked == Some(true) || request.show_secrets;
        caller.job.shows_secrets.store(may_share, Relaxed);
        if request
            .args
            .iter()
            .cloned()
            .chain(request.kwargs.values())
            .any(|it| may_hold_secret(&it))
        {
            outlet.read_pillar();
        }
        if outlet.family != "state" {
            caller.job.machine.know_secrets();
        }
        Ok(outlet)
    }

    /// What may be shown of the function's result.
    pub(crate) fn pass(&self, result: Result<Value>) -> Result<Value> {
        let job = &self.caller.job;
        // The errors were masked on their way here.
        let value = result?;
        // As in Salt, `pillar.*` masks every value, unless it is told `unmask=True`.
        if self.shows_secrets || self.family == "pillar" || !may_hold_secret(&value) {
            return Ok(value);
        }
        self.read_pillar();
        let private_keys = match self.family {
            "state" => PrivateKeys::Masked,
            _ => PrivateKeys::Shown,
        };
        Ok(job.machine.secrets().mask_value(&value, private_keys))
    }

    /// Warns of each item of `secrets` that protected nothing in a state run, and gives them. A tenant
    /// is not told: the policy is not its own.
    pub(crate) fn idle_secrets(&self) -> Vec<SecretKey> {
        let job = &self.caller.job;
        let seen = job.listed.0.lock();
        if self.family != "state" || !seen.has_pillar || job.machine.settings().tenant.is_some() {
            return Vec::new();
        }
        let keys = job.minion.policy.secrets().iter().enumerate();
        let idle = keys.filter(|(index, _)| !seen.useful.contains(index));
        let warn = |key: &SecretKey| tracing::warn!("{}: {}", key.line, key.idleness());
        idle.map(|(_, key)| key.clone()).inspect(warn).collect()
    }

    /// A state run reads a pillar of its own, and `sys.*` describes the modules, which hold no secret.
    fn read_pillar(&self) {
        let is_held = self.caller.job.held_pillar.lock().is_some();
        if !is_held && !matches!(self.family, "pillar" | "state" | "sys") {
            // A command that its templates run must not make a change of a job that only looks.
            let mut reader = self.caller.clone();
            reader.call = reader.call.for_condition();
            reader.pillar();
        }
    }
}

/// So that `test.ping` compiles no pillar.
fn may_hold_secret(value: &Value) -> bool {
    !matches!(value, Value::None | Value::Bool(_))
}
