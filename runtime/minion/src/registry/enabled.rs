//! The options that switch modules off.

use saltern_config::Config;
use saltern_policy::FunctionKind;
use saltern_value::Value;

/// Which Salt modules the options leave on.
pub(super) struct Enabled {
    execution: Lists,
    state: Lists,
}

struct Lists {
    /// All, if it is empty.
    allowed: Vec<Value>,
    refused: Vec<Value>,
}

impl Enabled {
    pub(super) fn new(config: &Config) -> Self {
        let lists = |allowed, refused| Lists {
            allowed: listed(config, allowed),
            refused: listed(config, refused),
        };
        Self {
            execution: lists("whitelist_modules", "disable_modules"),
            state: lists("whitelist_state_modules", "disable_states"),
        }
    }

    pub(super) fn has(&self, kind: FunctionKind, namespace: &str) -> bool {
        let Lists { allowed, refused } = match kind {
            FunctionKind::Execution => &self.execution,
            FunctionKind::State => &self.state,
            FunctionKind::Beacon => return true,
        };
        let names = |list: &[Value]| list.iter().any(|name| *name == namespace);
        (allowed.is_empty() || names(allowed)) && !names(refused)
    }
}

/// The items of an option that is a list, or a single one.
pub(crate) fn listed(config: &Config, option: &str) -> Vec<Value> {
    let value = config.get(option).filter(Value::is_true);
    value.map_or_else(Vec::new, |value| value.one_or_many())
}
