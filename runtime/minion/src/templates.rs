//! Rendering: what templates see, and where they come from.

use saltern_files::{FileName, FileServer, check_source};
use saltern_formats::yaml::line_of_key;
use saltern_policy::FunctionKind;
use saltern_render::{Context, Files, Functions, HostError, LazyDict, Passed, Source, lazy};
use saltern_sandbox::SourceKind;
use saltern_secrets::may_give_credential;
use saltern_states::Tree;
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::pillar::Pillar;
use crate::python::{self, Facts, Kind};

/// Renders with a caller's authority, importing from one tree.
pub(crate) struct Templates<'a> {
    caller: Caller,
    files: &'a dyn FileServer,
}

impl<'a> Templates<'a> {
    pub(crate) fn new(caller: &Caller, files: &'a dyn FileServer) -> Self {
        let mut caller = Caller {
            is_template: true,
            ..caller.aside()
        };
        // Its programs run in a plan, as a condition's do, though it is rendered for a state.
        if caller.call.is_rehearsed() && caller.call.state().is_some() {
            caller.call = caller.call.for_condition();
        }
        Self { caller, files }
    }

    /// A context with `grains`, `pillar` and `opts`, and `variables` laid over them.
    pub(crate) fn context<'c>(&'c self, saltenv: &'c str, variables: &Dict) -> Context<'c> {
        self.context_with(saltenv, Pillar::data, variables)
    }

    /// The same, where `pillar` chooses the dict that a template shares with the job.
    fn context_with<'c>(
        &'c self,
        saltenv: &'c str,
        pillar: fn(&Pillar, &Caller) -> Dict,
        variables: &Dict,
    ) -> Context<'c> {
        let mut context = Context::new(self, self);
        context.saltenv = saltenv;
        // A module's own template sees no more than the module may.
        let sees_data = self.caller.sees_all_data();
        if sees_data && !self.caller.may_change_data() {
            context.variables = dict! {
                "grains" => self.caller.facts().all().deep_copy(),
                "pillar" => self.caller.pillar().deep_copy(),
                "opts" => self.caller.opts().deep_copy(),
            };
        } else if sees_data {
            context.variables = dict! {
                "grains" => lazy(LazyGrains(self.caller.facts())),
                "pillar" => pillar(&self.caller.pillar, &self.caller),
                "opts" => self.caller.opts().clone(),
            };
        }
        if let Some(order) = self.caller.job.order.as_ref().filter(|_| sees_data) {
            context
                .variables
                .insert("action", order.variable.deep_copy());
        }
        context.variables.update(variables);
        context
    }

    /// A file of the tree, ready to render.
    pub(crate) fn source(&self, saltenv: &str, path: &str) -> Result<Option<Source>> {
        let served = self.files.open(saltenv, path)?;
        Ok(served.map(|served| served.template(path)).transpose()?)
    }

    /// Salt imports any file by its absolute path. Here it must be one that the tree serves.
    fn load_absolute(&self, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>, HostError> {
        let Some(name) = self.files.relative(saltenv, path.as_ref()) else {
            return Ok(None);
        };
        let bytes = self.load(saltenv, &name)?;
        match self.files.open(saltenv, &name).map_err(Error::from)? {
            Some(served) if served.path != *path => {
                Err(format!("{} hides it", served.path.display()).into())
            }
            _ => Ok(bytes),
        }
    }

    fn render_file(&self, file: &saltern_states::Source<'_>) -> Result<Value> {
        let source = self.source(file.saltenv, file.path)?;
        let source = source.ok_or_else(|| Error::NotFound(format!("{} has gone", file.path)))?;
        tracing::debug!("Rendering {} of {}", file.path, file.saltenv);
        let defaults = file.defaults.cloned().unwrap_or_default();
        let mut context = self.context_with(file.saltenv, Pillar::variable, &defaults);
        context.sls = file.sls;
        Ok(self.caller.job.renderer()?.render_data(&source, &context)?)
    }
}

