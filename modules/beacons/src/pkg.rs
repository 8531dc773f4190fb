//! Whether packages are installed, and have upgrades.

use saltern_sdk::{Result, Value, ValueExt, bail, beacon, json, modules, run};

/// Reports each package whose status has changed: to `installed`, `not-installed` or `upgrade`.
#[beacon(needs(
    call("pkg.version", "pkg.latest_version"),
    list_packages(),
    refresh_packages(when = "refresh")
))]
pub fn pkg(
    /// The packages.
    pkgs: Option<Vec<String>>,
    /// Refresh the package index at each poll.
    mut refresh: bool,
) -> Result<Vec<Value>> {
    let Some(pkgs) = pkgs else {
        bail!("Configuration for pkg beacon requires list of pkgs.");
    };
    let mut events = Vec::new();
    for name in pkgs {
        let ask = |function, named| modules::call_with(function, &[json!(name)], named);
        let installed = ask("pkg.version", json!({}))?;
        let (status, version) = match installed.is_true() {
            false => ("not-installed", Value::Null),
            true => match ask(
                "pkg.latest_version",
                json!({"refresh": std::mem::take(&mut refresh)}),
            )? {
                latest if latest.is_true() => ("upgrade", latest),
                _ => ("installed", installed),
            },
        };
        let key = format!("pkg {name}");
        if run::get::<String>(&key)?.is_some_and(|last| last != status) {
            events.push(json!({"pkg": name, "version": version, "status": status}));
        }
        run::set(&key, status)?;
    }
    Ok(events)
}
