//! The files that hold apt's sources. An edit changes only the entry that it is about.

use saltern_sdk::Result;
use saltern_sdk::file::Text;

use super::line::Source;
use super::stanza::Stanza;
use super::{Edit, files_in};

pub const MAIN: &str = "/etc/apt/sources.list";
pub const PARTS: &str = "/etc/apt/sources.list.d";

/// A line of a `.list` file, or a paragraph of a `.sources` file.
enum Entry {
    Line(String),
    Stanza(Stanza),
}

impl Entry {
    fn sources(&self) -> Vec<Source> {
        match self {
            Self::Line(line) => Source::parse(line).into_iter().collect(),
            Self::Stanza(stanza) => stanza.sources(),
        }
    }
}

/// One file.
pub struct List {
    pub path: String,
    stored: Option<Text>,
    entries: Vec<Entry>,
    edited: bool,
}

impl List {
    /// Every file that apt reads, and `also`.
    pub fn read_all(also: Option<&str>) -> Result<Vec<Self>> {
        let mut paths = vec![MAIN.to_owned()];
        paths.extend(files_in(PARTS, &[".list", ".sources"])?);
        paths.extend(also.map(str::to_owned).filter(|path| !paths.contains(path)));
        paths.into_iter().map(Self::read).collect()
    }

    fn read(path: String) -> Result<Self> {
        let stored = Text::read(&path)?;
        let lines: Vec<_> = stored
            .as_ref()
            .map_or("", Text::as_str)
            .lines()
            .map(str::to_owned)
            .collect();
        let entries = if path.ends_with(".sources") {
            let paragraphs = lines
                .split(|line| line.trim().is_empty())
                .filter(|lines| !lines.is_empty());
            paragraphs
                .map(|lines| {
                    Entry::Stanza(Stanza {
                        lines: lines.to_vec(),
                    })
                })
                .collect()
        } else {
            lines.into_iter().map(Entry::Line).collect()
        };
        Ok(Self {
            path,
            stored,
            entries,
            edited: false,
        })
    }

    pub fn is_deb822(&self) -> bool {
        self.path.ends_with(".sources")
    }

    pub fn sources(&self) -> Vec<Source> {
        self.entries.iter().flat_map(Entry::sources).collect()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.edited = true;
    }

    pub fn add(&mut self, source: &Source) {
        let entry = self.entry(source, Stanza::default());
        self.entries.push(entry);
        self.edited = true;
    }

    /// Puts `new`, or nothing, in the place of `old`. A paragraph for several sources is split.
    pub fn replace(&mut self, old: &Source, new: Option<&Source>) {
        let Some(index) = self
            .entries
            .iter()
            .position(|entry| entry.sources().contains(old))
        else {
            return;
        };
        let (others, form) = match self.entries.remove(index) {
            Entry::Stanza(stanza) => (stanza.without(old), stanza),
            Entry::Line(_) => Default::default(),
        };
        let new = new.map(|source| self.entry(source, form));
        self.entries.splice(
            index..index,
            others.into_iter().map(Entry::Stanza).chain(new),
        );
        self.edited = true;
    }

    fn entry(&self, source: &Source, mut form: Stanza) -> Entry {
        if !self.is_deb822() {
            return Entry::Line(source.to_string());
        }
        form.become_only(source);
        Entry::Stanza(form)
    }

    /// What to do to the file, if it was edited. A part that is left without a source is removed.
    pub fn edit(&self) -> Result<Option<Edit>> {
        if !self.edited {
            return Ok(None);
        }
        if self.path != MAIN && self.sources().is_empty() {
            return Ok(self.stored.as_ref().map(|_| Edit {
                path: self.path.clone(),
                bytes: None,
            }));
        }
        let text = |entry: &Entry| match entry {
            Entry::Line(line) => format!("{line}\n"),
            Entry::Stanza(stanza) => stanza.lines.join("\n") + "\n",
        };
        let text = self
            .entries
            .iter()
            .map(text)
            .collect::<Vec<_>>()
            .join(if self.is_deb822() { "\n" } else { "" });
        Edit::write(&self.path, self.stored.as_ref(), &text).map(Some)
    }
}
