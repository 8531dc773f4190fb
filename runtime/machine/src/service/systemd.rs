//! systemd, through systemctl.

use std::path::Path;
use std::{fs, io};

use saltern_policy::unit_name as unit;

use super::{Action, Boot, Status, sysv};
use crate::process::{Tool, Tools};
use crate::rehearsal::Leash;

/// Where a link makes an alias, the first that counts first.
const UNIT_FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

fn systemctl<'a>(tools: &'a Tools<'_>, arguments: &[&str]) -> Tool<'a> {
    tools
        .tool("systemctl")
        .args(["--no-ask-password", "--no-pager"])
        .args(arguments)
}

/// The units that links on disk lead `name` to, whether or not systemd has read them yet.
pub(super) fn linked(name: &str) -> impl Iterator<Item = String> + use<> {
    let follow = |unit: &String| {
        let mut paths = UNIT_FOLDERS.iter().map(|it| Path::new(it).join(unit));
        let target = paths.find_map(|path| fs::read_link(path).ok())?;
        Some(target.file_name()?.to_str()?.to_owned()).filter(|next| next != unit)
    };
    // Links may form a ring.
    std::iter::successors(follow(&unit(name)), follow).take(8)
}

pub(super) fn show(
    tools: &Tools<'_>,
    name: &str,
    properties: &[&str],
) -> io::Result<Vec<(String, String)>> {
    let wanted = properties
        .iter()
        .map(|property| format!("--property={property}"));
    let text = systemctl(tools, &["show", &unit(name)])
        .args(wanted)
        .leash(Leash::Offstage)
        .read()?;
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    Ok(pairs
        .map(|(key, value)| (key.into(), value.into()))
        .collect())
}

pub(super) fn status(tools: &Tools<'_>, name: &str) -> io::Result<Status> {
    // A template is only a file: systemd loads its instances.
    if unit(name)
        .rsplit_once('.')
        .is_some_and(|(stem, _)| stem.ends_with('@'))
    {
        return offline_status(tools, name);
    }
    let found = show(
        tools,
        name,
        &[
            "Id",
            "LoadState",
            "ActiveState",
            "UnitFileState",
            "NeedDaemonReload",
        ],
    )?;
    let get = |key: &str| {
        found
            .iter()
            .find(|(own, _)| own == key)
            .map_or("", |(_, value)| value)
    };
    let available = get("LoadState") != "not-found";
    // systemd remembers the state of a unit's file until it reloads. `Id` is the unit behind an alias.
    let on_disk = match get("UnitFileState") {
        made @ ("generated" | "transient") => made.to_owned(),
        _ => file_state(tools, get("Id"))?,
    };
    let is_new = || is_known(&on_disk) || sysv::exists(name);
    Ok(Status {
        available,
        running: matches!(get("ActiveState"), "active" | "reloading"),
        boot: boot(name, &on_disk),
        stale: get("NeedDaemonReload") == "yes" || (!available && is_new()),
        ..masks(name)
    })
}

/// What the disk says of a unit's file and its links.
fn file_state(tools: &Tools<'_>, unit: &str) -> io::Result<String> {
    let output = systemctl(tools, &["is-enabled", "--", unit]).run()?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn is_known(file_state: &str) -> bool {
    !matches!(file_state, "" | "not-found")
}

pub(super) fn offline_status(tools: &Tools<'_>, name: &str) -> io::Result<Status> {
    let state = file_state(tools, &unit(name))?;
    Ok(Status {
        available: is_known(&state),
        boot: boot(name, &state),
        ..masks(name)
    })
}

fn masks(name: &str) -> Status {
    let is_masked_in = |folder: &str| {
        fs::read_link(Path::new(folder).join(unit(name)))
            .is_ok_and(|target| target == Path::new("/dev/null"))
    };
    Status {
        masked: is_masked_in("/etc/systemd/system"),
        runtime_masked: is_masked_in("/run/systemd/system"),
        ..Status::default()
    }
}

fn boot(name: &str, unit_file_state: &str) -> Boot {
    match unit_file_state {
        "enabled" | "enabled-runtime" => Boot::Enabled,
        "generated" if sysv::exists(name) => sysv::boot(name),
        "static" | "indirect" | "generated" | "transient" | "alias" => Boot::Static,
        _ => Boot::Disabled,
    }
}

fn short(unit: &str) -> &str {
    unit.strip_suffix(".service").unwrap_or(unit)
}

pub(super) fn list(tools: &Tools<'_>) -> io::Result<Vec<(String, Boot)>> {
    let text = systemctl(tools, &["list-unit-files", "--full", "--no-legend"]).read()?;
    let entry = |line: &str| {
        let mut words = line.split_whitespace();
        let name = short(words.next()?);
        Some((name.to_owned(), boot(name, words.next()?)))
    };
    Ok(text.lines().filter_map(entry).collect())
}

pub(super) fn list_running(tools: &Tools<'_>) -> io::Result<Vec<String>> {
    let text = systemctl(
        tools,
        &[
            "list-units",
            "--state=running",
            "--full",
            "--plain",
            "--no-legend",
        ],
    )
    .leash(Leash::Offstage)
    .read()?;
    let mut names = Vec::from_iter(
        text.lines()
            .filter_map(|line| Some(short(line.split_whitespace().next()?).to_owned())),
    );
    names.sort();
    Ok(names)
}

pub(super) fn control(tools: &Tools<'_>, name: &str, action: Action, wait: bool) -> io::Result<()> {
    let runtime =
        matches!(action, Action::RuntimeMask | Action::RuntimeUnmask).then_some("--runtime");
    let command = systemctl(tools, &[action.verb(), &unit(name)]).args(runtime);
    command
        .args((!wait).then_some("--no-block"))
        .read()
        .map(drop)
}

/// It fails for a unit that is not loaded, which has none.
pub(super) fn forget_failures(tools: &Tools<'_>, name: &str) {
    let _ = systemctl(tools, &["reset-failed", &unit(name)]).run();
}

pub(super) fn reload(tools: &Tools<'_>) -> io::Result<()> {
    systemctl(tools, &["daemon-reload"]).read().map(drop)
}
