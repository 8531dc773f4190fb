//! An INI file. An edit rewrites only the lines of the options and sections that it is about.

use std::mem::take;

use saltern_lines::Lines;
use saltern_sdk::file::{self, Encoding};
use saltern_sdk::{Args, Map, Result, Value, ValueExt, bail, context, json};

use crate::syntax::{self, Item, Section, Syntax, indent};

/// How a file is written.
#[derive(Args)]
pub struct Format {
    /// What stands between an option and its value.
    #[arg(default = "=")]
    pub separator: String,
    /// The file's encoding, if it has no byte order mark and is not UTF-8.
    pub encoding: Option<Encoding>,
}

pub struct Document {
    pub path: String,
    stored: Lines,
    syntax: Syntax,
    sections: Vec<Section>,
    /// Whether new options have no blanks around the separator.
    pub no_spaces: bool,
    changed: bool,
}

impl Document {
    pub fn read(path: &str, format: &Format) -> Result<Self> {
        let mut stored =
            Lines::decode(file::read(path)?.unwrap_or_default(), format.encoding, path)?;
        let syntax = Syntax::of(&stored.lines, &format.separator);
        let sections = syntax.parse(take(&mut stored.lines).into_iter()).map_err(|line| {
            format!("Cannot read line {line} of {path}: it is not a [section], an option or a comment. Mend or remove it.")
        })?;
        Ok(Self {
            path: path.into(),
            stored,
            syntax,
            sections,
            no_spaces: false,
            changed: false,
        })
    }

    pub fn is_changed(&self) -> bool {
        self.changed
    }

    /// Writes it, if it was edited.
    pub fn save(mut self) -> Result<()> {
        if !self.changed {
            return Ok(());
        }
        let items = self
            .sections
            .into_iter()
            .flat_map(|section| section.heading.into_iter().chain(section.items));
        self.stored.lines = items.map(|item| item.text).collect();
        match context::is_test() {
            true => self.stored.plan(&self.path),
            false => self.stored.write(&self.path),
        }
    }

    pub fn section_names(&self) -> impl Iterator<Item = &str> {
        self.sections
            .iter()
            .skip(1)
            .map(|section| section.name.as_str())
    }

