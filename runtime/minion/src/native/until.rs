//! The `loop` states. They are the host's, so that what they call gets its own grant.

use std::cmp::Ordering;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use saltern_machine::process::interrupted;
use saltern_policy::{Function, FunctionKind};
use saltern_render::Source;
use saltern_sandbox::Outcome;
use saltern_states::{Candidate, Matcher};
use saltern_value::{Dict, Value, dict};

use super::{Args, describe};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::templates::Templates;

const UNTIL: &str = "loop.until";

/// Each signature, and what `sys.state_doc` shows.
const STATES: [(&str, &str); 2] = [
    (
        "until(name, m_args=, m_kwargs=, condition=, period=, timeout=)",
        "Calls the function `name` every `period` seconds (1), until `condition` holds or `timeout` \
         seconds (60) have passed.\n\n\
         The condition is an expression on the function's result `m_ret`. Jinja evaluates it, with \
         Python's `len`, `int`, `float` and `str`.",
    ),
    (
        "until_no_eval(name, expected, compare_operator=, timeout=, period=, init_wait=, args=, kwargs=)",
        "As loop.until, but the result must compare with `expected`.\n\n\
         `compare_operator` is `eq` (the default), `ne`, `lt`, `le`, `gt`, `ge`, `contains`, `is_`, \
         `is_not`, `data.subdict_match`, or an execution function that takes both.",
    ),
];

static DESCRIBED: LazyLock<[Function; 2]> = LazyLock::new(|| {
    STATES.map(|(signature, doc)| describe("loop", FunctionKind::State, signature, doc))
});

/// Python's functions that are filters in Jinja.
const FILTERS: [(&str, &str); 4] = [
    ("len", "length"),
    ("int", "int"),
    ("float", "float"),
    ("str", "string"),
];

/// How soon a wait notices that the job is to end.
const GLANCE: Duration = Duration::from_millis(200);

type Comparison = fn(&Value, &Value) -> Option<bool>;

impl Caller {
    /// The `loop` states, unless the options disable them.
    pub(crate) fn loop_states(&self) -> &'static [Function] {
        match self.registry().is_enabled(FunctionKind::State, "loop") {
            true => &*DESCRIBED,
            false => &[],
        }
    }

    pub(crate) fn run_loop(&self, state: &str, args: &Args, test: bool) -> Result<Outcome> {
        let (result, comment) = match state {
            UNTIL => self.until(args, test)?,
            _ => self.until_no_eval(args, test)?,
        };
        Ok(Outcome {
            result,
            comment,
            ..Outcome::default()
        })
    }

    fn has_function(&self, name: &str) -> bool {
        self.function(FunctionKind::Execution, name).is_some()
    }

    fn until(&self, args: &Args, test: bool) -> Result<(Option<bool>, String)> {
        let name = args.text("name", "");
        if !self.has_function(&name) {
            return Ok((Some(false), format!("Cannot find module {name}")));
        }
        let Some(condition) = args.get("condition") else {
            return Ok((Some(false), "An exit condition must be specified".into()));
        };
        let poll = Poll::new(args, "m_args", "m_kwargs")?;
        let expression = to_jinja(&condition.to_str());
        let template = Source::new(
            "<condition>",
            format!("{{{{ 1 if ({expression}) else 0 }}}}"),
        );
        let renderer = self.job.renderer()?;
        renderer.check(&template)?;
        if test {
            return Ok((None, format!("The execution module {name} will be run")));
        }
        let (is_met, _) = poll.run(self, |result| {
            let templates = Templates::new(self, &*self.job.files);
            let context = templates.context(&self.saltenv, &dict! { "m_ret" => result });
            Ok(renderer.render_text(&template, &context)?.trim() == "1")
        })?;
        let comment = match is_met {
            true => format!("Condition {condition} was met"),
            false => format!("Timed out while waiting for condition {condition}"),
        };
        Ok((Some(is_met), comment))
    }

    fn until_no_eval(&self, args: &Args, test: bool) -> Result<(Option<bool>, String)> {
        let (name, expected) = (args.text("name", ""), args.value("expected"));
        // An earlier state may yet bring the function.
        if test {
            let comment = format!("Would have waited for \"{name}\" to produce \"{expected}\".");
            return Ok((None, comment));
        }
        if !self.has_function(&name) {
            return Ok((
                Some(false),
                format!("Module.function \"{name}\" is unavailable."),
            ));
        }
        let poll = Poll::new(args, "args", "kwargs")?;
        let operator = args.text("compare_operator", "eq");
        let comparison = comparison(&operator);
        if comparison.is_none() && !self.has_function(&operator) {
            return Ok((
                Some(false),
                format!("Invalid operator \"{operator}\" supplied."),
            ));
        }
        self.pause(seconds(args, "init_wait", 0.0)?)?;
        let (is_met, attempts) = poll.run(self, |result| match comparison {
            Some(compare) => compare(&result, &expected).ok_or_else(|| {
                let (result, expected) = (result.type_name(), expected.type_name());
                Error::Failed(format!(
                    "'{operator}' cannot compare a {result} with a {expected}"
                ))
            }),
            None => {
                let pair = [result, expected.clone()];
                Ok(self
                    .aside()
                    .execute(&operator, &pair, &Dict::new())?
                    .is_true())
            }
        })?;
        let comment = match is_met {
            true => format!("Call provided the expected results in {attempts} attempts"),
            false => format!("Call did not produce the expected result after {attempts} attempts"),
        };
        Ok((Some(is_met), comment))
    }

    fn pause(&self, time: Duration) -> Result<()> {
        if !time.is_zero() {
            self.call.may_wait()?;
        }
        let start = Instant::now();
        loop {
            self.check_budget().map_err(Error::failed)?;
            match time.checked_sub(start.elapsed()) {
                _ if interrupted() => return Err(Error::Failed("The job was ended".into())),
                Some(left) => std::thread::sleep(left.min(GLANCE)),
                None => return Ok(()),
            }
        }
    }
}

