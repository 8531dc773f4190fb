//! Running some states of an earlier plan again.

use std::collections::BTreeSet;

use saltern_value::{Dict, Value};

use super::{Chunk, Graph, Plan};
use crate::{Errors, Options};

/// Which states of a plan run, by their places in [`Plan::states`].
///
/// Those that are `due` do, and then those that react to what comes of them. Any other has no result, and
/// counts for its dependants as it ended last time.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    /// The states to run.
    pub due: BTreeSet<usize>,
    /// Those that must not react.
    pub barred: BTreeSet<usize>,
    /// Those that failed last time, or got no turn.
    pub failed: BTreeSet<usize>,
}

impl Plan {
    /// The low data of each state, in no particular order.
    pub fn states(&self) -> Vec<Dict> {
        self.chunks.iter().map(Chunk::to_low).collect()
    }

    /// The order of the run, in a form that only [`Plan::again`] reads.
    pub fn order(&self) -> Value {
        self.steps.clone().into()
    }

    /// The plan that gave these `states` and this `order`, for a run of what is in `focus`.
    pub fn again(
        states: &[Dict],
        order: &Value,
        focus: Focus,
        options: &Options,
    ) -> Result<Self, Errors> {
        let chunks = states.iter().map(Chunk::from_low);
        let chunks = chunks.collect::<Result<Vec<_>, _>>()?;
        let graph = Graph::link(&chunks, options)?;
        let steps = read_steps(order, &graph);
        let steps = steps.ok_or("The kept order does not fit the kept states".to_owned())?;
        Ok(Self {
            focus: Some(focus),
            ..Self::whole(chunks, graph, steps)
        })
    }
}

/// `None` unless it has each node once, and after all that the node needs.
fn read_steps(order: &Value, graph: &Graph) -> Option<Vec<usize>> {
    let mut is_taken = vec![false; graph.nodes.len()];
    let take = |step: Value| {
        let step = usize::try_from(step.as_int()?).ok()?;
        let mut needs = graph.nodes.get(step)?.needs.keys();
        let is_ready = needs.all(|&need| is_taken[need]);
        (is_ready && !std::mem::replace(&mut is_taken[step], true)).then_some(step)
    };
    let steps: Vec<_> = order
        .items()?
        .into_iter()
        .map(take)
        .collect::<Option<_>>()?;
    (steps.len() == graph.nodes.len()).then_some(steps)
}
