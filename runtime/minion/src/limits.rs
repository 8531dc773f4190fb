//! Hands the option `saltern_limits`, and the policy's `limits`, to the crates that enforce them.

use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use saltern_config::Limits;
use saltern_policy::Grant;
use saltern_sandbox::Allowance;

use crate::error::Result;
use crate::job::Job;

/// The default of `job_memory`, on a machine that has twice as much.
const JOB_MEMORY: u64 = 2 << 30;

/// What a call has by default, if it is of a third party's module or in a tenant's job.
const GUARDED: Allowance = Allowance {
    memory: 256 << 20,
    memory_setting: "limits.memory in the policy",
    transfer: 64 << 20,
    time: Some(Duration::from_secs(60)),
    wait: Some(Duration::from_secs(6 * 3600)),
};

/// The bytes that a job may hold.
fn job_memory(limits: &Limits) -> u64 {
    static USUAL: LazyLock<u64> = LazyLock::new(|| {
        let machine = rustix::system::sysinfo();
        let half = (machine.totalram as usize / 2).saturating_mul(machine.mem_unit as usize);
        JOB_MEMORY.min(half as u64)
    });
    (limits.job_memory).map_or_else(|| *USUAL, |bytes| bytes as u64)
}

/// What a built-in module or a trusted tree's file has by default outside a tenant's job: half of the
/// job's memory, since the host holds a copy of much that a module does. So a state fails before its
/// whole job is ended.
fn own_allowance(limits: &Limits) -> Allowance {
    static ULIMIT: LazyLock<u64> = LazyLock::new(|| {
        let ulimits = [Resource::Data, Resource::As].map(|kind| getrlimit(kind).current);
        ulimits.into_iter().flatten().fold(u64::MAX, u64::min)
    });
    let job = job_memory(limits);
    let memory = (job.min(*ULIMIT) / 2).max(GUARDED.memory);
    Allowance {
        memory,
        memory_setting: match *ULIMIT < job {
            true => "a higher ulimit",
            false => "saltern_limits.job_memory",
        },
        transfer: memory as usize,
        time: None,
        wait: None,
    }
}

/// Returns once this process holds more than `job_memory`, with words that say so. It is for a thread
/// that then ends the process: a single operation may take any amount, and nothing else can stop one.
pub fn await_excess_memory(limits: Limits) -> String {
    let limit = job_memory(&limits);
    loop {
        std::thread::sleep(Duration::from_millis(100));
        if saltern_render::held_memory().is_some_and(|held| held as u64 > limit) {
            return format!(
                "The job passed the job_memory limit of {limit} bytes, and is ended: look for a template that builds too much"
            );
        }
    }
}

impl Job {
    /// From the configuration and not from `opts`, which a template can change.
    pub(crate) fn limits(&self) -> &Limits {
        self.minion.config.limits()
    }

    /// What the call that holds `grant` may use. Those of its callers bound it too.
    pub(crate) fn allowance(&self, grant: &Grant) -> Allowance {
        let is_own = grant.module().is_some_and(|it| !it.origin.is_third_party());
        let mut allowed = match is_own && grant.tenant().is_none() {
            true => own_allowance(self.limits()),
            false => GUARDED,
        };
        let set = grant.limits();
        if let Some(bytes) = set.memory {
            (allowed.memory, allowed.memory_setting) = (bytes, GUARDED.memory_setting);
        }
        let most = self.minion.config.get("modules_max_memory");
        if let Some(bytes) = most.and_then(|bytes| u64::try_from(bytes.as_int()?).ok())
            && (1..allowed.memory).contains(&bytes)
        {
            (allowed.memory, allowed.memory_setting) = (bytes, "modules_max_memory");
        }
        Allowance {
            transfer: self.limits().module_transfer.unwrap_or(allowed.transfer),
            time: set.time.or(allowed.time),
            wait: set.wait.or(allowed.wait),
            ..allowed
        }
    }

    pub(crate) fn render_options(&self) -> Result<saltern_render::Options> {
        let mut opts = self.config.opts().clone();
        // A unit with `User=` and nothing after it runs as root.
        if self.order.is_some() {
            opts = opts.copy();
            opts.remove("allow_undefined");
        }
        let mut options = saltern_render::Options::from_opts(&opts)?;
        let (set, yaml, jinja) = (self.limits(), &mut options.yaml.limits, &mut options.limits);
        jinja.steps = set.jinja_steps.map_or(jinja.steps, |steps| steps as u64);
        jinja.time = (set.jinja_time).map_or(jinja.time, |it| Duration::from_secs(it as u64));
        for (limit, value) in [
            (&mut yaml.size, set.yaml_size),
            (&mut yaml.values, set.yaml_values),
            (&mut yaml.depth, set.yaml_depth),
            (&mut yaml.alias_expansion, set.yaml_aliases),
            (&mut jinja.recursion, set.jinja_recursion),
            (&mut jinja.output, set.jinja_output),
            (&mut jinja.memory, set.jinja_memory),
            (&mut jinja.nesting, set.jinja_nesting),
            (&mut jinja.include_depth, set.jinja_include_depth),
        ] {
            *limit = value.unwrap_or(*limit);
        }
        Ok(options)
    }

    pub(crate) fn state_options(&self) -> saltern_states::Options {
        let mut options = saltern_states::Options::read(|key| self.option(key));
        options.include_depth = (self.limits().sls_include_depth).unwrap_or(options.include_depth);
        options
    }
}
