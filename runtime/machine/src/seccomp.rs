//! The steps of a seccomp filter, installing one, and answering the calls that it hands over.

#![expect(unsafe_code, reason = "neither nix nor rustix has seccomp")]

use std::ffi::{c_int, c_long, c_ulong};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use libc::{seccomp_notif, seccomp_notif_resp, sock_filter};
use rustix::io::Errno;

/// The kernel's `AUDIT_ARCH_*`. Another architecture's calls have other numbers, and are all refused.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};

/// Where the numbers of x32's calls begin.
const X32: u32 = 0x4000_0000;

pub const ALLOW: sock_filter = answer(libc::SECCOMP_RET_ALLOW);

/// Hands the call to the [`Listener`].
pub const ASK: sock_filter = answer(libc::SECCOMP_RET_USER_NOTIF);

const fn step(code: u32, k: u32, (jt, jf): (u8, u8)) -> sock_filter {
    let code = code as u16;
    sock_filter { code, jt, jf, k }
}

const fn load(offset: u32) -> sock_filter {
    step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, (0, 0))
}

/// Loads the low half of an argument, counted from 0.
pub const fn argument(index: u32) -> sock_filter {
    load(16 + 8 * index)
}

/// Keeps these bits of what is loaded.
pub const fn mask(bits: u32) -> sock_filter {
    step(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, bits, (0, 0))
}

/// Compares what is loaded, and skips so many steps if that holds, and so many if not.
pub const fn test(how: u32, value: u32, skips: (u8, u8)) -> sock_filter {
    step(libc::BPF_JMP | how | libc::BPF_K, value, skips)
}

pub const fn answer(action: u32) -> sock_filter {
    step(libc::BPF_RET | libc::BPF_K, action, (0, 0))
}

pub const fn refuse(error: c_int) -> sock_filter {
    answer(libc::SECCOMP_RET_ERRNO | error as u32)
}

/// Takes `steps`, which must end in an answer, if what is loaded is `value`.
pub fn when(value: impl Into<c_long>, steps: &[sock_filter]) -> Vec<sock_filter> {
    let skip = u8::try_from(steps.len()).expect("a branch is short");
    [
        &[test(libc::BPF_JEQ, value.into() as u32, (0, skip))],
        steps,
    ]
    .concat()
}

/// The first steps of any filter, which leave the call's number loaded. `None` on another kind of processor.
pub fn start() -> Option<Vec<sock_filter>> {
    let absent = refuse(libc::ENOSYS);
    let is_native = test(libc::BPF_JEQ, ARCHITECTURE?, (1, 0));
    let is_x32 = test(libc::BPF_JGE, X32, (0, 1));
    Some(vec![load(4), is_native, absent, load(0), is_x32, absent])
}

/// Filters this thread and its children. It only makes a system call, and gives that call's result.
pub fn install(steps: &[sock_filter], flags: c_ulong) -> io::Result<c_long> {
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_ptr().cast_mut(),
    };
    let mode = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: `program` and its steps outlive the call, which only reads them.
    match unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) } {
        ..0 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

/// Where the calls arrive that a filter answers with [`ASK`]. A process can have only one above it.
pub struct Listener(OwnedFd);

impl Listener {
    /// As [`install`].
    pub fn install(steps: &[sock_filter]) -> io::Result<Self> {
        let listener = install(steps, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
        // SAFETY: nothing else owns a new descriptor.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(listener as _) }))
    }

    /// The next call. `None` if its caller has been killed or interrupted.
    pub fn receive(&self) -> Option<seccomp_notif> {
        // SAFETY: it holds only numbers, and the kernel wants them all zero.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
        // SAFETY: the request fills in a `seccomp_notif`.
        (unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut call) } == 0).then_some(call)
    }

    /// Whether the call `id` still waits for its answer.
    pub fn is_waiting(&self, id: u64) -> bool {
        let request = libc::SECCOMP_IOCTL_NOTIF_ID_VALID;
        // SAFETY: the request reads a `u64`.
        unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw const id) == 0 }
    }

    /// Lets the kernel make the call, with the arguments that it has by then.
    pub fn pass(&self, id: u64) {
        self.send(id, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    /// Ends the call with `result`.
    pub fn answer(&self, id: u64, result: Result<(), Errno>) {
        self.send(id, result.err().map_or(0, |it| -it.raw_os_error()), 0);
    }

    fn send(&self, id: u64, error: i32, flags: u32) {
        let mut answer = seccomp_notif_resp {
            id,
            val: 0,
            error,
            flags,
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: the request reads a `seccomp_notif_resp`. It fails if the caller has gone.
        unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut answer) };
    }
}

impl From<OwnedFd> for Listener {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
