//! `pkg.downloaded`.

use saltern_sdk::{Args, Outcome, Result, context, pkg, state};

use crate::install::{INSTALL, Method, Step};
use crate::report::join;
use crate::wanted::{Packages, Wanted};

#[derive(Args)]
struct DownloadedArgs {
    #[arg(flatten)]
    packages: Packages,
    /// Refresh the index before a download.
    refresh: bool,
    #[arg(flatten)]
    method: Method,
}

/// Keeps the files of packages in the package manager's cache, without installing them.
#[state(needs(INSTALL))]
fn downloaded(args: DownloadedArgs) -> Result<Outcome> {
    let DownloadedArgs {
        packages,
        refresh,
        mut method,
    } = args;
    method.downloadonly = true;
    let list = packages.list()?;
    if list.is_empty() {
        return Ok(Outcome::succeeded("No packages to download provided"));
    }
    let targets = missing(&list, &method)?;
    if targets.is_empty() {
        let pinned = list.iter().any(|wanted| wanted.version.is_some());
        let versions = if pinned {
            " (matching specified versions)"
        } else {
            ""
        };
        return Ok(Outcome::succeeded(format!(
            "All specified packages{versions} are already downloaded"
        )));
    }
    let names = join(targets.iter().map(|wanted| &wanted.name));
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "The following packages would be downloaded: {names}"
        )));
    }
    method.origin.refresh(Some(refresh))?;
    let mut steps = Vec::new();
    for (wanted, offer) in targets.iter().zip(
        method
            .origin
            .offers(targets.iter().map(|wanted| &wanted.name))?,
    ) {
        // The file of what is installed is fetched only for a reinstallation.
        let installed = pkg::versions(&wanted.name)?;
        let again = method
            .choose(wanted, &offer)?
            .is_some_and(|version| installed.contains(&version));
        steps.push(Step {
            wanted: wanted.clone(),
            file: None,
            again,
        });
    }
    if let Some(failure) = method.apply(&steps)?.failure() {
        return Ok(failure);
    }
    Ok(match &missing(&targets, &method)?[..] {
        [] => Outcome::succeeded(format!("Packages downloaded: {names}")),
        failed => Outcome::failed(format!(
            "The following packages failed to download: {}",
            join(failed.iter().map(Wanted::label))
        )),
    })
}

/// The packages of which the cache has no fitting file.
fn missing(list: &[Wanted], method: &Method) -> Result<Vec<Wanted>> {
    let downloads = pkg::downloads()?;
    let mut missing = Vec::new();
    for wanted in list {
        let name = pkg::normalize(&wanted.name)?;
        let own = downloads
            .iter()
            .filter(|download| download.archive.name == name);
        let versions: Vec<_> = own
            .map(|download| download.archive.version.clone())
            .collect();
        if !wanted.is_among(&versions, method.ignore_epoch)? {
            missing.push(wanted.clone());
        }
    }
    Ok(missing)
}
