//! What the kernel says of a file system, and its settings in `/sys`.

use std::io::{self, Write};
use std::path::Path;

use rustix::fs::{OFlags, StatVfs};
use saltern_policy::Capability;

use super::guard::Reach;
use super::place::Place;
use super::{Kind, Permitted, check_shared};
use crate::{Call, Result};

/// The size and use of the file system that holds `path`. Needs `stat`.
pub fn statvfs(call: &Call, path: &Path) -> Result<StatVfs> {
    let place = Place::checked(call, Capability::Stat, path, true)?;
    let action = "ask about the file system of";
    place.existing(action)?;
    let ask = || io::Result::Ok(rustix::fs::fstatvfs(place.open(OFlags::PATH)?)?);
    ask().map_err(|error| place.error(action, error))
}

/// Gives an attribute under `/sys` a value, in one write. Needs `write`.
pub fn write_sysfs(call: &Call, path: &Path, value: &[u8]) -> Result<()> {
    let place = Permitted::at(call, Capability::Write, path, true, Reach::Itself)?;
    let fail = |error| place.error("write", error);
    if !place.path.starts_with("/sys") || place.existing("write")?.kind != Kind::File {
        return Err(fail(io::Error::other("it is no attribute under /sys")));
    }
    call.enforce(call.grant().check_device(&place.path))?;
    check_shared(call, Capability::Write, &place)?;
    call.effect(&place.request(), |effect| {
        effect.after(String::from_utf8_lossy(value).trim_end());
        let file = place.open(OFlags::WRONLY | OFlags::TRUNC);
        file.and_then(|mut file| file.write_all(value))
            .map_err(fail)
    })
}
