//! Making the TCP connections of a tenant's program.
//!
//! Landlock refuses the program each one, and seccomp hands its `connect` to a gate. That copies the
//! address, and if it is allowed, connects the program's own socket to the copy. Any other call goes on to
//! the kernel. So a program gains nothing by changing an address or a descriptor meanwhile.

use std::collections::VecDeque;
use std::ffi::c_long;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::time::{Duration, Instant};

use libc::seccomp_notif;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::Errno;
use rustix::net::{ipproto, sockopt};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::Reach;
use crate::seccomp::Listener;

/// How often a gate looks for connections that nobody waits for any more.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// How many of a program's listening sockets it remembers.
const MOST_SERVERS: usize = 4096;

/// It serves one program, and all that that starts.
pub(crate) struct Gate {
    listener: Listener,
    /// Without one, it makes no connection.
    reach: Option<Arc<Mutex<Reach>>>,
    /// The inodes of the sockets on which they have listened.
    servers: VecDeque<u64>,
    waiting: Vec<Attempt>,
}

impl Gate {
    /// The calls that it must be handed.
    pub const CALLS: [c_long; 2] = [libc::SYS_connect, libc::SYS_listen];

    pub fn new(listener: Listener, reach: Option<Arc<Mutex<Reach>>>) -> Self {
        Self {
            listener,
            reach,
            servers: VecDeque::new(),
            waiting: Vec::new(),
        }
    }

    /// Answers until they have all ended. Should it stop sooner, their calls fail. `screen` may refuse any call first.
    pub fn serve(mut self, screen: impl Fn(&seccomp_notif) -> Result<(), Errno>) {
        loop {
            let sockets = (self.waiting.iter()).map(|it| PollFd::new(&it.socket, PollFlags::OUT));
            let mut ready = vec![PollFd::new(&self.listener, PollFlags::IN)];
            ready.extend(sockets);
            let events = match poll(&mut ready, self.waiting.first().map(|_| &TICK)) {
                Ok(_) => ready[0].revents(),
                Err(Errno::INTR) => continue,
                Err(_) => return,
            };
            self.waiting.retain(|it| it.goes_on(&self.listener));
            if events.contains(PollFlags::IN) {
                let Some(call) = self.listener.receive() else {
                    continue;
                };
                match screen(&call).map(|()| self.admit(&call)) {
                    Ok(Some(it)) if it.goes_on(&self.listener) => self.waiting.push(it),
                    Ok(Some(_)) => {}
                    Ok(None) => self.listener.pass(call.id),
                    Err(error) => self.listener.answer(call.id, Err(error)),
                }
            } else if !events.is_empty() {
                return;
            }
        }
    }

    /// The connection to make for `call`, if any.
    fn admit(&mut self, call: &seccomp_notif) -> Option<Attempt> {
        let (reach, [descriptor, address, length, ..]) = (self.reach.as_ref()?, call.data.args);
        let (thread, descriptor) = (call.pid, descriptor as i32);
        match c_long::from(call.data.nr) {
            libc::SYS_connect => {}
            libc::SYS_listen => {
                let socket = fs::metadata(format!("/proc/{thread}/fd/{descriptor}")).ok()?;
                let is_socket = socket.mode() & libc::S_IFMT == libc::S_IFSOCK;
                self.servers.truncate(MOST_SERVERS);
                self.servers.push_front(is_socket.then(|| socket.ino())?);
                return None;
            }
            _ => return None,
        }
        let to = read_address(thread, address, length)?;
        let socket = borrow(thread, descriptor).ok()?;
        let is_tcp = sockopt::socket_protocol(&socket) == Ok(Some(ipproto::TCP));
        if !(is_tcp && (reach.lock().allows(to) || self.is_own(to))) {
            return None;
        }
        let patience = match fcntl_getfl(&socket).ok()?.contains(OFlags::NONBLOCK) {
            true => Some(Duration::ZERO),
            false => sockopt::socket_timeout(&socket, sockopt::Timeout::Send).ok()?,
        };
        Some(Attempt {
            call: call.id,
            socket,
            to,
            deadline: patience.and_then(|it| Instant::now().checked_add(it)),
        })
    }

