//! When one job runs.

use jiff::ZonedDateTime;
use saltern_value::{Dict, Value, dict};

use crate::window::Hold;
use crate::{Entry, TIME_FORMAT};

/// The keys that say whether a job runs when it is due, and not when that is.
const NOT_TIMING: [&str; 3] = ["enabled", "run_explicit", "skip_explicit"];

/// What is to run now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Run {
    /// The job's function.
    Job,
    /// Its [`Entry::skip_function`].
    Substitute,
}

/// A job, and its times. Each `chance` is a random number from 0 to 1, for its splay.
pub struct Timer {
    definition: Value,
    entry: Entry,
    /// Its next time, without the splay and with it.
    next: Option<[ZonedDateTime; 2]>,
    last_look: ZonedDateTime,
    last_run: Option<ZonedDateTime>,
    last_hold: Option<Hold>,
    /// Whether it was held back, and runs as soon as it may.
    is_owed: bool,
}

impl Timer {
    /// For a job that the daemon learns of `now`. If it takes the place of an `old` one that differs only in
    /// whether it runs, it keeps that one's times.
    pub fn new(
        definition: Value,
        old: Option<Self>,
        now: &ZonedDateTime,
        chance: f64,
    ) -> Result<Self, String> {
        let entry = Entry::parse(&definition)?;
        let timing = |definition: &Value| -> Dict {
            let keys = definition.as_dict().into_iter().flat_map(Dict::iter);
            keys.filter(|(key, _)| !NOT_TIMING.contains(&&*key.to_str()))
                .collect()
        };
        if let Some(old) = old.filter(|old| timing(&old.definition) == timing(&definition)) {
            return Ok(Self {
                definition,
                entry,
                ..old
            });
        }
        let first = entry
            .runs_on_start
            .then(|| now.clone())
            .or_else(|| entry.next(now));
        Ok(Self {
            next: with_splay(&entry, first, chance),
            definition,
            entry,
            last_look: now.clone(),
            last_run: None,
            last_hold: None,
            is_owed: false,
        })
    }

    /// The job.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Moves on to `now`, and says what is to run. An error costs the job this turn alone.
    pub fn tick(&mut self, now: &ZonedDateTime, chance: f64) -> Result<Option<Run>, String> {
        let entry = &self.entry;
        let since = std::mem::replace(&mut self.last_look, now.clone()).datetime();
        let is_added =
            (entry.added_times.iter()).any(|time| since < *time && *time <= now.datetime());
        let due = self.next.take_if(|[_, splayed]| *splayed <= *now);
        if due.is_some() {
            self.next = with_splay(entry, entry.next(now), chance);
        }
        if !std::mem::take(&mut self.is_owed) && due.is_none() && !is_added {
            return Ok(None);
        }
        let is_skipped = |time: &ZonedDateTime| {
            let mut skipped = entry.skipped_times.iter();
            skipped.any(|it| (0..=1).contains(&it.duration_until(time.datetime()).as_secs()))
        };
        self.last_hold = match entry.is_enabled {
            false => Some(Hold::Disabled),
            true if !is_added && due.iter().flatten().any(is_skipped) => Some(Hold::Skipped),
            true => entry.window.hold(now.datetime())?,
        };
        let run = match self.last_hold {
            None => Run::Job,
            Some(Hold::OutOfRange | Hold::InSkipRange | Hold::Skipped)
                if entry.skip_function.is_some() =>
            {
                Run::Substitute
            }
            Some(hold) => {
                // Or a daily job could miss its range for ever.
                self.is_owed = hold == Hold::OutOfRange && entry.has_interval()
                    || hold == Hold::InSkipRange && entry.runs_after_skip_range;
                return Ok(None);
            }
        };
        if due.is_none() && entry.has_interval() {
            self.next = with_splay(entry, entry.next(now), chance);
        }
        self.last_run = Some(now.clone());
        Ok(Some(run).filter(|_| !entry.is_dry))
    }

    /// Salt's notes on a job. The times are in [`TIME_FORMAT`].
    pub fn status(&self) -> Dict {
        let text = |time: &ZonedDateTime| time.strftime(TIME_FORMAT).to_string();
        let status = dict! { "_next_fire_time" => self.next.as_ref().map(|[_, time]| text(time)) };
        if let Some(time) = &self.last_run {
            status.insert("_last_run", text(time));
        }
        if let Some(hold) = self.last_hold {
            status.update(&dict! { "_skipped" => true, "_skip_reason" => hold.reason() });
        }
        status
    }
}

