//! A sparse file in a pax archive, in the three forms that GNU tar has had. bsdtar writes the last.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

/// The most parts that a file may have, which bounds the memory of their list.
const MAX_PARTS: u64 = 1 << 20;

fn malformed() -> io::Error {
    io::Error::other("the map of a sparse file is malformed")
}

fn number(text: &[u8]) -> io::Result<u64> {
    let number = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    number.ok_or_else(malformed)
}

/// What a member's `GNU.sparse.*` records say.
#[derive(Default)]
pub struct Records {
    /// The file's name, where the member's is a stand-in.
    pub name: Option<Vec<u8>>,
    /// The file's length with its holes, if it is sparse.
    pub size: Option<u64>,
    /// The offset and the length of each part that is stored.
    numbers: Vec<u64>,
    /// Whether those numbers come before the data instead.
    is_in_data: bool,
}

impl Records {
    pub fn take(&mut self, key: &str, value: &[u8]) -> io::Result<()> {
        match key {
            "name" => self.name = Some(value.into()),
            "size" | "realsize" => self.size = Some(number(value)?),
            "major" => self.is_in_data = number(value)? > 0,
            "offset" | "numbytes" | "map" => {
                for text in value.split(|byte| *byte == b',') {
                    self.numbers.push(number(text)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The file that the member's `data` stands for.
    pub fn expand<R: Read>(mut self, mut data: R, size: u64) -> io::Result<Expanded<R>> {
        if self.is_in_data {
            self.numbers = read_map(&mut data)?;
        }
        let (mut parts, mut end) = (VecDeque::new(), 0);
        for pair in self.numbers.chunks(2) {
            let &[start, length] = pair else {
                return Err(malformed());
            };
            let part_end = start.checked_add(length);
            end = part_end
                .filter(|&it| start >= end && it <= size)
                .ok_or_else(malformed)?;
            parts.extend((length > 0).then_some(start..end));
        }
        Ok(Expanded {
            data,
            parts,
            rest: 0..size,
        })
    }
}

/// Reads a count, and twice as many numbers, a line each and padded to whole blocks.
fn read_map(data: &mut impl Read) -> io::Result<Vec<u64>> {
    let (mut count, mut numbers, mut digits) = (None, Vec::new(), Vec::new());
    loop {
        let mut block = [0; 512];
        data.read_exact(&mut block)?;
        for byte in block {
            match (byte, count) {
                (b'\n', None) => count = Some(number(&std::mem::take(&mut digits))?),
                (b'\n', Some(_)) => numbers.push(number(&std::mem::take(&mut digits))?),
                _ => digits.push(byte),
            }
            if digits.len() > 20 || count > Some(MAX_PARTS) {
                return Err(malformed());
            }
            if count.is_some_and(|count| numbers.len() as u64 == 2 * count) {
                return Ok(numbers);
            }
        }
    }
}

/// A file with its holes as zeros.
pub struct Expanded<R> {
    data: R,
    /// What is still to be read from `data`.
    parts: VecDeque<Range<u64>>,
    rest: Range<u64>,
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let at = self.rest.start;
        let length = match self.parts.front() {
            Some(part) if part.contains(&at) => {
                self.data.by_ref().take(part.end - at).read(buffer)?
            }
            next => {
                let end = next.map_or(self.rest.end, |part| part.start);
                io::repeat(0).take(end - at).read(buffer)?
            }
        };
        self.rest.start += length as u64;
        self.parts.pop_front_if(|part| part.end == self.rest.start);
        Ok(length)
    }
}
