//! Calling a renderer that is written in Python, as one stage of a pipeline.

use saltern_render::{Context, Passed, Source};
use saltern_value::dict;

use super::Kind;
use super::render::own_variables;
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::Result;

impl Caller {
    /// What the renderer `name` makes of `input`. `argument` follows its name in the pipeline.
    pub(crate) fn python_renderer(
        &self,
        (name, argument): (&str, &str),
        input: Passed,
        source: &Source,
        context: &Context<'_>,
    ) -> Result<Passed> {
        let (function, file) = self.find_plugin(Kind::Renderers, &format!("{name}.render"))?;
        let variables = own_variables(&context.variables);
        for given_by_position in ["saltenv", "sls"] {
            variables.remove(given_by_position);
        }
        // Salt gives an include's `defaults` in one way, and those of the pillar in the other.
        let kwargs = dict! { "tmplpath" => &source.name };
        if !variables.is_empty() {
            kwargs.insert("context", variables.copy());
        }
        kwargs.update(&variables);
        if !argument.is_empty() {
            kwargs.insert("argline", argument);
        }
        let request = dict! {
            "input" => input.value,
            "is_stream" => input.is_stream,
            "saltenv" => context.saltenv,
            "sls" => context.sls,
            "kwargs" => kwargs,
        };
        let answer = file.run(self, function, "renderer", request, StateRun::default())?;
        Ok(Passed {
            value: answer.get("value").unwrap_or_default(),
            is_stream: answer.get("is_stream").is_some_and(|it| it.is_true()),
        })
    }
}
