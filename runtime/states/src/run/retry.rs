//! `retry`: running a state again until it has the wanted result.

use std::hash::{BuildHasher, RandomState};
use std::thread;
use std::time::{Duration, Instant};

use saltern_value::Value;

use super::Engine;
use super::outcome::Outcome;
use crate::Observer;
use crate::plan::Chunk;

/// How soon a wait notices that the run is to stop.
const POLL: Duration = Duration::from_millis(50);

/// The settings. Times are in seconds.
#[derive(Clone, Copy)]
pub(super) struct Retry {
    until: bool,
    attempts: u64,
    interval: u64,
    splay: u64,
}

impl Retry {
    /// Those of a state, if it has any.
    pub(super) fn of(chunk: &Chunk) -> Result<Option<Self>, String> {
        chunk.arg("retry").map(Self::parse).transpose()
    }

    fn parse(given: &Value) -> Result<Self, String> {
        let mut retry = Self {
            until: true,
            attempts: 2,
            interval: 30,
            splay: 0,
        };
        match given {
            Value::Bool(true) | Value::None => {}
            Value::Bool(false) => retry.attempts = 0,
            Value::Dict(settings) => {
                for (key, value) in settings.iter() {
                    let count = value.to_str().parse::<u32>().ok();
                    match (key.as_str(), value.as_bool(), count) {
                        (Some("until"), Some(until), _) => retry.until = until,
                        (Some("attempts"), _, Some(count)) => retry.attempts = count.into(),
                        (Some("interval"), _, Some(count)) => retry.interval = count.into(),
                        (Some("splay"), _, Some(count)) => retry.splay = count.into(),
                        _ => {
                            return Err(format!(
                                "Invalid '{key}: {value}' in 'retry': it takes True or False for 'until', \
                             and whole numbers for 'attempts', 'interval' and 'splay'"
                            ));
                        }
                    }
                }
            }
            _ => {
                return Err(
                    "'retry' takes True, or a dict such as {attempts: 3, interval: 10}".into(),
                );
            }
        }
        Ok(retry)
    }

    fn pause(&self) -> Duration {
        let random = RandomState::new().hash_one(());
        Duration::from_secs(self.interval + random % (self.splay + 1))
    }
}

/// Makes attempts as the state's `retry` asks, and returns the last with the comments of all.
pub(super) fn persist(
    retry: Option<Retry>,
    engine: Engine,
    attempt: impl Fn() -> Outcome,
) -> Outcome {
    let mut outcome = attempt();
    let Some(
        retry @ Retry {
            until,
            attempts,
            interval,
            splay,
        },
    ) = retry
    else {
        return outcome;
    };
    let mut history = String::new();
    if engine.options.test {
        outcome.comment += &format!(
            "  The state would be retried every {interval} seconds (with a splay of up to {splay} seconds) \
             a maximum of {attempts} times or until a result of {} is returned",
            Value::from(until)
        );
    } else if engine.rehearsal.is_none() {
        for number in 1..attempts {
            // The policy will say the same next time.
            let is_denied = outcome
                .extra
                .get("outcome")
                .is_some_and(|kind| kind == "denied");
            let pause = retry.pause();
            if outcome.result == Some(until) || is_denied || !wait(pause, engine.observer) {
                break;
            }
            let Outcome {
                result,
                comment,
                started,
                duration,
                calls,
                ..
            } = outcome;
            history += &format!(
                "Attempt {number}: Returned a result of \"{}\", with the following comment: \"{comment}\"\n",
                Value::from(result)
            );
            let next = attempt();
            outcome = Outcome {
                started,
                duration: duration + pause + next.duration,
                calls: calls + 1,
                ..next
            };
        }
    }
    outcome.comment.insert_str(0, &history);
    outcome
}

/// Returns whether the run is to go on.
fn wait(pause: Duration, observer: &dyn Observer) -> bool {
    let clock = Instant::now();
    while !observer.should_stop() {
        match pause.checked_sub(clock.elapsed()) {
            Some(left) if !left.is_zero() => thread::sleep(left.min(POLL)),
            _ => return true,
        }
    }
    false
}
