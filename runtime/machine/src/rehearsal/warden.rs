//! Answering for the system calls by which a program on the stage could reach another.
//!
//! The kernel could refuse them by itself. But a condition that was cut off gives a wrong answer, and the
//! plan must say so. So seccomp hands each of these calls to a thread here, which notes what it refuses.

use std::ffi::{OsStr, c_int, c_long};
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;
use std::sync::Arc;

use libc::seccomp_notif;
use nix::unistd::{Pid, getpgid};
use parking_lot::Mutex;
use rustix::io::Errno;

use super::leash::{Escort, Leash, NAME_SERVICES};
use crate::net::{Gate, Reach};
use crate::seccomp::{self, ALLOW, ASK, Listener, argument, refuse, when};

/// The calls that the warden judges.
const JUDGED: [c_long; 11] = [
    libc::SYS_socket,
    libc::SYS_connect,
    libc::SYS_listen,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// Ways round those, which a program does without on an older kernel too.
const ABSENT: [c_long; 2] = [libc::SYS_io_uring_setup, libc::SYS_pidfd_send_signal];

/// Sockets that programs try in passing, and whose silence changes no answer.
const INCIDENTAL: [&str; 3] = ["/dev/log", "/run/nscd", "/run/systemd/journal"];

/// A name server's, and that of the C library's search for a route, which sends nothing.
const HARMLESS_PORTS: [u16; 2] = [53, 0];

/// As a third argument of `kill`, which has two, this spares the call the warden. A tenant's program gains
/// nothing by it that its grant does not give.
const PASS: u32 = 0x6b65_6570;

/// Signals a process, or with a negative number a group. It is for a program's keeper, which is under the
/// program's filter, and must do its work when the job and its warden have been killed.
#[expect(unsafe_code, reason = "no library gives `kill` a third argument")]
pub(crate) fn kill_past_warden(pid: i32, signal: rustix::process::Signal) {
    let [pid, signal, pass] = [pid, signal.as_raw(), PASS as i32].map(c_long::from);
    // SAFETY: it takes only numbers. A failure means that the process has ended.
    unsafe { libc::syscall(libc::SYS_kill, pid, signal, pass) };
}

/// Makes this thread and its children ask whoever serves the descriptor.
pub(super) fn filter_this_thread() -> io::Result<Listener> {
    let mut steps = seccomp::start().ok_or(Errno::NOSYS)?;
    let kill = [vec![argument(2)], when(PASS, &[ALLOW]), vec![ASK]];
    steps.extend(when(libc::SYS_kill, &kill.concat()));
    for (calls, action) in [(&JUDGED[..], ASK), (&ABSENT[..], refuse(libc::ENOSYS))] {
        steps.extend(calls.iter().flat_map(|&call| when(call, &[action])));
    }
    steps.push(ALLOW);
    Listener::install(&steps)
}

/// Why a call does not go ahead.
struct Refusal {
    error: Errno,
    /// What the program tried, if that may bear on its answer.
    attempt: Option<String>,
}

impl Refusal {
    fn noted(error: Errno, attempt: impl Into<String>) -> Self {
        let attempt = Some(attempt.into());
        Self { error, attempt }
    }
}

impl From<Errno> for Refusal {
    fn from(error: Errno) -> Self {
        let attempt = None;
        Self { error, attempt }
    }
}

impl From<io::Error> for Refusal {
    fn from(_: io::Error) -> Self {
        Self::noted(Errno::ACCESS, "reach an address that could not be read")
    }
}

/// Watches one program, and all that it starts.
pub(super) struct Warden(pub Escort);

impl Warden {
    /// Answers until they have all ended. For a tenant's program, it also makes the connections within `reach`.
    pub fn serve(&self, listener: Listener, reach: Option<Reach>) {
        let note = |Refusal { error, attempt }| {
            if let Some(attempt) = attempt {
                (self.0.rehearsal.ledger()).cut_off(attempt, self.0.is_for_state);
            }
            error
        };
        let gate = Gate::new(listener, reach.map(|it| Arc::new(Mutex::new(it))));
        gate.serve(|call| self.judge(call).map_err(note));
    }

    fn judge(&self, call: &seccomp_notif) -> Result<(), Refusal> {
        let (pid, [first, second, third, _, fifth, sixth]) = (call.pid, call.data.args);
        match c_long::from(call.data.nr) {
            libc::SYS_connect => self.judge_address(pid, second, third),
            libc::SYS_listen => Ok(()),
            libc::SYS_sendto => self.judge_address(pid, fifth, sixth),
            libc::SYS_sendmsg => self.judge_messages(pid, second, 1),
            libc::SYS_sendmmsg => self.judge_messages(pid, second, third),
            _ if self.0.leash != Leash::Short => Ok(()),
            libc::SYS_socket => judge_socket([first, second, third].map(|it| it as c_int)),
            libc::SYS_tgkill | libc::SYS_rt_tgsigqueueinfo => self.judge_signal(pid, first, third),
            _ => self.judge_signal(pid, first, second),
        }
    }

    fn judge_messages(&self, pid: u32, start: u64, count: u64) -> Result<(), Refusal> {
        let count = count.min(libc::UIO_MAXIOV as u64) as usize;
        let headers = (start..).step_by(size_of::<libc::mmsghdr>()).take(count);
        for header in headers {
            // A header begins with a pointer to the address, and its length.
            let (mut address, mut length) = ([0; 8], [0; 4]);
            let memory = memory(pid)?;
            memory.read_exact_at(&mut address, header)?;
            memory.read_exact_at(&mut length, header + 8)?;
            let length = u32::from_ne_bytes(length).into();
            self.judge_address(pid, u64::from_ne_bytes(address), length)?;
        }
        Ok(())
    }

    fn judge_address(&self, pid: u32, address: u64, length: u64) -> Result<(), Refusal> {
        let mut bytes = [0; size_of::<libc::sockaddr_storage>()];
        let length = bytes.len().min(length as u32 as usize);
        // The socket has been connected, and that was judged.
        if address == 0 || length == 0 {
            return Ok(());
        }
        memory(pid)?.read_exact_at(&mut bytes[..length], address)?;
        let port = u16::from_be_bytes([bytes[2], bytes[3]]);
        let host = match c_int::from(u16::from_ne_bytes([bytes[0], bytes[1]])) {
            libc::AF_UNIX if bytes[2] != 0 => return judge_path(pid, &bytes[2..]),
            _ if self.0.leash != Leash::Short => return Ok(()),
            // The kernel takes no change over netlink from a program without capabilities.
            libc::AF_UNSPEC | libc::AF_NETLINK => return Ok(()),
            libc::AF_INET => Ipv4Addr::from(std::array::from_fn(|at| bytes[4 + at])).into(),
            libc::AF_INET6 => {
                Ipv6Addr::from(std::array::from_fn::<u8, 16, _>(|at| bytes[8 + at])).into()
            }
            _ => return Err(Refusal::noted(Errno::CONNREFUSED, "connect to a socket")),
        };
        if HARMLESS_PORTS.contains(&port) {
            return Ok(());
        }
        let attempt = format!("connect to {}", SocketAddr::new(host, port));
        Err(Refusal::noted(Errno::NETUNREACH, attempt))
    }

    fn judge_signal(&self, pid: u32, target: u64, signal: u64) -> Result<(), Refusal> {
        let target = match target as c_int {
            // Its own group, which may be the host's.
            0 => getpgid(Some(Pid::from_raw(pid as _))).map_or(0, |group| -group.as_raw()),
            target => target,
        };
        let is_harmless = match self.0.rehearsal.stage.holds(target.unsigned_abs()) {
            // It only asks whether the process exists.
            _ if signal as c_int == 0 => true,
            Some(is_on_stage) => is_on_stage,
            // A group may outlive its leader.
            None => target > 0,
        };
        match is_harmless {
            true => Ok(()),
            false => Err(Refusal::noted(
                Errno::PERM,
                format!("signal process {target}"),
            )),
        }
    }
}

fn judge_socket([family, kind, protocol]: [c_int; 3]) -> Result<(), Refusal> {
    let is_raw = kind & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK) == libc::SOCK_RAW;
    let needs_power = match (family, protocol) {
        // Told that the kernel has no audit log, `su` and `useradd` go on without.
        (libc::AF_NETLINK, libc::NETLINK_AUDIT) => return Err(Errno::PROTONOSUPPORT.into()),
        (libc::AF_NETLINK, _) => protocol == libc::NETLINK_NETFILTER,
        (libc::AF_INET | libc::AF_INET6, libc::IPPROTO_ICMP | libc::IPPROTO_ICMPV6) => true,
        _ => is_raw || family == libc::AF_PACKET,
    };
    match needs_power {
        true => Err(Refusal::noted(
            Errno::PERM,
            "reach the firewall or the raw network",
        )),
        false => Ok(()),
    }
}

fn judge_path(pid: u32, name: &[u8]) -> Result<(), Refusal> {
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    let written = Path::new(&format!("/proc/{pid}/cwd")).join(OsStr::from_bytes(name));
    let path = written.canonicalize().map_err(|_| Errno::NOENT)?;
    let is_among = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
    if is_among(NAME_SERVICES) {
        return Ok(());
    }
    let is_socket = path.metadata().is_ok_and(|it| it.file_type().is_socket());
    Err(match is_socket && !is_among(&INCIDENTAL) {
        true => Refusal::noted(Errno::CONNREFUSED, format!("connect to {}", path.display())),
        false => Errno::CONNREFUSED.into(),
    })
}

fn memory(pid: u32) -> io::Result<File> {
    File::open(format!("/proc/{pid}/mem"))
}
