//! Functions that edit a text file and leave the rest of it alone: a state, and the execution
//! function beside it.

pub mod append;
pub mod block;
pub mod bytes;
pub mod comment;
mod editor;
mod ending;
pub mod keyvalue;
pub mod line;
pub mod patch;
mod pieces;
pub mod replace;

use saltern_sdk::{Needs, needs};

/// What a state needs to edit `name`. The edit sees the whole file, with any private key in it.
const NAME: Needs = needs![write("{name}"), read_key("{name}")];

/// Likewise, with a copy of the old file under the suffix `backup`.
const NAME_WITH_BACKUP: Needs = needs![
    NAME,
    write("{name}{backup}", when = "backup"),
    chown("{name}{backup}", when = "backup")
];

/// What an execution function needs to edit `path`.
const PATH: Needs = needs![write("{path}"), read_key("{path}")];

/// Likewise, with a copy of the old file under the suffix `backup`.
const PATH_WITH_BACKUP: Needs = needs![
    PATH,
    write("{path}{backup}", when = "backup"),
    chown("{path}{backup}", when = "backup")
];
