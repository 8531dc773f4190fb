//! Patterns for a program's argument list.

use std::fmt;

use crate::pattern::{STAR, glob, wildcards};

/// One place in a [`CommandPattern`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    /// One argument that matches any of these.
    One(Vec<Vec<u8>>),
    /// One or more such arguments.
    Many(Vec<Vec<u8>>),
    /// One such argument, or none.
    Optional(Vec<Vec<u8>>),
    /// Any further arguments.
    Rest,
}

impl Word {
    /// Reads `**` and `[a|b]`, the words that are not plain patterns.
    pub fn special(text: &str) -> Option<Self> {
        if text == "**" {
            return Some(Self::Rest);
        }
        let choices = text.strip_prefix('[')?.strip_suffix(']')?;
        Some(Self::Optional(choices.split('|').map(wildcards).collect()))
    }

    fn accepts(&self, argument: &str) -> bool {
        let (Self::One(choices) | Self::Many(choices) | Self::Optional(choices)) = self else {
            return true;
        };
        // A wildcard never turns a value into an option.
        let option = argument.starts_with('-');
        choices.iter().any(|choice| {
            !(option && choice.first() == Some(&STAR)) && glob(choice, argument.as_bytes())
        })
    }
}

/// The argument lists that a need or a policy entry allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CommandPattern(pub Vec<Word>);

impl CommandPattern {
    pub fn matches(&self, arguments: &[String]) -> bool {
        // `reached[n]`: the words so far can account for exactly the first n arguments.
        let mut reached = vec![false; arguments.len() + 1];
        reached[0] = true;
        for word in &self.0 {
            let mut next = match word {
                Word::Optional(_) | Word::Rest => reached.clone(),
                Word::One(_) | Word::Many(_) => vec![false; reached.len()],
            };
            let repeats = matches!(word, Word::Many(_) | Word::Rest);
            for (at, argument) in arguments.iter().enumerate() {
                if (reached[at] || repeats && next[at]) && word.accepts(argument) {
                    next[at + 1] = true;
                }
            }
            reached = next;
        }
        !arguments.is_empty() && reached[arguments.len()]
    }
}

impl fmt::Display for CommandPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |choices: &[Vec<u8>]| String::from_utf8_lossy(&choices.join(&b'|')).replace('\0', "*");
        let words = self.0.iter().map(|word| match word {
            Word::One(choices) | Word::Many(choices) => list(choices),
            Word::Optional(choices) => format!("[{}]", list(choices)),
            Word::Rest => "**".to_owned(),
        });
        out.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}

/// Whether a shell takes this character as itself.
pub(crate) fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "/._-+=:,@%".contains(character)
}

/// An argument list as one would type it.
pub(crate) fn join(words: &[String]) -> String {
    let quote = |word: &String| {
        if !word.is_empty() && word.chars().all(is_plain) {
            word.clone()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
