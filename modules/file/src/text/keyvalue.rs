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
    /// The characters that may be stripped from before a key. `None` is white space.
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

impl KeyValues<'_> {
    /// Sets the keys in `text`.
    pub fn apply(&self, text: &str) -> Edited {
        let keys: Vec<_> = self
            .settings
            .iter()
            .map(|setting| fold(&setting.key, self.key_ignore_case))
            .collect();
        let index: HashMap<&str, usize> = keys.iter().map(|key| &**key).zip(0..).collect();
        let mut seen = vec![0; keys.len()];
        let mut edited = Edited {
            text: lines::room_for(text),
            ..Edited::default()
        };

        for line in split(text) {
            let bare = match self.uncomment {
                Some(marks) => line.trim_start_matches(|c| marks.contains(c)),
                None => line.trim_start(),
            };
            let found = bare.split_once(self.separator).and_then(|(key, value)| {
                index
                    .get(&*fold(key, self.key_ignore_case))
                    .map(|&at| (at, key, value))
            });
            let Some((at, key, value)) = found else {
                let folded = fold(bare, self.key_ignore_case);
                if self.prune && !keys.iter().any(|key| folded.starts_with(&**key)) {
                    edited.summary.push(format!("- {}\n", chomp(line)));
                    edited.pruned += 1;
                } else {
                    edited.text.push_str(line);
                }
                continue;
            };

            let setting = &self.settings[at];
            let commented = bare.len() < line.len();
            let surplus = self.count.is_some_and(|count| seen[at] >= count);
            let right = fold(value.trim(), self.value_ignore_case)
                == fold(setting.value.trim(), self.value_ignore_case);
            // A commented line is brought back only to make up a count.
            let stays_commented = commented && (surplus || self.count.is_none());
            seen[at] += usize::from(!stays_commented && !surplus);
            if stays_commented || (right && !commented && !surplus) {
                edited.text.push_str(line);
                continue;
            }
            edited.changed += 1;
            edited.summary.push(format!("- {}\n", chomp(line)));
            if !surplus {
                let new = [key, self.separator, &setting.value].concat();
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
