//! Wildcard patterns, shared by manifests and the policy.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::capability::Kind;

/// Stands for `*` inside a pattern. No argument that holds this byte is ever bound, so an argument's
/// own `*` stays an ordinary character.
pub(crate) const STAR: u8 = 0;

/// Text with wildcards, which may also stand for everything below what it matches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub text: Vec<u8>,
    pub subtree: bool,
}

impl Pattern {
    /// Reads a pattern in which every `*` is a wildcard.
    pub fn new(kind: Kind, text: &str) -> Self {
        let (text, subtree) = split_subtree(kind, text);
        Self {
            text: wildcards(text),
            subtree,
        }
    }

    /// The pattern of one path, in which a `*` is an ordinary character.
    pub fn of(path: &Path) -> Self {
        Self {
            text: path.as_os_str().as_bytes().to_vec(),
            subtree: false,
        }
    }

    /// Whether it is a lone wildcard.
    pub fn is_any(&self) -> bool {
        !self.text.is_empty() && self.text.iter().all(|&byte| byte == STAR)
    }

    /// Whether it covers `object`, which is of `kind`.
    pub fn matches(&self, kind: Kind, object: &[u8]) -> bool {
        match kind {
            Kind::Path => {
                let climbs = path_parts(object).any(|part| part == b"..");
                object.starts_with(b"/") && !climbs && self.matches_path(object)
            }
            Kind::Key => {
                self.is_any() || starts_with(split(&self.text, b':'), split(object, b':')).is_some()
            }
            Kind::Url => self.is_any() || self.matches_url(object),
            Kind::Address => self.is_any() || self.matches_address(object),
            Kind::Name | Kind::Command => glob(&self.text, object),
            Kind::Nothing => true,
        }
    }

    fn matches_path(&self, path: &[u8]) -> bool {
        self.text.starts_with(b"/")
            && starts_with(path_parts(&self.text), path_parts(path))
                .is_some_and(|more| self.subtree || !more)
    }

    /// Whether `path` is a folder on the way to what the pattern covers.
    pub fn lies_below(&self, path: &[u8]) -> bool {
        let mut own = path_parts(&self.text);
        self.text.starts_with(b"/")
            && path.starts_with(b"/")
            && path_parts(path)
                .all(|part| own.next().is_some_and(|own| own == part && part != b".."))
    }

    /// Whether two path patterns reach the same thing, or one reaches a folder above the other's.
    pub fn meets(&self, other: &Self) -> bool {
        path_parts(&self.text)
            .zip(path_parts(&other.text))
            .all(|(own, other)| overlap(own, other))
    }

    /// How many parts a path pattern has.
    pub fn depth(&self) -> usize {
        path_parts(&self.text).count()
    }

    /// A socket's path matches as any path does.
    fn matches_address(&self, address: &[u8]) -> bool {
        match [&self.text, address].map(|text| text.strip_prefix(b"unix:")) {
            [Some(own), Some(path)] => {
                let text = [b"/", own].concat();
                Self { text, ..*self }.matches(Kind::Path, path)
            }
            [None, None] => glob(&self.text.to_ascii_lowercase(), address),
            _ => false,
        }
    }

    fn matches_url(&self, url: &[u8]) -> bool {
        if self.text == url {
            return true;
        }
        // A server or URL parser reads these in ways that could lead out of the pattern.
        let climbs = |part: &[u8]| {
            let part = String::from_utf8_lossy(part).to_lowercase();
            let part = part
                .replace("%2e", ".")
                .replace("%2f", "/")
                .replace("%5c", "/");
            part.split(['/', '?', '#']).any(|piece| piece == "..")
        };
        let host = split(url, b'/').nth(2).unwrap_or_default();
        // In `http://a.example:80@b.example`, all before the `@` is a user and a password.
        let is_disguised = host.contains(&b'@')
            && (server(&self.text).zip(server(url))).is_some_and(|(own, real)| !glob(own, real));
        let odd_host = url.starts_with(b"http")
            && (is_disguised || host.iter().any(|byte| b"?#".contains(byte)));
        let odd_byte = url
            .iter()
            .any(|&byte| byte == b'\\' || byte.is_ascii_control());
        if odd_host || odd_byte || split(url, b'/').any(climbs) {
            return false;
        }
        if !self.subtree {
            return starts_with(split(&self.text, b'/'), split(url, b'/')) == Some(false);
        }
        // A folder may be written with a final slash, or with a query such as `?saltenv=dev`.
        let [own, url] = [&self.text, url].map(|text| split(text, b'?').next().unwrap_or_default());
        let own = own.strip_suffix(b"/").unwrap_or(own);
        starts_with(split(own, b'/'), split(url, b'/')).is_some()
    }

