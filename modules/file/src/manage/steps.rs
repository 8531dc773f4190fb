//! The steps of `file.managed` as execution functions, which states written in Python call.

use saltern_sdk::content::{self, Algorithm};
use saltern_sdk::file::{self, Attributes, Kind, WriteOptions};
use saltern_sdk::sources::{self, Candidate, Template, Urls};
use saltern_sdk::{
    Arg, Args, Bytes, Content, Error, Map, Mode, Needs, Result, Status, Unsupported, Value,
    ValueExt, bail, context, function, json, modules, needs, random,
};

use crate::args::{Word, absolute};

/// How the names of rendered templates start, as in Salt.
const RENDERED: &str = "/tmp/__salt.tmp.";

const SOURCE: Needs = needs![sources::NEEDS];
const CHECK: Needs = needs![SOURCE, read("{name}")];

/// Where a file's contents come from.
struct Origin<'a> {
    source: &'a Value,
    hash: &'a Word,
    hash_name: &'a Word,
    skip_verify: bool,
    template: &'a Word,
}

impl Origin<'_> {
    /// The URL and the contents of the first source that exists, if any is given.
    fn fetch(&self, name: &str) -> Result<Option<(String, Content)>> {
        let mut arguments = Map::from_value(json!({
            "source": self.source, "source_hash": self.hash.0, "source_hash_name": self.hash_name.0,
            "skip_verify": self.skip_verify,
        }))?;
        let listed = sources::SourceArgs::take(&mut arguments)?;
        let fetch = |source: Candidate| {
            let fetched = source.fetch(name)?.content;
            let rendered = self
                .template
                .get()
                .map(|_| sources::render(&Template::Source(source.url.into()), name));
            Ok((
                source.url.to_owned(),
                rendered.transpose()?.unwrap_or(fetched),
            ))
        };
        listed.is_given().then(|| listed.first(fetch)).transpose()
    }
}

/// Whose a file is to be, and with what mode.
#[derive(Args)]
struct Rights {
    /// The user that owns it.
    user: Word,
    /// The group that owns it.
    group: Word,
    /// Its mode.
    mode: Option<Mode>,
}

impl Rights {
    fn attributes(&self) -> Attributes {
        Attributes {
            mode: self.mode.map(|mode| mode.0),
            user: self.user.0.clone(),
            group: self.group.0.clone(),
        }
    }

    /// What would change for the file `name` to have these, and any `contents`.
    fn changes(&self, name: &str, contents: Option<Content>) -> Result<Map> {
        let Some(found) = file::stat(&absolute(name)?, true)? else {
            return Ok(Map::from_iter([("newfile".into(), name.into())]));
        };
        let diff = contents
            .map(|new| content::diff(&file::open(name)?, &new, "", ""))
            .transpose()?;
        let diff = diff
            .filter(|diff| !diff.is_empty())
            .map(|diff| ("diff".into(), diff.into()));
        Ok(diff
            .into_iter()
            .chain(self.attributes().changes(&found))
            .collect())
    }
}

fn inline(contents: &Option<Bytes>) -> Result<Option<Content>> {
    contents
        .as_ref()
        .map(|bytes| Content::from_bytes(&bytes.0))
        .transpose()
}

/// The first of a list of sources that exists, and its `source_hash`.
#[function(needs(SOURCE, source("{source[]}/**")))]
fn source_list(
    /// A URL, which is given back as it is, or a list whose items may be `URL: hash`.
    source: Value,
    /// The digest of a source that has none of its own.
    source_hash: Value,
    /// The environment of `salt://` URLs.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
) -> Result<Value> {
    if !source.is_array() {
        return Ok(json!([source, source_hash]));
    }
    let mut listed = sources::SourceArgs::take(&mut Map::new())?;
    listed.source = Urls::from_value(source)?;
    listed.first(|source| {
        let is_folder =
            source.is_salt() && sources::list(source.url).is_ok_and(|all| !all.is_empty());
        if !is_folder {
            sources::fetch(source.url, None)?;
        }
        Ok(json!([
            source.url,
            source.hash.map_or(source_hash.clone(), Value::from)
        ]))
    })
}

