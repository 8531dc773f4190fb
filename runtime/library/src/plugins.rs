//! Finding the files that Salt's loader would, without running anything.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::index::Index;
use crate::{LibraryError, declared_names};

/// Each folder in which a minion looks for an extension's files, and the entry point that named it before Salt 3003.
const EXTENSION_KINDS: [(&str, &str); 8] = [
    ("modules", "module_dirs"),
    ("states", "states_dirs"),
    ("grains", "grains_dirs"),
    ("beacons", "beacons_dirs"),
    ("returners", "returner_dirs"),
    ("sdb", "sdb_dirs"),
    ("renderers", "render_dirs"),
    ("proxy", "proxy_dirs"),
];

/// Salt takes `utils` from itself alone. Its own grains are built in here.
const SALT_KINDS: [&str; 8] = [
    "modules",
    "states",
    "utils",
    "beacons",
    "returners",
    "sdb",
    "renderers",
    "proxy",
];

/// The kind of those of Salt's own files of grains that are for one type of proxy, and are not built in.
pub const PROXY_GRAINS: &str = "proxy_grains";

/// A file that Salt's loader would find.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plugin {
    /// `modules`, `states`, `grains`, `utils`, `beacons`, `returners`, `sdb`, `renderers`, `proxy` or [`PROXY_GRAINS`].
    pub kind: String,
    /// Its path in the library. For a package, that is its `__init__.py`.
    pub path: String,
    /// The names that it may load under: that of its file or package first, and then those that it declares.
    pub names: Vec<String>,
}

/// The plug-ins among the files of `index`. Of two with one kind and file name, the first hides the other.
pub(crate) fn find(
    index: &Index,
    text_of: impl Fn(&str) -> Result<String, LibraryError>,
) -> Result<Vec<Plugin>, LibraryError> {
    let mut folders = Vec::new();
    for path in index.paths().filter(|path| lists_entry_points(path)) {
        for (name, target) in loader_entry_points(&text_of(path)?) {
            folders.extend(folders_of(index, name, target));
        }
    }
    folders.extend(SALT_KINDS.map(|kind| (kind, format!("salt/{kind}"))));
    folders.push((PROXY_GRAINS, "salt/grains".into()));

    let (mut plugins, mut seen) = (Vec::new(), BTreeSet::new());
    for (kind, folder) in folders {
        for (stem, path) in files_in(index, &folder) {
            if !seen.insert((kind, stem)) {
                continue;
            }
            let text = text_of(&path)?;
            let is_built_in = matches!(stem, "core" | "extra");
            if kind == PROXY_GRAINS && (is_built_in || !text.contains("__proxyenabled__")) {
                continue;
            }
            let declared = declared_names(&text).into_iter().filter(|it| *it != stem);
            plugins.push(Plugin {
                kind: kind.to_owned(),
                path,
                names: Vec::from_iter([stem].into_iter().chain(declared).map(str::to_owned)),
            });
        }
    }
    Ok(plugins)
}

fn lists_entry_points(path: &str) -> bool {
    path.split_once('/').is_some_and(|(folder, file)| {
        file == "entry_points.txt"
            && (folder.ends_with(".dist-info") || folder.ends_with(".egg-info"))
    })
}

/// The name and target of each line under `[salt.loader]`.
fn loader_entry_points(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.split(['\n', '\r']).map(str::trim);
    let section = (lines.skip_while(|line| *line != "[salt.loader]").skip(1))
        .take_while(|line| !line.starts_with('['));
    section
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| {
            // Extras may follow, in brackets.
            let (name, target) = line.split('[').next()?.split_once('=')?;
            Some((name.trim(), target.trim()))
        })
}

/// The folders that an entry point leads to, each with its kind.
fn folders_of(index: &Index, name: &str, target: &str) -> Vec<(&'static str, String)> {
    let kinds = EXTENSION_KINDS.into_iter();
    let Some((module, _function)) = target.split_once(':') else {
        let package = target.replace('.', "/");
        return Vec::from_iter(kinds.map(|(kind, _)| (kind, format!("{package}/{kind}"))));
    };
    // Salt would ask the function. By custom it answers with the nearest folder of that kind.
    let module = module.trim().replace('.', "/");
    let nearest = |kind| {
        let packages = std::iter::successors(Some(&*module), |it| Some(it.rsplit_once('/')?.0));
        packages
            .flat_map(|package| [format!("{package}/{kind}"), format!("{package}/_{kind}")])
            .find(|folder| index.entries(folder).is_some())
    };
    kinds
        .filter(|(_, old_name)| name == *old_name || !name.ends_with("_dirs"))
        .filter_map(|(kind, _)| Some((kind, nearest(kind)?)))
        .collect()
}

/// The name and path of each module and package in a folder, in the order of Salt's loader.
fn files_in<'a>(index: &'a Index, folder: &str) -> Vec<(&'a str, String)> {
    let mut entries = index.entries(folder).unwrap_or_default();
    entries.sort_unstable();
    let loadable = |(name, size): (&'a str, Option<u64>)| {
        let (stem, path) = match size {
            Some(_) => (name.strip_suffix(".py")?, format!("{folder}/{name}")),
            None => (name, format!("{folder}/{name}/__init__.py")),
        };
        let is_hidden = stem.is_empty() || stem.starts_with('_') || stem.contains('.');
        (!is_hidden && index.get(&path).is_some()).then_some((stem, path))
    };
    entries.into_iter().filter_map(loadable).collect()
}
