//! Whether services run.

use saltern_sdk::{Arg, Args, Map, Result, ResultExt, Value, ValueExt};
use saltern_sdk::{bail, beacon, clock, file, json, modules, run};

/// When one service is reported.
#[derive(Args)]
struct Options {
    onchangeonly: bool,
    #[arg(default = true)]
    emitatstartup: bool,
    #[arg(default = 0)]
    delay: f64,
    uncleanshutdown: Option<String>,
    is_running_state: Option<bool>,
}

/// Reports whether each service runs, under its name as the tag.
#[beacon(needs(
    call("service.status"),
    service_status("*"),
    stat("{services[]=.uncleanshutdown}")
))]
pub fn service(
    /// By name: `onchangeonly`, with `emitatstartup` and a `delay` in seconds; `is_running_state`, to
    /// report only that; and `uncleanshutdown`, a file that a service leaves behind when it crashes.
    services: Option<Map>,
) -> Result<Vec<Value>> {
    let Some(services) = services else {
        bail!("Configuration for service beacon requires services.");
    };
    let mut events = Vec::new();
    for (name, options) in services {
        let options = Map::from_value(options).and_then(|mut options| Options::take(&mut options));
        let options = options.context(&name)?;
        let running = modules::call("service.status", json!({"name": name}))?;
        let is_news = !options.onchangeonly || options.is_news(&name, &running)?;
        if !is_news || (options.is_running_state).is_some_and(|wanted| running != wanted) {
            continue;
        }
        let mut status = json!({"running": running});
        if let Some(path) = options.uncleanshutdown.filter(|_| !running.is_true()) {
            status["uncleanshutdown"] = file::exists(&path)?.into();
        }
        events.push(json!({&name: status, "service_name": name, "tag": name}));
    }
    Ok(events)
}

impl Options {
    /// True once for each change, when it has lasted for the delay.
    fn is_news(&self, name: &str, running: &Value) -> Result<bool> {
        let (now, key) = (clock::now(), format!("service {name}"));
        let since = match run::get::<(Value, Option<f64>)>(&key)? {
            None => self.emitatstartup.then_some(now),
            Some((last, since)) if last == *running => since,
            Some(_) => Some(now),
        };
        let is_due = since.is_some_and(|since| now - since >= self.delay);
        run::set(&key, (running, since.filter(|_| !is_due)))?;
        Ok(is_due)
    }
}
