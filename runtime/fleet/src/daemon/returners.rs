//! Handing a job's result to returners, once the master has it. They get a worker of their own, so that
//! one which hangs or crashes costs the master nothing.

use saltern_minion::returner_names;
use saltern_value::{Dict, Value};

use super::Daemon;
use super::facts::Facts;
use super::jobs::{self, Owner};
use super::link::Link;
use crate::error::{Error, Result};
use crate::options::Options;
use crate::worker::Order;

/// Hands the `answer` to the returners that the job names, and to the minion's own.
pub(super) async fn send(daemon: &Daemon, link: &Link, facts: &Facts, job: &Value, answer: &Dict) {
    let mut named = returner_names(job.get("ret"));
    let mut own = minions_own(daemon, facts, job);
    if named.is_empty() && own.is_empty() {
        return;
    }
    let deliver = async |names: Vec<String>, owner: &Owner, settings: &[&str]| -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let result = answer.copy();
        for key in settings.iter().chain(&["jid"]) {
            if let Some(value) = job.get(key) {
                result.insert(*key, value);
            }
        }
        let order = Order {
            returns: Some((names, result)),
            tenant: owner.tenant.clone(),
            master: link.master(),
            pillar: facts.pillar.clone(),
            ..Order::default()
        };
        let _turn = jobs::turn(daemon, job, owner).await?;
        let error = jobs::work(daemon, order).await?.get("error");
        error.map(Error::local).map_or(Ok(()), Err)
    };
    let (minion, settings) = (Owner::default(), ["ret_config", "ret_kwargs"]);
    let sent = match jobs::owner(daemon, job) {
        Ok(owner) if owner.tenant.is_none() => {
            own.retain(|name| !named.contains(name));
            named.append(&mut own);
            deliver(named, &owner, &settings).await
        }
        // A tenant's settings could send the credentials of the minion's returners elsewhere.
        Ok(owner) => {
            let sent = deliver(own, &minion, &[]).await;
            sent.and(deliver(named, &owner, &settings).await)
        }
        Err(_) => deliver(own, &minion, &[]).await,
    };
    if let Err(error) = sent {
        tracing::error!("The returners failed for job {}: {error}", job.text("jid"));
    }
}

/// Those that the minion has for every scheduled job, or for every published one.
fn minions_own(daemon: &Daemon, facts: &Facts, job: &Value) -> Vec<String> {
    if job.flag("schedule") {
        let of_pillar = (facts.pillar.as_ref()).and_then(|it| it.get("schedule_returner"));
        let of_config = daemon.config.get("schedule_returner");
        return returner_names(of_config.into_iter().chain(of_pillar));
    }
    let is_published = job.get("tgt").or(job.get("ret")).is_some();
    returner_names(daemon.config.get("return").filter(|_| is_published))
}
