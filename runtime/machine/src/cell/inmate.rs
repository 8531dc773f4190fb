//! Starting a program in a cell, under a keeper, and the job's end of the line to that.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use nix::sys::signal::SigSet;
use nix::unistd::{ForkResult, fork};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions, getrlimit, setrlimit};
use rustix::thread::UnshareFlags;
use saltern_policy::Limit;

use super::background::Terms;
use super::census::{self, Member};
use super::cgroup::Cgroup;
use super::keeper::{self, Report};
use super::{Cell, Usual, inheritance};
use crate::Call;
use crate::process::{Handle, Status, interrupted};
use crate::rehearsal::{Rehearsal, offstage, unshare};

/// How long what a program has left may take to end by itself.
const LINGER: Duration = Duration::from_secs(1);

/// How long a keeper may take to end its processes, before the job goes on without waiting.
const PATIENCE: Duration = Duration::from_secs(10);

/// For how many of a tenant's jobs `RLIMIT_NPROC` leaves room.
const MOST_NEIGHBOURS: u64 = 4;

/// What it takes to start a program in its job's cell.
#[derive(Clone)]
pub(crate) struct Admission {
    cell: Arc<Cell>,
    rehearsal: Option<Arc<Rehearsal>>,
    /// Whether what it leaves running may stay.
    may_stay: bool,
    /// Its `TMPDIR`.
    scratch: Option<PathBuf>,
}

impl Admission {
    /// `None` unless the call is a tenant's.
    pub fn of(call: &Call, scratch: Option<&Path>) -> Option<Self> {
        let ((_, tenant), machine) = (call.grant().tenant()?, call.machine());
        let rehearsal = machine.rehearsal().cloned();
        let is_granted = tenant.background || !call.grant().policy().enforces();
        Some(Self {
            cell: machine.cell.clone()?,
            may_stay: is_granted && rehearsal.is_none(),
            rehearsal,
            scratch: scratch.map(Path::to_owned),
        })
    }

    /// Whether what the program leaves running may stay. Its keeper then removes its `TMPDIR`, in the end.
    pub fn may_stay(&self) -> bool {
        self.may_stay
    }

    /// For a program that only prepares this one, and so leaves nothing behind.
    pub fn for_prelude(&self) -> Self {
        Self {
            may_stay: false,
            ..self.clone()
        }
    }

