//! tar's `--transform`: sed's `s` commands, which rename members.

use saltern_sdk::regex::{Options, Regex};
use saltern_sdk::{Result, bail, path};

/// One `s` command, in the words of Python's `re`.
#[derive(Debug, PartialEq)]
pub struct Transform {
    pattern: String,
    template: String,
    flags: String,
}

impl Transform {
    /// Reads commands that `;` parts.
    pub fn parse(text: &str) -> Result<Vec<Self>> {
        let (mut all, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let Some(command) = Self::take(&mut rest) else {
                bail!(
                    "'{text}' is not supported. There is s/pattern/replacement/ with the flags g, i, x and S, and without classes such as [:digit:] or changes of case."
                );
            };
            all.push(command);
        }
        Ok(all)
    }

    fn take(rest: &mut &str) -> Option<Self> {
        let mut chars = rest.strip_prefix('s')?.chars();
        let end = chars.next()?;
        let (pattern, replacement) = (until(&mut chars, end)?, until(&mut chars, end)?);
        let flags;
        (flags, *rest) = chars
            .as_str()
            .split_once(';')
            .unwrap_or((chars.as_str(), ""));
        flags
            .chars()
            .all(|flag| "gixS".contains(flag))
            .then_some(())?;
        Some(Self {
            pattern: pattern_of(&pattern, flags.contains('x'))?,
            template: template_of(&replacement)?,
            flags: flags.into(),
        })
    }

    /// Whether it renames what a symbolic link leads to as well.
    pub fn is_for_links(&self) -> bool {
        !self.flags.contains('S')
    }

    pub fn apply(&self, name: &str) -> Result<String> {
        let mut options = Options::empty();
        options.set(Options::IGNORE_CASE, self.flags.contains('i'));
        let count = u32::from(!self.flags.contains('g'));
        let regex = Regex::compile(&self.pattern, options)?;
        Ok(path::from_bytes(
            &regex.replace(name.as_bytes(), &self.template, count)?.0,
        ))
    }
}

/// A character, and whether a backslash stood before it.
type Token = (char, bool);

fn until(chars: &mut impl Iterator<Item = char>, end: char) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    loop {
        tokens.push(match chars.next()? {
            '\\' => chars.next().map(|c| (c, c != end))?,
            c if c == end => return Some(tokens),
            c => (c, false),
        });
    }
}

/// In a basic expression, it is the backslash that gives `(`, `+` and their kin a meaning.
fn pattern_of(tokens: &[Token], is_extended: bool) -> Option<String> {
    let mut pattern = String::new();
    for &(c, is_escaped) in tokens {
        if is_escaped && "<>".contains(c) || c == ':' && pattern.ends_with('[') {
            return None;
        }
        if is_escaped != (!is_extended && "(){}+?|".contains(c)) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    Some(pattern)
}

fn template_of(tokens: &[Token]) -> Option<String> {
    let part = |token: &Token| match *token {
        ('&', false) => Some(r"\g<0>".into()),
        (digit @ '0'..='9', true) => Some(format!(r"\g<{digit}>")),
        ('\\', _) => Some(r"\\".into()),
        (c, true) if c.is_alphabetic() => None,
        (c, _) => Some(c.to_string()),
    };
    tokens.iter().map(part).collect()
}
