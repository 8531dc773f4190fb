//! Splits a template into text and the tokens inside its tags, and applies white space control.

use std::ops::Range;

use saltern_value::Value;

use super::{Header, Syntax, literals};
use crate::error::{Error, Result};
use crate::python::is_space;
use crate::source::Text;

#[derive(Clone, PartialEq)]
pub(super) enum Token<'s> {
    Text(Range<usize>),
    PrintStart,
    TagStart,
    /// The end of either.
    Close,
    Name(&'s str),
    Symbol(&'static str),
    Literal(Value),
    End,
}

/// A token, with its offset.
pub(super) type Spanned<'s> = (Token<'s>, usize);

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 26] = [
    "//", "**", "==", "!=", ">=", "<=", "(", ")", ".", ",", "[", "]", "=", "|", ":", "{", "}", "~",
    "+", "-", "/", "*", "%", ">", "<", ";",
];

#[derive(Clone, Copy, PartialEq)]
enum Opening {
    Print,
    Tag,
    Comment,
    LineStatement,
    LineComment,
}

pub(super) fn tokenize<'s>(source: &'s Text, header: &'s Header) -> Result<Vec<Spanned<'s>>> {
    let syntax = &header.syntax;
    let text = match source.text.strip_suffix('\n') {
        Some(text) if !syntax.keep_trailing_newline => text,
        _ => &source.text,
    };
    let mut lexer = Lexer {
        text,
        syntax,
        at: header.line.end.min(text.len()),
        tokens: Vec::new(),
    };
    lexer.push_text(0..header.line.start);
    lexer.run().map_err(|error| error.at(source, lexer.at))?;
    Ok(lexer.tokens)
}

struct Lexer<'s> {
    text: &'s str,
    syntax: &'s Syntax,
    at: usize,
    tokens: Vec<Spanned<'s>>,
}

impl<'s> Lexer<'s> {
    fn run(&mut self) -> Result<()> {
        let syntax = self.syntax;
        let mut openings = vec![
            (Opening::Print, syntax.variable[0].as_str()),
            (Opening::Tag, &syntax.block[0]),
            (Opening::Comment, &syntax.comment[0]),
            (Opening::LineStatement, &syntax.line_statement),
            (Opening::LineComment, &syntax.line_comment),
        ];
        openings.retain(|(_, delimiter)| !delimiter.is_empty());
        openings.sort_by_key(|(_, delimiter)| std::cmp::Reverse(delimiter.len()));
        while let Some((start, opening, delimiter)) = self.next_opening(&openings) {
            self.open(start, opening, delimiter);
            match opening {
                Opening::Comment => self.comment(start)?,
                Opening::LineComment => {
                    self.at += self.rest().find('\n').unwrap_or(self.rest().len())
                }
                Opening::Tag if self.raw(start)? => {}
                _ => self.tag(start, opening)?,
            }
        }
        self.push_text(self.at..self.text.len());
        self.tokens.push((Token::End, self.text.len()));
        Ok(())
    }

    fn rest(&self) -> &'s str {
        &self.text[self.at..]
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    fn skip_space(&mut self) {
        self.at = self.text.len() - self.rest().trim_start_matches(is_space).len();
    }

