//! `state.*`: compiling and running states.

mod atomic;
mod masked;
mod repair;
mod request;
mod session;
mod side_effects;

use std::collections::BTreeSet;
use std::path::Path;

use saltern_render::Source;
use saltern_states::{High, Modules, Plan, Signature};
use saltern_value::{Dict, Value, dict};

use self::session::{Halt, Session, names};
use super::{Args, Native, native};
use crate::caller::Caller;
use crate::drift::recording::Recording;
use crate::error::{Error, Result};

/// What a function gives, unless something halts it.
type Answer = Result<Value, Halt>;

/// A row of the table. `$open` is the way to begin a [`Session`]: with the run lock, or without.
macro_rules! function {
    ($signature:literal, $open:ident, $run:expr, $doc:literal) => {
        native($signature, $doc, |caller, args| {
            let session = Session::$open(caller, args);
            answer(
                caller,
                session
                    .and_then(|it| side_effects::tell(&it, atomic::guard(&it, || $run(&it, args)))),
            )
        })
    };
}

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Native] = &[
    function!("apply(mods=, **kwargs)", run, apply,
        "Applies the given SLS files, or else those of the top file."),
    function!("test(mods=, **kwargs)", dry_run, apply,
        "Predicts what state.apply would change."),
    function!("plan(mods=, **kwargs)", plan, apply,
        "Runs state.apply on a copy of the files, and says what it would change."),
    function!("highstate(test=, queue=, **kwargs)", run, highstate,
        "Applies the SLS files that the top file gives to this minion."),
    function!("top(topfn, test=, queue=, **kwargs)", run, highstate,
        "Applies the SLS files that another top file gives to this minion."),
    function!("sls(mods, test=, exclude=, queue=, **kwargs)", run, sls,
        "Applies the given SLS files."),
    function!("sls_id(id_, mods, test=, queue=, **kwargs)", run, sls_id,
        "Applies one ID of the given SLS files, and its requisites."),
    function!("single(fun, name, test=, queue=, **arguments)", run, single,
        "Runs one state function."),
    function!("high(data, test=, queue=, **kwargs)", run, high,
        "Runs states that are given as high data."),
    function!("low(data, queue=, **kwargs)", run, low,
        "Runs one state that is given as low data: state, fun, name and its arguments."),
    function!("react(fun, data, queue=, **kwargs)", run, react,
        "Runs a state function's reaction to watch, with a map of arguments, and not the state."),
    function!("template(tem, queue=, **kwargs)", run, template,
        "Applies an SLS file that is outside the state tree."),
    function!("template_str(tem, queue=, **kwargs)", run, template_str,
        "Applies the text of an SLS file."),
    function!("show_top(queue=, **kwargs)", show, show_top,
        "The SLS names that the top file gives to this minion, by environment."),
    function!("show_highstate(queue=, **kwargs)", show, show_highstate,
        "The rendered data of the top file's SLS files."),
    function!("show_lowstate(queue=, mods=, **kwargs)", show, show_lowstate,
        "The calls of a highstate, or of the given SLS files, in running order."),
    function!("show_states(queue=, **kwargs)", show, show_states,
        "The SLS files whose states a highstate would run."),
    function!("show_state_usage(queue=, **kwargs)", show, show_state_usage,
        "For each environment, the SLS files that the top file gives to this minion, and the others."),
    function!("show_sls(mods, test=, queue=, **kwargs)", show, show_sls,
        "The rendered data of the given SLS files."),
    function!("show_low_sls(mods, test=, queue=, **kwargs)", show, show_low_sls,
        "The calls of the given SLS files, before extend, exclude, use and the _in requisites."),
    function!("sls_exists(mods, test=, queue=, **kwargs)", show, sls_exists,
        "Whether the given SLS files exist and render."),
    function!("id_exists(ids, mods, test=, queue=, **kwargs)", show, id_exists,
        "Whether the given SLS files declare all of these IDs."),
    native("recover()", "Rolls back the atomic runs that were killed, as the next state run would.", atomic::recover),
    native("request(mods=, **kwargs)",
        "Predicts what state.apply would change, and keeps that run under name for state.run_request.",
        request::request),
    native("check_request(name=)", "The runs that state.request has kept, or one of them.", request::check),
    native("clear_request(name=)", "Forgets the runs that state.request has kept, or one of them.", request::clear),
    native("run_request(name=, **kwargs)", "Applies a run that state.request has kept, and forgets it.", request::run),
];

