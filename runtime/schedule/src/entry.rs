//! One job of a schedule: what it runs, and when.

use std::time::Duration;

use jiff::ZonedDateTime;
use jiff::civil::DateTime;
use saltern_value::{Dict, Value};

use crate::cron::Cron;
use crate::moment::{Day, Moment, parse_exact};
use crate::window::Window;
use crate::{flag, given};

const UNITS: [(&str, f64); 4] = [
    ("seconds", 1.0),
    ("minutes", 60.0),
    ("hours", 3600.0),
    ("days", 86400.0),
];

/// The longest wait that a job can ask for, so that no sum of times overflows.
const LONGEST: f64 = 100.0 * 365.0 * 86400.0;

/// The other keys that a job may have. `run` is Salt's note of its last turn, as is a key that starts with `_`.
#[rustfmt::skip]
const KEYS: [&str; 33] = [
    "after", "args", "cron", "dry_run", "enabled", "fun", "func", "function", "jid_include", "job_args",
    "job_kwargs", "kwargs", "maxrunning", "metadata", "name", "once", "once_fmt", "range", "return_config",
    "return_job", "return_kwargs", "returner", "run", "run_after_skip_range", "run_explicit", "run_on_start",
    "saved", "skip_during_range", "skip_explicit", "skip_function", "splay", "until", "when",
];

/// A scheduled job, as it is understood.
#[non_exhaustive]
pub struct Entry {
    /// The execution function.
    pub function: String,
    /// Its positional arguments.
    pub args: Vec<Value>,
    /// Its named arguments.
    pub kwargs: Dict,
    /// What runs in its place when a range or `schedule.skip_job` holds it back.
    pub skip_function: Option<String>,
    /// How many of it may run at once.
    pub most_running: usize,
    /// Whether the master gets its result.
    pub is_reported: bool,
    /// What goes to the master beside that.
    pub metadata: Option<Dict>,
    /// What it says that has no effect.
    pub warnings: Vec<String>,
    pub(crate) is_enabled: bool,
    pub(crate) is_dry: bool,
    pub(crate) runs_on_start: bool,
    pub(crate) runs_after_skip_range: bool,
    pub(crate) window: Window,
    pub(crate) added_times: Vec<DateTime>,
    pub(crate) skipped_times: Vec<DateTime>,
    /// The least and the most to add to each time.
    splay: (Duration, Duration),
    times: Vec<Time>,
}

enum Time {
    Every(Duration),
    Cron(Cron),
    Once(DateTime),
}

impl Entry {
    /// The error follows "the job will not run: ".
    pub fn parse(job: &Value) -> Result<Self, String> {
        let keys = job.as_dict().ok_or("it is not a map")?.keys();
        let is_known = |key: &str| {
            key.starts_with('_') || KEYS.contains(&key) || UNITS.iter().any(|it| it.0 == key)
        };
        let unknown = keys.filter(|key| !is_known(&key.to_str()));
        let mut warnings =
            Vec::from_iter(unknown.map(|key| format!("`{key}` is no key of a scheduled job")));
        let first = |keys: &[&str]| {
            keys.iter()
                .find_map(|key| given(job, key).filter(Value::is_true))
        };
        let texts = |value: Option<Value>| {
            Vec::from_iter(
                value
                    .iter()
                    .flat_map(Value::one_or_many)
                    .map(|it| it.to_string()),
            )
        };
        let function = first(&["function", "func", "fun"]).unwrap_or_default();
        let kwargs = first(&["kwargs", "job_kwargs"]).map_or(Some(Dict::new()), Value::into_dict);
        let times = times(job, &mut warnings)?;
        let splay = given(job, "splay").unwrap_or_default();
        let seconds = |map, key| duration(map, key, 1.0).map(Option::unwrap_or_default);
        Ok(Self {
            function: function
                .as_str()
                .ok_or("`function` must name one function")?
                .into(),
            args: first(&["args", "job_args"])
                .map(|it| it.one_or_many())
                .unwrap_or_default(),
            kwargs: kwargs.ok_or("`kwargs` must be a map")?,
            skip_function: texts(first(&["skip_function"])).pop(),
            most_running: match flag(job, "jid_include", true) {
                true => number(job, "maxrunning")?.map_or(1, |most| most.max(1.0) as usize),
                false => usize::MAX,
            },
            is_reported: flag(job, "return_job", true),
            metadata: given(job, "metadata").and_then(Value::into_dict),
            is_enabled: flag(job, "enabled", true),
            is_dry: flag(job, "dry_run", false),
            runs_on_start: flag(job, "run_on_start", matches!(times[..], [Time::Every(_)])),
            runs_after_skip_range: flag(job, "run_after_skip_range", false),
            window: Window::parse(job)?,
            added_times: explicit(job, "run_explicit")?,
            skipped_times: explicit(job, "skip_explicit")?,
            splay: match splay.as_dict() {
                Some(_) => (seconds(&splay, "start")?, seconds(&splay, "end")?),
                None => (Duration::ZERO, seconds(job, "splay")?),
            },
            times,
            warnings,
        })
    }

