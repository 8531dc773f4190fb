//! `pkg.latest`.

use saltern_sdk::{Args, Outcome, Result, ResultExt, Status, bail, context, pkg, state};

use crate::install::{INSTALL, Method, Step};
use crate::report::{join_sorted, transition};
use crate::wanted::{Packages, upgrade};

/// How many names a comment lists.
const LISTED: usize = 10;

#[derive(Args)]
struct LatestArgs {
    #[arg(flatten)]
    packages: Packages,
    /// Whether to refresh the index first. The default is once in a run.
    refresh: Option<bool>,
    /// Not supported: a package file has one version.
    sources: bool,
    #[arg(flatten)]
    method: Method,
    /// Has no effect: it is for Gentoo.
    #[arg(name = "watch_flags")]
    _watch_flags: bool,
}

/// Keeps packages at the newest version that the repositories offer.
#[state(needs(INSTALL), watch = latest)]
fn latest(args: LatestArgs) -> Result<Outcome> {
    let LatestArgs {
        packages,
        refresh,
        sources,
        method,
        ..
    } = args;
    if sources {
        bail!("The \"sources\" parameter is not supported.");
    }
    let names = packages.names()?;
    if names.is_empty() {
        return Ok(Outcome::succeeded("No packages to install provided"));
    }
    let offers = (method
        .origin
        .refresh(refresh)
        .and_then(|()| method.origin.offers(&names)))
    .context(
        "An error was encountered while checking the newest available version of package(s)",
    )?;

    // Each outdated package with its two versions and the name that stands for it, and each current one
    // with its version.
    let (mut outdated, mut current, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for (name, offer) in names.iter().zip(&offers) {
        let old = pkg::versions(name)?.join(",");
        match upgrade(offer)? {
            _ if old.is_empty() && method.only_upgrade => current.push((name, old)),
            Some(new) => outdated.push((name.clone(), old, new, name)),
            None if old.is_empty() => {
                let (providers, before) = (pkg::providers(name)?, outdated.len());
                for offer in method.origin.offers(&providers)? {
                    if let Some(new) = upgrade(&offer)? {
                        let old = pkg::versions(&offer.name)?.join(",");
                        outdated.push((offer.name, old, new, name));
                    }
                }
                if providers.is_empty() {
                    unknown.push(format!("No information found for '{name}'."));
                } else if outdated.len() == before {
                    current.push((name, old));
                }
            }
            None => current.push((name, old)),
        }
    }
    if !unknown.is_empty() {
        return Ok(Outcome::failed(unknown.join(" ")));
    }
    if outdated.is_empty() {
        return Ok(Outcome::succeeded(match &names[..] {
            [name] => format!("Package {name} is already up-to-date"),
            _ if names.len() > LISTED => format!("All {} packages are up-to-date.", names.len()),
            _ => format!("All packages are up-to-date ({}).", join_sorted(&names)),
        }));
    }
    let untouched = |tense, list: String| match current.len() {
        0 => None,
        1..=LISTED => Some(format!(
            "The following packages {tense} already up-to-date: {list}"
        )),
        count => Some(format!("{count} packages {tense} already up-to-date")),
    };
    if context::is_test() {
        let would = format!(
            "The following packages would be installed/upgraded: {}",
            join_sorted(outdated.iter().map(|each| &each.0))
        );
        let versions = join_sorted(
            current
                .iter()
                .map(|(name, version)| format!("{name} ({version})")),
        );
        let lines: Vec<_> = [would]
            .into_iter()
            .chain(untouched("are", versions))
            .collect();
        let changes = outdated
            .iter()
            .map(|(name, old, new, _)| (name.clone(), transition(old, new)));
        return Ok(Outcome::pending(lines.join("\n")).with_changes(changes.collect()));
    }

    let mut steps: Vec<_> = outdated.iter().map(|each| Step::of(each.3)).collect();
    steps.dedup_by(|a, b| a.wanted.name == b.wanted.name);
    let done = method.apply(&steps)?;
    if let Some(failure) = done.failure() {
        return Ok(failure);
    }
    let (mut upgraded, mut failed) = (Vec::new(), Vec::new());
    for (name, _, new, _) in &outdated {
        if pkg::versions(name)?.contains(new) {
            &mut upgraded
        } else {
            &mut failed
        }
        .push(name);
    }
    let sentence = |what, names: &[&String]| {
        (!names.is_empty())
            .then(|| format!("The following packages {what}: {}", join_sorted(names)))
    };
    let sentences = [
        sentence("failed to update", &failed),
        sentence("were successfully installed/upgraded", &upgraded),
        untouched("were", join_sorted(current.iter().map(|each| each.0))),
    ];
    let status = if failed.is_empty() {
        Status::Succeeded
    } else {
        Status::Failed
    };
    Ok(Outcome::new(
        status,
        sentences
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" "),
    )
    .with_changes(done.changes))
}
