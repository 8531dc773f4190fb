//! Dates in the machine's time zone.

use saltern_sdk::clock;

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

fn format_stamp(time: i64) -> String {
    let (mut days, seconds) = (time.max(0) / DAY, time.max(0) % DAY);
    let (mut year, mut month) = (1970, 1);
    while days >= month_length(year, month) {
        days -= month_length(year, month);
        (year, month) = (year + month / 12, month % 12 + 1);
    }
    format!(
        "{year}-{month:02}-{:02}-{:02}-{:02}-{:02}",
        days + 1,
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}

fn month_length(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_leap_day_is_counted() {
        assert_eq!(super::format_stamp(1_709_211_900), "2024-02-29-13-05-00");
    }
}
