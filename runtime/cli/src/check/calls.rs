//! The execution functions that a state names: in `module.run`, in a condition, in a slot, or for later.

use saltern_minion::Invocation;
use saltern_value::{Dict, Value};

use super::text;

const SLOT: &str = "__slot__:salt:";

/// Every call that the state may make. A condition's and a slot's come without their arguments.
pub fn of(state: &Value) -> Vec<Invocation> {
    let mut calls = match (text(state, "state").as_str(), text(state, "fun").as_str()) {
        ("module", _) => by_module_run(state),
        ("loop", _) => vec![Invocation::bare(text(state, "name"))],
        ("schedule", "present") => Vec::from_iter(by_schedule(state)),
        _ => Vec::new(),
    };
    let conditions = ["onlyif", "unless"]
        .into_iter()
        .filter_map(|key| state.get(key));
    let conditions = conditions.flat_map(|condition| condition.one_or_many());
    let mut named = Vec::from_iter(conditions.filter_map(|it| Some(it.get("fun")?.to_string())));
    add_slots(state, &mut named, 0);
    calls.extend(named.into_iter().map(Invocation::bare));
    calls
}

fn by_schedule(state: &Value) -> Option<Invocation> {
    Some(Invocation {
        function: state.get("function")?.to_string(),
        args: (state.get("job_args").and_then(|it| it.items())).unwrap_or_default(),
        kwargs: (state.get("job_kwargs").and_then(Value::into_dict)).unwrap_or_default(),
    })
}

/// The calls of a `module.run`: its keys that have a dot, or in the older style its name.
fn by_module_run(state: &Value) -> Vec<Invocation> {
    let call = |(key, arguments): (Value, Value)| {
        // A function may be called twice, as `name:label`.
        let function = key.to_str().split(':').next()?.to_owned();
        let mut call = Some(Invocation::bare(function)).filter(|it| it.function.contains('.'))?;
        for argument in arguments.items().unwrap_or_default() {
            match argument.as_dict() {
                Some(named) => call.kwargs.update(named),
                None => call.args.push(argument),
            }
        }
        Some(call)
    };
    let own = state.as_dict().map(Dict::copy).unwrap_or_default();
    let calls = Vec::from_iter(own.iter().filter_map(call));
    match calls.is_empty() {
        true => vec![Invocation {
            kwargs: own,
            ..Invocation::bare(text(state, "name"))
        }],
        false => calls,
    }
}

/// The value of a call's first parameter, whose name is `name`.
pub fn first_argument(call: &Invocation, name: &str) -> Option<Value> {
    call.args.first().cloned().or_else(|| call.kwargs.get(name))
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

/// Whether the state runs or plans a command that starts Salt's own unit, which stops Saltern's.
pub fn starts_salt(state: &Value) -> bool {
    let is_command = text(state, "state") == "cmd"
        || text(state, "state") == "cron" && text(state, "fun") == "present";
    is_command && is_start(&text(state, "name")) || of(state).iter().any(call_starts_salt)
}

/// The same, for a call.
pub fn call_starts_salt(call: &Invocation) -> bool {
    call.function.starts_with("cmd.")
        && first_argument(call, "cmd").is_some_and(|line| is_start(&line.to_str()))
}

fn is_start(line: &str) -> bool {
    line.split([';', '&', '|', '\n']).any(|command| {
        let words = Vec::from_iter(command.split([' ', '\t', '\'', '"', '/']));
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        has(&["systemctl", "service", "init.d", "invoke-rc.d"])
            && (has(&["start", "restart", "reload-or-restart"])
                || has(&["enable"]) && has(&["--now"]))
            && has(&["salt-minion", "salt-minion.service"])
    })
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
        let calls = of(&yaml::parse(state).unwrap());
        assert_eq!(
            Vec::from_iter(calls.into_iter().map(|it| it.function)),
            ["c.d", "a.b", "e.f"]
        );
    }

    #[test]
    fn only_starting_salts_unit_stops_saltern() {
        let starts =
            |name| starts_salt(&saltern_value::dict! { "state" => "cmd", "name" => name }.into());
        assert!(starts("sleep 5; systemctl restart salt-minion"));
        assert!(!starts(
            "systemctl status salt-minion && systemctl start nginx"
        ));
        assert!(!starts("systemctl disable --now salt-minion"));
        assert!(!starts("salt-call --local service.restart salt-minion"));
    }
}
