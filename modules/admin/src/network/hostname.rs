//! Renaming the machine.

use saltern_lines::{Lines, Word, systemd_is_running};
use saltern_sdk::process::which;
use saltern_sdk::{Result, ValueExt, bail, file, function, json, modules};

use crate::tool;

const HOSTS: &str = "/etc/hosts";
const HOSTNAME: &str = "/etc/hostname";
const RED_HAT: &str = "/etc/sysconfig/network";

/// Renames the machine, now and for the next boot, and in `/etc/hosts`.
#[function(
    name = "network.mod_hostname",
    needs(
        call("network.get_hostname", "network.get_fqdn"),
        grain("*"),
        stat("/run/systemd/system"),
        change("hostnamectl", "set-hostname", "--", "{hostname}"),
        change("hostname", "--", "{hostname}"),
        write("/etc/hosts", "/etc/hostname", "/etc/sysconfig/network"),
    )
)]
fn mod_hostname(
    /// The new name.
    hostname: Option<Word>,
) -> Result<bool> {
    let Some(new) = hostname else {
        return Ok(false);
    };
    if !new
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
    {
        bail!("'{new}' is no host name: use letters, digits, dots and hyphens");
    }
    let ask = |function| modules::call(function, json!({})).map(|name| name.to_text());
    let has_hostnamectl = systemd_is_running()? && which("hostnamectl")?.is_some();
    let mut old_names = vec![ask("network.get_hostname")?];
    if !has_hostnamectl {
        old_names.insert(0, ask("network.get_fqdn")?);
    }
    let old = old_names.iter().find(|name| !name.starts_with("localhost"));

    let hosts = edited(HOSTS, |line| Some(rename(line, old?, &new)))?;
    let red_hat = edited(RED_HAT, |line| {
        line.starts_with("HOSTNAME=")
            .then(|| format!("HOSTNAME={new}"))
    })?;
    let edits = Vec::from_iter(hosts.into_iter().chain(red_hat));
    for (path, lines) in &edits {
        lines.plan(path)?;
    }
    if has_hostnamectl {
        tool("hostnamectl")
            .args(["set-hostname", "--", &new])
            .run()?;
    } else {
        tool("hostname").args(["--", &new]).run()?;
        file::write_bytes(HOSTNAME, format!("{new}\n"))?;
    }
    for (path, lines) in &edits {
        lines.write(path)?;
    }
    Ok(true)
}

/// A file with the lines that `edit` gives in place of its own, if that changes it.
fn edited(path: &str, edit: impl Fn(&str) -> Option<String>) -> Result<Option<(&str, Lines)>> {
    let (mut file, mut is_changed) = (Lines::read(path)?, false);
    for line in &mut file.lines {
        if let Some(new) = edit(line).filter(|new| new != line) {
            (*line, is_changed) = (new, true);
        }
    }
    Ok(is_changed.then_some((path, file)))
}

/// A line of `/etc/hosts` with one name replaced, and its blanks and comment as they were.
fn rename(line: &str, old: &str, new: &str) -> String {
    let (names, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
    let words = names.split_inclusive(char::is_whitespace);
    let words = words.map(|word| match word.strip_prefix(old) {
        Some(blank) if blank.trim().is_empty() => format!("{new}{blank}"),
        _ => word.to_owned(),
    });
    words.collect::<String>() + comment
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_name_is_replaced() {
        assert_eq!(
            rename("::1  web\tweb2 # web", "web", "db"),
            "::1  db\tweb2 # web"
        );
    }
}
