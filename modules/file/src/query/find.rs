//! `file.find`, and globs.

use std::ops::RangeInclusive;

use saltern_sdk::content::Algorithm;
use saltern_sdk::file::{self, Kind, Metadata};
use saltern_sdk::regex::{Options, Regex, glob_matches};
use saltern_sdk::{Args, Error, Result, Value, bail, clock, function, path, replace};

use super::contents::lossy_text;
use super::matches_start;
use super::names::name_or_number;
use super::stat::describe;
use crate::args::{Word, absolute};

/// Whether anything matches a glob.
#[function(needs(read("{path|fixed}/**")))]
fn path_exists_glob(
    /// The glob.
    path: String,
) -> Result<bool> {
    Ok(!file::glob(&absolute(&path)?)?.is_empty())
}

#[derive(Args)]
struct Find {
    /// Where to start. It may be a glob.
    path: String,
    /// A glob for the name.
    name: Option<String>,
    /// The same, in any case.
    iname: Option<String>,
    /// A regular expression that matches from the start of the name.
    regex: Option<String>,
    /// The same, in any case.
    iregex: Option<String>,
    /// Letters for the kinds to find, following links: `f`, `d`, `l`, `p`, `s`, `b`, `c`.
    r#type: Option<String>,
    /// Owners, with commas between.
    owner: Option<String>,
    /// Groups, with commas between.
    group: Option<String>,
    /// A size such as `10k`; `+10k` is at least that, and `-10k` at most.
    size: Option<String>,
    /// Changed at least this long ago, such as `1w3d`; `-2h` is at most that.
    mtime: Option<String>,
    /// A regular expression for the contents.
    grep: Option<String>,
    /// The first level to report. The start is level 0.
    #[arg(default = 0)]
    mindepth: usize,
    /// The last level.
    maxdepth: Option<usize>,
    /// What to return of each: any of `path`, `name`, `size`, `type`, `mode`, `mtime`, `user`, `group` and `md5`.
    print: Option<String>,
    /// Remove what is found, if it is of these kinds; `a` is all.
    delete: Word,
    /// With `delete`, only list what would be removed.
    test: bool,
}

type Test<'a> = Box<dyn Fn(&str, &Metadata) -> Result<bool> + 'a>;

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

/// The letter of each kind.
const KINDS: &str = "bcdflps";

/// Refuses a word such as `folder`, whose letters would choose files and links too.
fn kinds(letters: &str) -> Result<&str> {
    let is_known = |c: char| KINDS.contains(c) || c == ',' || c.is_whitespace();
    match letters.chars().find(|c| !is_known(*c)) {
        Some(other) => bail!("invalid file type \"{other}\": give letters from {KINDS}"),
        None => Ok(letters),
    }
}

fn is_of_kind(letters: &str, found: &Metadata) -> bool {
    letters.contains(describe(found.kind).1)
}

impl Find {
    /// The criteria, cheapest first.
    fn tests(&self) -> Result<Vec<Test<'_>>> {
        let mut tests: Vec<Test> = Vec::new();
        if let Some(glob) = &self.name {
            tests.push(Box::new(|path, _| {
                Ok(glob_matches(glob, path::basename(path)))
            }));
        }
        if let Some(glob) = &self.iname {
            tests.push(Box::new(|path, _| {
                Ok(glob_matches(
                    &glob.to_lowercase(),
                    &path::basename(path).to_lowercase(),
                ))
            }));
        }
        for (pattern, options) in [
            (&self.regex, Options::empty()),
            (&self.iregex, Options::IGNORE_CASE),
        ] {
            if let Some(regex) = pattern
                .as_ref()
                .map(|pattern| Regex::compile(pattern, options))
                .transpose()?
            {
                tests.push(Box::new(move |path, _| {
                    matches_start(&regex, path::basename(path))
                }));
            }
        }
        if let Some(letters) = self.r#type.as_deref().map(kinds).transpose()? {
            tests.push(Box::new(move |_, found| Ok(is_of_kind(letters, found))));
        }
        let is_listed = |list: &str, name: &Option<String>, id: u32| {
            words(list).any(|it| Some(it) == name.as_deref() || it.parse() == Ok(id))
        };
        if let Some(list) = &self.owner {
            tests.push(Box::new(move |_, found| {
                Ok(is_listed(list, &found.user, found.uid))
            }));
        }
        if let Some(list) = &self.group {
            tests.push(Box::new(move |_, found| {
                Ok(is_listed(list, &found.group, found.gid))
            }));
        }
        if let Some(text) = &self.size {
            let sizes = sizes(text).ok_or_else(|| format!("invalid size: \"{text}\""))?;
            tests.push(Box::new(move |_, found| Ok(sizes.contains(&found.size))));
        }
        if let Some(text) = &self.mtime {
            let limit = clock::now()
                - seconds(text).ok_or_else(|| format!("invalid time interval: '{text}'"))?;
            tests.push(Box::new(move |_, found| {
                Ok((found.modified > limit) == text.starts_with('-'))
            }));
        }
        if let Some(regex) = self.grep.as_deref().map(Regex::new).transpose()? {
            tests.push(Box::new(move |path, _| {
                lossy_text(path)?.map_or(Ok(false), |text| regex.is_match(text))
            }));
        }
        Ok(tests)
    }

    fn describe(&self, path: &str, found: &Metadata) -> Result<Value> {
        let field = |name: &str| {
            Ok(match name {
                "path" => path.into(),
                "name" => path::basename(path).into(),
                "size" => found.size.into(),
                "type" => describe(found.kind).1.to_string().into(),
                "mode" => (found.mode & 0o777).into(),
                "mtime" => (found.modified as i64).into(),
                "user" => name_or_number(found.user.clone(), found.uid),
                "group" => name_or_number(found.group.clone(), found.gid),
                "md5" if found.kind == Kind::File => file::open(path)?.hash(Algorithm::Md5)?.into(),
                "md5" => "".into(),
                _ => bail!("print: there is no field '{name}'"),
            })
        };
        let mut fields: Vec<Value> = words(self.print.as_deref().unwrap_or("path"))
            .map(field)
            .collect::<Result<_>>()?;
        Ok(if fields.len() == 1 {
            fields.remove(0)
        } else {
            fields.into()
        })
    }
}

