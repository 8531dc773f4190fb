//! How much of the processors, memory, disks and network is in use.

use saltern_sdk::{Map, Needs, Result, Value, clock, file, function, json, mount, needs};

use super::named;

const STAT: Needs = needs![read("/proc/stat")];
const MEMORY: Needs = needs![read("/proc/meminfo")];
const PARTITIONS: Needs = needs![stat("/**"), read("/proc/filesystems")];

/// The kernel's unit for times in `/proc/stat`.
const TICKS: f64 = 100.0;
const SECTOR: u64 = 512;
/// psutil's unit for what has been swapped.
const PAGE: u64 = 4096;

/// The rows of a file in `/proc`, each a name after `skipped` fields, and numbers.
struct Table(Vec<(String, Vec<u64>)>);

impl Table {
    fn read(path: &str, skipped: usize) -> Result<Self> {
        let text = file::read_text(path)?.ok_or_else(|| format!("{path} does not exist"))?;
        let row = |line: &str| {
            let mut fields = line
                .split([' ', '\t', ':'])
                .filter(|it| !it.is_empty())
                .skip(skipped);
            Some((
                fields.next()?.to_owned(),
                fields.map_while(|it| it.parse().ok()).collect(),
            ))
        };
        Ok(Self(text.lines().filter_map(row).collect()))
    }

    fn first(&self, name: &str) -> u64 {
        let row = self.0.iter().find(|row| row.0 == name);
        row.and_then(|row| row.1.first().copied()).unwrap_or(0)
    }

    /// The sums of some `columns` over the rows that `counts` accepts, if there are any.
    fn sums<const N: usize>(
        &self,
        columns: [usize; N],
        counts: impl Fn(&str) -> bool,
    ) -> Option<[u64; N]> {
        let rows: Vec<_> = self
            .0
            .iter()
            .filter(|row| !row.1.is_empty() && counts(&row.0))
            .collect();
        (!rows.is_empty())
            .then(|| columns.map(|at| rows.iter().filter_map(|row| row.1.get(at)).sum()))
    }
}

fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 * 1000.0 / whole.max(1) as f64).round() / 10.0
}

/// The ticks of each processor, or of all together.
fn ticks(per_cpu: bool) -> Result<Vec<Vec<u64>>> {
    let rows = Table::read("/proc/stat", 0)?.0.into_iter();
    let rows = rows.filter(|row| row.0.starts_with("cpu") && (row.0 != "cpu") == per_cpu);
    Ok(rows.map(|row| row.1).collect())
}

fn each_or_all(values: impl Iterator<Item = Value>, per_cpu: bool) -> Value {
    let mut values: Vec<_> = values.collect();
    if per_cpu {
        values.into()
    } else {
        values.pop().unwrap_or_default()
    }
}

/// How busy the processors are, in percent.
#[function(name = "ps.cpu_percent", needs(STAT))]
fn cpu_percent(
    /// For how many seconds to watch.
    #[arg(default = 0.1)]
    interval: f64,
    /// Give a figure for each.
    per_cpu: bool,
) -> Result<Value> {
    let before = ticks(per_cpu)?;
    clock::sleep(interval);
    let busy = |(old, new): (&Vec<u64>, Vec<u64>)| {
        // The last two, for guests, are counted among the first. The fourth and fifth are idle.
        let spent = new
            .iter()
            .zip(old)
            .take(8)
            .map(|(new, old)| new.saturating_sub(*old));
        let (all, idle): (u64, u64) = (spent.clone().sum(), spent.skip(3).take(2).sum());
        percent(all - idle, all).into()
    };
    Ok(each_or_all(
        before.iter().zip(ticks(per_cpu)?).map(busy),
        per_cpu,
    ))
}

/// The seconds that the processors have spent in each mode.
#[function(name = "ps.cpu_times", needs(STAT))]
fn cpu_times(
    /// Give them for each.
    per_cpu: bool,
) -> Result<Value> {
    let modes = "user nice system idle iowait irq softirq steal guest guest_nice";
    let describe = |row: Vec<u64>| named(modes, row.iter().map(|&it| it as f64 / TICKS)).into();
    Ok(each_or_all(
        ticks(per_cpu)?.into_iter().map(describe),
        per_cpu,
    ))
}

/// The number of processors.
#[function(name = "ps.num_cpus", needs(STAT))]
fn num_cpus() -> Result<usize> {
    Ok(ticks(true)?.len())
}

/// When the machine booted, in Unix seconds.
#[function(name = "ps.boot_time", needs(STAT))]
fn boot_time(
    /// A format for `strftime`, to give it as text.
    time_format: Option<String>,
) -> Result<Value> {
    let time = Table::read("/proc/stat", 0)?.first("btime");
    match time_format.filter(|it| !it.is_empty()) {
        Some(format) => {
            Ok(crate::clock::format(crate::clock::local(time as f64, None)?, &format)?.into())
        }
        None => Ok(time.into()),
    }
}

fn memory() -> Result<impl Fn(&str) -> u64> {
    let table = Table::read("/proc/meminfo", 0)?;
    Ok(move |name: &str| table.first(name) * 1024)
}

