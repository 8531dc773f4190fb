//! A job's arguments, as its record shows them.

use saltern_value::Value;

use crate::Secrets;

/// The caller chooses how many there are, and how long.
const MAX_COUNT: usize = 64;
const MAX_LENGTH: usize = 1024;

/// These give a file or a program its bytes, which the record does not show.
const BYTES: [&str; 4] = ["contents", "content", "text", "stdin"];

/// One argument of a job's function.
#[derive(Clone, Debug)]
pub struct Argument {
    /// Its name or its parameter's, if that is known. It may mark the value as a credential.
    pub name: String,
    /// Whether the caller gave that name.
    pub is_named: bool,
    /// Its value, with any secrets.
    pub value: Value,
}

impl Argument {
    /// One that was given by its name.
    pub fn named(name: impl ToString, value: impl Into<Value>) -> Self {
        Self {
            name: name.to_string(),
            is_named: true,
            value: value.into(),
        }
    }
}

/// `arguments` as the words of a command line, masked and of a bounded size.
pub(super) fn shown(arguments: &[Argument], secrets: &Secrets) -> Vec<String> {
    let word = |argument: &Argument| {
        let Argument { name, value, .. } = argument;
        let value = match BYTES.contains(&name.as_str()) {
            true => format!("<{} bytes>", value.to_str().len()),
            false => secrets.mask_argument(name, value),
        };
        let word = match argument.is_named {
            true => format!("{}={value}", secrets.mask(name)),
            false => value,
        };
        super::cut(word, MAX_LENGTH)
    };
    let more = arguments.len().saturating_sub(MAX_COUNT);
    let more = (more > 0).then(|| format!("<{more} more>"));
    (arguments.iter().take(MAX_COUNT).map(word).chain(more)).collect()
}
