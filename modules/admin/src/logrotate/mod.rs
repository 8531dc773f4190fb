//! `logrotate`: its configuration, with the files that it includes.

mod edit;
mod syntax;

use saltern_lines::{Line, Lines, Word};
use saltern_sdk::file::{self, Kind};
use saltern_sdk::{Args, Map, Needs, Outcome, Result, Value, ValueExt};
use saltern_sdk::{bail, context, function, needs, path, state};

use self::syntax::{Block, Directive, Item};

const READ: Needs = needs![read(
    "{conf_file}",
    "{conf_file|dirname}/logrotate*/**",
    "/etc/logrotate*/**"
)];
const WRITE: Needs = needs![write(
    "{conf_file}",
    "{conf_file|dirname}/logrotate*/**",
    "/etc/logrotate*/**"
)];

/// The endings of the files that logrotate passes over in a folder.
const TABOO: &str = ",v .bak .cfsaved .disabled .dpkg-bak .dpkg-del .dpkg-dist .dpkg-new .dpkg-old \
    .dpkg-tmp .rpmnew .rpmorig .rpmsave .swp .ucf-dist .ucf-new .ucf-old ~";

/// As deep as logrotate lets includes go.
const MAX_DEPTH: usize = 16;

#[derive(Args)]
struct Main {
    /// The main file.
    #[arg(default = "/etc/logrotate.conf")]
    conf_file: String,
}

/// The main file first, and each item with the number of its file, in the order that logrotate reads them.
#[derive(Default)]
struct Configuration {
    files: Vec<(String, Lines)>,
    items: Vec<(usize, Item)>,
}

impl Configuration {
    fn read(main: &Main) -> Result<Self> {
        let mut configuration = Self::default();
        configuration.include(&main.conf_file, 0)?;
        Ok(configuration)
    }

    fn include(&mut self, path: &str, depth: usize) -> Result<()> {
        match file::kind(path, true)? {
            _ if depth > MAX_DEPTH => bail!("{path} includes itself"),
            None => bail!("{path} does not exist"),
            Some(Kind::Directory) if depth > 0 => return self.include_folder(path, depth),
            Some(_) => {}
        }
        let lines = Lines::read(path)?;
        let unclosed = |line| format!("{path}, line {line}: this block or script is never closed");
        let items = syntax::parse(&lines.lines).map_err(unclosed)?;
        let number = self.files.len();
        self.files.push((path.to_owned(), lines));
        for item in items {
            let included = match &item {
                Item::Directive(it) if it.name == "include" => Some(it.value.to_text()),
                _ => None,
            };
            self.items.push((number, item));
            if let Some(included) = included {
                self.include(&included, depth + 1)?;
            }
        }
        Ok(())
    }

    fn include_folder(&mut self, folder: &str, depth: usize) -> Result<()> {
        for entry in file::list(folder)? {
            let path = path::join(folder, &entry.name);
            let is_taboo = TABOO.split_whitespace().any(|end| path.ends_with(end));
            if !is_taboo && file::kind(&path, true)? == Some(Kind::File) {
                self.include(&path, depth)?;
            }
        }
        Ok(())
    }

    /// The directives outside any block that have this name.
    fn globals(&self, name: &str) -> Vec<(usize, &Directive)> {
        let found = self.items.iter().filter_map(|(file, item)| match item {
            Item::Directive(directive) if directive.name == name => Some((*file, directive)),
            _ => None,
        });
        found.collect()
    }

    fn block(&self, log: &str) -> Option<(usize, &Block)> {
        self.items.iter().rev().find_map(|(file, item)| match item {
            Item::Block(block) if block.logs.iter().any(|it| it == log) => Some((*file, block)),
            _ => None,
        })
    }

    /// Salt's form of it all.
    fn to_map(&self) -> Map {
        let (mut all, mut included) = (Map::new(), Map::new());
        for (number, (path, _)) in self.files.iter().enumerate().skip(1) {
            let items = self.items.iter().filter(|(file, _)| *file == number);
            let keys: Map = items.flat_map(|(_, item)| entries(item)).collect();
            included.insert(path::basename(path).into(), keys.keys().cloned().collect());
        }
        all.extend(self.items.iter().flat_map(|(_, item)| entries(item)));
        if all.contains_key("include") {
            all.insert("include files".into(), included.into());
        }
        all
    }

    /// A value, or `False`.
    fn get(&self, key: &str, directive: Option<&str>) -> Value {
        let all = self.to_map();
        let found = all
            .get(key)
            .and_then(|it| directive.map_or(Some(it), |name| it.get(name)));
        found.cloned().unwrap_or(false.into())
    }
}

fn entries(item: &Item) -> Vec<(String, Value)> {
    let entry = |it: &Directive| (it.name.clone(), it.value.clone());
    match item {
        Item::Directive(directive) => vec![entry(directive)],
        Item::Block(block) => {
            let directives = Value::from_iter(block.directives.iter().map(entry));
            Vec::from_iter(
                block
                    .logs
                    .iter()
                    .map(|log| (log.clone(), directives.clone())),
            )
        }
    }
}

#[derive(Args)]
struct Setting {
    /// A directive outside the blocks, or a block's log.
    key: Line,
    /// That directive's value, or the name of a directive in that block. `True` is a directive
    /// without a value, and `False` removes it.
    value: Value,
    /// The value of the block's directive.
    setting: Option<Value>,
    #[arg(flatten)]
    main: Main,
}

