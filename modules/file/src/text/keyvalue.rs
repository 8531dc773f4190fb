//! Setting keys in a file of `key=value` lines.

use std::borrow::Cow;
use std::collections::HashMap;

use super::lines::{self, chomp, ending, split};

/// A key and the value that it should have.
#[derive(Debug)]
pub struct Setting {
    /// The key.
    pub key: String,
    /// The value, as text.
    pub value: String,
    /// The Python type of a value that was not a string. The summary names it, since YAML's `yes` is written as `True`.
    pub converted_from: Option<&'static str>,
}

/// What to do with a key that the file lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum IfAbsent {
    /// Nothing.
    #[default]
    Skip,
    /// Add it at the end.
    Append,
    /// Add it at the start.
    Prepend,
}

/// An edit of `key=value` lines.
#[derive(Debug, Default)]
pub struct KeyValues<'a> {
    /// The keys to set.
    pub settings: &'a [Setting],
    /// What stands between a key and its value.
    pub separator: &'a str,
    /// How many lines of each key stay. `None` keeps them all.
    pub count: Option<usize>,
    /// The characters that may be stripped from before a key. Indentation always stays.
    pub uncomment: Option<&'a str>,
    /// Whether keys match in any case.
    pub key_ignore_case: bool,
    /// Whether values match in any case.
    pub value_ignore_case: bool,
    /// Whether lines that start with none of the keys are deleted.
    pub prune: bool,
    /// What to do with a key that the file lacks.
    pub if_absent: IfAbsent,
}

/// The outcome of [`KeyValues::apply`].
#[derive(Debug, Default)]
pub struct Edited {
    /// The new text.
    pub text: String,
    /// The old and new lines, after `-` and `+`.
    pub summary: Vec<String>,
    /// How many lines were set, added, or dropped as surplus.
    pub changed: usize,
    /// How many lines were pruned.
    pub pruned: usize,
}

/// A line that sets one of the keys.
struct Assignment<'a> {
    /// Which setting it is about.
    at: usize,
    indent: &'a str,
    is_commented: bool,
    /// The key and the separator, with the blanks that the line has around that.
    lead: &'a str,
    value: &'a str,
}

const BLANKS: [char; 2] = [' ', '\t'];

impl KeyValues<'_> {
    /// Sets the keys in `text`.
    pub fn apply(&self, text: &str) -> Edited {
        let keys: Vec<_> = self
            .settings
            .iter()
            .map(|setting| fold(setting.key.trim_matches(BLANKS), self.key_ignore_case))
            .collect();
        let index: HashMap<&str, usize> = keys.iter().map(|key| &**key).zip(0..).collect();
        let longest = keys.iter().map(|key| key.len()).max().unwrap_or(0);
        let read = |line| match &keys[..] {
            // Most edits have one key, and most lines have another.
            [key] if !self.key_ignore_case && !self.bare(line).starts_with(&**key) => None,
            _ => self.read(line, &index, longest),
        };
        let mut is_flush_left = vec![false; keys.len()];
        for found in split(text).filter_map(read) {
            is_flush_left[found.at] |= found.indent.is_empty() && !found.is_commented;
        }
        let mut seen = vec![0; keys.len()];
        let mut edited = Edited {
            text: lines::room_for(text),
            ..Edited::default()
        };

        for line in split(text) {
            let Some(found) = read(line) else {
                let has_key = || {
                    let folded = fold(self.bare(line), self.key_ignore_case);
                    keys.iter().any(|key| folded.starts_with(&**key))
                };
                if self.prune && !has_key() {
                    edited.summary.push(format!("- {}\n", chomp(line)));
                    edited.pruned += 1;
                } else {
                    edited.text.push_str(line);
                }
                continue;
            };

            let setting = &self.settings[found.at];
            let surplus = self.count.is_some_and(|count| seen[found.at] >= count);
            let right = fold(found.value.trim(), self.value_ignore_case)
                == fold(setting.value.trim(), self.value_ignore_case);
            // An indented line may be in a block of its own, such as sshd's `Match`.
            let is_in_block = !found.indent.is_empty()
                && self.count.is_some()
                && (surplus || is_flush_left[found.at]);
            // A commented line is brought back only to make up a count.
            let stays = is_in_block || found.is_commented && (surplus || self.count.is_none());
            seen[found.at] += usize::from(!stays && !surplus);
            if stays || (right && !found.is_commented && !surplus) {
                edited.text.push_str(line);
                continue;
            }
            edited.changed += 1;
            edited.summary.push(format!("- {}\n", chomp(line)));
            if !surplus {
                let needs_blank = self.separator.ends_with(BLANKS) && !found.lead.ends_with(BLANKS);
                let blank = if needs_blank && found.value.is_empty() {
                    " "
                } else {
                    ""
                };
                let new = [found.indent, found.lead, blank, &setting.value].concat();
                edited.text.extend([&new, ending(line).unwrap_or("\n")]);
                edited.summary.push(match setting.converted_from {
                    Some(kind) => format!("+ {} (from {kind} type)\n", new.trim_end()),
                    None => format!("+ {new}\n"),
                });
            }
        }
        self.add_absent(&seen, &mut edited);
        edited
    }

    /// `line` from where a key would start.
    fn bare<'a>(&self, line: &'a str) -> &'a str {
        let marks = self.uncomment.unwrap_or_default();
        let line = chomp(line).trim_start_matches(BLANKS);
        line.trim_start_matches(|c| marks.contains(c))
    }

    /// Any blanks may stand around the separator, and a blank one is any run of them.
    fn read<'a>(
        &self,
        line: &'a str,
        index: &HashMap<&str, usize>,
        longest: usize,
    ) -> Option<Assignment<'a>> {
        let (line, bare) = (chomp(line), self.bare(line));
        let indent = &line[..line.len() - line.trim_start_matches(BLANKS).len()];
        let separator = self.separator.trim_matches(BLANKS);
        let mut key_ends = (1..=bare.len().min(longest))
            .rev()
            .filter(|&end| bare.is_char_boundary(end));
        key_ends.find_map(|end| {
            let (key, rest) = bare.split_at(end);
            let value = rest.trim_start_matches(BLANKS).strip_prefix(separator);
            let value = value
                .filter(|value| value.len() < rest.len())?
                .trim_start_matches(BLANKS);
            Some(Assignment {
                at: *index.get(&*fold(key, self.key_ignore_case))?,
                indent,
                is_commented: indent.len() + bare.len() < line.len(),
                lead: &bare[..bare.len() - value.len()],
                value,
            })
        })
    }

    fn add_absent(&self, seen: &[usize], edited: &mut Edited) {
        let absent = self
            .settings
            .iter()
            .zip(seen)
            .filter(|(_, seen)| **seen < self.count.unwrap_or(1));
        let mut new: Vec<String> = absent
            .map(|(it, _)| [&it.key, self.separator, &it.value].concat())
            .collect();
        if new.is_empty() || self.if_absent == IfAbsent::Skip {
            return;
        }
        edited.changed += new.len();
        let added = |line: &String| format!("+ {line}\n");
        if self.if_absent == IfAbsent::Append {
            edited.text = lines::append(&edited.text, &new);
            edited.summary.push("- <EOF>\n".into());
            edited
                .summary
                .extend(new.iter().map(added).chain(["+ <EOF>\n".into()]));
        } else {
            // Each key goes to the very top in turn, as in Salt.
            new.reverse();
            edited.text = lines::prepend(&edited.text, &new);
            edited.summary.splice(
                0..0,
                ["  <SOF>\n".into()]
                    .into_iter()
                    .chain(new.iter().map(added)),
            );
        }
    }
}

