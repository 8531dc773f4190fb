//! Runs a pattern on `fancy-regex`, compiling each form of it when it is first needed.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fancy_regex::{CompileError, RegexBuilder, RegexInput};

use crate::translate::translate;
use crate::{Error, Flags, Result, Spans};

static BACKTRACK_LIMIT: AtomicUsize = AtomicUsize::new(30_000_000);

/// How often a search may backtrack for each byte of a long text. Merely passing one takes one or two.
const PER_BYTE: usize = 16;

/// Sets how many times one search may backtrack, instead of 30 million. Only patterns with
/// look-around, back references or word boundaries do. A search of a long text may also backtrack
/// a few times for each of its bytes.
///
/// The whole process shares compiled patterns, and so this limit. Set it before the first search.
pub fn set_backtrack_limit(limit: usize) {
    BACKTRACK_LIMIT.store(limit, Relaxed);
}

/// Where a match must lie.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Anywhere,
    Here,
    HereToEnd,
    HereNotEmpty,
}

/// A text to search.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    text: &'a str,
    is_ascii: bool,
}

impl<'a> From<&'a str> for Subject<'a> {
    fn from(text: &'a str) -> Self {
        Self {
            text,
            is_ascii: text.is_ascii(),
        }
    }
}

/// `None` for a form that can never match.
type Program = Result<Option<fancy_regex::Regex>>;

pub(crate) struct Engine {
    pub source: String,
    pub names: Vec<Option<String>>,
    flags: Flags,
    /// By whether the subject is ASCII, then by goal.
    programs: [[OnceLock<Program>; 3]; 2],
}

impl Engine {
    pub fn new(source: &str, flags: Flags) -> Result<Self> {
        let names = translate(source, flags, true)
            .map_err(Error::Pattern)?
            .names;
        let engine = Self {
            source: source.into(),
            names,
            flags,
            programs: Default::default(),
        };
        engine.program(Goal::Anywhere, true)?;
        Ok(engine)
    }

    fn program(&self, goal: Goal, ascii_subject: bool) -> Result<Option<&fancy_regex::Regex>> {
        let form = match goal {
            Goal::Anywhere | Goal::Here => 0,
            Goal::HereToEnd => 1,
            Goal::HereNotEmpty => 2,
        };
        let slot = &self.programs[usize::from(ascii_subject)][form];
        let program = slot.get_or_init(|| self.compile(goal, ascii_subject, 0));
        program.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    fn compile(&self, goal: Goal, ascii_subject: bool, extra_backtracking: usize) -> Program {
        let mut pattern = translate(&self.source, self.flags, ascii_subject)
            .map_err(Error::Pattern)?
            .pattern;
        if goal == Goal::HereToEnd {
            pattern += r"\z";
        }
        let built = RegexBuilder::new(&pattern)
            .backtrack_limit(
                BACKTRACK_LIMIT
                    .load(Relaxed)
                    .saturating_add(extra_backtracking),
            )
            .find_not_empty(goal == Goal::HereNotEmpty)
            .build();
        match built {
            Ok(program) => Ok(Some(program)),
            Err(fancy_regex::Error::CompileError(error))
                if matches!(*error, CompileError::PatternCanNeverMatch) =>
            {
                Ok(None)
            }
            // Its position would be one in the translation.
            Err(fancy_regex::Error::ParseError(_, error)) => Err(Error::Pattern(error.to_string())),
            Err(error) => Err(Error::Pattern(error.to_string())),
        }
    }

    pub fn find(&self, subject: Subject, from: usize, goal: Goal) -> Result<Option<Spans>> {
        let Some(program) = self.program(goal, subject.is_ascii)? else {
            return Ok(None);
        };
        let search = |program: &fancy_regex::Regex| {
            let input = RegexInput::new(subject.text).from_pos(from);
            let found = program.captures_input(input.anchored(goal != Goal::Anywhere));
            found.map_err(|_| Error::Backtracking)
        };
        let allowance = (subject.text.len() - from).saturating_mul(PER_BYTE);
        let found = match search(program) {
            // The limit is part of a program, and compiling one is quick beside the search that failed.
            Err(_) if allowance > BACKTRACK_LIMIT.load(Relaxed) => {
                let patient = self.compile(goal, subject.is_ascii, allowance)?;
                patient.as_ref().map_or(Ok(None), search)?
            }
            found => found?,
        };
        Ok(found.map(|groups| {
            (0..self.names.len())
                .map(|index| Some(groups.get(index)?.range()))
                .collect()
        }))
    }

    /// The match that follows the one from `start` to `end`. In Python, an empty match may touch
    /// one that is not, on either side.
    pub fn find_after(&self, subject: Subject, start: usize, end: usize) -> Result<Option<Spans>> {
        if start < end {
            return self.find(subject, end, Goal::Anywhere);
        }
        let Some(next) = subject.text[end..].chars().next() else {
            return Ok(None);
        };
        match self.find(subject, end, Goal::HereNotEmpty)? {
            None => self.find(subject, end + next.len_utf8(), Goal::Anywhere),
            found => Ok(found),
        }
    }
}
