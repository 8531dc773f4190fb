//! The minion, as one call of a module sees it.

use std::path::PathBuf;
use std::time::Duration;

use saltern_machine::Content;
use saltern_policy::{Capability, Function, Origin, ParamKind, Request};
use saltern_render::Source as Text;
use saltern_sandbox::{CallError, Checksum, Circumstances, Data, Outcome, Requisite, Services};
use saltern_sandbox::{Source, SourceEntry, Target, Template};
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::{Error, Result};
use crate::files::Sources;
use crate::native::{Args, mine, publish};
use crate::python;
use crate::templates::Templates;

/// One call of a module.
pub(crate) struct Invocation {
    /// Whoever supplied its arguments. Sources are read, and templates run, with that authority.
    author: Caller,
    /// The module itself.
    module: Caller,
    /// The arguments by name, with those of a `rest` parameter among them.
    arguments: Dict,
    requisites: Vec<Requisite>,
}

impl Invocation {
    pub(crate) fn new(
        author: Caller,
        module: Caller,
        function: &Function,
        values: &Dict,
        requisites: Vec<Requisite>,
    ) -> Self {
        let arguments = values.copy();
        let rest = function
            .params
            .iter()
            .filter(|param| param.kind == ParamKind::Rest);
        for others in rest.filter_map(|param| arguments.remove(param.name.as_str())) {
            arguments.update(&others.as_dict().cloned().unwrap_or_default());
        }
        Self {
            author,
            module,
            arguments,
            requisites,
        }
    }

    fn argument(&self, name: &str) -> Option<Value> {
        self.arguments.get(name).filter(|value| !value.is_none())
    }

    fn is_python(&self) -> bool {
        self.argument("template")
            .is_some_and(|engine| engine == "py")
    }

    /// What names its store: two modules of one name are still two modules. A module that serves a
    /// third party has a store apart, or `file.accumulated` would carry text into any later file.
    fn store(&self) -> String {
        let grant = self.module.call.grant();
        let modules = grant.module().into_iter().chain(grant.third_parties());
        let mut digests: Vec<_> = modules.map(|module| module.digest.as_str()).collect();
        digests.dedup();
        digests.join(" ")
    }

