//! debconf's answers to the questions that packages ask.

use saltern_sdk::process::{self, Command};
use saltern_sdk::sources::{self, Template, Variables};
use saltern_sdk::{
    Args, Content, Map, Needs, Outcome, Result, Value, ValueExt, bail, context, function, json,
    needs, state,
};

const READ: Needs = needs![probe("debconf-get-selections")];
const WRITE: Needs = needs![change("debconf-set-selections")];

/// One line of debconf's selections.
#[derive(PartialEq)]
struct Answer {
    package: String,
    question: String,
    kind: String,
    value: String,
}

impl Answer {
    fn all() -> Result<Vec<Self>> {
        if process::which("debconf-get-selections")?.is_none() {
            bail!(
                "Reading debconf's answers takes debconf-get-selections: install the package debconf-utils"
            );
        }
        let parse = |line: &str| {
            let mut fields = line.splitn(4, '\t').map(str::to_owned);
            Some(Self {
                package: fields.next()?,
                question: fields.next()?,
                kind: fields.next()?,
                value: fields.next().unwrap_or_default(),
            })
        };
        Ok(Command::new("debconf-get-selections")
            .read()?
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(parse)
            .collect())
    }

    fn save(&self) -> Result<()> {
        let Self {
            package,
            question,
            kind,
            value,
        } = self;
        if [package, question, kind]
            .iter()
            .any(|word| word.is_empty() || word.contains(char::is_whitespace))
        {
            bail!(
                "The package, the question and the type of an answer are one word each: {package:?}, {question:?}, {kind:?}"
            );
        }
        if value.contains(['\n', '\r']) {
            bail!(
                "The answer to {question} has a line break, which debconf would read as another answer"
            );
        }
        load(&Content::from_bytes(
            format!("{package} {question} {kind} {value}\n").as_bytes(),
        )?)
    }
}

/// Gives debconf the answers in `selections`.
pub fn load(selections: &Content) -> Result<()> {
    Command::new("debconf-set-selections")
        .stdin_content(selections)
        .run()
}

/// Keeps a package's questions answered.
#[state(name = "debconf.set", needs(READ, WRITE))]
fn answers_set(
    /// The package.
    name: String,
    /// For each question, a map of its `type` and `value`.
    data: Map,
) -> Result<Outcome> {
    let current = Answer::all()?;
    let (mut changes, mut unchanged) = (Map::new(), String::new());
    for (question, entry) in data {
        let (Some(kind), Some(value)) = (entry["type"].as_str(), entry.get("value")) else {
            bail!("The entry for {question} needs a `type` and a `value`");
        };
        let value = match kind {
            "boolean" => {
                (value.is_true() && !value.to_text().eq_ignore_ascii_case("false")).to_string()
            }
            _ => value.to_text(),
        };
        let shown = if kind == "password" {
            "(password hidden)"
        } else {
            &value
        }
        .to_owned();
        let answer = Answer {
            package: name.clone(),
            question,
            kind: kind.to_owned(),
            value,
        };
        if current.contains(&answer) {
            unchanged += &format!("{} ", answer.question);
        } else if context::is_test() {
            changes.insert(answer.question, format!("New value: {shown}").into());
        } else if let Err(error) = answer.save() {
            return Ok(Outcome::failed(error.message()).with_changes(changes));
        } else {
            changes.insert(answer.question, shown.into());
        }
    }
    if changes.is_empty() {
        return Ok(Outcome::succeeded("All specified answers are already set"));
    }
    let comment = if unchanged.is_empty() {
        unchanged
    } else {
        format!("Unchanged answers: {unchanged}")
    };
    Ok(if context::is_test() {
        Outcome::pending(comment)
    } else {
        Outcome::succeeded(comment)
    }
    .with_changes(changes))
}

/// How a file of answers is rendered.
#[derive(Args)]
struct Rendering {
    /// The engine that renders the file.
    template: Option<String>,
    #[arg(flatten)]
    _variables: Variables,
}

/// Gives debconf the answers in a file, on every run.
#[state(name = "debconf.set_file", needs(WRITE, source("{source}")))]
fn answers_set_from_file(
    /// Any name.
    #[arg(name = "name")]
    _name: String,
    /// The file, in the format of debconf-set-selections(1).
    source: String,
    #[arg(flatten)] rendering: Rendering,
) -> Result<Outcome> {
    Outcome::applying(
        "Debconf selections would have been set.",
        "Debconf selections were set.",
        || set_file(source, rendering).map(drop),
    )
}

/// Gives debconf the answers in a file.
#[function(
    name = "debconf.set_file",
    alias = "debconf.set_template",
    needs(WRITE, source("{path}"))
)]
fn set_file(
    /// The file's source.
    path: String,
    #[arg(flatten)] rendering: Rendering,
) -> Result<bool> {
    let selections = match rendering.template {
        Some(_) => sources::render(&Template::Source(path), "/")?,
        None => sources::fetch(&path, None)?.content,
    };
    load(&selections).map(|()| true)
}

/// Every package's questions, each with its type and answer.
#[function(name = "debconf.get_selections", needs(READ))]
fn get_selections(
    /// Include the questions without an answer.
    #[arg(default = true)]
    fetchempty: bool,
) -> Result<Map> {
    let mut selections = Map::new();
    for answer in Answer::all()?
        .into_iter()
        .filter(|answer| fetchempty || !answer.value.is_empty())
    {
        if let Value::Array(list) = selections.entry(answer.package).or_insert(json!([])) {
            list.push(json!([answer.question, answer.kind, answer.value]));
        }
    }
    Ok(selections)
}

/// One package's questions, each with its type and answer.
#[function(name = "debconf.show", needs(READ))]
fn show(
    /// The package.
    name: String,
) -> Result<Option<Value>> {
    Ok(get_selections(true)?.remove(&name))
}

/// Answers one question.
#[function(name = "debconf.set", needs(WRITE))]
fn set(
    /// The package that asks.
    package: String,
    /// The question.
    question: String,
    /// Its type, such as `string` or `boolean`.
    #[arg(name = "type")]
    kind: String,
    /// The answer.
    value: String,
    /// More words of it.
    #[arg(variadic)]
    extra: Vec<String>,
) -> Result<bool> {
    let value = if kind == "boolean" {
        value.to_lowercase()
    } else {
        [vec![value], extra].concat().join(" ")
    };
    Answer {
        package,
        question,
        kind,
        value,
    }
    .save()
    .map(|()| true)
}
