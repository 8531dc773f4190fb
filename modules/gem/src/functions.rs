//! The execution functions.

use std::collections::BTreeMap;

use saltern_sdk::regex::Regex;
use saltern_sdk::{Args, Needs, Result, function};

use crate::program::{
    ADD_SOURCE, Gem, INSTALL, Install, LIST, REMOVE_SOURCE, SOURCES, UNINSTALL, entries, gem, names,
};

const UPDATE: Needs = gem!(change("update", "{gems[]|split}"));
const VERSION: Needs = gem!(probe("--version"));
const OUTDATED: Needs = gem!(probe("outdated"));

/// Some gems.
#[derive(Args)]
pub struct Gems {
    /// Their names, as a list or between blanks.
    gems: Vec<String>,
    #[arg(flatten)]
    gem: Gem,
}

/// A source of gems.
#[derive(Args)]
pub struct Source {
    /// Its URL.
    #[arg(alias = "source_uri")]
    pub name: String,
    #[arg(flatten)]
    pub gem: Gem,
}

/// Installs gems.
#[function(needs(INSTALL))]
pub fn install(#[arg(flatten)] which: Gems, #[arg(flatten)] how: Install) -> Result<String> {
    which.gem.install(&which.gems, &how)
}

/// Removes every version of some gems, and their programs.
#[function(needs(UNINSTALL))]
pub fn uninstall(args: Gems) -> Result<String> {
    args.gem.uninstall(&args.gems)
}

/// Installs the newest version of some gems.
#[function(needs(UPDATE))]
pub fn update(args: Gems) -> Result<String> {
    args.gem
        .command(&["update"])?
        .args(names(&args.gems)?)
        .read()
}

/// The version of RubyGems.
#[function(needs(VERSION))]
pub fn version(args: Gem) -> Result<String> {
    args.command(&["--version"])?.read()
}

/// The installed gems, each with its versions.
#[function(needs(LIST))]
pub fn list(
    /// A regular expression that their names contain, in either case.
    #[arg(default = "")]
    prefix: String,
    #[arg(flatten)] gem: Gem,
) -> Result<BTreeMap<String, Vec<String>>> {
    let pattern = Regex::new(&format!("(?i){prefix}"))?;
    let mut matching = BTreeMap::new();
    for (name, versions) in gem.installed()? {
        if pattern.is_match(&name)? {
            matching.insert(name, versions);
        }
    }
    Ok(matching)
}

/// The gems that have a newer version, each with that version.
#[function(needs(OUTDATED))]
pub fn list_upgrades(args: Gem) -> Result<BTreeMap<String, String>> {
    let listing = args.command(&["outdated"])?.read()?;
    Ok(entries(&listing)
        .filter_map(|(name, versions)| Some((name.into(), versions.split_once(" < ")?.1.into())))
        .collect())
}

/// The sources.
#[function(needs(SOURCES))]
pub fn sources_list(args: Gem) -> Result<Vec<String>> {
    args.sources()
}

/// Adds a source.
#[function(needs(ADD_SOURCE))]
pub fn sources_add(args: Source) -> Result<String> {
    args.gem.edit_sources("add", &args.name)
}

/// Removes a source.
#[function(needs(REMOVE_SOURCE))]
pub fn sources_remove(args: Source) -> Result<String> {
    args.gem.edit_sources("remove", &args.name)
}
