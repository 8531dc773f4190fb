//! The kernel's counters in `/proc`.

use saltern_sdk::{Map, Result, Value, function, json};

use crate::{kernel_table, record, rows};

/// A number, if the text is one.
fn number(text: &&str) -> Value {
    let whole = text.parse::<u64>().map(Value::from);
    let any = whole.or_else(|_| text.parse::<f64>().map(Value::from));
    any.unwrap_or_else(|_| (*text).into())
}

/// An entry for each row of a table that `entry` can read.
fn by_row(text: &str, entry: fn(&[&str]) -> Option<(String, Value)>) -> Map {
    rows(text).filter_map(|words| entry(&words)).collect()
}

/// The load averages: `1-min`, `5-min` and `15-min`.
#[function(name = "status.loadavg", needs(read("/proc/loadavg")))]
pub fn loadavg() -> Result<Value> {
    let table = kernel_table("/proc/loadavg")?;
    let loads = table.split(' ').map(|load| number(&load));
    Ok(record("1-min 5-min 15-min", loads))
}

/// The kernel's version, and how it was built.
#[function(name = "status.version", needs(read("/proc/version")))]
fn version() -> Result<String> {
    Ok(kernel_table("/proc/version")?.trim().to_owned())
}

/// The use of memory, each figure with its `value` and `unit`.
#[function(name = "status.meminfo", needs(read("/proc/meminfo")))]
pub fn meminfo() -> Result<Map> {
    Ok(by_row(&kernel_table("/proc/meminfo")?, |words| {
        let figure = record("value unit", words[1..].iter().copied());
        Some((words[0].replace(':', ""), figure))
    }))
}

/// The counters of virtual memory.
#[function(name = "status.vmstats", needs(read("/proc/vmstat")))]
pub fn vmstats() -> Result<Map> {
    Ok(by_row(&kernel_table("/proc/vmstat")?, |words| {
        Some((words[0].into(), number(words.get(1)?)))
    }))
}

/// The description of the last processor.
#[function(name = "status.cpuinfo", needs(read("/proc/cpuinfo")))]
pub fn cpuinfo() -> Result<Map> {
    let table = kernel_table("/proc/cpuinfo")?;
    let field = |(name, value): (&str, &str)| match name.trim() {
        "flags" => ("flags".into(), value.split_whitespace().collect()),
        name => (name.into(), value.trim().into()),
    };
    let fields = table.lines().filter_map(|line| line.split_once(':'));
    Ok(fields.map(field).collect())
}

/// The processors' time, and the counts of interrupts and processes.
#[function(name = "status.cpustats", needs(read("/proc/stat")))]
pub fn cpustats() -> Result<Map> {
    Ok(by_row(&kernel_table("/proc/stat")?, |words| {
        let (first, others) = words[1..].split_first()?;
        let others = || Value::from_iter(others.iter().map(number));
        let value = match words[0] {
            "cpu" => record(
                "user nice system idle iowait irq softirq steal",
                words[1..].iter().map(number),
            ),
            "intr" => json!({"total": number(first), "irqs": others()}),
            "softirq" => json!({"total": number(first), "softirqs": others()}),
            _ => number(first),
        };
        Some((words[0].into(), value))
    }))
}

/// The reads and writes of each block device.
#[function(name = "status.diskstats", needs(read("/proc/diskstats")))]
pub fn diskstats() -> Result<Map> {
    const NAMES: &str = "major minor device reads_issued reads_merged sectors_read \
        ms_spent_reading writes_completed writes_merged sectors_written ms_spent_writing \
        io_in_progress ms_spent_in_io weighted_ms_spent_in_io";
    Ok(by_row(&kernel_table("/proc/diskstats")?, |words| {
        let counters = record(NAMES, words.iter().map(number));
        Some(((*words.get(2)?).into(), counters))
    }))
}

/// The traffic of each interface.
#[function(name = "status.netdev", needs(read("/proc/net/dev")))]
pub fn netdev() -> Result<Map> {
    const NAMES: &str = "rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed \
        rx_multicast tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed";
    let interface = |(name, figures): (&str, &str)| {
        let mut counters = record(NAMES, figures.split_whitespace().map(|it| number(&it)));
        counters["iface"] = name.trim().into();
        (name.trim().to_owned(), counters)
    };
    let table = kernel_table("/proc/net/dev")?;
    let interfaces = table.lines().filter_map(|line| line.rsplit_once(':'));
    Ok(interfaces.map(interface).collect())
}

/// The counters of TCP and IP.
#[function(name = "status.netstats", needs(read("/proc/net/netstat")))]
pub fn netstats() -> Result<Map> {
    let table = kernel_table("/proc/net/netstat")?;
    let lines = Vec::from_iter(table.lines().filter_map(|line| line.split_once(':')));
    let group = |[(group, names), (_, figures)]: &[(&str, &str); 2]| {
        // Salt leaves out the last counter of each group, and a fleet of both must report alike.
        let (figures, _) = figures.rsplit_once(' ').unwrap_or_default();
        let figures = figures.split_whitespace().map(|it| number(&it));
        ((*group).to_owned(), record(names, figures))
    };
    Ok(lines.as_chunks().0.iter().map(group).collect())
}
