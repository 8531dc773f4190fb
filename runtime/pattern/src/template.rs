//! Python's replacement templates: `\1`, `\g<name>` and `\n`.

use std::ops::Range;

use crate::escapes::{Cursor, control};
use crate::{Error, Regex, Result, Spans};

enum Piece {
    Char(char),
    Group(usize),
}

pub(crate) struct Template(Vec<Piece>);

impl Template {
    pub fn parse(template: &str, regex: &Regex) -> Result<Self> {
        let mut input = Cursor(template);
        let mut pieces = Vec::new();
        while let Some(c) = input.next() {
            pieces.push(match c {
                '\\' => escape(&mut input, regex).map_err(Error::Template)?,
                _ => Piece::Char(c),
            });
        }
        Ok(Self(pieces))
    }

    /// `subject`, with the template in place of each match.
    pub fn apply(&self, subject: &[u8], matches: &[Spans]) -> Vec<u8> {
        let text_of = |span: &Option<Range<usize>>| &subject[span.clone().unwrap_or_default()];
        let (mut out, mut copied) = (Vec::with_capacity(subject.len()), 0);
        for spans in matches {
            let whole = spans[0].clone().unwrap_or_default();
            out.extend(&subject[copied..whole.start]);
            copied = whole.end;
            for piece in &self.0 {
                match piece {
                    Piece::Char(c) => out.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                    Piece::Group(group) => out.extend(text_of(&spans[*group])),
                }
            }
        }
        out.extend(&subject[copied..]);
        out
    }
}

/// Reads on from a backslash.
fn escape(input: &mut Cursor, regex: &Regex) -> Result<Piece, String> {
    let group = if input.eat("g<") {
        let name = input.until('>').ok_or("missing >, unterminated name")?;
        let group = regex.group_index(name).or(name.parse().ok());
        group.ok_or_else(|| format!("unknown group name {name:?}"))?
    } else if let Some(group) = input.group_number() {
        group
    } else if input.at_octal() {
        return input.octal().map(Piece::Char);
    } else {
        return match input
            .0
            .chars()
            .next()
            .ok_or("bad escape (end of replacement)")?
        {
            letter if letter.is_ascii_alphabetic() => {
                let c = input.next().and_then(control);
                c.map(Piece::Char)
                    .ok_or_else(|| format!("bad escape \\{letter}; write \\\\ for a backslash"))
            }
            // Before anything else but a second one, a backslash stays.
            _ => {
                input.eat("\\");
                Ok(Piece::Char('\\'))
            }
        };
    };
    if group > regex.group_count() {
        return Err(format!("invalid group reference {group}"));
    }
    Ok(Piece::Group(group))
}
