//! Salt's outputters, and the flags that choose among them.

mod highstate;
mod layout;
mod nested;
mod paint;
mod plain;
mod plan;
mod wrap;

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use clap::builder::BoolishValueParser;
use saltern_config::Config;
use saltern_formats::{json, yaml};
use saltern_value::{Dict, Value, dict};

use crate::terminal::{self, ESCAPE};
use layout::Layout;
use paint::{Color, Painter};
pub use plan::Review;

/// What salt-call calls the machine that it runs on.
const HOST: &str = "local";

/// An outputter.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Format {
    Highstate,
    Nested,
    Json,
    Yaml,
    #[value(alias = "text")]
    Txt,
    Quiet,
    Raw,
    NewlineValuesOnly,
    Key,
    /// The summary of `state.plan`
    #[value(skip)]
    Plan,
}

impl Format {
    /// How a function's value is shown when nothing else is asked for.
    pub fn usual_for(function: &str) -> Self {
        if function == saltern_minion::PLAN {
            return Self::Plan;
        }
        let named =
            saltern_minion::outputter(function).and_then(|name| Self::from_str(name, false).ok());
        named.unwrap_or(Self::Nested)
    }
}

/// How to show a result.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Flags {
    /// The outputter [default: highstate for state runs, otherwise nested]
    #[arg(long, alias = "output", value_name = "FORMAT")]
    out: Option<Format>,
    /// The indent of JSON and YAML. A negative one puts the value on one line
    #[arg(long, alias = "output-indent", value_name = "SPACES")]
    out_indent: Option<i8>,
    /// Write to this file, not to standard output
    #[arg(long, alias = "output-file", value_name = "FILE")]
    out_file: Option<PathBuf>,
    /// Add to that file, and keep what it holds
    #[arg(long, alias = "output-file-append", requires = "out_file")]
    out_file_append: bool,
    /// How much to show of each state: full, terse, mixed, changes or filter; add _id to show IDs
    #[arg(long, alias = "state_output", value_name = "MODE")]
    state_output: Option<String>,
    /// Whether to show the states that had nothing to do
    #[arg(long, alias = "state_verbose", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    state_verbose: Option<bool>,
    /// Show only the states that changed or failed
    #[arg(long)]
    output_diff: bool,
    /// Use no colour, even on a terminal
    #[arg(long, alias = "no-colour")]
    no_color: bool,
    /// Use colour, even in a pipe or a file
    #[arg(long, alias = "force-colour")]
    force_color: bool,
}

impl Flags {
    /// The minion's options that these flags set.
    pub fn overrides(&self) -> Dict {
        let given = [
            ("state_output", self.state_output.clone().map(Value::from)),
            ("state_verbose", self.state_verbose.map(Value::from)),
            ("state_output_diff", self.output_diff.then(|| true.into())),
        ];
        let given = given.into_iter();
        given
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}

/// A checked way to show a result, and the open place to show it.
pub struct Output {
    format: Option<Format>,
    indent: Option<i8>,
    layout: Layout,
    painter: Painter,
    file: Option<(File, PathBuf)>,
    on_terminal: bool,
    /// Whether a plan is headed by its machine's name, as other results always are.
    names_hosts: bool,
}

/// What a function returned on one machine.
pub struct Shown {
    pub host: String,
    pub value: Value,
    /// Its format, where none is asked for.
    pub usual: Format,
    pub failed: bool,
}

impl Output {
    /// Checks the flags and the options, and opens `--out-file`.
    pub fn open(flags: &Flags, config: &Config) -> Result<Self> {
        let format = match (flags.out, config.get("output").filter(Value::is_true)) {
            (None, Some(name)) => Some(Format::from_str(&name.to_str(), false).map_err(|_| {
                anyhow!("the option `output` is `{name}`: see --out in --help for the choices")
            })?),
            (format, _) => format,
        };
        let layout = Layout::read(config)?;
        let open = |path: &PathBuf| {
            let mut options = OpenOptions::new();
            // A result may hold pillar data, so a new file is not world-readable.
            options.write(true).create(true).mode(0o640);
            options
                .append(flags.out_file_append)
                .truncate(!flags.out_file_append);
            let file = options.open(path).map(|file| (file, path.clone()));
            file.with_context(|| format!("cannot open {}", path.display()))
        };
        let file = flags.out_file.as_ref().map(open).transpose()?;
        let on_terminal = file.is_none() && io::stdout().is_terminal();
        let is_on = |name| config.get(name).is_none_or(|flag| flag.is_true());
        let declined =
            flags.no_color || std::env::var_os("NO_COLOR").is_some_and(|v| !v.is_empty());
        Ok(Self {
            format,
            indent: flags.out_indent,
            layout,
            painter: Painter {
                color: flags.force_color || on_terminal && is_on("color") && !declined,
                strip: is_on("strip_colors"),
            },
            file,
            on_terminal,
            names_hosts: false,
        })
    }

