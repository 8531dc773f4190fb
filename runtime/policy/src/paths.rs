//! How a pattern for a path carries over to where that path's links lead.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::pattern::{Pattern, STAR, glob};

/// Where a path leads on the machine.
#[derive(Clone, Debug, Default)]
pub struct Route {
    /// The path with its folders resolved, but not its last part.
    pub entry: PathBuf,
    /// The path with everything resolved, unless its last part is a link that cannot be trusted.
    pub target: Option<PathBuf>,
    /// The links that were followed on the way, in order, each by its real path.
    pub links: Vec<PathBuf>,
}

/// Resolves paths, following only the links that can be trusted.
pub trait Links {
    /// Where `path` leads, or `None` if its folders cannot be resolved.
    fn route(&self, path: &Path) -> Option<Route>;

    /// The names in a folder, or none if it cannot be listed.
    fn names(&self, _folder: &Path) -> Vec<OsString> {
        Vec::new()
    }
}

/// The patterns that `pattern` becomes when the links in its fixed part are followed: first with its
/// folders resolved, then with its last part too. Neither goes through a link that is `doubtful`.
pub(crate) fn rerouted(
    pattern: &Pattern,
    links: &dyn Links,
    doubtful: impl Fn(&Path) -> bool,
) -> Vec<Pattern> {
    let (anchor, rest) = pattern.anchor();
    if anchor.as_os_str().is_empty() {
        return Vec::new();
    }
    let Some(route) = links.route(anchor) else {
        return Vec::new();
    };
    let last = route.links.iter().rposition(|link| *link == route.entry);
    let last = last.filter(|_| route.target.is_some());
    let (above, beyond) = route.links.split_at(last.unwrap_or(route.links.len()));
    if above.iter().any(|link| doubtful(link)) {
        return Vec::new();
    }
    let target = (route.target).filter(|_| !beyond.iter().any(|link| doubtful(link)));
    let mut patterns: Vec<_> = [Some(route.entry), target]
        .into_iter()
        .flatten()
        .map(|path| Pattern {
            text: [bytes(&path), rest].concat(),
            subtree: pattern.subtree,
        })
        .filter(|new| new != pattern)
        .collect();
    patterns.dedup();
    patterns
}

/// As [`rerouted`], and also through the links that lie at or behind a wildcard.
pub(crate) fn rerouted_throughout(pattern: &Pattern, links: &dyn Links) -> Vec<Pattern> {
    let mut all = rerouted(pattern, links, |_| false);
    let (anchor, rest) = pattern.anchor();
    let Some(rest) = rest.strip_prefix(b"/") else {
        return all;
    };
    let end = rest.iter().position(|&byte| byte == b'/');
    let (wild, rest) = rest.split_at(end.unwrap_or(rest.len()));
    let folder = Path::new("/").join(anchor);
    for name in links.names(&folder) {
        if wild.contains(&STAR) && glob(wild, name.as_bytes()) {
            let text = [bytes(&folder.join(name)), rest].concat();
            all.extend(rerouted_throughout(&Pattern { text, ..*pattern }, links));
        }
    }
    all
}

pub(crate) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
