//! What patterns and replacements share: a cursor, and backslash escapes.

/// `re.escape`.
pub fn escape(text: &str) -> String {
    let is_special = |c| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
    text.chars()
        .flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

/// The character of `\n` and its like.
pub(crate) fn control(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        _ => return None,
    })
}

/// The text that is still to be read.
pub(crate) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn next(&mut self) -> Option<char> {
        let c = self.0.chars().next()?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.0
            .strip_prefix(prefix)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    /// Reads up to `end`, and skips that.
    pub fn until(&mut self, end: char) -> Option<&'a str> {
        let (before, rest) = self.0.split_once(end)?;
        self.0 = rest;
        Some(before)
    }

    /// Reads at most `most` digits.
    pub fn digits(&mut self, radix: u32, most: usize) -> &'a str {
        let count = self
            .0
            .chars()
            .take(most)
            .take_while(|c| c.is_digit(radix))
            .count();
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        digits
    }

    /// After a backslash: whether digits follow that are a character's code, not a group's number.
    pub fn at_octal(&self) -> bool {
        matches!(
            self.0.as_bytes(),
            [b'0', ..] | [b'1'..=b'7', b'0'..=b'7', b'0'..=b'7', ..]
        )
    }

    pub fn octal(&mut self) -> Result<char, String> {
        let digits = self.digits(8, 3);
        let code =
            u8::from_str_radix(digits, 8).map_err(|_| format!("bad octal escape \\{digits}"))?;
        Ok(code.into())
    }

    /// After a backslash: the number of a group, if one follows.
    pub fn group_number(&mut self) -> Option<usize> {
        if self.at_octal() {
            None
        } else {
            self.digits(10, 2).parse().ok()
        }
    }
}
