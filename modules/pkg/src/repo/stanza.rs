//! The deb822 form of apt's sources: a paragraph of fields for several types, URIs and suites.

use std::ops::Range;

use saltern_sdk::{Result, bail};

use super::line::Source;

/// The fields that multiply into sources.
const AXES: [&str; 3] = ["Types", "URIs", "Suites"];

/// The options that apt knows, by their one-line names and as fields. New fields come in this order.
const OPTIONS: [(&str, &str); 22] = [
    ("trusted", "Trusted"),
    ("signed-by", "Signed-By"),
    ("arch", "Architectures"),
    ("arch+", "Architectures-Add"),
    ("arch-", "Architectures-Remove"),
    ("lang", "Languages"),
    ("lang+", "Languages-Add"),
    ("lang-", "Languages-Remove"),
    ("target", "Targets"),
    ("target+", "Targets-Add"),
    ("target-", "Targets-Remove"),
    ("pdiffs", "PDiffs"),
    ("by-hash", "By-Hash"),
    ("allow-insecure", "Allow-Insecure"),
    ("allow-weak", "Allow-Weak"),
    ("allow-downgrade-to-insecure", "Allow-Downgrade-To-Insecure"),
    ("check-valid-until", "Check-Valid-Until"),
    ("valid-until-min", "Valid-Until-Min"),
    ("valid-until-max", "Valid-Until-Max"),
    ("check-date", "Check-Date"),
    ("date-max-future", "Date-Max-Future"),
    ("inrelease-path", "InRelease-Path"),
];

/// apt's words for false.
const NO: [&str; 6] = ["no", "false", "without", "off", "disable", "0"];

/// A paragraph, kept as its lines, so that an edit leaves the rest as it was written.
#[derive(Clone, Debug, Default)]
pub struct Stanza {
    pub lines: Vec<String>,
}

impl Stanza {
    /// The lines of a field, with those that continue it. Comments may stand between them.
    fn span(&self, field: &str) -> Option<Range<usize>> {
        let named = |line: &String| {
            line.split_once(':')
                .is_some_and(|(name, _)| name.trim_end().eq_ignore_ascii_case(field))
        };
        let start = self.lines.iter().rposition(named)?;
        let after = &self.lines[start + 1..];
        let after = &after[..after
            .iter()
            .take_while(|line| line.starts_with([' ', '\t', '#']))
            .count()];
        let more = after.iter().rposition(|line| !line.starts_with('#'));
        Some(start..start + 1 + more.map_or(0, |last| last + 1))
    }

    /// What follows a field's colon.
    fn text(&self, field: &str) -> String {
        let lines = self.lines[self.span(field).unwrap_or_default()].iter();
        let text = Vec::from_iter(lines.filter(|line| !line.starts_with('#')).cloned()).join("\n");
        text.split_once(':')
            .map_or("", |(_, value)| value)
            .to_owned()
    }

    fn words(&self, field: &str) -> Vec<String> {
        self.text(field)
            .split_whitespace()
            .map(str::to_owned)
            .collect()
    }

    /// Sets a field in its place, or removes it if there are no words.
    fn set(&mut self, field: &str, words: &[String]) {
        if self.words(field) != words {
            self.put(
                field,
                (!words.is_empty()).then(|| format!(" {}", words.join(" "))),
            );
        }
    }

    fn put(&mut self, field: &str, text: Option<String>) {
        let span = self
            .span(field)
            .unwrap_or(self.lines.len()..self.lines.len());
        let text = text.map(|text| format!("{field}:{text}"));
        self.lines.splice(
            span,
            text.iter().flat_map(|text| text.lines()).map(str::to_owned),
        );
    }

    /// An option as a line has it. A key that is written out stays as it is.
    fn option(&self, field: &str) -> Option<String> {
        let text = self.text(field);
        let value = match text.contains("-----BEGIN") {
            true => text,
            false => self.words(field).join(","),
        };
        Some(value).filter(|value| !value.is_empty())
    }

    /// The index of a line that keeps apt from reading the paragraph, if there is one.
    pub fn fault(&self) -> Option<usize> {
        let is_field = |line: &String| !line.starts_with([' ', '\t', '#']);
        let mut lines = self.lines.iter();
        let broken = lines
            .clone()
            .position(|line| is_field(line) && !line.contains(':'));
        broken.or(lines
            .position(is_field)
            .filter(|_| self.sources().is_empty()))
    }

    /// One paragraph for both, if they differ only in their types, their URIs or their suites.
    pub fn joined(&self, other: &Self) -> Option<Self> {
        AXES.into_iter().find_map(|axis| {
            let mut words = self.words(axis);
            words.extend(
                other
                    .words(axis)
                    .into_iter()
                    .filter(|word| !self.words(axis).contains(word)),
            );
            if axis == "Types" {
                words.sort();
            }
            let [mut one, mut other] = [self.clone(), other.clone()];
            one.set(axis, &words);
            other.set(axis, &words);
            (one.lines == other.lines).then_some(one)
        })
    }

    /// Every source that it stands for.
    pub fn sources(&self) -> Vec<Source> {
        let common = Source {
            disabled: self
                .words("Enabled")
                .first()
                .is_some_and(|word| NO.contains(&word.to_lowercase().as_str())),
            options: (OPTIONS.iter())
                .filter_map(|(name, field)| Some(((*name).to_owned(), self.option(field)?)))
                .collect(),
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
    pub fn become_only(&mut self, source: &Source) -> Result<()> {
        let is_known = |name: &str| OPTIONS.iter().any(|(known, _)| *known == name);
        if let Some((name, _)) = source.options.iter().find(|(name, _)| !is_known(name)) {
            bail!("apt has no field for the option '{name}' in a .sources file");
        }
        for (axis, word) in AXES
            .into_iter()
            .zip([&source.kind, &source.uri, &source.suite])
        {
            self.set(axis, std::slice::from_ref(word));
        }
        self.set("Components", &source.components);
        for (name, field) in OPTIONS {
            let value = source.option(name);
            if self.option(field).as_deref() != value {
                let text = |value: &str| match source.has_embedded(name) {
                    true => value.to_owned(),
                    false => format!(" {}", value.replace(',', " ")),
                };
                self.put(field, value.map(text));
            }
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
        Ok(())
    }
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
