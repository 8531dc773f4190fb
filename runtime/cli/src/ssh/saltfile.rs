//! The `Saltfile`, whose section `salt-ssh` holds the flags that the command line leaves out.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches};
use saltern_value::Value;

use super::flags::{is_given, usage_error};
use crate::{Cli, Command};

const SECTION: &str = "salt-ssh";

/// Parses `words` again, with the flags of the `Saltfile`. `given` is what `saltern ssh` found in them.
pub fn parse(mut words: Vec<OsString>, given: &ArgMatches) -> Result<Cli, clap::Error> {
    let mut program = Cli::command();
    program.build();
    let mut warnings = Vec::new();
    let file = given
        .get_one::<PathBuf>("saltfile")
        .cloned()
        .or_else(usual_file);
    if let Some(file) = &file {
        let (sections, lines) = saltern_config::read_map(file).map_err(usage_error)?;
        let settings = match sections.get(SECTION).unwrap_or_default() {
            Value::None => Default::default(),
            Value::Dict(settings) => settings,
            _ => {
                return Err(usage_error(format!(
                    "{}: {SECTION} must be a map",
                    file.display()
                )));
            }
        };
        let command = program
            .find_subcommand("ssh")
            .expect("it has been parsed")
            .clone();
        for (key, value) in settings.iter() {
            let key = key.to_str();
            let place = format!("{}:{}", file.display(), lines.find([SECTION, &key]));
            let wrong = |cause: &str| usage_error(format!("{place}: {key}: {cause}"));
            match command.get_arguments().find(|flag| is_called(flag, &key)) {
                Some(flag) if is_given(given, flag.get_id().as_str()) => {}
                Some(flag) => {
                    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
                    words.splice(end..end, spell(flag, &value).map_err(wrong)?);
                }
                None => warnings.push(format!(
                    "{place}: '{key}' has no effect: a Saltfile sets only flags. An option goes in the master's config"
                )),
            }
        }
    }
    // The command line alone has been parsed, so what is wrong now is the file's.
    let matches = program.try_get_matches_from(words).map_err(|error| {
        let (error, file) = (error.to_string(), file.unwrap_or_default());
        let cause = error
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        usage_error(format!("{}: {cause}", file.display()))
    })?;
    let mut cli = Cli::from_arg_matches(&matches)?;
    if let Command::Ssh(args) = &mut cli.command {
        args.warnings = warnings;
    }
    Ok(cli)
}

fn usual_file() -> Option<PathBuf> {
    let own = std::env::home_dir().map(|home| home.join(".salt/Saltfile"));
    let mut files = [Some("Saltfile".into()), own].into_iter().flatten();
    files.find(|file| file.is_file())
}

/// A key is a flag's id, or one of its names with underscores.
fn is_called(flag: &Arg, key: &str) -> bool {
    let mut names = flag
        .get_all_aliases()
        .unwrap_or_default()
        .into_iter()
        .chain(flag.get_long());
    !flag.is_positional()
        && (flag.get_id() == key || names.any(|name| name.replace('-', "_") == key))
}

/// The words that give `flag` this value.
fn spell(flag: &Arg, value: &Value) -> Result<Vec<OsString>, &'static str> {
    let name = format!("--{}", flag.get_long().unwrap_or_default());
    let with = |value: &Value| OsString::from(format!("{name}={value}"));
    Ok(match (flag.get_action(), value) {
        (_, Value::None) => Vec::new(),
        (ArgAction::SetTrue, Value::Bool(true)) | (ArgAction::SetFalse, Value::Bool(false)) => {
            vec![name.into()]
        }
        (ArgAction::SetTrue | ArgAction::SetFalse, Value::Bool(_)) => Vec::new(),
        (ArgAction::SetTrue | ArgAction::SetFalse, _) => return Err("expected True or False"),
        (ArgAction::Append, values) => values.one_or_many().iter().map(with).collect(),
        (_, Value::List(items)) => {
            let items: Vec<_> = items.iter().map(|item| item.to_string()).collect();
            vec![with(&items.join(",").into())]
        }
        (_, Value::Dict(_)) => return Err("expected one value"),
        (_, value) => vec![with(value)],
    })
}
