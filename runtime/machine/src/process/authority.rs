//! What a command needs of its call's grant.

use std::path::Path;

use saltern_policy::{Capability, Denial, Reason, Request};

use super::environment::{is_harmless, is_well_formed};
use super::{BaseEnvironment, Command, Program};
use crate::file::place::Place;
use crate::{Call, Error, Result, users};

/// The capability under which a program starts, and its object.
pub(super) enum Warrant<'a> {
    Probe(Vec<String>),
    Change(Vec<String>),
    Shell(&'a str),
    Script,
}

impl<'a> Warrant<'a> {
    /// The one that the call has for `program`, or else the one whose denial says most.
    pub fn of(call: &Call, program: &'a Program) -> Self {
        // Only a manifest can vouch that a program changes nothing.
        let is_probe = |words: &[String]| {
            let request = Request::command(Capability::Probe, words);
            call.grant().module().is_some() && call.grant().check_manifests(&request).is_ok()
        };
        let in_shell = |shell: &str, text: &str| [shell, "-c", text].map(str::to_owned).to_vec();
        match program {
            Program::Arguments(words) if is_probe(words) => Self::Probe(words.clone()),
            Program::Arguments(words) => Self::Change(words.clone()),
            Program::Line {
                text,
                shell: Some(shell),
            } if !is_login_shell(shell) => Self::Change(in_shell(shell, text)),
            Program::Line { text, .. } if call.is_test() && is_probe(&in_shell("sh", text)) => {
                Self::Probe(in_shell("sh", text))
            }
            Program::Line { text, .. } => Self::Shell(text),
            Program::Script { .. } => Self::Script,
        }
    }

    pub fn request(&self) -> Request<'_> {
        match self {
            Self::Probe(words) => Request::command(Capability::Probe, words),
            Self::Change(words) => Request::command(Capability::Change, words),
            Self::Shell(text) => Request::name(Capability::Shell, text),
            Self::Script => Request::bare(Capability::Script),
        }
    }
}

/// Any other program might read `-c TEXT` as something that the author never wrote.
fn is_login_shell(shell: &str) -> bool {
    let is_listed = |list: String| list.lines().any(|line| line.trim() == shell);
    shell == "/bin/sh"
        || Path::new(shell).is_absolute()
            && (std::env::var_os("SHELL").is_some_and(|own| own == shell)
                || std::fs::read_to_string("/etc/shells").is_ok_and(is_listed))
}

/// Checks the variables that a command sets.
pub(super) fn check_environment(call: &Call, command: &Command) -> Result<()> {
    if command.base_environment == BaseEnvironment::Login
        && matches!(command.program, Program::Arguments(_))
    {
        return Err(Error::failed(
            "A login environment runs the user's profile, so it goes only with a line or a script",
        ));
    }
    let path = command
        .path_prefix
        .as_deref()
        .map(|prefix| ("PATH", prefix));
    for (name, value) in command
        .environment
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()))
        .chain(path)
    {
        check_form(name, value)?;
        if !is_harmless(name) {
            call.check(&Request::name(Capability::Environment, name))?;
        }
    }
    Ok(())
}

/// Checks the folder that a command starts in, on which most programs act. The user's home, `/` and the
/// job's own folder are not the caller's choice.
pub(super) fn check_folder(call: &Call, command: &Command, user: Option<&str>) -> Result<()> {
    let Some(folder) = command.folder.as_deref().filter(|it| it.is_absolute()) else {
        return Ok(());
    };
    if folder.parent().is_none()
        || std::env::current_dir().is_ok_and(|own| own == folder)
        || users::home(user).is_some_and(|home| Path::new(&home) == folder)
    {
        return Ok(());
    }
    let real = match call.grant().is_bounded(Capability::Stat) {
        true => Place::reach(call, Capability::Stat, folder, true)?.path,
        false => folder.canonicalize().unwrap_or_else(|_| folder.to_owned()),
    };
    // A program obeys what it finds there, such as `.git/config`, which no entry let the call write.
    (call.without_temporary()).check_bounds(&Request::path(Capability::Stat, &real))
}

/// Decides whether a program may go on running after its call. `lead` begins the rule of a denial.
pub(super) fn check_staying(call: &Call, warrant: &Warrant, lead: &str) -> Result<(), Box<Denial>> {
    let Some((name, _)) = call.grant().tenant().filter(|(_, it)| !it.background) else {
        return Ok(());
    };
    let rule = format!("{lead}tenant {name} may keep no program in the background");
    let denial = call.grant().deny(&warrant.request(), Reason::Bounds, rule);
    Err(denial.with_remedy(format!("set tenants.{name}.background: true")))
}

pub(super) fn check_form(name: &str, value: &str) -> Result<()> {
    match is_well_formed(name, value) {
        true => Ok(()),
        false => Err(Error::failed(format!(
            "Cannot set the variable {name:?}: its name is empty or has '=', or it has a NUL"
        ))),
    }
}

/// Whom a command runs as: its own user, else its state's, else its tenant's. `None` is the host.
pub(super) fn check_user<'a>(
    call: &'a Call,
    command: &'a Command,
    warrant: &Warrant,
) -> Result<Option<&'a str>> {
    if let Some(group) = &command.group {
        call.check(&Request::name(Capability::RunAs, &format!(":{group}")))?;
    }
    if let Some(user) = &command.user {
        call.check(&Request::name(Capability::RunAs, user))?;
        return Ok(Some(user));
    }
    if let Some(user) = call.run_as() {
        call.check_bounds(&Request::name(Capability::RunAs, user))?;
        return Ok(Some(user));
    }
    let Some((name, tenant)) = call.grant().tenant() else {
        return Ok(None);
    };
    if tenant.user.is_none() {
        let denial = call.grant().deny(
            &warrant.request(),
            Reason::Protected,
            format!("tenant {name} has no user to run it as"),
        );
        call.enforce(Err(denial.with_remedy(format!("set tenants.{name}.user"))))?;
    }
    Ok(tenant.user.as_deref())
}
