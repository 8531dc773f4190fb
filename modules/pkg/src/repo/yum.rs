//! dnf's repositories: sections of INI files. An edit changes only the lines that it is about.

use std::ops::Range;

use saltern_sdk::file::Text;
use saltern_sdk::{Arg, Map, Result, Value, ValueExt, bail};

use super::{Edit, Plan, Settings, Switch, files_in};

pub const FOLDER: &str = "/etc/yum.repos.d";
/// The ways to say where a repository is, of which it has one.
const LINKS: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

struct RepoFile {
    path: String,
    stored: Option<Text>,
    lines: Vec<String>,
}

fn heading(line: &str) -> Option<&str> {
    let (name, rest) = line.strip_prefix('[')?.split_once(']')?;
    (!rest.trim_start().starts_with(|c| !"#;".contains(c))).then_some(name)
}

fn comment(line: &str) -> Option<&str> {
    line.trim().strip_prefix('#').map(str::trim_start)
}

impl RepoFile {
    fn read(path: String) -> Result<Self> {
        let stored = Text::read(&path)?;
        let lines = stored
            .as_ref()
            .map_or("", Text::as_str)
            .lines()
            .map(str::to_owned)
            .collect();
        Ok(Self {
            path,
            stored,
            lines,
        })
    }

    fn read_all() -> Result<Vec<Self>> {
        files_in(FOLDER, &[".repo"])?
            .into_iter()
            .map(Self::read)
            .collect()
    }

    fn holding(id: &str) -> Result<Option<Self>> {
        Ok(Self::read_all()?
            .into_iter()
            .find(|file| file.ids().any(|own| own == id)))
    }

    fn ids(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| heading(line))
    }

    /// The lines of a section, its heading included. Comments that lead up to the next are that one's.
    fn section(&self, id: &str) -> Range<usize> {
        let start = self
            .lines
            .iter()
            .position(|line| heading(line) == Some(id))
            .unwrap_or(self.lines.len());
        let body = self
            .lines
            .iter()
            .skip(start + 1)
            .take_while(|line| heading(line).is_none())
            .count();
        let end = (start + 1 + body).min(self.lines.len());
        let backwards = self.lines[start..end].iter().rev();
        let comments = backwards.take_while(|line| comment(line).is_some()).count();
        let leads_up = end < self.lines.len() && self.lines[end - comments - 1].trim().is_empty();
        start..if leads_up { end - comments } else { end }
    }

    /// Each option of a section, with its value and its lines. An indented line continues a value.
    fn options(&self, id: &str) -> Vec<(String, String, Range<usize>)> {
        let mut options = Vec::<(String, String, Range<usize>)>::new();
        for index in self.section(id).skip(1) {
            let line = &self.lines[index];
            match (options.last_mut(), line.split_once('=')) {
                _ if line.trim().is_empty() || line.trim().starts_with(['#', ';']) => {}
                (Some((_, value, lines)), _) if line.starts_with([' ', '\t']) => {
                    *value += &format!("\n{}", line.trim());
                    lines.end = index + 1;
                }
                (_, Some((name, value))) => options.push((
                    name.trim().to_lowercase(),
                    value.trim().to_owned(),
                    index..index + 1,
                )),
                (_, None) => {}
            }
        }
        options
    }

    fn comments(&self, id: &str) -> Vec<&str> {
        self.lines[self.section(id)]
            .iter()
            .filter_map(|line| comment(line))
            .collect()
    }

    fn describe(&self, id: &str) -> Map {
        let comments = Some(self.comments(id)).filter(|comments| !comments.is_empty());
        let options = self
            .options(id)
            .into_iter()
            .map(|(name, value, _)| (name, value.into()));
        options
            .chain(comments.map(|comments| ("comments".to_owned(), comments.into())))
            .collect()
    }

    /// Where a new option or comment goes: after the last option.
    fn end_of_options(&self, id: &str) -> usize {
        self.options(id)
            .last()
            .map_or(self.section(id).start + 1, |(.., lines)| lines.end)
    }

    /// Sets an option, or removes it if `value` is empty. A switch that means the same is left as it is spelt.
    fn set(&mut self, id: &str, name: &str, value: &Value) {
        let text = match value {
            Value::Null => String::new(),
            Value::Bool(on) => u8::from(*on).to_string(),
            Value::Array(items) => items
                .iter()
                .map(Value::to_text)
                .collect::<Vec<_>>()
                .join("\n"),
            other => other.to_text(),
        };
        let parts: Vec<_> = text
            .split(['\n', '\r'])
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .collect();
        let old = self.options(id).into_iter().rfind(|(own, ..)| own == name);
        if let Some((_, old, _)) = &old
            && (*old == parts.join("\n") && !parts.is_empty()
                || Switch::from_value(old.as_str().into()).is_ok_and(|on| *value == on.0))
        {
            return;
        }
        let end = self.end_of_options(id);
        let line = |(index, part)| {
            if index == 0 {
                format!("{name}={part}")
            } else {
                format!(" {part}")
            }
        };
        self.lines.splice(
            old.map_or(end..end, |(.., lines)| lines),
            parts.iter().enumerate().map(line),
        );
    }

    fn set_comments(&mut self, id: &str, comments: &[String]) {
        let lines = comments.iter().flat_map(|text| text.split(['\n', '\r']));
        let wanted: Vec<_> = lines
            .map(|line| line.trim_start_matches('#').trim())
            .filter(|line| !line.is_empty())
            .collect();
        if self.comments(id) != wanted {
            let section = self.section(id);
            self.lines
                .extract_if(section, |line| comment(line).is_some())
                .for_each(drop);
            let end = self.end_of_options(id);
            self.lines
                .splice(end..end, wanted.iter().map(|line| format!("# {line}")));
        }
    }

    fn edit(&self) -> Result<Edit> {
        Edit::write(
            &self.path,
            self.stored.as_ref(),
            &(self.lines.join("\n") + "\n"),
        )
    }
}

