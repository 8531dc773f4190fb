//! Reading the members of an archive, whose format is told by its bytes.

mod compression;
mod sparse;
mod spool;
mod tar;
mod zip;

use std::cell::{Cell, OnceCell};
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use saltern_sdk::{Content, Error, Result, bail};

/// How much is read from the host at a time.
pub const CHUNK: usize = 256 << 10;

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
    /// A device or a pipe, which can only be left out.
    Special,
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
    /// When it last changed, in Unix seconds, if the archive says so without a time zone.
    pub modified: Option<f64>,
}

/// An archive's bytes.
pub struct Archive<'a> {
    content: &'a Content,
    /// The password of a zip archive.
    password: Option<&'a str>,
    pub is_zip: bool,
    /// Whether another visit is likely to follow the present one.
    pub is_revisited: Cell<bool>,
    /// A compressed tar archive as an earlier visit has decompressed it.
    plain: OnceCell<Content>,
}

/// Gets each member, and the means to read it.
pub type Visitor<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<()>;

type Input<'a> = BufReader<Cursor<'a>>;

/// Says that the archive cannot be read.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Failed(format!("Cannot read the archive: {cause}"))
}

impl<'a> Archive<'a> {
    pub fn open(content: &'a Content, password: Option<&'a str>) -> Result<Self> {
        let head = content.read(0, 512)?;
        if head.starts_with(b"Rar!") || head.starts_with(b"7z\xbc\xaf") {
            bail!("The archive's format is not supported. Use zip or tar.");
        }
        // A zip archive is known by its end, so a launcher may precede it. A tar archive may end in one.
        let is_tar = tar::is_header(&head) || compression::is_compressed(&head);
        let is_zip = !is_tar && (head.starts_with(b"PK\x03\x04") || zip::ends(content)?);
        if password.is_some() && !is_zip {
            bail!("The 'password' argument is only supported for zip archives");
        }
        Ok(Self {
            content,
            password,
            is_zip,
            is_revisited: Cell::new(false),
            plain: OnceCell::new(),
        })
    }

    pub fn size(&self) -> u64 {
        self.content.size()
    }

    /// Visits the members in order.
    pub fn visit(&self, visitor: Visitor) -> Result<()> {
        if self.is_zip {
            return zip::visit(input(self.content), self.password, visitor);
        }
        if let Some(plain) = self.plain.get() {
            return tar::visit(input(plain), visitor);
        }
        if tar::is_header(&self.content.read(0, 512)?) {
            return tar::visit(input(self.content), visitor);
        }
        let streams = compression::Streams::new(input(self.content));
        let mut spool = spool::Spool::new(streams, &self.is_revisited);
        tar::visit(&mut spool, visitor)?;
        if let Some(plain) = spool.finish() {
            self.plain.get_or_init(|| plain);
        }
        self.is_revisited.set(false);
        Ok(())
    }

    /// The members, which for zip needs no password.
    pub fn members(&self) -> Result<Vec<Member>> {
        if self.is_zip {
            return zip::members(input(self.content));
        }
        let mut members = Vec::new();
        self.visit(&mut |member, _| {
            members.push(member);
            Ok(())
        })?;
        Ok(members)
    }

    /// Whether a zip archive needs a password.
    pub fn is_encrypted(&self) -> Result<bool> {
        zip::is_encrypted(input(self.content))
    }
}

fn input(content: &Content) -> Input<'_> {
    let position = 0;
    BufReader::with_capacity(CHUNK, Cursor { content, position })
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
