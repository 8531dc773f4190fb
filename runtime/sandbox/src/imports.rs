//! What a component may import.

use saltern_policy::Capability::{self, *};
use saltern_policy::Manifest;

use crate::host::INTERFACES;

/// The version of the WIT that this host has. It runs modules of that and of each earlier 1.x.
const VERSION: (u32, u32) = (1, 1);

/// The interfaces that reach the machine, and the capabilities that give a use for each.
const USES: &[(&str, &[Capability])] = &[
    ("accounts", &[ListAccounts, User, Group]),
    (
        "file",
        &[
            Stat, Read, ReadKey, UseKey, Write, Parents, Link, Chown, Setuid,
        ],
    ),
    ("fleet", &[Mine, Publish, Event]),
    (
        "pkg",
        &[ListPackages, RefreshPackages, Install, Uninstall, Hold],
    ),
    ("process", &[Probe, Change, Shell, Script, Environment]),
    ("replace", &[Stat, Read, Write, Link]),
    ("service", &[ServiceStatus, Service]),
];

/// Refuses an import that this host lacks, or that the manifest gives no reason for. Each use is
/// checked again when it is made: this only keeps a manifest from hiding what its module would try.
pub fn check_import(import: &str, manifest: &Manifest) -> Result<(), String> {
    if import.starts_with("wasi:") {
        return Ok(());
    }
    let parts = import
        .strip_prefix("saltern:host/")
        .and_then(|rest| rest.split_once('@'));
    let Some((interface, version)) = parts.filter(|(interface, _)| INTERFACES.contains(interface))
    else {
        return Err(format!(
            "it imports {import}, which this version of Saltern does not have"
        ));
    };
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().ok());
    if numbers.next().flatten() != Some(VERSION.0)
        || numbers
            .next()
            .flatten()
            .is_none_or(|minor| minor > VERSION.1)
    {
        let (major, minor) = VERSION;
        return Err(format!(
            "it imports {import}, and this Saltern has version {major}.{minor}. Upgrade Saltern, or rebuild the module"
        ));
    }
    let mut needs = manifest
        .functions
        .iter()
        .flat_map(|function| &function.needs);
    match USES.iter().find(|(own, _)| *own == interface) {
        Some((_, uses)) if !needs.any(|need| uses.contains(&need.capability())) => Err(format!(
            "it imports {import}, but no function in its manifest needs anything of that"
        )),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_must_exist_here_and_be_declared() {
        let json = br#"{"format": 1, "name": "m", "version": "1", "functions": [
            {"name": "m.f", "kind": "execution", "needs": [{"can": "read", "on": ["/etc/motd"]}]}]}"#;
        let manifest = Manifest::parse(json).unwrap();
        for allowed in [
            "saltern:host/file@1.0.0",
            "saltern:host/log@1.0.3",
            "wasi:cli/exit@0.2.9",
        ] {
            assert_eq!(check_import(allowed, &manifest), Ok(()));
        }
        for refused in [
            "saltern:host/process@1.0.0",
            "saltern:host/file@1.9.0",
            "saltern:host/file@2.0.0",
            "saltern:host/gpu@1.0.0",
            "env",
        ] {
            assert!(check_import(refused, &manifest).is_err(), "{refused}");
        }
    }
}