pub fn plan(id: &str, settings: &Settings) -> Result<Plan> {
    let is_word = |text: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
    };
    if let Some(wrong) = [id]
        .into_iter()
        .chain(settings.options().map(|(name, _)| name.as_str()))
        .find(|text| !is_word(text))
    {
        bail!("{wrong:?} cannot name a repository or an option: use letters, digits and -_.:");
    }
    if id.starts_with("copr:") || settings.options.contains_key("copr") {
        bail!("COPR is not supported by name: give the repository's baseurl and gpgkey");
    }
    let links: Vec<_> = LINKS
        .into_iter()
        .filter(|link| settings.options.get(*link).is_some_and(Value::is_true))
        .collect();
    if links.len() > 1 {
        bail!("One and only one of {} can be used", LINKS.join(", "));
    }

    let found = RepoFile::holding(id)?;
    let before = found.as_ref().map(|file| file.describe(id));
    let mut file = found.map_or_else(
        || {
            RepoFile::read(
                settings
                    .file
                    .clone()
                    .unwrap_or_else(|| format!("{FOLDER}/{id}.repo")),
            )
        },
        Ok,
    )?;
    let old_lines = file.lines.clone();
    if file.section(id).is_empty() {
        file.lines.extend([format!("[{id}]"), String::new()]);
    }
    for (name, value) in settings.options() {
        file.set(id, &name.to_lowercase(), value);
    }
    for other in LINKS
        .into_iter()
        .filter(|link| links.first().is_some_and(|chosen| chosen != link))
    {
        file.set(id, other, &Value::Null);
    }
    if let Some(name) = &settings.humanname {
        file.set(id, "name", &name.as_str().into());
    }
    // A repository that does not say is enabled.
    let is_silent = before
        .as_ref()
        .is_some_and(|before| !before.contains_key("enabled"));
    if let Some(enabled) = settings
        .is_enabled()?
        .filter(|&enabled| !(enabled && is_silent))
    {
        file.set(id, "enabled", &enabled.into());
    }
    if let Some(comments) = &settings.comments {
        file.set_comments(id, comments);
    }

    let after = file.describe(id);
    if !LINKS.iter().any(|link| after.contains_key(*link)) {
        bail!(
            "The repo needs one of {}, and none was given",
            LINKS.join(", ")
        );
    }
    Ok(Plan {
        before,
        after,
        edits: (file.lines != old_lines)
            .then(|| file.edit())
            .into_iter()
            .collect::<Result<_>>()?,
    })
}

pub fn removal(id: &str) -> Result<(Vec<Edit>, String)> {
    let Some(mut file) = RepoFile::holding(id)? else {
        return Ok(Default::default());
    };
    let section = file.section(id);
    file.lines.drain(section);
    Ok(if file.ids().next().is_some() {
        (
            vec![file.edit()?],
            format!("Repo {id} has been removed from {}", file.path),
        )
    } else {
        let words = format!("File {} containing repo {id} has been removed", file.path);
        (
            vec![Edit {
                path: file.path,
                bytes: None,
            }],
            words,
        )
    })
}

pub fn get(id: &str) -> Result<Option<Map>> {
    Ok(RepoFile::holding(id)?.map(|file| file.describe(id)))
}

pub fn list() -> Result<Map> {
    let mut repos = Map::new();
    for file in RepoFile::read_all()? {
        for id in file.ids() {
            let mut repo = file.describe(id);
            repo.insert("file".to_owned(), file.path.as_str().into());
            repos.insert(id.to_owned(), repo.into());
        }
    }
    Ok(repos)
}
