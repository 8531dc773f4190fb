//! Starting a child. Everything has been decided and checked by now.

use std::ffi::{CString, OsString};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::unistd;
use rustix::fs::{MemfdFlags, Mode, memfd_create};
use rustix::process::Signal;

use super::child::{Capture, Direct, Handle, Running};
use super::confine::Confinement;
use super::environment::{self, Variables};
use super::identity::Identity;
use super::{Bounds, Output};
use crate::cell::{Admission, Inmate, Usual};
use crate::rehearsal::Escort;

/// A child that is ready to start.
#[derive(Clone, Default)]
pub(super) struct Launch {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    pub folder: PathBuf,
    pub variables: Variables,
    pub stdin: Option<Arc<File>>,
    pub merge_stderr: bool,
    pub identity: Option<Identity>,
    pub umask: Option<u32>,
    /// For a tenant's program.
    pub confinement: Option<Arc<Confinement>>,
    pub timeout: Option<Duration>,
    pub bounds: Bounds,
    /// In a plan.
    pub escort: Option<Escort>,
    /// For a tenant's program.
    pub admission: Option<Admission>,
}

impl Launch {
    /// Runs it to its end, with its standard output going to `sink` if there is one.
    pub fn run(&self, sink: Option<&mut dyn Write>) -> io::Result<Output> {
        let (mut stdout, mut stderr) = (Capture::new(self.bounds), Capture::new(self.bounds));
        let (out, out_end) = self.pipe()?;
        let mut streams: Vec<(_, &mut dyn Write)> = match sink {
            Some(sink) => vec![(out, sink)],
            None => vec![(out, &mut stdout)],
        };
        let err_end = if self.merge_stderr {
            out_end.try_clone()?
        } else {
            let (err, end) = self.pipe()?;
            streams.push((err, &mut stderr));
            end
        };
        // Without a timeout it stays in the host's group, and so keeps the terminal and its Ctrl-C. But
        // the group of a tenant's job loses its priority.
        let grouping = match self.timeout.is_some() || Usual::get().is_some() {
            true => Grouping::OwnGroup,
            false => Grouping::Inherited,
        };
        let started = self.spawn(out_end.into(), err_end.into(), grouping)?;
        let timeout = self.timeout.and_then(|it| Instant::now().checked_add(it));
        let deadline = timeout.into_iter().chain(self.bounds.deadline).min();
        let (pid, status, strays) = match started {
            Started::Direct(mut child) => {
                let status = Running::new(&mut child, deadline).finish(streams)?;
                (child.id(), status, Vec::new())
            }
            Started::Kept(mut inmate) => {
                let status = Running::new(&mut inmate, deadline).finish(streams)?;
                (inmate.id(), status, inmate.dismiss(status)?)
            }
        };
        let truncated = stdout.truncated || stderr.truncated;
        Ok(Output {
            pid,
            status,
            stdout: stdout.bytes,
            stderr: stderr.bytes,
            truncated,
            strays,
        })
    }

