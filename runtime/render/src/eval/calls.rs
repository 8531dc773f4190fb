//! Calls: of macros, built-in functions, and Salt's execution functions.

use std::sync::Arc;

use saltern_value::{Dict, Object, Str, Value};

use super::loops::Loop;
use super::templates::BlockReference;
use super::{Eval, Frame};
use crate::error::{Error, Result, bail};
use crate::python::{self, Args, Function};
use crate::syntax::ast::{Arguments, Expr, Macro, Passing};

/// A macro, with the place where it was defined.
pub(super) struct Closure {
    definition: Arc<Macro>,
    frame: Frame,
}

impl Object for Closure {
    fn type_name(&self) -> &'static str {
        "Macro"
    }

    fn repr(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "<Macro '{}'>", self.definition.name)
    }
}

impl Closure {
    pub fn attribute(&self, attribute: &str) -> Option<Value> {
        let Macro {
            name,
            parameters,
            uses,
            ..
        } = &*self.definition;
        Some(match attribute {
            "name" => name.clone().into(),
            "arguments" => Value::Tuple(
                parameters
                    .iter()
                    .map(|(name, _)| name.clone().into())
                    .collect(),
            ),
            "catch_kwargs" => uses.kwargs.into(),
            "catch_varargs" => uses.varargs.into(),
            "caller" => uses.caller.into(),
            _ => return None,
        })
    }
}

/// `salt`, or one of its modules or functions.
pub(super) enum Salt {
    Root,
    Module(Str),
    Function(Str),
}

impl Object for Salt {
    fn type_name(&self) -> &'static str {
        match self {
            Self::Root => "salt",
            Self::Module(_) => "module",
            Self::Function(_) => "function",
        }
    }
}

pub(crate) fn is_callable(value: &Value) -> bool {
    value.as_object::<Closure>().is_some()
        || value.as_object::<Function>().is_some()
        || value.as_object::<Loop>().is_some()
        || value.as_object::<BlockReference>().is_some()
        || matches!(value.as_object(), Some(Salt::Function(_)))
        || python::is_undefined(value)
}

