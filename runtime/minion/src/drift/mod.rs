//! What a highstate leaves for `saltern_drift`, and how other runs keep out of a repair's way.
//!
//! It all lies in one private folder of the cache:
//!
//! | Name | Holds |
//! |---|---|
//! | `baseline`, `sources/` | The highstate's states, and all that they were run with |
//! | `watchlist` | Its paths, the states that own each, and how each last looked when it was right |
//! | `gate` | The lock between state runs and checks |
//! | `runs/` | An empty file for each other job that may have changed one of those paths |
//!
//! [`Minion::check_drift`](crate::Minion::check_drift) is what the daemon does with them.

pub(crate) mod baseline;
pub(crate) mod gate;
pub(crate) mod recording;
mod watchlist;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use saltern_config::Config;
use saltern_files::{Archive, FileServer, Keeper};
use saltern_machine::Call;
use saltern_machine::file::Survey;
use saltern_states::{Requisite, RequisiteKind, StateCall};
use saltern_store::Folder;
use saltern_value::{Dict, Value};

pub use self::gate::obstacle;
pub use self::watchlist::Watchlist;
use crate::error::{Error, Result};

/// The version of the baseline's format, and of the watchlist's.
const FORMAT: i32 = 1;

/// What came of a check.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    /// The tag and data of each event to send. Their secrets are masked.
    pub events: Vec<(String, Dict)>,
    /// The paths that were wrong, and have been repaired.
    pub repaired: Vec<PathBuf>,
    /// Those that are wrong still.
    pub wrong: Vec<PathBuf>,
}

/// The tag of one `kind` of event.
pub fn tag(config: &Config, kind: &str) -> String {
    format!("salt/drift/{}/{kind}", config.id())
}

/// It lies in the part of the cache that no module may write.
pub fn folder(config: &Config) -> Folder {
    Folder::ambient(config.cachedir()).part("saltern/drift")
}

/// The copies of the last highstate's sources, beside the `live` ones.
fn archive(config: &Config, live: Arc<dyn FileServer>, call: Call) -> Archive {
    let copies = folder(config).part("sources");
    Archive { live, copies, call }
}

/// Removes all that is kept, so that nothing is watched until the next highstate.
fn forget(config: &Config) {
    let folder = folder(config);
    let remove = || {
        Watchlist::file(config).remove()?;
        let dir = folder.open()?;
        dir.try_clone()?.remove_open_dir_all()
    };
    match remove() {
        Err(error) if error.kind() != io::ErrorKind::NotFound && folder.open().is_ok() => {
            tracing::error!("{}", Error::file("remove", folder.path(), error));
        }
        _ => {}
    }
}

/// `stored`, if it is whole and of this release's format.
fn known(stored: Option<Value>, file: &saltern_store::OwnFile) -> Result<Value> {
    let stored = stored.filter(|it| it.get("format") == Some(FORMAT.into()));
    stored.ok_or_else(|| {
        Error::Failed(format!(
            "{} is damaged, or from another release. Run a highstate",
            file.path().display()
        ))
    })
}

/// A job's part in all this.
#[derive(Default)]
pub(crate) struct Tracking {
    /// Its file server, if it would keep a highstate.
    keeper: Option<Arc<Keeper>>,
    /// There is one while its states' paths are wanted.
    pub(crate) survey: Mutex<Option<Arc<Survey>>>,
    /// Whether it is past the gate, so that a run within its own need not wait.
    is_past_gate: AtomicBool,
    /// Whether it runs on a baseline, and not on today's options and tree.
    pub(crate) is_check: bool,
}

impl Tracking {
    /// For a new job, which is to use the file server that this gives back.
    pub(crate) fn new(
        config: &Config,
        author: Call,
        files: Arc<dyn FileServer>,
    ) -> (Self, Arc<dyn FileServer>) {
        if config.drift().is_none() || author.grant().tenant().is_some() {
            return (Self::default(), files);
        }
        let keeper = Arc::new(Keeper::new(archive(config, files, author)));
        let tracking = Self {
            keeper: Some(keeper.clone()),
            ..Self::default()
        };
        (tracking, keeper)
    }

    /// If this is a check, which has shut the gate, lets in the job that it starts.
    pub(crate) fn admit(&self, other: &Self) {
        other.is_past_gate.fetch_or(self.is_check, Relaxed);
    }

    /// Does a `state`'s `work`. What a command or a reaction does to a managed path is noted as the run's own.
    ///
    /// That takes two looks at each path, which is too dear for every state.
    pub(crate) fn witness<T>(&self, state: &StateCall<'_>, work: impl FnOnce() -> T) -> T {
        let sets_off = |it: &Requisite<'_>| match it.kind {
            RequisiteKind::Require | RequisiteKind::RequireAny => false,
            RequisiteKind::Watch | RequisiteKind::WatchAny => it.changed,
            _ => true,
        };
        let is_command = matches!(state.function.split_once('.'), Some(("cmd" | "module", _)));
        let may_act = is_command || state.watch || state.requisites.iter().any(sets_off);
        let survey = self.survey.lock().clone();
        match survey {
            Some(survey) if may_act && !state.test => survey.witness(work),
            _ => work(),
        }
    }

    /// The `call` of a `state`, with its paths noted if they are wanted.
    pub(crate) fn follow(&self, call: Call, state: &StateCall<'_>) -> Call {
        match self.survey.lock().clone() {
            Some(survey) => {
                let (module, function) = state.function.split_once('.').unwrap_or_default();
                let tag = [module, state.context.id, state.context.name, function].join("_|-");
                call.surveyed(survey, tag)
            }
            None => call,
        }
    }
}
