//! Programs, and the environment that a job's programs inherit.
//!
//! [`run`] and [`start`] are for what a module or a state's author asks for, and take the road of
//! grants, dry runs and the journal. `Tools` is for the programs that the other capabilities are
//! built on.

mod authority;
mod child;
mod command;
mod confine;
mod crontab;
mod descriptors;
mod environment;
mod identity;
mod launch;
mod prepare;
mod script;
mod tool;
mod words;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Request};

use self::authority::Warrant;
pub(crate) use self::child::Handle;
pub use self::child::{Reprieve, interrupt, interrupted};
pub use self::command::{BaseEnvironment, Bounds, Command, Output, Program, Status};
use self::crontab::Crontab;
pub(crate) use self::crontab::is_tenants_table;
pub use self::descriptors::{raise_descriptor_limit, restore_descriptor_limit};
pub(crate) use self::environment::{Environment, Scopes};
use self::prepare::Prepared;
pub(crate) use self::tool::{Tool, Tools};
pub use self::words::split;
use crate::file::place::Place;
use crate::rehearsal::Leash;
use crate::{Builder, Call, Content, Effect, Error, Result};

/// Runs a program to its end. Its failure is no error. In a dry run only a probe runs.
pub fn run(call: &Call, command: &Command) -> Result<Output> {
    run_into(call, command, None)
}

/// Judges a [`run`] by its program and variables, without doing it.
pub fn plan(call: &Call, command: &Command) -> Result<()> {
    call.check(&Warrant::of(call, &command.program).request())?;
    authority::check_environment(call, command)
}

/// As [`run`], but the whole standard output becomes a content.
pub fn run_to_content(call: &Call, command: &Command) -> Result<(Output, Content)> {
    struct Sink<'a>(&'a Call, Builder);

    impl Write for Sink<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.1
                .write(self.0, bytes)
                .map(|()| bytes.len())
                .map_err(io::Error::other)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut sink = Sink(call, Builder::default());
    Ok((run_into(call, command, Some(&mut sink))?, sink.1.finish()?))
}

fn run_into(call: &Call, command: &Command, sink: Option<&mut dyn Write>) -> Result<Output> {
    let warrant = Warrant::of(call, &command.program);
    let output = launch(call, command, &warrant, |start, effect| {
        let output = match (start, sink) {
            (Start::Real(prepared), sink) => prepared.run(sink)?,
            (Start::Canned(mut output), Some(sink)) => sink
                .write_all(&std::mem::take(&mut output.stdout))
                .map(|()| output)?,
            (Start::Canned(output), None) => output,
        };
        effect.after(output.status.to_string());
        Ok(output)
    })?;
    if let Some(name) = output.strays.first() {
        let lead = format!("it left {name:?} running, which was ended, since ");
        match (
            authority::check_staying(call, &warrant, &lead),
            &command.program,
        ) {
            // What a module runs, such as git, may leave a helper that nobody has asked for.
            (Err(denial), Program::Arguments(_)) => call.note(&denial.explanation()),
            (decision, _) => call.enforce(decision)?,
        }
    }
    if let Some((name, _)) = call.grant().tenant().filter(|_| !output.success()) {
        call.hint(format!(
            "If the program missed a file or a server, add that to read, write, urls or connect under \
             tenants.{name}. A tenant's programs reach nothing else."
        ));
    }
    if output.truncated {
        let setting = match call.grant().is_confined() {
            true => "limits.memory in the policy",
            false => "saltern_limits.job_memory",
        };
        call.note(&format!(
            "A program wrote more than there is memory for, so only the first {} MiB were kept. \
             Send its output to a file, or raise {setting}",
            command::HEAD >> 20
        ));
    }
    Ok(output)
}

/// Starts a program that outlives the job, and gives its process ID.
pub fn start(call: &Call, command: &Command) -> Result<u32> {
    if command.timeout.is_some() {
        return Err(Error::failed(
            "A program in the background cannot have a timeout",
        ));
    }
    let warrant = Warrant::of(call, &command.program);
    call.check(&warrant.request())?;
    call.enforce(authority::check_staying(call, &warrant, ""))?;
    call.foresee(&warrant.request(), "run in the background")?;
    call.refuse_in_test(&warrant.request())?;
    launch(call, command, &warrant, |start, effect| {
        let pid = match start {
            Start::Real(prepared) => prepared.start()?,
            Start::Canned(output) => output.pid,
        };
        effect.after(format!("started as process {pid}"));
        Ok(pid)
    })
}

/// A program that has been allowed.
enum Start {
    Real(Box<Prepared>),
    /// A module's test has answered for it, or one of the host's tools.
    Canned(Output),
}

