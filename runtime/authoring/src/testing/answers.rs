//! A case's canned answers, for requests and programs.
//!
//! They are a story. Each change must be the next one in it. What only asks gets the latest answer that
//! comes before the next change, so a state sees the server as it was, and then as it has left it.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail, ensure};
use saltern_formats::json;
use saltern_machine::net::Response;
use saltern_machine::process::Output;
use saltern_machine::{Error, StandIn};
use saltern_value::Value;
use serde::Deserialize;

/// One answer, as a case writes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Answer {
    request: Option<String>,
    probe: Option<String>,
    change: Option<String>,
    sent: Option<Value>,
    sent_headers: BTreeMap<String, String>,
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    body: Option<Value>,
    code: Option<u8>,
    stdout: Option<String>,
    stderr: Option<String>,
}

impl Answer {
    /// Refuses one that makes no sense.
    pub(super) fn check(&self) -> Result<()> {
        let is_for_server = self.status.is_some()
            || self.body.is_some()
            || !self.headers.is_empty()
            || !self.sent_headers.is_empty();
        let is_for_program = self.code.is_some() || self.stdout.is_some() || self.stderr.is_some();
        match (&self.request, &self.probe, &self.change) {
            (Some(line), None, None) => {
                ensure!(
                    line.contains(" http"),
                    "request must be a method and a URL, not {line:?}"
                );
                ensure!(!is_for_program, "code, stdout and stderr are for a program");
            }
            (None, Some(_), None) | (None, None, Some(_)) => {
                ensure!(
                    !is_for_server,
                    "status, headers, body and sent_headers are for a request"
                );
            }
            _ => bail!("an answer has one of request, probe and change"),
        }
        Ok(())
    }

    fn line(&self) -> &str {
        let line = (self.request.as_ref())
            .or(self.probe.as_ref())
            .or(self.change.as_ref());
        line.map_or("", String::as_str)
    }

    fn is_change(&self) -> bool {
        let asks = ["GET ", "HEAD ", "OPTIONS "]
            .iter()
            .any(|it| self.line().starts_with(it));
        self.change.is_some() || self.request.is_some() && !asks
    }

    /// A text must be sent as it is, and any other value as JSON.
    fn check_sent(&self, bytes: Option<&[u8]>) -> Result<(), String> {
        let text = String::from_utf8_lossy(bytes.unwrap_or_default());
        match &self.sent {
            Some(Value::Str(wanted)) if **wanted == *text => Ok(()),
            Some(wanted) if json::parse(&text).ok().as_ref() != Some(wanted) => Err(format!(
                "{} was sent {text:?}, and not {wanted}",
                self.line()
            )),
            _ => Ok(()),
        }
    }

    fn response(&self, headers: &[(String, String)]) -> Result<Response, String> {
        for (name, wanted) in &self.sent_headers {
            let is_it =
                |(own, value): &(String, String)| own.eq_ignore_ascii_case(name) && value == wanted;
            if !headers.iter().any(is_it) {
                return Err(format!("{} lacks the header {name}: {wanted}", self.line()));
            }
        }
        let named = self
            .headers
            .iter()
            .map(|(name, value)| (name.to_lowercase(), value.clone().into()));
        let mut headers: Vec<_> = named.collect();
        let body = match &self.body {
            None => String::new(),
            Some(Value::Str(text)) => text.to_string(),
            Some(data) => {
                headers.push(("content-type".into(), "application/json".into()));
                serde_json::to_string(data).map_err(|error| error.to_string())?
            }
        };
        let status = self.status.unwrap_or(200);
        Ok(Response {
            status: (status.try_into()).map_err(|_| format!("{status} is no status"))?,
            headers,
            body: Box::new(Cursor::new(body)),
        })
    }
}

/// The answers of one case, and how far it has come.
#[derive(Debug)]
pub(super) struct Story {
    answers: Vec<Answer>,
    progress: Mutex<Progress>,
}

#[derive(Debug)]
struct Progress {
    is_used: Vec<bool>,
    /// The first thing that went against the story. The module may have swallowed its error.
    fault: Option<String>,
}

impl Story {
    pub(super) fn new(answers: &[Answer]) -> Self {
        let is_used = vec![false; answers.len()];
        Self {
            answers: answers.to_vec(),
            progress: Mutex::new(Progress {
                is_used,
                fault: None,
            }),
        }
    }

    /// Fails if something was asked that has no answer, or not as the case says.
    pub(super) fn check_asked(&self) -> Result<()> {
        self.progress()
            .fault
            .as_ref()
            .map_or(Ok(()), |fault| bail!("{fault}"))
    }

    /// Fails if an answer was never asked for.
    pub(super) fn check_finished(&self) -> Result<()> {
        match self.progress().is_used.iter().position(|is_used| !is_used) {
            Some(at) => bail!(
                "nothing asked for the answer to {}",
                self.answers[at].line()
            ),
            None => Ok(()),
        }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The answer that `line` gets now.
    fn next(&self, line: &str) -> Result<&Answer, String> {
        let is_used = &mut self.progress().is_used;
        let is_due = |at: &usize| self.answers[*at].is_change() && !is_used[*at];
        let due = (0..self.answers.len()).find(is_due);
        let asks =
            (0..due.unwrap_or(self.answers.len())).filter(|at| !self.answers[*at].is_change());
        let found = asks.chain(due).rfind(|at| self.answers[*at].line() == line);
        let at = found.ok_or_else(|| match due.map(|at| self.answers[at].line()) {
            Some(next) => format!("the case has no answer to {line} before {next}"),
            None => format!("the case has no answer to {line}. Add one under answers"),
        })?;
        is_used[at] = true;
        Ok(&self.answers[at])
    }

    fn noted<T>(&self, result: Result<T, String>) -> Result<T, Error> {
        result.map_err(|fault| Error::failed(self.progress().fault.get_or_insert(fault).clone()))
    }
}

impl StandIn for Story {
    fn answer(
        &self,
        method: &str,
        url: &str,
        headers: &[(String, String)],
        body: Option<&[u8]>,
    ) -> Result<Response, Error> {
        let answer = self.next(&format!("{method} {url}"));
        self.noted(answer.and_then(|it| it.check_sent(body).and_then(|()| it.response(headers))))
    }

    fn run(&self, line: &str, stdin: Option<&[u8]>) -> Option<Result<Output, Error>> {
        let output = |answer: &Answer| {
            answer.check_sent(stdin)?;
            let [stdout, stderr] =
                [&answer.stdout, &answer.stderr].map(|it| it.clone().unwrap_or_default());
            Ok(Output::canned(
                answer.code.unwrap_or(0),
                stdout.into(),
                stderr.into(),
            ))
        };
        let program = line.split(' ').next()?;
        (self.has_program(program)).then(|| self.noted(self.next(line).and_then(output)))
    }

    fn has_program(&self, name: &str) -> bool {
        let programs = self.answers.iter().filter(|it| it.request.is_none());
        programs
            .map(Answer::line)
            .any(|line| line.split(' ').next() == Some(name))
    }
}
