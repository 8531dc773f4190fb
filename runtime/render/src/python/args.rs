//! Arguments, and the built-in functions that take them.

use std::sync::Arc;

use saltern_value::{Dict, Object, Str, Value};

use super::{as_dict, as_int, as_str, truth};
use crate::error::{Error, Result, bail};
use crate::eval::Eval;

/// A filter or a test.
pub(crate) type Builtin = fn(&mut Eval, &Value, Args) -> Result<Value>;

/// The arguments of a call.
#[derive(Clone, Default)]
pub(crate) struct Args {
    pub positional: Vec<Value>,
    pub keywords: Vec<(Str, Value)>,
}

impl Args {
    pub fn of(positional: impl IntoIterator<Item = Value>) -> Self {
        Self {
            positional: positional.into_iter().collect(),
            keywords: Vec::new(),
        }
    }

    pub fn add_keyword(&mut self, name: Str, value: Value) -> Result<()> {
        if self.keywords.iter().any(|(known, _)| *known == name) {
            bail!("got multiple values for argument '{name}'");
        }
        self.keywords.push((name, value));
        Ok(())
    }

    pub fn take_keyword(&mut self, name: &str) -> Option<Value> {
        let position = self
            .keywords
            .iter()
            .position(|(known, _)| **known == *name)?;
        Some(self.keywords.remove(position).1)
    }

    /// Matches the arguments to parameters, and refuses any left over.
    pub fn bind<const N: usize>(mut self, names: [&'static str; N]) -> Result<[Arg; N]> {
        if self.positional.len() > N {
            bail!(
                "expected at most {N} argument(s), got {}",
                self.positional.len()
            );
        }
        let mut positional = std::mem::take(&mut self.positional).into_iter();
        let bound = names.map(|name| Arg {
            name,
            value: positional.next().or_else(|| self.take_keyword(name)),
        });
        self.rest().map(|_| bound)
    }

    /// The positional arguments, where no keyword is expected.
    pub fn rest(self) -> Result<Vec<Value>> {
        match self.keywords.first() {
            Some((name, _)) => bail!("got an unexpected keyword argument '{name}'"),
            None => Ok(self.positional),
        }
    }

    /// Refuses any argument, and passes a result through.
    pub fn none(self, result: impl Into<Value>) -> Result<Value> {
        self.bind([]).map(|[]| result.into())
    }

    /// The only argument.
    pub fn one(self, name: &'static str) -> Result<Value> {
        self.bind([name])?[0].value().cloned()
    }
}

/// What was passed for one parameter. A reader with no default requires it.
pub(crate) struct Arg {
    name: &'static str,
    value: Option<Value>,
}

impl Arg {
    pub fn value(&self) -> Result<&Value> {
        let missing =
            || Error::evaluation(format_args!("the argument '{}' is required", self.name));
        self.value.as_ref().ok_or_else(missing)
    }

    /// The value, unless it is absent or `None`.
    pub fn given(&self) -> Option<&Value> {
        self.value.as_ref().filter(|value| !value.is_none())
    }

    pub fn or(&self, default: impl Into<Value>) -> Value {
        self.value.clone().unwrap_or_else(|| default.into())
    }

    pub fn str(&self) -> Result<&str> {
        as_str(self.value()?)
    }

    pub fn str_or<'a>(&'a self, default: &'a str) -> Result<&'a str> {
        self.given().map_or(Ok(default), as_str)
    }

    pub fn int_or(&self, default: i128) -> Result<i128> {
        self.given().map_or(Ok(default), as_int)
    }

    /// A width or a count, where a negative one is as good as zero.
    pub fn size(&self) -> Result<usize> {
        Ok(as_int(self.value()?)?
            .max(0)
            .try_into()
            .unwrap_or(usize::MAX))
    }

    pub fn size_or(&self, default: usize) -> Result<usize> {
        self.given().map_or(Ok(default), |_| self.size())
    }

    /// The most times to do something, where a negative number means always.
    pub fn times(&self) -> Result<usize> {
        Ok(self.int_or(-1)?.try_into().unwrap_or(usize::MAX - 1))
    }

    pub fn dict(&self) -> Result<&Dict> {
        as_dict(self.value()?)
    }

    pub fn flag(&self) -> Result<bool> {
        self.flag_or(false)
    }

    pub fn flag_or(&self, default: bool) -> Result<bool> {
        self.value.as_ref().map_or(Ok(default), truth)
    }
}

type Body = dyn Fn(&mut Eval, Args) -> Result<Value> + Send + Sync;

/// A global function or a bound method.
pub(crate) struct Function(Box<Body>);

impl Function {
    pub fn value(body: impl Fn(&mut Eval, Args) -> Result<Value> + Send + Sync + 'static) -> Value {
        Value::Object(Arc::new(Self(Box::new(body))))
    }

    pub fn call(&self, eval: &mut Eval, args: Args) -> Result<Value> {
        self.0(eval, args)
    }
}

impl Object for Function {
    fn type_name(&self) -> &'static str {
        "builtin_function_or_method"
    }
}

type Method<T> = fn(&T, Args) -> Result<Value>;

/// The methods of a type, by name.
pub(crate) struct Methods<T: ?Sized + 'static>(pub &'static [(&'static str, Method<T>)]);

impl<T: ?Sized> Methods<T> {
    /// The method `name` of `this`, if `view` finds a `T` there.
    pub fn bind(&self, this: &Value, name: &str, view: fn(&Value) -> Option<&T>) -> Option<Value> {
        view(this)?;
        let (_, method) = *self.0.iter().find(|(known, _)| *known == name)?;
        let this = this.clone();
        Some(Function::value(move |_, args| {
            method(view(&this).expect("a value keeps its type"), args)
        }))
    }
}
