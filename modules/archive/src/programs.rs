//! The execution functions that run `tar`, `gzip`, `zip` and their kin, with the caller's options.
//! Such a program is not confined.

use saltern_sdk::process::{self, Command};
use saltern_sdk::{
    Arg, Args, Needs, Result, Unsupported, Value, ValueExt, bail, file, function, needs, path,
};

const RUNAS: Needs = needs![run_as("{runas}")];
/// Globs among `sources` are looked up.
const SOURCES: Needs = needs![
    RUNAS,
    read(
        "{sources[]|fixed}/**",
        "{sources|split|fixed}/**",
        "{cwd}/**"
    )
];

/// Texts, as a list or between commas.
pub struct Commas(pub Vec<String>);

impl Arg for Commas {
    const TYPE: &'static str = "list";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(match value.as_str() {
            Some(text) => text.split(',').map(|item| item.trim().to_owned()).collect(),
            None => Vec::from_value(value)?,
        }))
    }
}

impl Commas {
    /// Each path, or what it matches if it is a glob. A relative one starts at `cwd`.
    pub fn expanded(self, cwd: Option<&str>) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for source in self.0 {
            let whole = path::join(cwd.unwrap_or_default(), &source);
            let is_glob = source.contains(['*', '?', '[']) && whole.starts_with('/');
            let matches = is_glob
                .then(|| file::glob(&whole))
                .transpose()?
                .unwrap_or_default();
            let folder = cwd
                .filter(|_| !source.starts_with('/'))
                .map(path::normalize);
            let as_given = |found: &String| {
                let relative = folder
                    .as_ref()
                    .and_then(|folder| path::below(found, folder));
                relative.unwrap_or(found).to_owned()
            };
            match &matches[..] {
                [] => paths.push(source),
                _ => paths.extend(matches.iter().map(as_given)),
            }
        }
        Ok(paths)
    }
}

/// `names`, cut short as `trim_output` asks.
pub fn trimmed(mut names: Vec<String>, trim_output: &Value) -> Vec<String> {
    let most = trim_output.as_u64().unwrap_or(100) as usize;
    if trim_output.is_true() && names.len() > most {
        names.truncate(most);
        names.push(format!("List trimmed after {most} files."));
    }
    names
}

#[derive(Args)]
struct Running {
    /// Not supported: render the paths in the state file.
    #[arg(name = "template")]
    _template: Unsupported,
    /// The user to run it as.
    runas: Option<String>,
}

impl Running {
    /// The lines that a program writes. If it fails, they are the error.
    fn lines(&self, command: Command) -> Result<Vec<String>> {
        let said = command
            .user(self.runas.as_deref())
            .merge_stderr(true)
            .read()?;
        Ok(said.lines().map(str::to_owned).collect())
    }
}

/// Runs `tar`, and gives the lines that it writes.
#[function(needs(change("tar", "**"), SOURCES))]
fn tar(
    /// Its options, of which the last takes the archive's name, such as `czvf`.
    options: String,
    /// The archive's path.
    tarfile: String,
    /// The paths to pack, or the members to unpack, as a list or between commas.
    sources: Commas,
    /// The folder to unpack into.
    dest: Option<String>,
    /// The folder to run it in.
    cwd: Option<String>,
    #[arg(flatten)] running: Running,
) -> Result<Vec<String>> {
    if options.trim().is_empty() {
        bail!("Tar options can not be empty");
    }
    let tar = Command::new("tar")
        .args(options.split_whitespace())
        .arg(tarfile);
    let tar = tar.args(dest.into_iter().flat_map(|dest| ["-C".into(), dest]));
    running.lines(
        tar.args(sources.expanded(cwd.as_deref())?)
            .current_dir(cwd.as_deref()),
    )
}

/// Runs `gzip` on a file, and gives the lines that it writes.
#[function(needs(change("gzip", "**"), RUNAS))]
fn gzip(
    /// The file's path.
    sourcefile: String,
    #[arg(flatten)] running: Running,
    /// An option, such as `-v`.
    options: Option<String>,
) -> Result<Vec<String>> {
    running.lines(Command::new("gzip").args(options).args(["--", &sourcefile]))
}