/// Renders a text.
#[function]
fn apply_template_on_contents(
    /// The template.
    #[arg(name = "contents")]
    _contents: String,
    /// The engine, such as `jinja`.
    #[arg(name = "template")]
    _template: String,
    #[arg(flatten)] _variables: sources::Variables,
) -> Result<Value> {
    let rendered = sources::render(&Template::Argument("contents".into()), "/")?;
    Ok(Bytes(rendered.to_bytes()?).into_text_or_bytes())
}

/// The `hash_type` and `hsum` that a file of checksums has for a name, or `None`.
#[function(needs(source("{hash_fn}"), stat("{hash_fn}")))]
fn extract_hash(
    /// The path of the file of checksums.
    hash_fn: String,
    /// Has no effect: a digest's length tells its kind.
    #[arg(name = "hash_type")]
    _hash_type: Word,
    /// The destination, whose name it may list.
    #[arg(default = "")]
    file_name: String,
    /// The source, likewise.
    #[arg(default = "")]
    source: String,
    /// The name to look for first.
    source_hash_name: Word,
) -> Result<Value> {
    let mut candidate = Candidate::new(&source, Some(&hash_fn));
    candidate.hash_name = source_hash_name.get();
    file::stat(&absolute(&hash_fn)?, true)?.ok_or_else(|| format!("{hash_fn} does not exist"))?;
    match candidate.checksum(&file_name) {
        Err(Error::Failed(_)) | Ok(None) => Ok(Value::Null),
        found => Ok(json!(found?.map(
            |sum| json!({"hash_type": sum.algorithm.name(), "hsum": sum.digest})
        ))),
    }
}

#[derive(Args)]
struct Get {
    /// The file that the source is for.
    name: String,
    /// The engine that renders the source.
    template: Word,
    /// The source's URL.
    source: Value,
    /// Its digest, or the URL of a file of checksums.
    source_hash: Word,
    /// The name to look for in that file.
    source_hash_name: Word,
    #[arg(flatten)]
    _rights: Rights,
    /// A variable for the template, like the three before it.
    #[arg(name = "attrs")]
    _attrs: Value,
    /// The environment of a `salt://` URL.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    /// Variables for the template.
    #[arg(name = "context")]
    _context: Map,
    /// Variables that `context` does not set.
    #[arg(name = "defaults")]
    _defaults: Map,
    /// Accept a download without a digest.
    skip_verify: bool,
    /// Check the server's TLS certificate.
    #[arg(name = "verify_ssl", default = true)]
    _verify_ssl: bool,
    /// Accept a download without a digest.
    use_etag: bool,
    /// Not supported: use `file.managed`.
    #[arg(name = "source_hash_sig")]
    _source_hash_sig: Unsupported,
    /// More variables for the template.
    #[arg(name = "kwargs", rest)]
    _kwargs: Map,
}

/// Fetches and renders a source. Gives a path that has it, its `hash_type` and `hsum`, and the reason
/// if that failed. A rendered one is private, and `file.manage_file` removes it; a dry run makes none.
#[function(needs(SOURCE, write("/tmp/__salt.tmp.*")))]
fn get_managed(args: Get) -> Result<Value> {
    let origin = Origin {
        source: &args.source,
        hash: &args.source_hash,
        hash_name: &args.source_hash_name,
        skip_verify: args.skip_verify || args.use_etag,
        template: &args.template,
    };
    let (url, content) = match origin.fetch(&args.name) {
        Ok(Some(found)) => found,
        Ok(None) => return Ok(json!(["", {}, ""])),
        Err(denial @ Error::Denied(_)) => return Err(denial),
        Err(error) => return Ok(json!(["", {}, error.message()])),
    };
    let path = match args.template.get() {
        None => sources::cached(&url)?.map_or_else(|| sources::cache(&url, None), Ok)?,
        Some(_) if context::is_test() => String::new(),
        Some(_) => {
            let path = format!("{RENDERED}{:016x}", random::below(u64::MAX));
            let attributes = Attributes::UNCHANGED.with_mode(Some(0o600));
            let options = WriteOptions {
                attributes,
                follow: false,
                ..WriteOptions::default()
            };
            file::write(&path, &content, &options).map(|_| path)?
        }
    };
    Ok(json!([path, {"hash_type": "sha256", "hsum": content.hash(Algorithm::Sha256)?}, ""]))
}

