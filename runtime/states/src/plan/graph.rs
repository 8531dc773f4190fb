//! Which chunk waits for which.

use saltern_pattern::{fnmatch, is_glob};
use saltern_value::{Value, dict};

use super::{Chunk, Index};
use crate::requisite::Reference;
use crate::{Errors, Options, Ordered, RequisiteKind};

/// The kinds of requisite between two nodes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Kinds(u16);

impl Kinds {
    fn insert(&mut self, kind: RequisiteKind) {
        self.0 |= 1 << kind as u16;
    }

    pub(crate) fn contains(self, kind: RequisiteKind) -> bool {
        self.0 & (1 << kind as u16) != 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = RequisiteKind> {
        RequisiteKind::ALL
            .into_iter()
            .filter(move |kind| self.contains(*kind))
    }
}

/// One thing to do: running a chunk, or asking it for a prediction on behalf of a `prereq`.
#[derive(Debug, Default)]
pub(crate) struct Node {
    pub(crate) chunk: usize,
    pub(crate) is_prediction: bool,
    /// The node that predicts this one.
    pub(crate) prediction: Option<usize>,
    pub(crate) needs: Ordered<usize, Kinds>,
    pub(crate) needed_by: Ordered<usize, Kinds>,
}

/// A graph with no cycle. A chunk's node has the chunk's index, and predictions come after those.
#[derive(Debug)]
pub(crate) struct Graph {
    pub(crate) nodes: Vec<Node>,
}

/// A requisite, resolved.
struct Link {
    from: usize,
    on: usize,
    kind: RequisiteKind,
    /// Whether `on` was not named, but swept up: by a glob that matches the state that it is written
    /// in, or by an `sls:` that names a file that includes it.
    is_incidental: bool,
}

impl Graph {
    /// Resolves every requisite.
    ///
    /// An incidental link gives way where it would close a cycle. Salt refuses such a tree, though
    /// `sls:` did not reach into includes before 3008, and formulas were written for that.
    pub(super) fn link(chunks: &[Chunk], options: &Options) -> Result<Self, Errors> {
        let mut links = resolve(chunks, options)?;
        let graph = Self::new(chunks.len(), &links);
        let tangled = graph.tangled();
        if !tangled.contains(&true) {
            return Ok(graph);
        }
        links.retain(|link| !(link.is_incidental && tangled[link.from] && tangled[link.on]));
        let graph = Self::new(chunks.len(), &links);
        match graph.describe_cycle(chunks) {
            Some(cycle) => Err(format!("Recursive requisites were found: {cycle}").into()),
            None => Ok(graph),
        }
    }

    fn new(chunks: usize, links: &[Link]) -> Self {
        let mut graph = Self {
            nodes: (0..chunks)
                .map(|chunk| Node {
                    chunk,
                    ..Node::default()
                })
                .collect(),
        };
        for &Link { from, on, kind, .. } in links {
            // What a state waits for, its prediction waits for too.
            let own_prediction = graph.nodes[from].prediction;
            if kind == RequisiteKind::Prereq {
                let prediction = graph.prediction_of(on);
                graph.connect(from, prediction, kind);
                graph.connect(on, from, RequisiteKind::Require);
                own_prediction.inspect(|&own| graph.connect(own, prediction, kind));
            } else {
                own_prediction.inspect(|&own| graph.connect(own, on, kind));
                graph.connect(from, on, kind);
            }
        }
        graph
    }

    fn connect(&mut self, from: usize, on: usize, kind: RequisiteKind) {
        self.nodes[from].needs.entry(on).or_default().insert(kind);
        self.nodes[on]
            .needed_by
            .entry(from)
            .or_default()
            .insert(kind);
    }

    fn prediction_of(&mut self, chunk: usize) -> usize {
        if let Some(prediction) = self.nodes[chunk].prediction {
            return prediction;
        }
        let prediction = self.nodes.len();
        self.nodes.push(Node {
            chunk,
            is_prediction: true,
            ..Node::default()
        });
        self.nodes[chunk].prediction = Some(prediction);
        for (need, kinds) in self.nodes[chunk].needs.clone() {
            for kind in kinds.iter().filter(|kind| *kind != RequisiteKind::Prereq) {
                self.connect(prediction, need, kind);
            }
        }
        prediction
    }

