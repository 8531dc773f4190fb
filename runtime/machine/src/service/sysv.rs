//! Scripts in `/etc/init.d`, and their links in the folders of the runlevels.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use super::{Action, Boot, Status, asker};
use crate::Call;
use crate::process::{Tool, Tools};
use crate::rehearsal::Leash;

const SCRIPTS: &str = "/etc/init.d";

/// How long a script that may obey a tenant has to tell its status.
const PATIENCE: Duration = Duration::from_secs(30);

/// What starts at boot, in Debian's usual runlevel and in Red Hat's.
const RUNLEVELS: [&str; 3] = ["/etc/rcS.d", "/etc/rc2.d", "/etc/rc3.d"];

fn script(name: &str) -> PathBuf {
    Path::new(SCRIPTS).join(name)
}

fn names_in(folder: &str) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

fn enabled() -> BTreeSet<String> {
    let started = |link: String| Some(link.strip_prefix('S')?.get(2..)?.to_owned());
    RUNLEVELS
        .into_iter()
        .flat_map(names_in)
        .filter_map(started)
        .collect()
}

fn boot_among(enabled: &BTreeSet<String>, name: &str) -> Boot {
    if enabled.contains(name) {
        Boot::Enabled
    } else {
        Boot::Disabled
    }
}

pub(super) fn exists(name: &str) -> bool {
    script(name).is_file()
}

/// The script that `name` is a link to, or else itself.
pub(super) fn linked(name: &str) -> Option<String> {
    let real = script(name).canonicalize().ok()?;
    Some(real.file_name()?.to_str()?.to_owned())
}

pub(super) fn boot(name: &str) -> Boot {
    boot_among(&enabled(), name)
}

pub(super) fn list() -> BTreeMap<String, Boot> {
    let enabled = enabled();
    let scripts = names_in(SCRIPTS).filter(|name| name != "README" && !name.starts_with('.'));
    scripts
        .map(|name| (name.clone(), boot_among(&enabled, &name)))
        .collect()
}

/// Through `service` where that exists, since it gives the daemon a clean environment.
fn command<'a>(tools: &'a Tools<'_>, name: &str, verb: &str) -> Tool<'a> {
    match tools.find("service") {
        Some(_) => tools.tool("service").args([name, verb]),
        None => tools.tool(&script(name).to_string_lossy()).args([verb]),
    }
}

pub(super) fn is_running(call: &Call, name: &str) -> bool {
    let tools = &Tools::new(call);
    // A script may know its daemon by the program's inode, which a plan's copy does not share.
    let status = command(tools, name, "status").leash(Leash::Offstage);
    match asker::user(call, name) {
        None => status.read().is_ok(),
        Some(user) => {
            let says_so = status.user(user).timeout(PATIENCE).read().is_ok();
            says_so || asker::finds_daemon(name, &script(name))
        }
    }
}

pub(super) fn status(call: &Call, name: &str) -> Status {
    let available = exists(name);
    Status {
        available,
        running: available && is_running(call, name),
        boot: boot(name),
        ..Status::default()
    }
}

pub(super) fn control(tools: &Tools<'_>, name: &str, action: Action) -> io::Result<()> {
    let tool = match action {
        Action::Enable | Action::Disable if tools.find("update-rc.d").is_some() => {
            // A script with no links yet can be neither enabled nor disabled.
            tools.tool("update-rc.d").args([name, "defaults"]).read()?;
            tools.tool("update-rc.d").args([name, action.verb()])
        }
        Action::Enable => tools.tool("chkconfig").args([name, "on"]),
        Action::Disable => tools.tool("chkconfig").args([name, "off"]),
        Action::Mask | Action::Unmask | Action::RuntimeMask | Action::RuntimeUnmask => {
            return Err(io::Error::other("only systemd can mask a service"));
        }
        // The daemon must not end with the job.
        _ => command(tools, name, action.verb()).outliving(),
    };
    tool.read().map(drop)
}