#[derive(Args)]
struct Check {
    /// The file's path.
    name: String,
    /// A URL, or a list of them.
    source: Value,
    /// Its digest, or the URL of a file of checksums.
    source_hash: Word,
    /// The name to look for in that file.
    source_hash_name: Word,
    #[arg(flatten)]
    rights: Rights,
    /// Not supported: use `file.managed`.
    #[arg(name = "attrs")]
    _attrs: Unsupported,
    /// The engine that renders the source.
    template: Word,
    #[arg(flatten)]
    _variables: sources::Variables,
    /// The file's contents, instead of a source.
    contents: Option<Bytes>,
    /// Accept a download without a digest.
    skip_verify: bool,
    /// More variables for the template.
    #[arg(name = "kwargs", rest)]
    _kwargs: Map,
}

impl Check {
    fn changes(&self) -> Result<Map> {
        let origin = Origin {
            source: &self.source,
            hash: &self.source_hash,
            hash_name: &self.source_hash_name,
            skip_verify: self.skip_verify,
            template: &self.template,
        };
        let contents = match inline(&self.contents)? {
            None => origin.fetch(&self.name)?.map(|(_, content)| content),
            given => given,
        };
        self.rights.changes(&self.name, contents)
    }
}

/// The `changes` that `file.managed` would make.
#[function(needs(CHECK))]
fn check_managed_changes(args: Check) -> Result<Map> {
    args.changes()
}

/// What a dry run of `file.managed` would report: its result, and its comment.
#[function(needs(CHECK))]
fn check_managed(args: Check) -> Result<Value> {
    Ok(match args.changes() {
        Ok(changes) if changes.is_empty() => json!([
            true,
            format!("The file {} is in the correct state", args.name)
        ]),
        Ok(changes) => {
            let lines: String = changes
                .iter()
                .map(|(key, value)| format!("{key}: {}\n", value.to_text()))
                .collect();
            json!([
                null,
                format!("The following values are set to be changed:\n{lines}")
            ])
        }
        Err(denial @ Error::Denied(_)) => return Err(denial),
        Err(error) => json!([false, error.message()]),
    })
}

/// The `changes` that `file.manage_file` would make.
#[function(needs(read("{name}"), source("{sfn}", "{source}")))]
#[expect(clippy::too_many_arguments, reason = "they are Salt's, in its order")]
fn check_file_meta(
    /// The file's path.
    name: String,
    /// The path that `file.get_managed` gave.
    sfn: Word,
    /// The source's URL, which counts if there is no such path.
    source: Word,
    /// Has no effect: the contents are compared.
    #[arg(name = "source_sum")]
    _source_sum: Value,
    #[arg(flatten)] rights: Rights,
    /// Not supported: use `file.managed`.
    #[arg(name = "attrs")]
    _attrs: Unsupported,
    /// The environment of a `salt://` URL.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    /// The file's contents, instead of a source.
    contents: Option<Bytes>,
) -> Result<Map> {
    let fetched = sfn
        .get()
        .or(source.get())
        .map(|url| sources::fetch(url, None))
        .transpose()?;
    rights.changes(
        &name,
        inline(&contents)?.or(fetched.map(|source| source.content)),
    )
}

#[derive(Args)]
struct Manage {
    /// The file's path.
    name: String,
    /// The path that `file.get_managed` gave.
    sfn: Word,
    /// A state's result, to which this adds.
    ret: Map,
    /// The source's URL, which counts if there is no such path.
    source: Word,
    /// The `hsum` that it must have.
    source_sum: Map,
    #[arg(flatten)]
    rights: Rights,
    /// As for `file.managed`, like those below.
    attrs: Value,
    /// The environment of a `salt://` URL.
    saltenv: Option<String>,
    /// `minion` keeps the old contents.
    backup: Value,
    /// Make missing folders above the file.
    makedirs: bool,
    /// Has no effect: `file.get_managed` has rendered it.
    #[arg(name = "template")]
    _template: Value,
    /// Show the diff.
    #[arg(default = true)]
    show_changes: bool,
    /// The file's contents, instead of a source.
    contents: Value,
    /// The mode of those folders.
    dir_mode: Value,
    /// If the path is a link, manage its target.
    #[arg(default = true)]
    follow_symlinks: bool,
    /// Accept a download without a digest.
    skip_verify: bool,
    /// Give the file the mode of its source.
    keep_mode: bool,
    /// Any other argument of `file.managed`, and the parts of its `selinux`.
    #[arg(rest)]
    kwargs: Map,
}

