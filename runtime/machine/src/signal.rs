//! The machine's processes, and signals to them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use saltern_policy::{Capability, Request};

use crate::{Call, Error, Result};

/// The kernel cuts a program's name at this many bytes.
const CUT_NAME: usize = 15;

/// A process. `wit/signal.wit` describes the fields.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the WIT has them")]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    pub arguments: Vec<String>,
    pub uid: u32,
    pub state: char,
    pub is_job: bool,
    pub nice: i32,
    pub threads: u32,
    pub started: f64,
    pub times: Vec<f64>,
    pub memory: Vec<u64>,
}

impl Process {
    /// The process, if it is there, and its folder in `/proc`. That never comes to mean another.
    fn open(pid: u32, booted: f64) -> Option<(Self, File)> {
        let folder = File::open(format!("/proc/{pid}")).ok()?;
        let read = |name: &str| {
            let flags = OFlags::RDONLY | OFlags::CLOEXEC;
            let file = rustix::fs::openat(&folder, name, flags, Mode::empty()).ok()?;
            let mut bytes = Vec::new();
            File::from(file).read_to_end(&mut bytes).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let stat = read("stat")?;
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = fields.split_whitespace().collect();
        // By its number in proc(5).
        let field = |number: usize| fields.get(number - 3).copied().unwrap_or_default();
        let ticks = rustix::param::clock_ticks_per_second() as f64;
        let seconds = |number| field(number).parse().unwrap_or(0.0) / ticks;
        let arguments = arguments(&read("cmdline").unwrap_or_default());
        let program = arguments.first().and_then(|it| it.rsplit('/').next());
        let uncut = program.filter(|it| name.len() >= CUT_NAME && it.starts_with(name));
        let status = read("status")?;
        let uids = status.lines().find_map(|line| line.strip_prefix("Uid:"))?;
        let page = rustix::param::page_size() as u64;
        let pages = read("statm").unwrap_or_default();
        let pages = pages.split_whitespace().flat_map(str::parse::<u64>);
        let process = Self {
            pid,
            parent: field(4).parse().ok()?,
            name: uncut.unwrap_or(name).to_owned(),
            uid: uids.split_whitespace().next()?.parse().ok()?,
            state: field(3).chars().next()?,
            is_job: pid == std::process::id(),
            nice: field(19).parse().ok()?,
            threads: field(20).parse().ok()?,
            started: booted + seconds(22),
            times: [14, 15, 16, 17, 42].map(seconds).into(),
            memory: pages.map(|pages| pages.saturating_mul(page)).collect(),
            arguments,
        };
        Some((process, folder))
    }
}

/// A program that has rewritten its command line leaves one text, with blanks between the words.
fn arguments(line: &str) -> Vec<String> {
    let line = line.trim_end_matches('\0');
    let separator = if line.contains('\0') { '\0' } else { ' ' };
    line.split_terminator(separator)
        .map(str::to_owned)
        .collect()
}

/// The processes, by ID. Needs `read` on `/proc`. A tenant whose policy lacks that gets its user's.
pub fn list_processes(call: &Call) -> Result<Vec<Process>> {
    let request = Request::path(Capability::Read, Path::new("/proc"));
    let only = call.tenant_user().filter(|_| !call.bounds_allow(&request));
    // Another module's call has no right to what the tenant's user has.
    let only = only.filter(|_| !call.grant().serves_third_party());
    match only {
        Some(_) => call.enforce(call.grant().check_manifests(&request))?,
        None => call.check(&request)?,
    }
    let fail = |error| Error::io("list", "/proc", error);
    let stat = fs::read_to_string("/proc/stat").map_err(fail)?;
    let booted = (stat.lines()).find_map(|line| line.strip_prefix("btime ")?.parse().ok());
    let entries = fs::read_dir("/proc").map_err(fail)?.flatten();
    let mut all: Vec<_> = entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter_map(|pid| Some(Process::open(pid, booted.unwrap_or(0.0))?.0))
        .filter(|process| only.as_ref().is_none_or(|user| user.uid == process.uid))
        .collect();
    all.sort_by_key(|process| process.pid);
    Ok(all)
}

/// Sends a signal, and says whether the process was there. Needs `signal`.
pub fn send(call: &Call, pid: u32, signal: u8) -> Result<bool> {
    let Some((process, folder)) = Process::open(pid, 0.0) else {
        return Ok(false);
    };
    if call.grant().tenant().is_some() {
        let user = call.machine().user(&process.uid.to_string());
        let user = user.map_or(process.uid.to_string(), |user| user.name);
        call.check_bounds(&Request::name(Capability::RunAs, &user))?;
    }
    // A call's arguments may choose the process in these ways too. The policy goes by its name.
    let is_chosen = [pid.to_string(), process.arguments.join(" ")]
        .iter()
        .any(|it| {
            let request = Request::name(Capability::Signal, it);
            !it.is_empty() && call.grant().check_manifests(&request).is_ok()
        });
    let call = if is_chosen {
        call.vouched()
    } else {
        call.clone()
    };
    call.effect(
        &Request::name(Capability::Signal, &process.name),
        |effect| {
            effect.after(format!("signal {signal} to process {pid}"));
            match deliver(&folder, signal) {
                Ok(()) => Ok(true),
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(false),
                Err(error) => Err(Error::io(
                    &format!("send signal {signal} to process"),
                    pid,
                    error,
                )),
            }
        },
    )
}

#[expect(unsafe_code, reason = "rustix knows only the signals that have names")]
fn deliver(folder: &File, signal: u8) -> io::Result<()> {
    let (folder, signal) = (folder.as_raw_fd(), libc::c_int::from(signal));
    let info = std::ptr::null::<libc::siginfo_t>();
    // SAFETY: the descriptor is open, and the only pointer may be null.
    match unsafe { libc::syscall(libc::SYS_pidfd_send_signal, folder, signal, info, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
