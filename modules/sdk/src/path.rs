//! Paths as text, by the rules of Python's `os.path`.

use crate::{context, file};

/// A byte that is not UTF-8 appears in a path as this character plus the byte.
pub(crate) const STRAY_BYTE: u32 = 0x10_FF00;

/// The path that stands for `bytes`, which need not be UTF-8.
pub fn from_bytes(bytes: &[u8]) -> String {
    let stray = |byte: &u8| char::from_u32(STRAY_BYTE + u32::from(*byte));
    let chunks = bytes.utf8_chunks();
    chunks
        .flat_map(|chunk| {
            chunk
                .valid()
                .chars()
                .chain(chunk.invalid().iter().filter_map(stray))
        })
        .collect()
}

/// All but the last part.
pub fn dirname(path: &str) -> &str {
    let head = &path[..path.len() - basename(path).len()];
    match head.trim_end_matches('/') {
        "" => head,
        trimmed => trimmed,
    }
}

/// The last part, which is empty after a final `/`.
pub fn basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `name` below `folder`, or `name` alone if it is absolute.
pub fn join(folder: &str, name: &str) -> String {
    match folder {
        _ if name.starts_with('/') => name.to_owned(),
        _ if folder.is_empty() || folder.ends_with('/') => [folder, name].concat(),
        _ => [folder, "/", name].concat(),
    }
}

/// Without `.`, needless slashes, and the `..` that text alone can resolve.
pub fn normalize(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", None) if !root.is_empty() => {}
            ("..", Some(&last)) if last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    if root.is_empty() && parts.is_empty() {
        ".".into()
    } else {
        root.to_owned() + &parts.join("/")
    }
}

/// The rest of `path`, if it is `folder` or lies below it. Both must be normalized.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}

/// The folders that hold `path`, innermost first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    let parent = |path: &&'_ str| {
        Some(dirname(path))
            .filter(|parent| parent != path && !parent.is_empty())
            .map(str::len)
    };
    std::iter::successors(Some(path), move |path| {
        parent(path).map(|length| &path[..length])
    })
    .skip(1)
}

/// With a leading `~` or `~user` replaced by that home folder, if there is one.
pub fn expand_user(path: &str) -> String {
    let Some(rest) = path.strip_prefix('~') else {
        return path.to_owned();
    };
    let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let user = if name.is_empty() {
        file::find_user(&context::current().uid.to_string())
    } else {
        file::find_user(name)
    };
    user.map_or_else(|| path.to_owned(), |user| user.home + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_pythons() {
        assert_eq!(
            ["/a/b", "/a//b/", "/a", "a", "/"].map(dirname),
            ["/a", "/a//b", "/", "", "/"]
        );
        assert_eq!(
            ["/a/./b/../c/", "/../a", "a/../..", ""].map(normalize),
            ["/a/c", "/a", "..", "."]
        );
        assert_eq!(Vec::from_iter(ancestors("/a/b/c")), ["/a/b", "/a", "/"]);
        assert_eq!(Vec::from_iter(ancestors("a/b")), ["a"]);
    }

    #[test]
    fn below_goes_by_whole_parts() {
        assert_eq!(
            ["/a/b", "/a", "/ab"].map(|path| below(path, "/a")),
            [Some("b"), Some(""), None]
        );
        assert_eq!(below("/a", "/"), Some("a"));
    }
}
