//! The values that a job holds secret, and how far each reaches.
//!
//! Two things decide that: the evidence that a value is secret, and how ordinary the value is. A
//! password of `postgres` is a secret in `password = postgres`, and not in `chown postgres`.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;

use percent_encoding::percent_decode;

use crate::names::{self, Name};
use crate::search::{Reach, Search};
use crate::shapes::{self, is_address, is_everyday, is_setting, is_telling, is_word};
use crate::{Span, assignments, keys, urls};

/// Why a value is thought to be secret, from the weakest reason up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Evidence {
    /// There is none, though a secret may stand inside it.
    None,
    /// Its name has a word such as `key`, and goes on to say something else.
    Faint,
    /// It is under a name that may mean a credential.
    Possible,
    /// It is near a credential, or its name has that of one in it.
    Probable,
    /// It was encrypted, or is in a branch of secrets.
    Likely,
    /// Its own key names a credential.
    Named,
    /// The policy lists its own key.
    Listed,
}

#[derive(Default)]
pub(crate) struct Known {
    secrets: HashMap<Box<[u8]>, Reach>,
    /// The keys that the policy lists. In a file they name a credential too.
    listed_names: HashSet<String>,
    /// The words that the pillar uses in the open, such as the name of a user or a database.
    open_words: HashSet<String>,
    /// Built when it is first needed after a change.
    search: OnceLock<Search>,
}

impl Known {
    /// Adds what is secret in `value`, and says whether anything is.
    pub(crate) fn add(&mut self, value: &[u8], evidence: Evidence) -> bool {
        let Ok(text) = str::from_utf8(value) else {
            let is_secret = evidence >= Evidence::Likely && value.len() >= 8;
            return is_secret && self.insert(value, Reach::Anywhere);
        };
        let text = text.trim();
        let mut found = false;
        for key in keys::armoured(text.as_bytes()) {
            found |= self.insert(text.as_bytes()[key].trim_ascii(), Reach::Anywhere);
        }
        // The lines of a key are not secrets each: its public half has some of the same.
        let lines: Vec<_> = keys::outside_armour(text).collect();
        for line in &lines {
            found |= self.add_parts(line, evidence, lines.len() > 1);
        }
        let reach = match lines[..] {
            [] => None,
            [line] if line == text => reach(text, evidence),
            _ if lines.iter().all(|line| is_setting(line)) => None,
            _ => (evidence >= Evidence::Likely && text.len() >= 16).then_some(Reach::Anywhere),
        };
        reach.is_some_and(|reach| self.insert(text.as_bytes(), reach)) || found
    }

    /// Adds the credentials inside a line. The rest of it may be in any file, as `#!/bin/sh` is.
    fn add_parts(&mut self, line: &str, evidence: Evidence, is_one_of_many: bool) -> bool {
        let is_sealed = evidence >= Evidence::Likely;
        let mut parts = Vec::new();
        for span in urls::secrets(line.as_bytes()) {
            let decoded = percent_decode(&line.as_bytes()[span.clone()]).decode_utf8_lossy();
            parts.push((decoded.into_owned(), Evidence::Named));
            parts.push((line[span].to_owned(), Evidence::Named));
        }
        for (name, span) in assignments::in_line(line.as_bytes()) {
            // Prose has colons, and no equals signs.
            let is_set = line.as_bytes()[..span.start]
                .iter()
                .rev()
                .take(2)
                .any(|&it| it == b'=');
            let counts =
                |value: &&str| is_sealed || is_telling(value) || is_set && value.len() >= 8;
            let Some(value) = line.get(span).filter(counts) else {
                continue;
            };
            match names::judge(name) {
                Name::Credential => parts.push((value.to_owned(), Evidence::Named)),
                Name::Qualified | Name::Doubtful if is_sealed => {
                    parts.push((value.to_owned(), Evidence::Possible))
                }
                _ => {}
            }
        }
        if is_sealed && !shapes::is_public_key(line) {
            let tokens = line.split(|c: char| c.is_whitespace() || "=:,;'\"".contains(c));
            let random = tokens.filter(|token| shapes::is_random(token));
            parts.extend(random.map(|token| (token.to_owned(), Evidence::Possible)));
            // A list of passwords, or of `user:password`.
            if is_one_of_many && is_telling(line) && !line.contains('=') {
                parts.push((line.to_owned(), Evidence::Possible));
            }
        }
        let mut found = false;
        for (part, evidence) in parts {
            found |=
                reach(&part, evidence).is_some_and(|reach| self.insert(part.as_bytes(), reach));
        }
        found
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&[u8], Reach)> {
        (self.secrets.iter()).map(|(secret, reach)| (&**secret, *reach))
    }

    pub(crate) fn insert(&mut self, secret: &[u8], reach: Reach) -> bool {
        if self.secrets.get(secret).is_none_or(|&known| known < reach) {
            self.secrets.insert(secret.into(), reach);
            self.search.take();
        }
        true
    }