    /// For each node, whether it is on a cycle or between two: what is left when loose ends have
    /// been taken off until there are none.
    fn tangled(&self) -> Vec<bool> {
        let nodes = &self.nodes;
        let mut degrees: Vec<_> = nodes
            .iter()
            .map(|node| [node.needs.len(), node.needed_by.len()])
            .collect();
        let mut tangled: Vec<_> = degrees.iter().map(|degree| !degree.contains(&0)).collect();
        let mut loose: Vec<_> = (0..nodes.len()).filter(|&node| !tangled[node]).collect();
        while let Some(node) = loose.pop() {
            for (side, others) in [&nodes[node].needed_by, &nodes[node].needs]
                .into_iter()
                .enumerate()
            {
                for &other in others.keys() {
                    degrees[other][side] -= 1;
                    if degrees[other][side] == 0 && std::mem::take(&mut tangled[other]) {
                        loose.push(other);
                    }
                }
            }
        }
        tangled
    }

    /// One cycle, in Salt's words: each step is a state, a kind of requisite and what that names.
    fn describe_cycle(&self, chunks: &[Chunk]) -> Option<String> {
        let tangled = self.tangled();
        let mut node = tangled.iter().position(|&is_tangled| is_tangled)?;
        let mut path = Ordered::default();
        while !path.contains_key(&node) {
            let mut waiting = self.nodes[node].needed_by.iter();
            let (&next, kinds) = waiting.find(|(other, _)| tangled[**other])?;
            path.insert(node, (next, kinds.iter().next()?));
            node = next;
        }
        let chunk = |node: usize| &chunks[self.nodes[node].chunk];
        let label = |chunk: &Chunk| {
            let sls = chunk.origin.sls.clone().map_or(Value::None, Value::from);
            let label = dict! { "SLS" => sls, "ID" => chunk.id.clone() };
            if chunk.name != chunk.id {
                label.insert("NAME", chunk.name.clone());
            }
            Value::from(label).repr().to_string()
        };
        let step = |(&on, &(from, kind)): (&usize, &(usize, RequisiteKind))| {
            let (from, on) = (chunk(from), chunk(on));
            // The target of a `prereq` requires the state that has it, without saying so.
            let kind = match kind {
                RequisiteKind::Require if from.references(kind.name()).is_empty() => {
                    RequisiteKind::Prereq
                }
                kind => kind,
            };
            format!("({}, '{}', {})", label(from), kind.name(), label(on))
        };
        let steps = path[path.get_index_of(&node)?..].iter().map(step);
        Some(steps.collect::<Vec<_>>().join(", "))
    }
}

fn resolve(chunks: &[Chunk], options: &Options) -> Result<Vec<Link>, Errors> {
    let index = Index::new(chunks);
    let (mut links, mut errors) = (Vec::new(), Errors::default());
    let kinds: Vec<_> = RequisiteKind::ALL
        .into_iter()
        .filter(|kind| !options.disables(kind.name()))
        .collect();
    for (from, chunk) in chunks.iter().enumerate() {
        let place = || format!("in state [{}] in SLS [{}]", chunk.name, chunk.origin);
        for &kind in &kinds {
            for (scope, name) in chunk.references(kind.name()).iter().map(Reference::split) {
                let scope = scope
                    .split_once('.')
                    .map_or(scope.clone(), |(module, _)| module.into());
                let reference = match name {
                    Value::Str(name) => Reference { scope, name },
                    Value::None => continue,
                    _ => {
                        let (kind, place) = (kind.name(), place());
                        errors.push(format!(
                            "Requisite [{kind}: {scope}] {place} must have a string as the value"
                        ));
                        continue;
                    }
                };
                let found = index.find(&reference);
                let (is_sls, is_glob) = (&*reference.scope == "sls", is_glob(&reference.name));
                if found.is_empty() && !(is_sls && is_glob) {
                    let (kind, place) = (kind.name(), place());
                    let message = format!(
                        "Referenced state does not exist for requisite [{kind}: ({reference})] {place}"
                    );
                    errors.push_missing(message, &reference.to_string(), || {
                        index.spellings(&reference)
                    });
                }
                links.extend(found.into_iter().map(|on| {
                    let is_named = |sls: &str| {
                        sls == &*reference.name || (is_glob && fnmatch(sls, &reference.name))
                    };
                    let is_included =
                        is_sls && !chunks[on].origin.sls.as_deref().is_some_and(is_named);
                    Link {
                        from,
                        on,
                        kind,
                        is_incidental: is_included || (is_glob && on == from),
                    }
                }));
            }
        }
    }
    errors.or(links)
}
