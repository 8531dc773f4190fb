//! The functions that search what a program prints.

use saltern_sdk::process::Command;
use saltern_sdk::regex::Regex;
use saltern_sdk::{Result, Value, function, json};

/// The lines of `ps aux` that match a regular expression, and how many there are.
#[function(name = "ps.psaux", needs(probe("ps", "aux")))]
fn psaux(
    /// The expression.
    name: String,
) -> Result<Value> {
    let (regex, listing) = (Regex::new(&name)?, Command::new("ps").arg("aux").read()?);
    let mut found = Vec::new();
    for line in listing.lines().filter(|line| !line.contains("ps.psaux")) {
        found.extend(regex.is_match(line)?.then_some(line));
    }
    Ok(json!([
        name,
        found,
        format!("{} occurrence(s).", found.len())
    ]))
}

/// What `lsof` says of the processes whose name starts with a text.
#[function(name = "ps.lsof", needs(probe("lsof", "-c", "{name}")))]
fn lsof(
    /// The text.
    name: String,
) -> Result<Value> {
    let output = Command::new("lsof")
        .args(["-c", &name])
        .merge_stderr(true)
        .output()?;
    Ok(json!([name, output.stdout_text()]))
}

fn lines_with(text: &str, program: &str, option: &str) -> Result<Value> {
    let listing = Command::new(program).arg(option).read()?;
    Ok(json!([
        text,
        Vec::from_iter(listing.lines().filter(|line| line.contains(text)))
    ]))
}

/// The lines of `netstat -nap` that hold a text.
#[function(name = "ps.netstat", needs(probe("netstat", "-nap")))]
fn netstat(
    /// The text.
    name: String,
) -> Result<Value> {
    lines_with(&name, "netstat", "-nap")
}

/// The lines of `ss -neap` that hold a text.
#[function(name = "ps.ss", needs(probe("ss", "-neap")))]
fn ss(
    /// The text.
    name: String,
) -> Result<Value> {
    lines_with(&name, "ss", "-neap")
}
