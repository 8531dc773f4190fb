//! Compiling a stranger's component, where it can take neither the host's memory nor its time.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, setrlimit, waitpid};
use wasmtime::{Engine, format_err};

use crate::{LoadError, address_space};

/// Compiles a component to native code in a child process, which has `time` and `memory` bytes.
///
/// The child is a fork and not a program, so that a host which embeds the minion needs no binary of ours.
pub fn compile_apart(component: &[u8], time: Duration, memory: u64) -> Result<Vec<u8>, LoadError> {
    let (status, output) =
        run_child(|| compile(component, time, memory)).map_err(wasmtime::Error::from)?;
    let error = match (status.exit_status(), status.terminating_signal()) {
        (Some(0), _) => return Ok(output),
        (Some(_), _) => format_err!("{}", String::from_utf8_lossy(&output)),
        (None, Some(libc::SIGALRM)) => format_err!("compiling it takes more than {time:?}"),
        (None, _) => format_err!(
            "the compiler crashed, or needed more than {} MiB",
            memory >> 20
        ),
    };
    Err(error.into())
}

#[expect(unsafe_code, reason = "rustix has no alarm")]
fn compile(component: &[u8], time: Duration, memory: u64) -> wasmtime::Result<Vec<u8>> {
    // SAFETY: this only sets a timer, whose signal ends the process.
    unsafe {
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(time.as_secs().clamp(1, u32::MAX.into()) as u32);
    }
    let hard = rustix::process::getrlimit(Resource::Data)
        .maximum
        .map_or(memory, |hard| hard.min(memory));
    setrlimit(
        Resource::Data,
        Rlimit {
            current: Some(hard),
            maximum: Some(hard),
        },
    )?;
    Engine::new(&address_space::config())?.precompile_component(component)
}

/// Runs `work` in a fork. The output is its bytes if it exits with 0, and else its error's text.
#[expect(unsafe_code, reason = "fork has no safe form")]
fn run_child(
    work: impl FnOnce() -> wasmtime::Result<Vec<u8>>,
) -> io::Result<(rustix::process::WaitStatus, Vec<u8>)> {
    let mut file = File::from(memfd_create("compiled", MemfdFlags::CLOEXEC)?);
    // SAFETY: the child uses only the allocator, which libc keeps usable across a fork, and state that
    // it makes itself. It never returns into the parent's frames. Were it to wait for a lock that
    // another thread held, its alarm would end it.
    let pid = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {
            let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            let (code, output) =
                match done.unwrap_or_else(|_| Err(format_err!("the compiler panicked"))) {
                    Ok(bytes) => (0, bytes),
                    Err(error) => (1, format!("{error:#}").into_bytes()),
                };
            let code = if file.write_all(&output).is_ok() {
                code
            } else {
                2
            };
            // SAFETY: this ends the child without running the parent's exit handlers.
            unsafe { libc::_exit(code) }
        }
        pid => Pid::from_raw(pid),
    };
    let status = rustix::io::retry_on_intr(|| waitpid(pid, WaitOptions::empty()))?;
    let (_, status) = status.ok_or_else(|| io::Error::other("the compiler is still running"))?;
    let mut output = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut output)?;
    Ok((status, output))
}
