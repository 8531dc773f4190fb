//! The low state: one chunk for each call, and the order of the calls.

mod chunk;
mod focus;
mod graph;
mod index;
mod order;
mod trigrams;

use saltern_value::{Dict, Value};

pub(crate) use self::chunk::Chunk;
pub use self::focus::Focus;
pub(crate) use self::graph::{Graph, Node};
pub(crate) use self::index::Index;
use crate::run::Function;
use crate::{Errors, High, Modules, Options};

/// States that are ready to run, in an order that respects their requisites.
#[derive(Debug)]
pub struct Plan {
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) graph: Graph,
    /// The nodes of the graph to run, first to last.
    pub(crate) steps: Vec<usize>,
    /// Whether it has been cut down to one ID.
    pub(crate) is_narrowed: bool,
    /// Whether it is one call, whose result keeps those of the states that it ran itself.
    pub(crate) is_single: bool,
    /// The part of it to run, if it has run before.
    pub(crate) focus: Option<Focus>,
}

impl Plan {
    pub(crate) fn new(
        high: High,
        modules: &dyn Modules,
        options: &Options,
    ) -> Result<Self, Errors> {
        Self::of_chunks(chunk::split(high, modules)?, options)
    }

    fn of_chunks(mut chunks: Vec<Chunk>, options: &Options) -> Result<Self, Errors> {
        let graph = Graph::link(&chunks, options)?;
        let steps = order::sort(&graph, &mut chunks);
        Ok(Self::whole(chunks, graph, steps))
    }

    fn whole(chunks: Vec<Chunk>, graph: Graph, steps: Vec<usize>) -> Self {
        Self {
            chunks,
            graph,
            steps,
            is_narrowed: false,
            is_single: false,
            focus: None,
        }
    }

    /// A plan of one call, from its low data: `state`, `fun`, `name` and the arguments.
    /// A function that is missing, or lacks an argument, is an error here and not a failed state.
    pub fn single(low: &Dict, modules: &dyn Modules, options: &Options) -> Result<Self, Errors> {
        let (chunk, mut errors) = (Chunk::from_low(low)?, Errors::default());
        if let Err(reasons) = Function::find(&chunk.full_function(), modules).check(&chunk, options)
        {
            reasons.lines().for_each(|reason| errors.push(reason));
        }
        Ok(Self {
            is_single: true,
            ..Self::of_chunks(vec![errors.or(chunk)?], options)?
        })
    }

    /// Keeps the states with this ID and all that they wait for. Returns whether there are any.
    /// As in Salt, no listener reacts in such a plan.
    pub fn narrow_to(&mut self, id: &str) -> bool {
        let nodes = &self.graph.nodes;
        let mut is_kept: Vec<_> = nodes
            .iter()
            .map(|node| &*self.chunks[node.chunk].id == id)
            .collect();
        for &step in self.steps.iter().rev() {
            if is_kept[step] {
                nodes[step]
                    .needs
                    .keys()
                    .for_each(|&need| is_kept[need] = true);
            }
        }
        self.steps.retain(|&step| is_kept[step]);
        self.is_narrowed = true;
        !self.steps.is_empty()
    }

    /// What `state.show_lowstate` returns. The target of a `prereq` is listed twice: where it is
    /// asked for a prediction, and where it runs.
    pub fn to_value(&self) -> Value {
        let nodes = &self.graph.nodes;
        let show = |&step: &usize| {
            let chunk = nodes[step].chunk;
            let low = self.chunks[chunk].to_low();
            if nodes[chunk].prediction.is_some() {
                low.insert("__prereq__", true);
            }
            if nodes[chunk]
                .needs
                .keys()
                .any(|&need| nodes[need].is_prediction)
            {
                low.insert("__prerequiring__", true);
            }
            low
        };
        self.steps.iter().map(show).collect()
    }
}
