//! `sys`: what the manifests say.

use std::collections::{BTreeMap, BTreeSet};

use saltern_pattern::fnmatch;
use saltern_policy::FunctionKind::{self, Execution, State};
use saltern_policy::{Function, Param, ParamKind};
use saltern_render::built_in_renderers;
use saltern_value::{Dict, Str, Value, dict};

use super::{Args, Native, native, pure};
use crate::caller::Caller;
use crate::error::Error;
use crate::python::Kind;

pub(super) static FUNCTIONS: &[Native] = &[
    pure(
        "doc(*names)",
        "Describes the execution functions that match: their parameters and capabilities.",
        |caller, args| Ok(by_name(matching(caller, args, Execution), doc)),
    ),
    pure(
        "state_doc(*names)",
        "Describes the state functions that match.",
        |caller, args| Ok(by_name(matching(caller, args, State), doc)),
    ),
    pure(
        "argspec(*names, module=)",
        "Gives the parameters of the execution functions that match.",
        |caller, args| Ok(by_name(matching(caller, args, Execution), argspec)),
    ),
    pure(
        "state_argspec(*names, module=)",
        "Gives the parameters of the state functions that match.",
        |caller, args| Ok(by_name(matching(caller, args, State), argspec)),
    ),
    pure(
        "manifest(*names)",
        "Gives the manifest's entry for each state, execution function and beacon that matches.",
        |caller, args| {
            let functions =
                [State, Execution, FunctionKind::Beacon].map(|kind| matching(caller, args, kind));
            saltern_formats::to_value(&functions.concat()).map_err(Error::failed)
        },
    ),
    pure(
        "list_functions(*names)",
        "Lists the execution functions that match.",
        |caller, args| {
            Ok(matching(caller, args, Execution)
                .iter()
                .map(|function| &function.name)
                .collect())
        },
    ),
    pure(
        "list_state_functions(*names)",
        "Lists the state functions that match.",
        |caller, args| {
            Ok(matching(caller, args, State)
                .iter()
                .map(|function| &function.name)
                .collect())
        },
    ),
    pure(
        "list_modules(*names)",
        "Lists the execution modules that match.",
        |caller, args| Ok(modules(&matching(caller, args, Execution))),
    ),
    pure(
        "list_state_modules(*names)",
        "Lists the state modules that match.",
        |caller, args| Ok(modules(&matching(caller, args, State))),
    ),
    pure(
        "list_returners(*names)",
        "Lists the returners that match.",
        |caller, args| Ok(modules(&returners(caller, args))),
    ),
    pure(
        "list_returner_functions(*names)",
        "Lists the functions of returners that match.",
        |caller, args| Ok(returners(caller, args).iter().map(|it| &it.name).collect()),
    ),
    pure(
        "returner_doc(*names)",
        "Describes the functions of returners that match.",
        |caller, args| Ok(by_name(returners(caller, args), doc)),
    ),
    pure(
        "returner_argspec(*names, module=)",
        "Gives the parameters of the functions of returners that match.",
        |caller, args| Ok(by_name(returners(caller, args), argspec)),
    ),
    pure(
        "list_renderers(*names)",
        "Lists the renderers that match.",
        |caller, args| Ok(renderers(caller, args).keys().collect()),
    ),
    pure(
        "renderer_doc(*names)",
        "Describes the renderers that match.",
        |caller, args| Ok(renderers(caller, args).into()),
    ),
    native(
        "reload_modules()",
        "Has this job look for its modules again. Each new job does that anyway.",
        |caller, _| {
            caller.job.reload_modules();
            Ok(true.into())
        },
    )
    .needs(&[]),
];

fn module_of(function: &Function) -> &str {
    function.name.split('.').next().unwrap_or_default()
}

fn globs(args: &Args) -> Vec<Str> {
    let names = [args.items("names"), args.items("module")].concat();
    names.iter().map(Value::to_str).collect()
}

/// Whether the globs select a function, by its own name or its module's. With none, they select all.
fn selects(globs: &[Str], name: &str) -> bool {
    let module = name.split('.').next().unwrap_or_default();
    let selects = |glob: &str| fnmatch(name, glob) || fnmatch(module, glob);
    globs.is_empty() || globs.iter().any(|glob| selects(glob.trim_end_matches('.')))
}

fn returners<'a>(caller: &'a Caller, args: &Args) -> Vec<&'a Function> {
    let (globs, all) = (globs(args), caller.plugins(Kind::Returners));
    all.filter(|it| selects(&globs, &it.name)).collect()
}

