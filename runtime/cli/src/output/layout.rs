//! The `state_*` options, which say how much the `highstate` outputter shows.

use anyhow::{Result, bail};
use saltern_config::Config;
use saltern_value::Value;

/// How much is shown of one state.
pub enum Detail {
    Hidden,
    Line,
    Block,
}

/// The option `state_output`, less its `_id` ending.
enum Mode {
    Full,
    Terse,
    Mixed,
    Changes,
    /// By result, named `True`, `False` or `None`.
    Filter {
        terse: Vec<String>,
        exclude: Vec<String>,
    },
}

/// The options, read and checked.
pub struct Layout {
    mode: Mode,
    /// Show the states that had nothing to do.
    verbose: bool,
    /// Show a state's ID in place of its name.
    pub by_id: bool,
    /// Show times.
    pub profile: bool,
    /// Put terse lines in columns.
    pub tabular: bool,
    /// Add percentages to the summary.
    pub percentages: bool,
}

impl Layout {
    /// Reads the minion's options.
    pub fn read(options: &Config) -> Result<Self> {
        let flag = |name, default| options.get(name).map_or(default, |value| value.is_true());
        let results = |name| match options.get(name) {
            Some(Value::List(results)) => results.iter().map(|one| one.to_string()).collect(),
            Some(results) => results.to_str().split(',').map(str::to_owned).collect(),
            None => Vec::new(),
        };
        let name = options.get("state_output").filter(Value::is_true);
        let name = name.map_or("full".into(), |name| name.to_str().to_lowercase());
        let mode = match name.strip_suffix("_id").unwrap_or(&name) {
            "full" => Mode::Full,
            "terse" => Mode::Terse,
            "mixed" => Mode::Mixed,
            "changes" => Mode::Changes,
            "filter" => Mode::Filter {
                terse: results("state_output_terse"),
                exclude: results("state_output_exclude"),
            },
            _ => bail!(
                "state_output is `{name}`: choose full, terse, mixed, changes or filter, \
                 each with or without `_id` at the end"
            ),
        };
        if matches!(options.get("state_tabular"), Some(Value::Str(_))) {
            tracing::warn!("A format in state_tabular is not supported: using the usual columns.");
        }
        Ok(Self {
            mode,
            verbose: flag("state_verbose", true) && !flag("state_output_diff", false),
            by_id: name.ends_with("_id"),
            profile: flag("state_output_profile", true),
            tabular: flag("state_tabular", false),
            percentages: flag("state_output_pct", false),
        })
    }

    /// How much to show of a state with this result. It `has_news` if it has changes or warnings.
    pub fn detail(&self, result: Option<bool>, has_news: bool) -> Detail {
        let idle = result == Some(true) && !has_news;
        let listed = |results: &[String]| results.contains(&Value::from(result).to_string());
        match &self.mode {
            _ if idle && !self.verbose => Detail::Hidden,
            Mode::Terse => Detail::Line,
            Mode::Mixed if result != Some(false) => Detail::Line,
            Mode::Changes if idle => Detail::Line,
            Mode::Filter { terse, .. } if listed(terse) => Detail::Line,
            Mode::Filter { exclude, .. } if listed(exclude) => Detail::Hidden,
            _ => Detail::Block,
        }
    }
}