/// A call, and how often and how long to make it.
struct Poll {
    function: Value,
    args: Vec<Value>,
    kwargs: Dict,
    period: Duration,
    timeout: Duration,
}

impl Poll {
    fn new(args: &Args, positional: &str, named: &str) -> Result<Self> {
        Ok(Self {
            function: args.value("name"),
            args: args.items(positional),
            kwargs: args.dict(named)?.unwrap_or_default(),
            period: seconds(args, "period", 1.0)?,
            timeout: seconds(args, "timeout", 60.0)?,
        })
    }

    /// Whether a result was accepted in time, and how many there were.
    fn run(&self, caller: &Caller, accepts: impl Fn(Value) -> Result<bool>) -> Result<(bool, u64)> {
        let (start, function, mut attempts) = (Instant::now(), self.function.to_str(), 0);
        while start.elapsed() < self.timeout {
            attempts += 1;
            if accepts(
                caller
                    .aside()
                    .execute(&function, &self.args, &self.kwargs)?,
            )? {
                return Ok((true, attempts));
            }
            caller.pause(
                self.period
                    .min(self.timeout.saturating_sub(start.elapsed())),
            )?;
        }
        Ok((false, attempts))
    }
}

fn seconds(args: &Args, name: &str, default: f64) -> Result<Duration> {
    let given = args.get(name).map_or(Some(default), |it| it.as_float());
    let time = given.and_then(|it| Duration::try_from_secs_f64(it).ok());
    time.ok_or_else(|| {
        let name = name[..1].to_uppercase() + &name[1..];
        Error::Arguments(format!("{name} must be specified as a float in seconds"))
    })
}

/// One of Python's operators. It gives `None` where Python raises an error.
fn comparison(name: &str) -> Option<Comparison> {
    Some(match name.trim_matches('_') {
        "eq" => |one, other| Some(one == other),
        "ne" => |one, other| Some(one != other),
        "is" => |one, other| Some(one == other && one.type_name() == other.type_name()),
        "is_not" => |one, other| Some(one != other || one.type_name() != other.type_name()),
        "lt" => |one, other| one.compare(other).map(Ordering::is_lt),
        "le" => |one, other| one.compare(other).map(Ordering::is_le),
        "gt" => |one, other| one.compare(other).map(Ordering::is_gt),
        "ge" => |one, other| one.compare(other).map(Ordering::is_ge),
        "contains" => |whole, part| match whole {
            Value::Str(text) => Some(text.contains(part.as_str()?)),
            Value::Dict(map) => Some(map.contains(part)),
            list => Some(list.items()?.contains(part)),
        },
        "data.subdict_match" => |data, expression| {
            let target = format!("result:{expression}").into();
            Matcher::Pillar.matches(&target, ":", &Subject(data)).ok()
        },
        _ => return None,
    })
}

/// A result in the place of a minion's pillar, so that a target's `key:glob` can match it.
struct Subject<'a>(&'a Value);

impl Candidate for Subject<'_> {
    fn id(&self) -> &str {
        ""
    }

    fn grains(&self, _: &str) -> Dict {
        Dict::new()
    }

    fn pillar(&self) -> Dict {
        dict! { "result" => self.0 }
    }

    fn nodegroups(&self) -> Dict {
        Dict::new()
    }
}

/// A Python expression in Jinja's words, where those differ: `len(x)` and `is None`.
fn to_jinja(python: &str) -> String {
    let (mut jinja, mut closers, mut rest) = (String::new(), Vec::new(), python.trim());
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(token_length(rest, first));
        rest = after;
        match (
            token,
            FILTERS.iter().find(|(function, _)| *function == token),
        ) {
            (_, Some((_, filter))) if rest.starts_with('(') && !jinja.ends_with(['.', '|']) => {
                rest = &rest[1..];
                jinja += "((";
                closers.push(format!(")|{filter})"));
            }
            ("(", _) => {
                jinja += token;
                closers.push(")".into());
            }
            (")", _) => jinja += &closers.pop().unwrap_or_else(|| token.into()),
            ("None" | "True" | "False", _) => jinja += &token.to_lowercase(),
            _ => jinja += token,
        }
    }
    jinja
}

/// The length of the string, word or character that `text` begins with.
fn token_length(text: &str, first: char) -> usize {
    let in_word = |it: char| it.is_alphanumeric() || it == '_';
    let mut is_escaped = false;
    let closes = |it: char| {
        let closes = it == first && !is_escaped;
        is_escaped = it == '\\' && !is_escaped;
        closes
    };
    let end = match first {
        '\'' | '"' => text[1..].find(closes).map(|at| at + 2),
        _ if in_word(first) => text.find(|it| !in_word(it)),
        _ => Some(first.len_utf8()),
    };
    end.unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_outside_strings_is_reworded() {
        assert_eq!(
            to_jinja(r"len(x.get('len(\' None')) > 0 and (y is not None)"),
            r"((x.get('len(\' None'))|length) > 0 and (y is not none)"
        );
    }
}
