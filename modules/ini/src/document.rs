//! An INI file. An edit rewrites only the lines of the options and sections that it is about.

use std::mem::take;

use saltern_lines::Lines;
use saltern_sdk::file::{self, Encoding};
use saltern_sdk::{Args, Map, Result, Value, ValueExt, bail, context, json};

/// How a file is written.
#[derive(Args)]
pub struct Format {
    /// What stands between an option and its value.
    #[arg(default = "=")]
    pub separator: String,
    /// The file's encoding, if it has no byte order mark and is not UTF-8.
    pub encoding: Option<Encoding>,
}

/// An option with the indented lines that continue it, or any other single line.
struct Item {
    text: String,
    /// For an option, where its key ends and its value starts. Copies of them would double a large file.
    split: Option<(usize, usize)>,
}

impl Item {
    fn other(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            split: None,
        }
    }

    fn is(&self, key: &str) -> bool {
        self.key() == Some(key)
    }

    fn key(&self) -> Option<&str> {
        Some(self.text[..self.split?.0].trim())
    }

    fn value(&self) -> Option<String> {
        let mut lines = self.text[self.split?.1..].split('\n');
        let first = lines.next().map(str::trim);
        Some(Vec::from_iter(first.into_iter().chain(lines.map(str::trim_end))).join("\n"))
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

/// What lies between two headers. The first has no name and no header.
#[derive(Default)]
struct Section {
    name: String,
    /// Its header, after the blank lines and the comments that lead up to it.
    heading: Vec<Item>,
    items: Vec<Item>,
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

/// Where the separator of an option starts and ends, if `line` is one.
fn separator_in(line: &str, separator: &str) -> Option<(usize, usize)> {
    let start = indent(line).len();
    let (at, length) = match separator {
        "" => (start + line[start..].find([' ', '\t'])?, 1),
        _ => (line.find(separator)?, separator.len()),
    };
    (at > start).then_some((at, at + length))
}

fn parse(lines: impl Iterator<Item = String>, separator: &str) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut section = Section::default();
    for line in lines {
        let name = line
            .trim()
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            let (name, items) = (name.to_owned(), &section.items);
            let comments = items
                .iter()
                .rev()
                .take_while(|item| is_comment(&item.text))
                .count();
            let blanks = items
                .iter()
                .rev()
                .skip(comments)
                .take_while(|item| item.is_blank())
                .count();
            let leading = if blanks > 0 { comments + blanks } else { 0 };
            let mut heading = section.items.split_off(items.len() - leading);
            heading.push(Item::other(line));
            sections.push(take(&mut section));
            (section.name, section.heading) = (name, heading);
        } else if is_comment(&line) || line.trim().is_empty() {
            section.items.push(Item::other(line));
        } else if let Some(Item {
            text,
            split: Some(_),
        }) = section.items.last_mut()
            && indent(&line).len() > indent(text).len()
        {
            text.extend(["\n", &line]);
        } else {
            let split = separator_in(&line, separator);
            section.items.push(Item { text: line, split });
        }
    }
    sections.push(section);
    sections
}

pub struct Document {
    pub path: String,
    stored: Lines,
    /// Empty if it is a blank.
    separator: String,
    sections: Vec<Section>,
    /// Whether new options have no blanks around the separator.
    pub no_spaces: bool,
    changed: bool,
}

impl Document {
    pub fn read(path: &str, format: &Format) -> Result<Self> {
        let mut stored =
            Lines::decode(file::read(path)?.unwrap_or_default(), format.encoding, path)?;
        let separator = format.separator.trim().to_owned();
        let sections = parse(take(&mut stored.lines).into_iter(), &separator);
        Ok(Self {
            path: path.into(),
            stored,
            separator,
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
            .filter(|section| section.name == name)
            .peekable();
        parts.peek()?;
        let option = |item: &Item| Some((item.key()?.to_owned(), item.value()?.into()));
        Some(
            parts
                .flat_map(|section| &section.items)
                .filter_map(option)
                .collect(),
        )
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.name == name)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<String> {
        let (part, at) = self.find(section, key)?;
        self.sections[part].items[at].value()
    }

    /// Where an option is. Of several, the last one counts.
    fn find(&self, section: &str, key: &str) -> Option<(usize, usize)> {
        let mut parts = self
            .sections
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, part)| part.name == section);
        parts.find_map(|(index, part)| {
            Some((index, part.items.iter().rposition(|item| item.is(key))?))
        })
    }

