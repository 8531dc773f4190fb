//! One template using another: `import`, `include` and `extends`.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use saltern_value::{Dict, Object, Str, Value};

use super::scopes::ScopeId;
use super::{Eval, Frame};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::source::Output;
use crate::syntax::Template;
use crate::syntax::ast::{Binding, Block, Expr, Format};
use crate::{pipeline, python};

/// The templates that a rendering has loaded.
pub(super) struct Loader {
    /// By the name as written. Each is loaded once.
    templates: FxHashMap<Str, Arc<Template>>,
    /// Imports without context, by path. Each runs once, and its importers share its values.
    modules: FxHashMap<String, Arc<Module>>,
    /// `tpldir` and its kin for the template loaded last, which an import without context sees.
    location: Vec<(Str, Value)>,
    /// Where Salt starts a `./` path: the same `tpldir`.
    folder: Str,
    depth: usize,
}

impl Loader {
    pub fn new(variables: &Dict) -> Self {
        let folder = variables
            .get("tpldir")
            .map_or(".".into(), |folder| folder.to_str());
        Self {
            templates: FxHashMap::default(),
            modules: FxHashMap::default(),
            location: Vec::new(),
            folder,
            depth: 0,
        }
    }
}

/// A template that has been imported.
pub(crate) struct Module {
    pub name: String,
    pub output: Output,
    pub(super) exports: Dict,
}

impl Object for Module {
    fn type_name(&self) -> &'static str {
        "TemplateModule"
    }

    fn str(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.output.text)
    }
}

/// A template and those that it extends, the child first.
pub(super) struct Inheritance {
    scope: ScopeId,
    /// How many calls were open when the template began.
    calls: usize,
    chain: Mutex<Vec<Arc<Template>>>,
    /// The length of the output at `{% extends %}`. What a child writes after that is dropped.
    cut: Mutex<Option<usize>>,
}

/// The first version of a block at or after a position in the chain.
pub(super) struct BlockReference {
    frame: Frame,
    block: Arc<Block>,
    position: usize,
}

impl Object for BlockReference {
    fn type_name(&self) -> &'static str {
        "BlockReference"
    }
}

/// `self`, whose attributes are the blocks.
pub(super) struct Blocks(pub Frame);

impl Object for Blocks {
    fn type_name(&self) -> &'static str {
        "TemplateReference"
    }
}

impl Frame {
    /// Finds a block, to run in this frame's scope if `scoped`, and else at the top level.
    pub(super) fn block(&self, name: &str, from: usize, scoped: bool) -> Option<BlockReference> {
        let scope = if scoped {
            self.scope
        } else {
            self.inheritance.scope
        };
        let chain = self.inheritance.chain.lock();
        chain
            .iter()
            .enumerate()
            .skip(from)
            .find_map(|(position, template)| {
                let block = template
                    .blocks
                    .iter()
                    .find(|block| *block.name == *name)?
                    .clone();
                Some(BlockReference {
                    frame: Frame {
                        template: template.clone(),
                        scope,
                        ..self.clone()
                    },
                    block,
                    position,
                })
            })
    }

    fn has_parent(&self) -> bool {
        self.inheritance
            .chain
            .lock()
            .last()
            .is_some_and(|last| !Arc::ptr_eq(last, &self.template))
    }
}

