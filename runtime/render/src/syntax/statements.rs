//! Parses tags: Jinja's, its `do` and loop control extensions, and Salt's.

use std::sync::Arc;

use saltern_value::Str;

use super::ast::{
    Application, Binding, Block, Body, Expr, For, Format, Kind, Macro, Statement, Tag, Target,
};
use super::lexer::Token;
use super::parser::Parser;
use crate::error::{Error, Result};

impl<'s> Parser<'s> {
    pub fn template(&mut self) -> Result<Body> {
        self.statements(&[])
    }

    /// Parses up to the end of the template, or up to the name of a tag that is one of `ends`.
    fn statements(&mut self, ends: &[&str]) -> Result<Body> {
        let mut body = Vec::new();
        loop {
            let (token, offset) = (self.peek().clone(), self.offset());
            self.advance();
            let kind = match token {
                Token::Text(range) => Tag::Text(range),
                Token::PrintStart => Tag::Print(self.tuple(Self::expression)?),
                Token::TagStart if ends.contains(&self.word()) => return Ok(body),
                Token::TagStart => self.nested(|parser| parser.tag(ends)).map_err(|error| {
                    // A tag that is never closed is the one to show, not the end of the file.
                    let at_end = matches!(self.peek(), Token::End);
                    error.at(self.source, if at_end { offset } else { self.offset() })
                })?,
                _ => match ends.last() {
                    Some(end) => {
                        return Err(Error::syntax(format_args!(
                            "this tag is never closed with '{end}'"
                        )));
                    }
                    None => return Ok(body),
                },
            };
            if !matches!(kind, Tag::Text(_)) {
                self.close()?;
            }
            body.push(Statement { offset, kind });
        }
    }

    /// Finishes the opening tag, and parses a body. Returns it with the name that ended it.
    fn section(&mut self, ends: &[&str]) -> Result<(Body, &'s str)> {
        self.eat(":");
        self.close()?;
        let (body, end) = (self.statements(ends)?, self.word());
        self.advance();
        Ok((body, end))
    }

    fn body(&mut self, end: &str) -> Result<Body> {
        Ok(self.section(&[end])?.0)
    }

    fn tag(&mut self, ends: &[&str]) -> Result<Tag> {
        let parse: fn(&mut Self) -> Result<Tag> = match self.word() {
            "if" => Self::conditional,
            "for" => Self::for_loop,
            word @ ("break" | "continue") if !self.in_loop => {
                return Err(Error::syntax(format_args!("'{word}' is outside a loop")));
            }
            "break" => |_| Ok(Tag::Break),
            "continue" => |_| Ok(Tag::Continue),
            "set" => Self::set,
            "do" => |parser| Ok(Tag::Do(parser.tuple(Self::expression)?)),
            "print" => |parser| Ok(Tag::Print(parser.expression()?)),
            "with" => Self::with,
            "filter" => |parser| {
                let first = parser.filter()?;
                Ok(Tag::Capture(
                    None,
                    parser.filters(vec![first])?,
                    parser.body("endfilter")?,
                ))
            },
            "autoescape" => |parser| {
                Ok(Tag::Autoescape(
                    parser.expression()?,
                    parser.body("endautoescape")?,
                ))
            },
            "macro" => |parser| {
                let (name, parameters) = (parser.name()?, parser.parameters()?);
                Ok(Tag::Macro(parser.macro_body(name, parameters, "endmacro")?))
            },
            "call" => Self::call,
            "block" => Self::block,
            "extends" => |parser| Ok(Tag::Extends(parser.expression()?)),
            "include" => Self::include,
            "from" => Self::import_names,
            "import" => |parser| parser.import(None),
            "import_yaml" => |parser| parser.import(Some(Format::Yaml)),
            "import_json" => |parser| parser.import(Some(Format::Json)),
            "import_text" => |parser| parser.import(Some(Format::Text)),
            "load_yaml" => |parser| parser.load(Format::Yaml),
            "load_json" => |parser| parser.load(Format::Json),
            "load_text" => |parser| parser.load(Format::Text),
            "profile" => |parser| {
                parser.expect("as")?;
                parser.expression()?;
                Ok(Tag::Group(parser.body("endprofile")?))
            },
            "" => return Err(self.expected("the name of a tag")),
            word => {
                let open = ends
                    .last()
                    .map(|end| format!("; the open block ends with '{end}'"));
                return Err(Error::syntax(format_args!(
                    "unknown tag '{word}'{}",
                    open.unwrap_or_default()
                )));
            }
        };
        self.advance();
        parse(self)
    }

    fn conditional(&mut self) -> Result<Tag> {
        let mut branches = Vec::new();
        loop {
            let condition = self.tuple(Self::condition)?;
            let (body, end) = self.section(&["elif", "else", "endif"])?;
            branches.push((condition, body));
            match end {
                "elif" => {}
                "else" => return Ok(Tag::If(branches, self.body("endif")?)),
                _ => return Ok(Tag::If(branches, Vec::new())),
            }
        }
    }

    fn for_loop(&mut self) -> Result<Tag> {
        let target = self.target()?;
        self.expect("in")?;
        let items = self.tuple(Self::condition)?;
        let condition = self.eat("if").then(|| self.expression()).transpose()?;
        let recursive = self.eat("recursive");
        let ((body, end), uses) =
            self.watching(true, |parser| parser.section(&["else", "endfor"]))?;
        let otherwise = if end == "else" {
            self.body("endfor")?
        } else {
            Vec::new()
        };
        let looks_ahead = uses.lookahead;
        Ok(Tag::For(Arc::new(For {
            target,
            items,
            condition,
            recursive,
            looks_ahead,
            body,
            otherwise,
        })))
    }

