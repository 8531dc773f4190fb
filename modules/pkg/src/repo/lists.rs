//! The files that hold apt's sources. An edit changes only the entry that it is about.

use saltern_sdk::file::Text;
use saltern_sdk::{Result, bail, path};

use super::line::Source;
use super::stanza::Stanza;
use super::{Edit, files_in};

pub const MAIN: &str = "/etc/apt/sources.list";
pub const PARTS: &str = "/etc/apt/sources.list.d";
const EXTENSIONS: [&str; 2] = [".list", ".sources"];

/// Whether apt passes over a file among its parts, for the name that it has.
pub fn is_ignored(file: &str) -> bool {
    let name = path::basename(file);
    let is_read = !name.starts_with('.')
        && EXTENSIONS.iter().any(|end| name.ends_with(end))
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-:.".contains(c));
    path::dirname(file) == PARTS && !is_read
}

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

    /// A line of it that apt cannot read.
    fn fault(&self) -> Option<&str> {
        match self {
            Self::Line(line) => {
                let is_meant = line.trim_start().starts_with(|c| c != '#');
                (is_meant && Source::parse(line).is_none()).then_some(line)
            }
            Self::Stanza(stanza) => Some(&stanza.lines[stanza.fault()?]),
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
        paths.extend(
            files_in(PARTS, &EXTENSIONS)?
                .into_iter()
                .filter(|path| !is_ignored(path)),
        );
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
            // To apt, a line of blanks continues a field.
            let paragraphs = lines
                .split(|line| line.is_empty())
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

    /// Whether it is the file in which a distribution lists its own sources.
    pub fn is_the_systems(&self) -> bool {
        self.path == MAIN
            || ["debian.sources", "ubuntu.sources"].contains(&path::basename(&self.path))
    }

    /// Fails on a line that cannot be read, if the file was edited or the line has `uri` in it.
    pub fn check(&self, uri: &str) -> Result<()> {
        let mut faults = self.entries.iter().filter_map(Entry::fault);
        let Some(line) =
            faults.find(|line| self.edited || line.contains(uri.trim_end_matches('/')))
        else {
            return Ok(());
        };
        let stored = self.stored.iter().flat_map(|text| text.as_str().lines());
        let number = stored.take_while(|own| *own != line).count() + 1;
        bail!(
            "Cannot read line {number} of {}: it is not part of a whole source. Mend or remove it.",
            self.path
        )
    }

    /// The sources that share a paragraph with `source`.
    pub fn beside(&self, source: &Source) -> Vec<Source> {
        let mut all = self.entries.iter().map(Entry::sources);
        all.find(|sources| sources.contains(source))
            .unwrap_or_default()
    }

    pub fn sources(&self) -> Vec<Source> {
        self.entries.iter().flat_map(Entry::sources).collect()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.edited = true;
    }

    /// Adds a source at the end.
    pub fn add(&mut self, source: &Source) -> Result<()> {
        let entry = self.entry(source, Stanza::default())?;
        self.entries.push(entry);
        self.edited = true;
        Ok(())
    }

    /// Puts `new` in the place of `old`. A paragraph for several sources is split.
    pub fn replace(&mut self, old: &Source, new: &[Source]) -> Result<()> {
        let mut entries = self.entries.iter();
        let Some(index) = entries.position(|entry| entry.sources().contains(old)) else {
            return Ok(());
        };
        let (others, form) = match self.entries.remove(index) {
            Entry::Stanza(stanza) => (stanza.without(old), stanza),
            Entry::Line(_) => Default::default(),
        };
        let new = new.iter().map(|source| self.entry(source, form.clone()));
        let others = others.into_iter().map(|stanza| Ok(Entry::Stanza(stanza)));
        let entries: Vec<_> = others.chain(new).collect::<Result<_>>()?;
        self.entries.splice(index..index, entries);
        self.edited = true;
        Ok(())
    }

    /// Joins the paragraphs that edits have parted, or made, and that one can stand for.
    pub fn rejoin(&mut self) {
        let joined = |(at, pair): (usize, &[Entry])| match pair {
            [Entry::Stanza(one), Entry::Stanza(other)] => Some((at, one.joined(other)?)),
            _ => None,
        };
        while self.edited
            && let Some((at, both)) = self.entries.windows(2).enumerate().rev().find_map(joined)
        {
            self.entries.splice(at..at + 2, [Entry::Stanza(both)]);
        }
    }

    fn entry(&self, source: &Source, mut form: Stanza) -> Result<Entry> {
        if self.is_deb822() {
            return form.become_only(source).map(|()| Entry::Stanza(form));
        }
        if source.has_embedded("signed-by") {
            bail!(
                "Another source of {} has its key written out, and apt wants the same key for all. Give a 'file' that ends in .sources, or 'signedby'.",
                source.uri
            );
        }
        Ok(Entry::Line(source.to_string()))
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
        let is_same = self
            .stored
            .as_ref()
            .is_some_and(|stored| stored.as_str() == text);
        (!is_same)
            .then(|| Edit::write(&self.path, self.stored.as_ref(), &text))
            .transpose()
    }
}