/// What is said of each renderer that matches, by its name.
fn renderers(caller: &Caller, args: &Args) -> Dict {
    let custom = caller.plugins(Kind::Renderers);
    let custom = custom.filter_map(|it| Some((it.name.strip_suffix(".render")?, &*it.doc)));
    let mut all = BTreeMap::from_iter(custom);
    for name in built_in_renderers() {
        all.insert(name, "It is built in.");
    }
    let globs = globs(args);
    all.into_iter()
        .filter(|(name, _)| selects(&globs, name))
        .collect()
}

/// The functions that the globs in `names` select, sorted.
fn matching<'a>(caller: &'a Caller, args: &Args, kind: FunctionKind) -> Vec<&'a Function> {
    let globs = globs(args);
    let is_wanted = |function: &&Function| selects(&globs, &function.name);
    // Loading all of Salt's modules takes seconds.
    let may_select = |module: &str| {
        let starts = |glob: &str| fnmatch(module, glob.split('.').next().unwrap_or(glob));
        globs.is_empty() || globs.iter().any(|it| it.starts_with('*') || starts(it))
    };
    let engines = caller.native_states();
    let engines = engines.filter(|_| kind == State);
    let mut functions: Vec<_> = engines.filter(is_wanted).collect();
    match &globs[..] {
        // One full name needs no look at the other modules.
        [name] if name.trim_end_matches('.').contains('.') && !name.contains(['*', '?', '[']) => {
            let found = caller.function(kind, name.trim_end_matches('.'));
            functions.extend(found.map(|(function, _)| function));
        }
        _ => functions.extend(caller.functions_in(kind, may_select).filter(is_wanted)),
    }
    functions.sort_by_key(|function| &function.name);
    functions
}

fn by_name(functions: Vec<&Function>, describe: fn(&Function) -> Value) -> Value {
    let entries = functions
        .into_iter()
        .map(|function| (&function.name, describe(function)));
    entries.collect::<Dict>().into()
}

fn modules(functions: &[&Function]) -> Value {
    let names: BTreeSet<_> = functions
        .iter()
        .map(|function| module_of(function))
        .collect();
    names.into_iter().collect()
}

fn doc(function: &Function) -> Value {
    let mut text = function.doc.clone() + "\n";
    for param in &function.params {
        text += &format!("\n{}\n", heading(param));
        text.extend(param.doc.lines().map(|line| format!("    {line}\n")));
    }
    if !function.needs.is_empty() {
        text += "\nNeeds:\n";
    }
    for need in &function.needs {
        let when = need
            .when()
            .map(|argument| format!(", with {argument}"))
            .unwrap_or_default();
        let what = format!("{} {}", need.capability(), need.templates().join(" "));
        text += &format!("    {}{when}\n", what.trim_end());
    }
    text.into()
}

fn heading(param: &Param) -> String {
    let stars = match param.kind {
        ParamKind::Variadic => "*",
        ParamKind::Rest => "**",
        _ => "",
    };
    let notes = [
        Some(param.type_name.clone()).filter(|name| !name.is_empty()),
        param.required.then(|| "required".into()),
        param
            .default
            .as_ref()
            .map(|default| format!("default {default}")),
    ];
    match notes.into_iter().flatten().collect::<Vec<_>>().join(", ") {
        notes if notes.is_empty() => format!("{stars}{}", param.name),
        notes => format!("{stars}{} ({notes})", param.name),
    }
}

fn argspec(function: &Function) -> Value {
    let of_kind = |kind| {
        function
            .params
            .iter()
            .filter(move |param| param.kind == kind)
    };
    let or_none = |items: Vec<Value>| Some(items).filter(|items| !items.is_empty());
    let default = |param: &Param| {
        let json = param.default.clone().unwrap_or_default().to_string();
        saltern_formats::wire::decode(&json).unwrap_or_default()
    };
    let optional = of_kind(ParamKind::Positional).skip_while(|param| param.required);
    dict! {
        "args" => or_none(of_kind(ParamKind::Positional).map(|param| Value::from(&param.name)).collect()),
        "defaults" => or_none(optional.map(default).collect()),
        "varargs" => of_kind(ParamKind::Variadic).next().map(|_| true),
        "kwargs" => of_kind(ParamKind::Rest).next().map(|_| true),
    }
    .into()
}
