//! Which states reacted to which, so that they can react again once the files are back.
//!
//! A state that others' changes set off gets a line before it runs. What it takes to run it again may
//! hold secrets, so that lies with the old bytes, and nothing shows it. Whether the state then did
//! anything, its entries tell.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::unix::fs::FileExt;

use saltern_policy::Capability;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::atomic::obstacle;
use super::kept::{Old, Stowed, Unkept};
use super::{Entry, Event, Job, Undone, Verdict};
use crate::{Call, Error, Result};

/// A state that the changes of others have set off.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trigger {
    state: u64,
    causes: Vec<u64>,
    /// It has none if its function cannot react, as that of a file or a notification cannot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reaction: Option<(Reaction, Recipe)>,
}

/// A state that was about to react. Secrets are masked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reaction {
    /// Its ID.
    pub state: String,
    /// Its function, such as `service.running`.
    pub function: String,
}

/// What it takes to run a reaction again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Recipe {
    Saved {
        size: u64,
        at: Stowed,
    },
    /// None is kept, since an undo would run it with more authority than the module had.
    OfModule(String),
}

impl Call {
    /// Records that the state of this call is set off by the states `causes`. If it can react, `reaction`
    /// has its function, and makes what [`react`] is to hand back. An atomic run gets an error where that
    /// cannot be kept.
    pub fn note_trigger(
        &self,
        causes: &[u64],
        reaction: Option<(&str, impl FnOnce() -> Vec<u8>)>,
    ) -> Result<()> {
        let journal = &self.machine().journal;
        // Only what a change to a file has set off ever reacts again.
        let Some(&state) = self
            .lineage()
            .last()
            .filter(|_| journal.has_changed_files())
        else {
            return Ok(());
        };
        let is_vital = journal.is_vital(self.lineage(), false)?;
        let record = || {
            let reaction = reaction.map(|(function, bytes)| {
                let id = self.state().unwrap_or_default();
                let shown = Reaction {
                    state: self.for_record(id),
                    function: self.for_record(function),
                };
                self.save_recipe(bytes, is_vital).map(|it| (shown, it))
            });
            let trigger = Trigger {
                state,
                causes: causes.to_vec(),
                reaction: reaction.transpose()?,
            };
            journal.write(&Event::Trigger(trigger), !is_vital)
        };
        match record() {
            Err(error) if !is_vital => self.note(&error.to_string()),
            recorded => recorded?,
        }
        Ok(())
    }

    fn save_recipe(&self, bytes: impl FnOnce() -> Vec<u8>, is_vital: bool) -> Result<Recipe> {
        let refusal = |why: &str| {
            Error::failed(format!(
                "This state does not react in an atomic run, since it could not react again: {why}"
            ))
        };
        match self.grant().module() {
            Some(module) if is_vital => Err(refusal(&format!(
                "the module {} has started its run. Include its SLS file instead",
                module.name
            ))),
            Some(module) => Ok(Recipe::OfModule(module.name.clone())),
            None => {
                let bytes = Old::from_bytes(bytes());
                let at = self.machine().journal.stow(&bytes, false, is_vital)?;
                let size = bytes.size();
                match at.unkept.filter(|_| is_vital && at.held_at.is_none()) {
                    Some(why) => Err(refusal(obstacle(why))),
                    None => Ok(Recipe::Saved { size, at }),
                }
            }
        }
    }
}

impl Entry {
    /// Whether it is what a service or a command does about a changed file. A package, an account or a
    /// reboot is not, and neither is enabling a service, which no restart takes back.
    fn is_reaction(&self) -> bool {
        use Capability::*;
        let lasts = ["enable", "disable", "mask", "unmask"];
        self.steps.is_empty()
            && match self.action.capability {
                Service => !(self.outcome.after.as_deref()).is_some_and(|it| lasts.contains(&it)),
                Change | Shell | Script | Signal | Send | Connect | Mount => true,
                _ => false,
            }
    }

    /// The innermost state that it was made for.
    fn state(&self) -> Option<u64> {
        self.lineage.last().copied()
    }
}

impl Job {
    /// Whether its format has a place for reactions.
    pub fn knows_reactions(&self) -> bool {
        self.header.format > 1
    }

