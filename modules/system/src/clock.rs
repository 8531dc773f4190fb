//! The date and the time.

use saltern_sdk::process::{self, Command};
use saltern_sdk::{Arg, Args, Error, Needs, Result, Value, bail, clock, function, log, needs};
use time::{Date, OffsetDateTime, Time, UtcOffset};

const HWCLOCK: Needs = needs![probe("hwclock", "--test", "--systohc")];
const SET: Needs = needs![
    HWCLOCK,
    change("date", "[-u]", "*"),
    change("hwclock", "--systohc")
];

/// Seconds ahead of UTC, given as `+0530`.
#[derive(Clone, Copy)]
pub struct Offset(i32);

impl Arg for Offset {
    const TYPE: &'static str = "string";

    fn from_value(value: Value) -> Result<Self> {
        let text = String::from_value(value)?;
        let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
        let Some(number) = digits.parse::<u16>().ok().filter(|_| digits.len() == 4) else {
            bail!("Invalid UTC offset: write it as \"'+0530'\", with quotes that YAML sees");
        };
        let seconds = i32::from(number / 100) * 3600 + i32::from(number % 100) * 60;
        Ok(Self(if text.starts_with('-') {
            -seconds
        } else {
            seconds
        }))
    }
}

/// A Unix time, at `offset` or else in the machine's zone.
pub fn local(time: f64, offset: Option<Offset>) -> Result<OffsetDateTime> {
    let offset = offset.map_or_else(|| clock::utc_offset(time), |it| it.0);
    let offset = UtcOffset::from_whole_seconds(offset).map_err(|_| "Invalid UTC offset")?;
    let time = OffsetDateTime::from_unix_timestamp(time as i64).map_err(Error::failed)?;
    time.checked_to_offset(offset)
        .ok_or_else(|| "The time is out of range".into())
}

/// `strftime`, in English.
pub fn format(time: OffsetDateTime, pattern: &str) -> Result<String> {
    let (mut chars, mut text) = (pattern.chars(), String::new());
    let two = |number: u8| format!("{number:02}");
    while let Some(c) = chars.next() {
        if c != '%' {
            text.push(c);
            continue;
        }
        text += &match chars.next().unwrap_or('%') {
            'Y' => format!("{:04}", time.year()),
            'y' => format!("{:02}", time.year() % 100),
            'm' => two(time.month().into()),
            'd' => two(time.day()),
            'e' => format!("{:2}", time.day()),
            'j' => format!("{:03}", time.ordinal()),
            'H' => two(time.hour()),
            'I' => two((time.hour() + 11) % 12 + 1),
            'M' => two(time.minute()),
            'S' => two(time.second()),
            's' => time.unix_timestamp().to_string(),
            'p' => if time.hour() < 12 { "AM" } else { "PM" }.into(),
            'A' => time.weekday().to_string(),
            'a' => time.weekday().to_string()[..3].into(),
            'B' => time.month().to_string(),
            'b' => time.month().to_string()[..3].into(),
            'F' => format(time, "%Y-%m-%d")?,
            'T' | 'X' => format(time, "%H:%M:%S")?,
            'D' | 'x' => format(time, "%m/%d/%y")?,
            'c' => format(time, "%a %b %e %T %Y")?,
            '%' => "%".into(),
            other => bail!("%{other} is not supported in a time's format"),
        };
    }
    Ok(text)
}

#[derive(Args)]
struct Zone {
    /// The offset from UTC, such as `'+0530'`. The default is the machine's zone.
    utc_offset: Option<Offset>,
}

impl Zone {
    fn now(&self, pattern: &str) -> Result<String> {
        format(local(clock::now(), self.utc_offset)?, pattern)
    }
}

/// The time, as `04:05:06 PM`.
#[function]
fn get_system_time(args: Zone) -> Result<String> {
    args.now("%I:%M:%S %p")
}

/// The date, as `Tue 05/12/2015`.
#[function]
fn get_system_date(args: Zone) -> Result<String> {
    args.now("%a %m/%d/%Y")
}

/// The date and time, as `2015-05-12 16:05:06`.
#[function]
fn get_system_date_time(args: Zone) -> Result<String> {
    args.now("%F %T")
}

#[derive(Args, Default)]
struct Moment {
    /// The year.
    years: Option<u32>,
    /// The month, from 1.
    months: Option<u32>,
    /// The day, from 1.
    days: Option<u32>,
    /// The hour, from 0 to 23.
    hours: Option<u32>,
    /// The minute.
    minutes: Option<u32>,
    /// The second.
    seconds: Option<u32>,
    /// The offset from UTC, such as `'+0530'`. The default is the machine's zone.
    utc_offset: Option<Offset>,
}

