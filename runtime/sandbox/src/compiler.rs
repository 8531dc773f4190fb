//! Compiling a stranger's component, where it can take neither the host's memory nor its time.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use wasmtime::{Engine, format_err};

use crate::{LoadError, address_space};

/// What a compilation may take. A component that holds a Python interpreter needs about 20 s of one core.
const TIME: Duration = Duration::from_secs(300);
const MEMORY: u64 = 4 << 30;

/// The only argument of a program that is started to compile its standard input.
const ARGUMENT: &str = "--saltern-compiler";

static CAN_START_ITSELF: AtomicBool = AtomicBool::new(false);

/// Lets this program be its own compiler. Call it first in `main`.
///
/// Third parties' modules are then compiled in a child process that has limits on its time and memory, and
/// in which this function does that work and never returns. Without it, they are compiled in this process.
pub fn serve_as_compiler() {
    if !std::env::args_os().skip(1).eq([ARGUMENT]) {
        return CAN_START_ITSELF.store(true, Relaxed);
    }
    let work = || {
        limit_self()?;
        let mut component = Vec::new();
        io::stdin().read_to_end(&mut component)?;
        let mut output = io::stdout();
        output.write_all(&compile_here(&component)?)?;
        wasmtime::Result::<()>::Ok(output.flush()?)
    };
    let failure = work().inspect_err(|error| eprint!("{error:#}"));
    std::process::exit(failure.is_err().into());
}

/// Compiles a component to native code.
pub fn compile(component: &[u8]) -> Result<Vec<u8>, LoadError> {
    if !CAN_START_ITSELF.load(Relaxed) {
        return Ok(compile_here(component)?);
    }
    let child =
        run_child(component).map_err(|error| format_err!("cannot start the compiler: {error}"))?;
    let error = match (child.status.code(), child.status.signal()) {
        (Some(0), _) => return Ok(child.stdout),
        (Some(1), _) => format_err!("{}", String::from_utf8_lossy(&child.stderr)),
        (_, Some(libc::SIGALRM)) => format_err!("compiling it takes more than {TIME:?}"),
        _ => format_err!(
            "the compiler crashed, or needed more than {} MiB",
            MEMORY >> 20
        ),
    };
    Err(error.into())
}

fn compile_here(component: &[u8]) -> wasmtime::Result<Vec<u8>> {
    Engine::new(&address_space::config())?.precompile_component(component)
}

fn run_child(component: &[u8]) -> io::Result<Output> {
    let mut input = File::from(memfd_create("component", MemfdFlags::CLOEXEC)?);
    input.write_all(component)?;
    input.rewind()?;
    let run = |program: &OsStr| {
        Command::new(program)
            .arg(ARGUMENT)
            .stdin(input.try_clone()?)
            .output()
    };
    // The first is this very binary, even after an upgrade. A chroot may have no /proc.
    run("/proc/self/exe".as_ref())
        .or_else(|_| run(OsStr::from_bytes(rustix::param::linux_execfn().to_bytes())))
}

#[expect(unsafe_code, reason = "rustix has no alarm")]
fn limit_self() -> io::Result<()> {
    // SAFETY: this only sets a timer, whose signal ends the process.
    unsafe {
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(TIME.as_secs() as u32);
    }
    let most = Some(
        getrlimit(Resource::Data)
            .maximum
            .map_or(MEMORY, |hard| hard.min(MEMORY)),
    );
    let limit = Rlimit {
        current: most,
        maximum: most,
    };
    Ok(setrlimit(Resource::Data, limit)?)
}
