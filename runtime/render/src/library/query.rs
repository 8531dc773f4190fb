//! `json_query`, which is JMESPath.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use jmespath::functions::{AbsFn, CeilFn, FloorFn, Function, SumFn};
use jmespath::{Context, Rcvar, Runtime, Variable};
use saltern_formats::json;
use saltern_value::Value;

use super::Entries;
use crate::error::{Error, Result, bail};
use crate::python::{self, as_str};

pub(super) const FILTERS: Entries = &[("json_query", |_, value, args| {
    query(python::defined(value)?, as_str(&args.one("expr")?)?)
})];

/// The library recurses for each operator or bracket, and has no limit of its own.
const MAX_OPERATORS: usize = 200;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut runtime = Runtime::new();
    runtime.register_builtin_functions();
    runtime.register_function("abs", whole(AbsFn::new(), has_no_float));
    runtime.register_function("sum", whole(SumFn::new(), has_no_float));
    runtime.register_function("ceil", whole(CeilFn::new(), |_| true));
    runtime.register_function("floor", whole(FloorFn::new(), |_| true));
    runtime
});

/// `function`, but giving an integer where Python does: for the arguments that `is_whole` picks.
fn whole(function: impl Function + 'static, is_whole: fn(&[Rcvar]) -> bool) -> Box<dyn Function> {
    Box::new(move |args: &[Rcvar], context: &mut Context<'_>| {
        let result = function.evaluate(args, context)?;
        let number = result.as_number().filter(|_| is_whole(args));
        let integer = number.and_then(|it| Variable::from_json(&format!("{:.0}", it + 0.0)).ok());
        Ok(integer.map_or(result, Rcvar::new))
    })
}

fn has_no_float(values: &[Rcvar]) -> bool {
    values.iter().all(|value| match &**value {
        Variable::Number(number) => !number.is_f64(),
        Variable::Array(items) => has_no_float(items),
        _ => true,
    })
}

fn query(data: &Value, expression: &str) -> Result<Value> {
    if expression
        .matches(['.', '[', '{', '(', '|', '&', '!', '=', '<', '>', '*'])
        .count()
        > MAX_OPERATORS
    {
        bail!("json_query takes an expression of at most {MAX_OPERATORS} operators");
    }
    let data = json::dump(data, &json::DumpOptions::default()).map_err(Error::evaluation)?;
    let data = Variable::from_json(&data).map_err(Error::evaluation)?;
    // The library panics at a number that is too large for it.
    let search = || RUNTIME.compile(expression)?.search(data);
    match catch_unwind(AssertUnwindSafe(search)) {
        Ok(Ok(found)) => json::parse(&found.to_string()).map_err(Error::evaluation),
        Ok(Err(error)) => bail!("json_query cannot use '{expression}': {}", error.reason),
        Err(_) => bail!("json_query cannot use '{expression}'"),
    }
}
