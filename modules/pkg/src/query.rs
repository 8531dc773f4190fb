//! Questions about packages.

use saltern_sdk::pkg::{self, Installation, Manager, Presence, Selection};
use saltern_sdk::{Error, Map, Needs, Result, Value, bail, file, function, json, needs};

use crate::report::one_or_all;
use crate::requirement::without_epoch;
use crate::wanted::{Origin, upgrade};

const LIST: Needs = needs![list_packages()];

fn installed(pattern: &str) -> Result<impl Iterator<Item = Installation> + use<>> {
    Ok(pkg::installations(pattern)?
        .into_iter()
        .filter(|entry| entry.presence == Presence::Installed))
}

fn spell(versions: Vec<String>, as_list: bool) -> Value {
    if as_list {
        versions.into()
    } else {
        versions.join(",").into()
    }
}

/// The versions of each name among `entries`, which are sorted.
fn by_name(entries: Vec<Installation>, as_list: bool) -> Map {
    let group = |same: &[Installation]| {
        (
            same[0].name.clone(),
            spell(
                same.iter().map(|entry| entry.version.clone()).collect(),
                as_list,
            ),
        )
    };
    entries
        .chunk_by(|a, b| a.name == b.name)
        .map(group)
        .collect()
}

/// The installed version of a package, or an empty text. For several names, or one with `*`, a map.
#[function(needs(LIST))]
fn version(
    /// The packages.
    #[arg(variadic)]
    names: Vec<String>,
    /// Give each as a list.
    versions_as_list: bool,
) -> Result<Value> {
    let mut versions = Map::new();
    for name in &names {
        if name.contains('*') {
            versions.extend(by_name(installed(name)?.collect(), versions_as_list));
        } else {
            versions.insert(name.clone(), spell(pkg::versions(name)?, versions_as_list));
        }
    }
    Ok(
        if names.is_empty() || names.iter().any(|name| name.contains('*')) {
            versions.into()
        } else {
            one_or_all(versions)
        },
    )
}

/// -1, 0 or 1 as the first version is older than, the same as or newer than the second.
#[function]
fn version_cmp(
    /// A version.
    pkg1: String,
    /// Another.
    pkg2: String,
    /// Compare them without their epochs.
    ignore_epoch: bool,
) -> Result<i8> {
    let [a, b] = [&pkg1, &pkg2].map(|version| {
        if ignore_epoch {
            without_epoch(version)
        } else {
            version
        }
    });
    pkg::compare_versions(a, b)
}

/// The version of every installed package.
#[function(needs(LIST))]
fn list_pkgs(
    /// Give each as a list.
    versions_as_list: bool,
    /// List instead the packages of which only the configuration is left.
    removed: bool,
    /// List only the packages that dpkg is set to purge.
    purge_desired: bool,
) -> Result<Map> {
    let presence = if removed {
        Presence::Residual
    } else {
        Presence::Installed
    };
    let mut entries = pkg::installations("*")?;
    entries.retain(|entry| {
        entry.presence == presence && (!purge_desired || entry.selection == Selection::Purge)
    });
    Ok(by_name(entries, versions_as_list))
}

/// The version that an installation or upgrade would bring, or an empty text if there is none. For
/// several names, a map.
#[function(needs(LIST, refresh_packages()), alias = "available_version")]
fn latest_version(
    /// The packages.
    #[arg(variadic)]
    names: Vec<String>,
    /// Whether to refresh the index first. The default is once in a job.
    refresh: Option<bool>,
    /// Give the newest version even if it is installed.
    show_installed: bool,
    #[arg(flatten)] origin: Origin,
) -> Result<Value> {
    origin.refresh(refresh)?;
    let mut versions = Map::new();
    for (name, offer) in names.iter().zip(origin.offers(&names)?) {
        let version = if show_installed {
            offer.candidate
        } else {
            upgrade(&offer)?
        };
        versions.insert(name.clone(), version.unwrap_or_default().into());
    }
    Ok(one_or_all(versions))
}

/// Whether an installation or upgrade of a package would bring a new version.
#[function(needs(LIST, refresh_packages()))]
fn upgrade_available(
    /// The package.
    name: String,
    /// Whether to refresh the index first. The default is once in a job.
    refresh: Option<bool>,
    #[arg(flatten)] origin: Origin,
) -> Result<bool> {
    Ok(latest_version(vec![name], refresh, false, origin)? != "")
}

