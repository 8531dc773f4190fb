//! Telling a template's variables from misspelt arguments.

use std::collections::BTreeSet;

use saltern_sdk::{Content, Map, Outcome, Result};

/// The arguments that no parameter took, and that no template has been seen to use.
pub struct Unused<'a>(BTreeSet<&'a str>);

impl<'a> Unused<'a> {
    /// Starts with all of `rest`.
    pub fn new(rest: &'a Map) -> Self {
        Self(
            rest.keys()
                .map(String::as_str)
                .filter(|name| !name.starts_with("__"))
                .collect(),
        )
    }

    /// Whether there are any, so that a template is worth reading.
    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    /// Gives up: a template that cannot be seen may use any of them.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Forgets those that `template` may use.
    pub fn see(&mut self, template: &Content) {
        match self.any().then(|| template.to_bytes()) {
            Some(Ok(bytes)) => self.see_text(&String::from_utf8_lossy(&bytes)),
            // One that holds a private key cannot be read.
            _ => self.clear(),
        }
    }

    /// Likewise, for a template's text. One that pulls in others may use any.
    pub fn see_text(&mut self, template: &str) {
        let pulls_in = |tag: &str| {
            let keyword = tag.trim_start_matches(['-', '+']).trim_start();
            ["include", "import", "from", "extends"]
                .iter()
                .any(|word| keyword.starts_with(word))
        };
        if template.split("{%").skip(1).any(pulls_in) {
            self.clear();
        }
        for word in template.split(|c: char| !c.is_alphanumeric() && c != '_') {
            self.0.remove(word);
        }
    }

    /// Names the rest in the state's warnings, even if it failed: they may be why.
    pub fn report(self, function: &str, outcome: Result<Outcome>) -> Result<Outcome> {
        let outcome = match outcome {
            Err(saltern_sdk::Error::Failed(comment)) if self.any() => Outcome::failed(comment),
            outcome => outcome?,
        };
        let warning = |name| {
            format!(
                "'{name}' is not an argument of {function}, and no template uses it. It was ignored."
            )
        };
        Ok(self.0.into_iter().map(warning).fold(outcome, Outcome::warn))
    }
}
