//! The `timezone` module: the machine's zone, and whether its hardware clock keeps UTC.

use saltern_lines::{Lines, Word, systemd_is_running};
use saltern_sdk::file::{self, Attributes, Kind};
use saltern_sdk::process::Command;
use saltern_sdk::{
    Needs, Outcome, Result, bail, choice, context, function, module, needs, path, state,
};

module! {
    /// The machine's time zone.
    name = "timezone",
    functions = [system, get_zone, get_zonecode, get_offset, set_zone, zone_compare, get_hwclock, set_hwclock],
}

const ZONES: &str = "/usr/share/zoneinfo";
const LINK: &str = "/etc/localtime";
const DEBIAN_FILE: &str = "/etc/timezone";
const RED_HAT_FILE: &str = "/etc/sysconfig/clock";
const ADJTIME: &str = "/etc/adjtime";

const GET_ZONE: Needs = needs![
    stat("/etc/localtime"),
    read("/etc/timezone", "/etc/sysconfig/clock")
];
const SET_ZONE: Needs = needs![
    stat("/usr/share/zoneinfo/**"),
    link("/etc/localtime"),
    write("/etc/timezone", "/etc/sysconfig/clock"),
    grain("os_family"),
];
const SET_CLOCK: Needs = needs![
    stat("/run/systemd/system"),
    write("/etc/adjtime"),
    change("timedatectl", "set-local-rtc", "[true|false]"),
];

choice! {
    /// What the hardware clock keeps.
    enum Clock { Utc = "UTC", Local = "localtime" }
}

/// Keeps the machine in a time zone.
#[state(needs(GET_ZONE, SET_ZONE, SET_CLOCK))]
fn system(
    /// The zone, such as `Europe/Paris`.
    name: Word,
    /// Make the hardware clock keep UTC. With `False`, it is left as it is.
    #[arg(default = true)]
    utc: bool,
) -> Result<Outcome> {
    let zone_differs = !zone_compare(name.to_string())?;
    let clock_differs = utc && get_hwclock()? != Clock::Utc.word();
    let says = |zone: String, clock: &str| {
        let parts = [
            zone_differs.then_some(zone.as_str()),
            clock_differs.then_some(clock),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    };
    if !zone_differs && !clock_differs {
        let clock = if utc {
            format!(", UTC already set to {name}")
        } else {
            String::new()
        };
        return Ok(Outcome::succeeded(format!(
            "Timezone {name} already set{clock}"
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(says(
            format!("Timezone {name} needs to be set"),
            "UTC needs to be set to True",
        )));
    }
    let mut outcome = Outcome::succeeded(says(format!("Set timezone {name}"), "Set UTC to True"));
    if zone_differs {
        set_zone(name.clone())?;
        outcome = outcome.change("timezone", &*name);
    }
    if clock_differs {
        outcome = match set_hwclock(Clock::Utc) {
            Ok(_) => outcome.change("utc", true),
            Err(error) => {
                Outcome::failed(format!("Failed to set UTC to True: {}", error.message()))
                    .with_changes(outcome.changes)
            }
        };
    }
    Ok(outcome)
}

/// The zone's name.
#[function(needs(GET_ZONE))]
fn get_zone() -> Result<String> {
    current_zone()?
        .ok_or_else(|| format!("Unable to get timezone: {LINK} is not a link into {ZONES}").into())
}

/// Whether the machine is in a zone.
#[function(needs(GET_ZONE))]
fn zone_compare(
    /// The zone.
    timezone: String,
) -> Result<bool> {
    Ok(current_zone()? == Some(timezone))
}

fn current_zone() -> Result<Option<String>> {
    let Some(found) = file::stat(LINK, false)? else {
        return Ok(Some("UTC".into()));
    };
    if let Some(target) = found.target {
        return Ok(
            path::below(&path::normalize(&path::join("/etc", &target)), ZONES).map(str::to_owned),
        );
    }
    // It is a copy of a zone, so only the distribution's own file has the name.
    let (debian, red_hat) = (
        Lines::read(DEBIAN_FILE)?.lines,
        Lines::read(RED_HAT_FILE)?.lines,
    );
    let assigned = red_hat
        .iter()
        .find_map(|line| zone_assignment(line))
        .map(|(_, zone)| zone);
    Ok(debian
        .first()
        .map(|zone| zone.trim())
        .or(assigned)
        .map(str::to_owned))
}

fn zone_assignment(line: &str) -> Option<(&str, &str)> {
    let (key, zone) = line.trim().split_once('=')?;
    matches!(key, "ZONE" | "TIMEZONE").then(|| (key, zone.trim_matches(['"', '\''])))
}

/// Puts the machine in a zone.
#[function(needs(SET_ZONE))]
fn set_zone(
    /// The zone, such as `Europe/Paris`.
    timezone: Word,
) -> Result<bool> {
    let zone = format!("{ZONES}/{timezone}");
    if path::normalize(&zone) != zone || file::kind(&zone, true)? != Some(Kind::File) {
        bail!("Zone does not exist: {zone}");
    }
    file::symlink(LINK, &zone, &Attributes::UNCHANGED)?;
    if file::exists(DEBIAN_FILE)?
        || context::grain("os_family")?.is_some_and(|family| family == "Debian")
    {
        file::write_bytes(DEBIAN_FILE, format!("{timezone}\n"))?;
    }
    let mut clock = Lines::read(RED_HAT_FILE)?;
    if let Some((key, _)) = clock.lines.iter().find_map(|line| zone_assignment(line)) {
        let line = format!("{key}=\"{timezone}\"");
        clock.replace(|line| zone_assignment(line).is_some(), Some(line));
        clock.write(RED_HAT_FILE)?;
    }
    Ok(true)
}

/// The zone's abbreviation at this time, such as `CET`.
#[function(needs(probe("date", "+%Z")))]
fn get_zonecode() -> Result<String> {
    Command::new("date").arg("+%Z").read()
}

/// The zone's offset at this time, such as `+0100`.
#[function(needs(probe("date", "+%z")))]
fn get_offset() -> Result<String> {
    Command::new("date").arg("+%z").read()
}

/// What the hardware clock keeps: `UTC` or `localtime`.
#[function(needs(read("/etc/adjtime")))]
fn get_hwclock() -> Result<&'static str> {
    let is_local = Lines::read(ADJTIME)?
        .lines
        .get(2)
        .is_some_and(|line| line.trim() == "LOCAL");
    Ok(if is_local { Clock::Local } else { Clock::Utc }.word())
}

/// Chooses what the hardware clock keeps.
#[function(needs(SET_CLOCK))]
fn set_hwclock(
    /// `UTC` or `localtime`.
    clock: Clock,
) -> Result<bool> {
    let is_local = clock == Clock::Local;
    if systemd_is_running()? {
        Command::new("timedatectl")
            .args(["set-local-rtc", &is_local.to_string()])
            .run()?;
        return Ok(true);
    }
    // The two lines before it hold the clock's drift, and when that was measured.
    let mut adjtime = Lines::read(ADJTIME)?;
    let missing = ["0.0 0 0.0", "0", ""].into_iter().skip(adjtime.lines.len());
    adjtime.lines.extend(missing.map(String::from));
    adjtime.lines[2] = if is_local { "LOCAL" } else { "UTC" }.into();
    adjtime.write(ADJTIME).map(|()| true)
}
