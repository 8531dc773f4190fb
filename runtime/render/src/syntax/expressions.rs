//! Parses expressions.

use saltern_value::Value;

use super::ast::{Application, Arguments, Expr, Kind, Passing};
use super::lexer::Token;
use super::parser::Parser;
use crate::error::{Error, Result};
use crate::library;
use crate::python::{Comparison, Operator};

/// How tightly an operator binds, loosest first. Unlike Python's, `**` groups to the left.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Any,
    Or,
    And,
    Compare,
    Sum,
    Concat,
    Product,
    Power,
}

fn node(offset: usize, kind: Kind) -> Expr {
    Expr {
        offset,
        kind: Box::new(kind),
    }
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let mut then = parser.operators(Level::Any)?;
            while parser.eat("if") {
                let condition = parser.condition()?;
                let otherwise = parser
                    .eat("else")
                    .then(|| parser.expression())
                    .transpose()?;
                then = node(
                    condition.offset,
                    Kind::Conditional {
                        condition,
                        then,
                        otherwise,
                    },
                );
                parser.grow()?;
            }
            Ok(then)
        })
    }

    /// An expression that leaves a following `if` alone.
    pub fn condition(&mut self) -> Result<Expr> {
        self.tighter_than(Level::Any)
    }

    /// One `item`, or with commas a tuple of them.
    pub fn tuple(&mut self, item: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let first = item(self)?;
        if self.word() != "," {
            return Ok(first);
        }
        let (offset, mut items) = (first.offset, vec![first]);
        while self.eat(",") && !self.at_close() && !matches!(self.word(), ")" | "recursive") {
            items.push(item(self)?);
        }
        Ok(node(offset, Kind::Tuple(items)))
    }

    fn tighter_than(&mut self, floor: Level) -> Result<Expr> {
        self.nested(|parser| parser.operators(floor))
    }

    fn operators(&mut self, floor: Level) -> Result<Expr> {
        let offset = self.offset();
        let mut left = if floor <= Level::And && self.eat("not") {
            node(offset, Kind::Not(self.tighter_than(Level::And)?))
        } else {
            let operand = self.signed()?;
            self.applications(operand)?
        };
        while let Some(level) = self.level().filter(|level| *level > floor) {
            let offset = self.offset();
            left = node(offset, self.operation(left, level)?);
            self.grow()?;
        }
        Ok(left)
    }

    fn level(&self) -> Option<Level> {
        Some(match self.word() {
            "or" => Level::Or,
            "and" => Level::And,
            "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" => Level::Compare,
            "not" if *self.look(1) == Token::Name("in") => Level::Compare,
            "+" | "-" => Level::Sum,
            "~" => Level::Concat,
            "*" | "/" | "//" | "%" => Level::Product,
            "**" => Level::Power,
            _ => return None,
        })
    }

    fn operation(&mut self, left: Expr, level: Level) -> Result<Kind> {
        if level == Level::Concat {
            let mut parts = vec![left];
            while self.eat("~") {
                parts.push(self.tighter_than(level)?);
            }
            return Ok(Kind::Concat(parts));
        }
        if level == Level::Compare {
            let mut links = Vec::new();
            while self.level() == Some(level) {
                let comparison = Comparison::from_word(self.word());
                self.eat("not");
                self.advance();
                links.push((comparison, self.tighter_than(level)?));
            }
            return Ok(Kind::Compare(left, links));
        }
        let operator = Operator::from_symbol(self.word());
        self.advance();
        let right = self.tighter_than(level)?;
        Ok(match operator {
            Some(operator) => Kind::Binary(left, operator, right),
            None if level == Level::And => Kind::And(left, right),
            None => Kind::Or(left, right),
        })
    }

    fn signed(&mut self) -> Result<Expr> {
        let offset = self.offset();
        let Some(sign @ (Operator::Add | Operator::Subtract)) = Operator::from_symbol(self.word())
        else {
            return self.operand();
        };
        self.advance();
        Ok(node(offset, Kind::Sign(sign, self.nested(Self::signed)?)))
    }

    /// An atom, with its attributes, subscripts and calls.
    fn operand(&mut self) -> Result<Expr> {
        let mut operand = self.atom()?;
        loop {
            let offset = self.offset();
            operand = match self.word() {
                "." => node(offset + 1, self.attribute(operand)?),
                "[" => node(offset, self.subscript(operand)?),
                "(" => node(operand.offset, Kind::Call(operand, self.arguments()?)),
                _ => return Ok(operand),
            };
            self.grow()?;
        }
    }

    fn atom(&mut self) -> Result<Expr> {
        let offset = self.offset();
        let token = self.peek().clone();
        if !matches!(
            token,
            Token::Name(_) | Token::Literal(_) | Token::Symbol("(" | "[" | "{")
        ) {
            return Err(self.expected("an expression"));
        }
        self.advance();
        let kind = match token {
            Token::Name("true" | "True") => Kind::Constant(true.into()),
            Token::Name("false" | "False") => Kind::Constant(false.into()),
            Token::Name("none" | "None") => Kind::Constant(Value::None),
            Token::Name(name) => {
                self.uses.caller |= name == "caller";
                self.uses.varargs |= name == "varargs";
                self.uses.kwargs |= name == "kwargs";
                Kind::Name(name.into())
            }
            Token::Literal(Value::Str(first)) => {
                let mut text = first.to_string();
                while let Token::Literal(Value::Str(next)) = self.peek() {
                    text.push_str(next);
                    self.advance();
                }
                Kind::Constant(text.into())
            }
            Token::Literal(number) => Kind::Constant(number),
            Token::Symbol("[") => Kind::List(self.list("]", Self::expression)?),
            Token::Symbol("{") => Kind::Dict(self.list("}", |parser| {
                let key = parser.expression()?;
                parser.expect(":")?;
                Ok((key, parser.expression()?))
            })?),
            _ if self.eat(")") => Kind::Tuple(Vec::new()),
            _ => {
                let inner = self.tuple(Self::expression)?;
                self.expect(")")?;
                return Ok(inner);
            }
        };
        Ok(node(offset, kind))
    }

    fn attribute(&mut self, subject: Expr) -> Result<Kind> {
        self.advance();
        if let Token::Literal(Value::Int(_)) = self.peek() {
            return Ok(Kind::Item(subject, self.atom()?));
        }
        let name = self.name()?;
        self.uses.lookahead |= matches!(&*subject.kind, Kind::Name(name) if &**name == "loop")
            && matches!(
                &*name,
                "last" | "length" | "nextitem" | "revindex" | "revindex0"
            );
        Ok(Kind::Attribute(subject, name))
    }

    fn subscript(&mut self, subject: Expr) -> Result<Kind> {
        self.advance();
        let bound = |parser: &mut Self| {
            (!matches!(parser.word(), ":" | "]"))
                .then(|| parser.tuple(Self::expression))
                .transpose()
        };
        let start = bound(self)?;
        let kind = if self.eat(":") {
            let stop = bound(self)?;
            let step = if self.eat(":") { bound(self)? } else { None };
            Kind::Slice(subject, [start, stop, step])
        } else {
            Kind::Item(
                subject,
                start.ok_or_else(|| self.expected("a key or an index"))?,
            )
        };
        self.expect("]")?;
        Ok(kind)
    }

    /// Arguments in brackets, or none if no bracket comes next.
    fn arguments(&mut self) -> Result<Arguments> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        let mut after_keyword = false;
        self.list(")", |parser| {
            let passing = if parser.eat("*") {
                Passing::Items
            } else if parser.eat("**") {
                Passing::Entries
            } else if *parser.look(1) == Token::Symbol("=") {
                let name = parser.name()?;
                parser.advance();
                after_keyword = true;
                Passing::Keyword(name)
            } else if after_keyword {
                return Err(Error::syntax(
                    "a positional argument follows a keyword argument",
                ));
            } else {
                Passing::Position
            };
            Ok((passing, parser.expression()?))
        })
    }

    /// The filters and tests after an operand.
    fn applications(&mut self, mut subject: Expr) -> Result<Expr> {
        loop {
            subject = if self.eat("|") {
                node(self.offset(), Kind::Apply(subject, self.filter()?))
            } else if self.eat("is") {
                let (negated, offset) = (self.eat("not"), self.offset());
                let test = node(offset, Kind::Apply(subject, self.test()?));
                if negated {
                    node(offset, Kind::Not(test))
                } else {
                    test
                }
            } else if self.word() == "(" {
                node(subject.offset, Kind::Call(subject, self.arguments()?))
            } else {
                return Ok(subject);
            };
            self.grow()?;
        }
    }

    pub fn filter(&mut self) -> Result<Application> {
        let (offset, name) = (self.offset(), self.name()?);
        let (function, arguments) = (library::FILTERS.find(&name), self.arguments()?);
        Ok(Application {
            offset,
            name,
            is_test: false,
            function,
            arguments,
        })
    }

    /// A test may take one argument without brackets: `is divisibleby 3`.
    fn test(&mut self) -> Result<Application> {
        let (offset, name) = (self.offset(), self.name()?);
        let arguments = match self.peek() {
            Token::Name("else" | "or" | "and") => Vec::new(),
            Token::Name(_) | Token::Literal(_) | Token::Symbol("[" | "{") => {
                vec![(Passing::Position, self.nested(Self::operand)?)]
            }
            _ => self.arguments()?,
        };
        let function = library::TESTS.find(&name);
        Ok(Application {
            offset,
            name,
            is_test: true,
            function,
            arguments,
        })
    }
}