    fn push_text(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.tokens.push((Token::Text(range.clone()), range.start));
        }
    }

    fn next_opening(&self, openings: &[(Opening, &'s str)]) -> Option<(usize, Opening, &'s str)> {
        let bytes = self.text.as_bytes();
        let mut is_first_byte = [false; 256];
        for (_, delimiter) in openings {
            is_first_byte[usize::from(delimiter.as_bytes()[0])] = true;
        }
        let mut starts = (self.at..bytes.len()).filter(|&at| is_first_byte[usize::from(bytes[at])]);
        starts.find_map(|start| {
            let &(opening, delimiter) = openings.iter().find(|(opening, delimiter)| {
                bytes[start..].starts_with(delimiter.as_bytes())
                    && (*opening != Opening::LineStatement || self.indent_before(start).is_some())
            })?;
            Some((start, opening, delimiter))
        })
    }

    /// Where the pending text ends without the blanks before `start`.
    fn before_blanks(&self, start: usize) -> usize {
        self.at
            + self.text[self.at..start]
                .trim_end_matches(|c| c != '\n' && is_space(c))
                .len()
    }

    /// The start of the line, if only blanks lie between it and `start`.
    fn indent_before(&self, start: usize) -> Option<usize> {
        Some(self.before_blanks(start)).filter(|&at| at == 0 || self.text[..at].ends_with('\n'))
    }

    /// Emits the text before a delimiter, and moves past the delimiter and its sign.
    fn open(&mut self, start: usize, opening: Opening, delimiter: &str) {
        let inside = start + delimiter.len();
        let sign = self.text[inside..]
            .chars()
            .next()
            .filter(|c| matches!(c, '-' | '+'));
        let end = match (sign, opening) {
            (Some('-'), _) => self.at + self.text[self.at..start].trim_end_matches(is_space).len(),
            (_, Opening::LineStatement | Opening::LineComment) => self.before_blanks(start),
            (None, Opening::Tag | Opening::Comment) if self.syntax.lstrip_blocks => {
                self.indent_before(start).unwrap_or(start)
            }
            _ => start,
        };
        self.push_text(self.at..end);
        self.at = inside + usize::from(sign.is_some());
    }

    /// Moves past a closing delimiter and the white space that it takes, if one comes next.
    fn close(&mut self, delimiter: &str, is_block: bool) -> bool {
        let start = self.at;
        let strips = self.eat("-");
        let keeps = !strips && is_block && self.eat("+");
        if !self.eat(delimiter) {
            self.at = start;
            // The delimiter itself may begin with a dash, as `-->` does.
            if !self.eat(delimiter) {
                return false;
            }
        } else if strips {
            self.skip_space();
            return true;
        }
        if is_block && !keeps && self.syntax.trim_blocks {
            self.eat("\n");
        }
        true
    }

    /// A line statement takes the blank lines after it too.
    fn close_line(&mut self) -> bool {
        let blank = self.rest().len() - self.rest().trim_start_matches(is_space).len();
        let length = match self.rest()[..blank].rfind('\n') {
            _ if blank == self.rest().len() => blank,
            Some(newline) => newline + 1,
            None => return false,
        };
        self.at += length;
        true
    }

    fn unclosed(&mut self, start: usize, what: &str, closer: &str) -> Error {
        self.at = start;
        Error::syntax(format_args!("this {what} is never closed with '{closer}'"))
    }

    fn comment(&mut self, start: usize) -> Result<()> {
        let closer = &self.syntax.comment[1];
        let length = self
            .rest()
            .find(closer)
            .ok_or_else(|| self.unclosed(start, "comment", closer))?;
        self.at += length - usize::from(self.rest()[..length].ends_with(['-', '+']));
        self.close(closer, true);
        Ok(())
    }

    /// Moves past `word` and the end of its tag, if that is all the tag holds.
    fn bare_tag(&mut self, word: &str) -> bool {
        let start = self.at;
        self.skip_space();
        let found = self.eat(word) && {
            self.skip_space();
            // `trim_blocks` leaves the newline after `{% raw %}`.
            self.close(&self.syntax.block[1], word != "raw")
        };
        if !found {
            self.at = start;
        }
        found
    }

    fn raw(&mut self, start: usize) -> Result<bool> {
        if !self.bare_tag("raw") {
            return Ok(false);
        }
        let (content, opener) = (self.at, self.syntax.block[0].as_str());
        for (distance, _) in self.rest().match_indices(opener) {
            self.at = content + distance + opener.len();
            _ = self.eat("-") || self.eat("+");
            if self.bare_tag("endraw") {
                let end = std::mem::replace(&mut self.at, content);
                self.open(content + distance, Opening::Tag, opener);
                self.at = end;
                return Ok(true);
            }
        }
        Err(self.unclosed(start, "raw block", "endraw"))
    }

    fn tag(&mut self, start: usize, opening: Opening) -> Result<()> {
        let (first, closer) = match opening {
            Opening::Print => (Token::PrintStart, &self.syntax.variable[1]),
            _ => (Token::TagStart, &self.syntax.block[1]),
        };
        self.tokens.push((first, start));
        let mut brackets = Vec::new();
        loop {
            let at = self.at;
            let closed = brackets.is_empty()
                && match opening {
                    Opening::LineStatement => self.close_line(),
                    _ => self.close(closer, opening == Opening::Tag),
                };
            if closed {
                self.tokens.push((Token::Close, at));
                return Ok(());
            }
            match self.rest().chars().next() {
                None => return Err(self.unclosed(start, "tag", closer)),
                Some(c) if is_space(c) => self.skip_space(),
                Some(c) => {
                    let (token, length) = self.token(c)?;
                    if let Token::Symbol(symbol) = token {
                        balance(&mut brackets, symbol)?;
                    }
                    self.tokens.push((token, at));
                    self.at += length;
                }
            }
        }
    }

    /// The token that begins with `first`, and its length.
    fn token(&self, first: char) -> Result<(Token<'s>, usize)> {
        let rest = self.rest();
        let (value, length) = match first {
            '\'' | '"' => literals::string(rest, first, &self.syntax.newline)?,
            // After a dot, `0.1` is two indexes.
            '0'..='9' => literals::number(rest, !self.text[..self.at].ends_with('.'))?,
            _ if first == '_' || first.is_alphabetic() => {
                let length = rest
                    .find(|c: char| c != '_' && !c.is_alphanumeric())
                    .unwrap_or(rest.len());
                return Ok((Token::Name(&rest[..length]), length));
            }
            _ => {
                let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol));
                let symbol = symbol
                    .ok_or_else(|| Error::syntax(format_args!("unexpected character {first:?}")))?;
                return Ok((Token::Symbol(symbol), symbol.len()));
            }
        };
        Ok((Token::Literal(value), length))
    }
}

/// Keeps the closing brackets that are owed, so that `}}` can end two dicts and not the tag.
fn balance(owed: &mut Vec<&'static str>, symbol: &str) -> Result<()> {
    match symbol {
        "(" => owed.push(")"),
        "[" => owed.push("]"),
        "{" => owed.push("}"),
        ")" | "]" | "}" => match owed.pop() {
            Some(expected) if expected == symbol => {}
            Some(expected) => {
                return Err(Error::syntax(format_args!(
                    "unexpected '{symbol}', expected '{expected}'"
                )));
            }
            None => return Err(Error::syntax(format_args!("unexpected '{symbol}'"))),
        },
        _ => {}
    }
    Ok(())
}
