//! The code that a target fetches beside its binary: the tree's modules, and the Python interpreter.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::write::MultiGzDecoder;
use saltern_minion::Error;
use saltern_store::{Folder, OwnFile};
use saltern_value::{Dict, Value, dict};

use super::home::Home;
use super::uplink::Uplink;
use crate::digest::digest;
use crate::wire::{INTERPRETER, INTERPRETER_PART};

/// Makes `folder` hold the `modules` that an order lists, and no others.
pub(super) fn sync_modules(uplink: &Uplink, modules: &Dict, folder: &Folder) -> Result<(), Error> {
    remove_unlisted(modules, folder, "");
    for (path, listed) in modules.iter() {
        let [saltenv, expected] = ["0", "1"].map(|it| listed.traverse(it, ":").unwrap_or_default());
        let (copy, expected) = (
            folder.file(path.to_str().trim_start_matches('_')),
            expected.to_str(),
        );
        if copy
            .open()
            .and_then(|it| digest(&it))
            .is_ok_and(|it| *it == *expected)
        {
            continue;
        }
        let part = |offset: usize| {
            let load = dict! { "saltenv" => &saltenv, "path" => &path, "loc" => offset };
            Ok(uplink
                .ask("_serve_file", &load)?
                .get("data")
                .unwrap_or_default())
        };
        copy.clear_the_way();
        keep(&copy, &expected, |file| download(part, file))?;
    }
    Ok(())
}

fn remove_unlisted(modules: &Dict, top: &Folder, below: &str) {
    for name in top.part(below).names() {
        let path = Path::new(below).join(name).to_string_lossy().into_owned();
        match top.file(&path) {
            file if !file.exists() => remove_unlisted(modules, top, &path),
            file if !modules.contains(&*format!("_{path}")) => _ = file.remove(),
            _ => {}
        }
    }
}

/// The file of the interpreter that the controller has for this binary. It is fetched once.
pub(super) fn interpreter(uplink: &Uplink, home: &Home) -> Result<PathBuf, Error> {
    let load = |offset: usize| dict! { "binary" => &home.digest, "loc" => offset };
    let expected = uplink.ask(INTERPRETER, &load(0))?.to_str();
    let folder = home.own();
    let copy = folder.file(format!("python-{expected}.code"));
    if !copy.exists() {
        tracing::info!("Fetching the Python interpreter");
        let others = folder
            .names()
            .into_iter()
            .filter(|it| it.starts_with("python-"));
        others.for_each(|name| _ = folder.file(name).remove());
        keep(&copy, &expected, |file| {
            let mut unpacker = MultiGzDecoder::new(file);
            download(
                |offset| uplink.ask(INTERPRETER_PART, &load(offset)),
                &mut unpacker,
            )?;
            unpacker.try_finish()
        })?;
    }
    Ok(copy.path())
}

/// Writes each `part` to `out`, up to the first that is empty.
fn download(part: impl Fn(usize) -> Result<Value, Error>, out: &mut dyn Write) -> io::Result<()> {
    let mut offset = 0;
    while let Some(bytes @ [_, ..]) = part(offset).map_err(io::Error::other)?.as_bytes() {
        out.write_all(bytes)?;
        offset += bytes.len();
    }
    Ok(())
}

/// Makes `copy` of what `fill` writes, if that has the digest.
fn keep(
    copy: &OwnFile,
    expected: &str,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let write = || {
        let mut draft = copy.draft()?;
        fill(&mut draft.file)?;
        match digest(&draft.file)? == expected {
            true => draft.durable().publish(),
            false => Err(io::Error::other(
                "it has changed on the controller. Try again",
            )),
        }
    };
    write()
        .map_err(|error| Error::Failed(format!("Cannot fetch {}: {error}", copy.path().display())))
}
