//! The `ps` module, whose answers have the form of psutil's.

pub mod logins;
pub mod programs;
pub mod signals;
pub mod usage;

use std::collections::BTreeMap;

use saltern_sdk::signal::{Entry, list_processes};
use saltern_sdk::{Map, Needs, Result, Value, bail, clock, file, function, json, needs};

const LIST: Needs = needs![read("/proc")];

fn named<T: Into<Value>>(names: &str, values: impl IntoIterator<Item = T>) -> Map {
    let pairs = names.split(' ').zip(values);
    pairs
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect()
}

fn user(process: &Entry) -> String {
    let uid = process.uid.to_string();
    file::find_user(&uid).map_or(uid, |user| user.name)
}

fn state(process: &Entry) -> &'static str {
    match process.state {
        'R' => "running",
        'S' => "sleeping",
        'D' => "disk-sleep",
        'T' => "stopped",
        't' => "tracing-stop",
        'Z' => "zombie",
        'X' | 'x' => "dead",
        'I' => "idle",
        'P' => "parked",
        _ => "?",
    }
}

/// `rss`, `vms`, `shared`, `text`, `lib`, `data` and `dirty`.
fn memory(process: &Entry) -> [u64; 7] {
    [1, 0, 2, 3, 4, 5, 6].map(|at| process.memory.get(at).copied().unwrap_or(0))
}

/// The processes that use the processor most.
#[function(name = "ps.top", needs(LIST))]
fn top(
    /// How many.
    #[arg(default = 5)]
    num_processes: usize,
    /// For how many seconds to watch.
    #[arg(default = 3)]
    interval: f64,
) -> Result<Vec<Value>> {
    let used = |process: &Entry| process.times.iter().take(2).sum::<f64>();
    let before: BTreeMap<_, _> = list_processes()?
        .iter()
        .map(|it| (it.pid, used(it)))
        .collect();
    clock::sleep(interval);
    let gained = |process: &Entry| used(process) - before.get(&process.pid).unwrap_or(&0.0);
    let mut all = list_processes()?;
    all.sort_by(|one, other| gained(other).total_cmp(&gained(one)));
    let describe = |process: &Entry| {
        json!({
            "cmd": if process.arguments.is_empty() { json!(process.name) } else { json!(process.arguments) },
            "user": user(process),
            "status": state(process),
            "pid": process.pid,
            "create_time": process.started,
            "cpu": named("user system children_user children_system iowait", process.times.clone()),
            "mem": named("rss vms shared text lib data dirty", memory(process)),
        })
    };
    Ok(all.iter().take(num_processes).map(describe).collect())
}

/// The IDs of all processes.
#[function(name = "ps.get_pid_list", needs(LIST))]
fn get_pid_list() -> Result<Vec<u32>> {
    Ok(list_processes()?.iter().map(|it| it.pid).collect())
}

/// What is known of a process.
#[function(name = "ps.proc_info", needs(LIST))]
fn proc_info(
    /// Its ID.
    pid: u32,
    /// The keys to give. The default is all.
    attrs: Vec<String>,
) -> Result<Map> {
    let Some(process) = list_processes()?.into_iter().find(|it| it.pid == pid) else {
        bail!("process PID not found (pid={pid})");
    };
    let mut all = named(
        "pid ppid name cmdline username status nice num_threads create_time cpu_times memory_info",
        [
            json!(pid),
            json!(process.parent),
            json!(process.name),
            json!(process.arguments),
            json!(user(&process)),
            json!(state(&process)),
            json!(process.nice),
            json!(process.threads),
            json!(process.started),
            json!(process.times),
            json!(memory(&process)),
        ],
    );
    if let Some(odd) = attrs.iter().find(|it| !all.contains_key(*it)) {
        let known = Vec::from_iter(all.keys().map(String::as_str)).join(", ");
        bail!("'{odd}' is not supported in attrs: use {known}");
    }
    all.retain(|key, _| attrs.is_empty() || attrs.contains(key));
    Ok(all)
}

/// The IDs and names of the processes in a state.
#[function(name = "ps.status", needs(LIST))]
fn status(
    /// The state, such as `running`, `sleeping` or `zombie`.
    status: String,
) -> Result<Vec<Value>> {
    let all = list_processes()?
        .into_iter()
        .filter(|it| state(it) == status);
    Ok(all
        .map(|it| json!({"pid": it.pid, "name": it.name}))
        .collect())
}
