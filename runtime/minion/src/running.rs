//! The list of a daemon's jobs that are running or waiting, which any process of the minion can read.
//!
//! Each is a file of msgpack: `{version: 1, job, tenant, pid, born}`. `born` is the process's start
//! time, so that a number that was given to another process is not taken for the job.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_machine::file::make_host_folder;
use saltern_secrets::{PrivateKeys, Secrets};
use saltern_value::{Dict, Value, dict};
use tempfile::{NamedTempFile, TempPath};

use crate::error::{Error, Result};
use crate::files::cache::cannot;

const VERSION: i32 = 1;

/// Keeps a job in the list of `saltutil.running` until it is dropped, or its process ends.
pub struct RunningJob(TempPath);

impl RunningJob {
    /// A published `job` that this process is doing. `saltutil.kill_job` ends the process.
    pub fn started(config: &Config, job: &Dict, tenant: Option<&str>) -> Result<Self> {
        Self::write(config, job, &dict! { "pid" => std::process::id() }, tenant)
    }

    /// A job that this process holds back. `saltutil.kill_job` only cancels it.
    pub fn queued(config: &Config, job: &Dict, tenant: Option<&str>) -> Result<Self> {
        Self::write(config, job, &dict! { "pid" => 0, "queued" => true }, tenant)
    }

    /// Whether a queued job is no longer wanted.
    pub fn is_cancelled(&self) -> bool {
        !self.0.exists()
    }

    fn write(config: &Config, job: &Dict, more: &Dict, tenant: Option<&str>) -> Result<Self> {
        let (job, pid) = (job.copy(), std::process::id() as i32);
        job.update(more);
        // Whoever lists the jobs knows none of the secrets in this one's arguments.
        if let Some(arguments) = job.get("arg") {
            let secrets = Secrets::default();
            secrets.learn(&dict! { "arg" => &arguments });
            job.insert("arg", secrets.mask_value(&arguments, PrivateKeys::Masked));
        }
        let record = dict! {
            "version" => VERSION,
            "job" => job,
            "tenant" => tenant,
            "pid" => pid,
            "born" => Process::read(pid).map(|process| process.born),
        };
        let bytes = msgpack::encode(&record.into()).map_err(Error::failed)?;
        let folder = folder(config);
        let write = || {
            make_host_folder(&folder)?;
            let mut file = NamedTempFile::new_in(&folder)?;
            file.write_all(&bytes)?;
            Ok(Self(file.into_temp_path()))
        };
        write().map_err(|error| cannot("write in", &folder, error))
    }
}

/// A job in the list.
pub(crate) struct Listed {
    /// As it was published, with `pid`.
    pub(crate) job: Value,
    pid: i32,
    path: PathBuf,
}

/// The other processes' jobs, each once, oldest first. A tenant sees only its own.
pub(crate) fn list(config: &Config, tenant: Option<&str>) -> Vec<Listed> {
    let read = |path: PathBuf| {
        let record = msgpack::decode(&fs::read(&path).ok()?).ok()?;
        record
            .get("version")
            .filter(|it| *it == Value::from(VERSION))?;
        let pid = i32::try_from(record.get("pid")?.as_int()?).ok()?;
        if Process::read(pid).map(|process| process.born.into()) != record.get("born") {
            // It was killed. Whoever next lists the jobs tries again.
            let _ = fs::remove_file(&path);
            return None;
        }
        let is_visible = tenant.is_none() || record.get("tenant")?.as_str() == tenant;
        let job = record
            .get("job")
            .filter(|_| is_visible && pid != std::process::id() as i32)?;
        Some(Listed { job, pid, path })
    };
    let entries = fs::read_dir(folder(config)).into_iter().flatten().flatten();
    let mut jobs: Vec<_> = entries.filter_map(|entry| read(entry.path())).collect();
    jobs.sort_by_cached_key(|it| (it.jid(), it.is_queued()));
    jobs.dedup_by_key(|it| it.jid());
    jobs
}

impl Listed {
    pub(crate) fn jid(&self) -> String {
        self.job.get("jid").unwrap_or_default().to_string()
    }

    fn is_queued(&self) -> bool {
        self.job.get("queued").is_some()
    }

    /// Signals the job's process, and every process below it. Says what it did.
    pub(crate) fn signal(&self, signal: Signal) -> Result<String> {
        let (jid, pid) = (self.jid(), self.pid);
        if self.is_queued() {
            fs::remove_file(&self.path).map_err(|error| cannot("remove", &self.path, error))?;
            return Ok(format!("Job {jid} had not started, and will not"));
        }
        let names = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = names.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let parents: Vec<(i32, i32)> = pids
            .filter_map(|pid| Some((pid, Process::read(pid)?.parent)))
            .collect();
        let mut family = vec![pid];
        while let Some(member) = family.pop() {
            family.extend(parents.iter().filter(|it| it.1 == member).map(|it| it.0));
            let sent = Pid::from_raw(member).map(|member| kill_process(member, signal));
            // One further down may just have ended.
            if let Some(Err(error)) = sent.filter(|_| member == pid) {
                return Err(Error::Failed(format!("Cannot signal job {jid}: {error}")));
            }
        }
        Ok(format!(
            "Signal {} sent to job {jid} at pid {pid}",
            signal.as_raw()
        ))
    }
}

fn folder(config: &Config) -> PathBuf {
    config.cachedir().join("saltern/running")
}

struct Process {
    parent: i32,
    born: u64,
}

impl Process {
    /// `None` if it has ended.
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before these may hold anything, brackets included.
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        fields.first().filter(|state| **state != "Z")?;
        Some(Self {
            parent: fields.get(1)?.parse().ok()?,
            born: fields.get(19)?.parse().ok()?,
        })
    }
}
