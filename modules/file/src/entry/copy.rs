//! `file.copy`.

use saltern_sdk::file::{self, Attributes, Kind, WriteOptions};
use saltern_sdk::{
    Args, Mode, Outcome, Result, ResultExt, bail, context, function, path, replace, state,
};

use super::rename::refuse_nested;
use super::tree::{TreeCopy, fitted};
use super::with_default_owner;
use crate::args::{Owner, absolute, normalized};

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
    let attributes = match args.mode.is_some() && !args.preserve {
        true => attributes,
        false => fitted(&source, &found, &path, &attributes)?,
    };
    let copy = TreeCopy {
        source: &source,
        found: &found,
        path: &path,
        top: &attributes,
        is_mode_asked: true,
        owner: (!args.preserve).then_some(&attributes),
    };
    let is_one_write = is_file && in_the_way != Some(Kind::Directory);
    if is_one_write {
        let options = WriteOptions {
            attributes: attributes.clone(),
            follow: false,
            ..WriteOptions::default()
        };
        file::plan_write(&path, &file::open(&source)?, &options)?;
    } else {
        copy.plan().context(&failure)?;
    }
    let is_same = is_file
        && in_the_way == Some(Kind::File)
        && file::open(&path)?.equals(&file::open(&source)?)?;
    if context::is_test() {
        if !is_one_write {
            replace::make_room(&path)?;
        }
        return Ok(Outcome::pending(format!(
            "File \"{source}\" is set to be copied to \"{path}\""
        )));
    }

    let folder = path::dirname(&path);
    let has_folder = file::is_directory(folder)?;
    if !has_folder && !args.makedirs {
        bail!("The target directory {folder} is not present");
    }
    let in_steps = || {
        if !has_folder {
            let parents = args.dir_mode.map_or_else(
                || attributes.for_parents(),
                |mode| attributes.with_mode(Some(mode.0)),
            );
            file::make_parents(&path, &parents)?;
        }
        replace::make_room(&path)?;
        copy.make()
    };
    match is_one_write && has_folder {
        true => copy.make(),
        false => replace::all_or_nothing(in_steps),
    }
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
    let copy = TreeCopy {
        source: &source,
        found: &found,
        path: &path,
        top: &Attributes::of(&found),
        is_mode_asked: false,
        owner: Some(&Attributes::UNCHANGED),
    };
    if !involves_folder {
        return copy.make().map(|()| true);
    }
    replace::all_or_nothing(|| {
        if remove_existing {
            copy.plan()?;
            replace::make_room(&path)?;
        }
        copy.make().map(|()| true)
    })
}