impl Eval<'_> {
    pub(super) fn run_template(&mut self, template: Arc<Template>, scope: ScopeId) -> Result<()> {
        let inheritance = Arc::new(Inheritance {
            scope,
            calls: self.calls,
            chain: Mutex::new(vec![template]),
            cut: Mutex::default(),
        });
        let link = |position: usize| inheritance.chain.lock().get(position).cloned();
        for template in (0..).map_while(link) {
            let frame = Frame {
                template,
                scope,
                inheritance: inheritance.clone(),
                autoescape: false,
            };
            self.run(&frame, &frame.template.body)?;
            if let Some(length) = inheritance.cut.lock().take() {
                self.output.truncate(length);
            }
        }
        Ok(())
    }

    pub(super) fn extend(&mut self, frame: &Frame, name: &Expr) -> Result<()> {
        let parent = self.require(frame, name)?;
        if frame.has_parent() {
            bail!("a template can extend only one other");
        }
        let mut chain = frame.inheritance.chain.lock();
        if chain.iter().any(|template| Arc::ptr_eq(template, &parent)) {
            bail!("'{}' extends itself", parent.source.name);
        }
        chain.push(parent);
        frame.inheritance.cut.lock().replace(self.output.text.len());
        Ok(())
    }

    pub(super) fn place_block(
        &mut self,
        frame: &Frame,
        block: &Block,
        offset: usize,
    ) -> Result<()> {
        // At the top level of a child, a block is only a definition.
        if self.calls == frame.inheritance.calls && frame.has_parent() {
            return Ok(());
        }
        let Some(reference) = frame.block(&block.name, 0, block.scoped) else {
            return Ok(());
        };
        let text = self.render_block(&reference)?;
        self.write(frame, &text.to_str(), offset, false)
    }

    pub(super) fn render_block(
        &mut self,
        BlockReference {
            frame,
            block,
            position,
        }: &BlockReference,
    ) -> Result<Value> {
        if block.required {
            bail!("the required block '{}' is not defined", block.name);
        }
        let parent = match frame.block(&block.name, position + 1, true) {
            Some(parent) => Value::Object(Arc::new(parent)),
            None => {
                self.undefined(|| "'super' is undefined, since no parent has this block".into())
            }
        };
        self.invoke(frame, |eval, frame| {
            eval.scopes.set(frame.scope, &"super".into(), parent);
            eval.run(frame, &block.body).map(drop)
        })
    }

    pub(super) fn include(
        &mut self,
        frame: &Frame,
        names: &Expr,
        ignore_missing: bool,
        with_context: bool,
    ) -> Result<()> {
        let offset = names.offset;
        let names = self.eval(frame, names)?;
        let Some(template) = self.select(frame, &names)? else {
            return if ignore_missing {
                Ok(())
            } else {
                Err(self.not_found(&names))
            };
        };
        if !with_context {
            let module = self.module(template, None)?;
            return self.write(frame, &module.output.text, offset, false);
        }
        self.scoped(frame, |eval, frame| {
            eval.enter(template, frame.scope, "included from")
        })
    }

    pub(super) fn import(
        &mut self,
        frame: &Frame,
        name: &Expr,
        binding: &Binding,
        with_context: bool,
    ) -> Result<()> {
        let template = self.require(frame, name)?;
        let module = self.module(template, with_context.then_some(frame.scope))?;
        match binding {
            Binding::Module(name) => self.scopes.set(frame.scope, name, Value::Object(module)),
            Binding::Data(format, name) => {
                let data = self.load_data(*format, &module.name, &module.output)?;
                self.scopes.set(frame.scope, name, data);
            }
            Binding::Names(names) => {
                for (name, alias) in names {
                    let value = module.exports.get(&**name).unwrap_or_else(|| {
                        let reason = format!("'{name}' is not exported by {}", module.name);
                        self.undefined(move || reason.clone())
                    });
                    self.scopes.set(frame.scope, alias, value);
                }
            }
        }
        Ok(())
    }

    /// Parses what a template wrote. `name` says which.
    pub fn load_data(&mut self, format: Format, name: &str, output: &Output) -> Result<Value> {
        self.spend(output.text.len() / 8)?;
        let shown = |line: &str| !self.context.functions.is_secret(line);
        pipeline::parse(format, name, output, &self.renderer.options.yaml, shown)
            .map_err(|error| error.via("loaded from"))
    }

    fn module(&mut self, template: Arc<Template>, context: Option<ScopeId>) -> Result<Arc<Module>> {
        let name = template.source.name.clone();
        let outer = match (context, self.loader.modules.get(&name)) {
            (Some(scope), _) => self.scopes.snapshot(scope),
            (None, Some(module)) => return Ok(module.clone()),
            (None, None) => {
                let outer = self.scopes.open(None);
                for (name, value) in &self.loader.location {
                    self.scopes.set(outer, name, value.clone());
                }
                outer
            }
        };
        let scope = self.scopes.open(Some(outer));
        let ((), output) = self.capture(|eval| eval.enter(template, scope, "imported from"))?;
        let exports = self
            .scopes
            .own(scope)
            .filter(|(name, _)| !name.starts_with('_'))
            .cloned()
            .collect();
        self.scopes.close(outer);
        let module = Arc::new(Module {
            name: name.clone(),
            output,
            exports,
        });
        if context.is_none() {
            self.loader.modules.insert(name, module.clone());
        }
        Ok(module)
    }

    fn enter(&mut self, template: Arc<Template>, scope: ScopeId, role: &'static str) -> Result<()> {
        if self.loader.depth >= self.limits.include_depth {
            return Err(Error::limit(
                "jinja_include_depth",
                self.limits.include_depth,
                "look for files that import each other",
            ));
        }
        self.loader.depth += 1;
        let result = self.run_template(template, scope);
        self.loader.depth -= 1;
        result.map_err(|error| error.via(role))
    }

    fn require(&mut self, frame: &Frame, name: &Expr) -> Result<Arc<Template>> {
        let name = self.eval(frame, name)?;
        self.select(frame, &name)?
            .ok_or_else(|| self.not_found(&name))
    }

    fn not_found(&self, name: &Value) -> Error {
        let message = format_args!(
            "Jinja error: template {name:?} was not found in saltenv '{}'",
            self.context.saltenv
        );
        Error::new(ErrorKind::NotFound, message)
    }

    /// The template of a name, or the first that exists of a list of names.
    fn select(&mut self, frame: &Frame, names: &Value) -> Result<Option<Arc<Template>>> {
        for name in names.one_or_many() {
            if let Some(template) = self.load(frame, python::as_str(&name)?)? {
                return Ok(Some(template));
            }
        }
        Ok(None)
    }

    fn load(&mut self, frame: &Frame, name: &str) -> Result<Option<Arc<Template>>> {
        if let Some(template) = self.loader.templates.get(name) {
            return Ok(Some(template.clone()));
        }
        let is_relative = matches!(name.split('/').next(), Some("." | ".."));
        let paths = if is_relative {
            // Where Salt looks, then beside the importer, where its author must have meant.
            vec![
                format!("{}/{name}", self.loader.folder),
                format!("{}/../{name}", frame.template.source.name),
            ]
        } else {
            vec![name.to_owned()]
        };
        for path in paths.iter().map(|path| python::normalize_path(path)) {
            if path.split('/').next() == Some("..") {
                continue;
            }
            let bytes = self.context.files.load(self.context.saltenv, &path);
            let bytes = bytes
                .map_err(|cause| Error::host(format_args!("Cannot load template {path}"), cause))?;
            let Some(bytes) = bytes else { continue };
            if path.starts_with('/') {
                let importer = &frame.template.source;
                let place = importer.place(importer.text.find(name).unwrap_or(0));
                tracing::warn!(
                    "{}:{}: {name} is imported by its absolute path, which only this machine has. Give its path from the root.",
                    place.file,
                    place.line
                );
            }
            let template = self
                .renderer
                .import(&path, &bytes, self.syntax)
                .map_err(|error| error.via("imported from"))?;
            self.loader.note(name, is_relative, &template);
            return Ok(Some(template));
        }
        Ok(None)
    }
}

impl Loader {
    fn note(&mut self, name: &str, is_relative: bool, template: &Arc<Template>) {
        let kept = self.folder.clone();
        let folder = if is_relative {
            &kept
        } else {
            name.rsplit_once('/').map_or("", |(folder, _)| folder)
        };
        self.folder = if folder.is_empty() { "." } else { folder }.into();
        self.location = vec![
            ("tplfile".into(), name.into()),
            ("tpldir".into(), self.folder.clone().into()),
            ("tpldot".into(), folder.replace('/', ".").into()),
        ];
        self.templates.insert(name.into(), template.clone());
    }
}
