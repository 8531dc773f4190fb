//! The execution functions.

use saltern_sdk::service::{self, Action, Boot, Manager};
use saltern_sdk::{Args, Error, Map, Needs, Result, Unsupported, Value, function, needs, regex};

use crate::boot::is_enabled;
use crate::{ASKS, CONTROLS};

const LISTS: Needs = needs![service_status("*")];

/// A service, and how to act on it.
#[derive(Args)]
pub struct Control {
    /// The service.
    pub name: String,
    /// Return without waiting for systemd. That is the default for the minion's own service.
    pub no_block: Option<bool>,
    /// Remove a mask first.
    pub unmask: bool,
    /// Remove a mask that lasts until the next boot first.
    pub unmask_runtime: bool,
    /// Not supported: only this system's services are managed.
    #[arg(name = "root")]
    _root: Unsupported,
}

impl Control {
    pub fn act(&self, action: Action) -> Result<()> {
        if self.unmask || self.unmask_runtime {
            let status = service::inspect(&self.name)?;
            let masks = [
                (self.unmask && status.masked, Action::Unmask),
                (
                    self.unmask_runtime && status.runtime_masked,
                    Action::RuntimeUnmask,
                ),
            ];
            for (_, unmask) in masks.into_iter().filter(|(wanted, _)| *wanted) {
                service::control(&self.name, unmask, true)?;
            }
        }
        // Waiting for its own restart, a minion would never send this job's result.
        let is_own = matches!(
            self.name.trim_end_matches(".service"),
            "salt-minion" | "saltern-minion"
        );
        let no_block = self
            .no_block
            .unwrap_or(is_own && matches!(action, Action::Stop | Action::Restart));
        service::control(&self.name, action, !no_block)
    }

    /// Salt reports some failures as `False`.
    fn attempt(&self, action: Action) -> Result<bool> {
        match self.act(action) {
            Err(Error::Failed(reason)) => {
                saltern_sdk::log::error(&reason);
                Ok(false)
            }
            other => other.map(|()| true),
        }
    }
}

/// Starts a service.
#[function(needs(CONTROLS))]
fn start(args: Control) -> Result<bool> {
    args.act(Action::Start).map(|()| true)
}

/// Stops a service, and says whether that worked.
#[function(needs(CONTROLS))]
fn stop(args: Control) -> Result<bool> {
    args.attempt(Action::Stop)
}

/// Restarts a service.
#[function(needs(CONTROLS))]
fn restart(args: Control) -> Result<bool> {
    args.act(Action::Restart).map(|()| true)
}

/// Has a service read its configuration again.
#[function(needs(CONTROLS))]
fn reload(args: Control) -> Result<bool> {
    args.act(Action::Reload).map(|()| true)
}

/// Reloads a service, or restarts one that cannot reload.
#[function(needs(CONTROLS))]
fn force_reload(args: Control) -> Result<bool> {
    args.act(Action::ForceReload).map(|()| true)
}

/// Has a service start at boot.
#[function(needs(CONTROLS))]
fn enable(args: Control) -> Result<bool> {
    args.act(Action::Enable).map(|()| true)
}

/// Keeps a service from starting at boot, and says whether that worked.
#[function(needs(CONTROLS))]
fn disable(args: Control) -> Result<bool> {
    args.attempt(Action::Disable)
}

/// A service, and one of its two masks.
#[derive(Args)]
pub struct Mask {
    /// The service.
    pub name: String,
    /// The mask that lasts only until the next boot.
    pub runtime: bool,
}

impl Mask {
    pub fn is_set(&self) -> Result<bool> {
        let status = service::inspect(&self.name)?;
        Ok(if self.runtime {
            status.runtime_masked
        } else {
            status.masked
        })
    }

    pub fn set(&self, masked: bool) -> Result<()> {
        let action = match (masked, self.runtime) {
            (true, false) => Action::Mask,
            (true, true) => Action::RuntimeMask,
            (false, false) => Action::Unmask,
            (false, true) => Action::RuntimeUnmask,
        };
        service::control(&self.name, action, true)
    }
}

/// Keeps anything from starting a service.
#[function(needs(CONTROLS))]
fn mask(args: Mask) -> Result<bool> {
    args.set(true).map(|()| true)
}

