//! Runs tags.

use std::borrow::Cow;

use saltern_value::Value;

use super::{Eval, Frame};
use crate::error::{Result, bail};
use crate::python::{self, Namespace};
use crate::syntax::ast::{Application, Body, Expr, Format, Statement, Tag, Target};

/// How a body ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Next,
    Continue,
    Break,
}

impl Eval<'_> {
    pub(super) fn run(&mut self, frame: &Frame, body: &Body) -> Result<Flow> {
        for statement in body {
            let flow = self.statement(frame, statement);
            let flow = flow.map_err(|error| error.at(&frame.template.source, statement.offset))?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, frame: &Frame, Statement { offset, kind }: &Statement) -> Result<Flow> {
        self.spend(1)?;
        let done = match kind {
            Tag::Text(range) => self.write(
                frame,
                &frame.template.source.text[range.clone()],
                *offset,
                true,
            ),
            Tag::Print(expr) => self.print(frame, expr, *offset),
            Tag::Do(expr) => self.eval(frame, expr).map(drop),
            Tag::If(branches, otherwise) => return self.branch(frame, branches, otherwise),
            Tag::For(tag) => return self.for_loop(frame, tag),
            Tag::Break => return Ok(Flow::Break),
            Tag::Continue => return Ok(Flow::Continue),
            Tag::Set(target, expr) => self
                .eval(frame, expr)
                .and_then(|value| self.assign(frame, target, value)),
            Tag::Capture(target, filters, body) => {
                return self.filter_body(frame, target.as_ref(), filters, body, *offset);
            }
            Tag::With(assignments, body) => return self.with(frame, assignments, body),
            Tag::Autoescape(flag, body) => {
                let frame = Frame {
                    autoescape: self.is_true(frame, flag)?,
                    ..frame.clone()
                };
                return self.scoped(&frame, |eval, frame| eval.run(frame, body));
            }
            Tag::Group(body) => return self.run(frame, body),
            Tag::Macro(definition) => {
                let closure = self.closure(frame, definition);
                self.scopes.set(frame.scope, &definition.name, closure);
                Ok(())
            }
            Tag::Call(callee, arguments, body) => {
                self.call_with_body(frame, callee, arguments, body, *offset)
            }
            Tag::Block(block) => self.place_block(frame, block, *offset),
            Tag::Extends(template) => self.extend(frame, template),
            Tag::Include {
                template,
                ignore_missing,
                with_context,
            } => self.include(frame, template, *ignore_missing, *with_context),
            Tag::Import {
                template,
                binding,
                with_context,
            } => self.import(frame, template, binding, *with_context),
            Tag::Load(format, target, body) => self.load_body(frame, *format, target, body),
        };
        done.map(|()| Flow::Next)
    }

    pub(super) fn write(
        &mut self,
        frame: &Frame,
        text: &str,
        offset: usize,
        verbatim: bool,
    ) -> Result<()> {
        let text = match self.syntax.newline.as_str() {
            newline if verbatim && newline != "\n" => Cow::Owned(text.replace('\n', newline)),
            _ => Cow::Borrowed(text),
        };
        self.check_size(self.output.text.len() + text.len())?;
        self.output
            .push(&text, &frame.template.source, offset, verbatim);
        self.work(text.len() / super::STEP_BYTES)
    }

    fn print(&mut self, frame: &Frame, expr: &Expr, offset: usize) -> Result<()> {
        let value = self.eval(frame, expr)?;
        let text = if frame.autoescape {
            self.escaped(&value)
        } else {
            python::printed(&value)
        };
        let text = text.map_err(|error| error.at(&frame.template.source, expr.offset))?;
        self.write(frame, &text, offset, false)
    }

    fn branch(
        &mut self,
        frame: &Frame,
        branches: &[(Expr, Body)],
        otherwise: &Body,
    ) -> Result<Flow> {
        for (condition, body) in branches {
            if self.is_true(frame, condition)? {
                return self.run(frame, body);
            }
        }
        self.run(frame, otherwise)
    }

    pub(super) fn assign(&mut self, frame: &Frame, target: &Target, value: Value) -> Result<()> {
        match target {
            Target::Name(name) => self.scopes.set(frame.scope, name, value),
            Target::Attribute(name, attribute) => {
                let holder = self.scopes.get(frame.scope, name).unwrap_or_default();
                let Some(Namespace(attributes)) = holder.as_object() else {
                    bail!("cannot assign to an attribute of '{name}', which is not a namespace()");
                };
                attributes.insert(attribute.clone(), value);
            }
            Target::Tuple(targets) => {
                let items = python::iterate(&value)?;
                if items.len() != targets.len() {
                    bail!(
                        "expected {} values to unpack, got {}",
                        targets.len(),
                        items.len()
                    );
                }
                for (target, item) in targets.iter().zip(items) {
                    self.assign(frame, target, item)?;
                }
            }
        }
        Ok(())
    }

    /// Filters the text of a body, then assigns it, or without a target writes it.
    fn filter_body(
        &mut self,
        frame: &Frame,
        target: Option<&Target>,
        filters: &[Application],
        body: &Body,
        offset: usize,
    ) -> Result<Flow> {
        let (flow, output) =
            self.capture(|eval| eval.scoped(frame, |eval, frame| eval.run(frame, body)))?;
        if flow == Flow::Next {
            let text = self.captured(frame, output);
            let value = filters
                .iter()
                .try_fold(text, |value, filter| self.apply(frame, value, filter))?;
            match target {
                Some(target) => self.assign(frame, target, value)?,
                None => self.write(frame, &python::text(&value)?, offset, false)?,
            }
        }
        Ok(flow)
    }

    fn with(&mut self, outer: &Frame, assignments: &[(Target, Expr)], body: &Body) -> Result<Flow> {
        self.scoped(outer, |eval, inner| {
            for (target, expr) in assignments {
                let value = eval.eval(outer, expr)?;
                eval.assign(inner, target, value)?;
            }
            eval.run(inner, body)
        })
    }

    fn load_body(
        &mut self,
        frame: &Frame,
        format: Format,
        target: &Target,
        body: &Body,
    ) -> Result<()> {
        let (_, output) =
            self.capture(|eval| eval.scoped(frame, |eval, frame| eval.run(frame, body)))?;
        let value = self.load_data(format, "the block", &output)?;
        self.assign(frame, target, value)
    }
}