impl Eval<'_> {
    pub(super) fn arguments(&mut self, frame: &Frame, arguments: &Arguments) -> Result<Args> {
        let mut args = Args::default();
        for (passing, expr) in arguments {
            let value = self.eval(frame, expr)?;
            match passing {
                Passing::Position => args.positional.push(value),
                Passing::Items => args.positional.extend(python::iterate(&value)?),
                Passing::Keyword(name) => args.add_keyword(name.clone(), value)?,
                Passing::Entries => {
                    for (name, value) in python::as_dict(&value)?.iter() {
                        args.add_keyword(python::as_str(&name)?.into(), value)?;
                    }
                }
            }
        }
        Ok(args)
    }

    pub fn call(&mut self, callee: &Value, args: Args) -> Result<Value> {
        self.spend(1)?;
        let value = if let Some(function) = callee.as_object::<Function>() {
            function.call(self, args)?
        } else if let Some(Salt::Function(name)) = callee.as_object() {
            self.call_salt(name, args)?
        } else if let Some(closure) = callee.as_object() {
            self.call_macro(closure, args)?
        } else if let Some(state) = callee.as_object() {
            self.recurse(state, args)?
        } else if let Some(block) = callee.as_object() {
            args.bind([])?;
            self.render_block(block)?
        } else {
            bail!(
                "'{}' object is not callable",
                python::defined(callee)?.type_name()
            );
        };
        self.built(value)
    }

    pub fn call_salt(&mut self, function: &str, args: Args) -> Result<Value> {
        let kwargs = args.keywords.into_iter().collect();
        let functions = self.context.functions;
        let result = (self.meter).paused(|| functions.call(function, args.positional, kwargs));
        result.map_err(|cause| {
            Error::host(
                format_args!("Problem running salt function {function} in Jinja template"),
                cause,
            )
        })
    }

    /// What `holder.name` or `holder[name]` is, for `salt` and its modules.
    pub(super) fn salt_member(&self, holder: &Salt, name: &str) -> Value {
        let function = match holder {
            Salt::Root if name == "get" => {
                return Function::value(|eval, args| {
                    let [name, default] = args.bind(["key", "default"])?;
                    let function = eval.salt_member(&Salt::Root, name.str()?);
                    Ok(if python::is_undefined(&function) {
                        default.or(Value::None)
                    } else {
                        function
                    })
                });
            }
            Salt::Root if !name.contains('.') => {
                return Value::Object(Arc::new(Salt::Module(name.into())));
            }
            Salt::Root => name.to_owned(),
            Salt::Module(parent) | Salt::Function(parent) => format!("{parent}.{name}"),
        };
        if self.context.functions.exists(&function) {
            return Value::Object(Arc::new(Salt::Function(function.into())));
        }
        let obstacle = self.context.functions.obstacle(&function);
        self.undefined(move || match &obstacle {
            Some(obstacle) => format!("'salt' has no function '{function}'. {obstacle}"),
            None => format!("'salt' has no function '{function}'"),
        })
    }

    pub(super) fn closure(&mut self, frame: &Frame, definition: &Arc<Macro>) -> Value {
        self.scopes.keep(frame.scope);
        Value::Object(Arc::new(Closure {
            definition: definition.clone(),
            frame: frame.clone(),
        }))
    }

    /// `{% call %}`
    pub(super) fn call_with_body(
        &mut self,
        frame: &Frame,
        callee: &Expr,
        arguments: &Arguments,
        body: &Arc<Macro>,
        offset: usize,
    ) -> Result<()> {
        let callee = self.eval(frame, callee)?;
        let mut args = self.arguments(frame, arguments)?;
        args.add_keyword("caller".into(), self.closure(frame, body))?;
        let text = python::text(&self.call(&callee, args)?)?;
        self.write(frame, &text, offset, false)
    }

    fn call_macro(&mut self, Closure { definition, frame }: &Closure, args: Args) -> Result<Value> {
        self.invoke(frame, |eval, frame| {
            eval.bind_parameters(frame, definition, args)?;
            eval.run(frame, &definition.body).map(drop)
        })
    }

    fn bind_parameters(&mut self, frame: &Frame, definition: &Macro, mut args: Args) -> Result<()> {
        let Macro {
            name,
            parameters,
            uses,
            ..
        } = definition;
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        let mut defaults = Vec::new();
        for (parameter, default) in parameters {
            let given = positional.next().or_else(|| args.take_keyword(parameter));
            let value = given.unwrap_or_else(|| {
                defaults.extend(default.as_ref().map(|default| (parameter, default)));
                let parameter = parameter.clone();
                self.undefined(move || format!("parameter '{parameter}' was not provided"))
            });
            self.scopes.set(frame.scope, parameter, value);
        }
        if uses.caller {
            let caller = args.take_keyword("caller");
            let caller = caller.unwrap_or_else(|| {
                self.undefined(|| "'caller' is undefined outside {% call %}".into())
            });
            self.scopes.set(frame.scope, &"caller".into(), caller);
        }
        if uses.kwargs {
            self.scopes.set(
                frame.scope,
                &"kwargs".into(),
                Dict::from_iter(args.keywords).into(),
            );
        } else if let Some((keyword, _)) = args.keywords.first() {
            bail!("macro '{name}' takes no keyword argument '{keyword}'");
        }
        if uses.varargs {
            self.scopes
                .set(frame.scope, &"varargs".into(), python::tuple(positional)?);
        } else if positional.len() > 0 {
            bail!(
                "macro '{name}' takes not more than {} argument(s)",
                parameters.len()
            );
        }
        // A default is computed for each call, and may use the other parameters.
        for (parameter, default) in defaults {
            let value = self.eval(frame, default)?;
            self.scopes.set(frame.scope, parameter, value);
        }
        Ok(())
    }
}