    fn target(&mut self) -> Result<Target> {
        let first = self.single_target()?;
        if self.word() != "," {
            return Ok(first);
        }
        let mut targets = vec![first];
        while self.eat(",") && !matches!(self.word(), ")" | "in") {
            targets.push(self.single_target()?);
        }
        Ok(Target::Tuple(targets))
    }

    fn single_target(&mut self) -> Result<Target> {
        if self.eat("(") {
            let target = self.nested(Self::target)?;
            self.expect(")")?;
            return Ok(target);
        }
        if matches!(
            self.word(),
            "true" | "false" | "none" | "True" | "False" | "None"
        ) {
            return Err(self.expected("a name to assign to"));
        }
        let name = self.name()?;
        Ok(if self.eat(".") {
            Target::Attribute(name, self.name()?)
        } else {
            Target::Name(name)
        })
    }

    fn set(&mut self) -> Result<Tag> {
        let target = self.target()?;
        if self.eat("=") {
            return Ok(Tag::Set(target, self.tuple(Self::expression)?));
        }
        Ok(Tag::Capture(
            Some(target),
            self.filters(Vec::new())?,
            self.body("endset")?,
        ))
    }

    fn filters(&mut self, mut filters: Vec<Application>) -> Result<Vec<Application>> {
        while self.eat("|") {
            filters.push(self.filter()?);
        }
        Ok(filters)
    }

    fn with(&mut self) -> Result<Tag> {
        let mut assignments = Vec::new();
        while !self.at_close() {
            if !assignments.is_empty() {
                self.expect(",")?;
            }
            let target = self.target()?;
            self.expect("=")?;
            assignments.push((target, self.expression()?));
        }
        Ok(Tag::With(assignments, self.body("endwith")?))
    }

    fn parameters(&mut self) -> Result<Vec<(Str, Option<Expr>)>> {
        self.expect("(")?;
        self.list(")", |parser| {
            Ok((
                parser.name()?,
                parser.eat("=").then(|| parser.expression()).transpose()?,
            ))
        })
    }

    fn macro_body(
        &mut self,
        name: Str,
        parameters: Vec<(Str, Option<Expr>)>,
        end: &str,
    ) -> Result<Arc<Macro>> {
        let (body, mut uses) = self.watching(false, |parser| parser.body(end))?;
        let is_free = |name: &str| !parameters.iter().any(|(parameter, _)| &**parameter == name);
        uses.caller &= is_free("caller");
        uses.varargs &= is_free("varargs");
        uses.kwargs &= is_free("kwargs");
        Ok(Arc::new(Macro {
            name,
            parameters,
            uses,
            body,
        }))
    }

    fn call(&mut self) -> Result<Tag> {
        let parameters = if self.word() == "(" {
            self.parameters()?
        } else {
            Vec::new()
        };
        let Kind::Call(callee, arguments) = *self.expression()?.kind else {
            return Err(self.expected("a call"));
        };
        Ok(Tag::Call(
            callee,
            arguments,
            self.macro_body("caller".into(), parameters, "endcall")?,
        ))
    }

    fn block(&mut self) -> Result<Tag> {
        let name = self.name()?;
        if self.blocks.iter().any(|block| block.name == name) {
            return Err(Error::syntax(format_args!(
                "block '{name}' is defined twice"
            )));
        }
        let (scoped, required) = (self.eat("scoped"), self.eat("required"));
        let (body, _) = self.watching(false, |parser| parser.body("endblock"))?;
        self.eat(&name);
        let block = Arc::new(Block {
            name,
            scoped,
            required,
            body,
        });
        self.blocks.push(block.clone());
        Ok(Tag::Block(block))
    }

    /// `with context` or `without context`, if either comes next.
    fn context(&mut self) -> Option<bool> {
        let with = self.eat_pair("with", "context");
        (with || self.eat_pair("without", "context")).then_some(with)
    }

    fn include(&mut self) -> Result<Tag> {
        let (template, ignore_missing) = (self.expression()?, self.eat_pair("ignore", "missing"));
        Ok(Tag::Include {
            template,
            ignore_missing,
            with_context: self.context().unwrap_or(true),
        })
    }

    fn import(&mut self, format: Option<Format>) -> Result<Tag> {
        let template = self.expression()?;
        self.expect("as")?;
        let binding = match format {
            Some(format) => Binding::Data(format, self.name()?),
            None => Binding::Module(self.name()?),
        };
        Ok(Tag::Import {
            template,
            binding,
            with_context: self.context().unwrap_or(false),
        })
    }

    fn import_names(&mut self) -> Result<Tag> {
        let template = self.expression()?;
        self.expect("import")?;
        let mut names = Vec::new();
        let with_context = loop {
            if let Some(with_context) = self.context() {
                break with_context;
            }
            if self.word().starts_with('_') {
                return Err(Error::syntax(
                    "a name that starts with an underscore cannot be imported",
                ));
            }
            let name = self.name()?;
            let alias = if self.eat("as") {
                self.name()?
            } else {
                name.clone()
            };
            names.push((name, alias));
            if !self.eat(",") {
                break self.context().unwrap_or(false);
            }
        };
        Ok(Tag::Import {
            template,
            binding: Binding::Names(names),
            with_context,
        })
    }

    fn load(&mut self, format: Format) -> Result<Tag> {
        self.expect("as")?;
        let target = self.target()?;
        let (body, _) = self.watching(false, |parser| parser.body("endload"))?;
        Ok(Tag::Load(format, target, body))
    }
}