    /// A path pattern's leading folders that hold no wildcard, and the rest.
    pub fn anchor(&self) -> (&Path, &[u8]) {
        let end = match self.text.iter().position(|&byte| byte == STAR) {
            Some(star) => self.text[..star]
                .iter()
                .rposition(|&byte| byte == b'/')
                .unwrap_or(0),
            None => self.text.len(),
        };
        let (anchor, rest) = self.text.split_at(end);
        (Path::new(OsStr::from_bytes(anchor)), rest)
    }

    /// Whether a path pattern's first parts match all those of `folder`.
    pub fn leads_through(&self, folder: &[u8]) -> bool {
        let mut own = path_parts(&self.text);
        path_parts(folder).all(|part| own.next().is_some_and(|own| glob(own, part)))
    }

    /// How closely a path pattern names what it covers: part by part from the root, a name beats a
    /// wildcard, and of two wildcards the one with more letters wins.
    pub fn precision(&self) -> Vec<usize> {
        let weight = |part: &[u8]| match part.contains(&STAR) {
            true => part.iter().filter(|&&byte| byte != STAR).count(),
            false => usize::MAX,
        };
        let mut weights: Vec<_> = path_parts(&self.text).map(weight).collect();
        // `/srv/*` says no more than `/srv/**`.
        while weights.pop_if(|weight| *weight == 0).is_some() {}
        weights
    }

    /// Whether a path pattern names `folder`, or something in it, before any wildcard.
    pub fn is_within(&self, folder: &Path) -> bool {
        self.anchor().0.starts_with(folder)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = String::from_utf8_lossy(&self.text).replace('\0', "*");
        match (self.subtree, text.as_str()) {
            (true, "/") => out.write_str("/**"),
            (true, _) => write!(out, "{text}/**"),
            (false, _) => out.write_str(&text),
        }
    }
}

/// The host and port of a URL.
fn server(url: &[u8]) -> Option<&[u8]> {
    split(split(url, b'/').nth(2)?, b'@').last()
}

/// Takes a final `/**` off a path, URL or address, and says whether there was one.
pub(crate) fn split_subtree(kind: Kind, text: &str) -> (&str, bool) {
    match (kind, text.strip_suffix("/**")) {
        (Kind::Path, Some("")) => ("/", true),
        (Kind::Path, None) if matches!(text, "*" | "**") => ("/", true),
        (Kind::Path | Kind::Url | Kind::Address, Some(folder)) => (folder, true),
        _ => (text, false),
    }
}

/// `text`, with each `*` as a wildcard.
pub(crate) fn wildcards(text: &str) -> Vec<u8> {
    text.bytes()
        .map(|byte| if byte == b'*' { STAR } else { byte })
        .collect()
}

pub(crate) fn path_parts(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    split(path, b'/').filter(|part| !matches!(*part, b"" | b"."))
}

fn split(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    text.split(move |&byte| byte == separator)
}

/// If each of `patterns` matches the part in its place, says whether more parts follow.
fn starts_with<'a>(
    mut patterns: impl Iterator<Item = &'a [u8]>,
    mut parts: impl Iterator<Item = &'a [u8]>,
) -> Option<bool> {
    patterns
        .all(|pattern| parts.next().is_some_and(|part| glob(pattern, part)))
        .then(|| parts.next().is_some())
}

/// Whether some text matches both patterns.
pub(crate) fn overlap(one: &[u8], other: &[u8]) -> bool {
    /// What stands before the first wildcard, and after the last.
    fn ends(pattern: &[u8]) -> Option<(&[u8], &[u8])> {
        let mut pieces = pattern.split(|&byte| byte == STAR);
        pieces.next().zip(pieces.next_back())
    }
    match ends(one).zip(ends(other)) {
        Some(((a, y), (b, z))) => {
            (a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y))
        }
        None => glob(one, other) || glob(other, one),
    }
}

/// Matches the whole of `text`, without backtracking.
pub(crate) fn glob(pattern: &[u8], text: &[u8]) -> bool {
    let mut pieces = pattern.split(|&byte| byte == STAR);
    let Some(rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    let Some(mut rest) = rest.strip_suffix(last) else {
        return false;
    };
    pieces.filter(|piece| !piece.is_empty()).all(|piece| {
        let found = rest.windows(piece.len()).position(|window| window == piece);
        found
            .inspect(|at| rest = &rest[at + piece.len()..])
            .is_some()
    })
}
