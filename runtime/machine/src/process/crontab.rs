//! `crontab`: a tenant's own table, and the file that lets undo reach what the program does.

use std::io;
use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Grant, Request};

use super::{Command, Output, Program, Tools};
use crate::Call;
use crate::file::Kind;
use crate::file::place::Place;
use crate::rehearsal::Leash;

/// Where the crons of Debian, SUSE, Alpine and Red Hat keep the users' tables.
const SPOOLS: [&str; 4] = [
    "/var/spool/cron/crontabs",
    "/var/spool/cron/tabs",
    "/etc/crontabs",
    "/var/spool/cron",
];

/// A command that is `crontab -u OWNER` and then `-l`, `-` or `-r`.
#[derive(Clone, Copy)]
pub(super) struct Crontab<'a> {
    pub owner: &'a str,
    action: &'a str,
    stdin: &'a [u8],
}

impl<'a> Crontab<'a> {
    pub fn of(command: &'a Command) -> Option<Self> {
        let Program::Arguments(words) = &command.program else {
            return None;
        };
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let ["crontab", "-u", owner, action @ ("-l" | "-" | "-r")] = words[..] else {
            return None;
        };
        let stdin = command.stdin.as_deref().unwrap_or_default();
        Some(Self {
            owner,
            action,
            stdin,
        })
    }

    /// The table that it replaces or removes.
    pub fn table(self, call: &Call) -> Option<Place> {
        let path = path_of(self.owner).filter(|_| self.action != "-l")?;
        let place = Place::find(call.grant(), &path, false).ok()?;
        matches!(place.kind(), None | Some(Kind::File)).then_some(place)
    }

    /// Runs it as one of the host's tools, with none of a tenant's variables. The program is setgid, so
    /// it cannot work as one of the tenant's own.
    pub fn run_for_tenant(self, call: &Call, leash: Leash) -> io::Result<Output> {
        let tools = Tools::new(call);
        let tool = tools.tool("crontab").args(["-u", self.owner, self.action]);
        tool.stdin(self.stdin).leash(leash).run()
    }
}

fn path_of(owner: &str) -> Option<PathBuf> {
    let spool = SPOOLS.iter().map(Path::new).find(|it| it.is_dir())?;
    (!owner.contains('/')).then(|| spool.join(owner))
}

/// Whether `path` is the table of the tenant's user, and the tenant may replace that.
pub(crate) fn is_tenants_table(grant: &Grant, path: &Path) -> bool {
    let Some(user) = grant
        .tenant()
        .and_then(|(_, tenant)| tenant.user.as_deref())
    else {
        return false;
    };
    let words = ["crontab", "-u", user, "-"].map(str::to_owned);
    let request = Request::command(Capability::Change, &words);
    path_of(user).is_some_and(|table| table == path)
        && grant.check_bounds(&request).is_ok()
        && grant.check_crontab(&request, user).is_ok()
}
