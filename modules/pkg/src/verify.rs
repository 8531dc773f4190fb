//! How installed files differ from what their packages shipped.

use saltern_sdk::pkg::Manager;
use saltern_sdk::{Arg, Entries, Map, Needs, Result, Value, ValueExt, bail, function, json, needs};

use crate::dnf_options::items;
use crate::scope::require;
use crate::tools::{ENGLISH, tool};

const VERIFY: Needs = needs![
    ENGLISH,
    probe(
        "rpm",
        "--verify",
        "--nodeps",
        "--noscripts",
        "[--all]",
        "--",
        "**"
    )
];

/// rpm's tests in its order: the names in `verify` and in `modified`, and the options that skip each.
const TESTS: [(&str, &str, &[&str]); 9] = [
    ("size", "size", &["nosize"]),
    ("mode", "mode", &["nomode"]),
    ("md5sum", "checksum", &["nofiledigest", "nomd5"]),
    ("device major/minor number", "device", &["nordev"]),
    ("readlink path", "symlink", &["nolinkto"]),
    ("user", "owner", &["nouser"]),
    ("group", "group", &["nogroup"]),
    ("mtime", "time", &["nomtime"]),
    ("capabilities", "capabilities", &["nocaps"]),
];

/// The options of rpm's that make no difference to files.
const ALWAYS: [&str; 4] = ["nodeps", "noscripts", "nodigest", "nosignature"];

/// The `pkg_verify` argument. Only ordinary files count, so `ignore_types` is always met.
pub struct Verify(pub bool);

impl Arg for Verify {
    const TYPE: &'static str = "bool";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        let is_on = value.is_true();
        if value.is_array() || value.is_object() {
            let entries = Entries::from_value(value)?.0.into_iter();
            for (_, options) in entries.filter(|(key, _)| key == "verify_options") {
                let options = Vec::from_value(options)?;
                if let Some(other) = items(&options).find(|option| !ALWAYS.contains(option)) {
                    bail!("the option '{other}' is not supported. Nothing was changed.");
                }
            }
        }
        Ok(Self(is_on))
    }
}

/// A file that differs.
struct Difference {
    path: String,
    kind: Option<&'static str>,
    /// The failed tests, as places in [`TESTS`]. `None` if the file is missing.
    failed: Option<Vec<usize>>,
}

fn differences(names: &[String]) -> Result<Vec<Difference>> {
    let rpm = tool("rpm").args(["--verify", "--nodeps", "--noscripts"]);
    let output = rpm
        .args(names.is_empty().then_some("--all"))
        .arg("--")
        .args(names)
        .output()?;
    let text = output.stdout_text();
    let absent = text
        .lines()
        .find(|line| line.ends_with(" is not installed"));
    if !output.success() && (absent.is_some() || text.trim().is_empty()) {
        bail!(
            "Failed to verify package(s): {}",
            absent.unwrap_or(&output.stderr_text())
        );
    }
    let read = |line: &str| {
        let (head, path) = line.split_at(line.find('/')?);
        let mut words = head.split_whitespace();
        let tests = Some(words.next()?).filter(|word| *word != "missing");
        let kind = words.next().and_then(|letter| {
            let mut kinds = ["config", "doc", "ghost", "license", "readme"].into_iter();
            kinds.find(|kind| kind.starts_with(letter))
        });
        let failed = tests.map(|tests| {
            let marks = tests.bytes().take(TESTS.len()).enumerate();
            marks
                .filter(|(_, mark)| mark.is_ascii_alphanumeric())
                .map(|(place, _)| place)
                .collect()
        });
        Some(Difference {
            path: path.to_owned(),
            kind,
            failed,
        })
    };
    Ok(text.lines().filter_map(read).collect())
}

/// With rpm, each file that differs from its package's: its `type`, and `missing` or its `mismatch`.
#[function(needs(VERIFY))]
fn verify(
    /// The packages. The default is all.
    #[arg(variadic)]
    names: Vec<String>,
    /// Leave out these kinds of file: `config`, `doc`, `ghost`, `license` and `readme`.
    ignore_types: Vec<String>,
    /// Options of `rpm --verify` that skip a test, such as `nomtime`.
    verify_options: Vec<String>,
) -> Result<Map> {
    require(Manager::Dnf, "verify")?;
    let mut skipped = Vec::new();
    for option in items(&verify_options).filter(|option| !ALWAYS.contains(option)) {
        match TESTS.iter().position(|test| test.2.contains(&option)) {
            Some(place) => skipped.push(place),
            None => bail!("The option '{option}' in verify_options is not supported"),
        }
    }
    let mut files = Map::new();
    for Difference { path, kind, failed } in differences(&names)? {
        let mut entry = match failed {
            _ if items(&ignore_types).any(|ignored| Some(ignored) == kind) => continue,
            Some(failed) if failed.iter().all(|place| skipped.contains(place)) => continue,
            Some(failed) => {
                let counted = failed.into_iter().filter(|place| !skipped.contains(place));
                json!({ "mismatch": Vec::from_iter(counted.map(|place| TESTS[place].0)) })
            }
            None => json!({ "missing": true }),
        };
        if let Some(kind) = kind {
            entry["type"] = kind.into();
        }
        files.insert(path, entry);
    }
    Ok(files)
}

/// With rpm, what has changed of each file that differs from its package's.
#[function(needs(VERIFY))]
fn modified(
    /// The packages. The default is all.
    #[arg(variadic)]
    packages: Vec<String>,
    /// What must have changed, or with `False` must not: `size`, `mode`, `checksum`, `device`, `symlink`,
    /// `owner`, `group`, `time`, `capabilities` and `missing`. `config` says the same of the file's kind.
    #[arg(rest)]
    flags: Map,
) -> Result<Map> {
    require(Manager::Dnf, "modified")?;
    let flags = Vec::from_iter(flags.iter().filter(|(name, _)| !name.starts_with('_')));
    let is_known = |name: &str| {
        ["config", "missing"].contains(&name) || TESTS.iter().any(|test| test.1 == name)
    };
    if let Some((name, _)) = flags.iter().find(|(name, _)| !is_known(name)) {
        bail!("Argument '{name}' is not supported");
    }
    let mut files = Map::new();
    for Difference { path, kind, failed } in differences(&packages)? {
        let mut words = failed.map_or(vec!["missing"], |failed| {
            failed.into_iter().map(|place| TESTS[place].1).collect()
        });
        words.extend(kind.filter(|kind| *kind == "config"));
        if flags
            .iter()
            .all(|(name, wanted)| words.contains(&name.as_str()) == wanted.is_true())
        {
            files.insert(path, words.into());
        }
    }
    Ok(files)
}
