//! `listen` and `listen_in`: reactions that wait for the end of the run.

use saltern_value::Map;

use super::outcome::Outcome;
use crate::plan::{Chunk, Index};
use crate::requisite::Reference;
use crate::{Ordered, Plan};

/// A reaction that is due.
pub(super) struct Listener {
    pub(super) chunk: Chunk,
    /// Why there is nothing to run, if it stands for a reference that names no state.
    pub(super) error: Option<String>,
    /// The node that listens, and those whose changes it has heard of.
    pub(super) node: usize,
    pub(super) causes: Vec<usize>,
}

/// The listeners of states that changed, once each, by the key of their result.
pub(super) fn triggered(plan: &Plan, outcomes: &[Option<Outcome>]) -> Ordered<String, Listener> {
    if plan.is_narrowed {
        return Ordered::default();
    }
    let index = Index::new(&plan.chunks);
    let changed = |&chunk: &usize| outcomes[chunk].as_ref().is_some_and(Outcome::changed);
    let is_barred = |chunk| (plan.focus.as_ref()).is_some_and(|it| it.barred.contains(&chunk));
    let mut listeners: Ordered<usize, Vec<usize>> = Ordered::default();
    let mut errors = Ordered::default();
    for &at in plan.steps.iter().filter(|&&step| step < plan.chunks.len()) {
        let chunk = &plan.chunks[at];
        for key in ["listen", "listen_in"] {
            for reference in chunk.arg(key).map(Reference::list).unwrap_or_default() {
                let found = index.find(&reference);
                if found.is_empty() {
                    errors.extend([dangling(chunk, &reference)]);
                }
                for other in found {
                    let (listener, cause) = match key {
                        "listen" => (at, other),
                        _ => (other, at),
                    };
                    if changed(&cause) && !is_barred(listener) {
                        listeners.entry(listener).or_default().push(cause);
                    }
                }
            }
        }
    }
    listeners
        .into_iter()
        .map(|(at, causes)| reaction(&plan.chunks[at], at, causes))
        .chain(errors)
        .collect()
}

fn reaction(listener: &Chunk, node: usize, causes: Vec<usize>) -> (String, Listener) {
    let id = format!("listener_{}", listener.id).into();
    let chunk = Chunk {
        id,
        warnings: Vec::new(),
        ..listener.clone()
    };
    let tag = [&*chunk.module, &chunk.id, &chunk.name, "mod_watch"].join("_|-");
    (
        tag,
        Listener {
            chunk,
            error: None,
            node,
            causes,
        },
    )
}

fn dangling(from: &Chunk, reference: &Reference) -> (String, Listener) {
    let Reference { scope, name } = reference;
    let chunk = Chunk {
        module: "Listen_Error".into(),
        function: "Listen_Error".into(),
        id: format!("listen_{name}").into(),
        name: format!("listen_{scope}").into(),
        origin: from.origin.clone(),
        args: Map::from_iter([("name".into(), format!("listen_{scope}:{name}").into())]),
        name_order: None,
        warnings: Vec::new(),
    };
    let error = Some(format!("Referenced state {reference} does not exist"));
    (
        chunk.tag(),
        Listener {
            chunk,
            error,
            node: 0,
            causes: Vec::new(),
        },
    )
}
