//! Services: the checks, in front of systemd or SysV init.

mod asker;
mod switched;
mod systemd;
mod sysv;

use std::path::Path;
use std::{fs, io};

use saltern_policy::{Capability, Denial, Grant, Object, Request, Verb};

use crate::journal::UNDO;
use crate::process::Tools;
use crate::{Call, Error, Result};

/// What manages the services.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    /// A running systemd.
    Systemd,
    /// systemd is installed but not running, as in a container. Scripts in `/etc/init.d` still run.
    OfflineSystemd,
    /// Scripts in `/etc/init.d`.
    Sysv,
}

/// Whether a service starts at boot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boot {
    /// It does.
    Enabled,
    /// It does not.
    #[default]
    Disabled,
    /// Other units start it.
    Static,
}

/// How a service stands.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Status {
    /// Whether the manager knows it.
    pub available: bool,
    /// Whether it is running.
    pub running: bool,
    /// Whether it starts at boot.
    pub boot: Boot,
    /// Whether it is masked.
    pub masked: bool,
    /// Whether it is masked until the next boot.
    pub runtime_masked: bool,
    /// Whether its unit files have changed since systemd read them.
    stale: bool,
}

/// What to do to a service, in systemctl's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the command of its name")]
pub enum Action {
    Start,
    Stop,
    Restart,
    Reload,
    ForceReload,
    Enable,
    Disable,
    Mask,
    Unmask,
    RuntimeMask,
    RuntimeUnmask,
}

impl Action {
    /// Whether it acts on the running service, and not on its files.
    fn is_immediate(self) -> bool {
        matches!(
            self,
            Self::Start | Self::Stop | Self::Restart | Self::Reload | Self::ForceReload
        )
    }

    /// What the policy calls it. `force-reload` may restart.
    fn in_policy(self) -> Verb {
        match self {
            Self::Start => Verb::Start,
            Self::Stop => Verb::Stop,
            Self::Restart | Self::ForceReload => Verb::Restart,
            Self::Reload => Verb::Reload,
            Self::Enable => Verb::Enable,
            Self::Disable => Verb::Disable,
            Self::Mask | Self::RuntimeMask => Verb::Mask,
            Self::Unmask | Self::RuntimeUnmask => Verb::Unmask,
        }
    }

    fn verb(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
            Self::Reload => "reload",
            Self::ForceReload => "force-reload",
            Self::Enable => "enable",
            Self::Disable => "disable",
            Self::Mask | Self::RuntimeMask => "mask",
            Self::Unmask | Self::RuntimeUnmask => "unmask",
        }
    }
}

/// What manages the services now: a run may install or boot systemd on its way.
pub fn manager(call: &Call) -> Manager {
    if Path::new("/run/systemd/system").is_dir() {
        Manager::Systemd
    } else if Tools::new(call).find("systemctl").is_some() {
        Manager::OfflineSystemd
    } else {
        Manager::Sysv
    }
}

/// How a service stands. Needs `service-status`.
pub fn inspect(call: &Call, name: &str) -> Result<Status> {
    call.check(&request(name, Verb::Status)?)?;
    let changes = Verb::ALL.into_iter().filter(|verb| *verb != Verb::Status);
    let mut controls = changes.map(|verb| Request::service(name, verb));
    let name = switched::meant(call, name)?;
    let status = read_status(call, name)?;
    if status.stale
        && !call.is_test()
        && let Some(control) = controls.find(|it| call.allows(it))
    {
        if call.is_rehearsed() {
            // systemd would have the unit once it had read the planned files.
            let available = true;
            return Ok(Status {
                available,
                ..status
            });
        }
        reload_for(call, &control)?;
        return read_status(call, name);
    }
    Ok(status)
}

/// Whether `matches` accepts the command line of any other process. Needs `service-status`.
pub fn has_process(call: &Call, name: &str, matches: impl Fn(&str) -> bool) -> Result<bool> {
    call.check(&request(name, Verb::Status)?)?;
    // A pattern can probe command lines, and so any password in one, a letter at a time.
    call.check_bounds(&Request::path(Capability::Read, Path::new("/proc")))?;
    let processes = fs::read_dir("/proc").map_err(|error| Error::io("list", "/proc", error))?;
    let is_other = |entry: &fs::DirEntry| {
        let pid = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse::<u32>().ok());
        pid.is_some_and(|pid| pid != std::process::id())
    };
    let mut lines = processes
        .flatten()
        .filter(is_other)
        .flat_map(|entry| fs::read(entry.path().join("cmdline")));
    Ok(lines.any(|line| matches(&String::from_utf8_lossy(&line).replace('\0', " "))))
}

/// systemd's properties of a unit. Needs `service-status`.
pub fn properties(call: &Call, name: &str) -> Result<Vec<(String, String)>> {
    call.check(&request(name, Verb::Status)?)?;
    let name = switched::meant(call, name)?;
    systemd::show(&Tools::new(call), name, &[]).map_err(cannot("show", name))
}

/// Every service, sorted. Needs `service-status` on `*`.
pub fn list(call: &Call) -> Result<Vec<(String, Boot)>> {
    call.check(&Request::name(Capability::ServiceStatus, "*"))?;
    let mut services = sysv::list();
    if manager(call) != Manager::Sysv {
        services.extend(systemd::list(&Tools::new(call)).map_err(cannot("list", "services"))?);
    }
    Ok(services.into_iter().collect())
}

