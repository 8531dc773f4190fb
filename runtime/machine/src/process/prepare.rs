//! From a command that is allowed to a child that is ready to start.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use saltern_policy::PRIVATE_PREFIX;
use tempfile::{TempDir, TempPath};

use super::confine::Confinement;
use super::environment::{Variables, is_program};
use super::identity::Identity;
use super::launch::{Launch, memory_file};
use super::{BaseEnvironment, Command, Output, Program, job_variables, script, split};
use crate::Call;
use crate::cell::Admission;
use crate::rehearsal::{Escort, Leash};

/// How long a user's profile may take.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);

/// A launch, and the temporary files that must last as long as its child.
pub(super) struct Prepared {
    launch: Launch,
    script: Option<TempPath>,
    /// A tenant's `TMPDIR`.
    scratch: Option<TempDir>,
}

impl Prepared {
    pub fn new(
        call: &Call,
        command: &Command,
        user: Option<&str>,
        leash: Leash,
    ) -> io::Result<Self> {
        let identity = Identity::find(user, command.group.as_deref())?;
        let mut variables = match command.base_environment {
            BaseEnvironment::Empty => Variables::new(),
            BaseEnvironment::Job | BaseEnvironment::Login => job_variables(call),
        };
        let launch = Launch {
            folder: folder(command.folder.as_deref(), identity.as_ref(), &variables)?,
            umask: command.umask.or(call.umask()).map(|umask| umask & 0o777),
            identity,
            escort: Escort::of(call, leash),
            ..Launch::default()
        };
        let mut this = Self {
            launch,
            script: None,
            scratch: None,
        };
        if call.grant().tenant().is_some() {
            // By that name, no pattern gives it to another tenant.
            let leftovers = &call.machine().leftovers;
            let scratch = leftovers.named_folder(&std::env::temp_dir(), PRIVATE_PREFIX)?;
            let Launch {
                identity, folder, ..
            } = &this.launch;
            let confinement = Confinement::new(call, identity.as_ref(), folder, scratch.path())?;
            this.launch.confinement = Some(Arc::new(confinement));
            variables.insert("TMPDIR".into(), scratch.path().into());
            this.launch.admission = Admission::of(call, Some(scratch.path()));
            this.scratch = Some(scratch);
        }

        let own = this
            .launch
            .identity
            .as_ref()
            .filter(|_| user.is_some())
            .map(identify)
            .unwrap_or_default();
        if command.base_environment == BaseEnvironment::Login {
            variables.extend(this.login(&command.program, own.clone()));
        }
        variables.extend(own);
        variables.extend(
            command
                .environment
                .iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        if let Some(prefix) = &command.path_prefix {
            let path = variables
                .remove(OsStr::new("PATH"))
                .filter(|path| !path.is_empty());
            variables.insert(
                "PATH".into(),
                Vec::from_iter([prefix.into()].into_iter().chain(path)).join(OsStr::new(":")),
            );
        }

        this.launch.words = this.words(call, command)?;
        // Only now, when root has done with it, may the tenant change what is in its folder.
        if let Some(scratch) = &this.scratch {
            std::os::unix::fs::chown(scratch, this.owner(), None)?;
        }
        this.launch.variables = variables;
        this.launch.stdin = command
            .stdin
            .as_deref()
            .map(memory_file)
            .transpose()?
            .map(Arc::new);
        this.launch.merge_stderr = command.merge_stderr;
        this.launch.timeout = command.timeout;
        this.launch.bounds = command.bounds;
        Ok(this)
    }

    /// As [`Launch::run`]. What it may leave running keeps its `TMPDIR`.
    pub fn run(self, sink: Option<&mut dyn Write>) -> io::Result<Output> {
        let output = self.launch.run(sink)?;
        if self.launch.admission.is_some_and(|it| it.may_stay()) {
            let _kept = self.scratch.map(TempDir::keep);
        }
        Ok(output)
    }

    /// Starts it in the background. Its temporary files stay, since it may need them at any time.
    pub fn start(self) -> io::Result<u32> {
        let pid = self.launch.start()?;
        self.script.map(TempPath::keep).transpose()?;
        let _kept = self.scratch.map(TempDir::keep);
        Ok(pid)
    }

    fn owner(&self) -> Option<u32> {
        self.launch
            .identity
            .as_ref()
            .map(|identity| identity.user.uid.as_raw())
    }

    fn words(&mut self, call: &Call, command: &Command) -> io::Result<Vec<OsString>> {
        let words = match &command.program {
            Program::Arguments(words) => words.clone(),
            Program::Line { text, shell: None } => split(text)?,
            Program::Line {
                text,
                shell: Some(shell),
            } => {
                // A tenant learns nothing of a path that its programs cannot see.
                let is_tenants = self.launch.confinement.is_some();
                if !is_tenants && shell.contains('/') && !is_program(Path::new(shell)) {
                    return Err(io::Error::other(format!(
                        "The shell {shell} is not available"
                    )));
                }
                vec![shell.clone(), "-c".to_owned(), text.clone()]
            }
            Program::Script {
                body,
                suffix,
                interpreter,
                arguments,
                ..
            } => {
                let path = self.write_script(call, body, suffix, command.folder.as_deref())?;
                let is_executable = body.starts_with(b"#!") || body.starts_with(b"\x7fELF");
                let interpreter = interpreter
                    .as_deref()
                    .or((!is_executable).then_some("/bin/sh"));
                let program = interpreter
                    .map(OsString::from)
                    .into_iter()
                    .chain([path.into()]);
                return Ok(program
                    .chain(arguments.iter().map(OsString::from))
                    .collect());
            }
        };
        Ok(words.into_iter().map(OsString::from).collect())
    }

    /// A script goes into its working folder, as in Salt, which is the way round a `noexec` `/tmp`.
    fn write_script(
        &mut self,
        call: &Call,
        body: &[u8],
        suffix: &str,
        folder: Option<&Path>,
    ) -> io::Result<PathBuf> {
        if suffix.contains('/') {
            return Err(io::Error::other(format!(
                "The suffix {suffix:?} of a script has a slash"
            )));
        }
        let folder = self
            .scratch
            .as_ref()
            .map(TempDir::path)
            .or(folder)
            .map_or_else(std::env::temp_dir, Path::to_owned);
        let script = script::write(call.machine(), &folder, suffix, body, self.owner())?;
        Ok(self.script.insert(script).to_path_buf())
    }

    /// What the profile of the program's user exports. A profile that fails exports nothing.
    fn login(&self, program: &Program, mut variables: Variables) -> Variables {
        let shell = match program {
            Program::Line {
                shell: Some(shell), ..
            } => shell.into(),
            _ => std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()),
        };
        variables.extend([
            ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()),
            ("SHELL".into(), shell.clone()),
        ]);
        // The first NUL ends whatever the profile itself prints.
        let words = [
            shell,
            "-l".into(),
            "-c".into(),
            r"printf '\0'; exec /usr/bin/env -0".into(),
        ];
        let launch = Launch {
            words: words.into(),
            variables,
            timeout: Some(LOGIN_TIMEOUT),
            admission: self.launch.admission.as_ref().map(Admission::for_prelude),
            ..self.launch.clone()
        };
        let Ok(output) = launch
            .run(None)
            .inspect_err(|error| tracing::warn!("Cannot read the login environment: {error}"))
        else {
            return Variables::new();
        };
        let variable = |entry: &[u8]| {
            let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
            let is_the_shells_own = matches!(name, b"PWD" | b"OLDPWD" | b"SHLVL" | b"_");
            (!is_the_shells_own).then(|| {
                (
                    OsStr::from_bytes(name).into(),
                    OsStr::from_bytes(&value[1..]).into(),
                )
            })
        };
        output
            .stdout
            .split(|&byte| byte == 0)
            .skip(1)
            .filter_map(variable)
            .collect()
    }
}

