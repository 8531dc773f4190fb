//! What the `status` functions say.

use saltern_sdk::{Arg, Error, Map, Result, Value, ValueExt, beacon, clock, json, log, modules};
use time::OffsetDateTime;

const USUAL: [&str; 5] = ["loadavg", "cpustats", "meminfo", "vmstats", "time"];

/// Reports the values of `status` functions at each poll, under the time in UTC as the tag.
#[beacon(needs(
    call("status.*"),
    read("/proc/**"),
    stat("/**"),
    probe("nproc"),
    probe("ps", "-efHww"),
    probe("w", "-fh"),
    probe("who", "-s"),
))]
pub fn status(
    /// By function: the keys of its value to report, or `all`. By default all of loadavg, cpustats,
    /// meminfo, vmstats and time.
    #[arg(rest)]
    mut functions: Map,
) -> Result<Option<Value>> {
    if functions.is_empty() {
        functions.extend(USUAL.map(|name| (name.into(), "all".into())));
    }
    let mut data = Map::new();
    for (function, keys) in functions {
        let value = match modules::call(&format!("status.{function}"), json!({})) {
            Ok(value) => select(value, Vec::from_value(keys)?),
            Err(Error::Failed(cause)) => {
                log::debug(&cause);
                json!({})
            }
            Err(error) => return Err(error),
        };
        data.insert(function, value);
    }
    let now = OffsetDateTime::from_unix_timestamp_nanos((clock::now() * 1e9) as i128);
    let now = now.map_err(Error::failed)?;
    let (hour, minute, second, micro) = now.to_hms_micro();
    let tag = format!(
        "{}T{hour:02}:{minute:02}:{second:02}.{micro:06}",
        now.date()
    );
    Ok(Some(json!({"tag": tag, "data": data})))
}

fn select(value: Value, keys: Vec<String>) -> Value {
    if keys.iter().any(|key| key == "all") {
        return value;
    }
    let mut chosen = Map::new();
    for key in keys {
        let by_index = || value.get(key.parse::<usize>().ok()?);
        match value.get(&key).or_else(by_index) {
            Some(item) => chosen.insert(key, item.clone()),
            None => {
                return format!(
                    "Status beacon is incorrectly configured: {}",
                    json!(key).repr()
                )
                .into();
            }
        };
    }
    chosen.into()
}
