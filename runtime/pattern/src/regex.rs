//! Python's `re.Pattern` and `re.Match`.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::engine::{Engine, Goal, Subject};

/// Python's flags. All are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flags {
    /// `re.IGNORECASE`.
    pub ignore_case: bool,
    /// `re.MULTILINE`.
    pub multiline: bool,
    /// `re.DOTALL`.
    pub dot_all: bool,
    /// `re.VERBOSE`.
    pub verbose: bool,
    /// `re.ASCII`, for `\w`, `\d`, `\s` and `\b`.
    pub ascii: bool,
}

/// The bytes that a match covers, then those of each group that took part.
pub type Spans = Vec<Option<Range<usize>>>;

/// A compiled pattern, which is cheap to clone. Compiling the same one again is a lookup.
#[derive(Clone)]
pub struct Regex(Arc<Engine>);

impl Regex {
    /// `re.compile(pattern)`.
    pub fn new(pattern: &str) -> Result<Self> {
        Self::with_flags(pattern, Flags::default())
    }

    /// `re.compile(pattern, flags)`.
    pub fn with_flags(pattern: &str, flags: Flags) -> Result<Self> {
        const CAPACITY: usize = 256;
        static CACHE: Mutex<BTreeMap<(String, Flags), Regex>> = Mutex::new(BTreeMap::new());
        let key = (pattern.to_owned(), flags);
        if let Some(regex) = CACHE.lock().get(&key) {
            return Ok(regex.clone());
        }
        let regex = Self(Arc::new(Engine::new(pattern, flags)?));
        let mut cache = CACHE.lock();
        if cache.len() >= CAPACITY {
            cache.clear();
        }
        cache.insert(key, regex.clone());
        Ok(regex)
    }

    /// The pattern as it was given.
    pub fn as_str(&self) -> &str {
        &self.0.source
    }

    /// The number of capturing groups.
    pub fn group_count(&self) -> usize {
        self.0.names.len() - 1
    }

    /// The number of the group called `name`.
    pub fn group_index(&self, name: &str) -> Option<usize> {
        self.0
            .names
            .iter()
            .position(|known| known.as_deref() == Some(name))
    }

    /// `re.search`: the first match.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.first(text, Goal::Anywhere)
    }

    /// `re.match`: a match at the start.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.first(text, Goal::Here)
    }

    /// `re.fullmatch`: a match of all of the text.
    pub fn fullmatch<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.first(text, Goal::HereToEnd)
    }

    fn first<'t>(&self, text: &'t str, goal: Goal) -> Result<Option<Match<'t>>> {
        Ok(self
            .0
            .find(text.into(), 0, goal)?
            .map(|spans| Match { text, spans }))
    }

    /// `re.finditer`. It ends after an error.
    pub fn find_iter<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>>> {
        let subject = Subject::from(text);
        let (mut last, mut ended) = (None, false);
        std::iter::from_fn(move || {
            let found = match last {
                _ if ended => return None,
                None => self.0.find(subject, 0, Goal::Anywhere),
                Some(Range { start, end }) => self.0.find_after(subject, start, end),
            };
            let found = found.transpose().map(|spans| {
                Ok(Match {
                    text,
                    spans: spans?,
                })
            });
            last = found.iter().flatten().next().map(Match::range);
            ended = last.is_none();
            found
        })
    }

    /// `re.split`, at the first `count` matches, or at all if that is 0. The groups of each match
    /// come between the pieces.
    pub fn split<'t>(&self, text: &'t str, count: usize) -> Result<Vec<Option<&'t str>>> {
        let (mut pieces, mut from) = (Vec::new(), 0);
        for spans in self.find_bytes(text.as_bytes(), count)? {
            let found = Match { text, spans };
            pieces.push(Some(&text[from..found.range().start]));
            pieces.extend(found.groups());
            from = found.range().end;
        }
        pieces.push(Some(&text[from..]));
        Ok(pieces)
    }

    /// `re.sub`: replaces the first `count` matches, or all if that is 0.
    pub fn sub(&self, template: &str, text: &str, count: usize) -> Result<String> {
        let (replaced, _) = self.sub_bytes(template, text.as_bytes(), count)?;
        Ok(String::from_utf8(replaced).expect("text is only cut between characters"))
    }
}

impl fmt::Debug for Regex {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Regex").field(&self.as_str()).finish()
    }
}

/// One match in a text.
#[derive(Clone, Debug)]
pub struct Match<'t> {
    text: &'t str,
    spans: Spans,
}

impl<'t> Match<'t> {
    /// The bytes that it covers.
    pub fn range(&self) -> Range<usize> {
        self.spans[0].clone().unwrap_or_default()
    }

    /// The text that it covers.
    pub fn as_str(&self) -> &'t str {
        &self.text[self.range()]
    }

    /// The text of a group, if that took part. Group 0 is the whole match.
    pub fn group(&self, index: usize) -> Option<&'t str> {
        Some(&self.text[self.spans.get(index)?.clone()?])
    }

    /// The text of each group from the first.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = Option<&'t str>> {
        (1..self.spans.len()).map(|index| self.group(index))
    }

    pub(crate) fn into_spans(self) -> Spans {
        self.spans
    }
}