impl Tree for Templates<'_> {
    fn environments(&self) -> Vec<String> {
        self.files.environments()
    }

    fn files(&self, saltenv: &str) -> Vec<String> {
        let entries = self.files.list(saltenv, "").unwrap_or_else(|error| {
            tracing::warn!("{error}");
            Vec::new()
        });
        let files = entries
            .into_iter()
            .filter(|entry| matches!(entry.kind, SourceKind::File(_)));
        files.map(|entry| entry.path).collect()
    }

    /// A file that cannot be opened exists, so that rendering it says why.
    fn exists(&self, saltenv: &str, path: &str) -> bool {
        !matches!(self.files.open(saltenv, path), Ok(None))
    }

    fn expect(&self, saltenv: &str, paths: &mut dyn Iterator<Item = [String; 2]>) {
        let names = |pair: [String; 2]| Vec::from(pair.map(|path| FileName::new(saltenv, path)));
        self.files.expect(&mut paths.map(names));
    }

    fn render(&self, source: &saltern_states::Source<'_>) -> Result<Value, String> {
        self.render_file(source).map_err(|error| {
            let mut message = self.caller.with_python_failures(error).to_string();
            self.caller.job.mask(&mut message);
            message
        })
    }

    fn line_of(&self, saltenv: &str, path: &str, id: &str) -> Option<usize> {
        line_of_key(&self.source(saltenv, path).ok()??.bytes, id)
    }
}

impl Files for Templates<'_> {
    fn load(&self, saltenv: &str, name: &str) -> Result<Option<Vec<u8>>, HostError> {
        if name.starts_with('/') {
            return self.load_absolute(saltenv, name);
        }
        check_source(&self.caller.call, &format!("salt://{name}")).map_err(Error::from)?;
        Ok(self.source(saltenv, name)?.map(|source| source.bytes))
    }

    /// The key is the minion's own, so a tenant's files don't get it.
    #[expect(clippy::disallowed_methods, reason = "the operator names this file")]
    fn nacl_key(&self, path: &std::path::Path) -> Result<Vec<u8>, HostError> {
        if !self.caller.call.grant().is_minions_own() {
            return Err("only the minion's own files may use its nacl key".into());
        }
        Ok(std::fs::read(path)
            .map_err(|error| saltern_machine::Error::io("read", path.display(), error))?)
    }
}

impl Functions for Templates<'_> {
    fn exists(&self, function: &str) -> bool {
        self.caller
            .function(FunctionKind::Execution, function)
            .is_some()
    }

    fn obstacle(&self, function: &str) -> Option<String> {
        self.caller.note_lack();
        self.caller.obstacle(FunctionKind::Execution, function)
    }

    fn call(&self, function: &str, args: Vec<Value>, kwargs: Dict) -> Result<Value, HostError> {
        let call = || self.caller.execute(function, &args, &kwargs);
        Ok(self.caller.unless_withheld(call)?)
    }

    fn check_caller(&self) -> Result<(), HostError> {
        Ok(self.caller.check_budget()?)
    }

    fn run_python(&self, source: &Source, variables: &Dict) -> Result<Value, HostError> {
        let is_pillar = std::ptr::addr_eq(self.files, &*self.caller.job.pillar_files);
        Ok(python::render(&self.caller, source, is_pillar, variables)?)
    }

    fn find_renderer(&self, name: &str) -> Result<(), Option<String>> {
        let function = format!("{name}.render");
        let found = self.caller.plugin(Kind::Renderers, &function).map(drop);
        found.ok_or_else(|| self.caller.missing_plugin(Kind::Renderers, &function).hint)
    }

    fn run_renderer(
        &self,
        stage: (&str, &str),
        input: Passed,
        source: &Source,
        context: &Context<'_>,
    ) -> Result<Passed, HostError> {
        Ok(self.caller.python_renderer(stage, input, source, context)?)
    }

    fn decrypted(&self, secret: &[u8]) {
        self.caller.job.machine.secrets().add(secret);
    }

    fn is_secret(&self, line: &str) -> bool {
        // A pillar file that does not render has taught the job none of its secrets.
        self.caller.job.machine.secrets().found_in(line.as_bytes()) || may_give_credential(line)
    }
}

struct LazyGrains(Facts);

impl LazyDict for LazyGrains {
    fn get(&self, key: &str) -> Option<Value> {
        self.0.get(key)
    }

    fn all(&self) -> Dict {
        self.0.all()
    }
}
