//! Processes and sessions, as procps lists them.

use saltern_sdk::regex::Regex;
use saltern_sdk::{Map, Needs, Result, Value, ValueExt, bail, context, function, json, needs};

use crate::{record, rows, tool};

pub const PID: Needs = needs![probe("ps", "-efHww"), grain("pid")];
pub const W: Needs = needs![probe("w", "-fh")];

/// The lines of `ps`, without its heading and itself: `UID PID PPID C STIME TTY TIME CMD`.
fn listing() -> Result<Vec<String>> {
    let output = tool("ps").arg("-efHww").output()?;
    if !output.success() {
        bail!("ps failed: {}", output.stderr_text());
    }
    let (text, ps) = (output.stdout_text(), output.pid.to_string());
    let is_other = |line: &&str| line.split_whitespace().nth(1) != Some(&ps);
    let lines = text.lines().skip(1).filter(is_other);
    Ok(lines.map(str::to_owned).collect())
}

/// The user and command of each process, by its ID.
#[function(name = "status.procs", needs(probe("ps", "-efHww")))]
fn procs() -> Result<Map> {
    let process = |line: &String| {
        let words = Vec::from_iter(line.split_whitespace());
        let command = words.get(7..)?.join(" ");
        Some((words[1].into(), json!({"user": words[0], "cmd": command})))
    };
    Ok(listing()?.iter().filter_map(process).collect())
}

/// The IDs of the processes whose line in `ps` matches, one on a line. This job is not among them.
#[function(name = "status.pid", needs(PID))]
pub fn pid(
    /// A regular expression.
    sig: String,
) -> Result<String> {
    let pattern = Regex::new(&sig)?;
    let own = context::grain("pid")?.unwrap_or_default().to_text();
    let (lines, mut found) = (listing()?, Vec::new());
    for line in &lines {
        if let [_, id, parent, ..] = Vec::from_iter(line.split_whitespace())[..]
            && ![id, parent].contains(&&*own)
            && pattern.is_match(line)?
        {
            found.push(id);
        }
    }
    Ok(found.join("\n"))
}

/// Who is logged in, and what they run.
#[function(name = "status.w", needs(W))]
pub fn w() -> Result<Vec<Value>> {
    let session = |words: Vec<&str>| {
        let what = words.get(6..)?.join(" ");
        let columns = words[..6].iter().copied().chain([&*what]);
        Some(record("user tty login idle jcpu pcpu what", columns))
    };
    let text = tool("w").arg("-fh").read()?;
    Ok(rows(&text).filter_map(session).collect())
}

/// How many processors the minion may use.
#[function(name = "status.nproc", needs(probe("nproc")))]
fn nproc() -> Result<u32> {
    Ok(tool("nproc").read()?.parse().unwrap_or_default())
}