    /// Starts `command` as `user`. `add_steps` adds what else the child does before its exec, and `spawn` forks.
    #[expect(
        unsafe_code,
        reason = "there is no safe way to act between fork and exec"
    )]
    pub fn start(
        &self,
        mut command: Command,
        user: u32,
        add_steps: impl FnOnce(&mut Command),
        spawn: impl FnOnce(&mut Command) -> io::Result<Child>,
    ) -> io::Result<Inmate> {
        keeper::check_available()?;
        census::check_proc()?;
        let (mut socket, keepers_end) = UnixStream::pair()?;
        let (doors, is_bounded) = self.prepare(user)?;
        let share = &self.cell.share;
        let entrance = Entrance {
            socket: keepers_end,
            terms: self.terms()?,
            libraries: libraries(),
            doors,
            file_size: share.disk,
        };
        // The user's other jobs and its background programs draw on the same count.
        let room = share
            .processes
            .saturating_mul(share.jobs.min(MOST_NEIGHBOURS) + 1);
        let processes = (!is_bounded).then_some((share.processes, room));
        // SAFETY: `enter` makes system calls only. It neither allocates nor locks.
        unsafe { command.pre_exec(move || entrance.enter()) };
        add_steps(&mut command);
        // SAFETY: nor does `settle`.
        unsafe { command.pre_exec(move || settle(processes)) };
        let keeper = spawn(&mut command)?;
        drop(command);

        let mut pid = [0; 4];
        socket.read_exact(&mut pid)?;
        socket.set_nonblocking(true)?;
        let inmate = Inmate {
            admission: self.clone(),
            pid: u32::from_ne_bytes(pid),
            line: Arc::new(Line {
                keeper: Pid::from_child(&keeper),
                socket,
                is_occupied: AtomicBool::new(true),
                written: AtomicI64::new(0),
                reached: OnceLock::new(),
            }),
            keeper: Some(keeper),
            is_released: false,
        };
        self.cell.add(inmate.line.clone()).map(|()| inmate)
    }

    /// Gives the doors of the cgroup, and whether that bounds processes.
    fn prepare(&self, user: u32) -> io::Result<(Vec<Arc<File>>, bool)> {
        let cell = &*self.cell;
        let state = &mut *cell.state.lock();
        if state.is_full || cell.began.elapsed() >= cell.share.time {
            let limit = if state.is_full {
                Limit::Disk
            } else {
                Limit::Time
            };
            let limit = cell.share.describe(limit);
            return Err(io::Error::other(format!("the job has reached {limit}")));
        }
        let places = cell.places.iter().chain(&self.scratch);
        state.growth.follow(user, places.map(PathBuf::as_path));
        let cgroup = match &mut state.cgroup {
            Some(cgroup) => cgroup,
            none => {
                let made = offstage(self.rehearsal.as_ref(), || Cgroup::new(&cell.share));
                none.insert(made.map_err(io::Error::other)?)
            }
        };
        if state.lines.is_empty() {
            // That was a background program's doing.
            cgroup.newly_reached();
        }
        Ok((cgroup.doors(), cgroup.bounds_processes()))
    }

    fn terms(&self) -> io::Result<CString> {
        let share = &self.cell.share;
        let terms = self.may_stay.then(|| Terms {
            tenant: share.tenant.clone(),
            folder: self.cell.background.path().to_owned(),
            system_root: self.cell.system_root.clone(),
            scratch: self.scratch.clone(),
            memory: share.memory,
            processes: share.processes,
            priority: Usual::get().map(|usual| usual.priority),
        });
        Ok(CString::new(serde_json::to_vec(&terms)?)?)
    }
}

/// The one variable that this program may need in order to start.
fn libraries() -> Option<CString> {
    let path = std::env::var_os("LD_LIBRARY_PATH")?;
    CString::new([b"LD_LIBRARY_PATH=", path.as_bytes()].concat()).ok()
}

/// What the child does first, while it has the host's rights.
struct Entrance {
    socket: UnixStream,
    terms: CString,
    libraries: Option<CString>,
    doors: Vec<Arc<File>>,
    file_size: Option<u64>,
}

#[expect(unsafe_code, reason = "there is no safe way to fork and exec")]
impl Entrance {
    /// Forks again. The parent becomes the keeper, and only the child returns.
    fn enter(&self) -> io::Result<()> {
        // A signal to the job's group must not reach the keeper.
        process::setpgid(None, None)?;
        process::set_child_subreaper(Some(process::getpid()))?;
        // SAFETY: this process has one thread.
        let forked = unsafe { fork() }?;
        // Only now, since wasmtime opens one in each new child.
        inheritance::drop_descriptors();
        if let ForkResult::Parent { child } = forked {
            let Err(error) = self.become_keeper(child.as_raw());
            let _ = nix::sys::signal::kill(child, nix::sys::signal::SIGKILL);
            return Err(error);
        }
        for door in &self.doors {
            rustix::io::write(door, b"0")?;
        }
        inheritance::drop_keys()?;
        // Shared memory would outlast it. Only root can ask for this, and not in every container.
        let _ = unshare(UnshareFlags::NEWIPC);
        // If the machine runs out of memory, this goes before anything of its owner's.
        let flags = OFlags::WRONLY | OFlags::CLOEXEC;
        let score = rustix::fs::open(c"/proc/self/oom_score_adj", flags, Mode::empty());
        let _ = score.and_then(|score| rustix::io::write(score, b"500"));
        self.file_size
            .map_or(Ok(()), |most| fix(Resource::Fsize, most))
    }

