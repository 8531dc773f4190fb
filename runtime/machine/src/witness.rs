//! What a job changes while a dry run is under way.
//!
//! A state's own changes are refused then. Those of a template, a slot or a condition are not, as in
//! Salt, since the states may need what they make. They are collected here for the result.

use std::sync::Arc;

use parking_lot::Mutex;
use saltern_policy::{Capability, Nature, Request};

use crate::journal::Step;
use crate::{Call, Machine};

/// The most changes that are named. The journal has the rest.
const MAX_NAMED: usize = 100;

/// A change that a dry run did make.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SideEffect {
    /// The ID of the state that it was made for, unless it was made while the states were rendered.
    pub state: Option<String>,
    /// A sentence for the user.
    pub text: String,
}

/// It has a list while there is a [`Watch`].
#[derive(Debug, Default)]
pub(crate) struct Witness(Mutex<Option<Vec<SideEffect>>>);

/// Collects the job's changes until it is dropped.
#[derive(Debug)]
pub struct Watch(Arc<Machine>);

impl Machine {
    /// Starts to collect changes, unless an outer run is collecting them already.
    pub fn watch(self: &Arc<Self>) -> Option<Watch> {
        let mut seen = self.witness.0.lock();
        seen.is_none().then(|| {
            *seen = Some(Vec::new());
            Watch(self.clone())
        })
    }
}

impl Watch {
    /// What has been changed since it began, or since this was last called.
    pub fn take(&self) -> Vec<SideEffect> {
        (self.0.witness.0.lock().replace(Vec::new())).unwrap_or_default()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        *self.0.witness.0.lock() = None;
    }
}

impl Witness {
    pub fn saw(&self, call: &Call, requests: &[Request<'_>], steps: &[Step]) {
        let Some(seen) = &mut *self.0.lock() else {
            return;
        };
        for request in requests.iter().filter(|it| is_news(call, it.capability)) {
            let effect = if seen.len() < MAX_NAMED {
                let text = format!("Despite test=True, this run did {}.", deed(request, steps));
                SideEffect {
                    state: call.state().map(str::to_owned),
                    text: call.machine().secrets().mask_record(&text),
                }
            } else {
                let jid = &call.machine().settings.jid;
                SideEffect {
                    state: None,
                    text: format!("It changed more than that. Run: saltern journal {jid}"),
                }
            };
            if !seen.contains(&effect) {
                seen.push(effect);
            }
        }
    }
}

/// Whether it may change something that a dry run is expected to leave alone.
fn is_news(call: &Call, capability: Capability) -> bool {
    use Capability::*;
    match capability {
        // All that passes here is what the manifest or the operator has vouched for.
        _ if call.is_test() => false,
        _ if capability.nature() == Nature::Look => false,
        Change | Shell | Script | Event => !call.is_condition(),
        _ => true,
    }
}

fn deed(request: &Request<'_>, steps: &[Step]) -> String {
    match steps
        .last()
        .filter(|_| request.capability == Capability::Write)
    {
        Some(Step::Set { after: None, .. }) => format!("remove {}", request.object),
        Some(Step::Move { from, .. }) => format!("move {from} to {}", request.object),
        _ => (format!("{} {}", request.capability.verb(), request.object).trim_end()).to_owned(),
    }
}
