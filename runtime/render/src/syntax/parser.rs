//! The parser's cursor over the tokens, and its guard against deep nesting.

use std::sync::Arc;

use saltern_value::Str;

use super::ast::{Block, Uses};
use super::lexer::{Spanned, Token};
use crate::Limits;
use crate::error::{Error, Result};
use crate::source::Text;
use crate::stack::Stack;

pub(super) struct Parser<'s> {
    pub source: &'s Text,
    /// In reverse, so the next one is the last. [`Token::End`] is never taken.
    tokens: Vec<Spanned<'s>>,
    pub blocks: Vec<Arc<Block>>,
    pub uses: Uses,
    pub in_loop: bool,
    /// How many constructs are open around the cursor.
    depth: usize,
    /// The longest chain of operators in the innermost one.
    height: usize,
    max_nesting: usize,
    stack: Stack,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s Text, mut tokens: Vec<Spanned<'s>>, limits: &Limits) -> Self {
        tokens.reverse();
        Self {
            source,
            tokens,
            blocks: Vec::new(),
            uses: Uses::default(),
            in_loop: false,
            depth: 0,
            height: 0,
            max_nesting: limits.nesting,
            stack: Stack::new(limits.stack),
        }
    }

    pub fn offset(&self) -> usize {
        self.tokens.last().map_or(0, |(_, offset)| *offset)
    }

    pub fn peek(&self) -> &Token<'s> {
        self.look(0)
    }

    pub fn look(&self, ahead: usize) -> &Token<'s> {
        &self.tokens[self.tokens.len().saturating_sub(ahead + 1)].0
    }

    pub fn advance(&mut self) {
        self.tokens
            .pop_if(|(token, _)| !matches!(token, Token::End));
    }

    /// The next token, if it is a name or a symbol; else the empty string.
    pub fn word(&self) -> &'s str {
        match *self.peek() {
            Token::Name(word) | Token::Symbol(word) => word,
            _ => "",
        }
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        if found {
            self.advance();
        }
        found
    }

    /// Takes two names, or neither.
    pub fn eat_pair(&mut self, first: &str, second: &str) -> bool {
        *self.look(1) == Token::Name(second) && self.eat(first) && self.eat(second)
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) {
            Ok(())
        } else {
            Err(self.expected(&format!("'{word}'")))
        }
    }

    pub fn name(&mut self) -> Result<Str> {
        let Token::Name(name) = *self.peek() else {
            return Err(self.expected("a name"));
        };
        self.advance();
        Ok(name.into())
    }

    pub fn at_close(&self) -> bool {
        matches!(self.peek(), Token::Close)
    }

    pub fn close(&mut self) -> Result<()> {
        if !self.at_close() {
            return Err(self.expected("the end of the tag"));
        }
        self.advance();
        Ok(())
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            Token::Name(word) | Token::Symbol(word) => format!("'{word}'"),
            Token::Literal(value) => format!("{value:?}"),
            Token::Close => "the end of the tag".into(),
            _ => "the end of the template".into(),
        };
        Error::syntax(format_args!("expected {what}, got {found}"))
    }

    /// Items parted by commas, up to and with `closer`. A last comma is allowed.
    pub fn list<T>(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            if !self.eat(",") && self.word() != closer {
                return Err(self.expected(&format!("',' or '{closer}'")));
            }
        }
        Ok(items)
    }

    /// Parses something that may contain its like.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.stack.check()?;
        let siblings = std::mem::take(&mut self.height);
        self.depth += 1;
        self.check_nesting()?;
        let parsed = parse(self)?;
        self.depth -= 1;
        self.height = self.height.max(siblings);
        Ok(parsed)
    }

    /// Notes an operator put on top of what was parsed: `a + b + c` deepens the tree, though the
    /// parser only loops.
    pub fn grow(&mut self) -> Result<()> {
        self.height += 1;
        self.check_nesting()
    }

    fn check_nesting(&self) -> Result<()> {
        if self.depth + self.height > self.max_nesting {
            return Err(Error::limit(
                "jinja_nesting",
                self.max_nesting,
                "split this with {% set %}",
            ));
        }
        Ok(())
    }

    /// Parses a body, and tells which special names it mentions.
    pub fn watching<T>(
        &mut self,
        in_loop: bool,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Uses)> {
        let outer = std::mem::take(&mut self.uses);
        let was_in_loop = std::mem::replace(&mut self.in_loop, in_loop);
        let parsed = parse(self)?;
        let inner = self.uses;
        self.in_loop = was_in_loop;
        self.uses = Uses {
            caller: outer.caller || inner.caller,
            varargs: outer.varargs || inner.varargs,
            kwargs: outer.kwargs || inner.kwargs,
            lookahead: outer.lookahead,
        };
        Ok((parsed, inner))
    }
}