/// The one road from a command to a child.
fn launch<T>(
    call: &Call,
    command: &Command,
    warrant: &Warrant,
    go: impl FnOnce(Start, &mut Effect) -> io::Result<T>,
) -> Result<T> {
    let call = match &command.program {
        Program::Script { body, source, .. } => &call.for_script(source.as_deref(), body),
        _ => call,
    };
    let request = warrant.request();
    call.check(&request)?;
    authority::check_environment(call, command)?;
    let user = authority::check_user(call, command, warrant)?;
    authority::check_folder(call, command, user)?;
    let leash = match (warrant, &command.program) {
        // A line is the author's, whatever a manifest says of it.
        (Warrant::Probe(_), Program::Arguments(_)) => Leash::Watched,
        _ => Leash::Short,
    };
    let crontab = Crontab::of(command);
    let tenants_crontab = crontab.filter(|_| call.grant().tenant().is_some());
    if let Some(crontab) = tenants_crontab {
        call.enforce(call.grant().check_crontab(&request, crontab.owner))?;
    }
    let perform = |effect: &mut Effect| {
        tracing::debug!("Running {}", call.for_log(&request));
        let line = || request.object.to_string();
        let stand_in = call.machine().settings.stand_in.as_ref();
        let canned = (stand_in.and_then(|it| it.run(&line(), command.stdin.as_deref())))
            .or_else(|| Some(tenants_crontab?.run_for_tenant(call, leash).map_err(failed)));
        let start = match canned {
            Some(output) => Start::Canned(output?),
            None => Start::Real(
                Prepared::new(call, command, user, leash)
                    .map_err(failed)?
                    .into(),
            ),
        };
        go(start, effect).map_err(|error| {
            if error.kind() == io::ErrorKind::NotFound {
                call.missed();
            }
            failed(error)
        })
    };
    if matches!(warrant, Warrant::Probe(_)) {
        return perform(&mut Effect::default());
    }
    if !(call.is_test() || call.is_condition()) {
        confine::make_named_folders(call, &command.program)?;
    }
    let as_host = tenants_crontab.or(crontab.filter(|_| user.is_none()));
    match as_host.and_then(|crontab| crontab.table(call)) {
        Some(table) => call.effect_on(&request, &table, perform),
        None => call.effect(&request, perform),
    }
}

/// An error of this module's, or a tool's own reason: its text is complete as it is.
pub(crate) fn failed(error: io::Error) -> Error {
    Error::failed(error.to_string())
}

/// Finds a program. A path, unlike a bare name, needs `stat`.
pub fn which(call: &Call, name: &str) -> Result<Option<PathBuf>> {
    if (call.machine().settings.stand_in.as_ref()).is_some_and(|it| it.has_program(name)) {
        return Ok(Some(name.into()));
    }
    if !name.contains('/') {
        let found = environment::search(name, &job_variables(call));
        // A tenant chooses its `PATH`.
        let is_a_neighbours = |path: &Path| {
            call.grant().tenant().is_some()
                && !environment::is_in_system_path(path)
                && call.is_hidden(&crate::file::trace(path, &mut Vec::new()))
        };
        let found = found.filter(|path| !is_a_neighbours(path));
        if found.is_none() {
            call.missed();
        }
        return Ok(found);
    }
    let path = Path::new(name);
    if !path.is_absolute() {
        return Ok(None);
    }
    call.check(&Request::path(Capability::Stat, path))?;
    // A manifest names the program, wherever its links lead. The policy bounds that too.
    if call.grant().is_confined() {
        let place = Place::reach(call, Capability::Stat, path, true)?;
        call.check_bounds(&Request::path(Capability::Stat, &place.path))?;
    }
    Ok(environment::is_program(path).then(|| path.to_owned()))
}

/// The job's variables that the call may read, in the order of their names.
pub fn variables(call: &Call) -> Vec<(String, String)> {
    (job_variables(call).into_iter())
        .map(|(name, value)| {
            (
                name.to_string_lossy().into_owned(),
                value.to_string_lossy().into_owned(),
            )
        })
        .filter(|(name, _)| call.allows(&Request::name(Capability::Environment, name)))
        .collect()
}

/// Sets or unsets a variable for the programs that the job starts from now on. Where a third party is
/// among the callers, it lasts until that one's call ends.
pub fn set_variable(call: &Call, name: &str, value: Option<&str>) -> Result<()> {
    authority::check_form(name, value.unwrap_or_default())?;
    // It ends with the job, so the journal has nothing to keep.
    let request = Request::name(Capability::Environment, name);
    call.check(&request)?;
    call.refuse_in_test(&request)?;
    let scope = call.variables().innermost();
    (scope.unwrap_or(&call.machine().environment).lock()).set(name, value);
    Ok(())
}

fn job_variables(call: &Call) -> environment::Variables {
    let is_tenant = call.grant().tenant().is_some();
    let variables = call.machine().environment.lock().variables(is_tenant);
    call.variables().over(variables)
}
