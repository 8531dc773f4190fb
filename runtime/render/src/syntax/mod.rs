//! From a template's text to its tree.

pub(crate) mod ast;
mod expressions;
mod lexer;
mod literals;
mod parser;
mod statements;

use std::ops::Range;
use std::sync::Arc;

use saltern_value::{Dict, Value};

use crate::Limits;
use crate::error::{Error, ErrorKind, Result, suggest};
use crate::source::Text;

/// A parsed template.
pub(crate) struct Template {
    pub source: Arc<Text>,
    pub body: ast::Body,
    pub blocks: Vec<Arc<ast::Block>>,
}

impl Template {
    pub(crate) fn parse(source: &Arc<Text>, header: &Header, limits: &Limits) -> Result<Self> {
        let tokens = lexer::tokenize(source, header)?;
        let mut parser = parser::Parser::new(source, tokens, limits);
        let body = parser
            .template()
            .map_err(|error| error.at(source, parser.offset()))?;
        Ok(Self {
            source: source.clone(),
            body,
            blocks: parser.blocks,
        })
    }
}

/// The settings of `jinja_env`: delimiters, and the treatment of white space.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Syntax {
    block: [String; 2],
    variable: [String; 2],
    comment: [String; 2],
    line_statement: String,
    line_comment: String,
    pub newline: String,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block: ["{%", "%}"].map(String::from),
            variable: ["{{", "}}"].map(String::from),
            comment: ["{#", "#}"].map(String::from),
            line_statement: String::new(),
            line_comment: String::new(),
            newline: "\n".into(),
            trim_blocks: false,
            lstrip_blocks: false,
            keep_trailing_newline: false,
        }
    }
}

impl Syntax {
    /// Applies the settings that were found in `origin`.
    pub(crate) fn with(mut self, settings: &Dict, origin: &str) -> Result<Self> {
        let ([block_start, block_end], [variable_start, variable_end]) =
            (&mut self.block, &mut self.variable);
        let [comment_start, comment_end] = &mut self.comment;
        let mut texts = [
            ("block_start_string", block_start),
            ("block_end_string", block_end),
            ("variable_start_string", variable_start),
            ("variable_end_string", variable_end),
            ("comment_start_string", comment_start),
            ("comment_end_string", comment_end),
            ("line_statement_prefix", &mut self.line_statement),
            ("line_comment_prefix", &mut self.line_comment),
            ("newline_sequence", &mut self.newline),
        ];
        let mut flags = [
            ("trim_blocks", &mut self.trim_blocks),
            ("lstrip_blocks", &mut self.lstrip_blocks),
            ("keep_trailing_newline", &mut self.keep_trailing_newline),
        ];
        for (key, value) in settings.iter() {
            let key = key.to_string().to_lowercase();
            if let Some((_, flag)) = flags.iter_mut().find(|(name, _)| *name == key) {
                **flag = value.is_true();
            } else if let Some((_, text)) = texts.iter_mut().find(|(name, _)| *name == key) {
                **text = match value {
                    Value::Str(text) if !text.is_empty() => text.to_string(),
                    _ if key.ends_with("prefix") && !value.is_true() => String::new(),
                    _ => {
                        let message = format_args!("{key} in {origin} must be text, not {value:?}");
                        return Err(Error::new(ErrorKind::Unsupported, message));
                    }
                };
            } else {
                let names = texts
                    .iter()
                    .map(|text| text.0)
                    .chain(flags.iter().map(|flag| flag.0));
                tracing::warn!("{origin} has no setting {key:?}{}", suggest(&key, names));
            }
        }
        Ok(self)
    }
}

/// The syntax of one template, after any `#jinja2: {"trim_blocks": true}` line at its top.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Header {
    pub syntax: Syntax,
    /// That line, which is no part of the output.
    line: Range<usize>,
}

impl Header {
    pub(crate) fn absent(syntax: &Syntax) -> Self {
        Self {
            syntax: syntax.clone(),
            line: 0..0,
        }
    }

    pub(crate) fn read(text: &str, syntax: &Syntax) -> Result<Self> {
        let start = crate::pipeline::shebang(text).map_or(0, str::len);
        let line = text[start..]
            .split_inclusive('\n')
            .next()
            .unwrap_or_default();
        let Some(settings) = line.strip_prefix("#jinja2:") else {
            return Ok(Self::absent(syntax));
        };
        let Ok(Value::Dict(settings)) = saltern_formats::json::parse(settings) else {
            tracing::warn!(
                "A #jinja2: line is kept as text, since it is not a JSON object: {line:?}"
            );
            return Ok(Self::absent(syntax));
        };
        let syntax = syntax.clone().with(&settings, "the #jinja2: line")?;
        Ok(Self {
            syntax,
            line: start..start + line.len(),
        })
    }
}
