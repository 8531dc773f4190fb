//! How full the disks and the memory are, and how busy the processors.

use saltern_sdk::regex::Regex;
use saltern_sdk::{Arg, Error, Map, Result, ResultExt, Value, ValueExt};
use saltern_sdk::{bail, beacon, file, json, log, path, run};

const PERIODS: [&str; 3] = ["1m", "5m", "15m"];

/// Reports each mount that is at least as full as its limit.
#[beacon(needs(read("/proc/*/mounts"), stat("/**")))]
pub fn diskusage(
    /// Percentages, by a regular expression for the whole of a mount point.
    #[arg(rest)]
    mounts: Map,
) -> Result<Vec<Value>> {
    let table = file::read("/proc/self/mounts")?.unwrap_or_default();
    let mut points = Vec::new();
    for line in path::from_bytes(&table).lines() {
        let point = line.split(' ').nth(1).unwrap_or_default();
        let escapes = [
            ("\\040", " "),
            ("\\011", "\t"),
            ("\\012", "\n"),
            ("\\134", "\\"),
        ];
        let point = (escapes.iter()).fold(point.to_owned(), |point, (code, plain)| {
            point.replace(code, plain)
        });
        if !points.contains(&point) {
            points.push(point);
        }
    }
    let mut events = Vec::new();
    for (pattern, limit) in mounts {
        let limit = percentage(&limit).context(&pattern)?;
        let pattern = Regex::new(&format!("^(?:{pattern})$"))?;
        for point in &points {
            if !pattern.is_match(point)? {
                continue;
            }
            match file::statvfs(point) {
                Ok(space) => {
                    let used = space.blocks.saturating_sub(space.bfree) as f64;
                    let usage = share(used, used + space.bavail as f64);
                    if usage >= limit {
                        events.push(json!({"diskusage": usage, "mount": point}));
                    }
                }
                Err(denial @ Error::Denied(_)) => return Err(denial),
                Err(error) => log::warning(error.message()),
            }
        }
    }
    Ok(events)
}

/// Reports when at least so much of the memory is in use.
#[beacon(needs(read("/proc/meminfo")))]
pub fn memusage(
    /// The limit, such as `63%`.
    percent: String,
) -> Result<Option<Value>> {
    let limit = percentage(&percent.into())?;
    let text = file::read_text("/proc/meminfo")?.unwrap_or_default();
    let size = |name: &str| {
        let rest = text.lines().find_map(|line| line.strip_prefix(name));
        let size = rest.and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok());
        size.ok_or_else(|| Error::failed(format!("/proc/meminfo has no line {name}")))
    };
    let total = size("MemTotal:")?;
    let usage = share(total - size("MemAvailable:")?, total);
    Ok((usage >= limit).then(|| json!({"memusage": usage})))
}

/// Reports the load averages when one is outside its bounds.
#[beacon(needs(read("/proc/loadavg")))]
pub fn load(
    /// The least and the most for any of `1m`, `5m` and `15m`.
    averages: Map,
    /// Report only when an average leaves its bounds.
    onchangeonly: bool,
    /// With `onchangeonly`, report one that is outside them at first.
    #[arg(default = true)]
    emitatstartup: bool,
) -> Result<Option<Map>> {
    if !PERIODS.iter().any(|period| averages.contains_key(*period)) {
        bail!("Averages configuration for load beacon must contain 1m, 5m or 15m items.");
    }
    let text = file::read_text("/proc/loadavg")?.unwrap_or_default();
    let loads = text.split(' ').filter_map(|word| word.parse::<f64>().ok());
    let (mut event, mut is_news) = (Map::new(), false);
    for (period, load) in PERIODS.into_iter().zip(loads) {
        event.insert(period.into(), load.into());
        let Some(bounds) = averages.get(period) else {
            continue;
        };
        let [least, most] = Vec::<f64>::from_value(bounds.clone()).context(period)?[..] else {
            bail!(
                "Configuration for load beacon: 1m, 5m and 15m items must be a list of two items."
            );
        };
        let side = i8::from(load > most) - i8::from(load < least);
        let has_moved = run::get::<i8>(period)?.map_or(emitatstartup, |last| last != side);
        is_news |= side != 0 && (has_moved || !onchangeonly);
        run::set(period, side)?;
    }
    Ok(is_news.then_some(event))
}

fn percentage(value: &Value) -> Result<f64> {
    f64::from_value(value.to_text().replace('%', "").into())
}

/// In percent, to one decimal.
fn share(part: f64, whole: f64) -> f64 {
    match whole > 0.0 {
        true => (part / whole * 1000.0).round() / 10.0,
        false => 0.0,
    }
}