/// Does what `file.managed` does, with what `file.get_managed` has fetched, and gives the state's result.
#[function(needs(
    state("file.managed"),
    super::managed::NEEDS,
    source("{sfn}"),
    write("/tmp/__salt.tmp.*"),
    setuid("{name}", when = "keep_mode"),
))]
fn manage_file(args: Manage) -> Result<Map> {
    let Manage {
        rights,
        mut kwargs,
        mut ret,
        ..
    } = args;
    kwargs.retain(|_, value| !value.is_null());
    let selinux =
        ["seuser", "serole", "setype", "serange"].map(|key| kwargs.shift_remove_entry(key));
    let source = args
        .sfn
        .get()
        .or(args.source.get())
        .filter(|_| args.contents.is_null());
    let mode = if args.keep_mode {
        Some("keep".into())
    } else {
        rights.mode.map(|mode| mode.to_string())
    };
    let mut arguments = Map::from_value(json!({
        "name": args.name, "source": source, "source_hash": args.source_sum.get("hsum"),
        "user": rights.user.0, "group": rights.group.0, "mode": mode, "attrs": args.attrs,
        "saltenv": args.saltenv, "backup": args.backup, "makedirs": args.makedirs,
        "show_changes": args.show_changes, "contents": args.contents, "dir_mode": args.dir_mode,
        "follow_symlinks": args.follow_symlinks, "skip_verify": args.skip_verify,
        "selinux": Map::from_iter(selinux.into_iter().flatten()),
    }))?;
    arguments.extend(kwargs);
    let outcome = match modules::state("file.managed", arguments) {
        Err(Error::Failed(reason) | Error::NotFound(reason)) => {
            saltern_sdk::Outcome::failed(reason)
        }
        outcome => outcome?,
    };
    if let Some(rendered) = args
        .sfn
        .get()
        .filter(|path| path.starts_with(RENDERED) && !context::is_test())
    {
        file::remove(rendered)?;
    }
    let mut changes = Map::from_value(ret.remove("changes").unwrap_or_default())?;
    changes.extend(outcome.changes);
    let result = (outcome.status != Status::Pending).then_some(outcome.status == Status::Succeeded);
    ret.entry("name").or_insert(args.name.into());
    ret.extend(Map::from_value(
        json!({"changes": changes, "comment": outcome.comment, "result": result}),
    )?);
    Ok(ret)
}

/// Sets a file's mode and owner. Gives a state's result, and the `luser`, `lgroup` and `lmode` that it had.
#[function(needs(write("{name}"), chown("{name}"), setuid("{name}", when = "mode")))]
fn check_perms(
    /// The path.
    name: String,
    /// A state's result, to which this adds.
    mut ret: Map,
    #[arg(flatten)] rights: Rights,
    /// Not supported: use `file.managed`.
    #[arg(name = "attrs")]
    _attrs: Unsupported,
    /// If the path is a link, change its target.
    follow_symlinks: bool,
) -> Result<Value> {
    let Some(found) = file::stat(&absolute(&name)?, follow_symlinks)? else {
        bail!("Path not found: {name}");
    };
    let mut wanted = rights.attributes();
    wanted.mode.take_if(|_| found.kind == Kind::Symlink);
    let changes = wanted.changes(&found);
    if !changes.is_empty() && !context::is_test() {
        wanted.check_owner()?;
        file::set_attributes(&name, &wanted, follow_symlinks)?;
    }
    for (key, default) in [
        ("name", json!(name)),
        ("comment", json!("")),
        ("result", json!(true)),
    ] {
        ret.entry(key).or_insert(default);
    }
    if !changes.is_empty() && context::is_test() {
        ret["result"] = Value::Null;
    }
    let mut perms = json!({"luser": found.user, "lgroup": found.group, "lmode": Mode(found.mode)});
    for (key, value) in &changes {
        perms[format!("c{key}")] = value.clone();
    }
    let mut all = Map::from_value(ret.remove("changes").unwrap_or_default())?;
    all.extend(changes);
    ret.insert("changes".into(), all.into());
    Ok(json!([ret, perms]))
}
