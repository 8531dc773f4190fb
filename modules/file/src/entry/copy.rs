//! `file.copy`.

use saltern_sdk::file::{self, Attributes, Kind, Metadata, WriteOptions};
use saltern_sdk::{Args, Mode, Outcome, Result, ResultExt, bail, context, function, path, state};

use super::rename::refuse_nested;
use super::with_default_owner;
use crate::args::{Owner, absolute, normalized};

/// Fails if `source`, which is `found`, or something below it cannot be copied. It comes before
/// anything is removed to make room.
pub fn check_copyable(source: &str, found: &Metadata) -> Result<()> {
    let entries = match found.kind {
        Kind::Directory => file::walk(source, None)?,
        kind => vec![(source.to_owned(), kind)],
    };
    entries.iter().try_for_each(|(from, kind)| match kind {
        Kind::File => file::open(from).map(drop),
        Kind::Directory | Kind::Symlink => Ok(()),
        _ => refuse_special(from),
    })
}

fn refuse_special(path: &str) -> Result<()> {
    bail!("{path} is not a file, a folder or a link: copying it is not supported")
}

/// Copies `source`, which is `found`, and all below it, into or over what is at `path`. Links stay links.
///
/// The top gets `top`. What is below keeps its mode, and gets `owner` or else keeps its own.
pub fn copy_tree(
    source: &str,
    found: &Metadata,
    path: &str,
    top: &Attributes,
    owner: Option<&Attributes>,
) -> Result<()> {
    let below = if found.kind == Kind::Directory {
        file::walk(source, None)?
    } else {
        Vec::new()
    };
    let mut folders = Vec::new();
    let mut copy = |from: &str, found: &Metadata, to: &str, attributes: Attributes| match (
        found.kind,
        &found.target,
    ) {
        (_, Some(target)) => file::symlink(to, target, &attributes.with_mode(None)),
        (Kind::File, _) => file::write(
            to,
            &file::open(from)?,
            &WriteOptions {
                attributes,
                follow: false,
                ..WriteOptions::default()
            },
        )
        .map(drop),
        (Kind::Directory, _) => {
            if file::kind(to, false)? != Some(Kind::Directory) {
                // Private until it is filled, since its own mode may shut us out.
                file::make_directory(to, &attributes.with_mode(Some(0o700)))?;
            }
            folders.push((to.to_owned(), attributes));
            Ok(())
        }
        _ => refuse_special(from),
    };
    copy(source, found, path, top.clone())?;
    for (from, _) in &below {
        let Some(found) = file::stat(from, false)? else {
            continue;
        };
        let attributes = owner.map_or_else(
            || Attributes::of(&found),
            |owner| owner.with_mode(Some(found.mode)),
        );
        copy(
            from,
            &found,
            &path::join(path, path::below(from, source).unwrap_or_default()),
            attributes,
        )?;
    }
    folders
        .iter()
        .rev()
        .try_for_each(|(path, attributes)| file::set_attributes(path, attributes, false))
}

#[derive(Args)]
struct Copy {
    /// The copy's path.
    name: String,
    /// The file or folder to copy.
    source: String,
    /// Replace what is there, on every run.
    force: bool,
    /// Make missing folders above the copy.
    makedirs: bool,
    /// Keep the source's owner and mode.
    preserve: bool,
    #[arg(flatten)]
    owner: Owner,
    /// The copy's mode, if not the source's.
    mode: Option<Mode>,
    /// The mode of those folders. By default, whoever has any right to the copy may enter them.
    dir_mode: Option<Mode>,
    /// If `name` is a folder, put the copy in it.
    subdir: bool,
}

