//! Actions: a tenant has one of the owner's state files applied, with the owner's authority.
//!
//! This is the one place where authority grows, so little crosses it. In go checked [`values`], and out
//! comes an [`owner::Ending`]. The state file runs as a job of its own, which shares no pillar, option,
//! variable, Python or secret with the tenant's.

mod held;
pub(crate) mod owner;
mod trust;
mod turn;
mod values;

use saltern_formats::wire;
use saltern_machine::journal::{Called, Commission, Verdict};
use saltern_machine::process::Reprieve;
use saltern_policy::{Capability, Offer, Request};
use saltern_sandbox::Outcome;
use saltern_store::Folder;
use saltern_value::{Dict, Value, dict};

use self::held::{Held, Holding};
use self::owner::{Ending, Order};
use self::turn::Turn;
use self::values::Values;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::{Config, Minion};

/// What a tenant asks of an action.
pub(crate) struct Ask<'a> {
    pub(crate) action: &'a str,
    /// With `name`.
    pub(crate) arguments: Dict,
    pub(crate) wish: Wish,
    pub(crate) test: bool,
    /// Whether something that the tenant's state watches has changed.
    pub(crate) watched: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wish {
    Present,
    Absent,
}

impl Wish {
    /// The state file that fulfils it.
    fn sls(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::Absent => "absent",
        }
    }
}

/// The folder for the turn, the copies of tenants' files and what each tenant holds.
fn folder(config: &Config) -> Folder {
    Folder::ambient(config.cachedir()).part("saltern/actions")
}

impl Minion {
    /// A warning for each action whose folder cannot be used.
    pub fn unusable_actions(&self) -> Vec<saltern_policy::Warning> {
        let fault = |action: &_| trust::check(&self.policy, action, Wish::Present).err();
        self.policy.unusable_actions(fault)
    }
}