    /// Checks the module's right to `url`, and gives the means to fetch it.
    fn sources(&self, url: &str) -> Result<Sources<'_>> {
        self.module
            .call
            .check(&Request::name(Capability::Source, url))?;
        let mut sources = Sources::new(&self.author);
        sources.local = self.module.call.vouched();
        if let Some(saltenv) = self.argument("saltenv") {
            sources.saltenv = saltenv.to_str();
        }
        sources.verify_ssl = self
            .argument("verify_ssl")
            .is_none_or(|flag| flag.is_true());
        Ok(sources)
    }

    /// Whose authority a template runs with. A third-party module gets the author's only for a text that
    /// the author chose and asked to have rendered. Otherwise it could write a template, and run that.
    fn owner_of(&self, template: &Template) -> &Caller {
        let is_given = |names: &[&str], text: &str| {
            let given = names.iter().filter_map(|name| self.argument(name));
            let mut items = given.flat_map(|value| value.one_or_many());
            items.any(|item| item == text || item.get(text).is_some())
        };
        let is_chosen = || match template {
            Template::Argument(_) => true,
            Template::Source(url) => {
                url.starts_with("salt://") || is_given(&["source", "sources"], url)
            }
            Template::Pillar(key) => is_given(&["contents_pillar"], key),
            Template::Grain(key) => is_given(&["contents_grains"], key),
        };
        let module = self.module.call.grant().module();
        if module.is_some_and(|module| module.origin == Origin::BuiltIn)
            || self
                .argument("template")
                .is_some_and(|engine| engine.is_true())
                && is_chosen()
        {
            &self.author
        } else {
            &self.module
        }
    }

    fn template_text(&self, template: &Template) -> Result<Text> {
        let (name, value) = match template {
            Template::Source(url) => return self.sources(url)?.text(url),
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
        if let Some(mode) = self.argument("mode") {
            let digits = mode.to_str();
            variables.insert("mode", format!("{:0>4}", digits.trim_start_matches("0o")));
        }
        // Among the arguments these only name other variables, and must not hide the real ones.
        for name in ["salt", "grains", "pillar", "opts"] {
            variables.remove(name);
        }
        let given = Dict::new();
        for name in ["defaults", "context"] {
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

    fn render_as(&self, caller: &Caller, text: &Text, variables: &Dict) -> Result<String> {
        let saltenv = self
            .argument("saltenv")
            .map_or_else(|| caller.saltenv.clone(), |name| name.to_str());
        let templates = Templates::new(caller, &*caller.job.files);
        Ok(caller
            .job
            .renderer()?
            .render_text(text, &templates.context(&saltenv, variables))?)
    }
}

impl Services for Invocation {
    fn circumstances(&self) -> Circumstances {
        let Caller {
            job,
            call,
            saltenv,
            sls,
            ..
        } = &self.module;
        Circumstances {
            test: call.is_test(),
            minion: job.minion.config.id().into(),
            saltenv: saltenv.to_string(),
            id: call.state().map(Into::into),
            sls: sls.as_deref().map(Into::into),
            peer: job.peer.clone(),
            uid: call.uid(),
        }
    }

    fn look_up(&self, data: Data, key: &str) -> Result<Option<Value>, CallError> {
        let module = &self.module;
        let capability = match data {
            Data::Grains => Capability::Grain,
            Data::Pillar => Capability::Pillar,
            Data::Options => Capability::Option,
        };
        module.call.check(&Request::name(capability, key))?;
        let all = Value::from(match data {
            Data::Grains if !key.is_empty() => return Ok(module.grain(key, ":")),
            Data::Grains => module.facts().all(),
            Data::Pillar => module.pillar(),
            Data::Options => module.job.opts().clone(),
        });
        Ok(if key.is_empty() {
            Some(all)
        } else {
            all.traverse(key, ":")
        })
    }

    fn execute(
        &self,
        function: &str,
        positional: Vec<Value>,
        named: Dict,
    ) -> Result<Value, CallError> {
        Ok(self.module.aside().execute(function, &positional, &named)?)
    }

    fn apply(&self, function: &str, named: Dict) -> Result<Outcome, CallError> {
        Ok(self
            .module
            .aside()
            .apply(function, &named, StateRun::default())?)
    }

    fn fetch(&self, url: &str, expected: Option<&Checksum>) -> Result<Source, CallError> {
        Ok(self.sources(url)?.fetch(url, expected)?)
    }

    fn list(&self, url: &str) -> Result<Vec<SourceEntry>, CallError> {
        Ok(self.sources(url)?.list(url)?)
    }

    fn cache(&self, url: &str, expected: Option<&Checksum>) -> Result<PathBuf, CallError> {
        Ok(self.sources(url)?.cache(url, expected)?)
    }

    fn cached(&self, url: &str) -> Result<Option<PathBuf>, CallError> {
        Ok(self.sources(url)?.cached(url)?)
    }

    fn open_cached(&self, url: &str) -> Result<Option<Content>, CallError> {
        Ok(self.sources(url)?.open_cached(url)?)
    }

    fn evict(&self, url: &str) -> Result<(), CallError> {
        let sources = self.sources(url)?;
        self.module
            .call
            .refuse_in_test(&Request::name(Capability::Source, url))?;
        Ok(sources.evict(url)?)
    }

    fn render(&self, template: &Template, destination: &str) -> Result<Content, CallError> {
        let engine = self.argument("template").filter(Value::is_true);
        if let Some(engine) = engine.filter(|engine| *engine != "py" && *engine != "jinja") {
            return Err(CallError::Failed(format!(
                "Specified template format {engine} is not supported: Saltern renders jinja and py"
            )));
        }
        let (text, variables) = (
            self.template_text(template)?,
            self.variables(template, destination)?,
        );
        let owner = self.owner_of(template);
        let rendered = match self.is_python() {
            true => python::render_text(owner, &text, &variables)?,
            false => self.render_as(owner, &text, &variables)?,
        };
        Ok(Content::from_bytes(rendered.into_bytes()))
    }

    fn render_text(&self, text: &str, variables: Dict) -> Result<String, CallError> {
        self.module.call.check(&Request::bare(Capability::Render))?;
        Ok(self.render_as(&self.module, &Text::new("<text>", text), &variables)?)
    }

    fn mine_get(&self, minions: &Target, name: &str) -> Result<Value, CallError> {
        // Matching this minion against a target would tell a module of its grains and pillar.
        if self.module.job.file_master().is_none() && minions.kind != "glob" {
            self.module
                .call
                .check(&Request::name(Capability::Pillar, ""))?;
            self.module
                .call
                .check(&Request::name(Capability::Grain, ""))?;
        }
        let args =
            dict! { "tgt" => &minions.expression, "tgt_type" => &minions.kind, "fun" => name };
        Ok(mine::get(&self.module, &Args(args))?)
    }

    fn mine_send(&self, name: &str, value: Value) -> Result<(), CallError> {
        Ok(mine::store(&self.module, &dict! { name => value }, false).map(drop)?)
    }

    fn publish(
        &self,
        minions: &Target,
        function: &str,
        arguments: Vec<Value>,
        timeout: Duration,
    ) -> Result<Dict, CallError> {
        let target = (&Value::from(&minions.expression), &*minions.kind);
        Ok(publish::values(
            &self.module.publish(target, function, arguments, timeout)?,
        ))
    }

    fn send_event(&self, tag: &str, data: Value) -> Result<bool, CallError> {
        Ok(self.module.send_event(tag, data)?)
    }

    fn recall(&self, key: &str) -> Option<String> {
        self.module.job.memory.get(&self.store(), key)
    }

    fn remember(&self, key: &str, json: String) -> Result<(), CallError> {
        Ok(self.module.job.memory.set(&self.store(), key, json)?)
    }

    fn accumulators(&self, file: &str) -> Dict {
        self.module
            .job
            .memory
            .accumulators(&self.store(), file)
            .unwrap_or_default()
    }

    fn accumulate(&self, file: &str, name: &str, item: Value) -> Result<(), CallError> {
        Ok(self
            .module
            .job
            .memory
            .accumulate(&self.store(), file, name, item)?)
    }

    fn requisites(&self) -> Vec<Requisite> {
        self.requisites.clone()
    }

    fn set_exit_code(&self, code: i32) {
        self.module.retcode.set(code);
    }
}
