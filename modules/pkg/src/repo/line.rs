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

    /// Its type, URI and suite.
    pub fn axes(&self) -> [&str; 3] {
        [&self.kind, &self.uri, &self.suite]
    }

    /// The same with `word` as one of its [`Self::axes`].
    pub fn with_axis(&self, axis: usize, word: &str) -> Self {
        let mut other = self.clone();
        word.clone_into([&mut other.kind, &mut other.uri, &mut other.suite][axis]);
        other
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

    /// Whether the option is a key that a deb822 paragraph writes out, which no line can hold.
    pub fn has_embedded(&self, name: &str) -> bool {
        self.option(name).is_some_and(|value| value.contains('\n'))
    }

    pub fn architectures(&self) -> Vec<&str> {
        let mut all = Vec::from_iter(
            self.option("arch")
                .into_iter()
                .flat_map(|list| list.split(',')),
        );
        all.sort_unstable();
        all
    }

    /// Whether both have one URI and suite, and so one `Release` file.
    pub fn shares_release(&self, other: &Self) -> bool {
        self.suite == other.suite
            && self.uri.trim_end_matches('/') == other.uri.trim_end_matches('/')
    }

    /// Whether apt uses this source, and reads one `Release` file for both.
    pub fn is_used_with(&self, other: &Self) -> bool {
        !self.disabled && self.shares_release(other)
    }

    /// Whether it answers to `other`, for the same architectures.
    pub fn is_like(&self, other: &Self) -> bool {
        self.answers_to(other) && self.architectures() == other.architectures()
    }

    /// The same, or `unwanted` names no architecture, and so means all.
    pub fn is_among(&self, unwanted: &Self) -> bool {
        self.is_like(unwanted) || unwanted.option("arch").is_none() && self.answers_to(unwanted)
    }

    /// This source with the components that `other` lacks, if there are any.
    pub fn without(&self, other: &Self) -> Option<Self> {
        let mut rest = self.clone();
        rest.components
            .retain(|name| !other.components.contains(name));
        (!rest.components.is_empty() && !other.components.is_empty()).then_some(rest)
    }

    /// Whether `wanted` speaks of this source: the same place, and a component in common if it has any.
    pub fn answers_to(&self, wanted: &Self) -> bool {
        self.kind == wanted.kind
            && self.shares_release(wanted)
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
        let options = self
            .options
            .iter()
            .filter(|(name, _)| !self.has_embedded(name));
        let options = Vec::from_iter(options.map(|(name, value)| format!("{name}={value}")));
        if !options.is_empty() {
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
