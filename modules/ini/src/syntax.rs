//! Reading the lines of an INI file, whose dialect nothing names.
//!
//! Python continues a value on each line that is indented further. Git, Samba, MySQL and systemd
//! ignore indentation, and continue a value after a backslash. [`Syntax::continues`] tells the two
//! apart by what the file itself shows.

use std::collections::BTreeSet;
use std::mem::take;

/// An option with the lines that continue it, or any other single line.
pub struct Item {
    pub text: String,
    /// For an option, where its key ends and its value starts. Copies of them would double a large file.
    split: Option<(usize, usize)>,
}

impl Item {
    pub fn other(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            split: None,
        }
    }

    pub fn key(&self) -> Option<&str> {
        Some(self.text[..self.split?.0].trim())
    }

    /// An option's value. A bare one, such as MySQL's `skip-networking`, has none.
    pub fn value(&self) -> Option<String> {
        let (_, start) = self.split.filter(|(key_end, start)| key_end != start)?;
        let mut lines = self.text[start..].split('\n');
        let first = lines.next().map(str::trim);
        let rest = lines.filter(|line| !is_comment(line)).map(str::trim_end);
        Some(Vec::from_iter(first.into_iter().chain(rest)).join("\n"))
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Whether it is a line such as MySQL's `!includedir`, which belongs to no section.
    pub fn is_directive(&self) -> bool {
        self.text.trim_start().starts_with('!')
    }
}

/// What lies between two headers. The first has no name and no header.
#[derive(Default)]
pub struct Section {
    pub name: String,
    /// Its header, after the blank lines and the comments that lead up to it.
    pub heading: Vec<Item>,
    pub items: Vec<Item>,
}

impl Section {
    /// Samba and MySQL pass over blanks inside the brackets.
    pub fn is(&self, name: &str) -> bool {
        self.name.trim() == name.trim()
    }
}

pub fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

fn is_filler(line: &str) -> bool {
    is_comment(line) || line.trim().is_empty()
}

/// The name of the section that `line` starts. A comment may follow the header.
pub fn header(line: &str) -> Option<&str> {
    let rest = line.trim().strip_prefix('[')?;
    let mut ends = rest.match_indices(']').map(|(at, _)| at);
    let end = ends.find(|at| is_filler(&rest[at + 1..]))?;
    Some(&rest[..end]).filter(|name| !name.is_empty())
}

/// How one file is written.
pub struct Syntax {
    /// Empty if it is a blank.
    pub separator: String,
    /// The indentation of each section's first option, which can continue nothing.
    option_indents: BTreeSet<String>,
    /// Whether it has a header such as `[remote "origin"]`.
    is_gits: bool,
}

impl Syntax {
    pub fn of(lines: &[String], separator: &str) -> Self {
        let mut option_indents = BTreeSet::new();
        let mut is_first = true;
        for line in lines.iter().filter(|line| !is_filler(line)) {
            if std::mem::replace(&mut is_first, header(line).is_some()) && !is_first {
                option_indents.insert(indent(line).to_owned());
            }
        }
        Self {
            separator: separator.trim().to_owned(),
            option_indents,
            is_gits: lines
                .iter()
                .filter_map(|line| header(line))
                .any(|name| name.contains(" \"") && name.ends_with('"')),
        }
    }

    /// Whether `item` is the option `key`. Case means nothing to git.
    pub fn is(&self, item: &Item, key: &str) -> bool {
        item.key()
            .is_some_and(|own| own == key || self.is_gits && own.eq_ignore_ascii_case(key))
    }

    /// Where the colon of Python's `name: value` is. Samba's `fruit: aapl = yes` has none.
    fn colon_in(&self, line: &str) -> Option<(usize, usize)> {
        let (name, value) = line.split_once(':').filter(|_| self.separator == "=")?;
        let is_option = name
            .trim()
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
            && value.chars().next().is_none_or(char::is_whitespace)
            && !value.contains(" =");
        is_option.then_some((name.len(), name.len() + 1))
    }

    /// Where the separator of an option starts and ends, if `line` has one.
    pub fn separator_in(&self, line: &str) -> Option<(usize, usize)> {
        let start = indent(line).len();
        let (at, length) = match self.separator.as_str() {
            "" => (start + line[start..].trim_end().find([' ', '\t'])?, 1),
            separator => (line.find(separator)?, separator.len()),
        };
        Some((at, at + length))
    }

    /// Whether `text` sets an option with an ordinary name: it is not `pytest>=7`, nor a URL.
    fn sets(&self, text: &str) -> bool {
        self.separator_in(text).is_some_and(|(end, start)| {
            let key = text[..end].trim();
            key.starts_with(char::is_alphabetic)
                && key
                    .chars()
                    .all(|c| c.is_alphanumeric() || " _-.".contains(c))
                && !text[start..].starts_with('=')
        })
    }

