//! What a component may import.

use saltern_policy::{Capability, Manifest};

use crate::host::INTERFACES;

/// The version of the WIT that this host has. It runs modules of that and of each earlier 1.x.
const VERSION: (u32, u32) = (1, 1);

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
    let gives_reason = |capability: Capability| capability.interfaces().contains(&interface);
    let mut needs = manifest
        .functions
        .iter()
        .flat_map(|function| &function.needs);
    if Capability::ALL.iter().copied().any(gives_reason)
        && !needs.any(|need| gives_reason(need.capability()))
    {
        return Err(format!(
            "it imports {import}, but no function in its manifest needs anything of that"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_interface_of_the_world_and_of_a_capability_is_linked() {
        let world = include_str!("../../../wit/world.wit").lines();
        let imports =
            world.filter_map(|line| line.trim().strip_prefix("import ")?.strip_suffix(';'));
        let named = Capability::ALL.iter().flat_map(|can| can.interfaces());
        for interface in imports.chain(named.copied()) {
            assert!(INTERFACES.contains(&interface), "{interface}");
        }
    }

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