    /// Runs it to its end, which it reaches even if the host dies: it has a session of its own, and
    /// writes to files, since a pipe without a reader would kill it.
    pub fn run_outliving(&self) -> io::Result<Output> {
        let files = [memory_file(&[])?, memory_file(&[])?];
        for file in &files {
            rustix::fs::fcntl_setfl(file, rustix::fs::OFlags::APPEND)?;
        }
        let (stdout, stderr) = (files[0].try_clone()?, files[1].try_clone()?);
        let Started::Direct(Direct { mut child, .. }) =
            self.spawn(stdout.into(), stderr.into(), Grouping::OwnSession)?
        else {
            return Err(io::Error::other(
                "a tenant's program cannot outlive its job",
            ));
        };
        let status = child.wait()?.into();
        let [stdout, stderr] = files.map(|mut file| {
            let mut bytes = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut bytes).map(|_| bytes)
        });
        Ok(Output {
            pid: child.id(),
            status,
            stdout: stdout?,
            stderr: stderr?,
            truncated: false,
            strays: Vec::new(),
        })
    }

    /// Starts it in a session of its own, without output, and gives its process ID.
    pub fn start(&self) -> io::Result<u32> {
        match self.spawn(Stdio::null(), Stdio::null(), Grouping::OwnSession)? {
            Started::Direct(Direct { mut child, .. }) => {
                let pid = child.id();
                // If it ends before the job does, it must not linger as a zombie.
                std::thread::Builder::new().spawn(move || child.wait())?;
                Ok(pid)
            }
            Started::Kept(inmate) => {
                let pid = inmate.id();
                inmate.release();
                Ok(pid)
            }
        }
    }

    /// A pipe that the child's user may open again, as `>/dev/stdout` does.
    fn pipe(&self) -> io::Result<(io::PipeReader, io::PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        if let Some(identity) = self
            .identity
            .as_ref()
            .filter(|_| unistd::geteuid().is_root())
        {
            std::os::unix::fs::fchown(&writer, Some(identity.user.uid.as_raw()), None)?;
        }
        Ok((reader, writer))
    }

    fn spawn(&self, stdout: Stdio, stderr: Stdio, grouping: Grouping) -> io::Result<Started> {
        let (name, arguments) = self
            .words
            .split_first()
            .ok_or_else(|| io::Error::other("the command is empty"))?;
        let failed = |error: io::Error| {
            io::Error::new(
                error.kind(),
                format!("Unable to run '{}': {error}", name.display()),
            )
        };
        let path = match name.to_str().filter(|name| !name.contains('/')) {
            Some(bare) => environment::search(bare, &self.variables)
                .ok_or_else(|| failed(rustix::io::Errno::NOENT.into()))?,
            None => self.folder.join(name),
        };
        let stdin = match &self.stdin {
            Some(file) => file.try_clone()?.into(),
            None => Stdio::null(),
        };
        let mut command = process::Command::new(path);
        command
            .arg0(name)
            .args(arguments)
            .env_clear()
            .envs(&self.variables)
            .current_dir(&self.folder);
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        if grouping == Grouping::OwnGroup {
            command.process_group(0);
        }
        let hosts = self.confinement.as_ref().and_then(|it| it.hosts.as_ref());
        let keeper_is_gate = !self.escort.as_ref().is_some_and(Escort::has_warden);
        let steps = Steps {
            keeper_is_gate,
            new_session: grouping == Grouping::OwnSession,
            identity: self.identity.clone().filter(Identity::is_a_change),
            umask: self.umask,
            usual: Usual::get().map(|usual| (usual, self.admission.is_some())),
            // That signal comes when the thread that forked ends, as an escort's does at once.
            ends_with_host: grouping == Grouping::OwnGroup
                && self.escort.is_none()
                && Usual::get().is_some(),
            confinement: self
                .confinement
                .clone()
                .zip(Some(CString::new(self.folder.as_os_str().as_bytes())?)),
        };
        let fork = |command: &mut process::Command| match &self.escort {
            Some(escort) => escort.spawn(command, hosts.map(|it| &it.reach)),
            None => command.spawn(),
        };
        match &self.admission {
            Some(admission) => {
                let user = (self.identity.as_ref()).map_or_else(unistd::geteuid, |it| it.user.uid);
                let started = admission.start(command, user.as_raw(), |it| steps.add_to(it), fork);
                started.and_then(|inmate| {
                    if let Some(hosts) = hosts.filter(|_| keeper_is_gate) {
                        hosts.post(&inmate)?;
                    }
                    Ok(Started::Kept(inmate))
                })
            }
            None => {
                steps.add_to(&mut command);
                let leads_group = grouping != Grouping::Inherited;
                fork(&mut command).map(|child| Started::Direct(Direct { child, leads_group }))
            }
        }
        .map_err(failed)
    }
}

enum Started {
    Direct(Direct),
    Kept(Inmate),
}

#[derive(Clone, Copy, PartialEq)]
enum Grouping {
    Inherited,
    OwnGroup,
    OwnSession,
}

/// What the child does to itself between fork and exec.
struct Steps {
    new_session: bool,
    identity: Option<Identity>,
    umask: Option<u32>,
    /// What the host had before it was held to a tenant's limits, and whether the child is the tenant's.
    usual: Option<(Usual, bool)>,
    ends_with_host: bool,
    /// Whether a confined child's connections are its keeper's to make, and not a plan's warden's.
    keeper_is_gate: bool,
    /// With the working folder.
    confinement: Option<(Arc<Confinement>, CString)>,
}

#[allow(unsafe_code)]
impl Steps {
    fn add_to(self, command: &mut process::Command) {
        // A command without steps starts by vfork, which does not copy the host's page tables.
        if self.new_session
            || self.identity.is_some()
            || self.umask.is_some()
            || self.usual.is_some()
            || self.confinement.is_some()
        {
            // SAFETY: `take` makes system calls only. It neither allocates nor locks.
            unsafe { command.pre_exec(move || self.take()) };
        }
    }

    fn take(&self) -> io::Result<()> {
        if self.new_session {
            rustix::process::setsid()?;
        }
        if let Some(umask) = self.umask {
            rustix::process::umask(Mode::from_raw_mode(umask));
        }
        if let Some((usual, is_tenants)) = self.usual {
            usual.restore(is_tenants)?;
        }
        if let Some((confinement, _)) = &self.confinement {
            confinement.enter()?;
        }
        if let Some(identity) = &self.identity {
            // The user goes last, since it takes away the right to change the others.
            unistd::setgroups(&identity.groups)?;
            unistd::setgid(identity.gid)?;
            unistd::setuid(identity.user.uid)?;
        }
        if self.ends_with_host {
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        }
        if let Some((confinement, folder)) = &self.confinement {
            // Root entered the folder. The tenant must be able to reach it too.
            rustix::process::chdir(folder.as_c_str())?;
            confinement.restrict()?;
            if let Some(hosts) = confinement.hosts.as_ref().filter(|_| self.keeper_is_gate) {
                hosts.submit()?;
            }
        }
        Ok(())
    }
}

/// A nameless file in memory that holds `bytes`, positioned at its start. As a standard input it
/// cannot block the host, however little of it the child reads.
pub(super) fn memory_file(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create(c"saltern", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}