    /// For the results of other machines.
    #[must_use]
    pub fn naming_hosts(self) -> Self {
        Self {
            names_hosts: true,
            ..self
        }
    }

    /// Whether it is for a program to read, and not for a person.
    pub fn is_data(&self) -> bool {
        matches!(self.format, Some(Format::Json | Format::Yaml))
    }

    /// Shows what a function returned here: as was asked for, or else in its `usual` format.
    pub fn show(self, value: &Value, usual: Format, failed: bool) -> Result<()> {
        self.show_all(&[Shown {
            host: HOST.into(),
            value: value.clone(),
            usual,
            failed,
        }])
    }

    /// Shows the results of several machines. In JSON and its kin, they make one document.
    pub fn show_all(&self, results: &[Shown]) -> Result<()> {
        let whole = || {
            Value::from(Dict::from_iter(
                results.iter().map(|it| (&it.host, &it.value)),
            ))
        };
        let document = match self.format {
            Some(Format::Json) => {
                let indent = usize::try_from(self.indent.unwrap_or(4)).ok();
                let options = json::DumpOptions::default().indent(indent);
                json::dump(&whole(), &options.ensure_ascii(false).repr_fallback(true))?
            }
            Some(Format::Yaml) => {
                let indent = self.indent.unwrap_or(2);
                let options = yaml::DumpOptions::default().flow_style(indent < 0);
                yaml::dump(&whole(), &options.indent(indent.into()))?
            }
            Some(Format::Raw) => whole().to_string(),
            _ => return results.iter().try_for_each(|it| self.show_text(it)),
        };
        self.write(&document, Format::Raw)
    }

    fn show_text(&self, shown: &Shown) -> Result<()> {
        let Shown {
            host,
            value,
            usual,
            failed,
        } = shown;
        // Only a state run has the shape that `highstate` needs, so asking for it means the usual.
        let asked = (self.format).filter(|it| *it != Format::Highstate || *usual == Format::Plan);
        let format = asked.unwrap_or(*usual);
        let nested = || nested::render(&dict! { host => value }.into(), 0, *failed, self.painter);
        let highstate = || highstate::render(host, value, &self.layout, self.painter);
        let text = match format {
            Format::Highstate => highstate(),
            Format::Plan => match Review::of(value).map(|review| review.render(self.painter)) {
                Some(text) if self.names_hosts => {
                    format!(
                        "{}\n{text}",
                        self.painter.paint(Color::Cyan, format!("{host}:"))
                    )
                }
                Some(text) => text,
                None => highstate(),
            },
            Format::Nested | Format::Json | Format::Yaml | Format::Raw => nested(),
            Format::Txt => plain::txt(host, value),
            Format::Quiet => String::new(),
            Format::NewlineValuesOnly => plain::values(value),
            Format::Key => plain::keys(value, self.painter).unwrap_or_else(nested),
        };
        self.write(&text, format)
    }

    fn write(&self, text: &str, format: Format) -> Result<()> {
        let text = text.trim_end();
        if text.is_empty() {
            return Ok(());
        }
        if let Some((file, path)) = &self.file {
            let written = (&*file).write_all(format!("{text}\n").as_bytes());
            return written.with_context(|| format!("cannot write {}", path.display()));
        }
        let text = match format {
            // The painter has seen to the escapes in these: those that are left are its own. A report
            // is for people even in a pipe, as with `tee`, but any other value may be a script's data.
            Format::Highstate | Format::Plan => terminal::defuse(text, &[ESCAPE]),
            // So is what other machines have said.
            Format::Nested if self.names_hosts => terminal::defuse(text, &[ESCAPE]),
            _ if !self.on_terminal => text.into(),
            Format::Nested | Format::Key => terminal::defuse(text, &[ESCAPE]),
            _ => terminal::defuse(text, &[]),
        };
        terminal::print(&text).context("cannot write to standard output")
    }
}
