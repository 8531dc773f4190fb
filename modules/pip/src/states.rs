//! The `pip` states.

use saltern_sdk::process::Output;
use saltern_sdk::{Entries, Needs, Outcome, Result, ResultExt, ValueExt, bail, context, state};

use crate::functions::Package;
use crate::install::{Dropped, INPUTS, Install, Uninstall};
use crate::program::{INSTALL, LIST, PLACE, Pip, Place, UNINSTALL, Versions, pip};
use crate::requirement::{Requirement, normalize};

const AVAILABLE: Needs = pip!(probe(
    "index",
    "--disable-pip-version-check",
    "versions",
    "**"
));

/// Keeps Python packages installed.
#[state(needs(PLACE, LIST, AVAILABLE, INSTALL, INPUTS))]
pub fn installed(
    /// A name with any versions, as in `django >= 4, < 5`, a URL or a path. With `pkgs`,
    /// `requirements` or `editable`, it is only a label.
    name: Option<String>,
    /// Several of those.
    pkgs: Entries,
    #[arg(flatten)] how: Install,
    #[arg(flatten)] place: Place,
    #[arg(flatten)] _dropped: Dropped,
) -> Result<Outcome> {
    let mut packages =
        Vec::from_iter(
            pkgs.0
                .into_iter()
                .map(|(name, versions)| match versions.is_null() {
                    true => name,
                    false => format!("{name} {}", versions.to_text()),
                }),
        );
    let from_files = !(how.requirements.0.is_empty() && how.manner.editable.0.is_empty());
    if packages.is_empty() && !from_files {
        packages.push(
            name.clone()
                .ok_or("Give a package as 'name', or several as 'pkgs'")?,
        );
    }
    let doing = format!(
        "Error installing '{}'",
        name.unwrap_or_else(|| packages.join(", "))
    );
    let pip = place.pip().context(&doing)?;
    let mut outcome = match from_files {
        true => install_files(&pip, &packages, &how)?,
        false => install_packages(&pip, &packages, &how, &doing)?,
    };
    if !packages.is_empty() {
        outcome
            .extra
            .insert("name".into(), packages.join(";").into());
    }
    Ok(outcome)
}

fn install_packages(pip: &Pip, packages: &[String], how: &Install, doing: &str) -> Result<Outcome> {
    let wanted: Vec<_> = packages
        .iter()
        .map(|text| Requirement::parse(text))
        .collect::<Result<_>>()?;
    let before = pip.installed(how.manner.target.as_deref()).context(doing)?;
    let (mut missing, mut already) = (Vec::new(), String::new());
    for package in wanted {
        if is_satisfied(pip, &package, &before, how)? {
            already += &format!("Python package {} was already installed\n", package.text);
        } else {
            missing.push(package);
        }
    }
    if missing.is_empty() {
        let fresh = if how.manner.upgrade {
            " and up-to-date"
        } else {
            ""
        };
        return Ok(Outcome::succeeded(format!(
            "{already}All specified packages are already installed{fresh}"
        )));
    }
    let texts = Vec::from_iter(missing.iter().map(|package| package.text.clone()));
    if context::is_test() {
        return Ok(Outcome::pending(match packages {
            [only] => format!("Python package {only} is set to be installed"),
            _ => format!(
                "Python package(s) set to be installed:\n{}",
                texts.join("\n")
            ),
        }));
    }
    let output = how.run(pip, &texts)?;
    if !output.success() {
        bail!(
            "{already}Failed to install packages: {}. {}",
            texts.join(", "),
            complaint(&output)
        );
    }
    let (after, added) = (pip.installed(how.manner.target.as_deref())?, added(&output));
    let mut outcome =
        Outcome::succeeded(format!("{already}All packages were successfully installed"));
    for Requirement { text, name, .. } in missing {
        let key = match name {
            None => Some(format!("{text}==???")),
            Some(name) => (added.get(&name))
                .or(after
                    .get(&name)
                    .filter(|&version| before.get(&name) != Some(version)))
                .map(|version| format!("{name}=={version}")),
        };
        outcome
            .changes
            .extend(key.map(|key| (key, "Installed".into())));
    }
    Ok(outcome)
}

fn is_satisfied(
    pip: &Pip,
    package: &Requirement,
    installed: &Versions,
    how: &Install,
) -> Result<bool> {
    let found = package
        .name
        .as_ref()
        .and_then(|name| installed.get_key_value(name));
    let Some((name, version)) = found.filter(|(_, version)| package.allows(version)) else {
        return Ok(false);
    };
    if how.manner.force_reinstall || how.manner.ignore_installed {
        return Ok(false);
    }
    if !how.manner.upgrade {
        return Ok(true);
    }
    let query = pip
        .command("index")
        .arg("versions")
        .args(how.index.options()?);
    let listing = query.args(["--", name]).output()?.stdout_text();
    // Where pip cannot say, as before 21.2, installing finds out.
    let available = listing
        .lines()
        .find_map(|line| line.strip_prefix("Available versions: "));
    Ok(available.is_some_and(|available| !package.prefers(available.split(", "), version)))
}