    /// Adds a section at the end, unless it is there. Gives its place.
    pub fn add_section(&mut self, name: &str) -> Result<usize> {
        if let Some(found) = self
            .sections
            .iter()
            .rposition(|section| section.name == name)
        {
            return Ok(found);
        }
        if name.contains(['\n', '\r', '\0']) {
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
        let heading = gap
            .into_iter()
            .chain([Item::other(format!("[{name}]"))])
            .collect();
        self.sections.push(Section {
            name: name.into(),
            heading,
            items: Vec::new(),
        });
        self.changed = true;
        Ok(self.sections.len() - 1)
    }

    /// Sets an option. If that changes it, gives its value `before` and `after`.
    pub fn set(&mut self, section: &str, key: &str, value: &Value) -> Result<Option<Value>> {
        let value = value.to_text();
        let value = Vec::from_iter(
            value
                .trim_start_matches([' ', '\t'])
                .trim_end()
                .lines()
                .map(str::trim_end),
        )
        .join("\n");
        let before = self.get(section, key);
        if before.as_ref() == Some(&value) {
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
            text.and_then(|text| Some(text[..separator_in(text, &self.separator)?.0].trim()))
                == Some(key)
        };
        let old = found
            .map(|(_, at)| at)
            .or_else(|| items.iter().position(is_its_comment));
        let model = found
            .map(|(_, at)| &items[at])
            .or_else(|| items.iter().rfind(|item| item.split.is_some()));
        let new = self.option(model.map_or("", |item| indent(&item.text)), key, &value)?;
        let end = items
            .iter()
            .rposition(|item| !item.is_blank())
            .map_or(0, |last| last + 1);
        self.sections[part]
            .items
            .splice(old.map_or(end..end, |at| at..at + 1), [new]);
        self.changed = true;
        Ok(Some(change))
    }

    /// An option's lines, provided that they would be read as this option and nothing else.
    fn option(&self, indent: &str, key: &str, value: &str) -> Result<Item> {
        let text = match (self.separator.as_str(), self.no_spaces) {
            ("", _) => format!("{indent}{key} {value}"),
            (separator, true) => format!("{indent}{key}{separator}{value}"),
            (separator, false) => format!("{indent}{key} {separator} {value}"),
        };
        let lines = text.split(['\n', '\r', '\0']).map(str::to_owned);
        let is_it = |item: &Item| item.is(key) && item.value().as_deref() == Some(value);
        match &parse(lines, &self.separator)[..] {
            [only] if matches!(&only.items[..], [item] if is_it(item)) => {
                let split = only.items[0].split;
                Ok(Item { text, split })
            }
            _ => bail!(
                "Option {} would be read as something else. Its name cannot hold the separator, and each further line of its value must be indented.",
                Value::from(key).repr()
            ),
        }
    }

    /// Removes an option, and gives its value.
    pub fn remove(&mut self, section: &str, key: &str) -> Option<String> {
        let value = self.get(section, key)?;
        for part in self.sections.iter_mut().filter(|part| part.name == section) {
            part.items.retain(|item| !item.is(key));
        }
        self.changed = true;
        Some(value)
    }

    /// Removes a section with its comments, and gives its options.
    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        let options = self.section(name).filter(|_| !name.is_empty())?;
        self.sections.retain(|section| section.name != name);
        if let [top, first, ..] = &mut self.sections[..]
            && top.items.is_empty()
        {
            first.heading.retain(|item| !item.is_blank());
        }
        self.changed = true;
        Some(options)
    }
}
