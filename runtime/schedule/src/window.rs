//! What holds back a job that is due: `range`, `skip_during_range`, `after` and `until`.

use jiff::civil::DateTime;
use saltern_value::Value;

use crate::moment::Moment;
use crate::{flag, given};

/// Why a job that is due does not run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hold {
    Disabled,
    OutOfRange,
    InSkipRange,
    Skipped,
    TooEarly,
    TooLate,
}

impl Hold {
    /// Salt's `_skip_reason`.
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::OutOfRange => "not_in_range",
            Self::InSkipRange => "in_skip_range",
            Self::Skipped => "skip_explicit",
            Self::TooEarly => "after_not_passed",
            Self::TooLate => "until_passed",
        }
    }
}

/// The times at which a job may run.
pub(crate) struct Window {
    range: Option<Range>,
    skipped: Option<Range>,
    after: Option<Moment>,
    until: Option<Moment>,
}

struct Range {
    start: Moment,
    end: Moment,
    is_inverted: bool,
}

impl Window {
    pub(crate) fn parse(job: &Value) -> Result<Self, String> {
        let moment = |map: &Value, key: &str| {
            let parsed = given(map, key).map(|text| text.to_str().parse::<Moment>());
            parsed
                .transpose()
                .map_err(|error| format!("`{key}`: {error}"))
        };
        let range = |key: &str| {
            let Some(map) = given(job, key).filter(Value::is_true) else {
                return Ok(None);
            };
            let (Some(start), Some(end)) = (moment(&map, "start")?, moment(&map, "end")?) else {
                return Err(format!("`{key}` must be a map of `start` and `end`"));
            };
            let is_inverted = key == "range" && flag(&map, "invert", false);
            Ok(Some(Range {
                start,
                end,
                is_inverted,
            }))
        };
        Ok(Self {
            range: range("range")?,
            skipped: range("skip_during_range")?,
            after: moment(job, "after")?,
            until: moment(job, "until")?,
        })
    }

    /// Each of the four can hold it back, whatever the others say.
    pub(crate) fn hold(&self, now: DateTime) -> Result<Option<Hold>, String> {
        let holds = |range: &Option<Range>| range.as_ref().map(|it| it.holds(now)).transpose();
        let reasons = [
            (
                self.until.is_some_and(|it| it.on(now.date()) <= now),
                Hold::TooLate,
            ),
            (
                self.after.is_some_and(|it| it.on(now.date()) >= now),
                Hold::TooEarly,
            ),
            (holds(&self.range)? == Some(false), Hold::OutOfRange),
            (holds(&self.skipped)? == Some(true), Hold::InSkipRange),
        ];
        Ok(reasons
            .into_iter()
            .find_map(|(applies, hold)| applies.then_some(hold)))
    }
}

impl Range {
    fn holds(&self, now: DateTime) -> Result<bool, String> {
        let (start, end) = (self.start.on(now.date()), self.end.on(now.date()));
        if end <= start {
            return Err(format!(
                "its range ends at {end}, and starts at {start}. For one over midnight, swap the two and use `range` with `invert`"
            ));
        }
        Ok((start..=end).contains(&now) != self.is_inverted)
    }
}
