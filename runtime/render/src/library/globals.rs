//! The functions that every template has.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use saltern_value::{Dict, List, Object, Value};

use crate::error::{Error, Result, bail};
use crate::eval::Eval;
use crate::python::{self, Args, Function, Namespace, ViewKind};

/// The longest range that Jinja's sandbox allows.
const MAX_RANGE: usize = 100_000;

pub(crate) fn global(name: &str) -> Option<Value> {
    let function: fn(&mut Eval, Args) -> Result<Value> = match name {
        "range" => range,
        "dict" => |_, args| dict(args).map(Value::from),
        "odict" => |_, args| Ok(dict(args)?.with_ordered(true).into()),
        "namespace" => |_, args| Ok(Value::Object(Arc::new(Namespace(dict(args)?)))),
        "cycler" => |_, args| Cycler::value(args.rest()?),
        "joiner" => joiner,
        "lipsum" => super::random::lipsum,
        "raise" => |_, args| Err(Error::evaluation(python::text(&args.one("msg")?)?)),
        "ifelse" => ifelse,
        "show_full_context" => |eval, args| {
            let plain = |(name, value): (Value, Value)| match &value {
                Value::Object(object) => (name, object.as_data()),
                _ => (name, Some(value)),
            };
            args.none(eval.variables().iter().map(plain).collect::<Dict>())
        },
        _ => return None,
    };
    Some(Function::value(function))
}

fn dict(args: Args) -> Result<Dict> {
    let dict = Dict::new();
    python::update(&dict, args).map(|()| dict)
}

fn range(eval: &mut Eval, args: Args) -> Result<Value> {
    let [start, stop, step] = match args
        .rest()?
        .iter()
        .map(python::as_int)
        .collect::<Result<Vec<_>>>()?[..]
    {
        [stop] => [0, stop, 1],
        [start, stop] => [start, stop, 1],
        [start, stop, step] if step != 0 => [start, stop, step],
        _ => bail!("range takes a stop, or a start and a stop and perhaps a step that is not zero"),
    };
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let numbers = numbers.take_while(|&number| {
        if step > 0 {
            number < stop
        } else {
            number > stop
        }
    });
    let items: Vec<Value> = numbers.take(MAX_RANGE + 1).map(Value::Int).collect();
    if items.len() > MAX_RANGE {
        return Err(Error::limit("range", MAX_RANGE, "Salt has the same"));
    }
    eval.spend(items.len())?;
    Ok(ViewKind::Range([start, stop, step]).of(items))
}

fn joiner(_: &mut Eval, args: Args) -> Result<Value> {
    let (separator, used) = (
        python::text(&args.bind(["sep"])?[0].or(", "))?,
        AtomicBool::new(false),
    );
    Ok(Function::value(move |_, args| {
        args.none(if used.swap(true, Relaxed) {
            separator.clone()
        } else {
            "".into()
        })
    }))
}

/// `ifelse(target, value, target, value, ..., default)` picks by the first target that matches.
fn ifelse(eval: &mut Eval, mut args: Args) -> Result<Value> {
    const DEFAULT: &str = "SALT_IFELSE_FUNCTION_DEFAULT";
    let (pairs, [default]) = args.positional.as_chunks() else {
        bail!("The ifelse function must have an odd number of arguments!");
    };
    let wanted = pairs
        .iter()
        .filter(|[target, _]| target.as_bool() != Some(false));
    let lookup: Dict = wanted
        .map(|[target, value]| {
            (
                if target.as_bool().is_some() {
                    "*".into()
                } else {
                    target.clone()
                },
                value,
            )
        })
        .chain([(DEFAULT.into(), default)])
        .collect();
    args.positional = vec![lookup.into()];
    args.add_keyword("default".into(), DEFAULT.into())?;
    eval.call_salt("match.filter_by", args)
}

/// What `cycler()` makes.
pub(crate) struct Cycler {
    items: List,
    position: AtomicUsize,
}

impl Object for Cycler {
    fn type_name(&self) -> &'static str {
        "Cycler"
    }
}

impl Cycler {
    const METHODS: python::Methods<Self> = python::Methods(&[
        ("next", |this, args| {
            args.none(this.at(this.position.fetch_add(1, Relaxed)))
        }),
        ("reset", |this, args| {
            args.none(Value::None)
                .inspect(|_| this.position.store(0, Relaxed))
        }),
    ]);

    fn value(items: Vec<Value>) -> Result<Value> {
        if items.is_empty() {
            bail!("cycler needs at least one item");
        }
        Ok(Value::Object(Arc::new(Self {
            items: items.into(),
            position: AtomicUsize::new(0),
        })))
    }

    fn at(&self, position: usize) -> Option<Value> {
        self.items.get(position % self.items.len())
    }

    pub fn attribute(&self, this: &Value, name: &str) -> Option<Value> {
        match name {
            "current" => self.at(self.position.load(Relaxed)),
            _ => Self::METHODS.bind(this, name, Value::as_object),
        }
    }
}
