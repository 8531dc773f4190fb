//! The file behind `crontab`, which lets undo reach what that program does.

use std::path::Path;

use super::{Command, Program};
use crate::Call;
use crate::file::Kind;
use crate::file::place::Place;

/// Where the crons of Debian, SUSE, Alpine and Red Hat keep the users' tables.
const SPOOLS: [&str; 4] = [
    "/var/spool/cron/crontabs",
    "/var/spool/cron/tabs",
    "/etc/crontabs",
    "/var/spool/cron",
];

/// The table that `command` replaces or removes, if it is `crontab -u USER -` or `-r`, and the host's
/// own user runs it.
pub(super) fn table(call: &Call, command: &Command, user: Option<&str>) -> Option<Place> {
    let (Program::Arguments(words), None) = (&command.program, user) else {
        return None;
    };
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let ["crontab", "-u", owner, "-" | "-r"] = words[..] else {
        return None;
    };
    let spool = SPOOLS.iter().map(Path::new).find(|it| it.is_dir())?;
    let place = Place::find(call.grant(), &spool.join(owner), false).ok()?;
    (!owner.contains('/') && matches!(place.kind(), None | Some(Kind::File))).then_some(place)
}
