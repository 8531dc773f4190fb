//! The entry points, and the cache of parsed templates.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use saltern_value::{Dict, Value, dict};

use crate::error::{Error, ErrorKind, Result};
use crate::source::{Output, Text};
use crate::syntax::{Header, Syntax, Template};
use crate::{Context, Options, Source, eval, pipeline};

/// It holds the whole text, so a file that changes during the run is parsed again.
type CacheKey = (Arc<Text>, Header);

/// Renders templates, and parses each only once. Share one among the threads of a run.
#[derive(Default)]
pub struct Renderer {
    pub(crate) options: Options,
    templates: Mutex<FxHashMap<CacheKey, Arc<Template>>>,
}

impl Renderer {
    /// A renderer with an empty cache.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            templates: Mutex::default(),
        }
    }

    /// Runs a state, pillar or top file, or the input of `slsutil.renderer`, through the pipeline
    /// that its shebang names. A blank source is an empty dict, and a pipeline that ends in text
    /// gives a string. Templates get `sls`, `tpldir` and their kin.
    pub fn render_data(&self, source: &Source, context: &Context) -> Result<Value> {
        pipeline::run(self, source, context)
            .map_err(|error| error.without_secrets(context.functions))
    }

    /// Renders a Jinja template to text, as `file.managed` does.
    pub fn render_text(&self, source: &Source, context: &Context) -> Result<String> {
        let text = decode(&source.name, &source.bytes)?;
        let output = self.jinja(source, text, context, Dict::new());
        Ok(output
            .map_err(|error| error.without_secrets(context.functions))?
            .text)
    }

    /// Checks that a template parses, without running it.
    pub fn check(&self, source: &Source) -> Result<()> {
        let text = decode(&source.name, &source.bytes)?;
        let header = Header::read(&text, &self.options.syntax)?;
        self.parse(&source.name, text, header).map(drop)
    }

    /// Runs `text` with the context's variables laid over `variables`.
    pub(crate) fn jinja(
        &self,
        source: &Source,
        text: String,
        context: &Context,
        variables: Dict,
    ) -> Result<Output> {
        variables.insert("saltenv", context.saltenv);
        variables.update(&context.variables);
        let sls = variables.get("sls").map(|sls| sls.to_str());
        if let Some(sls) = &sls {
            let path = source.path.as_ref().unwrap_or(&source.name);
            for (name, value) in sls_variables(path, sls).iter() {
                if !variables.contains(&name) {
                    variables.insert(name, value);
                }
            }
        }
        let is_sls = sls.is_some_and(|sls| !sls.is_empty());
        let syntax = if is_sls {
            &self.options.sls_syntax
        } else {
            &self.options.syntax
        };
        let header = Header::read(&text, syntax)?;
        let (syntax, had_newline) = (header.syntax.clone(), text.ends_with('\n'));
        let template = self.parse(&source.name, text, header)?;
        let mut output = eval::render(self, context, &syntax, variables, template)?;
        // Jinja drops a final newline. Salt adds one, whether or not Jinja was told to keep it.
        if had_newline {
            output.text.push('\n');
        }
        Ok(output)
    }

    /// Parses a template that another imports, which has no header of its own.
    pub(crate) fn import(
        &self,
        name: &str,
        bytes: &[u8],
        syntax: &Syntax,
    ) -> Result<Arc<Template>> {
        self.parse(name, decode(name, bytes)?, Header::absent(syntax))
    }

    fn parse(&self, name: &str, text: String, header: Header) -> Result<Arc<Template>> {
        let key = (
            Arc::new(Text {
                name: name.to_owned(),
                text,
            }),
            header,
        );
        if let Some(template) = self.templates.lock().get(&key) {
            return Ok(template.clone());
        }
        let template = Arc::new(Template::parse(&key.0, &key.1, &self.options.limits)?);
        self.templates.lock().insert(key, template.clone());
        Ok(template)
    }
}

/// The text of a file, with every kind of line end as `\n`.
pub(crate) fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let text = saltern_formats::text::decode(bytes).map_err(|error| {
        Error::new(
            ErrorKind::Syntax,
            format_args!("Cannot read {name}: {error}"),
        )
    })?;
    Ok(text.into_owned())
}

/// `tpldir` and its kin, for the state file `sls` that lies at `path`.
fn sls_variables(path: &str, sls: &str) -> Dict {
    let stem = sls.replace('.', "/");
    let stem = stem.trim_end_matches('/');
    let file = if sls.is_empty() {
        path.rsplit('/').next().map(str::to_owned)
    } else {
        [format!("{stem}.sls"), format!("{stem}/init.sls")]
            .into_iter()
            .find(|file| path.ends_with(file))
    };
    let Some(file) = file else {
        let folder = sls.rsplit_once('/').map_or(".", |(folder, _)| folder);
        return dict! { "tplpath" => path, "tplfile" => sls, "tpldir" => folder };
    };
    let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
    dict! {
        "tplpath" => path,
        "tplfile" => &file,
        "tpldir" => if folder.is_empty() { "." } else { folder },
        "tpldot" => folder.replace('/', "."),
        "slspath" => folder,
        "slsdotpath" => folder.replace('/', "."),
        "slscolonpath" => folder.replace('/', ":"),
        "sls_path" => folder.replace('/', "_"),
    }
}
