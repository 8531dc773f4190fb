//! Evaluates expressions.

use std::sync::Arc;

use saltern_value::{Dict, Str, Value};

use super::calls::{Closure, Salt};
use super::loops::Loop;
use super::templates::Blocks;
use super::{Eval, Frame, Module};
use crate::error::{Result, suggest};
use crate::host::Lazy;
use crate::library;
use crate::python::{self, Comparison, Function, Operator, Undefined};
use crate::syntax::ast::{Application, Arguments, Expr, Kind};

fn forced(value: Value) -> Value {
    value
        .as_object::<Lazy>()
        .map(|lazy| lazy.whole().clone().into())
        .unwrap_or(value)
}

impl Eval<'_> {
    pub(super) fn eval(&mut self, frame: &Frame, expr: &Expr) -> Result<Value> {
        self.subject(frame, expr).map(forced)
    }

    /// Evaluates something that is only looked into, so a lazy dict may stay lazy.
    fn subject(&mut self, frame: &Frame, expr: &Expr) -> Result<Value> {
        let value = self
            .spend(1)
            .and_then(|()| self.evaluate(frame, &expr.kind));
        value.map_err(|error| error.at(&frame.template.source, expr.offset))
    }

    pub(super) fn is_true(&mut self, frame: &Frame, expr: &Expr) -> Result<bool> {
        python::truth(&self.eval(frame, expr)?)
            .map_err(|error| error.at(&frame.template.source, expr.offset))
    }

    fn eval_all(&mut self, frame: &Frame, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.eval(frame, expr)).collect()
    }

    /// Each arm is one call, which keeps this frame of the recursion small.
    fn evaluate(&mut self, frame: &Frame, kind: &Kind) -> Result<Value> {
        match kind {
            Kind::Constant(value) => Ok(value.clone()),
            Kind::Name(name) => Ok(self.variable(frame, name)),
            Kind::List(items) => self.eval_all(frame, items).map(Value::from),
            Kind::Tuple(items) => self.eval_all(frame, items).and_then(python::tuple),
            Kind::Dict(entries) => self.dict(frame, entries),
            Kind::Attribute(subject, name) => self
                .subject(frame, subject)
                .and_then(|value| self.attribute(&value, name)),
            Kind::Item(subject, key) => self.subscript(frame, subject, key),
            Kind::Slice(subject, bounds) => self.slice(frame, subject, bounds),
            Kind::Call(callee, arguments) => self.eval_call(frame, callee, arguments),
            Kind::Apply(subject, test) if matches!(&*test.name, "defined" | "undefined") => self
                .subject(frame, subject)
                .and_then(|value| self.apply(frame, value, test)),
            Kind::Apply(subject, filter) => self
                .eval(frame, subject)
                .and_then(|value| self.apply(frame, value, filter)),
            Kind::Not(operand) => self.is_true(frame, operand).map(|flag| (!flag).into()),
            Kind::Sign(sign, operand) => self
                .eval(frame, operand)
                .and_then(|value| sign.apply_unary(&value)),
            Kind::Binary(left, operator, right) => self.binary(frame, left, *operator, right),
            Kind::Concat(parts) => self
                .eval_all(frame, parts)
                .and_then(|parts| self.concat(&parts, frame.autoescape)),
            Kind::Compare(first, links) => self.compare(frame, first, links),
            Kind::And(left, right) => self.short_circuit(frame, left, false, right),
            Kind::Or(left, right) => self.short_circuit(frame, left, true, right),
            Kind::Conditional {
                condition,
                then,
                otherwise,
            } => match (self.is_true(frame, condition)?, otherwise) {
                (true, _) => self.eval(frame, then),
                (false, Some(otherwise)) => self.eval(frame, otherwise),
                (false, None) => Ok(Undefined::value(false, || {
                    "is missing: an inline if was false and has no else".into()
                })),
            },
        }
    }

    fn variable(&self, frame: &Frame, name: &Str) -> Value {
        let found = self
            .scopes
            .get(frame.scope, name)
            .or_else(|| match &**name {
                "salt" => Some(Value::Object(Arc::new(Salt::Root))),
                "self" => Some(Value::Object(Arc::new(Blocks(frame.clone())))),
                _ => library::global(name),
            });
        found.unwrap_or_else(|| {
            let (name, globals) = (name.clone(), self.variables().clone());
            let mut known: Vec<Str> = self
                .scopes
                .visible(frame.scope)
                .map(|(name, _)| name.clone())
                .collect();
            known.extend(globals.keys().map(|name| name.to_str()));
            self.undefined(move || format!("'{name}' is undefined{}", suggest(&name, known.iter())))
        })
    }

    fn dict(&mut self, frame: &Frame, entries: &[(Expr, Expr)]) -> Result<Value> {
        let dict = Dict::new();
        for (key, value) in entries {
            dict.insert(
                python::key(&self.eval(frame, key)?)?,
                self.eval(frame, value)?,
            );
        }
        Ok(dict.into())
    }

    /// `subject.name`: an attribute, or else an item.
    pub fn attribute(&self, subject: &Value, name: &Str) -> Result<Value> {
        let key = Value::from(name.clone());
        let found = self
            .own_attribute(python::defined(subject)?, name)
            .or_else(|| python::item(subject, &key));
        Ok(found.unwrap_or_else(|| self.missing(subject, key)))
    }

    /// `subject[key]`: an item, or else an attribute.
    pub fn item(&self, subject: &Value, key: &Value) -> Result<Value> {
        let found = python::item(python::defined(subject)?, python::strict(key)?);
        let found = found.or_else(|| self.own_attribute(subject, key.as_str()?));
        Ok(found.unwrap_or_else(|| self.missing(subject, key.clone())))
    }

    pub fn own_attribute(&self, subject: &Value, name: &str) -> Option<Value> {
        if let Some(salt) = subject.as_object::<Salt>() {
            Some(self.salt_member(salt, name))
        } else if let Some(state) = subject.as_object::<Loop>() {
            state.attribute(subject, name)
        } else if let Some(module) = subject.as_object::<Module>() {
            module.exports.get(name)
        } else if let Some(closure) = subject.as_object::<Closure>() {
            closure.attribute(name)
        } else if let Some(cycler) = subject.as_object::<library::Cycler>() {
            cycler.attribute(subject, name)
        } else if let Some(Blocks(frame)) = subject.as_object() {
            Some(Value::Object(Arc::new(frame.block(name, 0, false)?)))
        } else if subject.as_object::<Lazy>().is_some() && name == "get" {
            let lazy = subject.clone();
            Some(Function::value(move |_, args| {
                let [key, default] = args.bind(["key", "default"])?;
                Ok(python::item(&lazy, python::key(key.value()?)?)
                    .unwrap_or_else(|| default.or(Value::None)))
            }))
        } else if subject.as_object::<Lazy>().is_some() {
            python::attribute(&Dict::new().into(), name)?;
            python::attribute(&forced(subject.clone()), name)
        } else {
            python::attribute(subject, name)
        }
    }

    pub fn missing(&self, subject: &Value, key: Value) -> Value {
        let (kind, keys) = (
            subject.type_name(),
            subject.as_dict().cloned().unwrap_or_default(),
        );
        let Value::Str(name) = key else {
            let key = python::text(&key).unwrap_or_default();
            return self.undefined(move || format!("{kind} object has no element {key}"));
        };
        self.undefined(move || {
            let hint = suggest(&name, keys.keys().map(|key| key.to_str()));
            format!(
                "'{kind} object' has no attribute '{}'{hint}",
                name.escape_debug()
            )
        })
    }

    fn subscript(&mut self, frame: &Frame, subject: &Expr, key: &Expr) -> Result<Value> {
        let (subject, key) = (self.subject(frame, subject)?, self.eval(frame, key)?);
        self.item(&subject, &key)
    }

    fn slice(
        &mut self,
        frame: &Frame,
        subject: &Expr,
        bounds: &[Option<Expr>; 3],
    ) -> Result<Value> {
        let subject = self.eval(frame, subject)?;
        let mut numbers = [None; 3];
        for (number, bound) in numbers.iter_mut().zip(bounds) {
            let bound = bound
                .as_ref()
                .map(|bound| self.eval(frame, bound))
                .transpose()?;
            *number = bound
                .filter(|bound| !bound.is_none())
                .as_ref()
                .map(python::as_int)
                .transpose()?;
        }
        self.built(python::slice(&subject, numbers)?)
    }

    fn eval_call(&mut self, frame: &Frame, callee: &Expr, arguments: &Arguments) -> Result<Value> {
        let (callee, args) = (self.eval(frame, callee)?, self.arguments(frame, arguments)?);
        self.call(&callee, args)
    }

    pub(super) fn apply(
        &mut self,
        frame: &Frame,
        subject: Value,
        application: &Application,
    ) -> Result<Value> {
        let Application {
            offset,
            name,
            is_test,
            function,
            arguments,
        } = application;
        let table = if *is_test {
            &library::TESTS
        } else {
            &library::FILTERS
        };
        let result = function
            .map_or_else(|| table.require(name), Ok)
            .and_then(|function| {
                let args = self.arguments(frame, arguments)?;
                let result = function(self, &subject, args)?;
                self.built(result)
            });
        result.map_err(|error| error.at(&frame.template.source, *offset))
    }

    fn binary(
        &mut self,
        frame: &Frame,
        left: &Expr,
        operator: Operator,
        right: &Expr,
    ) -> Result<Value> {
        let operands = [self.eval(frame, left)?, self.eval(frame, right)?];
        if operator == Operator::Add && operands.iter().all(|operand| operand.as_str().is_some()) {
            return self.concat(&operands, true);
        }
        let value = self.built(operator.apply(&operands[0], &operands[1])?)?;
        // Repetition makes much out of little, so its size counts as steps.
        if operator == Operator::Multiply {
            self.spend(super::own_size(&value) / super::STEP_BYTES)?;
        }
        Ok(value)
    }

    /// Joins text. If `escaping` and any part is markup, the others are escaped to match.
    fn concat(&mut self, parts: &[Value], escaping: bool) -> Result<Value> {
        let is_markup = escaping && parts.iter().any(|part| self.is_markup(part));
        let (mut texts, mut size) = (Vec::with_capacity(parts.len()), 0);
        for part in parts {
            let text = match is_markup {
                true => self.escaped(part),
                false => python::text(part),
            }?;
            size += text.len();
            self.check_size(size)?;
            texts.push(text);
        }
        let text = texts.concat();
        let value = if is_markup {
            self.markup(&text)
        } else {
            text.into()
        };
        self.built(value)
    }

    fn compare(
        &mut self,
        frame: &Frame,
        first: &Expr,
        links: &[(Comparison, Expr)],
    ) -> Result<Value> {
        let mut left = self.eval(frame, first)?;
        for (comparison, right) in links {
            let right = self.subject(frame, right)?;
            let holds = match (right.as_object(), comparison) {
                (Some(Salt::Root), Comparison::In | Comparison::NotIn) => {
                    self.context.functions.exists(&python::text(&left)?)
                        == (*comparison == Comparison::In)
                }
                _ => comparison.apply(&left, &right)?,
            };
            if !holds {
                return Ok(false.into());
            }
            left = right;
        }
        Ok(true.into())
    }

    fn short_circuit(
        &mut self,
        frame: &Frame,
        left: &Expr,
        stops_at: bool,
        right: &Expr,
    ) -> Result<Value> {
        let value = self.eval(frame, left)?;
        let truth =
            python::truth(&value).map_err(|error| error.at(&frame.template.source, left.offset))?;
        if truth == stops_at {
            Ok(value)
        } else {
            self.eval(frame, right)
        }
    }
}
