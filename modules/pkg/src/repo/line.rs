//! One source of apt's, and its one-line form in sources.list(5).

use std::collections::BTreeSet;
use std::fmt;

/// One type, URI and suite.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    pub disabled: bool,
    /// `deb` or `deb-src`.
    pub kind: String,
    /// What stands in brackets, such as `arch` and `signed-by`.
    pub options: Vec<(String, String)>,
    pub uri: String,
    pub suite: String,
    pub components: Vec<String>,
    /// What follows a `#`.
    pub comment: String,
}

impl Source {
    /// Reads a line. One that is commented out is a disabled source.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let (disabled, line) = line
            .strip_prefix('#')
            .map_or((false, line), |rest| (true, rest));
        let (line, comment) = line.split_once('#').unwrap_or((line, ""));
        let (kind, mut rest) = line.trim().split_once(char::is_whitespace)?;
        let mut options = Vec::new();
        if let Some(bracketed) = rest.trim_start().strip_prefix('[') {
            let inside;
            (inside, rest) = bracketed.split_once(']')?;
            for option in inside.split_whitespace() {
                let (name, value) = option.split_once('=')?;
                options.push((name.to_owned(), value.to_owned()));
            }
        }
        // Only a disc's label, as in `cdrom:[Debian 12]/`, has spaces.
        let rest = rest.trim_start();
        let label = if rest.starts_with("cdrom:[") {
            rest.find(']')?
        } else {
            0
        };
        let (uri, rest) = rest.split_at(label + rest[label..].find(char::is_whitespace)?);
        let mut words = rest.split_whitespace().map(str::to_owned);
        (matches!(kind, "deb" | "deb-src") && uri.contains(':')).then_some(Self {
            disabled,
            kind: kind.to_owned(),
            options,
            uri: uri.to_owned(),
            suite: words.next()?,
            components: words.collect(),
            comment: comment.to_owned(),
        })
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, value)| value.as_str())
    }

    /// Sets an option in its place, or removes it if `value` is empty.
    pub fn set_option(&mut self, name: &str, value: &str) {
        match self.options.iter_mut().find(|(own, _)| own == name) {
            Some((_, own)) => value.clone_into(own),
            None => self.options.push((name.to_owned(), value.to_owned())),
        }
        self.options.retain(|(_, value)| !value.is_empty());
    }

    pub fn architectures(&self) -> Vec<&str> {
        self.option("arch")
            .map_or_else(Vec::new, |list| list.split(',').collect())
    }

    /// Whether `wanted` speaks of this source: the same place, and a component in common if it has any.
    pub fn answers_to(&self, wanted: &Self) -> bool {
        (&self.kind, &self.suite) == (&wanted.kind, &wanted.suite)
            && self.uri.trim_end_matches('/') == wanted.uri.trim_end_matches('/')
            && (wanted.components.is_empty()
                || wanted
                    .components
                    .iter()
                    .any(|name| self.components.contains(name)))
    }

    /// Whether apt would make the same of both.
    pub fn means(&self, other: &Self) -> bool {
        fn sets(source: &Source) -> (BTreeSet<&String>, BTreeSet<(&String, &str)>) {
            let options = source
                .options
                .iter()
                .flat_map(|(name, list)| list.split(',').map(move |item| (name, item)));
            (source.components.iter().collect(), options.collect())
        }
        self.answers_to(other) && self.disabled == other.disabled && sets(self) == sets(other)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}{}",
            if self.disabled { "# " } else { "" },
            self.kind
        )?;
        if !self.options.is_empty() {
            let options: Vec<_> = self
                .options
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            write!(out, " [{}]", options.join(" "))?;
        }
        for word in [&self.uri, &self.suite].into_iter().chain(&self.components) {
            write!(out, " {word}")?;
        }
        if self.comment.is_empty() {
            Ok(())
        } else {
            write!(out, " #{}", self.comment)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_a_round_trip() {
        for line in [
            "deb http://a/debian bookworm main contrib",
            "# deb-src [arch=amd64,i386 signed-by=/k.gpg] https://a/ stable main # why",
            "deb [trusted=yes] file:/repo ./",
            "deb cdrom:[Debian 12 DVD]/ bookworm main",
        ] {
            assert_eq!(
                Source::parse(line)
                    .map(|source| source.to_string())
                    .as_deref(),
                Some(line)
            );
        }
    }

    #[test]
    fn other_lines_are_not_sources() {
        for line in [
            "",
            "# deb lines go here",
            "deb http://a",
            "deb [arch=i386 http://a b c",
            "rpm http://a b c",
        ] {
            assert_eq!(Source::parse(line), None, "{line}");
        }
    }
}
