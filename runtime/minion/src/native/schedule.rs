//! `schedule`: reading what the daemon runs by itself. The config and the pillar are what change it.

use saltern_config::Config;
use saltern_formats::yaml;
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "list(show_all=, show_disabled=, where=, return_yaml=, offline=)",
        "The scheduled jobs: all, or those of `opts` or of `pillar`.",
        list,
    ),
    native(
        "is_enabled(name=)",
        "One scheduled job; or, without a name, whether the schedule runs at all.",
        |caller, args| {
            let all = jobs(caller, args)?;
            Ok(match args.get("name") {
                Some(name) => all.get(&name).unwrap_or_else(|| Dict::new().into()),
                None => all.get("enabled").unwrap_or(true.into()),
            })
        },
    ),
];

/// The option `schedule`, under the pillar's. An entry of the pillar replaces one of the same name.
pub fn schedule(config: &Config, pillar: &Dict) -> Dict {
    let parts = [config.get("schedule"), pillar.get("schedule")];
    parts
        .iter()
        .flatten()
        .filter_map(Value::as_dict)
        .flat_map(Dict::iter)
        .collect()
}

fn jobs(caller: &Caller, args: &Args) -> Result<Dict> {
    let config = &caller.job.config;
    let all = match &*args.text("where", "") {
        "" => schedule(config, &caller.pillar()),
        "opts" => schedule(config, &Dict::new()),
        "pillar" => caller
            .pillar()
            .get("schedule")
            .and_then(Value::into_dict)
            .unwrap_or_default(),
        _ => {
            return Err(Error::Arguments(
                "Argument 'where' must be opts or pillar".into(),
            ));
        }
    };
    let all = all.deep_copy();
    for (name, job) in all.iter() {
        let Some(job) = job.as_dict() else { continue };
        let is_enabled = job.get("enabled").is_none_or(|flag| flag.is_true());
        job.update(&dict! { "name" => &name, "enabled" => is_enabled });
        let is_hidden = name.to_str().starts_with("__") && !args.flag("show_all", false);
        if is_hidden || !(is_enabled || args.flag("show_disabled", true)) {
            all.remove(&name);
        }
    }
    Ok(all)
}

fn list(caller: &Caller, args: &Args) -> Result<Value> {
    let all = jobs(caller, args)?;
    if !args.flag("return_yaml", true) {
        return Ok(all.into());
    }
    let options = yaml::DumpOptions::default().flow_style(false);
    let text = yaml::dump(&dict! { "schedule" => all }.into(), &options);
    Ok(text.map_err(Error::failed)?.into())
}
