//! A tenant's share of the machine: its limits, with the defaults filled in.

use std::time::Duration;

use crate::{Grant, Policy, Tenant};

/// What each of a tenant's jobs may use, and how many of them may run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Share {
    /// The tenant's name.
    pub tenant: String,
    /// Bytes of memory, for the job and its programs together.
    pub memory: u64,
    /// The time from the job's start to its end.
    pub time: Duration,
    /// Processes and threads, for all of its programs together.
    pub processes: u64,
    /// Bytes written.
    pub disk: Option<u64>,
    /// Jobs at once.
    pub jobs: u64,
}

/// A limit that a job can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is a field of `Share`")]
pub enum Limit {
    Memory,
    Time,
    Processes,
    Disk,
}

impl Share {
    fn of(name: &str, Tenant { limits, .. }: &Tenant) -> Self {
        Self {
            tenant: name.to_owned(),
            memory: limits.memory.unwrap_or(256 << 20),
            time: limits.time.unwrap_or(Duration::from_secs(600)),
            processes: limits.processes.unwrap_or(512),
            disk: limits.disk,
            jobs: limits.jobs.unwrap_or(2),
        }
    }

    /// Names `limit` and the key that raises it, to end a sentence such as `The job reached`.
    pub fn describe(&self, limit: Limit) -> String {
        let (key, amount) = match limit {
            Limit::Memory => ("memory", size(self.memory)),
            Limit::Time => ("time", format!("{:?}", self.time)),
            Limit::Processes => ("processes", self.processes.to_string()),
            Limit::Disk => ("disk", size(self.disk.unwrap_or(u64::MAX))),
        };
        format!(
            "its {key} limit of {amount}. To raise that, set tenants.{}.limits.{key} in the policy",
            self.tenant
        )
    }
}

/// In the largest unit that leaves a whole number.
fn size(bytes: u64) -> String {
    let units = [("GiB", 30), ("MiB", 20), ("KiB", 10)];
    match (units.into_iter()).find(|(_, bits)| bytes.trailing_zeros() >= *bits) {
        Some((unit, bits)) => format!("{} {unit}", bytes >> bits),
        None => format!("{bytes} bytes"),
    }
}

impl Policy {
    /// The share of the tenant called `name`.
    pub fn share(&self, name: &str) -> Option<Share> {
        Some(Share::of(name, self.tenant(name)?))
    }
}

impl Grant {
    /// The share of its tenant, if it has one.
    pub fn share(&self) -> Option<Share> {
        self.tenant().map(|(name, tenant)| Share::of(name, tenant))
    }
}