    /// The states that would react again if all of its files were put back, in order.
    pub fn reactions(&self) -> Vec<&Reaction> {
        let files = (self.entries.iter()).filter(|it| it.is_change() && !it.steps.is_empty());
        (self.due(files).into_iter())
            .map(|(_, (reaction, _))| reaction)
            .collect()
    }

    /// The reactions that the changes `undone` had led to, each with its state's number.
    fn due<'a>(&self, undone: impl Iterator<Item = &'a Entry>) -> Vec<(u64, &(Reaction, Recipe))> {
        let mut changed: HashSet<u64> = undone.flat_map(|it| &it.lineage).copied().collect();
        // For each state that changed something, whether it reacted itself.
        let mut has_reacted: HashMap<u64, bool> = HashMap::new();
        for entry in self.entries.iter().filter(|entry| entry.is_change()) {
            for &state in &entry.lineage {
                *has_reacted.entry(state).or_default() |=
                    entry.is_reaction() && entry.state() == Some(state);
            }
        }
        let mut due = Vec::new();
        for trigger in &self.triggers {
            if !trigger.causes.iter().any(|cause| changed.contains(cause)) {
                continue;
            }
            match (has_reacted.get(&trigger.state), &trigger.reaction) {
                (Some(true), Some(reaction)) => due.push((trigger.state, reaction)),
                // What it did stands, or counts by its own files.
                (Some(_), _) => continue,
                // It only passed the news on.
                (None, _) => {}
            }
            changed.insert(trigger.state);
        }
        due
    }

    /// The bytes of a recipe, or why there are none.
    fn open_recipe(&self, recipe: &Recipe) -> Result<Vec<u8>, String> {
        let (size, at) = match recipe {
            Recipe::Saved { size, at } => (*size, at),
            Recipe::OfModule(name) => {
                return Err(format!("it reacted with the grant of the module {name}"));
            }
        };
        let open = |(file, start): (&saltern_store::OwnFile, Option<u64>)| {
            start.and_then(|start| Some((file.open().ok()?, start)))
        };
        let places = [(&self.data, at.kept_at), (&self.held, at.held_at)];
        let Some((file, start)) = places.into_iter().find_map(open) else {
            let why = at.unkept.unwrap_or(Unkept::Pruned);
            return Err(format!("its arguments were not kept: {why}"));
        };
        let read = || {
            let mut bytes = vec![0; size.min(file.metadata()?.len()) as usize];
            file.read_exact_at(&mut bytes, start)?;
            io::Result::Ok(bytes)
        };
        let is_whole = |bytes: &Vec<u8>| at.sha256 == Some(hex::encode(Sha256::digest(bytes)));
        (read().ok().filter(is_whole))
            .ok_or_else(|| "the journal's copy of its arguments is damaged".to_owned())
    }
}

/// Has `run` repeat, in order, each reaction to a change that `report` shows to be undone. It is given
/// what [`Call::note_trigger`] was, and says how it went or why it failed.
///
/// Each such reaction gets a row at the end of `report`, in place of those for what it first did.
pub fn react(
    job: &Job,
    report: &mut Vec<Undone>,
    mut run: impl FnMut(&[u8]) -> Result<String, String>,
) {
    let entry = |row: &Undone| job.entries.get(row.entry?);
    let due = job.due((report.iter().filter(|row| row.verdict.is_back())).filter_map(entry));
    let states: HashSet<_> = due.iter().map(|(state, _)| Some(*state)).collect();
    let is_repeated = |entry: &Entry| entry.is_reaction() && states.contains(&entry.state());
    report.retain(|row| !entry(row).is_some_and(is_repeated));
    for (_, (reaction, recipe)) in due {
        let (verdict, detail) = match job.open_recipe(recipe).map(|bytes| run(&bytes)) {
            Ok(Ok(detail)) => (Verdict::Reacted, detail),
            Ok(Err(why)) => (Verdict::Failed, why),
            Err(why) => (Verdict::Irreversible, why),
        };
        report.push(Undone {
            object: reaction.function.clone(),
            state: Some(reaction.state.clone()),
            verdict,
            detail,
            entry: None,
        });
    }
}
