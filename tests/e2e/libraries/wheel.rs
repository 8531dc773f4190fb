//! Tiny wheels.

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::path::EntryPath;
use rawzip::{CompressionMethod, ZipArchiveWriter};

use crate::support::{Result, write};

/// A wheel that is being made.
#[derive(Clone)]
pub struct Wheel {
    /// `NAME-VERSION`.
    release: String,
    files: Vec<(String, Vec<u8>)>,
}

impl Wheel {
    /// One that holds these files, by their paths in `site-packages`, and its metadata.
    pub fn new(name: &str, version: &str, files: &[(&str, &str)]) -> Self {
        let release = format!("{}-{version}", name.replace(['.', '-'], "_"));
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        let files = Vec::from_iter(files.iter().map(|&(path, text)| (path.into(), text.into())));
        Self { release, files }.with_note("METADATA", &metadata)
    }

    /// The Salt extension `saltext.NAME`. The paths start in its package, as `modules/shop.py` does.
    pub fn extension(name: &str, version: &str, files: &[(&str, &str)]) -> Self {
        let entry_points = format!("[salt.loader]\nsaltext.{name} = saltext.{name}\n");
        let mut wheel = Self::new(&format!("saltext.{name}"), version, &[]);
        if !files.iter().any(|(path, _)| *path == "__init__.py") {
            wheel = wheel.with(&format!("saltext/{name}/__init__.py"), "");
        }
        for (path, text) in files {
            wheel = wheel.with(&format!("saltext/{name}/{path}"), text);
        }
        wheel.with_note("entry_points.txt", &entry_points)
    }

    /// The same, with one more file.
    pub fn with(mut self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.files.push((path.into(), contents.as_ref().into()));
        self
    }

    /// The same, with one more file in its `dist-info` folder.
    pub fn with_note(self, name: &str, text: &str) -> Self {
        let path = format!("{}.dist-info/{name}", self.release);
        self.with(&path, text)
    }

    /// Writes it into `folder` as `NAME-VERSION-py3-none-any.whl`, and gives its path.
    pub fn save(&self, folder: &Path) -> Result<PathBuf> {
        let mut bytes = Vec::new();
        let mut archive = ZipArchiveWriter::new(&mut bytes);
        for (path, contents) in &self.files {
            let file = archive.new_file(EntryPath::verbatim(path.as_bytes()));
            let (mut entry, sizes) = file
                .compression_method(CompressionMethod::DEFLATE)
                .start()?;
            let mut writer = sizes.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
            writer.write_all(contents)?;
            let (encoder, descriptor) = writer.finish()?;
            encoder.finish()?;
            entry.finish(descriptor)?;
        }
        archive.finish()?;
        let path = folder.join(format!("{}-py3-none-any.whl", self.release));
        write(&path, bytes).map(|()| path)
    }

    /// Writes its files below `site`, as pip would.
    pub fn unpack(&self, site: &Path) -> Result<()> {
        (self.files.iter()).try_for_each(|(path, contents)| write(&site.join(path), contents))
    }
}
