//! What makes a job's journal a trail to rely on: its arguments, its entries in the system's log, and
//! the rule that a tenant or a third party gets nothing once there is no room to record it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::arguments::{self, Argument};
use super::system_log::{Field, Severity, SystemLog};
use super::{Action, Event, Header, Journal, UNDO, retention};
use crate::rehearsal::offstage;
use crate::{Error, Machine, Result, Secrets};

/// The most denials that one job records. A tenant or a third party that has had as many is barred.
const MAX_DENIALS: u64 = 10_000;

#[derive(Debug)]
pub(super) struct Audit {
    header: Header,
    secrets: Arc<Secrets>,
    arguments: OnceLock<Vec<Argument>>,
    /// Whether the pillar, whose secrets the arguments may hold, has been read.
    knows_secrets: AtomicBool,
    has_written_arguments: AtomicBool,
    /// Where to look for the system's log.
    root: Option<PathBuf>,
    /// Set once the job's start has been logged. It holds nothing if the log is absent, or has failed.
    log: OnceLock<Mutex<Option<Logged>>>,
    /// The denials that count towards a bar, and the others.
    strikes: AtomicU64,
    other_denials: AtomicU64,
    /// Why nothing more is decided for a tenant or a third party.
    bar: OnceLock<String>,
}

/// The system's log, and the fields that each of the job's entries has.
#[derive(Debug)]
struct Logged {
    log: SystemLog,
    job: Vec<Field>,
}

impl Audit {
    pub fn new(header: Header, secrets: Arc<Secrets>, root: Option<PathBuf>) -> Self {
        Self {
            header,
            secrets,
            arguments: OnceLock::new(),
            knows_secrets: AtomicBool::new(false),
            has_written_arguments: AtomicBool::new(false),
            root,
            log: OnceLock::new(),
            strikes: AtomicU64::new(0),
            other_denials: AtomicU64::new(0),
            bar: OnceLock::new(),
        }
    }

    fn shown_arguments(&self) -> Vec<String> {
        let all = self.arguments.get();
        arguments::shown(all.map_or(&[], Vec::as_slice), &self.secrets)
    }

    /// The line for the job's arguments, once: when they can be masked, or else as the job `is_ending`.
    pub fn arguments_due(&self, is_ending: bool) -> Option<Event> {
        let is_due = (is_ending || self.knows_secrets.load(Relaxed))
            && !self.has_written_arguments.swap(true, Relaxed);
        let arguments = is_due.then(|| self.shown_arguments());
        arguments.filter(|it| !it.is_empty()).map(Event::Arguments)
    }

    fn open_log(&self) -> Option<Logged> {
        let log = SystemLog::open(self.root.as_ref()?)?;
        let header = self.header.clone();
        let by = header.by.unwrap_or_default().looked_up();
        let login = (by.login).map(|it| it.name.unwrap_or_else(|| it.uid.to_string()));
        let sponsor = header.action.as_ref().map(|it| it.tenant.clone());
        let job = vec![
            ("jid", Some(header.jid)),
            ("tenant", header.tenant.or(sponsor)),
            ("action", header.action.map(|it| it.to_string())),
            ("via", Some(by.via.name().to_owned())),
            ("by", by.name),
            ("uid", by.uid.map(|uid| uid.to_string())),
            ("login", login),
            ("from", by.from),
            ("function", Some(header.function)),
        ];
        Some(Logged { log, job })
    }
}

impl Logged {
    /// A log that fails is given up, so that it holds the job back only once.
    fn send(this: &mut Option<Self>, severity: Severity, event: &str, more: Vec<Field>) {
        let Some(Self { log, job }) = this else {
            return;
        };
        let fields = [vec![("event", Some(event.to_owned()))], job.clone(), more];
        if let Err(error) = log.send(severity, &fields.concat()) {
            tracing::warn!("The system's log takes no more of this job: {error}");
            *this = None;
        }
    }
}

impl Journal {
    /// Tells the system's log that the job has started, unless it has been told.
    pub(super) fn announce(&self) {
        self.system_log();
    }

    fn system_log(&self) -> &Mutex<Option<Logged>> {
        self.audit.log.get_or_init(|| {
            let opened = offstage(self.rehearsal.as_ref(), || self.audit.open_log());
            let mut log = opened.ok().flatten();
            let policy = vec![("policy", self.audit.header.policy.clone())];
            Logged::send(&mut log, Severity::Info, "start", policy);
            Mutex::new(log)
        })
    }

