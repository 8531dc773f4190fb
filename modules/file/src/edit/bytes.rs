//! Edits at an offset, and those that the system's own programs make.

use saltern_sdk::content::Builder;
use saltern_sdk::file::{self, WriteOptions};
use saltern_sdk::process::{self, Command};
use saltern_sdk::{Args, Bytes, Content, Result, Value, bail, function};

use super::PATH;
use crate::args::absolute;

const PIECE: u64 = 1 << 20;

/// Adds the bytes of `old` in `range`, with zeros for those that it lacks.
fn copy(old: &Content, range: std::ops::Range<u64>, new: &Builder) -> Result<()> {
    range
        .clone()
        .step_by(PIECE as usize)
        .try_for_each(|offset| {
            let length = PIECE.min(range.end - offset);
            let mut piece = old.read(offset, length)?;
            piece.resize(length as usize, 0);
            new.write(&piece)
        })
}

fn rewrite(path: &str, fill: impl FnOnce(&Content, &Builder) -> Result<()>) -> Result<()> {
    let path = absolute(path)?;
    file::take_turn(&path)?;
    let new = Builder::new();
    fill(&file::open(&path)?, &new)?;
    file::write(&path, &Builder::finish(new)?, &WriteOptions::default()).map(drop)
}

/// Writes over some of a file's bytes, and gives their number.
#[function(needs(PATH))]
fn seek_write(
    /// The file's path.
    path: String,
    /// The bytes, or text.
    data: Bytes,
    /// How many bytes precede them.
    offset: u64,
) -> Result<usize> {
    rewrite(&path, |old, new| {
        copy(old, 0..offset, new)?;
        new.write(&data.0)?;
        copy(old, offset + data.0.len() as u64..old.size(), new)
    })?;
    Ok(data.0.len())
}

/// Cuts a file short, or pads it with zeros. A program that has it open keeps the old one.
#[function(needs(PATH))]
fn truncate(
    /// The file's path.
    path: String,
    /// Its new length in bytes.
    length: u64,
) -> Result<()> {
    rewrite(&path, |old, new| copy(old, 0..length, new))
}

#[derive(Args)]
struct Sed {
    /// The file's path.
    path: String,
    /// The pattern to find.
    before: String,
    /// What replaces it.
    after: String,
    /// Only in the lines that match this.
    #[arg(default = "")]
    limit: String,
    /// The suffix of a copy of the old file.
    #[arg(default = ".bak")]
    backup: String,
    /// `sed`'s options, of which the last takes the script.
    #[arg(default = "-r -e")]
    options: String,
    /// The flags of its `s` command.
    #[arg(default = "g")]
    flags: String,
    /// Take `before` and `after` as plain text.
    escape_all: bool,
    /// Only in the lines that do not match `limit`.
    negate_match: bool,
}

fn for_sed(text: &str, escape_all: bool) -> String {
    let special = if escape_all { "/^.[$()|*+?{" } else { "/" };
    let escaped = |c| special.contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

/// Runs `sed` on a file, and gives what `cmd.run_all` would, or `False` if there is no such file.
#[function(needs(stat("{path}"), change("sed", "-i*", "**")))]
fn sed(args: Sed) -> Result<Value> {
    let path = absolute(&args.path)?;
    if !file::exists(&path)? {
        return Ok(false.into());
    }
    let [before, after, limit] =
        [&args.before, &args.after, &args.limit].map(|text| for_sed(text, args.escape_all));
    let lines = if limit.is_empty() {
        limit
    } else {
        format!("/{limit}/ ")
    };
    let negation = if args.negate_match { "!" } else { "" };
    let sed = Command::new("sed")
        .arg(format!("-i{}", args.backup))
        .args(process::split(&args.options)?);
    let sed = sed.args([
        format!("{lines}{negation}s/{before}/{after}/{}", args.flags),
        path,
    ]);
    Ok(sed.output()?.to_value())
}

/// Runs `patch`, and gives what `cmd.run_all` would. The state `file.patch` needs no program.
#[function(name = "patch", needs(stat("{originalfile}"), change("patch", "**")))]
fn run_patch(
    /// The file or the folder to patch.
    originalfile: String,
    /// The diff's path.
    patchfile: String,
    /// More options for `patch`.
    #[arg(default = "")]
    options: String,
    /// Only say what would happen.
    dry_run: bool,
) -> Result<Value> {
    let options = process::split(&options)?;
    let has_reject_file = options
        .iter()
        .any(|it| it.starts_with("-r") || it.starts_with("--reject-file"));
    let patch = Command::new("patch").args(options).arg("--forward");
    let patch = patch
        .args(dry_run.then_some("--dry-run"))
        .args((!has_reject_file).then_some("--reject-file=-"));
    let patch = patch.args(["-i", &patchfile]);
    let patch = match file::is_directory(&originalfile)? {
        true => patch.args(["-d", &originalfile]),
        false => patch.args(["--", &originalfile]),
    };
    Ok(patch.output()?.to_value())
}

/// Runs `grep` on a file, or on those that a glob matches, and gives what `cmd.run_all` would.
#[function(needs(read("{path|fixed}/**"), probe("grep", "**")))]
fn grep(
    /// The path or the glob.
    path: String,
    /// The pattern.
    pattern: String,
    /// `grep`'s options, one for each argument.
    #[arg(variadic)]
    opts: Vec<String>,
) -> Result<Value> {
    let mut options = Vec::new();
    for option in opts {
        match &process::split(&option)?[..] {
            [_, _, ..] => bail!(
                "Passing multiple command line arguments in a single string is not supported, please pass the following arguments separately: {option}"
            ),
            words => options.extend_from_slice(words),
        }
    }
    let path = absolute(&path)?;
    let paths = Some(file::glob(&path)?).filter(|paths| !paths.is_empty());
    let grep = Command::new("grep").args(options).args(["--", &pattern]);
    Ok(grep.args(paths.unwrap_or(vec![path])).output()?.to_value())
}
