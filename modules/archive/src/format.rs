//! Reading the members of tar and zip archives.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use saltern_sdk::{Content, Error, Result, bail};

/// How much is read from the host at a time.
pub const CHUNK: usize = 256 << 10;

/// The longest text of a link that Linux takes.
const MAX_TARGET: u64 = 4096;

/// What a member is.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, with its text.
    Symlink(String),
    /// Another name for an earlier member.
    Hardlink(String),
}

/// An entry of an archive.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its name, as the archive has it.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// Its length once unpacked.
    pub size: u64,
    /// Its permission bits, if the archive has any.
    pub mode: Option<u32>,
    /// Its user and its group, each by name and number. Only tar has them.
    pub owner: Option<[(String, u64); 2]>,
    /// When it last changed, in Unix seconds. Only tar's is kept.
    pub modified: Option<u64>,
}

/// An archive's bytes.
pub struct Archive<'a> {
    /// The bytes.
    pub content: &'a Content,
    /// The password of a zip archive.
    pub password: Option<&'a str>,
}

/// Gets each member, and the means to read it.
pub type Visitor<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<()>;

/// Says that the archive cannot be read.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Failed(format!("Cannot read the archive: {cause}"))
}

impl Archive<'_> {
    /// Whether it is a zip archive. The format is told by the bytes, whatever the name says.
    pub fn is_zip(&self) -> Result<bool> {
        Ok(matches!(
            &self.content.read(0, 4)?[..],
            b"PK\x03\x04" | b"PK\x05\x06"
        ))
    }

    /// Visits the members in order.
    pub fn visit(&self, visitor: Visitor) -> Result<()> {
        let is_zip = self.is_zip()?;
        let mut reader = BufReader::with_capacity(
            CHUNK,
            Cursor {
                content: self.content,
                position: 0,
            },
        );
        if is_zip {
            return visit_zip(reader, self.password, visitor);
        }
        if self.password.is_some() {
            bail!("The 'password' argument is only supported for zip archives");
        }
        let plain: Box<dyn Read> = match reader.fill_buf().map_err(damaged)? {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                Box::new(bzip2::bufread::MultiBzDecoder::new(reader))
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                Box::new(lzma_rust2::XzReader::new(reader, true))
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'R', b'a', b'r', b'!', ..] | [0x5d, 0, 0, ..] => {
                bail!(
                    "The archive's format is not supported. Use zip, or tar with gzip, bzip2, xz or no compression."
                )
            }
            _ => Box::new(reader),
        };
        visit_tar(plain, visitor)
    }
}

fn visit_tar(plain: impl Read, visitor: Visitor) -> Result<()> {
    let mut archive = tar::Archive::new(plain);
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let (header, name) = (entry.header(), text(&entry.path_bytes()));
        let target = || text(&entry.link_name_bytes().unwrap_or_default());
        let kind = match header.entry_type() {
            tar::EntryType::XGlobalHeader => continue,
            tar::EntryType::Directory => Kind::Folder,
            tar::EntryType::Regular if name.ends_with('/') => Kind::Folder,
            tar::EntryType::Regular | tar::EntryType::Continuous | tar::EntryType::GNUSparse => {
                Kind::File
            }
            tar::EntryType::Symlink => Kind::Symlink(target()),
            tar::EntryType::Link => Kind::Hardlink(target()),
            _ => bail!(
                "The archive's entry {name:?} is not supported: it is not a file, a folder or a link"
            ),
        };
        let account = |name: Option<&[u8]>, id: io::Result<u64>| {
            (text(name.unwrap_or_default()), id.unwrap_or(0))
        };
        let member = Member {
            name,
            kind,
            size: entry.size(),
            mode: Some(header.mode().map_err(damaged)? & 0o7777),
            owner: Some([
                account(header.username_bytes(), header.uid()),
                account(header.groupname_bytes(), header.gid()),
            ]),
            modified: header.mtime().ok(),
        };
        visitor(member, &mut entry)?;
    }
    // A compressed stream's checksum follows tar's padding.
    io::copy(&mut archive.into_inner().take(16 << 20), &mut io::sink())
        .map(drop)
        .map_err(damaged)
}

fn visit_zip(reader: impl Read + Seek, password: Option<&str>, visitor: Visitor) -> Result<()> {
    let mut archive = zip::ZipArchive::new(reader).map_err(damaged)?;
    for index in 0..archive.len() {
        let entry = match password {
            Some(password) => archive.by_index_decrypt(index, password.as_bytes()),
            None => archive.by_index(index),
        };
        let mut entry = entry.map_err(damaged)?;
        let kind = if entry.is_symlink() {
            let mut target = Vec::new();
            entry
                .by_ref()
                .take(MAX_TARGET)
                .read_to_end(&mut target)
                .map_err(damaged)?;
            Kind::Symlink(text(&target))
        } else if entry.is_dir() {
            Kind::Folder
        } else {
            Kind::File
        };
        let mode = entry
            .unix_mode()
            .map(|mode| mode & 0o7777)
            .filter(|mode| *mode != 0);
        let member = Member {
            name: text(entry.name_raw()),
            kind,
            size: entry.size(),
            mode,
            owner: None,
            modified: None,
        };
        visitor(member, &mut entry)?;
    }
    Ok(())
}

fn text(bytes: &[u8]) -> String {
    saltern_sdk::path::from_bytes(bytes)
}

/// A position in a content.
struct Cursor<'a> {
    content: &'a Content,
    position: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.content.read(self.position, buffer.len() as u64);
        let bytes = bytes.map_err(|error| io::Error::other(error.message()))?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.content.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
