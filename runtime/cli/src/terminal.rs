//! Writing to people. Results hold text from files and programs, which must not drive a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

/// Starts every terminal escape sequence.
pub const ESCAPE: char = '\x1b';

/// `text` with a `?` for each control character but newline, tab and those in `keep`. Those that
/// reorder the text around them count too.
pub fn defuse<'a>(text: &'a str, keep: &[char]) -> Cow<'a, str> {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let acts = |c: char| {
        (c.is_control() || reorders(c)) && !matches!(c, '\n' | '\t') && !keep.contains(&c)
    };
    if text.contains(acts) {
        text.replace("\r\n", "\n").replace(acts, "?").into()
    } else {
        text.into()
    }
}

/// Writes a line to standard output. A reader that has gone away, as `head` does, is no error.
pub fn print(text: &str) -> io::Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Writes a line to standard error, if it can.
pub fn complain(text: &str) {
    let _ = writeln!(io::stderr().lock(), "{}", defuse(text, &[]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_layout_survives() {
        let text = "a\x1b]0;title\x07\u{9b}2J\rb\x08\r\n\té";
        assert_eq!(defuse(text, &[]), "a?]0;title??2J?b?\n\té");
        assert_eq!(defuse("\x1b[0m\x07", &[ESCAPE]), "\x1b[0m?");
    }
}
