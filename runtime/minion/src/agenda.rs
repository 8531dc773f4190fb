//! What the daemon does by itself, the schedule and the beacons: where their entries are, and changing them.
//!
//! An entry is the pillar's or the minion's own. The daemon holds the own ones, starting from its options, and
//! a file in `minion.d` keeps them for the next daemon. Where none runs, the job's options stand in for it.

use std::path::PathBuf;

use saltern_config::Config;
use saltern_formats::{text, yaml};
use saltern_machine::file::{self, Attributes, WriteOptions};
use saltern_machine::{Call, Content};
use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value};

use crate::bus::Ask;
use crate::caller::Caller;
use crate::error::{Error, Result};

/// One of the two options whose entries the daemon acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// `schedule`.
    Schedule,
    /// `beacons`.
    Beacons,
}

impl Section {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Schedule, Self::Beacons];

    /// Its name in the options and the pillar.
    pub fn key(self) -> &'static str {
        match self {
            Self::Schedule => "schedule",
            Self::Beacons => "beacons",
        }
    }

    /// The pillar's entries under the minion's `own`, which replace those of the same name.
    pub fn merge(self, own: &Dict, pillar: &Dict) -> Dict {
        let all = entries(pillar.get(self.key()));
        all.update(own);
        all
    }

    /// Where Salt saves it.
    pub(crate) fn file(self, config: &Config) -> PathBuf {
        let pattern = config.get("default_include").unwrap_or_default();
        let pattern = config.conf_dir().join(&*pattern.to_str());
        pattern.with_file_name(match self {
            Self::Schedule => "_schedule.conf",
            Self::Beacons => "beacons.conf",
        })
    }
}

/// A copy of a map, or an empty one in place of anything else.
pub(crate) fn entries(value: Option<Value>) -> Dict {
    value.and_then(Value::into_dict).unwrap_or_default().copy()
}

/// Puts `changes` into `entries`, and removes each that is `None` there.
pub fn change_entries(entries: &Dict, changes: &Dict) {
    for (name, entry) in changes.iter() {
        match entry {
            Value::None => entries.remove(&name),
            entry => entries.insert(name, entry),
        };
    }
}

/// One section, as one call of a function sees it.
pub(crate) struct Agenda<'a> {
    pub(crate) caller: &'a Caller,
    pub(crate) section: Section,
    /// Whether it is only the saved file.
    pub(crate) is_offline: bool,
    /// Whether a change is saved too.
    pub(crate) persists: bool,
}

impl Agenda<'_> {
    /// The minion's own entries.
    pub(crate) fn own(&self) -> Result<Dict> {
        self.may_read(Capability::Option)?;
        if self.is_offline && self.caller.call.grant().tenant().is_none() {
            return Ok(self.saved_entries(&self.read()?));
        }
        let held = self.caller.ask_daemon(&Ask::Entries(self.section))?;
        Ok(entries(held.or_else(|| self.caller.job.option(self.section.key()))).deep_copy())
    }

    pub(crate) fn of_pillar(&self) -> Result<Dict> {
        if self.is_offline {
            return Ok(Dict::new());
        }
        self.may_read(Capability::Pillar)?;
        Ok(entries(self.caller.pillar().get(self.section.key())).deep_copy())
    }

    pub(crate) fn all(&self) -> Result<Dict> {
        let all = self.of_pillar()?;
        all.update(&self.own()?);
        Ok(all)
    }

    /// Makes [`change_entries`]' `changes`, on behalf of `function`.
    pub(crate) fn change(&self, function: &str, changes: Dict) -> Result<()> {
        let names = Vec::from_iter(changes.keys().map(|name| name.to_string()));
        self.caller
            .clear_as_operator(function, &format!("changed {}", names.join(", ")))?;
        let is_saved = self.persists || self.is_offline;
        if is_saved {
            self.write(|saved| change_entries(saved, &changes))?;
        }
        let ask = Ask::Set(self.section, changes.clone().into());
        if !self.is_offline && self.caller.ask_daemon(&ask)?.is_none() {
            if !is_saved {
                return Err(no_daemon(function));
            }
            let (job, key) = (&self.caller.job, self.section.key());
            let own = entries(job.option(key));
            change_entries(&own, &changes);
            job.opts().insert(key, own);
        }
        Ok(())
    }

    /// Makes the file hold the minion's own entries, and no others.
    pub(crate) fn save(&self, function: &str) -> Result<()> {
        self.caller.check_operator(function)?;
        let own = self.own()?;
        self.write(|saved| saved.edit(|saved| *saved = (*own.snapshot()).clone()))
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.section.file(&self.caller.job.minion.config)
    }

    /// The options that the file sets.
    pub(crate) fn read(&self) -> Result<Dict> {
        let (call, path) = (self.author(), self.path());
        if file::stat(&call, &path, true)?.is_none() {
            return Ok(Dict::new());
        }
        let content = file::open(&call, &path)?;
        let parsed = text::decode(&content.bytes_for_host()?).and_then(|text| yaml::parse(&text));
        let cannot = |error| Error::Failed(format!("Cannot read {}: {error}", path.display()));
        Ok(entries(Some(parsed.map_err(cannot)?)))
    }

    /// Once the file sets the option, it hides that of the main config. So it starts with those entries.
    fn saved_entries(&self, options: &Dict) -> Dict {
        let key = self.section.key();
        entries(
            options
                .get(key)
                .or_else(|| self.caller.job.minion.config.get(key)),
        )
    }

    fn write(&self, edit: impl FnOnce(&Dict)) -> Result<()> {
        let (call, path) = (self.author(), self.path());
        file::make_parents(&call, &path, &Attributes::default())?;
        let _turn = file::take_turn(&call, &path, true)?;
        let options = self.read()?;
        let saved = self.saved_entries(&options);
        edit(&saved);
        if options.insert(self.section.key(), saved.deep_copy()) == Some(saved.into()) {
            return Ok(());
        }
        let text = yaml::dump(
            &options.into(),
            &yaml::DumpOptions::default().flow_style(false),
        );
        let content = Content::from_bytes(text.map_err(Error::failed)?);
        let mut how = WriteOptions::default();
        // A job's arguments may hold a password.
        how.attributes.mode = file::stat(&call, &path, true)?.is_none().then_some(0o600);
        file::write(
            &call,
            &path,
            &content,
            &WriteOptions {
                follow: true,
                ..how
            },
        )?;
        Ok(())
    }

    /// The host names the file, so a state's module need not.
    fn author(&self) -> Call {
        self.caller.call.to_author()
    }

    fn may_read(&self, capability: Capability) -> Result<()> {
        let call = &self.caller.call;
        if !call.grant().is_author() {
            call.check(&Request::name(capability, self.section.key()))?;
        }
        Ok(())
    }
}

pub(crate) fn no_daemon(function: &str) -> Error {
    Error::Failed(format!(
        "{function} needs the daemon, and `saltern minion` is not running with this cachedir"
    ))
}

impl Caller {
    /// Refuses a function that acts for the whole minion to a caller that has less authority.
    pub(crate) fn check_operator(&self, function: &str) -> Result<()> {
        Ok((self.call).enforce(self.call.grant().check_operator(function))?)
    }

    /// The same, for one that a dry run must not do, and that the journal notes as `what`.
    pub(crate) fn clear_as_operator(
        &self,
        function: &str,
        what: &str,
    ) -> Result<saltern_machine::Clearance> {
        self.check_operator(function)?;
        Ok(self
            .call
            .clear(&[Request::name(Capability::Call, function)], what)?)
    }
}