/// What halts a run is its value, with an exit code, as in Salt.
fn answer(caller: &Caller, answer: Answer) -> Result<Value> {
    match answer {
        Ok(value) => Ok(value),
        Err(Halt::Error(error)) => Err(error),
        Err(Halt::Report { retcode, messages }) => {
            caller.retcode.set(retcode);
            Ok(messages.into())
        }
    }
}

fn apply(session: &Session, args: &Args) -> Answer {
    match args.flag("mods", false) {
        true => sls(session, args),
        false => highstate(session, args),
    }
}

fn highstate(session: &Session, _: &Args) -> Answer {
    session.check_enabled(&["highstate".to_owned()])?;
    let selection = session.top()?;
    if !selection.is_empty() {
        super::sync::autoload(&session.caller, &selection)?;
    }
    let recording = Recording::begin(&session.caller, &session.options);
    let high = session.load(&selection)?;
    if high.is_empty() {
        if let Some(recording) = recording {
            recording.keep_nothing();
        }
        return Ok(session.nothing_to_run(match selection.is_empty() {
            true => {
                "No Top file or master_tops data matches found. Please see master log for details."
            }
            false => "No states found for this minion",
        }));
    }
    let plan = session.compile(high)?;
    let results = session.execute_in_full(&plan);
    if let Some(recording) = recording.filter(|_| atomic::will_stand(session)) {
        recording.keep(&plan, &results);
    }
    Ok(session.abridge(results))
}

fn sls(session: &Session, args: &Args) -> Answer {
    session.check_enabled(&names(&args.value("mods")))?;
    let kinds = match args.value("kwargs").get("sync_mods").filter(Value::is_true) {
        Some(Value::Bool(_)) => vec!["all".to_owned()],
        kinds => kinds.as_ref().map(names).unwrap_or_default(),
    };
    let from = dict! { "saltenv" => session.caller.saltenv.clone() };
    for kind in kinds {
        (session.caller).execute(&format!("saltutil.sync_{kind}"), &[], &from)?;
    }
    session.apply(session.load_named(args)?)
}

fn sls_id(session: &Session, args: &Args) -> Answer {
    let (id, mods) = (args.text("id_", ""), args.value("mods"));
    session.check_enabled(&names(&mods))?;
    let mut plan = session.compile(session.load_named(args)?)?;
    if !plan.narrow_to(&id) {
        let saltenv = &session.caller.saltenv;
        let message =
            format!("No matches for ID '{id}' found in SLS '{mods}' within saltenv '{saltenv}'");
        return Err(Error::Arguments(message).into());
    }
    Ok(session.execute(&plan))
}

fn single(session: &Session, args: &Args) -> Answer {
    let function = args.text("fun", "");
    let low = session.state_arguments.copy();
    // A function such as `file.symlink` has an argument of this name too.
    let takes_atomic = |it: Signature| it.params.iter().any(|param| param.name == "atomic");
    if session.asks_atomic && (session.caller.state_signature(&function)).is_ok_and(takes_atomic) {
        low.insert("atomic", true);
    }
    let (module, function) = function.split_once('.').ok_or_else(|| {
        Error::Arguments(format!(
            "Invalid function passed: '{function}' is not of the form module.function"
        ))
    })?;
    low.update(&dict! { "state" => module, "fun" => function, "name" => args.value("name") });
    Ok(session.execute(&Plan::single(&low, &session.caller, &session.options)?))
}

fn low(session: &Session, args: &Args) -> Answer {
    let low = args.dict("data")?.unwrap_or_default();
    let results = session.execute(&Plan::single(&low, &session.caller, &session.options)?);
    Ok(results
        .as_dict()
        .and_then(|results| results.values().next())
        .unwrap_or(results))
}

