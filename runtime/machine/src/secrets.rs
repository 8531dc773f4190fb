//! The strings that must not be shown or left world-readable.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use parking_lot::RwLock;
use saltern_value::{MAX_DEPTH, Value};

/// Shorter strings turn up by chance too often to be looked for.
const SHORTEST: usize = 8;

/// What stands in place of a secret.
pub(crate) const MASK: &str = "<secret>";

/// A job's secrets: what the host decrypted, and the pillar keys that the policy lists.
///
/// Looking for them catches mistakes. It stops neither an encoded copy nor a hostile module.
#[derive(Default)]
pub struct Secrets(RwLock<Known>);

#[derive(Default)]
struct Known {
    seen: HashSet<Box<[u8]>>,
    finders: Vec<Finder<'static>>,
}

impl Secrets {
    /// Adds a secret. Each of its lines counts alone, since templates indent them and diffs prefix them.
    pub fn add(&self, secret: &[u8]) {
        let lines = secret.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        // The armour around a secret is the same as that around any public certificate.
        let telling = lines.filter(|line| !line.starts_with(b"-----"));
        let mut known = self.0.write();
        for text in telling
            .chain([secret.trim_ascii()])
            .filter(|text| text.len() >= SHORTEST)
        {
            if known.seen.insert(text.into()) {
                known.finders.push(Finder::new(text).into_owned());
            }
        }
    }

    /// Adds every string and number in `value`, but not the keys of its maps.
    pub fn add_value(&self, value: &Value) {
        let mut visited = HashSet::new();
        let mut pending = vec![(value.clone(), 0)];
        while let Some((value, depth)) = pending.pop() {
            if depth > MAX_DEPTH || value.id().is_some_and(|id| !visited.insert(id)) {
                continue;
            }
            match &value {
                Value::Bytes(bytes) => self.add(bytes),
                Value::Str(_) | Value::Int(_) => self.add(value.to_str().as_bytes()),
                Value::Dict(map) => pending.extend(map.values().map(|item| (item, depth + 1))),
                _ => pending.extend(
                    value
                        .items()
                        .into_iter()
                        .flatten()
                        .map(|item| (item, depth + 1)),
                ),
            }
        }
    }

    /// Whether `bytes` hold a secret.
    pub fn found_in(&self, bytes: &[u8]) -> bool {
        self.0
            .read()
            .finders
            .iter()
            .any(|finder| finder.find(bytes).is_some())
    }

    /// The length of the longest secret, or 0 if there is none.
    pub(crate) fn longest(&self) -> usize {
        self.0
            .read()
            .finders
            .iter()
            .map(|finder| finder.needle().len())
            .max()
            .unwrap_or(0)
    }

    /// `text` without its secrets and private keys.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let spans = self.spans(text.as_bytes());
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        let (mut masked, mut at) = (Vec::new(), 0);
        for span in spans {
            masked.extend([&text.as_bytes()[at..span.start], MASK.as_bytes()].concat());
            at = span.end;
        }
        masked.extend(&text.as_bytes()[at..]);
        Cow::Owned(String::from_utf8_lossy(&masked).into_owned())
    }

    /// [`Self::mask`] for the journal and for denials, which hide the credentials in URLs too. A `*`
    /// stands for those, so that a policy line made from the text still matches the URL.
    pub(crate) fn mask_record(&self, text: &str) -> String {
        let text = self.mask(text);
        let mut parts = text.split("://");
        let mut shown = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let is_web = shown.ends_with("http") || shown.ends_with("https");
            let server = part.split(['/', ' ', '\n']).next().unwrap_or_default();
            // On the web, a user's name alone is often a token.
            let credentials = server
                .rfind('@')
                .filter(|&end| is_web || server[..end].contains(':'));
            shown.extend(match credentials {
                Some(end) => ["://*", &part[end..]],
                None => ["://", part],
            });
        }
        shown
    }

    /// Where the secrets and private keys are, in order and without overlap.
    pub(crate) fn spans(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut spans: Vec<_> = private_keys(bytes).collect();
        for finder in &self.0.read().finders {
            spans.extend(
                finder
                    .find_iter(bytes)
                    .map(|at| at..at + finder.needle().len()),
            );
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        spans
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Secrets")
    }
}

/// How far past its opening line a key's body is looked for.
pub(crate) const KEY_LOOKAHEAD: usize = 512;

/// The bodies of the armoured private keys in `bytes`: PEM, OpenSSH and PGP.
///
/// The opening line alone is not a key, or every program and manual that names it would be one.
pub(crate) fn private_keys(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut done = 0;
    static LABEL: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"PRIVATE KEY"));
    LABEL.find_iter(bytes).filter_map(move |at| {
        let label = &bytes[at.saturating_sub(32)..at];
        let opens = at >= done
            && memmem::rfind(label, b"BEGIN ").is_some_and(|begin| !label[begin..].contains(&b'-'));
        let after = &bytes[at + b"PRIVATE KEY".len()..];
        let after = after
            .strip_prefix(b" BLOCK")
            .unwrap_or(after)
            .trim_ascii_start();
        let body = after.strip_prefix(b"----").filter(|_| opens)?;
        let body = body.strip_prefix(b"-").unwrap_or(body);

        let near = &body[..body.len().min(KEY_LOOKAHEAD)];
        let near = &near[..memmem::find(near, b"----").unwrap_or(near.len())];
        let base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
        near.split(|byte| !base64(byte))
            .find(|run| run.len() >= 32)?;

        let start = bytes.len() - body.len();
        done = start + memmem::find(body, b"-----END").unwrap_or(body.len());
        Some(start..done)
    })
}
