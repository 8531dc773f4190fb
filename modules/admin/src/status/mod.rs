//! `status`: how the machine is doing.

pub mod counters;
pub mod master;
pub mod processes;
pub mod states;

use saltern_sdk::process::which;
use saltern_sdk::regex::glob_matches;
use saltern_sdk::{Error, Map, Needs, Result, Value, clock, file, function, json, log, needs};
use time::UtcDateTime;

use crate::{kernel_table, rows, tool};

const UPTIME: Needs = needs![read("/proc/uptime"), probe("who", "-s")];

/// A mount point may be anywhere.
const MOUNTS: Needs = needs![read("/proc/mounts"), stat("/**")];

const DAY: i64 = 24 * 3600;

/// How long the machine has been up, and how many users are logged in.
#[function(name = "status.uptime", needs(UPTIME))]
fn uptime() -> Result<Value> {
    let table = kernel_table("/proc/uptime")?;
    let seconds = table.split('.').next().and_then(|it| it.parse().ok());
    let seconds: i64 = seconds.ok_or("File /proc/uptime was not found.")?;
    let boot = clock::now() - seconds as f64;
    let mut uptime = json!({
        "seconds": seconds,
        "since_iso": iso_time(boot),
        "since_t": boot as i64,
        "days": seconds / DAY,
        "time": format!("{}:{}", seconds % DAY / 3600, seconds % 3600 / 60),
    });
    if which("who")?.is_some() {
        let sessions = tool("who").arg("-s").output()?.stdout_text();
        uptime["users"] = sessions.lines().count().into();
    }
    Ok(uptime)
}

/// A Unix time in UTC, as Python's `isoformat` writes it.
fn iso_time(time: f64) -> String {
    let (seconds, micros) = (time as i64, (time.fract() * 1e6) as u32);
    let time = UtcDateTime::from_unix_timestamp(seconds).unwrap_or(UtcDateTime::UNIX_EPOCH);
    let (date, (hour, minute, second)) = (time.date(), time.as_hms());
    format!("{date}T{hour:02}:{minute:02}:{second:02}.{micros:06}")
}

/// The bytes that a user could still write on a path's file system, and its size. Needs `stat`.
pub fn room(path: &str) -> Result<(u64, u64)> {
    let found = file::statvfs(path)?;
    let bytes = |blocks: u64| blocks.saturating_mul(found.frsize);
    Ok((bytes(found.bavail), bytes(found.blocks)))
}

/// The free and total bytes of file systems, by path.
#[function(name = "status.diskusage", needs(MOUNTS))]
fn diskusage(
    /// Paths, and globs for types of file system. By default, all that are mounted.
    #[arg(variadic, name = "args")]
    wanted: Vec<String>,
) -> Result<Map> {
    let is_all = wanted.is_empty();
    let (mut paths, types): (Vec<_>, Vec<_>) =
        wanted.into_iter().partition(|it| it.starts_with('/'));
    if is_all || !types.is_empty() {
        for mount in rows(&kernel_table("/proc/mounts")?) {
            if let [_, path, kind, ..] = mount[..]
                && (is_all || types.iter().any(|glob| glob_matches(glob, kind)))
            {
                paths.push(unescape(path));
            }
        }
    }
    let mut usage = Map::new();
    for path in paths {
        if file::look(&path, true)?.is_none() {
            continue;
        }
        let (available, total) = match room(&path) {
            Err(Error::Failed(cause)) => {
                log::warning(&cause);
                (None, None)
            }
            room => Some(room?).unzip(),
        };
        usage.insert(path, json!({"available": available, "total": total}));
    }
    Ok(usage)
}

/// A path as the kernel's table of mounts writes it.
fn unescape(path: &str) -> String {
    let escapes = [
        (r"\040", " "),
        (r"\011", "\t"),
        (r"\012", "\n"),
        (r"\134", r"\"),
    ];
    let replace = |path: String, (escape, plain)| path.replace(escape, plain);
    escapes.into_iter().fold(path.to_owned(), replace)
}

/// What most of the other functions give, by their names.
#[function(
    name = "status.all_status",
    needs(
        UPTIME,
        MOUNTS,
        processes::W,
        read("/proc/cpuinfo", "/proc/stat", "/proc/diskstats", "/proc/loadavg"),
        read("/proc/meminfo", "/proc/net/dev", "/proc/net/netstat", "/proc/vmstat"),
    )
)]
fn all_status() -> Result<Value> {
    let sessions = which("w")?.map(|_| processes::w()).transpose()?;
    Ok(json!({
        "cpuinfo": counters::cpuinfo()?,
        "cpustats": counters::cpustats()?,
        "diskstats": counters::diskstats()?,
        "diskusage": diskusage(Vec::new())?,
        "loadavg": counters::loadavg()?,
        "meminfo": counters::meminfo()?,
        "netdev": counters::netdev()?,
        "netstats": counters::netstats()?,
        "uptime": uptime()?,
        "vmstats": counters::vmstats()?,
        "w": sessions.unwrap_or_default(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_written_as_python_writes_it() {
        assert_eq!(iso_time(1_709_251_199.5), "2024-02-29T23:59:59.500000");
    }
}
