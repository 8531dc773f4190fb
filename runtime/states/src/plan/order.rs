//! Putting chunks in order: by their requisites, and then by `order`.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use saltern_value::Value;

use super::{Chunk, Graph};

/// How far behind all others `order: last` is.
const LAST: i128 = 1_000_000;

/// The nodes in running order. Each chunk is left with a number as its `order`.
pub(super) fn sort(graph: &Graph, chunks: &mut [Chunk]) -> Vec<usize> {
    let mut sorter = Sorter {
        graph,
        unordered: unordered(chunks),
        chunks,
    };
    let mut waiting: Vec<_> = graph.nodes.iter().map(|node| node.needs.len()).collect();
    let free = (0..waiting.len()).filter(|&node| waiting[node] == 0);
    let mut ready: BinaryHeap<_> = free.map(|node| Reverse(sorter.rank(node))).collect();
    let mut steps = Vec::with_capacity(waiting.len());
    while let Some(Reverse(Rank { node, .. })) = ready.pop() {
        steps.push(node);
        for &next in graph.nodes[node].needed_by.keys() {
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready.push(Reverse(sorter.rank(next)));
            }
        }
    }
    steps
}

/// The `order` of a chunk that has none: a little after all that have.
fn unordered(chunks: &[Chunk]) -> i128 {
    let orders = chunks
        .iter()
        .filter_map(|chunk| chunk.arg("order")?.as_int());
    orders.fold(1, |after, order| {
        if order >= after {
            order.saturating_add(100)
        } else {
            after
        }
    })
}

/// Among the nodes that are free to run, the least goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Its own `order`, or that of a state that waits for it, if that is less.
    urgency: Number,
    order: Number,
    label: String,
    tag: String,
    node: usize,
}

#[derive(Clone, Copy)]
struct Number(f64);

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

struct Sorter<'a> {
    graph: &'a Graph,
    chunks: &'a mut [Chunk],
    unordered: i128,
}

impl Sorter<'_> {
    fn rank(&mut self, node: usize) -> Rank {
        let nodes = &self.graph.nodes;
        let order = self.settle(nodes[node].chunk);
        // Salt looks one level down, at each `order` as it was written, and passes over a
        // requisite that is lighter than one that it has seen. The low state depends on all three.
        let (mut urgency, mut weightiest) = (order, None);
        for (&next, kinds) in &nodes[node].needed_by {
            let weight = kinds.iter().max();
            if weight >= weightiest {
                weightiest = weight;
                let written = self.chunks[nodes[next].chunk].arg("order");
                let number = written.and_then(|order| self.numeric(Some(order)).as_float());
                urgency = urgency.min(Number(number.unwrap_or(f64::INFINITY)));
            }
        }
        let chunk = &self.chunks[nodes[node].chunk];
        let label = [&*chunk.module, &chunk.name, &chunk.function].concat();
        Rank {
            urgency,
            order,
            label,
            tag: chunk.tag(),
            node,
        }
    }

    fn numeric(&self, order: Option<&Value>) -> Value {
        match order {
            Some(number) if number.as_float().is_some() => number.clone(),
            Some(word) if *word == "first" => 0.into(),
            Some(word) if *word == "last" => self.last().into(),
            _ => self.unordered.into(),
        }
    }

    fn last(&self) -> i128 {
        self.unordered.saturating_add(LAST)
    }

    /// Makes a chunk's `order` final. `names` follow one another, and a negative order counts back
    /// from `last`.
    fn settle(&mut self, at: usize) -> Number {
        let mut order = self.numeric(self.chunks[at].arg("order"));
        let number = |order: &Value| order.as_float().unwrap_or_default();
        if let Some(name_order) = self.chunks[at].name_order.take() {
            order = (number(&order) + name_order as f64 / 10_000.0).into();
        }
        if number(&order) < 0.0 {
            order = match order.as_int() {
                Some(whole) => (whole + self.last()).into(),
                None => (number(&order) + self.last() as f64).into(),
            };
        }
        let settled = Number(number(&order));
        self.chunks[at].args.insert("order".into(), order);
        settled
    }
}
