//! A worker's answer to a request, which names a function or one of the [`Query`] commands.

use saltern_formats::wire;
use saltern_minion::{Error, Minion, Request, Return};

use crate::query::{Answer, Audience, Query};
use crate::{journal, policy, undo};

/// Carries out a tenant's request.
pub fn call(minion: &Minion, request: Request) -> Result<Return, Error> {
    match request.function.as_str() {
        journal::Lookup::FUNCTION => answer::<journal::Lookup>(minion, &request),
        undo::Order::FUNCTION => answer::<undo::Order>(minion, &request),
        policy::Question::FUNCTION => answer::<policy::Question>(minion, &request),
        _ => minion.call(request),
    }
}

fn answer<Q: Query>(minion: &Minion, request: &Request) -> Result<Return, Error> {
    let wrong = |cause: String| Error::Arguments(format!("{}: {cause}", Q::FUNCTION));
    let (Some(tenant), []) = (&request.tenant, &request.args[..]) else {
        return Err(wrong("it takes only named arguments".into()));
    };
    let options = wire::encode(&request.kwargs.clone().into());
    let query: Q = serde_json::from_str(&options).map_err(|error| wrong(error.to_string()))?;
    let Answer { text, code } = (query.answer(minion, Audience::Tenant(tenant, request)))
        .map_err(|error| Error::Failed(format!("{error:#}")))?;
    let jid = request.jid.clone().unwrap_or_default();
    Ok(Return::new(text.into(), code.into(), jid))
}
