//! A job's result, in the form of Salt's `_return`.

use saltern_formats::msgpack;
use saltern_minion::{Error, PrivateKeys, Request, Return, Secrets};
use saltern_value::{Dict, Value, dict};

use crate::options::Options;

/// The `jid` of a job that the master did not publish, and is to give an id of its own.
pub(crate) const UNASKED: &str = "req";

/// Salt's `retcode` for a function that does not exist.
const UNAVAILABLE: i32 = 254;

/// Salt's `retcode` for a run in which a state failed.
const STATE_FAILURE: i32 = 2;

/// How one function ended: its `return`, `retcode`, `success` and `out`.
pub(crate) fn outcome(request: &Request, outcome: &Result<Return, Error>) -> Dict {
    let function = &request.function;
    match outcome {
        Ok(returned) => {
            if let Err(error) = msgpack::encode(&returned.value) {
                return failure(&format!("The value of {function} cannot be sent: {error}"));
            }
            let outcome = ended(returned.value.clone(), returned.status());
            if let Some(name) = saltern_minion::outputter(function) {
                outcome.insert("out", name);
            }
            outcome
        }
        Err(Error::Unavailable(message)) => ended(message.into(), UNAVAILABLE),
        Err(Error::Arguments(message)) => failure(&format!(
            "Passed invalid arguments to {function}: {message}"
        )),
        Err(error) => failure(&error.to_string()),
    }
}

/// The outcome of a job that gave no value.
pub(crate) fn failure(message: &str) -> Dict {
    let outcome = ended(format!("ERROR: {message}").into(), 1);
    outcome.insert("out", "nested");
    outcome
}

/// The outcome of a job that a limit has stopped. A state run keeps its results, and gains one that says `why`.
pub(crate) fn stopped(so_far: &Dict, why: &str) -> Dict {
    let is_state_run = so_far.get("out") == Some("highstate".into());
    let results = so_far.get("return").and_then(Value::into_dict);
    let Some(results) = results.filter(|_| is_state_run).map(|it| it.copy()) else {
        return failure(why);
    };
    let result = dict! {
        "__id__" => "limits",
        "__run_num__" => results.len(),
        "name" => "limits",
        "result" => false,
        "changes" => Dict::new(),
        "comment" => why,
    };
    results.insert("job_|-limits_|-limits_|-stopped", result);
    let outcome = ended(results.into(), STATE_FAILURE);
    outcome.insert("out", "highstate");
    outcome
}

pub(crate) fn ended(value: Value, retcode: i32) -> Dict {
    dict! { "return" => value, "retcode" => retcode, "success" => retcode == 0 }
}

/// What to send the master about `job`.
pub(crate) fn to(job: &Value, outcome: &Dict) -> Dict {
    let answer = outcome.copy();
    answer.insert("fun_args", job.value("arg"));
    for key in ["jid", "fun", "user", "metadata", "master_id", "schedule"] {
        if let Some(value) = job.get(key) {
            answer.insert(key, value);
        }
    }
    // Every publication has a target.
    if job.get("tgt").is_none() {
        answer.insert("jid", UNASKED);
    }
    answer
}

/// The same, without the `secrets` in what it repeats of the job.
pub(crate) fn masked(job: &Value, outcome: &Dict, secrets: &Secrets) -> Dict {
    let answer = to(job, outcome);
    for key in ["fun_args", "metadata"] {
        if let Some(value) = answer.get(key) {
            answer.insert(key, secrets.mask_value(&value, PrivateKeys::Masked));
        }
    }
    answer
}
