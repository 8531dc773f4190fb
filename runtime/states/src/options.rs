//! The minion options that the engine obeys.

use saltern_pattern::fnmatch;
use saltern_value::Value;

/// How to compile and run. A field has the name of its minion option, unless it says otherwise.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Predict changes, and make none.
    pub test: bool,
    /// Call no state function, and report each as a success: `mock=True`.
    pub mock: bool,
    /// End the run at the first failure.
    pub failhard: bool,
    /// The same, but the `onfail` states of that failure still run, and no listener does: `atomic=True`.
    pub atomic: bool,
    /// The only environment whose top file and states count.
    pub saltenv: Option<String>,
    /// Refuse a state's own `saltenv` argument.
    pub lock_saltenv: bool,
    /// The order of environments.
    pub env_order: Vec<String>,
    /// The path of the top file in each environment.
    pub state_top: String,
    /// The only environment whose top file is read.
    pub state_top_saltenv: Option<String>,
    /// `merge`, `merge_all` or `same`.
    pub top_file_merging_strategy: String,
    /// Under `same`, the environment whose top file serves those that have none.
    pub default_top: String,
    /// Run states in the order in which they are written.
    pub state_auto_order: bool,
    /// Install the packages of neighbouring states together: `state_aggregate` is true, or lists `pkg`.
    pub aggregates_packages: bool,
    /// How many `parallel` states may run at once; 0 for any number.
    pub state_max_parallel: usize,
    /// Requisites to disregard.
    pub disabled_requisites: Vec<String>,
    /// Globs of state functions that may not run: the grain `state_runs_disabled`.
    pub disabled_functions: Vec<String>,
    /// How deep files may include one another: `sls_include_depth` of `saltern_limits`.
    pub include_depth: usize,
    /// Seconds east of UTC, for the `start_time` of results.
    pub utc_offset: i32,
    /// The only environment that pillar comes from.
    pub pillarenv: Option<String>,
    /// How pillar files merge.
    pub pillar_source_merging_strategy: String,
    /// Join lists when pillar files merge.
    pub pillar_merge_lists: bool,
    /// Let an included pillar file win over the one that includes it.
    pub pillar_includes_override_sls: bool,
    /// Keep the text of a pillar's render error in the log, and out of the result.
    pub pillar_safe_render_error: bool,
}

impl Options {
    /// Reads each option through `get`. One that is missing or `None` has Salt's default.
    pub fn read(get: impl Fn(&str) -> Option<Value>) -> Self {
        let get = |key: &str| get(key).filter(|value| !value.is_none());
        let flag = |key, default| get(key).map_or(default, |value| value.is_true());
        let text = |key| {
            get(key)
                .map(|value| value.to_string())
                .filter(|text| !text.is_empty())
        };
        let text_or = |key, default: &str| text(key).unwrap_or_else(|| default.to_owned());
        let texts = |key| {
            get(key)
                .iter()
                .flat_map(Value::one_or_many)
                .map(|v| v.to_string())
                .collect()
        };
        let count = |key| usize::try_from(get(key)?.as_int()?).ok();
        Self {
            test: flag("test", false),
            mock: false,
            failhard: flag("failhard", false),
            atomic: false,
            saltenv: text("saltenv"),
            lock_saltenv: flag("lock_saltenv", false),
            env_order: texts("env_order"),
            state_top: text_or("state_top", "top.sls"),
            state_top_saltenv: text("state_top_saltenv"),
            top_file_merging_strategy: text_or("top_file_merging_strategy", "merge"),
            default_top: text_or("default_top", "base"),
            state_auto_order: flag("state_auto_order", true),
            aggregates_packages: get("state_aggregate").is_some_and(|which| match which.items() {
                Some(modules) => modules.iter().any(|module| *module == "pkg"),
                None => which.is_true(),
            }),
            state_max_parallel: count("state_max_parallel").unwrap_or(0),
            disabled_requisites: texts("disabled_requisites"),
            disabled_functions: Vec::new(),
            include_depth: 200,
            utc_offset: 0,
            pillarenv: text("pillarenv")
                .or_else(|| text("saltenv").filter(|_| flag("pillarenv_from_saltenv", false))),
            pillar_source_merging_strategy: text_or("pillar_source_merging_strategy", "smart"),
            pillar_merge_lists: flag("pillar_merge_lists", false),
            pillar_includes_override_sls: flag("pillar_includes_override_sls", false),
            pillar_safe_render_error: flag("pillar_safe_render_error", true),
        }
    }

    /// Says why a state function may not run, if it is among `disabled_functions`.
    pub fn check_function(&self, function: &str) -> Result<(), String> {
        let mut disabled = self.disabled_functions.iter();
        match disabled.find(|pattern| fnmatch(function, pattern)) {
            None => Ok(()),
            Some(pattern) => Err(format!(
                "The state function \"{function}\" is currently disabled by \"{pattern}\", \
                 to re-enable, run state.enable {pattern}."
            )),
        }
    }

    /// `state_top` as a path within an environment.
    pub(crate) fn top_path(&self) -> &str {
        self.state_top
            .trim_start_matches("salt://")
            .trim_start_matches('/')
    }

    pub(crate) fn disables(&self, requisite: &str) -> bool {
        self.disabled_requisites
            .iter()
            .any(|name| name == requisite)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::read(|_| None)
    }
}
