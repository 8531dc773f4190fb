//! Runs a parsed template.

mod calls;
mod expressions;
mod loops;
mod meter;
mod scopes;
mod statements;
mod templates;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use saltern_value::{Dict, Str, Value};

pub(crate) use calls::is_callable;
pub(crate) use templates::Module;

use self::meter::{Meter, STEP_BYTES};
use self::scopes::{ScopeId, Scopes};
use self::templates::{Inheritance, Loader};
use crate::error::{Error, Result};
use crate::python::{self, Undefined};
use crate::source::Output;
use crate::stack::Stack;
use crate::syntax::{Syntax, Template};
use crate::{Context, Limits, Renderer};

pub(crate) fn render(
    renderer: &Renderer,
    context: &Context,
    syntax: &Syntax,
    variables: Dict,
    template: Arc<Template>,
) -> Result<Output> {
    let limits = &renderer.options.limits;
    let mut eval = Eval {
        renderer,
        context,
        syntax,
        limits,
        loader: Loader::new(&variables),
        scopes: Scopes::new(variables),
        output: Output::default(),
        markup: FxHashMap::default(),
        meter: Meter::default(),
        calls: 0,
        stack: Stack::new(limits.stack),
    };
    let scope = eval.scopes.open(None);
    eval.run_template(template, scope)?;
    Ok(eval.output)
}

/// The state of one rendering, imports and all.
pub(crate) struct Eval<'a> {
    renderer: &'a Renderer,
    pub context: &'a Context<'a>,
    syntax: &'a Syntax,
    limits: &'a Limits,
    loader: Loader,
    scopes: Scopes,
    output: Output,
    /// The strings that Jinja would hold as `Markup`, by address. Elsewhere they are plain strings.
    markup: FxHashMap<usize, Str>,
    meter: Meter,
    calls: usize,
    stack: Stack,
}

/// Where a piece of a template runs.
#[derive(Clone)]
struct Frame {
    template: Arc<Template>,
    scope: ScopeId,
    inheritance: Arc<Inheritance>,
    autoescape: bool,
}

/// The bytes of a string or a sequence, without what its items point to.
fn own_size(value: &Value) -> usize {
    match value {
        Value::List(list) => list.len() * size_of::<Value>(),
        Value::Tuple(items) => size_of_val(&**items),
        other => other.as_bytes().map_or(0, <[u8]>::len),
    }
}

impl Eval<'_> {
    fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > self.limits.output {
            return Err(python::too_large(self.limits.output));
        }
        Ok(())
    }

    /// Counts a value that an operator or a call has built.
    pub fn built(&mut self, value: Value) -> Result<Value> {
        let bytes = own_size(&value);
        self.check_size(bytes)?;
        self.work(bytes / STEP_BYTES)?;
        Ok(value)
    }

    /// The value of something that is missing, for the reason given.
    pub fn undefined(&self, reason: impl Fn() -> String + Send + Sync + 'static) -> Value {
        Undefined::value(!self.renderer.options.allow_undefined, reason)
    }

    /// Marks text as needing no HTML escaping.
    pub fn markup(&mut self, text: &str) -> Value {
        let text = Str::from(text);
        self.markup.insert(text.as_ptr().addr(), text.clone());
        text.into()
    }

    pub fn is_markup(&self, value: &Value) -> bool {
        value
            .as_str()
            .is_some_and(|text| self.markup.contains_key(&text.as_ptr().addr()))
    }

    /// The text of a value, escaped for HTML unless it is markup.
    pub fn escaped(&self, value: &Value) -> Result<Str> {
        let text = python::text(value)?;
        Ok(if self.is_markup(value) {
            text
        } else {
            python::escape_html(&text).into()
        })
    }

    /// The variables that the rendering began with.
    pub fn variables(&self) -> &Dict {
        self.scopes.globals()
    }

    /// Runs `body`, and returns what it wrote instead of keeping it.
    fn capture<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Output)> {
        let outer = std::mem::take(&mut self.output);
        let result = body(self);
        let inner = std::mem::replace(&mut self.output, outer);
        Ok((result?, inner))
    }

    /// Captured text as a value. Under `autoescape` it was escaped as it was written.
    fn captured(&mut self, frame: &Frame, output: Output) -> Value {
        if frame.autoescape {
            self.markup(&output.text)
        } else {
            output.text.into()
        }
    }

    /// Runs `body` in a new scope inside that of `frame`.
    fn scoped<T>(
        &mut self,
        frame: &Frame,
        body: impl FnOnce(&mut Self, &Frame) -> Result<T>,
    ) -> Result<T> {
        let scope = self.scopes.open(Some(frame.scope));
        let result = body(
            self,
            &Frame {
                scope,
                ..frame.clone()
            },
        );
        self.scopes.close(scope);
        result
    }

    /// Runs the body of a macro, a block or a recursive loop, and returns its text.
    fn invoke(
        &mut self,
        frame: &Frame,
        body: impl FnOnce(&mut Self, &Frame) -> Result<()>,
    ) -> Result<Value> {
        if self.calls >= self.limits.recursion {
            return Err(Error::limit(
                "jinja_recursion",
                self.limits.recursion,
                "look for a macro that always calls itself",
            ));
        }
        self.calls += 1;
        let result = self.capture(|eval| eval.scoped(frame, body));
        self.calls -= 1;
        let ((), output) = result.map_err(|error| error.via("called from"))?;
        Ok(self.captured(frame, output))
    }
}
