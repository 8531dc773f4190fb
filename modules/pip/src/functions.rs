//! The execution functions.

use std::collections::BTreeMap;

use saltern_sdk::{Args, Map, Needs, Result, Value, function, json};

use crate::install::{Dropped, INPUTS, Install, Items, Uninstall};
use crate::program::{INSTALL, LIST, PLACE, Place, UNINSTALL, Versions, pip};
use crate::requirement::normalize;

const VERSION: Needs = pip!(probe("--version", "--disable-pip-version-check"));
const FREEZE: Needs = pip!(probe("freeze", "--disable-pip-version-check", "--all"));

/// A package in an environment.
#[derive(Args)]
pub struct Package {
    /// The package's name.
    #[arg(alias = "pkgname", alias = "pkg")]
    pub name: String,
    #[arg(flatten)]
    pub place: Place,
}

/// Installs packages, and gives pip's `retcode`, `stdout` and `stderr`.
#[function(needs(PLACE, INSTALL, INPUTS))]
pub fn install(
    /// Names with any versions, URLs or paths.
    pkgs: Items,
    #[arg(flatten)] how: Install,
    #[arg(flatten)] place: Place,
    #[arg(flatten)] _dropped: Dropped,
) -> Result<Value> {
    if pkgs.0.is_empty() && how.requirements.0.is_empty() && how.manner.editable.0.is_empty() {
        return Ok(json!({"retcode": 0, "stdout": "No packages to install."}));
    }
    Ok(how.run(&place.pip()?, &pkgs.0)?.to_value())
}

/// Removes packages, and gives pip's `retcode`, `stdout` and `stderr`.
#[function(needs(PLACE, UNINSTALL, INPUTS))]
pub fn uninstall(
    /// Their names.
    pkgs: Items,
    #[arg(flatten)] how: Uninstall,
    #[arg(flatten)] place: Place,
) -> Result<Value> {
    Ok(how.command(&place.pip()?, &pkgs.0)?.output()?.to_value())
}

/// Upgrades every package that has a newer version.
#[function(needs(PLACE, LIST, INSTALL))]
pub fn upgrade(args: Place) -> Result<Map> {
    let pip = args.pip()?;
    Ok(pip.upgrade(pip.outdated()?.keys())?.report())
}

/// The version of pip.
#[function(needs(PLACE, VERSION))]
pub fn version(args: Place) -> Result<Option<String>> {
    let banner = args.pip()?.command("--version").read()?;
    Ok(banner.split(' ').nth(1).map(str::to_owned))
}

/// The installed packages, each with its version.
#[function(needs(PLACE, LIST))]
pub fn list(
    /// What their names begin with.
    #[arg(default = "")]
    prefix: String,
    #[arg(flatten)] place: Place,
) -> Result<Versions> {
    let (mut packages, prefix) = (place.pip()?.installed(None)?, normalize(&prefix));
    packages.retain(|name, _| name.starts_with(&prefix));
    Ok(packages)
}

/// The installed packages, as the lines of a requirements file.
#[function(needs(PLACE, FREEZE))]
pub fn freeze(args: Place) -> Result<Vec<String>> {
    args.pip()?.freeze()
}

/// Whether a package is installed.
#[function(needs(PLACE, LIST))]
pub fn is_installed(args: Package) -> Result<bool> {
    Ok(args
        .place
        .pip()?
        .installed(None)?
        .contains_key(&normalize(&args.name)))
}

/// The packages that have a newer version, each with that version and its kind of file.
#[function(needs(PLACE, LIST))]
pub fn list_upgrades(args: Place) -> Result<BTreeMap<String, String>> {
    args.pip()?.outdated()
}

/// Whether a package has a newer version.
#[function(needs(PLACE, LIST))]
pub fn upgrade_available(args: Package) -> Result<bool> {
    let outdated = args.place.pip()?.outdated()?;
    Ok(outdated
        .keys()
        .any(|name| normalize(name) == normalize(&args.name)))
}