/// The names of the services that are running. Needs `service-status` on `*`.
pub fn list_running(call: &Call) -> Result<Vec<String>> {
    call.check(&Request::name(Capability::ServiceStatus, "*"))?;
    let tools = Tools::new(call);
    match manager(call) {
        Manager::Systemd => systemd::list_running(&tools).map_err(cannot("list", "services")),
        Manager::OfflineSystemd | Manager::Sysv => Ok(sysv::list()
            .into_keys()
            .filter(|name| sysv::is_running(call, name))
            .collect()),
    }
}

/// Acts on a service. Needs `service`.
pub fn control(call: &Call, name: &str, action: Action, wait: bool) -> Result<()> {
    let tools = Tools::new(call);
    let request = request(name, action.in_policy())?;
    if call.allows(&request) {
        call.enforce(check_aliases(call, call.grant(), &request))?;
    }
    call.foresee(&request, action.verb())?;
    call.effect(&request, |effect| {
        let name = switched::meant_for(call, name, action)?;
        effect.after(action.verb());
        let is_for_script = match manager(call) {
            Manager::Systemd => false,
            Manager::OfflineSystemd => action.is_immediate() && sysv::exists(name),
            Manager::Sysv => true,
        };
        if is_for_script {
            return sysv::control(&tools, name, action).map_err(cannot(action.verb(), name));
        }
        let is_undo = call.machine().settings.function == UNDO;
        // A unit that an undo has put back has its old time, so systemd does not see that it has changed.
        if is_undo && manager(call) == Manager::Systemd || read_status(call, name)?.stale {
            systemd::reload(&tools).map_err(cannot("reload", "systemd"))?;
        }
        // A service that kept failing on the new config may have used up the starts that systemd allows.
        if is_undo && matches!(action, Action::Start | Action::Restart) {
            systemd::forget_failures(&tools, name);
        }
        // systemctl's own words name the unit, and say where to look.
        systemd::control(&tools, name, action, wait)
            .map_err(|error| Error::failed(error.to_string()))
    })
}

/// Holds a request to control a service to the verbs that `grant` has under the service's other names.
pub(crate) fn check_aliases(
    call: &Call,
    grant: &Grant,
    asked: &Request<'_>,
) -> Result<(), Box<Denial>> {
    let (Capability::Service, Object::Name(name)) = (asked.capability, asked.object) else {
        return Ok(());
    };
    if !grant.policy().limits_verbs() || request(name, Verb::Status).is_err() {
        return Ok(());
    }
    let meant = switched::meant(call, name).unwrap_or(name);
    let mut real = vec![meant.to_owned()];
    real.extend(sysv::linked(meant));
    real.extend(systemd::linked(meant));
    if manager(call) == Manager::Systemd {
        // A unit that cannot be shown cannot be controlled either.
        let shown = systemd::show(&Tools::new(call), meant, &["Id"]).unwrap_or_default();
        real.extend(shown.into_iter().map(|(_, id)| id));
    }
    real.iter().try_for_each(|real| {
        let object = Object::Name(real);
        grant.check_alias(name, &Request { object, ..*asked })
    })
}

/// Has systemd read all unit files again. Needs `service` on `systemd`.
pub fn reload_units(call: &Call) -> Result<()> {
    reload_for(call, &Request::service("systemd", Verb::Reload))
}

fn reload_for(call: &Call, request: &Request<'_>) -> Result<()> {
    call.foresee(request, "reload")?;
    call.effect(request, |effect| {
        effect.after("daemon-reload");
        systemd::reload(&Tools::new(call)).map_err(cannot("reload", "systemd"))
    })
}

fn read_status(call: &Call, name: &str) -> Result<Status> {
    let tools = Tools::new(call);
    match manager(call) {
        Manager::Systemd => systemd::status(&tools, name),
        Manager::OfflineSystemd => systemd::offline_status(&tools, name).map(|unit| {
            let script = sysv::status(call, name);
            let known = if unit.available { unit } else { script };
            Status {
                running: script.running,
                ..known
            }
        }),
        Manager::Sysv => Ok(sysv::status(call, name)),
    }
    .map_err(cannot("ask about", name))
}

/// systemctl would expand a glob, and link a path in as a new unit.
fn request(name: &str, verb: Verb) -> Result<Request<'_>> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ":_.@\\-".contains(c);
    if name.is_empty() || name.starts_with(['-', '.']) || !name.chars().all(is_allowed) {
        return Err(Error::failed(format!(
            "{name:?} is not the name of a service: use letters, digits and : _ . @ \\ -, and no - or . in front"
        )));
    }
    Ok(Request::service(name, verb))
}

fn cannot<'a>(action: &'a str, object: &'a str) -> impl Fn(io::Error) -> Error + 'a {
    move |error| Error::failed(format!("Cannot {action} {object}: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_an_option_a_path_or_a_glob() {
        for name in ["nginx", "getty@tty1.service", "dev-disk-by\\x2did.swap"] {
            assert!(request(name, Verb::Stop).is_ok());
        }
        for name in ["", "--now", "/tmp/x.service", "..", "ssh*", "a b", "a\nb"] {
            assert!(request(name, Verb::Stop).is_err());
        }
    }
}