fn react(session: &Session, args: &Args) -> Answer {
    let (function, data) = (args.text("fun", ""), args.dict("data")?.unwrap_or_default());
    session.options.check_function(&function)?;
    if session.options.mock {
        return Err(Error::Arguments("state.react does not support mock".into()).into());
    }
    let result = (session.caller).react(&function, &data, session.options.test)?;
    Ok(result.into())
}

fn high(session: &Session, args: &Args) -> Answer {
    session.apply(High::from_value(&args.value("data"))?)
}

fn template(session: &Session, args: &Args) -> Answer {
    let name = args.text("tem", "");
    let name = format!("{}.sls", name.strip_suffix(".sls").unwrap_or(&name));
    let path = std::path::absolute(Path::new(&name)).map_err(Error::failed)?;
    let call = &session.caller.call;
    let bytes = saltern_machine::file::open(call, &path).and_then(|content| content.bytes(call));
    let mut source = Source::new(&name, bytes.map_err(Error::from)?.to_vec());
    source.path = Some(path.to_string_lossy().into());
    session.apply(session.load_source(&name, &source)?)
}

fn template_str(session: &Session, args: &Args) -> Answer {
    let name = "<template-str>";
    let source = Source::new(name, args.text("tem", "").as_bytes().to_vec());
    session.apply(session.load_source(name, &source)?)
}

fn show_top(session: &Session, _: &Args) -> Answer {
    Ok(session.top()?.to_value())
}

fn show_highstate(session: &Session, _: &Args) -> Answer {
    Ok(session.load(&session.top()?)?.to_value())
}

fn show_lowstate(session: &Session, args: &Args) -> Answer {
    let high = match args.flag("mods", false) {
        true => session.load_named(args)?,
        false => session.load(&session.top()?)?,
    };
    Ok(session.compile(high)?.to_value())
}

fn show_states(session: &Session, args: &Args) -> Answer {
    Ok(distinct(&show_lowstate(session, args)?, "__sls__")
        .keys()
        .collect())
}

fn show_state_usage(session: &Session, _: &Args) -> Answer {
    let (top, files, usage) = (
        session.top()?.to_value(),
        &session.caller.job.files,
        Dict::new(),
    );
    for saltenv in files.environments() {
        let named = top.get(&saltenv).map(|it| names(&it)).unwrap_or_default();
        let paths = files.list(&saltenv, "").map_err(Error::from)?;
        let stems = paths.iter().filter_map(|it| it.path.strip_suffix(".sls"));
        let all = stems.map(|stem| stem.trim_end_matches("/init").replace('/', "."));
        let (used, unused): (Vec<_>, Vec<_>) =
            (BTreeSet::from_iter(all).into_iter()).partition(|name| {
                named
                    .iter()
                    .any(|glob| saltern_pattern::fnmatch(name, glob))
            });
        let counts = dict! {
            "count_all" => used.len() + unused.len(),
            "count_used" => used.len(),
            "count_unused" => unused.len(),
        };
        counts.update(&dict! { "used" => used, "unused" => unused });
        usage.insert(saltenv, counts);
    }
    Ok(usage.into())
}

fn show_sls(session: &Session, args: &Args) -> Answer {
    let high = session.load_named(args)?;
    high.verify()?;
    Ok(high.to_value())
}

fn show_low_sls(session: &Session, args: &Args) -> Answer {
    let high = session.load_named(args)?;
    Ok(high
        .compile_as_written(&session.caller, &session.options)?
        .to_value())
}

fn sls_exists(session: &Session, args: &Args) -> Answer {
    Ok(show_sls(session, args).is_ok().into())
}

fn id_exists(session: &Session, args: &Args) -> Answer {
    let declared = distinct(&show_low_sls(session, args)?, "__id__");
    Ok(names(&args.value("ids"))
        .iter()
        .all(|id| declared.contains(id.as_str()))
        .into())
}

/// The values that a key has in a low state, as the keys of a dict.
fn distinct(low: &Value, key: &str) -> Dict {
    let chunks = low.items().unwrap_or_default();
    chunks
        .iter()
        .filter_map(|chunk| Some((chunk.get(key)?, true)))
        .collect()
}