/// The variables that say who a user is.
fn identify(Identity { user, .. }: &Identity) -> Variables {
    let name = || OsString::from(&user.name);
    Variables::from([
        ("HOME".into(), user.dir.clone().into()),
        ("USER".into(), name()),
        ("LOGNAME".into(), name()),
    ])
}

fn folder(
    given: Option<&Path>,
    identity: Option<&Identity>,
    variables: &Variables,
) -> io::Result<PathBuf> {
    let is_usable = |folder: &&Path| folder.is_absolute() && folder.is_dir();
    if let Some(folder) = given {
        let missing = || {
            io::Error::other(format!(
                "Specified cwd '{}' either not absolute or does not exist",
                folder.display()
            ))
        };
        return Some(folder)
            .filter(is_usable)
            .map(Path::to_owned)
            .ok_or_else(missing);
    }
    let home = match (identity, variables.get(OsStr::new("HOME"))) {
        (Some(identity), _) => Some(identity.user.dir.clone()),
        (None, Some(home)) => Some(home.into()),
        (None, None) => nix::unistd::User::from_uid(nix::unistd::geteuid())?.map(|user| user.dir),
    };
    let can_enter = |home: &&Path| rustix::fs::access(*home, rustix::fs::Access::EXEC_OK).is_ok();
    Ok(home
        .as_deref()
        .filter(is_usable)
        .filter(can_enter)
        .unwrap_or(Path::new("/"))
        .to_owned())
}
