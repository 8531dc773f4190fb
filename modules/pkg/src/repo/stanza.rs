//! The deb822 form of apt's sources: a paragraph of fields for several types, URIs and suites.

use std::ops::Range;

use super::line::Source;

/// The fields that multiply into sources.
const AXES: [&str; 3] = ["Types", "URIs", "Suites"];

/// The options whose one-line name is not their field's name in lower case.
const RENAMED: [(&str, &str); 3] = [
    ("arch", "Architectures"),
    ("lang", "Languages"),
    ("target", "Targets"),
];

/// A paragraph, kept as its lines, so that an edit leaves the rest as it was written.
#[derive(Clone, Debug, Default)]
pub struct Stanza {
    pub lines: Vec<String>,
}

impl Stanza {
    /// The lines of a field, with those that continue it.
    fn span(&self, field: &str) -> Option<Range<usize>> {
        let named = |line: &String| {
            line.split_once(':')
                .is_some_and(|(name, _)| name.eq_ignore_ascii_case(field))
        };
        let start = self.lines.iter().position(named)?;
        let more = self.lines[start + 1..]
            .iter()
            .take_while(|line| line.starts_with([' ', '\t']))
            .count();
        Some(start..start + 1 + more)
    }

    fn words(&self, field: &str) -> Vec<String> {
        let text = self
            .span(field)
            .map(|span| self.lines[span].join(" "))
            .unwrap_or_default();
        text.split_once(':')
            .map_or("", |(_, value)| value)
            .split_whitespace()
            .map(str::to_owned)
            .collect()
    }

    /// Sets a field in its place, or removes it if there are no words.
    fn set(&mut self, field: &str, words: &[String]) {
        if self.words(field) != words {
            let span = self
                .span(field)
                .unwrap_or(self.lines.len()..self.lines.len());
            self.lines.splice(
                span,
                (!words.is_empty()).then(|| format!("{field}: {}", words.join(" "))),
            );
        }
    }

    /// Its options, by their one-line names. A key that is written out in `Signed-By` has no such form.
    fn options(&self) -> Vec<(String, String)> {
        let fields = self
            .lines
            .iter()
            .filter(|line| !line.starts_with([' ', '\t', '#']))
            .filter_map(|line| line.split_once(':'));
        let is_option = |field: &str| {
            let mut others = AXES.iter().chain(&["Components", "Enabled"]);
            !field.starts_with("X-") && !others.any(|other| other.eq_ignore_ascii_case(field))
        };
        let option = |field: &str| {
            let renamed = RENAMED
                .iter()
                .find(|(_, own)| own.eq_ignore_ascii_case(field));
            (
                renamed.map_or_else(|| field.to_lowercase(), |(name, _)| (*name).to_owned()),
                self.words(field).join(","),
            )
        };
        let options = fields
            .filter(|(field, _)| is_option(field))
            .map(|(field, _)| option(field));
        options
            .filter(|(_, value)| !value.is_empty() && !value.starts_with("-----BEGIN"))
            .collect()
    }

    /// Every source that it stands for.
    pub fn sources(&self) -> Vec<Source> {
        let common = Source {
            disabled: self
                .words("Enabled")
                .first()
                .is_some_and(|word| matches!(word.to_lowercase().as_str(), "no" | "false" | "0")),
            options: self.options(),
            components: self.words("Components"),
            ..Source::default()
        };
        let [kinds, uris, suites] = AXES.map(|axis| self.words(axis));
        let mut sources = Vec::new();
        for kind in &kinds {
            for uri in &uris {
                let at = |suite: &String| Source {
                    kind: kind.clone(),
                    uri: uri.clone(),
                    suite: suite.clone(),
                    ..common.clone()
                };
                sources.extend(suites.iter().map(at));
            }
        }
        sources
    }

    /// Paragraphs that stand for all of its sources but `source`.
    pub fn without(&self, source: &Source) -> Vec<Self> {
        let mut narrowed = self.clone();
        let mut rest = Vec::new();
        for (axis, own) in AXES
            .into_iter()
            .zip([&source.kind, &source.uri, &source.suite])
        {
            let others: Vec<_> = narrowed
                .words(axis)
                .into_iter()
                .filter(|word| word != own)
                .collect();
            if !others.is_empty() {
                let mut stanza = narrowed.clone();
                stanza.set(axis, &others);
                rest.push(stanza);
            }
            narrowed.set(axis, std::slice::from_ref(own));
        }
        rest
    }

    /// Makes it stand for `source` alone.
    pub fn become_only(&mut self, source: &Source) {
        for (axis, word) in AXES
            .into_iter()
            .zip([&source.kind, &source.uri, &source.suite])
        {
            self.set(axis, std::slice::from_ref(word));
        }
        self.set("Components", &source.components);
        let mut options = [self.options(), source.options.clone()].concat();
        // New fields come in the order in which Salt writes them.
        options.sort_by_key(|(name, _)| {
            ["trusted", "signed-by"]
                .iter()
                .position(|first| first == name)
                .unwrap_or(usize::MAX)
        });
        for (name, _) in &options {
            let words = source
                .option(name)
                .into_iter()
                .flat_map(|list| list.split(','))
                .map(str::to_owned);
            self.set(&field_name(name), &words.collect::<Vec<_>>());
        }
        if source.disabled || self.span("Enabled").is_some() {
            self.set(
                "Enabled",
                &[if source.disabled { "no" } else { "yes" }.to_owned()],
            );
        }
        let comment = format!("# {}", source.comment.trim());
        if !source.comment.is_empty() && !self.lines.contains(&comment) {
            self.lines.insert(0, comment);
        }
    }
}

/// `Signed-By` for `signed-by`.
fn field_name(option: &str) -> String {
    if let Some((_, field)) = RENAMED.iter().find(|(name, _)| *name == option) {
        return (*field).to_owned();
    }
    let after = std::iter::once('-').chain(option.chars());
    option
        .chars()
        .zip(after)
        .map(|(own, before)| {
            if before == '-' {
                own.to_ascii_uppercase()
            } else {
                own
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_one_source_out_keeps_all_the_others() {
        let text = "# Ours\nTypes: deb deb-src\nURIs: http://a\n http://b\nSuites: x y\nComponents: main\nSigned-By: /k.gpg";
        let stanza = Stanza {
            lines: text.lines().map(str::to_owned).collect(),
        };
        let all: Vec<_> = stanza.sources().iter().map(Source::to_string).collect();
        assert_eq!(
            (all.len(), all[0].as_str()),
            (8, "deb [signed-by=/k.gpg] http://a x main")
        );
        for source in stanza.sources() {
            let mut left: Vec<_> = stanza
                .without(&source)
                .iter()
                .flat_map(Stanza::sources)
                .map(|s| s.to_string())
                .collect();
            left.push(source.to_string());
            assert!(
                left.len() == all.len() && all.iter().all(|line| left.contains(line)),
                "{source}"
            );
        }
    }
}