/// Copies a file or a folder of the minion's, unless something is at `name`.
#[state(
    name = "copy",
    needs(
        read("{source}/**"),
        write("{name}/**"),
        link("{name}/**"),
        chown("{name}/**"),
        setuid("{name}/**"),
        stat("{name|dirname}"),
        parents("{name}", when = "makedirs"),
    )
)]
fn copied(args: Copy) -> Result<Outcome> {
    let (mut path, source) = (normalized(&args.name)?, normalized(&args.source)?);
    let Some(found) = file::stat(&source, true)? else {
        bail!("Source file \"{source}\" is not present")
    };
    let attributes = match args.preserve {
        true => Attributes::of(&found),
        false => with_default_owner(args.owner.with_mode(args.mode.or(Some(Mode(found.mode))))),
    };
    attributes.check_owner()?;
    if args.subdir && file::is_directory(&path)? {
        path = path::join(&path, path::basename(&source));
    }
    let in_the_way = file::kind(&path, false)?;
    if in_the_way.is_some() && !args.force {
        let kept = format!("The target file \"{path}\" exists and will not be overwritten");
        return match in_the_way {
            Some(Kind::File) => {
                Outcome::succeeded(kept).protecting(&path, args.mode.is_some() || args.preserve)
            }
            _ => Ok(Outcome::succeeded(kept)),
        };
    }
    refuse_nested(&file::resolve(&source)?, &path)?;
    let failure = format!("Failed to copy \"{source}\" to \"{path}\"");
    let is_file = found.kind == Kind::File;
    if is_file && in_the_way != Some(Kind::Directory) {
        let options = WriteOptions {
            attributes: attributes.clone(),
            follow: false,
            ..WriteOptions::default()
        };
        file::plan_write(&path, &file::open(&source)?, &options)?;
    } else {
        check_copyable(&source, &found).context(&failure)?;
    }
    let is_same = is_file
        && in_the_way == Some(Kind::File)
        && file::open(&path)?.equals(&file::open(&source)?)?;
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "File \"{source}\" is set to be copied to \"{path}\""
        )));
    }

    let folder = path::dirname(&path);
    if !file::is_directory(folder)? {
        if !args.makedirs {
            bail!("The target directory {folder} is not present");
        }
        let parents = args.dir_mode.map_or_else(
            || attributes.for_parents(),
            |mode| attributes.with_mode(Some(mode.0)),
        );
        file::make_parents(&path, &parents)?;
    }
    if in_the_way.is_some_and(|kind| !is_file || kind == Kind::Directory) {
        file::remove_tree(&path)?;
    }
    copy_tree(
        &source,
        &found,
        &path,
        &attributes,
        (!args.preserve).then_some(&attributes),
    )
    .context(&failure)?;

    let note = if is_same {
        " - files are identical but force flag is set"
    } else {
        ""
    };
    let outcome = Outcome::succeeded(format!("Copied \"{source}\" to \"{path}\"{note}"))
        .change(&path, source);
    let outcome = if args.preserve {
        outcome
    } else {
        outcome.with_changes(attributes.changes_for_new())
    };
    Ok(
        match args
            .mode
            .filter(|mode| mode.0 != found.mode && !args.preserve)
        {
            Some(mode) => outcome.change("mode", mode),
            None => outcome,
        },
    )
}

/// Copies a file or a folder, with its mode and owner.
#[function(needs(
    read("{src}"),
    write("{dst}"),
    chown("{dst}"),
    setuid("{dst}"),
    read("{src}/**", when = "recurse"),
    write("{dst}/**", when = "recurse"),
    link("{dst}/**", when = "recurse"),
    chown("{dst}/**", when = "recurse"),
    setuid("{dst}/**", when = "recurse"),
))]
fn copy(
    /// What to copy.
    src: String,
    /// The copy's path.
    dst: String,
    /// Allow folders. A folder's contents are copied into `dst`.
    recurse: bool,
    /// First remove the folder at `dst`.
    remove_existing: bool,
) -> Result<bool> {
    let (source, path) = (normalized(&src)?, file::resolve(&absolute(&dst)?)?);
    let Some(found) = file::stat(&source, true)? else {
        bail!("No such file or directory '{source}'")
    };
    let involves_folder = found.kind == Kind::Directory || file::is_directory(&path)?;
    if involves_folder && !recurse {
        bail!("Cannot copy overwriting a directory without recurse flag set to true!");
    }
    refuse_nested(&file::resolve(&source)?, &path)?;
    if involves_folder && remove_existing {
        check_copyable(&source, &found)?;
        file::remove_tree(&path).optional()?;
    }
    copy_tree(
        &source,
        &found,
        &path,
        &Attributes::of(&found),
        Some(&Attributes::UNCHANGED),
    )
    .map(|()| true)
}
