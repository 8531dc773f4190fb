//! The compression around a tar archive: streams one after another, which zeros may pad to a block.

use std::fmt;
use std::io::{self, BufRead, Read};
use std::mem::replace;

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use lzma_rust2::{LzmaReader, XzReader};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use super::Input;

#[derive(Clone, Copy)]
enum Magic {
    Gzip,
    Bzip2,
    Xz,
    Lzma,
    Zstd,
    /// A frame of zstd's that holds no data.
    Skippable,
}

impl Magic {
    fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0x5d, 0, 0, ..] => Self::Lzma,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Zstd,
            [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Skippable,
            _ => return None,
        })
    }
}

pub fn is_compressed(head: &[u8]) -> bool {
    Magic::of(head).is_some()
}

/// Bytes that start no stream.
#[derive(Debug)]
struct Unknown;

impl std::error::Error for Unknown {}

impl fmt::Display for Unknown {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(
            "these bytes are not zip, nor tar with gzip, bzip2, xz, lzma, zstd or no compression",
        )
    }
}

/// Whether the streams were whole, up to bytes that start no other.
pub fn is_unknown(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<Unknown>())
}

/// What the streams hold.
pub enum Streams<'a> {
    Between(Input<'a>),
    Gzip(Box<GzDecoder<Input<'a>>>),
    Bzip2(BzDecoder<Input<'a>>),
    Xz(Box<XzReader<Input<'a>>>),
    Zstd(Box<StreamingDecoder<Input<'a>, FrameDecoder>>),
    /// A decoder that reads ahead, and so takes all that is left.
    Last(Box<dyn Read + 'a>),
    Ended,
}

impl<'a> Streams<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self::Between(input)
    }

    /// What follows, once this part has no more to give.
    fn next(self) -> io::Result<Self> {
        Ok(match self {
            Self::Between(input) => Self::start(input)?,
            Self::Gzip(stream) => Self::Between(stream.into_inner()),
            Self::Bzip2(stream) => Self::Between(stream.into_inner()),
            Self::Xz(stream) => Self::Between(stream.into_inner()),
            Self::Zstd(stream) => {
                let (input, frame) = stream.into_parts();
                let stored = frame.get_checksum_from_data();
                if stored.is_some() && stored != frame.get_calculated_checksum() {
                    return Err(io::Error::other("zstd's checksum is wrong"));
                }
                Self::Between(input)
            }
            Self::Last(_) | Self::Ended => Self::Ended,
        })
    }

    fn start(mut input: Input<'a>) -> io::Result<Self> {
        while let zeros @ 1.. = input
            .fill_buf()?
            .iter()
            .take_while(|byte| **byte == 0)
            .count()
        {
            input.consume(zeros);
        }
        let mut head = Vec::new();
        let length = input.by_ref().take(8).read_to_end(&mut head)?;
        input.seek_relative(-(length as i64))?;
        Ok(match (Magic::of(&head), &head[..]) {
            (_, []) => Self::Ended,
            (Some(Magic::Gzip), _) => Self::Gzip(GzDecoder::new(input).into()),
            (Some(Magic::Bzip2), _) => Self::Bzip2(BzDecoder::new(input)),
            (Some(Magic::Xz), _) => Self::Xz(XzReader::new(input, false).into()),
            (Some(Magic::Lzma), _) => {
                Self::Last(Box::new(LzmaReader::new_mem_limit(input, u32::MAX, None)?))
            }
            (Some(Magic::Zstd), _) => Self::Zstd(
                StreamingDecoder::new(input)
                    .map_err(io::Error::other)?
                    .into(),
            ),
            (Some(Magic::Skippable), &[_, _, _, _, a, b, c, d]) => {
                input.seek_relative(8 + i64::from(u32::from_le_bytes([a, b, c, d])))?;
                Self::Between(input)
            }
            _ => return Err(io::Error::other(Unknown)),
        })
    }
}

impl Read for Streams<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = match self {
                Self::Ended => return Ok(0),
                Self::Between(_) => 0,
                Self::Gzip(stream) => stream.read(buffer)?,
                Self::Bzip2(stream) => stream.read(buffer)?,
                Self::Xz(stream) => stream.read(buffer)?,
                Self::Zstd(stream) => stream.read(buffer)?,
                Self::Last(stream) => stream.read(buffer)?,
            };
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            *self = replace(self, Self::Ended).next()?;
        }
    }
}
