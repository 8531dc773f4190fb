//! Where things are: the config file, and the paths in options.

use std::env;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

const DEFAULT_FOLDER: &str = "/etc/salt";

/// The main config file: in `folder`, or where the environment says, or in `/etc/salt`.
pub fn config_file(folder: Option<&Path>) -> PathBuf {
    main_file(folder, "minion")
}

/// The same for the program whose file is called `name`.
pub(crate) fn main_file(folder: Option<&Path>, name: &str) -> PathBuf {
    let variable = |name: &str| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let own_variable = format!("SALT_{}_CONFIG", name.to_uppercase());
    let file = (folder.map(|folder| folder.join(name)))
        .or_else(|| variable("SALT_CONFIG_DIR").map(|folder| folder.join(name)))
        .or_else(|| variable(&own_variable).filter(|file| file.is_file()))
        .unwrap_or_else(|| Path::new(DEFAULT_FOLDER).join(name));
    absolute(&file)
}

pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// What a glob matches, sorted. A relative one starts at `folder`, whose own name is no glob.
pub(crate) fn expand(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let whole = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let found = glob::glob_with(&whole.to_string_lossy(), options);
    found.into_iter().flatten().flatten().collect()
}

/// The folders that a root may stand for. `__env__` in it is any environment's name.
pub(crate) fn in_any_environment(root: PathBuf) -> Vec<PathBuf> {
    match root.to_str().filter(|text| text.contains("__env__")) {
        Some(text) => expand(
            Path::new(""),
            &Pattern::escape(text).replace("__env__", "*"),
        ),
        None => vec![root],
    }
}

/// `path` under `root_dir`, even if it is absolute, unless it is there already.
pub(crate) fn under(root_dir: &Path, path: &Path) -> PathBuf {
    let inside = path
        .strip_prefix(root_dir)
        .or_else(|_| path.strip_prefix("/"));
    root_dir.join(inside.unwrap_or(path))
}

/// What stands in for `/` where a user who is not root has set no `root_dir`.
pub(crate) fn user_root() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
    cache.unwrap_or_default().join("saltern")
}
