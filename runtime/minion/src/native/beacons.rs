//! `beacons`: what the daemon watches for the master.

use std::collections::BTreeSet;

use saltern_policy::FunctionKind;
use saltern_value::{Dict, Value, dict};

use super::reply::{flattened, is_test, listing, reply};
use super::{Args, Native, native};
use crate::agenda::{Agenda, Section, entries};
use crate::beacon::BeaconEntry;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::python::Kind;

/// A row of the table. The function gets a [`Beacons`].
macro_rules! function {
    ($signature:literal, $run:expr, $doc:literal) => {
        native($signature, $doc, |caller, args| {
            $run(&Beacons::new(caller, $signature, args)?).map(Value::from)
        })
        .needs(&["option beacons", "pillar beacons"])
    };
}

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Native] = &[
    function!("list(return_yaml=, include_pillar=, include_opts=, **kwargs)", list, "The beacons that are set up."),
    function!("list_available(return_yaml=, **kwargs)", list_available, "The kinds of beacon that there are."),
    function!("add(name, beacon_data, **kwargs)", add,
        "Adds a beacon, whose options are a list of maps.\n\n\
         Like each function that changes the beacons, it takes `test`, and changes only the running daemon \
         unless it is given `persist=True`."),
    function!("modify(name, beacon_data, **kwargs)", modify, "Replaces a beacon's options."),
    function!("delete(name, **kwargs)", delete, "Removes a beacon."),
    function!("reset(**kwargs)", reset, "Removes every beacon but the pillar's."),
    function!("enable_beacon(name, **kwargs)", |it| switch_one(it, true), "Lets a beacon run."),
    function!("disable_beacon(name, **kwargs)", |it| switch_one(it, false), "Keeps a beacon from running."),
    function!("enable(**kwargs)", |it| switch(it, true), "Lets the beacons run."),
    function!("disable(**kwargs)", |it| switch(it, false), "Keeps every beacon from running."),
    function!("save(**kwargs)", save, "Saves the beacons but the pillar's, in minion.d/beacons.conf."),
    native("poll(beacon_module, **options)", "Polls a beacon once, and gives the data of its events. It sends none.", poll)
        .needs(&[]),
];

/// One call of one of the functions.
struct Beacons<'a> {
    agenda: Agenda<'a>,
    function: String,
    args: Args,
    /// That of the beacon in question.
    name: String,
    is_test: bool,
}

impl<'a> Beacons<'a> {
    fn new(caller: &'a Caller, signature: &str, args: &Args) -> Result<Self> {
        let args = flattened(args)?;
        Ok(Self {
            agenda: Agenda {
                caller,
                section: Section::Beacons,
                is_offline: false,
                persists: args.flag("persist", false),
            },
            function: format!(
                "beacons.{}",
                signature.split('(').next().unwrap_or_default()
            ),
            name: args.text("name", "").to_string(),
            is_test: is_test(caller, &args),
            args,
        })
    }

    /// Makes `changes` and says `done`, or in a test says `would`.
    fn change(
        &self,
        changes: Dict,
        would: impl Into<Value>,
        done: impl Into<Value>,
    ) -> Result<Dict> {
        if self.is_test {
            return Ok(reply(true, would));
        }
        self.agenda.change(&self.function, changes)?;
        Ok(reply(true, done))
    }

    /// The reply, if the beacon in question is the pillar's.
    fn pillars(&self, verb: &str) -> Result<Option<Dict>> {
        let name = &*self.name;
        let is_pillars =
            !self.agenda.own()?.contains(name) && self.agenda.of_pillar()?.contains(name);
        let comment = format!("Cannot {verb} beacon item {name}, it is configured in pillar.");
        Ok(is_pillars.then(|| reply(false, comment)))
    }

    /// The reply, if the beacon would not work with `beacon_data`. It is asked in a dry run.
    fn objection(&self, doing: &str) -> Result<Option<Dict>> {
        let mut caller = self.agenda.caller.clone();
        caller.check_operator(&self.function)?;
        caller.call = caller.call.to_author().with_test(true);
        let (name, data) = (&self.name, self.args.value("beacon_data"));
        let comment = match BeaconEntry::parse(name, &data) {
            Ok(entry) if !entry.is_available(&caller) => {
                caller.note_lack();
                let hint = caller.missing_plugin(Kind::Beacons, &entry.function()).hint;
                let hint = hint.map(|hint| format!(" {hint}")).unwrap_or_default();
                format!("Beacon \"{}\" is not available.{hint}", entry.module)
            }
            entry => match entry.and_then(|entry| entry.validate(&caller)) {
                Err(Error::Arguments(cause) | Error::Failed(cause)) => {
                    format!("Beacon {name} configuration invalid, not {doing}.\n{cause}")
                }
                // What a dry run denies, a real poll may be allowed.
                _ => return Ok(None),
            },
        };
        Ok(Some(reply(false, comment)))
    }
}

