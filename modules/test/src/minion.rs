//! What the minion is, and how it is set up.

use saltern_sdk::{Needs, Result, Value, ValueExt, context, function, json, needs};

const VERSIONS: Needs = needs![
    grain("saltversion", "kernel", "kernelrelease", "cpuarch"),
    grain("os", "osfullname", "osrelease", "oscodename"),
];

/// Some grains as one text.
fn grains(names: &str) -> Result<String> {
    let mut words = Vec::new();
    for name in names.split(' ') {
        words.extend(context::grain(name)?.map(|value| value.to_text()));
    }
    Ok(words.join(" "))
}

/// Returns the versions of Saltern, of the Salt that it matches, and of the system.
#[function(needs(VERSIONS))]
fn versions_information() -> Result<Value> {
    Ok(json!({
        "Salt Version": {"Salt": grains("saltversion")?, "Saltern": env!("CARGO_PKG_VERSION")},
        "System Versions": {
            "dist": grains("os osrelease oscodename")?.to_lowercase(),
            "machine": grains("cpuarch")?,
            "release": grains("kernelrelease")?,
            "system": grains("kernel")?,
            "version": grains("osfullname osrelease oscodename")?,
        },
    }))
}

/// Returns the same versions as a text.
#[function(alias = "versions", needs(VERSIONS))]
fn versions_report() -> Result<String> {
    let entries = |map: &Value| map.to_entries().unwrap_or_default().into_iter();
    let line = |(name, version): (Value, Value)| {
        format!("{:>14}: {}\n", name.to_text(), version.to_text())
    };
    let section = |(title, versions): (Value, Value)| {
        let lines: String = entries(&versions).map(line).collect();
        format!("{}:\n{lines}", title.to_text())
    };
    Ok(Vec::from_iter(entries(&versions_information()?).map(section)).join("\n"))
}

/// Returns the minion's options.
#[function(needs(option("*")))]
fn get_opts() -> Result<Option<Value>> {
    context::option("")
}

/// Returns the minion's options, with its grains among them.
#[function(needs(option("*"), grain("*")))]
fn opts_pkg() -> Result<Value> {
    let mut options = get_opts()?.unwrap_or_default();
    options["grains"] = context::grain("")?.unwrap_or_default();
    Ok(options)
}
