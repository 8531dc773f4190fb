//! Unpacking a wheel.

use std::io::Read;
use std::path::Path;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use super::{Gathering, check_path, is_metadata};
use crate::LibraryError;

impl Gathering {
    /// Adds what pip would put in `site-packages` from a wheel. `origin` names that in messages.
    pub fn add_wheel(&mut self, origin: &Path, wheel: &[u8]) -> Result<(), LibraryError> {
        let unfit = |problem: String| LibraryError::unfit(origin, problem);
        let no_wheel = |reason| {
            unfit(format!(
                "it is not a wheel, as it {reason}. `pip wheel` makes one of a project's source"
            ))
        };
        let damaged = |error| unfit(format!("it is damaged: {error}"));
        let archive =
            ZipArchive::from_slice(wheel).map_err(|_| no_wheel("is no whole zip file"))?;
        let (origin, mut has_metadata) = (origin.into(), false);
        for record in archive.entries() {
            let record = record.map_err(damaged)?;
            if record.is_dir() {
                continue;
            }
            let name = String::from_utf8_lossy(record.file_path().as_bytes());
            check_path(&name).map_err(unfit)?;
            has_metadata |= is_metadata(&name);
            // To pip, an entry that is marked as a link is a file like any other.
            let Some(path) = installed_path(&name) else {
                continue;
            };
            let entry = archive.get_entry(record.wayfinder()).map_err(damaged)?;
            let unpacked: Box<dyn Read> = match record.compression_method() {
                CompressionMethod::STORE => Box::new(entry.data()),
                CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
                other => return Err(unfit(format!("{name} is packed with {other}, not deflate"))),
            };
            self.add(&origin, path, entry.verifying_reader(unpacked))?;
        }
        has_metadata
            .then_some(())
            .ok_or_else(|| no_wheel("has no dist-info folder"))
    }
}

/// Where a wheel's file goes in `site-packages`. Its scripts, headers and data go elsewhere.
fn installed_path(name: &str) -> Option<&str> {
    match name.split_once('/') {
        Some((top, rest)) if top.ends_with(".data") => {
            (rest.strip_prefix("purelib/")).or_else(|| rest.strip_prefix("platlib/"))
        }
        _ => Some(name),
    }
}