/// Lists what is below a folder and meets all the given criteria, sorted by path.
#[function(needs(read("{path|fixed}/**"), write("{path|fixed}/**", when = "delete")))]
fn find(args: Find) -> Result<Vec<Value>> {
    let (tests, mut paths) = (args.tests()?, Vec::new());
    let delete = match args.delete.get() {
        Some(letters) if letters.contains('a') => Some(KINDS),
        letters => letters.map(kinds).transpose()?,
    };
    for start in file::glob(&absolute(&args.path)?)? {
        let below = if file::is_directory(&start)? {
            file::walk(&start, args.maxdepth)?
        } else {
            Vec::new()
        };
        let depth = |path: &str| {
            path::below(path, &start).map_or(0, |rest| rest.split_terminator('/').count())
        };
        let all = below
            .into_iter()
            .map(|(path, _)| path)
            .chain([start.clone()]);
        paths.extend(all.filter(|path| depth(path) >= args.mindepth));
    }
    paths.sort();
    let (mut results, mut doomed) = (Vec::new(), Vec::new());
    for path in &paths {
        // A link that leads nowhere, or out of the grant, stands for itself.
        let target = file::stat(path, true).ok().flatten();
        let Some(found) =
            target.map_or_else(|| file::stat(path, false), |found| Ok(Some(found)))?
        else {
            continue;
        };
        let is_deleted = delete.map(|letters| is_of_kind(letters, &found));
        if is_deleted != Some(false)
            && tests
                .iter()
                .try_fold(true, |all, test| Ok::<_, Error>(all && test(path, &found)?))?
        {
            results.push(args.describe(path, &found)?);
            doomed.extend(is_deleted.filter(|_| !args.test).map(|_| path));
        }
    }
    doomed
        .iter()
        .try_for_each(|path| replace::plan_remove(path))?;
    (doomed.iter().rev()).try_for_each(|path| file::remove_tree(path))?;
    Ok(results)
}

/// The sizes that `10k`, `+10k` or `-10k` stands for.
fn sizes(text: &str) -> Option<RangeInclusive<u64>> {
    let amount = text
        .trim()
        .trim_start_matches(['+', '-'])
        .to_ascii_lowercase();
    let power = amount.chars().last().and_then(|unit| "bkmgt".find(unit));
    let number: f64 = amount[..amount.len() - usize::from(power.is_some())]
        .trim()
        .parse()
        .ok()?;
    let unit = 1_u64 << (10 * power.unwrap_or(0));
    let size = (number * unit as f64) as u64;
    Some(match text.trim().chars().next()? {
        '+' => size..=u64::MAX,
        '-' => 0..=size,
        _ => size..=size.saturating_add(unit - 1),
    })
}

/// The length of an interval such as `1w 3d`.
fn seconds(text: &str) -> Option<f64> {
    let part = |part: &str| {
        let (number, unit) = part.split_at_checked(part.len() - 1)?;
        let unit =
            [604_800.0, 86_400.0, 3_600.0, 60.0, 1.0]["wdhms".find(&unit.to_ascii_lowercase())?];
        Some(number.trim().parse::<f64>().ok()? * unit)
    };
    text.trim()
        .trim_start_matches(['+', '-'])
        .split_inclusive(char::is_alphabetic)
        .map(part)
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_not_taken_for_kinds() {
        assert_eq!(
            ["f", "d, l", "folder", "True"].map(|letters| kinds(letters).is_ok()),
            [true, true, false, false]
        );
    }

    #[test]
    fn sizes_and_intervals_are_read() {
        assert_eq!(
            ["2k", "-5", "x"].map(sizes),
            [Some(2048..=3071), Some(0..=5), None]
        );
        assert_eq!(
            ["1w 2h", "-1.5m", "3", "é"].map(seconds),
            [Some(612_000.0), Some(90.0), None, None]
        );
    }
}
