//! The option `saltern_drift`.

use saltern_value::Value;

pub(crate) const OPTION: &str = "saltern_drift";

/// What the daemon does when a path that the last highstate managed changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drift {
    /// It says what differs, and changes nothing.
    Report,
    /// It runs the states that own the path.
    Repair,
}

impl Drift {
    /// Reads the option's value. The error says what is wrong with it.
    pub(crate) fn read(option: Option<Value>) -> Result<Option<Self>, String> {
        match option.unwrap_or_default() {
            Value::None | Value::Bool(false) => Ok(None),
            word if word == "report" => Ok(Some(Self::Report)),
            word if word == "repair" => Ok(Some(Self::Repair)),
            other => Err(format!(
                "{OPTION} must be report, repair or false, not {}",
                other.repr()
            )),
        }
    }
}
