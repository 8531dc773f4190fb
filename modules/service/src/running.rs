//! `service.running` and `service.dead`.

use saltern_sdk::service::{self, Action};
use saltern_sdk::{
    Args, Outcome, Result, Status, Value, ValueExt, bail, clock, context, file, state,
};

use crate::execution::{Control, Mask, is_running, offline};
use crate::{CONTROLS, boot, masks};

const OFFLINE: &str = "Running in OFFLINE mode. Nothing to do";

#[derive(Args)]
struct Wanted {
    #[arg(flatten)]
    control: Control,
    /// Whether it starts at boot. By default that is left as it is.
    enable: Value,
    /// Without systemd, a pattern to look for among the processes, to tell whether it runs.
    sig: Option<String>,
    /// Seconds to wait after acting, before looking again.
    init_delay: Option<f64>,
    /// On `watch`, reload instead of restarting.
    reload: bool,
    /// With `reload`, restart a service that cannot reload.
    force: bool,
    /// The same as the usual restart.
    #[arg(name = "full_restart")]
    _full_restart: bool,
    /// Has no effect: it is for Windows.
    #[arg(name = "timeout")]
    _timeout: Value,
    /// A common slip for `enable`, which fails the state.
    enabled: Value,
}

impl Wanted {
    fn name(&self) -> &str {
        &self.control.name
    }

    /// As in Salt, a quoted `'False'` is false here.
    fn enable(&self) -> Option<bool> {
        match &self.enable {
            Value::Null => None,
            Value::String(text) => Some(text.eq_ignore_ascii_case("true") || text == "1"),
            other => Some(other.is_true()),
        }
    }

    fn observe(&self) -> Result<service::Status> {
        let status = service::inspect(self.name())?;
        Ok(service::Status {
            running: is_running(self.name(), self.sig.as_deref(), &status)?,
            ..status
        })
    }

    fn act(&self, action: Action) -> Result<()> {
        self.control.act(action)?;
        clock::sleep(self.init_delay.unwrap_or_default());
        Ok(())
    }
}

/// Keeps a service running. On `watch` it is restarted, or reloaded.
#[state(needs(CONTROLS, stat("/etc/init.d/{name}")), watch = restart)]
fn running(args: Wanted) -> Result<Outcome> {
    let mut outcome = converge(&args, true)?;
    if args.control.unmask
        && outcome.status != Status::Failed
        && service::inspect(args.name())?.masked
    {
        let unmasked = masks::converge(
            &Mask {
                name: args.name().into(),
                runtime: false,
            },
            false,
        )?;
        outcome.comment = format!("{}\n{}", outcome.comment, unmasked.comment);
    }
    Ok(outcome)
}

/// Keeps a service stopped.
#[state(needs(CONTROLS, stat("/etc/init.d/{name}")), watch = stop)]
fn dead(args: Wanted) -> Result<Outcome> {
    converge(&args, false)
}

fn converge(args: &Wanted, to_run: bool) -> Result<Outcome> {
    let name = args.name();
    let either = |running, dead| if to_run { running } else { dead };
    if !args.enabled.is_null() {
        bail!(
            "Service {name} uses non-existent option \"enabled\".  Perhaps \"enable\" option was intended?"
        );
    }
    if offline() {
        return Ok(Outcome::succeeded(OFFLINE));
    }
    let before = args.observe()?;
    match (
        before.available,
        before.running == to_run,
        context::is_test(),
    ) {
        (false, _, false) => Ok(boot::unavailable(name, to_run)),
        (false, _, true) => Ok(boot::awaited(name, either("started", "stopped"))),
        (true, true, _) => match args
            .enable()
            .filter(|wanted| *wanted != boot::is_enabled(&before))
        {
            Some(wanted) => {
                let mut outcome =
                    boot::converge(&args.control, &before, wanted, "in the desired state")?;
                // Enabling a service does not make it read a watched file that has changed.
                if to_run && !outcome.changes.is_empty() {
                    outcome.extra.insert("force_mod_watch".into(), true.into());
                }
                Ok(outcome)
            }
            None => Ok(Outcome::succeeded(format!(
                "The service {name} is already {}",
                either("running", "dead")
            ))),
        },
        (true, false, true) => Ok(Outcome::pending(format!(
            "Service {name} is set to {}",
            either("start", "be killed")
        ))),
        (true, false, false) => switch(args, to_run),
    }
}

/// Starts or stops the service, and then sees to `enable`.
fn switch(args: &Wanted, to_run: bool) -> Result<Outcome> {
    let name = args.name();
    args.act(if to_run { Action::Start } else { Action::Stop })?;
    let after = args.observe()?;
    let mut outcome = match (to_run, after.running) {
        (true, true) => Outcome::succeeded(format!("Started service {name}")).change(name, true),
        (false, false) => {
            Outcome::succeeded(format!("Service {name} was killed")).change(name, false)
        }
        (true, false) => Outcome::failed(format!("Service {name} failed to start")),
        (false, true) => Outcome::failed(format!("Service {name} failed to die")),
    };
    if let Some(wanted) = args.enable() {
        let boot = boot::converge(
            &args.control,
            &after,
            wanted,
            if after.running { "running" } else { "dead" },
        )?;
        outcome.comment = boot.comment;
        outcome.changes.extend(boot.changes);
    }
    if let Some(seconds) = args.init_delay.filter(|seconds| to_run && *seconds > 0.0) {
        outcome.comment += &format!("\nDelayed return for {seconds} seconds");
    }
    Ok(outcome)
}

fn restart(args: Wanted) -> Result<Outcome> {
    match (args.observe()?.running, args.reload, args.force) {
        (false, ..) => react(&args, Action::Start, "started"),
        (true, true, true) => react(&args, Action::ForceReload, "forcefully reloaded"),
        (true, true, false) => react(&args, Action::Reload, "reloaded"),
        (true, false, _) => react(&args, Action::Restart, "restarted"),
    }
}

fn stop(args: Wanted) -> Result<Outcome> {
    if !args.observe()?.running {
        return Ok(Outcome::succeeded("Service is already stopped"));
    }
    react(&args, Action::Stop, "stopped")
}

fn react(args: &Wanted, action: Action, done: &str) -> Result<Outcome> {
    if context::is_test() {
        return Ok(Outcome::pending(format!("Service is set to be {done}")));
    }
    if offline() && !file::exists(&format!("/etc/init.d/{}", args.name()))? {
        return Ok(Outcome::succeeded(OFFLINE));
    }
    args.act(action)?;
    Ok(Outcome::succeeded(format!("Service {done}")).change(args.name(), true))
}