fn list(it: &Beacons) -> Result<Value> {
    let all = Dict::new();
    if it.args.flag("include_pillar", true) {
        all.update(&it.agenda.of_pillar()?);
    }
    if it.args.flag("include_opts", true) {
        all.update(&it.agenda.own()?);
    }
    listing(&it.args, "beacons", all.into())
}

fn list_available(it: &Beacons) -> Result<Value> {
    let caller = it.agenda.caller;
    let built_in = caller.registry().functions(FunctionKind::Beacon);
    let functions = built_in.chain(caller.plugins(Kind::Beacons));
    let names = functions.filter_map(|function| function.name.strip_suffix(".beacon"));
    listing(
        &it.args,
        "beacons",
        BTreeSet::from_iter(names).into_iter().collect(),
    )
}

fn add(it: &Beacons) -> Result<Dict> {
    let name = &it.name;
    if it.agenda.all()?.contains(&**name) {
        return Ok(reply(true, format!("Beacon {name} is already configured.")));
    }
    if let Some(refusal) = it.objection("adding")? {
        return Ok(refusal);
    }
    let changes = dict! { name => it.args.items("beacon_data") };
    it.change(
        changes,
        format!("Beacon: {name} would be added."),
        format!("Added beacon: {name}."),
    )
}

fn modify(it: &Beacons) -> Result<Dict> {
    let (name, new) = (&it.name, it.args.items("beacon_data"));
    let Some(old) = it.agenda.all()?.get(&**name).map(|old| old.one_or_many()) else {
        return Ok(reply(true, format!("Beacon {name} is not configured.")));
    };
    if old == new {
        return Ok(reply(true, format!("Job {name} in correct state")));
    }
    if let Some(refusal) = it.pillars("modify")?.or(it.objection("modifying")?) {
        return Ok(refusal);
    }
    let lines = |parts: &[Value]| -> String {
        let options = parts.iter().filter_map(Value::as_dict).flat_map(Dict::iter);
        options
            .map(|(key, value)| format!("{key}:{value}\n"))
            .collect()
    };
    let (before, after) = (lines(&old), lines(&new));
    let diff = similar::TextDiff::from_lines(&before, &after);
    let diff = diff.unified_diff().header("", "").to_string();
    let (would, done) = (
        format!("Beacon: {name} would be modified."),
        format!("Modified beacon: {name}."),
    );
    let reply = it.change(dict! { name => new }, would, done)?;
    reply.insert("changes", dict! { "diff" => diff });
    Ok(reply)
}

fn delete(it: &Beacons) -> Result<Dict> {
    let name = &it.name;
    if let Some(refusal) = it.pillars("delete")? {
        return Ok(refusal);
    }
    let changes = dict! { name => Value::None };
    it.change(
        changes,
        format!("Beacon: {name} would be deleted."),
        format!("Deleted beacon: {name}."),
    )
}

fn reset(it: &Beacons) -> Result<Dict> {
    let changes = it.agenda.own()?.keys().map(|name| (name, Value::None));
    it.change(
        changes.collect(),
        "Beacons would be reset.",
        "Beacon configuration reset.",
    )
}

fn switch_one(it: &Beacons, on: bool) -> Result<Dict> {
    let (name, verb, title) = match on {
        true => (&it.name, "enable", "Enabled"),
        false => (&it.name, "disable", "Disabled"),
    };
    if let Some(refusal) = it.pillars(verb)? {
        return Ok(refusal);
    }
    let Some(options) = it.agenda.own()?.get(&**name) else {
        return Ok(reply(
            false,
            format!("Beacon {name} is not currently configured."),
        ));
    };
    let mut parts = Vec::from_iter(
        options
            .one_or_many()
            .into_iter()
            .map(|it| entries(Some(it))),
    );
    match parts.iter().rfind(|part| part.contains("enabled")) {
        Some(part) => drop(part.insert("enabled", on)),
        None => parts.push(dict! { "enabled" => on }),
    }
    let (would, done) = (
        format!("Beacon {name} would be {verb}d."),
        format!("{title} beacon {name} on minion."),
    );
    it.change(dict! { name => parts }, would, done)
}

fn switch(it: &Beacons, on: bool) -> Result<Dict> {
    let (would, done) = match on {
        true => ("Beacons would be enabled.", "Enabled beacons on minion."),
        false => ("Beacons would be disabled.", "Disabled beacons on minion."),
    };
    it.change(dict! { "enabled" => on }, would, done)
}

fn save(it: &Beacons) -> Result<Dict> {
    if it.is_test {
        return Ok(reply(true, "Beacons would be saved."));
    }
    it.agenda.save(&it.function)?;
    Ok(reply(
        true,
        format!("Beacons saved to {}.", it.agenda.path().display()),
    ))
}

fn poll(caller: &Caller, args: &Args) -> Result<Value> {
    let entry = BeaconEntry::parse(&args.text("beacon_module", ""), &args.value("options"))?;
    let events = entry.poll(caller)?;
    entry.close(caller);
    Ok(events.into())
}
