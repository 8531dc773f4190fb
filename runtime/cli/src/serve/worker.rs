//! One job of the daemon's, in a process of its own. It reads its orders from standard input, logs to
//! standard error, and writes its [`Outcome`] to standard output.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use saltern_config::Config;
use saltern_formats::wire;
use saltern_machine::PolicyFiles;
use saltern_minion::{Error, Minion, Requester, Return, SoFar};
use serde::{Deserialize, Serialize};

use super::protocol::{self, Ask, Outcome};
use crate::interrupt::Interrupt;
use crate::logging::{Level, Log};

/// The first line: the daemon's own config and policy. The files may have changed since it read them.
#[derive(Serialize, Deserialize)]
pub struct Host {
    /// The settled options, in the wire form.
    pub options: String,
    pub policy: PolicyFiles,
}

/// The second line.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub jid: String,
    pub requester: Requester,
    pub ask: Ask,
}

/// Runs the job.
pub fn run() -> Result<()> {
    // A more talkative log would tell the tenant of the minion's own affairs.
    Log::start_on(Level::Warning, || super::aside::Stderr);
    let (host, order): (Host, Order) = (read_line()?, read_line()?);
    let options = wire::decode(&host.options)?;
    let config = Config::from_settled(options.into_dict().context("the options are no map")?);
    // Unenforced, the policy would make root of every tenant's user.
    let minion = Minion::with_policy(config, host.policy.parse()?.enforced());
    let mut hold = minion.hold(&order.ask.tenant)?;
    hold.note_parents_priority()?;
    hold.await_turn()?;
    let (so_far, jid) = (SoFar::default(), order.jid.clone());
    let followed = so_far.clone();
    let interrupt = Interrupt::with_last_words(minion.config(), move || {
        // Nobody is left to tell of a failure.
        let _ = followed.to_return(jid).map(|results| answer(Ok(results)));
    })?;
    let result = order.ask.request().and_then(|mut request| {
        (request.jid, request.requester) = (Some(order.jid), order.requester);
        request.observer = Some(so_far.follow(Arc::new(interrupt)));
        super::queries::call(&minion, request)
    });
    Ok(answer(result)?)
}

/// The daemon reads only the first answer.
fn answer(result: Result<Return, Error>) -> io::Result<()> {
    io::stdout().write_all(&protocol::line(&Outcome::from(result)))
}

fn read_line<T: serde::de::DeserializeOwned>() -> Result<T> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    serde_json::from_str(&line).context("--worker is for the daemon's own use")
}
