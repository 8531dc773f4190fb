//! Reading a config file and those that it includes.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use saltern_formats::text;
use saltern_formats::yaml::{self, Lines, ParseOptions};
use saltern_value::{Dict, Value, merge};

use crate::{Error, Warning, known, paths};

/// Reads files, and collects what is doubtful in them.
pub(crate) struct Reader {
    /// What `default_include` is where the main file does not set it.
    usual_include: Option<Value>,
    judge: Judge,
    pub(crate) warnings: Vec<Warning>,
    /// The files whose includes are being read.
    open: Vec<PathBuf>,
    /// The names of the files that a job may write, each with the only options that it can set.
    pub(crate) saved: &'static [(&'static str, &'static [&'static str])],
}

/// Says what is wrong with setting an option to a value, if anything.
pub type Judge = fn(&str, &Value) -> Option<String>;

/// The reader of a minion's files.
impl Default for Reader {
    fn default() -> Self {
        let usual_include = known::find("default_include").and_then(known::Known::default);
        Self::new(usual_include, known::objection)
    }
}

impl Reader {
    pub(crate) fn new(usual_include: Option<Value>, judge: Judge) -> Self {
        Self {
            usual_include,
            judge,
            warnings: Vec::new(),
            open: Vec::new(),
            saved: &[],
        }
    }

    /// As [`Self::read_all`], for a file that nobody named. One that only root may read counts as empty.
    pub(crate) fn read_usual(&mut self, main: &Path) -> Result<Dict, Error> {
        if fs::File::open(main).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            let message =
                "only root may read this, so the defaults apply. Name another folder with -c";
            self.warn(main, 1, message.into());
            return Ok(Dict::new());
        }
        self.read_all(main)
    }

    /// The options that `main`, which need not exist, and its includes set.
    ///
    /// As in Salt, included files merge with one another, lists and all, and an option that they
    /// set then replaces that of the file that includes them.
    pub(crate) fn read_all(&mut self, main: &Path) -> Result<Dict, Error> {
        let (options, lines) = if main.exists() {
            self.read(main)?
        } else {
            Default::default()
        };
        let usual = options
            .get("default_include")
            .or_else(|| self.usual_include.clone());
        let named = options.get("include");
        options.update(&self.include(usual, main, None)?);
        options.update(&self.include(named, main, Some(&lines))?);
        Ok(options)
    }

    /// `lines` are those of `from`, where a pattern that matches nothing deserves a warning.
    pub(crate) fn include(
        &mut self,
        patterns: Option<Value>,
        from: &Path,
        lines: Option<&Lines>,
    ) -> Result<Dict, Error> {
        let merged = Dict::new();
        let patterns = patterns.filter(Value::is_true).map(|it| it.one_or_many());
        self.open.push(from.canonicalize().unwrap_or_default());
        for pattern in patterns.iter().flatten().map(Value::to_str) {
            let files = match (pattern.strip_prefix("~/"), env::home_dir()) {
                (Some(rest), Some(home)) => paths::expand(&home, rest),
                _ => paths::expand(from.parent().unwrap_or(from), &pattern),
            };
            if let Some(lines) = lines.filter(|_| files.is_empty()) {
                self.warn(
                    from,
                    lines.find(["include"]),
                    format!("include: no file matches {pattern}"),
                );
            }
            for file in files.iter().filter(|file| !file.is_dir()) {
                if file
                    .canonicalize()
                    .is_ok_and(|file| self.open.contains(&file))
                {
                    return Err(Error::new(
                        from,
                        format!("it includes {}, which leads back to it", file.display()),
                    ));
                }
                let (options, own_lines) = self.read(file)?;
                options.update(&self.include(
                    options.get("include"),
                    file,
                    lines.and(Some(&own_lines)),
                )?);
                merge::update(&merged, &options, true);
            }
        }
        self.open.pop();
        Ok(merged)
    }

    fn read(&mut self, path: &Path) -> Result<(Dict, Lines), Error> {
        let (options, lines) = read_map(path)?;
        if let Some(id) = options.get("id").filter(|id| !id.is_none()) {
            options.insert("id", id.to_str());
        }
        let saved = self.saved.iter().find(|(file, _)| path.ends_with(file));
        for (name, value) in options.iter() {
            if saved.is_some_and(|(_, own)| !own.contains(&&*name.to_str())) {
                options.remove(&name);
                let message = format!(
                    "'{name}' has no effect here, since a job can write this file. Move it to another"
                );
                self.warn(path, lines.find([name.to_str()]), message);
            } else if let Some(message) = (self.judge)(&name.to_str(), &value) {
                self.warn(path, lines.find([name.to_str()]), message);
            }
        }
        Ok((options, lines))
    }

    fn warn(&mut self, path: &Path, line: usize, message: String) {
        self.warnings.push(Warning {
            path: path.to_owned(),
            line,
            message,
        });
    }
}

/// A YAML file that holds a map, or nothing.
pub fn read_map(path: &Path) -> Result<(Dict, Lines), Error> {
    let bytes = fs::read(path).map_err(|error| Error::new(path, error))?;
    let parsed = text::decode(&bytes)
        .and_then(|text| yaml::parse_with_lines(&text, &ParseOptions::default()));
    match parsed.map_err(|error| Error::new(path, error))? {
        (Value::Dict(map), lines) => Ok((map, lines)),
        (Value::None, lines) => Ok((Dict::new(), lines)),
        (other, _) => Err(Error::new(
            path,
            format!(
                "expected lines of `name: value`, not a {}",
                other.type_name()
            ),
        )),
    }
}
