//! Watching one worker: its time, its share of the processor, and how much it says.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, setpriority_pgrp};
use saltern_machine::process::restore_descriptor_limit;
use saltern_policy::{Limit, Share};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::sleep;

use super::protocol::{self, Ending, Outcome};
use super::worker::Order;

/// A job that runs longer than this gives way to the short ones.
const HEAD_START: Duration = Duration::from_millis(250);
const LOWEST_PRIORITY: i32 = 19;

/// How long a job that was told to stop has for the state that it is in.
const GRACE: Duration = Duration::from_secs(2);

/// How long it then has to give its results so far.
const LAST_WORDS: Duration = Duration::from_secs(2);

const MAX_RESULT: u64 = 16 << 20;
const MAX_LOG: u64 = 64 << 10;

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Runs `order` under `host`, a worker's first line, for at most its `share` of time or until `abandoned` ends.
/// Only a job that `is_alone` among its tenant's has a head start.
pub async fn run(
    host: &[u8],
    order: &Order,
    share: &Share,
    is_alone: bool,
    abandoned: impl Future,
) -> io::Result<Ending> {
    // This is the daemon's own binary even after an upgrade has replaced the file.
    let mut child = Command::new("/proc/self/exe")
        .arg0("saltern")
        .args(["serve", "--worker"])
        .env_clear()
        .envs([("PATH", PATH), ("LANG", "C.UTF-8")])
        // By this a package manager knows to leave the daemon's unit, and so outlasts a stop of that.
        .envs(std::env::var_os("INVOCATION_ID").map(|id| ("INVOCATION_ID", id)))
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let pid = child
        .id()
        .and_then(|id| Pid::from_raw(id as i32))
        .expect("the child has not been waited for");
    restore_descriptor_limit(pid.as_raw_pid() as u32);
    let pipes = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .zip(child.stderr.take());
    let ((mut stdin, stdout), stderr) = pipes.expect("all three are piped");

    let talk = async {
        // A worker that has died says why on its other pipes.
        let _ = stdin
            .write_all(&[host, &protocol::line(order)].concat())
            .await;
        tokio::join!(collect(stdout, MAX_RESULT), collect(stderr, MAX_LOG))
    };
    let (time, mut overran) = (share.time, false);
    // The worker is not reaped until this has been dropped, so `pid` cannot be another's.
    let watch = async {
        let clock = async {
            let head_start = if is_alone {
                time.min(HEAD_START)
            } else {
                Duration::ZERO
            };
            sleep(head_start).await;
            let _ = setpriority_pgrp(Some(pid), LOWEST_PRIORITY);
            sleep(time - head_start).await;
        };
        tokio::select! {
            () = clock => overran = true,
            _ = abandoned => {}
        }
        for pause in [GRACE, LAST_WORDS] {
            let _ = kill_process(pid, Signal::TERM);
            sleep(pause).await;
        }
        let _ = kill_process_group(pid, Signal::KILL);
        std::future::pending().await
    };
    let (result, log) = tokio::select! {
        said = talk => said,
        never = watch => never,
    };
    // Its programs are in other groups, and their keepers end them.
    let _ = kill_process_group(pid, Signal::KILL);
    let status = child.wait().await?;

    let stopped = |why: String| Outcome::Stopped(format!("job {} {why}", order.jid));
    let first = result.split(|&byte| byte == b'\n').next();
    let mut so_far = None;
    let outcome = match serde_json::from_slice(first.unwrap_or_default()) {
        said if overran => {
            if let Ok(Outcome::Return { value, .. }) = said {
                so_far = Some(value);
            }
            stopped(format!("reached {}", share.describe(Limit::Time)))
        }
        Ok(outcome) => outcome,
        Err(_) if result.len() as u64 == MAX_RESULT => stopped(format!(
            "ran, but its result is over {} MiB",
            MAX_RESULT >> 20
        )),
        // Rust aborts where an allocation fails.
        Err(_) if status.signal() == Some(Signal::ABORT.as_raw()) => stopped(format!(
            "was aborted, most likely at {}",
            share.describe(Limit::Memory)
        )),
        Err(_) => stopped(format!("ended without a result ({status})")),
    };
    let mut text = super::aside::sift(&order.ask.tenant, &String::from_utf8_lossy(&log));
    if log.len() as u64 == MAX_LOG {
        text += &format!("\nThe job's log was cut at {} KiB.\n", MAX_LOG >> 10);
    }
    Ok(Ending {
        log: text,
        outcome,
        so_far,
        was_killed: !status.success(),
    })
}

/// The first `limit` bytes of a pipe, once it has closed.
async fn collect(mut pipe: impl AsyncRead + Unpin, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    // What a broken pipe gave so far is all that there is to tell.
    let _ = (&mut pipe).take(limit).read_to_end(&mut bytes).await;
    let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    bytes
}
