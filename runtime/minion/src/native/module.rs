//! What is said of the `module` states. The state engine runs them itself.

use std::sync::LazyLock;

use saltern_policy::{Function, FunctionKind};

use super::describe;
use crate::caller::Caller;

/// Each signature, and what `sys.state_doc` shows.
const STATES: [(&str, &str); 3] = [
    (
        "run(name=, **kwargs)",
        "Calls execution functions, each with a grant of its own.\n\n\
         If every argument but `name` has a dot, as `test.echo: [hello]` has, each names a function \
         and lists its arguments. Otherwise `name` is the function, and the other arguments are its \
         own, with `m_` before `name`, `names`, `fun`, `state` and `saltenv`.",
    ),
    (
        "wait(name=, **kwargs)",
        "As module.run, but only in reaction to a change.",
    ),
    ("watch(name=, **kwargs)", "The same as module.wait."),
];

static DESCRIBED: LazyLock<[Function; 3]> = LazyLock::new(|| {
    STATES.map(|(signature, doc)| {
        let mut function = describe("module", FunctionKind::State, signature, doc);
        function.watch = true;
        function
    })
});

impl Caller {
    /// The `module` states, unless the options disable them.
    pub(crate) fn module_states(&self) -> &'static [Function] {
        match self.registry().is_enabled(FunctionKind::State, "module") {
            true => &*DESCRIBED,
            false => &[],
        }
    }
}
