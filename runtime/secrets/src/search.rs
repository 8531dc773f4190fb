//! Finding many secrets in one pass, however they are quoted, indented or folded.
//!
//! Both the text and the secrets are stripped of spaces, quotes and backslashes. So `a"b` is found
//! as `a\"b`, and a long value is found where YAML or base64 has broken it into lines.

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;

use crate::{Span, forms};

/// How many of a needle's last bytes the automaton holds. The rest is compared where those are found.
const ANCHOR: usize = 16;

/// A needle this long is not formed by chance from the ends of neighbouring words.
const FOLDABLE: usize = 12;

/// Where a value counts as a secret. The more ordinary the value, the less far it reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// Only where a credential stands, as in `password = admin`.
    AsCredential,
    /// Wherever it is a word of its own.
    AsWord,
    /// Anywhere.
    Anywhere,
}

/// One form of one secret, stripped.
struct Needle {
    bytes: Vec<u8>,
    reach: Reach,
    /// Whether what was stripped from the text may stand inside it.
    is_loose: bool,
}

/// A search for a fixed set of secrets.
pub(crate) struct Search {
    needles: Vec<Needle>,
    /// `None` if there are too many to index. Then all text counts as secret.
    anchors: Option<AhoCorasick>,
}

impl Search {
    pub(crate) fn new<'a>(secrets: impl Iterator<Item = (&'a [u8], Reach)>) -> Self {
        let mut needles = BTreeMap::new();
        for (secret, reach) in secrets {
            let whole = forms::escaped(secret)
                .into_iter()
                .chain([forms::base64_whole(secret)]);
            // Inside base64 no word stands alone.
            let parts = forms::base64_parts(secret).filter(|_| reach > Reach::AsCredential);
            let parts = parts.map(|form| (form, Reach::Anywhere));
            for (form, reach) in whole.map(|form| (form, reach)).chain(parts) {
                let bytes = stripped(&form);
                let is_loose = bytes.len() >= FOLDABLE || bytes.len() < form.len();
                // What is left of a secret that is mostly quotes and spaces could be anywhere.
                let reach = if bytes.len() < 5 {
                    Reach::AsCredential
                } else {
                    reach
                };
                let known = needles.entry((bytes, is_loose)).or_insert(reach);
                *known = reach.max(*known);
            }
        }
        let needles: Vec<_> = (needles.into_iter())
            .filter(|((bytes, _), _)| !bytes.is_empty())
            .map(|((bytes, is_loose), reach)| Needle {
                bytes,
                reach,
                is_loose,
            })
            .collect();
        let anchors = (needles.iter()).map(|it| &it.bytes[it.bytes.len().saturating_sub(ANCHOR)..]);
        Self {
            anchors: AhoCorasick::new(anchors).ok(),
            needles,
        }
    }

    /// The length of the longest form.
    pub(crate) fn longest(&self) -> usize {
        self.needles
            .iter()
            .map(|it| it.bytes.len())
            .max()
            .unwrap_or(0)
    }

    /// Each place where a secret stands, with that secret's reach. They may overlap.
    pub(crate) fn find(&self, text: &[u8]) -> Vec<(Span, Reach)> {
        let Some(anchors) = &self.anchors else {
            return vec![(0..text.len(), Reach::Anywhere)];
        };
        let dense = stripped(text);
        let mut hits = (anchors.find_overlapping_iter(&dense))
            .map(|hit| (&self.needles[hit.pattern().as_usize()], hit.end()))
            .filter(|(needle, end)| dense[..*end].ends_with(&needle.bytes))
            .peekable();
        if hits.peek().is_none() {
            return Vec::new();
        }
        // Hits come in the order of their ends, so one walk through the text places them all.
        let mut kept = (0..text.len()).filter(|&at| !is_stripped(text[at]));
        let (mut passed, mut last) = (0, 0);
        let placed = hits.filter_map(|(needle, end)| {
            if end > passed {
                last = kept.nth(end - passed - 1)?;
                passed = end;
            }
            let mut back = (0..=last).rev().filter(|&at| !is_stripped(text[at]));
            let span = back.nth(needle.bytes.len() - 1)?..last + 1;
            (needle.is_loose || span.len() == needle.bytes.len()).then_some((span, needle.reach))
        });
        placed.collect()
    }
}

fn is_stripped(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | b'\\' | b'"' | b'\'')
}

fn stripped(text: &[u8]) -> Vec<u8> {
    let mut dense = text.to_vec();
    dense.retain(|&byte| !is_stripped(byte));
    dense
}
