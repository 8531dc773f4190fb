//! Sending a job to the daemon.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use saltern_config::Config;
use saltern_minion::{Error, Request, Return};
use saltern_value::Dict;

use super::protocol::{self, Ask, FORMAT, Outcome, Reply};
use super::socket;
use crate::terminal;

/// The socket that a tenant's job goes to, or `None` if it runs in this process, as it does for root
/// and for the owner of the config folder. `config_dir` serves only to find the socket.
pub fn route(socket: Option<&Path>, config_dir: Option<&Path>) -> Result<Option<PathBuf>> {
    let user = rustix::process::geteuid();
    let is_own = |folder: &Path| {
        folder
            .metadata()
            .is_ok_and(|found| found.uid() == user.as_raw())
    };
    let config = match config_dir {
        _ if socket.is_some() => return Ok(socket.map(Path::to_owned)),
        _ if user.is_root() || config_dir.is_some_and(is_own) => return Ok(None),
        Some(_) => Config::load(config_dir, &Dict::new())
            .context("cannot find the daemon's socket: name it with --socket")?,
        None => Config::from_options(Path::new("/"), &Dict::new()),
    };
    Ok(Some(socket::path(&config)))
}

/// Runs a job through the daemon, and gives the minion's ID and the job's result. If this process ends
/// first, the daemon stops the job.
pub fn call(
    socket: &Path,
    tenant: &str,
    request: &Request,
) -> Result<(String, Result<Return, Error>)> {
    let shown = socket.display();
    let mut stream = UnixStream::connect(socket)
        .with_context(|| format!("cannot reach `saltern serve` at {shown}"))?;
    // A daemon that refuses before it has read everything still says why.
    let _ = stream.write_all(&protocol::line(&Ask::new(tenant, request)));
    let mut line = Vec::new();
    let read = BufReader::new(stream).read_until(b'\n', &mut line);
    ensure!(
        read.is_ok() && line.ends_with(b"\n"),
        "the daemon at {shown} went away without an answer. The job may have run in part"
    );
    let reply = serde_json::from_slice(&line)
        .ok()
        .filter(|reply: &Reply| reply.format == FORMAT);
    let reply = reply
        .with_context(|| format!("the daemon at {shown} does not answer in format {FORMAT}"))?;
    if !reply.log.is_empty() {
        terminal::complain(reply.log.trim_end());
    }
    let outcome = match (reply.outcome, reply.so_far) {
        (Outcome::Stopped(why), Some(value)) => {
            terminal::complain(&why);
            Outcome::Return {
                jid: String::new(),
                retcode: 1,
                value,
            }
        }
        (outcome, _) => outcome,
    };
    Ok((reply.id, outcome.into()))
}
