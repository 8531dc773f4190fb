//! Who asked for a job.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

use crate::users;

/// Who asked for a job. The default is the user of this process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Requester {
    /// The way by which the job came.
    pub via: Via,
    /// The user, here or at the master, or else the scheduled job or the beacon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The number of a user of this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<u32>,
    /// Whoever had logged in, if that is another user, as under `sudo`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<Login>,
    /// Where the job says that it comes from: a peer minion, or the operator of `saltern ssh`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
}

/// The ways by which a job comes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Via {
    /// A command on this machine, or a program that embeds the minion.
    #[default]
    Local,
    /// The socket of `saltern serve`.
    Serve,
    /// `saltern ssh`.
    Ssh,
    /// A master's publication.
    Master,
    /// An entry of the schedule.
    Schedule,
    /// A beacon's poll.
    Beacon,
    /// A check for drift.
    Drift,
    /// A daemon's own accord, as at its start.
    Daemon,
}

/// The user who opened a session, as the kernel remembers it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Login {
    /// The user's number.
    pub uid: u32,
    /// The name, if the user has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Requester {
    /// Someone or something that has no account on this machine.
    pub fn new(via: Via, name: Option<String>) -> Self {
        Self {
            via,
            name,
            ..Self::default()
        }
    }

    /// The user of this process, on behalf of the `operator` who has logged in by `saltern ssh`.
    pub fn over_ssh(operator: impl Into<String>) -> Self {
        Self {
            from: Some(operator.into()),
            ..Self::new(Via::Ssh, None)
        }
    }

    /// A client of `saltern serve`, by its socket's credentials.
    pub fn client(uid: u32, pid: Option<i32>) -> Self {
        Self {
            uid: Some(uid),
            login: pid.and_then(|pid| Login::behind(&pid.to_string(), uid)),
            ..Self::new(Via::Serve, None)
        }
    }

    /// The same with all that the system can add. Only a job that is recorded pays for that.
    #[must_use]
    pub fn looked_up(mut self) -> Self {
        if matches!(self.via, Via::Local | Via::Ssh) && self.uid.is_none() {
            let uid = users::current_uid();
            (self.uid, self.login) = (Some(uid), Login::behind("self", uid));
        }
        self.name = self.name.or_else(|| name_of(self.uid?));
        if let Some(login) = &mut self.login {
            login.name = name_of(login.uid);
        }
        self
    }

    /// Whether `who` is one of its names or numbers, or its way.
    pub fn is(&self, who: &str) -> bool {
        let login = self.login.as_ref();
        let names = [&self.name, &self.from].into_iter();
        let mut names = names.chain(login.map(|it| &it.name)).flatten();
        let mut uids = self.uid.into_iter().chain(login.map(|it| it.uid));
        who == self.via.name() || names.any(|it| it == who) || uids.any(|it| who.parse() == Ok(it))
    }
}

impl Via {
    /// Its name in the journal.
    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Serve => "serve",
            Self::Ssh => "ssh",
            Self::Master => "master",
            Self::Schedule => "schedule",
            Self::Beacon => "beacon",
            Self::Drift => "drift",
            Self::Daemon => "daemon",
        }
    }
}

impl Login {
    /// That of the `process` of the user `uid`, unless it has none or it is that user.
    #[expect(clippy::disallowed_methods, reason = "it asks the kernel")]
    fn behind(process: &str, uid: u32) -> Option<Self> {
        let mut file = File::open(format!("/proc/{process}/loginuid")).ok()?;
        // The process may have ended, and left its number to another user's.
        (file.metadata().ok()?.uid() == uid).then_some(())?;
        let mut digits = [0; 16];
        let length = file.read(&mut digits).ok()?;
        let login = str::from_utf8(&digits[..length]).ok()?.parse().ok()?;
        (login != u32::MAX && login != uid).then_some(Self {
            uid: login,
            name: None,
        })
    }
}

fn name_of(uid: u32) -> Option<String> {
    match uid {
        // Most jobs are root's, and need not wait for the name service.
        0 => Some("root".to_owned()),
        _ => Some(
            users::user(&uid.to_string())
                .filter(|it| it.uid == uid)?
                .name,
        ),
    }
}

/// `root (uid 0), logged in as alice (uid 1000)`, or `alice via master`.
impl fmt::Display for Requester {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = |name: &Option<String>, uid: Option<u32>| match (name, uid) {
            (Some(name), Some(uid)) => Some(format!("{name} (uid {uid})")),
            (None, Some(uid)) => Some(format!("uid {uid}")),
            (name, None) => name.clone(),
        };
        match (user(&self.name, self.uid), self.via) {
            (Some(user), Via::Local) => out.write_str(&user)?,
            (Some(user), via) => write!(out, "{user} via {}", via.name())?,
            (None, via) => out.write_str(via.name())?,
        }
        if let Some(login) = (self.login.as_ref()).and_then(|it| user(&it.name, Some(it.uid))) {
            write!(out, ", logged in as {login}")?;
        }
        (self.from.iter()).try_for_each(|from| write!(out, ", from {from}"))
    }
}
