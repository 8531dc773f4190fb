use saltern_sdk::net::Request;
use saltern_sdk::{Needs, Outcome, Result, ResultExt, Value, bail};
use saltern_sdk::{context, json, module, needs, state};

module! {
    /// Teams in a directory that has a JSON API.
    name = "teams",
    functions = [present, absent],
}

/// All that the module can reach: one URL, and one key of the pillar.
const API: Needs = needs![
    send("https://directory.example/api/teams/{name}"),
    pillar("directory:token"),
];

/// A request about one team.
fn request(method: &str, name: &str) -> Result<Request> {
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        bail!("{name:?} is not the name of a team");
    }
    let token = context::pillar("directory:token")?.ok_or("The pillar has no directory:token")?;
    let url = format!("https://directory.example/api/teams/{name}");
    Ok(Request::new(method, url).bearer(&token))
}

/// The team's members, if there is such a team.
fn members_of(name: &str) -> Result<Option<Value>> {
    let Some(found) = request("GET", name)?.send()?.ok().optional()? else {
        return Ok(None);
    };
    Ok(Some(found.json::<Value>()?["members"].clone()))
}

/// Keeps a team, with just these members.
#[state(needs(API))]
fn present(
    /// The team.
    name: String,
    /// Their logins.
    members: Vec<String>,
) -> Result<Outcome> {
    let (old, new) = (members_of(&name)?, json!(members));
    if old.as_ref() == Some(&new) {
        return Ok(Outcome::succeeded("The team has these members"));
    }
    let put = request("PUT", &name)?.json(json!({"members": new}))?;
    let save = || put.send()?.ok().map(drop);
    let outcome = Outcome::applying("The team would be saved", "The team is saved", save)?;
    Ok(outcome.change("members", json!({"old": old, "new": new})))
}

/// Removes a team.
#[state(needs(API))]
fn absent(
    /// The team.
    name: String,
) -> Result<Outcome> {
    if members_of(&name)?.is_none() {
        return Ok(Outcome::succeeded("There is no such team"));
    }
    let remove = || request("DELETE", &name)?.send()?.ok().map(drop);
    let outcome = Outcome::applying("The team would be removed", "The team is removed", remove)?;
    Ok(outcome.change("removed", name))
}