/// The versions that the repositories have of each package, newest first.
#[function(needs(LIST))]
fn list_repo_pkgs(
    /// The packages, in which `*` stands for any text.
    #[arg(variadic)]
    names: Vec<String>,
    #[arg(flatten)] origin: Origin,
) -> Result<Map> {
    if names.is_empty() {
        bail!("Listing all packages is not supported: give names, or a pattern such as 'php*'");
    }
    Ok(origin
        .scope
        .offers(&names)?
        .into_iter()
        .map(|offer| (offer.name, offer.versions.into()))
        .collect())
}

/// The package files in the package manager's cache, by name and version.
#[function(needs(LIST))]
fn list_downloaded() -> Result<Value> {
    let mut files = json!({});
    for pkg::Download {
        archive,
        path,
        size,
        created,
    } in pkg::downloads()?
    {
        files[archive.name][archive.version] =
            json!({ "path": path, "size": size, "creation_date_time_t": created });
    }
    Ok(files)
}

/// A package's name without its architecture, if that is the machine's.
#[function]
fn normalize_name(
    /// The package.
    name: String,
) -> Result<String> {
    pkg::normalize(&name)
}

/// The paths of each package under `packages`, and what went wrong under `errors`.
#[function(needs(LIST))]
fn file_dict(
    /// The packages.
    #[arg(variadic)]
    packages: Vec<String>,
) -> Result<Value> {
    let (mut files, mut errors) = (Map::new(), Vec::new());
    for name in packages {
        match pkg::files(&name) {
            Ok(paths) => drop(files.insert(name, paths.into())),
            Err(denial @ Error::Denied(_)) => return Err(denial),
            Err(error) => errors.push(error.message().to_owned()),
        }
    }
    Ok(json!({ "errors": errors, "packages": files }))
}

/// The paths of some packages under `files`, and what went wrong under `errors`.
#[function(needs(LIST))]
fn file_list(
    /// The packages.
    #[arg(variadic)]
    packages: Vec<String>,
) -> Result<Value> {
    let found = file_dict(packages)?;
    let lists = found["packages"]
        .as_object()
        .into_iter()
        .flat_map(Map::values)
        .filter_map(Value::as_array);
    let files: std::collections::BTreeSet<_> = lists.flatten().filter_map(Value::as_str).collect();
    Ok(json!({ "errors": found["errors"], "files": files }))
}

/// The package that owns a path, or an empty text. For several paths, a map.
#[function(needs(LIST))]
fn owner(
    /// The paths.
    #[arg(variadic)]
    paths: Vec<String>,
) -> Result<Value> {
    let owners = paths
        .into_iter()
        .map(|path| Ok((path.clone(), pkg::owner(&path)?.unwrap_or_default().into())));
    owners.collect::<Result<_>>().map(one_or_all)
}

/// The package that owns a path, or an empty text. `False` if the path is relative or is not there.
#[function(needs(LIST, stat("{path}")))]
fn which(
    /// The path.
    path: String,
) -> Result<Value> {
    if !path.starts_with('/') || !file::exists(&path)? {
        return Ok(false.into());
    }
    Ok(pkg::owner(&path)?.unwrap_or_default().into())
}

/// The `name` and the `arch` in a name such as `libc6:i386` or `glibc.i686`.
#[function]
fn parse_arch(
    /// The package.
    name: String,
) -> Result<Value> {
    const RPM: &str = "noarch x86_64 athlon amd64 ia32e ia64 geode i386 i486 i586 i686 ppc ppc64 ppc64le \
        s390 s390x armv5tel armv5tejl armv6l armv7l armv7hl aarch64 riscv64";
    let parts = match pkg::current_manager()? {
        Manager::Apt => name.rsplit_once(':'),
        Manager::Dnf => name
            .rsplit_once('.')
            .filter(|(_, arch)| RPM.split(' ').any(|known| known == *arch)),
    };
    let (bare, arch) = parts.unzip();
    Ok(json!({ "name": bare.unwrap_or(&name), "arch": arch }))
}
