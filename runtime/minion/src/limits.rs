//! Hands the option `saltern_limits` to the crates that enforce it.

use saltern_config::Limits;

use crate::error::Result;
use crate::job::Job;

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