/// Runs `gunzip` on a file, and gives the lines that it writes.
#[function(needs(change("gunzip", "**"), RUNAS))]
fn gunzip(
    /// The file's path.
    gzipfile: String,
    #[arg(flatten)] running: Running,
    /// An option, such as `-v`.
    options: Option<String>,
) -> Result<Vec<String>> {
    running.lines(Command::new("gunzip").args(options).args(["--", &gzipfile]))
}

#[derive(Args)]
struct Packing {
    /// The paths to pack, as a list or between commas.
    sources: Commas,
    /// Not supported: render the paths in the state file.
    template: Unsupported,
    /// The folder that relative paths start from.
    cwd: Option<String>,
    /// The user to run it as.
    runas: Option<String>,
}

impl Packing {
    fn lines(self, command: Command) -> Result<Vec<String>> {
        let (cwd, running) = (
            self.cwd.as_deref(),
            Running {
                _template: self.template,
                runas: self.runas,
            },
        );
        running.lines(command.args(self.sources.expanded(cwd)?).current_dir(cwd))
    }
}

/// Runs `zip -r`, and gives the lines that it writes.
#[function(needs(change("zip", "-r", "{zip_file}", "**"), SOURCES))]
fn cmd_zip(
    /// The archive's path.
    zip_file: String,
    #[arg(flatten)] packing: Packing,
) -> Result<Vec<String>> {
    packing.lines(Command::new("zip").args(["-r", &zip_file]))
}

/// Runs `rar a`, and gives the lines that it writes.
#[function(needs(change("rar", "a", "-idp", "{rarfile}", "**"), SOURCES))]
fn rar(
    /// The archive's path.
    rarfile: String,
    #[arg(flatten)] packing: Packing,
) -> Result<Vec<String>> {
    packing.lines(Command::new("rar").args(["a", "-idp", &rarfile]))
}

#[derive(Args)]
struct Unzip {
    /// The archive's path.
    zip_file: String,
    /// The folder to unpack into.
    dest: String,
    /// The members to leave out, as a list or between commas.
    excludes: Commas,
    /// More options for `unzip`.
    #[arg(default = "")]
    options: String,
    #[arg(flatten)]
    running: Running,
    /// How many lines to give, at most. `True` is 100.
    trim_output: Value,
    /// The archive's password. Other users can see it while `unzip` runs; `archive.unzip` hides it.
    password: Option<String>,
}

/// Runs `unzip`, and gives the lines that it writes.
#[function(needs(change("unzip", "**"), RUNAS))]
fn cmd_unzip(args: Unzip) -> Result<Vec<String>> {
    let unzip = Command::new("unzip")
        .args(
            args.password
                .into_iter()
                .flat_map(|password| ["-P".into(), password]),
        )
        .args(process::split(&args.options)?)
        .args([&args.zip_file, "-d", &args.dest])
        .args((!args.excludes.0.is_empty()).then_some("-x"))
        .args(args.excludes.0);
    Ok(trimmed(args.running.lines(unzip)?, &args.trim_output))
}

/// Runs `unrar x`, and gives the lines that it writes.
#[function(needs(change("unrar", "x", "-idp", "**"), RUNAS))]
fn unrar(
    /// The archive's path.
    rarfile: String,
    /// The folder to unpack into.
    dest: String,
    /// The members to leave out, as a list or between commas.
    excludes: Commas,
    #[arg(flatten)] running: Running,
    /// How many lines to give, at most. `True` is 100.
    trim_output: Value,
) -> Result<Vec<String>> {
    let unrar = Command::new("unrar").args(["x", "-idp"]);
    let unrar = unrar.args(excludes.0.iter().map(|name| format!("-x{name}")));
    Ok(trimmed(
        running.lines(unrar.args([rarfile, path::join(&dest, "")]))?,
        &trim_output,
    ))
}
