//! Renderer pipelines, such as `#!jinja|yaml|gpg`.

use saltern_formats::{Position, json, toml, yaml};
use saltern_value::{Dict, Value, dict};

use crate::decrypt::{Cipher, Decryptor};
use crate::error::{Error, ErrorKind, Result, suggest};
use crate::renderer::decode;
use crate::source::{self, Output};
use crate::syntax::ast::Format;
use crate::{Context, Functions, Options, Passed, Renderer, Source};

#[derive(Clone, Copy)]
enum Stage<'a> {
    Jinja,
    Python,
    Parse(Format),
    Toml,
    Decrypt(Cipher),
    /// One of the caller's, by its name and what follows that.
    Custom(&'a str, &'a str),
}

const STAGES: [(&str, Stage); 8] = [
    ("jinja", Stage::Jinja),
    ("py", Stage::Python),
    ("yaml", Stage::Parse(Format::Yaml)),
    ("json", Stage::Parse(Format::Json)),
    ("toml", Stage::Toml),
    ("text", Stage::Parse(Format::Text)),
    ("gpg", Stage::Decrypt(Cipher::Gpg)),
    ("nacl", Stage::Decrypt(Cipher::Nacl)),
];

/// Those that Salt has or had, and that are no slip of the pen.
#[rustfmt::skip]
const SALTS_OTHERS: [&str; 7] = ["pyobjects", "pydsl", "stateconf", "mako", "wempy", "cheetah", "genshi"];

/// The names of the renderers that are built in. No other can take one of them.
pub fn built_in_renderers() -> impl Iterator<Item = &'static str> {
    STAGES.into_iter().map(|(name, _)| name)
}

/// What passes from one stage to the next.
enum Flow {
    Text(Output),
    Data(Value),
}

/// The first line with its newline, if it names a pipeline. `#!/bin/sh` does not.
pub(crate) fn shebang(text: &str) -> Option<&str> {
    text.split_inclusive('\n')
        .next()
        .filter(|line| line.starts_with("#!") && !line.starts_with("#!/"))
}

pub(crate) fn run(renderer: &Renderer, source: &Source, context: &Context) -> Result<Value> {
    let (name, options) = (&source.name, &renderer.options);
    let text = decode(name, &source.bytes)?;
    if text.trim().is_empty() {
        return Ok(Dict::new().into());
    }
    let pipeline = shebang(&text)
        .map(|line| &line[2..])
        .or(context.pipeline)
        .unwrap_or(&options.pipeline);
    let pipeline = pipeline.trim().to_owned();
    let stages = stages(&pipeline, options, context.functions)
        .map_err(|error| error.at_place(|| source::place(name, &text, 0)))?;
    let mut flow = Flow::Text(text.into());
    let mut holds_plaintext = false;
    let mut is_stream = true;
    for stage in stages {
        let was_stream = std::mem::replace(&mut is_stream, matches!(stage, Stage::Jinja));
        flow = match (stage, flow) {
            (Stage::Custom(custom, argument), flow) => {
                let input = Passed {
                    value: flow.into_value(),
                    is_stream: was_stream,
                };
                let failed =
                    |cause| Error::host(format_args!("Cannot render {name} with {custom}"), cause);
                let output = (context.functions)
                    .run_renderer((custom, argument), input, source, context)
                    .map_err(failed)?;
                is_stream = output.is_stream;
                Flow::of(output.value)
            }
            (Stage::Decrypt(cipher), flow) => {
                holds_plaintext = true;
                let decryptor = Decryptor::new(cipher, options, context, name);
                Flow::of(decryptor.decrypt(&flow.into_value())?)
            }
            (Stage::Python, _) => {
                let variables = dict! { "saltenv" => context.saltenv, "sls" => context.sls };
                variables.update(&context.variables);
                let result = context.functions.run_python(source, &variables);
                Flow::of(
                    result
                        .map_err(|cause| Error::host(format_args!("Cannot run {name}"), cause))?,
                )
            }
            (Stage::Jinja, Flow::Text(input)) => {
                let output =
                    renderer.jinja(source, input.text, context, dict! { "sls" => context.sls });
                Flow::Text(output.map_err(|error| {
                    if holds_plaintext {
                        error.without_text()
                    } else {
                        error
                    }
                })?)
            }
            (Stage::Parse(format), Flow::Text(mut input)) => {
                if format != Format::Yaml {
                    // Blanks keep the positions of JSON's errors right.
                    let line = shebang(&input.text).unwrap_or_default();
                    let blank = if format == Format::Json {
                        format!("{:1$}\n", "", line.len().saturating_sub(1))
                    } else {
                        String::new()
                    };
                    if !line.is_empty() {
                        input.text.replace_range(..line.len(), &blank);
                    }
                }
                let shown = |line: &str| !holds_plaintext && !context.functions.is_secret(line);
                Flow::Data(match format {
                    Format::Json if input.text.trim().is_empty() => Dict::new().into(),
                    _ => match parse(format, name, &input, &options.yaml.ordered(true), shown)? {
                        data if format == Format::Yaml && !data.is_true() => Dict::new().into(),
                        data => data,
                    },
                })
            }
            (Stage::Toml, Flow::Text(input)) => {
                let shown = |line: &str| !holds_plaintext && !context.functions.is_secret(line);
                let data = toml::parse(&input.text);
                Flow::Data(data.map_err(|cause| invalid("TOML", name, &input, cause, shown))?)
            }
            (_, Flow::Data(_)) => {
                let message =
                    format_args!("The pipeline of {name} gives data to a renderer that takes text");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
    }
    Ok(flow.into_value())
}

impl Flow {
    fn of(value: Value) -> Self {
        match value {
            Value::Str(text) => Self::Text(text.to_string().into()),
            data => Self::Data(data),
        }
    }

    fn into_value(self) -> Value {
        match self {
            Self::Text(output) => output.text.into(),
            Self::Data(data) => data,
        }
    }
}

fn stages<'a>(
    pipeline: &'a str,
    options: &Options,
    functions: &dyn Functions,
) -> Result<Vec<Stage<'a>>> {
    let pipeline = match pipeline {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        other => other,
    };
    let stage = |(index, part): (usize, &'a str)| {
        let (name, argument) = part.trim().split_once(' ').unwrap_or((part.trim(), ""));
        let lists = |names: &[Value]| names.iter().any(|listed| *listed == name);
        let is_denied = lists(&options.denied_renderers)
            || !(options.allowed_renderers.is_empty() || lists(&options.allowed_renderers));
        let problem = match STAGES.iter().find(|(known, _)| *known == name) {
            _ if is_denied => "is not allowed by renderer_whitelist or renderer_blacklist".into(),
            Some(_) if !argument.is_empty() => format!("has no option '{argument}'"),
            Some((_, Stage::Python)) if index > 0 => {
                "runs the file as it is written, so it must come first".into()
            }
            Some((_, stage)) => return Ok(*stage),
            None => match functions.find_renderer(name) {
                Ok(()) => return Ok(Stage::Custom(name, argument.trim())),
                Err(Some(obstacle)) => format!("is not available. {obstacle}"),
                Err(None) if SALTS_OTHERS.contains(&name) => {
                    "is not supported. Write the file in Jinja and YAML, or for the py renderer"
                        .into()
                }
                Err(None) => {
                    let names = STAGES.map(|(name, _)| name);
                    format!(
                        "is not one of {}{}",
                        names.join(", "),
                        suggest(name, names.iter())
                    )
                }
            },
        };
        Err(Error::new(
            ErrorKind::Unsupported,
            format_args!("The renderer '{name}' {problem}"),
        ))
    };
    pipeline.split('|').enumerate().map(stage).collect()
}

