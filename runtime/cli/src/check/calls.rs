//! The execution functions that a state names: in `module.run`, in a condition, in a slot, or for later.

use saltern_value::{Dict, Value};

use super::text;

const SLOT: &str = "__slot__:salt:";

/// Every execution function that the state may call.
pub fn of(state: &Value) -> Vec<String> {
    let mut called = match (text(state, "state").as_str(), text(state, "fun").as_str()) {
        ("module", _) => by_module_run(state),
        ("loop", _) => vec![text(state, "name")],
        ("schedule", "present") => Vec::from_iter(state.get("function").map(|it| it.to_string())),
        _ => Vec::new(),
    };
    let conditions = ["onlyif", "unless"]
        .into_iter()
        .filter_map(|key| state.get(key));
    let conditions = conditions.flat_map(|condition| condition.one_or_many());
    called.extend(conditions.filter_map(|condition| Some(condition.get("fun")?.to_string())));
    add_slots(state, &mut called, 0);
    called
}

/// The functions of a `module.run`: its keys that have a dot, or in the older style its name.
fn by_module_run(state: &Value) -> Vec<String> {
    let keys = state.as_dict().into_iter().flat_map(Dict::keys);
    let keys = keys
        .map(|key| key.to_string())
        .filter(|key| key.contains('.'));
    // A function may be called twice, as `name:label`.
    let called = keys.map(|key| key.split(':').next().unwrap_or_default().to_owned());
    let called: Vec<_> = called.collect();
    match called.is_empty() {
        true => vec![text(state, "name")],
        false => called,
    }
}

/// A slot is filled in an argument, in its items, and in the items of a condition's arguments.
fn add_slots(value: &Value, called: &mut Vec<String>, depth: usize) {
    let slot = value
        .as_str()
        .and_then(|text| text.strip_prefix(SLOT)?.split_once('('));
    called.extend(slot.map(|(function, _)| function.trim().to_owned()));
    let values = value.as_dict().map(|dict| dict.values().collect());
    for item in values
        .or(value.items())
        .into_iter()
        .flatten()
        .filter(|_| depth < 4)
    {
        add_slots(&item, called, depth + 1);
    }
}

/// Whether the state runs a command that starts Salt's own unit, which stops Saltern's.
pub fn starts_salt(state: &Value) -> bool {
    let starts = |command: &str| {
        let words = Vec::from_iter(command.split([' ', '\t', '\'', '"', '/']));
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        has(&["systemctl", "service", "init.d"])
            && has(&["start", "restart", "--now"])
            && has(&["salt-minion", "salt-minion.service"])
    };
    text(state, "state") == "cmd" && text(state, "name").split([';', '&', '|', '\n']).any(starts)
}

/// Whether the state keeps Salt's unit off, by the name that means Saltern after the switch.
pub fn stops_salt(state: &Value) -> bool {
    text(state, "state") == "service"
        && ["dead", "disabled", "masked"].contains(&text(state, "fun").as_str())
        && text(state, "name").trim_end_matches(".service") == "salt-minion"
}

#[cfg(test)]
mod tests {
    use saltern_formats::yaml;

    use super::*;

    #[test]
    fn conditions_and_slots_call_functions_too() {
        let state = "{state: cmd, fun: run, name: '__slot__:salt:a.b(1)', unless: [x, {fun: c.d, args: ['__slot__:salt:e.f()']}]}";
        assert_eq!(of(&yaml::parse(state).unwrap()), ["c.d", "a.b", "e.f"]);
    }

    #[test]
    fn only_starting_salts_unit_stops_saltern() {
        let starts =
            |name| starts_salt(&saltern_value::dict! { "state" => "cmd", "name" => name }.into());
        assert!(starts("sleep 5; systemctl restart salt-minion"));
        assert!(!starts(
            "systemctl status salt-minion && systemctl start nginx"
        ));
        assert!(!starts("salt-call --local service.restart salt-minion"));
    }
}
