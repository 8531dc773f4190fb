//! What one family's tools can tell or do, beyond the `pkg` interface.

use std::collections::BTreeSet;

use saltern_sdk::pkg::{self, Manager};
use saltern_sdk::process::{self, Command};
use saltern_sdk::{Map, Needs, Result, Value, bail, file, function, json, needs};

use crate::dnf_options::items;
use crate::report::join;
use crate::scope::require;

/// What [`tool`] needs.
pub const ENGLISH: Needs = needs![environment("LC_ALL")];

const DOWNLOADS: &str = "/var/cache/dnf/packages";

/// A command whose output is read.
pub fn tool(program: &str) -> Command<'static> {
    Command::new(program).env("LC_ALL", "C.UTF-8")
}

/// `name`, if dnf would not read it as an option.
pub fn operand(name: &str) -> Result<&str> {
    if name.is_empty() || name.starts_with('-') {
        bail!("'{name}' is not the name of a package or a group");
    }
    Ok(name)
}

/// With apt, the fields of each version of some packages.
#[function(needs(ENGLISH, refresh_packages(), probe("apt-cache", "show", "--", "**")))]
fn show(
    /// The packages.
    #[arg(variadic)]
    names: Vec<String>,
    /// Refresh the index first.
    refresh: bool,
    /// Give only these fields.
    filter: Vec<String>,
) -> Result<Value> {
    require(Manager::Apt, "show")?;
    if refresh {
        pkg::refresh(None)?;
    }
    let mut packages = json!({});
    if names.is_empty() {
        return Ok(packages);
    }
    let output = tool("apt-cache")
        .args(["show", "--"])
        .args(names)
        .output()?;
    for stanza in output.stdout_text().split("\n\n") {
        // A line that begins with a blank continues a field, of which only the first line is given.
        let lines = stanza.lines().filter(|line| !line.starts_with(' '));
        let fields: Vec<_> = lines.filter_map(|line| line.split_once(':')).collect();
        let field = |key| {
            fields
                .iter()
                .find(|field| field.0 == key)
                .map(|field| field.1.trim())
        };
        let Some((name, version)) = field("Package").zip(field("Version")) else {
            continue;
        };
        let is_wanted = |key: &str| {
            !["Package", "Version"].contains(&key)
                && (filter.is_empty() || items(&filter).any(|it| it.eq_ignore_ascii_case(key)))
        };
        let wanted = fields.iter().filter(|field| is_wanted(field.0));
        packages[name][version] = wanted.map(|(key, value)| (*key, value.trim())).collect();
    }
    Ok(packages)
}

/// The services that still run what an upgrade has replaced. It takes `checkrestart` with apt, and the
/// plugin `needs-restarting` with dnf.
#[function(needs(
    ENGLISH,
    probe("checkrestart", "--machine", "--package"),
    probe("dnf", "--quiet", "needs-restarting", "--services"),
    stat("/run/systemd/system"),
))]
fn services_need_restart() -> Result<BTreeSet<String>> {
    if pkg::current_manager()? == Manager::Dnf {
        if !file::exists("/run/systemd/system")? {
            bail!("systemd is required to list outdated services.");
        }
        let output = tool("dnf")
            .args(["--quiet", "needs-restarting", "--services"])
            .output()?;
        // dnf 5 fails if it finds any.
        let text = output.stdout_text();
        if !output.success() && text.trim().is_empty() {
            bail!("Cannot list outdated services: {}", output.stderr_text());
        }
        return Ok(text
            .lines()
            .filter_map(|line| line.strip_suffix(".service"))
            .map(str::to_owned)
            .collect());
    }
    if process::which("checkrestart")?.is_none() {
        bail!(
            "'checkrestart' is needed. It is part of the 'debian-goodies' package which can be installed from \
             official repositories."
        );
    }
    let text = tool("checkrestart")
        .args(["--machine", "--package"])
        .read()?;
    let services = text
        .lines()
        .filter_map(|line| line.strip_prefix("SERVICE:")?.split(',').next());
    Ok(services.map(str::to_owned).collect())
}

/// With dnf, fetches package files into `/var/cache/dnf/packages`, and returns the path of each.
#[function(needs(
    ENGLISH,
    list_packages(),
    change("dnf", "--quiet", "download", "--destdir=/var/cache/dnf/packages", "*")
))]
fn download(
    /// The packages.
    #[arg(variadic)]
    packages: Vec<String>,
) -> Result<Map> {
    require(Manager::Dnf, "download")?;
    if packages.is_empty() {
        bail!("No packages were specified");
    }
    let (mut paths, mut failed) = (Map::new(), Vec::new());
    for name in &packages {
        let destination = format!("--destdir={DOWNLOADS}");
        let dnf = tool("dnf").args(["--quiet", "download", &destination, operand(name)?]);
        let (fetched, own) = (dnf.output()?.success(), pkg::normalize(name)?);
        let mut newest: Option<pkg::Download> = None;
        for file in pkg::downloads()? {
            let is_newer = |other: &pkg::Download| {
                pkg::compare_versions(&file.archive.version, &other.archive.version)
                    .is_ok_and(|order| order > 0)
            };
            if file.path.starts_with(DOWNLOADS)
                && file.archive.name == own
                && newest.as_ref().is_none_or(is_newer)
            {
                newest = Some(file);
            }
        }
        match newest.filter(|_| fetched) {
            Some(file) => drop(paths.insert(name.clone(), file.path.into())),
            None => failed.push(name),
        }
    }
    if paths.is_empty() {
        bail!(
            "Unable to download any of the following packages: {}",
            join(failed)
        );
    }
    if !failed.is_empty() {
        let error = format!(
            "The following package(s) failed to download: {}",
            join(failed)
        );
        paths.insert("_error".into(), error.into());
    }
    Ok(paths)
}
