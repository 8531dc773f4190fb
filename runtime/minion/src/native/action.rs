//! `action.*`: a tenant's way to the actions that the host's owner offers. The states are the host's too.

use std::sync::LazyLock;

use saltern_policy::{Function, FunctionKind};
use saltern_sandbox::Outcome;
use saltern_value::{Value, dict};

use super::{Args, Native, describe, native};
use crate::action::{Ask, Wish};
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::Result;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Native] = &[
    native("list()", "The actions that this tenant is offered, with their parameters and the names that it holds.",
        |caller, _| caller.list_actions().map(Value::from)).needs(&[]),
    native("apply(action, name, test=, **parameters)", "Has the owner's action set up `name`, with these parameters.",
        |caller, args| call(caller, args, Wish::Present)).needs(&[]),
    native("remove(action, name, test=)", "Has the owner's action take `name` away.",
        |caller, args| call(caller, args, Wish::Absent)).needs(&[]),
];

const PRESENT: &str = "action.present";

/// Each signature, and what `sys.state_doc` shows.
const STATES: [(&str, &str); 2] = [
    (
        "present(name, action, **parameters)",
        "Has the owner's `action` keep `name` set up, with these parameters. On `watch` the action is \
         told so, and may restart what it runs.",
    ),
    (
        "absent(name, action, **parameters)",
        "Has the owner's `action` take `name` away. The action's other parameters may stay in the state.",
    ),
];

static DESCRIBED: LazyLock<[Function; 2]> = LazyLock::new(|| {
    STATES.map(|(signature, doc)| {
        let mut function = describe("action", FunctionKind::State, signature, doc);
        function.watch = function.name == PRESENT;
        function
    })
});

impl Caller {
    /// The `action` states, unless the options disable them.
    pub(crate) fn action_states(&self) -> &'static [Function] {
        match self.registry().is_enabled(FunctionKind::State, "action") {
            true => &*DESCRIBED,
            false => &[],
        }
    }

    pub(crate) fn run_action(&self, state: &str, args: &Args, run: &StateRun) -> Result<Outcome> {
        let wish = match state {
            PRESENT => Wish::Present,
            _ => Wish::Absent,
        };
        // A state that has changes of its own gets no call for `watch`.
        let mut requisites = run.requisites.iter();
        let watched = run.watch || requisites.any(|it| it.changed && it.kind.starts_with("watch"));
        ask(self, args, wish, run.test, watched)
    }
}

fn ask(caller: &Caller, args: &Args, wish: Wish, test: bool, watched: bool) -> Result<Outcome> {
    let arguments = args.dict("parameters")?.unwrap_or_default().copy();
    arguments.edit(|all| all.retain(|name, _| !name.to_str().starts_with("__")));
    arguments.insert("name", args.value("name"));
    caller.ask_action(&Ask {
        action: &args.text("action", ""),
        arguments,
        wish,
        test: test || caller.call.is_test(),
        watched,
    })
}

fn call(caller: &Caller, args: &Args, wish: Wish) -> Result<Value> {
    let test = args.flag("test", caller.job.flag("test"));
    let done = ask(caller, args, wish, test, false)?;
    let result = done.result.unwrap_or(true);
    Ok(dict! { "result" => result, "comment" => done.comment, "changes" => done.changes }.into())
}