impl Caller {
    /// Each action that it is offered, with its parameters and the names that the tenant holds.
    pub(crate) fn list_actions(&self) -> Result<Dict> {
        let describe = |offer: Offer<'_>| {
            let params = offer.action.params.iter().map(|(name, parameter)| {
                let default = parameter.default.as_ref();
                let all = dict! {
                    "type" => parameter.kind.name(),
                    "doc" => parameter.doc.clone(),
                    "default" => default.and_then(|it| parameter.kind.read(it).ok()),
                    "values" => offer.values(name),
                };
                (name, without_none(all))
            });
            let all = dict! {
                "doc" => offer.action.doc.clone(),
                "params" => params.collect::<Dict>(),
                "max" => i128::from(offer.max()),
                "held" => Held::read(&self.job.minion.config, offer.tenant)?.of(offer.name),
            };
            Ok((offer.name.to_owned(), without_none(all)))
        };
        self.call.grant().offers().map(describe).collect()
    }

    /// Has the owner's action done, or predicts that.
    pub(crate) fn ask_action(&self, ask: &Ask<'_>) -> Result<Outcome> {
        let (minion, call) = (&self.job.minion, &self.call);
        let offer = (call.grant().offer(ask.action)).map_err(|denial| call.refuse(denial))?;
        let is_for_real = !ask.test && minion.rehearsal.is_none();
        // The action's entries count as the tenant's. A rollback goes on, whatever room is left.
        if self.job.machine.settings().function != saltern_machine::journal::UNDO {
            self.job.machine.check_room()?;
        }
        let _turn = Turn::take(self)?;
        let mut held = Held::read(&minion.config, offer.tenant)?;
        let values = Values::check(call, &offer, ask, &held)?;
        let title = format!("The action {} for {}", offer.name, values.name);
        let folder = trust::check(&minion.policy, offer.action, ask.wish)
            .map_err(|why| Error::Failed(format!("{title} cannot be used: {why}")))?;
        let before = held.get(offer.name, &values.name);
        held.check_room(call, &offer, &values, ask.wish)?;
        let changes = dict! { &values.name => match (ask.wish, &before) {
            (Wish::Absent, _) => "removed",
            (Wish::Present, None) => "added",
            (Wish::Present, Some(_)) => "changed",
        } };
        if let Some(path) = &values.awaited {
            return Ok(Outcome {
                comment: format!("{title} would run, once there is {path}"),
                changes,
                ..Outcome::default()
            });
        }

        let after = (ask.wish == Wish::Present).then(|| Holding::of(&values));
        let mut hold = |holding: &Option<Holding>| match ask.test {
            true => Ok(()),
            false => held.set(offer.name, &values.name, holding.clone()),
        };
        // A job that is killed must leave nothing that the tenant does not hold.
        hold(&before.clone().or(after.clone()))?;
        let commission = Commission {
            tenant: offer.tenant.to_owned(),
            action: offer.name.to_owned(),
            name: values.name.clone(),
        };
        let ending = {
            // Once begun, it ends or is rolled back, whatever becomes of the tenant's patience.
            let _reprieve = Reprieve::begin();
            Order::new(self, commission, folder, &values, ask).carry_out(self, &values)
        };
        let has_failed = matches!(ending, Ending::Failed { .. });
        let after = if has_failed { &before } else { &after };
        hold(after)?;

        // What failed on the tenant's new files must be asked for again once its old ones are back.
        let is_owed = has_failed && ask.watched && before.is_some();
        if is_for_real && (ending == Ending::Changed || before != *after || is_owed) {
            let [before, after] = [&before, after].map(|it| it.as_ref().map(Holding::to_text));
            call.record_action(Called {
                action: offer.name,
                name: &values.name,
                before: before.as_deref(),
                after: after.as_deref(),
            })?;
        }
        let (result, comment, changes) = match ending {
            Ending::Unchanged => (Some(true), "has nothing to change".into(), Dict::new()),
            Ending::Changed if ask.test => (None, "would make changes".into(), changes),
            Ending::Changed => {
                let object = format!("{} for {}", offer.name, values.name);
                let request = Request::name(Capability::Call, &object);
                call.assume(&request, "run the action", None);
                (Some(true), "is done".into(), changes)
            }
            Ending::Failed { states, jid } => {
                let reasons = states.iter().filter_map(|id| offer.action.errors.get(id));
                let mut lines = vec![match jid.filter(|_| is_for_real) {
                    Some(jid) => format!(
                        "failed, and was rolled back as far as undo reaches. The owner's journal has the cause, in job {jid}."
                    ),
                    None if is_for_real => {
                        "could not be started. The owner's log has the cause.".to_owned()
                    }
                    None => "would fail.".to_owned(),
                }];
                lines.extend(reasons.cloned());
                (Some(false), lines.join("\n"), Dict::new())
            }
        };
        Ok(Outcome {
            result,
            comment: format!("{title} {comment}"),
            changes,
            ..Outcome::default()
        })
    }

    /// Asks for an action as it was before `called`. That takes no more than the tenant may ask for anyway.
    pub(crate) fn take_back(&self, called: Called<'_>) -> (Verdict, String) {
        self.try_take_back(called)
            .unwrap_or_else(|error| match error {
                Error::Denied(denial) => (Verdict::Refused, denial),
                error => (Verdict::Irreversible, error.to_string()),
            })
    }

    fn try_take_back(&self, called: Called<'_>) -> Result<(Verdict, String)> {
        let call = &self.call;
        let offer = (call.grant().offer(called.action)).map_err(|denial| call.refuse(denial))?;
        if call.is_test() {
            return Ok((Verdict::Restored, "it would be asked for as it was".into()));
        }
        let held = Held::read(&self.job.minion.config, offer.tenant)?;
        let now = held.get(called.action, called.name).map(|it| it.to_text());
        if ![called.before, called.after].contains(&now.as_deref()) {
            return Ok((Verdict::Refused, "it has been asked for anew since".into()));
        }
        let (wish, arguments) = match called.before.map(wire::decode) {
            None => (Wish::Absent, dict! { "name" => called.name }),
            Some(Ok(Value::Dict(arguments))) => (Wish::Present, arguments),
            Some(_) => return Err(Error::failed("its arguments in the journal are damaged")),
        };
        let outcome = self.ask_action(&Ask {
            action: called.action,
            arguments,
            wish,
            test: false,
            // The files that it uses may have been put back.
            watched: true,
        })?;
        Ok(match outcome.result {
            Some(true) => (Verdict::Restored, outcome.comment),
            _ => (Verdict::Irreversible, outcome.comment),
        })
    }

    /// Rolls back the actions that were killed, if its job is a tenant's.
    pub(crate) fn recover_actions(&self) -> Result<()> {
        let (minion, tenant) = (&self.job.minion, self.call.grant().tenant());
        if tenant.is_some_and(|(name, _)| owner::has_killed(&minion.config, name)) {
            let _turn = Turn::take(self)?;
            owner::recover(minion);
        }
        Ok(())
    }
}

fn without_none(all: Dict) -> Dict {
    all.edit(|all| all.retain(|_, value| !value.is_none()));
    all
}
