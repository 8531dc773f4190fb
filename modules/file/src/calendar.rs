//! Dates in the machine's time zone.

use saltern_sdk::clock;
use time::UtcDateTime;

/// Seconds in a day.
pub const DAY: i64 = 86_400;

fn local(time: f64) -> i64 {
    time.floor() as i64 + i64::from(clock::utc_offset(time))
}

/// The number of the day that a Unix time falls on.
pub fn day(time: f64) -> i64 {
    local(time).div_euclid(DAY)
}

/// The present, as `2024-02-29-13-05-00`.
pub fn stamp() -> String {
    format_stamp(local(clock::now()))
}

fn format_stamp(seconds: i64) -> String {
    let time = UtcDateTime::from_unix_timestamp(seconds).unwrap_or(UtcDateTime::UNIX_EPOCH);
    let ((year, month, day), (hour, minute, second)) = (time.to_calendar_date(), time.as_hms());
    format!(
        "{year}-{:02}-{day:02}-{hour:02}-{minute:02}-{second:02}",
        u8::from(month)
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_leap_day_is_counted() {
        assert_eq!(super::format_stamp(1_709_211_900), "2024-02-29-13-05-00");
    }
}
