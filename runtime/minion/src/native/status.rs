//! `status`: the time.

use jiff::ZonedDateTime;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};

use super::{Native, pure};
use crate::error::Error;

pub(super) static FUNCTIONS: &[Native] = &[pure(
    "time(format=)",
    "The local time, in a format of strftime's.",
    |_, args| {
        let format = args.text("format", "%A, %d. %B %Y %I:%M%p");
        let like_c = Config::new().custom(PosixCustom::new()).lenient(true);
        // Python's %f is always six digits.
        let format = format
            .split("%%")
            .map(|part| part.replace("%f", "%6f"))
            .collect::<Vec<_>>()
            .join("%%");
        let text =
            BrokenDownTime::from(&ZonedDateTime::now()).to_string_with_config(&like_c, format);
        Ok(text.map_err(Error::failed)?.into())
    },
)];
