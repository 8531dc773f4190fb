//! Adding, replacing or deleting one line.

use saltern_sdk::choice;

use super::lines::{ending, room_for, split};

choice! {
    /// What to do with the line.
    pub enum Action {
        /// Add it beside the anchors unless it is there.
        Ensure = "ensure",
        /// Add it at a location or beside the anchors.
        Insert = "insert",
        /// Put it in place of the first matching line.
        Replace = "replace",
        /// Delete the first matching line and its copies.
        Delete = "delete",
    }
}

choice! {
    /// An end of the file.
    pub enum Location {
        /// Before the first line.
        Start = "start",
        /// After the last line.
        End = "end",
    }
}

/// Where a line that was added before would lie, from the place for a new one.
#[derive(Clone, Copy)]
enum Side {
    Above,
    Below,
}

/// An edit of one line. The patterns have become the numbers of the [`pieces`] that they match.
#[derive(Debug)]
pub struct LineEdit<'a> {
    /// What to do.
    pub action: Action,
    /// The line.
    pub content: &'a str,
    /// Where `Insert` puts it, whatever the anchors say.
    pub location: Option<Location>,
    /// Whether it takes its neighbour's indentation.
    pub indent: bool,
    /// The lines that `Replace` and `Delete` choose from.
    pub matched: Vec<usize>,
    /// The anchor that it goes before.
    pub before: Vec<usize>,
    /// The anchor that it goes after.
    pub after: Vec<usize>,
}

/// The lines of `text`, and an empty piece for what follows a final line end.
pub fn pieces(text: &str) -> Vec<&str> {
    split(text)
        .chain(text.ends_with('\n').then_some(""))
        .collect()
}

impl LineEdit<'_> {
    /// The edited text, or why the place for the line is unclear.
    pub fn apply(&self, text: &str) -> Result<String, String> {
        let lines = pieces(text);
        let first_match = self.matched.first().copied();
        Ok(match (self.action, first_match) {
            (Action::Delete | Action::Replace, None) => text.to_owned(),
            (Action::Delete, Some(at)) => {
                let mut kept = room_for(text);
                kept.extend(lines.iter().copied().filter(|line| *line != lines[at]));
                kept
            }
            (Action::Replace, Some(at)) => splice(&lines, at, 1, &self.indented_as(lines[at])),
            (Action::Insert, _) => self.insert(&lines)?,
            (Action::Ensure, _) => self.ensure(&lines)?,
        })
    }

    fn insert(&self, lines: &[&str]) -> Result<String, String> {
        match self.location {
            Some(Location::Start) if lines.is_empty() => return Ok(format!("{}\n", self.content)),
            Some(Location::Start) => return Ok(splice(lines, 0, 0, self.content.trim_end())),
            Some(Location::End) => {
                let line = lines
                    .last()
                    .map_or_else(|| self.content.to_owned(), |last| self.indented_as(last));
                return Ok(splice(lines, lines.len(), 0, &line));
            }
            None => {}
        }
        match (only(&self.after, "after")?, only(&self.before, "before")?) {
            (_, Some(before)) => Ok(self.add_once(lines, before, lines[before], Side::Above)),
            (Some(after), None) => Ok(self.add_once(lines, after + 1, lines[after], Side::Below)),
            (None, None) => Err("Neither before or after was found in file".into()),
        }
    }

    fn ensure(&self, lines: &[&str]) -> Result<String, String> {
        match (only(&self.after, "after")?, only(&self.before, "before")?) {
            (Some(after), Some(before)) => {
                let line = self.indented_as(lines[after]);
                match lines.get(after + 1..before) {
                    None => Err("The line that \"before\" matches does not follow the one that \"after\" matches.".into()),
                    Some(between @ ([] | [_])) => Ok(splice(lines, after + 1, between.len(), &line)),
                    Some(between) if between.iter().any(|other| other.trim() == line.trim()) => Ok(lines.concat()),
                    Some(_) => Err("Found more than one line between boundaries \"before\" and \"after\".".into()),
                }
            }
            (Some(after), None) => Ok(self.add_once(lines, after + 1, lines[after], Side::Below)),
            (None, Some(before)) => {
                let previous = before.checked_sub(1);
                Ok(self.add_once(lines, before, previous.map_or("", |at| lines[at]), Side::Above))
            }
            (None, None) => {
                Err("Wrong conditions? Unable to ensure line without knowing where to put it before and/or after.".into())
            }
        }
    }

    /// Adds the line at `at`, indented as `model`, unless it is already on that `side` of the place.
    /// The content may be several lines.
    fn add_once(&self, lines: &[&str], at: usize, model: &str, side: Side) -> String {
        let line = self.indented_as(model);
        let count = line.trim_end().lines().count().max(1);
        let beside = match side {
            Side::Above => &lines[at.saturating_sub(count)..at],
            Side::Below => &lines[at..lines.len().min(at + count)],
        };
        let is_there = beside.len() == count
            && [self.content, &line].iter().any(|text| {
                let own = text.lines().chain([""]).map(str::trim_end);
                beside
                    .iter()
                    .zip(own)
                    .all(|(other, own)| other.trim_end() == own)
            });
        if is_there {
            lines.concat()
        } else {
            splice(lines, at, 0, &line)
        }
    }

    fn indented_as(&self, model: &str) -> String {
        if !self.indent {
            return self.content.to_owned();
        }
        let width = model.len() - model.trim_start_matches([' ', '\t']).len();
        [&model[..width], self.content.trim_start()].concat()
    }
}

