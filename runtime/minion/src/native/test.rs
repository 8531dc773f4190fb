//! The functions of `test` that call others, each with its own grant, or ask where they come from.

use saltern_policy::FunctionKind::Execution;
use saltern_value::{Dict, Value};

use super::{Args, Native, native, pure};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::registry::Code;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "cross_test(func, args=)",
        "Calls another function with a list of arguments.",
        |caller, args| caller.execute(&args.text("func", ""), &args.items("args"), &Dict::new()),
    )
    .needs(&["call {func}"]),
    native(
        "try(module, return_try_exception=, **kwargs)",
        "Calls another function, and gives `None` or its error if it fails. A denial is still an error.",
        attempt,
    )
    .needs(&["call {module}"]),
    pure(
        "provider(module)",
        "The name of what has a Salt module's functions, as the policy knows it.",
        |caller, args| {
            let prefix = format!("{}.", args.value("module"));
            let mut names = caller.functions(Execution).map(|function| &function.name);
            let first = names.find(|name| name.starts_with(&prefix));
            Ok(match first.and_then(|name| caller.function(Execution, name)) {
                Some((_, Code::Guest(module))) => (&module.identity.name).into(),
                Some((_, Code::Python(file))) => (&file.identity.name).into(),
                Some((_, Code::Native(_))) => args.value("module"),
                None => "".into(),
            })
        },
    ),
];

fn attempt(caller: &Caller, args: &Args) -> Result<Value> {
    let named = args.dict("kwargs")?.unwrap_or_default();
    match caller
        .aside()
        .execute(&args.text("module", ""), &[], &named)
    {
        Err(denial @ Error::Denied(..)) => Err(denial),
        Err(error) if args.flag("return_try_exception", false) => Ok(error.to_string().into()),
        result => Ok(result.unwrap_or_default()),
    }
}
