//! `file.tidied`.

use std::collections::BTreeSet;

use saltern_sdk::file::{self, Kind, Metadata};
use saltern_sdk::regex::Regex;
use saltern_sdk::{
    Arg, Args, Outcome, Result, Value, ValueExt, bail, choice, clock, path, replace, state,
};

use crate::args::absolute;
use crate::calendar;

choice! {
    /// Which of a file's times gives its age.
    enum Time { Accessed = "atime", Modified = "mtime", Changed = "ctime" }
}

choice! {
    /// How age and size combine.
    enum Operator { And = "AND", Or = "OR" }
}

choice! {
    /// The one measure that counts.
    enum Measure { Age = "age", Size = "size" }
}

/// A number of bytes: `500`, `2k` and `2KiB` in powers of 1,024, or `2KB` in powers of 1,000.
struct Size(u64);

impl Arg for Size {
    const TYPE: &'static str = "size";

    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_text().to_ascii_lowercase();
        let (number, unit) =
            text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
        let (prefix, suffix) = unit.trim().split_at_checked(1).unwrap_or(("b", ""));
        let base = if suffix == "b" { 1000_f64 } else { 1024_f64 };
        match (number.trim().parse::<f64>(), "bkmgtpe".find(prefix), suffix) {
            (Ok(number @ 0.0..), Some(power), "" | "b" | "ib") => {
                Ok(Self((number * base.powi(power as i32)) as u64))
            }
            _ => bail!("expected a size such as 500, 2k or 1.5GB, not '{text}'"),
        }
    }
}

/// A regular expression that matches from the start of a name.
struct Start(Regex);

impl Arg for Start {
    const TYPE: &'static str = "regular expression";

    fn from_value(value: Value) -> Result<Self> {
        Regex::new(&String::from_value(value)?).map(Self)
    }
}

fn any_matches(patterns: &[Start], name: &str) -> Result<bool> {
    let matches = |Start(regex): &Start| crate::query::matches_start(regex, name);
    patterns
        .iter()
        .try_fold(false, |found, pattern| Ok(found || matches(pattern)?))
}

#[derive(Args)]
struct Tidy {
    /// The folder's path.
    name: String,
    /// The age, in days, from which something is removed.
    #[arg(default = 0)]
    age: f64,
    /// Regular expressions, one of which must match from the start of its name. By default, any name does.
    matches: Option<Vec<Start>>,
    /// Remove folders too, with all in them but what `exclude` matches.
    rmdirs: bool,
    /// The size from which something is removed. With `OR`, the default of 0 takes everything.
    #[arg(default = 0)]
    size: Size,
    /// Regular expressions for names that stay.
    exclude: Vec<Start>,
    /// Match whole paths instead of names.
    full_path_match: bool,
    /// Not supported: a link could lead out of the folder.
    followlinks: bool,
    /// The time that gives the age.
    #[arg(default = "atime")]
    time_comparison: Time,
    /// Whether both `age` and `size` must be reached, or either.
    #[arg(default = "OR")]
    age_size_logical_operator: Operator,
    /// Go by only one of them.
    age_size_only: Option<Measure>,
    /// Remove links too.
    #[arg(default = true)]
    rmlinks: bool,
}

impl Tidy {
    fn is_due(&self, found: &Metadata, today: i64) -> bool {
        let time = match self.time_comparison {
            Time::Accessed => found.accessed,
            Time::Modified => found.modified,
            Time::Changed => found.changed,
        };
        let (removable, size) = match found.kind {
            Kind::Directory => (self.rmdirs, 0),
            Kind::Symlink => (self.rmlinks, 0),
            _ => (true, found.size),
        };
        let (old, large) = (
            (today - calendar::day(time)).abs() as f64 >= self.age,
            size >= self.size.0,
        );
        removable
            && match (self.age_size_only, self.age_size_logical_operator) {
                (Some(Measure::Age), _) => old,
                (Some(Measure::Size), _) => large,
                (None, Operator::And) => old && large,
                (None, Operator::Or) => old || large,
            }
    }

    /// What goes, innermost first.
    fn plan(&self, root: &str) -> Result<Vec<String>> {
        let (today, below) = (calendar::day(clock::now()), file::walk(root, None)?);
        let (mut due, mut protected) = (Vec::new(), BTreeSet::new());
        for (path, _) in below.iter().rev() {
            let name = if self.full_path_match {
                path
            } else {
                path::basename(path)
            };
            if any_matches(&self.exclude, name)? {
                protected.extend(path::ancestors(path));
            } else if !protected.contains(path.as_str())
                && self
                    .matches
                    .as_ref()
                    .map_or(Ok(true), |patterns| any_matches(patterns, name))?
                && file::stat(path, false)?.is_some_and(|found| self.is_due(&found, today))
            {
                due.push(path.clone());
            }
        }
        Ok(due)
    }
}

/// Removes what is old or large from a folder.
#[state(needs(write("{name}/**")))]
fn tidied(args: Tidy) -> Result<Outcome> {
    let root = absolute(&args.name)?;
    if args.followlinks {
        bail!(
            "'followlinks' is not supported, since a link could lead out of {root}. Tidy the link's target by its own name."
        );
    }
    if !file::is_directory(&root)? {
        bail!("{root} does not exist or is not a directory.");
    }
    let due = args.plan(&root)?;
    if due.is_empty() {
        return Ok(Outcome::succeeded(format!(
            "Nothing to remove from directory {root}"
        )));
    }
    let done = format!(
        "Removed {} files or directories from directory {root}",
        due.len()
    );
    replace::remove_all(due.iter().map(String::as_str))?;
    let outcome = Outcome::applying(format!("{root} is set for tidy"), done, || Ok(()))?;
    Ok(outcome.change("removed", due))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_binary_and_decimal_units() {
        let size = |text: &str| Size::from_value(text.into()).ok().map(|size| size.0);
        assert_eq!(
            ["500", "2k", "2 KiB", "1.5KB", "1x", "k"].map(size),
            [Some(500), Some(2048), Some(2048), Some(1500), None, None]
        );
    }
}