    /// Whether `to` is on loopback, and only the program itself listens there.
    fn is_own(&self, to: SocketAddr) -> bool {
        if self.servers.is_empty() || !to.ip().to_canonical().is_loopback() {
            return false;
        }
        let tables = ["tcp", "tcp6"].map(|it| File::open(format!("/proc/thread-self/net/{it}")));
        // A table begins with the sockets that listen.
        let listening = tables.into_iter().flatten().flat_map(|table| {
            let lines = BufReader::new(table).lines().skip(1);
            lines.map_while(|line| listening_socket(&line.ok()?))
        });
        let is_there = |(at, _): &(SocketAddr, u64)| {
            at.port() == to.port()
                && (at.ip().is_unspecified() || at.ip() == to.ip().to_canonical())
        };
        let found = Vec::from_iter(listening.filter(is_there));
        !found.is_empty() && found.iter().all(|(_, inode)| self.servers.contains(inode))
    }
}

/// A `connect` that is allowed, and not yet answered.
struct Attempt {
    call: u64,
    socket: OwnedFd,
    to: SocketAddr,
    deadline: Option<Instant>,
}

impl Attempt {
    /// Starts the connection or asks how it stands, and answers the program unless that must wait.
    fn goes_on(&self, listener: &Listener) -> bool {
        // This also shows that the thread's number was not another's when its socket was taken.
        if !listener.is_waiting(self.call) {
            return false;
        }
        let result = fcntl_getfl(&self.socket).and_then(|flags| {
            fcntl_setfl(&self.socket, flags | OFlags::NONBLOCK)?;
            let result = rustix::net::connect(&self.socket, &self.to);
            fcntl_setfl(&self.socket, flags).and(result)
        });
        let has_time = self.deadline.is_none_or(|it| Instant::now() < it);
        match result {
            Err(Errno::INPROGRESS | Errno::ALREADY) if has_time => return true,
            result => listener.answer(self.call, result),
        }
        false
    }
}

/// The IP address at `start` in a thread's memory. The unspecified one is loopback, as it is to the kernel.
fn read_address(thread: u32, start: u64, length: u64) -> Option<SocketAddr> {
    let mut bytes = [0; size_of::<libc::sockaddr_in6>()];
    let length = bytes.len().min(length as u32 as usize);
    let memory = File::open(format!("/proc/{thread}/mem")).ok()?;
    memory.read_exact_at(&mut bytes[..length], start).ok()?;
    let port = u16::from_be_bytes([bytes[2], bytes[3]]);
    let word = |at: usize| -> [u8; 4] { std::array::from_fn(|it| bytes[at + it]) };
    let mut to: SocketAddr = match (u16::from_ne_bytes([bytes[0], bytes[1]]).into(), length) {
        (libc::AF_INET, 16..) => (word(4), port).into(),
        (libc::AF_INET6, 24..) => {
            let ip = std::array::from_fn::<u8, 16, _>(|it| bytes[8 + it]);
            SocketAddrV6::new(ip.into(), port, 0, u32::from_ne_bytes(word(24))).into()
        }
        _ => return None,
    };
    match (to.ip(), to.ip().to_canonical()) {
        (_, real) if !real.is_unspecified() => {}
        (IpAddr::V4(_), _) => to.set_ip(Ipv4Addr::LOCALHOST.into()),
        (_, IpAddr::V4(_)) => to.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()),
        _ => to.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    Some(to)
}

/// A copy of another thread's descriptor.
pub(crate) fn borrow(thread: u32, descriptor: i32) -> io::Result<OwnedFd> {
    let open = |pid, flags| pidfd_open(Pid::from_raw(pid).ok_or(Errno::SRCH)?, flags);
    let of_thread = PidfdFlags::from_bits_retain(libc::PIDFD_THREAD);
    let owner = open(thread as i32, of_thread).or_else(|_| {
        // Before Linux 6.9, only a whole process has one.
        let status = fs::read(format!("/proc/{thread}/status"))?;
        let status = String::from_utf8_lossy(&status);
        let line = status.lines().find_map(|line| line.strip_prefix("Tgid:"));
        let pid = line.and_then(|it| it.trim().parse().ok());
        io::Result::Ok(open(pid.unwrap_or(0), PidfdFlags::empty())?)
    })?;
    Ok(pidfd_getfd(owner, descriptor, PidfdGetfdFlags::empty())?)
}

/// The address and the inode in a line of `/proc/net/tcp`, if that socket listens.
fn listening_socket(line: &str) -> Option<(SocketAddr, u64)> {
    let fields = Vec::from_iter(line.split_whitespace());
    let [_, local, _, "0A", _, _, _, _, _, inode, ..] = fields[..] else {
        return None;
    };
    let (ip, port) = local.split_once(':')?;
    let mut bytes = hex::decode(ip).ok()?;
    if cfg!(target_endian = "little") {
        bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    }
    let ip = (<[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from))
        .or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    let address = (ip.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?);
    Some((address.into(), inode.parse().ok()?))
}