/// The memory's size and use, in bytes.
#[function(name = "ps.virtual_memory", needs(MEMORY))]
fn virtual_memory() -> Result<Value> {
    let bytes = memory()?;
    let (total, available) = (bytes("MemTotal"), bytes("MemAvailable"));
    let used = total.saturating_sub(available);
    Ok(json!({
        "total": total,
        "available": available,
        "percent": percent(used, total),
        "used": used,
        "free": bytes("MemFree"),
        "active": bytes("Active"),
        "inactive": bytes("Inactive"),
        "buffers": bytes("Buffers"),
        "cached": bytes("Cached") + bytes("SReclaimable"),
        "shared": bytes("Shmem"),
        "slab": bytes("Slab"),
    }))
}

/// The size and use of swap, in bytes.
#[function(name = "ps.swap_memory", needs(MEMORY, read("/proc/vmstat")))]
fn swap_memory() -> Result<Value> {
    let (bytes, pages) = (memory()?, Table::read("/proc/vmstat", 0)?);
    let (total, free) = (bytes("SwapTotal"), bytes("SwapFree"));
    let used = total.saturating_sub(free);
    let [sin, sout] = ["pswpin", "pswpout"].map(|name| pages.first(name) * PAGE);
    Ok(
        json!({"total": total, "used": used, "free": free, "percent": percent(used, total), "sin": sin, "sout": sout}),
    )
}

/// The memory's size, in bytes.
#[function(name = "ps.total_physical_memory", needs(MEMORY))]
fn total_physical_memory() -> Result<u64> {
    Ok(memory()?("MemTotal"))
}

/// The mounted file systems that have a device.
#[function(name = "ps.disk_partitions", needs(PARTITIONS))]
fn disk_partitions(
    /// Give the others too.
    all: bool,
) -> Result<Vec<Map>> {
    let types = file::read_text("/proc/filesystems")?.unwrap_or_default();
    let has_device =
        |fstype: &str| fstype == "zfs" || types.lines().any(|line| line.trim() == fstype);
    let describe = |entry: mount::Entry| {
        let options = entry
            .options
            .iter()
            .chain(entry.super_options.iter().skip(1));
        let options = Vec::from_iter(options.map(String::as_str)).join(",");
        let device = if entry.source == "none" {
            String::new()
        } else {
            entry.source
        };
        named(
            "device mountpoint fstype opts",
            [device, entry.point, entry.fstype, options],
        )
    };
    let mounts = mount::list()?.into_iter();
    Ok(mounts
        .filter(|it| all || has_device(&it.fstype))
        .map(describe)
        .collect())
}

/// The size and use of the file system that holds a path, in bytes.
#[function(name = "ps.disk_usage", needs(stat("{path}")))]
fn disk_usage(
    /// The path.
    path: String,
) -> Result<Map> {
    let found = file::statvfs(&path)?;
    let blocks = [
        found.blocks,
        found.blocks.saturating_sub(found.bfree),
        found.bavail,
    ];
    let [total, used, free] = blocks.map(|it| it.saturating_mul(found.frsize));
    let share = percent(used, used.saturating_add(free));
    Ok(named(
        "total used free percent",
        [json!(total), json!(used), json!(free), json!(share)],
    ))
}

/// `ps.disk_partitions`, each with its `ps.disk_usage`.
#[function(name = "ps.disk_partition_usage", needs(PARTITIONS))]
fn disk_partition_usage(
    /// Give those without a device too.
    all: bool,
) -> Result<Vec<Map>> {
    let mut partitions = disk_partitions(all)?;
    for partition in &mut partitions {
        let point = partition["mountpoint"].as_str().unwrap_or_default();
        // A mount that another hides has no size to tell.
        partition.extend(disk_usage(point.to_owned()).unwrap_or_default());
    }
    Ok(partitions)
}

/// What the disks have read and written, or `False` if there is no such device.
#[function(
    name = "ps.disk_io_counters",
    needs(read("/proc/diskstats", "/sys/block"))
)]
fn disk_io_counters(
    /// One device, such as `sda1`.
    device: Option<String>,
) -> Result<Value> {
    let names = match device.filter(|it| !it.is_empty()) {
        Some(device) => vec![device],
        None => file::list("/sys/block")?
            .into_iter()
            .map(|it| it.name.replace('!', "/"))
            .collect(),
    };
    let table = Table::read("/proc/diskstats", 2)?;
    let Some(mut sums) = table.sums([0, 4, 2, 6, 3, 7, 1, 5, 9], |name| {
        names.iter().any(|it| it == name)
    }) else {
        return Ok(false.into());
    };
    sums[2..4].iter_mut().for_each(|sectors| *sectors *= SECTOR);
    let keys = "read_count write_count read_bytes write_bytes read_time write_time read_merged_count write_merged_count busy_time";
    Ok(named(keys, sums).into())
}

/// What the network has sent and received, or `False` if there is no such interface.
#[function(name = "ps.network_io_counters", needs(read("/proc/net/dev")))]
fn network_io_counters(
    /// One interface.
    interface: Option<String>,
) -> Result<Value> {
    let counts = |name: &str| {
        interface
            .as_ref()
            .is_none_or(|it| it.is_empty() || it == name)
    };
    let sums = Table::read("/proc/net/dev", 0)?.sums([8, 0, 9, 1, 2, 10, 3, 11], counts);
    let keys = "bytes_sent bytes_recv packets_sent packets_recv errin errout dropin dropout";
    Ok(sums.map_or(false.into(), |sums| named(keys, sums).into()))
}
