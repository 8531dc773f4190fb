//! The minion, as one call of a module sees it.

mod template;

use std::path::PathBuf;
use std::time::Duration;

use saltern_files::Sources;
use saltern_machine::Content;
use saltern_policy::{Capability, Function, HostArgument, ParamKind, Request};
use saltern_render::Source as Text;
use saltern_sandbox::{CallError, Checksum, Circumstances, Data, Outcome, Requisite, Services};
use saltern_sandbox::{Libraries, Source, SourceEntry, Target, Template};
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::Result;
use crate::{master, mine};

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
        // A default is the module's word, so it stands for the author's only if the policy trusts that.
        let template = HostArgument::Template.name();
        if !arguments.contains(template)
            && !module.call.grant().is_third_party()
            && let Some(param) = function.params.iter().find(|it| it.name == template)
            && let Some(engine) = param.default.as_ref().and_then(|it| it.as_str())
        {
            arguments.insert(template, engine);
        }
        Self {
            author,
            module,
            arguments,
            requisites,
        }
    }

    fn argument(&self, argument: HostArgument) -> Option<Value> {
        self.arguments
            .get(argument.name())
            .filter(|value| !value.is_none())
    }

    /// What names its store: two modules of one name are still two modules. A module that serves a
    /// third party has a store apart, or `file.accumulated` would carry text into any later file.
    /// A trusted tree's files have one between them, as they have one `__context__` in Salt.
    fn store(&self) -> String {
        let grant = self.module.call.grant();
        let modules = grant.module().into_iter().chain(grant.third_parties());
        let mut digests: Vec<_> = modules
            .map(|module| match module.origin {
                saltern_policy::Origin::Tree => "tree",
                // What a highstate has accumulated must still be there for a repair after an upgrade.
                saltern_policy::Origin::BuiltIn => module.name.as_str(),
                _ => module.digest.as_str(),
            })
            .collect();
        digests.dedup();
        digests.join(" ")
    }

    /// Checks the module's right to `url`, and gives the means to fetch it.
    fn sources(&self, url: &str) -> Result<Sources<'_>> {
        self.module
            .call
            .check(&Request::name(Capability::Source, url))?;
        let mut sources = self.author.sources();
        sources.local = self.module.call.vouched();
        if let Some(saltenv) = self.argument(HostArgument::Saltenv) {
            sources.saltenv = saltenv.to_str();
        }
        sources.verify_ssl = self
            .argument(HostArgument::VerifySsl)
            .is_none_or(|flag| flag.is_true());
        Ok(sources)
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
        Ok(match key {
            "" => Some(self.module.all(data)?),
            _ => self.module.look_up(data, key, ":")?,
        })
    }

    fn execute(
        &self,
        function: &str,
        positional: Vec<Value>,
        named: Dict,
    ) -> Result<Value, CallError> {
        if function == crate::device::GATEWAY {
            return Ok(self.module.ended(self.module.use_proxy(&named))?);
        }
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
        Ok(self.render_template(template, destination)?)
    }

    fn render_text(&self, text: &str, variables: Dict) -> Result<String, CallError> {
        self.module.call.check(&Request::bare(Capability::Render))?;
        Ok(self.render_as(&self.module, &Text::new("<text>", text), &variables)?)
    }

    fn mine_get(&self, minions: &Target, name: &str) -> Result<Value, CallError> {
        // Matching this minion against a target would tell a module of its grains and pillar.
        if self.module.job.file_master().is_none() && minions.kind != "glob" {
            self.module.check_data(Data::Pillar, "", "")?;
            self.module.check_data(Data::Grains, "", "")?;
        }
        let query = mine::Query {
            target: ((&minions.expression).into(), minions.kind.as_str().into()),
            functions: name.into(),
            excludes_self: false,
        };
        Ok(mine::get(&self.module, &query)?)
    }

    fn mine_send(&self, name: &str, value: Value) -> Result<(), CallError> {
        let value = mine::shareable(&self.module, &name.into(), &value)?;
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
        Ok(master::values(&self.module.publish(
            target,
            function,
            arguments,
            &[],
            timeout,
        )?))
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

    fn libraries(&self) -> &dyn Libraries {
        &self.module
    }
}