/// Only pip knows what a requirements file or a project amounts to, so it always runs.
fn install_files(pip: &Pip, packages: &[String], how: &Install) -> Result<Outcome> {
    let (files, projects) = (
        how.requirements.0.join(","),
        how.manner.editable.0.join(","),
    );
    let say = |of_files: String, of_projects: String| {
        let parts = [(&files, of_files), (&projects, of_projects)].into_iter();
        Vec::from_iter(parts.filter_map(|(given, text)| (!given.is_empty()).then_some(text)))
            .join(" ")
    };
    if context::is_test() {
        return Ok(Outcome::pending(say(
            format!("Requirements file '{files}' will be processed."),
            format!(
                "Package will be installed in editable mode (i.e. setuptools \"develop mode\") from {projects}."
            ),
        )));
    }
    let before = pip.installed(how.manner.target.as_deref())?;
    let output = how.run(pip, packages)?;
    if !output.success() {
        let what = say(
            format!("Unable to process requirements file \"{files}\""),
            format!("Unable to install from VCS checkout {projects}."),
        );
        bail!("{what} {}", complaint(&output));
    }
    let changed =
        !added(&output).is_empty() || pip.installed(how.manner.target.as_deref())? != before;
    let of_files = match changed {
        true => format!("Successfully processed requirements file {files}."),
        false => "Requirements were already installed.".to_owned(),
    };
    let mut outcome = Outcome::succeeded(say(
        of_files,
        format!("Package successfully installed from VCS checkout {projects}."),
    ));
    if changed && !files.is_empty() {
        outcome = outcome.change("requirements", true);
    }
    if !projects.is_empty() {
        outcome = outcome.change("editable", true);
    }
    Ok(outcome)
}

/// What pip says it installed, which includes what it put back at the same version.
fn added(output: &Output) -> Versions {
    let said = output.stdout_text();
    let lists = said
        .lines()
        .filter_map(|line| line.strip_prefix("Successfully installed "));
    let packages = lists
        .flat_map(str::split_whitespace)
        .filter_map(|word| word.rsplit_once('-'));
    packages
        .map(|(name, version)| (normalize(name), version.to_owned()))
        .collect()
}

fn complaint(output: &Output) -> String {
    format!("Error: {} {}", output.stdout_text(), output.stderr_text())
}

/// Keeps a Python package uninstalled.
#[state(needs(PLACE, LIST, UNINSTALL, INPUTS))]
pub fn removed(
    #[arg(flatten)] package: Package,
    #[arg(flatten)] how: Uninstall,
) -> Result<Outcome> {
    let Package { name, place } = package;
    let pip = place
        .pip()
        .context(format_args!("Error uninstalling '{name}'"))?;
    let is_installed = || {
        pip.installed(None)
            .map(|all| !name.starts_with('-') && all.contains_key(&normalize(&name)))
    };
    if !is_installed()? {
        return Ok(Outcome::succeeded("Package is not installed."));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "Package {name} is set to be removed"
        )));
    }
    let output = how.command(&pip, std::slice::from_ref(&name))?.output()?;
    // pip succeeds although it leaves a package that lies outside its environment.
    if !output.success() || is_installed()? {
        bail!("Could not remove package. {}", complaint(&output));
    }
    Ok(Outcome::succeeded("Package was successfully removed.").change(name, "Removed"))
}

/// Keeps every package of an environment at its newest version.
#[state(needs(PLACE, LIST, INSTALL))]
pub fn uptodate(
    /// A label.
    #[arg(name = "name")]
    _name: String,
    #[arg(flatten)] place: Place,
) -> Result<Outcome> {
    let pip = place.pip()?;
    let outdated = pip.outdated()?;
    if outdated.is_empty() {
        return Ok(Outcome::succeeded("System is already up-to-date."));
    }
    if context::is_test() {
        return Ok(Outcome::pending("System update will be performed"));
    }
    let upgrade = pip.upgrade(outdated.keys())?;
    Ok(match upgrade.succeeded {
        true => Outcome::succeeded("Upgrade successful.").with_changes(upgrade.report()),
        false => Outcome::failed(upgrade.complaints).with_changes(upgrade.changes),
    })
}