/// Removes a service's mask.
#[function(needs(CONTROLS))]
fn unmask(args: Mask) -> Result<bool> {
    if args.is_set()? {
        args.set(false)?;
    }
    Ok(true)
}

/// Whether a service is masked.
#[function(needs(ASKS))]
fn masked(args: Mask) -> Result<bool> {
    args.is_set()
}

#[derive(Args)]
struct Named {
    /// The service.
    name: String,
}

/// Whether there is such a service.
#[function(needs(ASKS))]
fn available(args: Named) -> Result<bool> {
    Ok(service::inspect(&args.name)?.available)
}

/// Whether there is no such service.
#[function(needs(ASKS))]
fn missing(args: Named) -> Result<bool> {
    available(args).map(|available| !available)
}

/// Whether a service starts at boot, or needs no enabling.
#[function(needs(ASKS))]
fn enabled(args: Named) -> Result<bool> {
    Ok(is_enabled(&service::inspect(&args.name)?))
}

/// Whether a service is kept from starting at boot.
#[function(needs(ASKS))]
fn disabled(args: Named) -> Result<bool> {
    enabled(args).map(|enabled| !enabled)
}

/// systemd's properties of a unit.
#[function(needs(ASKS))]
fn show(args: Named) -> Result<Map> {
    let structured = |(key, text): (String, String)| {
        let value = match text
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
        {
            Some(inner) => {
                let pairs = inner.split(" ; ").filter_map(|pair| pair.split_once('='));
                pairs
                    .map(|(key, value)| (key.trim(), value.trim()))
                    .collect()
            }
            None if matches!(&*key, "Before" | "After" | "Wants") => {
                text.split_whitespace().collect()
            }
            None => Value::from(text),
        };
        (key, value)
    };
    Ok(service::properties(&args.name)?
        .into_iter()
        .map(structured)
        .collect())
}

/// Whether a service is running; for a glob, a map of that for each that it matches.
#[function(needs(LISTS))]
fn status(
    /// The service, or a glob.
    name: String,
    /// Without systemd, a pattern to look for among the processes instead.
    sig: Option<String>,
) -> Result<Value> {
    if !name.contains(['*', '?', '[']) {
        return is_running(&name, sig.as_deref(), &service::inspect(&name)?).map(Value::from);
    }
    let names = get_all()?
        .into_iter()
        .filter(|other| regex::glob_matches(&name, other));
    let running = service::list_running()?;
    Ok(names
        .map(|name| (name.clone(), running.contains(&name)))
        .collect())
}

pub fn is_running(name: &str, sig: Option<&str>, status: &service::Status) -> Result<bool> {
    match sig.filter(|_| service::current_manager() != Manager::Systemd) {
        Some(pattern) => service::has_process(name, pattern),
        None => Ok(status.running),
    }
}

fn listed(boot: Option<Boot>) -> Result<Vec<String>> {
    let entries = service::list()?
        .into_iter()
        .filter(|entry| boot.is_none_or(|boot| entry.boot == boot));
    Ok(entries.map(|entry| entry.name).collect())
}

/// Every service.
#[function(needs(LISTS))]
fn get_all() -> Result<Vec<String>> {
    listed(None)
}

/// The services that start at boot.
#[function(needs(LISTS))]
fn get_enabled() -> Result<Vec<String>> {
    listed(Some(Boot::Enabled))
}

/// The services that don't.
#[function(needs(LISTS))]
fn get_disabled() -> Result<Vec<String>> {
    listed(Some(Boot::Disabled))
}

/// The units that only other units start.
#[function(needs(LISTS))]
fn get_static() -> Result<Vec<String>> {
    listed(Some(Boot::Static))
}

/// The services that are running.
#[function(needs(LISTS))]
fn get_running() -> Result<Vec<String>> {
    service::list_running()
}

/// Whether systemd is installed but not running, as in a chroot.
#[function]
pub fn offline() -> bool {
    service::current_manager() == Manager::OfflineSystemd
}

/// Has systemd read its unit files again.
#[function(needs(service("systemd")))]
fn systemctl_reload() -> Result<bool> {
    service::reload_units().map(|()| true)
}