/// How the configuration differs from a [`Setting`].
struct Plan {
    old: Value,
    new: Value,
    /// The files to write.
    edits: Vec<(String, Lines)>,
}

impl Setting {
    fn plan(&self) -> Result<Plan> {
        let configuration = Configuration::read(&self.main)?;
        let directive = self.setting.as_ref().map(|_| self.value.to_text());
        let old = configuration.get(&self.key, directive.as_deref());
        let name = Word::new(directive.as_deref().unwrap_or(&self.key))?;
        let new = match self.setting.as_ref().unwrap_or(&self.value) {
            Value::String(text) if text.is_empty() => false.into(),
            Value::String(text) => syntax::loose(text),
            other => other.clone(),
        };
        if old.is_object() {
            bail!(
                "Error: {name} includes a dict, and a specific setting inside the dict was not declared"
            );
        }
        let spelt = edit::spell(&name, &new)?;
        let words = |lines: &[String]| {
            Vec::from_iter(
                lines
                    .iter()
                    .map(|line| Vec::from_iter(line.split_whitespace()).join(" ")),
            )
        };
        let edited = match &directive {
            _ if words(&edit::spell(&name, &old)?) == words(&spelt) => Vec::new(),
            Some(_) => vec![self.edit_block(&configuration, &name, &spelt)?],
            None => self.edit_globals(&configuration, &spelt),
        };
        let mut edits = Vec::new();
        for (number, (path, mut file)) in configuration.files.into_iter().enumerate() {
            if let Some((_, lines)) = edited.iter().find(|(edited, _)| *edited == number) {
                file.lines.clone_from(lines);
                file.plan(&path)?;
                edits.push((path, file));
            }
        }
        Ok(Plan { old, new, edits })
    }

    /// A value goes to the file whose value holds in the end. A removal is from every file.
    fn edit_globals(&self, all: &Configuration, new: &[String]) -> Vec<(usize, Vec<String>)> {
        let found = all.globals(&self.key);
        let Some(&(last, _)) = found.last() else {
            return vec![(0, [new, &all.files[0].1.lines].concat())];
        };
        let edit = |number: usize| {
            let own = found.iter().filter(|(file, _)| *file == number);
            let own = Vec::from_iter(own.map(|(_, directive)| *directive));
            (!own.is_empty() && (number == last || new.is_empty())).then(|| {
                let mut lines = all.files[number].1.lines.clone();
                edit::replace(&mut lines, &own, new);
                (number, lines)
            })
        };
        (0..all.files.len()).filter_map(edit).collect()
    }

    fn edit_block(
        &self,
        all: &Configuration,
        name: &str,
        new: &[String],
    ) -> Result<(usize, Vec<String>)> {
        if !all.globals(&self.key).is_empty() {
            bail!(
                "Error: A setting for a dict was declared, but the configuration line given is not a dict"
            );
        }
        if syntax::logs(&self.key) != [&*self.key] {
            bail!(
                "'{}' is not one log. Quote a name that holds blanks",
                self.key
            );
        }
        let (number, block) = all.block(&self.key).unzip();
        let number = number.unwrap_or(0);
        let mut lines = all.files[number].1.lines.clone();
        match block {
            Some(block) => edit::set_in_block(&mut lines, block, &self.key, name, new),
            None => edit::add_block(&mut lines, &self.key, new),
        }
        Ok((number, lines))
    }
}

impl Plan {
    fn apply(&self) -> Result<()> {
        self.edits
            .iter()
            .try_for_each(|(path, file)| file.write(path))
    }
}

/// The whole configuration: each directive's value, and a map for each log.
#[function(name = "logrotate.show_conf", needs(READ))]
fn show_conf(args: Main) -> Result<Map> {
    Ok(Configuration::read(&args)?.to_map())
}

/// A directive's value or a log's block, or `False`.
#[function(name = "logrotate.get", needs(READ))]
fn get(
    /// The directive, or the log.
    key: String,
    /// A directive in the log's block.
    value: Option<String>,
    #[arg(flatten)] main: Main,
) -> Result<Value> {
    Ok(Configuration::read(&main)?.get(&key, value.as_deref().filter(|it| !it.is_empty())))
}

/// Sets a directive, in the file that has it.
#[function(name = "logrotate.set", needs(WRITE))]
fn set(args: Setting) -> Result<bool> {
    args.plan()?.apply().map(|()| true)
}

/// Keeps a directive at a value.
#[state(name = "logrotate.set", needs(WRITE))]
fn set_state(
    /// A label.
    #[arg(name = "name")]
    _name: Value,
    #[arg(flatten)] setting: Setting,
) -> Result<Outcome> {
    let plan = setting.plan()?;
    let (key, value) = (&setting.key, plan.new.to_text());
    let (capital, subject) = match setting.setting {
        Some(_) => (
            "B",
            format!("block '{key}' command '{}'", setting.value.to_text()),
        ),
        None => ("C", format!("command '{key}'")),
    };
    let opening = format!("{capital}{}", &subject[1..]);
    if plan.edits.is_empty() {
        return Ok(Outcome::succeeded(format!(
            "{opening} already has value: {value}"
        )));
    }
    let outcome = if context::is_test() {
        Outcome::pending(format!("{opening} will be set to value: {value}"))
    } else {
        plan.apply()?;
        Outcome::succeeded(format!("Set {subject} value: {value}"))
    };
    Ok(outcome.change("old", plan.old).change("new", plan.new))
}