/// Parses output. An error quotes a line of it only if that may be `shown`.
pub(crate) fn parse(
    format: Format,
    name: &str,
    output: &Output,
    options: &yaml::ParseOptions,
    shown: impl Fn(&str) -> bool,
) -> Result<Value> {
    let (language, result) = match format {
        Format::Yaml => ("YAML", yaml::parse_with(&output.text, options)),
        Format::Json => ("JSON", json::parse(&output.text)),
        Format::Text => return Ok(output.text.as_str().into()),
    };
    result.map_err(|cause| invalid(language, name, output, cause, shown))
}

/// The error points at the rendered line, then at the template line that wrote it.
fn invalid(
    language: &str,
    name: &str,
    output: &Output,
    cause: saltern_formats::Error,
    shown: impl Fn(&str) -> bool,
) -> Error {
    let mut error = Error::new(
        ErrorKind::Data,
        format_args!("Invalid {language} in {name}: {}", cause.message),
    );
    for (role, position) in cause
        .position
        .map(|position| ("", position))
        .into_iter()
        .chain(cause.related)
    {
        let offset = offset_of(&output.text, position);
        let (mut rendered, origin) = (
            source::place(name, &output.text, offset),
            output.origin(offset),
        );
        let role = if role.is_empty() {
            "at".into()
        } else {
            format!("{role} at")
        };
        match origin {
            Some(origin) if origin.text == rendered.text => error.add_place(role, origin),
            _ => {
                rendered.text = rendered.text.filter(|line| shown(line));
                error.add_place(
                    if origin.is_some() {
                        role + " rendered"
                    } else {
                        role
                    },
                    rendered,
                );
                origin
                    .into_iter()
                    .for_each(|origin| error.add_place("written by", origin));
            }
        }
    }
    error
}

fn offset_of(text: &str, Position { line, column }: Position) -> usize {
    let start: usize = text
        .split_inclusive('\n')
        .take(line.saturating_sub(1))
        .map(str::len)
        .sum();
    start
        + text[start..]
            .chars()
            .take(column.saturating_sub(1))
            .map(char::len_utf8)
            .sum::<usize>()
}
