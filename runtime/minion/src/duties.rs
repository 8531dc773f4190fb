//! What the config and the pillar have the daemon use by itself.

use saltern_config::Config;
use saltern_schedule::Entry;
use saltern_value::{Dict, Value};

use crate::agenda::{Section, entries};
use crate::beacon::BeaconEntry;

/// Something that the daemon needs for one of its duties.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Duty {
    /// The option or pillar key that asks for it, such as `schedule:highstate`.
    pub place: String,
    /// What it needs.
    pub uses: Uses,
}

/// What a [`Duty`] needs.
#[derive(Clone, Debug, PartialEq)]
pub enum Uses {
    /// An execution function.
    Function(String),
    /// A returner. Saltern has none.
    Returner(String),
    /// A beacon. `beacons.list_available` gives those that there are.
    Beacon(String),
    /// The entry is not understood, for this reason, and will not run.
    Fault(String),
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
                let functions = [entry.function].into_iter().chain(entry.skip_function);
                let returners = entry.returners.into_iter().map(Uses::Returner);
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
            Ok(entry) => Uses::Beacon(entry.module),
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
        note(&format!("mine_functions:{name}"), Uses::Function(function));
    }
    for option in ["return", "returner", "schedule_returner"] {
        for name in both(option)
            .filter(Value::is_true)
            .flat_map(|it| it.one_or_many())
        {
            note(option, Uses::Returner(name.to_string()));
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
        let found = Vec::from_iter(found.iter().map(|it| format!("{} {:?}", it.place, it.uses)));
        let expected = [
            r#"schedule:a Function("x.y")"#,
            r#"schedule:a Returner("redis")"#,
            r#"schedule:b Fault("it is not a map")"#,
            r#"beacons:etc Beacon("inotify")"#,
            r#"mine_functions:ips Function("a.b")"#,
        ];
        assert_eq!(found, expected);
    }
}
