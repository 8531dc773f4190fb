//! The text of templates, and the map from their output back to it.

use std::sync::Arc;

use crate::Place;

/// A file or a string to render.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Source {
    /// What errors call it: its path in the tree, such as `nginx/init.sls`.
    pub name: String,
    /// Where it lies on disk, for the variable `tplpath`.
    pub path: Option<String>,
    /// The contents: UTF-8, or UTF-16 with a byte order mark.
    pub bytes: Vec<u8>,
}

impl Source {
    /// A source with no path on disk.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.into(),
            path: None,
            bytes: bytes.into(),
        }
    }
}

/// Decoded text, with its name.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Text {
    pub name: String,
    pub text: String,
}

impl Text {
    pub(crate) fn place(&self, offset: usize) -> Place {
        place(&self.name, &self.text, offset)
    }
}

pub(crate) fn place(file: &str, text: &str, offset: usize) -> Place {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let start = before.rsplit('\n').next().unwrap_or_default();
    let end = after.split('\n').next().unwrap_or_default();
    Place {
        file: file.to_owned(),
        line: before.matches('\n').count() + 1,
        column: start.chars().count() + 1,
        text: Some(format!("{start}{end}")),
        role: String::new(),
    }
}

/// What a template wrote, and which part of which template wrote each piece.
#[derive(Default)]
pub(crate) struct Output {
    pub text: String,
    pieces: Vec<Piece>,
}

struct Piece {
    start: usize,
    source: Arc<Text>,
    offset: usize,
    /// Copied from the source, so a position inside it has its like there.
    verbatim: bool,
}

impl Output {
    /// Enough for any state file. It bounds the memory that the map of a runaway loop takes.
    const MAX_PIECES: usize = 1 << 20;

    pub(crate) fn push(&mut self, text: &str, source: &Arc<Text>, offset: usize, verbatim: bool) {
        if !text.is_empty() && self.pieces.len() < Self::MAX_PIECES {
            let (start, source) = (self.text.len(), source.clone());
            self.pieces.push(Piece {
                start,
                source,
                offset,
                verbatim,
            });
        }
        self.text.push_str(text);
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.text.truncate(self.text.floor_char_boundary(length));
        self.pieces.retain(|piece| piece.start < length);
    }

    /// The place in a template that wrote the byte at `offset`.
    pub(crate) fn origin(&self, offset: usize) -> Option<Place> {
        let after = self.pieces.partition_point(|piece| piece.start <= offset);
        let piece = self.pieces[..after]
            .last()
            .filter(|_| after < Self::MAX_PIECES)?;
        let inside = if piece.verbatim {
            offset - piece.start
        } else {
            0
        };
        Some(piece.source.place(piece.offset + inside))
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self {
            text,
            pieces: Vec::new(),
        }
    }
}