    /// A section's options. The empty name stands for those above the first header.
    pub fn section(&self, name: &str) -> Option<Map> {
        let mut parts = self
            .sections
            .iter()
            .filter(|section| section.is(name))
            .peekable();
        parts.peek()?;
        let option = |item: &Item| Some((item.key()?.to_owned(), item.value().into()));
        Some(
            parts
                .flat_map(|section| &section.items)
                .filter_map(option)
                .collect(),
        )
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.is(name))
    }

    /// An option's value, if it is there. That of a bare option is `None`.
    pub fn get(&self, section: &str, key: &str) -> Option<Value> {
        let (part, at) = self.find(section, key)?;
        Some(self.sections[part].items[at].value().into())
    }

    /// Where an option is. Of several, the last one counts.
    fn find(&self, section: &str, key: &str) -> Option<(usize, usize)> {
        let mut parts = self
            .sections
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, part)| part.is(section));
        parts.find_map(|(index, part)| {
            Some((
                index,
                part.items
                    .iter()
                    .rposition(|item| self.syntax.is(item, key))?,
            ))
        })
    }

    /// Adds a section at the end, unless it is there. Gives its place.
    pub fn add_section(&mut self, name: &str) -> Result<usize> {
        if let Some(found) = self.sections.iter().rposition(|section| section.is(name)) {
            return Ok(found);
        }
        let header = format!("[{name}]");
        if name.contains(['\n', '\r', '\0']) || syntax::header(&header) != Some(name) {
            bail!(
                "The name of a section must be one line, not {}",
                Value::from(name).repr()
            );
        }
        let last = self
            .sections
            .last()
            .and_then(|last| last.items.last().or(last.heading.last()));
        let gap = last
            .filter(|last| !last.is_blank())
            .map(|_| Item::other(""));
        let heading = gap.into_iter().chain([Item::other(header)]).collect();
        self.sections.push(Section {
            name: name.into(),
            heading,
            items: Vec::new(),
        });
        self.changed = true;
        Ok(self.sections.len() - 1)
    }

    /// Sets an option, which `None` makes a bare one. If that changes it, gives its value `before` and `after`.
    pub fn set(&mut self, section: &str, key: &str, value: &Value) -> Result<Option<Value>> {
        if value
            .as_array()
            .is_some_and(|items| items.iter().any(Value::is_object))
            && section.is_empty()
        {
            bail!("Section '{key}' must be a map of options, not a list: remove the dashes");
        }
        if value.is_null() && section.is_empty() && self.has_section(key) {
            return Ok(None);
        }
        let value = (!value.is_null()).then(|| {
            let text = value.to_text();
            let lines = text.trim_start_matches([' ', '\t']).trim_end().lines();
            Vec::from_iter(lines.map(str::trim_end)).join("\n")
        });
        let before = self.get(section, key);
        let is_right = |before: &Value| before.as_str() == value.as_deref();
        if before.as_ref().is_some_and(is_right) {
            return Ok(None);
        }
        let change = json!({"before": before, "after": value});
        let found = self.find(section, key);
        let part = found.map_or_else(|| self.add_section(section), |(part, _)| Ok(part))?;
        let items = &self.sections[part].items;
        let is_its_comment = |item: &Item| {
            let text = item
                .text
                .strip_prefix('#')
                .map(|text| text.trim_start_matches('#'));
            text.and_then(|text| Some(text[..self.syntax.separator_in(text)?.0].trim()))
                == Some(key)
        };
        let is_last = |item: &Item| !item.is_blank() && !item.is_directive();
        let end = items.iter().rposition(is_last).map_or(0, |last| last + 1);
        let old = found
            .map(|(_, at)| at)
            .or_else(|| items.iter().position(is_its_comment));
        let place = old.map_or(end..end, |at| at..at + 1);

        // It is indented as it was, or as its neighbour is, but never less than the next option, which
        // might then be read as more of its value.
        let is_option = |item: &&Item| item.key().is_some();
        let next = items[place.end..].iter().find(is_option);
        let own = items[..place.end].iter().rfind(is_option);
        let indents = own.into_iter().chain(next).map(|item| indent(&item.text));
        let indent = indents.rev().max_by_key(|indent| indent.len());
        let new = self.option(indent.unwrap_or_default(), key, value.as_deref())?;
        self.sections[part].items.splice(place, [new]);
        self.changed = true;
        Ok(Some(change))
    }

    /// An option's lines, provided that they would be read as this option and nothing else.
    fn option(&self, indent: &str, key: &str, value: Option<&str>) -> Result<Item> {
        let text = match (value, self.syntax.separator.as_str(), self.no_spaces) {
            (None, ..) => format!("{indent}{key}"),
            (Some(value), "", _) => format!("{indent}{key} {value}"),
            (Some(value), separator, true) => format!("{indent}{key}{separator}{value}"),
            (Some(value), separator, false) => format!("{indent}{key} {separator} {value}"),
        };
        let lines = text.split(['\n', '\r', '\0']).map(str::to_owned);
        let read = self.syntax.parse(lines).unwrap_or_default();
        let only = <[_; 1]>::try_from(read).ok();
        match only.and_then(|[section]| <[_; 1]>::try_from(section.items).ok()) {
            Some([item]) if self.syntax.is(&item, key) && item.value().as_deref() == value => {
                Ok(item)
            }
            _ => bail!(
                "Option {} would be read as something else. Its name cannot hold the separator, and each further line of its value must be indented more than the options are.",
                Value::from(key).repr()
            ),
        }
    }

    /// Removes an option, and gives its value.
    pub fn remove(&mut self, section: &str, key: &str) -> Option<Value> {
        let value = self.get(section, key)?;
        for part in self.sections.iter_mut().filter(|part| part.is(section)) {
            part.items.retain(|item| !self.syntax.is(item, key));
        }
        self.changed = true;
        Some(value)
    }

    /// Removes a section with its comments, and gives its options.
    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        let options = self.section(name).filter(|_| !name.is_empty())?;
        for at in (1..self.sections.len()).rev() {
            if self.sections[at].is(name) {
                let items = self.sections.remove(at).items.into_iter();
                let directives = items.filter(Item::is_directive);
                self.sections[at - 1].items.extend(directives);
            }
        }
        if let [top, first, ..] = &mut self.sections[..]
            && top.items.is_empty()
        {
            first.heading.retain(|item| !item.is_blank());
        }
        self.changed = true;
        Some(options)
    }
}
