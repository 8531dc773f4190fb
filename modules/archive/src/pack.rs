//! `archive.zip`, which packs in the sandbox.

use std::io::{self, Write};

use saltern_sdk::content::Builder;
use saltern_sdk::file::{self, Attributes, Kind, WriteOptions};
use saltern_sdk::{Error, Result, Unsupported, bail, function, path};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::format::CHUNK;
use crate::programs::Commas;

struct Sink<'a>(&'a Builder);

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes).map(|()| bytes.len());
        written.map_err(|error| io::Error::other(error.message()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Failed(format!("Exception encountered creating zipfile: {cause}"))
}

/// Packs files and folders into a zip archive, and gives the names of its members. The archive is no
/// more readable than the least readable file in it.
#[function(needs(
    write("{zip_file}"),
    read("{sources[]|fixed}/**", "{sources|split|fixed}/**", "{cwd}/**"),
))]
fn zip(
    /// The archive's path.
    zip_file: String,
    /// The paths to pack, as a list or between commas.
    sources: Commas,
    /// Not supported: the grant is made from the paths as they are given.
    #[arg(name = "template")]
    _template: Unsupported,
    /// The folder that relative paths, and the members' names, start from.
    cwd: Option<String>,
    /// Not supported: use `archive.cmd_zip`.
    #[arg(name = "runas")]
    _runas: Unsupported,
    /// Has no effect: a large file always gets the form that it needs.
    #[arg(name = "zip64")]
    _zip64: bool,
) -> Result<Vec<String>> {
    let folder = cwd.as_deref().map(path::normalize);
    let mut paths = Vec::new();
    for source in sources.expanded(cwd.as_deref())? {
        let top = path::normalize(&path::join(cwd.as_deref().unwrap_or_default(), &source));
        if !top.starts_with('/') {
            bail!("Relative paths require the 'cwd' parameter, and cwd must be absolute");
        }
        if file::is_directory(&top)? {
            paths.extend(file::walk(&top, None)?.into_iter().map(|(path, _)| path));
        }
        paths.push(top);
    }
    paths.sort();
    paths.dedup();

    let (builder, mut names, mut mode) = (Builder::new(), Vec::new(), 0o644);
    let mut writer = ZipWriter::new_stream(io::BufWriter::with_capacity(CHUNK, Sink(&builder)));
    for path in paths.iter().filter(|path| **path != zip_file) {
        let found =
            file::stat(path, true)?.ok_or_else(|| failed(format!("{path} does not exist")))?;
        let name = folder.as_ref().and_then(|folder| path::below(path, folder));
        let name = name.unwrap_or(&path[1..]);
        let options = SimpleFileOptions::default().unix_permissions(found.mode);
        if found.kind == Kind::Directory {
            let name = format!("{}/", if name.is_empty() { "." } else { name });
            writer.add_directory(&name, options).map_err(failed)?;
            names.push(name);
            continue;
        }
        let content = file::open(path)?;
        writer
            .start_file(name, options.large_file(content.size() >> 31 > 0))
            .map_err(failed)?;
        for offset in (0..content.size()).step_by(CHUNK) {
            writer
                .write_all(&content.read(offset, CHUNK as u64)?)
                .map_err(failed)?;
        }
        names.push(name.to_owned());
        mode &= found.mode | 0o600;
    }
    writer
        .finish()
        .map_err(failed)?
        .into_inner()
        .into_inner()
        .map_err(failed)?;
    let options = WriteOptions {
        attributes: Attributes::UNCHANGED.with_mode(Some(mode).filter(|mode| *mode != 0o644)),
        ..WriteOptions::default()
    };
    file::write(&zip_file, &Builder::finish(builder)?, &options).map(|_| names)
}
