//! The machine's power, name and description.

use saltern_lines::{Line, Lines, Word, systemd_is_running};
use saltern_sdk::process::{self, Command};
use saltern_sdk::{Result, Value, ValueExt, function, json, modules, power};

const MACHINE_INFO: &str = "/etc/machine-info";

fn at(action: &str, time: &Value) -> Result<String> {
    power::request(action, time.is_true().then(|| time.to_text()).as_deref())
}

/// Reboots the machine.
#[function(needs(power("reboot")))]
fn reboot(
    /// In how many minutes, or at what time, such as `'23:30'`. The default is now.
    at_time: Value,
) -> Result<String> {
    at("reboot", &at_time)
}

/// Shuts the machine down.
#[function(needs(power("shutdown")))]
fn shutdown(
    /// In how many minutes, or at what time, such as `'23:30'`. The default is now.
    at_time: Value,
) -> Result<String> {
    at("shutdown", &at_time)
}

/// Turns the machine off.
#[function(needs(power("poweroff")))]
fn poweroff() -> Result<String> {
    power::request("poweroff", None)
}

/// Halts the machine.
#[function(needs(power("halt")))]
fn halt() -> Result<String> {
    power::request("halt", None)
}

/// Changes the run level.
#[function(needs(change("init", "{runlevel}")))]
fn init(
    /// The run level.
    runlevel: Word,
) -> Result<String> {
    Command::new("init")
        .arg(&*runlevel)
        .merge_stderr(true)
        .read()
}

/// The machine's name.
#[function(needs(call("network.get_hostname"), grain("*")))]
fn get_computer_name() -> Result<Value> {
    modules::call("network.get_hostname", json!({}))
}

/// Renames the machine, as `network.mod_hostname` does.
#[function(needs(
    call("network.mod_hostname", "network.get_hostname", "network.get_fqdn"),
    grain("*"),
    stat("/run/systemd/system"),
    change("hostnamectl", "set-hostname", "--", "{hostname}"),
    change("hostname", "--", "{hostname}"),
    write("/etc/hosts", "/etc/hostname", "/etc/sysconfig/network"),
))]
fn set_computer_name(
    /// The new name.
    hostname: Word,
) -> Result<Value> {
    modules::call("network.mod_hostname", json!({"hostname": &*hostname}))
}

fn description(line: &str) -> Option<&str> {
    line.trim().strip_prefix("PRETTY_HOSTNAME=")
}

/// The machine's description, which is its "pretty" host name.
#[function(needs(read("/etc/machine-info"), stat("/run/systemd/system")))]
fn get_computer_desc() -> Result<Value> {
    let file = Lines::read(MACHINE_INFO)?;
    let Some(text) = file.lines.iter().rev().find_map(|line| description(line)) else {
        return Ok(if systemd_is_running()? {
            json!("")
        } else {
            json!(false)
        });
    };
    let unquoted = ['"', '\'']
        .iter()
        .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let (mut chars, mut plain) = (unquoted.unwrap_or(text).chars(), String::new());
    while let Some(c) = chars.next() {
        plain.push(if c == '\\' {
            chars.next().unwrap_or(c)
        } else {
            c
        });
    }
    Ok(plain.into())
}

/// Sets the machine's description.
#[function(needs(
    write("/etc/machine-info"),
    stat("/run/systemd/system"),
    change("hostnamectl", "set-hostname", "--pretty", "--", "*"),
))]
fn set_computer_desc(
    /// The description.
    desc: Line,
) -> Result<bool> {
    if systemd_is_running()? && process::which("hostnamectl")?.is_some() {
        let command = Command::new("hostnamectl").args(["set-hostname", "--pretty", "--", &desc]);
        return command.run().map(|()| true);
    }
    // Scripts read the file with a shell.
    let escaped = ["\\", "\"", "$", "`"]
        .iter()
        .fold(desc.to_string(), |text, c| {
            text.replace(c, &format!("\\{c}"))
        });
    let mut file = Lines::read(MACHINE_INFO)?;
    file.replace(
        |line| description(line).is_some(),
        Some(format!("PRETTY_HOSTNAME=\"{escaped}\"")),
    );
    file.write(MACHINE_INFO).map(|()| true)
}