/// The one line that an anchor matched, if any.
fn only(matched: &[usize], anchor: &str) -> Result<Option<usize>, String> {
    match matched {
        [] | [_] => Ok(matched.first().copied()),
        _ => Err(format!(
            "Found more than expected occurrences in \"{anchor}\" expression"
        )),
    }
}

/// Joins `lines` with `line` in place of `count` of them at `at`, ending lines as their neighbours do.
fn splice(lines: &[&str], at: usize, count: usize, line: &str) -> String {
    let end = lines[..at]
        .iter()
        .rev()
        .chain(lines)
        .find_map(|line| ending(line))
        .unwrap_or("\n");
    let (head, tail) = (&lines[..at], &lines[at + count..]);
    let kept: usize = lines.iter().map(|line| line.len()).sum();
    let mut out = String::with_capacity(kept + line.len() + 2 * end.len());
    out.extend(head.iter().copied());
    if head.last().is_some_and(|last| ending(last).is_none()) {
        out.push_str(end);
    }
    if ending(line).is_some() || tail.is_empty() {
        out.push_str(line);
    } else {
        out.extend([line.trim_end(), end]);
    }
    out.extend(tail.iter().copied());
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(action: Action, content: &str) -> LineEdit<'_> {
        LineEdit {
            action,
            content,
            location: None,
            indent: true,
            matched: vec![],
            before: vec![],
            after: vec![],
        }
    }

    #[test]
    fn an_indented_line_is_ensured_once() {
        let edit = LineEdit {
            after: vec![0],
            ..edit(Action::Ensure, "b")
        };
        assert_eq!(edit.apply("  a\nc\n").unwrap(), "  a\n  b\nc\n");
        assert_eq!(edit.apply("  a\n  b\nc\n").unwrap(), "  a\n  b\nc\n");
    }

    #[test]
    fn between_two_anchors_one_line_is_replaced() {
        let between = |before| LineEdit {
            after: vec![0],
            before: vec![before],
            ..edit(Action::Ensure, "x")
        };
        assert_eq!(between(1).apply("a\nb\n").unwrap(), "a\nx\nb\n");
        assert_eq!(between(2).apply("a\nold\nb\n").unwrap(), "a\nx\nb\n");
        assert_eq!(between(3).apply("a\n1\nx\nb\n").unwrap(), "a\n1\nx\nb\n");
        assert!(between(3).apply("a\n1\n2\nb\n").is_err());
        assert!(between(0).apply("a\n").is_err());
    }

    #[test]
    fn an_ambiguous_anchor_is_refused() {
        let edit = LineEdit {
            before: vec![0, 1],
            ..edit(Action::Insert, "x")
        };
        assert!(edit.apply("a\na\n").unwrap_err().contains("\"before\""));
    }

    #[test]
    fn a_new_line_ends_as_its_neighbour() {
        let edit = LineEdit {
            matched: vec![2],
            ..edit(Action::Replace, "x")
        };
        assert_eq!(edit.apply("a\nb\r\nc\r\n").unwrap(), "a\nb\r\nx\r\n");
        assert_eq!(edit.apply("a\nb\nc").unwrap(), "a\nb\nx");
    }

    #[test]
    fn delete_takes_the_first_match_and_its_copies() {
        let edit = LineEdit {
            matched: vec![0, 1, 2],
            ..edit(Action::Delete, "")
        };
        assert_eq!(edit.apply("a1\na2\na1\n").unwrap(), "a2\n");
    }
}