    fn become_keeper(&self, program: i32) -> io::Result<std::convert::Infallible> {
        SigSet::all().thread_block()?;
        rustix::io::write(&self.socket, &program.to_ne_bytes())?;
        rustix::stdio::dup2_stdin(&self.socket)?;
        // The job reads the program's pipes until they close.
        let null = rustix::fs::open(
            c"/dev/null",
            OFlags::RDONLY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        rustix::stdio::dup2_stdout(&null)?;
        rustix::stdio::dup2_stderr(&null)?;
        process::chdir(c"/")?;
        let mut digits = [0; 12];
        write!(&mut digits[..], "{program}")?;
        let arguments = [
            c"saltern".as_ptr(),
            keeper::ARGUMENT.as_ptr(),
            digits.as_ptr().cast(),
            self.terms.as_ptr(),
            ptr::null(),
        ];
        let libraries = self
            .libraries
            .as_ref()
            .map_or(ptr::null(), |it| it.as_ptr());
        let variables = [libraries, ptr::null()];
        // SAFETY: each text ends in NUL, and each list in a null pointer.
        unsafe {
            libc::execve(
                c"/proc/self/exe".as_ptr(),
                arguments.as_ptr(),
                variables.as_ptr(),
            )
        };
        Err(io::Error::last_os_error())
    }
}

/// What the child does last, as its own user. Where no cgroup bounds it, `processes` has its limit, and
/// how many more than now its user may have.
fn settle(processes: Option<(u64, u64)>) -> io::Result<()> {
    inheritance::drop_terminal()?;
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    match processes {
        Some((most, room)) => fix(Resource::Nproc, users_tasks(most)?.saturating_add(room)),
        None => Ok(()),
    }
}

/// A multiple of `step` that is above the number of this user's tasks. `RLIMIT_NPROC` counts them all, even
/// those in other containers, and the kernel tells that number only by refusing a fork.
#[expect(unsafe_code, reason = "there is no safe way to fork")]
fn users_tasks(step: u64) -> io::Result<u64> {
    const MOST_TASKS: u64 = 1 << 22;
    let mut limit = getrlimit(Resource::Nproc);
    let ceiling = limit.current.unwrap_or(MOST_TASKS).min(MOST_TASKS);
    let mut guess = step;
    while guess < ceiling {
        limit.current = Some(guess);
        setrlimit(Resource::Nproc, limit)?;
        // SAFETY: this process has one thread.
        match unsafe { fork() } {
            // SAFETY: it only ends the process.
            Ok(ForkResult::Child) => unsafe { libc::_exit(0) },
            Ok(ForkResult::Parent { .. }) => {
                rustix::io::retry_on_intr(|| process::wait(WaitOptions::empty()))?;
                break;
            }
            Err(_) => guess += step,
        }
    }
    Ok(guess)
}

/// Lowers a limit for good.
fn fix(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(most.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
    let limit = Rlimit {
        current: most,
        maximum: most,
    };
    Ok(setrlimit(resource, limit)?)
}

/// What a program's caller and the cell's watcher share.
#[derive(Debug)]
pub(super) struct Line {
    /// It is not reaped while the cell has this.
    keeper: Pid,
    socket: UnixStream,
    is_occupied: AtomicBool,
    pub written: AtomicI64,
    reached: OnceLock<Limit>,
}

impl Line {
    /// The keeper, unless nothing is below it.
    pub fn occupied_keeper(&self) -> Option<Pid> {
        self.is_occupied.load(Relaxed).then_some(self.keeper)
    }

    /// Parents are asked first, so that a child which one reaps meanwhile is not counted twice.
    pub fn count_writes(&self, family: &[Member]) {
        let all = [self.keeper]
            .into_iter()
            .chain(family.iter().map(|it| it.pid));
        self.written.store(all.map(census::written).sum(), Relaxed);
    }

    /// Has the keeper end all, since `limit` is reached.
    pub fn cut(&self, limit: Limit) {
        let _ = self.reached.set(limit);
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    fn order(&self, order: u8) {
        // The keeper may have nothing left, and have gone.
        let _ = (&self.socket).write(&[order]);
    }
}

/// A program in a cell. When this is dropped, it ends with all that it has started, unless it was released.
pub(crate) struct Inmate {
    admission: Admission,
    pid: u32,
    line: Arc<Line>,
    keeper: Option<Child>,
    is_released: bool,
}

impl Inmate {
    /// Has the keeper make its connections, with the files that `gatepost` describes.
    pub fn post_gate(&self, files: &[BorrowedFd<'_>]) {
        // The keeper may have nothing left, and have gone. If not, the program's connections fail.
        let _ = super::gatepost::send(&self.line.socket, keeper::GATE, files);
    }

    /// Lets it go on without the job.
    pub fn release(mut self) {
        self.line.order(keeper::RELEASE);
        self.is_released = true;
    }

    /// Settles the account of a program that has ended with `status`. Gives the names of the processes that it
    /// left and that may not stay, which are ended. The error is a limit that it reached.
    pub fn dismiss(mut self, status: Status) -> io::Result<Vec<String>> {
        let (cell, may_stay) = (self.admission.cell.clone(), self.admission.may_stay);
        if !may_stay && self.line.occupied_keeper().is_some() {
            self.await_keeper(LINGER, interrupted);
        }
        let mut state = cell.state.lock();
        // The kernel has stopped it at the size of one file. A shell tells that by its exit code.
        const TOO_LARGE: u8 = libc::SIGXFSZ as u8;
        if cell.share.disk.is_some()
            && [
                Status::Signalled(TOO_LARGE),
                Status::Exited(128 + TOO_LARGE),
            ]
            .contains(&status)
        {
            state.is_full = true;
            self.line.cut(Limit::Disk);
        }
        cell.enforce(&mut state);
        if let Some(&limit) = self.line.reached.get() {
            return Err(cell.error(limit));
        }
        let left = state.census.below(&[self.line.occupied_keeper()]).concat();
        drop(state);
        if may_stay {
            self.release();
            return Ok(Vec::new());
        }
        Ok(left.into_iter().map(|member| member.name).collect())
    }

    /// Waits until the keeper has closed its end, as it does by exiting, and says whether it has.
    fn await_keeper(&mut self, at_most: Duration, gives_up: impl Fn() -> bool) -> bool {
        let (started, mut pause) = (Instant::now(), Duration::from_micros(50));
        loop {
            match rustix::io::read(&self.line.socket, &mut Report::default()) {
                Ok(1..) | Err(Errno::INTR) => continue,
                Err(Errno::AGAIN) if started.elapsed() >= at_most || gives_up() => return false,
                Err(Errno::AGAIN) => thread::sleep(pause),
                Ok(0) | Err(_) => {
                    self.line.is_occupied.store(false, Relaxed);
                    return true;
                }
            }
            pause = (pause * 2).min(super::TICK);
        }
    }
}

impl Handle for Inmate {
    fn id(&self) -> u32 {
        self.pid
    }

    fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        let mut report = Report::default();
        match rustix::io::read(&self.line.socket, &mut report) {
            Err(Errno::AGAIN | Errno::INTR) => Ok(None),
            Ok(length) if length == report.len() => {
                let [status @ .., any_remain] = report;
                self.line.is_occupied.store(any_remain != 0, Relaxed);
                Ok(Some(ExitStatus::from_raw(i32::from_ne_bytes(status))))
            }
            _ => Err(io::Error::other("The program's keeper was killed")),
        }
    }

    fn is_cut_short(&self) -> bool {
        self.line.reached.get().is_some()
    }

    fn terminate(&mut self) {
        self.line.order(keeper::TERMINATE);
    }

    fn kill(&mut self) {
        let _ = self.line.socket.shutdown(Shutdown::Write);
        self.await_keeper(PATIENCE, || false);
    }
}

impl Drop for Inmate {
    fn drop(&mut self) {
        if !self.is_released {
            self.kill();
        }
        self.admission.cell.remove(&self.line);
        if let Some(mut keeper) = self.keeper.take() {
            match self.line.occupied_keeper() {
                None => drop(keeper.wait()),
                // If it ends before the job does, it must not linger as a zombie.
                Some(_) => drop(thread::Builder::new().spawn(move || keeper.wait())),
            }
        }
    }
}
