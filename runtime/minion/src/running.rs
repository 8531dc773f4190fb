//! The list of a daemon's jobs that are running or waiting, which any process of the minion can read.
//!
//! Each is a file of msgpack: `{version: 1, job, tenant, pid, born}`. `born` is the process's start
//! time, so that a number that was given to another process is not taken for the job.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustix::process::{Pid, Signal, kill_process};
use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_machine::Clearance;
use saltern_machine::cell::KEEPER;
use saltern_secrets::{PrivateKeys, Secrets};
use saltern_store::{Folder, OwnFile};
use saltern_value::{Dict, Value, dict};

use crate::error::{Error, Result};

const VERSION: i32 = 1;

/// Keeps a job in the list of `saltutil.running` until it is dropped, or its process ends.
pub struct RunningJob(OwnFile);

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
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let folder = folder(config);
        let file = folder.file(format!("{pid}-{}", NEXT.fetch_add(1, Relaxed)));
        let write = || {
            let mut draft = file.draft()?;
            draft.file.write_all(&bytes)?;
            draft.publish()
        };
        write().map_err(|error| Error::file("write in", folder.path(), error))?;
        Ok(Self(file))
    }
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        // What stays is removed by whoever lists the jobs once this process has ended.
        let _ = self.0.remove();
    }
}

/// A job in the list.
pub(crate) struct Listed {
    /// As it was published, with `pid`.
    pub(crate) job: Value,
    pid: i32,
    file: OwnFile,
}

/// The other processes' jobs, each once, oldest first. A tenant sees only its own.
pub(crate) fn list(config: &Config, tenant: Option<&str>) -> Vec<Listed> {
    let read = |file: OwnFile| {
        let record = msgpack::decode(&file.read().ok()??).ok()?;
        record
            .get("version")
            .filter(|it| *it == Value::from(VERSION))?;
        let pid = i32::try_from(record.get("pid")?.as_int()?).ok()?;
        if Process::read(pid).map(|process| process.born.into()) != record.get("born") {
            // It was killed. Whoever next lists the jobs tries again.
            let _ = file.remove();
            return None;
        }
        let is_visible = tenant.is_none() || record.get("tenant")?.as_str() == tenant;
        let job = record
            .get("job")
            .filter(|_| is_visible && pid != std::process::id() as i32)?;
        Some(Listed { job, pid, file })
    };
    let folder = folder(config);
    let files = folder.names().into_iter().map(|name| folder.file(name));
    let mut jobs: Vec<_> = files.filter_map(read).collect();
    jobs.sort_by_cached_key(|it| (it.jid(), it.is_queued()));
    jobs.dedup_by_key(|it| it.jid());
    jobs
}

impl Listed {
    pub(crate) fn jid(&self) -> String {
        self.job.get("jid").unwrap_or_default().to_string()
    }

    pub(crate) fn is_queued(&self) -> bool {
        self.job.get("queued").is_some()
    }

    /// What [`Self::signal`] does, in Salt's words.
    pub(crate) fn describe_signal(&self, signal: Signal) -> String {
        let (jid, pid, number) = (self.jid(), self.pid, signal.as_raw());
        match self.is_queued() {
            true => format!("Job {jid} had not started, and will not"),
            false => format!("Signal {number} sent to job {jid} at pid {pid}"),
        }
    }

    /// Signals the job's process, and every process below it.
    pub(crate) fn signal(&self, _: &Clearance, signal: Signal) -> Result<()> {
        let (jid, pid) = (self.jid(), self.pid);
        if self.is_queued() {
            return (self.file.remove().map(drop))
                .map_err(|error| Error::file("remove", &self.file.path(), error));
        }
        let names = processes().names();
        let pids = names.iter().filter_map(|name| name.parse().ok());
        let all = Vec::from_iter(pids.filter_map(|pid| Some((pid, Process::read(pid)?))));
        let mut family = vec![pid];
        while let Some(member) = family.pop() {
            family.extend(all.iter().filter(|it| it.1.parent == member).map(|it| it.0));
            // It must live to end what this misses.
            if all.iter().any(|it| it.0 == member && it.1.is_keeper) {
                continue;
            }
            let sent = Pid::from_raw(member).map(|member| kill_process(member, signal));
            // One further down may just have ended.
            if let Some(Err(error)) = sent.filter(|_| member == pid) {
                return Err(Error::Failed(format!("Cannot signal job {jid}: {error}")));
            }
        }
        Ok(())
    }
}

fn folder(config: &Config) -> Folder {
    Folder::ambient(config.cachedir()).part("saltern/running")
}

fn processes() -> Folder {
    Folder::ambient("/proc")
}

struct Process {
    parent: i32,
    born: u64,
    is_keeper: bool,
}

impl Process {
    /// `None` if it has ended.
    fn read(pid: i32) -> Option<Self> {
        let stat = processes().file(format!("{pid}/stat")).read().ok()??;
        // The name before these may hold anything, brackets included.
        let stat = String::from_utf8_lossy(&stat);
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = fields.split(' ').collect();
        fields.first().filter(|state| **state != "Z")?;
        Some(Self {
            parent: fields.get(1)?.parse().ok()?,
            born: fields.get(19)?.parse().ok()?,
            is_keeper: name.as_bytes() == KEEPER.to_bytes(),
        })
    }
}
