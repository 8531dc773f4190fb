//! libyaml's events, with errors that name the fix, and without the port's panics.

use std::io::{Chain, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use libyaml_safer::{Encoding, EventData, Mark, Parser, ScalarStyle};

use crate::{Error, Position, Result};

pub(super) struct Events<'a> {
    text: &'a str,
    parser: Parser<Chain<&'a [u8], &'static [u8]>>,
    last: Position,
}

impl<'a> Events<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        // The port panics on a block scalar that ends without a newline, so it always gets one.
        let padding: &[u8] = if text.ends_with('\n') { b"" } else { b"\n" };
        let mut parser = Parser::new();
        parser.set_input(text.as_bytes().chain(padding));
        parser.set_encoding(Encoding::Utf8);
        Self {
            text,
            parser,
            last: Position::after(""),
        }
    }

    pub(super) fn next(&mut self) -> Result<(EventData, Position)> {
        // The known panics are avoided. Any other must not end the process.
        let mut event = catch_unwind(AssertUnwindSafe(|| self.parser.parse()))
            .map_err(|_| Error::at(self.last, "the YAML cannot be read past this point"))?
            .map_err(|error| self.explain(&error))?;
        if let EventData::Scalar {
            value,
            style: ScalarStyle::Literal | ScalarStyle::Folded,
            ..
        } = &mut event.data
            && event.end_mark.index > self.text.len() as u64
            && self.ends_with_padding(value)
        {
            value.pop();
        }
        self.last = position(event.start_mark);
        Ok((event.data, self.last))
    }

    /// Whether the last newline of a block scalar that runs to the end of the text is the one added.
    fn ends_with_padding(&self, scalar: &str) -> bool {
        let ends_blank = |text: &str| {
            text.rsplit('\n')
                .next()
                .is_some_and(|line| line.trim().is_empty())
        };
        scalar
            .strip_suffix('\n')
            .is_some_and(|scalar| !ends_blank(self.text) || ends_blank(scalar))
    }

    fn explain(&self, error: &libyaml_safer::Error) -> Error {
        let Some(mark) = error.problem_mark() else {
            return self
                .forbidden_character()
                .unwrap_or_else(|| Error::new(error.problem()));
        };
        let (before, after) = self
            .text
            .split_at(self.text.floor_char_boundary(mark.index as usize));
        let line_start = before.rsplit('\n').next().unwrap_or_default();
        let problem = error.problem();
        let at = if after.is_empty() {
            Position::after(self.text)
        } else {
            position(mark)
        };
        if after.starts_with('\t') && line_start.trim().is_empty() {
            return Error::at(at, "a tab is used as indentation; YAML allows only spaces");
        }
        let hint = match (error.context(), after.chars().next()) {
            _ if before
                .rsplit('\n')
                .take(2)
                .any(|line| line.contains('\u{a0}')) =>
            {
                "; this line or the one above has a no-break space (U+00A0), which is no space to YAML"
            }
            (_, Some('\t')) => "; replace the tab with a space",
            (Some("while scanning an alias" | "while scanning an anchor"), _) => {
                "; put a value that starts with * or & in quotes"
            }
            (_, Some('@' | '`' | '%')) => "; put the value in quotes",
            _ if problem.starts_with("mapping values") => {
                "; check the indentation, or put a value that holds ': ' in quotes"
            }
            (Some("while parsing a block mapping" | "while parsing a block collection"), _) => {
                "; check the indentation and the quotes"
            }
            _ => "",
        };
        let related = error.context().zip(error.context_mark().map(position));
        Error {
            related: related.filter(|(_, start)| *start != at),
            ..Error::at(at, format!("{problem}{hint}"))
        }
    }

    fn forbidden_character(&self) -> Option<Error> {
        let forbidden = |c: char| {
            (c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}'))
                || matches!(c, '\u{fffe}' | '\u{ffff}')
        };
        let (index, found) = self.text.char_indices().find(|(_, c)| forbidden(*c))?;
        let message = format!(
            "the control character U+{:04X} is not allowed in YAML",
            u32::from(found)
        );
        Some(Error::at(Position::after(&self.text[..index]), message))
    }
}

fn position(mark: Mark) -> Position {
    Position {
        line: mark.line as usize + 1,
        column: mark.column as usize + 1,
    }
}
