//! Whether processes run.

use saltern_sdk::{Error, Map, Result, Value, bail, beacon, file, json, path};

/// The kernel cuts a process's name to this many bytes.
const LONGEST_NAME: usize = 15;

/// Reports each process that is as the beacon says.
#[beacon(needs(read("/proc"), read("/proc/*/comm"), read("/proc/*/cmdline")))]
pub fn ps(
    /// `running` or `stopped`, by the name of a process.
    processes: Option<Map>,
) -> Result<Vec<Value>> {
    let Some(processes) = processes else {
        bail!("Configuration for ps beacon requires processes.");
    };
    let mut names = Vec::new();
    for entry in file::list("/proc")? {
        if entry.name.bytes().all(|byte| byte.is_ascii_digit()) {
            names.push(name_of(&entry.name)?);
        }
    }
    let event = |(name, wanted): (String, Value)| {
        let status = match (wanted.as_str(), names.contains(&name)) {
            (Some("running"), true) => json!("Running"),
            (Some("running"), false) | (_, true) => return None,
            (Some("stopped"), false) => json!("Stopped"),
            (_, false) => json!(false),
        };
        Some(json!({name: status}))
    };
    Ok(processes.into_iter().filter_map(event).collect())
}

/// Empty if it has ended.
fn name_of(pid: &str) -> Result<String> {
    let read = |name: &str| match file::read(&format!("/proc/{pid}/{name}")) {
        Err(denial @ Error::Denied(_)) => Err(denial),
        bytes => Ok(path::from_bytes(&bytes.ok().flatten().unwrap_or_default())),
    };
    let name = read("comm")?.trim_end_matches('\n').to_owned();
    if name.len() < LONGEST_NAME {
        return Ok(name);
    }
    let command = read("cmdline")?;
    let program = path::basename(command.split('\0').next().unwrap_or_default());
    Ok(match program.starts_with(&name) {
        true => program.into(),
        false => name,
    })
}