    /// Notes that the policy lists a key of this name.
    pub(crate) fn add_listed_name(&mut self, name: &str) {
        self.listed_names.insert(name.to_lowercase());
    }

    /// Notes a text that is no secret, though a password may be the same.
    pub(crate) fn add_open_word(&mut self, text: &str) {
        if text.len() >= 8 && is_word(text) && self.open_words.insert(text.to_owned()) {
            self.search.take();
        }
    }

    /// Whether `value` is one of the secrets, whatever its reach.
    pub(crate) fn contains(&self, value: &[u8]) -> bool {
        value.len() > 3 && self.secrets.contains_key(value)
    }

    pub(crate) fn fingerprint(&self) -> u32 {
        let hash = |secret| BuildHasherDefault::<DefaultHasher>::default().hash_one(secret) as u32;
        self.secrets.keys().map(hash).fold(0, u32::wrapping_add)
    }

    /// Whether it has each secret of `other`.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        other
            .secrets
            .keys()
            .all(|secret| self.secrets.contains_key(secret))
    }

    /// Whether what follows `name` in a file or a result is a credential.
    pub(crate) fn names_credential(&self, name: &str) -> bool {
        matches!(names::judge(name), Name::Credential | Name::Credentials)
            || self
                .listed_names
                .contains(&name.trim_start_matches('-').to_lowercase())
    }

    /// See [`Secrets::overlap`](crate::Secrets::overlap).
    pub(crate) fn overlap(&self) -> usize {
        match self.secrets.is_empty() {
            true => 0,
            // Indented and escaped, a secret takes more room than it does stripped.
            false => 4 * self.search().longest() + assignments::LOOKBEHIND,
        }
    }

    /// Where the secrets are in `text`. The places may overlap.
    pub(crate) fn find(&self, text: &[u8]) -> Vec<Span> {
        if self.secrets.is_empty() {
            return Vec::new();
        }
        let counts = |(span, reach): &(Span, Reach)| match reach {
            Reach::Anywhere => true,
            Reach::AsWord => stands_alone(text, span),
            Reach::AsCredential => stands_alone(text, span) && self.is_credential(text, span),
        };
        let found = self.search().find(text).into_iter();
        found.filter(counts).map(|(span, _)| span).collect()
    }

    fn is_credential(&self, text: &[u8], span: &Span) -> bool {
        if assignments::is_commented(text, span.start) {
            return false;
        }
        let before = &text[span.start.saturating_sub(assignments::LOOKBEHIND)..span.start];
        let in_url = before.ends_with(b":")
            && text[span.end..].starts_with(b"@")
            && memchr::memmem::find(before, b"://").is_some();
        let is_path = text[span.end..].starts_with(b"/");
        let name = assignments::name_before(text, span.start);
        // SQL says `IDENTIFIED BY`.
        in_url || (!is_path && name.is_some_and(|name| name == "BY" || self.names_credential(name)))
    }

    fn search(&self) -> &Search {
        self.search.get_or_init(|| {
            Search::new(self.secrets.iter().map(|(secret, &reach)| {
                let is_open = str::from_utf8(secret).is_ok_and(|it| self.open_words.contains(it));
                (&**secret, if is_open { Reach::AsCredential } else { reach })
            }))
        })
    }
}

/// How far one line reaches, or `None` if it is no secret.
fn reach(text: &str, evidence: Evidence) -> Option<Reach> {
    let is_open = match evidence {
        Evidence::None => true,
        Evidence::Listed => text.is_empty(),
        Evidence::Faint if !shapes::is_random(text) => true,
        // A webhook's address is all the credential that it has.
        _ if shapes::is_url(text) => evidence < Evidence::Likely || !shapes::is_random(text),
        Evidence::Named => text.len() < 3 || is_setting(text),
        Evidence::Faint | Evidence::Possible | Evidence::Probable | Evidence::Likely => {
            text.len() < 4 || is_setting(text) || is_address(text)
        }
    };
    let shortest = if evidence >= Evidence::Named && !is_word(text) {
        6
    } else {
        8
    };
    let is_ordinary = text.len() < shortest
        || is_everyday(text)
        || (evidence == Evidence::Possible && !is_telling(text))
        || (evidence == Evidence::Probable && !is_telling(text) && !shapes::is_chosen(text));
    match () {
        () if is_open => None,
        () if is_ordinary => Some(Reach::AsCredential),
        () if is_word(text) || text.len() < 8 => Some(Reach::AsWord),
        () => Some(Reach::Anywhere),
    }
}

/// Whether no letter or digit touches it, but for those of a flag or an escape: `-pword`, `\nword`.
fn stands_alone(text: &[u8], span: &Span) -> bool {
    let starts = match text[..span.start] {
        [.., b'-' | b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    };
    starts && !text.get(span.end).is_some_and(u8::is_ascii_alphanumeric)
}