fn fold(text: &str, ignore_case: bool) -> Cow<'_, str> {
    if ignore_case {
        text.to_lowercase().into()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port() -> [Setting; 1] {
        [Setting {
            key: "Port".into(),
            value: "22".into(),
            converted_from: None,
        }]
    }

    fn edit(settings: &[Setting]) -> KeyValues<'_> {
        KeyValues {
            settings,
            separator: " ",
            count: Some(1),
            ..KeyValues::default()
        }
    }

    #[test]
    fn the_first_line_is_set_and_the_surplus_goes() {
        let edited = edit(&port()).apply("Port 1\r\nx\nPort 22\n");
        assert_eq!(
            (edited.text.as_str(), edited.changed),
            ("Port 22\r\nx\n", 2)
        );
    }

    #[test]
    fn only_the_value_changes() {
        for (separator, old, new) in [
            (" ", "Port\t\t1\n", "Port\t\t22\n"),
            ("=", "Port = 1\nPorts = 1\n", "Port = 22\nPorts = 1\n"),
            (" = ", "Port=1\n", "Port=22\n"),
            (": ", "  Port:\n", "  Port: 22\n"),
            (
                " ",
                "Match a\n Port 1\nPort 2\n",
                "Match a\n Port 1\nPort 22\n",
            ),
        ] {
            let settings = port();
            let edit = KeyValues {
                separator,
                ..edit(&settings)
            };
            assert_eq!(edit.apply(old).text, new);
            assert_eq!(edit.apply(new).changed, 0);
        }
    }

    #[test]
    fn one_commented_line_comes_back() {
        let settings = port();
        let edit = KeyValues {
            uncomment: Some("# "),
            key_ignore_case: true,
            ..edit(&settings)
        };
        let once = edit.apply("# port 1\n#Port 2\n").text;
        assert_eq!(once, "port 22\n#Port 2\n");
        assert_eq!(edit.apply(&once).changed, 0);
    }

    #[test]
    fn an_appended_key_never_joins_the_last_line() {
        let settings = port();
        let edit = KeyValues {
            if_absent: IfAbsent::Append,
            count: None,
            ..edit(&settings)
        };
        assert_eq!(edit.apply("x").text, "x\nPort 22\n");
        assert_eq!(edit.apply("x\nPort 22\n").changed, 0);
    }
}
