//! `{% for %}`, and its `loop` variable.

use std::sync::Arc;

use saltern_value::{List, Object, Str, Value};

use super::statements::Flow;
use super::{Eval, Frame};
use crate::error::{Result, bail};
use crate::python::{self, Args, Methods};
use crate::syntax::ast::For;

/// One run of a loop.
struct Run {
    tag: Arc<For>,
    frame: Frame,
    depth: usize,
    /// The items, or those so far if a condition picks them as the loop goes.
    items: List,
    /// The arguments of the last `loop.changed()`.
    last_change: List,
}

pub(super) struct Loop {
    run: Arc<Run>,
    index: usize,
}

impl Object for Loop {
    fn type_name(&self) -> &'static str {
        "LoopContext"
    }
}

impl Loop {
    const METHODS: Methods<Self> = Methods(&[
        ("cycle", |this, args| match args.rest()? {
            items if items.is_empty() => bail!("loop.cycle needs items to cycle through"),
            items => Ok(items[this.index % items.len()].clone()),
        }),
        ("changed", |this, args| {
            let now = Value::from(args.rest()?);
            let changed = this.run.last_change.get(0).as_ref() != Some(&now);
            this.run.last_change.edit(|last| *last = vec![now]);
            Ok(changed.into())
        }),
    ]);

    pub fn attribute(&self, this: &Value, name: &str) -> Option<Value> {
        let (index, Run { items, depth, .. }) = (self.index, &*self.run);
        let left = items.len().saturating_sub(index + 1);
        Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "first" => (index == 0).into(),
            "last" => (left == 0).into(),
            "length" => items.len().into(),
            "revindex" => (left + 1).into(),
            "revindex0" => left.into(),
            "depth" => (depth + 1).into(),
            "depth0" => (*depth).into(),
            "previtem" => items.get(index.checked_sub(1)?)?,
            "nextitem" => items.get(index + 1)?,
            _ => Self::METHODS.bind(this, name, Value::as_object)?,
        })
    }
}

impl Eval<'_> {
    pub(super) fn for_loop(&mut self, frame: &Frame, tag: &Arc<For>) -> Result<Flow> {
        let items = self.eval(frame, &tag.items)?;
        self.repeat(frame, tag, &items, 0)
    }

    /// `loop(children)`
    pub(super) fn recurse(&mut self, this: &Loop, args: Args) -> Result<Value> {
        let Run {
            tag, frame, depth, ..
        } = &*this.run;
        if !tag.recursive {
            bail!("only a loop that is marked 'recursive' can be called");
        }
        let [items] = args.bind(["iterable"])?;
        self.invoke(frame, |eval, frame| {
            eval.repeat(frame, tag, items.value()?, depth + 1).map(drop)
        })
    }

    fn repeat(
        &mut self,
        frame: &Frame,
        tag: &Arc<For>,
        items: &Value,
        depth: usize,
    ) -> Result<Flow> {
        // As in Python, a loop over a list sees what its body does to the list.
        let mut candidates = match items {
            Value::List(list) => list.clone(),
            _ => python::iterate(items)
                .map_err(|error| error.at(&frame.template.source, tag.items.offset))?
                .into(),
        };
        // A condition may depend on what the body did before: `for x in all if x not in seen`.
        let picks_as_it_goes = tag.condition.is_some() && !tag.looks_ahead;
        if tag.condition.is_some() && tag.looks_ahead {
            let picked = List::new();
            for item in candidates.iter() {
                if self.picks(frame, tag, &item)? {
                    picked.push(item);
                }
            }
            candidates = picked;
        }
        let items = if picks_as_it_goes {
            List::new()
        } else {
            candidates.clone()
        };
        let run = Arc::new(Run {
            tag: tag.clone(),
            frame: frame.clone(),
            depth,
            items,
            last_change: List::new(),
        });
        let (name, mut index) = (Str::from("loop"), 0);
        // Jinja runs the `else` unless some pass reached the end of the body.
        let mut finished_once = false;
        for item in (0..).map_while(|position| candidates.get(position)) {
            self.spend(1)?;
            if picks_as_it_goes {
                if !self.picks(frame, tag, &item)? {
                    continue;
                }
                run.items.push(&item);
            }
            let state = Value::Object(Arc::new(Loop {
                run: run.clone(),
                index,
            }));
            index += 1;
            let flow = self.scoped(frame, |eval, frame| {
                eval.assign(frame, &tag.target, item)?;
                eval.scopes.set(frame.scope, &name, state);
                eval.run(frame, &tag.body)
            })?;
            finished_once |= flow == Flow::Next;
            if flow == Flow::Break {
                break;
            }
        }
        if finished_once {
            return Ok(Flow::Next);
        }
        self.scoped(frame, |eval, frame| eval.run(frame, &tag.otherwise))
    }

    fn picks(&mut self, frame: &Frame, tag: &For, item: &Value) -> Result<bool> {
        let Some(condition) = &tag.condition else {
            return Ok(true);
        };
        self.scoped(frame, |eval, frame| {
            eval.assign(frame, &tag.target, item.clone())?;
            eval.is_true(frame, condition)
        })
    }
}
