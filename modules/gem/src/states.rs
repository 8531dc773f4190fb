//! The states.

use saltern_sdk::{Args, Outcome, Result, bail, context, state};

use crate::functions::Source;
use crate::program::{ADD_SOURCE, Gem, INSTALL, Install, LIST, REMOVE_SOURCE, SOURCES, UNINSTALL};
use crate::requirement;

/// One gem.
#[derive(Args)]
pub struct Named {
    /// The gem's name.
    name: String,
    #[arg(flatten)]
    gem: Gem,
}

impl Named {
    /// Its installed versions, without `default:` before them or a platform after.
    fn versions(&self) -> Result<Vec<String>> {
        let listed = self.gem.installed()?.remove(&self.name).unwrap_or_default();
        let bare = |text: &String| {
            Some(
                text.trim_start_matches("default: ")
                    .split(' ')
                    .next()?
                    .to_owned(),
            )
        };
        Ok(listed.iter().filter_map(bare).collect())
    }
}

/// Keeps a gem installed.
#[state(needs(LIST, INSTALL))]
pub fn installed(#[arg(flatten)] which: Named, #[arg(flatten)] how: Install) -> Result<Outcome> {
    for version in which.versions()? {
        match &how.version {
            Some(wanted) if !requirement::is_met(wanted, &version)? => {}
            Some(wanted) if wanted.starts_with(['<', '>', '~', '!']) => {
                return Ok(Outcome::succeeded(
                    "Installed Gem meets version requirements.",
                ));
            }
            _ => return Ok(Outcome::succeeded("Gem is already installed.")),
        }
    }
    let Named { name, gem } = which;
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "The gem {name} would have been installed"
        )));
    }
    gem.install(std::slice::from_ref(&name), &how)?;
    Ok(Outcome::succeeded("Gem was successfully installed").change(name, "Installed"))
}

/// Keeps every version of a gem uninstalled.
#[state(needs(LIST, UNINSTALL))]
pub fn removed(args: Named) -> Result<Outcome> {
    let name = &args.name;
    if args.versions()?.is_empty() {
        return Ok(Outcome::succeeded("Gem is not installed."));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "The gem {name} would have been removed"
        )));
    }
    let said = args.gem.uninstall(std::slice::from_ref(name))?;
    // `gem` succeeds although it leaves a gem that came with Ruby, or with a system package.
    if !args.versions()?.is_empty() {
        bail!("Could not remove gem. {said}");
    }
    Ok(Outcome::succeeded("Gem was successfully removed.").change(name, "Removed"))
}

/// Keeps a source among those that gems come from.
#[state(needs(SOURCES, ADD_SOURCE))]
pub fn sources_add(args: Source) -> Result<Outcome> {
    let Source { name, gem } = args;
    if gem.sources()?.contains(&name) {
        return Ok(Outcome::succeeded("Gem source is already added."));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "The gem source {name} would have been added."
        )));
    }
    gem.edit_sources("add", &name)?;
    Ok(Outcome::succeeded("Gem source was successfully added.").change(name, "Installed"))
}

/// Keeps a source out of those that gems come from.
#[state(needs(SOURCES, REMOVE_SOURCE))]
pub fn sources_remove(args: Source) -> Result<Outcome> {
    let Source { name, gem } = args;
    if !gem.sources()?.contains(&name) {
        return Ok(Outcome::succeeded("Gem source is already removed."));
    }
    if context::is_test() {
        return Ok(Outcome::pending("The gem source would have been removed."));
    }
    gem.edit_sources("remove", &name)?;
    Ok(Outcome::succeeded("Gem source was successfully removed.").change(name, "Removed"))
}
