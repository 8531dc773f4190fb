//! The execution functions that read an archive in the sandbox.

use std::collections::BTreeSet;

use saltern_sdk::file::{self, Attributes};
use saltern_sdk::sources::{self, Candidate};
use saltern_sdk::{
    Args, Content, Needs, Result, ResultExt, Unsupported, Value, bail, function, json, needs, path,
    replace,
};

use crate::extracted::Format;
use crate::format::{Archive, Kind};
use crate::layout::{Layout, Limits};
use crate::options::Options;
use crate::programs::{Commas, trimmed};
use crate::survey::Survey;
use crate::unpack::Unpacker;

const SOURCE: Needs = needs![source("{name}", "{source_hash}")];

#[derive(Args)]
struct Fetching {
    /// Remove a download from the minion's cache afterwards.
    clean: bool,
    /// The environment of a `salt://` URL.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    /// The digest that it must have, or the URL of a file of checksums.
    source_hash: Option<String>,
    /// Has no effect: without a digest, a download is always fetched again.
    #[arg(name = "use_etag")]
    _use_etag: bool,
}

impl Fetching {
    fn fetch(&self, url: &str) -> Result<Content> {
        let source = Candidate::new(url, self.source_hash.as_deref());
        let fetched = source
            .fetch("")
            .context(format_args!("Failed to cache {}", source.shown()))?;
        if self.clean && source.is_remote() {
            sources::evict(url)?;
        }
        Ok(fetched.content)
    }
}

#[derive(Args)]
struct Listing {
    /// The archive's path or URL.
    name: String,
    /// Has no effect: the format is told by the bytes.
    #[arg(name = "archive_format")]
    _format: Option<Format>,
    /// Has no effect: no program decompresses it.
    #[arg(name = "options")]
    _options: Option<String>,
    /// How many leading parts to drop from each name.
    strip_components: Option<usize>,
    /// Remove a download from the minion's cache afterwards.
    clean: bool,
    /// Give the folders, files and links apart, and those at the top.
    verbose: bool,
    /// The environment of a `salt://` URL.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    /// The digest that it must have, or the URL of a file of checksums.
    source_hash: Option<String>,
    /// Has no effect: without a digest, a download is always fetched again.
    use_etag: bool,
}

/// The names in an archive, sorted. A folder's ends in `/`.
#[function(needs(SOURCE))]
fn list(args: Listing) -> Result<Value> {
    let Listing {
        clean,
        _saltenv,
        source_hash,
        use_etag,
        ..
    } = args;
    let content = Fetching {
        clean,
        _saltenv,
        source_hash,
        _use_etag: use_etag,
    }
    .fetch(&args.name)?;
    let archive = Archive::open(&content, None)?;
    let strip = args.strip_components.unwrap_or(0);
    let [mut dirs, mut files, mut links] = [const { BTreeSet::new() }; 3];
    let stripped = |name: &str| {
        let rest = name.splitn(strip.saturating_add(1), '/').nth(strip);
        rest.filter(|rest| !rest.is_empty()).map(str::to_owned)
    };
    for member in archive.members()? {
        let name = member.name.trim_end_matches('/');
        match member.kind {
            Kind::Folder => dirs.extend(stripped(&format!("{name}/"))),
            Kind::Symlink(_) => links.extend(stripped(name)),
            Kind::File | Kind::Hardlink(_) | Kind::Special => files.extend(stripped(name)),
        }
        if archive.is_zip && member.kind == Kind::File && name.contains('/') {
            dirs.extend(stripped(&format!("{}/", path::dirname(name))));
        }
    }
    let all = BTreeSet::from_iter(dirs.iter().chain(&files).chain(&links));
    if !args.verbose {
        return Ok(json!(all));
    }
    let at_top = |names: &BTreeSet<String>| -> BTreeSet<String> {
        names
            .iter()
            .filter(|name| !name.trim_end_matches('/').contains('/'))
            .cloned()
            .collect()
    };
    let mut top_dirs = at_top(&dirs);
    let first_parts = BTreeSet::from_iter(
        all.iter()
            .filter_map(|name| name.split_inclusive('/').next()),
    );
    if let [only] = Vec::from_iter(first_parts)[..]
        && only.ends_with('/')
    {
        top_dirs.insert(only.to_owned());
    }
    Ok(json!({
        "dirs": dirs, "files": files, "links": links,
        "top_level_dirs": top_dirs, "top_level_files": at_top(&files), "top_level_links": at_top(&links),
    }))
}

/// Whether a zip archive needs a password.
#[function(needs(SOURCE))]
fn is_encrypted(
    /// The archive's path or URL.
    name: String,
    #[arg(flatten)] fetching: Fetching,
) -> Result<bool> {
    let content = fetching.fetch(&name)?;
    match Archive::open(&content, None) {
        Ok(archive) if archive.is_zip => archive.is_encrypted(),
        _ => bail!("{} is not a ZIP file", sources::redact(&name)),
    }
}

#[derive(Args)]
struct Unzip {
    /// The archive's path.
    zip_file: String,
    /// The folder to unpack into.
    dest: String,
    /// The names of members to leave out, as a list or between commas.
    excludes: Commas,
    /// Of `unzip`'s options: `-j`, `-n`, `-x` and names of members.
    #[arg(default = "")]
    options: String,
    /// Not supported: the grant is made from the paths as they are given.
    #[arg(name = "template")]
    _template: Unsupported,
    /// The user who owns what is unpacked.
    runas: Option<String>,
    /// How many names to give, at most. `True` is 100.
    trim_output: Value,
    /// The archive's password.
    password: Option<String>,
    /// Keep the modes of the members.
    #[arg(default = true)]
    extract_perms: bool,
}

/// Unpacks a zip archive, wholly or not at all, and gives the names of its members.
#[function(needs(
    read("{zip_file}"),
    write("{dest}/**"),
    parents("{dest}/**"),
    link("{dest}/**"),
    chown("{dest}/**", when = "runas"),
    option("saltern_limits"),
))]
fn unzip(args: Unzip) -> Result<Vec<String>> {
    let (content, root) = (file::open(&args.zip_file)?, file::resolve(&args.dest)?);
    let archive = Archive::open(&content, args.password.as_deref())?;
    if !archive.is_zip {
        bail!(
            "Exception encountered unpacking zipfile: {} is not a zip file",
            args.zip_file
        );
    }
    let mut options = Options::parse(&args.options, true)?;
    options.excluded.extend(args.excludes.0);
    let limits = Limits::of(&archive, None, None)?;
    let layout = Layout::of(&archive, &options, &limits, |_| Ok(true))?;
    if let Some(misfit) = Survey::of(&root, &layout)?.misfits.first() {
        bail!("{root}/{misfit} exists, but is the incorrect type. Nothing was extracted.");
    }
    let user = args
        .runas
        .map(|name| file::find_user(&name).ok_or(format!("User '{name}' does not exist")));
    let user = user.transpose()?;
    let owner = Attributes {
        mode: None,
        user: user.as_ref().map(|user| user.uid.to_string()),
        group: user.as_ref().map(|user| user.gid.to_string()),
    };
    let unpacker = Unpacker {
        root: &root,
        owner: &owner,
        owned: &root,
        same_owner: false,
        same_mode: args.extract_perms,
        options: &options,
    };
    replace::all_or_nothing(|| unpacker.unpack(&archive, &layout))?
        .iter()
        .for_each(|warning| saltern_sdk::log::warning(warning));
    Ok(trimmed(layout.names, &args.trim_output))
}