fn with_splay(
    entry: &Entry,
    time: Option<ZonedDateTime>,
    chance: f64,
) -> Option<[ZonedDateTime; 2]> {
    let splayed = entry.splayed(time.as_ref()?, chance)?;
    Some([time?, splayed])
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use saltern_formats::yaml;

    use super::*;

    /// A Wednesday.
    fn start() -> ZonedDateTime {
        "2030-01-02T10:30:00+00:00[+00:00]".parse().unwrap()
    }

    fn job(keys: &str) -> Value {
        yaml::parse(&format!("{{function: test.ping, {keys}}}")).unwrap()
    }

    fn timer(keys: &str) -> Result<Timer, String> {
        Timer::new(job(keys), None, &start(), 0.0)
    }

    /// The runs of the rest of that day.
    fn runs(mut timer: Timer) -> String {
        let minutes = (0..810).map(|minute| {
            start()
                .checked_add(Duration::from_secs(minute * 60))
                .unwrap()
        });
        let runs = minutes.filter_map(|now| {
            let run = timer.tick(&now, 0.0).unwrap_or(None)?;
            Some(format!(
                "{}{}",
                now.strftime("%R"),
                if run == Run::Job { "" } else { "*" }
            ))
        });
        Vec::from_iter(runs).join(" ")
    }

    #[test]
    fn each_kind_of_time_comes_when_it_says() {
        for (keys, expected) in [
            ("hours: 1", "01-02T10:30:00"),
            (
                "hours: 1, seconds: 5, run_on_start: false",
                "01-02T11:30:05",
            ),
            ("hours: 1, splay: {start: 7, end: 7}", "01-02T10:30:07"),
            (
                "hours: 1, splay: null, run: false, _seconds: 3",
                "01-02T10:30:00",
            ),
            ("cron: '*/15 * * * *'", "01-02T10:45:00"),
            ("cron: '0 3 * * sat,7'", "01-05T03:00:00"),
            ("cron: '0 0 20 * mon'", "01-07T00:00:00"),
            ("cron: '5 1-9/4 1 Mar *'", "03-01T01:05:00"),
            ("cron: '@daily'", "01-03T00:00:00"),
            ("cron: '@midnight'", "01-03T00:00:00"),
            ("cron: '5/20 * * * *'", "01-02T10:45:00"),
            ("cron: '0 0 30 2 *'", "None"),
            ("when: '5:00pm'", "01-02T17:00:00"),
            ("when: [Monday 9 am, 'Friday 17:00:30']", "01-04T17:00:30"),
            ("when: '5pm sun'", "01-06T17:00:00"),
            ("when: '2/3/2030 4:05pm'", "02-03T16:05:00"),
            ("when: 'March 4, 2030 at 9am'", "03-04T09:00:00"),
            ("once: '2030-02-03T04:05:06'", "02-03T04:05:06"),
            ("once: '3.2.2030', once_fmt: '%d.%m.%Y'", "02-03T00:00:00"),
            ("once: '2029-02-03T04:05:06'", "None"),
        ] {
            let next = timer(keys)
                .unwrap()
                .status()
                .get("_next_fire_time")
                .unwrap();
            assert_eq!(
                next.to_str().trim_start_matches("2030-"),
                expected,
                "{keys}"
            );
        }
    }

    #[test]
    fn ranges_and_explicit_times_hold_a_job_back() {
        let noon = "{start: 12pm, end: '3:00pm'}";
        for (keys, expected) in [
            ("hours: 4".into(), "10:30 14:30 18:30 22:30"),
            ("hours: 4, enabled: false".into(), ""),
            ("hours: 4, dry_run: true".into(), ""),
            ("hours: 4, after: 2pm, until: '1/2/2030 7pm'".into(), "14:30 18:30"),
            (format!("days: 1, range: {noon}"), "12:00"),
            (format!("cron: '0 */2 * * *', range: {noon}, after: 1am"), "12:00 14:00"),
            ("hours: 4, range: {start: 1am, end: 7pm, invert: true}".into(), "19:01 23:01"),
            ("hours: 4, range: {start: 7pm, end: 1am}".into(), ""),
            (format!("hours: 4, skip_during_range: {noon}"), "10:30 18:30 22:30"),
            (format!("when: 1pm, skip_during_range: {noon}, run_after_skip_range: true"), "15:01"),
            (format!("when: 1pm, skip_during_range: {noon}, skip_function: test.true"), "13:00*"),
            (
                "when: [1pm, 5pm], skip_explicit: [time: '2030-01-02T13:00:00'], run_explicit: [{time: '02.01.2030 14', time_fmt: '%d.%m.%Y %H'}]".into(),
                "14:00 17:00",
            ),
        ] {
            assert_eq!(runs(timer(&keys).unwrap()), expected, "{keys}");
        }
    }

    #[test]
    fn enabling_a_job_keeps_its_time() {
        let mut old = timer("hours: 8, enabled: false").unwrap();
        assert_eq!(old.tick(&start(), 0.0), Ok(None));
        assert_eq!(
            runs(Timer::new(job("hours: 8"), Some(old), &start(), 0.0).unwrap()),
            "18:30"
        );
    }

    #[test]
    fn what_is_not_understood_does_not_run() {
        for keys in [
            "hours: 1, range: {start: 8am}",
            "hours: 1, until: ''",
            "when: 5pm, cron: '* * * * *'",
            "hours: soon",
            "hours: .nan",
            "cron: '60 * * * *'",
            "cron: '*/0 * * * *'",
            "cron: '* * * *'",
            "when: teatime",
        ] {
            assert!(timer(keys).is_err(), "{keys}");
        }
    }
}
