//! The functions of `cp` that write a file. Those that only read are the host's.

mod receive;

use saltern_sdk::file::{self, Attributes, WriteOptions};
use saltern_sdk::sources::{self, Candidate, Kind, Template};
use saltern_sdk::{Args, Content, Error, Map, Needs, Result, ResultExt, Unsupported, Value};
use saltern_sdk::{function, module, needs, path};

module! {
    /// Copies from the file server, or from a URL, to this machine.
    name = "cp",
    functions = [get_dir, get_file, get_template, get_url, receive::recv, receive::recv_chunked],
}

const COPIES: Needs = needs![
    source("{path}"),
    write("{dest}", "{dest}/{path|basename}"),
    parents("{dest}", when = "makedirs"),
];

#[derive(Args)]
struct Transfer {
    /// The source.
    path: String,
    /// The file to write, or a folder to put it in.
    dest: String,
}

/// The host reads `saltenv` from the call.
#[derive(Args)]
struct Options {
    /// The file server's environment.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    /// Make the folders above `dest`.
    makedirs: bool,
}

/// What only says how to copy.
#[derive(Args)]
struct Means {
    /// With `jinja`, the host renders `path` and `dest` before the call.
    #[arg(name = "template")]
    _template: Option<String>,
    /// Salt's level of compression on the way. The copy is the same without it.
    #[arg(name = "gzip")]
    _gzip: Option<Value>,
}

/// Salt lets these replace a template's usual variables.
#[derive(Args)]
struct Replacements {
    /// Not supported.
    #[arg(name = "grains")]
    _grains: Unsupported,
    /// Not supported.
    #[arg(name = "opts")]
    _opts: Unsupported,
    /// Not supported.
    #[arg(name = "pillar")]
    _pillar: Unsupported,
    /// Not supported.
    #[arg(name = "salt")]
    _salt: Unsupported,
}

impl Transfer {
    /// Writes `content`, and says where.
    fn save(&self, content: &Content, options: &Options, mode: Option<u32>) -> Result<String> {
        let is_folder = file::is_directory(&self.dest)?;
        let target = if is_folder {
            path::join(&self.dest, last_part(&self.path))
        } else {
            self.dest.clone()
        };
        if options.makedirs && !is_folder {
            file::make_parents(&target, &Attributes::UNCHANGED)?;
        }
        let mut how = WriteOptions::default();
        how.attributes.mode = mode;
        file::write(&target, content, &how)?;
        Ok(target)
    }
}

fn last_part(url: &str) -> &str {
    path::basename(url.split('?').next().unwrap_or(url).trim_end_matches('/'))
}

/// Copies a file from the file server, and returns where it is; or nothing, if there is no such source.
#[function(needs(COPIES))]
fn get_file(
    #[arg(flatten)] transfer: Transfer,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] _means: Means,
) -> Result<String> {
    let source = sources::fetch(&transfer.path, None).optional()?;
    source.map_or(Ok(String::new()), |source| {
        transfer.save(&source.content, &options, None)
    })
}

/// Renders a template to a private file, and returns where that is; or nothing, if there is no such source.
#[function(needs(COPIES))]
fn get_template(
    #[arg(flatten)] transfer: Transfer,
    /// The engine, which is `jinja`.
    #[arg(name = "template")]
    _template: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] _replacements: Replacements,
    /// The template's variables.
    #[arg(name = "variables", rest)]
    _variables: Map,
) -> Result<String> {
    let rendered =
        sources::render(&Template::Source(transfer.path.clone()), &transfer.dest).optional()?;
    rendered.map_or(Ok(String::new()), |content| {
        transfer.save(&content, &options, Some(0o600))
    })
}

/// Fetches a URL, and returns where it is, or its text; or `False`, if there is nothing there.
#[function(needs(COPIES, source("{source_hash}")))]
fn get_url(
    /// The URL.
    path: String,
    /// The file to write. By default it goes to the cache; with `None`, its text is returned.
    #[arg(default = "")]
    dest: Option<String>,
    #[arg(flatten)] options: Options,
    /// The digest that a download must have, or a file that lists it.
    source_hash: Option<String>,
) -> Result<Value> {
    let candidate = Candidate::new(&path, source_hash.as_deref().filter(|it| !it.is_empty()));
    let expected = match candidate.is_remote() {
        true => candidate.checksum(dest.as_deref().unwrap_or_default())?,
        false => None,
    };
    let content = || sources::fetch(&path, expected.as_ref()).map(|source| source.content);
    let fetched = match dest {
        Some(dest) if dest.is_empty() => sources::cache(&path, expected.as_ref()),
        Some(dest) => content().and_then(|content| {
            Transfer {
                path: path.clone(),
                dest,
            }
            .save(&content, &options, None)
        }),
        None => content()
            .and_then(|content| String::from_utf8(content.to_bytes()?).map_err(Error::failed)),
    };
    Ok(fetched.optional()?.map_or(false.into(), Value::from))
}

/// Copies a folder of the file server into `dest`, and returns the files that it wrote.
#[function(needs(source("{path}/**"), write("{dest}/**"), parents("{dest}/**")))]
fn get_dir(
    /// The `salt://` folder.
    path: String,
    /// The folder to put it in.
    dest: String,
    /// The file server's environment.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    #[arg(flatten)] _means: Means,
) -> Result<Vec<String>> {
    let folder = path::join(&dest, last_part(&path));
    let copy = |entry: sources::Entry| {
        let target = path::join(&folder, &entry.path);
        let source = sources::fetch(&sources::join(&path, &entry.path), None)?;
        file::make_parents(&target, &Attributes::UNCHANGED)?;
        file::write(&target, &source.content, &WriteOptions::default()).map(|_| target)
    };
    let entries = sources::list(&path)?.into_iter();
    entries
        .filter(|entry| matches!(entry.kind, Kind::File(_)))
        .map(copy)
        .collect()
}
