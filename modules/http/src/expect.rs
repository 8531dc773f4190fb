//! The states, which judge an answer, and waiting for the right one.

use saltern_sdk::regex::Regex;
use saltern_sdk::{Arg, Args, Error, Map, Needs, Outcome, Result, Status, Value, ValueExt};
use saltern_sdk::{bail, choice, clock, context, function, json, needs, state};

use crate::{Query, query};

const CERTIFICATES: Needs = needs![read("{ca_bundle}", "{cert[]}"), use_key("{cert[]}")];
const ASKS: Needs = needs![send("{name}"), source("{test_url}"), CERTIFICATES];

#[derive(Args)]
struct Request {
    /// The seconds between two tries.
    #[arg(default = 1)]
    request_interval: f64,
    /// Any other argument of the function `http.query`.
    #[arg(rest)]
    kwargs: Map,
}

impl Request {
    fn send(&self, url: &str, overrides: Value) -> Result<Value> {
        let mut arguments = self.kwargs.clone();
        arguments.retain(|name, _| !name.starts_with("__"));
        arguments.insert("url".into(), url.into());
        arguments.extend(Map::from_value(overrides)?);
        let known = Query::take(&mut arguments)?;
        if let Some(name) = arguments.keys().next() {
            bail!("'{name}' is an invalid keyword argument for 'http.query'.");
        }
        query(known)
    }

    /// The first result that `is_good`, or the last one after so many seconds. A server that is
    /// starting may answer with what cannot be decoded, so only a denial ends it sooner.
    fn persist<T>(
        &self,
        seconds: f64,
        attempt: impl Fn() -> Result<T>,
        is_good: impl Fn(&T) -> bool,
    ) -> Result<T> {
        // A mistake in the arguments is not worth the wait.
        self.send("", json!({"test": true}))?;
        let deadline = clock::now() + seconds;
        loop {
            let result = attempt();
            let is_final = matches!(result, Err(Error::Denied(_))) || clock::now() > deadline;
            if is_final || result.as_ref().is_ok_and(&is_good) {
                return result;
            }
            clock::sleep(self.request_interval);
        }
    }

    fn wait(&self, url: &str, overrides: &Value, seconds: f64) -> Result<Value> {
        let attempt = || self.send(url, overrides.clone());
        self.persist(seconds, attempt, |answer| answer.get("error").is_none())
    }
}

/// Makes a request until it succeeds, and gives the last answer.
#[function(needs(send("{url}"), CERTIFICATES))]
fn wait_for_successful_query(
    /// Where to send it.
    url: String,
    /// The seconds after which to give up.
    #[arg(default = 300)]
    wait_for: f64,
    #[arg(flatten)] request: Request,
) -> Result<Value> {
    request.wait(&url, &Value::Null, wait_for)
}

choice! {
    enum Matching { Text = "string", Pattern = "pcre", List = "list" }
}

#[derive(Args)]
struct Expectation {
    /// The URL.
    name: String,
    /// What the body must hold.
    #[arg(name = "match")]
    body: Option<String>,
    /// `pcre` if that is a regular expression.
    #[arg(default = "string")]
    match_type: Matching,
    /// The status that the answer must have.
    status: Option<Value>,
    /// `pcre` if that is a regular expression, or `list` for any of several.
    #[arg(default = "string")]
    status_type: Matching,
    /// Where to send the request in a dry run, which otherwise makes none.
    test_url: Option<String>,
}

impl Expectation {
    fn check(&self) -> Result<()> {
        if self.body.is_none() && self.status.is_none() {
            bail!(" Either match text (match) or a status code (status) is required.");
        }
        Ok(())
    }

    /// Makes the request, for up to `seconds` if it fails, and judges the answer.
    fn ask(&self, request: &Request, seconds: Option<f64>) -> Result<Outcome> {
        let mut overrides = json!({"text": true, "status": true});
        if context::is_test() {
            overrides["test"] = self.test_url.is_none().into();
        }
        let test_url = self.test_url.as_ref().filter(|_| context::is_test());
        let url = test_url.unwrap_or(&self.name);
        let answer = match seconds.filter(|&it| it > 0.0 && !context::is_test()) {
            Some(seconds) => request.wait(url, &overrides, seconds)?,
            None => request.send(url, overrides)?,
        };
        let field = |name| answer.get(name).map(Value::to_text).unwrap_or_default();
        let verdicts = [
            self.judge_body(&field("text"))?,
            self.judge_status(&field("status"))?,
        ];
        let (found, sentences): (Vec<_>, Vec<_>) = verdicts.into_iter().flatten().unzip();
        let comment = sentences.join(" ");
        let mut outcome = match test_url {
            Some(url) => Outcome::pending(format!("{comment} (TEST MODE, TEST URL WAS: {url})")),
            None if context::is_test() => Outcome::pending(comment + " (TEST MODE)"),
            None if found.contains(&false) => Outcome::failed(comment),
            None => Outcome::succeeded(comment),
        };
        if answer.get("status").is_none() && answer.get("error").is_some() {
            outcome.comment += &format!(" {}", field("error"));
        }
        outcome.extra.insert("data".into(), answer);
        Ok(outcome)
    }

    fn judge_body(&self, body: &str) -> Result<Option<(bool, String)>> {
        let Some(wanted) = &self.body else {
            return Ok(None);
        };
        let (found, kind) = match self.match_type {
            Matching::Pattern => (Regex::new(wanted)?.is_match(body)?, "pattern"),
            _ => (body.contains(wanted), "text"),
        };
        Ok(Some(verdict(found, format!("Match {kind} \"{wanted}\""))))
    }

    fn judge_status(&self, status: &str) -> Result<Option<(bool, String)>> {
        let Some(wanted) = &self.status else {
            return Ok(None);
        };
        let text = wanted.to_text();
        Ok(Some(match wanted {
            Value::Array(any) if any.iter().any(|it| it.to_text() == status) => {
                verdict(true, format!("Status {status}"))
            }
            Value::Array(_) => (false, format!("Statuses {text} were not found.")),
            _ if self.status_type == Matching::Pattern => verdict(
                Regex::new(&text)?.is_match(status)?,
                format!("Status pattern \"{text}\""),
            ),
            _ => verdict(text == status, format!("Status {text}")),
        }))
    }
}

fn verdict(found: bool, subject: String) -> (bool, String) {
    (
        found,
        subject
            + if found {
                " was found."
            } else {
                " was not found."
            },
    )
}

/// Makes a request, and fails unless the answer is as expected.
#[state(name = "query", needs(ASKS))]
fn query_state(
    #[arg(flatten)] expectation: Expectation,
    /// The seconds for which to repeat a request that gives an error.
    wait_for: Option<f64>,
    #[arg(flatten)] request: Request,
) -> Result<Outcome> {
    expectation.check()?;
    expectation.ask(&request, wait_for)
}

/// Repeats a request until the answer is as expected. A dry run does not wait.
#[state(name = "wait_for_successful_query", needs(ASKS))]
fn wait_state(
    #[arg(flatten)] expectation: Expectation,
    /// The seconds after which to give up.
    #[arg(default = 300)]
    wait_for: f64,
    #[arg(flatten)] request: Request,
) -> Result<Outcome> {
    expectation.check()?;
    let attempt = || expectation.ask(&request, None);
    request.persist(wait_for, attempt, |it| it.status != Status::Failed)
}
