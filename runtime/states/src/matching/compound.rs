//! Compound targets and node groups.

use std::iter::Peekable;
use std::vec::IntoIter;

use saltern_value::{MAX_DEPTH, Value};

use super::{Candidate, Matcher, TargetError, invalid};

const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

pub(super) fn matches(target: &Value, minion: &dyn Candidate) -> Result<bool, TargetError> {
    evaluate(words(target), minion, &[], 0)
}

fn words(target: &Value) -> Vec<String> {
    match target.items() {
        Some(items) => items.iter().map(Value::to_string).collect(),
        None => target
            .to_str()
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
    }
}

fn evaluate(
    words: Vec<String>,
    minion: &dyn Candidate,
    groups: &[&str],
    depth: usize,
) -> Result<bool, TargetError> {
    let text = words.join(" ");
    let mut parser = Parser {
        words: words.into_iter().peekable(),
        text,
        minion,
        groups,
    };
    let answer = parser.any(depth)?;
    match parser.words.next() {
        None => Ok(answer),
        Some(word) => Err(invalid(
            &parser.text,
            format!("expected 'and' or 'or' before '{word}'"),
        )),
    }
}

/// Evaluates as it parses. `not` binds tightest, then `and`, then `or`.
struct Parser<'a> {
    words: Peekable<IntoIter<String>>,
    text: String,
    minion: &'a dyn Candidate,
    /// The node groups that are being evaluated.
    groups: &'a [&'a str],
}

impl Parser<'_> {
    fn accept(&mut self, operator: &str) -> bool {
        self.words.next_if(|word| word == operator).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<bool, TargetError> {
        let mut answer = self.all(depth)?;
        while self.accept("or") {
            answer |= self.all(depth)?;
        }
        Ok(answer)
    }

    /// `a not b` is short for `a and not b`.
    fn all(&mut self, depth: usize) -> Result<bool, TargetError> {
        let mut answer = self.operand(depth)?;
        while self.accept("and") || self.words.peek().is_some_and(|word| word == "not") {
            answer &= self.operand(depth)?;
        }
        Ok(answer)
    }

    fn operand(&mut self, depth: usize) -> Result<bool, TargetError> {
        if depth > MAX_DEPTH {
            return Err(invalid(&self.text, "it is nested too deeply"));
        }
        match self.words.next().as_deref() {
            Some("not") => Ok(!self.operand(depth + 1)?),
            Some("(") => {
                let answer = self.any(depth + 1)?;
                let unclosed = "a '(' is not closed; brackets need spaces around them";
                self.accept(")")
                    .then_some(answer)
                    .ok_or_else(|| invalid(&self.text, unclosed))
            }
            Some(word) if !OPERATORS.contains(&word) => self.word(word, depth),
            Some(word) => Err(invalid(
                &self.text,
                format!("expected a target before '{word}'"),
            )),
            None => Err(invalid(&self.text, "expected a target at the end")),
        }
    }

    /// A glob, or a letter, perhaps a delimiter, `@` and a target.
    fn word(&self, word: &str, depth: usize) -> Result<bool, TargetError> {
        let (prefix, target) = word.split_once('@').unwrap_or(("", word));
        let mut letters = prefix.chars();
        let (matcher, target) = match (letters.next(), letters.clone().count()) {
            (Some('G'), 0 | 1) => (Matcher::Grain, target),
            (Some('P'), 0 | 1) => (Matcher::GrainPcre, target),
            (Some('I'), 0 | 1) => (Matcher::Pillar, target),
            (Some('J'), 0 | 1) => (Matcher::PillarPcre, target),
            (Some('L'), 0) => (Matcher::List, target),
            (Some('S'), 0) => (Matcher::Ipcidr, target),
            (Some('E'), 0) => (Matcher::Pcre, target),
            (Some('N'), 0) => return self.group(target, depth),
            (Some('M'), 0) => return Ok(target == self.minion.id()),
            // A resource, and a minion is none.
            (Some('T'), 0) => return Ok(false),
            (Some('R'), 0) => return Err(invalid(word, "range servers are not supported")),
            _ => (Matcher::Glob, word),
        };
        let delimiter = Some(letters.as_str())
            .filter(|text| !text.is_empty())
            .unwrap_or(":");
        // One bad word is false, and the others still count.
        matcher
            .matches(&target.into(), delimiter, self.minion)
            .or_else(|error| {
                tracing::warn!("{error}");
                Ok(false)
            })
    }

    fn group(&self, name: &str, depth: usize) -> Result<bool, TargetError> {
        if self.groups.contains(&name) {
            return Err(invalid(name, "this node group contains itself"));
        }
        let definition = self.minion.nodegroups().get(name);
        let mut words =
            words(&definition.ok_or_else(|| invalid(name, "there is no such node group"))?);
        // Bare names are a list of IDs, or a regular expression if they look like one.
        let is_bare = |word: &String| {
            !OPERATORS.contains(&word.as_str())
                && !word.contains('*')
                && word.get(1..2) != Some("@")
        };
        if words.iter().all(is_bare) {
            let joined = words.join(",");
            let is_regex = joined.contains(['(', '[', '{', '\\', '?', '}', ']', ')']);
            words = vec![format!("{}@{joined}", if is_regex { 'E' } else { 'L' })];
        }
        evaluate(
            words,
            self.minion,
            &[self.groups, &[name]].concat(),
            depth + 1,
        )
    }
}
