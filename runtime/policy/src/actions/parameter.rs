//! The types of an action's parameters. No value of any has a character that means something to YAML,
//! Jinja, a shell, nginx or systemd, unless the owner listed it as a choice.

use std::ops::RangeInclusive;

use saltern_value::Value;

use crate::Line;
use crate::capability::Kind;
use crate::pattern::Pattern;

/// What a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// A host name. It is one tenant's alone.
    Hostname,
    /// A port. It is one tenant's alone.
    Port,
    /// A short word.
    Name,
    /// One of the words that the owner lists.
    Choice,
    /// A whole number.
    Integer,
    /// True or false.
    Boolean,
    /// A path that the tenant may write.
    Path,
    /// A file of certificates or keys that the tenant may read. The action gets a copy.
    Pem,
}

/// One of an action's parameters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// What it takes.
    pub kind: Type,
    /// What it is for, in the owner's words.
    pub doc: Option<String>,
    /// Its value where the tenant gives none.
    pub default: Option<String>,
    /// What any tenant may give.
    pub(crate) values: Option<Vec<Allowed>>,
}

/// An item of a list of values: a word, a pattern or a range.
#[derive(Clone, Debug)]
pub(crate) struct Allowed {
    pub text: String,
    pub line: Line,
}

impl Type {
    pub(crate) const ALL: [Self; 8] = [
        Self::Hostname,
        Self::Port,
        Self::Name,
        Self::Choice,
        Self::Integer,
        Self::Boolean,
        Self::Path,
        Self::Pem,
    ];

    /// Its name in the policy.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hostname => "hostname",
            Self::Port => "port",
            Self::Name => "name",
            Self::Choice => "choice",
            Self::Integer => "integer",
            Self::Boolean => "boolean",
            Self::Path => "path",
            Self::Pem => "pem",
        }
    }

    /// Whether no two tenants may have one value.
    pub fn is_exclusive(self) -> bool {
        matches!(self, Self::Hostname | Self::Port)
    }

    /// The value that `text` spells. The error completes the sentence "it must be".
    pub fn read(self, text: &str) -> Result<Value, &'static str> {
        let word = |is_fit: bool, form| is_fit.then(|| text.into()).ok_or(form);
        match self {
            Self::Hostname => word(
                text.len() <= 253 && text.split('.').all(is_label),
                "a host name in lower case, such as www.example.org",
            ),
            Self::Name => word(
                text.len() <= 32 && is_label(text) && text.starts_with(char::is_alphabetic),
                "up to 32 lower-case letters, digits and hyphens, with a letter first",
            ),
            Self::Path | Self::Pem => word(
                is_plain_path(text),
                "an absolute path of letters, digits and / . _ -, without ..",
            ),
            Self::Choice => Ok(text.into()),
            Self::Port => (number(text).filter(|port| (1..=65535).contains(port)))
                .map(Value::from)
                .ok_or("a port, from 1 to 65535"),
            Self::Integer => number(text).map(Value::from).ok_or("a whole number"),
            Self::Boolean => (text.to_ascii_lowercase().parse::<bool>())
                .map(Value::from)
                .or(Err("True or False")),
        }
    }

    /// Checks an item of a list of values. The error completes the sentence "it must be".
    pub(crate) fn check_item(self, item: &str) -> Result<(), &'static str> {
        let is_fit = |text: &str| self.read(text).is_ok();
        let (is_fit, form) = match self {
            Self::Port | Self::Integer => (
                range(item).is_some_and(|it| !it.is_empty()) && item.split('-').all(is_fit),
                "a number or a range, such as 8100-8199",
            ),
            Self::Hostname => (
                item.split('.').all(|label| label == "*" || is_label(label)),
                "a host name in lower case, in which * stands for one whole label",
            ),
            Self::Name | Self::Path | Self::Pem if item.contains('*') => {
                return self.read(&item.replace('*', "x")).map(drop);
            }
            _ => return self.read(item).map(drop),
        };
        is_fit.then_some(()).ok_or(form)
    }

    /// Whether `item` allows a value. For an exclusive type, that may be another item: whether they have a
    /// value in common.
    pub(crate) fn meets(self, item: &str, value: &str) -> bool {
        let matches = |kind| Pattern::new(kind, item).matches(kind, value.as_bytes());
        match self {
            Self::Hostname => {
                let agree = |(one, other)| one == other || one == "*" || other == "*";
                item.split('.').count() == value.split('.').count()
                    && item.split('.').zip(value.split('.')).all(agree)
            }
            Self::Port | Self::Integer => {
                (range(item).zip(range(value))).is_some_and(|(one, other)| {
                    one.start() <= other.end() && other.start() <= one.end()
                })
            }
            Self::Name => matches(Kind::Name),
            Self::Path | Self::Pem => matches(Kind::Path),
            Self::Choice => item == value,
            Self::Boolean => item.eq_ignore_ascii_case(value),
        }
    }
}

fn is_label(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&text.len()) && text.chars().all(is_plain) && text.trim_matches('-') == text
}

fn is_plain_path(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    text.starts_with('/')
        && text.len() <= 1024
        && text.chars().all(is_plain)
        && text.split('/').all(|part| part != "..")
}

fn number(text: &str) -> Option<i128> {
    let is_digits = text.bytes().all(|byte| byte.is_ascii_digit());
    (text.parse::<u64>().ok().filter(|_| is_digits)).map(i128::from)
}

fn range(text: &str) -> Option<RangeInclusive<i128>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(number(first)?..=number(last)?)
}