    pub(crate) fn has_interval(&self) -> bool {
        matches!(self.times[..], [Time::Every(_)])
    }

    /// When it is due after `now`, if it ever is.
    pub(crate) fn next(&self, now: &ZonedDateTime) -> Option<ZonedDateTime> {
        let next = |time: &Time| match time {
            Time::Every(period) => now.checked_add(*period).ok(),
            Time::Cron(cron) => cron.next(now),
            Time::Once(time) => {
                (time.to_zoned_datetime(now.time_zone().clone()).ok()).filter(|time| time > now)
            }
        };
        self.times.iter().filter_map(next).min()
    }

    /// `time`, and `chance` of the way through the splay.
    pub(crate) fn splayed(&self, time: &ZonedDateTime, chance: f64) -> Option<ZonedDateTime> {
        let (least, most) = self.splay;
        time.checked_add(least + most.saturating_sub(least).mul_f64(chance))
            .ok()
    }
}

fn number(map: &Value, key: &str) -> Result<Option<f64>, String> {
    let read = |value: Value| match value {
        Value::Bool(flag) => Ok(f64::from(flag)),
        _ => (value
            .to_str()
            .trim()
            .parse()
            .ok()
            .filter(|number| *number >= 0.0))
        .ok_or_else(|| format!("`{key}: {value}` is not a number from 0 up")),
    };
    given(map, key).map(read).transpose()
}

fn duration(map: &Value, key: &str, unit: f64) -> Result<Option<Duration>, String> {
    Ok(number(map, key)?.map(|count| Duration::from_secs_f64((count * unit).min(LONGEST))))
}

/// A job with none is run by `schedule.run_job` alone.
fn times(job: &Value, warnings: &mut Vec<String>) -> Result<Vec<Time>, String> {
    let mut period = None;
    for (key, unit) in UNITS {
        if let Some(part) = duration(job, key, unit)? {
            *period.get_or_insert_default() += part;
        }
    }
    let kinds = ["cron", "once", "when"].map(|key| given(job, key).filter(Value::is_true));
    match (period, &kinds) {
        (None, [None, None, None]) => {
            warnings.push("it has no time, such as `minutes`, `cron`, `when` or `once`".into());
            Ok(Vec::new())
        }
        (Some(period), _) if kinds.iter().flatten().count() < 2 => {
            let ignored = kinds.iter().flatten();
            warnings.extend(ignored.map(|time| format!("its interval overrules the time {time}")));
            Ok(vec![Time::Every(period)])
        }
        (_, [Some(cron), None, None]) => Ok(vec![Time::Cron(cron.to_str().parse()?)]),
        (_, [None, Some(once), None]) => {
            let format = given(job, "once_fmt").map(|format| format.to_str());
            Ok(vec![Time::Once(parse_exact(
                &once.to_str(),
                format.as_deref(),
            )?)])
        }
        (_, [None, None, Some(texts)]) => texts.one_or_many().iter().map(when).collect(),
        _ => Err("give it only one of `cron`, `when` and `once`".into()),
    }
}

fn when(text: &Value) -> Result<Time, String> {
    let Moment { day, time } = text.to_str().parse()?;
    let weekdays = match day {
        Day::Date(date) => return Ok(Time::Once(date.to_datetime(time))),
        Day::Weekly(day) => day.to_sunday_zero_offset().to_string(),
        Day::Any => "*".into(),
    };
    (Cron::weekly(time, &weekdays).map(Time::Cron))
        .ok_or_else(|| format!("`when: {text}` is no time"))
}

/// The times that `schedule.skip_job` and `schedule.postpone_job` have noted.
fn explicit(job: &Value, key: &str) -> Result<Vec<DateTime>, String> {
    let read = |item: Value| {
        let format = given(&item, "time_fmt").map(|format| format.to_str());
        parse_exact(
            &given(&item, "time").unwrap_or(item).to_str(),
            format.as_deref(),
        )
    };
    given(job, key)
        .iter()
        .flat_map(Value::one_or_many)
        .map(read)
        .collect()
}
