//! `cp.push`: sending files to the master.

use std::path::{Component, Path, PathBuf};

use saltern_machine::file::{self, Kind};
use saltern_pattern::fnmatch;
use saltern_policy::{Capability, Request};
use saltern_value::{Value, dict};

use super::Args;
use crate::caller::Caller;
use crate::error::{Error, Result};

/// How much one request carries.
const CHUNK: u64 = 256 << 10;

pub(super) fn push(caller: &Caller, args: &Args) -> Result<Value> {
    let (call, asked) = (&caller.call, file::path_from_text(&args.text("path", "")));
    let refuse = |why: &str| Error::Failed(format!("Cannot push {}: {why}", asked.display()));
    let master = caller.job.master.as_deref();
    let master = master.ok_or_else(|| refuse("this job has no master"))?;
    if !asked.is_absolute() {
        return Err(refuse("give an absolute path"));
    }
    if file::stat(call, &asked, true)?.is_none_or(|found| found.kind != Kind::File) {
        return Err(refuse("it is not a regular file"));
    }
    let path = match args.flag("keep_symlinks", false) {
        true => asked.clone(),
        false => file::resolve(call, &asked)?,
    };
    let upload = args.get("upload_path").filter(Value::is_true);
    let upload = upload.map_or_else(|| path.clone(), |it| file::path_from_text(&it.to_str()));
    let parts = parts(&upload).ok_or_else(|| refuse("its path at the master may not hold `..`"))?;

    let content = file::open(call, &path)?;
    let pushed = format!("sent {} to the master", path.display());
    let clearance = call.clear(&[Request::name(Capability::Call, "cp.push")], &pushed)?;
    // An empty file takes one request too.
    for start in (0..content.size().max(1)).step_by(CHUNK as usize) {
        let load = dict! {
            "path" => parts.clone(),
            "size" => content.size(),
            "loc" => start,
            "data" => &content.read(call, start, CHUNK)?[..],
        };
        if !master.tell(&clearance, "_file_recv", load)?.is_true() {
            return Err(refuse(
                "the master refused it. Check its file_recv and file_recv_max_size",
            ));
        }
    }
    if args.flag("remove_source", false) {
        file::remove(call, &path)?;
    }
    Ok(true.into())
}

pub(super) fn push_dir(caller: &Caller, args: &Args) -> Result<Value> {
    let (call, asked) = (&caller.call, file::path_from_text(&args.text("path", "")));
    if !asked.is_absolute() {
        let path = asked.display();
        return Err(Error::Failed(format!(
            "Cannot push {path}: give an absolute path"
        )));
    }
    let kind = |path: &Path| Ok::<_, Error>(file::stat(call, path, true)?.map(|found| found.kind));
    match kind(&asked)? {
        Some(Kind::Directory) => {}
        Some(_) => return push(caller, args),
        None => return Ok(false.into()),
    }
    let (top, glob) = (file::resolve(call, &asked)?, args.text("glob", "*"));
    let upload = args.get("upload_path").filter(Value::is_true);
    let upload = upload.map(|it| file::path_from_text(&it.to_str()));
    let (mut folders, mut has_pushed) = (vec![PathBuf::new()], false);
    while let Some(folder) = folders.pop() {
        for (name, own_kind) in file::list(call, &top.join(&folder))? {
            let below = folder.join(&name);
            let path = top.join(&below);
            if own_kind == Kind::Directory {
                folders.push(below);
            } else if fnmatch(&file::path_to_text(&name), &glob) && kind(&path)? == Some(Kind::File)
            {
                let upload = upload
                    .as_ref()
                    .map(|it| file::path_to_text(&it.join(&below)));
                let args = dict! { "path" => file::path_to_text(&path), "upload_path" => upload };
                has_pushed = push(caller, &Args(args))?.is_true();
            }
        }
    }
    Ok(has_pushed.into())
}

/// The names along a path, unless it climbs.
fn parts(path: &Path) -> Option<Vec<String>> {
    let named = |part: &Component| !matches!(part, Component::RootDir | Component::CurDir);
    let name = |part| match part {
        Component::Normal(name) => Some(file::path_to_text(name.as_ref())),
        _ => None,
    };
    path.components().filter(named).map(name).collect()
}