    fn log(&self, severity: Severity, event: &str, fields: impl FnOnce() -> Vec<Field>) {
        let mut log = self.system_log().lock();
        if log.is_some() {
            Logged::send(&mut log, severity, event, fields());
        }
    }

    /// Tells the system's log that the job has ended, if it knows of the job.
    pub(super) fn log_end(&self) {
        let audit = &self.audit;
        let denials = audit.strikes.load(Relaxed) + audit.other_denials.load(Relaxed);
        if audit.log.get().is_some() {
            self.log(Severity::Info, "end", || {
                let arguments = audit.shown_arguments().join(" ");
                vec![
                    ("effects", Some(self.next_change().to_string())),
                    ("denials", Some(denials.to_string())),
                    ("arguments", Some(arguments).filter(|it| !it.is_empty())),
                ]
            });
        }
    }

    pub(super) fn is_tenants(&self) -> bool {
        self.audit.header.tenant.is_some()
    }

    /// Records a denial. The denial stands even if that fails.
    pub fn denied(&self, action: Action, rule: String, waived: bool, is_operators: bool) {
        let is_strike = !waived && (self.is_tenants() || !is_operators);
        let count = match is_strike {
            true => &self.audit.strikes,
            false => &self.audit.other_denials,
        };
        let count = count.fetch_add(1, Relaxed) + 1;
        if count > MAX_DENIALS {
            return;
        }
        let event = if waived { "waived" } else { "denied" };
        self.log(Severity::Warning, event, || {
            vec![
                ("module", action.module.clone()),
                ("capability", Some(action.capability.to_string())),
                ("object", Some(action.subject()).filter(|it| !it.is_empty())),
                ("state", action.state.clone()),
                ("rule", Some(rule.clone())),
            ]
        });
        self.note(&Event::Denied {
            action,
            rule,
            waived,
        });
        if is_strike && count == MAX_DENIALS {
            self.bar(format!(
                "This job has had {MAX_DENIALS} denials, so a tenant or a third-party module gets \
                 nothing more in it"
            ));
        }
    }

    fn note(&self, event: &Event) {
        if let Err(error) = self.append(event) {
            tracing::warn!("{error}");
        }
    }

    fn bar(&self, why: String) {
        if self.audit.bar.set(why.clone()).is_ok() {
            self.log(Severity::Warning, "barred", || {
                vec![("rule", Some(why.clone()))]
            });
            self.note(&Event::Barred(why));
        }
    }

    /// Bars a tenant's job, whose journal is full. An undo goes on: it is no larger than the job that it
    /// takes back, which may have been barred halfway.
    pub(super) fn run_out_of_room(&self) {
        if self.audit.header.function != UNDO {
            self.bar(self.on_being_full());
        }
    }

    /// Fails if the job is barred, unless the call `is_operators` in a job of the minion's own. An attempt
    /// then has no effect and tells nothing, and so needs no record.
    pub fn check_bar(&self, is_operators: impl FnOnce() -> bool) -> Result<()> {
        match self.audit.bar.get() {
            Some(why) if self.is_tenants() || !is_operators() => Err(Error::failed(why.clone())),
            _ => Ok(()),
        }
    }

    fn on_being_full(&self) -> String {
        let tenant = self.audit.header.tenant.as_deref().unwrap_or_default();
        format!(
            "The journal of tenant {tenant} is full, and nothing is done for a tenant unrecorded. Its \
             entries may take journal.max_size, and a tenth of the disk's free room, and go after \
             journal.max_age. The host's owner can make room, or run: saltern journal purge --entries \
             --tenant {tenant}"
        )
    }
}

impl Machine {
    /// Puts the job in the system's log. A job that does without this, such as a beacon's poll, gets
    /// there only if it has something to record.
    pub fn begin(&self, arguments: Vec<Argument>) {
        let _ = self.journal.audit.arguments.set(arguments);
        self.journal.announce();
    }

    /// Says that the job's secrets are known well enough to mask its arguments.
    pub fn know_secrets(&self) {
        self.journal.audit.knows_secrets.store(true, Relaxed);
    }

    /// Refuses a tenant's job if its journal is full. Only the system's log has the refusal.
    pub fn check_room(&self) -> Result<()> {
        let journal = &self.journal;
        let has_room = || retention::tenant_has_room(&journal.folder, journal.retention);
        if !journal.is_tenants() || offstage(self.rehearsal(), has_room)? {
            return Ok(());
        }
        let why = journal.on_being_full();
        journal.log(Severity::Warning, "barred", || {
            vec![("rule", Some(why.clone()))]
        });
        Err(Error::failed(why))
    }
}
