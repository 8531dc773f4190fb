//! What the config and the pillar have the daemon use by itself.

use saltern_config::Config;
use saltern_schedule::Entry;
use saltern_value::{Dict, Value};

use crate::agenda::{Section, entries};
use crate::beacon::BeaconEntry;
use crate::returner_names;

/// Something that the daemon needs for one of its duties.
#[non_exhaustive]
pub struct Duty {
    /// The option or pillar key that asks for it, such as `schedule:highstate`.
    pub place: String,
    /// What it needs.
    pub uses: Uses,
}

/// What a [`Duty`] needs.
pub enum Uses {
    /// An execution function.
    Function(Invocation),
    /// A returner.
    Returner(String),
    /// A beacon.
    Beacon(BeaconEntry),
    /// The entry is not understood, for this reason, and will not run.
    Fault(String),
}

/// A call that is written down, to be made later.
pub struct Invocation {
    /// The execution function.
    pub function: String,
    /// Its positional arguments.
    pub args: Vec<Value>,
    /// Its named arguments.
    pub kwargs: Dict,
}

impl Invocation {
    /// One whose arguments are none, or not known.
    pub fn bare(function: String) -> Self {
        Self {
            function,
            args: Vec::new(),
            kwargs: Dict::new(),
        }
    }
}

/// The functions, returners and beacons that the schedule, the beacons, the mine and the options name.
pub fn duties(config: &Config, pillar: &Dict) -> Vec<Duty> {
    let mut found = Vec::new();
    let mut note = |place: &str, uses| {
        found.push(Duty {
            place: place.into(),
            uses,
        })
    };
    let merged = |section: Section| section.merge(&entries(config.get(section.key())), pillar);
    let whens = [
        pillar.get("whens"),
        config.get("grains").and_then(|it| it.get("whens")),
    ];
    let when = |name: &str| whens.iter().flatten().find_map(|it| it.get(name));
    for (name, job) in saltern_schedule::jobs(&merged(Section::Schedule), when) {
        let place = format!("schedule:{name}");
        match Entry::parse(&job) {
            Ok(entry) => {
                let call = Invocation {
                    function: entry.function,
                    args: entry.args,
                    kwargs: entry.kwargs,
                };
                let functions = [call]
                    .into_iter()
                    .chain(entry.skip_function.map(Invocation::bare));
                let returners = returner_names(job.get("returner"))
                    .into_iter()
                    .map(Uses::Returner);
                (functions.map(Uses::Function).chain(returners))
                    .for_each(|uses| note(&place, uses));
            }
            Err(fault) => note(&place, Uses::Fault(fault)),
        }
    }
    for (name, beacon) in merged(Section::Beacons)
        .iter()
        .filter(|it| it.0 != "enabled")
    {
        let uses = match BeaconEntry::parse(&name.to_str(), &beacon) {
            Ok(entry) => Uses::Beacon(entry),
            Err(fault) => Uses::Fault(fault.to_string()),
        };
        note(&format!("beacons:{name}"), uses);
    }
    let both = |key: &str| [config.get(key), pillar.get(key)].into_iter().flatten();
    for (name, call) in both("mine_functions").flat_map(|it| entries(Some(it)).iter()) {
        let alias = call
            .one_or_many()
            .iter()
            .find_map(|it| it.get("mine_function"));
        let function = alias.unwrap_or_else(|| name.clone()).to_string();
        note(
            &format!("mine_functions:{name}"),
            Uses::Function(Invocation::bare(function)),
        );
    }
    if config.get("startup_states") == Some("sls".into()) {
        let mut call = Invocation::bare("state.sls".into());
        call.args.extend(config.get("sls_list"));
        note("sls_list", Uses::Function(call));
    }
    for (option, given) in [
        ("return", returner_names(config.get("return"))),
        (
            "schedule_returner",
            returner_names(both("schedule_returner")),
        ),
    ] {
        for name in given {
            note(option, Uses::Returner(name));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use saltern_formats::yaml;

    use super::*;

    #[test]
    fn the_config_and_the_pillar_both_count() {
        let map = |text| yaml::parse(text).unwrap().into_dict().unwrap();
        let options =
            map("schedule: {a: {function: x.y, when: tea, returner: redis}, __mine_interval: {}}");
        let pillar = map(
            "{whens: {tea: 4pm}, schedule: {a: 1, b: 2}, beacons: {etc: [beacon_module: inotify]}, mine_functions: {ips: [mine_function: a.b]}}",
        );
        let found = duties(&Config::from_options("/".as_ref(), &options), &pillar);
        let describe = |duty: &Duty| match &duty.uses {
            Uses::Function(call) => format!("{} calls {}", duty.place, call.function),
            Uses::Returner(name) => format!("{} returns to {name}", duty.place),
            Uses::Beacon(entry) => format!("{} polls {}", duty.place, entry.module),
            Uses::Fault(cause) => format!("{}: {cause}", duty.place),
        };
        let found = Vec::from_iter(found.iter().map(describe));
        let expected = [
            "schedule:a calls x.y",
            "schedule:a returns to redis",
            "schedule:b: it is not a map",
            "beacons:etc polls inotify",
            "mine_functions:ips calls a.b",
        ];
        assert_eq!(found, expected);
    }
}
