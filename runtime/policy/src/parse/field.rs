//! A value in a policy file that knows where it is, so that every error can say so.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use saltern_formats::yaml::Lines;
use saltern_value::Value;

use super::{PolicyError, Result};
use crate::Line;

const SIZES: &[(&str, u64)] = &[
    ("", 1),
    ("B", 1),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
    ("kB", 1000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
];

const MILLISECONDS: &[(&str, u64)] = &[
    ("", 1000),
    ("ms", 1),
    ("s", 1000),
    ("m", 60_000),
    ("h", 3_600_000),
    ("d", 86_400_000),
];

pub(super) struct Field<'a> {
    file: &'a Path,
    lines: &'a Lines,
    /// The keys and indexes that lead to it.
    steps: Vec<String>,
    value: Value,
}

impl<'a> Field<'a> {
    pub fn root(file: &'a Path, lines: &'a Lines, value: Value) -> Self {
        Self {
            file,
            lines,
            steps: Vec::new(),
            value,
        }
    }

    fn child(&self, step: impl Display, value: Value) -> Self {
        let steps = self
            .steps
            .iter()
            .cloned()
            .chain([step.to_string()])
            .collect();
        Self {
            steps,
            value,
            ..*self
        }
    }

    pub fn key(&self) -> &str {
        self.steps.last().map_or("", String::as_str)
    }

    pub fn line(&self) -> Line {
        Line {
            file: self.file.to_owned(),
            number: self.lines.find(&self.steps),
        }
    }

    /// An error whose text is this field's full name, then `problem`.
    pub fn error(&self, problem: impl Display) -> PolicyError {
        let name = if self.steps.is_empty() {
            "the policy".to_owned()
        } else {
            self.steps.join(".")
        };
        PolicyError {
            file: self.file.to_owned(),
            line: self.lines.find(&self.steps),
            message: format!("{} {problem}", name.escape_debug()),
        }
    }

    pub fn unknown(&self, known: &[&str]) -> PolicyError {
        self.error(match saltern_pattern::nearest(self.key(), known, ..=2) {
            Some(name) => format!("is not a known key. Did you mean {name}?"),
            None => format!("is not a known key. The keys here are {}", known.join(", ")),
        })
    }

    /// Nothing at all is how a file looks that was cut short, so an empty value must be spelt out.
    fn missing(&self, empty: &str) -> PolicyError {
        self.error(if self.steps.is_empty() {
            format!("file is empty. Restore it or remove it, or write {empty} for no bounds")
        } else {
            format!("has no value. Restore the file if it was cut short, or write {empty} for none")
        })
    }

    pub fn entries(&self) -> Result<Vec<Self>> {
        match &self.value {
            Value::Dict(map) => Ok(map
                .iter()
                .map(|(key, value)| self.child(key, value))
                .collect()),
            Value::None => Err(self.missing("{}")),
            _ => Err(self.error("must be a map")),
        }
    }

    /// The entries of a map that may have no other keys than `known`.
    pub fn only(&self, known: &[&str]) -> Result<Vec<Self>> {
        let entries = self.entries()?;
        match entries.iter().find(|entry| !known.contains(&entry.key())) {
            Some(entry) => Err(entry.unknown(known)),
            None => Ok(entries),
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Dict(_))
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        Some(self.child(key, self.value.get(key)?))
    }

    pub fn required(&self, key: &str) -> Result<Self> {
        self.get(key)
            .ok_or_else(|| self.error(format!("needs {key}")))
    }

    pub fn list<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<Vec<T>> {
        match &self.value {
            Value::List(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| read(&self.child(index, item)))
                .collect(),
            Value::None => Err(self.missing("[]")),
            _ => Err(self.error("must be a list: put it in [ ]")),
        }
    }

    pub fn text(&self) -> Result<String> {
        match &self.value {
            Value::Str(_) | Value::Int(_) => Ok(self.value.to_string()),
            Value::None => Err(self.error("has no value. Give it one, or remove it")),
            _ => Err(self.error("must be text: put it in quotes")),
        }
    }

    /// As [`Self::text`], and a boolean too.
    pub fn scalar(&self) -> Result<String> {
        (self.flag()).map_or_else(|_| self.text(), |_| Ok(self.value.to_string()))
    }

    pub fn flag(&self) -> Result<bool> {
        match self.value {
            Value::Bool(flag) => Ok(flag),
            _ => Err(self.error("must be true or false")),
        }
    }

    pub fn path(&self) -> Result<PathBuf> {
        let text = self.text()?;
        let path = Path::new(&text);
        if !path.is_absolute()
            || text.contains('*')
            || path.components().any(|part| part == Component::ParentDir)
        {
            return Err(self.error("must be an absolute path, without .. or wildcards"));
        }
        Ok(path.components().collect())
    }

    /// Salt's YAML reads 0640 as 640, so the digits are octal however they came.
    pub fn mode(&self) -> Result<u32> {
        let text = self.value.to_string();
        let mode = u32::from_str_radix(text.trim_start_matches("0o"), 8)
            .ok()
            .filter(|&mode| mode <= 0o7777);
        mode.ok_or_else(|| self.error("must be a mode such as '0640'"))
    }

    pub fn count(&self) -> Result<u64> {
        self.quantity(&[("", 1)], "a number")
    }

    pub fn size(&self) -> Result<u64> {
        self.quantity(SIZES, "a size such as 64MiB")
    }

    pub fn duration(&self) -> Result<Duration> {
        self.quantity(MILLISECONDS, "a time such as 30s, 5m or 7d")
            .map(Duration::from_millis)
    }

    fn quantity(&self, units: &[(&str, u64)], example: &str) -> Result<u64> {
        let text = self.value.to_string();
        let (digits, unit) = text.split_at(
            text.find(|c: char| !c.is_ascii_digit())
                .unwrap_or(text.len()),
        );
        let factor = units
            .iter()
            .find(|(name, _)| *name == unit.trim())
            .map(|(_, factor)| factor);
        let amount = digits
            .parse::<u64>()
            .ok()
            .zip(factor)
            .and_then(|(number, factor)| number.checked_mul(*factor));
        amount
            .filter(|&amount| amount > 0)
            .ok_or_else(|| self.error(format!("must be {example}, whole and above zero")))
    }
}
