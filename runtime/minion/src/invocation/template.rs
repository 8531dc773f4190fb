//! Rendering a call's `template`: its text, its variables, and whose authority it runs with.

use saltern_formats::text::is_binary;
use saltern_machine::{Content, file};
use saltern_policy::{Capability, HostArgument, Request};
use saltern_render::{ErrorKind, Source as Text};
use saltern_sandbox::{Data, Services, Template};
use saltern_value::{Dict, Value, dict};

use super::Invocation;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::python;
use crate::templates::Templates;

impl Invocation {
    /// A binary source stays as it is, so that a folder of templates may hold images too.
    pub(super) fn render_template(
        &self,
        template: &Template,
        destination: &str,
    ) -> Result<Content> {
        let engine = self.argument(HostArgument::Template).filter(Value::is_true);
        if let Some(engine) = engine.filter(|engine| *engine != "py" && *engine != "jinja") {
            return Err(Error::Failed(format!(
                "Specified template format {engine} is not supported: Saltern renders jinja and py"
            )));
        }
        let text = match (self.template_text(template), template) {
            (Ok(text), Template::Source(_)) if is_binary(&text.bytes) => {
                return Ok(Content::from_bytes(text.bytes));
            }
            (Err(error), Template::Source(url)) => return self.large_binary(url).ok_or(error),
            (text, _) => text?,
        };
        let variables = self.variables(template, destination)?;
        let owner = self.owner_of(template);
        let rendered = match self.is_python() {
            true => python::render_text(owner, &text, &variables),
            false => self.render_as(owner, &text, &variables),
        }?;
        if matches!(template, Template::Argument(_)) && std::ptr::eq(owner, &self.author) {
            let grant = self.module.call.grant();
            grant.note_rendered(&String::from_utf8_lossy(&text.bytes), &rendered);
        }
        Ok(Content::from_bytes(rendered))
    }

    /// A source that is too large to be read as a text, if it is none.
    fn large_binary(&self, url: &str) -> Option<Content> {
        let content = self.sources(url).ok()?.fetch(url, None).ok()?.content;
        (!content.is_text().ok()?).then_some(content)
    }

    fn is_python(&self) -> bool {
        self.argument(HostArgument::Template)
            .is_some_and(|engine| engine == "py")
    }

    /// Whose authority a template runs with. A module gets the author's only for a text that the author
    /// chose and asked to have rendered. Otherwise it could write a template, and run that.
    fn owner_of(&self, template: &Template) -> &Caller {
        let is_asked = (self.argument(HostArgument::Template)).is_some_and(|it| it.is_true());
        let is_chosen = || match template {
            Template::Argument(_) => true,
            Template::Source(url) if url.starts_with("salt://") => true,
            Template::Source(url) => self.names_source(url) && !self.could_have_written(url),
            Template::Pillar(key) => self.names_key(HostArgument::ContentsPillar, key),
            Template::Grain(key) => self.names_key(HostArgument::ContentsGrains, key),
        };
        match is_asked && is_chosen() {
            true => &self.author,
            false => &self.module,
        }
    }

    /// Any argument counts, since a module chooses its parameters' names and aliases.
    fn names_source(&self, url: &str) -> bool {
        let mut items = (self.arguments.iter()).flat_map(|(_, value)| value.one_or_many());
        items.any(|item| item == url || item.get(url).is_some())
    }

    fn names_key(&self, argument: HostArgument, key: &str) -> bool {
        let delimiter = (self.argument(HostArgument::ContentsDelimiter)).filter(Value::is_true);
        let delimiter = delimiter.map_or_else(|| ":".into(), |it| it.to_str());
        let mut given = (self.argument(argument).into_iter()).flat_map(|it| it.one_or_many());
        given.any(|item| item.to_str().replace(&*delimiter, ":") == key)
    }

    /// Whether the policy confines the module, and lets it change what is at `url`, in any of its calls.
    fn could_have_written(&self, url: &str) -> bool {
        let (call, path) = (
            &self.module.call,
            url.strip_prefix("file://").unwrap_or(url),
        );
        call.grant().is_third_party()
            && match path.starts_with('/') {
                true => file::is_within_bounds(call, path.as_ref()),
                false => (call
                    .grant()
                    .check_bounds(&Request::name(Capability::Send, url)))
                .is_ok(),
            }
    }

    fn template_text(&self, template: &Template) -> Result<Text> {
        let (name, value) = match template {
            Template::Source(url) => return Ok(self.sources(url)?.text(url)?),
            Template::Argument(path) => (
                path,
                Value::from(self.arguments.clone()).traverse(path, ":"),
            ),
            Template::Pillar(key) => (key, self.look_up(Data::Pillar, key)?),
            Template::Grain(key) => (key, self.look_up(Data::Grains, key)?),
        };
        let value =
            value.ok_or_else(|| Error::NotFound(format!("There is no {name} to render")))?;
        let lines: Vec<_> = value.one_or_many().iter().map(Value::to_str).collect();
        Ok(Text::new(format!("<{name}>"), lines.join("\n")))
    }

    /// The call's arguments, then `defaults`, then `context`.
    fn variables(&self, template: &Template, destination: &str) -> Result<Dict> {
        let variables = dict! { "user" => Value::None, "group" => Value::None, "mode" => Value::None, "attrs" => Value::None };
        variables.update(&self.arguments.deep_copy());
        variables.insert("name", destination);
        if let Template::Source(url) = template {
            variables.insert("source", url);
        }
        if let Some(mode) = self.argument(HostArgument::Mode) {
            let digits = mode.to_str();
            variables.insert("mode", format!("{:0>4}", digits.trim_start_matches("0o")));
        }
        // Among the arguments these only name other variables, and must not hide the real ones.
        for name in ["salt", "grains", "pillar", "opts"] {
            variables.remove(name);
        }
        let given = Dict::new();
        for name in [HostArgument::Defaults, HostArgument::Context].map(HostArgument::name) {
            match variables.remove(name).filter(Value::is_true) {
                Some(Value::Dict(map)) => saltern_value::merge::update(&given, &map, false),
                Some(_) => {
                    return Err(Error::Arguments(format!(
                        "Argument '{name}' must be a dictionary"
                    )));
                }
                None => {}
            }
        }
        variables.update(&given);
        if self.is_python() {
            variables.insert("context", given);
        }
        if let Some(lists) = self
            .module
            .job
            .memory
            .accumulators(&self.store(), destination)
        {
            variables.insert("accumulator", lists);
        }
        Ok(variables)
    }

    pub(super) fn render_as(
        &self,
        caller: &Caller,
        text: &Text,
        variables: &Dict,
    ) -> Result<String> {
        let saltenv = self
            .argument(HostArgument::Saltenv)
            .map_or_else(|| caller.saltenv.clone(), |name| name.to_str());
        let templates = Templates::new(caller, &*caller.job.files);
        let context = templates.context(&saltenv, variables);
        let rendered = caller.job.renderer()?.render_text(text, &context);
        rendered.map_err(|error| {
            if error.kind() == ErrorKind::Unsupported {
                caller.note_lack();
            }
            caller.with_python_failures(error.into())
        })
    }
}