    /// Whether `line` is more of the value of `option`.
    fn continues(&self, option: &Item, line: &str) -> bool {
        let Some((_, start)) = option.split.filter(|(key_end, start)| key_end != start) else {
            return false;
        };
        let value = option.text[start..].trim_matches([' ', '\t', '\r']);
        let stands_alone = header(line).is_some() || self.sets(line);
        // Only git, which indents with a tab, has bare options that are indented.
        let is_among_options =
            self.option_indents.contains(indent(line)) && (stands_alone || indent(line) == "\t");
        let is_deeper = indent(line).len() > indent(&option.text).len() && !is_among_options;
        if self.is_gits {
            return value.ends_with('\\');
        }
        if value.ends_with('\\') {
            return is_deeper || !stands_alone;
        }
        let first = value.split('\n').next().unwrap_or_default().trim();
        let is_list = first.is_empty() || self.sets(first) && !first.ends_with('\\');
        is_deeper && (is_list || !stands_alone)
    }

    /// The sections of a file, or the number of the first line that is none of INI's.
    pub fn parse(&self, lines: impl Iterator<Item = String>) -> Result<Vec<Section>, usize> {
        let mut sections = Vec::new();
        let mut section = Section::default();
        let mut last_option = None::<usize>;
        for (number, line) in (1_usize..).zip(lines) {
            let items = &mut section.items;
            if is_filler(&line) {
                items.push(Item::other(line));
            } else if let Some(at) = last_option.filter(|&at| self.continues(&items[at], &line)) {
                let between = items.split_off(at + 1).into_iter().map(|item| item.text);
                for text in between.chain([line]) {
                    items[at].text.extend(["\n", &text]);
                }
            } else if let Some(name) = header(&line).map(str::to_owned) {
                let mut heading = items.split_off(items.len() - lead_in(items));
                heading.push(Item::other(line));
                sections.push(take(&mut section));
                (section.name, section.heading, last_option) = (name, heading, None);
            } else {
                let item = self.item(line).ok_or(number)?;
                last_option = item.split.map(|_| items.len());
                items.push(item);
            }
        }
        sections.push(section);
        Ok(sections)
    }

    fn item(&self, text: String) -> Option<Item> {
        let split = match text.trim_start().chars().next()? {
            '[' => return None,
            '!' => None,
            _ => self
                .colon_in(&text)
                .or(self.separator_in(&text))
                .or_else(|| {
                    let end = text.find(['#', ';']).unwrap_or(text.len());
                    Some((end, end))
                }),
        };
        Some(Item { text, split }).filter(|item| item.key() != Some(""))
    }
}

/// How many of the last `items` lead up to the next header: comments, and the blank lines before them.
fn lead_in(items: &[Item]) -> usize {
    let backwards = || items.iter().rev();
    let comments = backwards().take_while(|it| is_comment(&it.text)).count();
    match backwards()
        .skip(comments)
        .take_while(|it| it.is_blank())
        .count()
    {
        0 => 0,
        blanks => comments + blanks,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> Result<Vec<String>, usize> {
        let lines = Vec::from_iter(text.lines().map(str::to_owned));
        let sections = Syntax::of(&lines, "=").parse(lines.into_iter())?;
        let items = sections.iter().flat_map(|section| &section.items);
        Ok(items.filter_map(Item::key).map(str::to_owned).collect())
    }

    #[test]
    fn an_indented_line_is_an_option_or_more_of_a_value() {
        for (text, expected) in [
            ("[s]\na = 1\n\tb = 2\n", "a b"),
            ("[s]\n\ta = 1\n[t]\nb =\n\tc\n", "a b c"),
            ("[s]\na = [x]\n  b = 1\n", "a b"),
            ("[s]\na =\n  B = 2\n\n  # why\n  c\nd = 1\n", "a d"),
            ("[s]\na = x\n  y>=2\n  http://h/?k=v\n", "a"),
            ("[s]\na = B=1\n  C=2\n", "a"),
            ("[s]\na = x \\\n--y=1\nb = C:\\\nc = 1\n", "a b c"),
            ("[s] # why\na # why\n!include x\n", "a"),
        ] {
            assert_eq!(keys(text).unwrap().join(" "), expected, "{text}");
        }
    }

    #[test]
    fn a_line_that_is_no_ini_is_named() {
        assert_eq!(keys("[s]\na = 1\n[t\n"), Err(3));
        assert_eq!(keys("[s]\n= 1\n"), Err(2));
    }
}
