//! Hands the option `saltern_limits` to the crates that enforce it.

use std::time::Duration;

use saltern_config::Limits;

use crate::error::Result;
use crate::job::Job;

/// The default of `job_memory`, on a machine that has twice as much.
const JOB_MEMORY: usize = 2 << 30;

/// Returns once this process holds more than `job_memory`, with words that say so. It is for a thread
/// that then ends the process: a single operation may take any amount, and nothing else can stop one.
pub fn await_excess_memory(limits: Limits) -> String {
    let machine = rustix::system::sysinfo();
    let half = (machine.totalram as usize / 2).saturating_mul(machine.mem_unit as usize);
    let limit = limits.job_memory.unwrap_or(JOB_MEMORY.min(half));
    loop {
        std::thread::sleep(Duration::from_millis(100));
        if saltern_render::held_memory().is_some_and(|held| held > limit) {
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

    pub(crate) fn render_options(&self) -> Result<saltern_render::Options> {
        let mut options = saltern_render::Options::from_opts(self.config.opts())?;
        let (set, yaml, jinja) = (self.limits(), &mut options.yaml.limits, &mut options.limits);
        jinja.steps = set.jinja_steps.map_or(jinja.steps, |steps| steps as u64);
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