impl Moment {
    fn complete(&self, now: OffsetDateTime) -> Option<OffsetDateTime> {
        let part = |given: Option<u32>, now: u8| given.map_or(Some(now), |it| it.try_into().ok());
        let year = self
            .years
            .map_or(Some(now.year()), |it| it.try_into().ok())?;
        let month = part(self.months, now.month().into())?.try_into().ok()?;
        let date = Date::from_calendar_date(year, month, part(self.days, now.day())?).ok()?;
        let (hour, minute) = (
            part(self.hours, now.hour())?,
            part(self.minutes, now.minute())?,
        );
        let time = Time::from_hms(hour, minute, part(self.seconds, now.second())?).ok()?;
        let moment = now.replace_date(date).replace_time(time);
        match self.utc_offset {
            Some(_) => moment.checked_to_offset(UtcOffset::UTC),
            None => Some(moment),
        }
    }

    fn set(&self) -> Result<bool> {
        let Some(moment) = self.complete(local(clock::now(), self.utc_offset)?) else {
            bail!("There is no such date or time");
        };
        let date = Command::new("date").args(self.utc_offset.map(|_| "-u"));
        date.arg(format(moment, "%m%d%H%M%Y.%S")?).run()?;
        if has_settable_hwclock()?
            && let Err(error) = Command::new("hwclock").arg("--systohc").run()
        {
            log::warning(&format!(
                "The hardware clock was not set: {}",
                error.message()
            ));
        }
        Ok(true)
    }
}

/// Sets the clock, and the hardware's. What is left out stays as it is.
#[function(needs(SET))]
fn set_system_date_time(args: Moment) -> Result<bool> {
    args.set()
}

fn numbers(text: &str, separators: &[char]) -> Option<Vec<u32>> {
    text.trim()
        .split(separators)
        .map(|it| it.parse().ok())
        .collect()
}

/// Sets the time, and keeps the date.
#[function(needs(SET))]
fn set_system_time(
    /// `'16:05'`, `'16:05:06'` or `'04:05:06 PM'`.
    newtime: String,
    /// The offset from UTC, such as `'+0530'`. The default is the machine's zone.
    utc_offset: Option<Offset>,
) -> Result<bool> {
    let upper = newtime.to_ascii_uppercase();
    let (digits, half) = upper.split_once(' ').unwrap_or((&upper, ""));
    let mut parts = numbers(digits, &[':']).unwrap_or_default();
    if parts.len() == 2 {
        parts.push(0);
    }
    let [hours, minutes, seconds] = match (&parts[..], half) {
        (&[hour, minute, second], "") => [hour, minute, second],
        (&[hour @ 1..=12, minute, second], "AM") => [hour % 12, minute, second],
        (&[hour @ 1..=12, minute, second], "PM") => [hour % 12 + 12, minute, second],
        _ => {
            bail!("Invalid time format: write \"'16:05'\" or \"'04:05:06 PM'\", and not {newtime}")
        }
    }
    .map(Some);
    Moment {
        hours,
        minutes,
        seconds,
        utc_offset,
        ..Moment::default()
    }
    .set()
}

/// Sets the date, and keeps the time.
#[function(needs(SET))]
fn set_system_date(
    /// `2015-05-12`, `05-12-2015` or `05-12-15`, with `-` or `/`.
    newdate: String,
    /// The offset from UTC, such as `'+0530'`. The default is the machine's zone.
    utc_offset: Option<Offset>,
) -> Result<bool> {
    let [years, months, days] = match numbers(&newdate, &['-', '/']).unwrap_or_default()[..] {
        [year @ 1000..=9999, month, day] | [month, day, year @ 1000..=9999] => [year, month, day],
        [month, day, year @ 0..=68] => [year + 2000, month, day],
        [month, day, year @ 69..=99] => [year + 1900, month, day],
        _ => bail!("Invalid date format: write 2015-05-12, and not {newdate}"),
    }
    .map(Some);
    Moment {
        years,
        months,
        days,
        utc_offset,
        ..Moment::default()
    }
    .set()
}

/// Whether the machine has a hardware clock that can be set.
#[function(needs(HWCLOCK))]
fn has_settable_hwclock() -> Result<bool> {
    let test = Command::new("hwclock").args(["--test", "--systohc"]);
    Ok(process::which("hwclock")?.is_some() && test.output()?.success())
}
